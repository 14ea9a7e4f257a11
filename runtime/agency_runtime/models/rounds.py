"""The tool calls of one reply: drafts first, then ordinary tools side by side, then handoffs."""

from typing import Any

from agency_runtime.core import Rejection, current_branch, save_draft
from agency_runtime.core.branch import calling_frame
from agency_runtime.core.branches import Branches
from agency_runtime.core.threads import Thread, ThreadEntry
from agency_runtime.core.trips import GuardTripped
from agency_runtime.providers import ChatReply, ModelInfo
from agency_runtime.providers.request import Message
from agency_runtime.values import Failure

from .attachments import UnusableAttachment, read_attachment
from .invocations import Invocation
from .messages import user_entry
from .toolbox import Toolbox
from .transcripts import value_text

_MOST_WAITING = 10


class Round:
    """Making one decides which calls run. Put its `message` on the thread before running it."""

    def __init__(
        self, toolbox: Toolbox, thread: Thread, model: ModelInfo, reply: ChatReply
    ) -> None:
        toolbox.rounds += 1
        self.is_past_limit = toolbox.is_past_limit
        self._toolbox = toolbox
        self._thread = thread
        self._is_alone = len(reply.tool_calls) == 1
        self._refusals: dict[str, str] = {}
        self._drafts: list[Invocation] = []
        self._ordinary: list[Invocation] = []
        self._handoffs: list[Invocation] = []
        self._attaching: dict[Invocation, None] = {}
        """The calls that have finished, but whose results wait for their attachments' numbers."""
        self._attachments = ToolAttachments(toolbox, model)
        for each in reply.tool_calls:
            cut_short = reply.finish_reason == "length" and each is reply.tool_calls[-1]
            admitted = toolbox.admit(each, cut_short=cut_short)
            if isinstance(admitted, str):
                self._refusals[each.id] = admitted
                continue
            tool, arguments = admitted
            kind = self._handoffs if tool.signature.handoff else self._ordinary
            invocation = Invocation(tool, each, arguments, thread, calling_frame())
            (self._drafts if tool.saves_draft else kind).append(invocation)
        self.message = _without_calls(reply.message, {each.call.id for each in self._handoffs})
        """The reply's message without its handoffs, or None if that leaves nothing."""

    @property
    def refused(self) -> list[str]:
        """The ids of the calls that are not to be run."""
        return list(self._refusals)

    async def run(self) -> Invocation | None:
        """Answers every call. Gives the one that asked to end the turn, if it is entitled to."""
        for call_id, refusal in self._refusals.items():
            self._thread.answer(call_id, refusal)
        for invocation in self._drafts:
            await self._save_draft(invocation)
        if self._ordinary:
            await self._run_ordinary()
        for invocation in self._handoffs:
            await self._hand_off(invocation)
            if invocation is self._handoffs[-1] and self._ends_turn(invocation):
                return invocation
            self._thread.add(user_entry(invocation.closing_message))
            self._attachments.deliver(self._thread)
        if self._is_alone and self._ordinary and self._ends_turn(self._ordinary[0]):
            return self._ordinary[0]
        return None

    def _ends_turn(self, invocation: Invocation) -> bool:
        failed = isinstance(invocation.value, Failure)
        return invocation.end_scope is not None and not failed and not self._attachments.any_taken

    async def _save_draft(self, invocation: Invocation) -> None:
        value = invocation.arguments["value"]
        await invocation.announce("onToolCallStart", args={"value": value})
        save_draft(value)
        text = f"Draft saved ({len(value_text(value))} characters)."
        self._thread.answer(invocation.call.id, text)
        await invocation.announce("onToolCallEnd", result=text, timeTaken=0)

    async def _run_ordinary(self) -> None:
        try:
            together = self._toolbox.runs_calls_together
            for group in [self._ordinary] if together else [[each] for each in self._ordinary]:
                async with Branches(shared=True, threads="hidden") as tools:
                    for invocation in group:
                        tools.start(self._run_tool, invocation)
            # In the order of the calls, so that their numbers do not depend on timing.
            for invocation in self._ordinary:
                if invocation in self._attaching:
                    self._answer(invocation, await self._attachments.take(invocation))
        finally:
            for invocation in list(self._attaching):
                self._answer(invocation)
        for invocation in self._ordinary:
            self._toolbox.count_repeats(invocation.call, invocation.text)
        self._attachments.deliver(self._thread)

    async def _run_tool(self, invocation: Invocation) -> None:
        await invocation.run(self._toolbox)
        if invocation.attachments and not isinstance(invocation.value, Failure):
            self._attaching[invocation] = None
        else:
            self._answer(invocation)

    def _answer(self, invocation: Invocation, notes: str = "") -> None:
        self._attaching.pop(invocation, None)
        self._thread.answer(invocation.call.id, invocation.text + notes)

    async def _hand_off(self, invocation: Invocation) -> None:
        await _run_handoff(invocation, self._toolbox)
        self._toolbox.count_repeats(invocation.call, invocation.text)
        notes = await self._attachments.take(invocation)
        invocation.closing_message = _closing_message(invocation, notes, self._toolbox)


