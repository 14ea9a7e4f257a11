import pytest

from agency_runtime import CheckpointError, Paused, RunFailed, approve
from agency_runtime.testing import ScriptedModel
from tests.support.programs import load

pytestmark = pytest.mark.anyio

HELPERS = """
import asyncio, dataclasses, sqlite3, threading
from agency_runtime import run_context
from agency_runtime.models import add_cost, add_user_message

calls = []
barrier = threading.Barrier(8, timeout=10)
database = sqlite3.connect(":memory:")
database.execute("CREATE TABLE seen (n)")

def meet():
    return barrier.wait()

def insert(n):
    database.execute("INSERT INTO seen VALUES (?)", (n,))
    return database.execute("SELECT count(*) FROM seen").fetchone()[0]

def connect():
    return sqlite3.connect(":memory:")

def sortInPlace(items):
    calls.append("sort")
    items.sort()
    return items

def pick(items, at):
    calls.append("pick")
    return items[at]

def put(items, at, value):
    calls.append("put")
    items[at : at + 1] = [value]

def bump(rows, at):
    calls.append("bump")
    rows[at]["n"] = bool(rows[at]["n"])

async def takeJob(queue, at):
    await asyncio.sleep(0.01)
    return queue.pop(at)

def settings():
    return calls

def twice(block):
    calls.append("twice")
    return [block(1), block(2)]

async def twiceAsync(block):
    calls.append("twice")
    return [await block(1), await block(2)]

def changeBetweenCalls(box, block):
    seen = [block()]
    box["items"][0] = True
    seen.append(block())
    box["others"].insert(0, box["items"].pop())
    seen.append(block())
    box["items"] = box.pop("items")
    return [*seen, block()]

def explode():
    raise ValueError("no stock")

class Client:
    name = "billing"
    def ping(self):
        calls.append("ping")
        return "pong"

def client():
    return Client()

@dataclasses.dataclass
class Order:
    id: int
    lines: tuple[str, ...]

def order():
    return Order(7, ("tea",))

def describe(order: Order):
    return f"{type(order).__name__} {order.id}"

def spend():
    add_cost(0.25)
    add_user_message("from Python")

async def spendAsync():
    spend()

def user():
    return run_context()["user"]
"""


def program(names, body):
    source = f'import {{ {names} }} from "./helpers.py"\nnode main() {{\n{body}\n}}'
    loaded = load(source, {"helpers.py": HELPERS})
    return loaded.main, loaded.sibling("helpers").calls


async def resumed_elsewhere(names, body):
    """The result after a pause, and the helpers' calls in the second process."""
    paused = await program(names, body)[0]()
    main, calls = program(names, body)
    return await main.resume(paused.checkpoint, [approve()]), calls


async def test_blocking_functions_run_side_by_side():
    main, _ = program("meet", "return fork(range(8)) as n { return meet() }")
    assert sorted((await main()).data) == list(range(8))


async def test_a_module_level_sqlite_connection_works_from_branches():
    main, _ = program("insert", "return fork(range(8)) as n { return insert(n) }")
    assert sorted((await main()).data) == list(range(1, 9))


async def test_a_returned_sqlite_connection_works_from_branches():
    main, _ = program(
        "connect",
        """const db = connect()
        return fork(range(8)) as n { return db.execute("SELECT ?", [n]).fetchone() }""",
    )
    assert (await main()).data == [[n] for n in range(8)]


async def test_installed_modules_take_named_arguments():
    main = load("""
    import { quote } from "urllib.parse"
    import { sqrt } from "math"
    node main() { return [quote("a/b c", safe: ""), "${sqrt(16)}", [4, 9].map(sqrt)] }""").main
    assert (await main()).data == ["a%2Fb%20c", "4", [2, 3]]


async def test_a_block_sees_each_change_that_python_has_made_so_far():
    main, _ = program(
        "changeBetweenCalls",
        """const box = { items: [1], others: [] }
        return changeBetweenCalls(box, \\ -> JSON.stringify(box))""",
    )
    assert (await main()).data == [
        '{"items":[1],"others":[]}',
        '{"items":[true],"others":[]}',
        '{"items":[],"others":[true]}',
        '{"others":[true],"items":[]}',
    ]


async def test_a_change_to_an_argument_is_made_again_on_replay():
    done, calls = await resumed_elsewhere(
        "sortInPlace",
        """const box = { items: [3, 1, 2] }
        const same = sortInPlace(box.items)
        same.push(9)
        raise interrupt("go?")
        return [box.items, same == box.items]""",
    )
    assert (done.data, calls) == ([[1, 2, 3, 9], True], [])


@pytest.mark.parametrize("size", [4, 500])
async def test_one_list_that_both_sides_change_between_calls_is_replayed(size):
    done, calls = await resumed_elsewhere(
        "pick, put, bump, order, describe",
        f"""const rows: any[] = [{{ n: i }} for i in range({size})]
        const first = pick(rows, 0)
        bump(rows, 1)
        put(rows, 2, {{ n: "put" }})
        const third = pick(rows, 2)
        rows[3] = {{ n: "set" }}
        const fourth = pick(rows, 3)
        put(rows, rows.length, first)
        rows[3] = order()
        const described = describe(pick(rows, 3))
        raise interrupt("go?")
        first.n = "alias"
        const same = [third == rows[2], rows.at(-1) == first]
        return [rows.slice(0, 3), rows.length, same, fourth, described]""",
    )
    rows = [{"n": "alias"}, {"n": True}, {"n": "put"}]
    assert done.data == [rows, size + 1, [True, True], {"n": "set"}, "Order 7"]
    assert done.data[0][1]["n"] is True
    assert calls == []


