"""Conversations as text, and as plain messages."""

import json
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from agency_runtime.core.threads import ThreadEntry, ThreadStore
from agency_runtime.models.attachments import is_attachment
from agency_runtime.models.conversation import NO_THREADS, SavedThreads
from agency_runtime.models.transcripts import copies, text_of
from agency_runtime.providers import ToolCall, assistant_message
from agency_runtime.providers.encoding import decode
from agency_runtime.providers.request import Message

from .redaction import redact, restore_keys

dump_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

_NONCE = '{"nonce":'
_RECENT_HOLDERS = 100
_ROLES = ("system", "developer", "user", "assistant", "tool")


class RecentCache:
    """What was lately made of a holder's parts, so that a turn reads only the new ones."""

    def __init__(self, most_bytes: int = 32 << 20) -> None:
        self._most_bytes = most_bytes
        self._kept: dict[str, tuple[Any, int]] = {}

    def get(self, holder: str) -> Any:
        return self._kept.get(holder, (None,))[0]

    def keep(self, holder: str, made: object, new_parts: Sequence[str]) -> None:
        # What a secret is restored as depends on who reads.
        if any(part.startswith(_NONCE) for part in new_parts):
            return
        size = self._kept.pop(holder, (None, 0))[1] + sum(map(len, new_parts))
        self._kept[holder] = made, size
        kept = list(self._kept.items())
        total = sum(size for _, (_, size) in kept)
        for count, (oldest, (_, size)) in enumerate(kept):
            if total <= self._most_bytes and len(kept) - count <= _RECENT_HOLDERS:
                break
            self._kept.pop(oldest, None)
            total -= size

    def clear(self) -> None:
        self._kept.clear()


_written = RecentCache(most_bytes=4 << 20)
"""By its text, a conversation that a run has given its host, which the next turn brings back."""


def write_part(part: Mapping[str, Any], keys: Mapping[str, str]) -> str:
    text, nonce = dump_json(part), secrets.token_hex(8)
    redacted = redact(text, keys, nonce)
    return text if redacted == text else f'{_NONCE}"{nonce}",{redacted[1:]}'


def read_part(text: str, keys: Mapping[str, str], *, to_show: bool = False) -> Any:
    part = decode(text.encode(errors="replace"))
    if isinstance(part, dict) and "nonce" in part:
        part = json.loads(restore_keys(text, keys, part["nonce"], to_show=to_show))
        del part["nonce"]
    return part


def write_conversation(threads: ThreadStore, keys: Mapping[str, str]) -> str:
    saved = SavedThreads.of(threads)
    text = write_part(saved.parts[0], keys)
    _written.keep(text, saved, [text])
    return text


def read_conversation(
    given: str | Sequence[Mapping[str, Any]] | None, keys: Mapping[str, str]
) -> SavedThreads:
    """From the text of `write_conversation`, or from the main thread's messages."""
    if given is None:
        return NO_THREADS
    try:
        if isinstance(given, str):
            saved: SavedThreads | None = _written.get(given)
            return saved or NO_THREADS.plus([read_part(given.removeprefix("\ufeff"), keys)])
        return NO_THREADS.after(_threads_of(given))
    except ValueError as error:
        raise ValueError(f"Cannot read the conversation: {error}") from None


def messages_of(threads: ThreadStore) -> list[Message]:
    """The main thread's, in the form that `read_conversation` takes."""
    messages = copies(threads.root().messages())
    for message in messages:
        if isinstance(parts := message.get("content"), list):
            # An attachment that was never sent is only a path, which data must not be able to name.
            message["content"] = [
                {"type": "text", "text": text_of({"role": "user", "content": [part]})}
                if is_attachment(part)
                else part
                for part in parts
            ]
    return messages


def _threads_of(messages: Sequence[Mapping[str, Any]]) -> ThreadStore:
    """What a strict provider would refuse is mended, since it would fail every later turn."""
    threads = ThreadStore()
    thread = threads.root()
    used: set[str] = set()
    waiting: dict[str, str] = {}
    """The id on the thread of each call that has no result yet, by the id that it was given."""
    for position, message in enumerate(messages):
        if problem := _problem_with(message, list(waiting)):
            raise ValueError(f"message {position} {problem}.")
        try:
            [plain] = copies([json.loads(dump_json(dict(message)))])
        except (TypeError, RecursionError) as error:
            raise ValueError(f"message {position} is not JSON: {error}.") from None
        if plain["role"] == "tool":
            thread.answer(waiting.pop(plain["tool_call_id"]), plain["content"])
            continue
        plain.pop("tool_call_id", None)
        calls, waiting = [], {}
        for call in plain.pop("tool_calls", None) or ():
            id = call["id"]
            while not id or id in used:
                id = threads.new_call_id()
            used.add(id)
            threads.note_call_id(id)
            waiting.setdefault(call["id"], id)
            calls.append(ToolCall(id, call["function"]["name"], call["function"]["arguments"]))
        if plain["role"] == "assistant":
            mended = assistant_message("", calls)
            plain |= mended | {"content": plain.get("content") or mended["content"]}
        thread.abandon_calls()
        thread.add(ThreadEntry(plain))
    return threads


def _problem_with(message: object, unanswered: Sequence[str]) -> str | None:
    if not isinstance(message, Mapping) or message.get("role") not in _ROLES:
        return f"must be a dict whose role is one of {', '.join(_ROLES)}"
    role, content, calls = message["role"], message.get("content"), message.get("tool_calls")
    if isinstance(content, list):
        if not all(map(_is_part, content)):
            return 'has a part that is not of a form such as {"type": "text", "text": ...}'
    elif not isinstance(content, str) and (content is not None or role != "assistant"):
        return "must have a content that is a string or a list of parts"
    if calls and not (
        role == "assistant" and isinstance(calls, list) and all(map(_is_call, calls))
    ):
        return "has tool_calls that are not an assistant's, each with an id and a function"
    if role == "tool" and message.get("tool_call_id") not in unanswered:
        return "is a tool's result, but follows no call with its tool_call_id"
    return None


def _is_part(part: Any) -> bool:
    match part:
        case {"type": "text", "text": str()}:
            return True
        case {"type": "image_url" | "input_audio" | "file" as kind}:
            return isinstance(part.get(kind), dict) and not is_attachment(part)
    return False


def _is_call(call: object) -> bool:
    match call:
        case {"id": str(), "function": {"name": str(), "arguments": str()}}:
            return True
    return False
