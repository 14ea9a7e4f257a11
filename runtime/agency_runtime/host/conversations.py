"""Adding a turn to a conversation, which other turns may have added to since it began."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from agency_runtime.core.threads import HistorySummary, Thread, ThreadEntry, ThreadStore
from agency_runtime.core.verdicts import Interrupt
from agency_runtime.models.conversation import NO_THREADS, WAITING, SavedThreads, reachable_threads
from agency_runtime.stores import Conversation, RunStore, SqlStore
from agency_runtime.stores.conversations import read_conversation, write_part

from .records import sql_store

_UNFINISHED = "[This turn ended before it finished.]"
_NO_RESULT = "[The turn ended before this call's result came, so it may or may not have happened.]"


@dataclass(frozen=True, slots=True)
class Turn:
    """A run's threads, which grew from `base`."""

    base: ThreadStore
    threads: ThreadStore
    mark: str | None
    """The `Entry.turn` of its messages, if it may join more than once."""
    is_finished: bool
    waiting: Sequence[Interrupt] = ()

    def has_called_tools(self) -> bool:
        return any(
            "tool_calls" in entry.message for thread in self.threads for entry in self._own(thread)
        )

    def join(self, latest: ThreadStore) -> None:
        """Add all that it has added to `base`, in place of what it added when it last joined."""
        before = {thread.id: _chain(thread.last) for thread in latest if self._touches(thread)}
        former = self.withdraw(latest, keep_instructions=True)
        names = {thread.id: name for name, thread in self.threads.sessions.items()}
        targets: dict[str | None, Thread] = {}
        latest.calls_made = max(latest.calls_made, self.threads.calls_made)
        for thread in reachable_threads(self.threads):
            session = names.get(thread.id)
            is_old = thread.id == "t0" or thread.id in self.base.threads
            if is_old and (found := latest.threads.get(thread.id)):
                target = found
            elif thread.id == "t0":
                target = latest.root()
            elif is_old and thread.length == self._skipped(thread):
                continue  # another turn has withdrawn it
            else:
                target = latest.sessions.get(session or "") or _adopt(latest, thread, former)
            if session is not None:
                latest.sessions[session] = target
            targets[thread.id] = target
            parent = targets.get(thread.parent_id)
            if parent is not None and thread.id not in self.base.threads:
                target.parent_id = parent.id
            old = before.get(target.id) or _chain(target.last)
            self._add(thread, target, old, latest)
            # Messages that are stored already are not stored again.
            for stored in (_chain(parent.last) if parent else (), old):
                _share_start(target, stored)
        latest.threads_made = max(latest.threads_made, self.threads.threads_made)

    def withdraw(self, latest: ThreadStore, *, keep_instructions: bool = False) -> set[str]:
        """Take out what it added when it last joined. Gives the ids of the threads that go."""
        gone = set()
        for thread in filter(self._touches, list(latest)):
            old = _chain(thread.last)
            is_shared = thread.id in self.base.threads or thread in latest.sessions.values()
            own = old[thread.inherited :]
            if thread.id != "t0" and not is_shared and all(e.turn == self.mark for e in own):
                gone.add(latest.threads.pop(thread.id).id)
                continue
            # A turn that came after it may rely on its instructions.
            keeps = keep_instructions or old[-1].turn != self.mark
            kept = old[: thread.inherited]
            kept += [e for e in own if e.turn != self.mark or (keeps and _is_instruction(e))]
            _relink(thread, None, kept)
            thread.summary, thread.condensed = None, _still_true(thread.condensed, old, kept)
        return gone

    def _touches(self, thread: Thread) -> bool:
        """What a subthread inherited stays as it found it."""
        own = islice(thread.newest_first(), max(0, thread.length - thread.inherited))
        return self.mark is not None and any(entry.turn == self.mark for entry in own)

    def _skipped(self, thread: Thread) -> int:
        began = self.base.threads.get(thread.id)
        return min(began.length if began else thread.inherited, thread.length)

    def _own(self, thread: Thread) -> Iterable[ThreadEntry]:
        return islice(thread.newest_first(), thread.length - self._skipped(thread))

    def _add(
        self, thread: Thread, target: Thread, old: list[ThreadEntry], latest: ThreadStore
    ) -> None:
        mine, skipped = _chain(thread.last), self._skipped(thread)

        def marked(first: int) -> list[ThreadEntry]:
            added = [entry.copy() for entry in mine[first:]] + self._notes(thread)
            for entry in added:
                entry.turn = self.mark
            return added

        earlier = _chain(target.last)
        others = [entry for entry in earlier if self.mark is None or entry.turn != self.mark]
        began = self.base.threads.get(thread.id)
        if _same_messages(others, _chain(began.last) if began else ()):
            # A run that joins at every pause adds only what is new since the last.
            same = _count_alike(mine, old)
            kept = old[:same] if same > skipped else mine[:skipped]
            _relink(target, kept[-1] if kept else None, marked(len(kept)))
            target.summary, target.condensed = thread.summary, thread.condensed
        elif added := marked(skipped):
            _relink(target, target.last, _fitted(added, earlier, latest))
            target.summary = None
            target.condensed = _still_true(thread.condensed, mine, earlier) or target.condensed
        if len(mine) > skipped:
            target.held_by = thread.held_by or target.held_by
        target.is_id_known |= thread.is_id_known

    def _notes(self, thread: Thread) -> list[ThreadEntry]:
        """What closes the thread, if the turn is not finished, and tells a later one why."""
        last = next(iter(self._own(thread)), None)
        is_open = last is not None and (last.message["role"] == "tool" or bool(thread.unanswered))
        is_main = thread.id == "t0" and (
            self.waiting or (last is not None and last.message["role"] == "user")
        )
        if not (thread.unanswered if self.is_finished else is_open or is_main):
            return []
        asked = "; ".join(f"{each.message} ({each.effect})" for each in self.waiting)
        result, reply = (f"{WAITING}{asked}]",) * 2 if asked else (_NO_RESULT, _UNFINISHED)
        messages = [
            *({"role": "tool", "tool_call_id": id, "content": result} for id in thread.unanswered),
            {"role": "assistant", "content": reply},
        ]
        return [ThreadEntry(message) for message in messages]


