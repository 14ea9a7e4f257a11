"""The file that holds a recording, and the form that requests have in it."""

import json
import re
from collections.abc import Mapping, Sequence
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from typing import Any

from agency_runtime.core import current_run
from agency_runtime.providers import ChatRequest, MediaRequest, without_keys
from agency_runtime.providers.request import Message

Json = dict[str, Any]

_FORMAT = "agencyc recording"
_VERSION = 1
_OUTCOMES = frozenset({"reply", "error", "media", "cancelledAfterMs"})
_ATTACHED_DATA = re.compile(r"[A-Za-z0-9+/]{1000,}=*")


def write_recording(path: Path, exchanges: list[Json]) -> None:
    document = {"format": _FORMAT, "version": _VERSION, "exchanges": exchanges}
    text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="backslashreplace")


def read_recording(path: Path) -> list[Json]:
    """Each exchange has a `request` and its outcome. They are in the order that they ended."""
    try:
        document = json.loads(path.read_bytes())
        if document["format"] == _FORMAT and document["version"] != _VERSION:
            raise ValueError(f"it has version {document['version']}, and this is {_VERSION}")
        exchanges: list[Json] = document["exchanges"]
        if not all("request" in each and _OUTCOMES & each.keys() for each in exchanges):
            raise ValueError("an exchange lacks its request or its outcome")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is not a recording that agencyc can read: {error}") from None
    return exchanges


def stored_request(request: ChatRequest | MediaRequest) -> Json:
    """Equal for equal requests. A digest stands for each attachment, and a name for each key."""
    described: Json
    if isinstance(request, MediaRequest):
        described = {"kind": request.kind, "model": request.model, **request.arguments}
    else:
        described = request.identity() | {"messages": _in_fixed_order(request.messages)}
    text = _ATTACHED_DATA.sub(lambda data: _digest(data[0].encode()), _text(described, request))
    stored: Json = json.loads(text)
    return stored


def stored_outcome(outcome: Json, request: ChatRequest | MediaRequest) -> Json:
    stored: Json = json.loads(_text(outcome, request))
    return stored


def _text(data: Json, request: ChatRequest | MediaRequest) -> str:
    own = request.api_keys if isinstance(request, ChatRequest) else {"": request.api_key or ""}
    keys = {f"apiKey.{name}": key for name, key in (own or {}).items()}
    text = json.dumps(data, ensure_ascii=False, default=_as_json)
    return without_keys(text, keys | dict(current_run().setup.secrets))


def _as_json(value: Any) -> object:
    return dict(value) if isinstance(value, Mapping) else _digest(value)


def _digest(data: bytes) -> str:
    return f"<data {sha256(data).hexdigest()[:16]}>"


def _in_fixed_order(messages: Sequence[Message]) -> list[Message]:
    """The results of a round join the thread as they finish, which differs from run to run."""
    return [
        message
        for _, neighbours in groupby(messages, key=lambda message: message["role"])
        for message in sorted(neighbours, key=lambda message: message.get("tool_call_id", ""))
    ]
