"""Interrupts, and the answers that can be given to them."""

from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NotRequired, TypedDict

from typing_extensions import TypeVar

Effect_co = TypeVar("Effect_co", bound=str, covariant=True, default=str)
Data_co = TypeVar("Data_co", covariant=True, default=Any)


class InterruptInfo(TypedDict):
    """What a handler receives."""

    effect: str
    message: str
    data: Any
    origin: str


@dataclass(frozen=True, slots=True)
class Interrupt(Generic[Effect_co, Data_co]):
    """An interrupt that no handler settled, waiting for the host's answer."""

    id: str
    effect: Effect_co
    message: str
    data: Data_co
    origin: str
    place: str | None = field(default=None, compare=False, repr=False)
    """`file.agency:line` of the code that asks, unless a model called the library directly."""


class Verdict(TypedDict):
    type: Literal["approve", "reject", "propagate", "pass"]
    value: NotRequired[Any]


def approve(value: Any = None) -> Verdict:
    """Let the action go ahead. `value` becomes the value of the interrupt."""
    return {"type": "approve"} if value is None else {"type": "approve", "value": value}


def reject(value: Any = None) -> Verdict:
    """Refuse the action. `value` is the reason, which becomes the failure's message."""
    return {"type": "reject"} if value is None else {"type": "reject", "value": value}


def propagate() -> Verdict:
    """Insist that the host decides, whatever other handlers approve."""
    return {"type": "propagate"}


def pass_() -> Verdict:
    """Leave the decision to the other handlers."""
    return {"type": "pass"}


def is_verdict(value: object) -> bool:
    kinds = ("approve", "reject", "propagate", "pass")
    return isinstance(value, dict) and value.get("type") in kinds
