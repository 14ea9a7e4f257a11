import asyncio
import base64
import json
import random
from functools import partial

import pytest

from agency_runtime import Paused, RunFailed, approve, events, recover_abandoned
from agency_runtime.stores import StoreError, open_store
from agency_runtime.stores.conversations import read_conversation
from agency_runtime.testing import FunctionModel
from tests.support.agents import agent, echo
from tests.support.model_server import Call, Say, Stall, calls, error
from tests.support.programs import load
from tests.support.servers import sql

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("echoing")]

CHAT = """node main(text: string) {
  ensureSystemMessage("Be brief.")
  if (text == "wait") {
    interrupt("Go on?")
  }
  const reply = llm(text)
  if (text == "fail") {
    throw("no")
  }
  return reply
}"""


@pytest.fixture
def echoing(model_server):
    model_server.default = echo
    yield
    assert model_server.rejected == []


def exchanges(*texts):
    return [turn for text in texts for turn in (("user", text), ("assistant", f"re: {text}"))]


async def history(chat, model_server):
    await chat.with_options(run_id=None)("last")
    return model_server.requests[-1].turns[:-1]


async def test_concurrent_turns_each_add_their_messages_once(store_url, model_server):
    chat = agent(CHAT, store=store_url, conversation_id="ada")
    texts = [f"turn {number}" for number in range(12)]
    await asyncio.gather(*map(chat, texts))

    system, *turns = await history(chat, model_server)
    assert system == ("system", "Be brief.")
    assert turns == exchanges(*(text for _, text in turns[::2]))
    assert sorted(text for _, text in turns[::2]) == sorted(texts)


async def test_a_paused_turn_joins_when_it_ends_and_a_failed_one_never(store_url, model_server):
    chat = agent(CHAT, store=store_url, conversation_id="ada")
    await chat("first")
    paused = await chat("wait")
    await chat("meanwhile")
    await chat.with_options(conversation_id="bob")("elsewhere")
    with pytest.raises(RunFailed):
        await chat("fail")
    await chat.answer(paused.run_id, {"i1": approve()})

    await open_store(store_url).prune()
    assert (await history(chat, model_server))[1:] == exchanges("first", "meanwhile", "wait")


@pytest.mark.parametrize("was_stored", [False, True])
async def test_a_crash_around_the_last_write_adds_the_turn_once(
    store_url, model_server, monkeypatch, was_stored
):
    chat, store = agent(CHAT, store=store_url, conversation_id="ada"), open_store(store_url)
    real = store.advance

    async def advance(run_id, owner, progress):
        if progress.conversation is None or was_stored:
            await real(run_id, owner, progress)
        if progress.conversation is not None:
            raise StoreError("gone")
        return True

    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(store, "advance", advance)
        await chat.with_options(run_id="r")("first")
    for _ in range(2):
        assert (await chat.recover("r")).data == "re: first"
    assert (await history(chat, model_server))[1:] == exchanges("first")


