"""Recognising a key in text."""

import base64
import hashlib
from functools import lru_cache

ARGUMENT_PREFIX = "apiKey."
_SHORTEST_HIDDEN = 12


def is_worth_hiding(key: str) -> bool:
    """Anything shorter is a placeholder for a local server, and could be part of ordinary text.

    Digits alone could be part of a number, where a reference would not be JSON.
    """
    return len(key) >= _SHORTEST_HIDDEN and not key.isdigit()


def argument_name(key: str) -> str:
    """A name for a key that no variable holds, by which another process can recognise it."""
    return ARGUMENT_PREFIX + hashlib.sha256(key.encode(errors="replace")).hexdigest()[:12]


@lru_cache(maxsize=256)
def base64_forms(key: str) -> tuple[str, ...]:
    """What base64 holds for a key, by where among three bytes it starts. Its edges vary."""
    data = key.encode(errors="replace")
    return tuple(
        base64.b64encode(bytes(shift) + data).decode()[
            (shift * 4 + 2) // 3 : (shift + len(data)) * 4 // 3
        ]
        for shift in range(3)
    )
