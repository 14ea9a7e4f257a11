"""A run's model calls, tools, actions and approvals, read from its journal."""

from collections.abc import Sequence
from typing import Any

from agency_runtime.core.journal import ANSWERS, JournalEntry
from agency_runtime.host import events
from agency_runtime.providers import ChatReply
from agency_runtime.serve.exports import Json
from agency_runtime.values import AgencyError, Failure, to_plain
from agency_runtime.values.crossing import for_onlooker
from agency_runtime.values.storage import decode

PAUSE, REQUEST = "pause", "model request"
# The rest of a journal is bookkeeping, such as clocks and random numbers.
_ACTIONS = {"python", "http", "process", "sleep", "MCP call", "attachment", "input"}


class Timeline:
    """Times are working time, which leaves out pauses. A tool's step names the branch it runs in.

    The journal does not say which that is, so it comes from the run's events if it has any.
    """

    def __init__(self, told: Sequence[events.Event]) -> None:
        self._tool_branches = {
            e.call_id: e.branch for e in told if isinstance(e, events.ToolStarted)
        }
        self._failed = {e.call_id for e in told if isinstance(e, events.ToolFinished) and e.error}
        self._steps: list[Json] = []
        self._now = 0
        # Each of these is by branch.
        self._latest: dict[int, int] = {}
        self._unfinished: dict[tuple[int, str], Json] = {}
        self._tools: dict[int, list[Json]] = {}
        self._effects: dict[int, str] = {}

    def of(self, journal: Sequence[JournalEntry], *, is_live: bool) -> list[Json]:
        for entry in journal:
            self._note_branch(entry.branch)
            self._read(entry)
            self._now = self._latest[entry.branch] = entry.at
        for tool in (tool for tools in self._tools.values() for tool in tools):
            tool["ended"] = self._now
            if is_live and tool["state"] == "done":
                tool["state"] = "open"
        for step in self._steps:
            if step.get("runsIn") in self._latest and step["runsIn"] != step["branch"]:
                step["ended"] = self._latest[step["runsIn"]]
        return self._steps

    def _note_branch(self, branch: int) -> None:
        """A branch that goes on has had its tools' results."""
        for tool in self._tools.pop(branch, ()):
            tool["ended"] = self._latest[branch] = self._now
        # While the root waits for one tool, any new branch is that tool's.
        if branch > 0 and branch not in self._latest and len(tools := self._tools.get(0, ())) == 1:
            for tool in tools:
                tool["runsIn"] = tool["runsIn"] or branch

    def _read(self, entry: JournalEntry) -> None:
        if entry.kind == REQUEST:
            self._request(entry)
        elif entry.kind in _ACTIONS and (entry.subject or not entry.kept_turn):
            self._action(entry)
        elif entry.kind == "interrupt":
            self._effects[entry.branch] = entry.subject.rpartition(" ")[0]
        elif entry.kind == PAUSE:
            for branch, digest in entry.outcome:
                name = self._effects.pop(branch, "") or "approval"
                step = self._step("approval", name, branch, entry)
                self._unfinished[branch, "approval"] = step
                step |= {"question": f"{branch} {digest}", "began": entry.at}
        elif entry.kind == ANSWERS:
            for branch, verdict in entry.outcome:
                said = decoded(verdict) or {"type": "withdrawn"}
                step = self._unfinished.pop((branch, "approval"), {})
                step |= {"state": said["type"], "value": said.get("value")}
        elif entry.is_goto:
            self._step("goto", f"goto {entry.outcome['node']}", 0, entry)["state"] = "done"

    def _step(self, kind: str, name: str, branch: int, entry: JournalEntry) -> Json:
        """The one that `entry` continues, or else a new one."""
        if (step := self._unfinished.pop((branch, kind), None)) is None:
            began = self._now if entry.kept_turn else self._latest.get(branch, self._now)
            step = {"kind": kind, "name": name, "branch": branch, "began": began, "state": "open"}
            self._steps.append(step)
        step["ended"] = entry.at
        return step

    def _request(self, entry: JournalEntry) -> None:
        step = self._step("model", "Model call", entry.branch, entry)
        outcome = entry.outcome if entry.status == "done" else {}
        step["began"] = outcome.get("began", step["began"])
        if "reply" in outcome:
            reply = ChatReply.from_json(outcome["reply"])
            step |= {"state": "done", "name": reply.model, "text": reply.text, "cost": reply.cost}
            step["tokens"] = reply.usage and reply.usage.total_tokens
            for call in reply.tool_calls:
                tool = self._step("tool", call.name, entry.branch, entry)
                tool |= {"began": entry.at, "text": call.arguments}
                tool["runsIn"] = self._tool_branches.get(call.id)
                tool["state"] = "failed" if call.id in self._failed else "done"
                self._tools.setdefault(entry.branch, []).append(tool)
        elif "error" in outcome:
            step |= {"state": "failed", "text": outcome["error"]["message"]}
        elif "pieces" in outcome:
            self._unfinished[entry.branch, "model"] = step
        else:
            step["state"] = "cancelled"

    def _action(self, entry: JournalEntry) -> None:
        step = self._step("action", entry.subject or entry.kind, entry.branch, entry)
        is_python = entry.kind == "python" and entry.status == "done"
        progress = entry.outcome.get("kind") if is_python else None
        if progress in (None, "return", "raise", "lost"):
            step["state"] = (
                "failed" if entry.status == "error" or progress == "raise" else entry.status
            )
        else:
            self._unfinished[entry.branch, "action"] = step


def decoded(snapshot: object) -> Any:
    """A live Python object was never stored."""
    return plain(for_onlooker(decode(snapshot, lambda _: None)))


def plain(value: object) -> Any:
    if isinstance(value, Failure):
        value = Failure(value.error, value.data, value.rejected)
    try:
        return to_plain(value)
    except AgencyError as error:
        return f"({error})"
