"""Stopping a stored run at a chosen point, and going on with it."""

import asyncio
import json

import pytest

from agency_runtime import BudgetExceeded, CheckpointError, Paused, RunFailed, approve, reject
from agency_runtime.stores import RunTakenOver, StoreError, open_store
from tests.support import shop
from tests.support.agents import MODEL, dollars
from tests.support.model_server import API_KEY, Stall
from tests.support.programs import load
from tests.support.servers import sql

pytestmark = pytest.mark.anyio

HELPERS = """
    import asyncio

    done = []
    gates = {}


    async def act(what):
        done.append(what)
        if what in gates:
            await gates.pop(what).wait()
        return f"did {what}"


    def each(items, block):
        return [block(item) for item in items]
"""


class Program:
    def __init__(self, source, url, **options):
        module = load(
            f'import {{ act, each }} from "./helpers.py"\n{source}', {"helpers.py": HELPERS}
        )
        self.module = module
        self.node = module.main.with_options(store=url, run_id="r", model=MODEL, **options)
        self.done, self._gates = module.sibling("helpers").done, module.sibling("helpers").gates

    async def hold_at(self, what, going=None):
        """Start the run and let it get into an action. Gives its task and what lets it go on."""
        gate = self._gates[what] = asyncio.Event()
        task = asyncio.ensure_future(going or self.node())
        while what in self._gates:
            assert not task.done(), task.result()
            await asyncio.sleep(0.002)
        return task, gate

    async def stop_at(self, what, going=None):
        task, _ = await self.hold_at(what, going)
        await stop(task)


async def stop(task):
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)


TWO_STEPS = 'node main() {\n  act("a")\n  return try act("b")\n}'
APPROVAL = """node main() {
  interrupt shop::pay("Pay?")
  llm("One")
  act("pay")
  llm("Two")
  return "paid"
}"""


@pytest.mark.parametrize(
    ("verdict", "done", "expected"),
    [
        (approve(), ["a", "b", "b"], "did b"),
        (approve({"result": "found it"}), ["a", "b"], "found it"),
        (
            reject("checked"),
            ["a", "b"],
            "may or may not have happened, and was not repeated (checked)",
        ),
    ],
)
async def test_the_answer_decides_about_an_effect_in_doubt(store_url, verdict, done, expected):
    program = Program(TWO_STEPS, store_url, handler=lambda _: approve())
    await program.stop_at("b")

    [doubt] = (await program.node.recover("r")).interrupts
    assert (doubt.effect, doubt.data) == (
        "std::recover",
        {"action": "call of act", "request": ["b"]},
    )
    assert (await program.node.recover("r")).interrupts == [doubt]
    assert expected in str((await program.node.answer("r", {doubt.id: verdict})).data)
    assert program.done == done


async def test_a_repeat_that_is_cut_short_is_in_doubt_again(sqlite_url):
    program = Program(TWO_STEPS, sqlite_url)
    await program.stop_at("b")
    [first] = (await program.node.recover("r")).interrupts
    await program.stop_at("b", program.node.answer("r", {first.id: approve()}))

    [second] = (await program.node.recover("r")).interrupts
    assert second.effect == "std::recover"
    with pytest.raises(CheckpointError, match="No interrupt has the id"):
        await program.node.answer("r", {first.id: approve()})


@pytest.mark.parametrize(
    ("function", "is_asked"),
    [
        ('idempotent def f() {\n return act("b") }', False),
        ('idempotent def f() {\n destructive {\n act("b") } }', True),
        (
            'def f() {\n handle {\n interrupt("?") } with (i) {\n act("b")\n return approve() } }',
            True,
        ),
        ('def f() {\n guard(time: 10m) {\n act("b") } }', True),
        ('def f() {\n race(["b"]) as x {\n act(x) } }', True),
    ],
)
async def test_only_what_is_safe_is_repeated_unasked(sqlite_url, function, is_asked):
    program = Program(f'{function}\nnode main() {{\n f()\n return "end" }}', sqlite_url)
    await program.stop_at("b")

    result = await program.node.recover("r")
    assert isinstance(result, Paused) == is_asked
    if is_asked:
        assert program.done == ["b"]
        result = await program.node.answer("r", {result.interrupts[0].id: approve()})
    assert (result.data, program.done) == ("end", ["b", "b"])


