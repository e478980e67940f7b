"""Which pydantic models do nothing to their fields, so that a round trip would show nothing."""

from typing import Any

_TYPES = {"model", "model-fields", "model-field", "default", "nullable", "list", "dict"}
_TYPES |= {"str", "int", "float", "bool", "literal"}
_KEYS = {"type", "cls", "ref", "metadata", "model_name", "default", "expected", "frozen"}
_PARTS = ("schema", "items_schema", "keys_schema", "values_schema")
_SWITCHES = {"custom_init", "root_model", "computed_fields", "default_factory_takes_data"}
_SETTINGS = {"title", "extra_fields_behavior", "validate_by_name", "validate_by_alias"}


def is_inert(schema: dict[str, Any]) -> bool:
    """Whether pydantic can only copy fields of the right types. What is not known here may not."""
    if schema["type"] not in _TYPES:  # its parts may have another shape, as a tuple's do
        return False
    for key, part in schema.items():
        if key in _PARTS:
            harmless = is_inert(part)
        elif key == "fields":
            harmless = all(map(is_inert, part.values()))
        elif key == "config":
            harmless = _SETTINGS.issuperset(part)
        elif key == "default_factory":
            harmless = True  # every field is stored
        else:
            harmless = key in _KEYS or (key in _SWITCHES and not part)
        if not harmless:
            return False
    return True


def holds_a_model(schema: dict[str, Any]) -> bool:
    parts = [*schema.get("fields", {}).values(), *(schema[k] for k in _PARTS if k in schema)]
    return schema["type"] == "model" or any(map(holds_a_model, parts))
