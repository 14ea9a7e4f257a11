"""Cost limits, held against the server's own bill."""

import asyncio
import random

import pytest

from agency_runtime import BudgetExceeded, approve, reject
from tests.support.agents import agent, run
from tests.support.billing import PRICES, Till, cost_of
from tests.support.model_server import Call, Events, Raw, chunk, error

pytestmark = pytest.mark.anyio

REPLY = cost_of(1000)
FORK = 'fork(range(300)) as i { return llm("Item ${i}") }'


@pytest.fixture
def till(server):
    till = Till()
    server.default = lambda request: till.say(request, delay=0.01)
    return till


def priced(source, files=None, **options):
    return agent(source, files, settings=PRICES, **options)


async def over_budget(node):
    with pytest.raises(BudgetExceeded) as stopped:
        await node()
    return stopped.value.usage


async def test_a_fork_stops_at_a_hard_limit(till):
    usage = await over_budget(priced(FORK, max_cost=0.10))
    assert 0.09 < till.total <= 0.10 + REPLY
    assert usage.cost == pytest.approx(till.total, abs=0.002)


async def test_a_fork_stops_once_a_guard_is_passed(till):
    source = (
        f"handle {{ return guard(cost: $0.10) {{ {FORK} }} }} with (trip) {{ return reject() }}"
    )
    failure = await run(source, settings=PRICES)
    assert 0.10 < till.total <= 0.10 + REPLY
    assert failure.data["actualCost"] == pytest.approx(till.total)


@pytest.mark.parametrize("limit", [0.55, 5])
async def test_a_fork_that_fits_stays_concurrent(server, till, limit):
    everyone = asyncio.Barrier(50)

    async def together(request):
        await everyone.wait()
        return till.say(request)

    server.default = together
    source = 'return fork(range(50)) as i { return llm("Item ${i}") }'
    async with asyncio.timeout(10):
        assert (await priced(source, max_cost=limit)()).data == ["whole"] * 50


@pytest.mark.parametrize("options", ["", ", maxTokens: 15000", ", stream: true"])
async def test_a_reply_that_a_hard_limit_cuts_is_no_answer(server, till, options):
    server.default = lambda request: till.say(request, 128_000)
    await over_budget(priced(f'const r = try llm("Go on"{options})\nreturn "ok"', max_cost=0.10))
    assert till.total <= 0.10 + cost_of(0)
    assert len(server.requests) == 1


async def test_a_generous_limit_and_a_guard_cap_nothing(server, till):
    await priced('llm("a")', max_cost=50)()
    await priced('guard(cost: $0.05) { return llm("a") }')()
    assert ["max_tokens" in each.body for each in server.requests] == [False, False]


@pytest.mark.parametrize("stream", ["false", "true"])
async def test_a_reply_that_outgrows_its_share_is_asked_for_again(server, till, stream):
    server.default = lambda r: till.say(r, 9000 if r.turns[-1][1] == "0" else 10)
    source = f'return fork(range(10)) as i {{ return llm("${{i}}", stream: {stream}) }}'
    result = await priced(source, max_cost=0.20)()
    assert result.data == ["whole"] * 10
    assert len(server.requests) == 11
    assert result.usage.cost == pytest.approx(till.total)


async def test_a_cap_above_what_the_model_can_write_is_dropped(model_server):
    model_server.script(error(400, "max_tokens is too large: 10000"))
    assert (await priced('return llm("a")', max_cost=0.10)()).data == "ok"
    assert [each.body.get("max_tokens") for each in model_server.requests] == [10000, None]


RACES = """
    for (i in range(50)) {
      race(["quick", "slow", "slow"]) as pace { return llm(pace) }
    }
"""


def racing(till, tokens):
    def reply(request):
        if request.turns[-1][1] == "slow":
            return till.say(request, tokens, ending="stall")
        return till.say(request, 20, delay=0.01)

    return reply


