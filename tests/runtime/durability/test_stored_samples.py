"""What each version of each format stored can still be read, and carried on."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from temporalio.client import WorkflowHistory
from temporalio.converter import DataConverter
from temporalio.worker import Replayer

from agency_runtime import BudgetExceeded, CheckpointError, RunFailed, approve, events
from agency_runtime.stores import open_store, schema
from agency_runtime.temporal.workflow import RunWorkflow, WorkflowInput
from agency_runtime.values import to_text
from tests.support.agents import MODEL, dollars
from tests.support.programs import load
from tests.support.servers import sql

pytestmark = pytest.mark.anyio

STORED = Path(__file__).parents[3] / "fixtures" / "stored"
RESULT = {"reply": "refunded", "ticket": "T-1", "sizes": [1, 2], "motto": "be kind"}


def sample(name):
    return (STORED / name).read_text(encoding="utf-8")


def restore(url, name):
    sql(url, *sample(name).removesuffix(";\n").split(";\n"))


@pytest.fixture
def main(model_server):
    model_server.default = "refunded"
    return load(sample("paused.agency"), {"helpers.py": sample("helpers.py")}).main


@pytest.fixture
def stored(main, store_url):
    restore(store_url, "run-store-v1.sql")
    return main.with_options(store=store_url)


async def test_a_store_lists_its_runs(stored, store_url):
    runs = await open_store(store_url).runs()
    assert [(run.id, run.status, run.cost) for run in runs] == [
        ("in-doubt", "running", 0),
        ("crashed", "running", dollars(1)),
        ("cancelled", "cancelled", dollars(1)),
        ("failed", "failed", dollars(1)),
        ("paused", "paused", dollars(1)),
        ("finished", "finished", dollars(2)),
    ]


async def test_runs_that_are_over_give_their_endings(stored, model_server):
    assert (await stored.recover("finished")).data == RESULT
    with pytest.raises(BudgetExceeded):
        await stored.recover("failed")
    with pytest.raises(RunFailed, match="cancelled"):
        await stored.recover("cancelled")
    assert model_server.requests == []


async def test_a_paused_run_is_answered_and_a_crashed_one_recovered(stored, model_server):
    [waiting] = (await stored.recover("paused")).interrupts
    assert (waiting.effect, waiting.data) == ("shop::refund", {"ticket": "T-1"})
    endings = [await stored.answer("paused", {"i1": approve()}), await stored.recover("crashed")]
    assert [(each.data, each.usage.cost) for each in endings] == [(RESULT, dollars(2))] * 2
    assert [request.turns[-1] for request in model_server.requests] == [("tool", "paid")] * 2


async def test_an_effect_that_was_under_way_is_in_doubt(stored):
    [doubt] = (await stored.recover("in-doubt")).interrupts
    assert doubt.data == {"action": "call of openTicket", "request": ["Cold tea"]}
    done = await stored.answer("in-doubt", {doubt.id: approve({"result": "T-9"})})
    assert done.data == RESULT | {"ticket": "T-9"}


async def test_a_stores_conversation_goes_on(stored, model_server):
    await stored.with_options(conversation_id="ada", model=MODEL)("Still cold")
    roles, texts = zip(*model_server.requests[0].turns, strict=True)
    assert roles == ("user", "assistant", "tool", "assistant", "user")
    assert texts[2:] == ("paid", "refunded", "Settle T-1.")


async def test_a_conversations_runs_are_found_and_erased_with_it(stored, store_url, tmp_path):
    store = open_store(store_url)
    assert [run.id for run in await store.runs(conversation_id="ada")] == ["finished"]
    assert (await store.messages("ada"))[-1] == {"role": "assistant", "content": "refunded"}
    await store.delete_conversation("ada")
    assert await store.summary("finished") is None


KILLED_WHILE_MIGRATING = """
import asyncio, os, sys
from agency_runtime.stores import open_store, schema

