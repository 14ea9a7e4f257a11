"""What a Python application uses to run, pause and resume compiled nodes."""

from typing import TYPE_CHECKING

from agency_runtime.process import imported_on_use

from .checkpoints import Checkpoint, read_checkpoint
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
from .sync import run_sync

if TYPE_CHECKING:
    from . import events
    from .handles import RunHandle
    from .streams import Stream
else:
    __getattr__ = imported_on_use(__name__, RunHandle=".handles", Stream=".streams")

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
