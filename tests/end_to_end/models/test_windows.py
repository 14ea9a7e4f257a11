"""Threads that outgrow a model's window."""

import json

import pytest

from agency_runtime import RunFailed, approve
from tests.support.agents import agent, dollars, run
from tests.support.model_server import Call, Say, calls, error

pytestmark = pytest.mark.anyio

SUMMARY = "[Summary of the earlier conversation]\nThe gist."
CHAT = """
    node main(text: string): string {
      if (threadIsNew()) { systemMessage("Be brief.") }
      return llm(text OPTIONS)
    }
"""


def size(request):
    return sum(len(content or "") for _, content in request.turns)


def is_summary(request):
    return request.turns[-1][1].startswith("Summarize this conversation in at most")


def summaries(server):
    return list(filter(is_summary, server.requests))


def serve(server, characters=None, *, names_it=True, reply="ok"):
    """Gives the requests that are refused for their length."""
    refused = []

    def answer(request):
        if characters and size(request) > characters:
            refused.append(request)
            named = f"The maximum context length is {characters // 4} tokens."
            return error(400, named if names_it else "Too long", code="context_length_exceeded")
        return "The gist." if is_summary(request) else reply

    server.default = answer
    return refused


def turns(count, options="", characters=200):
    return f"""
        systemMessage("Be brief.")
        for (i in range({count})) {{ llm("Turn ${{i}} " + "x".repeat({characters}){options}) }}
    """


async def test_the_catalogs_window_is_kept_to_and_the_thread_keeps_everything(server):
    serve(server)
    source = turns(12, characters=8000) + "return listThreads(lazySummarize: false)"
    result = await agent(source, model="gpt-3.5-turbo")()
    assert result.data.value[0]["messageCount"] == 25
    assert max(map(size, server.requests)) < 16_385 * 4
    (summary,) = summaries(server)
    assert "Turn 0" in summary.turns[0][1]
    assert "Be brief" not in summary.turns[0][1]
    assert server.requests[-1].turns[:2] == [("system", "Be brief."), ("user", SUMMARY)]
    assert result.usage.input_tokens == 100 * 13


@pytest.mark.parametrize("names_it", [True, False])
@pytest.mark.parametrize("stored", [True, False])
async def test_a_servers_refusal_counts_in_later_turns_too(server, tmp_path, names_it, stored):
    refused = serve(server, 4000, names_it=names_it)
    chat = agent(CHAT.replace(" OPTIONS", ""))
    if stored:
        chat = chat.with_options(store=f"sqlite:///{tmp_path}/runs.db", conversation_id="c")
    for number in range(40):
        result = await chat(f"Turn {number} " + "x" * 200)
        if not stored:
            chat = chat.with_options(conversation=result.conversation)
    assert len(refused) == 1
    assert 2 <= len(summaries(server)) <= 10
    assert len(result.messages) == 81
    assert SUMMARY in summaries(server)[-1].turns[0][1]


async def test_history_chooses_a_number_of_tokens(server):
    serve(server)
    result = await agent(turns(40, ", history: { maxTokens: 1000 }") + 'llm("All of it")')()
    *fitted, whole = (each for each in server.requests if not is_summary(each))
    assert max(map(size, fitted)) <= 4000
    assert len(summaries(server)) == 3
    assert len(whole.turns) == 82
    assert result.usage.cost == dollars(44)


async def test_history_chooses_a_number_of_messages(server):
    serve(server)
    await agent(turns(30, ", history: { keep: 20 }", 0))()
    kept = [content for _, content in server.requests[-1].turns]
    assert (
        kept
        == ["Be brief.", SUMMARY, *(t for i in range(20, 30) for t in (f"Turn {i} ", "ok"))][:-1]
    )
    assert len(summaries(server)) == 4
    told = "".join(each.turns[0][1] for each in summaries(server))
    assert all(told.count(f"Turn {number} ") == 1 for number in range(20))


