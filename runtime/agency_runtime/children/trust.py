"""Telling a program that the application's author wrote from one that a model may have."""

from collections.abc import Iterable
from typing import Any

from agency_runtime.core import InterruptInfo, signature_of
from agency_runtime.core.branch import calling_frame
from agency_runtime.core.variables import Static, TopLevel

_OWN_BUSINESS = ("std::exit", "std::guard", "std::run")


def is_action(info: InterruptInfo) -> bool:
    """Whether approving this interrupt of the library's lets a child do more than compute."""
    return info["effect"].startswith("std::") and info["effect"] not in _OWN_BUSINESS


def are_literals(texts: Iterable[str]) -> bool:
    """Whether each is a whole string literal of the calling module, outside its other nodes."""
    frame = calling_frame()
    module = frame.signature.body.__globals__
    bodies = [*(each.signature.body for each in frame.outwards()), *map(_body_of, module.values())]
    parts = [each.__code__ for each in bodies if getattr(each, "__globals__", None) is module]
    for part in parts:
        parts += part if type(part) is tuple else getattr(part, "co_consts", ())
    return set(texts) <= {part for part in parts if type(part) is str}


def _body_of(value: Any) -> Any:
    if type(value) is Static:
        return value.initialize
    owner = value if type(value) is TopLevel else signature_of(value)
    return owner and owner.body