async def test_a_block_beneath_python_is_in_doubt_and_then_so_is_the_call(sqlite_url):
    source = 'node main() {\n each([1]) as n {\n const b = try act("b")\n act("c") } }'
    program = Program(source, sqlite_url)
    await program.stop_at("b")

    [inner] = (await program.node.recover("r")).interrupts
    assert (inner.data["action"], program.done) == ("call of act", ["b"])
    [outer] = (await program.node.answer("r", {inner.id: approve({"result": 1})})).interrupts
    assert (outer.data["action"], program.done) == ("call of each", ["b", "c"])


async def test_a_request_in_flight_is_sent_again_and_spend_is_kept(store_url, model_server):
    program = Program('node main() {\n llm("One")\n return llm("Two") }', store_url)
    model_server.script("1", Stall(), "2")
    task = asyncio.ensure_future(program.node())
    while len(model_server.requests) < 2:  # noqa: ASYNC110
        await asyncio.sleep(0.002)
    await stop(task)

    result = await program.node.recover("r")
    assert (result.data, result.usage.cost) == ("2", dollars(2))
    assert model_server.requests[2].turns == [("user", "One"), ("assistant", "1"), ("user", "Two")]
    again = await program.node.recover("r")
    assert (again, again.conversation) == (result, result.conversation)


@pytest.mark.parametrize(("given_on_resume", "is_enough"), [({}, False), ({"max_cost": 1}, True)])
async def test_a_recovery_keeps_the_latest_budget(
    store_url, model_server, given_on_resume, is_enough
):
    program = Program(APPROVAL, store_url)
    plain = program.node
    await plain.with_options(max_cost=0.00004)()
    await program.stop_at(
        "pay", plain.with_options(**given_on_resume).answer("r", {"i1": approve()})
    )
    await plain.recover("r")

    going = plain.answer("r", {"i2": approve({"result": None})})
    if is_enough:
        assert (await going).data == "paid"
        return
    for call in (going, plain.recover("r")):
        with pytest.raises(BudgetExceeded) as raised:
            await call
        assert raised.value.usage.cost == dollars(2)


async def test_a_former_owner_stores_nothing_and_starts_nothing(store_url):
    program = Program(TWO_STEPS, store_url)
    former, gate = await program.hold_at("a")
    paused = await program.node.recover("r")
    before = await open_store(store_url).load("r")

    gate.set()
    with pytest.raises(RunTakenOver):
        await former
    assert (await open_store(store_url).load("r"), program.done) == (before, ["a"])
    assert paused.interrupts[0].effect == "std::recover"


async def test_a_cancelled_run_stops_and_stays_cancelled(store_url):
    program = Program(TWO_STEPS, store_url)
    task, gate = await program.hold_at("a")
    await open_store(store_url).cancel("r")
    gate.set()
    with pytest.raises(RunTakenOver):
        await task
    with pytest.raises(RunFailed, match="cancelled"):
        await program.node.recover("r")
    assert program.done == ["a"]


async def test_other_code_neither_continues_the_run_nor_takes_it(store_url):
    program = Program(TWO_STEPS + '\nnode other() {\n act("x") }', store_url)
    owner, gate = await program.hold_at("b")
    changed = Program(TWO_STEPS.replace('"a"', '"z"'), store_url)
    with pytest.raises(CheckpointError, match=r"main\.agency:3: .* program has changed"):
        await changed.node.recover("r")
    gate.set()
    assert (await owner).data.value == "did b"
    assert changed.done == []

    await program.node.with_options(run_id="new").submit("queue")
    with pytest.raises(CheckpointError, match="a run of the node main, not of other"):
        await program.module.other.with_options(store=store_url).recover("new")


async def test_wrong_ids_are_refused_before_any_effect(store_url):
    program = Program(TWO_STEPS, store_url)
    await program.node()
    with pytest.raises(StoreError, match="already has a run with the id r"):
        await program.node()
    with pytest.raises(CheckpointError, match="no run with the id s"):
        await program.node.recover("s")
    with pytest.raises(CheckpointError, match="its status is finished"):
        await program.node.answer("r", {})
    with pytest.raises(ValueError, match="run_id must be"):
        program.node.with_options(run_id="a\0")
    assert program.done == ["a", "b"]


