"""Providers that do not speak OpenAI's protocols."""

import copy
import json

import pytest

from agency_runtime.providers import TokenUsage, catalog
from tests.support.chat_requests import ADD, HELLO, answered, ask, both_ways, failure_of
from tests.support.model_server import SIGNATURE, THOUGHT_SIGNATURE, Call, Say, calls

pytestmark = pytest.mark.anyio

CLAUDE, GEMINI = "claude-haiku-4-5", "gemini/gemini-3.5-flash"
SIGNATURES = {CLAUDE: SIGNATURE, GEMINI: THOUGHT_SIGNATURE}
each_provider = pytest.mark.parametrize("model", [CLAUDE, GEMINI])


@both_ways
@each_provider
async def test_thinking_goes_back_with_its_signature(auto, model_server, model, stream):
    options = {"model": model, "tools": [ADD], "thinking": {"enabled": True, "budgetTokens": 2000}}
    model_server.script(calls(Call("add", {"a": 1}), reasoning="need a sum"))
    reply = await ask(auto, stream=stream, **options)
    assert reply.thinking_blocks == [{"text": "need a sum", "signature": SIGNATURES[model]}]
    assert [(c.name, json.loads(c.arguments)) for c in reply.tool_calls] == [("add", {"a": 1})]

    history = answered(reply)
    before = copy.deepcopy(history)
    assert (await ask(auto, *history, **options)).text == "ok"
    assert SIGNATURES[model] in json.dumps(model_server.requests[1].body)
    assert history == before


@each_provider
async def test_a_thread_can_move_on_to_openai(client, model_server, model):
    model_server.script(calls(Call("add"), reasoning="need a sum"))
    reply = await ask(client, model=model, tools=[ADD])
    await ask(client, *answered(reply))
    assert SIGNATURES[model] not in json.dumps(model_server.requests[1].body)


@each_provider
async def test_empty_replies_and_old_calls_are_accepted_without_tools(auto, model_server, model):
    model_server.script(calls(Call("add")))
    reply = await ask(auto, tools=[ADD])
    empty = {"role": "assistant", "content": ""}
    assert (await ask(auto, *answered(reply), empty, HELLO, model=model)).text == "ok"


async def test_withheld_tools_cannot_be_called(auto, model_server):
    for model in ("gpt-4o-mini", CLAUDE):
        await ask(auto, model=model, tools=[ADD], withhold_tools=True)
    openai, anthropic = (request.body for request in model_server.requests)
    assert "tools" not in openai
    assert anthropic["tool_choice"] == {"type": "none"}


@both_ways
@pytest.mark.parametrize(("model", "written"), [(CLAUDE, 10), (GEMINI, 0)])
async def test_cached_tokens_have_their_own_rates(auto, model_server, model, written, stream):
    model_server.script(Say("ok", cached_tokens=30, cache_write_tokens=written))
    reply = await ask(auto, model=model, stream=stream)
    rates = catalog.lookup(model)
    assert reply.usage == TokenUsage(70 - written, 20, 30, written)
    assert reply.cost == pytest.approx(
        (70 - written) * rates["input_cost_per_token"]
        + 20 * rates["output_cost_per_token"]
        + 30 * rates["cache_read_input_token_cost"]
        + written * rates.get("cache_creation_input_token_cost", 0)
    )


@each_provider
async def test_attachments_are_translated(auto, model_server, model):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,UElD"}}
    pdf = {"filename": "a.pdf", "file_data": "data:application/pdf;base64,UERG"}
    parts = [image, {"type": "file", "file": pdf}]
    await ask(auto, {"role": "user", "content": parts}, model=model)
    sent = json.dumps(model_server.requests[0].body)
    assert all(f'"{text}"' in sent for text in ("image/png", "UElD", "application/pdf", "UERG"))


@each_provider
async def test_a_schema_is_translated(auto, model_server, model):
    model_server.script('{"a": 1, "b": 2}')
    schema = {**ADD.parameters, "additionalProperties": False}
    assert (await ask(auto, model=model, schema=schema, strict=True)).text == '{"a": 1, "b": 2}'
    assert '"required": ["a", "b"]' in json.dumps(model_server.requests[0].body)


@pytest.mark.parametrize("model", ["claude-sonnet-5-5", GEMINI, "gpt-6-luna"])
async def test_web_search_is_offered(auto, model_server, model):
    await ask(auto, model=model, hosted_tools=["web_search"])
    assert "search" in json.dumps(model_server.requests[0].body["tools"]).lower()


async def test_an_unknown_hosted_tool_is_refused(auto):
    assert "telepathy" in str(await failure_of(auto, hosted_tools=["telepathy"]))


async def test_a_decision_model_gives_every_kind_of_answer(auto, model_server):
    questions = {
        "urgent": {"type": "noul", "instructions": "Is it urgent?"},
        "team": {"type": "choice", "instructions": "Who?", "criteria": {"a": None, "b": None}},
        "mood": {"type": "score", "instructions": "Mood?", "criteria": ["calm", "angry"]},
    }
    odds = {"confidence": 0.7, "probabilities": {"0": 0.2, "1": 0.8}}
    answers = {
        "urgent": {"type": "noul", "noul": 0.9},
        "team": {"type": "choice", "choice": "b", **odds, "probabilities": {"a": 0.2, "b": 0.8}},
        "mood": {"type": "score", "score": 0.8, "legend": {"0": "calm", "1": "angry"}, **odds},
    }
    model_server.script(Say(answers=answers))
    reply = await ask(auto, model="jev-1.13", questions=questions)
    sent = {"model": "jev-1.13.0", "state": [HELLO], "questions": questions}
    assert model_server.requests[0].body == sent
    assert (reply.answers, reply.usage) == (answers, TokenUsage(100, 20))
    assert reply.cost == pytest.approx(100 * 4.2e-8)


async def test_a_decision_model_needs_questions(auto, model_server):
    assert "is a decision model" in str(await failure_of(auto, model="jev-1.13"))
    assert model_server.requests == []
