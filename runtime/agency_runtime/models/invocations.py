"""Running one tool call, which the tool's own code can reach while it is under way."""

from dataclasses import dataclass, field
from typing import Any

from agency_runtime.calls import call_by_name
from agency_runtime.core import Rejection, current_branch, error_text, notify
from agency_runtime.core.callbacks import is_observed
from agency_runtime.core.frames import Frame
from agency_runtime.core.signals import Unwind
from agency_runtime.core.threads import Thread
from agency_runtime.providers import ToolCall
from agency_runtime.values import AgencyError, Failure, deep_copy
from agency_runtime.values.errors import Unshowable
from agency_runtime.values.results import unwrap

from .toolbox import Toolbox
from .tools import Tool
from .transcripts import describe_error


@dataclass(slots=True, eq=False)
class Invocation:
    """One call that passed its checks, what its tool asked for while running, and its outcome."""

    tool: Tool
    call: ToolCall
    arguments: dict[str, Any]
    thread: Thread
    """The thread of the `llm()` call."""
    frame: Frame
    """The activation that made the `llm()` call."""
    attachments: list[dict[str, Any]] = field(default_factory=list)
    end_scope: str | None = None
    hand_back: str = ""
    value: Any = None
    """What the tool returned, with a success unwrapped."""
    text: str = ""
    """What the model is told of that."""
    closing_message: str | None = None
    """The message that a handoff still has to hand back with."""

    async def run(self, toolbox: Toolbox) -> None:
        """Calls the tool, and sets `value` and `text`. Its errors become its value."""
        if is_observed("onToolCallStart"):
            await self.announce("onToolCallStart", args=self.arguments)
        run = current_branch().run
        started = run.elapsed
        self.value = await self._call()
        try:
            self.text = toolbox.report(self.tool, self.call, self.value)
        except Unshowable as error:  # Told that it failed, a model would do the work again.
            self.value = Failure(str(error))
            self.text = f"Error: {error}. The call itself succeeded, so do not repeat it."
        except AgencyError as error:  # The value has no JSON form.
            self.value = Failure(str(error))
            self.text = toolbox.report(self.tool, self.call, self.value)
        if isinstance(self.value, Failure):
            reason = "rejected" if self.value.rejected else "failure"
            await self.announce("onToolCallError", error=self.value.error, reason=reason)
        elif is_observed("onToolCallEnd"):
            await self.announce("onToolCallEnd", result=self.value, timeTaken=run.elapsed - started)

    async def announce(self, event: str, **details: object) -> None:
        """A callback sees the conversation that made the call, not the tool's own thread."""
        branch = current_branch()
        data = {"toolName": self.call.name, "toolCallId": self.call.id, **details}
        own, branch.thread = branch.thread, self.thread
        try:
            await notify(event, deep_copy(data))
        finally:
            branch.thread = own

    async def _call(self) -> Any:
        branch, tool = current_branch(), self.tool
        outer, branch.tool = branch.tool, self
        try:
            return unwrap(await call_by_name(tool.function, tool.signature, self.arguments))
        except Rejection as rejection:
            return Failure(rejection.reason, rejected=True)
        except Exception as error:
            return Failure(error_text(error))
        except Unwind as signal:
            await self.announce("onToolCallError", **describe_error(signal))
            raise
        finally:
            branch.tool = outer


def current_invocation() -> Invocation | None:
    """The innermost tool call that the running code is part of."""
    invocation: Invocation | None = current_branch().tool
    return invocation
