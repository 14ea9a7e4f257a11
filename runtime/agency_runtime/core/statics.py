"""Giving a run its statics: the process's own, or those that a resumed run first saw."""

import asyncio
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import astuple, dataclass, field, replace
from typing import Any

from agency_runtime.values import freeze
from agency_runtime.values.errors import NotStorable, Replay
from agency_runtime.values.records import PythonRecord
from agency_runtime.values.rewriting import DESCEND, rewrite
from agency_runtime.values.scalars import is_scalar
from agency_runtime.values.storage import decode, encode, may_be_unsaved

from .branch import current_branch
from .effects import effect
from .execution import execute
from .ledger import Charge
from .recording import keep_journal, observe
from .redacting import add_redactions, redactions
from .run import Run
from .signals import Unwind
from .threads import ThreadStore
from .variables import Static

_offering = threading.Lock()

_UNSTORED = object()
_BOOKKEEPING = frozenset({"interrupt", "pause", "answers", "redaction", "time", "turn", "yield"})


@dataclass(frozen=True, slots=True)
class _Computed:
    value: Any
    stored: Any
    """The value as JSON-ready data if another process could get a different one, else _UNSTORED."""
    came_from_effect: bool
    memory: Any = None
    """What its initializer changed the branch's to, which holds for every run."""
    redactions: Mapping[str, str] = field(default_factory=dict)


class _ReadLog(dict[Static[Any], Any]):
    """The statics that an initializer can see, noting which it reads."""

    def __init__(self, values: dict[Static[Any], Any]) -> None:
        super().__init__(values)
        self.read: set[Static[Any]] = set()

    def __getitem__(self, static: Static[Any]) -> Any:
        self.read.add(static)
        return super().__getitem__(static)


async def load_statics(statics: Sequence[Static[Any]]) -> None:
    """Give the current run a value for each of `statics`, in that order."""
    branch = current_branch()
    run = branch.run
    if not (statics or branch.timers or run.replaying or run.setup.replay_only):
        # What the effect below comes to, in one commit where that would take two.
        observe("statics", None, lambda: {"values": {}, "spent": []})
        await keep_journal(run)
        return
    loader = _Loader(run)
    are_ready = all(isinstance(static.shared, _Computed) for static in statics)

    async def compute() -> dict[str, Any]:
        stored = await loader.load(statics, {})
        return {"values": stored, "spent": [list(astuple(spent)) for spent in loader.charges]}

    try:
        recorded = await effect(
            "statics", None, compute, keep_turn=are_ready, repeatable=True, frozen=True
        )
    except (Exception, Unwind):
        for charge in loader.charges:
            branch.charge(charge)
        raise
    if len(run.statics) < len(statics):
        await loader.load(statics, recorded["values"])
    branch.memory = loader.memory
    if loader.redactions:
        add_redactions(loader.redactions)
    for spent in recorded["spent"]:
        branch.charge(Charge(*spent))


