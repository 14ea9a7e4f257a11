"""`agencyc lint`."""

import pytest

LIBRARY = {
    "lib.agency": 'export def a() { """A""" }\nexport def b() { """B""" }\nexport type T = any\n',
    "busy.agency": 'print("started")\nexport def c() { """C""" }\n',
}
LIB = 'from "./lib.agency"\n'


def in_main(*lines):
    return "node main() {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


FIXES = {
    "one name": (f"import {{ a, b }} {LIB}b()\n", f"import {{ b }} {LIB}b()\n"),
    "the last names": (f"import {{ a, b, T }} {LIB}a()\n", f"import {{ a }} {LIB}a()\n"),
    "a whole import": (f"import {{ a, b as c }} {LIB}\nprint(1)\n", "print(1)\n"),
    "a name on its own line": (
        f"import {{\n  a,\n  b, // kept\n  T,\n}} {LIB}b()\n",
        f"import {{\n  b, // kept\n}} {LIB}b()\n",
    ),
    "comments in an import": (
        f"import {{ a /* why */, b }} {LIB}",
        f"import {{ /* why */ }} {LIB}",
    ),
    "a module with top-level code": (
        'import { c } from "./busy.agency"\n',
        'import { } from "./busy.agency"\n',
    ),
    "the prelude": (
        'import { map, filter as keep } from "std::index"\n',
        'import { filter as keep } from "std::index"\n',
    ),
    "a chain": (f"import {{ a }} {LIB}" + in_main("const x = [a]", "const y = x"), in_main()),
    "a comment beside": (in_main('const x = "http://é" // why'), in_main("// why")),
    "a comment inside": (in_main("const x = [/* why */ 1]"), in_main("const _x = [/* why */ 1]")),
    "a call": (in_main('const x: number = llm("?")'), in_main('const _x: number = llm("?")')),
    "a read that can throw": (in_main("const x = [][0].a"), in_main("const _x = [][0].a")),
    "a validation": (in_main("const x: number! = 1"), in_main("const _x: number! = 1")),
    "an assignment": (in_main("let x = 1", "x = input()"), in_main("let _x = 1", "_x = input()")),
    "a name that is taken": (
        in_main("const _x = 1", "const x = input()"),
        in_main("const _x = 1", "const _x_ = input()"),
    ),
    "fields": (
        in_main("const { a, b: c } = input()"),
        in_main("const { a as _a, b: _c } = input()"),
    ),
    "a loop": (in_main("for (i in [1]) { print(1) }"), in_main("for (_i in [1]) { print(1) }")),
    "a separator": (
        in_main("print(1)", "const x = 1;", "[1].map(print)"),
        in_main("print(1)", "const _x = 1;", "[1].map(print)"),
    ),
}


@pytest.mark.parametrize("case", FIXES)
def test_fix(project, case):
    before, after = FIXES[case]
    project.write({**LIBRARY, "main.agency": before})
    assert "hint[AL000" in project.agencyc("lint", "main.agency").stdout
    fixed = project.agencyc("lint", "--fix", "main.agency")
    assert (fixed.exit_code, fixed.stdout) == (0, "")
    assert (project.root / "main.agency").read_text() == after


def test_each_rule_has_a_code_and_a_place_and_fails_nothing(project):
    source = f'import {{ a }} {LIB}import {{ map }} from "std::index"\n'
    project.write({**LIBRARY, "main.agency": source + "export def f(p) {\n  let x = 1\n}\n"})
    linted = project.agencyc("lint", ".")
    assert linted.exit_code == 0
    assert [line for line in linted.stdout.splitlines() if line.startswith("main")] == [
        "main.agency:1:10: hint[AL0001]: `a` is imported but never used",
        "main.agency:2:10: hint[AL0003]: `map` is already available without an import",
        "main.agency:3:12: hint[AL0002]: `f` is exported but has no docstring",
        "main.agency:4:7: hint[AL0004]: `x` is never read",
    ]
    assert "never read" in project.agencyc("explain", "AL0004").stdout


def test_what_is_used_or_meant_is_not_reported(project):
    imports = f"import {{ a, T }} {LIB}import test {{ b }} {LIB}export static const K = 1\n"
    test = "print(a is { name: string })"
    body = in_main("const a: T = 1", test, "const _b = 2", "const c = 3", 'return [{ a }, "${c}"]')
    project.write({**LIBRARY, "main.agency": imports + body})
    assert project.agencyc("lint", "main.agency").stdout == ""


def test_a_file_that_does_not_parse_is_left_alone(project):
    project.write({"main.agency": (source := in_main("const x = 1", "print(x +)"))})
    linted = project.agencyc("lint", "--fix", "main.agency")
    assert linted.exit_code == 1 and "main.agency:3:12: error" in linted.stderr
    assert (project.root / "main.agency").read_text() == source


def test_standard_input_and_windows_line_ends(project):
    source = in_main("const x = 1", "print(1)")
    assert "<stdin>:2:9: hint[AL0004]" in project.agencyc("lint", input=source).stdout
    assert project.agencyc("lint", "--fix", input=source).stdout == in_main("print(1)")
    project.write({"main.agency": source.replace("\n", "\r\n")})
    project.agencyc("lint", "--fix", "main.agency")
    assert project.files(".")["main.agency"] == in_main("print(1)").replace("\n", "\r\n").encode()
