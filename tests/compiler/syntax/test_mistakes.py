"""What the author of a broken program reads. The programs are in mistakes.txt."""

import re
from pathlib import Path

import pytest

from agencyc.diagnostics import render_all
from agencyc.syntax import parse

_PARTS = re.split(r"(?m)^=== (.*)\n", Path(__file__).with_name("mistakes.txt").read_text("utf-8"))
PROGRAMS = dict(zip(_PARTS[1::2], _PARTS[2::2], strict=True))


@pytest.mark.parametrize("name", PROGRAMS)
def test_message(name, snapshot):
    source = PROGRAMS[name]
    _, diagnostics = parse("main.agency", source)
    assert diagnostics
    assert render_all(diagnostics, {"main.agency": source}) == snapshot


def test_line_endings_and_a_byte_order_mark_move_no_error():
    for source in PROGRAMS.values():
        windows = "\ufeff" + source.replace("\n", "\r\n")
        assert parse("a", windows)[1] == parse("a", source)[1]


def test_errors_far_apart_are_all_found():
    sound = "def f(x: number) {\n  return x\n}\n" * 500
    broken = "def g() {\n  print(1\n}\n"
    _, diagnostics = parse("a", (sound + broken) * 3 + sound)
    assert [each.span.line for each in diagnostics] == [1502, 3005, 4508]


def test_a_line_that_needs_many_repairs_leaves_later_errors_in_sight():
    _, diagnostics = parse("a.agency", "def f() {\n" + "print(" * 12 + "\n}\ndef g() { let = }\n")
    assert diagnostics[-1].span.line == 4


def test_a_flood_of_errors_is_cut_short():
    _, diagnostics = parse("a", "var x = 1\n" * 150)
    assert len(diagnostics) == 101
    assert diagnostics[-1].message.startswith("too many syntax errors")
