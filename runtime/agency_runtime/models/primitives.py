"""What `std::thread` is built on. Python helpers may call these while a run is calling them."""

import math
from collections.abc import Mapping
from itertools import islice
from typing import Any, Literal

from agency_runtime.calls.primitives import replayed
from agency_runtime.core import current_branch, current_run
from agency_runtime.core.branch import calling_frame, charge
from agency_runtime.core.ledger import Charge
from agency_runtime.core.threads import Thread, ThreadEntry
from agency_runtime.providers import ToolCall, assistant_message
from agency_runtime.values import (
    AgencyError,
    deep_copy,
    describe_kind,
    is_number,
    to_json,
    to_number,
    to_text,
)

from .attachments import copy_attachment, is_attachment
from .invocations import current_invocation
from .messages import user_entry
from .options import merge_branch_defaults
from .transcripts import text_of, value_text


def _active() -> Thread:
    return current_branch().active_thread()


@replayed
def add_system_message(text: str, label: str = "") -> None:
    """Appends to the active thread. A label is for debugging, and never reaches the model."""
    _active().add(ThreadEntry({"role": "system", "content": to_text(text)}, label))


@replayed
def ensure_system_message(text: str) -> None:
    """Appends a system message, unless the active thread has one with exactly this text."""
    message = {"role": "system", "content": to_text(text)}
    if message not in _active().messages():
        _active().add(ThreadEntry(message))


@replayed
def add_user_message(content: str | list[Any], label: str = "") -> None:
    """Appends text, or a list of texts and attachments, which are read when first sent."""
    _active().add(user_entry(content, label))


@replayed
def add_assistant_message(text: str, label: str = "") -> None:
    """Appends a reply that no model gave."""
    _active().add(ThreadEntry(assistant_message(to_text(text)), label))


@replayed
def add_tool_exchange(name: str, args: object, result: str, label: str = "") -> None:
    """Appends a tool call and its result, as if the model had made it. Nothing runs."""
    if args is not None and not isinstance(args, dict):
        raise AgencyError(f"A tool call's arguments must be an object, not {describe_kind(args)}.")
    if not (isinstance(name, str) and name):
        raise AgencyError("A tool call needs a name.")
    thread = _active()
    made = ToolCall(current_run().threads.new_call_id(), name, to_json(args or {}))
    thread.add_finished_call(ThreadEntry(assistant_message("", [made]), label), value_text(result))


@replayed
def current_thread_id() -> str:
    """The active thread's id, or `""` where there are no threads. A tool's is made on first use."""
    branch = current_branch()
    if not (branch.thread or branch.makes_hidden_thread):
        return ""
    thread = _active()
    thread.is_id_known = True
    return thread.id


def session_thread_id(name: str) -> str:
    """The id of a session's thread, or `""` if the session has not been opened."""
    thread = current_run().threads.sessions.get(name)
    return thread.id if thread else ""


def _active_if_made() -> Thread | None:
    branch = current_branch()
    return branch.thread if branch.makes_hidden_thread else branch.active_thread()


def thread_is_new() -> bool:
    """Whether the active thread has no messages."""
    thread = _active_if_made()
    return thread is None or thread.last is None


def read_thread(id: str, offset: int = 0, limit: int | None = None) -> list[dict[str, str]]:
    """The `role` and text `content` of some of a thread's messages; none for an unknown id.

    A model that calls `getThread` itself is shown nothing of a hidden thread.
    """
    _active_if_made()
    thread = current_run().threads.find(id)
    if thread is None or (thread.hidden and is_called_by_model()):
        return []
    start = max(0, offset)
    wanted = islice(thread.messages(), start, None if limit is None else start + max(0, limit))
    return [{"role": message["role"], "content": text_of(message)} for message in wanted]


def is_called_by_model() -> bool:
    """Whether the running library function is itself the tool that a model called."""
    invocation = current_invocation()
    if invocation is None or not invocation.tool.signature.library:
        return False
    return invocation.frame is calling_frame()


