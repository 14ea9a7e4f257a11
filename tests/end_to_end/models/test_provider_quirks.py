"""Odd replies and orders of events that break agent loops, on both transports."""

import json
import subprocess
import sys
import time
from email.utils import formatdate

import pytest

from agency_runtime import approve, reject
from agency_runtime.testing import FakeClock
from tests.support.agents import agent, dollars, run, tool_results
from tests.support.model_server import Call, Events, Raw, Say, calls, chunk, error

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("transport")]

TOOLS = """
    let runs = 0
    destructive def add(a: number, b: number): number {
      runs += 1
      return a + b
    }
    def ping(): string {
      runs += 1
      return "pong"
    }
    def confirm(): string {
      raise interrupt("Go on?")
      runs += 100
      return "confirmed"
    }
    def ask(question: string): any {
      if (question == "a") { sleep(20ms) }
      const answer = interrupt(question)
      return answer
    }
    def city(): { city: string } { return llm("a", validationRetries: 0) }
"""
ADD = Call("add", {"a": 1, "b": 2})
USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}


def program(body):
    return f"{TOOLS}\nnode main() {{\n{body}\n}}"


def results_by_id(request):
    return {m["tool_call_id"]: m["content"] for m in request.messages if m["role"] == "tool"}


@pytest.mark.parametrize("pauses", [False, True])
async def test_a_rejected_call_and_its_sibling_are_both_answered(server, pauses):
    server.script(calls(ADD, Call("confirm")))
    node = agent(program('llm("a", tools: [add, confirm])\nreturn runs'))
    if pauses:
        result = await node.resume((await node()).checkpoint, [reject("not today")])
    else:
        result = await node.with_options(handler=lambda _: reject("not today"))()
    results = results_by_id(server.requests[1])
    assert (result.data, results["c1"]) == (1, "3")
    assert "not today" in results["c2"]


async def test_a_model_that_never_stops_calling_is_stopped(server):
    server.script(*[calls(ADD)] * 3)
    body = 'llm("a", tools: [add], maxToolCallRounds: 2)\nreturn [llm("next"), runs]'
    assert await run(program(body)) == ["ok", 2]
    assert ["tools" in request.body for request in server.requests] == [True, True, False, False]
    assert tool_results(server.requests[3])[2].startswith(
        "Error: Maximum number of tool call rounds (2) exceeded."
    )


@pytest.mark.parametrize("id", ["", None])
async def test_a_call_without_an_id_gets_one_that_survives_a_pause(server, id):
    server.script(calls(Call("add", {"a": 1, "b": 2}, id=id)))
    node = agent(program('llm("a", tools: [add])\nconfirm()\nllm("b")'))
    await node.resume((await node()).checkpoint, [approve()])
    assert list(results_by_id(server.requests[1]).values()) == ["3"]
    assert results_by_id(server.requests[1]) == results_by_id(server.requests[2])


async def test_empty_arguments_mean_none(server):
    server.script(calls(Call("ping", "")))
    assert await run(program('llm("a", tools: [ping])\nreturn runs')) == 1
    _, called, result = server.requests[1].messages
    assert (called["tool_calls"][0]["function"]["arguments"], result["content"]) == ("{}", "pong")


@pytest.mark.parametrize(
    "bad",
    [
        calls(Call("add", '{"a": 1,')),
        calls(Call("add", "[1, 2]")),
        calls(Call("add", '{"a": 1,'), finish_reason="length"),
        calls(Call("ping", ""), finish_reason="length"),
    ],
)
async def test_broken_arguments_run_nothing(server, bad):
    server.script(bad, calls(ADD))
    result = await run(program('return [llm("a", tools: [add, ping]), runs, getCost()]'))
    assert result == ["ok", 1, dollars(3)]
    assert tool_results(server.requests[1])[0].startswith("Error: ")


async def test_null_content_is_an_empty_reply(server):
    message = {"role": "assistant", "content": None, "tool_calls": []}
    server.script(Raw({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}))
    assert await run('return [llm("a"), lastReply()?.content, llm("b")]') == ["", "", "ok"]


ATTEMPT = 'return [try llm("a", retries: %d, backoff: { initial: 1ms }), lastReply(), getCost()]'


async def test_a_reply_without_choices_fails_and_is_charged(server):
    server.script(Raw({"model": "gpt-4o-mini", "choices": [], "usage": USAGE}))
    failed, reply, cost = await run(ATTEMPT % 0)
    assert "choices" in failed.error
    assert (reply, cost) == (None, dollars(1))


