"""What a Python application imports. Generated code has `lang` and `methods`."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from agency_runtime.calls.python import idempotent
from agency_runtime.core import (
    InterruptInfo,
    ProgramExit,
    Verdict,
    approve,
    failure,
    pass_,
    propagate,
    reject,
)
from agency_runtime.core.ledger import Charge
from agency_runtime.core.outcomes import is_failure, is_success, success
from agency_runtime.core.trips import GuardTripped
from agency_runtime.core.verdicts import Interrupt
from agency_runtime.values import AgencyError, Failure, Result, Success

if TYPE_CHECKING:
    from agency_runtime.host import (
        BudgetExceeded,
        Checkpoint,
        CheckpointError,
        Finished,
        Node,
        Options,
        Paused,
        RunFailed,
        RunHandle,
        Stream,
        Usage,
        events,
        read_checkpoint,
        recover_abandoned,
        run_context,
        run_sync,
    )
else:

    def __getattr__(name: str) -> object:
        """The names from `host` load on first use, because the compiler needs none of them.

        The first release had those of `lang` here too, so they are still found.
        """
        if name in __all__:
            host = __import__("agency_runtime.host", fromlist=[name])  # which may be a module
            value = globals()[name] = getattr(host, name)
            return value
        # Python asks for a subpackage here, before it imports it.
        if not name.startswith("_") and not find_spec(f"{__name__}.{name}"):
            import_module("agency_runtime.builds").refuse_format_1()
            if name in (lang := import_module("agency_runtime.lang")).__all__:
                return getattr(lang, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "AgencyError",
    "BudgetExceeded",
    "Charge",
    "Checkpoint",
    "CheckpointError",
    "Failure",
    "Finished",
    "GuardTripped",
    "Interrupt",
    "InterruptInfo",
    "Node",
    "Options",
    "Paused",
    "ProgramExit",
    "Result",
    "RunFailed",
    "RunHandle",
    "Stream",
    "Success",
    "Usage",
    "Verdict",
    "approve",
    "events",
    "failure",
    "idempotent",
    "is_failure",
    "is_success",
    "pass_",
    "propagate",
    "read_checkpoint",
    "recover_abandoned",
    "reject",
    "run_context",
    "run_sync",
    "success",
]
