"""The trees that programs become."""

import pytest

from agencyc.diagnostics import Span
from agencyc.syntax import nodes as n
from agencyc.syntax import parse


def module(source):
    tree, diagnostics = parse("main.agency", source)
    assert diagnostics == []
    return tree


def value(source):
    *comments, statement = module(f"const x = {source}").body
    assert set(kinds(comments)) <= {"Comment"}
    return statement.value


def kinds(statements):
    return [type(each).__name__ for each in statements]


@pytest.mark.parametrize(
    ("source", "number", "dimension"),
    [
        ("1_000", 1000, None),
        ("1e3", 1000, None),
        ("2.5e-1", 0.25, None),
        (".5", 0.5, None),
        ("2.0", 2, None),
        ("0xff", 255, None),
        ("0b101", 5, None),
        ("0o17", 15, None),
        ("9007199254740992", 2**53, None),
        ("9007199254740995", float(2**53 + 4), None),
        ("1e999", float("inf"), None),
        ("1.1s", 1100, "time"),
        ("2.5ms", 3, "time"),
        ("2m", 120_000, "time"),
        ("1w", 604_800_000, "time"),
        ("$0.50", 0.5, "cost"),
        ("1kb", 1024, "size"),
        ("1.5MB", 1_572_864, "size"),
    ],
)
def test_numbers(source, number, dimension):
    read = value(source)
    assert (read.value, type(read.value), read.dimension) == (number, type(number), dimension)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ('""', ""),
        (r'"a\n\t\r\0\\\"\'\`"', "a\n\t\r\0\\\"'`"),
        (r'"\x41\u00e9\u{1F600}\ud83d\ude00"', "Aé😀😀"),
        (r'"\d \$ \u12"', r"\d \$ \u12"),
        (r'"\${a} $5 $"', "${a} $5 $"),
        ("'it\"s'", 'it"s'),
        ("`a\n b`", "a\n b"),
        ('" // no comment /* */"', " // no comment /* */"),
        (r'"""a\n "b" \${c}"""', r'a\n "b" ${c}'),
    ],
)
def test_strings(source, text):
    assert value(source).value == text


def test_interpolation_nests():
    before, inner, last = value('"a ${f("b ${c}")}${d}"').parts
    assert (before, inner.arguments[0].parts[1].text, last.text) == ("a ", "c", "d")


def test_a_regex_may_hold_slashes():
    regex = value(r"re/[/]\/x/gi")
    assert (regex.pattern, regex.flags) == (r"[/]\/x", "gi")


@pytest.mark.parametrize(
    ("source", "same"),
    [
        ("a + b * c - d", "(a + (b * c)) - d"),
        ("a ** b ** c", "a ** (b ** c)"),
        ("a || b && c ?? d", "(a || (b && c)) ?? d"),
        ("a < b == c in d", "(a < b) == (c in d)"),
        ("a + b is T", "a + (b is T)"),
        ("!a is T", "(!a) is T"),
        ("a is T && b is U || c", "((a is T) && (b is U)) || c"),
        ("a == b as T", "a == (b as T)"),
        ("try f().g() catch a || b", "(try (f().g())) catch (a || b)"),
        ("a |> f catch d |> g", "(a |> (f catch d)) |> g"),
        ("if a then b else c + d", "if a then b else (c + d)"),
        ("if (a) then b else if c then d else e", "if a then b else (if c then d else e)"),
        ("a += b += c", "a += (b += c)"),
        ("a === b !== undefined", "a == b != null"),
        ("await f() + sync g()", "f() + g()"),
        ("{ a, 1: b, }", '{ "a": a, "1": b }'),
        ("a\n  + b\n  // why\n  .c()\n  catch d", "a + b.c() catch d"),
        ("raise interrupt a::b(1)", "interrupt a::b(1)"),
        ("f() as { return 1 }", "f() { return 1 }"),
        ("f() as (a) { }", "f() as a { }"),
        ("f() as { a: string }", "(f()) as { a: string }"),
        ("f() as T[]", "(f()) as T[]"),
        ("match (a) { 1 -> b, _ -> c }", "match (a) {\n1 => b\n_ => c\n}"),
        ("match (a) {\n0 => b\n-1 => c\nis T => d\n}", "match (a) { 0 => b, -1 => c, _: T => d }"),
    ],
)
def test_spellings_of_one_tree(source, same):
    assert repr(value(source)) == repr(value(same))


@pytest.mark.parametrize("line", ["(b)", "[b]", "!b", "`b`", "without", "inner"])
def test_lines_that_start_a_statement(line):
    assert len(module(f"a\n{line}").body) == 2


def test_return_ends_with_its_line():
    assert kinds(module("def f() {\n  return\n  g()\n}").body[0].body) == [
        "Return",
        "ExpressionStatement",
    ]


@pytest.mark.parametrize(
    "word",
    [
        "interrupt", "thread", "type", "node", "effect", "guard", "from", "match", "schema", "race",
        "handle", "static", "sync", "seq", "raise", "success", "then", "größe", "名前",
    ],
)  # fmt: skip
def test_contextual_keywords_are_names(word):
    source = f"let {word} = 1\n{word} = f({word}: {word}[0], {{ {word} }})\n{word}.{word} += 1"
    uses = [each.text for each in n.walk(module(source)) if isinstance(each, n.Name)]
    assert uses.count(word) == 4


