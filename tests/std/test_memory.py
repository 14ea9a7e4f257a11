"""std::memory and llm(memory: true)."""

import asyncio
import json
import multiprocessing
import os
import re
import shutil
import signal
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from agency_runtime import Paused, approve, reject
from agency_runtime.memory import erase_memory
from agency_runtime.memory.places import MemoryLocation
from agency_runtime.providers import MediaReply, TokenUsage
from agency_runtime.testing import ScriptedModel
from tests.support.crashes import in_new_process
from tests.support.library import Program
from tests.support.model_server import API_KEY
from tests.support.programs import load
from tests.support.servers import sql

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("here")]

SAMPLE = Path(__file__).parents[2] / "fixtures" / "stored" / "memory-v1.sql"
ON = {"memory": {"dir": "mem"}}
FILE = "sqlite:///mem/memory.db"
MOM = "Mom (person):\n  - Likes pottery"


def extraction(*facts, relations=(), expired=()):
    """Each fact is written as "NAME: TEXT"."""
    said = [fact.split(": ", 1) for fact in facts]
    return {
        "entities": [{"name": n, "type": "person", "observations": [text]} for n, text in said],
        "relations": list(relations),
        "expirations": known(*expired),
    }


def known(*facts):
    keys = ("entityName", "observationContent")
    return [dict(zip(keys, fact.split(": ", 1), strict=True)) for fact in facts]


def stored():
    return b"".join(file.read_bytes() for file in Path().glob("*/memory.db*"))


def script(*replies):
    return ScriptedModel([{"return": reply} for reply in replies])


class Literal(ScriptedModel):
    """Extracts each "NAME: TEXT." that it is given, and ranks nothing. Otherwise it says "ok"."""

    def __init__(self):
        super().__init__([])

    async def complete(self, request):
        self.requests.append(request)
        prompt, reply = request.messages[-1]["content"], "ok"
        if "\nText:\n" in prompt:
            reply = extraction(*re.findall(r"(\w+: [^.\n]+)\.", prompt.split("\nText:\n")[1]))
        elif "\nQuery: " in prompt:
            reply = {"ids": []}
        return await script(reply).complete(request)

    async def media(self, request):
        """Pottery and ceramics mean the same."""
        like = [bool(re.search("pottery|ceramics", text)) for text in request.arguments["input"]]
        return MediaReply(
            [[1, -1, 0] if each else [0, 0, 1] for each in like], "e", TokenUsage(1, 0), 1
        )


def node(body, declarations="", **options):
    defaults = {"model": Literal(), "settings": ON, "handler": lambda _: approve()}
    return Program("memory").node(body, declarations).with_options(**defaults | options)


async def run(body, declarations="", **options):
    return (await node(body, declarations, **options)()).data


async def context_for(prompt, before="", **options):
    model = Literal()
    await run(f'{before}\nllm("{prompt}", memory: true)', model=model, **options)
    shown = [m["content"] for m in model.requests[-1].messages if m["role"] == "system"]
    return "".join(shown).removeprefix("Relevant context from memory:\n")


async def test_facts_are_remembered_outdated_and_forgotten(store_url):
    mentors = {"from": "Mom", "to": "Bob", "type": "mentors"}
    model = script(
        extraction("Mom: Likes pottery", "mom: likes pottery.", "Mom: Lives in Oslo"),
        extraction("MOM: Lives in Rome", relations=[mentors], expired=["Mom: Lives in Oslo"]),
        {"ids": ["entity-1", "made-up"]},
        {"observations": known("Mom: Lives in Rome", "Mom: mentors Bob", "Nobody: Exists")},
        {"ids": []},
    )
    body = """
        remember("first")
        remember("second")
        const before = recall("who helps Bob?")
        forget("all but her hobby")
        return [before, recall("Is Mom in Rome?")]"""
    result = await node(body, model=model, store=store_url)()
    assert result.data == [f"{MOM}\n  - Lives in Rome\n  - mentors Bob", MOM]
    assert result.usage.cost == pytest.approx(5 * 0.000002)
    assert "Lives in Oslo" in model.requests[1].messages[0]["content"]
    is_file = store_url.startswith("sqlite")
    assert bool(stored()) == is_file
    count = "SELECT count(*), count(valid_to) FROM agency_memory_facts"
    assert sql(FILE if is_file else store_url, count) == [(4, 3)]


