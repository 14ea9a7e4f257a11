"""A program with mistakes is checked as far as it can be, and one mistake gives one error."""

from pathlib import Path

import pytest

from agencyc.pipeline import compile_sources
from agencyc.syntax import nodes as n
from agencyc.syntax import parse

WRONG = '\ndef wrong(): number { return "text" }\n'
ONE_MISTAKE = {
    "a lost variable": "node main() {\n  const total = 1 +* 2\n  return total\n}",
    "a lost return": "def f(): number {\n  return 1 +* 2\n}",
    "a lost result": "def f() {\n  return 1 +* 2\n}\ndef g(): number { return f() }",
    "a lost header": "def f(a: number,, b): number {\n  return a\n}\ndef g() { f(a: 1, b: 2) }",
    "a lost test": "def f(a: string | null) {\n  if (a =!= null) {\n    return a.length\n  }\n}",
    "a lost loop": "def f() {\n  for (let i = 0; i < 3; i++) {\n    print(i)\n    break\n  }\n}",
    "a lost field": "type T = {\n  a: number\n  b: = 1\n}\ndef f(t: T) { return t.b }",
    "a lost import": 'import { a, 1 } from "std::math"\nnode main() { return a }',
    "a missing import": 'import { a } from "./gone.agency"\nnode main() { return a(1) }',
    "a misplaced statement": "node main() { break }",
}


def found(sources):
    diagnostics = compile_sources(sources).diagnostics
    return sorted((each.path, each.span.line, each.code or "") for each in diagnostics)


@pytest.mark.parametrize("case", ONE_MISTAKE)
def test_a_mistake_neither_hides_nor_causes_others(case):
    source = ONE_MISTAKE[case] + WRONG
    _mistake, other = found({"a.agency": source})
    assert other == ("a.agency", source.count("\n"), "AG2001")


def test_an_importer_of_a_broken_file_is_checked_against_what_is_left():
    library = "export def half(n: number): number {\n  return n / / 2\n}\nexport type Lost = = 1\n"
    main = 'import { half, Lost } from "./lib.agency"\nnode main(x: Lost) {\n  return half("x")\n}'
    assert found({"lib.agency": library, "main.agency": main}) == [
        ("lib.agency", 2, ""),
        ("lib.agency", 4, ""),
        ("main.agency", 3, "AG6019"),
    ]


def test_a_repaired_line_keeps_the_authors_columns():
    module, _ = parse("a.agency", 'node main() {\n  print("é" first second)\n}')
    names = [each for each in n.walk(module) if isinstance(each, n.Name)]
    assert all(module.source_of(each.span) == each.text for each in names)
    module, _ = parse("a.agency", 'node main() {\n  print("é" first, second)\n}')
    assert n.nodes_at(module, 2, 20)[-1].text == "second"
    assert n.nodes_at(module, 2, 20)[-1].span == (2, 20, 2, 26)


@pytest.mark.parametrize(
    "call",
    [
        *(
            f"{name}(rows, \\r -> r.dtae)"
            for name in ("map", "filter", "find", "sortBy", "groupBy")
        ),
        "reduce(rows, 0, \\(sum, r) -> sum + r.dtae)",
        "mapWithIndex(rows) as (r, i) { return r.dtae }",
        "map(filter(rows, \\r -> true), \\r -> r)[0].dtae",
    ],
)
def test_the_preludes_functions_are_generic(analyse, call):
    (error,) = analyse(f"def f(rows: {{ date: string }}[]) {{ return {call} }}").diagnostics
    assert (error.code, error.hint) == ("AG2011", "did you mean `date`?")


def test_the_parsers_log_still_tells_where_it_stopped_and_what_it_expected():
    """`first_failure` reads tree-sitter's log, so pyproject.toml pins the minor version."""
    from agencyc.syntax.concrete import first_failure

    failure = first_failure("def f() {\n  const e = (1 +\n}")
    assert failure.offset == len("def f() {\n  const e = (1 +")
    assert {"identifier", "("} <= failure.expected and "}" not in failure.expected
    assert '"tree-sitter>=0.27,<0.28"' in (Path(__file__).parents[3] / "pyproject.toml").read_text()
