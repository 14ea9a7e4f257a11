"""Running a child, from the parent's side.

A child only computes. Whatever else it wants is a call, which the parent makes in a branch of its
own run, so that handlers, guards, locks and the journal apply as they do to any code.

Each message from the child is an effect, and carries what the child has added to its own journal.
A replay therefore needs no process. If it ends while the child was under way, a new process is
given that journal and the replies so far. Calls have ids, so that none is made twice.
The messages are therefore part of the checkpoint format.
"""

import asyncio
import math
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import asdict, astuple, dataclass, field, replace
from functools import partial
from typing import Any, cast

from agency_runtime.core import (
    InterruptInfo,
    Lock,
    Rejection,
    current_branch,
    effect,
    error_text,
    notify,
    propagate,
    reject,
    write_output,
)
from agency_runtime.core.branch import Branch, branch_variable
from agency_runtime.core.branches import Branches
from agency_runtime.core.callbacks import EVENTS, FUNCTION_EVENTS, is_observed, tell_host
from agency_runtime.core.frames import Callback
from agency_runtime.core.interrupts import ask_handlers, ask_host, is_inside_handler
from agency_runtime.core.meters import Guard, Handler, Timer
from agency_runtime.core.signals import BranchCancelled, Unwind
from agency_runtime.models.keys import hide_keys
from agency_runtime.values import AgencyError, Failure, Result, Success, to_text

from . import requests
from .channel import as_bytes
from .limits import Limits, exceeded, within
from .processes import CHILD, Process, take_process
from .trust import is_action
from .wire import pack, pack_event, unpack

Block = Callable[[], Awaitable[Any]]
Served = Callable[[dict[str, Any], Block], Awaitable[Any]]
"""A function for a child. It gets the arguments, and a way to run the child's block."""

_MOST_DESCENDANTS = 16
_RUN_EVENTS = frozenset({"onAgentStart", "onAgentEnd"})

_enclosing = ContextVar[tuple["_Call", ...]]("agency_child_calls", default=())
"""The calls of children that this code runs for, outermost first."""


@dataclass(frozen=True, slots=True)
class ChildProgram:
    """`code` gives what `agencyc.worker` compiled. A replay has no need of it."""

    id: str
    code: Callable[[], Awaitable[str]]
    has_python: bool = False
    """True only of a splice's generator, in a project that allows it."""


@dataclass(frozen=True, slots=True)
class Grants:
    """What a child may ask of its parent."""

    functions: Mapping[str, Served] = field(default_factory=dict)
    calls_models: bool = True
    approves: bool = False
    """Whether its own handlers can approve an action. They can always reject one."""


def child_depth() -> int:
    """How many children this code is running for."""
    return len(_enclosing.get())


async def run_child(
    program: ChildProgram, node: str, arguments: dict[str, Any], limits: Limits, grants: Grants
) -> Result[Any]:
    """The node's value, even if that is a failure. A failure if the child could not give one."""
    outer = [call.child for call in _enclosing.get()]
    deepest = min([limits.depth, *(each.limits.depth for each in outer)])
    if len(outer) >= deepest:
        return exceeded("depth", deepest)
    if outer and outer[0].descendants >= _MOST_DESCENDANTS:
        return exceeded("children", _MOST_DESCENDANTS)
    if outer:  # A child can give its own no more than it has.
        above = outer[-1]
        grants = replace(grants, approves=grants.approves and above.grants.approves)
        most = {
            name: min(getattr(limits, name), getattr(above.limits, name))
            for name in ("memory", "ipc_payload", "stdout")
        }
        limits = replace(limits, **most)
    child = _Child(program, node, pack(arguments), limits, grants)
    first = outer[0] if outer else child
    first.descendants += 1
    try:
        result: Result[Any] = await within(child.run, cost=limits.cost, time=limits.wall_clock)
    finally:
        first.descendants -= 1
        child.kill()
    return result


