"""How stored runs are shown. Models and users wrote much of the text, so all of it is inert."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from agency_runtime import Finished, RunFailed
from agency_runtime.core.journal import JournalEntry
from agency_runtime.core.redacting import redacted_as_stored
from agency_runtime.core.threads import Thread, ThreadEntry, ThreadStore
from agency_runtime.host.records import RunRecord
from agency_runtime.models.transcripts import text_of
from agency_runtime.stores import RunSummary
from agency_runtime.values import to_json

from .terminal import counted, printable, say

_SHORT_CHARS = 200
_WIDTH_OFF_TERMINAL = 400
_COLORS = {"running": "cyan", "paused": "yellow", "finished": "green"}


def summary_data(run: RunSummary) -> dict[str, Any]:
    fields: tuple[str, ...] = ("id", "node", "source", "status", "cost", "created_at", "updated_at")
    fields += ("conversation_id", "tags", "build", "problem")
    interrupts = [asdict(each) for each in run.interrupts]
    return {**{name: getattr(run, name) for name in fields}, "interrupts": interrupts}


def print_table(runs: Sequence[RunSummary]) -> None:
    if not runs:
        say("No runs.")
        return
    table = Table(box=None, pad_edge=False)
    for heading in ("RUN", "NODE", "STATUS", "COST", "UPDATED", "WAITS FOR"):
        table.add_column(heading, overflow="fold")
    for run in runs:
        effects = ", ".join(dict.fromkeys(each.effect for each in run.interrupts))
        updated = datetime.fromtimestamp(run.updated_at).isoformat(" ", "seconds")
        cost = _dollars(run.cost)
        table.add_row(
            _inert(run.id), _inert(run.node), _status(run), cost, updated, _inert(effects)
        )
    _print(table)


class RunTree:
    def __init__(self, *, full: bool) -> None:
        self._limit = None if full else _SHORT_CHARS
        self._journal: Sequence[JournalEntry] = ()

    def print(self, record: RunRecord) -> None:
        run = record.stored.summary
        self._journal = record.checkpoint(to_show=True).journal
        title = f"{run.id}  {run.node} in {run.source}  "
        tree = Tree(Text.assemble(_inert(title, "bold"), _status(run), f"  {_dollars(run.cost)}"))
        labels = {"build": run.build, "conversation": run.conversation_id}
        words = [f"{name} {value}" for name, value in labels.items() if value]
        if words := words + [f"{name}={value}" for name, value in run.tags.items()]:
            tree.add(_inert("  ".join(words), "dim"))
        self._add_threads(tree, record.threads())
        self._add_ending(tree, record)
        costs = tree.add(Text("costs", "bold")) if run.charges else tree
        for charge in run.charges:
            tokens = counted(charge.tokens, "token")
            costs.add(_inert(f"{charge.model} ({charge.kind})  {tokens}  {_dollars(charge.cost)}"))
        _print(tree)

    def _add_threads(self, tree: Tree, threads: ThreadStore) -> None:
        branches: dict[str | None, Tree] = {}
        for thread in threads:
            entries = [each for each in thread.newest_first() if each.length > thread.inherited]
            branch = branches.get(thread.parent_id, tree).add(_heading(thread, entries))
            branches[thread.id] = branch
            calls: dict[str, Tree] = {}
            for entry in reversed(entries):
                self._add_message(branch, entry, calls)

    def _add_message(self, branch: Tree, entry: ThreadEntry, calls: dict[str, Tree]) -> None:
        message = entry.message
        if message["role"] == "tool":
            call = calls.get(message["tool_call_id"], branch)
            call.add(self._line("result", text_of(message)))
            return
        line = self._line(message["role"], text_of(message))
        if entry.reply is not None and entry.reply.cost is not None:
            line.append(f"  {_dollars(entry.reply.cost)}", "dim")
        turn = branch.add(line)
        for asked in message.get("tool_calls") or ():
            name, arguments = asked["function"]["name"], asked["function"]["arguments"]
            calls[asked["id"]] = turn.add(self._line("tool", f"{name}({arguments})"))

    def _add_ending(self, tree: Tree, record: RunRecord) -> None:
        run = record.stored.summary
        # Whoever approves must see all that they approve, so this is never shortened.
        for each in run.interrupts:
            waiting = tree.add(_inert(f"waits for [{each.id}] {each.effect}", "yellow"))
            waiting.add(_inert(redacted_as_stored(each.message, self._journal)))
            if each.data not in (None, {}):
                waiting.add(_inert(to_json(redacted_as_stored(each.data, self._journal))))
        if run.problem:
            tree.add(_inert(f"could not go on: {run.problem}", "red"))
        if run.status == "running":
            steps = counted(len(record.stored.journal), "journal row")
            tree.add(Text(f"{steps}; threads are shown as of the last pause", "dim"))
        try:
            result = None if run.status == "parked" else record.result(to_show=True)
            if isinstance(result, Finished):
                tree.add(self._line("returned", to_json(result.data)))
        except RunFailed as failed:
            tree.add(self._line("error", str(failed)))
            if run.state.pause_id:
                tree.add(Text("`agencyc runs recover` goes on from its last good step", "dim"))

    def _line(self, label: str, text: str) -> Text:
        text = redacted_as_stored(text, self._journal)
        if self._limit is not None and len(text) > self._limit:
            text = text[: self._limit] + "..."
        return Text.assemble(_inert(f"{label}:", "cyan"), _inert(text and f" {text}"))


def _heading(thread: Thread, entries: Sequence[ThreadEntry]) -> Text:
    cost = sum(each.reply.cost or 0 for each in entries if each.reply is not None)
    words = ("thread", thread.id, thread.label, "(hidden)" if thread.hidden else None)
    return Text.assemble(_inert(" ".join(filter(None, words)), "bold"), f"  {_dollars(cost)}")


def _inert(text: str, style: str = "") -> Text:
    """One line, with no markup and no control characters."""
    return Text(printable(text).replace("\n", "\\n"), style, overflow="fold")


def _status(run: RunSummary) -> Text:
    return Text(run.status, _COLORS.get(run.status, "red"))


def _dollars(cost: float) -> str:
    return f"${cost:.6f}"


def _print(view: Table | Tree) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = _WIDTH_OFF_TERMINAL
    console.print(view)
