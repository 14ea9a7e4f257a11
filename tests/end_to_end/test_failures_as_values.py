"""A failure used in place of a value ends the function, and one that is dropped is logged."""

import logging

import pytest

from agency_runtime import Failure, approve
from tests.support.programs import load

pytestmark = pytest.mark.anyio

SOURCES = """
type Verdict = { dangerous: boolean; score: number }

def flag(): boolean {
  raise app::ask("May I?")
  return true
}

def amount(): number {
  raise app::ask("May I?")
  return 1
}

def text(): string {
  raise app::ask("May I?")
  return "a"
}

def rows(): number[] {
  raise app::ask("May I?")
  return [1]
}

def judge(): Verdict {
  raise app::ask("May I?")
  return { dangerous: false, score: 1 }
}
"""

USES = [
    "if (flag()) { return 1 }",
    "const safe = flag()\nif (!safe) { return 1 }",
    "if (false) { return 1 } else if (flag()) { return 2 }",
    "while (flag()) { break }",
    "const x = if flag() then 1 else 2",
    "const x = flag() && true",
    "const x = flag() || true",
    "if (true && flag()) { return 1 }",
    "let x = flag()\nx &&= true",
    "let x = flag()\nx ||= true",
    "const x = match (1) { 1 if (flag()) => 1\n_ => 2 }",
    "const x = [i for i in [1] if flag()]",
    "const x = fork [i for i in [1] if flag()]",
    "const x = Boolean(flag())",
    "if (flag() != false) { return 1 }",
    "const safe = flag()\nif (false == safe) { return 1 }",
    "const x = match (flag()) { false => 1\n_ => 2 }",
    'if (!("banned" in judge())) { return 1 }',
    "const v = judge()\nif (!v.dangerous) { return 1 }",
    "if (judge().score < 0.5) { return 1 }",
    'const v = judge()\nif (v["dangerous"] != false) { return 1 }',
    "const l = fork([1]) as i { return judge() }\nfor (v in l) { if (!v.dangerous) { return 1 } }",
    *(f"const x = [1].{name}(\\i -> flag())" for name in ("filter", "find", "some", "every")),
    *(f"return {name}([1], \\i -> flag())" for name in ("filter", "exclude", "some", "every")),
    "const x = [1].map(\\i -> !flag())",
    "const x = [2, 1].sort(\\(a, b) -> amount())",
    "return sortBy([2, 1], \\i -> amount())",
    *(f"const x = amount() {sign} 2" for sign in ("+", "-", "*", "/", "%", "**", "<", ">=")),
    *(f"const x = 2.5 {sign} amount()" for sign in ("+", "-", "*", "/", "<=", ">")),
    "const x = amount() * 1.5",
    "const x = amount() + amount()",
    "const x = -amount()",
    "let x = amount()\nx++",
    "let x = 0\nfor (i in range(2)) { x += amount() }",
    "const x = Math.max(amount(), 1)",
    'const x = text() < "b"',
    "const x = text() =~ re/rejected/",
    "if (rows().length > 0) { return 1 }",
    "for (x in rows()) { return 1 }",
    "for (x, i in rows()) { return 1 }",
    "for (i in range(amount())) { return 1 }",
    "const x = [i for i in rows()]",
    "const x = fork(rows()) as i { return i }",
    "const x = race(rows()) as i { return i }",
    "const x = fork([1]) as i { return !flag() }",
    "const x = [...rows()]",
    "const [x] = rows()",
    "const x = { ...judge() }",
    "return guard(cost: $1) { return !flag() }",
]


