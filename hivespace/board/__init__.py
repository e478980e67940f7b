"""The board: entries, their states, and the patterns and indexes that find them."""
