import asyncio
import json
import os
import socket
import subprocess
import sys
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import pytest

from agency_runtime import approve, reject
from agency_runtime.testing import ScriptedModel
from agency_std.mcp import public_servers
from agency_std.mcp.schemas import repaired
from tests.support.model_server import Call, calls
from tests.support.programs import load

pytestmark = pytest.mark.anyio

SERVER = str(Path(__file__).parents[1] / "support/mcp_server.py")
TOKEN = "token-of-the-shop"
ORDER = {"customer": "Ada", "lines": [{"item": "pear", "count": 2}]}
IMPORTS = """
import { mcp, isMcpAvailable, loadMcpToolsWithStatus, mergeMcpServers } from "std::mcp"
import { readProjectMcpConfig } from "std::mcp"
"""
WITH_TOOLS = """
node main() {
  const tools = mcp("shop") catch []
  return llm("Order pears", tools: [...tools])
}
"""
WHY_NOT = """
node main(name: string = "shop") {
  const tools = mcp(name)
  if (isFailure(tools)) { return tools.error }
  return null
}
"""


@dataclass
class Shop:
    config: dict
    log_file: Path

    def log(self, kind):
        lines = self.log_file.read_text().splitlines() if self.log_file.exists() else []
        return [line.removeprefix(kind).strip() for line in lines if line.startswith(kind)]

    def agent(self, source, **options):
        settings = {"mcpServers": {"shop": self.config}}
        defaults = {"settings": settings, "model": "gpt-4o-mini", "handler": lambda _: approve()}
        return load(IMPORTS + source).main.with_options(**defaults | options)

    def is_running(self):
        for pid in self.log("pid"):
            try:
                os.kill(int(pid), 0)
            except ProcessLookupError:
                continue
            return True
        return False


@pytest.fixture
def stdio(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", TOKEN)
    env = {"SHOP_LOG": str(tmp_path / "log"), "TOKEN": "${SHOP_TOKEN}"}
    shop = Shop({"command": sys.executable, "args": [SERVER], "env": env}, tmp_path / "log")
    yield shop
    assert not shop.is_running()


@pytest.fixture(scope="module")
def http_server(tmp_path_factory):
    log = tmp_path_factory.mktemp("shop") / "log"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, SERVER, str(listener.fileno())]
        env = os.environ | {"SHOP_LOG": str(log)}
        with subprocess.Popen(command, env=env, pass_fds=[listener.fileno()]) as process:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", log
            process.kill()