@pytest.mark.parametrize("directive", ["", "// @tc-nocheck"], ids=["checked", "unchecked"])
async def test_using_a_failure_ends_the_function_with_it(directive):
    functions = "".join(
        f'def use{i}(): any {{\n{use}\nreturn "went on"\n}}\n' for i, use in enumerate(USES)
    )
    calls = ", ".join(f"use{i}()" for i in range(len(USES)))
    main = f"""node main() {{
      handle {{ return [{calls}] }} with (asked) {{ return reject("not you") }}
    }}"""
    source = f"{directive}\n{SOURCES}\n{functions}\n{main}"
    outcomes = (await load(source).main()).data
    wrong = {
        use: outcome
        for use, outcome in zip(USES, outcomes, strict=True)
        if outcome != Failure("not you", rejected=True)
    }
    assert wrong == {}


@pytest.mark.parametrize("directive", ["", "// @tc-nocheck"], ids=["checked", "unchecked"])
async def test_a_failure_is_an_object_where_its_type_says_result(directive):
    module = load(f"""{directive}
        def look(): Result<number> | null {{ return failure("none") }}
        def flag(): boolean {{ return failure("none") as any }}

        node main() {{
          const found = look()
          const safe = flag()
          return [!found, isFailure(found || 1), found && 2, safe == true, safe == null,
            isFailure(safe ?? 1), "${{safe}}" == "" + safe, safe catch 3]
        }}
    """)
    assert (await module.main()).data == [False, True, 2, False, False, True, True, 3]


async def test_a_declared_field_is_never_read_from_a_failure():
    uses = [
        "const bad = judge().dangerous",
        "const v = judge()\nconst bad = v.dangerous ?? false",
        "const v = judge()\nif (v.score != 1) { return 1 }",
        "const all = [judge()]\nconst bad = all[0].dangerous",
        "for (v in [judge()]) { if (!v.dangerous) { return 1 } }",
        "const box = { v: judge() }\nif (!box.v.dangerous) { return 1 }",
        "const all = fork([1]) as i { return judge() }\nconst x = all.some(\\v -> v.dangerous)",
    ]
    functions = "".join(f'def use{i}(): any {{\n{u}\nreturn "on"\n}}\n' for i, u in enumerate(uses))
    module = load(f"""{SOURCES}\n{functions}
        def lenient(): any {{
          const v = judge()
          const loose: any = v
          return [v?.score, loose.score, loose.error, v is {{ score: 1 }}]
        }}
        node main() {{
          handle {{ return [lenient(), {", ".join(f"use{i}()" for i in range(len(uses)))}] }}
          with (asked) {{ return reject("not you") }}
        }}
    """)
    lenient, *outcomes = (await module.main()).data
    assert lenient == [None, None, "not you", False]
    assert outcomes == [Failure("not you", rejected=True)] * len(uses)


async def test_a_refusal_is_not_a_yes(model_server):
    module = load("""
        node main(): Result<string> {
          const safe: boolean = llm("Is it safe?")
          if (safe) { return success("acted") }
          return success("declined")
        }
    """)
    model_server.script("No way.")
    assert "No way." in (await module.main()).data.error


async def test_a_handler_whose_test_fails_approves_nothing():
    module = load("""
        def allowed(): boolean { throw("the directory is down") }
        def pay(): string {
          raise app::pay("Pay?")
          return "paid"
        }

        node main(): any {
          handle { return pay() } with (asked) { if (allowed()) { return approve() } }
        }
    """)
    assert (await module.main()).data.error == "the directory is down"


async def test_a_discarded_failure_is_logged_with_its_line_once(caplog):
    module = load("""\
        def save(what: string): Result { return failure("cannot save ${what}") }

        node main() {
          save("one")
          try save("meant")
          const _ = save("meant")
          parallel {
            save("two")
          }
          raise app::wait("Go on?")
          save("three")
        }
    """)
    with caplog.at_level(logging.WARNING, "agency_runtime"):
        await module.main.resume((await module.main()).checkpoint, [approve()])
    assert caplog.messages == [
        f"main.agency:{line}: A failure was discarded: cannot save {what}"
        for line, what in ((4, "one"), (8, "two"), (11, "three"))
    ]