async def test_sessions_new_threads_and_tool_calls_are_joined_too(sqlite_url, model_server):
    source = """node main(text: string) {
      thread(label: text) {
        llm("aside ${text}")
      }
      thread(session: "notes") {
        toolMessage("look", { text: text }, "seen")
        llm(text)
      }
    }"""
    chat = agent(source, store=sqlite_url, conversation_id="ada")
    await asyncio.gather(chat("a"), chat("b"))
    result = await chat("c")

    messages = model_server.requests[-1].messages
    ids = [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    assert len(set(ids)) == 3
    assert sorted(m["content"] for m in messages if m["role"] == "user") == ["a", "b", "c"]
    labels = [thread["label"] for thread in json.loads(result.conversation)["threads"]]
    assert sorted(filter(None, labels)) == ["a", "b", "c"]


PAYING = '''
    def pay(): string {
      """Pays."""
      raise shop::pay("Pay $5?", {})
      return "paid"
    }
    node main(text: string) {
      ensureSystemMessage("Be brief.")
      return llm(text, tools: [pay], retries: 0)
    }
'''


@pytest.fixture
def paying(store_url, model_server):
    model_server.default = lambda r: calls(Call("pay", {})) if r.turns[-1][1] == "pay" else echo(r)
    return agent(PAYING, store=store_url, conversation_id="ada")


async def said(url):
    return [each["content"] for each in await open_store(url).messages("ada")]


async def test_a_later_turn_sees_an_approval_wait_and_then_its_outcome(
    paying, store_url, model_server
):
    paused = await paying("pay")
    await paying("well?")
    role, result = model_server.requests[-1].turns[3]
    assert (role, "Waiting for approval" in result, "Pay $5?" in result) == ("tool", True, True)

    await paying.answer(paused.run_id, {"i1": approve()})
    expected = ["Be brief.", "well?", "re: well?", "pay", None, "paid", "re: paid"]
    assert await said(store_url) == expected


@pytest.mark.parametrize("ending", ["cancel", "delete_run"])
async def test_an_approval_that_will_never_come_no_longer_waits(paying, store_url, ending):
    paused = await paying("pay")
    await paying("well?")
    await getattr(open_store(store_url), ending)(paused.run_id)
    await paying("now?")
    *_, result, _, _, _, question, _ = await said(store_url)
    assert (result.startswith("[Cancelled while it waited"), question) == (True, "now?")


@pytest.mark.parametrize("how", ["outage", "budget", "stream", "cancelled task"])
async def test_a_turn_that_is_cut_short_after_a_tool_joins_once(
    paying, store_url, model_server, how
):
    chat = paying.with_options(handler=lambda _: approve())
    first = chat.with_options(run_id="r")
    model_server.script(
        calls(Call("pay", {})), {"outage": error(503), "budget": "x"}.get(how, Stall())
    )
    if how == "stream":
        async with first.stream("pay") as stream:
            while not isinstance(await anext(stream), events.ToolFinished):
                pass
    elif how == "cancelled task":
        task = asyncio.ensure_future(first("pay"))
        while len(model_server.requests) < 2:  # noqa: ASYNC110
            await asyncio.sleep(0.005)
        task.cancel()
        await asyncio.wait([task])
    else:
        with pytest.raises(RunFailed) as raised:
            await first.with_options(max_cost=0.00005 if how == "budget" else None)("pay")
        assert raised.value.messages[3]["content"] == "paid"
    assert (await said(store_url))[:4] == ["Be brief.", "pay", None, "paid"]
    if how == "stream":
        assert await recover_abandoned(chat) == []
    elif how != "budget":
        await chat("well?")
        await chat.recover("r")
        assert (await said(store_url))[1:] == [
            "well?",
            "re: well?",
            "pay",
            None,
            "paid",
            "re: paid",
        ]


async def test_without_a_store_a_stopped_stream_gives_its_conversation(paying, model_server):
    chat = agent(PAYING, handler=lambda _: approve())
    async with chat.stream("pay") as stream:
        while not isinstance(await anext(stream), events.ToolFinished):
            pass
    await chat.with_options(conversation=stream.conversation)("well?")
    assert ("tool", "paid") in model_server.requests[-1].turns
    assert stream.messages[3]["content"] == "paid"


async def test_a_finished_run_keeps_no_row_for_each_piece(sqlite_url, model_server):
    model_server.default = Say("word " * 2000)
    run = await agent(CHAT, store=sqlite_url).start("a")
    texts = [event.text async for event in run.events()]
    assert "".join(texts) == (await run.result()).data
    assert [event.text async for event in run.events(after=5)] == texts[5:]
    rows = sql(sqlite_url, "SELECT entry FROM agency_journal WHERE entry LIKE '%pieces%'")
    assert len(rows) <= 1 == len(sql(sqlite_url, "SELECT number FROM agency_events"))


async def test_a_chat_is_shown_imported_and_cut_back(store_url, model_server):
    chat = agent(CHAT)
    stored = chat.with_options(store=store_url, conversation_id="ada")
    imported = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "re: a"}]
    result = await chat.with_options(conversation=imported)("b")
    assert result.messages[:2] == imported

    await stored.with_options(conversation=result.messages)("c")
    messages = await open_store(store_url).messages("ada")
    assert messages[:-2] == result.messages
    again = await stored.with_options(conversation=messages[:-2])("d")
    assert await said(store_url) == ["a", "re: a", "Be brief.", "b", "re: b", "d", "re: d"]
    assert again.messages == await open_store(store_url).messages("ada")
    assert await open_store(store_url).messages("nobody") == []


