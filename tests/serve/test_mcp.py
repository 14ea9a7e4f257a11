"""`agencyc serve mcp`, with the SDK's client in both generations of the protocol."""

import asyncio
import os
import sys

import mcp_types as types
import pytest
from mcp import Client, MCPError, StdioServerParameters

from agency_runtime.serve.gate import Access
from agency_runtime.serve.mcp import create_mcp_app
from agency_runtime.serve.service import Service
from agency_runtime.stores import open_store
from tests.support.programs import load
from tests.support.serving import ORDER, RECEIPT, effects, in_a_process, on_a_thread, wait_until

pytestmark = pytest.mark.anyio


@pytest.fixture
def url(desk, project):
    with on_a_thread(create_mcp_app(Service(desk, {}), "desk", Access(), "/mcp")) as client:
        yield f"{client.url}/mcp"


def answering(*replies):
    async def ask(context, question):
        ask.questions.append(question.message)
        action, content = replies[len(ask.questions) - 1]
        return types.ElicitResult(action=action, content=content)

    ask.questions = []
    return ask


async def said(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return result.is_error, result.content[0].text


async def test_exports_are_tools_with_hints_and_types(url):
    async with Client(url) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools["add"].annotations == types.ToolAnnotations(idempotent_hint=True)
        assert tools["refund"].annotations == types.ToolAnnotations(destructive_hint=True)
        assert (tools["chat"].annotations, tools["add"].input_schema["required"]) == (None, ["a"])
        assert await said(client, "add", a=3) == (False, "5")
        assert (await client.call_tool("checkout", {"order": ORDER})).structured_content == RECEIPT
        assert await said(client, "find", id="7") == (True, "No order 7")
        is_error, text = await said(client, "add", a="x")
        assert is_error and "a: expected a number" in text
        is_error, text = await said(client, "crash")
        assert is_error and "hunter2" not in text
        with pytest.raises(MCPError, match="no tool named 'internal'"):
            await client.call_tool("internal")


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_interrupt_is_an_elicitation(url, mode):
    yes, name = ("accept", {}), ("accept", {"value": "Ada"})
    ask = answering(yes, ("decline", None), ("cancel", None), name, yes, yes)
    async with Client(url, mode=mode, elicitation_callback=ask) as client:
        assert await said(client, "refund", amount=5) == (False, "refunded 5")
        assert (await said(client, "refund", amount=6))[0]
        assert (await said(client, "refund", amount=7))[0]
        assert await said(client, "greet") == (False, "Hello, Ada")
        assert await said(client, "both") == (False, '["refunded 1","refunded 2"]')
    assert ask.questions[0] == 'Refund 5?\n\nshop::refund {\n  "amount": 5\n}'
    async with Client(url, mode=mode) as client:
        is_error, text = await said(client, "refund", amount=8)
        assert is_error and "cannot ask" in text
    assert sorted(effects()) == ["refund 1", "refund 2", "refund 5"]


async def test_a_guard_asks_for_more_budget(project, model_server):
    source = """
        export node dear(): string {
          const answer = guard(cost: $0.000001) { llm("One"); return llm("Two") }
          return answer catch "stopped"
        }
    """
    app = create_mcp_app(Service(load(source), {}), "dear", Access(), "/")
    ask = answering(("accept", {"maxCost": 1}), ("decline", None))
    with on_a_thread(app) as server:
        async with Client(server.url, elicitation_callback=ask) as client:
            assert await said(client, "dear") == (False, "ok")
            assert await said(client, "dear") == (False, "stopped")


async def test_a_call_that_is_cancelled_cancels_its_run(url):
    async with Client(url) as client:
        calling = asyncio.create_task(client.call_tool("slow", {"ms": 60_000}))
        await asyncio.to_thread(wait_until, effects)
        calling.cancel()
        store = open_store("sqlite:///runs.db")
        await asyncio.to_thread(wait_until, lambda: asyncio.run(store.runs("cancelled")), 10)


async def test_the_command_over_stdio_keeps_prints_off_the_wire(project):
    source = """
        import { one } from "./noisy.py"
        export def ask(): number { print("asking"); interrupt("Sure?"); return one() }
    """
    helper = "print('loading')\ndef one() -> int:\n    print('working')\n    return 1\n"
    project.write({"tools.agency": source, "noisy.py": helper})
    arguments = ["-m", "agencyc", "serve", "mcp", "tools.agency"]
    command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    heard = []

    async def hear(message):
        heard.append(message)

    ask = answering(("accept", {}))
    async with Client(command, elicitation_callback=ask, message_handler=hear) as client:
        assert client.server_info.name == "tools"
        assert await said(client, "ask") == (False, "1")
    assert heard == []
    assert set(project.files(".")) == {"tools.agency", "noisy.py"}


async def test_the_command_over_http_has_the_same_checks_and_options(sources):
    options = ("--transport", "http", "--path", "/tools", "--approve", "shop::refund")
    with in_a_process("mcp", "src", *options) as server:
        assert server.post(server.url, headers={"Origin": "https://other.test"}).status_code == 403
        async with Client(server.url) as client:
            assert await said(client, "refund", amount=5) == (False, "refunded 5")
