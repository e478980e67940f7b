"""`Deliberation`: the settings of an episode, and their defaults for a room of any size."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import attrs

from hivespace import BadInput, View
from hivespace_policies.deliberation.chair import Chair
from hivespace_policies.deliberation.directory import Affinities, Directory
from hivespace_policies.deliberation.episode import Call, End, Rules
from hivespace_policies.deliberation.market import Market
from hivespace_policies.deliberation.quorum import Quorum
from hivespace_policies.deliberation.salience import Salience
from hivespace_policies.deliberation.settings import affinity_table, instance, switch, whole
from hivespace_policies.deliberation.transcript import Transcript


@attrs.frozen(kw_only=True)
class Deliberation(Chair):
    """A desk policy under which members propose, support and object until one option carries.

    Attributes:
        members, opens, clerk, blind: As for [`Pool`](#pool).
        budget: The most turns in all. The default is three for each member, and at least six.
        threshold: How many supporters carry an option. The default is a majority of the members.
        window: For how many entries a trace counts. The default is three for each member, and at
            least 100.
        require_grounded: Whether a support or an objection counts only if it cites an entry.
        require_evidential: Whether a support's citations must lead to `Evidence`, and an objector
            must have posted some.
        refutation_cap: If it is set, an option cannot carry once this many members refute it.
        dominance_cap: A member dominates if more than this percentage of the supporters' traces
            with a citation are its own. Its offer for the floor then falls by 3000.
        repetition_cap: Once an option has this many supporters, supports for it lose their
            salience. 0 turns this off.
        salience: How traces are weighed in an offer for the floor. The default is `Salience()`,
            with a `half_life` of the number of members if that is over 20.
        directory: If it is set, the member who knows most about the contested option gets a bonus.
        affinities: How relevant each option is to each member, from 0 to 100, as
            `{member: {option: number}}`. The default is 50.
        count_last_commit: Whether a commit in the last turn of the budget decides.

    Raises:
        BadInput: if a setting is out of range, or the clerk is among the members.
    """

    budget: int | None = attrs.field(default=None, validator=whole(1, optional=True))
    threshold: int | None = attrs.field(default=None, validator=whole(1, optional=True))
    window: int | None = attrs.field(default=None, validator=whole(1, optional=True))
    require_grounded: bool = attrs.field(default=True, validator=switch)
    require_evidential: bool = attrs.field(default=False, validator=switch)
    refutation_cap: int | None = attrs.field(default=None, validator=whole(1, optional=True))
    dominance_cap: int = attrs.field(default=40, validator=whole(0))
    repetition_cap: int = attrs.field(default=2, validator=whole(0))
    salience: Salience | None = attrs.field(default=None, validator=instance(Salience))
    directory: Directory | None = attrs.field(default=None, validator=instance(Directory))
    affinities: Affinities = attrs.field(factory=dict, converter=affinity_table, hash=False)
    count_last_commit: bool = attrs.field(default=True, validator=switch)

    _by_size: dict[int, Rules] = attrs.field(factory=dict, init=False, eq=False, repr=False)

    def _step(
        self, transcript: Transcript, turns: Mapping[str, int], memo: Any, busy: Collection[str]
    ) -> Call | End | None:
        return self._rules(len(transcript.members)).step(transcript, turns, memo, busy)

    def _check(self, view: View, members: Sequence[str]) -> None:
        super()._check(view, members)
        # One policy may serve several desks, so any actor of the team may be named.
        for name in self.affinities:
            if not view.is_actor(name):
                raise BadInput(
                    f"Deliberation at desk {view.desk} has affinities for {name!r}, who is no "
                    f"actor; its members are: {', '.join(members):.400}"
                )

    def _quorum(self, size: int) -> Quorum:
        return self._rules(size).quorum

    def _rules(self, size: int) -> Rules:
        if size not in self._by_size:
            self._by_size[size] = Rules(
                budget=self.budget or max(6, 3 * size),
                blind=self.blind,
                count_last_commit=self.count_last_commit,
                quorum=Quorum(
                    threshold=self.threshold or size // 2 + 1,
                    window=self.window or max(100, 3 * size),
                    require_grounded=self.require_grounded,
                    refutation_cap=self.refutation_cap,
                    require_evidential=self.require_evidential,
                ),
                market=Market(
                    dominance_cap=self.dominance_cap,
                    repetition_cap=self.repetition_cap,
                    salience=self.salience or Salience(half_life=max(20, size)),
                    directory=self.directory,
                    affinities=self.affinities,
                ),
            )
        return self._by_size[size]
