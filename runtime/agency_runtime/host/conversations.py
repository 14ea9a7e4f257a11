"""Joining turns that were taken at the same time."""

from collections import defaultdict
from itertools import islice
from typing import Any

from agency_runtime.core import Thread, ThreadStore


def merge(base: ThreadStore, mine: ThreadStore, latest: ThreadStore) -> ThreadStore:
    """Add to `latest` all that `mine` added to `base`, of which `latest` is another descendant."""
    session_names = {thread.id: name for name, thread in mine.sessions.items()}
    new_ids: dict[str | None, str] = {}
    latest.calls_made = max(latest.calls_made, mine.calls_made)
    for thread in mine:
        before, session = base.find(thread.id), session_names.get(thread.id)
        if before is not None or thread is mine.root():
            target = latest.find(thread.id) or latest.root()
            _append(latest, target, thread, before.length if before else 0)
        elif session in latest.sessions:
            target = latest.sessions[session]
            _append(latest, target, thread, thread.inherited)
        else:
            target = _adopt(latest, thread, new_ids.get(thread.parent_id))
            if session is not None:
                latest.sessions[session] = target
        new_ids[thread.id] = target.id
    return latest


def _append(store: ThreadStore, target: Thread, source: Thread, skipped: int) -> None:
    earlier = target.messages()
    # Two first turns each open with the same instructions.
    instructions = [message for message in earlier if message["role"] == "system"]
    # Both may also have numbered their own tool calls alike, which a provider would refuse.
    used_ids = {call["id"] for message in earlier for call in message.get("tool_calls") or ()}
    new_ids = defaultdict[str, str](store.new_call_id)

    def renamed(holder: dict[str, Any], key: str) -> dict[str, Any]:
        return holder | {key: new_ids[holder[key]]} if holder.get(key) in used_ids else holder

    for entry in reversed(list(islice(source.newest_first(), max(0, source.length - skipped)))):
        if entry.message not in instructions:
            target.last = added = entry.copy().after(target.last)
            added.message = renamed(added.message, "tool_call_id")
            if calls := added.message.get("tool_calls"):
                added.message["tool_calls"] = [renamed(call, "id") for call in calls]
            target.summary = None


def _adopt(store: ThreadStore, thread: Thread, parent_id: str | None) -> Thread:
    store.root()
    adopted = store.create(label=thread.label, hidden=thread.hidden)
    adopted.last, adopted.summary, adopted.parent_id = thread.last, thread.summary, parent_id
    adopted.inherited, adopted.for_branch = thread.inherited, thread.for_branch
    return adopted
