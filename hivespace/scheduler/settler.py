"""The settler: works out what follows from a record's cause, and has the record sealed."""

from collections.abc import Callable

from hivespace.scheduler.activation import Activation, Pending
from hivespace.scheduler.auction import Auction
from hivespace.scheduler.referrals import review
from hivespace.scheduler.scribe import Scribe
from hivespace.scheduler.seat import Seat
from hivespace.scheduler.waiters import Waiters


class Settler:
    def __init__(self, scribe: Scribe, drop: Callable[[Activation | Pending], None]) -> None:
        self._scribe = scribe
        self._drop = drop
        self.auction = Auction(scribe)
        self.waiters = Waiters(scribe)

    def settle(self) -> None:
        """Waiters are served before anyone bids, and referrals are judged on the bids."""
        scribe, waiters = self._scribe, self.waiters
        ledger = scribe.ledger
        cause, scribe.changes = scribe.changes, []
        posted, board = ledger.posted, ledger.board
        while True:
            opened = board.opened
            if opened:
                board.opened = []
                older = (e for e in opened if not posted or e.seq < posted[0].seq)
                opened = list({e.seq: e for e in older}.values())
            if waiters.watching:
                waiters.serve(posted, opened)
            for entry in posted:
                self.auction.announce(entry, True)
            for entry in opened:
                self.auction.announce(entry, False)
            if ledger.stirred:
                self._calm()
            if not (board.opened or ledger.stirred or waiters.untried):
                break
            posted = []
        scribe.seal(cause)

    def _calm(self) -> None:
        ledger = self._scribe.ledger
        stirred, ledger.stirred = ledger.stirred, []
        for thing in stirred:
            if isinstance(thing, Seat):
                self._welcome(thing)
            elif isinstance(thing, Pending) and not thing.over:
                if thing in self.waiters.watching:
                    self.waiters.untried.append(thing)
            elif not isinstance(thing, int):
                self.forget(thing)
        for thing in stirred:
            if isinstance(thing, int):
                if ledger.board.opened:  # its bids are not in yet
                    ledger.stirred.append(thing)
                else:
                    review(self._scribe, thing)

    def forget(self, thing: Activation | Pending) -> None:
        if isinstance(thing, Pending):
            self.waiters.remove(thing)
        self._drop(thing)

    def _welcome(self, seat: Seat) -> None:
        if seat.name in self.auction.actors:
            self.auction.catch_up(seat)
        self._scribe.do("present", seat.name)
