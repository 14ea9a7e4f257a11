import re

import pytest

from tests.support.editor import Refused


def renamed(editor, text, name):
    return editor.after(editor.ask("rename", text, newName=name))


def test_a_function_is_renamed_in_every_file_and_its_aliases_stay(editor, in_main):
    files = renamed(editor, in_main("ref‸und(ticket)"), "pay")
    assert set(files) == {"main.agency", "desk.agency", "sub/again.agency", "sub/user.agency"}
    for name, text in files.items():
        assert text == re.sub(r"(?<!::)\brefund\b", "pay", editor.text(name))


def test_a_parameter_takes_its_named_arguments_and_its_docstring_along(editor, in_main):
    files = renamed(editor, in_main("refund(ticket, dol‸lars: 2)"), "amount")
    assert "refund(t, amount: 1)" in files["sub/user.agency"]
    assert "@param amount - " in files["desk.agency"]
    assert "{ dollars: amount })\n  return success(amount)" in files["desk.agency"]


def test_a_field_is_renamed_in_reads_literals_and_patterns(editor, in_main):
    lines = (
        "const { title } = ticket",
        'refund({ title, priority: "low" })',
        "print(ticket.ti‸tle)",
    )
    files = renamed(editor, in_main(*lines), "name")
    assert files["main.agency"] == in_main(
        "const { name as title } = ticket",
        'refund({ name: title, priority: "low" })',
        "print(ticket.name)",
    )
    assert '{ name: "é"' in files["sub/user.agency"] and "  name: string" in files["desk.agency"]


def test_a_variable_leaves_the_fields_of_its_name(editor, in_main):
    files = renamed(editor, in_main("const { title } = ticket", 'print("😀", { ti‸tle })'), "t")
    after = in_main("const { title as t } = ticket", 'print("😀", { title: t })')
    assert files == {"main.agency": after}


def test_an_alias_is_renamed_alone(editor):
    text = 'import { ship as send } from "./orders.py"\nconst a = se‸nd(1)'
    assert renamed(editor, text, "post") == {"main.agency": re.sub("se‸?nd", "post", text)}


@pytest.mark.parametrize(
    ("line", "name", "reason"),
    [
        ("pri‸nt(1)", "say", "not a name that this project"),
        ("find_‸order(1)", "find", "not a name that this project"),
        ("print(tic‸ket)", "two words", "is not a name"),
        ("print(tic‸ket)", "return", "would break main.agency"),
        ("ref‸und(ticket)", "private", "would break desk.agency"),
        ("const ‸a = 1\n  map([2], \\b -> a + b)", "b", "would be confused"),
        ("print(tic‸ket)\n  print(ticket +* 1)", "t", "mend the syntax error"),
    ],
)
def test_a_rename_that_would_change_the_program_is_refused(editor, in_main, line, name, reason):
    with pytest.raises(Refused, match=reason):
        renamed(editor, in_main(line), name)
