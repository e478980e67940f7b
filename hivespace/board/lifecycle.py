"""The life of an entry, as one table.

An entry is posted `blocked` if it must come after others that are not yet consumed, and `open`
otherwise. Only an open entry can be claimed, and a claim has one holder. The last three states
are final, which is the whole of "no task is finished twice". Observing changes nothing here.
"""

from typing import Literal, get_args

State = Literal["blocked", "open", "claimed", "consumed", "failed", "withdrawn"]
STATES: tuple[State, ...] = get_args(State)
BLOCKED, OPEN, CLAIMED, CONSUMED, FAILED, WITHDRAWN = range(len(STATES))

TRANSITIONS: dict[str, dict[int, int]] = {
    # The last entry that it comes after was consumed.
    "unblock": {BLOCKED: OPEN},
    "claim": {OPEN: CLAIMED},
    # Handed back; or the holder failed or lost its lease, with attempts to spare.
    "release": {CLAIMED: OPEN},
    "consume": {CLAIMED: CONSUMED},
    # Out of attempts, given up by its holder, or after an entry that can never be consumed.
    "fail": {CLAIMED: FAILED, BLOCKED: FAILED},
    # It was posted while the team was not running, and its data turns out not to fit its class.
    "reject": {OPEN: FAILED, BLOCKED: FAILED},
    # A referral's question that was refused, or whose asker no longer waits.
    "withdraw": {OPEN: WITHDRAWN, CLAIMED: WITHDRAWN},
}
