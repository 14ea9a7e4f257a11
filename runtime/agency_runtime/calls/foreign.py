"""Live Python objects in a run: their handles, and the journaling of what is read from them."""

import secrets
from collections.abc import Callable, Mapping
from functools import partial
from types import FunctionType
from typing import Any

from agency_runtime.core import current_branch, current_run, effect, observe, signature_of
from agency_runtime.core.branch import helpers_branch
from agency_runtime.core.run import Run
from agency_runtime.values import AgencyError, Failure, Success, field, too_deep
from agency_runtime.values.classes import current_build
from agency_runtime.values.crossing import Converter, Method, check_saved, to_python
from agency_runtime.values.errors import Replay, Unsaved
from agency_runtime.values.forms import form_of
from agency_runtime.values.readings import (
    Reading,
    attribute_from,
    attribute_reading,
    needs_reading,
    read_directly,
    reader,
)
from agency_runtime.values.records import CallableHandle, Handle, python_kind
from agency_runtime.values.scalars import is_scalar
from agency_runtime.values.storage import decode, encode

from .gathering import gathered, in_its_session
from .placement import run_helper, wait_for_worker

_OWN_PACKAGES = ("agency_runtime.", "agency_std.")


def enter_build(package: str) -> None:
    """From here on, this context runs the program in `package`, and journals its readings."""
    current_build.set(package)
    reader.set(_read)


def to_agency(value: Any, source: str, *, exact: bool = False) -> Any:
    """What Python gave, as a new Agency value. `source` names the call, for errors."""
    try:
        return converter(source).take(value, exact=exact)
    except RecursionError:
        raise AgencyError(too_deep(f"take from {source}")) from None


def converter(source: str, known: Mapping[int, Any] | None = None) -> Converter:
    kind = _ConverterOfVersion1 if Replay in current_run().live_objects else Converter
    return kind(partial(_live, source=source), known)


class _ConverterOfVersion1(Converter):
    """For a static of a run that that version paused, whose journal expects it to be a handle."""

    def take(self, part: Any, *, exact: bool = False) -> Any:
        form = None if isinstance(part, (tuple, dict, Success, Failure)) else form_of(type(part))
        if is_scalar(part) or (form and (form.is_live or _has_behaviour(type(part)))):
            return self._live(part)
        taken = super().take(part)
        return {k: v for k, v in taken.everything().items() if k[0] != "_"} if form else taken


def _has_behaviour(kind: type) -> bool:
    return any(
        not name.startswith("_") and (callable(member) or isinstance(member, property))
        for base in kind.__mro__[:-1]
        if not base.__module__.startswith("pydantic")
        for name, member in vars(base).items()
    )


def _live(target: Any, source: str) -> Any:
    is_agencys = signature_of(target) or isinstance(target, Method)
    return target if is_agencys else _handle_for(target, source)


def _handle_for(target: Any, source: str) -> Handle:
    live_objects = current_run().live_objects
    handle: Handle | None = live_objects.get((Handle, id(target)))
    if handle is None:
        kind = CallableHandle if callable(target) else Handle
        handle = kind(secrets.token_hex(6), type(target).__name__, source, target)
        handle.is_version_1 = Replay in live_objects
        live_objects[Handle, id(target)] = handle
    return handle


def pack(value: Any, other: Callable[[Any], int | None] | None = None) -> Any:
    """A snapshot in which handles are named. `other` may give a number to stand for an object."""

    def describe(part: Any) -> Any:
        if other is not None and (number := other(part)) is not None:
            return number
        if not isinstance(part, Handle):
            part = _handle_for(part, "Python")
        current_run().live_objects[part.token] = part
        version = 1 if part.is_version_1 else 2
        return [part.token, part.kind, part.source, callable(part), version, part.has_truth]

    return encode(value, describe)


def unpack(data: Any, other: Any = None) -> Any:
    def find(described: Any) -> Any:
        if not isinstance(described, list):
            return other(described)
        token, kind, source, is_callable, version, *rest = *described, 1
        made = CallableHandle if is_callable else Handle
        absent = made(token, kind, source, is_version_1=version == 1)
        absent.has_truth = len(rest) > 1 and bool(rest[0])
        return current_run().live_objects.setdefault(token, absent)

    return decode(data, find)


def note_needs(run: Run, value: Any) -> None:
    """In a dry run that has passed the journal's end, note what Python could not be given."""
    if run.setup.replay_only and not run.replaying:
        try:
            check_saved(value)
        except Unsaved as error:
            run.live_objects.setdefault(Unsaved, error)
            raise


async def attribute(target: Any, name: str, /) -> Any:
    """`target.name`, where that may be a lazy attribute. Unlike `field`, it stalls no other run."""
    if type(target) is dict or not needs_reading(target, name) or current_run().replays_version_1:
        return field(target, name)
    look = _JournaledReading(attribute_reading(target, name))

    async def perform() -> Any:
        work, objects, may_block = look.prepare()
        if not may_block:
            return work()
        in_session = in_its_session(objects[0], work)
        return await (in_session or run_helper(partial(_as_helper, work), None, objects))

    recorded = await effect(
        "python", name, perform, keep_turn=True, repeatable=True, frozen=True, snapshot=look.keep
    )
    return attribute_from(target, name, look.outcome(recorded))


def _read(reading: Reading) -> Any:
    if helpers_branch.get() is current_branch():
        return read_directly(reading)
    look = _JournaledReading(reading)

    def perform() -> Any:
        work, objects, may_block = look.prepare()
        return look.keep(
            wait_for_worker(partial(_as_helper, work), objects) if may_block else work()
        )

    return look.outcome(observe("python", reading.name, perform))


class _JournaledReading:
    """One reading, made or replayed."""

    def __init__(self, reading: Reading) -> None:
        note_needs(current_run(), list(reading.operands))
        self._reading = reading
        self._made: list[Any] = []

    def prepare(self) -> tuple[Callable[[], Any], list[Any], bool]:
        """The work, the objects that it is done on, and whether it may block."""
        reading = self._reading
        if reading.changes and current_run().setup.replay_only:
            return lambda: None, [], False
        objects = to_python(list(reading.operands))
        may_block = reading.may_block is not None and reading.may_block(*objects)
        return partial(reading.action, *objects), objects, may_block

    def keep(self, value: Any) -> Any:
        """Take what the work gave, and give its form for the journal."""
        reading = self._reading
        source = f"{python_kind(reading.operands[0])}.{reading.name}".removesuffix(".")
        self._made.append(to_agency(value, source, exact=reading.exact))
        return pack(self._made[0])

    def outcome(self, recorded: Any) -> Any:
        return self._made[0] if self._made else unpack(recorded)


def _as_helper(work: Callable[[], Any]) -> Any:
    token = helpers_branch.set(current_branch())
    try:
        return gathered(work(), is_chained=True)
    finally:
        helpers_branch.reset(token)


def is_native(value: object) -> bool:
    """Whether `value` is compiled Agency code or a part of the runtime.

    Such a function runs as part of the program, on replay too. Calling any other is an effect.
    """
    if type(value) is not FunctionType:
        return False
    namespace = value.__globals__
    return "__source__" in namespace or namespace.get("__name__", "").startswith(_OWN_PACKAGES)
