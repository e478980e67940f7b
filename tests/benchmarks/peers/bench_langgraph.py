"""LangGraph ring. list: operator.add; messages: MessagesState; delta: beta DeltaChannel.
A -sqlite suffix adds SqliteSaver (default durability="async"); -sync sets durability="sync"."""

import operator
from contextlib import nullcontext
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command

from tests.benchmarks.harness import ACTIVE, SEED, main, number


def extend(state, writes):
    return state + [m for write in writes for m in write]


class ListState(TypedDict):
    messages: Annotated[list, operator.add]


class DeltaState(TypedDict):
    messages: Annotated[list, DeltaChannel(extend)]


def run(b):
    kind, *flags = b.variant.split("-")
    schema = {"list": ListState, "delta": DeltaState, "messages": MessagesState}[kind]
    wrap, text = (AIMessage, lambda m: m.content) if kind == "messages" else (str, str)

    def agent(i):
        def node(state):
            message = b.reply(text(state["messages"][-1]))
            goto = END if number(message) == b.turns else f"a{(i + 1) % ACTIVE}"
            return Command(update={"messages": [wrap(message)]}, goto=goto)

        return node

    graph = StateGraph(schema)
    for i in range(b.agents):
        graph.add_node(f"a{i}", agent(i))
    graph.add_edge(START, "a0")
    config = {"recursion_limit": b.turns + 10, "configurable": {"thread_id": "1"}}
    with SqliteSaver.from_conn_string(b.db) if flags else nullcontext() as saver:
        app = graph.compile(checkpointer=saver)
        if saver:
            saver.setup()
            for name in ("journal_mode", "synchronous"):
                b.extra[name] = saver.conn.execute(f"PRAGMA {name}").fetchone()[0]
        with b.timed():
            out = app.invoke(
                {"messages": [wrap(SEED)]}, config, durability="sync" if "sync" in flags else None
            )
        b.check(map(text, out["messages"]))
        if saver:
            b.check(map(text, app.get_state(config).values["messages"]))


if __name__ == "__main__":
    main(
        run,
        (
            "list",
            "messages",
            "delta",
            "list-sqlite",
            "list-sqlite-sync",
            "messages-sqlite",
            "delta-sqlite",
            "delta-sqlite-sync",
        ),
    )
