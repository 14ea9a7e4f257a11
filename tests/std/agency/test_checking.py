"""Looking at code, and testing it."""

import json

import pytest

from tests.support.library import Program
from tests.support.programs import write

pytestmark = pytest.mark.anyio

MODULE = '''
/** @module
  @summary Notes.
*/
import { runCode } from "std::agency"
export { bash as shell } from "std::shell"
export { other } from "./other.agency"

/** A note. */
export type Note = { text: string }
export static const LIMIT: number = 3

export destructive def save(text: string, name: string = "a"): Result {
  """Keep a note."""
  return write(name, text)
}

export def delegate(source: string) {
  return runCode(source)
}

export def _internal() {}
'''


def value_of(call, source):
    return Program("agency").value(f"{call}({json.dumps(source)}) catch null")


async def test_describe_lists_the_exports_in_order():
    described = await value_of("describe", MODULE)
    exports = {each["name"]: each for each in described["exports"]}
    assert described["description"] == "Notes."
    assert [(name, each["kind"], each["effects"]) for name, each in exports.items()] == [
        ("shell", "def", ["std::bash"]),
        ("other", "reexport", ["unknown"]),
        ("Note", "type", []),
        ("LIMIT", "const", []),
        ("save", "def", ["std::write"]),
        ("delegate", "def", ["std::guard", "std::run", "unknown"]),
    ]
    assert exports["save"]["signature"] == 'save(text: string, name: string = "a"): Result'
    assert (exports["save"]["docstring"], exports["save"]["destructive"]) == ("Keep a note.", True)
    assert exports["Note"]["docstring"] == "A note."


async def test_get_effects_says_that_a_childs_are_unknown_and_refuses_broken_source():
    assert (await value_of("getEffects", MODULE))["delegate"][-1] == "unknown"
    assert await value_of("getEffects", "export def f( {") is None


async def test_typecheck_gives_codes_and_places():
    source = 'node main() {\n  const n: number = "s"\n  return guard(time: 1s) { return n }\n}'
    report = await value_of("typecheck", source)
    [error] = report["errors"]
    assert error["code"].startswith("AG2")
    assert source[error["loc"]["start"] : error["loc"]["end"]] == '"s"'
    assert [each["code"] for each in report["warnings"]] == ["AG3009"]


async def test_files_are_checked_formatted_and_run_once_that_is_approved(here):
    write(here, {"a.agency": 'import {f} from "./b.agency"\nnode main(n:number){return f(n)}'})
    write(here, {"b.agency": "export def f(n: number) { return n + 1 }"})
    program = Program("agency")
    result = await program.run("""
        const report = typecheckFile(".", "a.agency") catch null
        formatFile(".", "a.agency") catch null
        return [report.errors, runFile(".", "a.agency", "main", { n: 1 }) catch null]
    """)
    assert result == [[], {"data": 2}]
    assert [each["effect"] for each in program.interrupts] == [
        "std::read",
        "std::write",
        "std::run",
    ]
    assert "node main(n: number) {\n  return f(n)\n}" in (here / "a.agency").read_text()


async def test_a_test_file_is_run_case_by_case(here):
    def case(expected, **more):
        return {"nodeName": "main", "args": {"n": 1}, "expectedOutput": expected, **more}

    approval = [{"action": "approve"}]
    cases = [
        case("2", interruptHandlers=approval),
        case("3"),
        case("2", interruptHandlers=approval * 2),
    ]
    source = 'node main(n: number) {\n  interrupt("Add?")\n  return n + 1\n}'
    write(here, {"a.agency": source, "a.test.json": json.dumps({"tests": cases})})
    report = await Program("agency").value('testFile(".", "a.test.json") catch null')
    assert [each["feedback"] for each in report["cases"]] == [
        "",
        "expected 3, but got 2",
        "expected 2 interrupt(s), but 1 were raised",
    ]
    assert not report["pass"]


def test_the_audit_shows_a_childs_effects_as_unknown(project):
    source = 'import { runCode } from "std::agency"\nnode main(s: string) { return runCode(s) }'
    project.write({"main.agency": source})
    assert "a child program" in project.agencyc("audit", "main.agency").stdout


@pytest.mark.parametrize(
    ("policy", "kept"),
    [
        ("", "abcd"),
        ('allowKinds: ["stdlib"], allowedPackages: ["./*.agency"]', "abc"),
        ('allowedPackages: ["std::*"], excludedPackages: ["std::shell"]', "a"),
        ('excludeKinds: ["node", "local"]', "ab"),
    ],
)
async def test_imports_are_filtered(policy, kept):
    lines = {
        "a": 'import { a } from "std::path"',
        "b": 'export { b } from "std::shell"',
        "c": 'import { c } from "./c.agency"',
        "d": 'import { d } from "os"',
    }
    source = json.dumps("// é\n" + "\n".join(lines.values()), ensure_ascii=False)
    found = await Program("agency").value(f"filterImports({source}, {policy}) catch null")
    assert "".join(name for name, line in lines.items() if line in found["source"]) == kept
    assert found["filtered"] == (kept != "abcd")
