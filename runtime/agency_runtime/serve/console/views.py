"""Stored runs as the console's pages read them. None of a run's code is needed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from agency_runtime.builds import recorded_source
from agency_runtime.core.journal import JournalEntry
from agency_runtime.core.redacting import redacted_as_stored
from agency_runtime.core.threads import Thread, ThreadEntry
from agency_runtime.host import BudgetExceeded, Finished, Node, RunFailed, events
from agency_runtime.host.records import RunRecord
from agency_runtime.models.transcripts import text_of
from agency_runtime.providers import ChatReply
from agency_runtime.serve.exports import Json
from agency_runtime.stores import RunSummary

from .timeline import PAUSE, REQUEST, Timeline, decoded, plain

_LINES_AROUND = 3

_PROGRAMS_OWN = {"arguments", "problem", "text", "value", "label", "lines"}


class SourceFinder:
    """Files are looked for in `folder`, where `nodes` were built from, and in `src` and here."""

    def __init__(self, nodes: Iterable[Node[..., Any]], folder: Path | None) -> None:
        roots = [folder, *map(_root_of, nodes), Path.cwd() / "src", Path.cwd()]
        self._roots = [root for root in dict.fromkeys(roots) if root]

    def excerpt(self, place: str | None, when: float) -> Json | None:
        """It is `edited` if the file is newer than `when`, so that the line may have moved."""
        if not (found := re.fullmatch(r"(.+\.agency):(\d+)", place or "")):
            return None
        name, line = found[1], int(found[2])
        for path in (root / name for root in self._roots):
            if path.is_file():
                first = max(1, line - _LINES_AROUND)
                lines = path.read_text("utf-8-sig", "replace").split("\n")
                return {
                    "place": place,
                    "line": line,
                    "first": first,
                    "lines": lines[first - 1 : line + _LINES_AROUND],
                    "edited": path.stat().st_mtime > when,
                }
        return {"place": place}


def _root_of(node: Node[..., Any]) -> Path:
    file = Path(node.signature.body.__code__.co_filename).absolute()
    root = file.parents[node.source.count("/")]
    return root if file.suffix == ".agency" else recorded_source(root) or root.with_name("src")


def listed(run: RunSummary) -> Json:
    """It holds none of the run's data, which only the journal can say how to redact."""
    return {
        "id": run.id,
        "node": run.node,
        "file": run.source,
        "status": run.status,
        "cost": run.cost,
        "createdAt": run.created_at,
        "updatedAt": run.updated_at,
        "conversationId": run.conversation_id,
        "tags": dict(run.tags),
        "waiting": [{"id": each.id, "effect": each.effect} for each in run.interrupts],
        "version": version_of(run),
    }


def version_of(run: RunSummary) -> str:
    return f"{run.updated_at!r} {run.status} {len(run.problem or '')}"