@pytest.mark.parametrize("model", ["gpt-4o-mini", "claude-sonnet-4-5"])
async def test_an_imported_chat_is_made_fit_to_send(model, model_server):
    def exchange(id, arguments):
        call = {"id": id, "function": {"name": "look", "arguments": arguments}}
        result = {"role": "tool", "tool_call_id": id, "content": "seen"}
        return [{"role": "assistant", "tool_calls": [call]}, result]

    imported = [{"role": "user", "content": "a"}, {"role": "assistant", "content": None}]
    imported += [*exchange("c", ""), *exchange("c", "{cut"), *exchange("own000002", "{}")]
    main = load("""
    import { toolMessage } from "std::thread"
    node main() {
      toolMessage("look", {}, "seen")
      return llm("b")
    }""").main
    model_server.default = "ok"
    result = await main.with_options(conversation=imported, model=model)()
    assert len({each["tool_call_id"] for each in result.messages if each["role"] == "tool"}) == 4
    assert (result.data, model_server.rejected) == ("ok", [])


@pytest.mark.parametrize(
    ("message", "problem"),
    [
        ("Hi", "must be a dict"),
        ({"role": "user"}, "must have a content"),
        ({"role": "tool", "tool_call_id": "c1", "content": ""}, "is a tool's result, but"),
        ({"role": "assistant", "tool_calls": [{}]}, "has tool_calls"),
        (
            {
                "role": "user",
                "content": [{"type": "file", "source": {"kind": "path", "path": "a"}}],
            },
            "has a part",
        ),
    ],
)
async def test_a_wrong_message_is_named(message, problem):
    with pytest.raises(ValueError, match=f"message 1 {problem}"):
        await agent(CHAT, conversation=[{"role": "user", "content": "a"}, message])("b")


def files_of(folder):
    return b"".join(file.read_bytes() for file in folder.glob("runs.db*"))


async def test_each_message_and_attachment_is_stored_once(sqlite_url, tmp_path, model_server):
    source = """node main(text: string, picture: string = "") {
      return llm(if picture == "" then [text] else [text, image(picture, "image/png", true)])
    }"""
    chat = agent(source, store=sqlite_url, conversation_id="ada")
    model_server.default = lambda request: f"reply {len(request.turns)} " * 100
    await chat("Look", base64.b64encode(random.Random(0).randbytes(300_000)).decode())
    for turn in range(30):
        await chat(f"question {turn} " * 80)
    open_store(sqlite_url).close()
    assert len(files_of(tmp_path)) < 400_000 + 31 * 12_000
    bodies = [body for (body,) in sql(sqlite_url, "SELECT body FROM agency_texts")]
    assert len(bodies) == len(set(bodies)) == 1 + 30 + 31


async def test_threads_that_no_later_turn_can_reach_are_left_behind(sqlite_url):
    source = """node main(known: string): string {
      thread(hidden: true) { llm("forgotten") }
      thread(label: "listed") { llm("listed") }
      if (known != "") {
        thread(continue: known) { return llm("again") }
      }
      thread(hidden: true) {
        llm("known")
        return currentThreadId()
      }
    }"""
    chat = agent(source, store=sqlite_url, conversation_id="ada")
    assert (await chat("")).data == "t3"
    threads = json.loads((await chat("t3")).conversation)["threads"]
    assert [each["id"] for each in threads] == ["t0", "t2", "t3", "t5"]
    assert "forgotten" not in (await open_store(sqlite_url).conversation("ada")).text


