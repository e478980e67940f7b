"""cattrs, set up for the journal. It is imported on first use: common values never need it."""

from collections import abc
from typing import Any

from cattrs import Converter
from cattrs.preconf.json import make_converter

from hivespace.values.atoms import BY_TAG, Atom
from hivespace.values.canonical import encode
from hivespace.values.classes import is_model
from hivespace.values.compare import as_bool
from hivespace.values.dumping import dump


def _sorted(items: abc.Iterable[Any]) -> list[Any]:
    return sorted(items, key=encode)


def _register(made: Converter, atom: Atom) -> None:
    made.register_unstructure_hook(atom.cls, atom.out)
    made.register_structure_hook(
        atom.cls, lambda data, cls: cls(data) if atom.back is atom.cls else atom.back(data)
    )


def _made() -> Converter:
    made = make_converter(
        unstruct_collection_overrides={abc.Set: _sorted, set: _sorted, frozenset: _sorted},
        detailed_validation=False,
    )
    for tag in ("decimal", "uuid", "timedelta"):
        _register(made, BY_TAG[tag])
    made.register_unstructure_hook_func(is_model, lambda model: dump(model, sets=True))
    made.register_structure_hook_func(is_model, lambda data, cls: cls.model_validate(data))
    return made


converter = _made()
# Format 1 reads "false" as True, and must go on doing so. Today's fields have a reader apart.
reader = _made()
reader.register_structure_hook(bool, lambda data, _: as_bool(data))


def structure(data: Any, cls: Any) -> Any:
    """A kind does not say what a generic class was given, so its parameters are `Any`."""
    free = () if is_model(cls) else getattr(cls, "__parameters__", ())
    return converter.structure(data, cls[(Any,) * len(free)] if free else cls)
