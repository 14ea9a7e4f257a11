"""`agencyc eval`: reading a suite, running and grading its cases, and saving the results."""

from .results import Results, Score, read_results
from .running import Evaluation
from .suites import EvalCase, load_graders, read_suite

__all__ = [
    "EvalCase",
    "Evaluation",
    "Results",
    "Score",
    "load_graders",
    "read_results",
    "read_suite",
]
