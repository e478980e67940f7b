"""Finding the command, running it, and turning errors into one message and an exit status."""

import os
import sys
from importlib import metadata
from pkgutil import resolve_name
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from hivespace import Diverged, HiveError, scrub
from hivespace.text import plain
from hivespace.values.error_info import error_info

_BUILT_IN = {
    "run": "hivespace.cli.run:run",
    "log": "hivespace.cli.log:log",
    "board": "hivespace.cli.board:board",
    "why": "hivespace.cli.why:why",
    "replay": "hivespace.cli.replay:replay",
    "verify": "hivespace.cli.replay:verify",
    "fork": "hivespace.cli.fork:fork",
    "copy": "hivespace.cli.fork:copy",
    "explore": "hivespace.cli.explore:explore",
    "report": "hivespace.cli.report:report",
    "post": "hivespace.cli.inbox:post",
    "approve": "hivespace.cli.inbox:approve",
    "hives": "hivespace.cli.hives:hives",
    "delete": "hivespace.cli.hives:delete",
    "cancel": "hivespace.cli.operate:cancel",
    "retry": "hivespace.cli.operate:retry",
    "prioritize": "hivespace.cli.operate:prioritize",
    "pause": "hivespace.cli.operate:pause",
    "unpause": "hivespace.cli.operate:unpause",
    "restart": "hivespace.cli.operate:restart",
}
_SETTINGS = {"prioritize": {"ignore_unknown_options": True}}  # or -5 would be read as a flag


def main(arguments: list[str] | None = None) -> NoReturn:
    """Runs the `hivespace` command, and exits with [its status](../commands.md#exit-status).

    Another package adds a command by naming a [Typer](https://typer.tiangolo.com)-style function
    in the entry point group `hivespace.commands`. The other names on this page help such a
    command to behave like the rest. If it raises a `HiveError`, the user sees only the message.

    Args:
        arguments: The words after `hivespace`. The default is those in `sys.argv`.
    """
    arguments = sys.argv[1:] if arguments is None else arguments
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    try:
        _build(arguments[0] if arguments else "")(arguments, prog_name="hivespace")
    except Diverged as error:
        _fail(error, 1)
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (HiveError, OSError) as error:
        _fail(error, 2)
    except Exception as error:  # a policy, a setup or a summary raised
        print(
            *map(plain, error_info(_outermost(error)).traceback.split("\n")),
            sep="\n",
            file=sys.stderr,
        )
        sys.exit(1)
    sys.exit(0)


def _fail(error: Exception, status: int) -> NoReturn:
    lines = scrub(str(error)).split("\n")
    print("hivespace:", "\n".join(map(plain, lines)), file=sys.stderr)
    sys.exit(status)


class _Discreet(TyperGroup):
    """A usage error repeats the argument, which may be a URL with a password."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            if hasattr(error, "format_message"):  # its class has moved between Typer's versions
                vars(error)["message"] = scrub(vars(error)["message"])
            raise


def _outermost(error: Exception) -> Exception:
    """The error, with a traceback that begins where hivespace last called other code."""
    frames = kept = error.__traceback__
    while frames is not None:
        if frames.tb_frame.f_globals.get("__name__", "").startswith("hivespace."):
            kept = frames if frames.tb_next else error.__traceback__
        frames = frames.tb_next
    return error.with_traceback(kept)


def _build(wanted: str) -> typer.Typer:
    """Only the command that is asked for is imported, so that each starts quickly."""
    app = typer.Typer(
        cls=_Discreet,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # they would print locals, and so perhaps secrets
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_top)
    commands = dict(_BUILT_IN)
    if wanted not in commands:
        found = {p.name: p.value for p in metadata.entry_points(group="hivespace.commands")}
        commands |= {name: found[name] for name in sorted(found.keys() - commands.keys())}
    if wanted in commands:
        app.command(wanted, context_settings=_SETTINGS.get(wanted))(resolve_name(commands[wanted]))
        return app
    for name, target in commands.items():
        try:
            app.command(name)(resolve_name(target))
        except ImportError as error:
            print(f"hivespace: the command {name} cannot be loaded: {error}", file=sys.stderr)
    return app


def _version(asked: bool) -> None:
    if asked:
        print("hivespace", metadata.version("hivespace-runtime"))
        raise typer.Exit


def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version.")
    ] = False,
) -> None:
    """Run, inspect and test teams of agents."""