async def test_an_error_in_a_200_counts_as_that_error(server):
    server.script(*[Raw({"error": {"code": 429, "message": "slow down"}})] * 2)
    failed, reply, _ = await run(ATTEMPT % 0)
    assert "slow down" in failed.error
    assert reply is None
    assert (await run(ATTEMPT % 1))[0].value == "ok"


async def test_a_truncated_reply_is_text_but_never_a_value(server):
    cut = [Say(text, finish_reason="length") for text in ('{"city": "Os', "Once upon")]
    server.script(*cut)
    failed, text, cost = await run(program('return [city(), llm("b", maxTokens: 2), getCost()]'))
    assert "truncated" in failed.error
    assert "maxTokens" in failed.error
    assert (text, cost) == ("Once upon", dollars(2))


@pytest.mark.parametrize("stream", ["false", "true"])
async def test_a_refusal_is_not_retried(server, stream):
    server.script(Say(refusal="I decline."))
    failed, cost, after = await run(f"""
        const n: number = llm("a", validationRetries: 2, stream: {stream})
        return [n, getCost(), llm("b")]
    """)
    assert "I decline." in failed.error
    assert (cost, after) == (dollars(1), "ok")


@pytest.mark.parametrize(
    ("text", "city"),
    [
        ('```json\n{"response": {"city": "Oslo"}}\n```', "Oslo"),
        ('{"response": {"city": "```json\\n1\\n```"}}', "```json\n1\n```"),
        ('<think>perhaps {"city": "Rome"}</think>{"city": "Oslo"}', "Oslo"),
        ('```json\n{"city": "Rome"}\n```</think>```json\n{"city": "Oslo"}\n```', "Oslo"),
        ('<think>hm</think>{"city": "a</think>b"}', "a</think>b"),
        ('<think>hm</think>```json\n{"city": "a</think>b"}\n```', "a</think>b"),
        ('```json\n{"city": "<think>a</think>b"}\n```', "<think>a</think>b"),
    ],
)
async def test_fences_and_thinking_are_removed_only_around_json(server, text, city):
    server.script(text, "```json\n1\n```")
    assert await run(program('return [city(), llm("b")]')) == [{"city": city}, "```json\n1\n```"]


@pytest.mark.parametrize("stream", ["false", "true"])
async def test_reasoning_goes_back_with_its_call_across_a_pause(server, stream):
    server.script(calls(Call("confirm"), reasoning="need a sum"), Say("3", reasoning="done"))
    body = f"""
        const answer = llm("a", tools: [confirm], stream: {stream})
        return [answer, lastReply()?.thinkingBlocks[0].text, llm("b")]
    """
    node = agent(program(body), model="deepseek/deepseek-reasoner")
    result = await node.resume((await node()).checkpoint, [approve()])
    assert result.data == ["3", "done", "ok"]
    assert [r.messages[1]["reasoning_content"] for r in server.requests[1:]] == ["need a sum"] * 2


@pytest.mark.parametrize("indexes", [(0, 1), (0, 0), (None, None)])
async def test_streamed_calls_are_told_apart(server, indexes):
    def pieces(index, id, a, b):
        place = {} if index is None else {"index": index}
        first = {"id": id, "type": "function", "function": {"name": "add", "arguments": a}}
        return [
            chunk({"tool_calls": [place | piece]})
            for piece in (first, {"function": {"arguments": b}})
        ]

    one = pieces(indexes[0], "c1", '{"a": 1,', '"b": 2}')
    two = pieces(indexes[1], "c2", '{"a": 3,', '"b": 4}')
    ordered = [one[0], two[0], one[1], two[1]] if indexes == (0, 1) else one + two
    server.script(Events([*ordered, chunk(finish_reason="tool_calls")]))
    await run(program('llm("a", tools: [add], stream: true)'))
    assert results_by_id(server.requests[1]) == {"c1": "3", "c2": "7"}


@pytest.mark.parametrize("ending", [[], [{"error": {"code": 502, "message": "gone"}}]])
async def test_a_stream_that_breaks_is_never_a_reply(server, ending):
    broken = Events([chunk({"content": "Hel"}), *ending], end="close")
    server.script(broken, broken, "Hello")
    heard = []
    failed, reply, retried = await run(
        """
        const failed = try llm("a", stream: true, retries: 0)
        return [failed, lastReply(), llm("b", stream: true, backoff: { initial: 1ms })]
        """,
        callbacks={"onStream": lambda event: heard.append(event["type"])},
    )
    assert failed.error.startswith("LLM call failed after 1 attempt (")
    assert (reply, retried, heard[:2]) == (None, "Hello", ["text", "error"])


