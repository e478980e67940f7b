"""A person asks for a refund. Support asks legal, and then needs the person's approval to pay.

    hivespace run refund.py --journal refund.db --input "Please refund order 1042"

Where these members use fixed rules, yours would call `turn.work(model, context.messages())`.
"""

import re

from hivespace import Team, Turn, View
from hivespace_policies.approval import ApprovalPolicy, Rule, authorize
from hivespace_policies.context import build_context, search
from hivespace_policies.conversation import Conversation, Row, transcript

team = Team(desks=["support", "legal"])
talk = Conversation(team, people=["owner"], reach="desks")
rules = ApprovalPolicy([Rule("allow", effect="read_only")], approver="owner")


def pay(order: str) -> str:
    """Stands for a call to a payment service."""
    return f"receipt R-{order.split()[1]}"


def order_in(text: str) -> str | None:
    found = re.search(r"order \d+", text.lower())
    return found[0] if found else None


@talk.member(desk="support", about="handles refunds")
async def sam(turn: Turn, row: Row) -> str:
    if (order := order_in(row.text)) is None:
        return "Which order is it about?"
    if row.via != "legal":
        return f"@#legal may we refund {order}?"
    if not row.text.startswith("Yes"):
        return f"Sorry, we cannot refund {order}."
    decision = await authorize(turn, rules, "refund", order, effect="mutating", detail=row.text)
    if not decision:
        return f"I have not refunded {order} ({decision.reason}). {decision.note}"
    return f"Refunded {order}: {await turn.work(pay, order)}."


@talk.member(desk="legal", about="knows the terms of sale")
def lee(turn: Turn, row: Row) -> str:
    context = build_context(turn, talk.briefing(turn), budget=2000)
    order = order_in(context.parts[-1].body)
    if earlier := search(turn, f"/^Refunded {order}:/", author="sam"):
        return f"No: {order} was refunded at ^{earlier[0].seq}."
    return f"Yes: {order} is covered by the terms."


def summary(view: View) -> str:
    """What `hivespace run` prints at the end: the latest row in the person's conversations."""
    log = transcript(view)
    rows = [row for desk in ("general", "support") for row in log.channel(desk, window=1)]
    last = max(rows, key=lambda row: row.seq, default=None)
    return f"{last.author}: {last.text}" if isinstance(last, Row) else ""
