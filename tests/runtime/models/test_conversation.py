import json
from pathlib import Path

import pytest

from agency_runtime import models
from agency_runtime.core.execution import execute
from agency_runtime.core.setup import RunSetup
from agency_runtime.models import llm, subthread, thread
from agency_runtime.models.conversation import NO_THREADS, SavedThreads
from agency_runtime.models.settings import ModelSettings
from agency_runtime.testing import ScriptedModel

pytestmark = pytest.mark.anyio

SAMPLE = Path(__file__).with_name("conversation_v1.json")


def dump_threads(store):
    return SavedThreads.of(store).parts[0]


def load_threads(data):
    return NO_THREADS.plus([data]).threads()


async def play(program, replies=(), **setup):
    services = [ModelSettings(model=ScriptedModel(replies))]
    outcome = await execute(program, RunSetup(services=services, **setup))
    assert outcome.error is None
    return outcome


async def converse():
    models.add_system_message("Be brief.", "persona")
    await llm("shared prompt")
    async with subthread(label="side"):
        models.add_user_message([{"type": "image", "source": {"kind": "path", "path": "a.png"}}])
    async with thread(session="notes", hidden=True, summarize=True):
        models.add_tool_exchange("add", {"a": 1}, "1")


async def test_threads_are_stored_as_in_the_sample_with_each_message_once():
    outcome = await play(converse, [{"return": "hi"}, {"return": {"summary": "Sums."}}])
    text = json.dumps(dump_threads(outcome.threads))
    stored = json.loads(text)
    assert [bool(each.pop("heldBy", None)) for each in stored["threads"]] == [True, True, False]
    assert stored == json.loads(SAMPLE.read_text()) | {"version": 2, "threadsMade": 3}
    assert text.count("shared prompt") == 1


async def test_the_sample_loads_without_loss_and_goes_on():
    stored = json.loads(SAMPLE.read_text())
    again = dump_threads(load_threads(stored))
    assert again["entries"] == stored["entries"]
    assert again["threads"] == [each | {"idKnown": True} for each in stored["threads"]]

    async def go_on():
        async with thread(session="notes"):
            return models.current_thread_id(), len(models.read_thread("t1"))

    outcome = await play(go_on, new_threads=lambda: load_threads(stored))
    assert outcome.value == ("t2", 4)


@pytest.mark.parametrize("data", [None, {}, {"version": 3}, {"version": 1, "entries": [{}]}])
def test_anything_else_is_refused(data):
    with pytest.raises(ValueError, match="conversation"):
        load_threads(data)
