"""Keeping secrets out of stored JSON text, without ever changing what the text says."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from functools import lru_cache

from agency_runtime.providers.keys import ARGUMENT_PREFIX, argument_name, base64_forms

from .errors import CheckpointError

_REFERENCE = re.compile(r"<secret (\w+):([\w.-]+)(?:#(\w+))?(?:@([012]))?>")
# A new key or token stands for the old one. A password may be what the text is about.
_NOT_ROTATED = ("PASSWORD", "PASSPHRASE")


def redact(text: str, keys: Mapping[str, str], nonce: str = "") -> str:
    """Put a reference in the place of each key.

    Only references with a `nonce` are ever restored. It is random, and chosen after the text was
    written, so no model or user can plant one.
    """
    for name, key in keys.items():
        if (written := _escaped(key)) in text:
            mark = f"#{_fingerprint(key, nonce)}" if name.endswith(_NOT_ROTATED) else ""
            text = text.replace(
                written, f"<secret {nonce}:{name}{mark}>" if nonce else _shown(name)
            )
        # As in an attached file. No other key has the same place among the bytes around it.
        for shift, form in enumerate(base64_forms(key)):
            if form in text:
                reference = f"<secret {nonce}:{name}#{_fingerprint(key, nonce)}@{shift}>"
                text = text.replace(form, reference if nonce else _shown(name))
    return text


def restore_keys(text: str, keys: Mapping[str, str], nonce: str, *, to_show: bool = False) -> str:
    """Put this process's keys back. Raises `CheckpointError` if one is missing or differs.

    In text that is only `to_show`, such a key is named instead.
    """

    def key_for(found: re.Match[str]) -> str:
        if found[1] != nonce:
            return found[0]
        name, key = found[2], keys.get(found[2]) or _given_again(found[2], keys)
        if key is not None and found[3] in (None, _fingerprint(key, nonce)):
            return base64_forms(key)[int(found[4])] if found[4] else _escaped(key)
        if to_show:
            return _shown(name)
        if name.startswith(ARGUMENT_PREFIX):
            raise CheckpointError(
                "What was stored held a key that the program gave as `apiKey`, which was left out. "
                "Give it with with_options(api_keys=[...]) or in any environment variable, and "
                "try again."
            )
        raise CheckpointError(
            f"What was stored held the value of {name}, which was left out as a secret, and "
            f"{name} {'is not set' if key is None else 'has another value'} here. "
            "Set it as it was, and try again."
        )

    return _REFERENCE.sub(key_for, text)


def _given_again(name: str, keys: Mapping[str, str]) -> str | None:
    """A key that was an argument, if this process has it. From then on it is one of `keys`."""
    if name.startswith(ARGUMENT_PREFIX):
        for key in (*keys.values(), *os.environ.values()):
            if argument_name(key) == name:
                if isinstance(keys, dict):
                    keys[name] = key
                return key
    return None


def _fingerprint(key: str, nonce: str) -> str:
    """Enough to notice another value, and far too little to find this one from."""
    return hashlib.sha256(_escaped(nonce + key).encode()).hexdigest()[:4]


def _shown(name: str) -> str:
    return f"<secret {name}>"


@lru_cache(maxsize=256)
def _escaped(key: str) -> str:
    return json.dumps(key)[1:-1]
