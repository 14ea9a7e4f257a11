"""What a turn of a stored `goto` loop costs when the run is young, and when it is old."""

from dataclasses import replace
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks.environments import AGENCYC
from benchmarks.figures import Row, Table, Target, interleave
from benchmarks.processes import model_server, worker

_TURNING = replace(AGENCYC, module="agencyc.turns")
_YOUNG, _OLD = "Turn 10", "Turn 1,000"
_AGES = {_YOUNG: 10, _OLD: 1000}
_LOOPS = {"count": "A loop that pauses each turn", "chat": "A chat whose thread grows"}


def measure(repeats):
    with (
        model_server() as server,
        TemporaryDirectory() as folder,
        worker(_TURNING, **server) as ours,
    ):
        rows = [_row(ours, node, f"sqlite:///{folder}/runs.db", repeats) for node in _LOOPS]
    return [Table("CPU time of one turn, in SQLite", rows)]


def _row(ours, node, url, repeats):
    def milliseconds(run_id):
        return ours.time("turn", run_id, expect=1).cpu * 1000

    for name, age in _AGES.items():
        ours.time("start", node + name, node, url, expect=None)
        for _ in range(age // 10):
            ours.time("turn", node + name, expect=1, times=10)
    samples = interleave({name: partial(milliseconds, node + name) for name in _AGES}, repeats)
    return Row(_LOOPS[node], "ms", samples, [Target([_YOUNG], 2, contestant=_OLD)])
