"""Tools that work on their caller's thread, and leave user messages in place of calls."""

from agency_runtime.core import current_branch
from agency_runtime.core.trips import GuardTripped
from agency_runtime.providers.request import Message
from agency_runtime.values import Failure

from .invocations import Invocation
from .messages import user_entry
from .toolbox import Toolbox


def without_calls(message: Message, ids: set[str]) -> Message | None:
    """An assistant message without these tool calls, or None if that leaves nothing."""
    if not ids:
        return message
    if calls := [each for each in message["tool_calls"] if each["id"] not in ids]:
        return {**message, "tool_calls": calls}
    if not message.get("content"):
        return None
    return {key: value for key, value in message.items() if key != "tool_calls"}


async def run_handoff(invocation: Invocation, toolbox: Toolbox) -> None:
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


def closing_message(invocation: Invocation, notes: str, toolbox: Toolbox) -> str:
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
