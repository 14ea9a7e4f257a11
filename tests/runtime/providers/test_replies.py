import json

import pytest

from agency_runtime.providers import ChatReply, TokenUsage, ToolCall
from tests.support.chat_requests import ADD, HELLO, answered, ask, both_ways, request
from tests.support.model_server import API_KEY, Call, Raw, Say, calls

pytestmark = pytest.mark.anyio


@both_ways
async def test_a_reply_has_its_text_usage_and_cost(client, model_server, stream):
    model_server.script(Say("Hi there", model="gpt-4o-mini-2024-07-18"))
    reply = await ask(client, stream=stream)
    assert reply.message == {"role": "assistant", "content": "Hi there"}
    assert (reply.text, reply.finish_reason, reply.usage) == (
        "Hi there",
        "stop",
        TokenUsage(100, 20),
    )
    assert reply.cost == pytest.approx(0.000027)
    assert reply.model.startswith("gpt-4o-mini")
    assert reply.raw_data["id"] == "chat-1"
    assert model_server.requests[0].headers["Authorization"] == f"Bearer {API_KEY}"


@both_ways
@pytest.mark.parametrize("call_id", ["", None])
async def test_a_call_without_an_id_is_given_one(client, model_server, stream, call_id):
    model_server.script(calls(Call("add", {"a": 1}, call_id), Call("add", {"a": 2}, call_id)))
    reply = await ask(client, tools=[ADD], stream=stream)
    assert [json.loads(call.arguments) for call in reply.tool_calls] == [{"a": 1}, {"a": 2}]
    assert (await ask(client, *answered(reply))).text == "ok"


async def test_repeated_ids_are_replaced_the_same_way_every_time(auto, model_server):
    model_server.default = calls(Call("add", id="c1"), Call("add", id="c1"))
    first = await ask(auto, tools=[ADD])
    second, again = [await ask(auto, *answered(first), tools=[ADD]) for _ in range(2)]
    assert first.tool_calls[0].id == "c1"
    assert len({call.id for call in [*first.tool_calls, *second.tool_calls]}) == 4
    assert again.tool_calls == second.tool_calls


@both_ways
@pytest.mark.parametrize(
    ("written", "given"),
    [("", "{}"), ('{"a": 1,', '{"a": 1,'), ("[1, 2]", "[1, 2]"), ('{"a": NaN}', '{"a": NaN}')],
)
async def test_bad_arguments_stay_out_of_the_history(client, model_server, stream, written, given):
    model_server.script(calls(Call("add", written, "c1")))
    reply = await ask(client, tools=[ADD], stream=stream)
    assert reply.tool_calls == [ToolCall("c1", "add", given)]
    assert reply.message["tool_calls"][0]["function"]["arguments"] == "{}"


async def test_null_content_is_empty_text(client, model_server):
    message = {"role": "assistant", "content": None, "tool_calls": []}
    model_server.script(Raw({"choices": [{"message": message, "finish_reason": "stop"}]}))
    reply = await ask(client)
    assert reply.message == {"role": "assistant", "content": ""}
    assert (reply.usage, reply.cost) == (None, None)


@both_ways
async def test_a_truncated_reply_says_so_and_is_charged(client, model_server, stream):
    model_server.script(calls(Call("add", '{"a": '), finish_reason="length"))
    reply = await ask(client, tools=[ADD], stream=stream)
    assert reply.finish_reason == "length"
    assert reply.cost == pytest.approx(0.000027)


@both_ways
async def test_a_refusal_is_reported_and_can_go_back(client, model_server, stream):
    model_server.script(Say(refusal="I decline."))
    reply = await ask(client, stream=stream)
    assert reply.refusal == "I decline."
    assert reply.cost == pytest.approx(0.000027)
    assert (await ask(client, reply.message, HELLO)).text == "ok"


@both_ways
@pytest.mark.parametrize("model", ["deepseek/deepseek-reasoner", "openai/deepseek-reasoner"])
async def test_reasoning_goes_back_with_its_message(client, model_server, stream, model):
    model_server.script(calls(Call("add"), reasoning="need a sum"))
    reply = await ask(client, model=model, tools=[ADD], stream=stream)
    assert (reply.text, reply.thinking_blocks) == ("", [{"text": "need a sum", "signature": ""}])
    await ask(client, *answered(reply), model=model, tools=[ADD])
    assert model_server.requests[1].messages[1]["reasoning_content"] == "need a sum"


@both_ways
async def test_logprobs_list_the_likeliest_first(client, model_server, stream):
    unlikely, likely = {"token": "No", "logprob": -3.0}, {"token": "Yes", "logprob": -0.1}
    top = [{**token, "bytes": None} for token in (unlikely, likely)]
    model_server.script(Say("Yes", logprobs=[{**likely, "bytes": None, "top_logprobs": top}]))
    reply = await ask(client, logprobs=2, stream=stream)
    assert reply.logprobs == [{**likely, "top": [likely, unlikely]}]


@both_ways
async def test_a_reply_survives_a_trip_through_json(client, model_server, stream):
    model_server.script(Say("Let me add.", [Call("add", {"a": 1})], reasoning="hm"))
    reply = await ask(client, tools=[ADD], stream=stream)
    restored = ChatReply.from_json(json.loads(json.dumps(reply.to_json())))
    assert restored.to_json() == reply.to_json()
    assert (restored.tool_calls, restored.usage) == (reply.tool_calls, reply.usage)


def test_a_requests_identity_ignores_its_key_and_timeout():
    keyed = request(tools=[ADD], api_keys={"openAi": API_KEY}, timeout=5)
    assert keyed.identity() == request(tools=[ADD]).identity() != request().identity()
    assert API_KEY not in json.dumps(keyed.identity()) + repr(keyed)


async def test_half_a_surrogate_pair_does_not_stop_a_request(client, model_server):
    await ask(client, {"role": "user", "content": "a\ud83db"})
    assert model_server.requests[0].messages[1]["content"] == "a?b"
