"""The texts that a store keeps of a run: its start, its journal's rows and its report."""

import json
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from agency_runtime.core.journal import ANSWERS, JournalEntry
from agency_runtime.core.ledger import Charge
from agency_runtime.core.threads import ThreadStore
from agency_runtime.core.verdicts import Interrupt
from agency_runtime.models.conversation import NO_THREADS, SavedThreads
from agency_runtime.stores import RunState, RunStore, SqlStore, StoredRun, StoreError
from agency_runtime.stores.conversations import dump_json, read_conversation, read_part
from agency_runtime.stores.redaction import redact, restore_keys
from agency_runtime.stores.sql import run_holder
from agency_runtime.values import AgencyError, Failure, to_plain
from agency_runtime.values.crossing import for_onlooker
from agency_runtime.values.rewriting import DESCEND, rewrite
from agency_runtime.values.storage import decode, encode

from .checkpoints import (
    Checkpoint,
    Start,
    entry_from_row,
    entry_to_row,
    fields_of,
    start_from_fields,
    write_checkpoint,
)
from .results import (
    BudgetExceeded,
    CheckpointError,
    Finished,
    Paused,
    RunFailed,
    Transcript,
    Usage,
)

VERSION = 2

Ending = Finished[Any] | Paused | RunFailed

_CAUSE = ("reason", "status", "recoverable")


@dataclass(slots=True)
class Header:
    """What a store keeps of a run's start beside the `Start`."""

    nonce: str = field(default_factory=lambda: secrets.token_hex(8))
    has_events: bool = False
    began: int = 0
    """How many parts of its threads the run began with."""
    shared: int = 0
    """How many of the first parts are its conversation's, and kept there."""
    own: int = 0
    """How many more are kept for this run alone."""


class RecordWriter:
    """Leaves secrets out of everything that it writes."""

    def __init__(self, keys: Mapping[str, str], nonce: str) -> None:
        self._keys = keys
        self._nonce = nonce

    def start(self, start: Start, header: Header) -> str:
        """It holds any parts of the threads that are kept nowhere else."""
        return self.write(
            {
                "version": VERSION,
                **fields_of(header),
                "start": fields_of(start) | {"conversation": None},
                "parts": start.conversation.parts[header.shared + header.own :],
            }
        )

    def rows(self, entries: Iterable[JournalEntry]) -> list[str]:
        return [self.write(entry_to_row(entry)) for entry in entries]

    def state(self, ending: Ending, pause_id: str | None) -> RunState:
        spent = write_charges(ending.usage.entries)
        if isinstance(ending, Paused):
            waiting = dump_json([fields_of(interrupt) for interrupt in ending.interrupts])
            return RunState("paused", spent, pause_id, redact(waiting, self._keys))
        return RunState("finished" if isinstance(ending, Finished) else "failed", spent, pause_id)

    def report(self, ending: Ending, threads: ThreadStore, saved: SavedThreads) -> str:
        report: dict[str, Any] = {
            "after": len(saved.parts),
            "part": saved.changes(threads, as_is=True),
        }
        if isinstance(ending, Paused):
            report["interrupts"] = [fields_of(interrupt) for interrupt in ending.interrupts]
        else:
            value = ending.failure if isinstance(ending, RunFailed) else ending.data
            report["value"] = encode(value, as_data)
            if errors := [each.error for each in _failures_in(value) if each.is_uncaught_error]:
                report["uncaught_errors"] = errors
        if isinstance(ending, RunFailed):
            report |= {"place": ending.place, "over_budget": isinstance(ending, BudgetExceeded)}
            report |= {name: getattr(ending, name) for name in _CAUSE}
        return self.write(report)

    def write(self, data: object) -> str:
        return redact(dump_json(data), self._keys, self._nonce)


def write_charges(charges: Iterable[Charge]) -> str:
    return dump_json([list(fields_of(charge).values()) for charge in charges])


def as_data(python_object: object) -> Any:
    try:
        return to_plain(python_object)
    except AgencyError:
        return None