class _Loader:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.charges: list[Charge] = []
        self.memory = current_branch().memory
        self.redactions: dict[str, str] = {}
        self._is_version_1 = run.replays_version_1
        self._from_effects: set[Static[Any]] = set()
        self._private: set[Static[Any]] = set()
        """Those whose value in this run may not be the process's."""

    async def load(
        self, statics: Sequence[Static[Any]], recorded: dict[str, Any]
    ) -> dict[str, Any]:
        """Fill the run's table, preferring `recorded` values, and give those to record."""
        stored = {}
        for static in statics:
            if static.key in recorded:
                if may_be_unsaved(recorded[static.key]):  # Its initializer may import its class.
                    await self._shared_value(static)
                computed = self._adopt(static, recorded[static.key])
            else:
                computed = await self._shared_value(static)
                if self._is_version_1 and _holds_python_data(computed.value):
                    self._private.add(static)
                    computed = await self._compute(static, as_version_1=True)
            self.run.statics[static] = computed.value
            self.memory = computed.memory or self.memory
            self.redactions |= computed.redactions
            if computed.came_from_effect:
                self._from_effects.add(static)
            if computed.stored is not _UNSTORED:
                stored[static.key] = computed.stored
        return stored

    def _adopt(self, static: Static[Any], stored: Any) -> _Computed:
        if isinstance(static.shared, _Computed) and static.shared.stored == stored:
            return static.shared
        self._private.add(static)
        return _Computed(freeze(decode(stored)), stored, came_from_effect=True)

    async def _shared_value(self, static: Static[Any]) -> _Computed:
        if isinstance(static.shared, _Computed):
            return static.shared
        finished = Future[None]()
        while (shared := _offer(static, finished)) is not finished:
            if isinstance(shared, _Computed):
                return shared
            # Another run, perhaps on another event loop, is computing it.
            await asyncio.shield(asyncio.wrap_future(shared))
        kept = None
        try:
            computed = await self._compute(static)
            if static not in self._private:
                kept = computed
            return computed
        finally:
            with _offering:
                static.shared = kept
            finished.set_result(None)

    async def _compute(self, static: Static[Any], *, as_version_1: bool = False) -> _Computed:
        """Run the initializer as a run of its own, whose journal is thrown away."""
        visible = _ReadLog(self.run.statics)
        branches = []

        async def initialize() -> Any:
            branch = current_branch()
            branches.append(branch)
            branch.run.statics, branch.memory = visible, self.memory
            if as_version_1:
                branch.run.live_objects[Replay] = True
            branch.thread = None
            branch.pause_ban = "while computing a static; answer it there, as in `with approve`"
            return await static.initialize()

        setup = replace(
            self.run.setup,
            callbacks={},
            new_threads=ThreadStore,
            journal_writer=None,
            replay_only=False,
        )
        outcome = await execute(initialize, setup)
        self.charges += outcome.ledger.charges
        if outcome.error is not None:
            raise outcome.error
        if not self._private.isdisjoint(visible.read):
            self._private.add(static)
        had_effects = any(entry.kind not in _BOOKKEEPING for entry in outcome.journal.entries)
        is_derived = not self._from_effects.isdisjoint(visible.read)
        came_from_effect = had_effects or (is_derived and not outcome.run.environment_values)
        memory = None if branches[-1].memory == self.memory else branches[-1].memory
        hidden = redactions(outcome.run)
        # Another process learns of those two only by computing it again.
        is_stored = came_from_effect and not memory and not hidden
        stored = _storable(outcome.value) if is_stored else _UNSTORED
        return _Computed(freeze(outcome.value), stored, came_from_effect, memory, hidden)


def _offer(static: Static[Any], promise: Future[None]) -> Any:
    """The static's value or the promise of it, which becomes `promise` if it has neither."""
    with _offering:
        static.shared = shared = static.shared or promise
    return shared


def _holds_python_data(value: Any) -> bool:
    """Such as a Decimal, for which version 1 had a handle, and journaled each look at it."""

    def mark(part: Any) -> Any:
        return None if isinstance(part, PythonRecord) or is_scalar(part) else DESCEND

    return rewrite(value, mark) is not value


def _holds_secrets(value: Any) -> bool:
    """Credentials belong to the process: they are kept out of checkpoints, and may be rotated."""
    if isinstance(value, PythonRecord):
        bases = getattr(value.kind.find(), "__mro__", ())
        is_settings = any(base.__name__ == "BaseSettings" for base in bases)
        return is_settings or _holds_secrets(value.everything())
    if isinstance(value, (list, dict)):
        return any(map(_holds_secrets, value.values() if isinstance(value, dict) else value))
    return hasattr(value, "get_secret_value")


def _storable(value: Any) -> Any:
    try:
        stored = encode(value)
        return _UNSTORED if _holds_secrets(value) else stored
    except NotStorable:
        return _UNSTORED
