"""A Python function at work, and the messages that it sends to the branch that called it."""

import asyncio
import threading
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from inspect import isawaitable, iscoroutinefunction
from types import AsyncGeneratorType
from typing import Any, Literal

import anyio

from agency_runtime.core import current_branch
from agency_runtime.core.branch import helpers_branch
from agency_runtime.core.tasks import new_scope
from agency_runtime.values import AgencyError

from .gathering import gathered, gathered_async
from .placement import is_pure, on_worker, run_helper
from .sqlite import release_connections, taking_turns

current_job: ContextVar["Job | None"] = ContextVar("agency_job", default=None)


@dataclass(slots=True)
class Message:
    kind: Literal["return", "raise", "call", "primitive", "nested", "trip", "busy", "lost"]
    value: Any = None
    target: int | str | None = None
    reply: Future[Any] | None = None
    error: BaseException | None = None


class Job:
    def __init__(self) -> None:
        self.records: list[Any] = []
        """The objects whose fields will be read again when the function ends."""
        self.is_chained = False
        """As for `gathered`."""
        self.branch = current_branch()
        self.guards = self.branch.guards
        self.nested: Any = None
        """The `NestedRuns`, once the function has started a run."""
        self.was_stopped = False
        self.primitives: list[list[Any]] = []
        """The name and arguments of each primitive that the function has used."""
        self._loop = asyncio.get_running_loop()
        self._loop_thread = threading.get_ident()
        self._messages: deque[Message] = deque()
        self._listener: asyncio.Future[None] | None = None
        self._replies: list[Future[Any]] = []
        self._scope: anyio.CancelScope | None = None
        self.is_over = False

    @property
    def has_message(self) -> bool:
        return bool(self._messages)

    def start(
        self, function: Any, arguments: list[Any], named: dict[str, Any], *, calls_back: bool
    ) -> None:
        called = partial(function, *arguments, **named)
        if iscoroutinefunction(function):
            self._in_background(lambda: self._finished(called()))
            return
        work = partial(self._gathering, called)
        # Waiting for a block on the event loop's thread would wait for ever.
        if calls_back:
            self._in_background(
                partial(on_worker, partial(taking_turns, partial(_ending_of, work)))
            )
        elif is_pure(function):
            self._run_here(work)
        else:
            given = [*arguments, *named.values(), self.branch.run.setup.context]
            self._in_background(partial(run_helper, partial(_ending_of, work), function, given))

    async def next_message(self, patience: float | None = None) -> Message:
        """The next message, or a "busy" one if there is none within `patience` seconds."""
        if not self._messages:
            self._listener = self._loop.create_future()
            alarm = self._loop.call_later(patience, self._alert) if patience else None
            try:
                await self._listener
            finally:
                if alarm is not None:
                    alarm.cancel()
        return self._messages.popleft() if self._messages else Message("busy")

    def bridge(self, number: int) -> Callable[..., Any]:
        """What Python calls in place of an Agency function. Async code awaits its result."""

        def call_back(*arguments: Any, **named: Any) -> Any:
            reply = Future[Any]()
            self.on_loop(partial(self._ask, Message("call", [[*arguments], named], number, reply)))
            return asyncio.wrap_future(reply) if self._is_on_loop else reply.result()

        return call_back

    def on_loop(self, action: Callable[[], Any]) -> Any:
        """Do something on the event loop's thread, from any thread, and give its result."""
        if self.is_over:
            raise AgencyError("The call from Agency that this belongs to is over.")
        if self._is_on_loop:
            return action()
        release_connections()
        done = Future[Any]()

        def act() -> None:
            try:
                done.set_result(self.on_loop(action))
            except Exception as error:
                done.set_exception(error)

        self._loop.call_soon_threadsafe(act)
        return done.result()

    def send(self, message: Message) -> None:
        self._messages.append(message)
        self._alert()

    def post(self, message: Message) -> None:
        """Send a message from any thread, without waiting. A call that is over replies None."""

        def deliver() -> None:
            if not self.is_over:
                (self.send if message.reply is None else self._ask)(message)
            elif message.reply is not None and not message.reply.done():
                message.reply.set_result(None)

        if self._is_on_loop or self.is_over:
            deliver()
        else:
            self._loop.call_soon_threadsafe(deliver)

    def end(self) -> None:
        """Cancel what is still running. A thread cannot be stopped, so it is left to finish."""
        self.was_stopped, self.is_over = self._scope is not None, True
        if self.nested is not None:
            self.nested.end()
        if self._scope is not None:
            self._scope.cancel()
        for reply in self._replies:
            if not reply.done():
                reply.set_exception(AgencyError("The Agency code that was called was stopped."))

    @property
    def _is_on_loop(self) -> bool:
        return threading.get_ident() == self._loop_thread

    def _ask(self, message: Message) -> None:
        assert message.reply is not None
        self._replies = [reply for reply in self._replies if not reply.done()]
        self._replies.append(message.reply)
        self.send(message)

    def _alert(self) -> None:
        if self._listener is not None and not self._listener.done():
            self._listener.set_result(None)

    def _gathering(self, work: Callable[[], Any]) -> Any:
        """A generator's body, or a query, must run where its function would have."""
        value = gathered(work(), is_chained=self.is_chained)
        if self.records:
            gathered(self.records)
        return value

    async def _finished(self, value: Any) -> Message:
        value = await value if isawaitable(value) else value
        if self.records:
            await gathered_async(self.records)
        return Message("return", await gathered_async(value, is_chained=self.is_chained))

    def _run_here(self, work: Callable[[], Any]) -> None:
        job_token, branch_token = current_job.set(self), helpers_branch.set(self.branch)
        try:
            ending = _ending_of(work)
        finally:
            current_job.reset(job_token)
            helpers_branch.reset(branch_token)
        if _is_unfinished(ending):
            self._in_background(partial(self._finished, ending.value))
        else:
            self.send(ending)

    def _in_background(self, work: Callable[[], Awaitable[Message]]) -> None:
        self._scope = new_scope()
        self.branch.run.tasks.start(self._watch, self._scope, work)

    async def _watch(
        self, scope: anyio.CancelScope, work: Callable[[], Awaitable[Message]]
    ) -> None:
        current_job.set(self)
        helpers_branch.set(self.branch)
        # Stands if the function lets a cancellation of its own escape.
        ending = Message("raise", AgencyError("The Python function was cancelled."))
        try:
            with scope:
                given = await work()
                ending = await self._finished(given.value) if _is_unfinished(given) else given
        except asyncio.CancelledError:
            if anyio.current_effective_deadline() == -float("inf"):
                raise
        except BaseException as error:
            ending = _raised(error)
        self._scope = None
        self.send(ending)


def _ending_of(work: Callable[[], Any]) -> Message:
    """An error is caught on the function's own thread, since a future cannot carry every kind."""
    try:
        return Message("return", work())
    except BaseException as error:
        return _raised(error)


def _raised(error: BaseException) -> Message:
    """Only Ctrl-C is not the function's own failure."""
    if isinstance(error, KeyboardInterrupt):
        raise error
    return Message("raise", error)


def _is_unfinished(ending: Message) -> bool:
    value = ending.value
    return ending.kind == "return" and (isawaitable(value) or type(value) is AsyncGeneratorType)
