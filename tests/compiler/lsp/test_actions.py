"""Quick fixes and formatting."""

import pytest


def body(*lines):
    return (
        "def f(a: { title: string }, b: string[] | null) {\n"
        + "".join(f"  {e}\n" for e in lines)
        + "}\n"
    )


FIXES = [
    (body('print("😀", a.titel)'), body('print("😀", a.title)')),
    (body("prnt(1)"), body("print(1)")),
    (body("return a.title.upper()"), body("return a.title.toUpperCase()")),
    (body("return True"), body("return true")),
    (body("x = 1", "return x"), body("let x = 1", "return x")),
    (body("const x = 1", "x = 2", "return x"), body("let x = 1", "x = 2", "return x")),
    (body("return b.length"), body("return b?.length")),
    (body("print(1", "return 1"), body("print(1)", "return 1")),
    (body("return a and b"), body("return a && b")),
    (body("# note"), body("// note")),
    (body("retrun a"), body("return a")),
    (body('write("a", "b")'), body('try write("a", "b")')),
    (
        body("if (a.title == 'x') {", "  print(1)", "return 1"),
        body("if (a.title == 'x') {", "  print(1)", "}", "return 1"),
    ),
    (
        body("return listThreads()"),
        'import { listThreads } from "std::thread"\n\n' + body("return listThreads()"),
    ),
    ("def f(a: str) { return a }", "def f(a: string) { return a }"),
    ('def f() raises <> { raise a::b("") }', 'def f() raises <a::b> { raise a::b("") }'),
    ("def f(): number { print(1) }", "def f(): number | null { print(1) }"),
    ("export const A = 1", "export static const A = 1"),
    (
        'import { refund } from "./desk"\nlet _a = refund',
        'import { refund } from "./desk.agency"\nlet _a = refund',
    ),
    ('import { Ticket } from "./desk.agency"\nprint(1)', "print(1)"),
    (body("const x = input()"), body("const _x = input()")),
]


def actions_for(editor, text, **context):
    diagnostic, *_ = editor.diagnostics(text)
    asked = {"range": diagnostic["range"], "context": {"diagnostics": [diagnostic], **context}}
    return editor.request("textDocument/codeAction", editor.document("main.agency") | asked)


@pytest.mark.parametrize(("before", "after"), FIXES)
def test_a_quick_fix_mends_the_file(editor, before, after):
    (action,) = actions_for(editor, before, only=["quickfix"])
    assert editor.after(action["edit"]) == {"main.agency": after}
    assert editor.diagnostics(after) == []


def test_a_fix_may_be_in_another_file(editor):
    (action,) = actions_for(editor, 'import { private } from "./desk.agency"\nprivate()')
    assert "\nexport def private()" in editor.after(action["edit"])["desk.agency"]


@pytest.mark.parametrize("kind", ["source.removeUnusedImports", "source.fixAll"])
def test_all_unused_imports_go_at_once(editor, kind):
    text = 'import { ship, Order } from "./orders.py"\nimport { print } from "std::index"\nprint(1)'
    (action,) = actions_for(editor, text, only=[kind])
    assert editor.after(action["edit"]) == {"main.agency": "print(1)"}


def test_formatting_keeps_line_ends_and_leaves_a_broken_file(editor):
    options = {"tabSize": 8, "insertSpaces": False}
    edits = editor.ask("formatting", 'def f( ){\r\nprint( "😀" )}', options=options)
    after = editor.after({"changes": {(editor.root / "main.agency").as_uri(): edits}})
    assert after == {"main.agency": 'def f() {\r\n  print("😀")\r\n}\r\n'}
    assert editor.ask("formatting", "def f( ){", options=options) == []