def test_reserved_words_are_fields_and_argument_names():
    call = value("a.if.new(continue: { return: 1 })")
    assert (call.callee.name.text, call.arguments[0].name.text) == ("new", "continue")
    declaration = module("type T = {\n  a: number\n  in: string\n  with?: T\n  for: T\n}").body[0]
    assert [each.name.text for each in declaration.type.fields] == ["a", "in", "with", "for"]


def test_a_colon_renames_in_a_declaration_and_tests_a_type_in_an_arm():
    (renamed,) = module("const { a: b } = c").body[0].target.fields
    assert (renamed.key, renamed.pattern.text) == ("a", "b")
    (tested,) = value("match (c) { { a: B } => a }").arms[0].pattern.fields
    assert (tested.pattern.pattern.text, tested.pattern.type.name) == ("a", "B")


@pytest.mark.parametrize(
    ("arms", "patterns"),
    [
        ("a => 1, 2 => 2, _ => 3", ["ValuePattern", "ValuePattern", "WildcardPattern"]),
        ("[a] => 1, b => 2", ["ArrayPattern", "NamePattern"]),
        ("{ a } => 1, {} => 2", ["ObjectPattern", "ObjectPattern"]),
        ("a if (a > 1) => 1", ["NamePattern"]),
        ("a::b({ data }) => 1, failure => 2", ["EffectPattern", "ResultPattern"]),
        ("a.b => 1, (a is T) => 2", ["ValuePattern", "ValuePattern"]),
    ],
)
def test_arms(arms, patterns):
    assert kinds(arm.pattern for arm in value(f"match (c) {{ {arms} }}").arms) == patterns


def test_arms_after_is_are_conditions():
    first, last = value("match (r is success(v)) { v > 1 => 1, _ => 2 }").arms
    assert kinds([first.pattern, first.guard]) == ["WildcardPattern", "Binary"]
    assert last.guard is None


def test_a_function_and_all_that_it_can_say():
    (function,) = module(
        "export idempotent handoff def f(a: T!, b?: T, c = 1, ...d): T! raises <a::b, S> {\n"
        '  // first\n  """Doc."""\n  return a\n}'
    ).body
    assert (function.exported, function.idempotent, function.handoff) == (True, True, True)
    assert (function.validated, function.destructive, function.is_node) == (True, False, False)
    a, b, c, d = function.parameters
    assert (a.validated, b.optional, c.default.value, d.variadic) == (True, True, 1, True)
    assert [each.text for each in function.raises.members] == ["a::b", "S"]
    assert function.docstring.value == "Doc."
    assert kinds(function.body) == ["Comment", "Return"]


def test_with_wraps_a_whole_declaration():
    (statement,) = module("export static const a = read() catch 1 with approve").body
    assert (statement.handler.text, statement.statement.static) == ("approve", True)


def test_comments_keep_their_places():
    body = module(
        "/** @module\n  About.\n*/\n"
        "/**\n * One.\n * Two.\n */\n"
        'const a = [ /* inside */ "//" ] // beside\n'
        "if (a) {\n  // within\n} // between\nelse {}\n"
        "// last"
    ).body
    comments = [(c.text, c.kind, c.trailing) for c in body if isinstance(c, n.Comment)]
    assert comments == [
        ("About.", "module", False),
        ("One.\nTwo.", "doc", False),
        ("inside", "block", False),
        ("beside", "line", True),
        ("last", "line", False),
    ]
    choice = body[-2]
    assert (choice.branches[0].body[0].text, choice.otherwise[0].text) == ("within", "between")


def test_fields_and_arms_keep_their_comments():
    fields = module("type T = {\n  // above\n  a: T, // beside\n  b: T\n}").body[0].type.fields
    arms = value("match (a) {\n  // above\n  1 => b // beside\n  _ => c\n}").arms
    for first, second in (fields, arms):
        assert [(c.text, c.trailing) for c in first.comments] == [
            ("above", False),
            ("beside", True),
        ]
        assert second.comments == ()


def test_directives():
    tree = module(
        "// @tc-ignore\na()\n// @tc-ignore AG1001, AG2002\nb()\nc() // @tc-ignore\nd()\n"
        "// @tc-nocheck"
    )
    assert tree.silences(2, "AG9999")
    assert tree.silences(4, "AG2002")
    assert not tree.silences(4, "AG9999")
    assert not tree.silences(6, "AG9999")
    assert module("// About.\n// @tc-nocheck\na()").silences(3, "AG9999")


def test_spans_count_code_points():
    tree = module('// é\nconst é = "😀" + naïve')
    name = tree.body[1].value.right
    assert name.span == Span(2, 17, 2, 22)
    assert tree.source_of(name.span) == "naïve"


def test_a_byte_order_mark_and_crlf_change_nothing():
    source = 'def f() {\n  """a\n  b"""\n  return `c\nd` // e\n}\n'
    clean, windows = module(source), module("\ufeff" + source.replace("\n", "\r\n"))
    assert repr(windows) == repr(clean)
    assert [each.span for each in n.walk(windows)] == [each.span for each in n.walk(clean)]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        (r'"""say \"""hi\""" twice"""', 'say """hi""" twice'),
        ("'''a \"b\"'''", 'a "b"'),
        (r"'''it's \''' \n \${x}'''", r"it's ''' \n ${x}"),
    ],
)
def test_triple_quotes_hold_other_quotes(written, value):
    module, diagnostics = parse("main.agency", f"const text = {written}")
    assert (module.body[0].value.value, diagnostics) == (value, [])
