"""The activations of functions, nodes and blocks."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .signatures import Signature


@dataclass(frozen=True, slots=True, eq=False)
class Callback:
    event: str
    action: Callable[[Any], Awaitable[object]]
    depth: int


@dataclass(frozen=True, slots=True)
class SavedDraft:
    value: Any


@dataclass(slots=True)
class FrameState:
    """What an activation has gathered. Most gather nothing, and never get one."""

    draft: SavedDraft | None = None
    finalizer: Callable[[Any], Awaitable[Any]] | None = None
    destructive_ran: bool = False
    outer_callbacks: tuple[Callback, ...] | None = None
    """The callbacks to go back to on return, if this activation registered any."""
    state: dict[object, Any] = field(default_factory=dict)


class Frame:
    """One activation. It has no `__init__`, which would be a third of the cost of a call."""

    __slots__ = ("arguments", "caller", "depth", "named", "scope", "signature")

    signature: Signature
    arguments: tuple[Any, ...]
    named: dict[str, Any]
    caller: "Frame | None"
    depth: int
    scope: FrameState | None

    def own_scope(self) -> FrameState:
        if self.scope is None:
            self.scope = FrameState()
        return self.scope

    def outwards(self) -> Iterator["Frame"]:
        frame: Frame | None = self
        while frame is not None:
            yield frame
            frame = frame.caller

    def bound_arguments(self) -> dict[str, Any]:
        return self.signature.bind(self.arguments, self.named)


async def _top_level() -> None:
    """Stands for the code that runs outside any node."""


_TOP_LEVEL = Signature(_top_level, "top-level code", kind="top level")


def root_frame() -> Frame:
    frame = Frame()
    frame.signature = _TOP_LEVEL
    frame.arguments = ()
    frame.named = {}
    frame.caller = None
    frame.depth = -1  # so that a node is at depth 0
    frame.scope = None
    return frame
