"""Checking and running a new program in another process, beside pydantic's Monty."""

from benchmarks.environments import Contestant
from benchmarks.figures import OURS, REFERENCE, Row, Table, Target
from benchmarks.parts.calls import milliseconds
from benchmarks.processes import worker

_OURS = Contestant(OURS, "run_code")
_MONTY = Contestant("Monty", "monty", "monty")


def measure(repeats):
    with worker(_OURS) as ours, worker(_MONTY) as monty:
        # Most of the work is in other processes, whose CPU time the workers cannot see.
        small = milliseconds([ours, monty], repeats, "small", expect=5, clock="wall")
        calls = milliseconds([ours, monty], repeats, "calls", 50, expect=50, clock="wall")
    rows = [
        Row("A small new program", "ms", small | {REFERENCE: [308]}, [Target([REFERENCE], 0.1)]),
        Row("One that calls a tool 50 times", "ms", calls),
    ]
    return [Table("Wall time", rows)]
