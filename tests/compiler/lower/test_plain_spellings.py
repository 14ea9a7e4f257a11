"""Generated code leaves out helpers and names only where the meaning stays the same."""

from contextlib import nullcontext
from datetime import date

import pytest

from agency_runtime import RunFailed, approve
from agency_runtime.testing import FunctionModel
from agencyc.build import MemoryBuild, build
from agencyc.config import Config
from agencyc.pipeline import compile_sources
from tests.support.programs import load, write

PRELUDE = """
type User = { name: string, tags: string[] }
type Pet = { kind: string }
type Tally = { n: number }
static const TITLE = "Dr"
const LIMIT = 2
let seen: string[] = []
def greet(name: string): string { return "Hi ${name}" }
def sloppy(word: string): string { return "<${word}>" }
def broken(): string { return failure("no") }
def user(): User { return { name: "Ann", tags: ["a"] } }
def find(name: string): Result<User> {
  return if name == "" then failure("blank") else success(user())
}
def even(n: number!): Result<number> { return success(n) }
def nothing(): any { return null }
"""

CASES = {
    "proved": ('return greet("Ann")', "Hi Ann", 'f"Hi {name}"'),
    "fromAny": ("return sloppy(nothing())", "<null>", "<{to_text(word)}>"),
    "missing": (
        'const names = ["a"]\nreturn "${names[1]}!"',
        "null!",
        "{to_text(index(names, 1))}",
    ),
    "declared": ('const ann = user()\nreturn "${ann.name}!"', "Ann!", "{ann['name']:s}!"),
    "anyField": (
        'const pet: Pet = { kind: nothing() }\nreturn "${pet.kind}!"',
        "null!",
        "to_text(",
    ),
    "failed": (
        'const said = broken()\nreturn "${said}!" == JSON.stringify(said) + "!"',
        True,
        'f"{said}!"',
    ),
    "constants": ('return "${TITLE} ${LIMIT}"', "Dr 2", 'f"{TITLE} {LIMIT}"'),
    "firstValue": ('seen.push("a")\nreturn seen', ["a"], "seen = Global[list[str]]([])"),
    "oneCall": ('return fork(["a"]) as x { return greet("x") }', ["Hi x"], "block(lambda x:"),
    "results": (
        'return match (find("")) { success(found) => found.name\nfailure(why) => why }',
        "blank",
        "case Failure(why):",
    ),
    "noArm": ('return match (greet("x")) { "a" => 1\n"b" => 2 }', None, 'case "b":'),
    "invalid": ("return isFailure(even(nothing()))", True, "n = await validated(n, float)"),
    "parts": ("const { name, tags } = user()\nreturn [name, tags]", ["Ann", ["a"]], '["tags"]'),
    "pairs": (
        "let all = []\nfor ([a, b] in [[1, 2, 3], [4]]) { all.push([b, a]) }\nreturn all",
        [[2, 1], [None, 4]],
        "for a, b in unpack_each(",
    ),
    "counted": (
        "const all: Tally[] = [{ n: 1 }, { n: 5 }]\nall[0].n += all[1].n++\n"
        "all[1].n *= 2\nreturn all",
        [{"n": 6}, {"n": 12}],
        'tally["n"] = multiply(tally["n"], 2)',
    ),
    "queuesOfArms": (
        "parallel {\nconst near = range(3)\nconst far = [7, 8]\n}\n"
        "near.unshift(far.shift() ?? 0)\nreturn [near[0], near.length, far.length]",
        [7, 4, 1],
        "near.appendleft(",
    ),
    "tickOfPausedRuns": (
        "const first = LIMIT + 1\nlet all = []\nfor (i in range(first, 5)) { all.push(i) }\n"
        "return all",
        [3, 4],
        "range_(first, 5)",
    ),
    "frontOfQueue": (
        "const all: Tally[] = []\nconst none = all[0]\nall.unshift({ n: 1 })\nall[0].n += 1\n"
        "return [none, all.shift()]",
        [None, {"n": 2}],
        "peek(all",
    ),
    "laterName": (
        'const all = [match (k) { 1 => "a"\n_ => "b" } for k in [1, 2]]\nconst k = "c"\n'
        "return [all, k]",
        [["a", "b"], "c"],
        "for k_2 in",
    ),
    "unknown": ("return (user() as any).tags.map(\\tag -> [tag])", [["a"]], "lambda tag: [tag]"),
    "answered": (
        'handle { return [interrupt("Sure?")] } with (_) { return approve(7) }',
        [7],
        "handle(lambda _: approve(7))",
    ),
    "handler": (
        'handle { return [interrupt shop::ask("Sure?")] } with (it) { return approve(it.message) }',
        ["Sure?"],
        'it["message"]',
    ),
}
WRONG = {
    "pastTheEnd": (
        "const users = [user()]\nreturn users[1].name",
        r"Cannot read properties of null \(reading 'name'\)",
    ),
}
FIRST_CELL = "for (each in row) {\ncell = each\nbreak\n}"
SOURCE = PRELUDE + "\n".join(
    f"node {name}(): any {{\n{body}\n}}" for name, (body, *_) in (CASES | WRONG).items()
)


@pytest.fixture(scope="module")
def program():
    return load(SOURCE)


@pytest.fixture(scope="module")
def code():
    return compile_sources({"main.agency": SOURCE}).modules["main.agency"].code


