import pytest

from agency_runtime import approve, reject
from tests.support.agents import agent, dollars, echo, run
from tests.support.model_server import Call, Events, Say, Stall, calls, chunk, error

pytestmark = pytest.mark.anyio


async def test_a_blank_prompt_sends_nothing(server):
    assert await run('return [llm(" "), llm([]), threadIsNew()]') == ["", "", True]
    assert server.requests == []


async def test_options_reach_the_request_and_named_ones_win(server, transport):
    await run("""
        llm("a", { temperature: 1, maxTokens: 9, metadata: { seed: 7 } }, temperature: 0.5,
            apiKey: { openAi: "sk-own" }, logprobs: { top: 2 }, model: "gpt-4o")
    """)
    body = server.requests[0].body
    assert [body[key] for key in ("model", "temperature", "seed", "top_logprobs")] == [
        *("gpt-4o", 0.5, 7, 2)
    ]
    assert body.get("max_tokens", body.get("max_completion_tokens")) == 9
    assert server.requests[0].headers["Authorization"] == "Bearer sk-own"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("{ maxToken: 1 }", 'llm() has no option "maxToken". Did you mean "maxTokens"?'),
        (
            "{ retries: -1 }",
            'The llm() option "retries" must be a whole number, 0 or more, not -1.',
        ),
        ("{ memory: 1 }", 'The llm() option "memory" must be true or false, not 1.'),
        ('{ apiKey: "sk-x" }', 'The llm() option "apiKey" must be an object such as'),
    ],
)
async def test_a_bad_option_is_named(options, message):
    failed = await run(f'const options: any = {options}\nllm("a", options)')
    assert failed.error.startswith(message)


async def test_a_providers_error_throws_and_leaves_the_prompt(server):
    server.script(error(400, "no good"))
    failed = await run("""
        def ask() {
          llm("a")
          return "went on"
        }
        node main() {
          const failed = ask()
          llm("b")
          return failed
        }
    """)
    assert "no good" in failed.error
    assert server.requests[1].turns == [("user", "a"), ("user", "b")]


RECORDING = """
    const seen: any[] = []
    def record(name: string, data: any) { seen.push([name, data]) }
"""


async def events(names, body):
    callbacks = "\n".join(f'callback("{n}") as data {{ record("{n}", data) }}' for n in names)
    return await run(f"{RECORDING}\nnode main() {{\n{callbacks}\n{body}\nreturn seen\n}}")


async def test_retries_back_off_and_are_announced(server):
    server.script(Stall(), error(529), error(500))
    seen = await events(
        ["onLLMCallStart", "onLLMTimeout", "onLLMRetry", "onLLMCallEnd"],
        'llm("a", retries: 3, timeout: 300ms, backoff: { initial: 2ms, factor: 3, max: 10ms })',
    )
    start, timeout, *retries, end = (data for _, data in seen)
    assert (start["prompt"], start["model"], len(start["messages"])) == ("a", "gpt-4o-mini", 1)
    assert timeout == {"limitMs": 300, "attempt": 0}
    assert [(r["attempt"], r["maxRetries"], r["delayMs"], r["reason"]) for r in retries] == [
        (1, 3, 2, "timeout"),
        (2, 3, 6, "overloaded"),
        (3, 3, 10, "serverError"),
    ]
    assert (end["cost"], end["usage"]["inputTokens"]) == (dollars(1), 100)
    assert end["messages"][-1] == {"role": "assistant", "content": "ok"}


async def test_each_request_of_a_stream_gives_its_pieces_and_then_done(server, transport):
    server.script(calls(Call("range", {"start": 2})), "Hello")
    seen = await events(["onStream"], 'llm("a", stream: true, tools: [range])')
    pieces = [data for _, data in seen]
    assert [piece["type"] for piece in pieces] == ["tool_call", "done", "text", "text", "done"]
    assert pieces[0]["toolCall"] == {"id": "c1", "name": "range", "arguments": {"start": 2}}
    assert pieces[2]["text"] + pieces[3]["text"] == pieces[4]["result"]["output"] == "Hello"


async def test_a_long_stream_arrives_whole(server):
    server.script(Events([*[chunk({"content": "x"})] * 1000, chunk(finish_reason="stop")]))
    heard = []
    answer = await run('return llm("a", stream: true)', callbacks={"onStream": heard.append})
    assert (answer, len(heard)) == ("x" * 1000, 1001)


async def test_concurrent_streams_are_heard_one_at_a_time(server):
    server.default = echo
    heard = await run("""
        const heard: string[] = []
        node main() {
          callback("onStream") as data {
            sleep(5ms)
            heard.push(data.text ?? "|")
          }
          fork(["aaaa", "bbbb"], shared: true) as prompt { return llm(prompt, stream: true) }
          return heard.join("")
        }
    """)
    assert heard in ("re: aaaa|re: bbbb|", "re: bbbb|re: aaaa|")


async def test_a_stream_replays_whoever_listens_and_restarts_after_a_pause(server):
    server.script(Events([chunk({"content": "Hel"})], end="stall"), "Hello")
    node = agent('return guard(time: 300ms) { return llm("a", stream: true, retries: 0) }')
    heard = []
    paused = await node.with_options(callbacks={"onStream": heard.append})()
    assert heard == [{"type": "text", "text": "Hel"}]
    finished = await node.resume(paused.checkpoint, [approve({"maxTime": 10_000})])
    assert finished.data.value == "Hello"


