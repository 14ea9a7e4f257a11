"""One diagnostic code, explained."""

from typing import NamedTuple


class Explanation(NamedTuple):
    code: str
    title: str
    explanation: str
