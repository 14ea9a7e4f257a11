"""Runs on workers, against a real Temporal server."""

import asyncio
import os
import random
import secrets
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from temporalio.client import Client

from agency_runtime import (
    BudgetExceeded,
    CheckpointError,
    Finished,
    RunFailed,
    approve,
    events,
    reject,
)
from agency_runtime.stores import StoreError, open_store
from agency_runtime.temporal import RunClient, connect, create_worker
from agency_runtime.temporal.workflow import VERSION, RunWorkflow, WorkflowInput
from tests.support import shop
from tests.support.agents import MODEL, dollars
from tests.support.model_server import Stall, error
from tests.support.programs import load

pytestmark = pytest.mark.anyio

ASKING = """node main(text: string, rounds: number = 1): string {
  let said = text
  for (n in range(rounds)) {
    said = interrupt chat::next("More?", { round: n })
  }
  return llm(said)
}"""


@pytest.fixture
async def client(temporal_address, sqlite_url):
    temporal = await connect(temporal_address)
    return RunClient(temporal, store=sqlite_url, task_queue=secrets.token_hex(4), worker_timeout=4)


@pytest.fixture
def asking(model_server):
    return load(ASKING).main.with_options(model=MODEL)


@asynccontextmanager
async def serving(client, *nodes, **options):
    queue = client.task_queue
    async with create_worker(
        client.temporal, nodes, store=client.store, task_queue=queue, grace=0, **options
    ):
        yield


async def eventually(find):
    while not (found := await find()):  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    return found


def workflow_of(client, run):
    return client.temporal.get_workflow_handle(f"{client.task_queue}/{run.id}")


async def test_a_run_is_started_answered_once_and_awaited(client, asking, model_server):
    async with serving(client, asking):
        run = await client.start(asking.with_options(run_id="r", conversation_id="ada"), "Hi")
        result = asyncio.ensure_future(run.result())
        paused = await run.wait()
        assert await run.interrupts() == paused.interrupts
        with pytest.raises(CheckpointError, match="belongs to the workers"):
            await asking.with_options(store=client.store).answer("r", {"i1": approve()})

        others = [await client.get(asking, "r") for _ in range(4)]
        tries = (other.answer({"i1": approve("Hello")}) for other in others)
        outcomes = await asyncio.gather(*tries, return_exceptions=True)
        assert [type(each) for each in outcomes if each] == [CheckpointError] * 3
        assert ((await result).data, (await result).usage.cost) == ("ok", dollars(1))
    assert [request.turns for request in model_server.requests] == [[("user", "Hello")]]
    assert (await client.store.conversation("ada")).text == (await result).conversation


async def test_a_paused_run_holds_no_worker(client, asking):
    async with serving(client, asking, concurrency=1):
        paused = [await (await client.start(asking, "Hi")).wait() for _ in range(3)]
        assert (await (await client.start(asking, "Hi", 0)).result()).data == "ok"
    assert len(await client.store.pending()) == len(paused)


async def test_long_texts_and_many_pauses_stay_out_of_the_history(client, asking, model_server):
    long = "word " * 1_000_000
    model_server.default = long
    async with serving(client, asking):
        run = await client.start(asking, long, rounds=12)
        while not isinstance(state := await run.wait(), Finished):
            is_first = state.interrupts[0].data["round"] == 0
            await run.answer({state.interrupts[0].id: approve(long if is_first else "more")})
        await workflow_of(client, run).result()
    assert state.data == long
    history = await workflow_of(client, run).fetch_history()
    assert len(history.events) < 80
    assert sum(event.ByteSize() for event in history.events) < 20_000


async def test_failures_and_budgets_reach_the_client(client, asking):
    twice = load('node twice() {\n llm("a")\n llm("b") }').twice.with_options(model=MODEL)
    async with serving(client, asking, twice):
        with pytest.raises(BudgetExceeded):
            await (await client.start(twice.with_options(max_cost=0.00001))).wait()
        run = await client.start(asking, "Hi")
        await run.answer({(await run.wait()).interrupts[0].id: reject("No")})
        with pytest.raises(RunFailed, match="No"):
            await run.result()


