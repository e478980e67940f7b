"""An operator's verbs, for a caller in an event loop. scheduler/operations.py carries them out."""

from typing import Any

from hivespace.handlers.outside import OPERATOR
from hivespace.handlers.view import Ref, seq_of
from hivespace.values.limits import finite


class Operable:
    """Each verb is journaled with who asked, and is harmless if it is repeated."""

    __slots__ = ()

    async def _operate(self, verb: str, *arguments: Any) -> Any:
        raise NotImplementedError

    async def cancel(self, entry: Ref, *, reason: str = "", by: str = OPERATOR) -> bool:
        """Withdraws an entry and its dependants, and stops the activation that holds it.

        A failed entry is written off, and no longer counts as a failure. It returns false if the
        entry was consumed or withdrawn already. `by` is the person who asks, here and in the five
        methods that follow.

        Raises:
            BadInput: if there is no such entry.
        """
        return bool(await self._operate("cancel", by, seq_of(entry), reason))

    async def retry(self, *entries: Ref, failed: bool = False, by: str = OPERATOR) -> list[int]:
        """Gives failed or cancelled entries fresh attempts, and the dependants that fell with them.

        It returns the numbers of the entries that came back. `failed=True` adds all that has
        failed.

        Raises:
            BadInput: if an entry does not exist, or cannot come back by itself. The message says
                which one to retry instead.
        """
        return list(await self._operate("retry", by, list(map(seq_of, entries)), failed))

    async def prioritize(self, entry: Ref, priority: float, *, by: str = OPERATOR) -> bool:
        """Changes an entry's priority. It returns false if it has that priority, or has ended.

        Raises:
            BadInput: if there is no such entry, or the priority is not a finite number.
        """
        return bool(
            await self._operate("prioritize", by, seq_of(entry), finite(priority, "a priority"))
        )

    async def pause(self, actor: str, *, by: str = OPERATOR) -> bool:
        """Gives an actor no new activations. Those in flight finish.

        It returns false if the actor was paused already.

        Raises:
            BadInput: if there is no such actor.
        """
        return bool(await self._operate("pause", by, actor))

    async def unpause(self, actor: str, *, by: str = OPERATOR) -> bool:
        """Lets a paused actor have activations again. It returns false if it was not paused.

        Raises:
            BadInput: if there is no such actor.
        """
        return bool(await self._operate("unpause", by, actor))

    async def restart(
        self, activation: int, *, repeat_work: bool = False, by: str = OPERATOR
    ) -> bool:
        """Starts one activation afresh. It returns false if the activation has ended.

        Args:
            activation: The number of any of its turns.

        Raises:
            Conflict: if that would repeat recorded work, unless you pass `repeat_work=True`. The
                message lists the work.
            BadInput: if there is no such turn.
        """
        return bool(await self._operate("restart", by, activation, repeat_work))