async def test_deleting_erases(store_url, tmp_path):
    chat, store = agent(CHAT, store=store_url), open_store(store_url)
    shared = "shared " * 100
    for name in ("ada", "bob"):
        for text in (f"{name}-short", f"{name}-long " * 2000, shared, "wait"):
            await (await chat.with_options(conversation_id=name).start(text)).wait()
    await chat.with_options(run_id="alone", tags={"who": "cy-tag"})("cy-text " * 200)

    assert [await store.delete_conversation("ada"), await store.delete_run("alone")] == [True] * 2
    assert [await store.delete_conversation("ada"), await store.delete_run("alone")] == [False] * 2
    tables = ("runs", "documents", "journal", "parts", "texts", "events", "tags")
    left = repr([sql(store_url, f"SELECT * FROM agency_{name}") for name in tables]).encode()
    left += files_of(tmp_path)
    assert [word in left for word in (b"ada-", b"cy-t", b"bob-long")] == [False, False, True]
    assert (await store.messages("bob"))[5]["content"] == shared
    await chat.with_options(conversation_id="ada")("anew")
    assert await said(store_url) == ["Be brief.", "anew", "re: anew"]


MINGLING = '''
    def pay(): string {
      """Pays."""
      raise shop::pay("Pay?", {})
      return "paid"
    }
    node main(name: string) {
      ensureSystemMessage("Be brief.")
      thread(session: "notes") { llm("${name} note") }
      fork([1]) as n { llm("${name} fork") }
      llm("${name} pay", tools: [pay], retries: 0)
      thread(label: name) { llm("${name} aside pay", tools: [pay], retries: 0) }
    }
'''


@pytest.mark.parametrize("seed", range(4))
async def test_turns_that_pause_fail_and_finish_in_any_order_each_join_once(
    sqlite_url, model_server, seed
):
    chance, chat = random.Random(seed), agent(MINGLING, store=sqlite_url, conversation_id="ada")

    def reply(request):
        if request.turns[-1][0] == "tool":
            return error(503) if chance.random() < 0.3 else "done"
        return calls(Call("pay", {})) if request.turns[-1][1].endswith("pay") else echo(request)

    model_server.default = reply
    names = ["a", "b", "c", "d"]
    steps = {name: partial(chat.with_options(run_id=name), name) for name in names}
    while steps:
        name = chance.choice(sorted(steps))
        try:
            if isinstance(result := await steps.pop(name)(), Paused):
                steps[name] = partial(chat.answer, name, {result.interrupts[0].id: approve()})
        except RunFailed:
            steps[name] = partial(chat.recover, name)

    threads = read_conversation(
        (await open_store(sqlite_url).conversation("ada")).text, {}
    ).threads()

    def texts(thread):
        return [each["content"] for each in thread.messages()[thread.inherited :]]

    instructions, *main = texts(threads.root())
    order = [text.split()[0] for text in main[::4]]
    assert (instructions, sorted(order)) == ("Be brief.", names)
    assert main == [text for name in order for text in (f"{name} pay", None, "paid", "done")]
    assert sorted(texts(threads.sessions["notes"])[::2]) == [f"{name} note" for name in names]
    others = [texts(each) for each in list(threads)[1:] if each is not threads.sessions["notes"]]
    assert sorted(others, key=str) == [
        turn
        for name in names
        for turn in (
            [f"{name} aside pay", None, "paid", "done"],
            [f"{name} fork", f"re: {name} fork"],
        )
    ]


async def test_a_conversation_that_comes_back_is_the_same_in_any_process():
    main = load("""
    import { userMessage } from "std::thread"
    node main(said: string) {
      const reply = llm(said)
      subthread { llm("aside") }
      userMessage("unsent")
      return reply
    }""").main.with_options(model=FunctionModel(lambda request: str(len(request.messages))))
    first = await main("one")
    first.messages[0]["content"] = "changed by the host"
    # With a space added it is not known as the text that this process wrote.
    texts = (first.conversation, first.conversation, f"{first.conversation} ")
    turns = [await main.with_options(conversation=text)("two") for text in texts]
    assert {(turn.data, turn.conversation) for turn in turns} == {("4", turns[0].conversation)}
    assert turns[0].messages[0]["content"] == "one"