@pytest.mark.parametrize("as_date", [False, True])
async def test_retry_after_sets_the_wait(server, as_date):
    class Recording(FakeClock):
        async def sleep(self, ms):
            waits.append(ms)

    waits = []
    after = formatdate(time.time() + 3600, usegmt=True) if as_date else "3600"
    server.script(error(429, headers={"Retry-After": after}))
    source = 'return llm("a", backoff: { initial: 10ms, max: 2h })'
    assert await run(source, clock=Recording()) == "ok"
    assert waits == [pytest.approx(3_600_000, abs=1000 + 300_000 * as_date)]


@pytest.mark.parametrize(
    ("status", "requests", "message"),
    [(429, 3, "LLM call failed after 3 attempts (rateLimit): "), (400, 1, "")],
)
async def test_only_transient_errors_are_retried(server, status, requests, message):
    server.default = error(status, "nope")
    failed = await run('llm("a", backoff: { initial: 1ms })')
    assert failed.error.startswith(message)
    assert "nope" in failed.error
    assert len(server.requests) == requests


@pytest.mark.parametrize("through", ["tools", "fork"])
async def test_interrupts_from_one_line_keep_their_own_answers(server, through):
    server.script(calls(Call("ask", {"question": "a"}), Call("ask", {"question": "b"})))
    bodies = {
        "tools": 'llm("go", tools: [ask])',
        "fork": 'return fork(["a", "b"]) as q { return ask(q) }',
    }
    node = agent(program(bodies[through]))
    paused = await node()
    answers = {each.id: approve(each.message.upper()) for each in reversed(paused.interrupts)}
    result = await node.resume(paused.checkpoint, answers)
    if through == "fork":
        assert result.data == ["A", "B"]
    else:
        assert results_by_id(server.requests[1]) == {"c1": "A", "c2": "B"}


async def test_records_arrays_and_described_references_fit_strict_servers(server):
    server.script(
        '{"response": {"scores": {"x": 1}, "note": null}}',
        '{"response": [1]}',
        '{"response": {"home": {"from": "a", "pass": 1}}}',
    )
    result = await run("""
        type Place = { from: string, pass: number }
        type Person = {
          @jsonSchema({ description: "Where they live" })
          home: Place
        }
        node main() {
          const a: { scores: Record<string, number>, note?: string } = llm("a")
          const b: number[] = llm("b")
          const c: Person = llm("c")
          return [a, b, c]
        }
    """)
    assert result == [{"scores": {"x": 1}, "note": None}, [1], {"home": {"from": "a", "pass": 1}}]
    assert "Where they live" in json.dumps(server.requests[2].body["response_format"])


async def test_a_parameter_may_be_a_python_keyword(server):
    server.script(calls(Call("drop", {"del": "x"})))
    await run('def drop(del: string) { return del }\nnode main() { llm("a", tools: [drop]) }')
    parameters = server.requests[0].body["tools"][0]["function"]["parameters"]
    assert (list(parameters["properties"]), tool_results(server.requests[1])) == (["del"], ["x"])


async def test_locals_may_be_python_keywords(capsys):
    await run("const None = 1\nconst lambda = 2\nconst lambda_ = 3\nprint(None, lambda, lambda_)")
    assert capsys.readouterr().out == "1 2 3\n"


async def test_a_stream_keeps_line_separators_and_counts_usage_once(server):
    server.script(
        Events(
            chunk({"content": text}, finish, usage={**USAGE, "completion_tokens": tokens})
            for text, finish, tokens in [("a\u2028", None, 5), ("b", None, 12), ("", "stop", 20)]
        )
    )
    assert await run('return [llm("a", stream: true), getTokens()]') == ["a\u2028b", 120]


def test_a_resume_in_a_new_process_repeats_nothing(server, tmp_path):
    (tmp_path / "notes.py").write_text(
        "def note():\n    with open('log', 'a') as log:\n        log.write('line\\n')\n"
    )
    (tmp_path / "main.agency").write_text("""
        import { note } from "./notes.py"
        import { getCost } from "std::thread"
        def ticket(): string {
          print("opened")
          note()
          return "T1"
        }
        def gate() { raise interrupt("?") }
        def confirm(id: string): string {
          llm("a", tools: [gate], model: "gpt-4o-mini")
          return id
        }
        node main() { return [confirm(ticket()), getCost()] }
    """)
    server.script(calls(Call("gate")))
    first, second = (
        subprocess.run(
            [sys.executable, "-m", "agencyc", *command.split()],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        ).stdout
        for command in (
            "run main.agency --checkpoint saved.json",
            "resume saved.json main.agency --no-claim --approve unknown --json",
        )
    )
    assert json.loads(second) == ["T1", dollars(2)]
    assert (first.count("opened"), (tmp_path / "log").read_text()) == (1, "line\n")
    assert len(server.requests) == 2
