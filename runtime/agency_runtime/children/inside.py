"""Running a child, from its own side. `parent.py` explains the exchange."""

import asyncio
import os
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import fields
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NoReturn

from agency_runtime.core import (
    InterruptInfo,
    Rejection,
    Verdict,
    current_branch,
    current_run,
    effect,
    error_text,
    notify,
)
from agency_runtime.core.branch import Branch
from agency_runtime.core.clock import Clock
from agency_runtime.core.effects import OnTimer
from agency_runtime.core.execution import Outcome, execute
from agency_runtime.core.interrupts import ask_handlers
from agency_runtime.core.journal import OUTPUT, JournalEntry
from agency_runtime.core.ledger import Charge
from agency_runtime.core.places import place_of
from agency_runtime.core.run import Run
from agency_runtime.core.setup import RunSetup
from agency_runtime.core.signals import TooDeep
from agency_runtime.core.trips import check_budget, check_time
from agency_runtime.models.settings import ModelSettings
from agency_runtime.providers import ChatReply, ChatRequest, ModelInfo
from agency_runtime.values import AgencyError, Failure

from . import requests
from .channel import Channel, as_bytes
from .limits import Limits
from .wire import pack, pack_event, unpack

if TYPE_CHECKING:
    from agency_runtime.host import Node

_entry_fields = attrgetter(*(each.name for each in fields(JournalEntry)))


async def call_parent(
    name: str,
    arguments: dict[str, Any],
    block: Callable[[], Awaitable[object]] | None = None,
    *,
    on_timer: OnTimer = "wait",
) -> Any:
    """Call one of the functions that the parent grants. `on_timer` is as for `effect`."""
    parent = current_run().setup.parent
    if not isinstance(parent, ParentLink):
        raise AgencyError("This can be called only in a child program.")
    return await parent.call(name, arguments, block, on_timer=on_timer)


