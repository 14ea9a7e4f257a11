"""The run, its branches and its journal. Everything else in the runtime is built on these names."""

from .branch import current_branch, current_run
from .callbacks import add_callback, notify
from .effects import effect, now, read_standard_input, sleep, write_output
from .functions import activate, library, synchronous
from .guards import guard, save_draft
from .interrupts import handle, interrupt
from .locks import Lock
from .outcomes import attempt, begin_destructive, failure, replays_version_1, report
from .recording import error_text, observe
from .redacting import redacted, redactions, set_redaction
from .signals import ProgramExit, Rejection
from .signatures import OMITTED, Omitted, Parameter, Signature, is_omitted, signature_of
from .startup import pinned_fields
from .ticks import tick
from .trips import GUARD_EFFECT
from .variables import Global, RunVariable, environment_overlay, note_environment_read
from .verdicts import InterruptInfo, Verdict, approve, pass_, propagate, reject

__all__ = [
    "GUARD_EFFECT",
    "OMITTED",
    "Global",
    "InterruptInfo",
    "Lock",
    "Omitted",
    "Parameter",
    "ProgramExit",
    "Rejection",
    "RunVariable",
    "Signature",
    "Verdict",
    "activate",
    "add_callback",
    "approve",
    "attempt",
    "begin_destructive",
    "current_branch",
    "current_run",
    "effect",
    "environment_overlay",
    "error_text",
    "failure",
    "guard",
    "handle",
    "interrupt",
    "is_omitted",
    "library",
    "note_environment_read",
    "notify",
    "now",
    "observe",
    "pass_",
    "pinned_fields",
    "propagate",
    "read_standard_input",
    "redacted",
    "redactions",
    "reject",
    "replays_version_1",
    "report",
    "save_draft",
    "set_redaction",
    "signature_of",
    "sleep",
    "synchronous",
    "tick",
    "write_output",
]