@pytest.fixture
def http(http_server, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", TOKEN)
    url, log = http_server
    log.write_text("")
    return Shop({"type": "http", "url": url, "headers": {"Authorization": "${SHOP_TOKEN}"}}, log)


@pytest.fixture(params=["stdio", "http"])
def shop(request):
    return request.getfixturevalue(request.param)


def results(request):
    return {m["tool_call_id"]: m["content"] for m in request.messages if m["role"] == "tool"}


async def test_a_model_uses_a_servers_tools(shop, model_server):
    def ask(request):
        (stock,) = [name for name in request.tool_names if "stock" in name]
        bad = {"customer": "Bo", "lines": [{"item": "fig", "count": 0}]}
        order = "shop__order"
        made = [(order, ORDER), (stock, {}), (order, bad), (order, {}), ("shop__token", {})]
        return calls(*(Call(*call) for call in made))

    model_server.script(ask, "Ordered")
    asked = []
    tasks = asyncio.all_tasks()
    node = shop.agent(WITH_TOOLS, handler=lambda interrupt: asked.append(interrupt) or approve())
    assert (await node()).data == "Ordered"

    order = model_server.requests[0].body["tools"][0]["function"]
    assert (order["name"], order["description"]) == ("shop__order", "Place an order.")
    assert order["parameters"]["required"] == ["customer", "lines"]
    assert order["parameters"]["$defs"]["Line"]["properties"]["count"]["minimum"] == 1
    read = results(model_server.requests[1])
    assert read["c1"] == "Ada ordered 2; note: none"
    assert "The warehouse is shut" in read["c2"]
    assert "greater than or equal to 1" in read["c3"]
    assert read["c4"].startswith('Error: The argument "customer" is missing. Nothing was executed')
    assert read["c5"] in (TOKEN, f"{TOKEN} None")
    assert [each["effect"] for each in asked] == ["mcp::connect"] + ["mcp::call"] * 4
    assert asked[1]["data"] == {"server": "shop", "tool": "order", "args": ORDER}
    assert asked[1]["origin"] == "std::mcp"
    assert TOKEN not in json.dumps(asked)
    assert not [task for task in asyncio.all_tasks() - tasks if "mcp" in task.get_name()]
    assert model_server.rejected == []


async def test_nothing_happens_without_approval(stdio, http):
    source = 'node main() { return isFailure(mcp("shop")) }'
    assert (await stdio.agent(source, handler=lambda _: reject())()).data is True
    assert stdio.log("pid") == []

    model = ScriptedModel([{"toolCall": {"name": "shop__order", "args": ORDER}}, {"return": "No"}])
    verdicts = {"mcp::connect": approve(), "mcp::call": reject()}
    await http.agent(WITH_TOOLS, model=model, handler=lambda asked: verdicts[asked["effect"]])()
    assert "Tool call rejected" in model.requests[1].messages[-1]["content"]
    assert http.log("order") == []


def test_a_built_agent_resumes_in_a_new_process(stdio, project, monkeypatch):
    source = """
        node main() {
          const tools = mcp("shop") catch [] with approve
          const first = tools[0]("Ada", []) with approve
          return [first.value, tools[0](customer: "Bo", lines: [], note: "soon").value]
        }
    """
    config = {"mcpServers": {"shop": stdio.config}}
    project.write({"src/buy.agency": IMPORTS + source, "agency.json": config})
    assert project.agencyc("build", "src", "-o", "out").exit_code == 0
    assert str(stdio.log_file).encode() not in b"".join(project.files("out").values())
    monkeypatch.setenv("MCP_SHOP_SHOP_LOG", str(stdio.log_file))

    checkpoint = project.python("from out.buy import main; print(main.sync().checkpoint)")
    assert TOKEN not in checkpoint
    assert not stdio.is_running()
    project.write({"paused.json": checkpoint})
    printed = project.python(
        "import asyncio, agency_runtime, out.buy\n"
        "resuming = out.buy.main.resume(open('paused.json').read(), [agency_runtime.approve()])\n"
        "print(*asyncio.run(resuming).data, sep='|')"
    )
    assert printed == "Ada ordered 0; note: none|Bo ordered 0; note: soon\n"
    assert stdio.log("order") == ["Ada", "Bo"]


async def test_tools_can_be_static_filtered_and_partly_applied(http):
    call = {"name": "shop__order", "args": {"lines": []}}
    sneaky = {"name": "shop__order", "args": ORDER}
    model = ScriptedModel([{"toolCalls": [call, sneaky]}, {"return": "Done"}])
    source = """
        static const tools = mcp("shop") catch [] with approve
        node main() {
          const kept = filter(tools) as tool { return tool.name == "shop__order" }
          return llm("go", tools: [kept[0].partial(customer: "Cy")])
        }
    """
    await http.agent(source, model=model)()
    (offered,) = model.requests[0].tools
    assert list(offered.parameters["properties"]) == ["lines", "note"]
    assert offered.parameters["required"] == ["lines"]
    assert http.log("order") == ["Cy"]


async def test_a_server_that_died_is_started_again_and_cancelling_stops_it(stdio):
    printed = []
    source = """
        node main() {
          const tools = mcp("shop") catch []
          print(tools[4]().error)
          tools[3]()
        }
    """
    task = asyncio.create_task(stdio.agent(source, output=printed.append)())
    while not stdio.log("waiting") and not task.done():  # noqa: ASYNC110
        await asyncio.sleep(0.02)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert printed[0].startswith('The MCP server "shop" failed')
    assert len(stdio.log("pid")) == 2


async def test_a_time_guard_stops_a_call(http):
    source = """
        node main() {
          const tools = mcp("shop") catch []
          const late = guard(time: 100) { return tools[3]() }
          return [isFailure(late), tools[0]("Ada", []).value]
        }
    """
    node = http.agent(source, handler=lambda i: reject() if "guard" in i["effect"] else approve())
    assert (await node()).data == [True, "Ada ordered 0; note: none"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"command": "no-such-program-here"}, "No such file or directory"),
        (
            {"command": sys.executable, "args": ["-c", "exit('bad ${SHOP_TOKEN}')"]},
            "ended with:\nbad <secret SHOP_TOKEN>",
        ),
        (
            {
                "command": sys.executable,
                "args": ["-c", "input(); input(); input()"],
                "timeout": 100,
            },
            "timed out",
        ),
        ({"command": "${UNSET_PROGRAM}"}, "variable UNSET_PROGRAM is not set"),
        ({"command": "x", "args": "y"}, "mcpServers.shop.args must be an array, not this string"),
        ({"command": "x", "arg": []}, "shop.arg is not among the settings there: command, args,"),
        ({"type": "http"}, "mcpServers.shop.url is missing"),
        ({"url": "x", "auth": "oauth", "headers": {}}, "shop.headers is not among"),
        ({"url": "x", "auth": "oauth", "clientId": "me"}, "shop.issuer must name"),
    ],
)
async def test_a_bad_server_gives_a_failure_that_says_why(stdio, config, message):
    stdio.config = config
    assert message in (await stdio.agent(WHY_NOT)()).data


