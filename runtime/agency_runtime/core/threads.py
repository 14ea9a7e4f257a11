"""Message threads. A history is a chain of entries, so a subthread shares its parent's."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from agency_runtime.providers import ChatReply
from agency_runtime.providers.request import Message


class Repair(NamedTuple):
    """The texts that close a round of tool calls which will never finish."""

    result: str
    reply: str


_INTERRUPTED = Repair(
    "[Tool call interrupted; the turn was never resumed.]",
    "[The previous turn was interrupted before it finished.]",
)
_CANCELLED = Repair("[Tool call cancelled before completion.]", "[Response cancelled.]")

_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


class HistorySummary(NamedTuple):
    """A summary that can stand for the oldest `covers` messages of a thread in a request."""

    covers: int
    text: str
    windows: dict[str, int]
    """By model, how many tokens to keep to, where its server has refused more."""


class ThreadEntry:
    """One message, with what is known about it but never sent to a model."""

    __slots__ = (
        "digest",
        "label",
        "length",
        "message",
        "previous",
        "reply",
        "tokens",
        "turn",
        "unread",
    )

    def __init__(
        self,
        message: Message,
        label: str = "",
        reply: ChatReply | None = None,
        *,
        unread: bool = False,
    ) -> None:
        self.message = message
        self.label = label
        self.reply = reply
        self.unread = unread
        """Whether the message names attachments that have yet to be read."""
        self.turn: str | None = None
        """The run that added it to a stored conversation before it was over, and may replace it."""
        self.previous: ThreadEntry | None = None
        self.length = 1
        self.tokens = 0
        """About how many the history up to here holds, once that has been asked."""
        self.digest: str | None = None
        """Set once it has been sent. A version 1 replay needs the hash of the history to here."""

    def after(self, previous: "ThreadEntry | None") -> "ThreadEntry":
        """Links this new entry to the end of a history."""
        self.previous = previous
        self.length = previous.length + 1 if previous else 1
        return self

    def messages(self) -> list[Message]:
        """The history that ends here, oldest first."""
        messages = []
        entry: ThreadEntry | None = self
        while entry is not None:
            messages.append(entry.message)
            entry = entry.previous
        messages.reverse()
        return messages

    def copy(self) -> "ThreadEntry":
        """The same message, linked to no history."""
        copied = ThreadEntry(self.message, self.label, self.reply, unread=self.unread)
        copied.turn = self.turn
        return copied


class Thread:
    """A conversation that is never left in a form that a provider would refuse.

    While tool calls wait for their results, other messages are held back until the last result.
    Calls that were abandoned are answered before the thread is next used.
    """

    __slots__ = (
        "_held",
        "_repair",
        "condensed",
        "for_branch",
        "held_by",
        "hidden",
        "id",
        "inherited",
        "is_id_known",
        "label",
        "last",
        "parent_id",
        "summary",
        "turns",
        "unanswered",
        "users",
    )

    def __init__(
        self,
        id: str = "",
        parent: "Thread | None" = None,
        *,
        label: str | None = None,
        hidden: bool = False,
    ) -> None:
        self.id = id
        self.label = label
        self.hidden = hidden
        self.parent_id = parent.id if parent else None
        self.last: ThreadEntry | None = parent._settled_history() if parent else None
        self.inherited = self.length
        self.summary: str | None = None
        self.held_by: dict[str, Any] = parent.held_by if parent else {}
        """The options that reach the model which it was last sent to, by their Agency names."""
        condensed = parent.condensed if parent else None
        self.condensed: HistorySummary | None = (
            condensed if condensed and condensed.covers <= self.length else None
        )
        self.is_id_known = False
        """Whether the program was told its id, by which a later turn can reach it though hidden."""
        self.for_branch = False
        """Whether a fork, a race or `parallel` made it, rather than a block."""
        self.users = 0
        """How many blocks and branches have it open."""
        self.turns: dict[Any, Any] | None = None
        """The locks by which branches take turns in it."""
        self.unanswered: tuple[str, ...] = ()
        self._held: tuple[ThreadEntry, ...] = ()
        self._repair: Repair | None = None

    @property
    def length(self) -> int:
        return self.last.length if self.last else 0

    @property
    def is_running_tools(self) -> bool:
        return bool(self.unanswered) and self._repair is None

    def newest_first(self) -> Iterator[ThreadEntry]:
        entry = self.last
        while entry is not None:
            yield entry
            entry = entry.previous

    def messages(self) -> list[Message]:
        """The history, oldest first. The messages are shared, and must not be changed."""
        return self.last.messages() if self.last else []

    def add(self, entry: ThreadEntry) -> None:
        """Appends a message other than a tool's result."""
        if self.unanswered:
            self.settle()
            if self.unanswered:
                self._held += (entry,)
                return
        self.last = entry.after(self.last)
        if calls := entry.message.get("tool_calls"):
            self.unanswered = tuple(call["id"] for call in calls)

    def add_finished_call(self, call: ThreadEntry, result: str) -> None:
        """Appends an assistant message that makes one tool call, and the call's result."""
        self.settle()
        answer = _tool_result(call.message["tool_calls"][0]["id"], result, call.label)
        if self.unanswered:
            self._held += (call, answer)
        else:
            self.last = answer.after(call.after(self.last))

    def answer(self, call_id: str, result: str) -> None:
        """Appends the result of an unanswered tool call."""
        self.last = _tool_result(call_id, result).after(self.last)
        self.unanswered = tuple(each for each in self.unanswered if each != call_id)
        if not self.unanswered and self._repair is None:
            self._release_held()

    def abandon_calls(self, *, cancelled: bool = False) -> None:
        """Records that the unanswered calls, if any, were interrupted or `cancelled`."""
        if self.is_running_tools:
            self._repair = _CANCELLED if cancelled else _INTERRUPTED

    def settle(self) -> None:
        """Answers the calls that were abandoned."""
        if self._repair is None:
            return
        for call_id in self.unanswered:
            self.answer(call_id, self._repair.result)
        self.last = ThreadEntry({"role": "assistant", "content": self._repair.reply}).after(
            self.last
        )
        self._repair = None
        self._release_held()

    def remove_system_messages(self, start: int) -> None:
        """Removes the system messages that follow the first `start` messages."""
        later = []
        while self.last is not None and self.last.length > start:
            later.append(self.last)
            self.last = self.last.previous
        for entry in reversed(later):
            if entry.message["role"] != "system":
                kept = entry if entry.previous is self.last else entry.copy().after(self.last)
                self.last = kept
            elif self.condensed and self.length < self.condensed.covers:
                self.condensed = self.condensed._replace(covers=self.condensed.covers - 1)

    def unsent(self) -> list[ThreadEntry]:
        """The entries that no request has carried yet, oldest first."""
        entries = []
        entry = self.last
        while entry is not None and entry.digest is None:
            entries.append(entry)
            entry = entry.previous
        entries.reverse()
        return entries

    def digest(self, hash_text: Callable[[str], str]) -> str:
        """A hash of the whole history, by which version 1 knew a request."""
        for entry in self.unsent():
            entry.digest = hash_text(_digest_at(entry.previous) + _encode(entry.message))
        return _digest_at(self.last)

    def mark_sent(self) -> None:
        for entry in self.unsent():
            entry.digest = "sent"

    def _release_held(self) -> None:
        for entry in self._held:
            self.last = entry.after(self.last)
        self._held = ()

    def _settled_history(self) -> ThreadEntry | None:
        """The history without the round of tool calls that is under way, if there is one."""
        self.settle()
        if not self.unanswered:
            return self.last
        return next(e for e in self.newest_first() if e.message["role"] != "tool").previous


