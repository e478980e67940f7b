"""A view of a ledger that another thread is changing. Each read waits for the end of a slice."""

import functools
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

from hivespace.scheduler.ledger import Ledger
from hivespace.scheduler.view import View

F = TypeVar("F", bound=Callable[..., Any])


def _guarded(read: F) -> F:
    @functools.wraps(read)
    def guarded(self: "GuardedView", *args: Any, **kwargs: Any) -> Any:
        with self._lock:
            return read(self, *args, **kwargs)

    return cast(F, guarded)


class GuardedView(View):
    def __init__(self, ledger: Ledger, lock: threading.RLock) -> None:
        super().__init__(ledger)
        self._lock = lock


for _name, _read in vars(View).items():
    if callable(_read) and not _name.startswith("_"):
        setattr(GuardedView, _name, _guarded(_read))
