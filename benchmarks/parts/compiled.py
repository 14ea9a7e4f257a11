"""Compiled code, with annotations and without, beside async Python written by hand."""

from contextlib import ExitStack

from benchmarks.environments import Contestant
from benchmarks.figures import OURS, REFERENCE, Row, Table, Target
from benchmarks.parts.calls import milliseconds
from benchmarks.processes import worker

_BY_HAND = Contestant("By hand", "by_hand")
_TYPED = Contestant(OURS, "compiled", variables={"PROGRAM": "typed"})
_UNTYPED = Contestant("Untyped", _TYPED.module, variables={"PROGRAM": "untyped"})

# The function, its size, and the reference's stated milliseconds.
_WORK = {
    "Recursive `fib(24)`": ("calls", 24, 2550),
    "A loop of 1,000,000 additions": ("loop", 1_000_000, 8500),
    "`map` with a block over 100,000 items": ("blocks", 100_000, 990),
    "100,000 strings built and searched": ("strings", 100_000, None),
    "100,000 records made, changed and read": ("records", 100_000, None),
    "100,000 array pushes, reads and writes": ("arrays", 100_000, None),
    "100,000 `match`es": ("matches", 100_000, None),
    "Collatz sequences from the first 3,000 numbers": ("collatz", 3_000, None),
    "200,000 float products and sums, of parameters": ("floats", 200_000, None),
    "`fork` over 10,000 items": ("forks", 10_000, 1380),
}


def measure(repeats):
    with ExitStack() as stack:
        workers = [stack.enter_context(worker(each)) for each in (_TYPED, _UNTYPED, _BY_HAND)]
        # First, while nothing else has raised the peak.
        peaks = {each.name: [each.time("forks", 10_000, expect=None).megabytes] for each in workers}
        rows = [_row(work, *details, workers, repeats) for work, details in _WORK.items()]
    memory = Row("Peak memory of that `fork`", "MB", peaks | {REFERENCE: [271]}, _of_reference(2))
    return [Table("CPU time", [*rows, memory])]


def _row(work, function, size, stated, workers, repeats):
    answer = workers[-1].time(function, size, expect=None).answers[0]
    samples = milliseconds(workers, repeats, function, size, expect=answer)
    targets = (
        [] if function == "forks" else [Target([_BY_HAND.name], 5 if function == "calls" else 3)]
    )
    if stated is None:
        return Row(work, "ms", samples, targets)
    targets += _of_reference(2 if function == "forks" else 20)
    return Row(work, "ms", samples | {REFERENCE: [stated]}, targets)


def _of_reference(times_less):
    return [Target([REFERENCE], 1 / times_less)]
