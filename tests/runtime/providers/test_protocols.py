"""Responses and Messages, which are posted directly, and threads that move between protocols."""

import copy
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial

import pytest
from pydantic import TypeAdapter

from agency_runtime.providers import ProviderClient, ProviderError, TokenUsage, catalog
from agency_runtime.providers.attempt import HttpAttempt
from agency_runtime.providers.routes import find_route
from agency_runtime.providers.settings import ProviderSettings
from tests.support.chat_requests import ADD, HELLO, answered, ask, both_ways, failure_of, request
from tests.support.model_server import (
    ENCRYPTED,
    SIGNATURE,
    Call,
    Events,
    Raw,
    Received,
    Say,
    anthropic,
    calls,
    message_of,
    openai_responses,
)

pytestmark = pytest.mark.anyio

RESPONSES, HAIKU, OPUS = "openai/responses/gpt-6-luna", "claude-haiku-4-5", "claude-opus-5-5"
SCHEMA = {**ADD.parameters, "additionalProperties": False}
ATTACHMENTS = [
    {"type": "text", "text": "Look."},
    {"type": "image_url", "image_url": {"url": "data:image/png;base64,UElD"}},
    {
        "type": "file",
        "file": {"filename": "a.pdf", "file_data": "data:application/pdf;base64,UERG"},
    },
]
THOUGHT = {"type": "thinking", "thinking": "hm", "signature": SIGNATURE}
SEARCH = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"query": "Oslo"}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": []}


def text(words):
    return {"type": "text", "text": words}


@cache
def sdk_type(path):
    if path.endswith("/messages"):
        from anthropic.types.beta.message_create_params import MessageCreateParamsBase as Params
    else:
        from openai.types.responses.response_create_params import ResponseCreateParamsBase as Params
    return TypeAdapter(Params)


def read_fully(value):
    """pydantic checks the items of an `Iterable` only as they are read."""
    if isinstance(value, dict):
        return {key: read_fully(each) for key, each in value.items()}
    return list(map(read_fully, value)) if isinstance(value, list | Iterator) else value


@pytest.mark.parametrize("model", [RESPONSES, HAIKU, OPUS])
async def test_requests_have_the_types_of_the_official_sdks(auto, model_server, model):
    model_server.script(
        calls(Call("add", {"a": 1}), text="So:", reasoning="hm", commentary="Wait.")
    )
    history = answered(await ask(auto, model=model, tools=[ADD]))
    later = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": ATTACHMENTS}]
    for options in (
        {"tools": [ADD], "tool_choice": "add", "max_tokens": 5, "hosted_tools": ["web_search"]},
        {"tools": [ADD], "withhold_tools": True, "thinking": {"enabled": False}},
        {"schema": SCHEMA, "strict": True, "reasoning_effort": "low"},
        {"thinking": {"enabled": True, "budgetTokens": 2000}, "logprobs": 2},
    ):
        await ask(auto, *history, *later, model=model, **options)
    for sent in model_server.requests:
        # Validation drops a field that the type lacks.
        assert read_fully(sdk_type(sent.path).validate_python(sent.body)) == sent.body


