"""Summaries together with guards, pauses, defaults and threads that are still open."""

import pytest

from agency_runtime import approve, reject
from tests.support.agents import agent, dollars, run
from tests.support.model_server import Say

pytestmark = pytest.mark.anyio

LISTED = "map(listThreads() catch []) as each { return each.summary }"


@pytest.fixture(autouse=True)
def summarizer(server):
    server.default = '{"response": {"summary": "short"}}'


@pytest.mark.parametrize("eager", ["false", "true"])
async def test_a_summary_that_trips_a_guard_is_paid_for_once(eager):
    body = f"""
        const stopped = guard(cost: 0.00001) {{
          thread(summarize: {eager}) {{ userMessage("a") }}
          return listThreads()
        }}
        const summaries = {LISTED}
        return [isFailure(stopped), summaries, getCost()]
    """
    assert await run(body, handler=lambda _: reject()) == [True, [None, "short"], dollars(1)]


async def test_summaries_that_a_guard_paused_go_on_after_a_grant(server):
    node = agent(f"""
        for (n in range(3)) {{ thread {{ userMessage("${{n}}") }} }}
        return guard(cost: 0.00001) {{ return {LISTED} }}
    """)
    paused = await node()
    grants = [approve({"maxCost": 1, "message": "Wrap up."})] * len(paused.interrupts)
    result = await node.resume(paused.checkpoint, grants)
    assert (result.data.value, result.usage.cost) == ([None, *["short"] * 3], dollars(3))
    assert [len(request.messages) for request in server.requests] == [1, 1, 1]


async def test_a_thread_that_is_open_further_out_is_not_summarized_yet(server):
    await run("""
        thread(session: "s", summarize: true) {
          userMessage("a")
          thread(session: "s", summarize: true) { }
          userMessage("b")
        }
    """)
    [request] = server.requests
    assert request.turns[0][1].endswith("[user] a\n[user] b\n")


async def test_a_summary_takes_the_default_model_but_no_other_default(server):
    await run("""
        import { setLlmOptions } from "std::llm"
        node main() {
          setLlmOptions({ model: "gpt-6-luna", reasoningEffort: "high", temperature: 2 })
          thread(summarize: true) { userMessage("a") }
        }
    """)
    body = server.requests[0].body
    assert (body["model"], body["reasoning_effort"]) == ("gpt-6-luna", "none")
    assert "temperature" not in body


async def test_top_level_code_gets_failures_from_the_readers():
    result = await run("""
        const info = listThreads()
        const lines = getThread("t1", 0, 20)
        const id = currentThreadId()
        node main() { return [isFailure(info), isFailure(lines), id] }
    """)
    assert result == [True, True, ""]


CLOSED = 'thread { userMessage("Hello") }\n'


@pytest.mark.parametrize("unusable", [Say("", finish_reason="length"), '{"summary": " "}', "Hm"])
async def test_an_unusable_summary_is_asked_for_again(server, unusable):
    server.script(unusable, '{"summary": "A greeting."}')
    listings = await run(CLOSED + "return [listThreads(), listThreads()]")
    assert [each.value[1]["summary"] for each in listings] == [None, "A greeting."]


@pytest.mark.parametrize(("model", "tokens"), [("gpt-4o-mini", 256), ("openai/qwen3", 4096)])
async def test_a_summary_has_room_for_reasoning_that_cannot_be_turned_off(server, model, tokens):
    await run(CLOSED + "listThreads()", model=model)
    assert server.requests[0].body["max_tokens"] == tokens
