"""The credentials that are set, and finding them in text, to keep them out of errors and stores."""

import base64
import hashlib
import os
import re
from collections.abc import Mapping
from functools import lru_cache

from .headers import credentials_in, variables_in
from .settings import ProviderSettings

_KEY_KINDS = ("API_", "API", "ACCESS_", "SECRET_", "PRIVATE_", "SIGNING_", "CHECKPOINT_")
_SECRET_ENDINGS = (
    *(f"{kind}KEY" for kind in _KEY_KINDS),
    *("TOKEN", "TOKEN_BEDROCK", "SECRET", "PASSWORD", "PASSPHRASE"),
)
_ADDRESS_ENDINGS = ("_URL", "_URI", "_DSN")
_WITH_PASSWORD = re.compile(r"://[^/@:]*:[^/@]+@")

SHORTEST_KEY = 8
"""A shorter value is a placeholder for a local server, and would match ordinary text."""

_latest: tuple[dict[bytes, bytes], dict[str, str]] = {}, {}
"""The process's environment as it last was, and the credentials in it."""

ARGUMENT_PREFIX = "apiKey."
_SHORTEST_HIDDEN = 12


def provider_keys(
    settings: ProviderSettings | None = None, env: Mapping[str, str] = os.environ
) -> dict[str, str]:
    """Each credential that is set, by its environment variable or as `client.apiKey.PROVIDER`.

    The longest come first, since one may hold another, as a database's URL holds its password.
    """
    keys = dict(_in_environment(env))
    if settings:
        for headers in settings.headers.values():
            for _, value in credentials_in(headers):
                keys |= {name: env.get(name, "").strip() for name in variables_in(value)}
        keys |= {f"client.apiKey.{provider}": key for provider, key in settings.api_keys.items()}
    in_order = sorted(keys.items(), key=lambda item: (-len(item[1]), item[0]))
    return {name: key for name, key in in_order if len(key) >= SHORTEST_KEY}


def _in_environment(env: Mapping[str, str]) -> dict[str, str]:
    """Every run asks, and reading `os.environ` decodes each name, so the last answer is kept."""
    global _latest
    latest, raw = _latest, getattr(env, "_data", None) if env is os.environ else None
    if raw is not None and raw == latest[0]:
        return latest[1]
    snapshot = dict(raw or {})
    keys = {
        name: env[name].strip()
        for name in env
        if name.endswith(_SECRET_ENDINGS)
        or (name.endswith(_ADDRESS_ENDINGS) and _WITH_PASSWORD.search(env[name]))
    }
    if raw is not None:
        _latest = snapshot, keys
    return keys


def without_keys(text: str, keys: Mapping[str, str]) -> str:
    """`text` with `<secret NAME>` in the place of each key, for good."""
    for name, key in keys.items():
        if len(key) >= SHORTEST_KEY:
            text = text.replace(key, f"<secret {name}>")
    return text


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
