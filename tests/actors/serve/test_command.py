"""`hivespace serve` and `hivespace token`."""

import json
import os
import socket
from pathlib import Path

import pytest

from hivespace_actors.serve import TokenFile
from tests.actors.teamfile.conftest import hivespace, in_a_folder  # noqa: F401

FILE = ("--token-file", "tokens.jsonl")


@pytest.fixture
def run(hivespace):  # noqa: F811
    Path("team.toml").write_text("[desks.work]\n")
    return hivespace


def add(run, name, *options):
    status, printed = run("token", "add", name, *FILE, *options)
    assert status == 0, printed
    return printed.split()[0]


def test_a_token_is_shown_once_and_can_be_revoked_and_replaced(run):
    file = TokenFile("tokens.jsonl")
    first = add(run, "ada", "--role", "agent", "--hive", "q", "--hive", "acme/*", "--desk", "work")
    assert first not in Path("tokens.jsonl").read_text()
    assert os.name != "posix" or Path("tokens.jsonl").stat().st_mode & 0o077 == 0
    assert file._holder(first).hives == ("q", "acme/*")
    assert "ada: agent at work in q, acme/*, added" in run("token", "list", *FILE)[1]
    assert "is revoked" in run("token", "revoke", "ada", *FILE)[1]
    assert "already" in run("token", "revoke", "ada", *FILE)[1]
    second = add(run, "ada", "--role", "agent", "--hive", "q")
    assert file._holder(first) is None and file._holder(second).name == "ada"
    listed = json.loads(run("token", "list", *FILE, "--json")[1])["tokens"]
    assert [bool(holder["revoked"]) for holder in listed] == [True, False]


def test_mistakes_are_named_and_no_token_is_repeated(run):
    token = add(run, "acme", "--role", "caller")
    add(run, "gone", "--role", "caller")
    run("token", "revoke", "gone", *FILE)
    before = Path("tokens.jsonl").read_text()
    for arguments, cause in {
        "add acme --role caller": "revoke it first",
        "add gone --role person": "has had the role caller",
        "add x": "caller, agent, person",
        "add x --role agent": "--hive",
        "add x --role caller --hive q": "only an agent",
        "add acme/x --role caller": "no slash",
        "add operator --role caller": "choose another",
        "revoke nobody": "no token for",
        f"revoke {token}": "give the holder's name",
        f"{token}": "token add NAME",
    }.items():
        status, printed = run("token", *arguments.split(), *FILE)
        assert status == 2 and cause in printed and token not in printed, arguments
    assert Path("tokens.jsonl").read_text() == before
    status, printed = run("serve", "team.toml", "-j", "hives", "--port", "0", "--token-file", token)
    assert status == 2 and "cannot be read" in printed and token not in printed


def test_a_file_that_an_editor_saved_still_reads(run):
    token, path = add(run, "acme", "--role", "caller"), Path("tokens.jsonl")
    path.write_bytes(b"\xef\xbb\xbf\r\n\r\n" + path.read_bytes().strip())
    other = add(run, "owner", "--role", "person")
    assert [TokenFile(path)._holder(one).name for one in (token, other)] == ["acme", "owner"]
    path.write_text(f"{token}\n")
    status, printed = run("token", "list", *FILE)
    assert status == 2 and "line 1" in printed and token not in printed


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "team.example"])
def test_without_tokens_another_address_is_refused_before_anything_is_bound(run, host, monkeypatch):
    for name in ("bind", "listen"):
        monkeypatch.setattr(socket.socket, name, lambda *_: pytest.fail("it went on to bind"))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("it looked up a name"))
    status, printed = run("serve", "team.toml", "--journal", "hives", "--host", host)
    assert status == 2 and "without --token-file" in printed and not Path("hives").exists()


def test_a_server_that_cannot_start_says_why(run):
    Path("file").write_text("")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for options, cause in {
            f"--port {taken.getsockname()[1]}": "cannot listen",
            "--desk wrok": "general, work",
            "--requests-per-second 0": "above 0",
            "--url team.example": "https://",
            "--on-change maybe": "continue",
            "--journal file": "file",
        }.items():
            arguments = ["team.toml", "--journal", "hives", "--port", "0", *options.split()]
            status, printed = run("serve", *arguments)
            assert status == 2 and cause in printed, printed