@pytest.mark.parametrize("size", [0, 100])
@pytest.mark.parametrize("at", [0, -1])
async def test_a_list_that_another_branch_changes_during_a_call_is_replayed(size, at):
    done, _ = await resumed_elsewhere(
        "takeJob",
        f"""const queue = range({size})
        fork([true, false]) as takes {{
          if (takes) {{ takeJob(queue, {at}) }} else {{ queue.push(7) }}
        }}
        raise interrupt("go?")
        return queue""",
    )
    queue = [*range(size), 7]
    del queue[at]
    assert done.data == queue


async def test_a_resume_is_refused_if_one_item_of_a_long_list_differs():
    body = """const xs: any[] = range(500)
        pick(xs, 0)
        xs[400] = {}
        pick(xs, 0)
        raise interrupt("go?")
    """
    paused = await program("pick", body.format(1))[0]()
    with pytest.raises(CheckpointError, match="pick"):
        await program("pick", body.format("true"))[0].resume(paused.checkpoint, [approve()])


async def test_the_journal_holds_only_the_changed_part_of_a_long_list():
    main, _ = program(
        "put",
        """const xs = range(5000)
        for (i in range(20)) { put(xs, i, "new"); put(xs, xs.length, i) }
        raise interrupt("go?")
        return [xs[19], xs[20], xs.slice(-2)]""",
    )
    paused = await main()
    assert len(paused.checkpoint) < 10_000
    assert (await main.resume(paused.checkpoint, [approve()])).data == ["new", 20, [18, 19]]


async def test_an_outcome_is_recorded_as_it_was_on_return():
    done, _ = await resumed_elsewhere(
        "settings",
        """const got = settings()
        got.push("mine")
        raise interrupt("go?")
        return got""",
    )
    assert done.data == ["mine"]


@pytest.mark.parametrize("helper", ["twice", "twiceAsync"])
async def test_a_block_that_python_called_runs_again_on_replay(helper):
    done, calls = await resumed_elsewhere(
        helper,
        f"""let total = 0
        const doubled = {helper}() as n {{ total += n; sleep(1); return n * 2 }}
        raise interrupt("go?")
        return [doubled, total]""",
    )
    assert (done.data, calls) == ([[2, 4], 3], [])


async def test_pausing_beneath_python_is_an_error_that_says_so():
    main, _ = program("twice", 'return twice() as n { raise interrupt("go?") }')
    with pytest.raises(RunFailed, match="beneath the Python function twice"):
        await main()


async def test_an_exception_becomes_a_failure_and_is_replayed():
    done, _ = await resumed_elsewhere(
        "explode", 'const r = try explode()\nraise interrupt("go?")\nreturn r'
    )
    assert done.data.error == "no stock"


async def test_an_uncaught_exception_keeps_its_python_cause():
    main, _ = program("explode", "explode()")
    with pytest.raises(RunFailed, match=r"main\.agency:3: no stock") as raised:
        await main()
    assert isinstance(raised.value.__cause__.__cause__, ValueError)


async def test_a_failure_is_not_passed_to_python():
    main, _ = program("insert", 'const bad: any = failure("404")\nreturn insert(bad)')
    with pytest.raises(RunFailed, match="insert was passed a failure from main: 404"):
        await main()


async def test_an_object_used_only_before_the_pause_is_no_obstacle():
    done, calls = await resumed_elsewhere(
        "client",
        """const c = client()
        const seen = [c.name, c.ping()]
        raise interrupt("go?")
        return seen""",
    )
    assert (done.data, calls) == (["billing", "pong"], [])


async def test_an_object_needed_after_the_pause_names_its_call():
    with pytest.raises(CheckpointError, match=r"Client that client returned.*static const"):
        await resumed_elsewhere("client", 'const c = client()\nraise interrupt("go?")\nc.ping()')


async def test_an_object_survives_a_restore():
    main, calls = program(
        "client",
        """const c = client()
        const cp = checkpoint()
        c.ping()
        restore(cp, { maxRestores: 1 })""",
    )
    await main()
    assert calls == ["ping", "ping"]


async def test_a_dataclass_is_an_object_in_agency_and_a_dataclass_in_python():
    done, _ = await resumed_elsewhere(
        "order, describe",
        """const o = order()
        const before = describe(o)
        raise interrupt("go?")
        return [o, before, describe(o), describe({ id: 8, lines: [] })]""",
    )
    assert repr(done.data) == "[Order(id=7, lines=('tea',)), 'Order 7', 'Order 7', 'Order 8']"


@pytest.mark.parametrize("helper", ["spend", "spendAsync"])
async def test_what_a_helper_does_to_the_run_is_replayed(helper):
    model = ScriptedModel([{"return": "ok"}])
    main, _ = program(helper, f'{helper}()\nraise interrupt("go?")\nllm("next")')
    main = main.with_options(model=model)
    done = await main.resume((await main()).checkpoint, [approve()])
    assert done.usage.cost == pytest.approx(0.250002)
    assert [each["content"] for each in model.requests[0].messages] == ["from Python", "next"]


async def test_the_hosts_context_reaches_helpers_and_is_not_stored():
    main, _ = program("user", 'raise interrupt("go ${user()}?")')
    paused = await main.with_options(context={"user": "ada", "token": "private-token"})()
    assert isinstance(paused, Paused)
    assert paused.interrupts[0].message == "go ada?"
    assert "private-token" not in paused.checkpoint
