"""A paused run meets an edited program."""

# A program reads best on one row of its table.
# ruff: noqa: E501

import json
import random
from pathlib import Path

import pytest

from agency_runtime import CheckpointError, Paused, approve, reject
from agency_runtime.providers import ProviderError
from agency_runtime.testing import FunctionModel
from tests.support.programs import load

pytestmark = pytest.mark.anyio

STORED = Path(__file__).parents[3] / "fixtures" / "stored"

HELPERS = """
paid = []
def pay(amount: float) -> str:
    paid.append(amount)
    return "paid"
def charge(amount: float) -> str:
    return "charged"
"""

PRELUDE = '''
import { pay, charge } from "./helpers.py"
import { systemMessage, userMessage } from "std::thread"
import { now } from "std::date"
import { ELSEWHERE } from "./prompts.agency"
static const TONE = "Be brief and be polite."
def refund(amount: number): string {
  """Pays mony back."""
  raise shop::refund("Refund?", { amount })
  return pay(amount)
}
def hours(day: string): string { return "9-5" }
def ask(times: number, text: string): string { return llm(text) }
def phrase(topic: string): string { return "Tell me abot ${topic}" }
'''


def echo(request):
    """Calls the tool that the prompt names. Otherwise the reply says what it is a reply to."""
    last = request.messages[-1]
    if last["role"] == "tool":
        return "done"
    if "use refund" in last["content"]:
        return {"toolCall": {"name": "refund", "args": {"amount": 5}}}
    if "use hours" in last["content"]:
        return {"toolCall": {"name": "hours", "args": {"day": "Monday"}}}
    return {"return": {"size": 3}} if request.schema else f"re: {last['content']}"


class Deploys:
    def __init__(self, body, model=echo, **options):
        self.source = f"{PRELUDE}node main(name: string) {{\n{body}\n}}"
        self.model, self.printed = FunctionModel(model), []
        self.options = {"model": self.model, "output": self.printed.append, **options}
        self.first = self.edited()

    def edited(self, *changes):
        sources = f'{self.source}---export static const ELSEWHERE = "Good mornin"'
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in sources
            sources = sources.replace(old, new)
        source, prompts = sources.split("---")
        module = load(source, {"helpers.py": HELPERS, "prompts.agency": prompts})
        self.paid = module.sibling("helpers").paid
        return module.main.with_options(**self.options)


async def resume(node, paused):
    return await node.resume(paused.checkpoint, [approve() for _ in paused.interrupts])


TWO = 'const a = llm("One ${name}")\nconst b = llm("Two ${name}")'
UNNAMED = 'const a = [llm("One"), llm("Two")]'
TOOL = 'const a = llm("use hours", tools: [hours])'
TYPED = 'const a: { size: number } = llm("Size?")'
ASKED = 'const a = ask(1, "One ${name}")\nconst b = ask(1, text: "Two ${name}")'
ROLES = 'thread { systemMessage("Be a poet")\nconst a = ask(1, name) }\nthread { systemMessage("Be a cook")\nask(1, name) }'
STEPS = 'let p = "Helo ${name}."\nif (name != "") { p = p + " Be warm." }\nfor (i in [1, 2]) { p += "\\nHere is an itme: ${i}" }\nconst a = llm(p)'
MODELS = 'const a = llm(name, model: "gpt-4o")\nconst b = llm(name, model: "gpt-4.1")'


def swapped(lines):
    return lines, "\n".join(reversed(lines.split("\n")))


