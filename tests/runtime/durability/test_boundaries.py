"""A `goto` saves the run's state, and the journal before it is no longer read."""

import json
from pathlib import Path

import pytest

from agency_runtime import BudgetExceeded, CheckpointError, Paused, approve
from agency_runtime.stores import open_store
from agency_runtime.testing import FunctionModel
from tests.support.programs import load

pytestmark = pytest.mark.anyio

REPLY = 0.000002

HELPERS = """
import threading
from decimal import Decimal
from pydantic import BaseModel

class Order(BaseModel):
    total: Decimal

paid = []
def pay(amount: float) -> None:
    paid.append(amount)
def order() -> Order:
    return Order(total=Decimal("1.10"))
def doubled(order: Order) -> str:
    return str(order.total * 2)
def live() -> object:
    return threading.Lock()
"""

CHAT = """
import { pay } from "./helpers.py"
import { getCost } from "std::thread"
let replies: string[] = []
let greeting = "Hello"
def look(): string { return "seen" }
const tools = [look.describe("Looks.")]

node main() {
  pay(1)
  goto turn(1, replies)
}

node turn(count: number, same: string[]) {
  const said = interrupt("Next?")
  if (said == "stop") { return [greeting, count, replies, same == replies, getCost()] }
  same.push(llm("${said}", tools: tools))
  goto turn(count + 1, same)
}
"""


def start(source, files=None, **options):
    model = FunctionModel(lambda request: f"after {len(request.messages)}")
    module = load(source, {"helpers.py": HELPERS, **(files or {})})
    return module.main.with_options(model=model, **options)


def kinds(paused):
    return [row[1] for row in json.loads(paused.checkpoint)["journal"]]


async def say(node, paused, *texts):
    for text in texts:
        paused = await node.resume(paused.checkpoint, [approve(text)])
    return paused


async def test_the_journal_does_not_grow_and_the_state_goes_on():
    node = start(CHAT)
    paused = await say(node, await node(), "a", "b", "c")
    assert kinds(paused) == ["statics", "goto", "interrupt", "pause"]
    assert paused.interrupts[0].id == "i4"
    ended = await say(node, paused, "stop")
    replies = ["after 1", "after 3", "after 5"]
    assert ended.data == ["Hello", 4, replies, True, pytest.approx(3 * REPLY)]
    assert ended.usage.cost == pytest.approx(3 * REPLY)
    assert [each["content"] for each in ended.messages][::2] == ["a", "b", "c"]


async def test_a_store_keeps_only_the_latest_turn(store_url):
    node = start(CHAT, store=store_url, run_id="r", conversation_id="c")
    result = await node()
    for text in ("a", "b", "c"):
        result = await node.answer("r", {result.interrupts[0].id: approve(text)})
    assert len((await open_store(store_url).load("r")).journal) == 4
    ended = await node.answer("r", {"i4": approve("stop")})
    assert ended.data[2] == ["after 1", "after 3", "after 5"]
    conversation = await open_store(store_url).messages("c")
    assert [each["content"] for each in conversation][::2] == ["a", "b", "c"]


async def test_the_budget_counts_what_was_spent_before():
    node = start(CHAT, max_cost=2.5 * REPLY)
    paused = await say(node, await node(), "a", "b")
    with pytest.raises(BudgetExceeded):
        await say(node, paused, "c")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("pay(1)", 'pay(2)\nllm("New")'),
        ("goto turn(1, replies)", "return 0"),
        ("turn(", "step("),
        ("replies", "answers"),
        ("count", "total"),
        ("let replies", "let added = 0\nlet replies"),
        ("same: string[])", "same: string[], extra: number = 0)"),
    ],
)
async def test_the_code_before_it_and_names_can_change(old, new):
    node = start(CHAT)
    paused = await say(node, await node(), "a")
    edited = start(CHAT.replace(old, new).replace("Hello", "Hi"))
    assert (await say(edited, paused, "stop")).data[:4] == ["Hi", 2, ["after 1"], True]


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("node main() { return 0 }", "the node turn, which is no longer there"),
        ("node main() { return 0 }\nnode turn(count: number, same: any, more: any) {}", "no more"),
        (
            CHAT.replace("replies", "all").replace("let all", "let a = 0\nlet all"),
            "replies is gone",
        ),
        (CHAT.replace("= []", '= ["a"]').replace("replies", "all"), "starts with another value"),
    ],
)
async def test_state_with_nowhere_to_go_is_refused(source, reason):
    node = start(CHAT)
    paused = await say(node, await node(), "a")
    with pytest.raises(CheckpointError, match=reason):
        await say(start(source), paused, "stop")


PASSING = """
import { order, doubled, live } from "./helpers.py"
import { env, setEnv } from "std::system"
import { setModel } from "std::llm"
static const SIZES = [1]
def counter(): any {
  let count = 0
  const next = \\ -> count++
  return next
}
const next = counter()
let kept: any = null
node main() {
  handle { BEFORE } with approve
  goto last(kept)
}
node last(given: any) {
  raise app::go("Go?")
  handle { return AFTER } with approve
}
"""


