"""Servers that fail in every way, at random."""

import asyncio
import json
import random
from collections import Counter

import pytest

from agency_runtime import RunFailed
from tests.support.model_server import Call, Events, Raw, Reset, Say, Stall, calls, chunk, error
from tests.support.programs import load

pytestmark = pytest.mark.anyio

SOURCE = """
def add(a: number, b: number): number {
  return a + b
}

def ask(prompt: string, stream: boolean, timeout: number): string {
  return llm(prompt, tools: [add], stream: stream, timeout: timeout, backoff: { initial: 1ms })
}

node main(n: number, stream: boolean, timeout: number): string {
  // Whatever becomes of the first call, the thread must be fit for the second.
  const first: any = ask("${n}", stream, timeout)
  return ask("${n}", stream, timeout)
}
"""
FAULTS = [
    Reset(),
    Raw("<html><h1>502 Bad Gateway</h1></html>", 502, {"Content-Type": "text/html"}),
    Raw("<html>Sign in to the network</html>", 200, {"Content-Type": "text/html"}),
    Raw('{"choices": [{"mess', 200, {"Content-Type": "application/json"}),
    Raw("", 200),
    error(401, "bad key"),
    error(429, "slow down", headers={"Retry-After": "0"}),
    error(500),
    error(503),
    error(529),
    Events([chunk({"content": "Hel"})], end="reset"),
    Events([b'data: {"choices": [{"del\n\n'], end="close"),
]
STALLS = [Stall(), Events([b": waiting\n\n", b"da", b"ta"], end="stall")]


def unreliable(faults, share):
    """What befalls a request depends on its run and its number there, so not on timing."""
    attempts = Counter()

    def reply(request):
        n = request.messages[0]["content"]
        attempts[n] += 1
        chance = random.Random(f"{n} {attempts[n]}")
        if chance.random() < share:
            return chance.choice(faults)
        role, content = request.turns[-1]
        return Say(content) if role == "tool" else calls(Call("add", {"a": int(n), "b": 1}))

    return reply


async def run_many(server, *, runs, at_once, timeout):
    """Gives how many runs failed, having checked every result and the sum of the ledgers."""
    main = load(SOURCE).main.with_options(model="gpt-4o-mini")
    numbers, usages, failures = iter(range(runs)), [], []

    async def work():
        for n in numbers:
            try:
                result = await main(n, n % 2 == 0, timeout)
                assert result.data == str(n + 1)
                usages.append(result.usage)
            except RunFailed as failed:
                assert server.origin in failed.failure.error
                assert failed.failure.error.isprintable()
                usages.append(failed.usage)
                failures.append(failed)

    tasks = asyncio.all_tasks()
    await asyncio.gather(*(work() for _ in range(at_once)))
    assert asyncio.all_tasks() == tasks
    assert server.rejected == []
    assert sum(usage.input_tokens for usage in usages) == server.bill.prompt_tokens
    assert sum(usage.output_tokens for usage in usages) == server.bill.completion_tokens
    reported = sum(usage.cost - usage.estimated_cost for usage in usages)
    assert reported == pytest.approx(server.bill.cost, rel=1e-9)
    return len(failures)


@pytest.mark.parametrize("transport", ["auto", "litellm"])
async def test_every_fault_leaves_the_thread_the_ledger_and_the_sockets_right(
    model_server, monkeypatch, transport
):
    monkeypatch.setenv("AGENCY_TRANSPORT", transport)
    await load('node main() { llm("Hi", model: "gpt-4o-mini") }').main()
    model_server.bill = type(model_server.bill)()
    model_server.default = unreliable(FAULTS + STALLS, share=0.3)
    assert 0 < await run_many(model_server, runs=60, at_once=12, timeout=3000) < 30
    async with asyncio.timeout(10):
        while model_server.in_flight:  # noqa: ASYNC110 - the server is on another thread
            await asyncio.sleep(0.01)


@pytest.mark.slow
@pytest.mark.timeout(900)
async def test_a_crowd_of_runs_against_a_server_that_fails_one_request_in_five(model_server, sized):
    runs, at_once = sized((500, 200), full=(10_000, 500))
    model_server.default = unreliable(FAULTS, share=0.2)
    failed = await run_many(model_server, runs=runs, at_once=at_once, timeout=600_000)
    assert 0 < failed < runs / 5


async def test_a_reply_that_trickles_byte_by_byte_arrives_whole(model_server):
    events = [chunk({"content": "Grüße"}), chunk({}, "stop")]
    body = "".join(f"data: {json.dumps(e, ensure_ascii=False)}\r\n\r\n" for e in events).encode()
    model_server.script(Events([bytes([byte]) for byte in body]))
    main = load('node main() { return llm("Hi", stream: true) }').main
    assert (await main()).data == "Grüße"


def completion(usage=None, **choice):
    choice = {"message": {"content": "ok"}, "finish_reason": "stop"} | choice
    usage = {"prompt_tokens": 100, "completion_tokens": 20} | (usage or {})
    return Raw({"model": "gpt-4o-mini", "choices": [choice], "usage": usage})


ASKS = 'node main(): string { return llm("Hi", model: "gpt-4o-mini", backoff: { initial: 1ms }) }'


@pytest.mark.parametrize(
    ("reply", "requests"),
    [
        (error(429, "no credit", code="insufficient_quota"), 1),
        (error(429, "no credit", code="project_spend_limit_exceeded"), 1),
        (error(402, "no credit"), 1),
        (error(402, "credit is held", headers={"Retry-After": "0"}), 3),
        (error(408, "took too long"), 3),
        (error(429, headers={"retry-after-ms": "1", "Retry-After": "3600"}), 3),
        (completion(finish_reason="error"), 3),
    ],
)
@pytest.mark.timeout(8)
async def test_only_what_waiting_can_mend_is_retried(model_server, reply, requests):
    model_server.default = reply
    with pytest.raises(RunFailed):
        await load(ASKS).main()
    assert len(model_server.requests) == requests


REASONING = {"completion_tokens_details": {"reasoning_tokens": 10}}
UPSTREAM = {"cost": 0.05, "cost_details": {"upstream_inference_cost": 1}}


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        (REASONING | {"total_tokens": 120}, 0.000027),
        (REASONING | {"total_tokens": 130}, 0.000033),
        (UPSTREAM, 0.05),
        (UPSTREAM | {"is_byok": True}, 1.05),
        ({"cost": True}, 0.000027),
        ({"cost": 10**400}, 0.000027),
    ],
)
async def test_a_bill_is_read_as_its_server_means_it(model_server, usage, cost):
    model_server.default = completion(usage)
    assert (await load(ASKS).main()).usage.cost == pytest.approx(cost)


async def test_a_malformed_reply_is_still_charged(model_server):
    model_server.default = completion(message={"tool_calls": [7]})
    with pytest.raises(RunFailed, match="malformed") as failed:
        await load(ASKS).main()
    assert failed.value.usage.cost == pytest.approx(0.000027)
