"""The lowest floor: values, entries and the hash-chained records that carry them."""
