"""A2A's `ListTasks`: one caller's tasks in all its contexts, the latest first."""

import contextlib
from typing import NamedTuple

from a2a.types import a2a_pb2 as a2a
from a2a.utils import task as paging
from a2a.utils.constants import DEFAULT_LIST_TASKS_PAGE_SIZE
from a2a.utils.errors import InvalidParamsError

from hivespace import History, HiveInfo, Hives, NoSuchHive
from hivespace_actors.serve.tasks import TaskName, current_task, hive_of, questions, read_task

_REMEMBERED = 50_000  # hives


class _Row(NamedTuple):
    changed: int  # nanoseconds
    id: str
    state: int


class Listing:
    """A journal is read again only when it has grown."""

    def __init__(self, hives: Hives, expect: str | None) -> None:
        self._hives, self._expect = hives, expect
        self._rows: dict[str, tuple[tuple[int, float], list[_Row]]] = {}

    async def page(self, caller: str, asked: a2a.ListTasksRequest) -> a2a.ListTasksResponse:
        size = asked.page_size if asked.HasField("page_size") else DEFAULT_LIST_TASKS_PAGE_SIZE
        paging.validate_page_size(size)
        paging.validate_history_length(asked)
        rows, prefix = [], hive_of(caller, asked.context_id)
        for info in await self._hives.list(prefix=prefix, limit=1 if asked.context_id else None):
            if not asked.context_id or info.name == prefix:
                with contextlib.suppress(NoSuchHive):  # it was deleted meanwhile
                    rows += await self._rows_of(caller, info)
        since = asked.status_timestamp_after.ToNanoseconds()
        rows = [row for row in rows if row.changed >= since and asked.status in (0, row.state)]
        rows.sort(reverse=True)
        page = a2a.ListTasksResponse(page_size=size, total_size=len(rows))
        if asked.page_token:
            if (cursor := paging.decode_list_tasks_cursor(asked.page_token)) is None:
                raise InvalidParamsError("the pageToken is not one that this server gave")
            rows = [row for row in rows if row[:2] < (cursor.timestamp_ns or 0, cursor.task_id)]
        for row in rows[:size]:
            with contextlib.suppress(NoSuchHive):
                task, _ = await current_task(
                    self._hives, TaskName.parse(caller, row.id), self._expect
                )
                page.tasks.append(paging.apply_history_length(task, asked))
                if not asked.include_artifacts:
                    page.tasks[-1].ClearField("artifacts")
        if len(rows) > size:
            last = paging.ListTasksCursor(*rows[size - 1][:2])
            page.next_page_token = paging.encode_list_tasks_cursor(last)
        return page

    async def _rows_of(self, caller: str, info: HiveInfo) -> list[_Row]:
        def read(history: History) -> list[_Row]:
            context = info.name.removeprefix(f"{caller}/")
            names = [TaskName(caller, context, entry.seq) for entry in questions(history, caller)]
            tasks = (read_task(history, name, self._expect) for name in names)
            return [_Row(t.status.timestamp.ToNanoseconds(), t.id, t.status.state) for t in tasks]

        stamp, known = (info.position, info.time), self._rows.pop(info.name, None)
        rows = known[1] if known and known[0] == stamp else await self._hives.read(info.name, read)
        self._rows[info.name] = (stamp, rows)
        if len(self._rows) > _REMEMBERED:
            del self._rows[next(iter(self._rows))]
        return rows
