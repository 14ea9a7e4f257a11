"""From a completion in OpenAI's format to a reply, whichever transport brought it."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

from . import failures
from .errors import ProviderError
from .pricing import cost_of, read_usage
from .reply import ChatReply, StreamPiece, ToolCall, assistant_message
from .request import Message
from .routes import Route

Json = dict[str, Any]

MALFORMED = (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)
"""What reading raises when a server sends JSON of the wrong shape."""

# Providers want these back in later requests, exactly as they wrote them.
_KEPT_ON_MESSAGE = ("thinking_blocks", "reasoning_details", "reasoning_items")
KEPT_ON_CALL = ("provider_specific_fields", "extra_content")

_GEMINIS_NORMAL_STOPS = ("STOP", "MAX_TOKENS", "CONTINUATION")

_OPEN, _CLOSE = "<think>", "</think>"


def read_completion(
    completion: Json,
    route: Route,
    history: Sequence[Message],
    thinking: Sequence[dict[str, str]] = (),
) -> ChatReply:
    """Raises `ProviderError` if it holds an error or no answer, with any usage that it reports.

    `thinking` is what another protocol gave apart from the message.
    """
    try:
        choice = (completion.get("choices") or [{}])[0]
        if error := completion.get("error") or choice.get("error"):
            raise billed(failures.from_error_field(error, route), completion, route)
        if choice.get("finish_reason") == "error":
            broken = failures.from_error_field("the reply broke off", route, "serverError")
            raise billed(broken, completion, route)
        if (stop := abnormal_stop(choice, route)) is not None:
            raise billed(failures.stopped(stop, route), completion, route)
        if not choice.get("message"):
            raise billed(failures.bad_reply("no choices", completion, route), completion, route)
        return _read_choice(choice, completion, route, history, thinking)
    except MALFORMED:
        malformed = failures.bad_reply("a malformed reply", completion, route)
        raise billed(malformed, completion, route) from None


def abnormal_stop(choice: Json, route: Route) -> str | None:
    """The provider's own finish reason, if it means that there is no usable reply."""
    native = (choice.get("provider_specific_fields") or choice).get("native_finish_reason")
    # Google's own endpoint for chat completions writes "function_call_filter: REASON".
    stop = str(native or choice.get("finish_reason")).rpartition(" ")[2]
    is_unknown = "gemini" in route.name and stop.isupper() and stop not in _GEMINIS_NORMAL_STOPS
    return stop if is_unknown or stop in failures.ABNORMAL_STOPS else None


def billed(error: ProviderError, completion: Json, route: Route) -> ProviderError:
    """Adds to an error what the failed attempt was charged, as far as that can be read."""
    with suppress(*MALFORMED):
        if completion.get("usage"):
            error.model = str(completion.get("model") or route.name)
            error.usage = read_usage(completion["usage"])
            error.cost = cost_of(route, completion, error.usage)
    return error


def checked_text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r} is not text")
    return value


def text_of(content: Any) -> str:
    """The text of a message's content, which some servers give as a list of parts."""
    if isinstance(content, str):
        return content
    return "".join([part.get("text") or "" for part in content]) if content else ""


def reasoning_of(message: Mapping[str, Any]) -> str:
    return text_of(message.get("reasoning_content") or message.get("reasoning"))


def _read_choice(
    choice: Json,
    completion: Json,
    route: Route,
    history: Sequence[Message],
    thinking: Sequence[dict[str, str]],
) -> ChatReply:
    written = choice["message"]
    refusal = text_of(written.get("refusal")) or None
    calls = _read_calls(written["tool_calls"], history) if written.get("tool_calls") else ()
    cut_short = choice.get("finish_reason") == "length"
    tagged, text = split_thinking(text_of(written.get("content")), cut_short=cut_short)
    if reasoning_of(written):
        # Servers, and litellm, that take the tags out leave the gap that followed them.
        text = text.lstrip("\n")
    message = assistant_message(text or refusal or "", calls)
    _keep_reasoning(written, message)
    usage = read_usage(completion["usage"]) if completion.get("usage") else None
    raw_data = {key: value for key, value in completion.items() if key != "choices"}
    if written.get("annotations"):
        raw_data["annotations"] = written["annotations"]
    return ChatReply(
        message=message,
        model=str(completion.get("model") or route.name),
        tool_calls=calls,
        finish_reason=str(choice.get("finish_reason") or "stop"),
        refusal=refusal,
        thinking_blocks=thinking or _thinking_blocks(message, tagged),
        logprobs=[_read_token(token) for token in tokens_of(choice)],
        usage=usage,
        cost=cost_of(route, completion, usage),
        raw_data=raw_data,
    )


def tokens_of(choice: Json) -> Sequence[Json]:
    return (choice.get("logprobs") or {}).get("content") or ()


