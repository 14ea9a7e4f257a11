"""Where durable runs and conversations are kept."""

from typing import TYPE_CHECKING

from agency_runtime.process import imported_on_use

from .errors import RunTakenOver, StoreError

if TYPE_CHECKING:
    from .interface import (
        Conversation,
        Labels,
        Progress,
        RunState,
        RunStore,
        RunSummary,
        Status,
        StoredRun,
    )
    from .opening import open_store
    from .sql import SqlStore

__all__ = [
    "Conversation",
    "Labels",
    "Progress",
    "RunState",
    "RunStore",
    "RunSummary",
    "RunTakenOver",
    "SqlStore",
    "Status",
    "StoreError",
    "StoredRun",
    "open_store",
]

if not TYPE_CHECKING:  # A run with no store needs only this package's `conversations`.
    _homes = dict.fromkeys(__all__, ".interface") | {"open_store": ".opening", "SqlStore": ".sql"}
    __getattr__ = imported_on_use(__name__, **_homes)
