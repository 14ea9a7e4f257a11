"""What a Python application uses to run, pause and resume compiled nodes."""

from agency_runtime.host import events

from .background import release_runs
from .checkpoints import MAX_CHECKPOINT_MEGABYTES, Checkpoint, read_checkpoint
from .handles import RunHandle, StoredRun
from .nodes import Node, exports_of, goto, node, recover_abandoned
from .options import Options, check_id, override_options, run_config, run_context
from .records import RunRecord
from .results import (
    BudgetExceeded,
    CheckpointError,
    Finished,
    Paused,
    RunFailed,
    Usage,
)
from .streams import Stream
from .sync import run_sync

__all__ = [
    "MAX_CHECKPOINT_MEGABYTES",
    "BudgetExceeded",
    "Checkpoint",
    "CheckpointError",
    "Finished",
    "Node",
    "Options",
    "Paused",
    "RunFailed",
    "RunHandle",
    "RunRecord",
    "StoredRun",
    "Stream",
    "Usage",
    "check_id",
    "events",
    "exports_of",
    "goto",
    "node",
    "override_options",
    "read_checkpoint",
    "recover_abandoned",
    "release_runs",
    "run_config",
    "run_context",
    "run_sync",
]
