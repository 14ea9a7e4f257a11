import pytest

from tests.support.editor import edited

# What is offered, and after a minus what is not.
IN_A_NODE = {
    "ticket.‸": "title priority -refund",
    "const a = 1\n  ‸\n  const b = 2": "a ticket refund print llm return -b -private",
    "if (ticket.ti‸": "title",
    "for (x in [ticket]) { print(x.‸) }": "title",
    'print("😀 ${ticket.‸': "title",
    'print("😀 ${ticket.‸}")': "title",
    "ticket.title.‸": "trim length -push",
    "map([ticket], \\t -> t.‸": "priority",
    "refund(\n    ticket.‸\n  )": "title",
    "const a = = ticket.‸": "title",
    "const r = refund(ticket)\n  if (isSuccess(r)) { r.‸ }": "value -error",
    "refund(ticket, ‸": "dollars ticket",
    "refund(dollars: 1, ‸)": "ticket -dollars",
    'llm("?", ‸': "model tools temperature",
    'llm("?", { model: "m", ‸ })': "tools -model",
    'llm("?", thinking: { ‸': "enabled",
    "guard(‸": "cost time",
    "thread(‸) {}": "session",
    'const t: Ticket = { title: "a", ‸': "priority -title",
    "const { ‸ } = ticket": "title",
    "const t: ‸": "Ticket string Result -ticket",
    "raise ‸": "desk::refund std::read -ticket",
    "raise desk::‸": "desk::refund",
    'handle {} with (i) { if (i.effect == "‸': "desk::refund",
    'if (ticket.priority == "‸") {}': "low urgent",
    "Math.‸": "floor PI",
    "refund.‸": "partial",
    "find_order(1).‸": "total model_dump",
    "find_order(1, ‸": "archived",
    'print("tick‸")': "-ticket",
    "// tick‸": "-ticket",
}
IN_A_FILE = {
    'import { refund, ‸ } from "./desk.agency"': "Ticket -refund -private",
    'import { ‸ } from "./orders.py"': "find_order Order",
    'import { ‸ } from "std::thread"': "listThreads",
    'import { a } from "‸': "std::fs ./desk.agency ./orders.py ./sub/",
    'import { a } from "./sub/‸"': "./sub/user.agency -std::fs",
    'import * as desk from "./desk.agency"\nconst a = desk.‸': "refund",
    'import * as sh from "shutil"\nconst a = sh.‸': "copytree",
    'import * as os from "os"\nconst a = os.‸': "getcwd",
    'import { ‸ } from "math"': "sqrt",
    'import { refund } from "./desk.agency"\ndef f() raises <‸': "desk::refund",
    "def made() { return { a: 1 } }\ndef f() {\n  made().‸\n": "a",
    "‸": "def node import",
}


def offered(editor, text):
    return {each["label"]: each for each in editor.ask("completion", text)["items"]}


@pytest.mark.parametrize("case", [*IN_A_NODE, *IN_A_FILE])
def test_completion(editor, in_main, case):
    labels = offered(editor, in_main(case, "return 1") if case in IN_A_NODE else case)
    for word in (IN_A_NODE | IN_A_FILE)[case].split():
        assert (word.lstrip("-") in labels) != word.startswith("-"), (word, list(labels))


@pytest.mark.parametrize(
    ("line", "label", "after"),
    [
        ('print("😀", ticket.ti‸)', "title", 'print("😀", ticket.title)'),
        ("refund(ticket, do‸)", "dollars", "refund(ticket, dollars: )"),
        ("raise desk::r‸", "desk::refund", "raise desk::refund"),
    ],
)
def test_a_choice_replaces_what_was_typed(editor, in_main, line, label, after):
    edit = offered(editor, in_main(line))[label]["textEdit"]
    assert edited(editor.text("main.agency"), [edit]) == in_main(after)