class ParentLink(Clock):
    """The parent, as the child's run sees it. As its clock, it hears when the run is idle."""

    def __init__(self, channel: Channel, start: dict[str, Any]) -> None:
        self._channel, self._start = channel, start
        self.limits = Limits(**start["limits"])
        self._last_words = {
            name: as_bytes({"end": {"limit": [name, getattr(self.limits, name)]}})
            for name in ("memory", "wall_clock")
        }
        self._replies: dict[str, Any] = start["replies"]
        self._awaited: dict[str, asyncio.Event] = {}
        self._items: list[Any] = []
        self._is_flush_due = False
        self._run: Run | None = None
        self._restores: int = start["restores"]
        self._entries: list[Any] = []
        """Those that the parent has yet to get."""
        self._position = len(start["entries"])
        self._told, self._already_told = 0, start["told"]
        """Output and events since the latest entry, which a replay would make again."""
        self._counts = Counter[int]()
        self._relayed: list[object] = []
        self._models: dict[tuple[str, str | None], dict[str, Any]] = {}

    async def run(self, load: Callable[[], "Node[..., Any]"]) -> None:
        """Run the node that `load` gives, and tell the parent how it ended."""
        self._loop = asyncio.get_running_loop()
        listening = self._loop.create_task(self._listen())
        try:
            end = self._ending(await self._execute(load()))
            self._check_size(end)
            self._flush(end=end)
        except MemoryError:
            self.out_of_memory()
        except Exception as error:
            self._flush(end={"error": error_text(error)})
        finally:
            listening.cancel()

    async def _execute(self, node: "Node[..., Any]") -> Outcome:
        # Only a child needs these, and the compiler imports this module with the library.
        from agency_runtime.host.goto_boundaries import run_nodes
        from agency_runtime.host.nodes import checked_arguments

        start = self._start
        models = ModelSettings(model=requests.ParentsModels(self._model), **start["models"])
        setup = RunSetup(
            clock=self,
            parent=self,
            max_call_depth=start["callDepth"],
            max_restores=start["maxRestores"],
            callbacks={event: partial(self._forward, event) for event in start["events"]},
            output=partial(self._tell, "stdout"),
            services=(models,),
        )

        async def program() -> Any:
            if self._run is not None:  # `restore` has cut the journal.
                self._restores += 1
                self._position, self._entries = 0, []
                self._counts.clear()
            self._run = current_run()
            given = checked_arguments(
                node.signature, (), unpack(start["arguments"], keeps_code=True)
            )
            return await run_nodes(node._code, given, None)

        return await execute(program, setup, [JournalEntry(*each) for each in start["entries"]])

    def _ending(self, outcome: Outcome) -> dict[str, Any]:
        error, value = outcome.error, outcome.value
        if isinstance(error, MemoryError):
            raise error
        if isinstance(error, TooDeep):
            return {"limit": ["call_depth", self._start["callDepth"]]}
        if error is not None:
            return {"error": error_text(error)}
        if isinstance(value, Failure) and (thrown := outcome.run.uncaught):
            value.error = f"{place_of(thrown)}: {value.error}"
        return {"value": pack(value)}

    def out_of_memory(self) -> NoReturn:
        self._stop_at("memory")

    def stop_at(self, limit: str) -> None:
        """From a signal handler, which must not cut into a message. It will be called again."""
        if not self._channel.is_sending:
            self._stop_at(limit)

    def _stop_at(self, limit: str) -> NoReturn:
        try:
            self._channel.send_blocking(self._last_words[limit])
        finally:
            os._exit(1)

    def write(self, text: str) -> None:
        """This stands in for `sys.stderr`."""
        self._tell("stderr", text)

    def flush(self) -> None:
        pass

    def on_idle(self, waiting: Callable[[], int]) -> None:
        if self._awaited:
            self._flush_soon()

    async def hear(self, info: InterruptInfo) -> Any:
        if any(info is each for each in self._relayed):
            return None  # The parent asks its own handlers next.
        return await self._put("hear", info)

    async def ask(self, info: InterruptInfo) -> Verdict:
        verdict: Verdict = await self._put("ask", info)
        return verdict

    async def _put(self, name: str, info: InterruptInfo) -> Any:
        with current_branch().metered_by(()):  # The wait is free, and may be about a guard.
            return await self.call(name, dict(info))

    async def deliver(self, request: ChatRequest, options: Any) -> ChatReply:
        described = requests.describe_request(request, options)
        return requests.read_reply(await self.call("llm", described, on_timer="repeat"))

    async def attach(self, attachment: dict[str, Any], model: ModelInfo) -> Any:
        return await self.call("attach", requests.describe_attachment(attachment, model))

    async def call(
        self,
        name: str,
        arguments: dict[str, Any],
        block: Callable[[], Awaitable[object]] | None = None,
        *,
        on_timer: OnTimer = "wait",
    ) -> Any:
        branch = current_branch()
        asked = {
            "name": name,
            "arguments": pack(arguments),
            "pauseBan": branch.pause_ban,
            "events": sorted({each.event for each in branch.callbacks}),
        }
        while True:
            await check_time(branch)
            left = [timer.limit - timer.spent for _, timer in branch.running_timers()]
            asked["time"] = min(left) if left and on_timer != "wait" else None
            if "late" not in (reply := await self._converse(branch, asked, block)):
                break
            if on_timer != "repeat":
                raise AgencyError("A time guard stopped this call before it finished.")
        if "error" in reply:
            raise AgencyError(reply["error"])
        if "rejected" in reply:
            raise Rejection(reply["rejected"])
        return unpack(reply["value"], keeps_code=True)

    async def _converse(
        self, branch: Branch, asked: dict[str, Any], block: Callable[[], Awaitable[object]] | None
    ) -> dict[str, Any]:
        """Make a call and answer its questions. If this branch unwinds, the call is cancelled."""
        ids: list[str] = []
        try:
            reply = await self._exchange(branch, ids, "call", dict(asked))
            while "question" in reply:
                answer = await self._answer(branch, reply, block)
                reply = await self._exchange(branch, ids, "answer", ids[0], pack(answer))
        except BaseException:
            self._items += [["cancel", each] for each in ids[:1]]
            self._flush_soon()
            raise
        return reply

    async def _exchange(
        self, branch: Branch, ids: list[str], kind: str, *item: Any
    ) -> dict[str, Any]:
        """Send an item under a new id, which is added to `ids`, and give the reply to it."""
        # Each static is computed in a run of its own, whose branches are numbered from 0 again.
        number = branch.id if branch.run is self._run else -1
        self._counts[number] += 1
        call_id = f"{self._restores}.{number}.{self._counts[number]}"
        ids.append(call_id)
        unsent = [[kind, call_id, *item]]

        async def perform() -> str:
            if call_id not in self._replies:
                if unsent:
                    self._check_size(unsent[0])
                    self._items.append(unsent.pop())
                self._awaited[call_id] = arrived = asyncio.Event()
                self._flush_soon()
                try:
                    await arrived.wait()
                finally:
                    self._awaited.pop(call_id, None)
            return call_id

        # The journal has only the id: the parent can give the reply again.
        recorded = await effect(
            "parent",
            None,
            perform,
            free=True,
            frozen=True,
            bill=partial(self._bill, branch),
        )
        reply: dict[str, Any] = self._replies[recorded]
        # Only the parent can tell work from a wait for a person.
        for _, timer in branch.running_timers():
            timer.spent += reply["took"]
        await check_time(branch)
        return reply

    def _bill(self, branch: Branch, call_id: str | None) -> None:
        for spent in self._replies[call_id]["spent"] if call_id else ():
            branch.charge(Charge(*spent))

    async def _answer(
        self, branch: Branch, reply: dict[str, Any], block: Callable[[], Awaitable[object]] | None
    ) -> Any:
        question, data = reply["question"], unpack(reply.get("data"))
        self._relayed.append(data)
        try:
            if question == "interrupt":
                verdicts = await ask_handlers(branch, data, branch.handlers)
                return verdicts.verdict
            if question == "budget":
                await check_budget()
            elif question == "block":
                assert block is not None
                await block()
            else:
                await notify(question, data, to_host=False)
            return None
        finally:
            self._relayed = [each for each in self._relayed if each is not data]

    def _model(self, name: str, provider: str | None) -> dict[str, Any]:
        if (name, provider) not in self._models:
            self._channel.send_blocking(as_bytes({"model": [name, provider]}))
            while "model" not in (message := self._channel.receive_blocking()):
                self._take(message)
            self._models[name, provider] = message["model"]
            self._loop.call_soon(self._take_waiting)
        return self._models[name, provider]

    def _take_waiting(self) -> None:
        while (message := self._channel.receive_now()) is not None:
            self._take(message)

    async def _listen(self) -> None:
        try:
            while True:
                self._take(await self._channel.receive())
        except MemoryError:
            self.out_of_memory()
        except EOFError:
            os._exit(1)

    def _take(self, message: dict[str, Any]) -> None:
        self._replies[message["id"]] = message["reply"]
        if (arrived := self._awaited.pop(message["id"], None)) is not None:
            arrived.set()

    def _forward(self, event: str, data: Any) -> None:
        self._tell("event", event, pack_event(data), current_branch().id)

    def _tell(self, *item: Any) -> None:
        self._gather_entries()
        self._told += 1
        if self._told <= self._already_told:
            return
        if item[0] == "event":
            self._check_size(item)
            self._items.append(item)
        elif self._items and self._items[-1][0] == item[0]:
            self._items[-1].append(item[1])
        else:
            self._items.append(list(item))
        self._flush_soon()

    def _gather_entries(self) -> None:
        entries = self._run.journal.entries if self._run else []
        if new := [each for each in entries[self._position :] if each.kind not in OUTPUT]:
            self._entries += map(_entry_fields, new)
            self._told = self._already_told = 0
        self._position = max(self._position, len(entries))

    def _check_size(self, item: object) -> None:
        if len(as_bytes(item)) > self.limits.ipc_payload:
            self._flush(end={"limit": ["ipc_payload", self.limits.ipc_payload]})
            os._exit(1)

    def _flush_soon(self) -> None:
        if not self._is_flush_due:
            self._is_flush_due = True
            self._loop.call_soon(self._flush_if_needed)

    def _flush_if_needed(self) -> None:
        self._is_flush_due = False
        is_idle = self._run is not None and self._run.turns.count_awaited() == len(self._awaited)
        # While a static is computed, the run's one effect is that, and not a call.
        awaits = [each for each in self._awaited if ".-" not in each] if is_idle else []
        try:
            if awaits or self._items:
                self._flush(awaits=awaits)
        except MemoryError:
            self.out_of_memory()

    def _flush(self, **more: Any) -> None:
        self._gather_entries()
        items = [
            [item[0], "".join(item[1:])] if item[0] in ("stdout", "stderr") else item
            for item in self._items
        ]
        told = max(self._told, self._already_told)
        progress = {"entries": self._entries, "restores": self._restores, "told": told}
        self._channel.send_blocking(as_bytes({**progress, "items": items, **more}))
        self._entries, self._items = [], []
