import pytest

from agency_runtime import approve, reject
from agency_runtime.testing import ScriptedModel
from tests.support.agents import agent, dollars, run
from tests.support.model_server import Call, Say, calls

pytestmark = pytest.mark.anyio


async def test_added_messages_are_read_back_as_text():
    contents = await run("""
        const wasNew = threadIsNew()
        ensureSystemMessage("persona")
        ensureSystemMessage("persona")
        userMessage(["see", image("a.png"), file("b/c.pdf"), audio("d.wav")], label: "debug")
        toolMessage("add", null, "3")
        return [wasNew, threadIsNew(), getThread("t0") catch [], getThread("t9") catch null]
    """)
    messages = [
        ("system", "persona"),
        ("user", "see [image attachment] [file attachment: c.pdf] [audio attachment]"),
        ("assistant", ""),
        ("tool", "3"),
    ]
    assert contents == [True, False, [{"role": r, "content": c} for r, c in messages], []]


async def test_get_thread_pages():
    first, page = await run("""
        for (n in range(60)) { userMessage("${n}") }
        return [getThread("t0") catch [], getThread("t0", 58, 5) catch []]
    """)
    assert (len(first), [message["content"] for message in page]) == (50, ["58", "59"])


async def test_tool_messages_are_well_formed_and_need_an_object(model_server):
    failed = await run("""
        toolMessage("add", { a: 1 }, "1")
        toolMessage("add", null, "2")
        llm("go")
        return toolMessage("add", [1], "3")
    """)
    assert "must be an object" in failed.error
    made = [m["tool_calls"][0] for m in model_server.requests[0].messages if "tool_calls" in m]
    assert [call["function"]["arguments"] for call in made] == ['{"a":1}', "{}"]
    assert model_server.rejected == []


@pytest.mark.parametrize(
    ("arguments", "source", "filename"),
    [
        ('"a/b.pdf"', {"kind": "path", "path": "a/b.pdf", "mimeType": None}, "b.pdf"),
        (
            '"https://example.com/b.pdf?v=1/2#top", mimeType: "x/y"',
            {"kind": "url", "url": "https://example.com/b.pdf?v=1/2#top", "mimeType": "x/y"},
            "b.pdf",
        ),
        ('"data:x/y;base64,aGk="', {"kind": "base64", "base64": "aGk=", "mimeType": "x/y"}, None),
        ('"aGk=", "n", "x/y", true', {"kind": "base64", "base64": "aGk=", "mimeType": "x/y"}, "n"),
    ],
)
async def test_an_attachment_records_its_source(arguments, source, filename):
    built = await run(f"return file({arguments})")
    assert built == {"type": "file", "source": source, "filename": filename}


@pytest.mark.parametrize(
    ("arguments", "problem"), [('"data:text/plain,hi"', "base64"), ('"aGk=", "", true', "mimeType")]
)
async def test_a_source_must_be_complete(arguments, problem):
    assert problem in (await run(f"return image({arguments})")).error


async def test_the_last_reply_is_the_active_threads(model_server):
    replies = await run("""
        const before = lastReply()
        llm("a")
        userMessage("b")
        thread { const fresh = lastReply() }
        subthread {
          const inherited = lastReply()?.content
          assistantMessage("mine")
          const added = lastReply()
        }
        return [before, fresh, inherited, lastReply()?.content, added]
    """)
    empty = {"thinkingBlocks": [], "logprobs": [], "usage": None, "cost": None}
    added = {"content": "mine", **empty, "answers": None, "rawData": None, "finishReason": None}
    assert replies == [None, None, "ok", "ok", added]


async def test_a_reply_has_logprobs_raw_data_and_an_honest_cost(model_server):
    top = [{"token": "ok", "logprob": -0.1}, {"token": "no", "logprob": -2.3}]
    model_server.script(Say("ok", logprobs=[{**top[0], "top_logprobs": top}], cached_tokens=30))
    priced, unknown, free = await run(
        """
        return map(["gpt-4o-mini", "openai/homemade", "openai/free"]) as model {
          llm("a", model: model, logprobs: { top: 2 })
          return lastReply()
        }
        """,
        settings={"client": {"prices": {"openai/free": 0}}},
    )
    assert priced["logprobs"] == [{**top[0], "top": top}]
    assert priced["usage"] == {"inputTokens": 70, "outputTokens": 20}
    assert priced["rawData"]["usage"]["prompt_tokens"] == 100
    assert (unknown["cost"], free["cost"]) == (None, 0)


async def test_branches_start_from_their_parents_cost_and_losers_count(model_server):
    seen = await run("""
        llm("a")
        const arms = fork([1, 2]) as n {
          llm("b")
          return [getCost(), getModelCosts()[0].cost > 0]
        }
        const joined = getTokens()
        race([0, 1]) as n {
          if (n == 0) {
            llm("c")
            sleep(10s)
          }
          while (getModelCosts()[0].outputTokens < 80) { sleep(1ms) }
        }
        return [arms, joined, getCost()]
    """)
    assert seen == [[[dollars(2), True]] * 2, 360, dollars(4)]


