"""JSON on the wire. pydantic's coder is several times as fast as Python's, which takes more."""

import json
from collections.abc import Mapping
from typing import Any


def encode(body: Mapping[str, Any]) -> bytes:
    from pydantic_core import to_json  # slow to import

    try:
        return to_json(body, fallback=str)
    except ValueError:
        # Half a surrogate pair, which UTF-8 cannot hold, must not make its thread unusable.
        return json.dumps(body, ensure_ascii=False, default=str).encode(errors="replace")


def decode(content: bytes) -> Any:
    """Raises `ValueError` or `RecursionError`."""
    from pydantic_core import from_json

    try:
        # By default it would keep every short string, such as ids and what users said.
        return from_json(content, cache_strings="keys")
    except ValueError:
        # A server can cut a character in two, whether as bytes or as escapes.
        return json.loads(content.decode(errors="replace"))
