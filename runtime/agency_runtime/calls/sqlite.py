"""sqlite3 connections, which work only on the thread that opened them, whereas helpers move.

Importing this wraps `sqlite3.connect`. A connection that a helper opens, or that a module opens as
it is imported, then works on any thread, and helpers take turns with it. All others are untouched.
"""

import sqlite3
import sys
import sysconfig
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import cache, wraps
from types import FunctionType, ModuleType
from typing import Any, TypeVar

from agency_runtime.core.branch import helpers_branch

T = TypeVar("T")

_LIBRARY_FOLDERS = tuple(map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))

_held: ContextVar[list[threading.RLock]] = ContextVar("agency_held_connections")
_application_has_connected = threading.Event()
_connect = sqlite3.connect


def taking_turns(work: Callable[[], T]) -> T:
    """Run a helper that keeps each connection to itself from its first use of it to its end."""
    token = _held.set([])
    try:
        return work()
    finally:
        release_connections()
        _held.reset(token)


def release_connections() -> None:
    """Call this before waiting for anything that may need a connection itself."""
    held = _held.get([])
    while held:
        held.pop().release()


def _in_turn(name: str, base: type) -> Callable[..., Any]:
    def method(self: Any, /, *arguments: Any, **named: Any) -> Any:
        lock = getattr(self, "connection", self)._turn
        held = _held.get(None)
        if held is not None and lock not in held:
            if not lock.acquire(blocking=False):
                release_connections()
                lock.acquire()
            held.append(lock)
        with lock:
            return getattr(base, name)(self, *arguments, **named)

    return method


@cache
def _shared(base: type) -> type:
    """A subclass of a connection's or a cursor's class, whose statements wait for their turn."""
    names = ("execute", "executemany", "executescript", "commit", "rollback", "__enter__")
    members = {name: _in_turn(name, base) for name in names if hasattr(base, name)}
    if issubclass(base, sqlite3.Connection):
        members["cursor"] = lambda self, factory=sqlite3.Cursor: base.cursor(self, _shared(factory))
    return type(base.__name__, (base,), {"__module__": base.__module__, **members})


@wraps(_connect)
def _connect_for_helpers(*arguments: Any, **named: Any) -> sqlite3.Connection:
    factory = named.get("factory", sqlite3.Connection)
    is_for_helpers = helpers_branch.get() is not None or _is_importing()
    if not is_for_helpers or len(arguments) > 4 or not isinstance(factory, type):
        if named.get("check_same_thread", True):
            _application_has_connected.set()
        return _connect(*arguments, **named)  # type: ignore[no-any-return]
    named |= {"factory": _shared(factory), "check_same_thread": False}
    connection = _connect(*arguments, **named)
    connection._turn = threading.RLock()
    return connection  # type: ignore[no-any-return]


sqlite3.connect = _connect_for_helpers  # type: ignore[assignment]


def _is_importing() -> bool:
    frames = traceback.walk_stack(None)
    return any(frame.f_code.co_name == "exec_module" for frame, _ in frames)


def needs_another_thread(function: Any, given: Iterable[Any]) -> bool:
    """Whether a helper has a connection of the application's, which refuses the current thread."""
    module = sys.modules.get(getattr(function, "__module__", None) or "")
    near = [getattr(function, "__self__", None), *given]
    if _is_application(module):
        if _imports_bound_connection(module):
            return True
        if _application_has_connected.is_set():  # perhaps since that answer was cached
            near += vars(module).values()
    return any(map(_is_bound, near)) or any(
        _is_bound(part) for each in near for part in _parts(each)
    )


@cache
def _imports_bound_connection(module: ModuleType) -> bool:
    seen, pending = {id(module)}, [module]
    while pending:
        for part in _parts(pending.pop(), with_modules=True):
            if _is_bound(part):
                return True
            if id(part) not in seen:
                seen.add(id(part))
                pending.append(part)
    return False


def _parts(value: Any, *, with_modules: bool = False) -> Iterator[Any]:
    """What an object or module of the application's holds, and where a function came from."""
    kind: Any = type(value)
    if kind is ModuleType:
        if with_modules and _is_application(value):
            yield from list(vars(value).values())
    elif kind is FunctionType or issubclass(kind, type):
        if with_modules:
            yield sys.modules.get(value.__module__)
    elif _is_applications_class(kind):
        yield from list(getattr(value, "__dict__", {}).values())
        yield kind


@cache
def _is_applications_class(kind: type) -> bool:
    return _is_application(sys.modules.get(kind.__module__))


def _is_application(module: ModuleType | None) -> bool:
    file = getattr(module, "__file__", None)
    is_main = module is sys.modules["__main__"]
    return is_main or (file is not None and not file.startswith(_LIBRARY_FOLDERS))


def _is_bound(value: Any) -> bool:
    if issubclass(type(value), sqlite3.Cursor):
        value = value.connection
    if not issubclass(type(value), sqlite3.Connection):
        return False
    try:
        value.cursor().close()
    except sqlite3.ProgrammingError as error:
        return "thread" in str(error)
    return False