@pytest.mark.parametrize("tokens", [1000, 16_000])
async def test_race_losers_count_against_a_limit(server, till, tokens):
    server.default = racing(till, tokens)
    usage = await over_budget(priced(RACES, max_cost=0.10))
    assert till.total <= 0.10 + REPLY
    assert 0 < usage.estimated_cost < usage.cost


async def test_a_race_loser_is_charged_an_estimate_with_no_limit_and_after_a_pause(server, till):
    server.default = racing(till, 1000)
    node = priced(
        """
        race(["quick", "slow"]) as pace { return llm(pace) }
        const before = getCost()
        interrupt("go on?")
        return before
        """
    )
    paused = await node()
    result = await node.with_options(settings={}).resume(paused.checkpoint, [approve()])
    assert result.data == pytest.approx(result.usage.cost)
    assert result.usage == paused.usage
    assert result.usage.cost - result.usage.estimated_cost == pytest.approx(cost_of(20))
    assert result.usage.estimated_cost > 0


@pytest.mark.parametrize(
    ("ending", "options"), [("reset", "stream: true"), ("stall", "timeout: 20ms")]
)
async def test_broken_streams_and_timeouts_count_against_a_limit(server, till, ending, options):
    server.default = lambda request: till.say(request, 3000, ending=ending)
    call = f'try llm("a", {options}, backoff: {{ initial: 0 }})'
    usage = await over_budget(priced(f"for (i in range(30)) {{ const r = {call} }}", max_cost=0.10))
    assert till.total <= 0.10 + cost_of(3000)
    assert usage.estimated_cost == usage.cost


async def test_long_broken_streams_pass_a_guard_by_one_reply_at_most(server, till):
    server.default = lambda request: till.say(request, 16_000, ending="reset")
    calls = 'for (i in range(30)) { const r = try llm("a", stream: true, retries: 0) }'
    await priced(f"guard(cost: $0.10) {{ {calls} }}", handler=lambda _: reject())()
    assert 0.10 < till.total <= 0.10 + cost_of(16_000)


@pytest.mark.parametrize("answer", [reject(), approve({"maxTime": 60_000})])
async def test_a_stream_that_a_pause_cut_off_is_charged(server, answer):
    server.script(Events([chunk()], end="stall"))
    node = priced('guard(time: 200ms) { return llm("a", stream: true) }')
    result = await node.resume((await node()).checkpoint, [answer])
    assert result.usage.estimated_cost > 0


async def test_a_race_loser_that_was_never_sent_costs_nothing(server):
    source = 'return race([0, 1]) as i { if (i == 0) { return llm("a") } else { return "now" } }'
    assert ((await priced(source)()).usage.cost, server.requests) == (0, [])


async def test_a_refused_request_costs_nothing(server):
    server.script(error(500), error(429))
    result = await priced('return llm("a", backoff: { initial: 0 })', max_cost=0.10)()
    assert (result.usage.cost, result.usage.estimated_cost) == (pytest.approx(cost_of(20)), 0)


async def test_replies_without_usage_cannot_outrun_a_limit(server):
    message = {"role": "assistant", "content": "hi"}
    server.default = Raw({"choices": [{"message": message, "finish_reason": "stop"}]})
    await over_budget(priced(FORK, max_cost=0.10))
    assert len(server.requests) <= 11


@pytest.mark.parametrize("resumed_with", [{}, {"settings": {}}, {"max_cost": 100}])
async def test_a_waiting_fork_resumes_whatever_the_prices_and_limits(server, till, resumed_with):
    node = priced(
        """
        return guard(cost: $0.05) {
          return fork(range(12)) as i { return llm("Item ${i}") }
        }
        """
    )
    paused = await node()
    assert till.total <= 0.05 + REPLY
    grants = [approve({"maxCost": 1}) for _ in paused.interrupts]
    result = await node.with_options(**resumed_with).resume(paused.checkpoint, grants)
    assert result.data.value == ["whole"] * 12
    assert len(server.requests) == 12