class RunView:
    """`told` are the run's events, which tie branches to tools and threads if it has any.

    `related` are entries of other runs, whose redactions hold here too.
    """

    def __init__(
        self,
        record: RunRecord,
        told: Sequence[events.Event],
        related: Sequence[JournalEntry],
        sources: SourceFinder,
    ) -> None:
        self._record, self._run, self._sources = record, record.stored.summary, sources
        self._checkpoint = record.checkpoint(to_show=True)
        self._journal = self._checkpoint.journal
        self._threads = {each.branch: each.thread for each in told}
        self._told = told
        self._redactions = [each for each in (*self._journal, *related) if redacts(each)]
        self._results = {e.call_id: e for e in told if isinstance(e, events.ToolFinished)}

    def describe(self, parameters: Sequence[str]) -> Json:
        run, start = self._run, self._checkpoint.start
        given = decoded(start.arguments) or ()
        charges = [asdict(each) | {"tokens": each.tokens} for each in run.charges]
        data = {
            "arguments": [[parameters[at] if at < len(parameters) else None, v] for at, v in given],
            "problem": run.problem,
            "interrupts": list(self._interrupts()),
            "threads": self._all_threads(),
            "steps": Timeline(self._told).of(
                self._journal, is_live=run.status in ("running", "paused")
            ),
            **self._ending(),
        }
        return {
            **listed(run),
            **self._redacted(data),
            "build": run.build,
            "queue": start.queue,
            "maxCost": start.max_cost,
            "maxTime": start.max_time_ms,
            "elapsed": self._journal[-1].at if self._journal else 0,
            "charges": charges,
            "canRecover": run.status == "running"
            or (run.status != "paused" and run.state.pause_id is not None),
        }

    def _redacted(self, data: Json) -> Json:
        """The program's values are kept apart from our own keys and numbers, which must stay."""
        holders: list[tuple[Json, str]] = []

        def gather(part: Any) -> None:
            if isinstance(part, list):
                for item in part:
                    gather(item)
            elif isinstance(part, dict):
                for key, item in part.items():
                    if key in _PROGRAMS_OWN:
                        holders.append((part, key))
                    else:
                        gather(item)

        gather(data)
        values = redacted_as_stored([part[key] for part, key in holders], self._redactions)
        for (part, key), value in zip(holders, values, strict=True):
            part[key] = value
        return data

    def _interrupts(self) -> Iterator[Json]:
        pauses = [each.outcome for each in self._journal if each.kind == PAUSE]
        for each, (branch, digest) in zip(self._run.interrupts, *pauses[-1:], strict=False):
            yield {
                "id": each.id,
                "question": f"{branch} {digest}",
                "effect": each.effect,
                "text": each.message,
                "value": each.data,
                "thread": self._threads.get(branch),
                "source": self._sources.excerpt(each.place, self._run.updated_at),
            }

    def _ending(self) -> Json:
        if self._run.status not in ("finished", "failed"):
            return {}
        try:
            result = self._record.result(to_show=True)
        except RunFailed as failed:
            error = {
                "text": failed.failure.error,
                "value": plain(failed.failure.data),
                "overBudget": isinstance(failed, BudgetExceeded),
                "source": self._sources.excerpt(failed.place, self._run.updated_at),
            }
            return {"error": error}
        assert isinstance(result, Finished)
        return {"result": {"value": plain(result.data)}}

    def _all_threads(self) -> list[Json]:
        earlier = {each.id: each.length for each in self._record.base.threads()}
        threads = {
            each.id: _thread(each, earlier.get(each.id, 0)) for each in self._record.threads()
        }
        for branch, message in self._unsaved_replies():
            name = self._threads.get(branch) or (f"branch {branch}" if branch else "t0")
            thread = threads.setdefault(name, _thread(Thread(name), 0))
            thread["messages"].append(message)
        for thread in threads.values():
            thread["messages"] = self._with_results(thread["messages"])
        return [each for each in threads.values() if each["messages"]]

    def _unsaved_replies(self) -> Iterator[tuple[int, Json]]:
        """Threads are stored when a run stops. Until then its replies are only in the journal."""
        if self._run.status not in ("running", "cancelled", "parked"):
            return
        stops = (
            at for at, e in enumerate(self._journal) if e.kind == PAUSE or e.is_goto or e.is_retry
        )
        pieces: dict[int, list[str]] = {}
        for entry in self._journal[max(stops, default=0) :]:
            if entry.kind != REQUEST or not isinstance(outcome := entry.outcome, dict):
                continue
            if outcome.keys() == {"pieces"}:
                texts = (piece[1] for piece in outcome["pieces"] if piece[0] == "text")
                pieces.setdefault(entry.branch, []).extend(texts)
                continue
            pieces.pop(entry.branch, None)
            if "reply" in outcome:
                reply = ChatReply.from_json(outcome["reply"])
                yield entry.branch, _message(ThreadEntry(reply.message, reply=reply))
        for branch, so_far in pieces.items():
            # Half of a redacted value would not be recognized.
            text = "" if self._redactions else "".join(so_far)
            yield branch, {"role": "assistant", "text": text, "calls": [], "isPartial": True}

    def _with_results(self, messages: list[Json]) -> list[Json]:
        """Each tool's result moves into its call."""
        calls: dict[str, Json] = {}
        kept = []
        for message in messages:
            if (call := calls.get(message.get("answers", ""))) is not None:
                call["result"] = {"value": message["text"], "failed": self._has_failed(call["id"])}
                continue
            kept.append(message)
            for call in message["calls"]:
                calls[call["id"]] = call
                if (done := self._results.get(call["id"])) is not None:
                    value = done.error or plain(done.result)
                    call["result"] = {"value": value, "failed": done.error is not None}
        return kept

    def _has_failed(self, call_id: str) -> bool:
        return call_id in self._results and self._results[call_id].error is not None


def redacts(entry: JournalEntry) -> bool:
    return entry.kind == "redaction" or (entry.is_goto and bool(entry.outcome.get("redacted")))


def _thread(thread: Thread, earlier: int) -> Json:
    """The first `earlier` messages are those of a conversation's earlier turns."""
    entries = [each for each in thread.newest_first() if each.length > thread.inherited]
    return {
        "id": thread.id,
        "label": thread.label,
        "parent": thread.parent_id,
        "hidden": thread.hidden,
        "messages": [_message(e) | {"isEarlier": e.length <= earlier} for e in reversed(entries)],
    }


def _message(entry: ThreadEntry) -> Json:
    message, reply = entry.message, entry.reply
    calls = [
        {"id": each["id"], "name": each["function"]["name"], "text": each["function"]["arguments"]}
        for each in message.get("tool_calls") or ()
    ]
    return {
        "role": message["role"],
        "text": text_of(message),
        "calls": calls,
        "answers": message.get("tool_call_id", ""),
        "model": reply and reply.model,
        "cost": reply and reply.cost,
    }
