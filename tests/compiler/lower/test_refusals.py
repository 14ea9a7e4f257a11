"""What cannot be written as Python, which `agencyc check` reports as a build does."""

import pytest

REFUSED = {
    "builtin as a value": "node main() { return map([1], llm) }",
    "global as a value": "node main() { return Math }",
    "default of itself": "def f(a: any = [a]) { return a }",
    "call in a description": 'def f(): string { return "" }\ndef g() { """${f()}""" }',
    "local in a tag": (
        "node main() {\n  const most = 3\n  @jsonSchema({ maximum: most })\n"
        "  type Few = number\n  return schema(Few)\n}"
    ),
    "missing member": "// @tc-nocheck\nnode main() { return Math.flor }",
    "missing constructor": "// @tc-nocheck\nnode main() { return new Math() }",
    "property called": "// @tc-nocheck\nnode main() { return Math.PI() }",
    "named twice": "// @tc-nocheck\nnode main(f: any) { return f(a: 1, a: 2) }",
    "missing node": "// @tc-nocheck\nnode main() { goto other() }",
    "deep loops": "node main() {\n" + "while (true) {\n" * 21 + "}\n" * 22,
}


@pytest.mark.parametrize("case", REFUSED)
def test_check_and_build_refuse_alike(project, snapshot, case):
    project.write({"main.agency": REFUSED[case]})
    checked = project.agencyc("check", "main.agency")
    built = project.agencyc("build", "main.agency", "-o", "out")
    assert (checked.exit_code, built.exit_code) == (1, 1)
    assert built.stderr.startswith(checked.stderr)
    assert checked.stderr == snapshot


def test_check_generates_no_code_and_finds_these_beside_other_mistakes(project, monkeypatch):
    monkeypatch.setattr("agencyc.pipeline.lower_module", None)
    wrong = 'def f(): number { return "" }\n' + REFUSED["builtin as a value"]
    project.write({"right.agency": "node main() { return llm('Hi') }", "wrong.agency": wrong})
    assert project.agencyc("check", "right.agency").exit_code == 0
    assert "2 errors" in project.agencyc("check", "wrong.agency").stdout
