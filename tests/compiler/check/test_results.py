"""What the checker tells the lowering."""

import pytest

from agency_runtime.methods import ROWS
from agencyc.check import types as t
from agencyc.check.rows import type_of_row
from agencyc.syntax import nodes as n


def find(compilation, kind):
    syntax = compilation.program.modules["main.agency"].syntax
    return [node for node in n.walk(syntax) if isinstance(node, kind)]


def variable_types(compilation):
    scopes = compilation.program.modules["main.agency"].scopes.values()
    variables = [each for scope in scopes for each in scope.variables]
    return {each.name: t.show(compilation.checked.variable_type(each)) for each in variables}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("1 + 2", "number"),
        ('1 + "a"', "string"),
        ("1 + unknown", "any"),
        ("[1, 2].map(\\n -> n > 1)", "boolean[]"),
        ('[1].concat(["a"])', "(number | string)[]"),
        ('{ a: [], b: null, c: "x" }', "{ a: any[], b: any, c: string }"),
        ('"a b".split(" ")[0]', "string"),
        ("fork [n * 2 for n in range(3)]", "number[]"),
        ('guard(time: 1s) { return llm("a") }', "Result<string>"),
        ("try range(3)", "Result<number[]>"),
        ('match (unknown) { 1 => "a" }', "any"),
        ('match (unknown) { 1 => "a"\n _ => null }', "string | null"),
    ],
)
def test_a_variable_has_the_type_of_its_value(value, expected, analyse):
    compilation = analyse(f"def f(unknown: any) {{ const x = {value} }}")
    assert variable_types(compilation)["x"] == expected


def test_a_variable_declared_with_two_types_is_read_as_neither(analyse):
    compilation = analyse('def f(c: boolean) { let x = 1\n if (c) { let x = "a" }\n return x }')
    assert variable_types(compilation)["x"] == "number | string"
    assert t.primitive_of(compilation.checked.type_of(find(compilation, n.Name)[-1])) is None


def test_a_counter_stays_a_number_through_loops(analyse):
    loop = "for (i in range(3)) { total = total + i }\n"
    compilation = analyse(f"def f() {{ let total = 0\n total = total + 1\n {loop * 2} }}")
    assert {compilation.checked.type_of(each) for each in find(compilation, n.Binary)} == {t.NUMBER}


def test_a_variable_given_an_unknown_value_is_no_longer_trusted(analyse):
    compilation = analyse("def f(x: any) { let total = 0\n total = x\n return total }")
    assert compilation.checked.type_of(find(compilation, n.Name)[-1]) is t.ANY


def test_return_types_are_inferred_in_any_order(analyse):
    compilation = analyse("node main() { return g() + 1 }\ndef g() { return 2 * 3 }")
    results = [compilation.checked.return_type(each) for each in find(compilation, n.Function)]
    assert results == [t.NUMBER, t.NUMBER]


@pytest.mark.parametrize("directive", ["// @tc-nocheck\n", "// @tc-ignore\n"])
def test_nothing_is_inferred_where_errors_are_silenced(directive, analyse):
    compilation = analyse(f'{directive}const x: number = "a"\nconst y = x + 1')
    assert compilation.diagnostics == []
    assert variable_types(compilation) == {"x": "any", "y": "any"}


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [
        ("Partial<User>", "{ name: string | null, age: number | null }"),
        ("Required<User>", "{ name: string, age: number }"),
        ('Omit<User, "age"> & { id: 1 }', "{ name: string, id: 1 }"),
        ("keyof User", '"name" | "age"'),
        ('NonNullable<User["age"]>', "number"),
        ("Patch<{ a: string }>", "{ a: string | null }"),
        ("Array<User>", "User[]"),
    ],
)
def test_written_types_are_worked_out_even_unchecked(annotation, expected, analyse):
    compilation = analyse(f"""// @tc-nocheck
        type User = {{ name: string, age?: number }}
        type Patch<T> = Partial<T>
        type Subject = {annotation}""")
    subject = find(compilation, n.TypeDeclaration)[-1]
    assert t.show(compilation.checked.written(subject.type)) == expected


def test_a_field_keeps_its_tags_through_utility_types(analyse):
    compilation = analyse("""
        def positive(n: number): Result { return success(n) }
        type User = {
          @validate(positive)
          age: number
        }
        type Subject = Required<Partial<User> & { age: number }>["age"]""")
    found = compilation.checked.written(find(compilation, n.TypeDeclaration)[-1].type)
    assert (found.type, [tag.name.text for tag in found.tags]) == (t.NUMBER, ["validate"])


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('const x = llm("a")', None),
        ('print(llm("a"))', None),
        ('const x: boolean! = llm("a")', "boolean"),
        ('let x: boolean = true\n x = llm("a")', "boolean"),
        ('return llm("a")', "Result<number>"),
        ('return guard(cost: $1) { return llm("a") }', "number"),
        ('map([1]) as i { return llm("a") }', None),
        ('const x: boolean = match (1) { _ => llm("a") }', "boolean"),
    ],
)
def test_the_output_of_a_model_call_comes_from_its_place(body, expected, analyse):
    compilation = analyse(f"// @tc-nocheck\ndef f(): Result<number> {{\n{body}\n}}")
    (call,) = [each for each in find(compilation, n.Call) if each.callee.text == "llm"]
    output = compilation.checked.llm_output(call)
    assert (output and t.show(output)) == expected


def test_an_omitted_schema_comes_from_the_annotation(analyse):
    compilation = analyse("""
        def parse(text: string, s: Schema<any>): any { return text }
        const a: number[] = parse("[]")
        const b: number[] = parse("[]", schema(any))
        const c = parse("[]")""")
    assert compilation.diagnostics == []
    injected = [compilation.checked.injected_schema(each) for each in find(compilation, n.Call)]
    assert injected == [("s", t.Array(t.NUMBER)), None, None]


def test_every_row_of_the_method_table_has_a_readable_type():
    receivers = {row.receiver for row in ROWS}
    for row in ROWS:
        instances = [each for each in t.reachable(type_of_row(row)) if isinstance(each, t.Instance)]
        assert {each.name for each in instances} <= receivers, row.signature
