"""Runs that outlive their readers, and their processes."""

import asyncio
import subprocess
import sys
from decimal import Decimal

import pytest

from agency_runtime import CheckpointError, RunFailed, approve, events, recover_abandoned
from agency_runtime.stores import StoreError, open_store, postgres
from tests.support import shop
from tests.support.agents import agent
from tests.support.model_server import Call, Stall, calls, error

pytestmark = pytest.mark.anyio

DESK = '''
    import { pay } from "./bank.py"
    def refund() {
      """Refunds."""
      raise shop::refund("Refund?", { dollars: 5 })
      return pay()
    }
    node main(text: string): string { return llm(text, tools: [refund], retries: 0) }
'''
BANK = {"bank.py": "from decimal import Decimal\ndef pay():\n    return Decimal('5.10')"}
ASK = calls(Call("refund", {}))


@pytest.fixture
def desk(store_url, model_server):
    model_server.default = lambda request: "It is done." if request.turns[-1][0] == "tool" else ASK
    return agent(DESK, BANK, store=store_url, conversation_id="ada")


async def read(run, after=None):
    return [event async for event in run.events(after=after)]


def told(heard):
    """Their kinds, with the text in place of its pieces."""
    kinds = [type(each).__name__ for each in heard if not isinstance(each, events.Text)]
    return kinds, "".join(each.text for each in heard if isinstance(each, events.Text))


async def test_a_reader_can_leave_at_any_event_and_come_back(desk):
    run = await desk.start("Help")
    first = await read(run)
    assert first[-1].interrupt == (await run.wait()).interrupts[0]
    other = await desk.attach(run.id)
    await other.answer({"i1": approve()})
    with pytest.raises(CheckpointError):
        await run.answer({"i1": approve()})

    heard = first + await read(run, first[-1].id)
    assert told(heard) == (["ToolStarted", "Interrupted", "ToolFinished"], "It is done.")
    assert heard[2].result == Decimal("5.10")
    assert [each.id for each in heard] == list(range(1, len(heard) + 1))
    for seen in range(len(heard) + 1):
        assert await read(other, str(seen)) == heard[seen:]
    assert (await run.result()).data == "It is done."
    assert (await run.result()).messages == await desk.stored_run("").store.messages("ada")


async def test_a_run_goes_on_when_whoever_started_it_is_cancelled(desk):
    async def serve_page():
        await read(await desk.with_options(run_id="r", handler=lambda _: approve()).start("Help"))

    page = asyncio.ensure_future(serve_page())
    await asyncio.sleep(0)
    page.cancel()
    while not await desk.stored_run("").store.summary("r"):  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    assert (await (await desk.attach("r")).result()).data == "It is done."


@pytest.mark.parametrize("was_stored", [False, True])
async def test_a_store_failure_at_any_write_neither_loses_nor_repeats_an_event(
    sqlite_url, model_server, monkeypatch, was_stored
):
    model_server.default = lambda request: "Done" if request.turns[-1][0] == "tool" else ASK
    source = DESK.replace("pay()", '"paid"')
    desk = agent(source, BANK, store=sqlite_url, handler=lambda _: approve())
    store = open_store(sqlite_url)
    real, left = store.advance, 0

    async def advance(*arguments):
        nonlocal left
        left -= 1
        if left == 0 and was_stored:
            await real(*arguments)
        if left == 0:
            raise StoreError("gone")
        return await real(*arguments)

    monkeypatch.setattr(store, "advance", advance)
    monkeypatch.setattr("agency_runtime.host.handles._SHORT_WAIT_SECONDS", 0)
    for failing in range(1, 7):
        left = failing
        run = await desk.start("Help")
        try:
            await run.wait()
        except StoreError:
            await run.recover()
        heard = await read(run)
        kinds = [kind for kind in told(heard)[0] if kind != "ReplyAbandoned"]
        again = max((n for n, e in enumerate(heard) if type(e) is events.ReplyAbandoned), default=0)
        assert (kinds, told(heard[again:])[1]) == (["ToolStarted", "ToolFinished"], "Done")


