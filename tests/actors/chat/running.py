"""Running one `Chat` on one input, and reading what it left."""

import json
import sqlite3
from contextlib import closing

from hivespace import Team
from hivespace_policies.conversation import Message


def alone(chat, **options):
    team = Team()
    team.add(chat, name="ada", claims=str, **options)
    return team


def said(outcome):
    return [entry.value.text for entry in outcome.board.observe(Message)]


def errors(outcome):
    return [f"{failure.error}: {failure.message}" for failure in outcome.failures]


def model_calls(journal):
    """The recorded calls, from the journal's own bytes."""
    found = []

    def look(data):
        if data.get("kind") == "ModelCall":
            found.append(data["data"])
        return data

    with closing(sqlite3.connect(journal)) as db:
        for (body,) in db.execute("SELECT body FROM records ORDER BY position"):
            json.loads(body, object_hook=look)
    return found
