"""std::markdown and std::syntax."""

import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agency_runtime.values import Failure, Success, to_json
from agency_std._patches import read_patch
from agency_std.markdown.reading import read_document
from agency_std.markdown.writing import for_terminal, for_web
from agency_std.syntax.diffs import unified
from tests.support.library import Program

pytestmark = pytest.mark.anyio


@pytest.fixture
def text():
    return Program("markdown", "syntax")


def plain(styled):
    return re.sub(r"\x1b\[[0-9;]*m", "", styled)


def words(content):
    return {"type": "inline-text", "content": content}


async def test_a_document_is_parsed(text):
    source = (
        "---\nn: 1\nday: 2026-01-02\ntags: [a, no]\n---\n# ***Hi***\n\n> q[^n]\n\n- [x] done\n\n"
    )
    source += "```py\nx\n```\n\n|a|b|\n|-:|-|\n|*1*|2|\n\n[^n]: A note\n"
    paragraph = {"type": "paragraph", "content": [words("done")]}
    mark = {"type": "inline-footnote-ref", "id": "n", "content": "A note"}
    heading = [{"type": "inline-bold-italic", "content": [words("Hi")]}]
    assert (await text.value(f"parse({to_json(source)})"))["blocks"] == [
        {"type": "frontmatter", "data": {"n": 1, "day": "2026-01-02", "tags": ["a", "no"]}},
        {"type": "heading", "level": 1, "content": heading},
        {"type": "block-quote", "content": [words("q"), mark]},
        {
            "type": "list",
            "ordered": False,
            "start": 1,
            "items": [{"content": [paragraph], "checked": True}],
        },
        {"type": "code-block", "content": "x", "language": "py"},
        {
            "type": "table",
            "headers": ["a", "b"],
            "alignments": ["right", None],
            "rows": [["*1*", "2"]],
        },
        {"type": "footnote-definition", "id": "n", "content": "A note"},
    ]
    found, missing = await text.value('[frontmatter("---\\na: true\\n---"), frontmatter("a")]')
    assert (found, type(missing)) == (Success({"a": True}), Failure)


async def test_html_is_safe_whoever_wrote_it(text):
    source = (
        '## A & b\n\n- one\n- two\n\n<script>x</script>\n\n[a](JaVa&#9;Script:x) [b](/p "t\\"")'
    )
    assert await text.value(f"renderForHtml(parse({to_json(source)}).blocks)") == (
        "<h2>A &amp; b</h2>\n<ul><li>one</li><li>two</li></ul>\n"
        '<p>a <a href="/p" title="t&quot;">b</a></p>'
    )
    assert for_web([{"type": "heading", "level": "1 onclick=x", "content": []}]) == "<h1></h1>"


async def test_walk_highlights_code_for_the_terminal(text):
    shown, original = await text.run("""
        const blocks = parse("1. a\\n   ```python\\n   x = 1\\n   ```").blocks
        const changed = walk(blocks) as part {
          if (part.type == "code-block") { part.content = highlight(part.content, part.language) }
          return part
        }
        return [renderForCli(changed), renderForCli(blocks)]""")
    assert plain(shown) == original == "1. a\n   x = 1" != shown
    assert for_terminal([words("a\x1b]52;c;x\x07")]) == "a]52;c;x"


def test_text_that_is_nested_too_deeply_is_not_dropped():
    assert read_document("> " * 90 + "x")["success"]
    assert not read_document("> " * 500 + "x")["success"]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.sampled_from([*"*_`[]()!^:|->#\n\n <&\\x", "1. ", "~~", "    ", "---\n", "[^a]"]))
)
def test_any_text_is_read_and_written(pieces):
    blocks = read_document("".join(pieces))["blocks"]
    assert "<x" not in for_web(blocks)
    assert isinstance(for_terminal(blocks), str)


async def test_code_is_detected_and_highlighted(text):
    samples = ["def f(x):\n  return x", "const n: number = 1", '{"a": 1}', "SELECT a FROM t", "Hi."]
    found = await text.value(f"map({to_json(samples)}, detectLanguage)")
    assert found == ["python", "typescript", "json", "sql", "plaintext"]
    styled = await text.value(
        '[highlight("\\nif a < 1:\\n  b\\n", "python", theme: t) for t in colorSchemes]'
    )
    assert len(set(styled)) == 8 and set(map(plain, styled)) == {"\nif a < 1:\n  b\n"}
    assert await text.value('highlight("<b>", "unheard-of", "web")') == "&lt;b&gt;"


async def test_a_diff_has_its_options(text):
    pair = '"a\\nb\\nc\\nd  e", "a\\nB\\nc\\nd e"'
    options = "0, true, false, 'old', 'new', true, true, true"
    assert await text.value(f"diff({pair}, {options})") == (
        "1 insertion, 1 deletion\n--- old\n+++ new\n@@ -2,1 +2,1 @@\n2 - b\n2 + B"
    )
    bare, *styled = await text.value(
        f'[diff({pair}), diff({pair}, color: true), diff({pair}, color: true, language: "agency")]'
    )
    assert bare not in styled and set(map(plain, styled)) == {bare}


texts = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", "d", "e\r\n"])).map("".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(texts, texts, st.integers(0, 3))
def test_a_patch_turns_one_text_into_the_other(old, new, context):
    patch = unified(old, new, ("f", "f"), context, False)
    assert (read_patch(patch)[0].apply(old) if patch else old) == new


@pytest.mark.parametrize(
    ("old", "new"), [("", "a\n"), ("a\nb", "a\nc"), ("a\n" * 9, "b\n" + "a\n" * 9)]
)
def test_git_applies_a_patch(here, old, new):
    if old:
        (here / "f").write_text(old)
    subprocess.run(
        ["git", "apply"], input=unified(old, new, ("f", "f"), 3, False).encode(), check=True
    )
    assert (here / "f").read_text() == new