steps, at = schema.MIGRATIONS[1], int(sys.argv[2])
schema.MIGRATIONS[1] = (*steps[:at], lambda _: os.kill(os.getpid(), 9), *steps[at:])
asyncio.run(open_store(sys.argv[1]).runs())
"""


async def test_a_migration_that_is_killed_is_made_again(stored, store_url):
    for at in (9, len(schema.MIGRATIONS[1])):
        command = [sys.executable, "-c", KILLED_WHILE_MIGRATING, store_url, str(at)]
        assert subprocess.run(command, check=False).returncode == -signal.SIGKILL  # noqa: ASYNC221
        assert sql(store_url, "SELECT version FROM agency_schema") == [(1,)]
    assert len(await open_store(store_url).messages("ada")) == 4
    assert (await stored.answer("paused", {"i1": approve()})).data == RESULT


async def test_a_store_of_version_2_opens_whole(main, store_url):
    restore(store_url, "run-store-v2.sql")
    stored, store = main.with_options(store=store_url), open_store(store_url)
    runs = await store.runs(tags={"team": "tea"}, conversation_id="ada")
    assert [(run.id, run.status) for run in runs] == [
        ("paused", "paused"),
        ("crashed", "running"),
        ("finished", "finished"),
    ]
    heard = [event async for event in (await stored.attach("paused")).events()]
    assert isinstance(heard[-1], events.Interrupted)
    assert (await stored.recover("finished")).data == RESULT | {"reply": "refunded " * 50}
    assert (await stored.answer("paused", {"i1": approve()})).data == RESULT
    assert (await stored.recover("crashed")).data == RESULT
    roles = [message["role"] for message in await store.messages("ada")]
    assert roles == ["user", "assistant", "tool", "assistant"] * 3


async def test_a_checkpoint_and_a_conversation_of_version_2_go_on(
    main, model_server, tmp_path, monkeypatch
):
    monkeypatch.setenv("AGENCY_STATE_DIR", str(tmp_path))
    restore(f"sqlite:///{tmp_path / 'claims.db'}", "claims-v2.sql")
    assert (await main.resume(sample("checkpoint-v2.json"), [approve()])).data == RESULT
    chat = main.with_options(model=MODEL, conversation=sample("conversation-v2.json"))
    assert len((await chat("Still cold")).messages) == 6


@pytest.mark.parametrize("name", ["ticks", "imports"])
async def test_loops_of_version_2_give_way_where_they_did(name):
    counting = "imported/counting.agency"
    main = load(sample(f"runs-v1/{name}.agency"), {counting: sample(f"runs-v1/{counting}")}).main
    checkpoint = sample(f"checkpoint-v2-{name}.json")
    result = await main.with_options(claim=False).resume(checkpoint, [approve()])
    [asked] = json.loads(checkpoint)["interrupts"]
    assert asked["message"] == f"Go on after {to_text(result.data)}?"


async def test_long_lists_that_version_2_hashed_in_full_are_replayed():
    helpers = {"helpers.py": sample("runs-v1/helpers.py")}
    main = load(sample("runs-v1/long_lists.agency"), helpers).main.with_options(claim=False)
    result = await main.resume(sample("checkpoint-v2-long-lists.json"), [approve()])
    assert result.data == json.loads(sample("runs-v1/long_lists.endings.json"))["store"]["data"]


async def test_a_stores_claim_holds(stored):
    with pytest.raises(CheckpointError, match="already been resumed"):
        await stored.resume(sample("checkpoint-v1.json"), [approve()])


@pytest.mark.parametrize(
    ("version", "refusal"), [(1, "already been resumed"), (3, "format version 3, newer")]
)
async def test_a_machines_claim_holds(main, tmp_path, monkeypatch, version, refusal):
    monkeypatch.setenv("AGENCY_STATE_DIR", str(tmp_path))
    url = f"sqlite:///{tmp_path / 'claims.db'}"
    restore(url, "claims-v1.sql")
    sql(url, f"PRAGMA user_version = {version}")
    with pytest.raises(CheckpointError, match=refusal):
        await main.resume(sample("checkpoint-v1.json"), [approve()])


async def test_a_conversation_keeps_every_thread_and_session(model_server):
    source = 'node main() {\n llm("And jam?")\n thread(session: "notes") { llm("And Bo?") }\n}'
    text = sample("conversation-v1.json")
    await load(source).main.with_options(model=MODEL, conversation=text)()
    root, notes = ([text for _, text in each.turns if text] for each in model_server.requests)
    assert root == ["Be brief.", "What does tea cost?", "3", "It is 3.", "And jam?"]
    assert notes == ["Ada likes tea.", "Noted.", "And Bo?"]

    untouched = await load("node main() {}").main.with_options(conversation=text)()
    before, after = json.loads(text), json.loads(untouched.conversation)
    assert (after["entries"], after["sessions"]) == (before["entries"], before["sessions"])
    assert after["threads"] == [each | {"idKnown": True} for each in before["threads"]]


@pytest.mark.parametrize("ending", ["finished", "cancelled", "continued"])
async def test_a_workflows_history_replays(ending):
    history = WorkflowHistory.from_json(ending, sample(f"workflows-v1/{ending}.json"))
    given = history.events[0].workflow_execution_started_event_attributes.input.payloads
    assert await DataConverter.default.decode(given, [WorkflowInput]) == [
        WorkflowInput(f"w-{ending}", 30, 1)
    ]
    replayed = await Replayer(workflows=[RunWorkflow]).replay_workflow(history)
    assert replayed.replay_failure is None
