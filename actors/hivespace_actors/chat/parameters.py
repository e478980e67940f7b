"""A function's signature as a JSON schema, and a model's arguments as the function's keywords."""

import contextlib
import dataclasses
import inspect
import json
import sys
import typing
from collections.abc import Callable, Iterator
from typing import Any

import attrs

from hivespace import BadInput
from hivespace_actors.chat.limits import is_note
from hivespace_actors.chat.numbers import as_declared
from hivespace_actors.chat.schema import Built, Schema, described, inlined, structured


@attrs.frozen
class Parameter:
    """`key` is what the model calls it. `default` makes a value that Python would not."""

    name: str
    key: str
    schema: dict[str, Any]
    required: bool
    build: Callable[[Any], Any]
    default: Callable[[], Any] | None = None
    by_pydantic: bool = False


def signature_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function, eval_str=True).parameters.values())
    except NameError as error:
        raise BadInput(f"a tool's annotations are read as it runs, and {error}") from None


def parameter_of(one: inspect.Parameter, *, fields: bool = True) -> Parameter:
    """Without `fields`, pydantic's `Field` is passed over, as it is in journals of format 1."""
    if one.kind not in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY):
        raise BadInput(f"a model gives each argument by name, so a tool cannot take {one}")
    hint = Any if one.annotation is one.empty else one.annotation
    if fields and (is_note(one.default) or _is_constrained(hint) or _has_constrained_fields(hint)):
        return _by_pydantic(one, hint)
    try:
        schema = described(hint)
    except BadInput:
        if fields and "pydantic" in sys.modules:  # it may be one of its types, such as HttpUrl
            with contextlib.suppress(BadInput):
                return _by_pydantic(one, hint)
        raise
    required = one.default is one.empty
    return Parameter(one.name, one.name, schema, required, lambda data: structured(data, hint))


def schema_for(parameters: list[Parameter]) -> Schema:
    """Its value is a dict of keywords."""
    by_key = {one.key: one for one in parameters}

    def build(data: dict[str, Any]) -> dict[str, Any]:
        return {by_key[key].name: by_key[key].build(value) for key, value in data.items()}

    shape = {
        "type": "object",
        "properties": {one.key: one.schema for one in parameters},
        "required": [one.key for one in parameters if one.required],
        "additionalProperties": False,
    }
    return Built("arguments", shape, build)


def _is_constrained(hint: Any) -> bool:
    inside = typing.get_args(hint)
    if typing.get_origin(hint) is typing.Annotated:
        return any(map(is_note, inside[1:])) or _is_constrained(inside[0])
    return any(map(_is_constrained, inside))


def _has_constrained_fields(hint: Any) -> bool:
    """Whether a dataclass in it has limits, and pydantic can show them at no loss.

    It would drop a field's words, and show a field that `__init__` lacks. The limits hold anyway.
    """
    parts = list(_parts_of(hint, ()))
    fields = [one for one in parts if isinstance(one, dataclasses.Field)]
    notes = [note for one in parts for note in getattr(one, "__metadata__", ())]
    if not all(field.init for field in fields):
        return False
    if any(is_note(field.default) for field in fields):
        return True
    return any(map(is_note, notes)) and not any(isinstance(note, str) for note in notes)


def _parts_of(hint: Any, within: tuple[type, ...]) -> Iterator[Any]:
    """The hint and every hint inside it, and the fields of the dataclasses among them."""
    yield hint
    inside = typing.get_args(hint)
    if typing.get_origin(hint) is typing.Annotated:
        inside = inside[:1]
    elif isinstance(hint, type) and dataclasses.is_dataclass(hint) and hint not in within:
        yield from dataclasses.fields(hint)
        inside = tuple(typing.get_type_hints(hint, include_extras=True).values())
        within = (*within, hint)
    for one in inside:
        yield from _parts_of(one, within)


def _model_for(hint: Any, default: Any) -> Any:
    import pydantic
    import pydantic_core

    config = pydantic.ConfigDict(extra="forbid")  # or a dataclass would drop a misspelt field
    try:
        return pydantic.create_model("Argument", __config__=config, value=(hint, default))
    except pydantic_core.SchemaError:  # its own engine for patterns cannot look ahead
        config["regex_engine"] = "python-re"
        return pydantic.create_model("Argument", __config__=config, value=(hint, default))


def _by_pydantic(one: inspect.Parameter, hint: Any) -> Parameter:
    import pydantic

    default = ... if one.default is one.empty else one.default
    own: dict[str, Any] | None = None
    try:
        model = _model_for(hint, default)
    except pydantic.PydanticUserError:  # an attrs class, say: pydantic gives only the default
        own = described(hint)
        notes = typing.get_args(hint)[1:] if typing.get_origin(hint) is typing.Annotated else ()
        anything: Any = typing.Annotated[(Any, *notes)] if notes else Any
        model = pydantic.create_model("Argument", value=(anything, default))
    field = model.model_fields["value"]
    alias = field.validation_alias if isinstance(field.validation_alias, str) else None
    key = alias or one.name
    try:
        whole = model.model_json_schema()  # by alias, which is how a model in it is validated
    except pydantic.PydanticUserError:
        raise BadInput(f"no JSON schema can be made for {one}; use plainer types") from None
    (only,) = whole["properties"].values()
    schema = (own or {}) | inlined(only, whole.get("$defs", {}))
    if field.title is None:
        schema.pop("title", None)
    if words := [note for note in field.metadata if isinstance(note, str)]:
        schema.setdefault("description", words[0])

    def build(data: Any) -> Any:
        if own is not None:
            return structured(data, hint)
        text = json.dumps({alias or "value": as_declared(data, hint)}, default=str)
        try:  # as JSON, which is how a strict field takes a date
            return vars(model.model_validate_json(text))["value"]
        except pydantic.ValidationError as error:
            raise ValueError(f"at $.{key}: {error.errors()[0]['msg']}") from None

    def make_default() -> Any:
        return field.get_default(call_default_factory=True, validated_data={})

    required = field.is_required()
    maker = None if required else make_default
    return Parameter(one.name, key, schema, required, build, maker, by_pydantic=True)
