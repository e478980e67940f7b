"""The relay on hivespace, with its defaults: the real clock, a journal, the hash chain and bids.

Variants: memory, sqlite, and sqlite-sync (a sync after every turn). With -claims each message is
claimed and consumed, not observed; with -pool one actor has --agents copies on one queue.
"""

from attrs import frozen

from hivespace import Team, match, open_hive
from tests.benchmarks.harness import ACTIVE, SEED, main, number


@frozen
class Note:
    to: int
    text: str


def relay(turns, reply, agents=ACTIVE, flags=()):
    team = Team()

    async def agent(turn, note):
        text = note.value.text
        if (count := number(text)) < turns:
            turn.post(Note((count + 1) % ACTIVE, reply(text)))

    if "pool" in flags:
        team.add(agent, claims=Note, copies=agents)
    for place in () if "pool" in flags else range(agents):
        wants = {"claims" if "claims" in flags else "observes": match(Note, to=place)}
        team.add(agent, name=f"a{place}", **wants)
    return team


async def run(b):
    flags = b.variant.split("-")
    team, journal = relay(b.turns, b.reply, b.agents, flags), b.db if "sqlite" in flags else None
    async with open_hive(team, journal, sync_every_turn="sync" in flags) as hive:
        with b.timed():
            await hive.post(Note(0, SEED))
            outcome = await hive.run(max_turns=None)
        assert outcome.ok
        if b.turns <= 100_000:  # holding more would count against the hive's memory
            b.check(entry.value.text for entry in hive.observe(Note))
    if journal:
        with b.also_timed("reopen"):
            async with open_hive(team, journal) as hive:
                assert number(hive.observe(Note, last=1)[0].value.text) == b.turns


if __name__ == "__main__":
    main(run, ("memory", "memory-claims", "memory-pool", "sqlite", "sqlite-claims", "sqlite-sync"))