class _Child:
    def __init__(
        self, program: ChildProgram, node: str, arguments: Any, limits: Limits, grants: Grants
    ) -> None:
        self.limits, self.grants = limits, grants
        self.descendants = 0
        """For a child of the application's own code: it, and those running beneath it."""
        self._program, self._node, self._arguments = program, node, arguments
        self._process: Process | None = None
        self._progress: dict[str, Any] = {"entries": [], "restores": 0, "told": 0}
        self._replies: dict[str, Any] = {}
        self._seen: set[str] = set()
        self._calls: dict[str, _Call] = {}
        self._stand_ins: dict[int, Branch] = {}
        self._written = self._exchanged = 0
        self._is_waiting = False
        self._ending: Result[Any] | BaseException | None = None

    async def run(self) -> Result[Any]:
        # In a branch of its own, so that one cancellation stops it and all of its calls.
        with suppress(BranchCancelled):
            async with Branches(shared=True, threads="hidden") as branches:
                self._branch = branches.start(self._follow).branch
        current_branch().raise_if_cancelled()
        if isinstance(self._ending, BaseException):
            raise self._ending
        assert self._ending is not None
        return self._ending

    def end(self, ending: Result[Any] | BaseException) -> None:
        self._ending = self._ending or ending
        self.kill()
        self._branch.cancel()

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()

    def reply(self, call_id: str, reply: dict[str, Any]) -> None:
        """Give the child what a call has come to, in that call's branch."""
        payload = as_bytes({"id": call_id, "reply": reply})
        if len(payload) > self.limits.ipc_payload:
            self.end(exceeded("ipc_payload", self.limits.ipc_payload))
        if self._ending is not None:
            return
        self._replies[call_id] = reply
        if self._process is not None:
            self._process.channel.send(payload)
        self._share_time(current_branch())
        if self._is_waiting:
            self._branch.stop_waiting()

    def _share_time(self, caller: Branch) -> None:
        """The child is charged what its call took, which leaves out any wait for a person."""
        branch = self._branch
        caller.count_time()
        branch.forgive_time() if self._is_waiting else branch.count_time()
        for guard, own in list(branch.timers.items()):
            if (timer := caller.timers.get(guard)) is None:
                del branch.timers[guard]
            else:
                own.spent, own.limit = max(own.spent, timer.spent), max(own.limit, timer.limit)

    async def _follow(self) -> None:
        timers, own = self._branch.timers, {}
        try:
            async with Branches(shared=True, threads="hidden") as calls:
                try:
                    await self._listen(calls)
                finally:
                    own = dict(timers)
        finally:
            # A join charges only what its longest branch took, but this branch has worked too.
            for guard, timer in timers.items():
                timer.spent = max(timer.spent, own[guard].spent)

    async def _listen(self, calls: Branches) -> None:
        message: dict[str, Any] = {"start": True}
        while True:
            if "start" in message:
                identity = [self._program.id, self._node, self._arguments]
                await effect("child start", identity, self._start, repeatable=True, free=True)
            message = await effect(
                "child", None, self._receive, repeatable=True, on_timer="repeat", frozen=True
            )
            await self._handle(message, calls)
            awaited = message.get("awaits")
            if awaited and self._replies.keys().isdisjoint(awaited):
                # With no effect in flight, the run can pause if the calls do.
                self._is_waiting = True
                await _wait()
                self._is_waiting = False

    async def _start(self) -> None:
        code = await self._program.code()
        self._process = await take_process(CHILD)
        setup = self._branch.run.setup
        start = {
            "code": code,
            "hasPython": self._program.has_python,
            "node": self._node,
            "arguments": self._arguments,
            "limits": asdict(self.limits),
            "events": [event for event in sorted(EVENTS) if self._is_heard(event)],
            "models": requests.settings_for_child(),
            "callDepth": setup.max_call_depth,
            "maxRestores": setup.max_restores,
            "replies": self._replies,
            **self._progress,
        }
        self._process.channel.send(as_bytes(start))

    def _is_heard(self, event: str) -> bool:
        if event in _RUN_EVENTS:  # To the host, a child is no run of its own.
            return any(each.event == event for each in self._branch.callbacks)
        return is_observed(event)

    async def _receive(self) -> dict[str, Any]:
        if self._process is None:
            return {"start": True}
        channel = self._process.channel
        before = channel.received_bytes
        await asyncio.sleep(0)  # A child that never stops talking must not stall the event loop.
        try:
            while "model" in (message := await channel.receive()):
                channel.send(as_bytes({"model": requests.info_for_child(*message["model"])}))
        except EOFError:
            return {"end": {"error": "The child process ended unexpectedly."}}
        return {**message, "size": channel.received_bytes - before}

    async def _handle(self, message: dict[str, Any], calls: Branches) -> None:
        if "entries" in message:
            progress = self._progress
            if message["restores"] != progress["restores"]:
                progress["entries"] = []
            progress["entries"] += message["entries"]
            progress.update(restores=message["restores"], told=message["told"])
        # This run's journal holds all of it, so it counts as the child's memory.
        self._exchanged += message.get("size", 0)
        if self._exchanged > self.limits.memory:
            self.end(exceeded("memory", self.limits.memory))
        for kind, *details in message.get("items", ()):
            self._branch.raise_if_cancelled()
            if kind == "event":
                await self._tell(*details)
            elif kind in ("stdout", "stderr"):
                await self._write(kind, *details)
            elif kind == "cancel":
                if (call := self._calls.get(details[0])) is not None:
                    call.branch.cancel()
            elif details[0] not in self._seen:
                self._seen.add(details[0])
                if kind == "call":
                    call = self._calls[details[0]] = _Call(self, details[0])
                    call.branch = calls.start(self._serve, call, *details).branch
                elif (call := self._calls.get(details[1])) is not None:
                    call.resume(details[0], details[2])
        if (end := message.get("end")) is not None:
            self.end(self._read_end(end))
        self._branch.raise_if_cancelled()

    def _read_end(self, end: dict[str, Any]) -> Result[Any]:
        if "limit" in end:
            return exceeded(*end["limit"])
        return Failure(to_text(end["error"])) if "error" in end else Success(unpack(end["value"]))

    async def _write(self, stream: str, text: str) -> None:
        room, encoded = self.limits.stdout - self._written, text.encode(errors="replace")
        self._written += len(encoded)
        text = encoded[:room].decode(errors="ignore")
        if stream == "stdout":
            await write_output(text)
        else:
            write = partial(sys.stderr.write, text)
            await effect("stderr", text, write, keep_turn=True, repeatable=True)
        if len(encoded) > room:
            self.end(exceeded("stdout", self.limits.stdout))

    async def _tell(self, event: str, packed: Any, number: int) -> None:
        data, own = unpack(packed), self._branch
        if event == "onAgentStart":
            data["cancel"] = self._cancel
        await notify(event, data, to_host=False)
        if event not in _RUN_EVENTS:
            # A trace tells what overlaps apart by its branch, so the child's have stand-ins.
            if number and number not in self._stand_ins:
                self._stand_ins[number] = Branch(own.run, own.globals, own)
            token = branch_variable.set(self._stand_ins.get(number, own))
            try:
                await tell_host(event, data)
            finally:
                branch_variable.reset(token)

    def _cancel(self, reason: object = None) -> None:
        because = "" if reason is None else f": {to_text(reason)}"
        self.end(Failure(f"The child program was cancelled{because}"))

    async def _serve(self, call: "_Call", call_id: str, asked: dict[str, Any]) -> None:
        token = _enclosing.set((*_enclosing.get(), call))
        try:
            await call.serve(asked)
        except BranchCancelled:
            pass
        except (Exception, Unwind) as error:
            self.end(error)
        finally:
            _enclosing.reset(token)
            del self._calls[call_id]


