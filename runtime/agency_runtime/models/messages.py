"""Making messages from what programs give."""

from collections.abc import Sequence
from typing import Any

from agency_runtime.core import Lock, Rejection, RunVariable, current_run, replays_version_1
from agency_runtime.core.threads import Thread, ThreadEntry
from agency_runtime.providers import ModelInfo, ToolCall, assistant_message
from agency_runtime.values import AgencyError, describe_kind, to_plain

from .attachments import UnusableAttachment, copy_attachment, is_attachment, read_attachment
from .transcripts import text_of

_PLAIN_ROLES = ("system", "developer", "user")
_PART_TYPES = ("text", "image_url", "input_audio", "file")

_reading = RunVariable(Lock)


def is_blank(prompt: object) -> bool:
    """Whether a prompt has neither text nor attachments."""
    if isinstance(prompt, list):
        return all(isinstance(part, str) and is_blank(part) for part in prompt)
    return prompt is None or (isinstance(prompt, str) and not prompt.strip())


def user_entry(content: object, label: str = "", role: str = "user") -> ThreadEntry:
    """A message of text, or of an array of text and attachments, which are not read yet."""
    if isinstance(content, str):
        return ThreadEntry({"role": role, "content": content}, label)
    if not isinstance(content, list):
        raise AgencyError(
            "A message must be a string, or an array of strings and attachments, "
            f"not {describe_kind(content)}."
        )
    parts = [_part(item) for item in content if item != ""]
    unread = any(map(is_attachment, parts))
    return ThreadEntry({"role": role, "content": parts or ""}, label, unread=unread)


def _part(item: object) -> Any:
    if isinstance(item, str):
        return {"type": "text", "text": item}
    if is_attachment(item):
        return copy_attachment(item)
    if isinstance(item, dict) and item.get("type") in _PART_TYPES and item["type"] in item:
        return to_plain(item) if replays_version_1() else _without_references(to_plain(item))
    raise AgencyError(
        "Each part of a message must be a string or come from image(), file() or audio(), "
        f"not {describe_kind(item)}."
    )


def _without_references(part: dict[str, Any]) -> dict[str, Any]:
    """A part in a provider's own form, which must not have the provider fetch anything unasked."""
    kind, body = part["type"], part[part["type"]]
    if kind == "text":
        return part
    fields = body if isinstance(body, dict) else {"url": body}
    for name in ("url", "file_id", "file_data", "file_url"):
        place = fields.get(name)
        if place is not None and not str(place).startswith("data:"):
            source = {"kind": "url", "url": str(place)}
            kind = {"image_url": "image", "input_audio": "audio"}.get(kind, kind)
            return {"type": kind, "source": source, "filename": fields.get("filename")}
    return part


async def read_attachments(entry: ThreadEntry, model: ModelInfo) -> None:
    """Replaces the attachments that a message names with their contents.

    One that cannot be sent is an error, once: a note takes its place, so the thread stays usable.
    """
    parts = list(entry.message["content"])
    for position, part in enumerate(parts):
        if not is_attachment(part):
            continue
        try:
            parts[position] = await read_attachment(part, model)
        except UnusableAttachment as error:
            parts[position] = {"type": "text", "text": f"[attachment skipped: {error.reason}]"}
            raise
        except Rejection:
            parts[position] = {"type": "text", "text": "[attachment skipped: it was rejected]"}
            raise
        finally:
            entry.message = {**entry.message, "content": parts}
    entry.unread = False


async def read_new_attachments(thread: Thread, model: ModelInfo) -> None:
    """Reads the attachments of the messages that are about to be sent for the first time."""
    for entry in thread.unsent():
        if not entry.unread:
            continue
        # Sibling branches share the entry, and must all send the same contents.
        lock = _reading.value
        await lock.acquire("an attachment")
        try:
            if entry.unread:
                await read_attachments(entry, model)
        finally:
            lock.release()


def add_messages(thread: Thread, messages: Sequence[Any]) -> None:
    """Appends messages such as a thread block gives, or none of them if one is malformed.

    Tool calls get new ids, since the thread may hold the old ones already.
    """
    staged = Thread()
    new_ids: dict[str, str] = {}
    for message in messages:
        try:
            _stage(staged, message, new_ids)
        except (KeyError, TypeError):
            raise AgencyError(
                'Each of the "messages" of llm() must be an object with a role and content.'
            ) from None
    staged.abandon_calls()
    staged.settle()
    for entry in staged.unsent():
        if entry.message["role"] == "tool":
            thread.answer(entry.message["tool_call_id"], entry.message["content"])
        else:
            thread.add(entry.copy())


def _stage(staged: Thread, message: Any, new_ids: dict[str, str]) -> None:
    role = message["role"]
    if role == "tool":
        call_id = new_ids.get(message.get("tool_call_id"))
        if call_id in staged.unanswered:
            staged.answer(call_id, text_of(message))
        else:
            # `getThread` gives results without their calls, and providers refuse those.
            staged.abandon_calls()
            staged.add(user_entry(f"[tool result] {text_of(message)}"))
        return
    staged.abandon_calls()
    if role in _PLAIN_ROLES:
        staged.add(user_entry(message["content"], role=role))
    elif role == "assistant":
        calls = []
        for call in message.get("tool_calls") or ():
            new_ids[call["id"]] = new_id = current_run().threads.new_call_id()
            calls.append(ToolCall(new_id, call["function"]["name"], call["function"]["arguments"]))
        staged.add(ThreadEntry(assistant_message(text_of(message), calls)))
    else:
        raise AgencyError(f'A message cannot have the role "{role}".')
