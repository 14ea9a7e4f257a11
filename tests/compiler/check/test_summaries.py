"""One summary of each function says what it raises, however the function that raises gets there."""

import pytest

PRELUDE = """
import { file, image, userMessage } from "std::thread"
import { generateImage } from "std::image"
import { setLlmOptions } from "std::llm"
import { join } from "std::path"

def refund(): string { raise app::refund("Refund?")
  return "done" }
def look(): string { return "seen" }
def pick(): () -> string { return refund }
def apply(f: any) { return f() }
def relay(f: any) { return apply(f) }
def same(f: any) { return f }
def later(f: any) { return \\ -> f() }
def add(list: any, f: any) { list.push(f) }
def size(list: any[]): number { return list.length }
def isFine(value: string): Result { refund()
  return success(value) }
@validate(isFine)
type Fine = string

const registry: any[] = []
const ops = { look: look, pay: refund }
def register(f: any) { registry.push(f) }
def elsewhere() { register(refund)
  return [apply(refund), same(refund), later(refund)] }
node pay() { return refund() }
"""

RAISING = [
    "const f = pick()\nreturn f()",
    "return pick()()",
    "let f: any = look\nf = refund\nreturn f()",
    "const f = if n > 1 then look else refund\nreturn f()",
    "const f = match (n) { 1 => refund\n_ => look }\nreturn f()",
    "return [look, refund][n]()",
    "return ops.pay()",
    'return ops["pay"]()',
    "const { pay } = ops\nreturn pay()",
    "const api = { get: refund }\nconst any: any = api\nreturn any.get()",
    "const o = { f: look }\no.f = refund\nreturn o.f()",
    "const o = { f: look }\nconst alias = o\nalias.f = refund\nreturn o.f()",
    'const m = new Map()\nm.set("a", refund)\nreturn m.get("a")()',
    "const list: any[] = []\nadd(list, refund)\nreturn list[0]()",
    "for (f in registry) { f() }",
    "return [f() for f in [refund]]",
    "return [refund].map(\\f -> f())",
    "return map([1], refund)",
    "return map([pick], \\f -> f())[0]()",
    "return fork([refund]) as f { return f() }",
    "return relay(refund)",
    "return same(refund)()",
    "return later(refund)()",
    "const g = apply\nreturn g(refund)",
    "return apply.partial(f: refund)()",
    "return refund.preapprove()()",
    "const f = guard(cost: $1) { return refund } catch look\nreturn f()",
    "const r = success(refund)\nif (r is success(f)) { return f() }",
    "return refund |> apply",
    'const tools = [pick()]\nreturn llm("Go", tools: tools)',
    'const options = { tools: registry }\nreturn llm("Go", options)',
    'setLlmOptions({ tools: [refund] })\nreturn llm("Go")',
    'callback("onFunctionStart", refund.preapprove())\nreturn look()',
    'const text: Fine! = "a"',
    "goto pay()",
]

QUIET = [
    "return pick()",
    "return apply(look)",
    "return relay(look)",
    "return same(look)()",
    "return later(look)()",
    "return later(refund)",
    "return size([refund])",
    "return ops.look()",
    "register(refund)",
    "const tools = [look]\ntools.push(refund)\nreturn tools.length",
    "const base = [look]\nconst more = [...base]\nmore.push(refund)\nreturn base[0]()",
    "return [refund].map(\\f -> f)",
    'return refund.describe("Refunds")',
    'return llm("Go", tools: [look])',
]


def summary(compilation, name):
    module = compilation.program.modules["main.agency"]
    return compilation.checked.summaries.of(module.declared.values[name])


def errors(compilation):
    return [f"{each.code}: {each.message}" for each in compilation.diagnostics if each.is_error]


@pytest.mark.parametrize("body", RAISING)
def test_an_effect_is_followed_through_values(body, analyse):
    program = f"{PRELUDE}node main(n: number) raises <std::guard> {{\n{body}\n}}"
    assert errors(analyse(program)) == [
        "AG3013: `main` raises `app::refund`, which its `raises` clause does not list"
    ]
    assert "app::refund" in summary(analyse(f"// @tc-nocheck\n{program}"), "main").effects


@pytest.mark.parametrize("body", QUIET)
def test_a_function_that_is_not_called_raises_nothing(body, analyse):
    assert errors(analyse(f"{PRELUDE}node main() raises <> {{\n{body}\n}}")) == []


def test_a_clause_covers_the_functions_that_callers_pass(analyse):
    program = f"{PRELUDE}def run(f: any) raises <> {{ return f() }}\ndef via(f: any) {{ run(f) }}\n"
    assert errors(analyse(f"{program}node main() {{ via(look) }}")) == []
    assert "`run` raises" in errors(analyse(f"{program}node main() {{ via(pick()) }}"))[0]


