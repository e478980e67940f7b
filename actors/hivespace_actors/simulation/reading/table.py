"""Rows under headings: what a CSV file and a list of JSON objects have in common."""

from attrs import Factory, define

from .headings import meaning_of


@define(eq=False)
class Column:
    """`cells` holds those that are not empty, by the number of their row.

    `indents` has the width of the space before each cell that had any, in a column of names.
    """

    heading: str
    cells: dict[int, object] = Factory(dict)
    indents: dict[int, int] = Factory(dict)

    def rank(self, role: str) -> int | None:
        return meaning_of(self.heading).ranks.get(role)


@define
class Table:
    """`places` says where each row stands in the file, and `header` where the headings do.

    `numbers` are the rows' own in a spreadsheet, which counts the rows of empty cells too.
    """

    columns: list[Column]
    places: list[str]
    header: str = ""
    separator: str = ","
    numbers: list[int] = Factory(list)
