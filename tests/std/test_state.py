"""std::tag and std::agent, and every module across a pause, a `goto` and a crash."""

import logging
import sys

import anyio
import pytest

from agency_runtime import RunFailed, approve
from agency_runtime.testing import ScriptedModel
from agency_runtime.values import Failure
from tests.support.library import Program
from tests.support.programs import load, write
from tests.support.services import KEY, services

pytestmark = pytest.mark.anyio


async def test_tags_go_by_value_or_identity_and_stay_in_their_branch():
    assert await Program("tag").run("""
        const order = { id: 1 }
        setTags(order, { a: 1, b: 2 })
        tag(1, "number")
        fork([1]) as n { tag("x", "inner") }
        return [removeTag(order, "a"), getTags({ id: 1 }), getTags(2 / 2), getTags(true),
          getTags("1"), getTags("x")]""") == [{"b": 2}, {}, {"number": True}, {}, {}, {}]


async def test_a_redacted_value_stays_out_of_logs(caplog):
    caplog.set_level(logging.INFO, "agency_runtime")
    body = """
        const card = { owner: "Ada Lovelace", pin: 7 }
        fork([1]) as n { redact("hunter2", "<password>") }
        redact(card)
        evalValue({ card: card, note: "Ada Lovelace has hunter2", n: 7 })
        fails()"""
    fails = 'def fails(): Result { return failure("Bad password hunter2") }'
    await Program("tag", "statelog").run(body, fails)
    hidden = {"card": "[REDACTED]", "note": "[REDACTED] has <password>", "n": 7}
    assert caplog.records[0].value == hidden
    assert caplog.messages[1].endswith("Bad password <password>")


async def test_no_hash_of_a_redacted_key_is_stored(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "correct horse battery staple")
    body = 'redact(env("OPENAI_API_KEY"))\nraise interrupt("On?")'
    node = Program("tag", "system").node(body)
    paused = await node.with_options(handler=lambda i: approve() if i["data"] else None)()
    assert paused.interrupts[0].message == "On?"
    assert '"redaction"' not in paused.checkpoint


async def test_a_model_keeps_the_todos_and_asks_the_user():
    todo = {"id": "1", "text": "Test", "status": "pending"}
    steps = [
        ("todoAdd", {"todo": todo}),
        ("question", {"prompt": "Which?"}),
        ("todoUpdate", {"id": "1", "status": "completed"}),
    ]
    replies = [{"toolCall": {"name": name, "args": args}} for name, args in steps]
    model = ScriptedModel([*replies, {"return": "ok"}])
    body = 'llm("Go", tools: [todoAdd, todoUpdate, question])\nreturn todoList()'
    node = Program("agent").node(body).with_options(model=model)
    paused = await node()
    assert paused.interrupts[0].data == {"prompt": "Which?"}
    done = await node.resume(paused.checkpoint, [approve("That")])
    assert done.data == [todo | {"status": "completed"}]
    assert model.requests[2].messages[-1]["content"] == "That"
    assert isinstance(await Program("agent").value('try question("Which?")'), Failure)


async def test_a_goto_saves_todos_tags_and_redactions(caplog):
    caplog.set_level(logging.INFO, "agency_runtime")
    main = load("""
        import { todoWrite, todoList } from "std::agent"
        import { evalValue } from "std::statelog"
        import { tag, redact, getTags } from "std::tag"
        node later(order: any) {
          raise interrupt("On?")
          evalValue("hunter2")
          return [todoList().length, getTags(order), getTags("hunter2")]
        }
        node main() {
          const order = { id: 1 }
          todoWrite([{ id: "1", text: "Test", status: "pending" }])
          tag(order, "seen")
          redact("hunter2")
          goto later(order)
        }""").main
    paused = await main()
    assert '"goto"' in paused.checkpoint
    done = await main.resume(paused.checkpoint, [approve()])
    assert done.data == [1, {"seen": True}, {"redact": True}]
    assert caplog.records[0].value == "[REDACTED]"


EVERYTHING = """
    import { todoAdd, todoList } from "std::agent"
    import { gitAdd, gitCommit, gitLog } from "std::git"
    import { parse, renderForHtml } from "std::markdown"
    import { skillsDir, writeSkill } from "std::skills"
    import { diff, highlight } from "std::syntax"
    import { redact, getTags } from "std::tag"
    import { search } from "std::web/search"
    import { summary } from "std::wikipedia"
    import { die_once } from "./fate.py"

    node main() {
      handle {
        const saved = writeSkill("skills", "tidy", "Tidy up", "*Now*")
        const tool = skillsDir("skills", "flat")
        gitAdd(["skills"])
        gitCommit("Add a skill")
        todoAdd({ id: "1", text: "Test", status: "pending" })
        redact("hunter2")
        const blocks = parse("*a*").blocks
        const found = [diff("a", "b"), highlight("a"),
          summary("Tea").extract, search("tea")[0].title]
        die_once()
        raise shop::pause("Use hunter2?")
        return [...found, renderForHtml(blocks), isSuccess(saved), isSuccess(tool("tidy.md")),
          gitLog().commits.length, todoList().length, getTags("hunter2")]
      } with (asked) {
        if (asked.effect != "shop::pause") { return approve() }
      }
    }"""
FATE = """
    import os, pathlib
    from agency_runtime import idempotent
    @idempotent
    def die_once() -> None:
        if not os.path.exists("died"):
            pathlib.Path("died").touch()
            os._exit(9)"""


async def test_every_module_across_a_crash_and_a_pause(here, monkeypatch):
    write(here, {"main.agency": EVERYTHING, "fate.py": FATE})
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Ada")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "ada@example.com")
    await anyio.run_process(["git", "init"])
    url = f"sqlite:///{here}/runs.db"
    command = [
        sys.executable,
        "-m",
        "agencyc",
        "run",
        "main.agency",
        "--store",
        url,
        "--run-id",
        "r",
    ]
    async with services(monkeypatch) as requests:
        monkeypatch.setenv("BRAVE_API_KEY", KEY)
        assert (await anyio.run_process(command, check=False)).returncode == 9
        main = load(EVERYTHING, {"fate.py": FATE}).main.with_options(store=url)
        paused = await main.recover("r")
        shown = await anyio.run_process([*command[:3], "runs", "show", "r", "--store", url])
        assert b"Use [REDACTED]?" in shown.stdout
        done = await main.answer("r", {paused.interrupts[0].id: approve()})
    assert done.data == [
        "- a\n+ b",
        "a",
        "Hot.",
        "Tea",
        "<p><em>a</em></p>",
        True,
        True,
        1,
        1,
        {"redact": True},
    ]
    assert len(requests) == 2


async def test_what_a_static_redacts_stays_out_of_the_error_that_ends_a_run():
    main = load("""
        import { redact } from "std::tag"
        def secret() {
          redact("hunter2")
          return "hunter2"
        }
        static const password = secret()
        def signIn(password: string) { throw("Bad password ${password}") }
        node main(): string {
          raise interrupt("On?")
          return signIn(password)
        }""").main
    with pytest.raises(RunFailed) as failed:
        await main.resume((await main()).checkpoint, [approve()])
    assert failed.value.failure.error == "Bad password [REDACTED]"
    assert "hunter2" not in repr(failed.value.failure.args) and not failed.value.__cause__
