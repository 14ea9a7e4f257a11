"""The threads that helpers run on, and sqlite3 connections among them."""

import sqlite3

import pytest

from tests.support.programs import load

pytestmark = pytest.mark.anyio

INSERTS = """
import { insert } from "./helpers.py"
node main() { return fork(range(8)) as n { return insert(n) } }
"""
INSERT = """
import time

def insert(n):
    with deep() as database:
        database.execute("CREATE TABLE IF NOT EXISTS seen (n)")
        database.execute("INSERT INTO seen VALUES (?)", (n,))
        time.sleep(0.03)
        return database.execute("SELECT count(*) FROM seen").fetchone()[0]

def deep(levels=20):
    return globals()["conn" + "ection"]() if levels == 0 else deep(levels - 1)
"""
KEPT = {
    "in a variable": "kept = sqlite3.connect(':memory:')\nconnection = lambda: kept",
    "in another module": "from .db import connection",
    "in an object": "class A: kept = [sqlite3.connect(':memory:')]\nconnection = lambda: A.kept[0]",
    "on first use": (
        "kept = {}\nconnection = lambda: kept.setdefault(0, sqlite3.connect(':memory:'))"
    ),
    "of its own class": (
        "class Mine(sqlite3.Connection): ...\n"
        "kept = sqlite3.connect(':memory:', factory=Mine)\nconnection = lambda: kept"
    ),
}
DB = "import sqlite3\nkept = sqlite3.connect(':memory:')\ndef connection():\n    return kept"


@pytest.mark.parametrize("kept", KEPT)
async def test_helpers_take_turns_with_a_connection_however_it_is_kept(kept):
    files = {"helpers.py": f"import sqlite3\n{KEPT[kept]}\n{INSERT}", "db.py": DB}
    assert sorted((await load(INSERTS, files).main()).data) == list(range(1, 9))


async def test_helpers_with_connections_of_their_own_run_side_by_side():
    helpers = """
    import sqlite3, threading
    unused = sqlite3.connect(":memory:")
    barrier = threading.Barrier(8, timeout=10)
    def insert(n):
        database = sqlite3.connect(":memory:")
        database.execute("SELECT 1")
        return barrier.wait()
    """
    assert sorted((await load(INSERTS, {"helpers.py": helpers}).main()).data) == list(range(8))


async def test_a_block_may_use_the_connection_of_the_helper_that_calls_it():
    helpers = """
    import sqlite3
    database = sqlite3.connect(":memory:")
    def echo(n):
        return database.execute("SELECT ?", (n,)).fetchone()[0]
    def around(block):
        return [echo(1), block(), echo(3)]
    """
    source = (
        'import { around, echo } from "./helpers.py"\nnode main() { return around(\\ -> echo(2)) }'
    )
    assert (await load(source, {"helpers.py": helpers}).main()).data == [1, 2, 3]


def application_owned(way):
    kept = "run_context()" if way == "context" else "kept"
    helpers = f"from agency_runtime import run_context\nconnection = lambda: {kept}\n{INSERT}"
    module, connection = load(INSERTS, {"helpers.py": helpers}), sqlite3.connect(":memory:")
    assert type(connection) is sqlite3.Connection
    if way == "context":
        return module.main.with_options(context=connection)
    module.insert.__globals__["kept"] = connection
    return module.main


@pytest.mark.parametrize("way", ["context", "variable"])
async def test_the_applications_connection_is_used_on_the_loops_thread(way):
    assert sorted((await application_owned(way)()).data) == list(range(1, 9))


@pytest.mark.parametrize("way", ["context", "variable"])
def test_the_applications_connection_is_used_on_the_thread_that_waits(way):
    assert sorted(application_owned(way).sync().data) == list(range(1, 9))
