"""A run's threads as data, so that the host can carry a conversation into the next run."""

from collections.abc import Iterable, Sequence
from copy import copy
from operator import index
from typing import Any

from agency_runtime.core.threads import HistorySummary, Thread, ThreadEntry, ThreadStore
from agency_runtime.providers import ChatReply

VERSION = 2

Part = dict[str, Any]
"""JSON-ready data: the messages that are new since the part before, and the threads that changed.

A whole conversation is a part too.
"""

WAITING = "[Waiting for approval, so this has not been done yet: "
_NEVER_APPROVED = "[Cancelled while it waited for approval, so this was not done: "


class SavedThreads:
    """Threads that grow by parts, in which each message is written once. It never changes."""

    def __init__(self) -> None:
        self.parts: Sequence[Part] = ()
        self.turns: frozenset[str] = frozenset()
        """The `Entry.turn`s that it has held."""
        self._stored: list[dict[str, Any]] = []
        self._entries: list[ThreadEntry] = []
        self._positions: dict[ThreadEntry | None, int | None] = {None: None}
        self._threads: dict[str, dict[str, Any]] = {}
        self._sessions: dict[str, str] = {}
        self._calls_made = self._threads_made = 0

    def plus(self, parts: Sequence[Any]) -> "SavedThreads":
        """Raises `ValueError` unless `parts` follow on from these."""
        if not parts:
            return self
        longer = SavedThreads()
        vars(longer).update({name: copy(value) for name, value in vars(self).items()})
        longer.parts = [*self.parts, *parts]
        try:
            for part in parts:
                longer._add(part)
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"This is not a stored conversation ({error!r}).") from None
        return longer

    def after(self, store: ThreadStore, *, as_is: bool = False) -> "SavedThreads":
        """These with one more part, which brings them to the state of `store`."""
        return self.plus([self.changes(store, as_is=as_is)])

    @staticmethod
    def of(store: ThreadStore) -> "SavedThreads":
        """A whole conversation in one part. It shares the store's own entries if it can."""
        positions: dict[ThreadEntry | None, int | None] = {None: None}
        part = NO_THREADS._changes(store, positions, as_is=False)
        del part["dropped"]
        turns = [entry.pop("turn") for entry in part["entries"] if "turn" in entry]
        if turns:
            return NO_THREADS.plus([part])
        saved = SavedThreads()
        saved.parts, saved._stored, saved._positions = [part], part["entries"], positions
        saved._entries = [entry for entry in positions if entry is not None]
        saved._add_threads(part)
        return saved

    def changes(self, store: ThreadStore, *, as_is: bool = False) -> Part:
        """Unless `as_is`, it closes open tool calls, and omits what no later turn can reach."""
        return self._changes(store, dict(self._positions), as_is=as_is)

    def _changes(
        self, store: ThreadStore, positions: dict[ThreadEntry | None, int | None], *, as_is: bool
    ) -> Part:
        kept = list(store) if as_is else reachable_threads(store)
        for thread in () if as_is else kept:
            thread.abandon_calls()
            thread.settle()
        entries: list[dict[str, Any]] = []
        for thread in kept:
            for entry in reversed(_not_among(positions, thread)):
                positions[entry] = len(self._entries) + len(entries)
                entries.append(_dump_entry(entry, positions[entry.previous]))
        threads = {thread.id: _dump_thread(thread, positions[thread.last]) for thread in kept}
        sessions = {name: thread.id for name, thread in store.sessions.items()}
        return {
            "version": VERSION,
            "entries": entries,
            "threads": [each for id, each in threads.items() if each != self._threads.get(id)],
            "dropped": [id for id in self._threads if id not in threads],
            "sessions": {name: id for name, id in sessions.items() if name not in self._sessions},
            "callsMade": store.calls_made,
            "threadsMade": store.threads_made,
        }

    def whole(self) -> Part:
        """One part from which a run replays exactly as it does from all of these."""
        return {
            "version": VERSION,
            "entries": self._stored,
            "threads": list(self._threads.values()),
            "sessions": self._sessions,
            "callsMade": self._calls_made,
            "threadsMade": self._threads_made,
        }

    def threads(self) -> ThreadStore:
        """For a run to go on with. Runs share the messages, which they never change."""
        store, unsent = ThreadStore(), dict[ThreadEntry | None, ThreadEntry]()
        for id, stored in self._threads.items():
            store.threads[id] = thread = _load_thread(stored)
            if stored["last"] is not None:
                thread.last = self._entries[stored["last"]]
            # Reading an attachment does change its message, so each run gets its own.
            for entry in thread.unsent():
                if entry not in unsent:
                    unsent[entry] = entry.copy().after(unsent.get(entry.previous, entry.previous))
                thread.last = unsent[entry]
        store.sessions = {name: store.threads[id] for name, id in self._sessions.items()}
        store.calls_made, store.threads_made = self._calls_made, self._threads_made
        return store

    def _add(self, part: Part) -> None:
        if not 1 <= part["version"] <= VERSION:
            raise ValueError(
                f"The conversation has format version {part['version']}, "
                f"and this release reads up to version {VERSION}."
            )
        if "cancelled" in part:
            self._stop_waiting(part["cancelled"])
            return
        if "dropped" not in part:  # a whole conversation, which takes the place of any before
            vars(self).update(vars(SavedThreads()), parts=self.parts)
        self._add_entries(part["entries"])
        if turns := {each["turn"] for each in part["entries"] if "turn" in each}:
            self.turns |= turns
        self._add_threads(part)

    def _add_threads(self, part: Part) -> None:
        for id in part.get("dropped", ()):
            del self._threads[id]
        for stored in part["threads"]:
            thread, last = _load_thread(stored), stored["last"]
            if last is not None and not 0 <= index(last) < len(self._entries):
                raise IndexError(last)
            # Version 1 did not say, and what it kept stays.
            thread.is_id_known |= part["version"] == 1
            self._threads[thread.id] = _dump_thread(thread, last)
        self._sessions |= {name: self._threads[id]["id"] for name, id in part["sessions"].items()}
        self._calls_made = index(part["callsMade"])
        self._threads_made = index(part.get("threadsMade", len(self._threads)))

    def _add_entries(self, entries: Iterable[dict[str, Any]]) -> None:
        for stored in entries:
            message, position = stored["message"], len(self._entries)
            if not isinstance(message["role"], str):
                raise TypeError(message["role"])
            reply = stored.get("reply")
            reply = None if reply is None else ChatReply.from_json({**reply, "message": message})
            entry = ThreadEntry(message, stored.get("label", ""), reply, unread="unread" in stored)
            entry.turn = stored.get("turn")
            previous = None if stored["previous"] is None else self._entries[stored["previous"]]
            # A replay loads the very same parts, so a position tells these apart without a hash.
            if not entry.unread and (previous is None or previous.digest):
                entry.digest = f"#{position}"
            self._positions[entry] = position
            self._entries.append(entry.after(previous))
            self._stored.append(stored)

    def _stop_waiting(self, run_id: str) -> None:
        """Reword the notes which say that a run waits for approval."""
        reworded = {}
        for position, stored in enumerate(self._stored):
            if stored.get("turn", "").partition(":")[2] == run_id:
                message = stored["message"]
                if str(message.get("content")).startswith(WAITING):
                    content = _NEVER_APPROVED + message["content"].removeprefix(WAITING)
                    reworded[position] = stored | {"message": message | {"content": content}}
        first = min(reworded, default=len(self._stored))
        later = [reworded.get(at, each) for at, each in enumerate(self._stored[first:], first)]
        for entry in self._entries[first:]:
            del self._positions[entry]
        del self._stored[first:], self._entries[first:]
        self._add_entries(later)


