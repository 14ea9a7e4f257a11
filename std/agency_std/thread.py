"""The conversation with the model: its messages, its cost, and the run's other threads."""

import base64 as base64_codec
import re
from pathlib import PurePath
from typing import Any, Literal, TypedDict, cast

from agency_runtime import models
from agency_runtime.core import interrupt, library
from agency_runtime.values import AgencyError, Result, Success, to_integer, to_text

from ._disk import locate, on_disk, pinned
from ._scopes import PinnedPath
from ._thread_types import (
    Attachment,
    AttachmentSource,
    ChoiceAnswer,
    DecisionAnswer,
    GuardFailureData,
    MessageAttachment,
    ModelCost,
    NoulAnswer,
    Reply,
    ReplyUsage,
    ScoreAnswer,
    ThinkingBlock,
    ThreadInfo,
    ThreadMessage,
    TokenAlternative,
    TokenLogprob,
)
from .index import scripted_input

__all__ = [
    "Attachment",
    "AttachmentSource",
    "ChoiceAnswer",
    "DecisionAnswer",
    "GuardFailureData",
    "MessageAttachment",
    "ModelCost",
    "NoulAnswer",
    "Reply",
    "ReplyUsage",
    "ScoreAnswer",
    "ThinkingBlock",
    "ThreadInfo",
    "ThreadMessage",
    "TokenAlternative",
    "TokenLogprob",
    "assistant_message",
    "attach_to_reply",
    "audio",
    "current_thread_id",
    "end_turn",
    "ensure_system_message",
    "file",
    "get_cost",
    "get_model_costs",
    "get_thread",
    "get_tokens",
    "hand_back",
    "image",
    "install_slow_input",
    "last_reply",
    "list_threads",
    "session_thread_id",
    "summarize",
    "system_message",
    "thread_is_new",
    "tool_message",
    "user_message",
    "view_file",
]


class ViewFilePayload(TypedDict):
    dir: PinnedPath
    filename: str


EFFECTS = {"std::viewFile": ViewFilePayload}

_VIEWABLE = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf")
_DATA_URI = re.compile(r"data:([^;,]*+)[^,]*;base64,(.*)", re.DOTALL)


@library
async def system_message(msg: str, label: str = "") -> None:
    """Add a system message to the active thread.

    @param msg - Its text
    @param label - A tag for debugging, which the model never sees
    """
    models.add_system_message(msg, label)


@library
async def ensure_system_message(msg: str) -> None:
    """Add a system message to the active thread, unless it has one with exactly this text.

    @param msg - Its text
    """
    models.ensure_system_message(msg)


@library
async def user_message(msg: str | list[str | MessageAttachment], label: str = "") -> None:
    """Add a user message to the active thread, without asking the model for a reply.

    @param msg - Its text, or an array of texts and attachments
    @param label - A tag for debugging, which the model never sees
    """
    if isinstance(msg, list):
        msg = [await models.approved(part) for part in msg]
    models.add_user_message(msg, label)


@library
async def assistant_message(msg: str, label: str = "") -> None:
    """Add a message to the active thread as if the model had written it.

    @param msg - Its text
    @param label - A tag for debugging, which the model never sees
    """
    models.add_assistant_message(msg, label)


@library
async def tool_message(name: str, args: Any, result: str, label: str = "") -> None:
    """Add a tool call and its result to the active thread, as if they had happened. Nothing runs.

    @param name - The tool's name
    @param args - An object of arguments, or null for none
    @param result - What the tool gave
    @param label - A tag for debugging, which the model never sees
    """
    models.add_tool_exchange(name, args, result, label)


@library
async def image(source: str, mime_type: str = "", base64: bool = False) -> Attachment:
    """Name an image for a prompt. It is read when the message is first sent.

    @param source - A path, an http(s) URL, a data: URI, or base64 data
    @param mimeType - Its type, if the source does not tell it; base64 data needs one
    @param base64 - Whether source is base64 data
    """
    return {"type": "image", "source": _source(source, mime_type, base64)}


@library
async def file(
    source: str, filename: str = "", mime_type: str = "", base64: bool = False
) -> Attachment:
    """Name a file, such as a PDF, for a prompt. It is read when the message is first sent.

    @param source - A path, an http(s) URL, a data: URI, or base64 data
    @param filename - The name that the model sees; by default the last part of the path or URL
    @param mimeType - Its type, if the source does not tell it; base64 data needs one
    @param base64 - Whether source is base64 data
    """
    found = _source(source, mime_type, base64)
    return {"type": "file", "source": found, "filename": filename or _basename(found)}


@library
async def audio(
    source: str, filename: str = "", mime_type: str = "", base64: bool = False
) -> MessageAttachment:
    """Name a recording for a prompt to a model that takes audio. It is read when first sent.

    @param source - A path, an http(s) URL, a data: URI, or base64 data
    @param filename - Its name; by default the last part of the path or URL
    @param mimeType - Its type, if the source does not tell it; base64 data needs one
    @param base64 - Whether source is base64 data
    """
    found = _source(source, mime_type, base64)
    return {"type": "audio", "source": found, "filename": filename or _basename(found)}