async def test_a_store_that_keeps_failing_leaves_a_run_that_recovers(shop_out, sqlite_url):
    """Every few writes one is refused, or is made and then reported as failed."""
    store = open_store(sqlite_url)
    buy = shop.buy_node(shop_out).with_options(store=store, run_id="r")
    real, writes, failing = store.advance, 0, 2

    async def advance(*arguments):
        nonlocal writes
        writes += 1
        if writes == failing:
            if failures % 2:
                await real(*arguments)
            raise StoreError("gone")
        return await real(*arguments)

    store.advance, going, failures = advance, buy("r"), 0
    while True:
        try:
            if not isinstance(result := await going, Paused):
                break
            await asyncio.sleep(0.05)  # a helper's thread outlives the run that it was part of
            going = buy.answer("r", shop.answers_to(result.interrupts))
        except StoreError:
            going, writes, failures = buy.recover("r"), 0, failures + 1
            failing = 2 + failures % 5
    known_cost = result.usage.cost - result.usage.estimated_cost
    assert (result.data, known_cost) == (shop.RESULT, dollars(shop.REPLIES))
    assert sorted(shop.actions_done()) == sorted(shop.actions_of("r"))
    assert failures > 5


async def test_an_answer_that_cannot_be_stored_leaves_the_pause(store_url, model_server):
    program = Program(APPROVAL, store_url)
    await program.node()
    # This makes the answer's row, the fourth, collide with the first.
    sql(store_url, "CREATE UNIQUE INDEX full_up ON agency_journal ((position % 3))")
    with pytest.raises(StoreError):
        await program.node.answer("r", {"i1": approve()})
    assert [run.id for run in await open_store(store_url).pending()] == ["r"]

    sql(store_url, "DROP INDEX full_up")
    assert (await program.node.answer("r", {"i1": approve()})).data == "paid"


async def test_a_stored_pause_is_resumed_once_by_either_route(store_url, model_server):
    program = Program(APPROVAL, store_url)
    paused = await program.node()
    [pending] = await open_store(store_url).pending()
    assert (pending.node, pending.interrupts) == ("main", paused.interrupts)
    with pytest.raises(CheckpointError, match="kept in a run store"):
        await program.module.main.resume(paused.checkpoint, [approve()])

    await program.node.check_resume(paused.checkpoint)
    await program.node.resume(paused.checkpoint, [approve()])
    with pytest.raises(CheckpointError, match="already been answered"):
        await program.node.resume(paused.checkpoint, [approve()])
    await open_store(store_url).prune()
    with pytest.raises(CheckpointError, match="no run with the id"):
        await program.node.resume(paused.checkpoint, [approve()])
    assert program.done == ["pay"]


async def test_a_checkpoint_joins_a_store_once_even_after_pruning(store_url, model_server):
    program = Program(APPROVAL, store_url)
    stored = program.node.with_options(run_id=None)
    paused = await program.module.main.with_options(model=MODEL)()
    paused = await stored.resume(paused.checkpoint, {}, partial=True)

    result = await stored.resume(paused.checkpoint, [approve()])
    assert (await stored.recover(result.run_id)).data == "paid"
    await open_store(store_url).prune()
    with pytest.raises(CheckpointError, match="already been resumed"):
        await stored.resume(paused.checkpoint, [approve()])
    assert program.done == ["pay"]


async def test_an_answer_does_not_fall_to_an_interrupt_raised_after_a_restore(sqlite_url):
    source = """node main() {
      let amount = 1
      const start = checkpoint()
      interrupt shop::pay("Pay ${amount}?")
      restore(start, { maxRestores: 1, locals: { amount: 1000 } })
    }"""
    node = Program(source, sqlite_url).node
    answers = {(await node()).interrupts[0].id: approve()}
    assert (await node.answer("r", answers)).interrupts[0].message == "Pay 1000?"
    with pytest.raises(CheckpointError, match="No interrupt has the id"):
        await node.answer("r", answers)


async def test_no_providers_key_is_stored_and_a_new_one_takes_its_place(
    store_url, model_server, monkeypatch
):
    source = """node main(key: string) {
      const seen = act(key)
      llm(seen)
      interrupt shop::pay(key, { key: key })
      return seen
    }"""
    node = Program(source, store_url, conversation_id="c").node

    def everything():
        tables = ("runs", "documents", "journal", "parts", "texts")
        return json.dumps([sql(store_url, f"SELECT * FROM agency_{name}") for name in tables])

    await node(API_KEY)
    assert API_KEY not in everything()
    for name in [name for name in model_server.env if name.endswith("_API_KEY")]:
        monkeypatch.setenv(name, "sk-rotated-0123456789")
    assert (await node.answer("r", {"i1": approve()})).data == "did sk-rotated-0123456789"
    assert "sk-" not in everything()
