import pytest

CASES = {
    "ref‸und(ticket)": [
        "def refund(ticket: Ticket, dollars: number = 5): Result<number>",
        "Pays money back.",
        "- `dollars`: How much",
        "**Raises** `desk::refund`",
    ],
    'll‸m("Settle it", tools: [refund])': ["llm(prompt, ...options): string", "`desk::refund`"],
    "ma‸p([ticket], \\t -> refund(t))": [
        "def map(arr: T[], func: (T) -> U): U[]",
        "`desk::refund`",
    ],
    'rea‸d("a.txt")': ["`std::read`"],
    'print("😀é", ticket.ti‸tle)': ["title: string", "What it is called"],
    "const cou‸nt = ticket.title.length": ["const count: number"],
    "const other: Tick‸et = ticket": ["type Ticket = {", "A customer's request."],
    "refund(ticket, doll‸ars: 1)": ["dollars: number", "How much"],
    "ticket.title.tr‸im()": ["trim(): string"],
    "find_o‸rder(1)": [
        "def find_order(number: number, archived?: boolean): Order",
        "Look an order up.",
    ],
    "find_order(1).tot‸al": ["total: number"],
    'raise desk::ref‸und("?", { dollars: 1 })': ["effect desk::refund { dollars: number }"],
    'llm("?", maxTo‸kens: 1)': ["maxTokens?: number"],
    "const a = = 1\n  print(tick‸et": ["ticket: Ticket"],
}


@pytest.mark.parametrize("line", CASES)
def test_hover(editor, in_main, line):
    shown = editor.ask("hover", in_main(line))["contents"]["value"]
    assert [each for each in CASES[line] if each not in shown] == [], shown


def test_its_range_is_the_name_and_there_is_none_between_names(editor, in_main):
    found = editor.ask("hover", in_main('print("😀😀", ‸ticket)'))
    assert editor.covered("main.agency", found["range"]) == "ticket"
    assert editor.ask("hover", in_main("print(1, ‸ 2)")) is None


@pytest.mark.parametrize(
    ("line", "active"),
    [
        ("refund(‸", "ticket: Ticket"),
        ("refund(ticket, ‸)", "dollars: number = 5"),
        ("refund(ticket, 1‸", "dollars: number = 5"),
        ("print(refund(dollars: ‸", "dollars: number = 5"),
        ('llm("a, b", temperature: ‸', "temperature?: number"),
        ('llm("a, ‸', "prompt"),
        ("find_order(1, archived: ‸", "archived?: boolean"),
        ("if (ticket.title.slice(0, ‸", "end?: number"),
    ],
)
def test_signature_help(editor, in_main, line, active):
    found = editor.ask("signatureHelp", in_main(line, "return 1"))
    assert found["signatures"][0]["parameters"][found["activeParameter"]]["label"] == active
