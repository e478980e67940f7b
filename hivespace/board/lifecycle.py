"""The life of an entry, as one table.

An entry is `blocked` while it must come after others that are not yet consumed, or is delayed.
Only an open entry can be claimed, and a claim has one holder. Nothing leads out of `consumed`,
which is the whole of "no task is finished twice". Observing changes nothing here.
"""

from typing import Literal, get_args

State = Literal["blocked", "open", "claimed", "consumed", "failed", "withdrawn"]
STATES: tuple[State, ...] = get_args(State)
BLOCKED, OPEN, CLAIMED, CONSUMED, FAILED, WITHDRAWN = range(len(STATES))

TRANSITIONS: dict[str, dict[int, int]] = {
    # The last entry that it comes after was consumed, and any delay is over.
    "unblock": {BLOCKED: OPEN},
    # It was posted with `delay=`, or its holder failed and has a backoff.
    "delay": {OPEN: BLOCKED},
    "claim": {OPEN: CLAIMED},
    # Handed back; or the holder failed or lost its lease, with attempts to spare.
    "release": {CLAIMED: OPEN},
    "consume": {CLAIMED: CONSUMED},
    # Out of attempts, given up by its holder, or after an entry that can never be consumed.
    "fail": {CLAIMED: FAILED, BLOCKED: FAILED},
    # It was posted while the team was not running, and its data turns out not to fit its class.
    "reject": {OPEN: FAILED, BLOCKED: FAILED},
    # A referral's question that was refused, or whose asker no longer waits.
    "withdraw": {BLOCKED: WITHDRAWN, OPEN: WITHDRAWN, CLAIMED: WITHDRAWN},
    # By a person or a supervising actor, or after an entry that was. A person may also write a
    # failure off in this way.
    "cancel": {BLOCKED: WITHDRAWN, OPEN: WITHDRAWN, CLAIMED: WITHDRAWN, FAILED: WITHDRAWN},
    # A person gives it another life. It is unblocked at once, unless it comes after something.
    "retry": {FAILED: BLOCKED, WITHDRAWN: BLOCKED},
    # A question that failed, once its asker has been retried and will ask anew.
    "excuse": {FAILED: WITHDRAWN},
}
