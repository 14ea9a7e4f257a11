"""JSON on the wire. These coders are several times as fast as Python's, which takes more.

orjson does not read, because it would round a long integer.
"""

import json
from collections.abc import Mapping
from typing import Any

import jiter
import orjson


def encode(body: Mapping[str, Any]) -> bytes:
    try:
        # Copied out of a buffer of several kilobytes, which each waiting request would hold.
        return memoryview(orjson.dumps(body)).tobytes()
    except TypeError:
        # Half a surrogate pair, which UTF-8 cannot hold, must not make its thread unusable.
        return json.dumps(body, ensure_ascii=False, default=str).encode(errors="replace")


def decode(content: bytes) -> Any:
    """Raises `ValueError` or `RecursionError`."""
    try:
        # By default it would keep every short string, such as ids and what users said.
        return jiter.from_json(content, cache_mode="keys")
    except ValueError:
        # A server can cut a character in two, whether as bytes or as escapes.
        return json.loads(content.decode(errors="replace"))
