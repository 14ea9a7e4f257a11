"""A node that a Python helper calls is part of the run that called the helper."""

import asyncio

import pytest

from agency_runtime import BudgetExceeded, approve
from tests.support.agents import MODEL, agent
from tests.support.billing import PRICES, Till, cost_of

pytestmark = pytest.mark.anyio

REPLY = cost_of(1000)
FILES = {
    "inner.agency": """
        node dig(parts: number): string {
          for (i in range(parts)) { llm("part ${i}") }
          return "notes"
        }
        node ask(): string {
          llm("before")
          interrupt("go on?")
          return llm("after")
        }
    """,
    "helpers.py": f"""
        import asyncio
        from agency_runtime import approve

        def node(name):
            from . import inner
            return getattr(inner, name).with_options(model={MODEL!r}, settings={PRICES!r})

        async def awaited(parts: int) -> str:
            return (await node("dig")(parts)).data

        def blocking(parts: int) -> str:
            return node("dig").sync(parts).data

        async def gathered(parts: int) -> str:
            await asyncio.gather(*(node("dig")(1) for _ in range(parts)))
            return "notes"

        async def resumed(parts: int) -> str:
            paused = await node("ask")()
            return (await node("ask").resume(paused.checkpoint, [approve()])).data

        async def impatient(parts: int) -> str:
            try:
                return await asyncio.wait_for(awaited(parts), 0.2)
            except TimeoutError:
                return "gave up"
    """,
}

every_helper = pytest.mark.parametrize("helper", ["awaited", "blocking", "gathered"])


@pytest.fixture
def till(server):
    till = Till()
    server.default = till.say
    return till


def calling(helper, body, **options):
    source = f'import {{ {helper} as research }} from "./helpers.py"\nnode main() {{\n{body}\n}}'
    return agent(source, FILES, settings=PRICES, **options)


async def until(condition):
    async with asyncio.timeout(10):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


@every_helper
async def test_its_spend_is_the_callers_across_a_pause(till, helper):
    node = calling(helper, 'research(3)\ninterrupt("go on?")\nreturn getCost()')
    paused = await node()
    result = await node.resume(paused.checkpoint, [approve()])
    assert len(till.bills) == 3
    assert [paused.usage.cost, result.usage.cost, result.data] == pytest.approx([till.total] * 3)


async def test_what_it_spent_before_its_own_pause_counts_once(till):
    assert (await calling("resumed", "research(0)")()).usage.cost == pytest.approx(2 * REPLY)


@every_helper
@pytest.mark.parametrize("body", ["research(50)", "fork(range(8)) as i { return research(9) }"])
async def test_a_hard_limit_stops_it(till, helper, body):
    with pytest.raises(BudgetExceeded) as stopped:
        await calling(helper, body, max_cost=0.05)()
    assert till.total <= 0.05 + REPLY
    assert stopped.value.usage.cost >= till.total - 1e-9


@every_helper
async def test_a_guard_stops_it_unless_a_handler_grants_more(till, helper):
    body = """
        let asked = 0
        handle {
          const result = guard(cost: $0.025) { return research(50) }
          interrupt("go on?")
          return [asked, isFailure(result), getCost()]
        } with (trip) {
          if (trip.effect != "std::guard") { return pass() }
          asked += 1
          if (asked == 1) { return approve({ maxCost: 0.03 }) }
          return reject()
        }
    """
    node = calling(helper, body)
    result = await node.resume((await node()).checkpoint, [approve()])
    assert result.data == [2, True, pytest.approx(till.total)]
    assert 0.055 < till.total <= 0.055 + REPLY


async def test_a_guard_that_its_last_reply_passes_can_pause(till):
    node = calling("awaited", "return guard(cost: $0.015) { return research(2) }")
    result = await node.resume((await node()).checkpoint, [approve({"maxCost": 1})])
    assert (result.data.value, len(till.bills)) == ("notes", 2)


@pytest.mark.parametrize("helper", ["awaited", "blocking"])
@pytest.mark.parametrize(
    "body",
    [
        "const r = guard(time: 300ms) { return research(5) }",
        "race([0, 1]) as i { if (i == 0) { research(5) } else { sleep(300ms) } }",
    ],
)
async def test_it_stops_with_its_caller_and_is_charged_an_estimate(server, till, helper, body):
    server.default = lambda request: till.say(request, ending="stall")
    node = calling(helper, f'{body}\ninterrupt("go on?")')
    paused = await node()
    await until(lambda: not server.in_flight)
    assert len(server.requests) == 1
    assert paused.usage.estimated_cost > 0
    assert (await node.resume(paused.checkpoint, [approve()])).usage == paused.usage


async def test_one_that_its_helper_gives_up_is_charged_an_estimate(server, till):
    server.default = lambda request: till.say(request, ending="stall")
    result = await calling("impatient", "return research(1)")()
    assert (result.data, result.usage.estimated_cost > 0) == ("gave up", True)


@every_helper
async def test_cancelling_the_caller_cancels_it(server, till, helper):
    server.default = lambda request: till.say(request, ending="stall")
    task = asyncio.create_task(calling(helper, "research(1)")())
    await until(lambda: server.in_flight)
    task.cancel()
    await until(lambda: task.done() and not server.in_flight)
    assert len(server.requests) == 1
