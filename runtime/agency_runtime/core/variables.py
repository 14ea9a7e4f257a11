"""Module-level variables: a branch's globals, a run's own state, and a process's statics."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, ClassVar, Generic, TypeVar, overload

from agency_runtime.values import AgencyError

from .branch import current_branch, current_run

T = TypeVar("T")


class Global(Generic[T]):
    """A variable that each run has its own of, and each branch its own copy of."""

    __slots__ = ("first", "name")

    of_library: ClassVar[dict[str, "Global[Any]"]] = {}
    """Those that no program declares, by the name that a `goto` saves each as."""

    def __init__(
        self, first: T | None = None, /, *, name: str | None = None, saved_as: str | None = None
    ) -> None:
        self.first = first
        """A run starts with a copy of it, before any top-level code."""
        self.name = name
        """Its Agency name, where that is not the name that the module binds it to."""
        if saved_as:
            self.of_library[saved_as] = self

    def __class_getitem__(cls, _: Any) -> Any:
        return cls

    @property
    def value(self) -> T:
        value: T = current_branch().globals.read(self)
        return value

    @value.setter
    def value(self, value: T) -> None:
        current_branch().globals.write(self, value)


class RunVariable(Generic[T]):
    """State of the runtime or the library that each run has its own of, made on first use.

    A run that resumes after a `goto` does not replay what came before it. So state that can
    change what the program does later needs a name to be `saved_as`, which is part of the
    checkpoint format. State without one, such as a lock or a cache, is made anew after a `goto`
    that saves, whether or not the run has paused since.

    Args:
        lasting: It cannot make a replay differ, so this process keeps it, as with a connection.
        save: Gives an Agency value for the state. If it raises `NotStorable`, that `goto` saves
            nothing, and the run is replayed from an earlier one.
        load: Gives the state for that value.
    """

    def __init__(
        self,
        create: Callable[[], T],
        *,
        saved_as: str | None = None,
        lasting: bool = False,
        save: Callable[[T], Any] = lambda state: state,
        load: Callable[[Any], T] = lambda saved: saved,
    ) -> None:
        self.saved_as = saved_as
        self.lasting = lasting
        self.save = save
        self._create = create
        self._load = load

    @property
    def value(self) -> T:
        run = current_branch().run
        if self not in run.variables:
            saved, name = run.saved_variables, self.saved_as
            run.variables[self] = self._load(saved.pop(name)) if name in saved else self._create()
        value: T = run.variables[self]
        return value

    @value.setter
    def value(self, value: T) -> None:
        current_branch().run.variables[self] = value


class Static(Generic[T]):
    """A constant that is computed once in a process, by the first run that needs it."""

    def __init__(
        self,
        initialize: Callable[[], Awaitable[T]],
        after: Callable[[], Sequence["Static[Any]"]] = tuple,
    ) -> None:
        self.initialize = initialize
        self.after = after
        self.key = f"{initialize.__globals__.get('__source__', '')}:{initialize.__name__}"
        self.shared: Any = None
        """The process's value, or the promise of it. `statics` manages it."""

    @property
    def value(self) -> T:
        try:
            value: T = current_branch().run.statics[self]
        except KeyError:
            name = self.initialize.__name__
            raise AgencyError(f"The static '{name}' was read before it had a value.") from None
        return value


@overload
def static(initialize: Callable[[], Awaitable[T]], /) -> Static[T]: ...
@overload
def static(
    *, after: Callable[[], Sequence[Static[Any]]]
) -> Callable[[Callable[[], Awaitable[T]]], Static[T]]: ...
def static(initialize: Any = None, /, *, after: Any = tuple) -> Any:
    """Define a `static const`. `after` gives the statics that must have their values first."""
    if initialize is None:
        return lambda initialize: Static(initialize, after)
    return Static(initialize)


class TopLevel:
    """A module's global initializers and statements, which start every run."""

    def __init__(self, body: Callable[[], Awaitable[None]]) -> None:
        self.body = body


def top_level(body: Callable[[], Awaitable[None]]) -> TopLevel:
    return TopLevel(body)


_overlay = RunVariable[dict[str, str]](dict, saved_as="environment")


def environment_overlay() -> dict[str, str]:
    """The variables that this run has set, which no other run sees."""
    return _overlay.value


def note_environment_read(value: str | None) -> None:
    """Say that a value came from the environment, so that no state that holds it is stored."""
    current_run().environment_values.add(value or "")
