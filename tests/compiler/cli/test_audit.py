"""`agencyc audit` says what each node may do and spend, and never less than it does."""

import json

import pytest

from agency_runtime import approve
from tests.compiler.check.test_summaries import PRELUDE, RAISING
from tests.support.model_server import Call, calls
from tests.support.programs import load

SHOP = """
import { pay } from "./bank.py"
import * as os from "os"
import { mcp } from "std::mcp"

def refund(dollars: number) {
  raise shop::refund("Refund?")
  return pay(dollars)
}

def note(text: string) {
  return write("notes.txt", text) with approve
}

def agent(question: string): string {
  return llm(question, model: ["gpt-6-luna", "claude-haiku-4-5"], tools: [refund, note])
}

node main(question: string) {
  const tools = mcp("crm") catch []
  const answer = guard(cost: $1) { return agent(question) }
  return llm("Check it in ${os.getcwd()}", tools: tools)
}

node calm() { return 1 }
"""
BANK = """
from pydantic import BaseModel
from shelves import db

class Order(BaseModel):
    def ship(self): ...

def pay(dollars):
    return dollars
"""


def audit(project, source, node="main"):
    project.write({"src/main.agency": source, "src/bank.py": BANK})
    result = project.agencyc("audit", "src", "--json")
    assert result.exit_code == 0, result.output
    nodes = json.loads(result.stdout)["nodes"]
    return nodes[f"main.agency:{node}"] if node else nodes


def test_an_audit_for_people(project):
    project.write({"main.agency": SHOP, "bank.py": BANK})
    assert project.agencyc("audit", "main.agency").stdout == (
        """\
main.agency:calm
  No effects, Python or models

main.agency:main
  Effects
    mcp::call (asks): main -> mcp
    mcp::connect (asks): main -> mcp
    shop::refund (asks): main -> agent -> tool refund
    std::guard (asks): main
    std::write (approved by the program): main -> agent -> tool note -> write
  Python, without asking
    bank.py:pay: main -> agent -> tool refund -> pay
    os:getcwd: main -> getcwd
  MCP servers
    crm (asks): main -> mcp
  Models
    claude-haiku-4-5
    gpt-6-luna
  Model calls
    llm (under a cost guard of $1): main -> agent -> llm
    llm (no guard bounds it): main -> llm
"""
    )


@pytest.mark.parametrize(
    ("body", "approvals"),
    [
        ("refund()", {"never"}),
        ("refund() with approve", {"always"}),
        ("refund()\nrefund() with approve", {"never", "always"}),
        ('llm("Go", tools: [refund.preapprove()])', {"always"}),
        ("const f = refund\nf() with approve", {"always"}),
        ("trust(refund)", {"always"}),
        ("const g = trust\ng(refund)", {"maybe"}),
        ("handle { refund() } with (asked) { return reject() }", {"never"}),
        ("handle { refund() } with (asked) { if (n > 1) { return approve() } }", {"maybe"}),
        ("handle { goto pay() } with approve", {"never"}),
    ],
)
def test_whether_the_program_approves_an_effect_by_itself(body, approvals, project):
    source = f"""{PRELUDE}def trust(f: any) {{ return f() with approve }}
        node main(n: number) {{\n{body}\n}}"""
    assert {each["selfApproved"] for each in audit(project, source)["effects"]} == approvals


@pytest.mark.parametrize(
    ("body", "used"),
    [
        ("db.drop()", "bank.py:db.drop"),
        ('os.path.exists("a")', "os:path.exists"),
        ('os["sys" + "tem"]("ls")', "os:*"),
        ('os.environ["MODE"] = "live"', "os:*"),
        ('const order: Order = llm("Go")\norder.ship()', "bank.py:Order"),
        ('llm("Go", tools: [ship])', "bank.py:Order"),
    ],
)
def test_python_that_is_reached_through_objects_and_types(body, used, project):
    source = f"""import {{ db, Order }} from "./bank.py"\nimport * as os from "os"
        def ship(order: Order) {{ order.ship() }}\nnode main() {{\n{body}\n}}"""
    assert [each["name"] for each in audit(project, source)["python"]] == [used]


def test_the_models_of_memory_are_listed(project):
    source = """import { enableMemory } from "std::memory"
        node main() { enableMemory({ dir: "m", model: "a", embeddings: { model: "b" } }) }
        node chat() { return llm("Go", model: "c") }"""
    project.write({"src/agency.json": '{"memory": {"dir": "m", "model": "d"}}'})
    assert [each["models"] for each in audit(project, source, None).values()] == [
        ["c", "d", "the default for memory's embeddings"],
        ["a", "b"],
    ]
    assert "gpt-6-luna" in audit(project, source.replace('model: "a", ', ""))["models"]


