"""A thread's messages as one model can take them, whichever models they were written with."""

import base64
from collections.abc import Iterable, Sequence
from typing import Any

from .capabilities import attachment_support, file_kind
from .request import Message
from .routes import Route
from .tool_names import wire_name

ANTHROPIC_BLOCKS = "anthropic_blocks"
RESPONSE_ITEMS = "response_items"

# What a reply keeps for the protocol that it came in, or for litellm. Other servers refuse these.
_LITELLM_FIELDS = frozenset({"thinking_blocks", "reasoning_items", "provider_specific_fields"})
_OWN_FIELDS = frozenset({ANTHROPIC_BLOCKS, RESPONSE_ITEMS})
_REASONING_FIELDS = _OWN_FIELDS | {"thinking_blocks", "reasoning_items", "reasoning_details"}

_USER_SPEAKS_FIRST = ("gemini", "vertex_ai", "bedrock")


def fit_history(messages: Sequence[Message], route: Route) -> list[Message]:
    """The messages to send. Those that need no change are shared, and none is changed in place."""
    fitted = list(messages)
    may_have_blanks = False
    for at, message in enumerate(fitted):
        content = message.get("content")
        if len(message) > 2 or type(content) is not str or not content or content.isspace():
            may_have_blanks = True
            fitted[at] = _fit(message, route)
            if len(calls := message.get("tool_calls") or ()) > 1:
                _order_results(fitted, at + 1, calls)
    if route.provider == "deepseek" or (route.speaks_openai and route.name.startswith("deepseek-")):
        fitted = _with_reasoning(fitted)
    if route.speaks_openai:
        return fitted
    # Outside OpenAI's protocol, a blank message is refused or padded.
    if may_have_blanks:
        fitted = [each for each in fitted if not _is_blank(each)]
    return _between_user_turns(fitted, route)


def with_instruction(messages: list[Message], text: str) -> list[Message]:
    """The text joins the first system message, since some chat templates take only one."""
    if messages and messages[0]["role"] == "system" and isinstance(messages[0]["content"], str):
        text, messages = f"{messages[0]['content']}\n\n{text}", messages[1:]
    return [{"role": "system", "content": text}, *messages]


def without_reasoning(messages: Sequence[Message]) -> list[Message] | None:
    """The messages without any signed or encrypted reasoning, or `None` if they hold none."""
    if all(map(_REASONING_FIELDS.isdisjoint, messages)):
        return None
    return [_without(message, _REASONING_FIELDS) for message in messages]


def _order_results(messages: list[Message], start: int, calls: Sequence[Message]) -> None:
    """Results join a thread as they finish, but Gemini and chat templates pair them by position."""
    places = {call["id"]: place for place, call in enumerate(calls)}
    results = slice(start, start + len(calls))
    messages[results] = sorted(
        messages[results], key=lambda result: places.get(result.get("tool_call_id"), len(calls))
    )


def _is_blank(message: Message) -> bool:
    content = message.get("content")
    return (
        isinstance(content, str)
        and (not content or content.isspace())
        and message["role"] != "tool"
        and "tool_calls" not in message
    )


def _with_reasoning(messages: list[Message]) -> list[Message]:
    """Once tools are called, DeepSeek wants reasoning even on replies that it did not write."""
    if not any("tool_calls" in each for each in messages):
        return messages
    return [
        {"reasoning_content": " ", **each} if each["role"] == "assistant" else each
        for each in messages
    ]


def _between_user_turns(messages: list[Message], route: Route) -> list[Message]:
    """A program can open or close a thread with a reply of its own, which these APIs refuse."""

    def speaker(turns: Iterable[Message]) -> str | None:
        return next((t["role"] for t in turns if t["role"] not in ("system", "developer")), None)

    if speaker(reversed(messages)) == "assistant":
        messages.append({"role": "user", "content": "Continue."})
    if route.provider in _USER_SPEAKS_FIRST and speaker(messages) == "assistant":
        first = next(at for at, each in enumerate(messages) if each["role"] == "assistant")
        messages.insert(first, {"role": "user", "content": "Begin."})
    return messages


def _fit(message: Message, route: Route) -> Message:
    if message["role"] == "assistant":
        message = _without(message, _unread_fields(message, route))
    if "tool_calls" in message:
        return {**message, "tool_calls": [_fit_call(call, route) for call in message["tool_calls"]]}
    if isinstance(message.get("content"), list):
        return {**message, "content": [_fit_part(part, route) for part in message["content"]]}
    return message


def _unread_fields(reply: Message, route: Route) -> frozenset[str]:
    """Those that the way to this model has no use for, or that the model would refuse."""
    if route.protocol == "chat" and not _reaches_litellm(route):
        return _OWN_FIELDS | _LITELLM_FIELDS
    unread = _OWN_FIELDS if _reaches_litellm(route) else frozenset()
    unread |= _unread_signatures(route)
    # litellm files Gemini's signatures with Claude's, and each refuses the other's.
    if "thinking_blocks" in reply and _is_geminis(reply) != ("gemini" in route.name):
        return unread | {"thinking_blocks"}
    return unread


def _unread_signatures(route: Route) -> frozenset[str]:
    """litellm passes on Gemini's to whichever provider comes next."""
    may_be_gemini = route.provider in ("gemini", "vertex_ai", "litellm_proxy")
    return frozenset() if may_be_gemini else frozenset({"provider_specific_fields"})


def _reaches_litellm(route: Route) -> bool:
    """Whether litellm will read what it left on earlier replies, here or as a proxy."""
    is_passed_through = route.speaks_openai and route.protocol == "chat"
    return route.provider == "litellm_proxy" or (route.through_litellm and not is_passed_through)


def _is_geminis(reply: Message) -> bool:
    parts = (reply, *reply.get("tool_calls", ()))
    fields = (field for part in parts for field in part.get("provider_specific_fields") or ())
    return any(field.startswith("thought_signature") for field in fields)


def _without(fields: dict[str, Any], unwanted: frozenset[str]) -> dict[str, Any]:
    if unwanted.isdisjoint(fields):
        return fields
    return {key: value for key, value in fields.items() if key not in unwanted}


def _fit_call(call: dict[str, Any], route: Route) -> dict[str, Any]:
    function = call["function"]
    if (name := wire_name(function["name"])) != function["name"]:
        call = {**call, "function": {**function, "name": name}}
    return _without(call, _unread_signatures(route) if _reaches_litellm(route) else _LITELLM_FIELDS)


def _fit_part(part: dict[str, Any], route: Route) -> dict[str, Any]:
    """An attachment that an earlier model was shown becomes a note for one that cannot read it."""
    kind = _attachment_kind(part)
    if kind == "text":
        return _as_text(part["file"])
    is_unspoken = route.protocol == "messages" and kind in ("audio", "binary")
    if kind is None or (attachment_support(route.entry)[kind] and not is_unspoken):
        return part
    return {"type": "text", "text": f"[{kind} attachment, which this model cannot read]"}


def _attachment_kind(part: dict[str, Any]) -> str | None:
    if part["type"] != "file":
        return {"image_url": "image", "input_audio": "audio"}.get(part["type"])
    uri = part["file"].get("file_data", "")
    return file_kind(uri[len("data:") : uri.find(";")]) if uri.startswith("data:") else None


def _as_text(file: dict[str, Any]) -> dict[str, Any]:
    """Every model reads text, whereas few APIs take a text file."""
    text = base64.b64decode(file["file_data"].partition(",")[2]).decode(errors="replace")
    return {"type": "text", "text": f"[file attachment: {file.get('filename')}]\n{text}"}