async def test_scopes_and_folders_are_apart_and_one_can_be_erased(store_url):
    body = """
        fork(["a", "A", "../a", "a%'"], shared: true) as id {
          setMemoryId(id)
          remember("Mom: Hides ${id.length}${id.replace("../", "")}.")
        }"""
    await run(body, store=store_url)

    async def seen(id, before=""):
        return await context_for("mom", f'setMemoryId("{id}")\n{before}', store=store_url)

    assert await seen("a") == "Mom (person):\n  - Hides 1a"
    assert await seen("default") == await seen("a", 'enableMemory({ dir: "other" })') == ""
    assert await seen("a", "eraseMemory()") == ""
    assert await seen("A") == "Mom (person):\n  - Hides 1A"
    await erase_memory("A", dir="mem", store=store_url)
    assert await seen("A") == ""
    assert "Hides 4a" in await seen("../a")
    assert b"Hides 1A" not in stored()


@pytest.mark.parametrize("bad", ['""', "lost"])
async def test_a_bad_id_does_not_leave_the_scope_before_it_in_use(bad):
    before = f"""
        setMemoryId("ann")
        remember("Mom: Likes pottery.")
        const lost: any = failure("No such user")
        setMemoryId({bad})"""
    assert await context_for("mom", before) == ""
    asking = 'const r = try recall("mom")\nif (isFailure(r)) { return r.error }'
    assert "no scope" in await run(f"{before}\n{asking}")


async def test_with_memory_off_nothing_is_asked_and_remember_says_so(caplog):
    body = 'remember("x")\nforget("x")\nllm("x", memory: true)\nreturn [recall("x"), getMemoryId()]'
    assert await run(body, settings={}, handler=None) == ["", "default"]
    assert "Memory is off, so nothing was remembered" in caplog.text
    assert not stored()


async def test_direct_calls_ask_first():
    asked = []
    body = """
        remember("Mom: Likes pottery.")
        recall("q")
        forget("q")
        enableMemory({ dir: "other" })
        disableMemory()
        eraseMemory()"""
    for line in body.strip().splitlines():
        await run(
            "act()\nreturn 1",
            f"def act() {{ {line} }}",
            handler=lambda each: asked.append((each["effect"], each["data"])) or reject(),
        )
    assert [(effect.removeprefix("std::memory::"), data) for effect, data in asked] == [
        ("remember", {"contentLength": 19}),
        ("recall", {"query": "q"}),
        ("forget", {"query": "q"}),
        ("enableMemory", {"dir": "other"}),
        ("disableMemory", {}),
        ("eraseMemory", {"id": "default"}),
    ]
    assert not stored()


async def test_settings_stack_and_a_block_restores_them():
    body = """
        setMemoryId("ann")
        const failed = memory({ dir: "side" }) as {
          remember("Mom: Likes pottery.")
          throw("boom")
        }
        const outside = recall("mom")
        enableMemory({ dir: "side" })
        enableMemory({ dir: "./side/" })
        const inside = recall("mom")
        disableMemory()
        const active = isMemoryActive()
        disableMemory()
        const bad = memory({ dir: "x", autoExtract: { interval: -1 } }) as { return 1 }
        return [isFailure(failed), outside, inside, active, isMemoryActive(), isFailure(bad)]"""
    assert await run(body) == [True, "", MOM, True, False, True]


async def test_a_static_turns_memory_on_for_every_run():
    static = 'static const _ = enableMemory({ dir: "mem" }) with approve'
    main = node('interrupt("go on?")\nreturn isMemoryActive()', static, settings={}, handler=None)
    for _ in range(2):
        assert (await main.resume((await main()).checkpoint, [approve()])).data is True


async def test_what_is_recalled_is_shown_to_one_call_alone():
    await run('remember("Mom: Likes pottery. Al: Rows boats. 田中: 猫が好き.")')
    assert await context_for("Who makes POTTERY?") == await context_for("mo") == MOM
    assert await context_for("a boat") == "Al (person):\n  - Rows boats"
    assert "猫" in await context_for("田中さんは元気?")
    assert await context_for("It is always the same") == ""
    model = Literal()
    await run('llm("mom", memory: true, instructions: "Be brief")\nllm("mom")', model=model)
    roles = [[message["role"] for message in each.messages] for each in model.requests]
    assert roles == [["system", "system", "user"], ["user", "assistant", "user"]]


