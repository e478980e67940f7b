"""A bounded window on an unbounded board: the context builder, and ways to reach what it omits."""

from hivespace_policies.context.builder import branch, build_context
from hivespace_policies.context.digests import (
    Digest,
    digest_of,
    rows_to_digest,
    unfold,
    write_digest,
)
from hivespace_policies.context.facts import Fact, facts
from hivespace_policies.context.memos import read_memo, write_memo
from hivespace_policies.context.parts import Context, Part
from hivespace_policies.context.ranking import pick_agents, pick_desks
from hivespace_policies.context.record import past_contexts
from hivespace_policies.context.search import Hit, search, search_threads

__all__ = [
    "Context",
    "Digest",
    "Fact",
    "Hit",
    "Part",
    "branch",
    "build_context",
    "digest_of",
    "facts",
    "past_contexts",
    "pick_agents",
    "pick_desks",
    "read_memo",
    "rows_to_digest",
    "search",
    "search_threads",
    "unfold",
    "write_digest",
    "write_memo",
]
