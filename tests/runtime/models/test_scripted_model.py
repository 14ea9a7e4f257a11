import pytest

from agency_runtime.core.execution import execute
from agency_runtime.core.functions import function
from agency_runtime.core.setup import RunSetup
from agency_runtime.models import llm
from agency_runtime.models.settings import ModelSettings
from agency_runtime.testing import ScriptedModel

pytestmark = pytest.mark.anyio


@function
async def ping() -> str:
    return "pong"


async def play(model, **options):
    setup = RunSetup(services=[ModelSettings(model=model)])
    return await execute(lambda: llm("go", **options), setup)


async def test_calls_are_numbered_by_request_and_every_reply_is_charged():
    ping_call = {"name": "ping"}
    several = {"toolCalls": [ping_call, {**ping_call, "id": "own"}]}
    model = ScriptedModel([{"toolCall": ping_call}, several, {"return": {"a": [1]}}])
    outcome = await play(model, tools=[ping])
    ids = [each["tool_call_id"] for each in model.requests[2].messages if each["role"] == "tool"]
    assert (outcome.value, ids) == ('{"a":[1]}', ["mock-tool-1", "mock-tool-2-0", "own"])
    [spent] = outcome.ledger.entries()
    assert (spent.model, spent.tokens, spent.cost) == ("deterministic", 6, pytest.approx(0.000006))


async def test_a_delay_can_time_out_and_a_script_can_run_out():
    model = ScriptedModel([{"return": "late", "delayMs": 60_000}])
    outcome = await play(model, timeout=1, backoff={"initial": 0})
    assert "no reply left for request 2" in str(outcome.error)


@pytest.mark.parametrize("reply", [{}, "text", {"toolCall": {}}, {"return": 1, "delayMs": "1"}])
def test_a_malformed_reply_is_named(reply):
    with pytest.raises(ValueError, match="Scripted reply 2"):
        ScriptedModel([{"return": "fine"}, reply])


@pytest.mark.parametrize(
    ("config", "name"),
    [({"maxToolCallRounds": "3"}, "maxToolCallRounds"), ({"client": {"defaultModel": 1}}, "Model")],
)
def test_a_bad_setting_is_named(config, name):
    with pytest.raises(ValueError, match=name):
        ModelSettings.from_config(config)
