import contextlib
import uuid

import pytest

from hivespace.journal import open_store
from tests.journal.server import Postgres


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg")
    with Postgres() as server:
        yield server


@pytest.fixture
def name():
    return uuid.uuid4().hex


@pytest.fixture
def new_place(request, tmp_path):
    """Gives a place that holds no journal yet, in a kind of store."""

    def new(kind):
        name = uuid.uuid4().hex
        if kind == "postgres":
            return request.getfixturevalue("postgres").url(name)
        return None if kind == "memory" else str(tmp_path / f"{name}.db")

    return new


@pytest.fixture
def opened():
    """Opens stores, and closes them when the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda place: stack.enter_context(contextlib.closing(open_store(place, create=True)))