async def test_facts_are_found_by_meaning_and_that_is_charged(store_url):
    settings = {"memory": {"dir": "mem", "embeddings": {"model": "e"}}}
    main = node('remember("Mom: Likes pottery. Al: Rows.")', settings=settings, store=store_url)
    assert (await main()).usage.cost == pytest.approx(1.000002)
    assert await context_for("ceramics", settings=settings, store=store_url) == MOM
    assert await context_for("ceramics", store=store_url) == ""


async def test_a_provider_takes_memorys_requests_and_no_key_is_kept(model_server):
    model_server.script(json.dumps(extraction("Mom: Likes pottery")))
    main = Program("memory").node(f'remember("Mom has {API_KEY}") with approve\nllm("{API_KEY}")')
    await main.with_options(settings={"memory": {"dir": "mem", "model": "gpt-4o-mini"}})()
    extract, embed, _ = model_server.requests
    assert (extract.body["model"], embed.body["model"]) == ("gpt-4o-mini", "text-embedding-3-small")
    assert API_KEY not in json.dumps(extract.body)
    assert API_KEY.encode() not in stored()


async def test_turns_are_extracted_every_so_often_across_runs(store_url):
    options = {"settings": {"memory": {"dir": "mem", "autoExtract": {"interval": 3}}}}
    options |= {"store": store_url, "handler": None}
    await run('llm("Mom: Likes pottery.")\nthread(hidden: true) { llm("Al: Rows.") }', **options)
    await run('llm("Hello")', **options)
    assert await run('return recall("mom") with approve', **options) == ""
    await run('llm("Hello")', **options)
    assert await run('return recall("mom and al") with approve', **options) == MOM


async def test_the_program_goes_on_during_an_extraction(model_server, store_url):
    went_on = asyncio.Event()

    async def reply(request):
        prompt = json.dumps(request.body)
        if "lasting facts" not in prompt:
            if "second" in prompt:
                went_on.set()
            return '{"ids": []}'
        await asyncio.wait_for(went_on.wait(), 5)
        return json.dumps(extraction("Mom: Likes pottery"))

    model_server.default = reply
    main = load("""
        import { recall } from "std::memory"
        let again = true
        node main() {
          llm("first")
          race([1, 2]) as n { llm("second") }
          interrupt("go on?")
          llm("third")
          const mark = checkpoint()
          llm("again")
          if (again) { restore(mark, { globals: { again: false } }) }
          goto last()
        }
        node last() {
          const found = recall("mom") with approve
          llm("fourth")
          interrupt("go on?")
          llm("fifth")
          return found
        }""").main
    memory = {"dir": "mem", "autoExtract": {"interval": 1}, "embeddings": {"provider": "none"}}
    main = main.with_options(settings={"memory": memory}, store=store_url, max_cost=1)
    result = await main()
    while isinstance(result, Paused):
        result = await main.resume(result.checkpoint, [approve()])
    assert result.data == MOM
    url = FILE if store_url.startswith("sqlite") else store_url
    assert sql(url, "SELECT serial > 5 FROM agency_memory_scopes") == [(True,)]
    assert sql(url, "SELECT * FROM agency_memory_turns") == []


async def test_an_extraction_that_fails_does_not_fail_the_call(caplog):
    settings = {"memory": {"dir": "mem", "autoExtract": {"interval": 1}}}
    assert (
        await run('return "${llm("Hi")}"', settings=settings, model=script("Hello", "junk"))
        == "Hello"
    )
    assert "automatic extraction" in caplog.text
    assert sql(FILE, "SELECT text FROM agency_memory_turns") == [("[user] Hi\n[assistant] Hello",)]


async def test_compaction_bounds_a_request():
    model = Literal()
    settings = {"dir": "mem", "autoExtract": {"interval": 0}, "compaction": {"threshold": 4}}
    await run('for (n in range(6)) { llm("Say ${n}") }', settings={"memory": settings}, model=model)
    assert max(len(each.messages) for each in model.requests) <= 5


async def test_a_cost_limit_stops_memorys_requests():
    body = 'const r = guard(cost: $0.000001) {\nremember("A: b.")\nremember("C: d.")\n}\nreturn 1'
    model = Literal()
    await run(
        body,
        model=model,
        handler=lambda each: reject() if each["effect"] == "std::guard" else approve(),
    )
    assert len(model.requests) == 1


