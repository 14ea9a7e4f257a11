"""Mistakes that take more than one step to see. Each gives exactly the codes listed."""

import pytest

PRELUDE = """
type Shape = { kind: "circle", r: number } | { kind: "square", side: number }
type User = { name: string, age?: number }
effect app::send { to: string }
def maybe(): string | null { return null }
def half(n: number): Result<number> { return success(n / 2) }
def text(s: string) { print(s) }
def inferred() { return { total: 1 } }
def send() { raise app::send("ok?", { to: "a" }) }
"""

CASES = [
    ("AG2008", "let s = maybe()\n if (s != null) { s = maybe()\n s.trim() }"),
    ("AG2008", "const s = maybe()\n if (s != null) { print(s) }\n s.trim()"),
    ("AG2008", "const s = maybe()\n if (s != null || user.age == 1) { s.trim() }"),
    ("AG2008", 'let s: string | null = null\n for (i in range(2)) { s = "a" }\n s.trim()'),
    ("AG2008", 'if (shape.kind == "circle") { print(1) }\n print(shape.r)'),
    ("AG2008", "print([user].find(\\u -> u.age == 1).name)"),
    ("AG2011", 'if (shape.kind == "circle") { print(shape.side) }'),
    ("AG2011", "print(inferred().totl)"),
    ("AG2011", "[user].map(\\u -> u.nmae)"),
    ("AG2011", "fork([user]) as u { return u.nmae }"),
    ("AG2011", "const { name, height } = user"),
    ("AG2011", 'user.nmae = "a"'),
    ("AG2011", "print(half(2).toFixed(1))"),
    ("AG2011", 'type P = Pick<User, "nmae">'),
    ("AG2011", 'type P = User["nmae"]'),
    ("AG2011", 'handle { send() } with (i) { if (i.effect == "app::send") { i.data.too } }'),
    ("AG2011", "handle { send() } with (i) { match (i) { app::send({ data }) => data.too } }"),
    ("AG2009", "const r = half(2)\n if (isFailure(r)) { print(r.value) }"),
    ("AG2009", "const u: User! = user\n print(u.value)"),
    ("AG2009", "print(guard(time: 1s) { return 1 }.value)"),
    ("AG2001", 'const c: Record<"a" | "b", number> = { a: 1 }'),
    ("AG2001", "const u: Required<User> = user"),
    ("AG2001", 'const k: keyof User = "height"'),
    ("AG2001", 'const r: Result<number> = success("a")'),
    ("AG2001", 'const n: number = match (user.age) { 1 => "one"\n _ => 0 }'),
    ("AG2001", "const names: string[] = [u.name.length for u in [user]]"),
    ("AG2001", "const f: (number) -> any = text"),
    ("AG2003", 'const us: User[] = [{ name: "a", aeg: 1 }]'),
    ("AG2003", 'const s: Shape = { kind: "circle", r: 1, colour: "red" }'),
    ("AG2003", 'llm("a", { thinking: { enabled: true, budget: 1 } })'),
    ("AG2005", "user.name = 1"),
    ("AG2005", 'let n = 0\n n += "a"'),
    ("AG2002", "if (half(2)) { print(1) }"),
    ("AG5002", 'match (shape) { { kind: "circle" } => 1 }'),
    ("AG5002", "match (half(2)) { success(v) if (v > 0) => 1\n failure(e) => 2 }"),
    ("AG5002", "match (user.age == 1) { true => 1 }"),
    ("AG6019", "text(half(2))"),
    ("AG6019", "text(half(2) catch 0)"),
    ("AG6019", 'sleep("1s")'),
    ("AG2001", 'type Above(low: number) = number\n const n: Above("1")! = 2'),
    ("AG2011", "print(Math.flor(1.5))"),
    ("AG2011", "print(Number.MAX_INT)"),
    ("AG6036", 'return "a" + llm("b")\n finalize { return "a" }'),
    ("AG6036", "const ask = maybe\n return [ask()]\n finalize { return [] }"),
    ("AG6016", "half.partial(n: 1)(2)"),
    ("AG2001 AG6019", 'const n: number = "a"\n text(1)'),
    ("AG4007", "const x = missing\n text(x.a.b + 1)\n x.c()"),
    ("AG1006", "const x: Missing = 1\n text(x.a)"),
    ("AG2011", "const x = user.nmae\n half(x)\n text(x.y)"),
]


def codes(compilation):
    return " ".join(each.code for each in compilation.diagnostics if each.is_error)


@pytest.mark.parametrize(("expected", "body"), CASES)
def test_a_mistake_is_reported_once(expected, body, analyse):
    program = f"{PRELUDE}def subject(user: User, shape: Shape) {{\n{body}\n}}"
    assert codes(analyse(program)) == expected


@pytest.mark.parametrize(
    "body",
    [
        "relay()",
        "fork([1]) as i { send() }",
        "guard(cost: $1) { 1 }",
        'llm("a", { tools: [send] })',
        "const later = send\n later()",
        '"a" |> read',
    ],
)
def test_an_effect_counts_however_it_is_reached(body, analyse):
    program = f"{PRELUDE}def relay() {{ send() }}\ndef quiet() raises <> {{\n{body}\n}}"
    assert codes(analyse(program)) == "AG3013"


def test_a_draft_must_fit_the_return_type(analyse):
    assert codes(analyse('def f(): number { saveDraft("a")\n return 1 }')) == "AG2001"


def test_finalize_may_run_before_a_variable_is_set(analyse):
    program = """
        def f(): number {
          const reply = llm("a")
          return 1
          finalize { return reply.length }
        }"""
    assert codes(analyse(program)) == "AG2008"


def test_types_cross_modules(analyse_files):
    sources = {
        "main.agency": 'import { load } from "./users.agency"\nprint(load().nmae)',
        "users.agency": 'export def load() { const u: { name: string } = llm("a")\n return u }',
    }
    assert codes(analyse_files(sources)) == "AG2011"


NO_RETURN = "def f(): number { print(1) }"
UNTESTED = "def f(r: Result) { return r.value }"
PARTIAL_MATCH = "def f(b: boolean) { match (b) { true => 1 } }"


@pytest.mark.parametrize(
    ("program", "setting"),
    [
        (NO_RETURN, "definiteReturns"),
        (UNTESTED, "strictMemberAccess"),
        (PARTIAL_MATCH, "matchExhaustiveness"),
    ],
)
@pytest.mark.parametrize(
    ("level", "severities"), [("error", ["error"]), ("warn", ["warning"]), ("silent", [])]
)
def test_a_setting_chooses_the_level(program, setting, level, severities, analyse):
    found = analyse(program, **{setting: level}).diagnostics
    assert [each.severity for each in found] == severities


def test_checking_can_be_softened_or_switched_off(analyse):
    assert [each.severity for each in analyse(NO_RETURN, strict=False).diagnostics] == ["warning"]
    assert analyse(NO_RETURN, enabled=False).diagnostics == []


@pytest.mark.parametrize(
    "body",
    [
        "send.preapprove()()",
        'llm("a", tools: [send.preapprove()])',
        "handle { print(1) } with (request) { send() }",
        "handle { print(1) } with sends",
    ],
)
def test_an_effect_that_cannot_pause_still_counts_for_raises_but_not_for_a_callback(body, analyse):
    prelude = f"{PRELUDE}def sends(request: any) {{ send() }}\n"
    assert codes(analyse(f"{prelude}def subject() raises <> {{ {body} }}")) == "AG3013"
    assert codes(analyse(f'{prelude}callback("onNodeEnd") as event {{ {body} }}')) == ""
