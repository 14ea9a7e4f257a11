"""Wall time from starting a process to its first answer."""

from functools import partial

from benchmarks.contestants import PROMPT
from benchmarks.environments import AGENCYC, FLOOR, LITELLM, PEERS, ROOT
from benchmarks.figures import OURS, Row, Table, Target, interleave
from benchmarks.parts.calls import PEER_NAMES, PLAIN_ANSWER
from benchmarks.processes import model_server, time_agencyc, time_python

_FROM_SOURCE = "from source"


def measure(repeats):
    source = ROOT / "benchmarks" / "programs" / "ask.agency"
    run = ["run", source, "--json", "--args", f'{{"prompt": "{PROMPT}"}}']
    with model_server() as server:
        options = {"expect": PLAIN_ANSWER, **server}
        measures = {
            each.name: partial(time_python, each, first_answer(each), **options)
            for each in [AGENCYC, *PEERS, LITELLM, FLOOR]
        }
        measures[_FROM_SOURCE] = partial(time_agencyc, *run, **options)
        interleave(measures, 1)
        samples = interleave(measures, min(repeats, 5))
    from_source = samples.pop(_FROM_SOURCE)
    targets = [Target(PEER_NAMES, 1 / 3)]
    rows = [
        Row("Cold start, from Python", "s", samples, targets),
        Row("Cold start, from `agencyc run`", "s", samples | {OURS: from_source}, targets),
    ]
    return [Table("Wall time", rows)]


def first_answer(contestant):
    module = contestant.module_name(basic=True)
    return f"import asyncio; from {module} import plain; print(asyncio.run(plain()))"