HOPPING = """
    import { enableMemory, getMemoryId, recall, remember, setMemoryId } from "std::memory"
    node main() {
      enableMemory({ dir: "mem", autoExtract: { interval: 1 } }) with approve
      setMemoryId("ann")
      remember("Mom: Likes pottery.") with approve
      goto chat()
    }
    node chat() {
      const before = recall("mom") with approve
      llm("Al: Rows.", memory: true)
      remember("Mom: Sings.")
      const after = recall("mom") with approve
      return [getMemoryId(), before, after]
    }
"""
HOPPED = ["ann", MOM, f"{MOM}\n  - Sings"]


async def test_a_pause_after_a_goto_keeps_the_scope_and_repeats_nothing(store_url):
    model = Literal()
    main = load(HOPPING).main.with_options(model=model, store=store_url)
    assert isinstance(paused := await main(), Paused)
    assert '"std::memory"' in paused.checkpoint
    assert (await main.resume(paused.checkpoint, [approve()])).data == HOPPED
    assert len(model.requests) == 6


async def test_a_run_that_paused_without_memory_resumes_with_it():
    main = node('llm("a", memory: true)\ninterrupt("go on?")\nreturn "${llm("b")}"', handler=None)
    paused = await main.with_options(settings={})()
    assert (await main.resume(paused.checkpoint, [approve()])).data == "ok"


WRITER = """
    import { remember } from "std::memory"
    node main(name: string) {
      for (n in range(20)) {
        remember("Mom: Met ${name}${n}. Mom: Sings.") with approve
      }
    }
"""


def _write_in_two_processes(module, url):
    """The second dies between its tenth write's commit and the journaling of that."""
    main = import_module(module).main.with_options(model=Literal(), settings=ON, store=url)
    write, writes = MemoryLocation.write, []

    async def dying(place, work):
        writes.append(await write(place, work))
        if len(writes) == 10:
            os.kill(os.getpid(), signal.SIGKILL)

    def work(name):
        MemoryLocation.write = dying if name == "b" else write
        main.with_options(run_id=name).sync(name)

    writers = [multiprocessing.get_context("fork").Process(target=work, args=[n]) for n in "ab"]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    return [writer.exitcode for writer in writers]


async def test_two_processes_write_one_scope_and_one_of_them_crashes(store_url):
    module, model = load(WRITER), Literal()
    exits = in_new_process(_write_in_two_processes, module.__name__, store_url)
    assert exits == [0, -signal.SIGKILL]
    await module.main.with_options(model=model, settings=ON, store=store_url).recover("b")
    assert len(model.requests) == 10
    url = FILE if store_url.startswith("sqlite") else store_url
    assert sql(url, "SELECT count(*), count(DISTINCT text) FROM agency_memory_facts") == [(41, 41)]


async def test_a_removed_folder_is_made_again_and_many_can_be_used():
    await run('remember("Mom: Likes pottery.")')
    shutil.rmtree("mem")
    assert await context_for("mom") == ""
    body = """
        return fork(range(40)) as n {
          const r = memory({ dir: "users/${n}" }) as {
            remember("Mom: Likes pottery.")
            return recall("mom")
          }
          return r catch "failed"
        }"""
    assert await run(body) == [MOM] * 40


async def test_version_1_opens_and_a_later_one_is_refused(here):
    (here / "mem").mkdir()
    statements = SAMPLE.read_text(encoding="utf-8").split(";\n")
    sql(FILE, *statements)
    settings = {"memory": {"dir": "mem", "embeddings": {"model": "e"}}}
    for prompt in ("mom", "pottery", "ceramics"):
        assert await context_for(prompt, 'setMemoryId("ann")', settings=settings) == MOM
    (here / "later").mkdir()
    sql("sqlite:///later/memory.db", *statements, "INSERT INTO agency_memory_schema VALUES (2)")
    body = 'const r = try enableMemory({ dir: "later" })\nif (isFailure(r)) { return r.error }'
    assert "memory has schema version 2, newer" in await run(body)


def test_a_program_without_memory_does_not_load_it():
    code = "import sys, agency_runtime.host, agency_std.index; print(*sys.modules)"
    assert "agency_runtime.memory" not in subprocess.getoutput(f"{sys.executable} -c '{code}'")