def _source(source: str, mime_type: str, is_base64: bool) -> AttachmentSource:
    source = models.source_text(source)
    if source.startswith("data:"):
        if (uri := _DATA_URI.fullmatch(source)) is None:
            raise AgencyError("A data: URI must be base64, as in data:image/png;base64,DATA.")
        return {"kind": "base64", "base64": uri[2], "mimeType": mime_type or uri[1]}
    if is_base64:
        if not mime_type:
            raise AgencyError('An attachment in base64 needs a mimeType, such as "image/png".')
        return {"kind": "base64", "base64": source, "mimeType": mime_type}
    if source.lower().startswith(("http://", "https://")):
        return {"kind": "url", "url": source, "mimeType": mime_type or None}
    return {"kind": "path", "path": source, "mimeType": mime_type or None}


def _basename(source: AttachmentSource) -> str | None:
    if source["kind"] == "base64":
        return None
    place = source["path"] if source["kind"] == "path" else source["url"]
    return PurePath(re.split("[?#]", place)[0]).name or None


@library
async def attach_to_reply(attachment: Attachment) -> None:
    """In a tool: show the model an image or a file after the tool's result. Elsewhere, nothing.

    @param attachment - What image() or file() gave
    """
    models.attach_to_reply(await models.approved(attachment) if models.is_in_tool() else attachment)


@library(raises=["std::viewFile"], idempotent=True)
async def view_file(path: str) -> Result[str]:
    """Look at an image or a PDF. It arrives in the message after this tool's result.

    @param path - A .png, .jpg, .jpeg, .gif, .webp or .pdf file
    """
    if not models.is_in_tool():
        raise AgencyError("viewFile works only as a tool of an llm() call.")
    real = PurePath(await locate(path))
    if real.suffix.lower() not in _VIEWABLE:
        raise AgencyError(f"Cannot view {path}: only {', '.join(_VIEWABLE)} files can be shown.")
    place = {"dir": str(real.parent), "filename": real.name}
    await interrupt(f"Show {real} to the model?", place, effect="std::viewFile")

    # It is read now, so that what the model sees is the file that was approved.
    def read() -> str:
        return base64_codec.b64encode(models.read_attachment_file(pinned(str(real)))).decode()

    try:
        data = await on_disk("viewFile", place, read, reads=True)
    except AgencyError as error:
        raise AgencyError(f"Cannot view {path}: {error}") from None
    mime_type = models.type_by_name(real.name)
    kind = "file" if mime_type == "application/pdf" else "image"
    source = {"kind": "base64", "base64": data, "mimeType": mime_type}
    models.attach_to_reply({"type": kind, "source": source, "filename": real.name})
    return Success(f"Attached {real.name}.")


@library
async def end_turn(scope: Literal["llm", "turn"] = "llm") -> None:
    """In a tool: make the tool's value the answer of the llm() call, with no further request.

    The call goes on anyway if the tool fails, if it shares its round and is not a handoff, if its
    value does not have the answer's type, or if an attachment is waiting.

    @param scope - "llm" for the nearest llm() call, or "turn" for all those above it too
    """
    models.end_turn(scope)


@library
async def hand_back(message: str) -> None:
    """In a handoff: set the user message that follows it, in place of the one with its result.

    @param message - Its text; an empty one keeps the usual message
    """
    models.hand_back(message)


@library
async def last_reply() -> Reply | None:
    """Give the active thread's latest assistant message and what came with it, or null."""
    return cast(Reply | None, models.last_reply())


@library
async def get_cost() -> float:
    """Give the dollars spent by this branch, by its parent before it, and by its children."""
    return models.get_cost()


@library
async def get_tokens() -> float:
    """Give the tokens used so far by this branch, by its parent before it, and by its children."""
    return models.get_tokens()


@library
async def get_model_costs() -> list[ModelCost]:
    """Give what the whole run has spent on each kind of work and model, the most costly first."""
    return cast(list[ModelCost], models.get_model_costs())


@library
async def thread_is_new() -> bool:
    """Tell whether the active thread has no messages yet."""
    return models.thread_is_new()


@library
async def current_thread_id() -> str:
    """Give the active thread's id, such as "t3", or an empty string where there are no threads."""
    return models.current_thread_id()


@library
async def session_thread_id(name: str) -> str:
    """Give the id of a session's thread, or an empty string if it has never been opened.

    @param name - The session's name
    """
    return models.session_thread_id(name)


@library
async def list_threads(lazy_summarize: bool = True) -> Result[Any]:
    """List the conversations of this run, each with its id, its label and a short summary.

    @param lazySummarize - Whether to have a model summarize the finished ones that lack a summary.
        If false, the label stands in for it
    """
    if lazy_summarize:
        await models.summarize_closed_threads()
    listed = cast(list[ThreadInfo], models.describe_threads())
    for each in listed:
        if each["summary"] is None and not lazy_summarize:
            each["summary"] = each["label"] or ""
    return Success(listed)


@library
async def get_thread(id: str, offset: float = 0, limit: float = 50) -> Result[list[ThreadMessage]]:
    """Read the messages of one of this run's conversations. An unknown id has none.

    @param id - The id that listThreads gave, such as "t1"
    @param offset - How many messages to skip
    @param limit - The most messages to give
    """
    messages = models.read_thread(to_text(id), to_integer(offset), to_integer(limit))
    return Success(cast(list[ThreadMessage], messages))


@library
async def summarize(messages: list[ThreadMessage]) -> str:
    """Have a model summarize messages in a sentence or two, on a hidden thread.

    @param messages - Messages such as getThread gives; system messages are left out
    """
    return await models.summarize_messages(messages)


@library(name="_installSlowInput", test_only=True)
async def install_slow_input(delay_ms: float, answer: str) -> None:
    """Make input() give an answer after a wait, as a slow person would."""
    scripted_input.value = [delay_ms, answer]
