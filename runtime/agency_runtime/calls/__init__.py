"""Calling function values, whether Agency's or Python's, and deriving new ones."""

from .deriving import describe, partial, preapprove, rename
from .foreign import attribute, enter_build, note_needs, pack, to_agency, unpack
from .hints import evaluate
from .invoking import adapt, call, call_by_name, call_with_block, fork, pipe, race
from .matching import all_matches, first_match, matches, next_match, which_match
from .nested import execute_for_caller
from .parameters import (
    PythonSignature,
    default_text,
    holds_pydantic_class,
    python_adapter,
    runs_own_code,
    validated,
)
from .placement import WaitingCaller, on_callers_thread, waiting_caller
from .primitives import replayed
from .python import idempotent, python_signature
from .sqlite import release_connections

__all__ = [
    "PythonSignature",
    "WaitingCaller",
    "adapt",
    "all_matches",
    "attribute",
    "call",
    "call_by_name",
    "call_with_block",
    "default_text",
    "describe",
    "enter_build",
    "evaluate",
    "execute_for_caller",
    "first_match",
    "fork",
    "holds_pydantic_class",
    "idempotent",
    "matches",
    "next_match",
    "note_needs",
    "on_callers_thread",
    "pack",
    "partial",
    "pipe",
    "preapprove",
    "python_adapter",
    "python_signature",
    "race",
    "release_connections",
    "rename",
    "replayed",
    "runs_own_code",
    "to_agency",
    "unpack",
    "validated",
    "waiting_caller",
    "which_match",
]
