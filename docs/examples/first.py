from hivespace import Team

team = Team()


@team.actor(claims=str, copies=2)
async def shouter(turn, task):
    loud = await turn.work(str.upper, task.value)  # slow work overlaps, and is recorded
    turn.post(("shouted", loud))


if __name__ == "__main__":
    print(team.run("hello", "hive").board.observe(tuple))
