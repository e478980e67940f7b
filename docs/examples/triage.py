"""A panel that learns whom to trust: which team should get each support ticket?

    hivespace run docs/examples/triage.py --simulate --journal triage.db --quiet

The members are scripted, so it needs no model. `ana` knows billing and guesses at outages, `ben`
the other way round, and `cy` is sure of everything and knows nothing.
"""

from hivespace import Entry, Team, Turn, View
from hivespace_policies.deliberation import Panel, Query, Truth, Verdict

TEAMS = ["refunds", "accounts", "network"]
KNOWS = {"ana": "billing", "ben": "outage", "cy": None}

panel = Panel()
team = Team(desks=["triage"])
panel.seat(team, "triage")


def right_team(ticket: str) -> str:
    return TEAMS[int(ticket.split()[1].rstrip(":")) % 3]


async def member(turn: Turn, question: Entry[Query]) -> None:
    await turn.sleep(2)  # where a real member would call its model
    knows = KNOWS[turn.actor] == question.value.subject
    choice = right_team(question.value.text) if knows else turn.random.choice(TEAMS)
    sure = 100 if turn.actor == "cy" else turn.random.randint(60, 80)
    turn.post("\n".join(f"!estimate #{t} {sure if t == choice else 100 - sure}" for t in TEAMS))


for name in KNOWS:
    team.add(member, name=name, desk="triage")


@team.actor(start=True)
async def helpdesk(turn: Turn) -> None:
    for number in range(40):
        ticket = f"Ticket {number}: #refunds, #accounts or #network?"
        subject = "billing" if number % 2 else "outage"
        verdict = await turn.refer("triage", Query(ticket, subject=subject), expect=Verdict)
        turn.post(Truth(verdict, right_team(ticket)))  # in life, once the ticket is closed


def summary(board: View) -> str:
    verdicts = [entry.value for entry in board.observe(Verdict)]
    right = [v.topic == right_team(board.entry(v.question).value.text) for v in verdicts]
    lines = [f"right in the first ten: {sum(right[:10])}; in the last ten: {sum(right[-10:])}"]
    for subject in ("billing", "outage"):
        weights = panel.weights(board, "triage", subject=subject)
        lines.append(f"{subject}: " + ", ".join(f"{n} {w:.0%}" for n, w in weights.items()))
    return "\n".join(lines)
