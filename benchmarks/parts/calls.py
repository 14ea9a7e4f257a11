"""The client's CPU time for each kind of model call."""

from contextlib import ExitStack
from functools import partial

from benchmarks.contestants import WORDS
from benchmarks.environments import AGENCYC, FLOOR, LITELLM, PEERS, THROUGH_LITELLM
from benchmarks.figures import Row, Table, Target, interleave
from benchmarks.processes import model_server, worker
from benchmarks.server import CITY

PLAIN_ANSWER = "Messages read: 1."
SUM_ANSWER = "The sum is 42."
PEER_NAMES = [peer.name for peer in PEERS]

_SAMPLE_SECONDS = 0.2
_WORK = {
    "One call": ("plain", PLAIN_ANSWER),
    "A call on a 200-message thread": ("long_thread", "Messages read: 201."),
    "Structured output": ("structured", CITY),
    "A tool round": ("tool_round", SUM_ANSWER),
    "A streamed reply of 50 pieces": ("streamed", "".join(WORDS)),
}


def direct(repeats):
    rows = cpu_rows([AGENCYC, *PEERS, FLOOR], Target(PEER_NAMES, 1 / 4), repeats)
    return [Table("CPU time", rows)]


def through_litellm(repeats):
    rows = cpu_rows([THROUGH_LITELLM, LITELLM], Target([LITELLM.name], margin=0.5), repeats * 2)
    tool_round = next(row for row in rows if row.work == "A tool round")
    tool_round.targets = [Target([LITELLM.name], margin=1.0)]  # it is two calls
    return [Table("CPU time through litellm", rows)]


def cpu_rows(contestants, target, repeats, works=_WORK):
    with model_server() as server, ExitStack() as stack:
        workers = [stack.enter_context(worker(each, **server)) for each in contestants]
        return [
            Row(work, "ms", milliseconds(workers, repeats, function, expect=answer), [target])
            for work, (function, answer) in works.items()
        ]


def milliseconds(workers, repeats, *order, expect, clock="cpu"):
    """Samples of one call's time, each the mean over a batch, taken after warming up."""

    def sample(each, times):
        return getattr(each.time(*order, expect=expect, times=times), clock) / times * 1000

    def sampler(each):
        warm = min(sample(each, 1), sample(each, 1))
        return partial(sample, each, max(1, int(_SAMPLE_SECONDS * 1000 / warm)))

    return interleave({each.name: sampler(each) for each in workers}, repeats)