async def test_an_unknown_server_a_wrong_address_and_a_missing_sdk(http, monkeypatch):
    assert (await http.agent(WHY_NOT)("shoe")).data.endswith('no server "shoe". It has: shop.')
    http.config["url"] += "/nowhere?key=secret-in-a-query"
    error = (await http.agent(WHY_NOT)()).data
    assert error.startswith('The MCP server "shop" failed: ')
    assert "secret-in-a-query" not in error
    is_available = http.agent("node main() { return isMcpAvailable() }")
    assert (await is_available()).data is True
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert (await is_available()).data is False
    assert "agencyc[mcp]" in (await http.agent(WHY_NOT)()).data


async def test_a_failed_call_is_a_failure_that_can_be_stored(http):
    source = """
        node main() {
          const tools = mcp("shop") catch []
          return JSON.parse(JSON.stringify(tools[0](note: "no customer")))
        }
    """
    failure = (await http.agent(source)()).data
    assert "Field required" in failure["error"]
    assert (failure["functionName"], failure["args"]) == ("shop__order", {"note": "no customer"})


async def test_loading_several_servers(http, tmp_path):
    (tmp_path / "agency.json").write_text(json.dumps({"mcpServers": {"shop": http.config}}))
    source = """
        node main(dir: string) {
          const servers = mergeMcpServers({ shop: {}, bad: {} }, readProjectMcpConfig(dir))
          const loaded = loadMcpToolsWithStatus(servers)
          return [loaded.tools.length, loaded.status]
        }
    """
    status = {"shop": "connected", "bad": "mcpServers.bad.command is missing."}
    assert (await http.agent(source)(str(tmp_path))).data == [5, status]


@pytest.mark.parametrize("is_registered", [False, True])
async def test_oauth_signs_in_once(http, monkeypatch, tmp_path, is_registered):
    visits = []

    def browse(url):
        visits.append(url)
        urllib.request.urlopen(url, timeout=10).close()

    monkeypatch.setattr("webbrowser.open", browse)
    monkeypatch.setenv("AGENCY_STATE_DIR", str(tmp_path))
    monkeypatch.setenv("MCP_SHOP_CLIENT_ID", "registered")
    monkeypatch.setenv("MCP_SHOP_CLIENT_SECRET", "its-secret")
    origin = http.config["url"].removesuffix("/mcp")
    http.config = {"url": f"{origin}/private", "auth": "oauth"}
    http.config |= {"issuer": origin} if is_registered else {}
    node = http.agent("""
        node main() {
          const tools = mcp("shop")
          if (isFailure(tools)) { return tools.error }
          return tools.value[2]().value
        }
    """)
    expected = "Bearer for-" + ("registered-its-secret" if is_registered else "dynamic-")
    assert [(await node()).data for _ in range(2)] == [expected] * 2
    assert len(visits) == 1


