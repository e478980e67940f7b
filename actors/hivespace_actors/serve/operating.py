"""What a person asks of a hive, as JSON. Each verb is journaled under the person's name."""

from typing import Any

from hivespace import Approval, BadInput, Hives, Raw

_ENTRY: dict[str, type] = {"entry": int}
_VERBS: dict[str, tuple[dict[str, type], dict[str, type]]] = {  # what each needs, and may have
    "approve": (_ENTRY, {"note": str}),
    "deny": (_ENTRY, {"note": str}),
    "cancel": (_ENTRY, {"reason": str}),
    "retry": (_ENTRY, {}),
    "pause": ({"actor": str}, {}),
    "unpause": ({"actor": str}, {}),
    "post": ({}, {"text": str, "kind": str, "data": dict, "desk": str, "key": str}),
}
_TYPES = {int: "a whole number", str: "text", dict: "an object"}


async def operate(
    hives: Hives, hive: str, by: str, desk: str, asked: dict[str, Any]
) -> dict[str, Any]:
    """`desk` is where a post goes that names none."""
    match verb := _checked(asked):
        case "approve" | "deny":
            answer = Approval(verb == "approve", asked.get("note", ""))
            return {"entry": (await hives.approve(hive, asked["entry"], answer, by=by)).seq}
        case "cancel":
            reason = asked.get("reason", "")
            return {"changed": await hives.cancel(hive, asked["entry"], reason=reason, by=by)}
        case "retry":
            return {"changed": bool(await hives.retry(hive, asked["entry"], by=by))}
        case "pause":
            return {"changed": await hives.pause(hive, asked["actor"], by=by)}
        case "unpause":
            return {"changed": await hives.unpause(hive, asked["actor"], by=by)}
    desk, key = asked.get("desk", desk), asked.get("key")
    return {"entry": (await hives.post(hive, _value(asked), author=by, desk=desk, key=key)).seq}


def _checked(asked: dict[str, Any]) -> str:
    if not isinstance(verb := asked.get("verb"), str) or verb not in _VERBS:
        raise BadInput(f"`verb` must be one of: {', '.join(_VERBS)}")
    needed, optional = _VERBS[verb]
    taken = needed | optional
    for name in sorted(asked.keys() - {"verb"} | needed.keys()):
        if name not in taken:
            raise BadInput(f"{verb} takes no {name!r:.80}; it takes: {', '.join(taken)}")
        if type(asked.get(name)) is not taken[name]:
            raise BadInput(f"{verb} needs `{name}` as {_TYPES[taken[name]]}")
    return verb


def _value(asked: dict[str, Any]) -> Any:
    given = asked.keys() & {"text", "kind", "data"}
    if given == {"text"} and asked["text"].strip():
        return asked["text"]
    if given == {"kind", "data"}:
        return Raw(asked["kind"], asked["data"])
    raise BadInput("post needs either some `text`, or both `kind` and `data`")
