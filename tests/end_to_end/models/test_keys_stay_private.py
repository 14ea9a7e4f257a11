"""Keys reach no command, no model and nothing stored. Hidden and local threads stay so."""

import base64
import json
import re
import sqlite3
from contextlib import closing

import pytest

from agency_runtime import CheckpointError, approve
from tests.support.agents import agent, run, tool_results
from tests.support.model_server import Call, calls

pytestmark = pytest.mark.anyio

KEY = "sk-0123456789abcdefghijklmnop"
SHELL = 'import { bash, exec } from "std::shell"\nimport { env, setEnv } from "std::system"\n'


def holds_key(text):
    """Also inside any run of base64, whatever its alignment."""
    runs = [each[at:] for each in re.findall(r"[\w+/]{24,}", text) for at in range(4)]
    decoded = (base64.b64decode(each[: len(each) // 4 * 4].replace("_", "A")) for each in runs)
    return KEY in text or any(KEY[3:-3].encode() in each for each in decoded)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


async def test_a_command_inherits_no_key_unless_the_program_passes_it(monkeypatch):
    names = ["GROQ_API_KEY", "AGENCY_CHECKPOINT_KEY", "AWS_SECRET_ACCESS_KEY", "HF_TOKEN", "COPY"]
    for name in names:
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("GITHUB_TOKEN", "for-the-gh-command")
    before, after = await run(
        SHELL
        + """node main() {
          const before = bash("env").stdout + exec("env").stdout
          setEnv("GROQ_API_KEY", env("GROQ_API_KEY") ?? "")
          return [before, bash("env").stdout]
        }""",
        handler=lambda _: approve(),
    )
    assert KEY not in before
    assert "GITHUB_TOKEN=for-the-gh-command" in before
    assert [name for name in names if f"{name}={KEY}" in after] == ["GROQ_API_KEY"]


@pytest.mark.parametrize(
    "tool",
    [
        'def leak() { return { text: read("notes.txt") } }',
        'def leak() { return readBinary("notes.txt") }',
        'def leak() { return failure("bad key ${env("GROQ_API_KEY")}") }',
        'def leak() { throw("bad key ${env("GROQ_API_KEY")}") }',
        'def leak() { attachToReply(file("notes.txt")) }',
        'handoff def leak() { return read("notes.txt") }',
    ],
)
async def test_no_key_reaches_a_model_from_a_tool(server, monkeypatch, here, tool):
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    (here / "notes.txt").write_text(f"key: {KEY}, more")
    server.script(calls(Call("leak")))
    source = f'{SHELL}{tool}\nnode main() {{ llm("a", tools: [leak]) }}'
    await run(source, handler=lambda _: approve())
    sent = json.dumps(server.requests[1].body)
    assert "<secret GROQ_API_KEY>" in sent
    assert not holds_key(sent)


@pytest.mark.parametrize("block", ["fork([1]) as _", "subthread", "subthread(hidden: false)"])
async def test_children_inherit_hidden(server, block):
    server.script(calls(Call("work")), "ok", "ok", "ok", calls(Call("getThread", {"id": "t4"})))
    listed = await run(f"""
        def work() {{
          llm("in a tool")
          {block} {{ userMessage("more") }}
        }}
        node main() {{
          llm("a", tools: [work])
          thread(hidden: true) {{
            llm("private")
            {block} {{ userMessage("more") }}
          }}
          llm("b", tools: [getThread])
          return listThreads(false)
        }}
    """)
    assert [each["id"] for each in listed.value] == ["t0"]
    assert tool_results(server.requests[-1])[-1] == "[]"


@pytest.mark.parametrize("eagerly", ["true", "false"])
async def test_a_thread_is_summarized_by_the_model_that_held_it(server, eagerly):
    server.script("ok", '{"response": {"summary": "s"}}')
    await run(f"""
        thread(summarize: {eagerly}) {{ llm("a", model: "gpt-4o", apiKey: {{ openAi: "sk-own" }}) }}
        listThreads()
    """)
    assert [each.body["model"] for each in server.requests] == ["gpt-4o", "gpt-4o"]
    assert server.requests[1].headers["Authorization"] == "Bearer sk-own"


async def test_so_is_one_from_an_earlier_turn(server):
    server.script("ok", '{"response": {"summary": "s"}}')
    earlier = await agent('thread { llm("a") }', model="gpt-4o")()
    await run("listThreads()", conversation=earlier.conversation)
    assert [each.body["model"] for each in server.requests] == ["gpt-4o", "gpt-4o"]


def stored_text(folder):
    with closing(sqlite3.connect(folder / "runs.db")) as database:
        return "\n".join(database.iterdump())


@pytest.mark.parametrize("padding", [0, 1, 2, 600])
async def test_a_key_in_an_attached_file_is_not_stored(server, monkeypatch, here, padding):
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    text = f"{'.' * padding}{KEY} and more"
    (here / "notes.txt").write_text(text)
    body = 'llm([file("notes.txt")])\ninterrupt("Go on?")\nllm("b")'
    main = agent(body, store="sqlite:///runs.db", conversation_id="c")
    paused = await main()
    finished = await main.resume(paused.checkpoint, [approve()])
    assert not holds_key(paused.checkpoint + finished.conversation + stored_text(here))
    assert text in json.dumps(server.requests[1].body)


@pytest.mark.parametrize("store", [None, "sqlite:///runs.db"])
@pytest.mark.parametrize("key", ["given", "lookUp()"])
async def test_a_key_given_as_an_argument_is_not_stored(server, here, store, key):
    source = f"""
        import {{ lookUp }} from "./vault.py"
        node main(given: string) {{
          print("starting")
          const key = {key}
          llm("a", apiKey: {{ openAi: key }})
          interrupt("Go on?")
          return llm("b", apiKey: {{ openAi: key }})
        }}
    """
    main = agent(source, {"vault.py": f"def lookUp():\n    return {KEY!r}"}, store=store)
    paused = await main(KEY if key == "given" else "")
    assert not holds_key(paused.checkpoint + (stored_text(here) if store else ""))
    with pytest.raises(CheckpointError, match="api_keys"):
        await main.resume(paused.checkpoint, [approve()])
    await main.with_options(api_keys=[KEY]).resume(paused.checkpoint, [approve()])
    assert server.requests[1].headers["Authorization"] == f"Bearer {KEY}"


async def test_a_parameter_named_as_a_key_is_hidden_before_it_is_used():
    paused = await agent('node main(apiKey: string) { interrupt("Go on?") }')(KEY)
    assert not holds_key(paused.checkpoint)