@pytest.mark.parametrize("rounds", [0, 1], ids=["running", "paused"])
@pytest.mark.parametrize("through_temporal", [False, True])
async def test_a_run_is_cancelled(client, asking, model_server, rounds, through_temporal):
    async def count_requests(wanted):
        return model_server.in_flight == wanted

    model_server.default = Stall()
    async with serving(client, asking):
        run = await client.start(asking, "Hi", rounds)
        await (run.wait() if rounds else eventually(lambda: count_requests(1)))
        await (workflow_of(client, run) if through_temporal else run).cancel()
        with pytest.raises(RunFailed, match="cancelled"):
            await run.result()
        await eventually(lambda: count_requests(0))
    assert await run.status() == "cancelled"


@pytest.mark.parametrize("is_answered_again", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [("  let", "  sleep(1)\n  let", "the program has changed"), ("main", "other", "no node main")],
)
async def test_a_worker_with_other_code_refuses_the_run_unharmed(
    client, asking, model_server, old, new, reason, is_answered_again
):
    async with serving(client, asking):
        run = await client.start(asking, "Hi")
        paused = await run.wait()
    await run.answer({"i1": approve("Hello")})

    changed = load(ASKING.replace(old, new))
    async with serving(client, getattr(changed, "main", None) or changed.other):
        assert (await run.wait()).interrupts == paused.interrupts
        assert reason in await run.refusal()
    if is_answered_again:
        await run.answer({"i1": approve("Again")})
    async with serving(client, asking):
        assert ((await run.result()).data, await run.refusal()) == ("ok", None)
    assert model_server.requests[0].turns == [("user", "Again" if is_answered_again else "Hello")]


async def test_workers_go_on_after_an_outage_and_wait_to_be_told_after_a_refusal(
    client, model_server
):
    source = 'node main() {\n llm("a")\n return llm("b", retries: 0) }'
    node = load(source).main.with_options(model=MODEL)
    model_server.script("first", error(503), error(401), "second")
    async with serving(client, node):
        run = await client.start(node)
        with pytest.raises(RunFailed) as raised:
            await run.wait()
        assert raised.value.status == 401
        await run.recover()
        assert (await run.result()).usage.cost == dollars(2)
    attached = await node.with_options(store=client.store).attach(run.id)
    texts = [each.text async for each in attached.events() if isinstance(each, events.Text)]
    assert ("".join(texts), type(attached)) == ("firstsecond", type(run))


@pytest.mark.slow
@pytest.mark.timeout(120)
async def test_a_run_that_keeps_killing_workers_is_parked(temporal_address, sqlite_url):
    source = 'import { risk } from "./risks.py"\nidempotent def f() { return risk() }\n'
    helper = "import os\ndef risk():\n    return os.environ.get('MENDED') or os._exit(9)"
    module = load(source + "node main() { return f() }", {"risks.py": helper})
    temporal, queue = await connect(temporal_address), secrets.token_hex(4)
    client = RunClient(temporal, store=sqlite_url, task_queue=queue, worker_timeout=1)
    command = [sys.executable, "-m", "agencyc", "worker", Path(module.__file__).parent]
    command += ["--store", sqlite_url, "--address", temporal_address, "--task-queue", queue]

    run = await client.start(module.main)
    for _ in range(4):
        assert await (await asyncio.create_subprocess_exec(*command)).wait() == 9
    worker = await asyncio.create_subprocess_exec(*command, env=os.environ | {"MENDED": "yes"})
    try:
        with pytest.raises(RunFailed, match=r"parked\. 4 processes in a row died"):
            await run.result()
        await run.recover()
        assert (await run.result()).data == "yes"
    finally:
        worker.kill()
        await worker.wait()


