"""However a function travels before it is called, the caller's summary has what it raises."""

import random

import pytest

from agency_runtime import approve
from agencyc.pipeline import check_modules, resolve_program
from agencyc.resolve import Loader
from tests.support.programs import load

# Each gives `$out` the function in `$in`. `$` is replaced so that every use has names of its own,
# and what is before `---` goes to the top level.
JOURNEYS = [
    "const $out = [$in][0]",
    "const [$out] = [$in]",
    "const { f as $out } = { f: $in }",
    "const $o = { a: { b: $in }, c: 1 }\nconst $out = $o.a.b",
    "const $o = { a: null, c: 1 }\n$o.a = $in\nconst $out = $o.a",
    'const $o = {}\n$o["k"] = $in\nconst $out = Object.values($o)[0]',
    "const $l = []\nconst $o = { l: $l }\n$o.l.push($in)\nconst $out = $l[0]",
    "const $o = { l: [] }\nconst $l = $o.l\n$l.push($in)\nconst $out = $o.l[0]",
    "const $o = { a: 1 }\nObject.assign($o, { a: $in })\nconst $out = $o.a",
    "const $out = { ...{ f: $in } }.f",
    "let $out = null\n$out ??= $in",
    "let $out = null\nfor ($x in [$in]) { $out = $x }",
    "let $out = null\nmap([$in]) as $x { $out = $x }",
    "let $out = null\nconst $set = \\$x -> { f: $out ??= $x }\n$set($in)",
    "const $out = match ([$in]) { [$x] => $x\n_ => null }",
    "const $out = [$x for $x in [$in]][0]",
    "const $out = [$in].filter(\\$x -> true).slice(0).pop()",
    "const $out = [1].reduce(\\($a, $b) -> $a, $in)",
    "const $out = reduce([$in], null, \\($a, $b) -> $b)",
    "const $out = race([$in], \\$x -> $x)",
    'const $out = new Map([["k", $in]]).get("k")',
    "const $s = new Set()\n$s.add($in)\nconst $out = [...$s][0]",
    'const $out = failure("no", { f: $in }).data.f',
    "const $out = (success($in) |> \\$x -> $x) catch null",
    "const $out = \\ -> $in()",
    'const $out = $in.describe("A tool")',
    "def $id(f: any): any { return f }\n---\nconst $out = $id($in)",
    "def $id(f: any): any { return f }\n---\nconst $g = [$id][0]\nconst $out = $g($in)",
    "def $id(f: any): any { return f }\n---\nconst $out = map([$in], $id)[0]",
    "def $id(f: any): any { return f }\n---\nconst $out = $id.partial(f: $in)()",
    "def $last(...fs: any[]): any { return fs[1] }\n---\nconst $out = $last(1, $in)",
    "def $nest(f: any): any { return \\ -> \\ -> f }\n---\nconst $out = $nest($in)()()",
    "def $run(f: any): any { return f() }\n---\nconst $out = $run(\\ -> $in)",
    "def $run(f: any): any { return f() }\n---\nconst $out = $run.partial(f: $in)",
    "def $down(f: any, n: number): any { return if n > 0 then $down(f, n - 1) else f }\n"
    "---\nconst $out = $down($in, 2)",
    "def $put(l: any, f: any) { l.push(f) }\n---\nconst $l = []\n$put($l, $in)\nconst $out = $l[0]",
    "let $g = null\ndef $put(f: any) { $g = f }\ndef $get(): any { return $g }\n"
    "---\n$put($in)\nconst $out = $get()",
    "const $g = { l: [] }\ndef $get(): any { return $g.l }\n"
    "---\n$get().push($in)\nconst $out = $g.l[0]",
    "def $box(): any { let held = null\nreturn { put: \\f -> (held ??= f), get: \\ -> held } }\n"
    "---\nconst $b = $box()\n$b.put($in)\nconst $out = $b.get()",
    "const $out = guard(time: 1m) { return $in } catch null",
]


def program(number, journeys):
    """A node that sends a function on its way, and a `def` that is handed it and calls it."""
    top, body, held = [], [], f"ask{number}"
    for step, journey in enumerate(journeys):
        prefix = f"p{number}s{step}"
        text = journey.replace("$in", held).replace("$", prefix)
        above, _, inside = text.rpartition("---")
        top.append(above)
        body.append(inside)
        held = f"{prefix}out"
    lines = "\n".join
    return f"""{lines(top)}
        def ask{number}() {{ raise app::e{number}("May I?") }}
        def use{number}(f: any) raises <> {{ return f() }}
        node main{number}() {{\n{lines(body)}\nreturn use{number}({held})\n}}
    """


@pytest.mark.anyio
async def test_a_function_is_followed_wherever_it_goes():
    chance = random.Random(13)
    routes = [[each] for each in JOURNEYS] + [chance.sample(JOURNEYS, 3) for _ in range(10)]
    sources = [program(number, route) for number, route in enumerate(routes)]
    module = load("\n".join(["// @tc-nocheck", *sources]))
    missed = []
    for number, route in enumerate(routes):
        heard, effect = [], f"app::e{number}"
        node = getattr(module, f"main{number}")
        await node.with_options(handler=lambda asked, to=heard: to.append(asked) or approve())()
        assert [each["effect"] for each in heard] == [effect], route

        compilation = resolve_program(["m.agency"], Loader({"m.agency": sources[number]}.get))
        check_modules(compilation, compilation.program.modules.values())
        main = compilation.program.modules["m.agency"].declared.values[f"main{number}"]
        complaints = " ".join(each.message for each in compilation.diagnostics)
        is_summarized = effect in compilation.checked.summaries.of(main).effects
        if not (is_summarized and f"`use{number}` raises `{effect}`" in complaints):
            missed.append(route)
    assert not missed, missed
