"""Value classes and small tools that the runtime's tests share."""

from attrs import frozen

from hivespace import Team


@frozen
class Task:
    name: str
    size: int = 0


@frozen
class Done:
    name: str


@frozen
class Question:
    text: str


@frozen
class Answer:
    text: str


def values(entries):
    return [entry.value for entry in entries]


def echo(value=None):
    return value


def in_a_turn(handler, *inputs, team=None, **options):
    """Run `handler(turn)` once in simulation, letting its exceptions out."""
    team = team or Team()
    team.add(handler, start=True, name="actor", **options)
    return team.run(*inputs, simulate=True, on_error="raise")


def office(work=echo):
    """Two desks, with claims, concurrent work, dice, a retry, a referral and a dependency."""
    team = Team(desks=["research", "legal"], levels=["task", "finding"], types=[Done])

    @team.setup
    def tasks(board):
        firsts = [board.post(Task(f"t{n}", n), desk="research") for n in range(4)]
        board.post(Task("last", 1), desk="research", after=firsts)

    @team.actor(desk="research", claims=Task, copies=3, lease=60)
    async def researcher(turn, task):
        name = task.value.name
        if name == "t2" and turn.attempt == 1:
            raise ValueError("once")
        texts = await turn.gather(
            turn.work(work, name, duration=turn.random.random()),
            turn.work(work, name + "!", duration=1),
        )
        answer = await turn.refer("legal", Question(" ".join(texts)), expect=Answer)
        turn.spend(tokens=3)
        turn.post(Done(answer.value.text), level="finding")

    @team.actor(desk="legal", claims=Question)
    async def counsel(turn, question):
        await turn.sleep(0.001)
        turn.reply(question, Answer(question.value.text.upper()))

    @team.actor(desk="research", start=True)
    async def editor(turn):
        seen = 0
        for _ in range(5):
            seen = await turn.wait_observe(Done, since=seen)
        turn.post(("words", frozenset(entry.value.name for entry in turn.observe(Done))))

    return team
