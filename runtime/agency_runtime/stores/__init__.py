"""Where durable runs and conversations are kept."""

from .errors import RunTakenOver, StoreError
from .interface import (
    Conversation,
    Progress,
    RunState,
    RunStore,
    RunSummary,
    Status,
    StoredRun,
)
from .opening import open_store

__all__ = [
    "Conversation",
    "Progress",
    "RunState",
    "RunStore",
    "RunSummary",
    "RunTakenOver",
    "Status",
    "StoreError",
    "StoredRun",
    "open_store",
]
