import pytest

from agency_runtime import Failure
from tests.support.agents import compiled, dollars, echo, run, tool_results
from tests.support.model_server import Call, Say, calls, error

pytestmark = pytest.mark.anyio

SUMMARY = '{"response": {"summary": "short"}}'


def prompts(request):
    return [content for role, content in request.turns if role == "user"]


async def test_a_session_resumes_its_thread_and_each_entry_reads_its_options(server):
    ids = await run("""
        const ids = [sessionThreadId("a")]
        for (name in ["a", "b", "a", "", ""]) {
          thread(session: name) {
            llm("to ${name}")
            ids.push(currentThreadId())
          }
        }
        return [...ids, sessionThreadId("b"), currentThreadId()]
    """)
    assert ids == ["", "t1", "t2", "t1", "t3", "t4", "t2", "t0"]
    assert [len(prompts(request)) for request in server.requests] == [1, 1, 2, 1, 1]


async def test_continue_resumes_by_id_and_keeps_the_first_label(server):
    listed = await run("""
        thread(label: "first") { userMessage("one") }
        thread(continue: "1", label: "second", hidden: true) {
          thread(continue: "t1") { llm("two") }
        }
        return listThreads(false) catch []
    """)
    assert prompts(server.requests[0]) == ["one", "two"]
    assert [(each["id"], each["label"]) for each in listed] == [("t0", None), ("t1", "first")]


@pytest.mark.parametrize(
    ("id", "message"),
    [("t9", "Cannot resume unknown thread id: t9"), ("t1", "Cannot resume subthread t1. Resume")],
)
async def test_only_known_top_level_threads_resume(id, message):
    failed = await run(f'subthread {{ }}\nthread(continue: "{id}") {{ }}')
    assert failed.error.startswith(message)


async def test_a_block_gives_a_copy_of_its_messages(server):
    copied = await run("""
        const messages = thread(session: "s") { llm("a", label: "never sent") }
        thread(session: "s") { llm("b") }
        llm("c", messages: messages)
        return messages
    """)
    assert copied == [{"role": "user", "content": "a"}, {"role": "assistant", "content": "ok"}]
    assert server.requests[2].turns == [("user", "a"), ("assistant", "ok"), ("user", "c")]


async def test_messages_with_tool_calls_can_be_passed_on_twice(server):
    await run("""
        const messages = thread { toolMessage("add", { a: 1 }, "3") }
        llm("a", messages: messages)
        llm("b", messages: messages)
        llm("c", messages: getThread("t1") catch [])
    """)
    assert tool_results(server.requests[1]) == ["3", "3"]


@pytest.mark.parametrize("statement", ["thread { }", 'userMessage("a")', 'const a = llm("a")'])
def test_threads_at_the_top_level_do_not_compile(statement):
    with pytest.raises(AssertionError, match="top-level"):
        compiled(statement)


async def test_top_level_code_has_no_threads():
    result = await run("""
        def greet() {
          thread { }
          return "entered"
        }
        const early: any = greet()
        node main() { return early }
    """)
    assert result.error == "Message threads are not available in this scope."


async def test_the_listing_describes_every_thread_but_the_hidden():
    listed = await run("""
        userMessage("a")
        thread(hidden: true) { userMessage("secret") }
        subthread(label: "side") {
          userMessage("b")
          const all = listThreads(lazySummarize: false) catch []
        }
        return [all, getThread("t1") catch []]
    """)
    fields = ["id", "label", "summary", "parentId", "threadType", "messageCount", "isActive"]
    assert listed == [
        [
            dict(zip(fields, ["t0", None, "", None, "thread", 1, False], strict=True)),
            dict(zip(fields, ["t2", "side", "side", "t0", "subthread", 2, True], strict=True)),
        ],
        [{"role": "user", "content": "secret"}],
    ]


SUMMARIES = """
    def summaries() {
      return map(listThreads() catch []) as each { return each.summary }
    }
"""


async def test_lazy_summaries_cover_closed_threads_once(server):
    server.default = SUMMARY
    result = await run(
        SUMMARIES
        + """
        node main() {
          userMessage("root")
          thread {
            systemMessage("persona")
            userMessage("question")
            assistantMessage("answer")
          }
          thread { }
          fork([1]) as n { return n }
          thread {
            userMessage("still open")
            thread { const first = summaries() }
            const second = summaries()
          }
          return [first, second, getCost()]
        }
        """
    )
    first, second = [None, "short", "", "", None, None], [None, "short", "", "", None, ""]
    assert result == [first, second, dollars(1)]
    [request] = server.requests
    assert prompts(request) == [
        "Summarize this conversation in 1-2 sentences:\n[user] question\n[assistant] answer\n"
    ]
    assert 256 in (request.body.get("max_tokens"), request.body.get("max_completion_tokens"))