def _tool_result(call_id: str, result: str, label: str = "") -> ThreadEntry:
    return ThreadEntry({"role": "tool", "tool_call_id": call_id, "content": result}, label)


def _digest_at(entry: ThreadEntry | None) -> str:
    return (entry and entry.digest) or ""


class ThreadStore:
    """Every thread of a run, in order of creation, and the sessions that name them."""

    __slots__ = ("calls_made", "sessions", "threads", "threads_made")

    def __init__(self) -> None:
        self.threads: dict[str, Thread] = {}
        self.sessions: dict[str, Thread] = {}
        self.calls_made = 0
        self.threads_made = 0

    def __iter__(self) -> Iterator[Thread]:
        return iter(self.threads.values())

    def create(
        self, parent: Thread | None = None, *, label: str | None = None, hidden: bool = False
    ) -> Thread:
        """A new thread, or with a `parent` a subthread that starts with its messages."""
        thread = Thread(f"t{self.threads_made}", parent, label=label, hidden=hidden)
        self.threads[thread.id] = thread
        self.threads_made += 1
        return thread

    def root(self) -> Thread:
        """The thread `t0`, which is made on first use."""
        return self.threads.get("t0") or self.create()

    def find(self, id: str) -> Thread | None:
        """The thread with this id, in which the `t` is optional."""
        return self.threads.get(id) or self.threads.get(f"t{id}")

    def new_call_id(self) -> str:
        """An id for a tool call that no model made: nine letters and digits suit every provider."""
        self.calls_made += 1
        return f"own{self.calls_made:06}"

    def note_call_id(self, id: str) -> None:
        """Hear of an id from elsewhere, which `new_call_id` must not give again."""
        if len(id) == 9 and id.startswith("own") and id[3:].isdecimal():
            self.calls_made = max(self.calls_made, int(id[3:]))
