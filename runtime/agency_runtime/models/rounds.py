"""The tool calls of one reply: drafts first, then ordinary tools side by side, then handoffs."""

from agency_runtime.core import save_draft
from agency_runtime.core.branch import calling_frame
from agency_runtime.core.branches import Branches
from agency_runtime.core.threads import Thread
from agency_runtime.providers import ChatReply, ModelInfo
from agency_runtime.values import Failure

from .handoffs import closing_message, run_handoff, without_calls
from .invocations import Invocation
from .messages import user_entry
from .tool_attachments import ToolAttachments
from .toolbox import Toolbox
from .transcripts import value_text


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
        self.message = without_calls(reply.message, {each.call.id for each in self._handoffs})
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
        await run_handoff(invocation, self._toolbox)
        self._toolbox.count_repeats(invocation.call, invocation.text)
        notes = await self._attachments.take(invocation)
        invocation.closing_message = closing_message(invocation, notes, self._toolbox)
