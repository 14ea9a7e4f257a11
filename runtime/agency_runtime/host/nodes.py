"""Nodes: the entry points that a Python application calls."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from types import ModuleType
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    Literal,
    NoReturn,
    ParamSpec,
    TypeVar,
    Unpack,
    cast,
    overload,
)

from typing_extensions import TypeForm

from agency_runtime.core import Signature, Verdict, activate, signature_of
from agency_runtime.core.places import root_package
from agency_runtime.core.signals import Transfer
from agency_runtime.core.signatures import REQUIRED
from agency_runtime.core.verdicts import Interrupt
from agency_runtime.schemas.arguments import InvalidArguments, host_arguments
from agency_runtime.values import AgencyError, Failure, describe_kind
from agency_runtime.values.classes import note_build

from .goto_boundaries import NodeCode
from .launching import Launch
from .options import Options, Settings, built_config, check_options, with_overrides
from .results import Answers, Finished, Paused, RunFailed
from .sync import run_sync, with_moved_functions

# What only stored and streamed runs need is imported where it is used, to start sooner.
if TYPE_CHECKING:
    from agency_runtime.stores import RunStore

    from .handles import RunHandle, RunReader
    from .streams import EventSink, Stream

P = ParamSpec("P")
T = TypeVar("T")
Waiting = TypeVar("Waiting", bound=Interrupt)
R_co = TypeVar("R_co", covariant=True)

_HEAD_START_SECONDS = 10

Body = Callable[P, Coroutine[Any, Any, T]]


class Node(Generic[P, R_co]):
    """Each call is a run of its own, with its own globals, threads and ledger.

    A call gives `Finished`, or `Paused` if an interrupt needs an answer. It raises `RunFailed` if
    the run ends in an error. Cancelling the awaiting task cancels the run.
    """

    def __init__(
        self, code: NodeCode, options: Options, inherits_from: Node[P, R_co] | None = None
    ) -> None:
        self._code = code
        self._options = options
        self._inherits_from = inherits_from
        """The node whose settings this one shares, so that they are read once."""
        self.__doc__ = code.signature.body.__doc__

    def __repr__(self) -> str:
        return f"<node {self.name}>"

    @property
    def name(self) -> str:
        return self.signature.name

    @property
    def source(self) -> str:
        """The path of its `.agency` file, from the root of the build."""
        return str(self.signature.body.__globals__.get("__source__", ""))

    @property
    def signature(self) -> Signature:
        return self._code.signature

    def with_options(self, **options: Unpack[Options]) -> Node[P, R_co]:
        """This node with other settings for its runs. It is itself unchanged."""
        check_options(options)
        inherits_from = None if "settings" in options else self._inherits_from or self
        return Node(self._code, self._options | options, inherits_from)

    async def __call__(self, *arguments: P.args, **named: P.kwargs) -> R_co:
        return await self._start(self._launch(), arguments, named)

    def sync(self, *arguments: P.args, **named: P.kwargs) -> R_co:
        """Call the node from code that is not async, on any thread, and wait for its result."""
        return run_sync(self(*arguments, **named))

    def stream(self, *arguments: P.args, **named: P.kwargs) -> Stream[R_co]:
        """Run with every reply streamed, and read the run's events as they happen."""
        return self._streaming(lambda launch: self._start(launch, arguments, named))

    async def run(
        self,
        arguments: Sequence[Any] = (),
        named: Mapping[str, Any] | None = None,
        *,
        validate: bool = True,
    ) -> R_co:
        """Call the node with arguments that are known only at run time, named as in Agency."""
        if validate:
            given = checked_arguments(self.signature, arguments, named or {})
        else:
            given = {**self.signature.bind(arguments, {}), **(named or {})}
        return cast(R_co, await self._launch().start(given))

    async def start(
        self: Node[P, Finished[T] | Paused], /, *arguments: P.args, **named: P.kwargs
    ) -> RunHandle[T]:
        """Store a run, and carry it out on this event loop whether or not anybody waits for it."""
        from .background import start_run

        return await start_run(self._launch, self._checked(arguments, named))

    async def attach(self: Node[P, Finished[T] | Paused], run_id: str) -> RunHandle[T]:
        """A run in this node's store, whichever process works on it. This does not take it over."""
        from .background import InProcess
        from .handles import RunHandle

        await (stored_run := self.stored_run(run_id)).summary()
        return RunHandle(stored_run, InProcess(self._launch, stored_run))

    async def resume(self, checkpoint: str, answers: Answers, *, partial: bool = False) -> R_co:
        """Continue a paused run, in any process. Nothing that it has done is done again.

        `answers` has an `approve()` or `reject()` for each interrupt, in order or by id. With
        `partial`, those left out stay paused. A pause can be resumed once. If this raises
        `CheckpointError`, nothing has happened and the pause is still good.
        """
        return cast(R_co, await self._launch().resume(checkpoint, answers, partial=partial))

    def stream_resume(
        self, checkpoint: str, answers: Answers, *, partial: bool = False
    ) -> Stream[R_co]:
        """`resume`, with the events from the pause on."""
        return self._streaming(lambda launch: launch.resume(checkpoint, answers, partial=partial))

    async def check_resume(self, checkpoint: str) -> None:
        """Raise `CheckpointError` if `resume` would. Has no effect, and does not use the pause."""
        await self._launch().dry_run(checkpoint)

    async def check_run(self, run_id: str) -> None:
        """Raise `CheckpointError` if this build cannot continue a stored run. Has no effect."""
        await self._launch().check(run_id)

    async def answer(
        self, run_id: str, answers: Mapping[str, Verdict], *, partial: bool = False
    ) -> R_co:
        """`resume` a run that is paused in the store.

        The answers go by interrupt id, so that a late one cannot fall to a later interrupt.
        """
        return cast(R_co, await self._launch().answer(run_id, answers, partial=partial))

    def stream_answer(
        self, run_id: str, answers: Mapping[str, Verdict], *, partial: bool = False
    ) -> Stream[R_co]:
        """`answer`, with the events from the pause on."""
        return self._streaming(lambda launch: launch.answer(run_id, answers, partial=partial))

    async def recover(self, run_id: str) -> R_co | Paused:
        """Take over a stored run whose process died, and go on from its last effect.

        It pauses if an effect that is unsafe to repeat was under way. A run that is parked, or
        that a provider's error ended, goes on too. Any other gives its result again.
        """
        return cast("R_co | Paused", await self._launch().recover(run_id))

    async def submit(self, queue: str, /, *arguments: P.args, **named: P.kwargs) -> RunReader:
        """Add a run to the store without starting it, for the workers on `queue` to `recover`."""
        return await self._launch().submit(self._checked(arguments, named), queue)

    def stored_run(self, run_id: str) -> RunReader:
        """A run in this node's store, to read or answer without working on it."""
        return self._launch().stored_run(run_id)

    async def _start(
        self, launch: Launch, arguments: Sequence[Any], named: Mapping[str, Any]
    ) -> R_co:
        return cast(R_co, await launch.start(self._checked(arguments, named)))

    def _checked(self, arguments: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
        if named:
            names = {each.python_name: each.name for each in self.signature.parameters}
            named = {names.get(name, name): value for name, value in named.items()}
        return checked_arguments(self.signature, arguments, named)

    def _streaming(self, go: Callable[[Launch], Coroutine[Any, Any, Any]]) -> Stream[R_co]:
        from .streams import Stream

        return Stream(lambda reader: go(self._launch(reader)))

    def _launch(self, reader: EventSink | None = None) -> Launch:
        settings = (self._inherits_from or self)._settings
        options = with_moved_functions(with_overrides(self._options))
        return Launch(self._code, options, settings, reader)

    @cached_property
    def _settings(self) -> Settings:
        config = self._options.get("settings")
        return Settings(built_config(self.signature.body.__globals__) if config is None else config)


async def recover_abandoned(*nodes: Node[..., Any]) -> list[RunHandle[Any]]:
    """Go on, in the background, with the stored runs of `nodes` whose process has died.

    It takes none from a live process, and any number of processes can call it at once.
    """
    from .background import take_up
    from .handles import MOST_ATTEMPTS
    from .records import sql_store

    by_store: dict[RunStore, dict[tuple[str, str], Node[..., Any]]] = {}
    for each in nodes:
        by_store.setdefault(each.stored_run("").store, {})[each.source, each.name] = each
    handles = []
    for store, served in by_store.items():
        abandoned = await sql_store(store, "Finding abandoned runs").abandoned()
        for run in sorted(abandoned, key=lambda run: -run.attempts):
            entry = served.get((run.source, run.node))
            if entry is None or (handle := await take_up(entry._launch, run)) is None:
                continue
            handles.append(handle)
            # On its last attempt it goes alone, so that no other is parked for its crash.
            if run.attempts >= MOST_ATTEMPTS - 1:
                with suppress(RunFailed, TimeoutError):
                    await asyncio.wait_for(handle.wait(), _HEAD_START_SECONDS)
    return handles


def exports_of(module: ModuleType) -> dict[str, Node[..., Any]]:
    """What a generated module marks `export`, by name. A function is given as a node too."""
    namespace, exports = vars(module), {}
    for python_name in namespace.get("__exports__", ()):
        entry = namespace[python_name]
        if function := signature_of(entry):
            note_build(root_package(function.body.__globals__))
            # Entered as a node, it does not turn its own uncaught error into a value.
            entry = Node(NodeCode(function, activate(replace(function, kind="node"))), {})
        is_own = entry.signature.body.__globals__ is namespace
        exports[entry.name if is_own else python_name] = entry
    return exports


@overload
def node(body: Body[P, T], /) -> Node[P, Finished[T] | Paused]: ...
@overload
def node(
    *,
    pauses: Literal[False],
    name: str | None = None,
    names: Mapping[str, str] | None = None,
    description: Callable[[], str] | None = None,
) -> Callable[[Body[P, T]], Node[P, Finished[T]]]: ...
@overload
def node(
    *,
    pauses: TypeForm[Waiting],
    name: str | None = None,
    names: Mapping[str, str] | None = None,
    description: Callable[[], str] | None = None,
) -> Callable[[Body[P, T]], Node[P, Finished[T] | Paused[Waiting]]]: ...
@overload
def node(
    *,
    name: str | None = None,
    names: Mapping[str, str] | None = None,
    description: Callable[[], str] | None = None,
) -> Callable[[Body[P, T]], Node[P, Finished[T] | Paused]]: ...
def node(
    body: Any = None,
    /,
    *,
    pauses: object = True,
    name: str | None = None,
    names: Mapping[str, str] | None = None,
    description: Callable[[], str] | None = None,
) -> Any:
    """Define a node.

    `pauses` is for type checkers: the union of the `Interrupt`s that a call can pause on, or False
    if it always gives `Finished`.
    """

    def define(body: Any) -> Node[Any, Any]:
        note_build(root_package(body.__globals__))
        signature = Signature(body, name or body.__name__, "node", names, description)
        return Node(NodeCode(signature, activate(signature)), {})

    return define if body is None else define(body)


def goto(target: Node[P, Any], /, *arguments: P.args, **named: P.kwargs) -> NoReturn:
    """Leave the current node for `target`, for good."""
    signature = target.signature
    if signature.body.__globals__ is not sys._getframe(1).f_globals:
        # The compiler saw only that module's own `goto`s when it took a parameter for a string.
        given = signature.bind(arguments, named)
        for each in signature.parameters:
            value = given.get(each.name, "")
            if (
                not isinstance(value, str | Failure)
                and not each.variadic
                and each.annotation is str
            ):
                problem = f"must be a string, not {describe_kind(value)}"
                raise AgencyError(f"The parameter '{each.name}' of {signature.name} {problem}.")
    raise Transfer(target._code, arguments, named)


def checked_arguments(
    node: Signature, arguments: Sequence[Any], named: Mapping[str, Any]
) -> dict[str, Any]:
    """The arguments by Agency name, as Agency values. Raises `InvalidArguments`."""
    parameters = {parameter.name: parameter for parameter in node.parameters}
    given = node.bind(arguments, {})

    def wrong(problem: str) -> InvalidArguments:
        return InvalidArguments(f"{node.name}({', '.join(parameters)}) {problem}.")

    if len(arguments) > len(given) and not any(each.variadic for each in node.parameters):
        raise wrong(f"got {len(arguments)} arguments")
    for name, value in named.items():
        if name not in parameters:
            raise wrong(f"has no parameter '{name}'")
        if name in given and not parameters[name].variadic:
            raise wrong(f"got two values for '{name}'")
        given[name] = value
    for name, parameter in parameters.items():
        if parameter.default is REQUIRED and name not in given:
            raise wrong(f"needs the argument '{name}'")
    return host_arguments(node.parameters, given) if given else given