@pytest.mark.parametrize("name", CASES)
def test_spelling_and_result(name, program, code):
    _, expected, spelling = CASES[name]
    assert spelling in code
    assert [getattr(program, name).sync().data for _ in range(2)] == [expected] * 2


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_annotation_is_an_error_in_agencys_words(name, program):
    with pytest.raises(RunFailed, match=WRONG[name][1]):
        getattr(program, name).sync()


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ('const labels: Record<string, string> = { a: "x" }', "labels.b"),
        ('const labels: Record<string, string> = { a: "x" }\nconst { b } = labels', "b"),
        ("const boxes = [box]\nconst last = boxes[4]", "last?.label"),
        ('let word: string\nif (box.label == "b") { word = "b" }', "word"),
        ("if (box.note == null) { return 0 }\nclear(box)", "box.note"),
        ('const row: string[] = []\nrow[1] = "a"\nlet cell = ""\n' + FIRST_CELL, "cell"),
        ('const row: string[] = []\ncopy(row, [])\nlet cell = ""\n' + FIRST_CELL, "cell"),
        ('put(box, "label")', "box.label"),
        ("""Object.assign(box, JSON.parse('{"label": null}'))""", "box.label"),
    ],
)
def test_a_null_that_the_checker_overlooks_is_written_as_null(code, value):
    helpers = {
        "clear": "def clear(box: Box) { box.note = null }",
        "copy": "def copy(row: string[], from: string[]) { row.push(from[3]) }",
        "put": 'def put(target: any, key: string) { target[key] = JSON.parse("null") }',
    }
    module = load(
        "type Box = { label: string, note: string | null }\n"
        + "".join(f"{text}\n" for name, text in helpers.items() if f"{name}(" in code)
        + 'node main() {\nconst box: Box = { label: "a", note: "b" }\n'
        + f'{code}\nreturn "<${{{value}}}>"\n}}'
    )
    assert module.main.sync().data == "<null>"


def test_a_field_that_another_module_spoils_is_an_error_in_agencys_words():
    module = load(
        """
        import { spoil } from "./other.agency"
        node main() {
          const box = { label: "a" }
          spoil(box)
          return "${box.label}!"
        }""",
        {"other.agency": "export def spoil(box: any) { box.label = 5 }"},
    )
    with pytest.raises(RunFailed, match="A value that is declared a string is a number"):
        module.main.sync()


def test_what_another_module_or_a_helper_gives_is_not_taken_for_a_string():
    module = load(
        """
        import { stamp } from "./helpers.py"
        import { greet, welcome } from "./other.agency"
        type Order = { day: string }
        node main(): string[] {
          const order: Order = { day: "never" }
          stamp(order)
          return ["${order.day}!", greet(null as any)]
        }
        node leave() { goto welcome(null as any) }
        """,
        {
            "helpers.py": "import datetime\ndef stamp(order): order['day'] = datetime.date.min",
            "other.agency": """
                export def greet(name: string): string { return "Hi ${name}" }
                export node welcome(name: string): string { return "Hi ${name}" }""",
        },
    )
    assert module.main.sync().data == [f"{date.min}!", "Hi null"]
    with pytest.raises(RunFailed, match="'name' of welcome must be a string, not null"):
        module.leave.sync()


def test_a_lambda_is_a_block_to_the_library_and_to_python():
    module = load(
        """
        import { walk } from "std::markdown"
        import { twice, later } from "./helpers.py"
        def visit(each: any): any { return walk([{ type: "text", content: "a" }], each) }
        node main(): any {
          const doubled = [twice(\\x -> x * 2), later(\\x -> x + 1)]
          return [doubled, visit(\\part -> ({ ...part, content: "b" }))[0].content]
        }""",
        {"helpers.py": "def twice(f): return f(f(1))\nasync def later(f): return await f(1)"},
    )
    assert module.main.sync().data == [[4, 2], "b"]


TALK = """
node main(topic: string): string[] {
  const plan = llm("Plann ${topic}.")
  const title = llm("Name it.")
  const free = llm(topic)
  interrupt("Go on?")
  return [plan, title, free]
}"""


def in_memory(source, folder):
    write(folder, {"main.agency": source})
    return MemoryBuild(folder / "main.agency", Config()).load_node("main")


def built(source, _):
    return nullcontext(load(source).main)


@pytest.mark.anyio
@pytest.mark.parametrize("route", [in_memory, built])
async def test_a_reworded_prompt_is_recognized_with_no_table_in_the_module(route, tmp_path):
    code = compile_sources({"talk.agency": TALK}).modules["talk.agency"].code
    assert "site=" not in code
    assert "prompts" not in code
    model = FunctionModel(lambda request: f"re: {request.messages[-1]['content']}")
    with route(TALK, tmp_path) as main:
        paused = await main.with_options(model=model)("tea")
    with route(TALK.replace("Plann", "Plan").replace("Name it", "Title it"), tmp_path) as main:
        resumed = await main.with_options(model=model).resume(paused.checkpoint, [approve()])
    assert resumed.data == ["re: Plann tea.", "re: Name it.", "re: tea"]


def test_a_rebuild_keeps_the_prompts_of_the_modules_that_it_leaves_alone(tmp_path):
    write(tmp_path / "src", {"talk.agency": TALK, "other.agency": "node main() { return 1 }"})
    build(tmp_path / "src", tmp_path / "out", Config())
    before = (tmp_path / "out" / "_prompts.py").read_text()
    write(tmp_path / "src", {"other.agency": "node main() { return 2 }"})
    assert build(tmp_path / "src", tmp_path / "out", Config()).compiled == ["other.agency"]
    assert "main.plan" in before
    assert (tmp_path / "out" / "_prompts.py").read_text() == before
