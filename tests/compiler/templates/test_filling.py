"""What the template functions make of code, and what the checker says of code literals."""

import re
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agencyc.pipeline import compile_sources
from agencyc.syntax import parse
from agencyc.templates import TemplateError, combine, fill, holes_of, parse_code


def code(text):
    return {"code": parse_code(dedent(text))}


def fields(**values):
    return {"fields": values}


def source(value):
    return "".join(each["source"] for each in value["nodes"])


def filled(template, **values):
    return source(fill(parse_code(dedent(template)), values))


def flat(text):
    return " ".join(text.split())


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"\"\\`'\n\r\0${}#", "${x}", "|]", "//", '"""']) | st.text()))
def test_any_text_stays_one_string(pieces):
    text = "".join(pieces)
    module, diagnostics = parse("", filled("const x: string = #x", x=text))
    assert (diagnostics, [each.value.value for each in module.body]) == ([], [text])


@pytest.mark.parametrize(
    ("template", "values", "expected"),
    [
        ("f(#a, #b, #c)", {"a": None, "b": True, "c": 2.0}, "f(null, true, 2)"),
        ("f(#a)", {"a": fields(**{"a b": [1e21, -0.5]})}, 'f({ "a b": [1e+21, -0.5] })'),
        ("#a ** 2 + #b.toFixed()", {"a": -1, "b": 1}, "(-1) ** 2 + (1).toFixed()"),
        ("#a * #b", {"a": code("1 + 2"), "b": code("f(1)")}, "(1 + 2) * f(1)"),
        ("return #a", {"a": code("1 + 2 // sum")}, "return 1 + 2"),
        ("f([#a])", {"a": [code("g()"), "g()"]}, 'f([[g(), "g()"]])'),
        ('"${#a}!"', {"a": "${b}"}, '"${"\\${b}"}!"'),
        ("match (x) { _ => #a }", {"a": fields(b=1)}, "match (x) { _ => ({ b: 1 }) }"),
        ("f(#...a, #...b, 3)", {"a": [], "b": [1, "2"]}, 'f(1, "2", 3)'),
        ("a\n#b\nc", {"b": code("-1")}, "a; -1 c"),
        ("if (a) { #b }", {"b": code("f() // why")}, "if (a) { f() // why }"),
        ("if (a) { #...b }", {"b": [code("f()"), code("g()")]}, "if (a) { f() g() }"),
        ("def #a() { #a() }", {"a": "again"}, "def again() { again() }"),
        ('import { #a as b } from "c"', {"a": "d"}, 'import { d as b } from "c"'),
        ("f(#a, #b)", {"a": 1}, "f(1, #b)"),
    ],
)
def test_filling(template, values, expected):
    assert flat(filled(template, **values)) == expected


PERSON = "type Person = { name: string, age: number }\nconst p: Person = #a"


@pytest.mark.parametrize(
    ("template", "value", "message"),
    [
        (
            "const x: string = #a",
            1,
            "The hole `#a` expects `string`, but the fill supplies `number`.",
        ),
        ("f(#a: number[])", ["1"], "expects `number[]`"),
        ("f(#a: number)", code('"1"'), "supplies `string`"),
        ("def f(): boolean { return #a }", None, "expects `boolean`"),
        ("def f(n: number) { f(#a) }", "1", "expects `number`"),
        ('f(#a: "x" | "y")', "z", 'expects `"x" | "y"`'),
        (PERSON, fields(name="Ada"), "it lacks `age`"),
        (PERSON, fields(name="Ada", age="3"), "the field `age`"),
        ("def #a() {}", "x() {} def y", "legal identifier"),
        ("def #a() {}", "return", "legal identifier"),
        ("def #a() {}", "__x", "legal identifier"),
        ("def #a() {}", code("x"), "legal identifier"),
        ("f()\n#a", "print(1)", "a value is never parsed"),
        ("if (x) { #a }", code("def f() {}"), "a whole program"),
        ("#a", code("def f() {}"), "expects an expression"),
        ("f(#a)", code("const x = 1"), "expects an expression"),
        ("f(#...a)", 1, "expects an array"),
        ("f(#b)", 1, "no hole `#a`. Its holes: `#b`."),
    ],
)
def test_a_fill_is_refused(template, value, message):
    with pytest.raises(TemplateError, match=re.escape(message)):
        filled(template, a=value)


