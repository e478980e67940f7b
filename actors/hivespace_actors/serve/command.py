"""`hivespace serve` and `hivespace token`."""

import importlib.util
import sys
from pathlib import Path
from typing import Annotated, Any

import attrs
from typer import Argument, Option

from hivespace import BadInput
from hivespace.cli import JsonOption, load_team_file, plain, print_json
from hivespace_actors.serve.tokens import Holder, TokenFile

_NEEDED = ("a2a", "mcp", "starlette", "uvicorn")
_BUDGETS = [f"max_{life}{what}" for life in ("", "total_") for what in ("turns", "tokens", "cost")]


def serve(
    team: Annotated[
        str, Argument(metavar="TEAM", help="The team: file.py, file.py:name or file.toml.")
    ],
    journal: Annotated[
        str,
        Option("--journal", "-j", metavar="PLACE", help="The hives' folder, or a PostgreSQL URL."),
    ],
    host: Annotated[
        str, Option(help="The address to listen on. Any but loopback needs --token-file.")
    ] = "127.0.0.1",
    port: Annotated[
        int, Option(min=0, max=65_535, help="The port to listen on. 0 takes any free port.")
    ] = 8765,
    token_file: Annotated[
        Path | None, Option(metavar="FILE", help="The file that `hivespace token` keeps.")
    ] = None,
    url: Annotated[
        str | None, Option(help="The address that clients use, if it has a name or a proxy.")
    ] = None,
    name: Annotated[str | None, Option(help="The team's name. Default: its file's.")] = None,
    description: Annotated[
        str | None, Option(help="What the A2A card says that the team does.")
    ] = None,
    desk: Annotated[str, Option(help="Where callers' messages are posted.")] = "general",
    accepts: Annotated[
        list[str] | None,
        Option(metavar="KIND", help="A kind that callers may send as data. May be repeated."),
    ] = None,
    expect: Annotated[
        str | None, Option(metavar="KIND", help="The kind of value that counts as the answer.")
    ] = None,
    requests_per_second: Annotated[float, Option(help="The rate allowed to each token.")] = 200,
    max_body: Annotated[int, Option(metavar="BYTES", help="The largest body of a request.")] = 4
    * 2**20,
    max_total_tokens: Annotated[
        int | None, Option(help="The most model tokens that one hive may use in its life.")
    ] = None,
    max_total_cost: Annotated[
        float | None, Option(help="The most US dollars that one hive may spend in its life.")
    ] = None,
    delete_after: Annotated[
        float | None, Option(metavar="SECONDS", help="Delete a hive that has rested so long.")
    ] = None,
    on_change: Annotated[
        str, Option(help="If the code changed under an activation: continue or refuse.")
    ] = "continue",
    executor: Annotated[
        str | None,
        Option(metavar="WHERE", help="Where work runs: threads, processes[:N], dask://HOST:PORT."),
    ] = None,
    max_work: Annotated[int, Option(min=1, help="How many pieces of work may run at once.")] = 256,
) -> None:
    """Put a team on the network: A2A for callers, MCP for agents, and a console for people."""
    if missing := [module for module in _NEEDED if importlib.util.find_spec(module) is None]:
        raise BadInput(f"{missing[0]} is not installed; install hivespace's [serve] extra")
    from hivespace_actors.serve import listening

    listening.check_host(host, tokens=token_file is not None)
    loaded = load_team_file(team)
    if callable(preflight := loaded.names.get("preflight")):
        preflight()
    flags = {
        "max_total_tokens": max_total_tokens,
        "max_total_cost": max_total_cost,
        "delete_after": delete_after,
        "executor": executor,
        "deps": loaded.names.get("deps"),
    }
    options = _budgets(loaded.names) | {k: value for k, value in flags.items() if value is not None}
    # Only now, so that a mistake is reported without the seconds that the SDKs take to load.
    from hivespace_actors.serve.app import TeamApp

    with listening.bind(host, port) as listener:
        address = listening.address_of(host, listener)
        app = TeamApp(
            loaded.team,
            journal,
            token_file=token_file,
            url=url or (address if listening.is_name(host) else None),
            name=name or Path(team).stem,
            description=description,
            desk=desk,
            accepts=accepts or (),
            expect=expect,
            requests_per_second=requests_per_second,
            max_body=max_body,
            on_change=on_change,
            max_work=max_work,
            **options,
        )
        listening.run(app, listener, (url or address).rstrip("/"), tokens=token_file is not None)


def _budgets(names: dict[str, Any]) -> dict[str, Any]:
    """A file's budget for a run holds in each hive, from one rest to the next."""
    given = names.get("run_options", {})
    unused = [option for option in given if option not in _BUDGETS]
    if unused := unused + ["run_inputs"] * bool(names.get("run_inputs")):
        print(f"hivespace: only `run` uses the file's {', '.join(unused)}", file=sys.stderr)
    return {option: given[option] for option in _BUDGETS if option in given}


def token(
    action: Annotated[str, Argument(metavar="ACTION", help="add, revoke or list.")],
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Whose token it is.")] = None,
    *,
    token_file: Annotated[Path, Option(metavar="FILE", help="Where the tokens' hashes are kept.")],
    role: Annotated[str | None, Option(help="With add: caller, agent or person.")] = None,
    hive: Annotated[
        list[str] | None,
        Option(help="A hive that an agent may work in, or PREFIX* for several. May be repeated."),
    ] = None,
    desk: Annotated[str | None, Option(help="Where an agent sits. Default: general.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Add, revoke or list the tokens that `hivespace serve` takes."""
    file = TokenFile(token_file)
    if action != "add" and (role or hive or desk):
        raise BadInput("--role, --hive and --desk are for `token add`")
    if action == "add" and name is not None:
        made = file.add(name, role, hives=hive or (), desk=desk)  # type: ignore[arg-type]
        _show({"name": name, "token": made}, [made], as_json)
        print("Keep it now: the file has only its hash.", file=sys.stderr)
    elif action == "revoke" and name is not None:
        changed = file.revoke(name)
        said = f"{name}'s token {'is' if changed else 'was already'} revoked"
        _show({"name": name, "changed": changed}, [said], as_json)
    elif action == "list" and name is None:
        holders = file._holders()
        _show({"tokens": list(map(attrs.asdict, holders))}, list(map(_line, holders)), as_json)
    else:
        raise BadInput("write `token add NAME --role ROLE`, `token revoke NAME` or `token list`")


def _show(data: Any, lines: list[str], as_json: bool) -> None:
    if as_json:
        print_json(data)
    for line in () if as_json else lines:
        print(plain(line))


def _line(holder: Holder) -> str:
    place = f" at {holder.desk} in {', '.join(holder.hives)}" if holder.hives else ""
    since = f"revoked {holder.revoked}" if holder.revoked else f"added {holder.added}"
    return f"{holder.name}: {holder.role}{place}, {since}"
