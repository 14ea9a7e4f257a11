"""Whole programs and what they give. The programs are in language/, after `=== title` lines.

A case says what `main` `returns`, as JSON, or a text with which the build is `refused`. It may
have the model's `replies` and the host's `answers`. Each of its files follows a `--- name` line.
"""

import json
import re
from pathlib import Path

import pytest

from agency_runtime import Paused, RunFailed, approve
from agency_runtime.testing import ScriptedModel
from agency_runtime.values import to_json
from agencyc.diagnostics import render_all
from agencyc.pipeline import compile_sources
from tests.support.programs import load


def sections(marker, text):
    """The text before the first marked line, and the text under each."""
    head, *parts = re.split(rf"(?m)^{marker} (.*)\n", text)
    return head, dict(zip(parts[::2], parts[1::2], strict=True))


def cases_with(key):
    for path in sorted(Path(__file__).with_name("language").glob("*.txt")):
        for title, text in sections("===", path.read_text(encoding="utf-8"))[1].items():
            head, files = sections("---", text)
            facts = dict(line.split(": ", 1) for line in head.splitlines())
            if key in facts:
                yield pytest.param(facts, files, id=f"{path.stem}: {title}")


@pytest.mark.parametrize("first_line", ["", "// @tc-nocheck\n"], ids=["typed", "untyped"])
@pytest.mark.parametrize(("facts", "files"), list(cases_with("returns")))
@pytest.mark.anyio
async def test_a_program_returns(facts, files, first_line):
    files = {
        name: first_line + text if name.endswith(".agency") else text
        for name, text in files.items()
    }
    model = ScriptedModel(json.loads(facts.get("replies", "[]")))
    main = load(files.pop("main.agency"), files).main.with_options(model=model, claim=False)
    answers = json.loads(facts.get("answers", "[]"))

    result = await main()
    while isinstance(result, Paused):
        verdicts = [approve(answers.pop(0)) for _ in result.interrupts]
        result = await main.resume(result.checkpoint, verdicts)

    assert to_json(result.data) == to_json(json.loads(facts["returns"]))
    assert answers == []


@pytest.mark.parametrize(("facts", "files"), list(cases_with("refused")))
def test_a_program_is_refused(facts, files):
    compilation = compile_sources(files)
    assert not compilation.ok
    assert facts["refused"] in render_all(compilation.diagnostics, files)


@pytest.mark.parametrize(
    ("source", "warning"),
    [
        ("node main() { for (x in new Date()) { print(x) } }", "`for` finds nothing in a `Date`"),
        ("node main() { const size = 1; size() }", "`size` is a `number`, so calling it throws"),
        (
            "def add(a: number, b: number) { return a + b }; node main() { return 1 |> add }",
            "a pipe gives one argument, so this stage gets no `b`",
        ),
        (
            "let n = 1; def a() { return n }; def b() { return a() }; static const early = b()",
            "`b` reads the global `n`, which is null while statics are computed",
        ),
        (
            'import { guard } from "std::thread"; node main() { return guard(cost: 1) as { } }',
            "`guard` is part of the language, and needs no import",
        ),
    ],
    ids=["for over a Set", "calling a number", "unfilled stage", "early read", "needless import"],
)
def test_a_likely_mistake_builds_with_a_warning(source, warning, snapshot):
    compilation = compile_sources({"main.agency": source})
    assert compilation.ok
    assert [each.message for each in compilation.diagnostics] == [warning]
    assert render_all(compilation.diagnostics, {"main.agency": source}) == snapshot


def test_pausing_is_reported_only_on_request():
    sources = {"main.agency": 'node main() { return write("notes.txt", "") }'}
    assert compile_sources(sources).diagnostics == []
    strict = compile_sources(sources, options={"unhandledInterrupts": "error"})
    assert [(each.code, each.is_error) for each in strict.diagnostics] == [("AG3009", True)]


def test_a_required_field_that_is_missing_is_named():
    source = "type User = { name: string }\nnode main() {\n const all: User[] = JSON.parse('[{}]')"
    with pytest.raises(RunFailed, match="lacks the field 'name', which its declared type requires"):
        load(source + "\n return all[0].name\n}").main.sync()
