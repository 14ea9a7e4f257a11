"""Fallback, instructions, forced tools, partial values, and the pace of requests."""

import asyncio
import time

import pytest

from agency_runtime import RunFailed, approve, events
from agency_runtime.testing import FakeClock
from tests.support.agents import MODEL, agent, echo, run
from tests.support.model_server import Call, Events, Say, calls, chunk, error

pytestmark = pytest.mark.anyio

PAY = """
    let paid = 0
    def pay(): string {
      paid += 1
      return "paid"
    }
    def wait(): string { return "waited" }
"""
BOTH = f'model: ["{MODEL}", "gpt-4o"]'


def models(server):
    return [each.body["model"] for each in server.requests]


async def test_fallback_goes_request_by_request(server):
    server.script(calls(Call("pay")), error(503), error(503), calls(Call("wait")), "done")
    call = f'llm("Pay", {BOTH}, tools: [pay, wait], retries: 1, backoff: {{ initial: 0 }})'
    node = agent(f'{PAY}\nnode main() {{\nconst r = {call}\ninterrupt("ok?")\nreturn [r, paid]\n}}')
    result = await node.resume((await node()).checkpoint, [approve()])
    assert result.data == ["done", 1]
    assert models(server) == [MODEL, MODEL, MODEL, "gpt-4o", MODEL]
    roles = [role for role, _ in server.requests[-1].turns]
    assert roles == ["user", "assistant", "tool", "assistant", "tool"]


async def test_fallback_crosses_providers_and_can_be_a_default(server):
    server.script(error(401, "bad key"))
    source = f"""
        import {{ setLlmOptions }} from "std::llm"
        node main() {{
          setLlmOptions({{ model: ["{MODEL}", "claude-haiku-4-5"], backoff: {{ initial: 0 }} }})
          return llm("Hi")
        }}
    """
    assert await run(source) == "ok"
    assert server.requests[-1].path.endswith("/messages")


async def test_when_every_model_fails_the_error_tells_of_each(server):
    server.script(error(401, "bad key"), error(400, "bad request"))
    failure = await run(f'return llm("Hi", {BOTH})')
    assert "bad key" in failure.error
    assert '"gpt-4o" failed too' in failure.error


async def test_a_fallback_without_a_price_is_refused_under_a_limit(server):
    server.script(error(401))
    failure = await run(f'return llm("Hi", model: ["{MODEL}", "openai/mine"])', max_cost=1)
    assert 'The price of "openai/mine" is not known' in failure.error


async def test_a_fallback_without_a_price_hides_neither_the_next_nor_the_outage(server):
    server.script(error(503), "ok", error(503), error(503))
    call = f'llm("Hi", model: ["{MODEL}", "openai/mine", "gpt-4o"], retries: 0)'
    node = agent(f"node main(): string {{ return {call} }}").with_options(max_cost=1)
    assert (await node()).data == "ok"
    with pytest.raises(RunFailed) as failed:
        await node()
    assert (await node.resume(failed.value.checkpoint, [])).data == "ok"


async def test_a_default_tool_choice_is_only_for_calls_with_tools(server):
    body = 'setLlmOptions({ toolChoice: "required" })\nllm("a", tools: [pay])\nreturn llm("b")'
    imported = 'import { setLlmOptions } from "std::llm"'
    assert await run(f"{imported}\n{PAY}\nnode main() {{\n{body}\n}}") == "ok"
    assert [each.body.get("tool_choice") for each in server.requests] == ["required", None]


async def test_instructions_go_first_and_are_not_kept(server):
    server.script(calls(Call("pay")))
    body = 'systemMessage("Shop")\nllm("a", instructions: "In French", tools: [pay])\nllm("b")'
    await run(f"{PAY}\nnode main() {{\n{body}\n}}")
    first = [each.turns[0][1] for each in server.requests]
    assert first == ["In French", "In French", "Shop"]


@pytest.mark.parametrize(
    ("choice", "sent"),
    [
        ('"required"', "required"),
        ('"pay"', {"type": "function", "function": {"name": "pay"}}),
        ("pay", {"type": "function", "function": {"name": "pay"}}),
    ],
)
async def test_a_tool_is_forced_in_the_first_round_only(server, choice, sent):
    server.script(error(500), calls(Call("pay")))
    options = f"tools: [pay, wait], toolChoice: {choice}, backoff: {{ initial: 0 }}"
    assert await run(f'{PAY}\nnode main() {{ return llm("a", {options}) }}') == "ok"
    assert [each.body.get("tool_choice") for each in server.requests] == [sent, sent, None]


