"""How a run ends, as its host sees it, and the host's answers to a pause."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic

from typing_extensions import TypeVar

from agency_runtime.core import Signature, Verdict, error_text, redacted, redactions
from agency_runtime.core.divergence import Diverged
from agency_runtime.core.execution import Outcome
from agency_runtime.core.ledger import Charge
from agency_runtime.core.places import place_of
from agency_runtime.core.run import Run
from agency_runtime.core.signals import BranchCancelled, OverBudget
from agency_runtime.core.signatures import admits_failure
from agency_runtime.core.threads import ThreadStore
from agency_runtime.core.verdicts import Interrupt, is_verdict
from agency_runtime.providers import ProviderError, without_keys
from agency_runtime.providers.errors import Reason
from agency_runtime.providers.keys import is_worth_hiding
from agency_runtime.stores.conversations import messages_of, write_conversation
from agency_runtime.stores.errors import CheckpointError as CheckpointError
from agency_runtime.values import Failure, deep_copy
from agency_runtime.values.errors import NotStorable
from agency_runtime.values.storage import encode

T_co = TypeVar("T_co", covariant=True)
Interrupt_co = TypeVar("Interrupt_co", bound=Interrupt, covariant=True, default=Interrupt)


Answers = Sequence[Verdict] | Mapping[str, Verdict]


@dataclass(frozen=True, slots=True)
class Usage:
    """What a run has spent since it began, before any pause too."""

    entries: tuple[Charge, ...] = ()
    """One for each kind and model, the most costly first."""

    @property
    def cost(self) -> float:
        """In US dollars. A model with no known price counts as free."""
        return sum(entry.cost for entry in self.entries)

    @property
    def estimated_cost(self) -> float:
        """The part of `cost` that is an estimate, for requests that were abandoned."""
        return sum(entry.estimated_cost for entry in self.entries)

    @property
    def input_tokens(self) -> int:
        """Those that were neither read from a cache nor written to one."""
        return sum(entry.input_tokens for entry in self.entries)

    @property
    def output_tokens(self) -> int:
        return sum(entry.output_tokens for entry in self.entries)

    @property
    def total_tokens(self) -> int:
        return sum(entry.tokens for entry in self.entries)


class Transcript:
    """A run's threads, or what reads them. Nothing is written out until the host asks."""

    def __init__(
        self,
        threads: ThreadStore | Callable[[], ThreadStore] = ThreadStore,
        keys: Mapping[str, str] | None = None,
    ) -> None:
        self._threads = threads
        self._keys = keys or {}

    @cached_property
    def text(self) -> str:
        return write_conversation(self._read(), self._keys)

    def messages(self, *, is_over: bool = True) -> list[dict[str, Any]]:
        threads = self._read()
        if is_over:
            threads.root().settle()
        return messages_of(threads)

    def _read(self) -> ThreadStore:
        return self._threads() if callable(self._threads) else self._threads


