"""The style, by example, and that no layout or comment upsets the formatter."""

import random
import re
from pathlib import Path

import pytest

from agencyc.files import find_files
from agencyc.format import format_source
from agencyc.syntax import nodes as n
from agencyc.syntax import parse, read_lossless

ROOT = Path(__file__).parents[3]
LONG = "aRatherLongNameThatTakesUpRoom"
CASES = {
    "spacing": (
        "def f<T>( a:T , b ?: number=1,...c ):T[] raises <x::y,z>{return -a+ - -b*(c [0]/2)}"
    ),
    "literals_stay": "const a = [1m,60s,$0.50,1_000,undefined,'x${ a+1 }',re/a b/i,(1+2)]",
    "strings_stay": 'def f() {\n"""Doc.\n     More.  \n"""\nreturn llm("""\n  a\n""",tools:[f])\n}',
    "blank_lines": (
        'import {a} from "b"\nlet x=1\n\n\n\nlet y=2;let z\ndef f(){\n\nx\n\n}\nnode g(){}'
    ),
    "needed_semicolon": "a; -b; [c]",
    "long_call": f"send({LONG}, {LONG}, {LONG}, {LONG})",
    "last_argument": f'llm("{LONG} {LONG}", {{ tools: [{LONG}], model: "m" }})',
    "open_lists": "f(a,\n)\nlet o = {\na: 1}\nlet p = {a: 1,\nb: 2}",
    "numbers": f"let a = {list(range(40))}",
    "conditions": (
        f"if ({LONG} && {LONG} || {LONG} && {LONG}) {{}} else if (b) {{ c }} else {{ d }}"
    ),
    "conditional": f"let a = if {LONG} then {LONG} else {LONG}",
    "chain": f"rows.filter(\\r -> r.{LONG}).map(\\(r,i) -> r.{LONG}).join(',')",
    "comprehension": f"let a = fork [{LONG}(x) for x in {LONG} if x.{LONG}]",
    "types": (
        f'@a(1) type T = "{LONG}" | "{LONG}2" | {{ {LONG}: T }}\n'
        f"type U = {{\na: T|null, @b c?: (T)=>U; }}"
    ),
    "match": "let a = match(x){ 1=>2, {a as b} if (b)=>{ c }, -1=>3, is failure(e)=>e; _=>null }",
    "blocks": "handle{ guard(cost:$1) as{ map(a) as (x,i){x} } catch 1 }with(i){return approve()}",
    "templates": (
        "$(make( [|1+2|],[||] ))\nlet t=fill([|import {#a} from 'b'\n#more\n"
        "def #f(){g(#...c,#d:number);#e}|],{a})\nlet u=[|\nf() // why\n|]"
    ),
    "comments": (
        "// head\n\n/**\n   * Doc.\n   */\ndef f(a, // first\n b /* second */) { // open\n"
        "let x = // why\n 1\nlet y = a // left\n + b\n\n// last\n}\nlet e = [\n// none\n]\n// end"
    ),
    "tc_ignore_keeps_its_line": (
        f"def f() {{\n// @tc-ignore\nsend({LONG},{LONG},{LONG},missing); other( )\nlet a=1\n}}"
    ),
}


def formatted(text):
    result, errors = format_source("a.agency", text)
    assert errors == []
    return result


def meaning(text):
    """The syntax tree, without its comments or positions."""

    def plain(value):
        if isinstance(value, n.Node):
            names = [name for name in value.__match_args__ if name not in ("doc", "comments")]
            return [type(value).__name__, *(plain(getattr(value, name)) for name in names)]
        if isinstance(value, n.Quoted):
            return plain(value.body)
        if isinstance(value, tuple):
            return [plain(each) for each in value if not isinstance(each, n.Comment)]
        return value

    module, errors = parse("a.agency", text)
    return None if errors else plain(module.body)


@pytest.mark.parametrize("case", CASES)
def test_style(case, snapshot):
    result = formatted(CASES[case])
    assert result == snapshot
    assert formatted(result) == result
    assert meaning(result) == meaning(CASES[case])


def tokens(element):
    return [each for child in element.children for each in tokens(child)] or [element]


def scrambled(text, chance):
    """`text` with spaces, line breaks and numbered comments between its tokens."""
    source, pieces, end = text.encode(), [], 0
    for number, token in enumerate(tokens(read_lossless(text)[0])):
        gap = source[end : token.start].decode()
        choices = ["  ", f" /* c{number} */ "]
        if "\n" in gap or (pieces and pieces[-1] in ("(", "[", ",", "=", "&&", "+", ":")):
            choices += ["\n\n\n", f" // c{number}\n", f"\n// c{number}\n", f"\n/* c{number} */\n"]
        pieces += [chance.choice(choices) if chance.random() < 0.12 else "", gap, token.text]
        end = token.end
    return "".join(pieces)


@pytest.mark.parametrize("seed", range(3))
def test_any_layout_keeps_its_meaning_and_comments_and_settles(seed):
    chance = random.Random(seed)
    files = sorted([*ROOT.glob("examples/**/*.agency"), *ROOT.glob("fixtures/programs/*.agency")])
    programs = [*CASES.values(), *(file.read_text(encoding="utf-8") for file in files)]
    tried = 0
    for program in programs:
        text = scrambled(program, chance)
        if (expected := meaning(text)) is not None:
            tried += 1
            result = formatted(text)
            assert meaning(result) == expected
            assert re.findall(r"\bc\d+\b", result) == re.findall(r"\bc\d+\b", text)
            assert formatted(result) == result
    assert tried > 0.8 * len(programs)


def test_the_repositorys_own_files_are_formatted():
    """A file that does not parse comes back as it is. The highlight test's carets need columns."""
    files = [each for each in find_files(ROOT, ".agency") if each.parent.name != "highlight"]
    texts = {each.relative_to(ROOT).as_posix(): each.read_text(encoding="utf-8") for each in files}
    assert len(texts) > 100
    changed = [name for name, text in texts.items() if format_source(name, text)[0] != text]
    assert not changed, f"Run: agencyc fmt -i {' '.join(changed)}"
