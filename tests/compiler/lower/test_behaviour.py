"""Corners where the obvious Python would do something else."""

import re

import pytest

from agency_runtime import RunFailed, approve
from agencyc.pipeline import compile_sources
from tests.support.programs import load

HELPERS = """
let log: any[] = []
def id(x: any): any { return x }
def note(x: any): any {
  log.push(x)
  return x
}
def ask(x: any): any { return interrupt("?", { x: x }) }
"""

CASES = {
    "an operand is read before a later one changes it": (
        "let x = 1\nreturn [x + match (1) { _ => { x = 10\n return 1 } }, x]",
        [2, 10],
    ),
    "a spread is taken before a later item changes it": (
        "const xs = [1]\nreturn [...xs, match (1) { _ => xs.push(2) }]",
        [1, 2],
    ),
    "a target is evaluated once, and first": (
        'const o: any = { a: 1 }\nnote(o)[note("a")] += note(2)\nreturn [o, log.length, log[1]]',
        [{"a": 3}, 3, "a"],
    ),
    "a loop's test runs its statements each time": (
        "let n = 0\nwhile (n++ < 3) { if (n == 2) { continue }\n note(n) }\nreturn [n, log]",
        [4, [1, 3]],
    ),
    "a later test runs only if it is reached": (
        "if (note(1)) { note(2) } else if (note(3) is [a]) { note(a) }\nreturn log",
        [1, 2],
    ),
    "a fallback runs only for a failure": (
        'return [success(1) catch note(2), failure("x") catch match (3) { _ => note(3) }, log]',
        [1, 3, [3]],
    ),
    "break in a match arm leaves the loop": (
        """for (x in [1, 2, 3]) {
          const y = match (x) { 2 => { break }, _ => { if (x == 1) { return "one" }\n return "" } }
          note(y)
        }
        return log""",
        ["one"],
    ),
    "return in a match statement leaves only the arm": (
        'match (1) { _ => { if (id(true)) { return }\n note("no") } }\nreturn log',
        [],
    ),
    "an arm can return another match": (
        """const y = match (1) { _ => {
          for (x in [1, 2]) {
            return match (x) { 1 => { if (id(1)) { return "a" }\n return "b" }, _ => "c" }
          }
          return "d"
        } }
        return y""",
        "a",
    ),
    "an arm's binder hides a variable without changing it": (
        "const x = 1\nreturn [x, match ([2]) { [x] => x, _ => 0 }, [x for x in [3]], x]",
        [1, 2, [3], 1],
    ),
    "a binder can replace the value that it came from": (
        "let x: any = { x: 1, y: 2 }\nif (x is { x, y }) { return [x, y] }",
        [1, 2],
    ),
    "destructuring can replace its own source": (
        "let x: any = { x: 1, y: 2 }\nlet { x, y } = x\nreturn [x, y]",
        [1, 2],
    ),
    "true is not 1 in a pattern": ("return match (id(true)) { 1 => 1, _ => 2 }", 2),
    "a comprehension's blocks keep their own items": (
        "const blocks = [id(\\ -> x) for x in [1, 2]]\nreturn [each() for each in blocks]",
        [1, 2],
    ),
    "each branch has what the filter bound for its item": (
        "return fork [v + i for r, i in [success(1), 5, success(10)] if r is success(v)]",
        [1, 12],
    ),
    "a pipe's stage can be a method or a field": (
        """const o = { twice: id(\\x -> x * 2) }
        const pushed = "[1]" |> schema(number[]).parseJSON |> log.push
        return [pushed.value, (2 |> o.twice).value]""",
        [1, 4],
    ),
    "nested comprehensions can use one name": (
        "return [[x + 1 for x in x] for x in [[1], [2, 3]]]",
        [[2], [3, 4]],
    ),
    "try catches an error in the arguments": (
        "for (i in range(2)) { note(isFailure(try id(id(null).a[i]))) }\nreturn log",
        [True, True],
    ),
    "a counted loop agrees with the array": (
        """for (n in [2.5, -1, null, "2"]) {
          const seen: any[] = []
          for (i in range(id(n))) { seen.push(i) }
          note(seen.join() == range(id(n)).join())
        }
        return log""",
        [True] * 4,
    ),
    "a counted loop makes no array": ("for (i in range(2 ** 50)) { return i }", 0),
    "a sum rounds past 2^53": (
        "let n = 9007199254740991\nn += 1\nn += 1\nn++\nreturn n == 9007199254740992",
        True,
    ),
    "a sum in a loop rounds too": (
        """let total = 9007199254740990
        for (i in range(4)) { total += i - i + 1 }
        return total == 2 ** 53""",
        True,
    ),
    "appending in a loop converts both sides": (
        """let a = ""
        let b = id([1, 2])
        let c = id(1)
        for (x in [null, 1.0]) {
          a = a + x + ","
          b = "${b}${x}"
          c += x
        }
        return [a, b, c]""",
        ["null,1,", "1,2null1", 2],
    ),
    "a string is read before what is appended changes it": (
        """let s = "a"
        for (i in range(2)) { s += match (i) { _ => { s = "lost"\n return i } } }
        return s""",
        "a01",
    ),
    "negative zero keeps its sign": ("return [1 / -0 < 0, 1 / (0 * -1) < 0]", [True, True]),
    "a repeated key keeps its place and its last value": (
        "return JSON.stringify({ a: note(1), b: 2, a: 3 }) + log",
        '{"a":3,"b":2}1',
    ),
    "concurrent handler calls have their own variables": (
        """const log: any[] = []
        handle { fork([30, 1]) as x { return ask(x) } } with (request) {
          const mine = request.data.x
          sleep(mine)
          log.push([mine, request.data.x])
          return approve()
        }
        return log""",
        [[1, 1], [30, 30]],
    ),
    "a rejection ends only its own parallel arm": (
        """handle { parallel {
          seq { interrupt("?")\n const [a] = [1] }
          const b = id(2)
        } } with reject
        return [a, b]""",
        [None, 2],
    ),
    "a function with no result can still fail": (
        'def quiet() { throw("x") }\n@const r = quiet()\nreturn isFailure(r)',
        True,
    ),
}


