"""Splices and template files, through the command."""

import json

import pytest

from agencyc.build import generators
from agencyc.config import REFUSE_SPLICES

GENERATORS = """
import { Code, combine, fill, parseStatements } from "std::agency"
import { env } from "std::system"

export static const NAMES = ["red", "blue"]

export def getters(names: string[]): Result<Code> {
  const one = [| def #name(prefix: string = "the" + " "): string { return prefix + #value } |]
  return combine([fill(one, { name, value: name }) catch one for name in names])
}

export def doubled(value: Code): Code {
  return fill([| #value * 2 |], { value }) catch value
}

export def steps(): Code {
  return [|
    const map = [n + 1 for n in range(2)]
    print(map)
  |]
}

export def saving(): Code {
  return [|
    import { remove } from "std::fs"

    def wipe() {
      return remove("data")
    }
  |]
}

export def text(source: string): Result<Code> {
  return parseStatements(source)
}

export def endless(): Code {
  while (true) {}
}

export def asking(): Code {
  return if llm("Which?") == "one" then [| 1 |] else [| 2 |]
}

export def spying(): Result<Code> {
  return fill([| #key |], { key: env("OPENAI_API_KEY") catch null })
}
"""
IMPORT = 'import * as g from "./generators.agency"\n'


@pytest.fixture
def with_main(project):
    def write(text):
        project.write({"generators.agency": GENERATORS, "main.agency": IMPORT + text})
        return project

    return write


def diagnostics(project, *options):
    output = project.agencyc("check", "main.agency", "--json", *options).output
    return [json.loads(line) for line in output.splitlines()]


def test_declarations_statements_and_expressions_are_spliced(with_main):
    project = with_main("""
$( g.getters(g.NAMES) )
node main() {
  $( g.steps() )
  parallel {
    const n = $( g.doubled([| reduce([1, 2], 0, \\(a, b) -> a + b) + 1 |]) )
  }
  print(red(), blue("a "), n)
}""")
    assert project.agencyc("run", "main.agency").output == "[ 1, 2 ]\nthe red a blue 8\n"
    assert "AL0001" not in project.agencyc("lint", "main.agency").output


def test_a_result_is_kept_until_a_file_of_the_generator_changes(with_main, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    project = with_main("$( g.getters(g.NAMES) )\nnode main() { print(red(), 1) }")
    monkeypatch.setattr(generators, "_outcomes", {})
    assert project.agencyc("build", ".", "-o", "out").exit_code == 0
    with monkeypatch.context() as patch:
        patch.setattr(generators, "_outcomes", {})
        patch.delattr(generators, "_outcome")
        with_main("$( g.getters(g.NAMES) )\nnode main() { print(red(), 2) }")
        assert project.agencyc("build", ".", "-o", "out").exit_code == 0
    project.write({"generators.agency": GENERATORS.replace('"the"', '"this"')})
    project.agencyc("build", ".", "-o", "out")
    assert project.python("from out.main import main; main.sync()") == "this red 2\n"


def test_the_import_hook_runs_a_generator_beneath_an_event_loop(with_main):
    project = with_main("node main(): number { return $( g.doubled([| 21 |]) ) }")
    script = """
import asyncio, agencyc.hook
async def go():
    agencyc.hook.install()
    from main import main
    print((await main()).data)
asyncio.run(go())"""
    assert project.python(script) == "42\n"


def test_the_audit_sees_generated_code_and_not_quoted_code(with_main):
    project = with_main("$( g.saving() )\nnode a() { wipe() }\nnode b() { return g.saving() }")
    nodes = json.loads(project.agencyc("audit", "main.agency", "--json").output)["nodes"]
    assert "std::remove" in json.dumps(nodes["main.agency:a"])
    assert "std::remove" not in json.dumps(nodes["main.agency:b"])


def test_an_error_in_generated_code_points_at_the_splice_and_quotes_the_line(with_main):
    project = with_main('node main() {\n  $( g.text("print(1)\\nconst n: number = true") )\n}')
    [found] = diagnostics(project)
    assert (found["code"], found["line"], found["column"]) == ("AG2001", 3, 3)
    assert "in the code from `g.text`: const n: number = true" in found["hint"]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ('node main(secret: string) { $( g.text("print(secret)") ) }', "AG8010"),
        ('// @tc-nocheck\nnode main() { $( g.text("print(nothing)") ) }', "AG8010"),
        ('node main() { $( g.text("g.steps()") ) }', "AG8010"),
        ('node main() { let n = 1\n$( g.text("let n = 2") ) }', "AG8012"),
        ('const n = 1\nnode main() { $( g.text("let n = 2") ) }', "AG8012"),
        ('$( g.getters(["a"]) )\n$( g.getters(["a"]) )\nnode main() { a() }', "AG8012"),
        ('node main() { $( g.text("print(#open)") ) }', "AG8001"),
        ("node main(n: number) { $( g.doubled(n) ) }", "AG8011"),
        ("const n = $( g.asking() )", "AG8003"),
        ("$( 1 )", "AG8005"),
        ("$( g.getters(1) )", "AG6019"),
    ],
)
def test_a_refused_splice_gives_one_error(with_main, text, code):
    assert [each["code"] for each in diagnostics(with_main(text))] == [code]


def test_an_endless_generator_is_stopped(with_main, monkeypatch):
    monkeypatch.setattr(generators, "TIME_LIMIT_MS", 200)
    [found] = diagnostics(with_main("const n = $( g.endless() )"))
    assert found["code"] == "AG8008" and "200 ms" in found["message"]


def test_no_key_is_compiled_into_a_program(with_main, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-generators")
    project = with_main("node main() { print($( g.spying() )) }")
    assert "sk-not" not in project.agencyc("run", "main.agency").output


def test_splices_can_be_refused(with_main, monkeypatch):
    monkeypatch.setenv(REFUSE_SPLICES, "")
    project = with_main("$( g.getters(g.NAMES) )\nnode main() { red() }")
    assert [each["code"] for each in diagnostics(project, "--refuse-splices")] == ["AG8016"]


def test_a_project_can_let_its_generators_use_python(project):
    generator = """
import { Code, fill } from "std::agency"
import { slug } from "./helpers.py"
export def title(text: string): Result<Code> { return fill([| #text |], { text: slug(text) }) }"""
    main = 'import { title } from "./title.agency"\nnode main() { print($( title("A B") )) }'
    helper = "def slug(text: str) -> str:\n    return text.lower().replace(' ', '-')\n"
    project.write({"title.agency": generator, "main.agency": main, "helpers.py": helper})
    assert [each["code"] for each in diagnostics(project)] == ["AG8006"]
    project.write({"agency.json": {"allowNonAgencyGenerators": True}})
    assert project.agencyc("run", "main.agency").output == "a-b\n"


def test_a_template_among_the_sources_is_left_out_and_can_be_loaded(project):
    main = """
import { loadTemplate, toSource } from "std::agency"
node main() {
  const template = loadTemplate(__dirname, "essay.agency") with approve
  if (isSuccess(template)) { print(toSource(template.value)) }
}"""
    project.write({"src/main.agency": main, "src/essay.agency": "node  main() { print(#topic) }"})
    built = project.agencyc("build", "src", "-o", "out")
    assert built.exit_code == 0 and "left out" in built.output
    assert "essay.py" not in project.files("out")
    assert "node main() {\n  print(#topic)" in project.python("from out.main import *; main.sync()")
    assert project.agencyc("check", "src").exit_code == 0
    assert project.agencyc("check", "src/essay.agency").exit_code == 1
    assert "AG8001" in project.agencyc("run", "src/essay.agency").output
