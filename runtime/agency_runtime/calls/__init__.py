"""Calling function values, whether Agency's or Python's, and deriving new ones."""

from .deriving import describe, partial, preapprove, rename
from .fanout import fork, race
from .foreign import pack, to_agency, to_host, unpack
from .invoking import adapt, call, call_by_name, call_with_block, pipe
from .placement import WaitingCaller, on_callers_thread, waiting_caller
from .primitives import replayed
from .python import idempotent, python_signature
from .sqlite import release_connections

__all__ = [
    "WaitingCaller",
    "adapt",
    "call",
    "call_by_name",
    "call_with_block",
    "describe",
    "fork",
    "idempotent",
    "on_callers_thread",
    "pack",
    "partial",
    "pipe",
    "preapprove",
    "python_signature",
    "race",
    "release_connections",
    "rename",
    "replayed",
    "to_agency",
    "to_host",
    "unpack",
    "waiting_caller",
]
