"""The credentials that are set, and finding them in text, to keep them out of errors and stores."""

import base64
import hashlib
import os
import re
from collections.abc import Mapping
from functools import lru_cache

from agency_runtime.process import while_environment_lasts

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

ARGUMENT_PREFIX = "apiKey."
_SHORTEST_HIDDEN = 12


def provider_keys(
    settings: ProviderSettings | None = None, env: Mapping[str, str] = os.environ
) -> dict[str, str]:
    """Each credential that is set, by its environment variable or as `client.apiKey.PROVIDER`.

    The longest come first, since one may hold another, as a database's URL holds its password.
    """
    keys = dict(_in_process() if env is os.environ else _in_environment(env))
    if not (settings and (settings.headers or settings.api_keys)):
        return keys
    for headers in settings.headers.values():
        for _, value in credentials_in(headers):
            keys |= {name: env.get(name, "").strip() for name in variables_in(value)}
    keys |= {f"client.apiKey.{provider}": key for provider, key in settings.api_keys.items()}
    return _longest_first(keys)


def _in_environment(env: Mapping[str, str]) -> dict[str, str]:
    keys = {
        name: env[name].strip()
        for name in env
        if name.endswith(_SECRET_ENDINGS)
        or (name.endswith(_ADDRESS_ENDINGS) and _WITH_PASSWORD.search(env[name]))
    }
    return _longest_first(keys)


_in_process = while_environment_lasts(lambda: _in_environment(os.environ))


def _longest_first(keys: Mapping[str, str]) -> dict[str, str]:
    in_order = sorted(keys.items(), key=lambda item: (-len(item[1]), item[0]))
    return {name: key for name, key in in_order if len(key) >= SHORTEST_KEY}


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
