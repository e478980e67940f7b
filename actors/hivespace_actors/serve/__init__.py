"""`hivespace serve`: a team's hives on the network, as one ASGI app. The manual is docs/serving.md.

app        the app's life, and its table of routes
guard      the checks that every request passes, with `site`, `tokens`, `limits` and `refusal`
callers    A2A's methods, with `card`, `tasks`, `parts`, `following` and `listing`
agents     the MCP tools over HTTP
console    what a person sees, with `overview`, `operating` and page/
command    the command line
"""

from typing import TYPE_CHECKING

from hivespace_actors.serve.tokens import TokenFile

if TYPE_CHECKING:
    from hivespace_actors.serve.app import TeamApp
else:

    def __getattr__(name: str) -> object:
        # The SDKs take seconds to load, and `hivespace token` needs none of them.
        if name != "TeamApp":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from hivespace_actors.serve.app import TeamApp

        return TeamApp


__all__ = ["TeamApp", "TokenFile"]