@pytest.mark.parametrize(
    ("body", "changes"),
    [
        (TWO, ("One $", "First, $", "Two ${name}", "Second ${name}, please")),
        (TWO, ("const b", "\n// moved\nconst other")),
        (TWO, ('One ${name}"', 'One ${name}", temperature: 0.2, model: "gpt-4o", tools: [hours]')),
        (TWO, ("const a", 'systemMessage("Be kind.")\nprint(1)\nconsole.error(2)\nconst a')),
        (TWO, ("One", "Uno", "return a", 'llm("Three")\nreturn a')),
        (UNNAMED, ("Two", "Second")),
        (ROLES, ("poet", "writer")),
        ('const o = { m: "gpt-4o" }\nconst a = llm(name, model: o.m)', ("gpt-4o", "o3")),
        (ASKED, ("One", "Uno", "Two", "Dos")),
        ("const a = llm(ELSEWHERE)", ("mornin", "morning")),
        (TOOL, ("[hours]", "[refund, hours]", '"9-5"', '"Nine to five"')),
        (TYPED, ("size: number", "size: number | string")),
        (MODELS, ("gpt-4o", "gpt-4o-mini")),
        ('const a = llm("${TONE} " + name + "?")', ("brief", "short", '"?"', '"!"')),
        ('const p = "Helo ${name}"\nconst a = llm(p)', ("Helo", "Hello")),
        ("const a = llm(phrase(name))", ("abot", "about")),
        ('systemMessage("Serve ${name}")\nconst a = llm("Hi")', ("Serve", "Help")),
        ('userMessage("I am ${name}")\nconst a = llm("Hi")', ("I am", "Call me")),
        ('const a = fork([1, 2]) as n {\nprint(n)\nreturn llm("N ${n}") }', ("print(n)", "")),
        ('const a = fork([1, 2]) as n { return llm("N ${n}") }', ("as n {", "as n {\nprint(n)\n")),
        (TWO, ("const b", 'print("${new Date().toISOString()}", Math.round(Date.now() / 2))\nconst b')),
        ("const a = [Date.now(), Math.random()]", ("const a", "console.log(now(), Math.random())\nconst a")),
        ("print(Date.now(), crypto.randomUUID())\nconst a = Date.now()", ("print(Date.now(), crypto.randomUUID())", "")),
        (STEPS, ("Helo", "Hello", "an itme", "one more item")),
        (STEPS, ("const a", 'p += "\\nBe kind."\nconst a')),
        ('print("x")\nconst a = pay(1)\nprint("y")', ('print("x")', "", '"y"', '"z"')),
    ],
)  # fmt: skip
async def test_recorded_outcomes_stand(body, changes):
    deploys = Deploys(f'{body}\nraise shop::go("Go?")\nreturn a')
    paused = await deploys.first("Ann")
    expected = await resume(deploys.first.with_options(claim=False), paused)
    asked, deploys.printed[:] = len(deploys.model.requests), []
    assert (await resume(deploys.edited(*changes), paused)).data == expected.data
    assert len(deploys.model.requests) == asked + ("Three" in changes[-1])
    assert deploys.printed == deploys.paid == []


@pytest.mark.parametrize(
    ("body", "changes", "reason"),
    [
        (TWO, swapped(TWO), r"main\.agency:\d+: .*belongs to the call at main\.a"),
        (TWO, (*swapped(TWO), "One", "Uno", "Two", "Dos"), "belongs to the call at main.a"),
        (TWO, ("One", "1", "Two", "One", '"1 ', '"Two '), "belongs to the call at main.a"),
        (TWO, ("const a", 'const c = llm("Zero ${name}")\nconst a'), "belongs to the call"),
        (TWO, ('const a = llm("One ${name}")', "const a = 1"), "belongs to the call"),
        (TWO, ('const b = llm("Two', 'const c = llm("Dos'), "belongs to the call"),
        (TWO, ("One ${name}", "One ${name.length}"), "other data"),
        (UNNAMED, ('llm("One"), llm("Two")', 'llm("Dos"), llm("Uno")'), "may be another"),
        (ASKED, (*swapped(ASKED), "One", "Uno", "Two", "Dos"), "belongs to the call at main.a"),
        (ROLES, ("poet", "x", "cook", "poet", "a x", "a cook"), "follows other messages"),
        (MODELS, swapped(MODELS), "belongs to the call at main.a"),
        ('const a = [llm("In ${c}?") for c in ["Rome", "Oslo"]]', ('"Rome", "Oslo"', '"Oslo", "Rome"'), "other data"),
        ('const a = [llm(name, model: m) for m in ["gpt-4o", "o3"]]', ('"gpt-4o", "o3"', '"o3", "gpt-4o"'), "other data"),
        ('const city = "Rome"\nconst a = llm("In ${city}?")', ("Rome", "Oslo"), "other data"),
        ('systemMessage("Serve ${name}")\nconst a = llm("Hi")', ("e ${name}", "e ${1}"), "other data"),
        ('userMessage(name)\nconst a = llm("Hi")', ("Message(name)", "Message(name + name)"), "other data"),
        (STEPS, ("[1, 2]", "[1, 3]"), "other data"),
        (STEPS, ('!= ""', '== ""'), "other messages, or steps"),
        (STEPS.replace("!=", "=="), ('== ""', '!= ""'), "built in other steps"),
        (TOOL, ("[hours]", "[refund]"), "do not fit the tools"),
        (TOOL, ("day: string", "day: number"), "do not fit the tools"),
        (TYPED, ("size: number", "size: string"), "does not fit the type"),
        ("const a = pay(1)", ("pay(1)", "pay(2)"), "call of pay differs .* in what it is given"),
        ("const a = pay(1)", ("pay(1)", "charge(1)"), "call of charge stands where .* call of pay"),
    ],
)  # fmt: skip
async def test_a_refusal_says_what_differs_and_uses_up_nothing(body, changes, reason):
    deploys = Deploys(f'{body}\nraise shop::go("Go?")\nreturn a')
    paused = await deploys.first("Ann")
    asked = len(deploys.model.requests)
    with pytest.raises(CheckpointError, match=reason):
        await resume(deploys.edited(*changes), paused)
    assert (len(deploys.model.requests), deploys.paid) == (asked, [])
    assert not isinstance(await resume(deploys.first, paused), Paused)