@dataclass(frozen=True, slots=True)
class StoredConversation:
    store: RunStore
    id: str
    keys: Mapping[str, str] = field(repr=False)

    async def begin(self, given: SavedThreads, replaces: bool) -> SavedThreads:
        """What a run starts from. `given` seeds a new conversation, or `replaces` its messages."""
        latest, version = await self._read()
        if not given.parts or (latest.parts and not replaces):
            return latest
        if not (isinstance(self.store, SqlStore) or latest.parts):
            return given
        store = sql_store(self.store, "Replacing a conversation's messages")
        threads = given.threads()
        if latest.parts:
            _replace_main_thread(threads := latest.threads(), given.threads())
        is_saved = await store.extend(self._as_saved(latest, version, threads))
        return await self.begin(NO_THREADS if is_saved else given, replaces)

    async def with_turn(
        self, turn: Turn, base: SavedThreads, *, is_final: bool
    ) -> Conversation | None:
        """What to save, if anything: `turn`, after any that has joined since it began."""
        latest, version = await self._read()
        has_joined = turn.mark in latest.turns
        if is_final and not has_joined:
            turn = replace(turn, mark=None)
        joined = (latest if latest.parts else base).threads()
        if turn.is_finished or turn.waiting or turn.has_called_tools():
            turn.join(joined)
        elif has_joined:
            turn.withdraw(joined)
        else:
            return None
        return self._as_saved(latest, version, joined)

    async def _read(self) -> tuple[SavedThreads, int]:
        if isinstance(self.store, SqlStore):
            saved = await self.store.threads(self.id, self.keys)
            return saved, len(saved.parts)
        found = await self.store.conversation(self.id)
        if found is None:
            return NO_THREADS, 0
        return read_conversation(found.text, self.keys), found.version

    def _as_saved(self, latest: SavedThreads, version: int, threads: ThreadStore) -> Conversation:
        if isinstance(self.store, SqlStore):
            # The id tells it from a like part of a deleted conversation that had the same name.
            part = latest.changes(threads) | {"id": secrets.token_hex(4)}
        else:
            part = NO_THREADS.after(threads).whole()
        return Conversation(self.id, write_part(part, self.keys), version)


