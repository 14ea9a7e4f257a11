"""Calling Python from Agency code, as a series of effects.

Each effect takes one message from the function: its result, its error, a call of an Agency block
or a use of a runtime primitive. A replay reads the same messages from the journal, and runs the
blocks again, without the function.
"""

import inspect
import sys
from bisect import bisect_left
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from types import MethodType
from typing import Any, TypeVar

from agency_runtime.core import RunVariable, current_branch, current_run, effect, error_text
from agency_runtime.core.branch import charge
from agency_runtime.core.journal import BEGIN
from agency_runtime.core.ledger import Charge
from agency_runtime.core.recording import observe_if_any
from agency_runtime.core.recovery import ask_to_repeat
from agency_runtime.core.signals import Unwind
from agency_runtime.core.trips import check_budget
from agency_runtime.values import AgencyError, Failure
from agency_runtime.values.crossing import Method, to_python
from agency_runtime.values.records import Handle

from .arguments import PythonArguments
from .foreign import note_needs
from .jobs import Job, Message
from .parameters import PythonSignature, without_enums
from .placement import is_pure
from .primitives import repeat_primitive

# Other branches wait this long for a synchronous call, so that quick ones do not interleave.
_PATIENCE_SECONDS = 0.02

_slow_functions: set[str] = set()

_EFFECT = "python"
_IDEMPOTENT = "__agency_idempotent__"

F = TypeVar("F", bound=Callable[..., Any])
Caller = Callable[..., Awaitable[Any]]


def idempotent(function: F) -> F:
    """Promise that calling this Python function twice does no more harm than calling it once."""
    setattr(function, _IDEMPOTENT, True)
    return function


def _is_idempotent(function: Any) -> bool:
    if isinstance(function, Method):
        function = getattr(function.record.kind.find(), function.name, None)
    return getattr(function, _IDEMPOTENT, False) is True or is_pure(function)


def python_signature(function: Any) -> PythonSignature:
    """The signature of a Python callable, as a tool or for `.partial`."""
    function = to_python(function) if isinstance(function, Handle | Method) else function
    if type(function) is MethodType:  # One serves every receiver, and keeps none alive.
        function = MethodType(function.__func__, object)
    try:
        return _cached_signature(function)
    except TypeError:  # an unhashable callable
        return _cached_signature.__wrapped__(function)


@lru_cache(maxsize=1024)
def _cached_signature(function: Any) -> PythonSignature:
    return PythonSignature(function, _name(function), "python", idempotent=_is_idempotent(function))


def _name(function: Any) -> str:
    if isinstance(function, Handle):
        return function.source
    if isinstance(function, Method):
        return function.name
    return str(getattr(function, "__name__", type(function).__name__))


async def call_python(
    function: Any, arguments: tuple[Any, ...], named: dict[str, Any], call_block: Caller
) -> Any:
    """Call a sync or async Python function. An exception from it is thrown."""
    name = _name(function)
    for argument in (*arguments, *named.values()):
        if type(argument) is Failure and not _expects_failures(function):
            origin = f" from {argument.function_name}" if argument.function_name else ""
            raise AgencyError(
                f"The Python function {name} was passed a failure{origin}: {argument.error}"
            )
    return await _Call(function, name, arguments, named, call_block).finish()


def _expects_failures(function: Any) -> bool:
    return not isinstance(function, Handle | Method) and any(
        parameter.accepts_failures and parameter.annotation not in (Any, object)
        for parameter in python_signature(function).parameters
    )


def _calls_by_branch() -> dict[int, list[tuple[int, str]]]:
    """The position and digest of each of the journal's entries that may start a call."""
    calls: dict[int, list[tuple[int, str]]] = {}
    for position, entry in enumerate(current_run().journal.entries):
        if entry.kind in (_EFFECT, BEGIN):
            calls.setdefault(entry.branch, []).append((position, entry.digest))
    return calls


_recorded_calls = RunVariable(_calls_by_branch)


