"""One suite for both stores."""

import asyncio
import socket
import stat
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from agency_runtime.stores import (
    Conversation,
    Progress,
    RunState,
    RunTakenOver,
    StoreError,
    open_store,
    schema,
)
from tests.support.servers import sql

pytestmark = pytest.mark.anyio

RUNNING = RunState()
PAUSED = RunState("paused", pause_id="p1")


@pytest.fixture
def store(store_url):
    return open_store(store_url)


async def add(store, run_id="r", state=RUNNING, **more):
    return await store.create(
        run_id, "me", "main", "a.agency", Progress(0, ["a"], state, "{}", **more)
    )


async def test_rows_are_appended_and_replaced_from_a_position(store):
    await add(store)
    await store.advance("r", "me", Progress(1, ["b", "c", "d"], RUNNING))
    assert (await store.load("r")).journal == ["a", "b", "c", "d"]
    await store.advance("r", "me", Progress(1, ["x"], RUNNING))
    assert (await store.load("r")).journal == ["a", "x"]
    await store.advance("r", "me", Progress(1, [], PAUSED, "new start", "report"))
    stored = await store.load("r")
    assert (stored.start, stored.journal, stored.report) == ("new start", ["a"], "report")
    assert stored.summary == await store.summary("r")


async def test_text_stays_text(store):
    odd = '\'); DROP TABLE agency_runs; -- %s ? {"a", NULL} \\ é 😀'
    await add(store, odd)
    await store.advance(odd, "me", Progress(1, [odd, "NULL"], RUNNING))
    assert (await store.load(odd)).journal == ["a", odd, "NULL"]


async def test_an_id_is_used_once(store):
    assert [await add(store), await add(store)] == [True, False]
    assert await store.load("other") is await store.summary("other") is None


@pytest.mark.parametrize("report", [None, "report"])
async def test_only_the_latest_owner_can_write(store, report):
    await add(store)
    assert await store.take("r", "you")
    with pytest.raises(RunTakenOver):
        await store.advance("r", "me", Progress(0, ["mine"], PAUSED, report=report))
    stored = await store.load("r")
    assert (stored.summary.status, stored.journal, stored.report) == ("running", ["a"], None)


async def test_a_pause_is_claimed_once_and_cannot_be_taken(store):
    await add(store, state=PAUSED)
    assert not await store.take("r", "you")
    claims = [
        store.advance("r", owner, Progress(1, [owner], RUNNING, claim="p1")) for owner in "xyz"
    ]
    outcomes = await asyncio.gather(*claims, return_exceptions=True)
    assert sorted(type(each).__name__ for each in outcomes) == [*["RunTakenOver"] * 2, "bool"]
    assert (await store.load("r")).journal == ["a", "xyz"[outcomes.index(True)]]


async def test_an_outdated_conversation_undoes_the_whole_step(store):
    await add(store)
    step = Progress(1, ["b"], RUNNING, conversation=Conversation("c", "{}", 0))
    assert await store.advance("r", "me", step)
    late = replace(step, position=2, conversation=Conversation("c", "second", 0))
    assert not await store.advance("r", "me", late)
    assert await store.parts("c:c", 0) == ["{}"]
    assert (await store.load("r")).journal == ["a", "b"]


async def test_listing_cancelling_and_pruning(store, store_url):
    for status in ("running", "paused", "finished", "failed"):
        await add(store, status, RunState(status))
    await add(store, "stopped", PAUSED)
    assert [await store.cancel("stopped"), await store.cancel("finished")] == [True, False]
    assert [run.id for run in await store.runs(limit=2)] == ["stopped", "failed"]
    assert [run.id for run in await store.pending()] == ["paused"]

    assert await store.prune(older_than_seconds=3600) == 0
    assert await store.prune() == 3
    for table in ("agency_documents", "agency_journal"):
        assert sorted(sql(store_url, f"SELECT run_id FROM {table}")) == [("paused",), ("running",)]


async def test_a_migration_keeps_the_data_and_an_older_release_is_refused(store, monkeypatch):
    await add(store)
    store.close()
    with monkeypatch.context() as newer:
        added = ("CREATE INDEX by_node ON agency_runs (node)",)
        newer.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, added])
        assert (await store.load("r")).journal == ["a"]
        store.close()
    with pytest.raises(StoreError, match="schema version 3, newer than this release's 2"):
        await store.runs()


async def test_a_migration_that_fails_changes_nothing(store, store_url, monkeypatch):
    await add(store)
    store.close()
    with monkeypatch.context() as newer:
        added = ("DELETE FROM agency_journal", "NONSENSE")
        newer.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, added])
        with pytest.raises(StoreError, match="syntax error"):
            await store.runs()
    assert (await store.load("r")).journal == ["a"]


async def test_stores_that_open_together_migrate_once(store, store_url):
    others = [type(store)(store_url.removeprefix("sqlite:///")) for _ in range(6)]
    assert await asyncio.gather(*(other.runs() for other in others)) == [[]] * 6
    for other in others:
        other.close()


def test_one_store_serves_several_event_loops(store):
    asyncio.run(add(store))
    assert len(asyncio.run(store.runs())) == 1


async def test_an_sqlite_file_is_private_and_a_damaged_one_is_named(tmp_path):
    await open_store(f"sqlite:///{tmp_path}/new.db").runs()
    assert {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()} == {0o600}
    (tmp_path / "notes.db").write_text("not a database " * 100)
    with pytest.raises(StoreError, match=r"notes\.db failed: file is not a database"):
        await open_store(f"sqlite:///{tmp_path}/notes.db").runs()


@pytest.mark.parametrize("url", ["runs.db", "sqlite://runs.db", "sqlite:///:memory:", "redis://x"])
def test_other_urls_are_refused(url):
    with pytest.raises(ValueError, match=r"sqlite:///runs\.db or postgresql://"):
        open_store(url)


@pytest.mark.parametrize("password", ["sw@rdfish", "sw/rdfish", "sw%rdfish"])
def test_a_malformed_url_is_refused_without_its_password(password):
    with pytest.raises(ValueError, match="Percent-encode") as raised:
        open_store(f"postgresql://ada:{password}@127.0.0.1/runs")
    assert "rdfish" not in str(raised.value)
    assert raised.value.__context__ is None


async def test_a_refused_connection_is_explained_without_the_password():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        store = open_store(f"postgresql://ada:swordfish@127.0.0.1:{deaf.getsockname()[1]}/runs")
        with pytest.raises(StoreError, match="Connection refused") as raised:
            await store.runs()
    assert "swordfish" not in str(raised.value)


async def test_a_wrong_password_is_explained_without_it(postgres_url):
    url = postgres_url.replace(urlsplit(postgres_url).password, "swordfish")
    with pytest.raises(StoreError, match="password authentication failed") as raised:
        await open_store(url).runs()
    assert "swordfish" not in str(raised.value)


async def test_the_pool_replaces_connections_that_the_server_dropped(postgres_url):
    store = open_store(postgres_url)
    await asyncio.gather(*(add(store, f"r{number}") for number in range(30)))
    sql(
        postgres_url,
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
        "WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()",
    )
    assert len(await store.runs()) == 30
