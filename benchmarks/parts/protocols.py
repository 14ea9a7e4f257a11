"""OpenAI's Responses and Anthropic's Messages, with one tool on offer."""

from dataclasses import replace
from functools import partial

from benchmarks.contestants import WORDS
from benchmarks.environments import AGENCYC, PEERS
from benchmarks.figures import Row, Table, Target, interleave
from benchmarks.parts.calls import PEER_NAMES, PLAIN_ANSWER, SUM_ANSWER, cpu_rows
from benchmarks.parts.start import first_answer
from benchmarks.processes import model_server, time_python

_WORK = {
    "One call, CPU time": ("plain", PLAIN_ANSWER),
    "A call on a 200-message thread, CPU time": ("long_thread", "Messages read: 201."),
    "A tool round, CPU time": ("tool_round", SUM_ANSWER),
    "A streamed reply of 50 pieces, CPU time": ("streamed", "".join(WORDS)),
}


def measure(repeats):
    # OpenAI Agents reaches Claude only through litellm.
    with_claude = [peer for peer in PEERS if peer.environment != "openai-agents"]
    return [
        _table("Responses: the default model with a tool", "responses", PEERS, repeats),
        _table("Anthropic: Claude with a tool", "anthropic", with_claude, repeats),
    ]


def _table(title, protocol, peers, repeats):
    contestants = [
        replace(
            each,
            module=each.module.replace(".full", ".with_tool"),
            variables={"BENCHMARK_PROTOCOL": protocol},
        )
        for each in (AGENCYC, *peers)
    ]
    rows = cpu_rows(contestants, Target(PEER_NAMES, 1 / 4), repeats, _WORK)
    with model_server() as server:
        starts = {
            each.name: partial(time_python, each, first_answer(each), expect=PLAIN_ANSWER, **server)
            for each in contestants
        }
        samples = interleave(starts, min(repeats, 3))
    cold = Row("Cold start, wall time", "s", samples, [Target(PEER_NAMES, 1 / 3)])
    return Table(title, [*rows, cold])
