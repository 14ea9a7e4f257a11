"""A thread that moves between protocols, with pauses, handoffs and a stored conversation."""

import json

import pytest

from agency_runtime import approve
from tests.support.model_server import ENCRYPTED, SIGNATURE, Call, Say, calls
from tests.support.programs import load

pytestmark = pytest.mark.anyio

RESPONSES, CLAUDE = "openai/responses/gpt-6-luna", "claude-opus-5-5"
MODELS = ["gpt-4o-mini", RESPONSES, CLAUDE]


@pytest.mark.parametrize("stream", [False, True])
async def test_a_thread_moves_across_pauses_and_into_the_next_run(model_server, stream):
    main = load("""
    def refund(): string {
      interrupt("May I?")
      return "refunded"
    }
    node main(models: string[], stream: boolean) {
      for (model in models) { llm("Refund it.", tools: [refund], model: model, stream: stream) }
      return "done"
    }""").main
    conversation = None
    for models in (MODELS, MODELS[::-1]):
        for _ in models:
            model_server.script(calls(Call("refund"), reasoning="hm", commentary="Wait."), "ok")
        result = await main.with_options(conversation=conversation)(models, stream)
        for _ in models:
            result = await main.resume(result.checkpoint, [approve()])
        assert result.data == "done"
        conversation = result.conversation
    sent = [json.dumps(each.body) for each in model_server.requests[7::2]]
    assert [(SIGNATURE in body, ENCRYPTED in body) for body in sent] == [
        (True, False),
        (False, True),
        (False, False),
    ]
    assert sent[-1].count("refunded") == 6


@pytest.mark.parametrize("model", [RESPONSES, CLAUDE])
@pytest.mark.parametrize("text", [None, "Over to you."])
async def test_reasoning_does_not_stop_a_handoff(model_server, model, text):
    main = load("""
    import { systemMessage } from "std::thread"
    handoff def specialist(): string {
      systemMessage("You know about refunds.")
      return llm("Take over.")
    }
    node main() { return [llm("Help.", tools: [specialist]), llm("Thanks.")] }""").main
    model_server.script(calls(Call("specialist"), text=text, reasoning="hm"))
    model_server.default = Say("ok", reasoning="hm")
    assert (await main.with_options(model=model)()).data == ["ok", "ok"]
    assert len(model_server.requests) == 4


async def test_a_typed_answer_is_not_read_from_commentary(model_server):
    main = load('node main(): number { return llm("Count.") }').main
    model_server.script(Say('{"response": 2}', commentary='{"response": 1}'))
    assert (await main.with_options(model=RESPONSES)()).data == 2


async def test_geminis_signatures_go_to_no_other_provider(model_server):
    main = load("""
    def look(): string { return "seen" }
    node main() {
      llm("Look.", tools: [look], model: "gemini/gemini-2.5-flash")
      return llm("Thanks.", model: "deepseek/deepseek-chat")
    }""").main
    model_server.script(calls(Call("look"), reasoning="hm"), Say("done", reasoning="hm"))
    assert (await main()).data == "ok"
    assert "provider_specific_fields" not in json.dumps(model_server.requests[-1].body)