def _read_calls(written: list[Json], history: Sequence[Message]) -> list[ToolCall]:
    taken = {call["id"] for message in history for call in message.get("tool_calls") or ()}
    fresh_ids = _fresh_ids(taken, reserved={call.get("id") for call in written})
    calls = []
    for call in written:
        # litellm appends Gemini's signature to the id, and also keeps it beside the call.
        call_id = str(call.get("id") or "").partition("__thought__")[0]
        if not call_id or call_id in taken:
            call_id = next(fresh_ids)
        taken.add(call_id)
        arguments = arguments_text(call["function"].get("arguments"))
        name = str(call["function"].get("name") or "unnamed")
        calls.append(ToolCall(call_id, name, arguments if arguments.strip() else "{}"))
    return calls


def arguments_text(arguments: Any) -> str:
    if arguments is None or isinstance(arguments, str):
        return arguments or ""
    return json.dumps(arguments, ensure_ascii=False)


def _fresh_ids(taken: set[str], reserved: set[Any]) -> Iterator[str]:
    # Nine letters and digits is the one form that every provider accepts.
    candidates = (f"call{number:05}" for number in count(len(taken) + 1))
    return (id_ for id_ in candidates if id_ not in taken and id_ not in reserved)


def _keep_reasoning(written: Json, message: Message) -> None:
    if reasoning := reasoning_of(written):
        message["reasoning_content"] = reasoning
    for field in _KEPT_ON_MESSAGE:
        if written.get(field):
            message[field] = written[field]
    if signatures := (written.get("provider_specific_fields") or {}).get("thought_signatures"):
        message["provider_specific_fields"] = {"thought_signatures": signatures}
    for index, call in enumerate(message.get("tool_calls", ())):
        original = written["tool_calls"][index]
        call |= {field: original[field] for field in KEPT_ON_CALL if original.get(field)}


def _thinking_blocks(message: Message, tagged: str) -> list[dict[str, str]]:
    blocks = message.get("thinking_blocks") or ()
    if not blocks and (reasoning := message.get("reasoning_content", tagged)):
        blocks = [{"thinking": reasoning}]
    shared = message.get("provider_specific_fields", {}).get("thought_signatures", [""])[0]
    return [
        {"text": str(block["thinking"]), "signature": str(block.get("signature") or shared or "")}
        for block in blocks
        if block.get("thinking") is not None
    ]


def _read_token(token: Json) -> Json:
    top = sorted(map(_alternative, token.get("top_logprobs") or ()), key=lambda t: -t["logprob"])
    return {**_alternative(token), "top": top}


def _alternative(token: Json) -> Json:
    # OpenAI's own figure for a token too unlikely to measure; others send null or -Infinity.
    logprob = token["logprob"]
    is_measured = logprob is not None and math.isfinite(logprob)
    return {"token": str(token["token"]), "logprob": max(logprob, -9999) if is_measured else -9999}


def split_thinking(text: str, *, cut_short: bool) -> tuple[str, str]:
    """The reasoning, which is empty unless the tags are there, and the answer."""
    if not text.startswith(_OPEN) or not (cut_short or _CLOSE in text):
        return "", text
    reasoning, _, answer = text.removeprefix(_OPEN).partition(_CLOSE)
    return reasoning, answer.lstrip("\n")


class ThinkingSplitter:
    """Does the same for text that arrives in pieces, which may end in the middle of a tag."""

    def __init__(self) -> None:
        self.is_answering = False
        """Once it is true, the rest of the text is the answer, and need not pass through here."""
        self._awaited: str | None = _OPEN
        self._held = ""

    def add(self, text: str) -> list[StreamPiece]:
        self._held += text
        if self._awaited == _OPEN:
            if not self._held.startswith(_OPEN):
                return [] if _OPEN.startswith(self._held) else self.flush()
            self._held, self._awaited = self._held.removeprefix(_OPEN), _CLOSE
        pieces = self._take_reasoning() if self._awaited else []
        if self._awaited is None:
            self._held = self._held.lstrip("\n")
            pieces += self.flush()
        return pieces

    def flush(self) -> list[StreamPiece]:
        """Gives up what is held back."""
        held, self._held = self._held, ""
        if not held:
            return []
        self.is_answering = self._awaited != _CLOSE
        return [StreamPiece("text" if self.is_answering else "thinking", held)]

    def _take_reasoning(self) -> list[StreamPiece]:
        reasoning, closed, self._held = self._held.partition(_CLOSE)
        if closed:
            self._awaited = None
        elif (start := reasoning.rfind("<")) >= 0 and _CLOSE.startswith(reasoning[start:]):
            reasoning, self._held = reasoning[:start], reasoning[start:]
        return [StreamPiece("thinking", reasoning)] if reasoning else []