@dataclass(frozen=True, slots=True)
class RunRecord:
    """A stored run as it stood when it was read. It needs none of the run's code.

    A secret that this process cannot put back is only named in what is to be shown. Whatever a
    run could go on from raises `CheckpointError` instead.
    """

    stored: StoredRun
    keys: Mapping[str, str] = field(repr=False)
    header: Header
    base: SavedThreads = NO_THREADS
    """The threads that the run began with."""
    saved: SavedThreads = NO_THREADS
    """Those that its journal starts from."""
    missing_secret: CheckpointError | None = None

    def start(self, *, to_show: bool = True) -> Start:
        fields = self.read(self.stored.start, to_show=to_show)["start"]
        return replace(start_from_fields(fields | {"conversation": None}), conversation=self.saved)

    def checkpoint(self, *, to_show: bool = False) -> Checkpoint:
        if self.missing_secret and not to_show:
            raise self.missing_secret
        summary = self.stored.summary
        rows = self.read(f"[{','.join(self.stored.journal)}]", to_show=to_show)
        journal = [entry_from_row(row) for row in rows]
        # Answers that the workers refused give way to new ones.
        if summary.status == "paused" and journal and journal[-1].kind == ANSWERS:
            journal.pop()
        start, pause_id = self.start(to_show=to_show), summary.state.pause_id or ""
        return Checkpoint(start, journal, self._interrupts(), pause_id)

    def threads(self, *, to_show: bool = True) -> ThreadStore:
        """As of when the run last paused or ended, with any tool calls that were under way."""
        if self.missing_secret and not to_show:
            raise self.missing_secret
        report = self.read(self.stored.report or "{}", to_show=to_show)
        if "threads" not in report:
            is_current = report.get("after") == len(self.saved.parts)
            return self.saved.plus([report["part"]] if is_current else []).threads()
        threads = read_conversation(report["threads"], {}).threads()  # version 1
        for thread_id, length in report["lengths"].items():
            thread = threads.threads[thread_id]
            thread.last = next(each for each in thread.newest_first() if each.length <= length)
        return threads

    def result(self, *, to_show: bool = False) -> Finished[Any] | Paused | None:
        """None if it is running. Raises `RunFailed` if it has stopped in any other way."""
        summary = self.stored.summary
        usage, transcript = Usage(summary.charges), Transcript(self._threads_to_go_on, self.keys)
        if summary.status == "running":
            return None
        if summary.status == "paused":
            return Paused(self._interrupts(), usage, self._write_checkpoint, summary.id, transcript)
        if summary.status == "cancelled":
            raise RunFailed(Failure("The run was cancelled."), usage)
        if summary.status == "parked":
            raise RunFailed(Failure(f"The run is parked. {summary.problem}"), usage)
        report = self.read(self.stored.report or "", to_show=True)
        if summary.status == "finished":
            self.read(self.stored.report or "", to_show=to_show)
            return Finished(for_onlooker(_value(report)), usage, transcript, summary.id)
        kind = BudgetExceeded if report["over_budget"] else RunFailed
        failed = kind(_value(report), usage, report["place"])
        vars(failed).update({name: report[name] for name in _CAUSE if name in report})
        failed.transcript = transcript
        raise failed

    def read(self, text: str, *, to_show: bool) -> Any:
        return json.loads(restore_keys(text, self.keys, self.header.nonce, to_show=to_show))

    def _interrupts(self) -> list[Interrupt]:
        """Those of the summary never have their secrets put back."""
        shown = self.stored.summary.interrupts
        if "<secret " not in self.stored.summary.state.waiting or not shown:
            return shown
        kept = self.read(self.stored.report or "{}", to_show=True).get("interrupts", ())
        return [Interrupt(**fields) for fields in kept] or shown

    def _threads_to_go_on(self) -> ThreadStore:
        return self.threads(to_show=False)

    def _write_checkpoint(self) -> str:
        return write_checkpoint(self.checkpoint(), self.keys)


def _value(report: Mapping[str, Any]) -> Any:
    value = decode(report["value"], lambda plain: plain)
    if errors := set(report.get("uncaught_errors", ())):
        for failure in _failures_in(value):
            failure.is_uncaught_error = failure.error in errors
    return value


def _failures_in(value: object) -> list[Failure]:
    found: list[Failure] = []

    def note(part: object) -> Any:
        if isinstance(part, Failure):
            found.append(part)
        return DESCEND

    rewrite(value, note)
    return found


def no_such_run(run_id: str) -> CheckpointError:
    return CheckpointError(f"The store has no run with the id {run_id}.")


def sql_store(store: RunStore, feature: str) -> SqlStore:
    if not isinstance(store, SqlStore):
        raise StoreError(f"{feature} needs an SQLite or PostgreSQL store, or another SqlStore.")
    return store


async def read_record(store: RunStore, run_id: str, keys: Mapping[str, str]) -> RunRecord:
    stored = await store.load(run_id)
    if stored is None:
        raise no_such_run(run_id)
    document = json.loads(stored.start)
    if document["version"] > VERSION:
        raise CheckpointError(
            f"The run {run_id} has format version {document['version']}, newer than "
            f"this release's {VERSION}. Upgrade agencyc to read it."
        )
    header = Header(**{name: document[name] for name in Header.__slots__ if name in document})
    record = RunRecord(stored, keys, header)
    try:
        return await _with_threads(record, store, to_show=False)
    except CheckpointError as error:
        return replace(await _with_threads(record, store, to_show=True), missing_secret=error)


async def _with_threads(record: RunRecord, store: RunStore, *, to_show: bool) -> RunRecord:
    header, document = record.header, record.read(record.stored.start, to_show=to_show)
    if document["version"] == 1:
        base = read_conversation(document["start"]["conversation"], {})
        header.began = len(base.parts)
        return replace(record, base=base, saved=base)
    base = saved = NO_THREADS
    if header.shared or header.own:
        base, saved = await _kept_parts(record, sql_store(store, "This run"), to_show)
    saved = saved.plus(document["parts"])
    if len(base.parts) != header.began:
        base = NO_THREADS.plus(saved.parts[: header.began])
    return replace(record, base=base, saved=saved)


async def _kept_parts(
    record: RunRecord, store: SqlStore, to_show: bool
) -> tuple[SavedThreads, SavedThreads]:
    """Its conversation as the run found it, and that with the run's own parts."""
    header, summary, keys = record.header, record.stored.summary, record.keys
    name, total = f"run {header.nonce}", header.shared + header.own
    base, saved = store.recent.get(name) or (NO_THREADS, NO_THREADS)
    if not 0 < len(saved.parts) <= total:
        base = NO_THREADS
        if header.shared:
            latest = await store.threads(str(summary.conversation_id), keys, to_show=to_show)
            is_same = len(latest.parts) == header.shared
            base = latest if is_same else NO_THREADS.plus(latest.parts[: header.shared])
        saved = base
    texts = []
    if wanted := total - len(saved.parts):
        first = len(saved.parts) - header.shared
        texts = (await store.parts(run_holder(summary.id), first))[:wanted]
    saved = saved.plus([read_part(text, keys, to_show=to_show) for text in texts])
    if len(saved.parts) != total:
        raise StoreError(f"The run {summary.id}, or its conversation, has been deleted.")
    if texts and not to_show:
        store.recent.keep(name, (base, saved), texts)
    return base, saved
