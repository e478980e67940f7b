"""JSON schemas that others wrote, in a form that this library and the providers can take."""

import contextlib
import functools
import re
from collections.abc import Callable
from typing import Any

Node = dict[str, Any]

_ONE = "items additionalItems additionalProperties contains propertyNames not if then else".split()  # noqa: SIM905
_MANY = ("items", "prefixItems", "anyOf", "oneOf", "allOf")
_NAMED = ("properties", "patternProperties", "$defs", "definitions", "dependencies")
_OF_ANY_TYPE = "type enum const $ref allOf anyOf oneOf not if then else".split()  # noqa: SIM905


def rewritten(schema: Any, change: Callable[[Node], Node]) -> Any:
    """A copy in which every schema, however deep, has gone through `change`."""
    if not isinstance(schema, dict):
        return schema
    copy = dict(schema)
    for word, inner in schema.items():
        if word in _MANY and isinstance(inner, list):
            copy[word] = [rewritten(one, change) for one in inner]
        elif word in _ONE:
            copy[word] = rewritten(inner, change)
        elif word in _NAMED and isinstance(inner, dict):
            copy[word] = {name: rewritten(one, change) for name, one in inner.items()}
    return change(copy)


def modern(schema: Node) -> Node:
    """Draft 2020-12, from the drafts 4 to 7 that the TypeScript SDK and OpenAPI tools write."""

    def change(node: Node) -> Node:
        if isinstance(node.get("items"), list):
            node["prefixItems"] = node.pop("items")
            node["items"] = node.pop("additionalItems", {})
        if isinstance(node.get("$ref"), str):
            node["$ref"] = re.sub(r"/items(?=/\d+(/|$))", "/prefixItems", node["$ref"])
        for bound, word in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
            if isinstance(node.get(word), bool) and node.pop(word) and bound in node:
                node[word] = node.pop(bound)
        return node

    changed: Node = rewritten(schema, change)
    return schema if changed == schema else {k: v for k, v in changed.items() if k != "$schema"}


def with_nulls(schema: Node) -> Node:
    """OpenAPI 3.0 has no type for null, and says `nullable` instead."""

    def change(node: Node) -> Node:
        choices = node["oneOf"] if isinstance(node.get("oneOf"), list) else []
        if not any(isinstance(n, dict) and n.get("nullable") is True for n in (node, *choices)):
            return node
        # The other words pass over a null, and stay where a `$ref` may look for them.
        rules = {word: node.pop(word) for word in _OF_ANY_TYPE if word in node}
        return node | {"if": {"type": "null"}, "else": rules}

    return dict(rewritten(schema, change))


def portable(schema: Node) -> Node:
    """Patterns that providers refuse, such as `\\p{L}`, become words for the model to read."""

    def change(node: Node) -> Node:
        if isinstance(pattern := node.get("pattern"), str):
            try:
                re.compile(pattern)
            except re.error:
                del node["pattern"]
                node["description"] = f"{node.get('description', '')} Matches /{pattern}/".strip()
        return node

    return dict(rewritten(schema, change))


@functools.lru_cache(maxsize=1_000)
def searcher(pattern: str) -> Callable[[str], object] | None:
    """Patterns are JavaScript's. RE2 knows `\\p{L}`; one that neither knows goes unchecked."""
    if not re.search(r"\[\^?\[:\^?\w+:\]", str(pattern)):  # `re` misreads `[[:alpha:]]`
        with contextlib.suppress(re.error):
            return re.compile(pattern).search
    import re2

    options = re2.Options()
    options.log_errors = False
    with contextlib.suppress(re2.error):
        search = re2.compile(pattern, options).search
        return lambda text: search(text.encode(errors="replace").decode())
    return None


def has_open_object(schema: Node) -> bool:
    """Whether enforcing it strictly, which closes every object, would forbid what it allows."""
    found: list[Node] = []

    def look(node: Node) -> Node:
        kinds, others = node.get("type"), node.get("additionalProperties")
        if kinds == "object" or (isinstance(kinds, list) and "object" in kinds):
            unsaid = others is None and not node.get("properties")
            if unsaid or others not in (None, False) or "patternProperties" in node:
                found.append(node)
        if len(node.get("allOf", ())) > 1:
            found.append(node)
        return node

    rewritten(schema, look)
    return bool(found)
