"""Stored runs as the console's pages read them. None of a run's code is needed."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from agency_runtime.core import (
    ANSWERS,
    Entry,
    JournalEntry,
    Thread,
    redacted_as_stored,
)
from agency_runtime.host import BudgetExceeded, Finished, Record, RunFailed, events
from agency_runtime.models import text_of
from agency_runtime.providers import ChatReply
from agency_runtime.serve.exports import Json
from agency_runtime.stores import RunSummary
from agency_runtime.values import AgencyError, Failure, decode, for_onlooker, to_plain

from .sources import Sources

_PAUSE, _REQUEST = "pause", "model request"
# The rest of a journal is bookkeeping, such as clocks and random numbers.
_ACTIONS = {"python", "http", "process", "sleep", "MCP call", "attachment", "input"}
_PROGRAMS_OWN = {"arguments", "problem", "text", "value", "label", "lines"}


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
    """`told` are the run's events, which tie branches to tools and threads if it has any."""

    def __init__(self, record: Record, told: Sequence[events.Event], sources: Sources) -> None:
        self._record, self._run, self._sources = record, record.stored.summary, sources
        self._checkpoint = record.checkpoint(to_show=True)
        self._journal = self._checkpoint.journal
        self._threads = {each.branch: each.thread for each in told}
        self._tools = {e.call_id: e for e in told if isinstance(e, events.ToolStarted)}
        self._results = {e.call_id: e for e in told if isinstance(e, events.ToolFinished)}

    def describe(self, parameters: Sequence[str]) -> Json:
        run, start = self._run, self._checkpoint.start
        given = _decoded(start.arguments) or ()
        charges = [asdict(each) | {"tokens": each.tokens} for each in run.charges]
        data = {
            "arguments": [[parameters[at] if at < len(parameters) else None, v] for at, v in given],
            "problem": run.problem,
            "interrupts": list(self._interrupts()),
            "threads": self._all_threads(),
            "steps": self._steps(),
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
        values = redacted_as_stored([part[key] for part, key in holders], self._journal)
        for (part, key), value in zip(holders, values, strict=True):
            part[key] = value
        return data

    def _interrupts(self) -> Iterator[Json]:
        pauses = [each.outcome for each in self._journal if each.kind == _PAUSE]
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
                "value": _plain(failed.failure.data),
                "overBudget": isinstance(failed, BudgetExceeded),
                "source": self._sources.excerpt(failed.place, self._run.updated_at),
            }
            return {"error": error}
        assert isinstance(result, Finished)
        return {"result": {"value": _plain(result.data)}}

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
            at for at, e in enumerate(self._journal) if e.kind == _PAUSE or e.is_goto or e.is_retry
        )
        pieces: dict[int, list[str]] = {}
        for entry in self._journal[max(stops, default=0) :]:
            if entry.kind != _REQUEST or not isinstance(outcome := entry.outcome, dict):
                continue
            if outcome.keys() == {"pieces"}:
                texts = (piece[1] for piece in outcome["pieces"] if piece[0] == "text")
                pieces.setdefault(entry.branch, []).extend(texts)
                continue
            pieces.pop(entry.branch, None)
            if "reply" in outcome:
                reply = ChatReply.from_json(outcome["reply"])
                yield entry.branch, _message(Entry(reply.message, reply=reply))
        # Half of a redacted value would not be recognized.
        is_withheld = any(
            e.kind == "redaction" or (e.is_goto and e.outcome.get("redacted"))
            for e in self._journal
        )
        for branch, so_far in pieces.items():
            text = "" if is_withheld else "".join(so_far)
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
                    value = done.error or _plain(done.result)
                    call["result"] = {"value": value, "failed": done.error is not None}
        return kept

    def _has_failed(self, call_id: str) -> bool:
        return call_id in self._results and self._results[call_id].error is not None

    def _steps(self) -> list[Json]:
        """In the order of the journal. Times are working time, which leaves out pauses."""
        steps: list[Json] = []
        latest: dict[int, int] = {}
        streams: dict[int, Json] = {}
        open_tools: dict[int, list[Json]] = {}
        asked: dict[int, Json] = {}
        effects: dict[int, str] = {}

        def add(kind: str, name: str, branch: int, began: int, **details: object) -> Json:
            step = {"kind": kind, "name": name, "branch": branch, "began": began, "ended": entry.at}
            steps.append(step := step | details)
            return step

        now = 0
        for entry in self._journal:
            branch, outcome = entry.branch, entry.outcome
            began = now if entry.kept_turn else latest.get(branch, now)
            for tool in open_tools.pop(branch, ()):
                tool["ended"], began = now, now
            if entry.kind == _REQUEST:
                step = streams.pop(branch, None) or add("model", "Model call", branch, began)
                step |= {"ended": entry.at, **_request(entry)}
                if step["state"] == "open":
                    streams[branch] = step
                for call_id, name, arguments in step.pop("calls", ()):
                    started = self._tools.get(call_id)
                    tool = add("tool", name, branch, entry.at, text=arguments)
                    tool["runsIn"] = started and started.branch
                    tool["state"] = "failed" if self._has_failed(call_id) else "done"
                    open_tools.setdefault(branch, []).append(tool)
            elif entry.kind == "interrupt":
                effects[branch] = entry.subject.rpartition(" ")[0]
            elif entry.kind == _PAUSE:
                for waits, digest in outcome:
                    if waits not in asked:
                        name, question = effects.pop(waits, "") or "approval", f"{waits} {digest}"
                        asked[waits] = add("approval", name, waits, entry.at, question=question)
                        asked[waits]["state"] = "open"
            elif entry.kind == ANSWERS:
                for waits, verdict in outcome:
                    said = _decoded(verdict) or {"type": "withdrawn"}
                    asked.pop(waits, {}).update(state=said["type"], value=said.get("value"))
            elif entry.is_goto:
                add("goto", f"goto {outcome.get('node', '')}", 0, entry.at, state="done")
            elif entry.kind in _ACTIONS and (entry.subject or not entry.kept_turn):
                problem = outcome if entry.status == "error" else None
                state = "failed" if problem else entry.status
                add("action", entry.subject or entry.kind, branch, began, state=state, text=problem)
            now = latest[branch] = entry.at
        for tools in open_tools.values():
            for tool in tools:
                tool["ended"] = now
                if self._run.status in ("running", "paused") and tool["state"] == "done":
                    tool["state"] = "open"
        for step in steps:
            if step.get("runsIn") in latest and step["runsIn"] != step["branch"]:
                step["ended"] = latest[step["runsIn"]]
        return steps


def _request(entry: JournalEntry) -> Json:
    outcome = entry.outcome if entry.status == "done" else {}
    began = {"began": outcome["began"]} if "began" in outcome else {}
    if "reply" in outcome:
        reply = ChatReply.from_json(outcome["reply"])
        calls = [(each.id, each.name, each.arguments) for each in reply.tool_calls]
        billed = {"cost": reply.cost, "tokens": reply.usage and reply.usage.total_tokens}
        said = {"name": reply.model, "text": reply.text, "calls": calls}
        return {"state": "done", **began, **billed, **said}
    if "error" in outcome:
        return {"state": "failed", **began, "text": outcome["error"]["message"]}
    return {"state": "open" if "pieces" in outcome else "cancelled"}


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


def _message(entry: Entry) -> Json:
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


def _decoded(snapshot: object) -> Any:
    """A live Python object was never stored."""
    return _plain(for_onlooker(decode(snapshot, lambda _: None)))


def _plain(value: object) -> Any:
    if isinstance(value, Failure):
        value = Failure(value.error, value.data, value.rejected)
    try:
        return to_plain(value)
    except AgencyError as error:
        return f"({error})"
