"""What is asked for, and how far one answer reaches."""

from typing import Literal

import attrs

from hivespace import BadInput

Effect = Literal["read_only", "mutating", "unclassified"]
_KINDS = ("call", "action", "resource")


@attrs.frozen
class ApprovalRequest:
    """What an actor asks to do. `authorize` makes one, and a person sees it as the proposed action.

    Attributes:
        actor, desk: Who asks, and at which desk.
        call, verb, target, effect, path, detail: As passed to `authorize`.
        epoch: The number of the latest message from a person when the request was made.
        sequence: The number of the board's next entry when the request was made.
    """

    actor: str
    call: str
    verb: str
    target: str
    effect: Effect = "unclassified"
    path: bool = False
    desk: str = "general"
    epoch: int = 0
    sequence: int = 0
    detail: str = ""

    def __str__(self) -> str:
        detail = f": {self.detail}" if self.detail else ""
        return f"{self.actor} asks to {self.verb} {self.target} ({self.effect}){detail}"


@attrs.frozen
class Scope:
    """Says [which later requests](../approval.md#scopes-grants-and-epochs) an answer covers.

    `kind` is `call` for the same call, `action` for any call on the same target, or `resource` for
    any path under `root`.

    Raises:
        BadInput: if `kind` is none of those.
    """

    kind: Literal["call", "action", "resource"] = "call"
    root: str = ""

    def __attrs_post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise BadInput(f"a scope is 'call', 'action' or 'resource', not {self.kind!r}")

    def _covers(self, answered: ApprovalRequest, request: ApprovalRequest) -> bool:
        """Whether an answer to `answered`, given with this scope, also answers `request`."""
        if any(getattr(answered, f) != getattr(request, f) for f in ("actor", "verb", "effect")):
            return False
        if self.kind == "resource":
            return all(one.path and inside(self.root, one.target) for one in (answered, request))
        same_target = (answered.target, answered.path) == (request.target, request.path)
        return same_target and (self.kind == "action" or answered.call == request.call)

    @property
    def _breadth(self) -> tuple[int, int]:
        """Smaller is narrower: a deeper root covers less."""
        return _KINDS.index(self.kind), -len(segments(self.root))


@attrs.frozen
class Permit:
    """A grant, which is a person's yes to `request` that also covers what is in its `scope`.

    Attributes:
        epoch, sequence: When it was given, counted as in `ApprovalRequest`. It covers no earlier
            request.
        granted_at, expires_at: When it begins and ends on the hive's clock. With no end it lasts
            for ever.
        revoked: True once a `Revocation` has ended it.
    """

    request: ApprovalRequest
    scope: Scope = Scope()
    epoch: int = 0
    sequence: int = 0
    granted_at: float = 0
    expires_at: float | None = None
    revoked: bool = False


@attrs.frozen
class Veto:
    """A person's no to `request`, which denies what is in its `scope` while `epoch` lasts."""

    request: ApprovalRequest
    scope: Scope = Scope()
    epoch: int = 0


def scope_key(request: ApprovalRequest) -> str:
    """The request's identity. Fields carry their lengths, so none can pose as two."""
    fields = {
        "actor": request.actor,
        "call": request.call,
        "verb": request.verb,
        "effect": request.effect,
        "path" if request.path else "name": request.target,
    }
    return "".join(f"{tag}:{len(text)}:{text};" for tag, text in fields.items())


def inside(root: str, path: str) -> bool:
    """Whether `path` is `root` or under it, by spelling alone: links, `~` and `.` are not read."""
    if not root or not path or root.startswith("/") != path.startswith("/"):
        return False
    outer, inner = segments(root), segments(path)
    return ".." not in outer and ".." not in inner and inner[: len(outer)] == outer


def segments(path: str) -> list[str]:
    return [segment for segment in path.split("/") if segment]