def _without_calls(message: Message, ids: set[str]) -> Message | None:
    """An assistant message without these tool calls, or None if that leaves nothing."""
    if not ids:
        return message
    if calls := [each for each in message["tool_calls"] if each["id"] not in ids]:
        return {**message, "tool_calls": calls}
    if not message.get("content"):
        return None
    return {key: value for key, value in message.items() if key != "tool_calls"}


async def _run_handoff(invocation: Invocation, toolbox: Toolbox) -> None:
    """Runs it on the caller's thread. However it ends, its system messages are removed."""
    thread, branch = invocation.thread, current_branch()
    start = thread.length
    active, branch.thread = branch.thread, thread
    try:
        await invocation.run(toolbox)
    except GuardTripped as trip:
        thread.add(user_entry(_stopped(invocation.call.name, trip.failure.error)))
        raise
    finally:
        branch.thread = active
        thread.remove_system_messages(start)


def _closing_message(invocation: Invocation, notes: str, toolbox: Toolbox) -> str:
    """The user message that hands control back. `notes` are about its attachments."""
    name, value = invocation.call.name, invocation.value
    rejected = isinstance(value, Failure) and value.rejected
    if invocation.hand_back and not rejected:
        return invocation.hand_back + notes
    if isinstance(value, Failure) and not rejected:
        return _stopped(name, toolbox.capped(value.error))
    return f"[{name} finished. {invocation.text}{notes}]\nContinue with the user's request."


def _stopped(name: str, reason: str) -> str:
    return (
        f"[{name} stopped before finishing: {reason}]\nIts work so far is in the messages above. "
        "Continue with the user's request using that work."
    )


class ToolAttachments:
    """Those of one round. They are numbered across the rounds of the `llm()` call."""

    def __init__(self, toolbox: Toolbox, model: ModelInfo) -> None:
        self.any_taken = False
        self._toolbox = toolbox
        self._model = model
        self._waiting: list[tuple[dict[str, Any], dict[str, Any]]] = []
        """A caption and a part for each."""

    async def take(self, invocation: Invocation) -> str:
        """Reads what the tool attached, unless it failed, and gives the notes for its result."""
        if isinstance(invocation.value, Failure):
            return ""
        notes = [await self._take(each, invocation.call.name) for each in invocation.attachments]
        return "".join(f"\n\n[{note}]" for note in notes)

    def deliver(self, thread: Thread) -> None:
        """Adds the user message that holds those that are waiting, if any are."""
        if self._waiting:
            parts = [part for captioned in self._waiting for part in captioned]
            thread.add(ThreadEntry({"role": "user", "content": parts}))
            self._waiting = []

    async def _take(self, attachment: dict[str, Any], tool_name: str) -> str:
        self._toolbox.attachments += 1
        name = f"img_{self._toolbox.attachments}"
        try:
            part = await read_attachment(attachment, self._model, from_tool=True)
        except UnusableAttachment as error:
            return f"attachment {name} skipped: {error.reason}"
        except Rejection as rejection:
            return f"attachment {name} skipped: it was rejected ({rejection.reason})"
        if len(self._waiting) >= _MOST_WAITING:
            return f"attachment {name} skipped: too many attachments are waiting"
        caption = f"[{name} — {attachment['type']} output of tool {tool_name}]"
        self._waiting.append(({"type": "text", "text": caption}, part))
        self.any_taken = True
        return f"attached {name} — delivered in the user message following these tool results"