@pytest.mark.parametrize(
    ("before", "after", "expected", "is_saved"),
    [
        ("kept = order()", "doubled(given)", "2.20", True),
        ("kept = new Map([[1, new Date(0)]])", "given.get(1).getTime()", 0, True),
        ("kept = { a: [1] }\nkept.self = kept", "given.self.a == kept.a", True, True),
        ('kept = failure("no")', "isFailure(kept)", True, True),
        ('setEnv("MODE", "on")', 'env("MODE")', "on", True),
        ('thread(session: "s") { llm("a") }', 'inSession()', "after 3", True),
        ("kept = counter", "given()()", 0, False),
        ("next()", "next()", 1, False),
        ("kept = live()", "given == kept", True, False),
        ("kept = SIZES", "given == SIZES", True, False),
        ("const a = [1]\nkept = [a, new Set([a])]", "given[1].has(given[0])", True, False),
        ("checkpoint()", "1", 1, False),
        ('kept = env("SECRET")', "given.length", 14, False),
    ],
)  # fmt: skip
async def test_state_is_saved_whole_or_not_at_all(before, after, expected, is_saved, monkeypatch):
    monkeypatch.setenv("SECRET", "a-long-secret!")
    source = PASSING.replace("BEFORE", before).replace("AFTER", after)
    node = start(source + 'def inSession(): string { thread(session: "s") { return llm("b") } }')
    paused = await node()
    assert ("goto" in kinds(paused)) == is_saved
    assert "a-long-secret" not in paused.checkpoint
    assert (await say(node, paused, True)).data == expected


async def test_a_node_in_another_file_is_found_and_callbacks_still_hear():
    other = """
        export node last(n: number) {
          raise app::go("Go?")
          return fork([1, 2]) as k { return llm("${k}") }
        }
    """
    source = """
        import { last } from "./sub/other.agency"
        callback("onNodeEnd") as data { print(data.nodeName) }
        node main() { fork([1, 2]) as k { return llm("${k}") }
          goto last(1) }
    """
    printed = []
    node = start(source, {"sub/other.agency": other}, output=printed.append)
    paused = await node()
    assert "model request" not in kinds(paused)
    assert (await say(node, paused, True)).data == ["after 1"] * 2
    assert printed == ["main\n", "last\n"]


async def test_a_global_keeps_its_value_in_another_file():
    node = start(CHAT)
    paused = await say(node, await node(), "a")
    source = """
        import { said } from "./log.agency"
        node main() {}
        node turn() { interrupt("Next?")
          return said() }
    """
    log = "let replies: string[] = []\nexport def said(): string[] { return replies }"
    assert (await say(start(source, {"log.agency": log}), paused, "stop")).data == ["after 1"]


@pytest.mark.parametrize("wording", ["an offer.", "a good offer."])
async def test_a_version_2_checkpoint_resumes(wording):
    """It has been through a goto, an outage and a changed question."""
    stored = Path(__file__).parents[3] / "fixtures" / "stored"
    source = (stored / "turns.agency").read_text(encoding="utf-8").replace("an offer.", wording)
    checkpoint = (stored / "checkpoint-v2-goto.json").read_text(encoding="utf-8")
    ended = await start(source, claim=False).resume(checkpoint, [approve()])
    assert ended.data == ["Hello, Ada.", "Tea at half price."]
    assert ended.usage.cost == pytest.approx(0.25 + 2 * REPLY)


def test_the_import_hook_finds_the_node_that_the_command_paused_in(project):
    project.write(
        {
            "main.agency": 'import { last } from "./sub/last.agency"\nnode main() { goto last(7) }',
            "sub/last.agency": 'export node last(n: number) { raise app::go("Go?")\nreturn n }',
        }
    )
    assert project.agencyc("run", "main.agency", "--checkpoint", "cp.json").exit_code == 4
    printed = project.python(
        "import asyncio, agencyc.hook, agency_runtime; agencyc.hook.install()\n"
        "from main import main\n"
        "resuming = main.resume(open('cp.json').read(), [agency_runtime.approve()])\n"
        "print(asyncio.run(resuming).data)"
    )
    assert printed == "7\n"


async def test_a_summary_that_branches_shared_before_it_is_not_needed_after_it():
    node = start("""
        def aside() { fork([1]) as n { return llm("aside", history: { keep: 2 }) } }
        node main() { for (i in range(4)) { llm("fill ${i}") }
          goto turn(0) }
        node turn(count: number) {
          aside()
          if (count == 2) { raise app::go("Go?")
            return count }
          goto turn(count + 1)
        }
    """)
    assert (await say(node, await node(), True)).data == 2


async def test_a_checkpoint_after_it_can_be_restored():
    node = start("""
        node main() { llm("a")
          goto last() }
        node last() {
          const mark = checkpoint()
          const reply = llm("b")
          restore(mark, { maxRestores: 1 })
          raise app::go("Go?")
          return reply
        }
    """)
    paused = await node()
    assert isinstance(paused, Paused)
    ended = await say(node, paused, True)
    assert (ended.data, ended.usage.cost) == ("after 3", pytest.approx(3 * REPLY))
