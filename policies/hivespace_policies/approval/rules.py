"""The approval policy: rules, a default, and who is asked."""

from collections.abc import Iterable, Mapping
from typing import Literal, get_args

import attrs

from hivespace import BadInput
from hivespace_policies.approval.scope import ApprovalRequest, Effect, inside, segments

Verdict = Literal["allow", "deny", "ask"]


@attrs.frozen
class Rule:
    """A verdict for the requests that meet all of its conditions. Each condition is one string.

    Attributes:
        verdict: `allow`, `deny` or `ask`.
        effect: Matches requests with this effect, which is `read_only` or `mutating`.
        verb: Matches requests with exactly this verb.
        name: Matches a target that is exactly this name, and never a path.
        root: Matches the paths at or under this root, and never a name.

    Raises:
        BadInput: if the verdict is unknown, both `name` and `root` are given, or a condition could
            never match, as with `root="./secrets"`.
    """

    verdict: Verdict
    effect: Effect | None = attrs.field(default=None, kw_only=True)
    verb: str | None = attrs.field(default=None, kw_only=True)
    name: str | None = attrs.field(default=None, kw_only=True)
    root: str | None = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        # A misspelt deny rule would match nothing, silently, so refuse every one that cannot match.
        if self.verdict not in get_args(Verdict):
            raise BadInput(f"a rule's verdict is 'allow', 'deny' or 'ask', not {self.verdict!r}")
        if self.effect not in (None, "read_only", "mutating"):
            raise BadInput(f"a rule's effect is 'read_only' or 'mutating', not {self.effect!r}")
        for field in ("verb", "name", "root"):
            text = getattr(self, field)
            if text is not None and not (isinstance(text, str) and text.strip()):
                raise BadInput(
                    f"a rule's {field} is one string that is not blank, not {text!r:.80}; "
                    "write a rule for each"
                )
        if self.name is not None and self.root is not None:
            raise BadInput("a target is a name or a path, so a rule takes name= or root=, not both")
        if self.root is not None and not inside(self.root, self.root):
            raise BadInput(f"no path is under the root {self.root!r}: it is empty or holds '..'")
        if self.root is not None and "." in segments(self.root):
            raise BadInput(
                f"no path is under the root {self.root!r}, since `authorize` drops each '.' from a "
                "path; write the root without it, such as 'src' or '/srv/app'"
            )

    def _matches(self, request: ApprovalRequest) -> bool:
        return (
            self.effect in (None, request.effect)
            and self.verb in (None, request.verb)
            and (self.name is None or (not request.path and self.name == request.target))
            and (self.root is None or (request.path and inside(self.root, request.target)))
        )


def _rules(rules: Iterable[Rule]) -> tuple[Rule, ...]:
    if isinstance(rules, Rule):
        raise BadInput("a policy takes a list of rules, even of one: ApprovalPolicy([Rule(...)])")
    return tuple(rules)


@attrs.frozen
class ApprovalPolicy:
    """The rules that `authorize` applies, and the person that it asks.

    Attributes:
        rules: The rules, in any order. Deny beats allow, and allow beats ask.
        default: What happens when no rule matches: `ask` or `deny`. It can never be `allow`.
        approver: The one person who may answer, or `None` for any person.
        desk_approvers: Another approver for the requests from each of these desks.
        allow_grants: If false, an earlier yes never allows a later request.
        max_grant_ttl: Grants that last more than this many seconds, or for ever, are ignored.
        enabled: If false, every request is denied.

    Raises:
        BadInput: if `rules` is not a list of `Rule`s, or another field is invalid.
    """

    rules: tuple[Rule, ...] = attrs.field(default=(), converter=_rules)
    default: Literal["deny", "ask"] = "ask"
    approver: str | None = None
    desk_approvers: Mapping[str, str] = attrs.Factory(dict)
    allow_grants: bool = True
    max_grant_ttl: float | None = None
    enabled: bool = True

    def __attrs_post_init__(self) -> None:
        if self.default not in ("deny", "ask"):
            raise BadInput(
                f"the default is 'deny' or 'ask', not {self.default!r}; what needs no approval "
                "takes a rule, such as Rule('allow', effect='read_only')"
            )
        if not all(isinstance(rule, Rule) for rule in self.rules):
            raise BadInput("every rule must be a Rule, such as Rule('deny', verb='delete')")
        for approver in (self.approver, *self.desk_approvers.values()):
            if not isinstance(approver, str | None):
                raise BadInput(
                    f"an approver is one person's name, or None for anybody, not {approver!r:.80}"
                )
        if self.max_grant_ttl is not None and not self.max_grant_ttl >= 0:
            raise BadInput(f"max_grant_ttl is seconds from 0, not {self.max_grant_ttl!r}")
