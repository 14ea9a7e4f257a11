import pytest

from agencyc.diagnostics import render_all
from agencyc.pipeline import resolve_program
from agencyc.resolve import Loader

OTHER_FILES = {
    "lib.agency": "export def shared() { return 1 }\ndef secret() { return 2 }",
    "other.agency": "export def shared() { return 3 }",
    "helper.py": "def lookup(): ...",
    "broken.py": "def (",
}


def diagnostics(source, **options):
    files = OTHER_FILES | {"main.agency": source}
    loader = Loader(files.get, is_installed=lambda name: name == "urllib.parse")
    return resolve_program(["main.agency"], loader, options=options).diagnostics


def in_node(body):
    return f"node main() {{\n{body}\n}}"


MISTAKES = [
    (in_node("const total = 1\nprint(totl)"), "AG4007", "did you mean `total`?"),
    (in_node("prnt(1)"), "AG4004", "did you mean `print`?"),
    (in_node("x = 1"), "AG4007", "let x"),
    (in_node("print(None)"), "AG4007", "write `null`"),
    (in_node("listThreads()"), "AG4004", 'from "std::thread"'),
    (in_node("const x = 1\nx += 1"), "AG4005", "constant `x`"),
    (in_node("const x: strng = 1"), "AG1006", "did you mean `string`?"),
    (in_node("const x: Box<number> = 1"), "AG1009", "`Box`"),
    (in_node("const x = 1 is thing"), "AG1013", "not a type"),
    (in_node('const x = 1\ncallback("onNodeEnd") as d { print(x) }'), "AG4007", "sees globals"),
    (in_node("break"), None, "outside a loop"),
    (in_node("for (x in []) { map([]) as y { continue } }"), None, "outside a loop"),
    (in_node("main()"), None, "goto main"),
    (in_node("goto print()"), None, "needs a node"),
    (in_node("print = 1"), None, "not a variable"),
    (in_node("let __x = 1"), None, "two underscores"),
    (in_node('thread(continue: "t1", session: "s") { }'), None, "mutually exclusive"),
    (in_node('subthread(session: "s") { }'), None, "subthread cannot take"),
    (in_node('thread(lable: "s") { }'), "AG6012", "did you mean `label`?"),
    (in_node("parallel { if (true) { } }"), None, "arm of `parallel`"),
    (in_node("parallel { const a = print(1)\nprint(a) }"), None, "another arm"),
    (in_node("parallel { seq { destructive { } } }"), None, "inside `parallel`"),
    (in_node("finalize { return 1 }"), "AG6035", "node cannot"),
    (in_node("range(start: 1, 2)"), "AG6024", "positional"),
    (in_node("range(start: 1, ...[2])"), "AG6023", "spread"),
    ("node a() { }\ndef f() { goto a() }", None, "only a node"),
    ("node a() { }\ndef f() { return a() }", None, "only a node"),
    ("def f() { }\ndef f() { }", None, "already defined"),
    ("def f(a, a) { }", None, "already defined"),
    ("def f(a) { let a = 1 }", "AG4012", "already a parameter"),
    ("def f(a = 1, b) { }", "AG6039", "needs a default"),
    ('def f(a) { """Uses ${a}.""" }', "AG6002", "docstring"),
    ("def success() { }", "AG4002", "built in"),
    ("def interrupt() { }", "AG4002", "built in"),
    ("type Result = number", "AG4003", "built-in type"),
    ("type Pair<A = number, B> = A | B", "AG1001", "must come before"),
    ("def f() { finalize { }\nfinalize { } }", "AG6032", "only one"),
    ("def f() { if (true) { finalize { } } }", "AG6033", "inside an `if`"),
    ("def f() { finalize { saveDraft(1) } }", "AG6034", "no effect"),
    ("def f(d) { finalize as d { } }", "AG6037", "already a variable"),
    ("saveDraft(1)", "AG6031", "needs a function"),
    ("if (true) { }", "AG3017", "top level"),
    ("handle { } with approve", "AG3018", "top level"),
    ('const a = llm("hi")', None, "threads are not available"),
    ("thread { }", "AG3017", "threads are not available"),
    ('import { userMessage } from "std::thread"\nuserMessage("x")', None, "threads are not"),
    ("export const a = 1", "AG7001", "static const"),
    ('static const a = llm("hi")', "AG7002", "cannot call `llm`"),
    ('static const a = interrupt("hi")', "AG7003", "cannot interrupt"),
    ("static const a = 1\na = 2", "AG7004", "cannot change"),
    ("static const a = []\na.push(1)", "AG7005", "frozen"),
    ("const a = 1\nstatic const b = a", None, "cannot read the global"),
    ("type Above(n: number) = number\nconst a = 1\ntype B = Above(a)", "AG7007", "variable `a`"),
    ("static const a = f()\nstatic const b = a\ndef f() { return b }", None, "a -> b -> a"),
    ("const a = a", None, "circular"),
    ('import { shard } from "./lib.agency"', "AG4008", "did you mean `shared`?"),
    ('import { secret } from "./lib.agency"', "AG4010", "not exported"),
    ('import * as lib from "./lib.agency"\nconst a = lib.secret()', "AG4010", "not exported"),
    ('import node { shared } from "./lib.agency"', "AG4008", "not a node"),
    ('import test { secret } from "./lib.agency"', None, "only under `agencyc test`"),
    ('import { _advanceTime } from "std::date"', "AG4010", "import test"),
    ('import { x } from "./lib"', "AG4009", 'did you mean "./lib.agency"?'),
    ('import { x } from "./orders.js"', "AG4009", '"./orders.py"'),
    ('import { x } from "std::weather"', "AG4009", "not available"),
    ('import { x } from "std::thread"', "AG4008", "not available"),
    ('import { x } from "nanoid"', "AG4009", "installed Python module"),
    ('import { x } from "pkg::animals"', "AG4009", "index.agency"),
    ('import { lokup } from "./helper.py"', "AG4008", "did you mean `lookup`?"),
    ('import { x } from "./broken.py"', None, "invalid Python"),
    (
        'import { shared } from "./lib.agency"\nimport { shared } from "./other.agency"',
        None,
        "already imported",
    ),
]


