"""What a Python application uses to run, pause and resume compiled nodes."""

from agency_runtime.host import events

from .background import release_runs
from .blocking import run_sync
from .checkpoints import MAX_CHECKPOINT_MEGABYTES, Checkpoint, read_checkpoint
from .kept import KeptRun, RunHandle
from .nodes import Node, exports_of, goto, node, recover_abandoned
from .options import Options, check_id, override_options
from .records import Record
from .results import (
    BudgetExceeded,
    CheckpointError,
    Finished,
    Paused,
    RunFailed,
    Usage,
)
from .settings import run_config, run_context
from .streams import Stream

__all__ = [
    "MAX_CHECKPOINT_MEGABYTES",
    "BudgetExceeded",
    "Checkpoint",
    "CheckpointError",
    "Finished",
    "KeptRun",
    "Node",
    "Options",
    "Paused",
    "Record",
    "RunFailed",
    "RunHandle",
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
