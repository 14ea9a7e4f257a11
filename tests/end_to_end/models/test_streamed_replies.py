"""What a host hears of a reply while it arrives, on both transports."""

import asyncio

import pytest

from agency_runtime import approve, events
from agency_runtime.providers import ChatReply, StreamPiece, TokenUsage, assistant_message
from agency_runtime.testing import FunctionModel
from tests.support.agents import agent, run
from tests.support.model_server import Events, Say, chunk

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("transport")]


async def test_leaving_early_cancels_the_run_and_leaves_no_task(server, capsys):
    server.script("warms the pool", Events([chunk({"content": "First"})], end="stall"))
    await run('llm("a")')
    before = asyncio.all_tasks()
    async with agent('llm("a")\nprint("went on")').stream() as stream:
        async for event in stream:
            assert event.text == "First"
            break
    assert asyncio.all_tasks() == before
    async with asyncio.timeout(30):
        while server.in_flight:  # noqa: ASYNC110 - the server runs on another loop
            await asyncio.sleep(0.01)
    assert (len(server.requests), capsys.readouterr().out) == (2, "")


@pytest.mark.parametrize("stream", ["false", "true"])
async def test_thinking_between_tags_is_no_part_of_a_text_answer(server, stream):
    server.script("<think>a < b</think>\n\nHello", "Write <think>this</think>.")
    body = f"""
        const first = llm("a", stream: {stream})
        return [first, lastReply()?.thinkingBlocks, llm("b", stream: {stream})]
    """
    thoughts = [{"text": "a < b", "signature": ""}]
    assert await run(body) == ["Hello", thoughts, "Write <think>this</think>."]
    assert server.requests[1].turns[1] == ("assistant", "Hello")


@pytest.mark.parametrize("size", [1, 3, 100])
@pytest.mark.parametrize(
    ("text", "thought", "answer"),
    [("<think>a </b</think>\nHi\n", "a </b", "Hi\n"), ("<thin", "", "<thin"), ("<b>", "", "<b>")],
)
async def test_thinking_is_told_from_text_wherever_pieces_end(server, size, text, thought, answer):
    pieces = [chunk({"content": text[at : at + size]}) for at in range(0, len(text), size)]
    server.script(Events([*pieces, chunk(finish_reason="stop")]))
    heard = {events.Thinking: "", events.Text: ""}
    async with agent('return llm("a")').stream() as stream:
        async for event in stream:
            heard[type(event)] += event.text
    assert (*heard.values(), stream.result.data) == (thought, answer, answer)


async def test_thinking_that_was_cut_short_is_no_answer(server):
    server.script(Say("<think>perhaps", finish_reason="length"))
    assert await run('return [isFailure(llm("a")), lastReply()?.thinkingBlocks[0].text]') == [
        True,
        "perhaps",
    ]


async def test_a_race_loser_pays_for_a_stream_that_ended_during_its_callback():
    heard, ended = asyncio.Event(), asyncio.Event()

    class Gated(FunctionModel):
        async def stream(self, request):
            if request.messages[-1]["content"] == "winner":
                await ended.wait()
            else:
                yield StreamPiece("text", "a piece")
                await heard.wait()
                ended.set()
            yield ChatReply(
                message=assistant_message(""), model="m", usage=TokenUsage(1, 1), cost=1
            )

    node = agent(
        """
        callback("onStream") as event {
          if (event.type == "text") {
            print(event.text)
            sleep(1h)
          }
        }
        race(["loser", "winner"]) as name { llm(name, stream: true) }
        raise interrupt("?")
        return getCost()
        """,
        model=Gated(None),
        output=lambda _: heard.set(),
    )
    paused = await node()
    result = await node.resume(paused.checkpoint, [approve()])
    assert (paused.usage.cost, result.usage.cost, result.data) == (2, 2, 2)