def _was_recorded_otherwise(request: Any) -> bool:
    """Whether this branch is about to replay a call whose request had another hash."""
    run = current_run()
    if not run.replaying:
        return False
    calls = _recorded_calls.value.get(current_branch().id, [])
    at = bisect_left(calls, (run.journal.position, ""))
    return at < len(calls) and calls[at][1] != run.digest(request)


class _Call:
    def __init__(
        self,
        function: Any,
        name: str,
        arguments: tuple[Any, ...],
        named: dict[str, Any],
        call_block: Caller,
    ) -> None:
        self._function = function
        self._name = name
        self._keywords = list(named)
        receiver = [function.record] if isinstance(function, Method) else []
        given = [*receiver, *arguments, *named.values()]
        note_needs(current_run(), [function, given])
        self._lent = PythonArguments(name, given)
        # Older journals hashed a long list in full, and numbered its parts in another order.
        if self._lent.is_abridged and _was_recorded_otherwise(self._request):
            self._lent = PythonArguments(name, given, abridged=False)
        self._call_block = call_block
        self._job: Job | None = None
        self._message: Message | None = None
        """The latest message, if it came live."""
        self._heard = 0
        """How many of the job's primitives have been acted on."""
        self._has_spent = False
        self._awaits_a_run = False

    @property
    def _request(self) -> list[Any]:
        return [self._lent.request, self._keywords]

    async def finish(self) -> Any:
        while (step := await self._follow(self._request))["kind"] == "lost":
            if not _is_idempotent(self._function):
                arguments = self._lent.in_full()
                answer = await ask_to_repeat(f"call of {self._name}", arguments, takes_result=True)
                if "result" in answer:
                    return answer["result"]
        value = self._value_of(step)
        if self._has_spent:
            await check_budget(after_charge=True)
        if step["kind"] == "raise":
            raise AgencyError(value) from self._message.error if self._message else None
        return value

    async def _follow(self, request: Any) -> dict[str, Any]:
        """Make the call, and act on its messages up to the last."""
        try:
            step = await self._step(request, self._start, is_first=True)
            while step["kind"] not in ("return", "raise", "lost"):
                await self._act_on(step)
                with self._no_pausing() if self._awaits_a_run else nullcontext():
                    step = await self._step(None, self._listen, is_first=False)
            return step
        except Unwind:
            self._keep_unheard_primitives()
            self._charge_stopped_runs()
            raise
        finally:
            if self._job is not None:
                self._job.end()

    def _keep_unheard_primitives(self) -> None:
        """What a stopped function has already done to the run, such as a charge, must replay."""
        job = self._job
        unheard = observe_if_any("primitives", lambda: job and job.primitives[self._heard :])
        if job is None:
            for name, arguments in unheard or ():
                repeat_primitive(name, arguments)

    def _charge_stopped_runs(self) -> None:
        nested = self._job and self._job.nested
        spent = observe_if_any("charges", lambda: nested and nested.take(stopped=True))
        self._bill({"spent": spent or ()})

    def _bill(self, step: dict[str, Any] | None) -> None:
        """Charge for the runs that the function has started."""
        if step is not None and "spent" in step:
            for spent in step["spent"]:
                self._has_spent = True
                charge(Charge(*spent))
            if self._job is not None and self._job.nested is not None:
                self._job.nested.release_taken()

    async def _step(self, request: Any, perform: Any, *, is_first: bool) -> dict[str, Any]:
        self._message = None
        is_quick = is_first and self._is_worth_waiting_for()
        step: dict[str, Any] = await effect(
            _EFFECT,
            request,
            perform,
            keep_turn=is_quick or (self._job is not None and self._job.has_message),
            repeatable=not is_first or _is_idempotent(self._function),
            frozen=True,
            snapshot=self._record,
            subject=self._name,
            if_lost={"kind": "lost"},
            on_timer="repeat" if self._awaits_a_run else "wait",
            bill=self._bill,
        )
        return step

    def _is_worth_waiting_for(self) -> bool:
        return self._name not in _slow_functions and not inspect.iscoroutinefunction(self._function)

    async def _start(self) -> Message:
        function = self._function
        job = self._job = Job()
        lent = self._lent.lend(job.bridge)
        job.records = self._lent.objects
        if isinstance(function, Method):
            function = getattr(lent.pop(0), function.name, None)
            if not callable(function):
                kind = self._function.record.kind
                raise AgencyError(f"'{self._name}' is not a function of a Python {kind}")
        elif isinstance(function, Handle):
            function = function.require()
        job.is_chained = _package_of(function) in ("django", "sqlalchemy")
        count = len(lent) - len(self._keywords)
        arguments, named = lent[:count], dict(zip(self._keywords, lent[count:], strict=True))
        has_enums = not self._lent.is_plain
        if _package_of(function) in sys.stdlib_module_names and inspect.isroutine(function):
            if has_enums:  # It knows nothing of the application's.
                arguments, named = without_enums(arguments), without_enums(named)
        elif not hasattr(function, "__pydantic_validator__"):
            python_signature(function).fit(arguments, named, has_enums=has_enums)
        job.start(function, arguments, named, calls_back=self._lent.has_functions)
        message = await job.next_message(_PATIENCE_SECONDS)
        if message.kind == "busy":
            _slow_functions.add(self._name)
        else:
            _slow_functions.discard(self._name)
        return message

    async def _listen(self) -> Message:
        return await self._job.next_message() if self._job else Message("lost")

    def _record(self, message: Message) -> dict[str, Any]:
        self._message = message
        step, nested = self._describe(message), self._job and self._job.nested
        return {**step, "spent": spent} if nested and (spent := nested.take()) else step

    def _describe(self, message: Message) -> dict[str, Any]:
        if message.kind in ("busy", "lost", "primitive", "nested", "trip"):
            return {"kind": message.kind, "target": message.target, "value": message.value}
        if message.kind == "raise":
            message.error, message.value = message.value, error_text(message.value)
        message.value, data = self._lent.take(message.value, is_last=message.kind != "call")
        target = {} if message.target is None else {"target": message.target}
        return {"kind": message.kind, **target, **data}

    def _value_of(self, step: dict[str, Any]) -> Any:
        return self._message.value if self._message else self._lent.replay(step)

    async def _act_on(self, step: dict[str, Any]) -> None:
        if step["kind"] == "call":
            await self._run_block(step)
        elif step["kind"] == "primitive" and self._message is None:
            repeat_primitive(step["target"], step["value"])
        elif step["kind"] == "primitive":
            self._heard += 1
        elif step["kind"] == "nested":
            self._awaits_a_run = step["value"]
        elif step["kind"] == "trip":
            reply = self._message.reply if self._message else None
            with self._no_pausing():
                await check_budget()
            if reply is not None and not reply.done():
                reply.set_result(None)

    @contextmanager
    def _no_pausing(self) -> Iterator[None]:
        branch = current_branch()
        outer_ban = branch.pause_ban
        branch.pause_ban = (
            f"beneath the Python function {self._name}, whose progress cannot be saved; "
            "answer it with a handler"
        )
        try:
            yield
        finally:
            branch.pause_ban = outer_ban

    async def _run_block(self, step: dict[str, Any]) -> None:
        reply = self._message.reply if self._message else None
        arguments, named = self._value_of(step)
        try:
            block = self._lent.parts[step["target"]]
            with self._no_pausing():
                result = await self._call_block(block, *arguments, **named)
            if reply is not None and not reply.done():
                reply.set_result(to_python(result))
        except Exception as error:
            if reply is not None and not reply.done():
                reply.set_exception(error)


def _package_of(function: Any) -> str:
    module = getattr(function, "__module__", None) or type(function).__module__
    return str(module).partition(".")[0]
