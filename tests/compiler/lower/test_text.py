"""An author's strings, comments and names stay what they are."""

import ast
import io
import tokenize

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from agencyc.pipeline import compile_sources
from tests.support.programs import load

AWKWARD = st.lists(
    st.sampled_from([*"\"'\\{}#$\n\r\t\0 a\x0c\x85\u2028\u202e\U0001f600", '"""', "word " * 9])
).map("".join)
quick = settings(max_examples=60, derandomize=True, deadline=None, phases=["explicit", "generate"])


def literal(text):
    return "".join(f"\\u{{{ord(character):x}}}" for character in text)


def python_of(source):
    compilation = compile_sources({"main.agency": source})
    assert compilation.ok, compilation.diagnostics
    return compilation.modules["main.agency"].code


@quick
@given(AWKWARD)
def test_a_string_keeps_its_value_wherever_it_stands(text):
    written = literal(text)
    module = load(f"""
        type Exact = "{written}" | Later
        type Later = {{ "{written}": number }}
        node main(missing: any = null) {{
          const alone: Exact = "{written}"
          const around = "{written}${{1}}{written}"
          return [alone, around, "<${{missing ?? "{written}"}}>", {{ "{written}": 1 }}]
        }}
    """)
    assert module.main.sync().data == [text, f"{text}1{text}", f"<{text}>", {text: 1}]


@quick
@given(AWKWARD.filter(lambda text: '"""' not in text + '"' and "${" not in text))
@example("ends in a backslash \\ ")
def test_a_docstring_is_only_a_docstring(text):
    text = text.replace("\0", "")
    code = python_of(f'def tool() {{\n  """x{text}x"""\n}}')
    (statement,) = ast.parse(code).body[-1].body
    assert statement.value.value.split() == f"x{text}x".split()


@pytest.mark.parametrize(
    "text",
    ["coding: utf-7", "type: ignore", "a # noqa", "ruff: noqa", "a\x0cb\u2028import os", "\\"],
)
def test_a_comment_is_only_a_comment(text):
    code = python_of(f"// {text}\nnode main() {{\n  return 1 // {text}\n}}")
    assert tokenize.detect_encoding(io.BytesIO(code.encode()).readline)[0] == "utf-8"
    assert not any(directive in code for directive in ("# type:", "# noqa", "# ruff:"))
    assert ast.dump(ast.parse(code)) == ast.dump(ast.parse(python_of("node main() { return 1 }")))


def test_names_that_python_or_the_runtime_also_use():
    module = load(
        """
        type str = { float: number, class: string }
        const next = 1
        def len(dict: string, self?: string): string { return dict }
        node list(node: number, Any: str): any[] {
          let total = 0
          for (range in [node, next]) {
            const [first, ...rest] = [range, 2]
            total += first + rest.length
          }
          return [total, len(dict: Any.class), [] is any[]]
        }
    """
    )
    assert module.list.sync(5, {"float": 1, "class": "c"}).data == [8, "c", True]


def test_names_that_python_would_normalize_to_one_stay_apart():
    module = load("""
        type Pair = { \ufb01: number, fi: number }
        const \ufb01 = 1
        const fi = 2
        def both(\xb5: number, \u03bc: number): number[] { return [\xb5, \u03bc] }
        node main() {
          const pair: Pair = { \ufb01, fi }
          return [pair.\ufb01, pair.fi, ...both(\u03bc: 4, \xb5: 3)]
        }
    """)
    assert module.main.sync().data == [1, 2, 3, 4]