@pytest.mark.parametrize(("before", "after", "data"), [(1, 0, 3), (0, 1, "failed")])
async def test_the_number_of_corrections_can_change(before, after, data):
    replies = iter(["many", {"return": 3}])
    deploys = Deploys(f'const a: any = count()\nraise x::y("?")\nreturn if isFailure(a) then "failed" else a }}\ndef count(): number {{ return llm("Hi", validationRetries: {before})', lambda _: next(replies))  # fmt: skip
    paused = await deploys.first("Ann")
    edited = deploys.edited(f"Retries: {before}", f"Retries: {after}")
    assert (await resume(edited, paused)).data == data


async def test_a_loop_of_like_calls_lives_through_a_deploy_and_its_rollback():
    deploys = Deploys('for (i in range(4)) {\nthread { llm("Hi", tools: [refund]) }\nraise x::y("?") }\nreturn 1')  # fmt: skip
    result, edited = await deploys.first("Ann"), deploys.edited("mony", "money")
    for node in (edited, edited, deploys.first, edited):
        result = await resume(node, result)
    assert result.data == 1


async def test_a_run_lives_through_several_deploys():
    deploys = Deploys('const a = llm("One")\nraise x::y("?")\nconst b = llm("Two")\nraise x::y("?")\nreturn [a, b]')  # fmt: skip
    paused = await resume(deploys.edited("One", "1", "Two", "2"), await deploys.first("Ann"))
    ended = await resume(deploys.edited("One", "Uno", "Two", "Dos"), paused)
    assert ended.data == ["re: One", "re: 2"]


@pytest.mark.parametrize(
    ("failures", "before", "after", "data"),
    [
        (1, "retries: 2", "retries: 2, backoff: { initial: 2s }", "ok"),
        (2, "retries: 2", "retries: 0", "ok"),
        (2, "retries: 1", "retries: 5", "failed"),
        (1, 'retries: 0, model: ["a", "b"]', 'model: "b"', "ok"),
        (2, 'retries: 1, model: ["a", "b"]', 'retries: 3, model: ["b", "a"]', "ok"),
        (1, "retries: 0", 'model: ["a", "b"]', "failed"),
    ],
)
async def test_how_a_failed_request_is_followed_up_can_change(failures, before, after, data):
    errors = [ProviderError("overloaded", "Busy.")] * failures

    def flaky(request):
        if errors:
            raise errors.pop()
        return "ok"

    options = f"{before}, backoff: {{ initial: 1ms }}"
    deploys = Deploys(f'const a = try llm("Hi", {options})\nraise x::y("?")\nreturn a catch "failed"', flaky)  # fmt: skip
    paused = await deploys.first("Ann")
    asked = len(deploys.model.requests)
    assert (await resume(deploys.edited(options, after), paused)).data == data
    assert len(deploys.model.requests) == asked


@pytest.mark.parametrize(
    ("prompt", "reworded"),
    [
        ("Raed ${name}\\n${name}", "Read ${name}\\nBy ${name}"),
        ("Raed ${name}\\n\\nOrder id: ${name}", "Read ${name}\\n\\nOrder id: ${name}"),
        ("Raed ${name} and ${name} and ${name}.", "Read ${name} or ${name} and ${name}."),
    ],
)
async def test_data_that_looks_like_the_wording_does_not_hide_it(prompt, reworded):
    deploys = Deploys(f'const a = llm("{prompt}")\nraise x::y("?")\nreturn a')
    paused = await deploys.first("Ann\n\nOrder list")
    assert (await resume(deploys.edited(prompt, reworded), paused)).data.startswith("re: Raed")