class _Call:
    """One call of a child's. Before its reply, it can put questions to the branch that waits."""

    branch: Branch

    def __init__(self, child: _Child, call_id: str) -> None:
        self.child = child
        self._id: str | None = call_id
        """What the child awaits a reply to. None while it works on a question."""
        self._answer: Any = None
        self._speaking = Lock()
        self._clock = Guard(None, None)
        """It never trips. Its timer measures the call, for the child's own time guards."""
        self._timed = 0
        self._reported = len(current_branch().run.charged)

    async def serve(self, asked: dict[str, Any]) -> None:
        branch = self.branch
        branch.pause_ban = branch.pause_ban or asked["pauseBan"]
        relays = [
            Callback(event, partial(self._relay_event, event), sys.maxsize)
            for event in asked["events"]
            if event not in FUNCTION_EVENTS
        ]
        branch.callbacks = (*relays, *branch.callbacks)
        branch.guards = (*branch.guards, self._clock)
        branch.timers[self._clock] = Timer(math.inf)

        async def perform() -> dict[str, Any]:
            arguments = unpack(asked["arguments"], keeps_code=asked["name"] == "library")
            return {"value": _without_keys(pack(await self._perform(asked["name"], arguments)))}

        try:
            time = asked["time"]
            reply = await (perform() if time is None else within(perform, cost=None, time=time))
            reply = {"late": True} if isinstance(reply, Failure) else reply
        except Rejection as rejection:
            reply = {"rejected": rejection.reason}
        except Exception as error:
            reply = {"error": hide_keys(error_text(error))}
        await self._say(reply, is_last=True)

    async def _perform(self, name: str, arguments: dict[str, Any]) -> Any:
        branch, grants = self.branch, self.child.grants
        if name in ("hear", "ask"):
            info = cast(InterruptInfo, arguments)
            verdict = await _decide(branch, info, by_host=name == "ask")
            # Such as `setEnv`, which runs in the child and changes what its commands do.
            return verdict or (propagate() if is_action(info) and not grants.approves else None)
        branch.handlers = (*branch.handlers, Handler(self._relay_interrupt, branch.guards))
        if name == "llm" and grants.calls_models:
            answer = await requests.send(arguments)
            for outer in reversed(_enclosing.get()[:-1]):
                await outer._say({"question": "budget"})
            return answer
        if name == "attach" and grants.calls_models:
            return await requests.attach(arguments)
        if name not in grants.functions:
            raise AgencyError(f"This child program cannot use {name}.")
        return await grants.functions[name](arguments, partial(self._say, {"question": "block"}))

    async def _relay_interrupt(self, info: InterruptInfo) -> Any:
        question = {"question": "interrupt", "data": _without_keys(pack_event(info))}
        verdict = await self._say(question)
        if isinstance(verdict, dict) and verdict.get("type") == "approve":
            counts = self.child.grants.approves or info["effect"] == "std::run"
            return verdict if counts else None
        return verdict

    async def _relay_event(self, event: str, data: Any) -> None:
        await self._say({"question": event, "data": _without_keys(pack_event(data))})

    async def _say(self, reply: dict[str, Any], *, is_last: bool = False) -> Any:
        """Reply, with what has been spent. If that is a question, give the child's answer."""
        await self._speaking.acquire("a child program")
        try:
            while self._id is None:  # The branch that put the last question was cancelled.
                await _wait()
            call_id, self._id = self._id, None
            self.child.reply(call_id, {**reply, "spent": self._spent(), "took": self._took()})
            while self._id is None and not is_last:
                await _wait()
            return None if is_last else unpack(self._answer)
        finally:
            self._speaking.release()

    def resume(self, call_id: str, answer: Any) -> None:
        self._id, self._answer = call_id, answer
        if (speaker := self._speaking.owner) is not None:
            speaker.forgive_time()
            speaker.stop_waiting()

    def _took(self) -> int:
        """The working time since the last reply."""
        if current_branch() is not self.branch:  # It is counted when the branches join.
            return 0
        self.branch.count_time()
        before, self._timed = self._timed, self.branch.timers[self._clock].spent
        return self._timed - before

    def _spent(self) -> list[tuple[Any, ...]]:
        """The charges of this call's branch and those beneath it, since the last time."""
        run, own = self.branch.run, self.branch.id

        def is_own(branch: int) -> bool:
            while branch > own:
                branch = run.spawns[branch][0]
            return branch == own

        new, self._reported = run.charged[self._reported :], len(run.charged)
        return [astuple(charge) for branch, _, charge in new if is_own(branch)]


async def _decide(branch: Branch, info: InterruptInfo, *, by_host: bool) -> Any:
    """The verdict on an interrupt that a child's own code raised."""
    if by_host:
        if is_inside_handler(branch):
            return reject("Cannot ask the user from inside a handler function.")
        return await ask_host(branch, info)
    return (await ask_handlers(branch, info, branch.handlers)).verdict


def _without_keys(data: Any) -> Any:
    if isinstance(data, list):
        return [_without_keys(each) for each in data]
    if isinstance(data, dict):
        return {key: _without_keys(each) for key, each in data.items()}
    return hide_keys(data) if isinstance(data, str) and len(data) > 7 else data


async def _wait() -> None:
    """Give up the turn until another branch has this one `stop_waiting`."""
    branch = current_branch()
    branch.raise_if_cancelled()
    turns = branch.run.turns
    turn = turns.new_turn()
    branch.break_wait = lambda: turns.wake(turn)
    branch.count_time()
    turns.release()
    await turn
    branch.raise_if_cancelled()