@pytest.mark.parametrize(
    ("options", "characters", "sent"),
    [("", 5000, 1), (", history: { maxTokens: 300 }", 1500, 0), ("", 2_000_000, 0)],
)
async def test_a_prompt_that_can_never_fit_fails_alone(server, tmp_path, options, characters, sent):
    serve(server, 2000)
    chat = agent(
        CHAT.replace(" OPTIONS", options), store=f"sqlite:///{tmp_path}/r.db", conversation_id="c"
    )
    await chat("Hello")
    with pytest.raises(RunFailed, match=r"too long|context length"):
        await chat("x" * characters)
    await chat("Short")
    assert [text for _, text in server.requests[-1].turns] == ["Be brief.", "Hello", "ok", "Short"]
    assert len(server.requests) == 2 + sent


async def test_a_message_longer_than_the_window_is_summarized_in_pieces(server):
    refused = serve(server, 2000, names_it=False)
    assert await run('userMessage("Q".repeat(9000))\nreturn llm("So?")') == "ok"
    taken = [each for each in summaries(server) if not any(each is other for other in refused)]
    assert sum(each.turns[0][1].count("Q") for each in taken) == 9000


async def test_a_long_tool_loop_keeps_its_prompt_and_whole_pairs(server):
    def reply(request):
        if is_summary(request):
            return "The gist."
        return calls(Call("look"), Call("look")) if request.body.get("tools") else "done"

    server.default = reply
    source = """
        let looks = 0
        def look(): string {
          looks += 1
          return "${looks}".repeat(500)
        }
        node main() { return llm("Find it", tools: [look], history: { maxTokens: 1500 }) }
    """
    assert await run(source) == "done"
    last = server.requests[-1]
    assert last.turns[:2] == [("user", SUMMARY), ("user", "Find it")]
    assert last.turns[-1] == ("tool", "20" * 500)
    assert "look({})" in summaries(server)[0].turns[0][1]


async def test_the_branches_of_a_fork_share_a_summary(server):
    serve(server)
    fork = 'fork(range(9)) as i { return llm("${i}", history: { maxTokens: 500 }) }'
    await agent(turns(12) + fork)()
    assert len(summaries(server)) == 1
    assert all(each.turns[1] == ("user", SUMMARY) for each in server.requests[-9:])


@pytest.mark.parametrize("wordy", ["word " * 2000, "語" * 2000], ids=["latin", "han"])
async def test_a_server_that_refuses_every_length_is_not_asked_for_ever(server, wordy):
    too_long = error(400, "Too long", code="context_length_exceeded")
    server.script(*["ok"] * 12)
    server.default = lambda request: wordy if is_summary(request) else too_long
    assert "Too long" in (await run(turns(13))).error
    assert len(server.requests) < 40


async def test_an_unusable_summary_is_not_kept(server):
    source = (
        turns(3)
        + """
        const first = try llm("a", history: { keep: 1 })
        return [isFailure(first), llm("b", history: { keep: 1 })]
    """
    )
    server.script("ok", "ok", "ok", Say("", finish_reason="length"))
    serve(server)
    assert await run(source) == [True, "ok"]
    assert server.requests[-1].turns[1:] == [("user", SUMMARY), ("user", "b")]


@pytest.mark.parametrize("model", ["gpt-3.5-turbo", "gpt-4o-mini"])
@pytest.mark.parametrize("resumed_with", ["gpt-3.5-turbo", "gpt-4o-mini"])
async def test_a_run_resumes_under_a_model_with_another_window(server, model, resumed_with):
    serve(server)
    node = agent(turns(9, characters=8000) + 'interrupt("go on?")\nreturn llm("End")', model=model)
    paused = await node()
    before = len(server.requests)
    result = await node.with_options(model=resumed_with).resume(paused.checkpoint, [approve()])
    assert result.data == "ok"
    is_small = resumed_with == "gpt-3.5-turbo"
    assert (SUMMARY in json.dumps(server.requests[-1].turns).replace("\\n", "\n")) == is_small
    assert any(map(is_summary, server.requests[before:])) == (is_small and model != resumed_with)