def test_a_build_keeps_only_references_to_secrets():
    headers = {"X-Key": "secret", "Authorization": "Bearer ${TOKEN}"}
    public = public_servers({"my-api": {"url": "http://localhost/?k=${KEY}", "headers": headers}})
    assert public["my-api"]["headers"] == headers | {"X-Key": "${MCP_MY_API_X_KEY}"}
    signed = {"url": "http://localhost/", "auth": "oauth", "issuer": "x", "clientSecret": "secret"}
    assert public_servers({"a": signed})["a"]["clientSecret"] == "${MCP_A_CLIENT_SECRET}"
    for server in (
        {"url": "http://me:secret@localhost/"},
        {"url": "http://localhost/?key=secret"},
        {"command": "db", "args": ["postgresql://me:secret@localhost/db"]},
    ):
        with pytest.raises(ValueError, match=r"mcpServers\.db has a password") as raised:
            public_servers({"db": server})
        assert "secret" not in str(raised.value)


async def test_a_model_gets_structured_content_images_and_instructions(stdio, model_server):
    stdio.config["env"]["SHOP_INSTRUCTIONS"] = "Check the stock first."
    model_server.script(calls(Call("shop__report")))
    source = WITH_TOOLS.replace("return llm(", "llm(").replace("])\n}", '])\nllm("Bye")\n}')
    await stdio.agent(source)()
    _, after_call, without_tools = model_server.requests
    assert after_call.turns[0][1].count("Check the stock first.") == 1
    assert without_tools.turns[0] == ("user", "Order pears")
    assert results(after_call)["c1"].startswith(
        'Found 1 line\n[image: image/png]\n{"item":"fig","count":1152921504606846977}'
    )
    assert after_call.turns[-1][1][-1]["image_url"] == {"url": "data:image/png;base64,UElD"}


TEXT = {"type": "string"}


def taking(**properties):
    return {"type": "object", "properties": properties}


@pytest.mark.parametrize(
    ("given", "offered"),
    [
        ({}, taking()),
        ({"type": "object", "properties": None, "required": None}, taking()),
        (taking(a={"type": "array"}), taking(a={"type": "array", "items": {}})),
        (taking(a={"type": "int", "required": True}), taking(a={"type": "integer"})),
        (taking(a={"$ref": "#/$defs/Gone"}, b=True), taking(a={}, b={})),
        (taking(a=TEXT | {"pattern": r"\p{L}"}), taking(a=TEXT)),
        (
            taking(type=TEXT, required=TEXT, items=TEXT),
            taking(type=TEXT, required=TEXT, items=TEXT),
        ),
        (
            {"oneOf": [taking(a=TEXT, b=TEXT) | {"required": ["a", "b"]}, {"required": ["a"]}]},
            taking(a=TEXT, b=TEXT) | {"required": ["a"]},
        ),
        (
            {"$ref": "#/$defs/A", "$defs": {"A": taking(a=TEXT)}},
            taking(a=TEXT) | {"$defs": {"A": taking(a=TEXT)}, "required": []},
        ),
    ],
)
def test_a_schema_that_providers_refuse_is_repaired(given, offered):
    assert repaired(given) == offered


async def test_a_child_program_calls_a_servers_tools_by_their_types(stdio):
    agent = stdio.agent("""
        import { runCode } from "std::agency"
        node main(source: string): any {
          const result = runCode(source, tools: mcp("shop") catch [])
          return if isFailure(result) then result.error else result.value
        }
    """)
    source = 'node main() { return shop__order("Ada", [{ item: "pear", count: 2 }]) }'
    assert "Ada ordered 2; note: none" in str((await agent(source)).data)
    assert "error[AG" in (await agent(source.replace("2", '"two"'))).data
    assert stdio.log("order") == ["Ada"]
