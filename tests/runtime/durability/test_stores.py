"""One suite for both stores."""

import asyncio
import shutil
import socket
import stat
import subprocess
import sys
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from agency_runtime import approve
from agency_runtime.stores import (
    Conversation,
    Labels,
    Progress,
    RunState,
    RunTakenOver,
    StoreError,
    open_store,
    postgres,
    schema,
)
from tests.support.agents import agent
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
        newer.setitem(vars(schema.RUNS), "migrations", [*schema.MIGRATIONS, added])
        assert (await store.load("r")).journal == ["a"]
        store.close()
    with pytest.raises(StoreError, match="schema version 3, newer than this release's 2"):
        await store.runs()


async def test_a_migration_that_fails_changes_nothing(store, store_url, monkeypatch):
    await add(store)
    store.close()
    with monkeypatch.context() as newer:
        added = ("DELETE FROM agency_journal", "NONSENSE")
        newer.setitem(vars(schema.RUNS), "migrations", [*schema.MIGRATIONS, added])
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


async def test_runs_are_filtered_and_paged(store):
    for number in range(7):
        labels = Labels(f"c{number % 2}", {"team": f"t{number % 3}", "all": "'%"})
        await add(store, f"r{number}", PAUSED if number < 4 else RUNNING, labels=labels)

    def ids(runs):
        return "".join(run.id[1] for run in runs)

    assert ids(await store.runs(tags={"team": "t0", "all": "'%"})) == "630"
    assert ids(await store.pending(tags={"team": "t0"}, conversation_id="c1")) == "3"
    assert ids(await store.runs(node="other")) == ""
    pages = [await store.runs(limit=3)]
    while pages[-1]:
        pages.append(await store.runs(limit=3, after=pages[-1][-1].cursor))
    assert list(map(ids, pages)) == ["654", "321", "0", ""]
    with pytest.raises(TypeError, match="Unknown filter 'tag'"):
        await store.runs(tag="a")


async def test_runs_of_one_moment_are_each_on_one_page(store, store_url):
    for number in range(6):
        await add(store, f"r{number}", PAUSED if number % 2 else RUNNING)
    sql(store_url, "UPDATE agency_runs SET updated_at = 1.1")
    seen = await store.runs(limit=2)
    while page := await store.runs(limit=2, after=seen[-1]):
        seen += page
    assert sorted(run.id for run in seen) == [f"r{number}" for number in range(6)]


def test_after_a_clean_exit_the_file_alone_holds_everything(tmp_path):
    url, code = f"sqlite:///{tmp_path}/runs.db", "asyncio.run(add(open_store(sys.argv[1])))"
    code = f"import asyncio, sys\nfrom {__name__} import add, open_store\n{code}"
    asyncio.run(open_store(url).runs())  # another process has it open all the while
    subprocess.run([sys.executable, "-c", code, url], check=True)
    shutil.copy(tmp_path / "runs.db", tmp_path / "copy.db")
    assert sql(f"sqlite:///{tmp_path}/copy.db", "SELECT id FROM agency_runs") == [("r",)]


async def test_a_silent_server_is_an_error_for_every_waiter_in_bounded_time(
    postgres_url, monkeypatch
):
    server, is_silent, writers = urlsplit(postgres_url), False, []

    async def forward(reader, writer):
        writers.append(writer)
        while data := await reader.read(65536):
            if not is_silent:
                writer.write(data)

    async def relay(reader, writer):
        upstream = await asyncio.open_connection(server.hostname, server.port)
        await asyncio.gather(forward(reader, upstream[1]), forward(upstream[0], writer))

    monkeypatch.setattr(postgres._TimedConnection, "patience", 1.1)
    monkeypatch.setattr(postgres, "_WAIT_SECONDS", 2)
    async with await asyncio.start_server(relay, "127.0.0.1", 0) as proxy:
        port = proxy.sockets[0].getsockname()[1]
        store = open_store(postgres_url.replace(f":{server.port}/", f":{port}/"))
        await add(store)
        is_silent = True
        async with asyncio.timeout(10):
            tries = (store.summary("r") for _ in range(200))
            outcomes = await asyncio.gather(*tries, return_exceptions=True)
        assert {type(each) for each in outcomes} == {StoreError}
        is_silent = False
        for writer in writers:
            writer.close()
        assert (await store.summary("r")).id == "r"
        await asyncio.to_thread(store.close)
        for writer in writers:  # from Python 3.12, the proxy waits for them all
            writer.close()


async def test_runs_work_through_pgbouncer_in_transaction_mode(pgbouncer_url, model_server):
    source = 'llm("a")\nllm("b")\nllm("c")\ninterrupt("?")\nreturn llm("d")'
    node = agent(source, store=pgbouncer_url, tags={"a": "b"})

    async def carry_out(number):
        run = await node.with_options(conversation_id=f"c{number % 10}").start()
        await run.answer({(await run.wait()).interrupts[0].id: approve()})
        return (await run.result()).data

    assert await asyncio.gather(*map(carry_out, range(30))) == ["ok"] * 30
    assert len(await open_store(pgbouncer_url).messages("c0")) == 3 * 8
    assert await open_store(pgbouncer_url).delete_conversation("c0")
