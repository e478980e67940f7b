"""Which column of a table holds what."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice

from ..findings import Findings, shown
from .fields import Unreadable, task_id
from .headings import words_of
from .links import is_cut_short, links_in, nodes_in
from .options import Options
from .table import Column, Table

_SAMPLE = 200  # cells that are enough to tell what a column holds
_NAMED_BY = re.compile(r"\b(unique id|wbs)\b")  # as in "Unique ID Predecessors"


class Layout:
    """The columns that the user named, and for each other role the one with the surest heading.

    names   the id for each text by which a link may name a task
    links   the columns of links, each with its role: "after" or "before"
    plain   whether the headings are the simulator's own: id, duration and perhaps after. Such a
            table is taken at its word, and what else it seems to imply gets only a note.
    """

    def __init__(self, table: Table, options: Options, findings: Findings) -> None:
        self._table, self._findings = table, findings
        self._named = {
            role: [column for heading in headings for column in self._headed(heading)]
            for role, headings in options.columns.items()
        }
        taken = {column for columns in self._named.values() for column in columns}
        self._free = [column for column in table.columns if column not in taken]
        self.used = set(taken)
        self.duration = self._only("duration")
        self.links = self._link_columns()
        ids = self._id_columns()
        findings.check()
        self.id = ids[0]
        self.used.add(self.id)
        self.ids = _ids_in(self.id)
        self._others = ids[1:]
        self._unwrap_links(ids)
        self._own_names = self._names_in_headings()
        self.names = self._names(ids[1:])
        self._drop_doubtful_links()
        self.plain = (
            self.id.rank("id") == 0
            and (self.duration is not None and self.duration.rank("duration") == 0)
            and (not self.links or any(column.rank("after") == 0 for column in self.links))
        )

    def column(self, role: str) -> Column | None:
        """The column for a role that a table can do without."""
        found = next(iter(self._candidates(role)), None)
        self.used.update(filter(None, [found]))
        return found

    def unread(self, role: str) -> Column | None:
        """A column that may have this role, if its cells bear that out."""
        return next((column for column in self._candidates(role) if column.cells), None)

    def is_aside(self, links: Column) -> bool:
        """Whether these links only stand beside a plain table's `after`, and nobody named them."""
        return self.plain and links.rank("after") != 0 and links in self._free

    def names_for(self, links: Column) -> Mapping[str, str]:
        """As `names`, unless the column's heading says by which other column it names tasks."""
        return self._own_names.get(links, self.names)

    def titles(self) -> Mapping[str, str]:
        """The id for each name that the other columns give a task, if it is no mere number."""
        found = [self._by_alias(_ids_in(column)) for column in self._others[:8]]
        return {name: id for names in found for name, id in names.items() if not name.isdigit()}

    def _candidates(self, role: str) -> list[Column]:
        ranked = [column for column in self._free if column.rank(role) is not None]
        return self._named.get(role) or sorted(ranked, key=lambda column: column.rank(role) or 0)

    def _headed(self, heading: str) -> list[Column]:
        columns = self._table.columns
        found = [column for column in columns if column.heading == heading]
        found = found or [c for c in columns if words_of(c.heading) == words_of(heading)]
        if not found:
            self._fault(f"there is no column {shown(heading)}; {self._headings()}")
        return found

    def _only(self, role: str) -> Column | None:
        found = self._candidates(role)
        found = [column for column in found if column.cells] or found[:1]
        if len(found) > 1 and found[0].rank(role) == found[1].rank(role):
            self._fault(
                f"the {role} is given twice, as {shown(found[0].heading)} and "
                f"{shown(found[1].heading)}; keep one, or choose with --columns {role}=HEADING"
            )
        elif len(found) > 1 and (found[0].rank(role) or 0) > 1:
            self._findings.note(
                f"the {role} is taken from {shown(found[0].heading)}, not from "
                f"{shown(found[1].heading)}; --columns {role}=HEADING chooses another"
            )
        self.used.update(found)
        return found[0] if found else None

    def _link_columns(self) -> dict[Column, str]:
        roles = {column: role for role in ("before", "after") for column in self._candidates(role)}
        self.used.update(roles)
        return roles

    def _id_columns(self) -> list[Column]:
        """The column of ids, and then the others by which links might name tasks."""
        found = [column for column in self._candidates("id") if column not in self.links]
        if not found:
            self._fault("no column holds the ids; name it with --columns id=HEADING")
        elif len(found) > 1 and found[0].rank("id") == found[1].rank("id") == 0:
            self._fault("the id is given twice; keep one")
        # "Task" is as often a description that repeats as it is an id.
        if found and (found[0].rank("id") or 0) > 1:
            rows = len(self._table.places)
            found.sort(key=lambda column: len(set(_ids_in(column).values())) < rows)
        return found

    def _unwrap_links(self, keys: list[Column]) -> None:
        """Makes JSON's `{"nodes": [{"number": 1}]}` a list of objects that each have an id."""
        if self._table.header or not self.links:
            return
        ids = set(self.ids.values())
        urls = next((c.cells for c in self._table.columns if c.heading == "url"), {})
        listed = {str(url) for url in urls.values()}

        def named(link: object) -> object:
            if not isinstance(link, dict) or str(link.get("id")) in ids:
                return link
            # An issue of another repository may have the number of one of these.
            if listed and "url" in link and str(link["url"]) not in listed:
                return link | {"id": link["url"]}
            key = next((column.heading for column in keys if column.heading in link), "id")
            return link | {"id": link[key]} if key in link else link

        for column in self.links:
            for row, cell in column.cells.items():
                if isinstance(cell, dict):
                    nodes = nodes_in(cell)
                    if nodes is not None and not is_cut_short(cell, len(nodes)):
                        column.cells[row] = [named(link) for link in nodes]
                elif isinstance(cell, list):
                    column.cells[row] = [named(link) for link in cell]

    def _names_in_headings(self) -> dict[Column, Mapping[str, str]]:
        found: dict[Column, Mapping[str, str]] = {}
        for links in self.links:
            said = _NAMED_BY.search(words_of(links.heading))
            if said and said[0] not in words_of(self.id.heading):
                for column in self._others:
                    if said[0] in words_of(column.heading) and links not in found:
                        found[links] = self._by_alias(_ids_in(column))
                        self.used.add(column)
        return found

    def _by_alias(self, aliases: Mapping[int, str]) -> dict[str, str]:
        counts = Counter(aliases.values())
        return {
            alias: self.ids[row]
            for row, alias in aliases.items()
            if counts[alias] == 1 and row in self.ids
        }

    def _names(self, others: list[Column]) -> Mapping[str, str]:
        best = {id: id for id in self.ids.values()}
        hits, misses = self._tally(best)
        if not misses:
            return best
        rivals = [(f"their {shown(column.heading)}", _ids_in(column)) for column in others[:8]]
        # Small numbers under a heading such as "children" are as likely to be counts.
        counts = all(role == "before" and self._is_vague(c) for c, role in self.links.items())
        if not (hits or counts) and not any(id.isdigit() for id in best):
            if (numbers := self._table.numbers) and numbers[-1] != len(numbers):
                in_sheet = {row: str(numbers[row]) for row in self.ids}
                rivals.append(("row, counting from 1, with the rows of empty cells", in_sheet))
            rivals.append(("row, counting from 1", {row: str(row + 1) for row in self.ids}))
        how = ""
        for label, aliases in rivals:
            names = self._by_alias(aliases)
            found, lost = self._tally(names)
            if found > hits and lost < misses:
                best, hits, misses, how = names, found, lost, label
        if how:
            self._findings.note(f"its links are read as naming tasks by {how}")
        return best

    def _tally(
        self, names: Mapping[str, str], *columns: Column, ranges: bool = True
    ) -> tuple[int, int]:
        """How many links of a sample name a task, and how many do not."""
        known: list[bool] = []
        for column in columns or self.links.keys() - self._own_names.keys():
            for cell in islice(column.cells.values(), _SAMPLE):
                with suppress(Unreadable):
                    known += [link.known for link in links_in(cell, names, ranges=ranges)]
        return sum(known), len(known) - sum(known)

    def _drop_doubtful_links(self) -> None:
        """A heading such as "Needs" may mean something else, and beside `after` any heading may."""
        exact = any(column.rank("after") == 0 for column in self.links)
        for column, role in list(self.links.items()):
            if role in self._named or (role, column.rank(role)) == ("after", 0):
                continue
            vague = self._is_vague(column)
            hits, misses = self._tally(self.names_for(column), column, ranges=not (exact or vague))
            if exact or vague:
                cells = islice(column.cells.values(), _SAMPLE)
                # A list of objects under "needs" is still likely to be links, and is refused.
                strict = role == "after" and not exact
                misses += sum(_is_no_list(c) for c in cells if not (strict and isinstance(c, list)))
            if misses and (exact or (not hits and (vague or len(self.links) > 1))):
                del self.links[column]
                self._findings.note(
                    f"the column {shown(column.heading)} is left out, since it holds other "
                    f"things than task ids; --columns {role}=HEADING reads it"
                )

    def _is_vague(self, links: Column) -> bool:
        role = self.links[links]
        return role not in self._named and links.rank(role) == (2 if role == "after" else 1)

    def _headings(self) -> str:
        return "there are " + ", ".join(shown(c.heading) for c in self._table.columns[:30])

    def _fault(self, text: str) -> None:
        self._findings.fault(self._table.header, text)


def _is_no_list(cell: object) -> bool:
    """Whether it is a JSON value, such as true or {"cpu": 2}, that can name no task."""
    try:
        links_in(cell, {})
    except Unreadable:
        return True
    return False


def _ids_in(column: Column) -> dict[int, str]:
    ids = {}
    for row, cell in column.cells.items():
        try:
            ids[row] = task_id(cell)
        except Unreadable:
            continue  # reported when the row is read
    return ids
