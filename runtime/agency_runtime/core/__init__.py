"""The run, its branches and its journal. Everything else in the runtime is built on these names."""

from .branch import (
    OUTSIDE_A_RUN,
    Branch,
    branch_variable,
    calling_frame,
    charge,
    current_branch,
    current_run,
    helpers_branch,
)
from .branches import Arm, Branches, parallel
from .callbacks import EVENTS, add_callback, check_event, is_observed, notify
from .clock import Alarm, Clock
from .computing import compute
from .divergence import Diverged, awaiting_frames, refuse
from .doubts import DOUBT_EFFECT, settle_doubt
from .effects import effect, for_output, now, sample, sleep, write_output
from .environment import environment_overlay, note_environment_read
from .execution import Outcome, answers_entry, execute
from .frames import Draft, Frame, Scope
from .functions import activate, block, function, library, pure, synchronous
from .guards import finalize, forward, guard, save_draft
from .interrupts import handle, interrupt
from .journal import ANSWERS, BEGIN, Difference, Journal, JournalEntry, Keeper
from .ledger import Charge, Ledger
from .locks import Lock
from .observing import decide, observe, observe_if_any
from .outages import carry_spend, find_outage
from .outcomes import (
    attempt,
    begin_destructive,
    discard,
    failure,
    failure_from,
    is_failure,
    is_success,
    note_place,
    replays_version_1,
    report,
    success,
    throw,
)
from .performing import error_text
from .places import dirname, innermost_place, place_of, root_package
from .recording import charge_abandoned, keep_note
from .redacting import (
    fingerprints,
    for_logs,
    redacted,
    redacted_as_stored,
    redactions,
    set_redaction,
)
from .reservations import Limit, Reservation
from .rewinding import Mark, checkpoint, get_checkpoint, restore
from .run import Run
from .saving import describe_run, replace_journal, restore_run, saved_state
from .setup import Answerer, HostHandler, RunSetup
from .signals import (
    BranchCancelled,
    JournalEnded,
    OverBudget,
    ProgramExit,
    Rejection,
    RunEnding,
    TooDeep,
    Transfer,
    Unwind,
)
from .signatures import (
    OMITTED,
    REQUIRED,
    Omitted,
    Parameter,
    Signature,
    Untyped,
    admits_failure,
    is_omitted,
    signature_of,
)
from .startup import module_globals, pinned_fields, start_modules
from .stdin import read_standard_input
from .threads import Condensed, Entry, Thread, ThreadStore
from .ticks import rest, tick
from .trips import GUARD_EFFECT, GuardTripped, check_budget, cost_is_limited
from .variables import Global, RunVariable, Static, static, top_level
from .verdicts import (
    Interrupt,
    InterruptInfo,
    Verdict,
    approve,
    is_verdict,
    pass_,
    propagate,
    reject,
)

__all__ = [
    "ANSWERS",
    "BEGIN",
    "DOUBT_EFFECT",
    "EVENTS",
    "GUARD_EFFECT",
    "OMITTED",
    "OUTSIDE_A_RUN",
    "REQUIRED",
    "Alarm",
    "Answerer",
    "Arm",
    "Branch",
    "BranchCancelled",
    "Branches",
    "Charge",
    "Clock",
    "Condensed",
    "Difference",
    "Diverged",
    "Draft",
    "Entry",
    "Frame",
    "Global",
    "GuardTripped",
    "HostHandler",
    "Interrupt",
    "InterruptInfo",
    "Journal",
    "JournalEnded",
    "JournalEntry",
    "Keeper",
    "Ledger",
    "Limit",
    "Lock",
    "Mark",
    "Omitted",
    "Outcome",
    "OverBudget",
    "Parameter",
    "ProgramExit",
    "Rejection",
    "Reservation",
    "Run",
    "RunEnding",
    "RunSetup",
    "RunVariable",
    "Scope",
    "Signature",
    "Static",
    "Thread",
    "ThreadStore",
    "TooDeep",
    "Transfer",
    "Untyped",
    "Unwind",
    "Verdict",
    "activate",
    "add_callback",
    "admits_failure",
    "answers_entry",
    "approve",
    "attempt",
    "awaiting_frames",
    "begin_destructive",
    "block",
    "branch_variable",
    "calling_frame",
    "carry_spend",
    "charge",
    "charge_abandoned",
    "check_budget",
    "check_event",
    "checkpoint",
    "compute",
    "cost_is_limited",
    "current_branch",
    "current_run",
    "decide",
    "describe_run",
    "dirname",
    "discard",
    "effect",
    "environment_overlay",
    "error_text",
    "execute",
    "failure",
    "failure_from",
    "finalize",
    "find_outage",
    "fingerprints",
    "for_logs",
    "for_output",
    "forward",
    "function",
    "get_checkpoint",
    "guard",
    "handle",
    "helpers_branch",
    "innermost_place",
    "interrupt",
    "is_failure",
    "is_observed",
    "is_omitted",
    "is_success",
    "is_verdict",
    "keep_note",
    "library",
    "module_globals",
    "note_environment_read",
    "note_place",
    "notify",
    "now",
    "observe",
    "observe_if_any",
    "parallel",
    "pass_",
    "pinned_fields",
    "place_of",
    "propagate",
    "pure",
    "read_standard_input",
    "redacted",
    "redacted_as_stored",
    "redactions",
    "refuse",
    "reject",
    "replace_journal",
    "replays_version_1",
    "report",
    "rest",
    "restore",
    "restore_run",
    "root_package",
    "sample",
    "save_draft",
    "saved_state",
    "set_redaction",
    "settle_doubt",
    "signature_of",
    "sleep",
    "start_modules",
    "static",
    "success",
    "synchronous",
    "throw",
    "tick",
    "top_level",
    "write_output",
]