async def test_forcing_a_tool_that_is_not_offered_is_an_error(server):
    failure = await run(f'{PAY}\nnode main() {{ llm("a", tools: [wait], toolChoice: "pay") }}')
    assert 'is "pay". Its tools are: wait.' in failure.error
    assert not server.requests


async def partials(source):
    async with agent(source).stream() as stream:
        return [each.value async for each in stream if isinstance(each, events.Partial)]


TYPED = 'type City = { name: string, tags: string[] }\nnode main(): City { return llm("a") }'


@pytest.mark.parametrize("fence", [("", ""), ("```json\n", "\n```")])
async def test_a_typed_reply_is_given_as_it_streams(server, fence):
    pieces = [fence[0] + '{"resp', 'onse": {"name": "Os', 'lo", "ta', 'gs": ["a"]}}', fence[1]]
    server.script(Events([*(chunk({"content": each}) for each in pieces), chunk({}, "stop")]))
    assert await partials(TYPED) == [
        {"name": "Os"},
        {"name": "Oslo"},
        {"name": "Oslo", "tags": ["a"]},
    ]


async def test_a_text_reply_has_no_partial_values(server):
    server.script('{"response": 1}')
    assert await partials('return llm("a")') == []


def fork_of(count):
    return f'return fork(range({count})) as i {{ return llm("${{i}}") }}'


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "0.2"}])
@pytest.mark.parametrize("options", ["", ", stream: true"])
async def test_a_fork_finishes_against_a_server_that_allows_few_at_once(server, headers, options):
    working = 0

    async def reply(request):
        nonlocal working
        if working == 20:
            return error(429, headers=headers)
        working += 1
        await asyncio.sleep(0.02)
        working -= 1
        return echo(request)

    server.default = reply
    source = fork_of(200).replace('")', f'"{options})')
    assert await run(source) == [f"re: {i}" for i in range(200)]
    assert len(server.requests) < 420


async def test_a_fork_finishes_against_a_server_that_allows_few_a_second(server):
    taken = []

    def reply(request):
        if sum(time.monotonic() - each < 0.4 for each in taken) >= 20:
            return error(429)
        taken.append(time.monotonic())
        return "ok"

    server.default = reply
    assert await run(fork_of(70)) == ["ok"] * 70


async def test_a_fork_that_is_always_refused_gives_up(server):
    server.default = error(429)
    with pytest.raises(RunFailed, match="3 attempts"):
        await agent(fork_of(10).replace('")', '", backoff: { initial: 10ms })'))()
    assert len(server.requests) < 100


@pytest.mark.parametrize(("asked", "is_waited_for"), [(90, True), (121, False)])
async def test_retry_after_is_honoured_up_to_two_minutes(server, asked, is_waited_for):
    server.script(error(429, headers={"Retry-After": str(asked)}))
    clock = FakeClock()
    assert (await run('return llm("a")', clock=clock) == "ok") == is_waited_for
    assert (asked * 1000 <= clock.monotonic() <= asked * 1250) == is_waited_for


@pytest.mark.parametrize("name", ["openAi", MODEL, f"openai/{MODEL}"])
async def test_a_limit_on_concurrency_is_shared_by_the_process(server, name):
    server.default = Say("ok", delay=0.03)
    settings = {"client": {"limits": {name: {"concurrent": 3}, "anthropic": {"concurrent": 1}}}}
    source = fork_of(10).replace('")', '", timeout: 2s, retries: 0)')
    here, there = agent(source, settings=settings), agent(source, settings=settings)
    await asyncio.gather(here(), asyncio.to_thread(there.sync))
    assert (server.most_in_flight, len(server.requests)) == (3, 20)


async def test_a_limit_on_the_rate_spaces_requests_and_is_no_part_of_their_timeout(server):
    settings = {"client": {"limits": {"openai": {"requestsPerMinute": 600}}}}
    source = fork_of(8).replace('")', '", timeout: 500ms, retries: 0)')
    started = time.monotonic()
    assert await run(source, settings=settings) == ["ok"] * 8
    assert time.monotonic() - started >= 0.7


@pytest.mark.parametrize("limit", [3, {"concurrent": 0}, {"concurrent": 1.5}, {"perMinute": 5}])
async def test_a_malformed_limit_is_named(limit):
    with pytest.raises(ValueError, match=r"client\.limits\.openai must"):
        await agent("return 1", settings={"client": {"limits": {"openai": limit}}})()