@pytest.mark.parametrize("given", ["{ temperature: N }", '{ maxTokens: 1N, model: "mN" }'])
async def test_calls_that_differ_only_in_their_options_are_not_swapped(given):
    first, second = given.replace("N", "0"), given.replace("N", "1")
    deploys = Deploys(f'const a = []\nfor (o in [{first}, {second}]) {{ thread {{ a.push(llm("Hi", o)) }} }}\nraise x::y("?")\nreturn a')  # fmt: skip
    paused = await deploys.first("Ann")
    with pytest.raises(CheckpointError, match="at another point"):
        await resume(deploys.edited(f"{first}, {second}", f"{second}, {first}"), paused)
    assert (await resume(deploys.edited(first, "{}"), paused)).data == ["re: Hi"] * 2


@pytest.mark.parametrize("store", [False, True])
@pytest.mark.parametrize(
    "changes", [("Refund?", "Pay back?"), ("{ amount }", "{ cents: 1 }"), ("shop::refund", "a::b")]
)
async def test_a_changed_question_is_asked_again(changes, store, sqlite_url):
    deploys = Deploys('return llm("use refund", tools: [refund])')
    deploys.options |= {"store": sqlite_url} if store else {}
    first = deploys.edited()
    paused, node = await first("Ann"), deploys.edited(*changes)
    again = await resume(node, paused)
    assert isinstance(again, Paused) and deploys.paid == []
    assert again.interrupts[0].id != paused.interrupts[0].id
    with pytest.raises(CheckpointError, match="already been"):
        await resume(first, paused)
    assert (await resume(node, again)).data == "done"
    assert deploys.paid == [5]


async def test_another_node_does_not_take_over_a_pause():
    module = load('node main() { raise a::b("One?") }\nnode other() { raise a::b("Two?") }')
    paused = await module.main()
    with pytest.raises(CheckpointError, match="interrupt differs"):
        await resume(module.other, paused)
    assert not isinstance(await resume(module.main, paused), Paused)


async def test_only_the_changed_question_of_several_is_asked_again():
    deploys = Deploys("parallel {\nrefund(1)\nrefund(2)\n}")
    paused = await deploys.first("Ann")
    again = await resume(deploys.edited("refund(2)", "refund(3)"), paused)
    assert ([each.data for each in again.interrupts], deploys.paid) == ([{"amount": 3}], [1])
    # The deploy is rolled back, and the question with it.
    back = await resume(deploys.edited(), again)
    assert ([each.data for each in back.interrupts], deploys.paid) == ([{"amount": 2}], [])


async def test_the_hosts_handler_hears_the_changed_question():
    def policy(asked):
        return reject("Too much") if asked["data"]["amount"] > 5 else None

    deploys = Deploys("return isFailure(refund(5))", handler=policy)
    paused = await deploys.first("Ann")
    assert (await resume(deploys.edited("refund(5)", "refund(500)"), paused)).data is True
    assert deploys.paid == []


async def test_an_answer_left_for_a_worker_does_not_fall_to_a_changed_question(sqlite_url):
    deploys = Deploys("return refund(5)", store=sqlite_url, run_id="r")
    await deploys.first("Ann")
    await deploys.first.stored_run("r").leave_answers({"i1": approve()})
    node = deploys.edited("refund(5)", "refund(500)")
    [waiting] = (await node.recover("r")).interrupts
    assert (waiting.id, waiting.data, deploys.paid) == ("i2", {"amount": 500}, [])
    await node.answer("r", {"i2": approve()})
    assert deploys.paid == [500]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (("Refund?", "Pay back?"), "differs in its message"),
        (("{ amount }", "{ cents: 1 }"), "differs in its data"),
        (("shop::refund", "a::b"), "raises a::b, where the one that was answered raised shop::"),
    ],
)
async def test_an_answered_question_stays_strict(changes, reason):
    deploys = Deploys('refund(5)\nraise shop::go("Go?")')
    paused = await resume(deploys.first, await deploys.first("Ann"))
    with pytest.raises(CheckpointError, match=reason):
        await resume(deploys.edited(*changes), paused)


