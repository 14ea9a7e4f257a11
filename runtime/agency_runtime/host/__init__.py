"""What a Python application uses to run, pause and resume compiled nodes."""

from agency_runtime.host import events

from .checkpoints import Checkpoint, read_checkpoint
from .handles import RunHandle
from .nodes import Node, recover_abandoned
from .options import Options, override_options, run_config, run_context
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
    "BudgetExceeded",
    "Checkpoint",
    "CheckpointError",
    "Finished",
    "Node",
    "Options",
    "Paused",
    "RunFailed",
    "RunHandle",
    "Stream",
    "Usage",
    "events",
    "override_options",
    "read_checkpoint",
    "recover_abandoned",
    "run_config",
    "run_context",
    "run_sync",
]
