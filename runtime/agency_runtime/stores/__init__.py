"""Where durable runs and conversations are kept."""

from .errors import RunTakenOver, StoreError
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