def test_a_file_answers_for_the_nodes_that_it_exports_again(project):
    inner = 'export node pay() { raise shop::pay("Pay?") }'
    project.write({"main.agency": 'export { pay } from "./inner.agency"', "inner.agency": inner})
    assert "shop::pay" in project.agencyc("audit", "main.agency").stdout
    assert project.agencyc("audit", ".").stdout.count("shop::pay") == 1


def test_what_cannot_be_followed_is_unknown(project):
    found = audit(
        project,
        """import { mcp } from "std::mcp"
        node main(name: string, action: any) {
          action()
          return llm("Go", model: name, tools: mcp(name) catch [])
        }""",
    )
    assert found["models"] == [each["name"] for each in found["mcpServers"]] == ["unknown"]
    assert [each["name"] for each in found["unknown"]] == [
        "a function or an object that the host passes",
        "a model that is chosen at run time",
        "an MCP server that is chosen at run time",
    ]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("node calm() { return 1 }", "// A comment.\nnode calm() { return 2 }", None),
        ("[refund, note]", "[refund]", None),
        ("text) with approve", "text)", None),
        ("return 1", 'return read("a.txt")', "main.agency:calm: effect std::read (asks)"),
        ("[refund, note]", "[refund.preapprove(), note]", "shop::refund (approved by the program)"),
        ("os.getcwd()", "os.getlogin()", "Python function os:getlogin"),
        ('"crm"', '"payroll"', "MCP server payroll"),
        ('"gpt-6-luna"', '"gpt-6"', "model gpt-6"),
        ("cost: $1", "time: 1m", "llm (no guard bounds it): main -> agent -> llm"),
        ("cost: $1", "cost: $0.50", None),
        ("cost: $1", "cost: $100", "llm (under a cost guard of $100)"),
        ("cost: $1", "cost: question.length", "a guard's cost that is chosen at run time"),
        ("return 1", 'return guard(cost: $1) { return llm("Go") }', "calm: model call llm"),
        ("tools: tools", 'hostedTools: ["web_search"]', "hosted tool web_search"),
    ],
)
def test_check_fails_only_if_a_change_allows_more(old, new, complaint, project):
    project.write({"src/main.agency": SHOP, "src/bank.py": BANK})
    project.write({"audit.json": project.agencyc("audit", "src", "--json").stdout})
    project.write({"src/main.agency": SHOP.replace(old, new)})
    result = project.agencyc("audit", "src", "--check", "audit.json")
    assert result.exit_code == (1 if complaint else 0)
    assert (complaint or "does no more") in result.stderr


@pytest.mark.parametrize(
    ("source", "agreed", "message"),
    [
        ("node main() { return nothing }", "{}", "main.agency:1:22: error"),
        ("node main() {}", "{", "audit.json:1:2: not valid JSON"),
        ("node main() {}", '{"version": 2, "nodes": {}}', "is not the output of"),
    ],
)
def test_bad_input_is_refused(source, agreed, message, project):
    project.write({"main.agency": source, "audit.json": agreed})
    result = project.agencyc("audit", ".", "--check", "audit.json")
    assert (result.exit_code, message in result.stderr) == (1, True)


@pytest.mark.anyio
async def test_every_effect_that_a_program_raises_is_in_its_audit(project, model_server):
    project.write({"a.txt": "Private."})
    bodies = [*RAISING, 'return read("a.txt")', 'return llm(["See", file("a." + "txt".trim())])']
    nodes = (f"node main{i}(n: number) {{\n{body}\n}}\n" for i, body in enumerate(bodies))
    source = PRELUDE.replace("= []\nconst ops", "= []\nregister(refund)\nconst ops") + "".join(
        nodes
    )
    audits, module = audit(project, source, None), load(source)
    model_server.default = lambda request: (
        calls(Call("refund")) if request.turns[-1][1] == "Go" else "ok"
    )
    for i, body in enumerate(bodies):
        heard = set()

        def handler(interrupt, heard=heard):
            heard.add(interrupt["effect"])
            return approve()

        await getattr(module, f"main{i}").with_options(handler=handler, model="gpt-4o-mini")(1)
        listed = {each["name"] for each in audits[f"main.agency:main{i}"]["effects"]}
        assert heard and heard <= listed, body
