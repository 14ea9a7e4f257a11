"""Python helpers that do what their authors did not think of."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from agency_runtime import Paused, approve
from agency_runtime.testing import ScriptedModel
from tests.support.programs import load

pytestmark = [pytest.mark.anyio, pytest.mark.timeout(30)]

CALLS_THEN_PAUSES = """
import { helper } from "./helpers.py"
node main() {
  const outcome: any = try helper()
  raise interrupt("Go on?")
  if (isFailure(outcome)) {
    return outcome.error
  }
  return outcome.value
}
"""


async def resumed(node, *arguments):
    result = await node(*arguments)
    assert isinstance(result, Paused)
    return (await node.resume(result.checkpoint, [approve()])).data


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize("uses", ["None", "sqlite3.connect"])
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("raise Abort('enough')", "enough"),
        ("raise GeneratorExit", "GeneratorExit"),
        ("raise SystemExit('bye')", "bye"),
        ("return next(iter([]))", "StopIteration"),
        ("raise asyncio.CancelledError", "ancelled"),
        ("raise Mute", "Mute"),
        ("raise BaseExceptionGroup('tasks failed', [ValueError('no disk')])", "no disk"),
        ("ring = []; ring.append(ring); return ring", "contains itself"),
    ],
)
async def test_whatever_a_helper_raises_is_a_failure(kind, uses, body, message):
    helpers = f"""
    import asyncio, sqlite3
    class Abort(BaseException): ...
    class Mute(Exception):
        def __str__(self): return self.missing
    {kind} helper():
        {uses}
        {body}
    """
    assert message in await resumed(load(CALLS_THEN_PAUSES, {"helpers.py": helpers}).main)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("{1: 'a'}", {1: "a"}),
        ("{'$': 'foreign', 'value': 1}", {"$": "foreign", "value": 1}),
        ("10**400", 10**400),
        ("'\\ud800'", "\ud800"),
        ("[(n for n in range(2))]", [[0, 1]]),
        ("map(str, range(2))", ["0", "1"]),
        ("zip('a', 'b')", [["a", "b"]]),
        ("collections.deque([1])", [1]),
        ("collections.Counter('aa')", {"a": 2}),
        ("'x' * 5_000_000", "x" * 5_000_000),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_an_odd_value_crosses_a_pause(expression, expected):
    helpers = f"import collections\ndef helper():\n    return {expression}"
    assert await resumed(load(CALLS_THEN_PAUSES, {"helpers.py": helpers}).main) == expected


async def test_a_value_that_contains_itself_cannot_be_passed():
    source = """
    import { dumps } from "json"
    node main() {
      const ring: any[] = []
      ring.push(ring)
      const outcome: any = try dumps(ring)
      return outcome.error
    }
    """
    assert "contains itself" in (await load(source).main()).data


async def test_a_list_that_python_keeps_is_not_shared_with_the_run():
    source = """
    import { cart, add } from "./helpers.py"
    node main() {
      const before = cart()
      add("tea")
      before.items.push("mine")
      raise interrupt("Buy?", { before })
      return [before, cart()]
    }
    """
    helpers = """
    CART = {"items": []}
    def cart(): return CART
    def add(item): CART["items"].append(item)
    """
    program = load(source, {"helpers.py": helpers})
    assert await resumed(program.main) == [{"items": ["mine"]}, {"items": ["tea"]}]


async def test_a_node_that_a_helper_calls_is_a_run_of_its_own():
    source = """
    import { helper } from "./helpers.py"
    import { systemMessage } from "std::thread"
    node inner() {
      systemMessage("Be brief.")
      return llm("Hi")
    }
    node main() {
      const said = helper()
      raise interrupt("Go on?")
      return [said, llm("Again")]
    }
    """
    helpers = """
    from agency_runtime import run_context
    async def helper():
        return (await run_context()()).data
    """
    program = load(source, {"helpers.py": helpers})
    inner = program.inner.with_options(model=ScriptedModel([{"return": "inner"}]))
    model = ScriptedModel([{"return": "outer"}])
    assert await resumed(program.main.with_options(model=model, context=inner)) == [
        "inner",
        "outer",
    ]
    assert [message["role"] for message in model.requests[0].messages] == ["user"]


async def test_a_helper_cannot_reach_around_the_journal():
    helpers = """
    from agency_runtime import llm
    async def helper():
        return await llm("Hi")
    """
    model = ScriptedModel([{"return": "Hello"}])
    main = load(CALLS_THEN_PAUSES, {"helpers.py": helpers}).main.with_options(model=model)
    assert "Pass it an Agency function" in await resumed(main)
    assert model.requests == []


async def test_a_helper_can_call_a_block_from_several_threads():
    source = """
    import { each } from "./helpers.py"
    node main() {
      let sum = 0
      each([1, 2, 3, 4]) as item {
        sleep(1)
        sum += item
      }
      raise interrupt("Go on?")
      return sum
    }
    """
    helpers = """
    from concurrent.futures import ThreadPoolExecutor
    def each(items, action):
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(action, items))
    """
    assert await resumed(load(source, {"helpers.py": helpers}).main) == 10


def test_event_loops_on_several_threads_share_one_static():
    source = """
    import { count, square } from "./helpers.py"
    static const first = count()
    node main(n: number) {
      const squares = fork([n, n + 1]) as each {
        return square(each)
      }
      raise interrupt("Go on?")
      return [first, squares]
    }
    """
    helpers = """
    import itertools, time
    numbers = itertools.count(1)
    def count():
        time.sleep(0.05)
        return next(numbers)
    def square(n): return n * n
    """
    main = load(source, {"helpers.py": helpers}).main
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda n: asyncio.run(resumed(main, n)), range(40)))
    assert results == [[1, [n * n, (n + 1) ** 2]] for n in range(40)]