@pytest.mark.parametrize(
    "text",
    [
        '{"response": {"n": 1, "extra": 2}}',
        '{"n": 1}',
        'Here:\n```json\n{"response": {"n": 1}}\n```',
        '{"properties": {"n": 1}}',
        '{"response": {"response": {"n": 1}}}',
        '[{"response": {"n": 1}}]',
        '{"answer": {"response": {"n": 1}}}',
    ],
)
async def test_reading_a_typed_reply_is_lenient(server, text):
    server.script(text)
    assert await run('const x: { n: number } = llm("a")\nreturn x') == {"n": 1}


async def test_a_literal_may_come_unquoted_and_a_bang_wraps_it(server):
    server.script("yes\n")
    source = 'type Vote = "yes" | "no"\nnode main() {\nconst v: Vote! = llm("a")\nreturn v\n}'
    assert (await run(source)).value == "yes"


@pytest.mark.parametrize("text", ['{"response": {"n": "1"}}', "one"])
async def test_a_mismatch_is_returned_as_a_failure(server, text):
    server.script(text)
    [failed] = await run('const x: { n?: number } = llm("a")\nreturn [x]')
    assert failed.error.startswith("LLM structured output failed validation: ")
    assert "Raw output (first 200 chars): " in failed.error


async def test_validation_retries_show_the_model_its_mistake(server):
    server.script('"one"', '{"response": 1}')
    seen = await events(["onLLMRetry"], 'const n: number = llm("a", validationRetries: 3)')
    assert [(data["reason"], data["delayMs"]) for _, data in seen] == [
        ("invalidStructuredOutput", 0)
    ]
    _, bad, (_, correction) = server.requests[1].turns
    assert bad == ("assistant", '"one"')
    assert correction.startswith(
        "Your previous response did not match the required output format. Validation error: "
    )


CHOICE = {"type": "choice", "choice": "b", "confidence": 0.7, "probabilities": {"a": 0.3, "b": 0.7}}


async def test_a_decision_answers_a_question_about_the_thread(server):
    server.script(Say(answers={"answer": CHOICE}), "next")
    team, reply, _ = await run("""
        userMessage("the ticket")
        const team: "a" | "b" = llm("Which team?", model: "jev-1.13")
        return [team, lastReply(), llm("go on")]
    """)
    assert (team, reply["content"], reply["answers"]) == ("b", "b", {"answer": CHOICE})
    body = server.requests[0].body
    assert "the ticket" in str(body["state"])
    assert body["questions"]["answer"]["instructions"] == "Which team?"
    assert list(body["questions"]["answer"]["criteria"]) == ["a", "b"]
    assert server.requests[1].turns[2] == ("assistant", "b")


async def test_an_objects_fields_are_a_decisions_questions(server):
    server.script(Say(answers={"urgent": {"type": "noul", "noul": 0.5}, "team": CHOICE}))
    decided = await run("""
        type Triage = {
          @jsonSchema({ description: "Is it urgent?" })
          urgent: boolean,
          team: "a" | "b"
        }
        node main(): Triage { return llm("Triage it.", model: "jev-1.13") }
    """)
    assert decided == {"urgent": True, "team": "b"}
    question = server.requests[0].body["questions"]["urgent"]
    assert (question["type"], question["instructions"]) == ("noul", "Is it urgent?")


@pytest.mark.parametrize(
    ("kind", "more"), [("string", ""), ("number", ""), ("boolean", ", tools: [range]")]
)
async def test_what_a_decision_model_cannot_do_is_an_error(server, kind, more):
    failed = await run(f'const x: {kind} = llm("a", model: "jev-1.13"{more})')
    assert '"jev-1.13" is a decision model' in failed.error
    assert server.requests == []


async def test_a_cost_limit_needs_a_price(server):
    source = 'return guard(cost: $1) { return llm("a", model: "openai/homemade") }'
    assert 'The price of "openai/homemade" is not known' in (await run(source)).error
    assert server.requests == []


async def test_a_grants_message_reaches_the_model_after_the_tool_results(server):
    server.script(calls(Call("range", {"start": 1})))
    await run(
        'return guard(cost: 0.00001) { return llm("a", tools: [range]) }',
        handler=lambda _: approve({"maxCost": 1, "message": "Wrap up."}),
    )
    assert server.requests[1].turns[2:] == [("tool", "[0]"), ("user", "Wrap up.")]


@pytest.mark.parametrize("stream", ["false", "true"])
async def test_a_request_that_a_timer_stopped_is_resent_with_the_grants_message(server, stream):
    server.script(Stall())
    node = agent(f"""
        const answer = guard(time: 300ms) {{ return llm("a", stream: {stream}) }}
        raise interrupt("replay it")
        return answer
    """)
    grant = approve({"maxTime": 10_000, "message": "Hurry."})
    paused = await node.resume((await node()).checkpoint, [grant])
    assert (await node.resume(paused.checkpoint, [approve()])).data.value == "ok"
    assert server.requests[-1].turns == [("user", "a"), ("user", "Hurry.")]


async def test_the_reply_that_crosses_a_limit_is_kept_and_paid_for(server):
    kept = await run(
        """
        const stopped = guard(cost: 0.00001) { return llm("a") }
        return [isFailure(stopped), lastReply()?.content, getCost()]
        """,
        handler=lambda _: reject(),
    )
    assert kept == [True, "ok", dollars(1)]


async def test_a_checkpoint_holds_replies_once_and_neither_prompts_nor_keys(server):
    server.script("a memorable reply")
    node = agent("""
        llm("a long prompt", apiKey: { openAi: "sk-own-key" })
        llm("b")
        raise interrupt("?")
        return lastReply()?.content
    """)
    paused = await node()
    assert paused.checkpoint.count("a memorable reply") == 1
    assert "a long prompt" not in paused.checkpoint
    assert "sk-own-key" not in paused.checkpoint
    assert (await node.resume(paused.checkpoint, [approve()])).data == "ok"
    assert len(server.requests) == 2