class WithConversation:
    transcript: Transcript

    @property
    def conversation(self) -> str:
        """Its threads and sessions, as JSON text for `with_options(conversation=...)`."""
        return self.transcript.text

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The main thread as plain dicts, earlier turns too. `conversation=` takes such a list."""
        return self.transcript.messages()


@dataclass(frozen=True)
class Finished(WithConversation, Generic[T_co]):
    data: T_co
    usage: Usage
    transcript: Transcript = field(repr=False, compare=False)
    run_id: str | None = None
    """Its id in the run store, if it has one."""


@dataclass(frozen=True)
class Paused(Generic[Interrupt_co]):
    """The run waits for an answer to each of `interrupts`. Give them to the node's `resume`."""

    interrupts: Sequence[Interrupt_co]
    usage: Usage
    _checkpoint: str | Callable[[], str] = field(repr=False, compare=False)
    run_id: str | None = None
    transcript: Transcript = field(default_factory=Transcript, repr=False, compare=False)

    @cached_property
    def checkpoint(self) -> str:
        """JSON text. It holds whatever the run has read, so keep it private."""
        return self._checkpoint if isinstance(self._checkpoint, str) else self._checkpoint()

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The main thread so far, in which a tool call that waits has no result."""
        return self.transcript.messages(is_over=False)


class RunFailed(WithConversation, Exception):
    """The run ended in an error, or in a failure that its node's return type does not admit."""

    reason: Reason | None = None
    """Why a provider refused or failed, if that is what ended the run."""
    status: int | None = None
    """The HTTP status of the provider's last reply, if there was one."""
    recoverable: bool = False
    """Whether the run can go on by making the provider's request again."""
    write_checkpoint: Callable[[], str] | None = None

    def __init__(self, failure: Failure, usage: Usage, place: str | None = None) -> None:
        super().__init__(failure, usage, place)
        self.failure = failure
        self.usage = usage
        self.place = place
        self.transcript = Transcript()

    @cached_property
    def checkpoint(self) -> str | None:
        """For a `recoverable` run that no store keeps, what to `resume` once, with no answers."""
        return self.write_checkpoint() if self.write_checkpoint else None

    @property
    def is_transient(self) -> bool:
        """Whether a provider ended the run with an error that may pass by itself."""
        return self.reason is not None and ProviderError(self.reason, "").retryable

    def __str__(self) -> str:
        return f"{self.place}: {self.failure.error}" if self.place else self.failure.error


class BudgetExceeded(RunFailed):
    """The run passed its `max_cost` or `max_time`."""


class Refused(CheckpointError):
    """This build of the program cannot continue the run, though another may."""


def check_answers(
    waiting: Sequence[Interrupt], answers: Answers, *, partial: bool = False
) -> dict[str, Verdict]:
    """The answers by interrupt id. Raises `CheckpointError` unless they fit `waiting`."""
    ids = [interrupt.id for interrupt in waiting]
    listed = ", ".join(f"{each.id} ({each.effect})" for each in waiting) or "nothing"
    if is_verdict(answers):
        raise CheckpointError("Give the answers in a list, as in [approve()].")
    if len(answers) != len(ids) and not (partial and isinstance(answers, Mapping)):
        raise CheckpointError(
            f"Expected {len(ids)} answer(s) but got {len(answers)}. The run waits for: {listed}."
        )
    by_id = dict(answers if isinstance(answers, Mapping) else zip(ids, answers, strict=True))
    if unknown := by_id.keys() - set(ids):
        raise CheckpointError(
            f"No interrupt has the id {unknown.pop()!r}. The run waits for: {listed}."
        )
    for interrupt_id, verdict in by_id.items():
        if not is_verdict(verdict) or verdict["type"] not in ("approve", "reject"):
            raise CheckpointError(f"The answer to {interrupt_id} must be approve() or reject().")
        try:
            encode(verdict)
        except NotStorable as error:
            raise CheckpointError(f"The answer to {interrupt_id} is not JSON: {error}.") from None
    return by_id


def worth_hiding(keys: Mapping[str, str]) -> dict[str, str]:
    return {name: key for name, key in keys.items() if is_worth_hiding(key)}


def _redact_failure(failure: Failure, keys: Mapping[str, str]) -> Failure:
    """`failure` for a host to log or show, with no key in its message, data or arguments."""
    seen: set[int] = set()

    def clean(value: Any) -> Any:
        if isinstance(value, str):
            return without_keys(value, keys)
        if isinstance(value, list | dict) and id(value) not in seen:
            seen.add(id(value))
            for key in list(value) if isinstance(value, dict) else range(len(value)):
                value[key] = clean(value[key])
        return value

    if not keys:
        return failure
    error, data, arguments = clean(deep_copy([failure.error, failure.data, failure.args]))
    return replace(failure, error=error, data=data, args=arguments)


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
    shown = redacted(_redact_failure(failure, keys), redactions(run))
    if not isinstance(origin, BaseException):
        return RunFailed(shown, usage, origin)
    failed = RunFailed(shown, usage, place_of(origin))
    # A traceback would show the key that the cause holds.
    failed.__cause__ = origin if shown.error == failure.error else None
    return failed