NO_THREADS = SavedThreads()


def cancellation(run_id: str) -> Part:
    """The part which says that a run, whose turn may have joined as it paused, will not go on."""
    return {"version": VERSION, "cancelled": run_id}


def reachable_threads(store: ThreadStore) -> list[Thread]:
    """Those that `listThreads`, a session's name or an id that the program was told can lead to."""
    sessions = set(store.sessions.values())
    return [
        thread
        for thread in store
        if thread.is_id_known
        or thread in sessions
        or not (thread.hidden or (thread.for_branch and thread.length <= thread.inherited))
    ]


def _not_among(
    positions: dict[ThreadEntry | None, int | None], thread: Thread
) -> list[ThreadEntry]:
    entries = []
    for entry in thread.newest_first():
        if entry in positions:
            break
        entries.append(entry)
    return entries


def _dump_entry(entry: ThreadEntry, previous: int | None) -> dict[str, Any]:
    data: dict[str, Any] = {"previous": previous, "message": entry.message}
    if entry.label:
        data["label"] = entry.label
    if entry.unread:
        data["unread"] = True
    if entry.turn:
        data["turn"] = entry.turn
    if entry.reply is not None:
        data["reply"] = entry.reply.to_json()
        del data["reply"]["message"]
    return data


def _dump_thread(thread: Thread, last: int | None) -> dict[str, Any]:
    data: dict[str, Any] = {
        "id": thread.id,
        "last": last,
        "label": thread.label,
        "summary": thread.summary,
        "hidden": thread.hidden,
        "parentId": thread.parent_id,
        "inherited": thread.inherited,
        "forBranch": thread.for_branch,
    }
    if thread.held_by:
        data["heldBy"] = {name: thread.held_by[name] for name in ("model", "provider")}
    if thread.is_id_known:
        data["idKnown"] = True
    if thread.condensed:
        data["condensed"] = list(thread.condensed)
    return data


def _load_thread(stored: dict[str, Any]) -> Thread:
    thread = Thread(stored["id"], label=stored["label"], hidden=stored["hidden"])
    thread.summary = stored["summary"]
    thread.parent_id = stored["parentId"]
    thread.inherited = index(stored["inherited"])
    thread.for_branch = stored["forBranch"]
    thread.held_by = stored.get("heldBy", {})
    thread.is_id_known = "idKnown" in stored
    if condensed := stored.get("condensed"):
        thread.condensed = HistorySummary(*condensed)
    return thread
