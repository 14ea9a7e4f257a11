"""One line of execution within a run, and the context variable that names the current one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import cycle
from typing import Any

from agency_runtime.values import AgencyError
from agency_runtime.values.copying import Copier

from .frames import Callback, Frame, root_frame
from .journal import NO_BRANCH
from .ledger import Charge
from .meters import Guard, Handler, Timer
from .run import Run
from .signals import BranchCancelled
from .threads import Thread

_REST_AT_EVERY_64TH = (False,) * 63 + (True,)


class GlobalValues:
    """A branch's globals. A fork takes one snapshot, and each branch copies only what it reads."""

    __slots__ = ("_copier", "_inherited", "_own")

    def __init__(self, snapshot: dict[Any, Any] | None = None) -> None:
        self._inherited = snapshot or {}
        self._own: dict[Any, Any] = {}
        self._copier: Copier | None = None

    def read(self, variable: object) -> Any:
        if variable not in self._own:
            # One copier for them all, so that two globals that name one array still do.
            self._copier = self._copier or Copier()
            self._own[variable] = self._copier.run(self._inherited.get(variable))
        return self._own[variable]

    def write(self, variable: object, value: Any) -> None:
        self._own[variable] = value

    def used(self) -> list[Any]:
        return list(self._own)

    def snapshot(self) -> dict[Any, Any]:
        if not self._own:
            return self._inherited
        copier = Copier()
        return {each: copier.run(self.read(each)) for each in self._inherited | self._own}


