"""Seeded loops give what Node gives, though they keep floats and index with Python's `xs[i]`."""

import json
import random
import re
import shutil
import subprocess

import pytest

from tests.support.programs import load

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")

NUMBERS = ["0", "-0", "1", "3", "-7", "0.5", "-2.5", "9007199254740991", "0 / 0", "1 / 0"]
OTHERS = ['"12"', '"a"', '""', "true", "false", "null", "[2]"]

# The same text in both languages, but for `for`. `#N` stands for a part of that kind.
FORMS = {
    "V": ["a", "b", "x", "y"],
    "L": ["#V"] * 6 + ["i", "i", "k", "0", "1", "2", "0.5", "(-3)", "4503599627370497", "#E"],
    "N": [f"(#M {sign} #M)" for sign in "++--**/%"] + ["(-#V)", "(#V / 2)", "Math.floor(#M)"],
    "M": ["#L", "#L", "#L", "#N"],
    "B": [
        *(f"#M {sign} #M" for sign in ("<", "<=", ">", ">=", "===", "!==")),
        *("#V % 2 === 0", "#V % 3 !== 0", "k % (i + 1) === 0", "i * k <= k", "k % i === 0"),
    ],
    "P": ["i", "i", "i - 1", "i + 1", "i % 3", "k", "0", "2"],
    "E": ["(xs[#P] ?? 9)", "(ys[#P] ?? 9)"],
    "Z": ["size", "size", "size - 1", "size + 1", "3", "xs.length", "text.length"],
    "W": ["i", "i", "i + 1", "i % 3"],
    "S": [
        *("#V = #N", "#V = #N", "#V += #M", "#V -= #M", "#V *= #M", "#V /= #M", "#V = #L"),
        *("if (#B) { #V = #N }", "if (x > y) { y = x }", "seen.push(#B)", "seen.push(#N)"),
        *(
            "x++",
            "k += 1",
            "seen.push(#E)",
            "seen.push(text[#P] ?? 9)",
            "xs[#W] = (xs[#P] ?? 0) + 2",
        ),
        *("xs[#W] = i", "if (i === 1) { continue }", "if (i === 1) { ys.pop() }"),
    ],
}
BODY = """
  let x = #I
  let y = 1
  let k = 1
  const seen = []
  const xs = []
  const ys = [1, 2, 3]
  FOR(0; #Z) {
    #F
    xs.push(i)
  }
  FOR(#O; #Z) {
    #S
    #S
    #S
    #S
  }
  FOR(#O; #Z) {
    #S
    #S
    #S
  }
  seen.push(a, b, x, y)
  return seen.map(SHOW).join() + xs.join()
"""
FORMS |= {"I": ["a", "0", "0.5"], "O": ["0", "1"], "F": ["", "", "if (i === 2) { break }"]}
DIALECTS = {
    "node": (
        r"for (let i = \1, end = \2; i < end; i++)",
        "each => `${each} ${1 / each}`",
    ),
    "agency": (r"for (i in range(\1, \2))", "\\each -> `${each} ${1 / each}`"),
}


def filled(rng, form):
    return re.sub("#(.)", lambda hole: filled(rng, rng.choice(FORMS[hole[1]])), form)


def written(body, language):
    loop, show = DIALECTS[language]
    return re.sub(r"FOR\((.*?); (.*?)\)", loop, body).replace("SHOW", show)


@pytest.mark.parametrize("typed", [True, False], ids=["typed", "untyped"])
def test_loops_give_what_node_gives(typed, seed=0):
    rng = random.Random(seed)
    bodies = [filled(rng, BODY) for _ in range(12)]
    values = NUMBERS if typed else NUMBERS + OTHERS
    sizes = ["0", "2", "3.5", "5"]
    rows = [f'{rng.choice(values)}, {rng.choice(values)}, {size}, "123"' for size in sizes * 3]
    calls = [f"f{number}({row})" for number in range(len(bodies)) for row in rows]
    plain = "a, b, size, text"
    parameters = "a: number, b: number, size: number, text: string" if typed else plain

    script = [f"function f{n}({plain}) {{{written(e, 'node')}}}" for n, e in enumerate(bodies)]
    script.append(f"console.log(JSON.stringify([{', '.join(calls)}]))")
    node = subprocess.run(
        ["node"], input="\n".join(script), capture_output=True, encoding="utf-8", check=True
    )
    source = [f"def f{n}({parameters}) {{{written(e, 'agency')}}}" for n, e in enumerate(bodies)]
    program = load("\n".join([*source, f"node main() {{ return [{', '.join(calls)}] }}"]))

    results = program.main.sync().data
    for call, ours, nodes in zip(calls, results, json.loads(node.stdout), strict=True):
        assert ours == nodes, (call, source[int(call[1 : call.index("(")])])