async def test_lazy_summaries_are_requested_sixteen_at_a_time(server):
    server.default = Say(SUMMARY, delay=0.1)
    await run("""
        for (n in range(20)) { thread { userMessage("${n}") } }
        fork([1, 2]) as n { return listThreads() }
    """)
    assert (len(server.requests), server.most_in_flight) == (20, 16)


async def test_a_summary_is_asked_for_until_one_can_be_used(server):
    server.script(error(400), "not JSON", '{"summary": "usable"}')
    source = """
        node main() {
          thread { userMessage("a") }
          return [summaries(), summaries(), summaries(), summaries()]
        }
    """
    assert await run(SUMMARIES + source) == [[None, None]] * 2 + [[None, "usable"]] * 2
    assert len(server.requests) == 3


async def test_an_eager_summary_is_best_effort_and_uses_no_id(server):
    server.script(SUMMARY, error(400), '{"summary": "late"}')
    source = """
        node main() {
          thread(summarize: true) { userMessage("a") }
          const spent = getCost()
          thread(summarize: true) {
            userMessage("b")
            const id = currentThreadId()
          }
          return [spent, id, summaries()]
        }
    """
    assert await run(SUMMARIES + source) == [dollars(1), "t2", [None, "short", "late"]]


async def test_branches_take_turns_in_a_session(server):
    server.default = lambda request: Say(echo(request), delay=0.02)
    await run("""
        thread(session: "s") {
          fork(["a", "b"]) as name { thread(session: "s") { llm(name) } }
        }
        fork(["c", "d"]) as name { thread(session: "s") { llm(name) } }
    """)
    assert [content for _, content in server.requests[-1].turns] == [
        *("a", "re: a", "b", "re: b", "c", "re: c", "d")
    ]


async def test_sessions_that_wait_for_each_other_are_an_error():
    result = await run("""
        def cross(first: string, second: string) {
          thread(session: first) {
            sleep(1ms)
            thread(session: second) { return "through" }
          }
        }
        node main() {
          return fork([["a", "b"], ["b", "a"]]) as names { return cross(names[0], names[1]) }
        }
    """)
    assert "through" in result
    assert any(isinstance(each, Failure) for each in result)


async def test_a_tool_cannot_enter_the_thread_that_waits_for_it(server):
    server.script(calls(Call("intrude")))
    await run("""
        def intrude() { thread(session: "s") { llm("inner") } }
        node main() { thread(session: "s") { llm("outer", tools: [intrude]) } }
    """)
    assert "Cannot enter thread t1" in tool_results(server.requests[1])[0]


async def test_a_model_reads_other_threads_but_not_hidden_ones(server):
    server.script(
        calls(Call("listThreads")),
        SUMMARY,
        calls(Call("getThread", {"id": "t1"})),
        calls(Call("getThread", {"id": "t2"})),
        calls(Call("peek")),
    )
    await run("""
        def peek() { return getThread("t2") }
        node main() {
          thread(label: "research") { userMessage("findings") }
          thread(hidden: true) { userMessage("secret") }
          llm("go", tools: [listThreads, getThread, peek])
        }
    """)
    listing, visible, hidden, through_code = tool_results(server.requests[-1])
    assert '"id":"t0","label":null,"summary":null' in listing
    assert '"id":"t1","label":"research","summary":"short"' in listing
    assert (visible, hidden) == ('[{"role":"user","content":"findings"}]', "[]")
    assert "secret" in through_code


async def test_thread_callbacks_fire_for_each_entry():
    events = await run("""
        const seen: any[] = []
        node main() {
          callback("onThreadStart") as data {
            seen.push([data.threadId, data.threadType, data.parentThreadId, data.isResumption])
          }
          callback("onThreadEnd") as data {
            seen.push([data.threadId, data.label, data.messages.length, currentThreadId()])
          }
          thread(session: "s", label: "L") { userMessage("a") }
          thread(session: "s") { subthread(hidden: true) { } }
          fork([1]) as n { return n }
          return seen
        }
    """)
    assert events == [
        ["t1", "thread", None, False],
        ["t1", "L", 1, "t0"],
        ["t1", "thread", None, True],
        ["t2", "subthread", "t1", False],
        ["t2", None, 1, "t1"],
        ["t1", "L", 1, "t0"],
    ]


async def test_a_round_that_a_guard_stopped_is_repaired(server):
    server.script(calls(Call("slow")))
    await run("""
        def slow() { sleep(10s) }
        node main() {
          const stopped = guard(time: 300ms) { return llm("a", tools: [slow]) }
          llm("b")
        }
    """)
    assert server.requests[-1].turns[2:] == [
        ("tool", "[Tool call interrupted; the turn was never resumed.]"),
        ("assistant", "[The previous turn was interrupted before it finished.]"),
        ("user", "b"),
    ]
