"""Microsoft Agent Framework workflow ring. list: history is a plain list outside the
workflow; state: history is in workflow state (get_state/set_state deep-copy it).
Idle executors must be reachable, so they hang off a start node by never-true edges."""

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler

from tests.benchmarks.harness import ACTIVE, SEED, main, number


async def run(b):
    outside = [SEED]

    class Start(Executor):
        @handler
        async def begin(self, text: str, ctx: WorkflowContext[str]) -> None:
            await ctx.send_message(text)

    class Relay(Executor):
        @handler
        async def turn(self, text: str, ctx: WorkflowContext[str, list]) -> None:
            history = ctx.get_state("history", [SEED]) if b.variant == "state" else outside
            history.append(b.reply(text))
            if b.variant == "state":
                ctx.set_state("history", history)
            if number(history[-1]) == b.turns:
                await ctx.yield_output(history)
            else:
                await ctx.send_message(history[-1])

    start, agents = Start(id="start"), [Relay(id=f"a{i}") for i in range(b.agents)]
    builder = WorkflowBuilder(start_executor=start, max_iterations=b.turns + 10, output_from="all")
    builder.add_edge(start, agents[0])
    for i in range(ACTIVE):
        builder.add_edge(agents[i], agents[(i + 1) % ACTIVE])
    for idle in agents[ACTIVE:]:
        builder.add_edge(start, idle, condition=lambda _: False)
    workflow = builder.build()
    with b.timed():
        result = await workflow.run(SEED)
    b.check(result.get_outputs()[0])


if __name__ == "__main__":
    main(run, ("list", "state"))
