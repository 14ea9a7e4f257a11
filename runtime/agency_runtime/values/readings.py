"""Looking at Python objects in ways that may run their code, so that a run can journal that."""

import inspect
from collections.abc import Callable, Sized
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from .crossing import Method, from_python, to_python
from .errors import Replay
from .forms import form_of
from .records import Handle, PythonRecord

_METHOD = {"__method__": True}


@dataclass(frozen=True, slots=True)
class Reading:
    """A look at Python objects, which may run their code."""

    name: str
    """What identifies it in the journal."""
    action: Callable[..., Any]
    operands: tuple[Any, ...]
    may_block: Callable[..., bool] | None = None
    """Given the objects, whether the action could wait for a database or the like."""
    changes: bool = False
    """It sets something, which a dry run must not."""
    exact: bool = False
    """As for `from_python`."""


def read_directly(reading: Reading) -> Any:
    return from_python(reading.action(*to_python(list(reading.operands))), exact=reading.exact)


reader: ContextVar[Callable[[Reading], Any]] = ContextVar("agency_reader", default=read_directly)
"""Carries out each `Reading`. A run sets one that journals them."""


def read(name: str, action: Callable[..., Any], *operands: Any, may_block: bool = False) -> Any:
    return reader.get()(Reading(name, action, operands, _always if may_block else None))


def _always(*_: object) -> bool:
    return True


def python_truth(value: PythonRecord | Handle) -> bool:
    """What the object's `__bool__` says. Without one it is true, as an empty array is."""

    def truth(target: Any) -> bool:
        try:
            return bool(target)
        except (TypeError, ValueError):  # It declines, as a data frame does, but it is not null.
            return True

    if isinstance(value, Handle):
        is_asked = value.has_truth and not value.is_version_1
    else:
        kind = value.kind.find(value.form.fits)
        is_asked = hasattr(kind or object, "__bool__") and not Replay.is_version_1()
    return not is_asked or read("bool", truth, value, may_block=isinstance(value, Handle))


def attribute_reading(target: PythonRecord | Handle, name: str) -> Reading:
    def get(value: Any) -> Any:
        found = getattr(value, name, None)
        if found is None and name == "length" and isinstance(value, Sized):
            return len(value)
        return _METHOD if isinstance(target, PythonRecord) and inspect.ismethod(found) else found

    def is_computed(value: Any) -> bool:
        if name in getattr(value, "__dict__", ()):
            return False
        member = inspect.getattr_static(type(value), name, None)
        if member is None:
            return hasattr(type(value), "__getattr__") and form_of(type(value)) is None
        is_plain = callable(member) or inspect.ismemberdescriptor(member)
        return hasattr(member, "__get__") and not is_plain

    return Reading(name, get, (target,), is_computed)


def attribute_from(target: PythonRecord | Handle, name: str, outcome: Any) -> Any:
    """The attribute, given the outcome of its reading."""
    is_method = isinstance(target, PythonRecord) and type(outcome) is dict and outcome == _METHOD
    return Method(target, name) if is_method else outcome  # type: ignore[arg-type]


def needs_reading(target: object, name: str) -> bool:
    """Whether only Python can tell what `target.name` is."""
    if isinstance(target, PythonRecord):
        is_field = name in target or name in target.hidden or target.form.name == "dictionary"
        return not is_field and not name.startswith("_")
    return isinstance(target, Handle) and not name.startswith("_")