async def test_a_python_helpers_changes_hold_after_a_pause(model_server):
    helper = (
        "from agency_runtime.models import add_cost, add_user_message, current_thread_id\n"
        "def note():\n"
        "    add_cost(0.5, model='search', input_tokens=7)\n"
        "    add_user_message('from ' + current_thread_id())\n"
    )
    model_server.script(Say("ok", cached_tokens=30))
    node = agent(
        """
        import { note } from "./helper.py"
        node main() {
          note()
          raise interrupt("?")
          llm("a")
          return [getModelCosts(), getTokens()]
        }
        """,
        {"helper.py": helper},
    )
    result = await node.resume((await node()).checkpoint, [approve()])
    costs, tokens = result.data
    assert model_server.requests[0].turns == [("user", "from t0"), ("user", "a")]
    assert [list(each.values()) for each in costs] == [
        ["manual", "search", 7, 0, 0, 0, 0.5],
        ["completion", "gpt-4o-mini", 70, 20, 30, 0, pytest.approx(model_server.bill.cost)],
    ]
    assert (tokens, result.usage.cost) == (127, pytest.approx(0.5 + model_server.bill.cost))


async def test_summarize_uses_a_hidden_thread():
    result = await run(
        """
        const summary = summarize([{ role: "user", content: "hello" }])
        return [summary, summarize([]), threadIsNew(), (listThreads() catch []).length]
        """,
        model=ScriptedModel([{"return": {"summary": "A greeting."}}]),
    )
    assert result == ["A greeting.", "", True, 1]


async def test_no_label_reaches_the_model(model_server):
    await run("""
        systemMessage("a", label: "tag")
        userMessage("b", label: "tag")
        toolMessage("c", {}, "d", label: "tag")
        assistantMessage("e", label: "tag")
        subthread(label: "tag") { llm("f", label: "tag") }
    """)
    [request] = model_server.requests
    assert (len(request.messages), "tag" in str(request.body)) == (6, False)


async def test_the_last_reply_is_one_message_as_the_model_wrote_it(model_server):
    token = {"token": "1", "logprob": -0.1}
    final = Say('{"response": 1}', prompt_tokens=7, logprobs=[token])
    model_server.script(calls(Call("getCost")), final)
    reply, count = await run("""
        const n: number = llm("a", tools: [getCost], logprobs: {})
        systemMessage("later")
        fork([1]) as item { assistantMessage("in a branch") }
        return [lastReply(), (getThread("t0") catch []).length]
    """)
    assert (reply["content"], reply["usage"]["inputTokens"]) == (final.text, 7)
    assert reply["cost"] == pytest.approx((7 * 0.15 + 20 * 0.6) / 1e6)
    assert (reply["logprobs"], count, len(model_server.requests)) == ([{**token, "top": []}], 5, 2)


async def test_other_providers_leave_logprobs_empty(model_server):
    body = 'llm("a", logprobs: { top: 2 })\nreturn lastReply()?.logprobs'
    assert await run(body, model="claude-haiku-4-5") == []
    assert "logprobs" not in model_server.requests[0].body


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("AttachmentSource", '{ kind: "path", path: "a", mimeType: null }'),
        ("Attachment", 'file("a.pdf")'),
        ("MessageAttachment", 'audio("a.wav")'),
        ("ModelCost", "getModelCosts()[0]"),
        ("ThinkingBlock", "lastReply()?.thinkingBlocks[0]"),
        ("ReplyUsage", "lastReply()?.usage"),
        ("NoulAnswer", '{ type: "noul", noul: 1 }'),
        ("ChoiceAnswer", '{ type: "choice", choice: "a", confidence: 1, probabilities: { a: 1 } }'),
        (
            "ScoreAnswer",
            '{ type: "score", score: 0.5, confidence: 1, legend: {}, probabilities: {} }',
        ),
        ("DecisionAnswer", '{ type: "noul", noul: 1 }'),
        ("TokenAlternative", '{ token: "a", logprob: -1 }'),
        ("TokenLogprob", '{ token: "a", logprob: -1, top: [] }'),
        ("Reply", "lastReply()"),
        ("GuardFailureData", "tripped()"),
        ("ThreadMessage", '(getThread("t0") catch [])[0]'),
        ("ThreadInfo", "(listThreads(false) catch [])[0]"),
    ],
)
async def test_each_type_has_exactly_the_fields_of_its_values(model_server, kind, value):
    model_server.default = Say("ok", reasoning="hm")
    given, parsed, empty = await run(
        f"""
        def tripped(): any {{
          const stopped = guard(cost: 0) {{ return llm("b") }}
          if (isFailure(stopped)) {{ return stopped.data }}
        }}
        node main() {{
          llm("a")
          const given = {value}
          return [given, schema({kind}).parse(given), isFailure(schema({kind}).parse({{}}))]
        }}
        """,
        handler=lambda _: reject(),
    )
    assert (parsed.value, empty) == (given, True)