def program(body, directive=""):
    definitions, _, body = body.rpartition("@")
    return load(f"{directive}\n{HELPERS}{definitions}\nnode main() {{\n{body}\n}}")


@pytest.mark.parametrize("name", CASES)
def test_behaviour(name):
    body, expected = CASES[name]
    assert program(body, "// @tc-nocheck").main.sync().data == expected


@pytest.mark.parametrize(
    ("type", "expression", "value", "expected"),
    [
        ("string", '"${x}"', "null", "null"),
        ("string", '"${x}"', "[true]", "true"),
        ("boolean", "if x then 1 else 2", "[]", 1),
        ("number", "x == 1", "true", False),
        ("number", "x * 2", '"3"', 6),
        ("number", "x + 1", '"3"', "31"),
        ("string", "x + x", "[1]", "11"),
        ("string[]", "[c for c in x]", '"ab"', []),
    ],
)
def test_a_wrong_annotation_does_not_change_a_value(type, expression, value, expected):
    body = f"def f(x: {type}): any {{ return {expression} }}\n@return f(id({value}))"
    assert program(body).main.sync().data == expected


@pytest.mark.parametrize("expression", ["x.length", 'x.includes("a")'])
def test_a_wrong_annotation_may_be_an_error(expression):
    body = f"const x: string[] = id({{ a: 1 }})\nreturn {expression}"
    with pytest.raises(RunFailed):
        program(body).main.sync()


@pytest.mark.parametrize(
    "step", ["s += id(i)", 's = s + id(i) + "."', 's = "${s}${id(i)}"', "s = s + id(i)"]
)
@pytest.mark.parametrize("start", ['""', "start"])
def test_a_loop_appends_in_a_form_that_python_does_in_place(start, step):
    body = f"let s = {start}\nfor (i in range(3)) {{ {step} }}\nreturn s"
    source = f"{HELPERS}node main(start: string) {{\n{body}\n}}"
    code = compile_sources({"main.agency": source}).modules["main.agency"].code
    assert re.search(r"s \+= |s = (s|to_text\(s\)) \+ ", code)


@pytest.mark.parametrize("step", ["s += id(i)", "s = s + id(i)"])
def test_appending_never_extends_an_array_that_was_declared_a_string(step):
    body = f"let s: string = id(log)\nfor (i in range(2)) {{ {step} }}"
    with pytest.raises(RunFailed):
        program(body).main.sync()


def test_an_undefined_name_throws_when_it_is_reached():
    module = program("if (id(true)) { return nothing }", "// @tc-nocheck")
    with pytest.raises(RunFailed, match="nothing is not defined"):
        module.main.sync()


def test_a_failure_lists_only_the_arguments_that_were_given():
    module = load("""
        def f(items: any = [], size: number = 1) { return failure("no") }
        node main() {
          const indirect: any = f
          return [indirect([1]).args, indirect(size: 2).args, indirect.partial(size: 2)().args]
        }""")
    assert module.main.sync().data == [{"items": [1]}] + [{"size": 2}] * 2


def test_a_whole_sum_reaches_python_as_an_int():
    module = program("let total = 0\nfor (i in range(4)) { total += i }\nreturn total")
    total = module.main.sync().data
    assert (total, type(total)) == (6, int)


@pytest.mark.anyio
@pytest.mark.parametrize("step", ["fork([1, 2]) as x { return x }", "parallel { range(2) }"])
async def test_a_guard_stops_a_loop_that_branches_at_each_pass(step):
    main = load(
        f"""
        node main() {{
          let passes = 0
          handle {{
            guard(time: 10ms) {{
              while (passes < 20000) {{
                {step}
                passes += 1
              }}
            }}
          }} with reject
          interrupt("Go on?", {{ passes: passes }})
          return passes
        }}"""
    ).main
    paused = await main()
    resumed = await main.resume(paused.checkpoint, [approve()])
    assert resumed.data == paused.interrupts[0].data["passes"] < 20000
