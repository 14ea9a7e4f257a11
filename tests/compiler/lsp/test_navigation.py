"""Definition, references, symbols and semantic tokens."""

import pytest


def places(editor, locations):
    return sorted(
        (editor.name(each["uri"]), each["range"]["start"]["line"] + 1) for each in locations
    )


@pytest.mark.parametrize(
    ("line", "file", "number", "name"),
    [
        ("ref‸und(ticket)", "desk.agency", 10, "refund"),
        ("refund(ticket, dol‸lars: 1)", "desk.agency", 10, "dollars"),
        ("print(ticket.tit‸le)", "desk.agency", 4, "title"),
        ('refund({ tit‸le: "", priority: "low" })', "desk.agency", 4, "title"),
        ("const { prio‸rity: p } = ticket", "desk.agency", 5, "priority"),
        ('raise desk::re‸fund("")', "desk.agency", 8, "desk::refund"),
        ('print("😀"); const a = 1; print(‸a', "main.agency", 5, "a"),
        ("find_‸order(1)", "orders.py", 12, "find_order"),
        ("find_order(1).to‸tal", "orders.py", 9, "total"),
        ("sh‸ip(1)", "shipping.py", 1, "ship"),
    ],
)
def test_definition(editor, in_main, line, file, number, name):
    (found,) = editor.ask("definition", in_main(line))
    assert places(editor, [found]) == [(file, number)]
    assert editor.covered(file, found["range"]) == name


def test_definition_in_the_library_and_of_a_file(editor, in_main):
    (found,) = editor.ask("definition", in_main("sort‸By([], print)"))
    assert editor.covered(editor.name(found["uri"]), found["range"]) == "sort_by"
    found = editor.ask("definition", 'import { refund } from "./de‸sk.agency"')
    assert places(editor, found) == [("desk.agency", 1)]


def test_references_reach_closed_files_through_aliases_and_namespaces(editor, in_main):
    text = in_main("ref‸und(ticket)", "map([1], \\refund -> refund)")
    found = places(editor, editor.ask("references", text, context={"includeDeclaration": False}))
    assert found == [
        *[("main.agency", 1), ("main.agency", 5), *[("sub/again.agency", 1)] * 3],
        *[*[("sub/user.agency", 1)] * 2, *[("sub/user.agency", 5)] * 3],
    ]


def test_symbols(editor):
    found = editor.ask("documentSymbol", editor.text("desk.agency") + "const a = = 1\nlet b = 1")
    assert [each["name"] for each in found] == ["Ticket", "desk::refund", "refund", "private", "b"]
    assert [each["name"] for each in found[0]["children"]] == ["title", "priority"]
    found = editor.request("workspace/symbol", {"query": "BOT"})
    assert places(editor, [each["location"] for each in found]) == [("sub/user.agency", 4)]


def test_semantic_tokens(editor):
    text = 'type T = { a: string }\ndef f(p: T) { const v = "😀" + p.a.trim()\n  return f(p: v) }'
    data = editor.ask("semanticTokens/full", text)["data"]
    types = editor.capabilities["semanticTokensProvider"]["legend"]["tokenTypes"]
    line = column = 0
    found = []
    for down, across, length, type, _ in zip(*[iter(data)] * 5, strict=True):
        line, column = line + down, across + column * (not down)
        start, end = ({"line": line, "character": column + more} for more in (0, length))
        found.append(f"{editor.covered('main.agency', {'start': start, 'end': end})}:{types[type]}")
    assert " ".join(found) == (
        "T:type a:property string:type f:function p:parameter T:type v:variable p:parameter "
        "a:property trim:method f:function p:parameter v:variable"
    )
