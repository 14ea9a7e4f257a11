"""A run goes on from its last good entry after a provider's outage, or a crash in a sleep."""

# A program reads best on one row of its table.
# ruff: noqa: E501

import asyncio
import pickle

import pytest

from agency_runtime import CheckpointError, Paused, RunFailed, approve
from agency_runtime.core.clock import Clock
from agency_runtime.providers import ProviderError, TokenUsage
from agency_runtime.testing import FunctionModel
from tests.support.programs import load

pytestmark = pytest.mark.anyio

REPLY = 0.000002

PRELUDE = '''
import { pay } from "./helpers.py"
def refund(): string {
  """Refunds."""
  raise shop::refund("Refund?")
  return pay()
}
def ask(text: string): string { return llm(text, backoff: { initial: 1ms }) }
def inner(): string {
  """Asks."""
  return ask("down")
}
'''


class Shop:
    """Its provider fails for the prompt "down", and after any tool, until it `is_up`."""

    def __init__(self, body, **options):
        helpers = "paid = []\ndef pay() -> str:\n    paid.append(1)\n    return 'paid'"
        module = load(f"{PRELUDE}node main(): any[] {{\n{body}\n}}", {"helpers.py": helpers})
        self.paid, self.printed = module.sibling("helpers").paid, []
        self.is_up, self.answered, self.billed = False, [], {}
        model = FunctionModel(self.reply)
        self.node = module.main.with_options(model=model, output=self.printed.append, **options)

    def reply(self, request):
        last = request.messages[-1]
        if not self.is_up and (last["role"] == "tool" or last["content"] == "down"):
            raise ProviderError("overloaded", "Try later.", status=503, **self.billed)
        self.answered.append(last["content"])
        if last["content"] in ("refund", "inner"):
            return {"toolCall": {"name": last["content"], "args": {}}}
        return f"re: {last['content']}"

    async def fail(self):
        with pytest.raises(RunFailed) as raised:
            result = await self.node()
            while isinstance(result, Paused):
                result = await self.node.resume(result.checkpoint, [approve()])
        return raised.value


REFUND = 'return [llm("refund", tools: [refund], backoff: { initial: 1ms })]'


async def test_an_approval_is_not_spent_by_an_outage():
    shop = Shop(REFUND)
    failed = pickle.loads(pickle.dumps(await shop.fail()))
    assert (failed.reason, failed.status, failed.is_transient) == ("overloaded", 503, True)
    with pytest.raises(RunFailed) as again:
        await shop.node.resume(failed.checkpoint, [])
    shop.is_up = True
    with pytest.raises(CheckpointError, match="already been resumed"):
        await shop.node.resume(failed.checkpoint, [])
    ended = await shop.node.resume(again.value.checkpoint, [])
    assert (ended.data, shop.paid, ended.usage.cost) == (["re: paid"], [1], 2 * REPLY)


async def test_a_stored_run_is_recovered(store_url):
    shop = Shop(REFUND, store=store_url, run_id="r")
    failed = await shop.fail()
    assert (failed.recoverable, failed.checkpoint) == (True, None)
    shop.is_up = True
    assert ((await shop.node.recover("r")).data, shop.paid) == (["re: paid"], [1])


async def test_failed_requests_that_were_billed_still_count():
    shop = Shop('const a = llm("down", retries: 1, backoff: { initial: 1ms })\nraise a::b("?")\nreturn [a]')  # fmt: skip
    shop.billed = {"model": "deterministic", "usage": TokenUsage(1, 1), "cost": 0.25}
    failed = await shop.fail()
    shop.is_up = True
    paused = await shop.node.resume(failed.checkpoint, [])
    ended = await shop.node.resume(paused.checkpoint, [approve()])
    assert (failed.usage.cost, ended.usage.cost) == (0.5, pytest.approx(0.5 + REPLY))


@pytest.mark.parametrize(
    ("body", "data", "payments"),
    [
        ('print("once")\nconst a = ask("down")\nprint("oh")\nif (isFailure(a)) { return a }\nreturn [a]', ["re: down"], 0),
        ('return [llm("inner", tools: [inner], retries: 0)]', ["re: re: down"], 0),
        ('return fork(["down", "up", "down"]) as t { return llm(t, retries: 0) }', ["re: down", "re: up", "re: down"], 0),
        ('return fork([1, 2]) as n {\nif (n == 1) { return llm("down", retries: 0) }\nreturn refund() }', ["re: down", "paid"], 1),
        ('return [race([1, 2]) as n {\nif (n == 2) { sleep(1h) }\nreturn llm("down", retries: 0, stream: true) }]', ["re: down"], 0),
    ],
)  # fmt: skip
async def test_only_what_failed_is_done_again(body, data, payments):
    shop = Shop(body)
    failed = await shop.fail()
    shop.is_up = True
    ended = await shop.node.resume(failed.checkpoint, [])
    assert ended.data == data
    assert (len(shop.paid), shop.printed.count("once\n") <= 1) == (payments, True)
    assert shop.answered.count("up") <= 1


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ('const a = ask("down")\npay()\nif (isFailure(a)) { return a }\nreturn []', "overloaded"),
        ('const a = ask("down")\nthrow("Something else")', None),
    ],
)
async def test_a_run_that_has_handled_the_error_cannot_go_on(body, reason):
    failed = await Shop(body).fail()
    assert (failed.reason, failed.recoverable, failed.checkpoint) == (reason, False, None)


@pytest.mark.parametrize("event", ["onNodeEnd", "onAgentEnd"])
async def test_a_callback_that_hears_of_the_failure_has_not_handled_it(event):
    shop = Shop(f'return [llm("down", retries: 0)] }}\ncallback("{event}") as ending {{ pay()')
    failed = await shop.fail()
    shop.is_up = True
    assert (await shop.node.resume(failed.checkpoint, [])).data == ["re: down"]
    assert shop.paid == [1, 1]  # Once for each ending.


async def test_a_sleep_keeps_its_deadline_across_a_recovery(sqlite_url):
    class Later(Clock):
        def now(self):
            return super().now() + 3_599_900

    class Noting(Clock):
        async def sleep(self, ms):
            asleep.set()
            await super().sleep(ms)

    asleep = asyncio.Event()
    shop = Shop('print("asleep")\nsleep(1h)\nreturn [1]', store=sqlite_url, run_id="r")
    crashing = asyncio.ensure_future(shop.node.with_options(clock=Noting())())
    await asleep.wait()
    crashing.cancel()
    await asyncio.wait([crashing])
    ended = await asyncio.wait_for(shop.node.with_options(clock=Later()).recover("r"), 20)
    assert (ended.data, shop.printed) == ([1], ["asleep\n"])
