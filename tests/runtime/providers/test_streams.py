import asyncio
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agency_runtime.providers import StreamPiece, TokenUsage, ToolCall
from agency_runtime.providers.direct import EventDecoder
from tests.support.chat_requests import ADD, ask, failure_of, request
from tests.support.model_server import Call, Events, Raw, Say, chunk

pytestmark = pytest.mark.anyio

HEL = chunk({"content": "Hel"})


def usage(completion_tokens):
    return {"prompt_tokens": 100, "completion_tokens": completion_tokens}


async def test_pieces_come_in_order_and_then_the_reply(client, model_server):
    model_server.script(Say("Hi", [Call("add", {}, "c1")], reasoning="so"))
    *pieces, reply = [item async for item in client.stream(request(tools=[ADD]))]
    assert pieces == [
        StreamPiece("thinking", "s"),
        StreamPiece("thinking", "o"),
        StreamPiece("text", "H"),
        StreamPiece("text", "i"),
        StreamPiece("tool_call", tool_call=ToolCall("c1", "add", "{}")),
    ]
    assert reply.text == "Hi"


@pytest.mark.parametrize(
    ("indexes", "order"),
    [((0, 1), (0, 2, 1, 3)), ((0, 0), (0, 1, 2, 3)), ((None, None), (0, 1, 2, 3))],
    ids=["interleaved", "same index", "no index"],
)
async def test_calls_are_told_apart(client, model_server, indexes, order):
    first, second = ({} if index is None else {"index": index} for index in indexes)
    parts = [
        {**first, "id": "c1", "function": {"name": "add", "arguments": '{"a": 1,'}},
        {**first, "function": {"arguments": ' "b": 2}'}},
        {**second, "id": "c2", "function": {"name": "add", "arguments": '{"a": 3,'}},
        {**second, "function": {"arguments": ' "b": 4}'}},
    ]
    chunks = [chunk({"tool_calls": [parts[position]]}) for position in order]
    model_server.script(Events([*chunks, chunk(finish_reason="tool_calls")]))
    reply = await ask(client, tools=[ADD], stream=True)
    assert reply.tool_calls == [
        ToolCall("c1", "add", '{"a": 1, "b": 2}'),
        ToolCall("c2", "add", '{"a": 3, "b": 4}'),
    ]


@pytest.mark.parametrize(
    "events",
    [
        Events([HEL], end="close"),
        Events([HEL], end="reset"),
        Events([HEL, {"error": {"code": 502, "message": "upstream died"}}], end="close"),
        Events([HEL, {"error": {"message": "upstream died"}}], end="close"),
    ],
    ids=["closed", "reset", "error with a code", "error without one"],
)
async def test_a_stream_cut_short_can_be_retried(client, model_server, events):
    model_server.script(events)
    assert (await failure_of(client, stream=True)).retryable
    assert len(model_server.requests) == 1


async def test_a_stream_cut_short_is_charged_what_it_reported(auto, model_server):
    model_server.script(Events([chunk({"content": "Hel"}, usage=usage(20))], end="close"))
    error = await failure_of(auto, stream=True)
    assert (error.reason, error.usage) == ("streamInterrupted", TokenUsage(100, 20))
    assert error.cost == pytest.approx(0.000027)


async def test_running_usage_is_not_summed(client, model_server):
    chunks = [chunk({"content": "a"}, usage=usage(5)), chunk({"content": "b"}, usage=usage(12))]
    model_server.script(Events([*chunks, chunk(finish_reason="stop", usage=usage(20))]))
    assert (await ask(client, stream=True)).usage == TokenUsage(100, 20)


@pytest.mark.parametrize("model", ["gpt-4o-mini", "openrouter/openai/gpt-4o-mini"])
async def test_a_line_separator_is_text(client, model_server, model):
    model_server.script("one\u2028two\x85three")
    assert (await ask(client, model=model, stream=True)).text == "one\u2028two\x85three"


async def test_the_timeout_covers_a_stream_that_stalls(client, model_server):
    model_server.script(Events([HEL], end="stall"))
    assert (await failure_of(client, stream=True, timeout=0.2)).reason == "timeout"


async def test_a_stream_can_be_pulled_by_one_task_and_closed_by_another(client, model_server):
    model_server.script(Events([HEL, HEL], end="stall"))
    tasks_before = asyncio.all_tasks()
    stream = client.stream(request(timeout=60))
    assert await asyncio.ensure_future(anext(stream)) == StreamPiece("text", "Hel")
    await stream.aclose()
    assert asyncio.all_tasks() <= tasks_before
    while model_server.in_flight:  # noqa: ASYNC110 - the server is on another loop
        await asyncio.sleep(0.01)


async def test_fragments_of_signed_reasoning_are_joined(auto, model_server):
    detail = {"type": "reasoning.text", "index": 0}
    parts = [{"text": "need "}, {"text": "a sum"}, {"signature": "signed"}]
    chunks = [chunk({"reasoning_details": [detail | part]}) for part in parts]
    model_server.script(Events([*chunks, chunk(finish_reason="stop")]))
    reply = await ask(auto, model="openrouter/acme/new", stream=True)
    whole = detail | {"text": "need a sum", "signature": "signed"}
    assert reply.message["reasoning_details"] == [whole]


async def test_a_server_that_cannot_stream_is_understood(auto, model_server):
    choice = {"message": {"role": "assistant", "content": "whole"}, "finish_reason": "stop"}
    model_server.script(Raw({"choices": [choice]}))
    assert (await ask(auto, stream=True)).text == "whole"


@pytest.mark.parametrize("event", [b"data: {broken\n\n", b"data: [1]\n\n", chunk({"content": 7})])
async def test_a_malformed_event_is_a_bad_reply(auto, model_server, event):
    model_server.script(Events([HEL, event]))
    assert (await failure_of(auto, stream=True)).reason == "badReply"


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(["\n", "\r", "\r\n"]), st.sets(st.integers(1, 70)))
def test_events_do_not_depend_on_how_the_bytes_arrive(newline, cuts):
    lines = [
        "\ufeffdata: é",
        "",
        ": comment",
        "",
        "event: x",
        "data:a",
        "data:  b",
        "",
        "data: cut",
    ]
    content = newline.join(lines).encode()
    bounds = [0, *sorted(cut for cut in cuts if cut < len(content)), len(content)]
    decoder = EventDecoder()
    events = [e for a, b in pairwise(bounds) for e in decoder.feed(content[a:b])]
    assert events == ["é".encode(), b"a\n b"]
