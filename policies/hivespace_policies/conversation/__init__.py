"""People and agents talking on the board.

`Conversation` wires a team up. Under it, `roster`, `mentions`, `responders`, `dispatch` and
`asides` are pure rules; `log` folds the board into rows; and `Transcript` is all that a reader
gets of them. None of those needs a running hive.
"""

from hivespace_policies.conversation.artifacts import read_artifact, write_artifact
from hivespace_policies.conversation.asides import AsideRules
from hivespace_policies.conversation.dispatch import DispatchRules, Handoff, Place, dispatch
from hivespace_policies.conversation.mentions import Mention, find_mentions, mentioned_members
from hivespace_policies.conversation.policy import Conversation
from hivespace_policies.conversation.reading import Bookmark, catch_up, unread
from hivespace_policies.conversation.responders import choose_responder
from hivespace_policies.conversation.roster import Agent, Desk, Person, Roster, Target
from hivespace_policies.conversation.rows import Row, Stub
from hivespace_policies.conversation.transcript import Transcript, transcript
from hivespace_policies.conversation.values import (
    Artifact,
    Message,
    Pin,
    ReadMark,
    Refiled,
    Summons,
    Telemetry,
)

__all__ = [
    "Agent",
    "Artifact",
    "AsideRules",
    "Bookmark",
    "Conversation",
    "Desk",
    "DispatchRules",
    "Handoff",
    "Mention",
    "Message",
    "Person",
    "Pin",
    "Place",
    "ReadMark",
    "Refiled",
    "Roster",
    "Row",
    "Stub",
    "Summons",
    "Target",
    "Telemetry",
    "Transcript",
    "catch_up",
    "choose_responder",
    "dispatch",
    "find_mentions",
    "mentioned_members",
    "read_artifact",
    "transcript",
    "unread",
    "write_artifact",
]
