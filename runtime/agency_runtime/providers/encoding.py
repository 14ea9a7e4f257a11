"""JSON on the wire. pydantic's coder is several times as fast as Python's, which takes more."""

import json
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any


@cache
def _coder() -> ModuleType:
    return import_module("pydantic_core")  # slow to import


def encode(body: Mapping[str, Any]) -> bytes:
    try:
        content: bytes = _coder().to_json(body, fallback=str)
    except ValueError:
        # Half a surrogate pair, which UTF-8 cannot hold, must not make its thread unusable.
        return json.dumps(body, ensure_ascii=False, default=str).encode(errors="replace")
    return content


def decode(content: bytes) -> Any:
    """Raises `ValueError` or `RecursionError`."""
    try:
        # By default it would keep every short string, such as ids and what users said.
        return _coder().from_json(content, cache_strings="keys")
    except ValueError:
        # A server can cut a character in two, whether as bytes or as escapes.
        return json.loads(content.decode(errors="replace"))
