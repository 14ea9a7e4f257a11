"""What a program and its host read of replies and of spending."""

from dataclasses import astuple

import pytest

from agency_runtime import approve
from tests.support.agents import agent, run
from tests.support.model_server import SPEECH, Say

pytestmark = pytest.mark.anyio

ALL_KINDS = """
    import { embed } from "std::embedding"
    import { generateImage } from "std::image"
    import { speak, transcribe } from "std::speech"
    import { search } from "./search.py"
    node main() {
      llm("a", model: "claude-haiku-4-5")
      parallel {
        embed("a")
        generateImage("a")
        transcribe("note.mp3")
        speak("Hello", "hello.mp3")
        search()
      }
      raise interrupt("replay it")
      return [getModelCosts(), getCost()]
    }
"""
SEARCH = "from agency_runtime.models import add_cost\ndef search(): add_cost(0.5, 'search')\n"


async def test_the_program_and_the_host_read_the_same_six_kinds(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "note.mp3").write_bytes(SPEECH)
    server.script(Say("a", prompt_tokens=1000, cached_tokens=600, cache_write_tokens=300))
    node = agent(ALL_KINDS, {"search.py": SEARCH})
    result = await node()
    for _ in ("the speech functions", "the last interrupt"):
        result = await node.resume(result.checkpoint, [approve()] * len(result.interrupts))
    entries, total = result.data

    costs = [entry["cost"] for entry in entries]
    assert costs == sorted(costs, reverse=True)
    assert min(costs) > 0
    assert total == pytest.approx(sum(costs)) == result.usage.cost
    fields = ["kind", "model", "cost", "inputTokens", "outputTokens"]
    fields += ["cachedInputTokens", "cacheCreationInputTokens"]
    assert entries == [dict(zip(fields, astuple(e), strict=False)) for e in result.usage.entries]
    kinds = {entry["kind"]: entry for entry in entries}
    assert kinds.keys() == {"completion", "image", "embedding", "transcription", "speech", "manual"}
    priced = pytest.approx((100 * 1 + 600 * 0.1 + 300 * 1.25 + 20 * 5) / 1e6)
    assert [kinds["completion"][field] for field in fields[2:]] == [priced, 100, 20, 600, 300]
    assert len(server.requests) == 5


@pytest.mark.parametrize(
    ("answer", "read"),
    [
        ({"type": "noul", "noul": 0.25}, 0.25),
        (
            {
                "type": "score",
                "score": 0.75,
                "confidence": 0.5,
                "legend": {"0": "calm", "1": "angry"},
                "probabilities": {"0": 0.25, "1": 0.75},
            },
            [0.75, 0.5, "angry", 0.25],
        ),
    ],
)
async def test_a_program_reads_each_kind_of_decision(server, answer, read):
    server.script(Say(answers={"answer": answer}))
    result = await run("""
        const angry: boolean = llm("Angry?", model: "jev-1.13")
        const reply = lastReply()
        if (reply == null || reply.answers == null) { return null }
        const a = reply.answers.answer
        if (a.type == "score") {
          return [a.score, a.confidence, a.legend["1"], a.probabilities["0"]]
        }
        if (a.type == "noul") { return a.noul }
    """)
    assert result == read


async def test_a_decisions_raw_data_is_what_the_provider_sent(server):
    sent = {"answer": {"type": "noul", "noul": 0.9}, "unasked": {"type": "noul", "noul": 0}}
    server.script(Say(answers=sent))
    reply = await run('const yes: boolean = llm("?", model: "jev-1.13")\nreturn lastReply()')
    assert (reply["rawData"]["answers"], reply["answers"]) == (sent, sent)