def describe_threads() -> list[dict[str, Any]]:
    """A `ThreadInfo` for each thread that is not hidden, with the summaries that exist so far."""
    active = _active_if_made()
    if active is None and (invocation := current_invocation()):
        active = invocation.thread
    return [
        {
            "id": thread.id,
            "label": thread.label,
            "summary": thread.summary,
            "parentId": thread.parent_id,
            "threadType": "thread" if thread.parent_id is None else "subthread",
            "messageCount": thread.length,
            "isActive": thread is active,
        }
        for thread in current_run().threads
        if not thread.hidden
    ]


def last_reply() -> dict[str, Any] | None:
    """The active thread's latest assistant message as a `Reply`, or None if it has none."""
    thread = _active_if_made()
    entries = thread.newest_first() if thread else ()
    entry = next((each for each in entries if each.message["role"] == "assistant"), None)
    if entry is None:
        return None
    reply = entry.reply
    usage = reply.usage if reply else None
    fields = {
        "content": text_of(entry.message),
        "finishReason": reply and reply.finish_reason,
        "thinkingBlocks": list(reply.thinking_blocks) if reply else [],
        "logprobs": list(reply.logprobs) if reply else [],
        "usage": usage and {"inputTokens": usage.input_tokens, "outputTokens": usage.output_tokens},
        "cost": reply and reply.cost,
        "answers": reply and reply.answers,
        "rawData": reply and reply.raw_data,
    }
    return deep_copy(fields)


def get_cost() -> float:
    """The dollars that this branch has spent, with what its parent had spent when it started."""
    return current_branch().cost


def get_tokens() -> int:
    """The tokens that this branch has used, cached ones included, counted like `get_cost`."""
    return current_branch().tokens


def get_model_costs() -> list[dict[str, Any]]:
    """A `ModelCost` for each kind and model that the whole run has used, the most costly first."""
    return [
        {
            "kind": total.kind,
            "model": total.model,
            "inputTokens": total.input_tokens,
            "outputTokens": total.output_tokens,
            "cachedInputTokens": total.cached_input_tokens,
            "cacheCreationInputTokens": total.cache_creation_input_tokens,
            "cost": total.cost,
        }
        for total in current_run().ledger.entries()
    ]


@replayed
def add_cost(
    dollars: float, model: str = "manual", input_tokens: int = 0, output_tokens: int = 0
) -> None:
    """Charges the branch, its guards and the run for something that the runtime did not see."""
    for amount in (dollars, input_tokens, output_tokens):
        if not is_number(amount) or not 0 <= amount < math.inf:
            raise AgencyError(f"A charge must be a number, 0 or more, not {to_text(amount)}.")
    charge(Charge("manual", model, to_number(dollars), input_tokens, output_tokens))


@replayed
def set_llm_defaults(options: Mapping[str, Any]) -> None:
    """Sets defaults, by their Agency names, for the later `llm()` calls of this branch."""
    merge_branch_defaults(options)


def is_in_tool() -> bool:
    """Whether the running code is part of a tool call."""
    return current_invocation() is not None


@replayed
def attach_to_reply(attachment: Mapping[str, Any]) -> None:
    """Shows the model an image or a file after this tool's result. Outside a tool it is dropped."""
    if not is_attachment(attachment) or attachment["type"] == "audio":
        raise AgencyError("attachToReply takes what image() or file() gives.")
    if invocation := current_invocation():
        invocation.attachments.append(copy_attachment(attachment))


@replayed
def end_turn(scope: Literal["llm", "turn"] = "llm") -> None:
    """Makes this tool's value the answer of the nearest `llm()` call, or of all those above."""
    if scope not in ("llm", "turn"):
        raise AgencyError(f'The scope of endTurn must be "llm" or "turn", not {to_json(scope)}.')
    if (invocation := current_invocation()) and invocation.end_scope != "turn":
        invocation.end_scope = scope


@replayed
def hand_back(message: str) -> None:
    """Sets the user message with which this handoff returns control. Other tools ignore it."""
    if invocation := current_invocation():
        invocation.hand_back = to_text(message) if message else ""
