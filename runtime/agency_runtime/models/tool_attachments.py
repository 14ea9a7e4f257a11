"""What tools pass to `attachToReply`, on its way to the user message after their results."""

from typing import Any

from agency_runtime.core import Rejection
from agency_runtime.core.threads import Entry, Thread
from agency_runtime.providers import ModelInfo
from agency_runtime.values import Failure

from .attachments import UnusableAttachment, read_attachment
from .invocations import Invocation
from .toolbox import Toolbox

_MOST_WAITING = 10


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
            thread.add(Entry({"role": "user", "content": parts}))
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
