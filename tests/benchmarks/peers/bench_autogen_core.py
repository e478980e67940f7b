"""autogen-core pub/sub; history is a plain list. ring: one topic per agent;
broadcast: the 8 active agents share one topic. Idle agents have their own topics."""

from dataclasses import dataclass

from autogen_core import (
    MessageContext,
    RoutedAgent,
    SingleThreadedAgentRuntime,
    TopicId,
    TypeSubscription,
    message_handler,
)

from tests.benchmarks.harness import ACTIVE, SEED, main, number


@dataclass
class Note:
    text: str


async def run(b):
    history = [SEED]

    def topic(i):
        return "all" if b.variant == "broadcast" and i < ACTIVE else f"t{i}"

    class Relay(RoutedAgent):
        def __init__(self, i):
            super().__init__("relay")
            self.i = i

        @message_handler
        async def on_note(self, message: Note, ctx: MessageContext) -> None:
            n = number(message.text)
            if n < b.turns and n % ACTIVE == self.i:
                history.append(b.reply(message.text))
                await self.publish_message(
                    Note(history[-1]), TopicId(topic((n + 1) % ACTIVE), "run")
                )

    runtime = SingleThreadedAgentRuntime()
    for i in range(b.agents):
        await Relay.register(runtime, f"a{i}", lambda i=i: Relay(i))
        await runtime.add_subscription(TypeSubscription(topic(i), f"a{i}"))
    with b.timed():
        runtime.start()
        await runtime.publish_message(Note(SEED), TopicId(topic(0), "run"))
        await runtime.stop_when_idle()
    b.check(history)


if __name__ == "__main__":
    main(run, ("ring", "broadcast"))
