"""How the stored data of a class that has changed becomes today's class."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import attrs

from hivespace.errors import BadInput
from hivespace.values.classes import is_value_class
from hivespace.values.functions import check_functions
from hivespace.values.limits import checked_name


@attrs.frozen(init=False)
class Upgrade:
    """Says how old data becomes a value class that has changed. List it in `types=`.

    Args:
        cls: The class as it is today.
        convert: A function that takes stored data that does not fit the class, and returns data
            that does. It must be pure, since it runs whenever old data is read. The journal itself
            is never rewritten.
        was: The name, or the names, that the class had before.

    Raises:
        BadInput: if `cls` cannot be a value, or `convert` is not a plain function.
    """

    cls: type
    convert: Callable[[Any], Any] | None
    was: tuple[str, ...]

    def __init__(
        self,
        cls: type,
        convert: Callable[[Any], Any] | None = None,
        *,
        was: str | Iterable[str] | None = None,
    ) -> None:
        if not isinstance(cls, type) or not is_value_class(cls):
            raise BadInput(f"Upgrade takes today's value class first, not {cls!r:.80}")
        check_functions(convert=convert)
        given = was if isinstance(was, Iterable) and not isinstance(was, str) else [was]
        names = () if was is None else tuple(checked_name(name, "was") for name in given)  # type: ignore[arg-type]
        self.__attrs_init__(cls, convert, names)


Types: TypeAlias = Iterable[type | Upgrade]
"""What `types=` takes."""
