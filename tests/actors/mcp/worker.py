"""An MCP client that drains tasks: `python worker.py JOURNAL NAME [HANG_AT]`.

It prints a line for each completion that it was told of. With HANG_AT it stops on that claim,
says so, and waits to be killed.
"""

import itertools
import sys

import anyio
from mcp import Client, StdioServerParameters


async def main(journal, name, hang_at=None):
    arguments = ["-m", "hivespace", "mcp", journal, "--name", name, "--desk", "work"]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content
            return result.structured_content

        print("ready", flush=True)
        await anyio.to_thread.run_sync(sys.stdin.readline)
        for number in itertools.count(1):
            doomed = str(number) == hang_at
            held = await call("claim", kind="Task", lease=2 if doomed else 120)
            if (task := held["entry"]) is None:
                if (await call("wait", kind="Task", state="open", timeout=0.5))["entries"]:
                    continue
                # Claimed first: an entry goes from there to open, and so cannot slip past both.
                states = ("claimed", "open")
                if not any(
                    [(await call("observe", kind="Task", state=s))["entries"] for s in states]
                ):
                    return
                continue
            if doomed:
                print("holding", task["seq"], flush=True)
                await anyio.sleep_forever()
            result = {"kind": "Square", "data": {"of": task["data"]["n"] ** 2}}
            await call("complete", seq=task["seq"], fence=held["fence"], **result)
            print("completed", task["seq"], flush=True)


if __name__ == "__main__":
    anyio.run(main, *sys.argv[1:])