async def test_a_callback_of_a_stream_can_call_the_model_under_a_limit(server, till):
    source = """
        callback("onStream") as event {
          if (event.type == "text") { thread { print(llm("Is it polite?")) } }
        }
        const r = try llm("Write", stream: true, timeout: 500ms, retries: 0)
    """
    printed = []
    server.script(Events([chunk({"content": "Dear"})], end="stall"))
    async with asyncio.timeout(10):
        await priced(source, max_cost=0.10, output=printed.append)()
    assert printed == ["whole\n"]


async def test_summaries_stop_at_a_limit(server, till):
    server.default = lambda request: till.say(request, 250, '{"response": {"summary": "s"}}')
    source = 'for (i in range(100)) { thread { userMessage("Hello") } }\nlistThreads()'
    await over_budget(priced(source, max_cost=0.01))
    assert till.total <= 0.01 + cost_of(250)


@pytest.mark.parametrize(
    ("module", "call"),
    [
        ("embedding", 'embed("some text")'),
        ("image", 'generateImage("a cat")'),
        ("speech", 'speak("Hello there", outputFile: "${i}.mp3", model: "tts-1")'),
    ],
)
async def test_a_fork_of_media_requests_stops_at_a_limit(
    server, module, call, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)

    def fork_of(items, **options):
        imports = f'import {{ {call.partition("(")[0]} }} from "std::{module}"'
        body = f"fork({items}) as i {{ return {call} }}"
        return agent(f"{imports}\nnode main() {{ {body} }}", handler=lambda _: approve(), **options)

    each = (await fork_of('["first"]')()).usage.cost
    await over_budget(fork_of("range(40)", max_cost=3.5 * each))
    assert each > 0
    assert len(server.requests) == 1 + 4


def random_work(rng, depth):
    options = rng.choice(["", ", stream: true", ", tools: [look]", ", maxTokens: 3000"])
    call = f'try llm("a", timeout: 40ms, backoff: {{ initial: 0 }}{options})'
    if not depth:
        return f"const r = {call}"
    inner, count = random_work(rng, depth - 1), rng.choice([2, 3, 12])
    return rng.choice(
        [
            f"fork(range({count})) as i{depth} {{\n{inner}\n}}",
            f"race(range({min(count, 3)})) as i{depth} {{\n{inner}\n}}",
            f"for (i{depth} in range({count})) {{\n{inner}\n}}",
            f"const g{depth} = guard(time: 25ms) {{\n{inner}\n}}",
        ]
    )


@pytest.mark.parametrize("seed", range(12))
async def test_the_bill_is_at_most_the_limit_and_one_reply(server, till, seed):
    rng = random.Random(seed)
    limit, longest = rng.choice([0.02, 0.1, 0.4]), rng.choice([1000, 4000, 16_000])

    def reply(request):
        endings = ["reply"] * 4 + ["stall"] + ["reset"] * bool(request.body.get("stream"))
        wants_tools = request.body.get("tools") and request.turns[-1][0] == "user"
        details = {"calls": [Call("look"), Call("look")]} if wants_tools else {}
        tokens, delay = rng.choice([50, longest // 2, longest]), rng.random() / 100
        return till.say(request, tokens, ending=rng.choice(endings), delay=delay, **details)

    server.default = reply
    work = f"for (round in range(2000)) {{\n{random_work(rng, rng.randint(1, 3))}\n}}"
    is_hard = seed % 2
    source = f"""
        def look(): string {{ return llm("look", timeout: 40ms, retries: 0) }}
        node main() {{
          handle {{
            const all = guard(cost: {-1 if is_hard else limit}) {{
              {work}
            }}
          }} with (trip) {{ return reject() }}
          return getCost()
        }}
    """
    try:
        spent = (await priced(source, max_cost=limit if is_hard else None)()).data
    except BudgetExceeded as stopped:
        spent = stopped.usage.cost
    # A run also ends when it has less left than a cut reply has just cost.
    assert spent > limit * 0.45
    assert till.total <= limit + cost_of(longest)
