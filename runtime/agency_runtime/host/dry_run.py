"""Finding out, before a pause is used up, whether the run will need a value that it has lost."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from types import FrameType
from typing import Any

import anyio

from agency_runtime.core import Signature, current_branch
from agency_runtime.core.branch import Branch
from agency_runtime.core.divergence import awaiting_frames
from agency_runtime.core.execution import Outcome, execute
from agency_runtime.core.journal import JournalEntry
from agency_runtime.core.places import innermost_place, place_of
from agency_runtime.core.setup import RunSetup
from agency_runtime.schemas.arguments import gives_objects
from agency_runtime.values.crossing import check_saved
from agency_runtime.values.errors import Unsaved
from agency_runtime.values.records import Handle
from agency_runtime.values.storage import may_be_unsaved

from .liveness import later_needs
from .results import Refused


def may_have_lost(arguments: Any, journal: Sequence[JournalEntry]) -> bool:
    """Whether a run was given a live object, or data of a class that is not loaded here."""
    outcomes = [entry.outcome for entry in journal if entry.kind != "model request"]
    return may_be_unsaved([arguments, outcomes])


async def dry_run(
    program: Callable[[], Awaitable[Any]],
    node: Signature,
    setup: RunSetup,
    journal: Sequence[JournalEntry],
) -> Outcome:
    """Replay, go on up to the first new effect, and from there read what the code could do next.

    Raises `Refused` if any of that needs a value that was lost.
    """
    roots: list[Branch] = []
    problems: list[tuple[str | None, Unsaved]] = []

    async def watched() -> Any:
        roots.append(current_branch())
        return await program()

    def look_ahead() -> None:
        for frame in _waiting_frames(roots[-1].run.tasks if roots else ()):
            is_node = frame.f_code is node.body.__code__
            returns = is_node and gives_objects(node.returns)
            try:
                for value in later_needs(frame, roots[-1].globals.read, returns_to_python=returns):
                    # The release let such a run go on, and it may never take that way.
                    if not (isinstance(value, Handle) and value.is_version_1):
                        check_saved(value)
            except Unsaved as error:
                problems.append((innermost_place([(frame, frame.f_lineno)]), error))

    outcome = await execute(watched, setup, journal, on_stop=look_ahead)
    if isinstance(met := outcome.run.live_objects.get(Unsaved, outcome.error), Unsaved):
        problems.insert(0, (place_of(met), met))
    for place, error in problems:
        raise Refused(f"{f'{place}: ' if place else ''}Cannot resume. {error}")
    return outcome


def _waiting_frames(tasks: Iterable[asyncio.Task[None]]) -> Iterator[FrameType]:
    """Those of Agency code in `tasks`, and in the tasks beneath them."""
    ids = set(map(id, tasks))
    waiting: list[anyio.TaskInfo] = []
    children: dict[int | None, list[anyio.TaskInfo]] = {}
    for task in anyio.get_running_tasks():
        (waiting if task.id in ids else children.setdefault(task.parent_id, [])).append(task)
    while waiting:
        task = waiting.pop()
        waiting += children.pop(task.id, ())
        yield from (each for each in awaiting_frames(task.coro) if "__source__" in each.f_globals)
