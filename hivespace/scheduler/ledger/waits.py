"""Changes to what activations wait for, referrals among them."""

from typing import Any

from hivespace.board.lifecycle import CLAIMED, OPEN
from hivespace.scheduler.activation import Pending, Referral
from hivespace.scheduler.ledger.claims import Claims
from hivespace.scheduler.ledger.state import change


class Waits(Claims):
    @change
    def wait(
        self, which: int, kind: str, detail: Any, takes: int | None, limit: int | None
    ) -> None:
        activation = self.activations[which]
        self.orders += 1
        wait = Pending(activation, len(activation.waits), self.orders, kind, detail, takes, limit)
        activation.waits.append(wait)
        activation.pending += 1
        if kind == "refer" and detail[0]:
            self.referrals[detail[0]].wait = wait
        elif kind == "approve":
            self.approvals[detail[0]] = wait
        wait.arm(self.now)
        self.set_timer(wait)

    @change
    def rearm(self, which: int, index: int) -> None:
        """The work starts again, or will never end: either way its limits run from now."""
        wait = self.activations[which].waits[index]
        wait.takes = None
        wait.arm(self.now)
        self.set_timer(wait)

    @change
    def worked(self, which: int, index: int, how: str, payload: Any) -> None:
        wait = self.activations[which].waits[index]
        wait.result = [how, payload]
        if how == "error" and self.notes:
            wait.trace = self.notes.popleft()[1]

    @change
    def wake(self, which: int, index: int, how: str | None = None, payload: Any = None) -> None:
        activation = self.activations[which]
        wait = activation.waits[index]
        if how is not None:
            wait.result = [how, payload]
        self._end_wait(wait)
        if not activation.pending:
            self.ready.append(activation)

    def _end_wait(self, wait: Pending) -> None:
        assert not wait.over, "a wait ends once"
        wait.over = True
        wait.activation.pending -= 1
        if wait.kind == "approve":
            del self.approvals[wait.detail[0]]
        elif wait.kind == "refer":
            self._review(wait.detail[0])
        elif wait.kind != "sleep":
            self.stirred.append(wait)

    # Referrals

    @change
    def refer(self, seq: int, home: str, hops: int, expect: str | None) -> None:
        self.referrals[seq] = Referral(home, hops, expect)
        self.stirred.append(seq)

    @change
    def answer(self, seq: int, reply: int) -> None:
        self._resolve(seq, "entries", [reply])

    @change
    def refuse(self, seq: int, reason: str, detail: str) -> None:
        self._resolve(seq, "refused", [reason, detail])
        if self.board.states[seq] in (OPEN, CLAIMED):
            if seq in self.claims:
                self._let_go(seq)
            self._clear_bids(seq)
            self.board.end(seq, "withdraw", f"{reason}: {detail}")

    def _resolve(self, seq: int, how: str, payload: list[Any]) -> None:
        wait = self.referrals.pop(seq).wait
        if wait is None:
            self.answers[seq] = [how, payload]
        elif not wait.over:
            self.wake(wait.activation.id, wait.index, how, payload)