def test_what_a_callback_gave_is_only_data(analyse):
    program = f"""{PRELUDE}
        def total(rows: any) raises <> {{ return rows.map(\\row -> row.format()) }}
        node main(ids: any) {{
          return [total(ids.map(\\id -> refund())), total(map(ids, refund)), total(apply(refund))]
        }}"""
    assert errors(analyse(program)) == []


def test_a_tool_that_takes_data_is_not_charged_with_other_calls_arguments(analyse):
    program = f"""{PRELUDE}
        import {{ dumps }} from "json"
        type Order = {{ lines: string[] }}
        def save(order: Order) raises <> {{ return dumps(order) }}
        node main() {{ return llm("Go", tools: [save, apply.partial(f: refund)]) }}"""
    assert errors(analyse(program)) == []


def test_a_node_raises_what_guards_and_top_level_callbacks_do(analyse):
    program = f"""{PRELUDE}
        callback("onNodeStart") as event {{ try refund() with approve }}
        node main() {{ return guard(cost: $1) {{ return 1 }} }}"""
    assert summary(analyse(program), "main").effects == {"app::refund", "std::guard"}


def test_recursion_keeps_handled_effects_apart(analyse):
    compilation = analyse(f"""{PRELUDE}
        def outer(): any {{ return inner() with approve }}
        def inner(): any {{ return [refund(), outer()] }}""")
    assert summary(compilation, "outer").effects == {"app::refund"}
    assert summary(compilation, "outer").unhandled == set()
    assert summary(compilation, "inner").unhandled == {"app::refund"}


def test_purity_and_drafts(analyse):
    compilation = analyse("""
        def double(xs: number[]) { return map(xs, \\x -> Math.abs(x) * 2).join(",") }
        def twice() { return double([1]) }
        def prints() { print(1) }
        def rolls() { return Math.random() }
        def asks() { return llm("Why?") }
        def saves() { saveDraft(1) }
        def calls() { return saves() }
        def unknown(f: any) { return f() }""")
    names = compilation.program.modules["main.agency"].declared.values
    assert [name for name in names if summary(compilation, name).is_pure] == ["double", "twice"]
    drafting = [name for name in names if summary(compilation, name).may_draft]
    assert drafting == ["saves", "calls", "unknown"]


@pytest.mark.parametrize(
    ("body", "may_read"),
    [
        ("llm(text)", False),
        ('llm("${data}")', False),
        ('llm([text, image("a.png"), file("${__dirname}/a.pdf")])', False),
        ('const cat = image(join(__dirname, "cat.png"))\nllm([text, cat])', False),
        ('for (name in ["a", "b"]) { llm([image(name + ".png")]) }', False),
        ('llm([{ type: "file", source: { kind: "path", path: "a.txt" } }])', False),
        ("llm([image(text, base64: true)])", False),
        ('generateImage(text, images: ["a.png"])', False),
        ("llm(data)", True),
        ("llm([text, file(text)])", True),
        ('let name = "a"\nname = text\nllm([file(name)])', True),
        ('const all = ["a"]\nall.push(text)\nfor (name in all) { llm([file(name)]) }', True),
        ("const parts: any[] = [text]\nparts.push(data)\nllm(parts)", True),
        ("llm(text, messages: data)", True),
        ("userMessage(data)", True),
        ("generateImage(text, images: [text])", True),
    ],
)
def test_a_prompt_raises_only_if_data_may_choose_its_file(body, may_read, analyse):
    compilation = analyse(f"{PRELUDE}node main(text: string, data: any) {{\n{body}\n}}")
    assert errors(compilation) == []
    assert ("std::read" in summary(compilation, "main").effects) is may_read


@pytest.mark.parametrize(
    ("statement", "is_flagged"),
    [
        ("refund()", True),
        ("refund() with approve", True),
        ('write("a.txt", "")', True),
        ('isFine("a")', True),
        ("const f = pick()\nf()", True),
        ("match (1) { 1 => refund()\n_ => look() }", True),
        ("try refund()", False),
        ("const outcome = refund()", False),
        ("look()", False),
        ('llm("Go", tools: [refund])', False),
    ],
)
def test_discarding_a_call_that_may_fail_is_flagged(statement, is_flagged, analyse):
    program = f"{PRELUDE}node main() {{\n{statement}\n}}"
    first_line = PRELUDE.count("\n")
    found = [each.code for each in analyse(program).diagnostics if each.span.line > first_line]
    assert found == (["AG3024"] if is_flagged else [])
