"""Turning how a run stopped into what its host gets."""

from collections.abc import Mapping
from typing import Any

from agency_runtime.core import (
    BranchCancelled,
    Diverged,
    Outcome,
    OverBudget,
    Run,
    Signature,
    admits_failure,
    error_text,
    place_of,
    redacted,
    redactions,
)
from agency_runtime.values import Failure

from .redaction import redact_failure
from .results import BudgetExceeded, Finished, Refused, RunFailed, Transcript, Usage


def usage_of(outcome: Outcome) -> Usage:
    return Usage(tuple(outcome.ledger.entries()))


def raise_if_refused(outcome: Outcome) -> None:
    """Raise the errors that are not the run's own, and so leave a stored run as it was."""
    error = outcome.error
    if isinstance(error, Diverged):
        place = f"{error.place}: " if error.place else ""
        raise Refused(
            f"{place}Cannot resume, because the program has changed before the pause: {error}."
        )
    if error is not None and not outcome.has_ended:
        raise error


def conclude(
    outcome: Outcome, node: Signature, keys: Mapping[str, str], run_id: str | None
) -> Finished[Any] | RunFailed:
    usage = usage_of(outcome)
    value, error = outcome.value, outcome.error or outcome.run.uncaught
    if isinstance(error, OverBudget):
        return BudgetExceeded(Failure(str(error)), usage)
    if isinstance(error, BranchCancelled):
        reason = outcome.run.cancel_reason or "no reason was given"
        return RunFailed(Failure(f"The run was cancelled: {reason}"), usage)
    if error is not None:
        failure = value if isinstance(value, Failure) else Failure(error_text(error))
        return _failed(failure, error, usage, keys, outcome.run)
    if isinstance(value, Failure) and not admits_failure(node.returns):
        message, origin = outcome.run.last_failure
        return _failed(value, origin if message == value.error else None, usage, keys, outcome.run)
    return Finished(value, usage, Transcript(outcome.threads, keys), run_id)


def _failed(
    failure: Failure,
    origin: BaseException | str | None,
    usage: Usage,
    keys: Mapping[str, str],
    run: Run,
) -> RunFailed:
    """`origin` is the error behind the failure, or else its place."""
    shown = redacted(redact_failure(failure, keys), redactions(run))
    if not isinstance(origin, BaseException):
        return RunFailed(shown, usage, origin)
    failed = RunFailed(shown, usage, place_of(origin))
    # A traceback would show the key that the cause holds.
    failed.__cause__ = origin if shown.error == failure.error else None
    return failed