@pytest.mark.parametrize(("source", "code", "words"), MISTAKES)
def test_a_mistake_gets_one_error(source, code, words):
    (found,) = diagnostics(source)
    assert found.is_error
    assert found.code == code
    assert words in f"{found.message}\n{found.hint}"


def test_the_errors_as_they_are_shown(snapshot):
    shown = (
        render_all(diagnostics(source), OTHER_FILES | {"main.agency": source})
        for source, _, _ in MISTAKES
    )
    assert "\n".join(shown) == snapshot


@pytest.mark.parametrize(
    "source",
    [
        'import { quote } from "urllib.parse"',
        'import { shared } from "./lib.agency"\nimport { shared } from "./lib.agency"',
        "let cache = load()\ndef load() { return cache ?? 1 }",
        "def f(a = 1, body: () -> number) { }",
        in_node("while (true) { thread { match (1) { 1 => break } } }"),
        in_node("parallel { const a = print(1)\nconst b = print(2) }\nprint(a, b)"),
        in_node("type Local = number\nconst x: Local = 1"),
        "// @tc-nocheck\n" + in_node("x = missing(y)"),
        in_node("// @tc-ignore AG4004\nmissing()"),
    ],
)
def test_what_is_allowed(source):
    assert diagnostics(source) == []


def test_a_directive_does_not_silence_what_cannot_run():
    (found,) = diagnostics('// @tc-nocheck\nimport { x } from "./gone.agency"')
    assert found.code == "AG4009"


def test_settings_lower_the_severity_of_undefined_names():
    source = in_node("missing()")
    assert [d.is_error for d in diagnostics(source, undefinedFunctions="warn")] == [False]
    assert [d.is_error for d in diagnostics(source, strict=False)] == [False]
    assert diagnostics(source, undefinedFunctions="silent") == []


def test_two_files_that_would_be_one_module():
    files = {"my-agent.agency": "", "my_agent.agency": ""}
    (found,) = resolve_program(files, Loader(files.get)).diagnostics
    assert "would both be the Python module `my_agent`" in found.message
