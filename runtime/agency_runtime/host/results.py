"""How a run ends, as its host sees it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic

from typing_extensions import TypeVar

from agency_runtime.core import Charge, Interrupt, ThreadStore
from agency_runtime.providers import ProviderError
from agency_runtime.providers.errors import Reason
from agency_runtime.stores.conversations import messages_of, write_conversation
from agency_runtime.stores.errors import CheckpointError as CheckpointError
from agency_runtime.values import Failure

T_co = TypeVar("T_co", covariant=True)
Interrupt_co = TypeVar("Interrupt_co", bound=Interrupt, covariant=True, default=Interrupt)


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
