"""What is asked for, and how far one answer reaches."""

from typing import Literal

import attrs

from hivespace import BadInput

Effect = Literal["read_only", "mutating", "unclassified"]
_KINDS = ("call", "action", "resource")


@attrs.frozen
class ApprovalRequest:
    """One actor's wish to do one thing. `target` is a name, or a path if `path` is true.

    `epoch` and `sequence` say when it was made; `detail` is shown to the person and decides
    nothing.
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
    """`call` covers one call, `action` any call on the same target, `resource` all under `root`."""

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
    """A grant: a person's yes to `request`, given at `epoch` and `sequence`, that still stands."""

    request: ApprovalRequest
    scope: Scope = Scope()
    epoch: int = 0
    sequence: int = 0
    granted_at: float = 0
    expires_at: float | None = None
    revoked: bool = False


@attrs.frozen
class Veto:
    """A person's no to `request`. It stands until the epoch ends."""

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