def test_neither_protocol_imports_litellm(model_server):
    code = f"""if True:
        import asyncio, sys
        from agency_runtime.providers import ChatRequest, ProviderClient
        for model in {[RESPONSES, HAIKU]}:
            asyncio.run(ProviderClient().complete(ChatRequest(model=model, messages=[{HELLO}])))
        assert "litellm" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", code], check=True)


@both_ways
async def test_commentary_is_not_the_answer_and_goes_back_with_its_phase(
    auto, model_server, stream
):
    model_server.script(Say("42", commentary="Let me see.", reasoning="hm"))
    if stream:
        *pieces, reply = [item async for item in auto.stream(request(model=RESPONSES))]
        assert "".join(piece.text for piece in pieces if piece.type == "text") == "42"
    else:
        reply = await ask(auto, model=RESPONSES)
    assert reply.text == "42"
    await ask(auto, reply.message, HELLO, model=RESPONSES)
    _, reasoning, *said, _ = model_server.requests[1].body["input"]
    assert reasoning["encrypted_content"] == ENCRYPTED
    assert [(item["phase"], item["content"][0]["text"]) for item in said] == [
        ("commentary", "Let me see."),
        ("final_answer", "42"),
    ]


async def test_what_a_responses_request_carries(auto, model_server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "project-1")
    await ask(auto, model=RESPONSES, tools=[ADD])
    given = {"store": True, "metadata": {"a": "b"}, "reasoning": {"summary": "auto"}}
    await ask(auto, model=RESPONSES, metadata=given, reasoning_effort="low")
    plain, with_metadata = model_server.requests
    assert (plain.body["store"], plain.body["tools"][0]["strict"]) == (False, False)
    assert plain.headers["OpenAI-Organization"] == "org-1"
    assert plain.headers["OpenAI-Project"] == "project-1"
    merged = given | {"reasoning": {"summary": "auto", "effort": "low"}}
    assert merged.items() <= with_metadata.body.items()


@both_ways
async def test_citations_are_kept_and_searches_are_charged(auto, model_server, stream):
    cited = [{"type": "file_citation", "file_id": "f1", "filename": "a.txt", "index": 0}]
    part = {"type": "output_text", "text": "Oslo", "annotations": cited}
    output = [
        {"type": "web_search_call", "id": "ws_1", "action": {"type": "search"}},
        {"type": "message", "id": "m1", "role": "assistant", "content": [part]},
    ]
    usage = {"input_tokens": 100, "output_tokens": 0}
    response = {"status": "completed", "output": output, "usage": usage}
    model_server.script(openai_responses.stream(response) if stream else Raw(response))
    reply = await ask(auto, model=RESPONSES, stream=stream)
    assert reply.raw_data["annotations"] == cited
    assert reply.cost == pytest.approx(0.01 + 100 * 1e-7)


@pytest.mark.parametrize(
    "naming",
    [
        {"model": RESPONSES},
        {"model": "gpt-6-luna", "provider": "openai-responses"},
        {"model": "openai-responses/gpt-6-luna"},
        {"model": "responses/gpt-6-luna", "provider": "openai"},
    ],
)
async def test_responses_can_be_asked_for_at_any_address(auto, model_server, naming):
    reply = await ask(auto, **naming)
    sent = model_server.requests[0]
    assert (sent.path, sent.body["model"]) == ("/v1/responses", "gpt-6-luna")
    assert reply.cost == pytest.approx(100 * 1e-7 + 20 * 5e-7)
    assert auto.info(**naming).priced


@both_ways
async def test_a_gateway_that_refuses_tools_on_chat_gets_responses(model_server, stream):
    client = ProviderClient(ProviderSettings(headers={"openai": {"x-gateway": "1"}}))
    for _ in range(2):
        assert (await ask(client, model="gpt-6-luna", tools=[ADD], stream=stream)).text == "ok"
    paths = [sent.path for sent in model_server.requests]
    assert paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]
    model_server.rejected.clear()


@both_ways
async def test_thinking_survives_a_change_of_tools_and_prompt(auto, model_server, stream):
    model_server.script(calls(Call("add"), reasoning="hm"))
    history = answered(await ask(auto, model=OPUS, tools=[ADD], stream=stream))
    await ask(auto, *history, {"role": "system", "content": "Be brief."}, model=OPUS, stream=stream)
    assert SIGNATURE in json.dumps(model_server.requests[1].body)
    assert len(model_server.requests) == 2


@pytest.mark.parametrize(
    ("model", "foreign"),
    [
        (HAIKU, {"thinking_blocks": [THOUGHT | {"signature": "another server's"}]}),
        (
            RESPONSES,
            {"reasoning_items": [{"id": "rs_1", "encrypted_content": "another account's"}]},
        ),
    ],
)
async def test_reasoning_that_is_refused_is_left_out(auto, model_server, model, foreign):
    reply = await ask(auto, {"role": "assistant", "content": "Hi", **foreign}, HELLO, model=model)
    assert reply.text == "ok"
    assert model_server.rejected.pop()


@pytest.mark.parametrize(
    ("model", "kept", "secret"),
    [
        (HAIKU, {"thinking_blocks": [THOUGHT]}, SIGNATURE),
        (
            RESPONSES,
            {"reasoning_items": [{"id": "rs_1", "encrypted_content": ENCRYPTED}]},
            ENCRYPTED,
        ),
    ],
)
async def test_reasoning_stored_in_litellms_form_goes_back(auto, model_server, model, kept, secret):
    message = {"role": "assistant", "content": "Hi", "reasoning_content": "hm", **kept}
    await ask(auto, message, HELLO, model=model)
    await ask(auto, message, HELLO, model="gemini/gemini-3.5-flash")
    own, other = (json.dumps(sent.body) for sent in model_server.requests)
    assert (secret in own, secret in other) == (True, False)


@both_ways
async def test_blocks_go_back_in_their_order(auto, model_server, stream):
    call = {"type": "tool_use", "id": "t1", "name": "add", "input": {"a": 2**60 + 1, "b": "é"}}
    hidden = {"type": "redacted_thinking", "data": "abc"}
    blocks = [THOUGHT, text("One. "), SEARCH, FOUND, hidden, call, text("Two.")]
    model_server.script(message_of(blocks, "tool_use"))
    reply = await ask(auto, model=HAIKU, tools=[ADD], stream=stream)
    await ask(auto, *answered(reply), model=HAIKU, tools=[ADD])
    assert reply.text == "One. Two."
    assert model_server.requests[1].messages[1]["content"] == blocks


@both_ways
async def test_a_paused_turn_continues_and_all_of_it_is_charged(auto, model_server, stream):
    parts = [[text("One. "), SEARCH], [FOUND, SEARCH | {"id": "s2"}], [text("Two.")]]
    searched = {"server_tool_use": {"web_search_requests": 1}}
    model_server.script(*(message_of(part, "pause_turn") for part in parts[:2]))
    model_server.script(message_of(parts[2], **searched))
    reply = await ask(auto, model=HAIKU, hosted_tools=["web_search"], stream=stream)
    assert (reply.text, reply.finish_reason, reply.usage) == (
        "One. Two.",
        "stop",
        TokenUsage(300, 60),
    )
    assert reply.cost == pytest.approx(300 * 1e-6 + 60 * 5e-6 + 0.01)
    await ask(auto, reply.message, HELLO, model=HAIKU)
    assert model_server.requests[2].turns[1:] == [("assistant", parts[0] + parts[1])]
    assert model_server.requests[3].turns[1] == ("assistant", parts[0] + parts[1] + parts[2])


async def test_a_paused_turn_keeps_within_a_budgets_cap(auto, model_server):
    model_server.default = message_of([SEARCH], "pause_turn")
    assert (await ask(auto, model=HAIKU, budget_tokens=30)).finish_reason == "length"
    assert [sent.body["max_tokens"] for sent in model_server.requests] == [30, 10]


async def test_a_turn_that_fails_after_a_pause_is_still_charged(auto, model_server):
    model_server.script(message_of([SEARCH], "pause_turn"), Raw({}, 529))
    error = await failure_of(auto, model=HAIKU)
    assert (error.reason, error.usage) == ("overloaded", TokenUsage(100, 20))


@both_ways
@pytest.mark.parametrize(
    ("model", "stop", "reason"),
    [
        (HAIKU, "refusal", "contentPolicy"),
        (HAIKU, "schema_enforcement_failed", "serverError"),
        ("gemini/gemini-3.5-flash", "RECITATION", "contentPolicy"),
        ("gemini/gemini-3.5-flash", "MALFORMED_FUNCTION_CALL", "serverError"),
        ("gemini/gemini-3.5-flash", "TOO_MANY_TOOL_CALLS", "badReply"),
        ("gemini/gemini-3.5-flash", "NO_IMAGE", "badReply"),
    ],
)
async def test_an_abnormal_stop_is_a_billed_failure(
    auto, model_server, model, stop, reason, stream
):
    model_server.script(Say("Well,", finish_reason=stop))
    error = await failure_of(auto, model=model, stream=stream)
    assert (error.reason, error.usage) == (reason, TokenUsage(100, 20))


async def test_a_broken_stream_says_what_it_had_used(auto, model_server):
    opening = {"type": "message_start", "message": {"usage": {"input_tokens": 100}}}
    model_server.script(Events([opening, {"type": "error", "error": {"type": "overloaded_error"}}]))
    told = []
    error = await failure_of(auto, model=HAIKU, stream=True, on_usage=told.append)
    assert (error.reason, error.was_taken, [error.usage]) == ("overloaded", True, told)
    assert told == [TokenUsage(100, 0)]


def damaged(value):
    """Each copy of some JSON in which one part is missing, or of another kind."""
    yield from (None, 7, "x", [], {})
    if isinstance(value, dict):
        for key, part in value.items():
            yield {name: each for name, each in value.items() if name != key}
            yield from (value | {key: other} for other in damaged(part))
    elif isinstance(value, list):
        for at, part in enumerate(value):
            yield from ([*value[:at], other, *value[at + 1 :]] for other in damaged(part))


@both_ways
@pytest.mark.parametrize(("model", "protocol"), [(RESPONSES, openai_responses), (HAIKU, anthropic)])
async def test_a_damaged_reply_is_an_error_or_can_be_sent_back(auto, model, protocol, stream):
    say = calls(Call("add", id="c1"), text="So:", reasoning="hm", commentary="Wait.")
    sound = protocol.render(say, Received("", {}, {"model": model, "stream": stream}))
    route = find_route(model, None, ProviderSettings(), os.environ)
    for received in damaged(sound.events if stream else sound.body):
        attempt = HttpAttempt(request(model=model), route, set(), stream=stream)
        with suppress(ProviderError):
            if stream:
                reader = attempt.wire.reader(route)
                pieces = attempt.pieces(reader, received if isinstance(received, list) else [])
                assert all(isinstance(piece.text, str) for piece in pieces)
            reply = attempt.read(
                reader.finish if stream else partial(attempt.wire.read, received, route)
            )
            assert isinstance(reply.text, str)
            HttpAttempt(request(*answered(reply), model=model), route, set(), stream=stream)


ON, OFF = {"enabled": True, "budgetTokens": 8000}, {"enabled": False}


@pytest.mark.parametrize(
    ("model", "options", "sent"),
    [
        (HAIKU, {"thinking": ON}, {"type": "enabled", "budget_tokens": 8000}),
        (HAIKU, {"thinking": ON, "max_tokens": 4000}, {"type": "enabled", "budget_tokens": 2000}),
        (HAIKU, {"thinking": ON, "budget_tokens": 1000}, None),
        (HAIKU, {"thinking": ON, "tools": [ADD], "tool_choice": "required"}, None),
        (HAIKU, {"thinking": OFF}, {"type": "disabled"}),
        (OPUS, {"thinking": ON}, {"type": "adaptive", "display": "summarized"}),
        (OPUS, {"thinking": OFF, "temperature": 0, "tools": [ADD], "tool_choice": "add"}, None),
        ("claude-sonnet-5-5", {"thinking": OFF}, {"type": "between_tools"}),
        ("claude-sonnet-5", {"brief": True}, {"type": "disabled"}),
        ("claude-opus-5-99", {"thinking": OFF, "temperature": 0}, None),
    ],
)
async def test_claude_thinks_as_its_model_can(auto, model_server, model, options, sent):
    await ask(auto, model=model, **options)
    assert model_server.requests[0].body.get("thinking") == sent


async def test_the_cache_is_written_only_where_it_will_be_read(auto, model_server):
    reply = await ask(auto, model=HAIKU)
    await ask(auto, model=HAIKU, tools=[ADD])
    await ask(auto, reply.message, HELLO, model=HAIKU)
    await ask(auto, model=HAIKU, tools=[ADD], metadata={"cache_control": None})
    caches = [bool(sent.body.get("cache_control")) for sent in model_server.requests]
    assert caches == [False, True, True, False]


async def test_keywords_that_claude_refuses_move_into_the_description(auto, model_server):
    schema = {**SCHEMA, "properties": {"minimum": {"type": "number", "minimum": 1}}}
    await ask(auto, model=HAIKU, schema=schema)
    sent = model_server.requests[0].body["output_config"]["format"]["schema"]
    assert sent["properties"] == {"minimum": {"type": "number", "description": '{"minimum": 1}'}}


@both_ways
async def test_a_thread_moves_between_all_the_protocols(auto, model_server, stream):
    models = ["gpt-4o-mini", RESPONSES, OPUS, "gemini/gemini-3.5-flash"]
    history = []
    # Every model follows every other.
    for at, model in enumerate(models[int(index)] for index in "0102031213230"):
        first = Call("add", id=f"functions.add:{at}" if model == models[0] else f"c{at}")
        model_server.script(calls(first, Call("add", id=f"d{at}"), reasoning="hm"))
        before = copy.deepcopy(history)
        reply = await ask(auto, *history, model=model, tools=[ADD], stream=stream)
        assert history == before
        message, *results = answered(reply)
        history += json.loads(json.dumps([message, *reversed(results)]))
    assert len(model_server.requests) == 13


@pytest.mark.parametrize("layout", [{"indent": 2}, {"separators": (",", ":")}])
def test_prices_do_not_depend_on_the_tables_layout(tmp_path, monkeypatch, layout):
    row = {"litellm_provider": "acme", "rates": {"small": {"a": 1}}, "successor_model": "large"}
    table = {"large": row, "small": row | {"input_cost_per_token": 1}, "last": row}
    (tmp_path / "table").write_text(json.dumps(table, **layout))
    monkeypatch.setattr(catalog, "_table_path", lambda: tmp_path / "table")
    assert {name: catalog.lookup.__wrapped__(name) for name in table} == table
    assert catalog.lookup.__wrapped__("rates") == {}
    assert catalog.has_provider.__wrapped__("acme")
