"""The `thread` and `subthread` blocks."""

from types import TracebackType
from typing import Any, Self

from agency_runtime.core import Lock, Rejection, current_branch, notify
from agency_runtime.core.branch import Branch
from agency_runtime.core.callbacks import is_observed
from agency_runtime.core.signals import Transfer
from agency_runtime.core.threads import Thread, ThreadEntry
from agency_runtime.core.trips import GuardTripped
from agency_runtime.values import AgencyError, to_text, truthy

from .summaries import summarize_eagerly
from .transcripts import copies


class ThreadBlock:
    """Makes a thread the active one while the block runs. It never swallows an exception."""

    __slots__ = (
        "_branch",
        "_hidden",
        "_is_subthread",
        "_label",
        "_left",
        "_outer",
        "_resumed_id",
        "_session",
        "_summarize",
        "_thread",
        "_turn",
    )

    def __init__(
        self,
        label: object,
        hidden: object,
        summarize: object,
        *,
        session: object = None,
        resumed_id: object = None,
        is_subthread: bool = False,
    ) -> None:
        self._label = None if label is None else to_text(label)
        self._hidden = truthy(hidden)
        self._summarize = truthy(summarize)
        self._session = "" if session is None else to_text(session)
        self._resumed_id = None if resumed_id is None else to_text(resumed_id)
        self._is_subthread = is_subthread

    @property
    def messages(self) -> list[Any]:
        """A copy of the thread's messages, as they were when the block ended."""
        return copies(self._left.messages() if self._left else ())

    async def __aenter__(self) -> Self:
        self._branch = branch = current_branch()
        self._left: ThreadEntry | None = None
        if branch.thread is None and not branch.makes_hidden_thread:
            branch.active_thread()  # It throws: this scope has no threads.
        resumed = self._find(branch)
        self._thread = thread = resumed or self._create(branch)
        self._turn = None if self._is_subthread else await _take_turn(thread, branch)
        thread.settle()
        self._outer = branch.thread
        branch.open_thread(thread)
        if is_observed("onThreadStart"):
            await self._announce_start(is_resumption=resumed is not None)
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        thread = self._thread
        self._left = thread.last
        self._branch.thread = self._outer
        has_finished = error is None or isinstance(error, Exception | Rejection | Transfer)
        try:
            # A thread that is still open further out is not finished.
            if self._summarize and has_finished and thread.users == 1:
                await summarize_eagerly(thread)
        finally:
            self._release()
        if (has_finished or isinstance(error, GuardTripped)) and is_observed("onThreadEnd"):
            ending = {
                "threadId": thread.id,
                "label": thread.label,
                "eagerSummarize": self._summarize,
                "messages": self.messages,
            }
            await notify("onThreadEnd", ending)

    def _release(self) -> None:
        self._thread.users -= 1
        if self._turn is not None:
            self._turn.release()

    def _find(self, branch: Branch) -> Thread | None:
        store = branch.run.threads
        if self._resumed_id is None:
            return store.sessions.get(self._session)
        if self._session:
            raise AgencyError("A thread block takes either continue or session, not both.")
        thread = store.find(self._resumed_id)
        if thread is None:
            raise AgencyError(f"Cannot resume unknown thread id: {self._resumed_id}")
        if thread.parent_id is not None:
            raise AgencyError(
                f"Cannot resume subthread {thread.id}. "
                "Resume the parent thread and open a fresh subthread block instead."
            )
        return thread

    def _create(self, branch: Branch) -> Thread:
        store = branch.run.threads
        parent = branch.active_thread() if self._is_subthread else None
        hidden = self._hidden or (
            parent is not None and parent.hidden and not branch.run.replays_version_1
        )
        thread = store.create(parent=parent, label=self._label, hidden=hidden)
        if self._session:
            store.sessions[self._session] = thread
        return thread

    async def _announce_start(self, *, is_resumption: bool) -> None:
        thread = self._thread
        start = {
            "threadId": thread.id,
            "threadType": "subthread" if self._is_subthread else "thread",
            "parentThreadId": thread.parent_id,
            "label": thread.label,
            "isResumption": is_resumption,
        }
        try:
            await notify("onThreadStart", start)
        except BaseException:
            self._branch.thread = self._outer
            self._release()
            raise


async def _take_turn(thread: Thread, branch: Branch) -> Lock | None:
    """Waits until no other branch is in the thread. Gives the lock, or None on re-entry.

    A branch that waits for its children lends them the thread, and they take turns in it.
    """
    thread.turns = locks = thread.turns or {}
    lender: Branch | None = None
    while True:
        lock: Lock = locks.get(lender) or locks.setdefault(lender, Lock())
        if lock.owner is branch:
            return None
        if not _descends_from(branch, lock.owner):
            break
        lender = lock.owner
    await lock.acquire(f"thread {thread.id}")
    if thread.is_running_tools:
        lock.release()
        raise AgencyError(
            f"Cannot enter thread {thread.id} while its llm() call waits for a tool, since "
            "neither could ever finish. Read it with getThread, or use a handoff function."
        )
    return lock


def _descends_from(branch: Branch, ancestor: Branch | None) -> bool:
    parent = branch.parent
    while parent is not None and parent is not ancestor:
        parent = parent.parent
    return parent is not None


def thread(
    *,
    label: str | None = None,
    session: str | None = None,
    continue_: str | None = None,
    hidden: bool | None = None,
    summarize: bool | None = None,
) -> ThreadBlock:
    """A block with a conversation of its own: a new one, a `session`'s, or the one to `continue_`.

    `label` and `hidden` count only when the thread is made. With `summarize`, it is summarized as
    the block ends. Branches that enter one thread take turns, and a wait that could never end
    throws.
    """
    return ThreadBlock(label, hidden, summarize, session=session, resumed_id=continue_)


def subthread(
    *, label: str | None = None, hidden: bool | None = None, summarize: bool | None = None
) -> ThreadBlock:
    """A block whose conversation starts with the active thread's messages. Nothing flows back."""
    return ThreadBlock(label, hidden, summarize, is_subthread=True)
