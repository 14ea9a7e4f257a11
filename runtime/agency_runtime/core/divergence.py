"""Explaining why a program no longer replays its journal."""

import traceback
from collections.abc import Iterator
from types import FrameType
from typing import Any, NoReturn

from .branch import current_run
from .journal import BEGIN, PAUSE, JournalEntry
from .places import innermost_place
from .turns import Request, Turns


class Diverged(Exception):
    """The program asked for something other than what the journal holds."""

    def __init__(self, change: str, place: str | None) -> None:
        super().__init__(change)
        self.place = place


def explain_divergence(turns: Turns, recorded: JournalEntry) -> Diverged:
    asking = {branch: question.request for branch, question in turns.questions.items()}
    requests = asking | turns.replay_requests
    branch, kind = recorded.branch, recorded.kind
    if kind == PAUSE:
        expected = dict(recorded.outcome)
        changed = (b for b, request in requests.items() if expected.get(b) != request.digest)
        branch, kind = next(changed, branch), "interrupt"
    elif kind == BEGIN:
        later = turns.journal.entries[turns.journal.position + 1 :]
        kind = next((each.kind for each in later if each.branch == branch), kind)
    request, was = requests.get(branch), _noun(kind, recorded.subject)
    if request is None:
        nearest = next(iter(requests.values()), None)
        return Diverged(f"the recorded {was} is no longer reached", _place(nearest))
    now = _noun(request.kind, request.subject)
    if request.kind == recorded.kind and request.difference is not None:
        change = str(request.difference(recorded))
    elif request.kind == kind and (now == was or not recorded.subject):
        change = f"this {now} differs from the recorded one in what it is given"
    else:
        change = f"this {now} stands where the run recorded a different step: {was}"
    return Diverged(change, _place(request))


async def refuse(change: str) -> NoReturn:
    """Refuse a replay at the running code, although the entries so far have matched."""
    frames = reversed(list(traceback.walk_stack(None)))
    await current_run().turns.abandon(Diverged(change, innermost_place(frames)))


def _noun(kind: str, subject: str) -> str:
    if kind == "python" and subject:
        return f"call of {subject}"
    return kind if kind in ("interrupt", "checkpoint") else f"`{kind}` effect"


def _place(request: Request | None) -> str | None:
    if request is None or request.task is None:
        return None
    return innermost_place(
        (frame, frame.f_lineno) for frame in awaiting_frames(request.task.get_coro())
    )


def awaiting_frames(awaited: Any) -> Iterator[FrameType]:
    """The frames of a suspended coroutine and of those that it awaits, the outermost first."""
    while (frame := getattr(awaited, "cr_frame", None)) is not None:
        yield frame
        awaited = awaited.cr_await