def _replace_main_thread(latest: ThreadStore, given: ThreadStore) -> None:
    """Make the main thread hold the messages of another, keeping what is known of the same ones."""
    thread, new = latest.root(), _chain(given.root().last)
    latest.calls_made = max(latest.calls_made, given.calls_made)
    old = _chain(thread.last)
    same = _count_alike(old, new)
    _relink(thread, old[same - 1] if same else None, new[same:])
    thread.summary, thread.condensed = None, _still_true(thread.condensed, old, new)


def _fitted(
    added: Sequence[ThreadEntry], earlier: Sequence[ThreadEntry], store: ThreadStore
) -> list[ThreadEntry]:
    # Two first turns each open with the same instructions.
    instructions = [entry.message for entry in earlier if _is_instruction(entry)]
    # Both may also have numbered their own tool calls alike, which a provider would refuse.
    used_ids = {call["id"] for entry in earlier for call in entry.message.get("tool_calls") or ()}
    new_ids = defaultdict[str, str](store.new_call_id)

    def renamed(holder: dict[str, Any], key: str) -> dict[str, Any]:
        return holder | {key: new_ids[holder[key]]} if holder.get(key) in used_ids else holder

    fitted = [entry for entry in added if entry.message not in instructions]
    for entry in fitted:
        entry.message = renamed(entry.message, "tool_call_id")
        if calls := entry.message.get("tool_calls"):
            entry.message = entry.message | {"tool_calls": [renamed(call, "id") for call in calls]}
    return fitted


def _adopt(store: ThreadStore, thread: Thread, former: set[str]) -> Thread:
    """It keeps its id, which the program may know, unless another turn has taken that."""
    number = int(thread.id[1:])
    if thread.id not in former:
        number = max(number, store.threads_made)
    adopted = Thread(f"t{number}", label=thread.label, hidden=thread.hidden)
    adopted.parent_id = thread.parent_id
    adopted.inherited, adopted.for_branch = thread.inherited, thread.for_branch
    store.threads[adopted.id] = adopted
    store.threads_made = max(store.threads_made, number + 1)
    adopted.held_by = thread.held_by
    return adopted


def _chain(last: ThreadEntry | None) -> list[ThreadEntry]:
    entries = []
    while last is not None:
        entries.append(last)
        last = last.previous
    return entries[::-1]


def _relink(thread: Thread, last: ThreadEntry | None, entries: Iterable[ThreadEntry]) -> None:
    for entry in entries:
        last = entry if entry.previous is last else entry.copy().after(last)
    thread.last = last


def _share_start(thread: Thread, stored: Sequence[ThreadEntry]) -> None:
    entries, same = _chain(thread.last), 0
    for entry, other in zip(entries, stored, strict=False):
        if entry is not other and (entry.message, entry.turn) != (other.message, other.turn):
            break
        same += 1
    if same:
        _relink(thread, stored[same - 1], entries[same:])


def _count_alike(first: Sequence[ThreadEntry], second: Sequence[ThreadEntry]) -> int:
    def said(entry: ThreadEntry) -> list[Any]:
        return [entry.message.get(key) for key in ("role", "content", "tool_calls", "tool_call_id")]

    pairs = enumerate(zip(first, second, strict=False))
    unlike = (at for at, (a, b) in pairs if a.message != b.message and said(a) != said(b))
    return next(unlike, min(len(first), len(second)))


def _same_messages(first: Sequence[ThreadEntry], second: Sequence[ThreadEntry]) -> bool:
    return len(first) == len(second) == _count_alike(first, second)


def _still_true(
    condensed: HistorySummary | None, old: Sequence[ThreadEntry], new: Sequence[ThreadEntry]
) -> HistorySummary | None:
    return condensed if condensed and condensed.covers <= _count_alike(old, new) else None


def _is_instruction(entry: ThreadEntry) -> bool:
    return bool(entry.message["role"] == "system")
