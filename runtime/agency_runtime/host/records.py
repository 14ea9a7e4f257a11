"""The texts that a store keeps of a run: its start, its journal's rows and its report."""

import json
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from agency_runtime.core import Charge, JournalEntry, ThreadStore
from agency_runtime.stores import RunState, StoredRun
from agency_runtime.stores.conversations import dump_json, read_conversation, write_conversation
from agency_runtime.stores.redaction import redact, restore_keys
from agency_runtime.values import AgencyError, Failure, decode, encode, to_plain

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


class RecordWriter:
    """Leaves providers' keys out of everything that it writes."""

    def __init__(self, keys: Mapping[str, str], nonce: str | None = None) -> None:
        self._keys = keys
        self._nonce = nonce or secrets.token_hex(8)

    def start(self, start: Start) -> str:
        return self._write(
            {
                "version": VERSION,
                "nonce": self._nonce,
                "start": fields_of(start) | {"conversation": start.conversation.whole()},
            }
        )

    def rows(self, entries: Iterable[JournalEntry]) -> list[str]:
        return [self._write(entry_to_row(entry)) for entry in entries]

    def state(self, ending: Ending, pause_id: str | None) -> RunState:
        spent = write_charges(ending.usage.entries)
        if isinstance(ending, Paused):
            waiting = dump_json([fields_of(interrupt) for interrupt in ending.interrupts])
            return RunState("paused", spent, pause_id, redact(waiting, self._keys))
        return RunState("finished" if isinstance(ending, Finished) else "failed", spent)

    def report(self, ending: Ending, threads: ThreadStore) -> str:
        # Writing a thread closes its unanswered tool calls, so its real length is noted first.
        waiting = [each for each in threads if each.unanswered and isinstance(ending, Paused)]
        lengths = {thread.id: thread.length for thread in waiting}
        report: dict[str, Any] = {
            "lengths": lengths,
            "threads": write_conversation(threads, {}),
        }
        if isinstance(ending, RunFailed):
            report |= {"place": ending.place, "over_budget": isinstance(ending, BudgetExceeded)}
        if not isinstance(ending, Paused):
            value = ending.failure if isinstance(ending, RunFailed) else ending.data
            report["value"] = encode(value, _as_data)
        return self._write(report)

    def _write(self, data: object) -> str:
        return redact(dump_json(data), self._keys, self._nonce)


def write_charges(charges: Iterable[Charge]) -> str:
    return dump_json([list(fields_of(charge).values()) for charge in charges])


def _as_data(python_object: object) -> Any:
    try:
        return to_plain(python_object)
    except AgencyError:
        return None


@dataclass(frozen=True, slots=True)
class Record:
    """A stored run as it stood when it was read. It needs none of the run's code."""

    stored: StoredRun
    keys: Mapping[str, str]
    nonce: str

    @classmethod
    def of(cls, stored: StoredRun, keys: Mapping[str, str]) -> "Record":
        header = json.loads(stored.start)
        if header["version"] > VERSION:
            raise CheckpointError(
                f"The run {stored.summary.id} has format version {header['version']}, newer than "
                f"this release's {VERSION}. Upgrade agencyc to read it."
            )
        return cls(stored, keys, header["nonce"])

    def start(self) -> Start:
        return start_from_fields(self._read(self.stored.start)["start"])

    def checkpoint(self) -> Checkpoint:
        summary = self.stored.summary
        rows = self._read(f"[{','.join(self.stored.journal)}]")
        journal = [entry_from_row(row) for row in rows]
        return Checkpoint(self.start(), journal, summary.interrupts, summary.state.pause_id or "")

    def threads(self) -> ThreadStore:
        """As of when the run last paused or ended, with any tool calls that were under way."""
        if self.stored.report is None:
            return self.start().conversation.threads()
        report = self._read(self.stored.report)
        threads = read_conversation(report["threads"], self.keys).threads()
        for thread_id, length in report["lengths"].items():
            thread = threads.threads.get(thread_id) or threads.create()
            thread.last = next((e for e in thread.newest_first() if e.length <= length), None)
        return threads

    def result(self) -> Finished[Any] | Paused | None:
        """None if the run is running. Raises `RunFailed` if it failed or was cancelled."""
        summary = self.stored.summary
        usage = Usage(summary.charges)
        if summary.status == "running":
            return None
        if summary.status == "cancelled":
            raise RunFailed(Failure("The run was cancelled."), usage)
        if summary.status == "paused":
            text = write_checkpoint(self.checkpoint(), self.keys)
            return Paused(summary.interrupts, usage, text, summary.id)
        report = self._read(self.stored.report or "")
        value = decode(report["value"], lambda plain: plain)
        if summary.status == "failed":
            kind = BudgetExceeded if report["over_budget"] else RunFailed
            raise kind(value, usage, report["place"])
        return Finished(value, usage, Transcript(self.threads, self.keys), summary.id)

    def _read(self, text: str) -> Any:
        return json.loads(restore_keys(text, self.keys, self.nonce, to_show=not self.keys))
