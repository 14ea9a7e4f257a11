"""Which secrets are kept out of stored data, and keeping them out of failures."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from agency_runtime.providers import without_keys
from agency_runtime.providers.key_forms import is_worth_hiding
from agency_runtime.values import Failure, deep_copy


def worth_hiding(keys: Mapping[str, str]) -> dict[str, str]:
    return {name: key for name, key in keys.items() if is_worth_hiding(key)}


def redact_failure(failure: Failure, keys: Mapping[str, str]) -> Failure:
    """`failure` for a host to log or show, with no key in its message, data or arguments."""
    seen: set[int] = set()

    def clean(value: Any) -> Any:
        if isinstance(value, str):
            return without_keys(value, keys)
        if isinstance(value, list | dict) and id(value) not in seen:
            seen.add(id(value))
            for key in list(value) if isinstance(value, dict) else range(len(value)):
                value[key] = clean(value[key])
        return value

    if not keys:
        return failure
    error, data, arguments = clean(deep_copy([failure.error, failure.data, failure.args]))
    return replace(failure, error=error, data=data, args=arguments)