async def test_an_outage_ends_the_run_until_it_is_recovered(desk, model_server):
    model_server.script(ASK, error(503))
    run = await desk.start("Help")
    await run.answer({(await run.wait()).interrupts[0].id: approve()})
    with pytest.raises(RunFailed) as raised:
        await run.result()
    assert (raised.value.status, raised.value.recoverable) == (503, True)

    await run.recover()
    assert (await run.result()).data == "It is done."
    messages = await desk.stored_run("").store.messages("ada")
    assert [each["role"] for each in messages] == ["user", "assistant", "tool", "assistant"]
    kinds = ["ToolStarted", "Interrupted", "ToolFinished", "ReplyAbandoned"]
    assert told(await read(run)) == (kinds, "It is done.")


async def test_a_cancelled_run_stops_and_its_action_is_remembered(desk, model_server):
    model_server.script(ASK, Stall())
    run = await desk.with_options(handler=lambda _: approve()).start("Help")
    while len(model_server.requests) < 2:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    assert await recover_abandoned(desk) == []
    await (await desk.attach(run.id)).cancel()
    with pytest.raises(RunFailed, match="cancelled"):
        await run.wait()
    assert "5.10" in (await desk.stored_run("").store.messages("ada"))[2]["content"]


async def test_what_cannot_start_or_be_found_is_refused_at_once(desk):
    run = await desk.with_options(run_id="r").start("Help")
    with pytest.raises(StoreError, match="already has a run"):
        await desk.with_options(run_id="r").start("Help")
    with pytest.raises(CheckpointError, match="no run with the id s"):
        await desk.attach("s")
    with pytest.raises(ValueError, match="needs a run store"):
        await desk.with_options(store=None).start("Help")
    with pytest.raises(ValueError, match="id of an event"):
        await read(run, -1)
    await run.wait()


OWNER = """
import asyncio, sys
from pathlib import Path
sys.path.insert(0, str(Path(sys.argv[1]).parent))
from tests.support import shop
from agency_runtime.stores import postgres
postgres._BEAT_SECONDS = 0.05

async def main():
    await shop.buy_node(Path(sys.argv[1])).with_options(store=sys.argv[2], run_id="r").start("r")
    print("started", flush=True)
    sys.stdin.read()  # it even blocks its event loop

asyncio.run(main())
"""


async def test_a_dead_process_loses_its_runs_and_a_live_one_none(shop_out, store_url, monkeypatch):
    monkeypatch.setattr(postgres, "_BEAT_SECONDS", 0.1)
    buy = shop.buy_node(shop_out).with_options(store=store_url)
    command = [sys.executable, "-c", OWNER, shop_out, store_url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:  # noqa: ASYNC220
        assert owner.stdout.readline() == b"started\n"
        assert await recover_abandoned(buy) == []
        owner.kill()

    monkeypatch.setattr(postgres, "_DEAD_AFTER_SECONDS", 0.3)
    found = await asyncio.gather(*(recover_abandoned(buy) for _ in range(3)))
    [run] = [each for handles in found for each in handles]
    await run.answer(shop.answers_to((await run.wait()).interrupts))
    assert (await run.result()).data == shop.RESULT


async def test_a_run_that_processes_keep_dying_of_is_parked(sqlite_url, model_server):
    node, store = agent('return llm("Hi")', store=sqlite_url), open_store(sqlite_url)
    model_server.script(Stall())
    task = asyncio.ensure_future(node.with_options(run_id="r")())
    while not model_server.requests:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    task.cancel()
    await asyncio.wait([task])
    await store.amend(await store.summary("r"), attempts=3)

    assert await recover_abandoned(node) == []
    with pytest.raises(RunFailed, match=r"parked\. 4 processes in a row died"):
        await (await node.attach("r")).result()
    assert (await node.recover("r")).data == "ok"
