"""A team: desks, levels, actors and policies. It can be run any number of times."""

import contextlib
from typing import Any, Literal, Unpack, cast

from hivespace.handlers.team import Plan
from hivespace.journal import Place, open_store
from hivespace.runtime.locking import lock
from hivespace.runtime.options import HiveOptions, RunOptions
from hivespace.runtime.session import Session
from hivespace.runtime.simulation import SideLoop, off_loop, simulate
from hivespace.scheduler.outcome import Outcome
from hivespace.values.limits import check_names

EventLoop = Literal["asyncio", "trio"]


class Options(HiveOptions, RunOptions, total=False):
    pass


class Team(Plan):
    """Describes a team: its desks, levels, actors and policies. It can be run any number of times.

    Args:
        desks: The names of the desks. `general` is always one.
        levels: The names of the levels, lowest first. With none, there is one level, `base`.
        types: Value classes, as `Team.types` takes them.
        policies: The policy of each desk that should have one.
        max_hops: How deeply referrals may be nested.

    Raises:
        BadInput: if a name is listed twice, or a policy is for a desk that does not exist.
    """

    def run(
        self,
        *values: Any,
        journal: Place | None = None,
        backend: EventLoop = "asyncio",
        **options: Unpack[Options],
    ) -> Outcome:
        """Opens a hive, posts `values` on `general`, runs the hive and closes it.

        Running the same script again on the same journal resumes it. A value that the journal has
        already had as input is not posted again, in whatever order it comes.

        Args:
            journal: A path or a `postgresql://` URL. Without one, the journal is kept in memory.
            backend: The event loop for async work, `asyncio` or `trio`.
            options: Any of `HiveOptions` and `RunOptions`.

        Raises:
            BadInput: if a value or an option cannot be used.
            JournalError: if the journal cannot be read or written, or has another writer.
            Diverged: if the code has changed under an activation in flight; see `on_change`.
        """
        check_names(options, "run", Options)
        opening = cast(HiveOptions, _those_of(HiveOptions, options))
        running = cast(RunOptions, _those_of(RunOptions, options))

        def simulated() -> Outcome:
            with contextlib.closing(open_store(journal, create=True)) as store:
                lock(store, opening.get("standby", False))
                with contextlib.closing(Session(store, self, opening)) as session:
                    if values:
                        session.supply(values)
                    with SideLoop(backend) as loop:
                        return simulate(session, session.budget(running), loop)

        def live() -> Outcome:
            import anyio

            from hivespace.runtime.lone import open_hive

            async def main() -> Outcome:
                async with open_hive(self, journal, **opening) as hive:
                    if values:
                        await hive.supply(values)
                    return await hive.run(**running)

            return anyio.run(main, backend=backend)

        return off_loop(simulated if opening.get("simulate") else live)


def _those_of(shape: Any, options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in shape.__optional_keys__}