async def test_a_run_from_version_1_survives_other_output_and_another_question(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("AGENCY_STATE_DIR", str(tmp_path))
    source, helpers, checkpoint = (
        (STORED / name).read_text(encoding="utf-8")
        for name in ("paused.agency", "helpers.py", "checkpoint-v1.json")
    )
    edited = source.replace("  raise", '  print("new")\n  raise').replace("Refund", "Pay back")
    main = load(edited, {"helpers.py": helpers}).main
    main = main.with_options(model=FunctionModel(lambda _: "refunded"))
    again = await main.resume(checkpoint, [approve()])
    assert again.interrupts[0].message.startswith("Pay back")
    assert (await resume(main, again)).data["reply"] == "refunded"


BUSY = """
let sums = fork([1, 2]) as n {
  let sum = 0
  for (i in range(4000)) {
    sum += i
    if (i % 500 == 0) { pay(i) }
    print(i)
  }
  return sum
}
const cut = guard(time: 20ms) { while (true) { sums[0] += 0 } } with reject
raise shop::go("Go?")
return [sums, isFailure(cut)]
"""


@pytest.mark.parametrize("edit", ["", "print(i)\nprint(i)\nprint(i)"])
async def test_output_in_a_loop_does_not_strand_its_yields(edit, monkeypatch):
    monkeypatch.setattr("agency_runtime.core.ticks.TIME_SLICE_SECONDS", 0.0002)
    deploys = Deploys(BUSY)
    paused = await deploys.first("Ann")
    assert "yield" in [row[1] for row in json.loads(paused.checkpoint)["journal"]]
    assert (await resume(deploys.edited("print(i)", edit), paused)).data == [[7998000] * 2, True]
    assert deploys.paid == []


def render(steps):
    lines = ["const out: any[] = []"]
    for step in steps:
        key, word = step["key"], step["word"]
        call = f'llm("{word} <{key}> ${{name}}"{step["options"]})'
        lines.append(
            {
                "named": f"const {step['name']} = {call}\nout.push([{key}, {step['name']}])",
                "unnamed": f"out.push([{key}, {call}])",
                "forked": f"out.push([{key}, fork([1, 2]) as n {{ return {call} }}])",
                "pay": f"pay({key})",
                "ask": f'raise shop::go("{word}", {{ key: {key} }})',
                "print": f'print("{word}")',
            }[step["kind"]]
        )
    return "\n".join([*lines, "return out"])


def new_step(dice, kinds=("named", "named", "unnamed", "unnamed", "forked", "pay", "ask", "print")):
    key = dice.randrange(10**6)
    return {"kind": dice.choice(kinds), "key": key, "name": f"v{key}", "word": "Say", "options": ""}


def edit_at_random(dice, steps):
    """Gives whether the edit is one that no resume may refuse."""
    at, other = dice.randrange(len(steps)), dice.randrange(len(steps))
    edit = dice.choice(["word", "name", "options", "print", "swap", "insert", "remove"])
    if edit == "swap":
        steps[at], steps[other] = steps[other], steps[at]
    elif edit == "remove":
        del steps[at]
    elif edit in ("insert", "print"):
        steps.insert(at, new_step(dice) if edit == "insert" else new_step(dice, ["print"]))
    else:
        values = {"word": "Tell", "name": f"w{steps[at]['key']}", "options": ", temperature: 0.5"}
        steps[at] = steps[at] | {edit: values[edit]}
    return edit


@pytest.mark.parametrize("seed", range(60))
async def test_no_edit_hands_an_outcome_to_another_call_or_repeats_an_effect(seed):
    dice = random.Random(seed)
    steps = [new_step(dice) for _ in range(5)] + [new_step(dice, ["ask"]), new_step(dice)]
    deploys = Deploys(render(steps))
    paid_before, paused = deploys.paid, await deploys.first("Ann")
    for _ in range(sum(step["kind"] == "ask" for step in steps[:5])):
        paused = await resume(deploys.first, paused)
    before, answered = list(steps), [step for step in steps[:5] if step["kind"] == "ask"]
    edits = [edit_at_random(dice, steps) for _ in range(dice.randint(1, 3))]
    # Removing one unnamed call and inserting another is, letter for letter, a rewording.
    replaced = {"insert", "remove"} <= set(edits)
    node = deploys.edited(render(before), render(steps))
    try:
        result = await resume(node, paused)
    except CheckpointError:
        is_harmless = len(edits) == 1 and edits[0] in ("word", "name", "options", "print")
        assert not is_harmless or any(step not in steps for step in answered)
        assert deploys.paid == []
        return
    while isinstance(result, Paused):
        result = await resume(node, result)
    for key, reply in result.data:
        assert f"<{key}>" in str(reply) or replaced
    paid = paid_before + deploys.paid
    assert sorted(paid) == sorted(step["key"] for step in steps if step["kind"] == "pay")
