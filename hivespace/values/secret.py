"""Values that hide a secret, such as pydantic's `SecretStr`. No serializer may reveal one."""

from collections import UserString, abc
from typing import Any

from hivespace.values.classes import is_model, parts
from hivespace.values.context import Context, Unfit
from hivespace.values.limits import SCALARS, check_shape
from hivespace.values.scrubbing import is_secret_name

_REMEDY = "Keep the secret in deps= or the environment, and store the name that it has there"
_FLAT = (str, UserString, bytes, bytearray, memoryview, range)


def check_not_secret(value: Any) -> None:
    if hasattr(type(value), "get_secret_value") and value.get_secret_value():
        raise Unfit(f"a {type(value).__name__} must never enter a journal", _REMEDY)


def check_attribute(name: str, value: Any) -> None:
    """For state that an object keeps to itself, and that nobody chose to post."""
    if isinstance(value, str | bytes) and value and is_secret_name(name):
        raise Unfit(f"{name} is named like a secret, which must never enter a journal", _REMEDY)


def tag_attribute(name: str, value: Any, context: Context) -> Any:
    """Such state may be anything, and the limits have not been checked on it."""
    check_attribute(name, value)
    check_shape(value)
    return context.tag(value)


def check_holds_no_secret(value: Any) -> None:
    """For a value that a library is about to write, all at once."""
    check_not_secret(value)
    held = [item for _, item in written_items(value)] if is_model(type(value)) else parts(value)
    if held is None and isinstance(value, abc.Mapping):
        held = [*value, *value.values()]
    elif held is None and isinstance(value, abc.Sequence | abc.Set):
        held = () if isinstance(value, _FLAT) else value
    for item in held or ():
        if type(item) not in SCALARS:
            check_holds_no_secret(item)


def written_items(model: Any) -> list[tuple[str, Any]]:
    """A model's fields, but for the excluded ones, and its extras."""
    infos, own = type(model).model_fields, vars(model)
    items = [(name, own.get(name)) for name, info in infos.items() if not info.exclude]
    return [*items, *(model.__pydantic_extra__ or {}).items()]