async def test_a_worker_refuses_a_workflow_from_a_later_release(client, asking):
    kept = await asking.with_options(store=client.store).submit(client.task_queue, "Hi")
    order, queue = WorkflowInput(kept.id, 4, VERSION + 1), client.task_queue
    await client.temporal.start_workflow(
        RunWorkflow.run, order, id=f"{queue}/{kept.id}", task_queue=queue
    )
    async with serving(client, asking):
        assert "Upgrade agencyc" in await eventually((await client.get(asking, kept.id)).refusal)
    assert (await kept.read()).stored.journal == []


async def test_waiting_repairs_what_a_dead_client_left_half_done(client, asking):
    kept = await asking.with_options(store=client.store).submit(client.task_queue, "Hi")
    async with serving(client, asking):
        await (await client.get(asking, kept.id)).wait()
        await kept.leave_answers({"i1": approve("Hello")})
        assert (await (await client.get(asking, kept.id)).wait()).data == "ok"


async def test_a_run_that_temporal_was_not_told_of_is_named(client, asking, temporal_address):
    astray = await Client.connect(temporal_address, namespace="nope")
    refused = RunClient(astray, store=client.store, task_queue=client.task_queue)
    with pytest.raises(ConnectionError, match="The run r is stored, but Temporal could not"):
        await refused.start(asking.with_options(run_id="r"), "Hi", 0)
    async with serving(client, asking):
        assert (await (await client.get(asking, "r")).result()).data == "ok"


async def test_a_terminated_workflow_is_reported_and_can_be_replaced(client, asking):
    run = await client.start(asking, "Hi", 0)
    await workflow_of(client, run).terminate()
    with pytest.raises(StoreError, match="stopped before its run ended"):
        await run.wait()
    async with serving(client, asking):
        assert (await run.result()).data == "ok"


@pytest.mark.slow
@pytest.mark.timeout(900)
async def test_runs_finish_while_workers_are_killed(
    temporal_address, postgres_url, shop_out, sized
):
    runs, kills = sized((24, 2), full=(200, 8))
    queue, buy, chance = secrets.token_hex(4), shop.buy_node(shop_out), random.Random(7)
    temporal = await connect(temporal_address)
    client = RunClient(temporal, store=postgres_url, task_queue=queue, worker_timeout=5)
    command = [sys.executable, "-m", "agencyc", "worker", shop_out, "--store", postgres_url]
    command += ["--address", temporal_address, "--task-queue", queue, "--concurrency", "10"]
    results = {}

    async def complete(run):
        while not isinstance(state := await run.wait(), Finished):
            await run.answer(shop.answers_to(state.interrupts))
        results[run.id] = state.data, state.usage.cost - state.usage.estimated_cost

    async def start(order):
        return await client.start(buy.with_options(run_id=order), order)

    def start_worker(log):
        with log.open("w") as file:
            return subprocess.Popen(command, stderr=file)

    async def both_are_serving():
        return all("Serving" in log.read_text() for log in logs)

    logs = [shop_out.with_name(f"worker{number}.log") for number in range(2)]
    workers = [start_worker(log) for log in logs]
    try:
        patient = await start("patient")
        await patient.wait()
        async with asyncio.TaskGroup() as tasks:
            for number in range(runs - 1):
                tasks.create_task(complete(await start(f"order{number}")))
            in_all = runs * len(shop.actions_of("any"))
            moments = chance.sample(range(in_all // 20, in_all * 19 // 20), kills)
            for kill, actions in enumerate(sorted(moments)):
                await eventually(lambda least=actions: _has_done(least))
                workers[kill % 2].kill()
                workers[kill % 2].wait()
                workers[kill % 2] = start_worker(logs[kill % 2])
        await complete(patient)
        await eventually(both_are_serving)
    finally:
        for worker in workers:
            worker.terminate()
        statuses = [worker.wait() for worker in workers]

    assert list(results.values()) == [(shop.RESULT, dollars(shop.REPLIES))] * runs
    expected = [action for order in results for action in shop.actions_of(order)]
    assert sorted(shop.actions_done()) == sorted(expected)
    assert len(await open_store(postgres_url).runs("finished")) == runs
    assert statuses == [0, 0], [log.read_text() for log in logs]


async def _has_done(actions):
    return len(shop.actions_done()) >= actions