@pytest.mark.parametrize(
    ("template", "filler", "expected"),
    [
        ("const key = 1\nf(key, #a)", "key", "const __hyg1_key = 1 f(__hyg1_key, key)"),
        ("const key = 1\n#a", "key = 2", "const __hyg1_key = 1 key = 2"),
        (
            "const x = 1\n#a\nf(x)",
            "const x = 2\ng(x)",
            "const x = 1 const __hyg1_x = 2 g(__hyg1_x) f(x)",
        ),
        ("#a\nprint(1)", "const print = 2", "const __hyg1_print = 2 print(1)"),
        ("f()\n#a\n#a", "let n = 1", "f() let n = 1 let __hyg1_n = 1"),
        ("const __hyg4_y = 1\nlet x = #a", "x", "const __hyg4_y = 1 let __hyg5_x = x"),
        (
            "const { key } = o\nf({ key }, #a)",
            "key",
            "const { key: __hyg1_key } = o f({ key: __hyg1_key }, key)",
        ),
        ("if (o is { k }) { f(#a) }", "k", "if (o is { k as __hyg1_k }) { f(k) }"),
        ("[#a for i in xs]", "i", "[i for __hyg1_i in xs]"),
        (
            "def f(x) { return #a }\ndef g(x) { f(x: x) }",
            "x",
            "def f(__hyg1_x) { return x } def g(x) { f(__hyg1_x: x) }",
        ),
        (
            "#a\ndef f() {}",
            "def f() {}\ndef g() { f() }",
            "def __hyg1_f() {} def g() { __hyg1_f() } def f() {}",
        ),
        ("const x = 1\nf(#a)", "map(xs, \\x -> x)", "const x = 1 f(map(xs, \\x -> x))"),
    ],
)
def test_grafted_code_shares_no_variable_with_the_template(template, filler, expected):
    assert flat(filled(template, a=code(filler))) == expected


def test_an_open_hole_remembers_the_last_hole_that_it_came_through():
    inner = fill(parse_code("f(#own)\n#body"), {"body": code("const n: number = #n")})
    assert [(each["name"], each["origin"]) for each in holes_of(inner)] == [
        ("own", None),
        ("n", "body"),
    ]
    outer = fill(parse_code("def #name() {\n#rest\n}\n#more"), {"rest": {"code": inner}})
    assert [tuple(each.values()) for each in holes_of(outer)] == [
        ("name", "identifier", False, None, None),
        ("own", "expr", False, None, "rest"),
        ("n", "expr", False, "number", "rest"),
        ("more", "decl", False, None, None),
    ]
    with pytest.raises(TemplateError, match="in code grafted by the fill for `#rest`"):
        fill(outer, {"n": "one"})


def test_combining():
    joined = combine([parse_code("a // first"), parse_code("-1"), parse_code("let b = 2")])
    assert (joined["kind"], source(joined)) == ("statements", "a; // first\n-1\nlet b = 2\n")
    programs = combine([parse_code("def f() {}"), parse_code("node g() {}")])
    assert [each["type"] for each in programs["nodes"]] == ["function", "graphNode"]
    assert combine([parse_code("type A = string"), programs])["kind"] == "program"
    assert combine([]) == {"kind": "statements", "nodes": []}
    with pytest.raises(TemplateError, match="whole program"):
        combine([programs, joined])


@pytest.mark.parametrize(("text", "kind"), [("1\n2", "expr"), ("", "expr"), ("f(", "statements")])
def test_text_of_the_wrong_kind_is_refused(text, kind):
    with pytest.raises(TemplateError):
        parse_code(text, kind)


@pytest.mark.parametrize(
    ("literal", "found"),
    [
        ('import { a } from "./a.agency"\nexport node main(): number {\n#body\n}', []),
        ("const res = llm(#prompt)\nbreak\nreturn res", []),
        ('import { #tool } from "std::fs"\n#more', []),
        ("$( later() )", ["AG8015"]),
        ("secret", ["AG8015"]),
        ("nowhere", ["AG8015 warning"]),
        ("let a: Missing = nowhere", ["AG8015", "AG8015"]),
        ('const n: number = "one"', ["AG2001"]),
        ("const n: number = #text: string", ["AG2001"]),
        ('import { nothing } from "std::fs"', ["AG4008"]),
        ('import { a } from "std::nothing"', ["AG4009"]),
        ('// @tc-ignore\nconst n: number = "one"', []),
    ],
)
def test_a_literal_is_checked_as_a_program_of_its_own(literal, found):
    program = f"node main(secret: string) {{\n  return [|\n{literal}\n|]\n}}"
    diagnostics = compile_sources({"main.agency": program}).diagnostics
    assert [each.code + " warning" * (not each.is_error) for each in diagnostics] == found


def test_a_mistake_in_a_literals_function_is_not_blamed_on_its_place():
    [problem] = parse("", "node main() {\n  return [|\n    def f(a: number {}\n  |]\n}")[1]
    assert "expected `)`" in problem.message
