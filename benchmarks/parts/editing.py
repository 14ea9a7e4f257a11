"""The formatter and the language server, against the reference's stated figures."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.environments import install
from benchmarks.figures import OURS, REFERENCE, Row, Table, Target
from benchmarks.processes import WrongAnswer, time_agencyc
from benchmarks.projects import Project
from tests.support.editor import CURSOR, Editor

GOAL = "Goal"
LINE = "  const hours = "


def measure(repeats):
    with TemporaryDirectory() as name:
        project = Project(Path(name))
        project.generate(200)
        seconds = [time_agencyc("fmt", project.source, expect="triage199") for _ in range(repeats)]
        formatting = {OURS: [each * 1000 for each in seconds], REFERENCE: [3300]}
        rows = [Row("Format 200 files", "ms", formatting, [Target([REFERENCE], 1 / 3)])]
        editor = Editor(project.source, python=install("agencyc") / "python")
        try:
            rows += server_rows(editor, project, repeats * 3)
        finally:
            editor.stop()
    return [Table("Wall time", rows)]


def server_rows(editor, project, repeats):
    def row(work, measure, text, rival=None, stated=None, ratio=1):
        editor.diagnostics(text)
        samples = {OURS: [measure(editor, text, number) * 1000 for number in range(repeats)]}
        if rival is None:
            return Row(work, "ms", samples)
        return Row(work, "ms", samples | {rival: [stated]}, [Target([rival], ratio)])

    short = (project.source / "module199.agency").read_text()
    long, central = (project.long_module(each) for each in ([199, 150, 120], range(100, 200)))
    return [
        row(
            "From an edit to its diagnostic, in 80 lines", type_error, short, REFERENCE, 200, 1 / 5
        ),
        row("In 1,000 lines", type_error, long, REFERENCE, 590, 1 / 5),
        row("The same, for a syntax error", syntax_error, long, REFERENCE, 590, 1 / 5),
        row("The same, in a file that leads to all 200", type_error, central),
        row("Hover, in 1,000 lines", hover, long, GOAL, 30),
        row("Completing a name straight after an edit, in 1,000 lines", names, long, GOAL, 30),
        row("Completing a field", completion, long, GOAL, 30),
        row("The same, in a file that leads to all 200", completion, central),
    ]


def with_line(text, line):
    """`text` with one more line in a function near its middle."""
    middle = text.find(LINE, len(text) // 3)
    return f"{text[:middle]}  {line}\n{text[middle:]}"


def timed(ask, expect):
    # A typist's pause, in which the server finishes what the last edit began.
    time.sleep(0.25)
    started = time.perf_counter()
    answer = ask()
    seconds = time.perf_counter() - started
    if expect not in str(answer):
        raise WrongAnswer(f"the language server gave {answer!r:.300}, without {expect!r}")
    return seconds


def type_error(editor, text, number):
    changed = with_line(text, f"print(ticket.wrong{number})")
    return timed(lambda: editor.diagnostics(changed), f"wrong{number}")


def syntax_error(editor, text, number):
    changed = with_line(text, f"print(ticket.title, {number}")
    return timed(lambda: editor.diagnostics(changed), "expected `)`")


def hover(editor, text, number):
    where = editor.type("main.agency", with_line(text, f"ref{CURSOR}und1001('a', {number})"))
    params = editor.document("main.agency") | {"position": where}
    return timed(lambda: editor.request("textDocument/hover", params), "desk1001::refund")


def names(editor, text, number):
    changed = with_line(text, f"print({number}, ti{CURSOR}")
    return timed(lambda: editor.ask("completion", changed), "ticket")


def completion(editor, text, number):
    changed = with_line(text, f"print({number}, ticket.{CURSOR}")
    return timed(lambda: editor.ask("completion", changed), "priority")
