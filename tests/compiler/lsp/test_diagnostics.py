"""Diagnostics as the text changes, and a server that nothing stops."""

from contextlib import suppress
from pathlib import Path

import pytest

from agencyc.lsp.workspace import Workspace
from fuzz.editing import check_questions
from tests.support.editor import Editor, Refused, position_of

PROGRAMS = [
    'import { refund as r } from "./desk.agency"\nnode m(t) {\n  /* é */ r({ t }, dollars: $1)\n}',
    'type T<A> = { a?: A[] }\ndef f(t: T<1>!) raises <a::b> {\n  """${1}😀"""\n  raise a::b("")\n}',
    "def g(x) {\n  return match (x) {\n    { a, ...b } if (a) => map(b, \\c -> c?.d)\n  }\n}",
]


def codes(diagnostics):
    return [each.get("code") for each in diagnostics if each["severity"] == 1]


def test_every_mistake_is_shown_where_it_is_with_its_hint(editor, in_main):
    found = editor.diagnostics(in_main("const a = = 1", 'print("😀é", ticket.titel, a)'))
    assert [editor.covered("main.agency", each["range"]) for each in found] == ["=", "titel"]
    assert found[1]["message"] == "`Ticket` has no `.titel`\ndid you mean `title`?"


def test_what_is_unused_is_greyed_out(editor):
    (found,) = editor.diagnostics('import { refund } from "./desk.agency"')
    assert (found["code"], found["severity"], found["tags"]) == ("AL0001", 4, [1])


def test_what_only_python_refuses_is_shown(editor):
    (found,) = editor.diagnostics("node main() {\n" + "while (true) {\n" * 21 + "}\n" * 22)
    assert "nested more deeply" in found["message"]


def test_unsaved_text_reaches_open_and_closed_importers(editor, in_main):
    assert codes(editor.diagnostics(in_main("return refund(ticket, dollars: 1)"))) == []
    editor.type("desk.agency", editor.text("desk.agency").replace("dollars: number =", "n: any ="))
    for name in ("main.agency", "sub/user.agency"):
        editor.wait_for(name, lambda found: codes(found["diagnostics"]) == ["AG6025"])
    editor.close("desk.agency")
    for name in ("main.agency", "sub/user.agency", "desk.agency"):
        editor.wait_for(name, lambda found: not codes(found["diagnostics"]))


def test_files_and_settings_that_change_on_disk_are_read_again(editor):
    folder, name = editor.root / "changing", "changing/a.agency"
    text = 'import { f } from "./new.py"\nf(1)'
    folder.mkdir()
    assert codes(editor.diagnostics(text, name)) == ["AG4009"]
    (folder / "new.py").write_text("def f(:")
    assert "new.py:1: " in editor.diagnostics(text, name)[0]["message"]
    (folder / "new.py").write_text("def f(): pass")
    assert len(codes(editor.diagnostics(text, name))) == 1
    (folder / "agency.json").write_text('{"typechecker": {"enabled": false}}')
    assert editor.diagnostics(text, name) == []
    (folder / "agency.json").write_text("{")
    assert "not valid JSON" in editor.diagnostics(text, name)[-1]["message"]


def test_an_import_cycle_is_checked_again_as_a_whole(editor):
    editor.type("b.agency", 'import { a } from "./a.agency"\nexport def b(): number { return a() }')
    text = 'import { b } from "./b.agency"\nexport def a() { print(b)\n return 1 }'
    assert codes(editor.diagnostics(text, "a.agency")) == []
    editor.type("a.agency", text.replace("1", '"one"'))
    editor.wait_for("b.agency", lambda found: codes(found["diagnostics"]) == ["AG2001"])


@pytest.mark.parametrize("codec", ["utf-16", "utf-8"])
def test_changes_to_part_of_a_line_count_columns_as_agreed(tmp_path, codec):
    editor = Editor(tmp_path, {"general": {"positionEncodings": [codec]}})
    text = '\ufeffprint("\u2028\f😀é", 1)\r\n'
    editor.type("a.agency", text)
    start, end = (position_of(text, text.index(e), codec.replace("16", "16-le")) for e in "1)")
    change = {"contentChanges": [{"range": {"start": start, "end": end}, "text": "x"}]}
    editor.notify("textDocument/didChange", editor.document("a.agency", version=99) | change)
    (found,) = editor.wait_for("a.agency", lambda found: found["version"] == 99)
    assert (found["code"], found["range"]) == ("AG4007", {"start": start, "end": end})
    assert editor.stop() == 0


def test_bad_input_stops_nothing(editor):
    editor.send(b"{not json")
    for method, params in [("nonsense", {}), ("textDocument/hover", {"position": 1})]:
        with suppress(Refused):
            editor.request(method, params)
    far = {"position": {"line": 99, "character": 99}}
    assert editor.request("textDocument/hover", editor.document("gone.agency") | far) is None
    for text in ("\0", "print(" * 30, "let a = " + "[" * 3000 + "]" * 3000, "\ud800"):
        editor.type("main.agency", " " + text)
        assert editor.request("textDocument/completion", editor.document("main.agency") | far)
        assert codes(editor.diagnostics(" " + text))
    untitled = {
        "uri": "untitled:Untitled-1",
        "languageId": "agency",
        "version": 1,
        "text": "prnt()",
    }
    editor.notify("textDocument/didOpen", {"textDocument": untitled})
    assert codes(editor.wait_for("Untitled-1", bool)) == ["AG4004"]


def test_every_prefix_over_the_wire(editor):
    for end in range(len(PROGRAMS[0]) + 1):
        text = PROGRAMS[0][:end] + "‸"
        assert "items" in editor.ask("completion", text)
        editor.ask("hover", text)
    assert codes(editor.diagnostics(PROGRAMS[0])) == ["AG2003"]


@pytest.mark.parametrize("program", PROGRAMS, ids=["calls", "types", "patterns"])
def test_every_question_has_an_answer_for_every_prefix(editor, program):
    workspace, file = Workspace([editor.root]), Path(editor.root, "typed.agency")
    for end in range(len(program) + 1):
        check_questions(workspace, file, program[:end], end)
        lines = program[:end].split("\n")
        end_of_text = len(lines), len(lines[-1]) + 1
        assert all(each.span[:2] <= end_of_text for each in workspace.analysis(file).diagnostics)