class Branch:
    """What differs between the branches of a run."""

    __slots__ = (
        "added_cost",
        "added_tokens",
        "break_wait",
        "callbacks",
        "cancelled",
        "children",
        "computations",
        "cost",
        "depth",
        "feedback",
        "frame",
        "globals",
        "guards",
        "handlers",
        "id",
        "llm_defaults",
        "makes_hidden_thread",
        "memory",
        "on_pause",
        "order",
        "parent",
        "pause_ban",
        "plain_depth",
        "rests",
        "run",
        "running",
        "thread",
        "ticks",
        "timed_until",
        "timers",
        "tokens",
        "tool",
    )

    def __init__(self, run: Run, globals_: GlobalValues, parent: "Branch | None" = None) -> None:
        self.run = run
        self.id = len(run.spawns)
        run.spawns.append((parent.id if parent else NO_BRANCH, run.journal.position))
        self.parent = parent
        self.order: tuple[int, ...] = ()
        self.children: list[Branch] = []
        self.globals = globals_
        self.thread: Thread | None = None
        self.makes_hidden_thread = False
        self.llm_defaults: dict[str, Any] = parent.llm_defaults if parent else {}
        """Replaced, never changed, so that no other branch is affected."""
        self.memory: Any = parent.memory if parent else None
        """An `agency_runtime.memory.Memory`, once the program or its settings have touched that."""
        self.tool: Any = parent.tool if parent else None
        """The tool call that this code runs beneath."""
        self.frame: Frame = parent.frame if parent else root_frame()
        self.depth: int = parent.depth if parent else self.frame.depth
        """How many calls are open. Those of `pure` functions have no frame."""
        self.ticks: Iterator[bool] = cycle(_REST_AT_EVERY_64TH)
        """Says, for each step of a loop and each awaited call, whether it is time to `rest`."""
        self.rests = 0
        self.computations = 0
        """Tells each `compute` from the others, as a count of ticks would not after an edit."""
        self.plain_depth: int = parent.plain_depth if parent else run.setup.max_call_depth
        """Calls deeper than this need the careful path; below 0, all do."""
        self.handlers: tuple[Handler, ...] = parent.handlers if parent else ()
        self.callbacks: tuple[Callback, ...] = parent.callbacks if parent else ()
        self.running: tuple[Handler | Callback, ...] = parent.running if parent else ()
        """The handlers and callbacks that this code is inside of."""
        self.pause_ban: str | None = parent.pause_ban if parent else None
        """Why the run cannot pause here, if it cannot."""
        self.guards: tuple[Guard, ...] = parent.guards if parent else ()
        self.timers: dict[Guard, Timer] = {}
        self.timed_until = run.turns.elapsed
        self.feedback: dict[object, str] = {}
        self.cost: float = parent.cost if parent else 0
        self.tokens: int = parent.tokens if parent else 0
        self.added_cost: float = 0
        self.added_tokens = 0
        self.cancelled: bool = parent.cancelled if parent else False
        self.break_wait: Callable[[], object] | None = None
        self.on_pause: Callable[[], None] | None = None

    def restart_ticks(self) -> None:
        self.ticks = cycle(_REST_AT_EVERY_64TH)
        self.rests = self.computations = 0

    def active_thread(self) -> Thread:
        if self.thread is None:
            if not self.makes_hidden_thread:
                raise AgencyError("Message threads are not available in this scope.")
            self.open_thread(self.run.threads.create(hidden=True))
        assert self.thread is not None
        return self.thread

    def open_thread(self, thread: Thread) -> None:
        thread.users += 1
        self.thread = thread

    def charge(self, charge: Charge) -> None:
        """Count `charge` against this branch, its guards and the run."""
        self.run.ledger.add(charge)
        self.run.charged.append((self.id, self.run.journal.position, charge))
        self.add_spend(charge.cost, charge.tokens)
        for guard in self.guards:
            guard.spent += charge.cost
        if self.run.setup.payer is not None:
            self.run.setup.payer.charge(self.run)

    def add_spend(self, cost: float, tokens: int) -> None:
        self.cost += cost
        self.tokens += tokens
        self.added_cost += cost
        self.added_tokens += tokens

    def take_feedback(self) -> str:
        """The messages that came with guard grants since the last time, as one text."""
        text = "\n".join(self.feedback.values())
        self.feedback.clear()
        return text

    def running_timers(self) -> list[tuple[Guard, Timer]]:
        """The timers that count now, innermost first."""
        timers = self.timers
        return [(guard, timers[guard]) for guard in reversed(self.guards) if guard in timers]

    def count_time(self) -> None:
        """Add the time since the last count to the timers."""
        elapsed = self.run.turns.elapsed
        if self.timers:
            for _, timer in self.running_timers():
                timer.spent += elapsed - self.timed_until
        self.timed_until = elapsed

    def forgive_time(self) -> None:
        self.timed_until = self.run.turns.elapsed

    @contextmanager
    def metered_by(self, guards: tuple[Guard, ...]) -> Iterator[None]:
        self.count_time()
        outer, self.guards = self.guards, guards
        try:
            yield
        finally:
            self.count_time()
            self.guards = outer

    @contextmanager
    def inside(self, hook: Handler | Callback) -> Iterator[None]:
        outer = self.running
        self.running = (*outer, hook)
        try:
            yield
        finally:
            self.running = outer

    def cancel(self) -> None:
        """Make this branch and those beneath it unwind at their next turn."""
        pending = [self]
        while pending:
            branch = pending.pop()
            if not branch.cancelled:
                branch.cancelled = True
                branch.stop_waiting()
                pending.extend(reversed(branch.children))

    def stop_waiting(self) -> None:
        break_wait, self.break_wait = self.break_wait, None
        if break_wait is not None:
            break_wait()

    def raise_if_cancelled(self) -> None:
        if self.cancelled:
            raise BranchCancelled

    def raise_if_in_helper(self) -> None:
        """A helper runs without the turn and is not replayed, so it can make no effects."""
        if helpers_branch.get() is self:
            raise AgencyError(
                "A Python helper cannot call the model or Agency code directly. "
                "Pass it an Agency function or a block, and call that."
            )


branch_variable: ContextVar[Branch] = ContextVar("agency_branch")
helpers_branch: ContextVar[Branch | None] = ContextVar("agency_helpers_branch", default=None)
"""Within a Python helper, the branch that called it."""

OUTSIDE_A_RUN = "Agency functions work only inside a run. Call a node instead."


def current_branch() -> Branch:
    try:
        return branch_variable.get()
    except LookupError:
        raise AgencyError(OUTSIDE_A_RUN) from None


def current_run() -> Run:
    return current_branch().run


def calling_frame() -> Frame:
    """The innermost activation of the program's own code, past any of the standard library."""
    return next(frame for frame in current_branch().frame.outwards() if not frame.signature.library)


def charge(spent: Charge) -> None:
    """Count `spent` against the current branch, its guards and the run."""
    current_branch().charge(spent)
