"""What Agency holds in place of a Python value: data that remembers its class, or a handle."""

from collections.abc import Iterator
from typing import Any

from .classes import ClassName
from .errors import Unsaved
from .forms import Fields, Form
from .instances import refuse_change
from .scalars import is_scalar

GONE: Any = object()


class Classed:
    """An enum's member or a numpy scalar. It is its plain value, until Python gets it back."""

    kind: ClassName
    name: str | None
    """The member's name. A numpy scalar has none."""
    value: Any


class _ClassedText(Classed, str):
    pass


class _ClassedInteger(Classed, int):
    pass


class _ClassedFloat(Classed, float):
    pass


_CLASSED: dict[type, type] = {str: _ClassedText, int: _ClassedInteger, float: _ClassedFloat}


def classed(kind: ClassName, name: str | None, value: Any) -> Classed:
    made: Classed = _CLASSED[type(value)](value) if type(value) in _CLASSED else Classed()
    made.kind, made.name, made.value = kind, name, value
    return made


class Items(list[Any]):
    """A record's tuple, set or deque: an array that goes back to Python as what it was."""

    __slots__ = ("kind",)

    kind: str

    @classmethod
    def of(cls, kind: str, items: list[Any]) -> "Items":
        made = cls(items)
        made.kind = kind
        return made


class PythonRecord(dict[Any, Any]):
    """The fields of a dataclass, a pydantic model or a database row's object.

    Those that its class keeps out of JSON are `hidden`: they can be read and set by name, but are
    never listed, so that no spread or loop can carry them into a prompt.
    """

    __slots__ = ("_settled", "form", "hidden", "kind", "origin", "revision", "shown")

    form: Form
    kind: ClassName
    hidden: Fields
    shown: Fields | None
    """Its JSON as `data`, or an `error`, if that is not simply its fields."""
    origin: Any
    """The object that had these fields when it was settled, unless that was in another process."""
    revision: int

    @classmethod
    def of(
        cls, form: Form, kind: ClassName, fields: Fields, hidden: Fields, shown: Fields | None
    ) -> "PythonRecord":
        record = cls(fields)
        record.form, record.kind, record.hidden, record.shown = form, kind, hidden, shown
        record.origin, record.revision = None, 0
        record.settle()
        return record

    def get(self, name: Any, default: Any = None, /) -> Any:
        return self[name] if name in self or self._offers(name) else default

    def __missing__(self, name: Any) -> Any:
        if not self._offers(name):
            raise KeyError(name)
        return self.hidden[name]

    def __setitem__(self, name: Any, value: Any) -> None:
        dict.__setitem__(self.hidden if self._offers(name) else self, name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (), None, None, iter(self.items())

    def _offers(self, name: Any) -> bool:
        return name in self.hidden and not name.startswith("_")

    def everything(self) -> Fields:
        return {**self, **self.hidden}

    def settle(self) -> None:
        """Take the fields as they are now for those that Python knows."""
        self._settled: Fields = _outline(self.everything())

    def copy_settled(self, other: "PythonRecord", copy: Any) -> None:
        """For a copy of `other`, whose parts `copy` gives."""
        self._settled = _outline(other._settled, copy)

    def edits(self) -> Fields:
        """The fields that Agency code has changed. A record inside one answers for itself."""
        settled = self._settled
        fields = self.everything().items()
        return {k: v for k, v in fields if k not in settled or not _fits(settled[k], v, deep=False)}

    def unsettle(self, edited: list[Any]) -> None:
        """For a copy of a record that was not current, and whose `edits` had these names."""
        self._settled = {k: v for k, v in self._settled.items() if k not in edited} | {GONE: None}

    @property
    def is_current(self) -> bool:
        """Whether nothing in it has changed since it was settled, at any depth."""
        return _fits(self._settled, self.everything(), deep=True)

    def become(self, other: "PythonRecord") -> None:
        """Take on what Python has made of this record. Arrays and objects in it change in place."""
        before = self.everything()
        for own, fresh in ((self, other), (self.hidden, other.hidden)):
            own.clear()
            own.update({name: _refilled(before.get(name), item) for name, item in fresh.items()})
        self.kind, self.shown, self.revision = other.kind, other.shown, self.revision + 1
        self.settle()


class FrozenRecord(PythonRecord):
    """A record inside a static."""

    __slots__ = ()
    pop = popitem = clear = update = setdefault = refuse_change
    __setitem__ = __delitem__ = __ior__ = refuse_change


def _refilled(old: Any, new: Any) -> Any:
    if old is new or type(old) is not type(new):
        return new
    if type(old) is list:
        old[:] = new
    elif type(old) is dict:
        old.clear()
        old.update(new)
    else:
        return new
    return old


class _Seen:
    """A record inside another, as it was when the outer one was settled."""

    __slots__ = ("record", "revision")

    def __init__(self, record: PythonRecord, revision: int) -> None:
        self.record, self.revision = record, revision


_LEAVES = frozenset({str, int, float, bool, type(None)})


def _outline(value: Any, copy: Any = None) -> Any:
    if isinstance(value, PythonRecord):
        return _Seen(value, value.revision)
    if isinstance(value, dict):
        return {k: v if type(v) in _LEAVES else _outline(v, copy) for k, v in value.items()}
    if isinstance(value, list):
        return [item if type(item) in _LEAVES else _outline(item, copy) for item in value]
    if copy is None:
        return value
    return _Seen(copy(value.record), value.revision) if isinstance(value, _Seen) else copy(value)


def _fits(outline: Any, value: Any, *, deep: bool) -> bool:
    if outline is value:
        return True
    if isinstance(outline, _Seen):
        is_same = outline.record is value
        return is_same and (not deep or (outline.revision == value.revision and value.is_current))
    if (
        isinstance(outline, dict)
        and isinstance(value, dict)
        and not isinstance(value, PythonRecord)
    ):
        if outline.keys() != value.keys():
            return False
        for key, item in outline.items():
            if item is not value[key] and not _fits(item, value[key], deep=deep):
                return False
        return True
    if isinstance(outline, list) and isinstance(value, list):
        return len(outline) == len(value) and all(
            _fits(item, other, deep=deep) for item, other in zip(outline, value, strict=True)
        )
    return same_data(outline, value)


def same_data(left: Any, right: Any, *, exactly: bool = True) -> bool:
    """Whether two values hold the same. Unless `exactly`, 1.5 and 1.50 do, as for Python's `==`."""
    if left is right:
        return True
    if isinstance(left, PythonRecord) and isinstance(right, PythonRecord):
        if not left.kind.is_same(right.kind) or (exactly and left.shown != right.shown):
            return False
        left, right = (
            {k: v for k, v in each.everything().items() if exactly or str(k)[:2] != "__"}
            for each in (left, right)
        )
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(
            item is right[key] or same_data(item, right[key], exactly=exactly)
            for key, item in left.items()
        )
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(
            same_data(one, other, exactly=exactly) for one, other in zip(left, right, strict=True)
        )
    if isinstance(left, Classed) and isinstance(right, Classed):
        is_same = left.name == right.name and left.kind.is_same(right.kind)
        return is_same and same_data(left.value, right.value)
    if exactly and (type(left) is not type(right) or is_scalar(left)):
        return type(left) is type(right) and repr(left) == repr(right) and bool(left == right)
    return (isinstance(left, (str, int, float)) or is_scalar(left)) and bool(left == right)


def records_in(value: Any) -> Iterator[PythonRecord]:
    """The outermost records in a value."""
    if isinstance(value, PythonRecord):
        yield value
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            if type(item) not in _LEAVES:
                yield from records_in(item)


class Handle:
    """Stands for a live Python object. What Agency code reads from it is journaled.

    So a replay needs only the handle, and the object must exist only if it is used afterwards.
    """

    __slots__ = ("has_truth", "is_version_1", "kind", "source", "target", "token")

    def __init__(
        self, token: str, kind: str, source: str, target: Any = GONE, *, is_version_1: bool = False
    ) -> None:
        self.token, self.kind, self.source, self.target = token, kind, source, target
        self.has_truth = hasattr(type(target), "__bool__")
        self.is_version_1 = is_version_1
        """It is of a journal for which operators took an object as text, and loops as empty."""

    def require(self) -> Any:
        if self.target is GONE:
            raise Unsaved(
                f"The Python {self.kind} that {self.source} returned could not be saved when the "
                "run paused, and it is needed now. Keep it in a `static const`, which each process "
                "makes for itself, or call for it again after the pause."
            )
        return self.target


def python_kind(value: object) -> str:
    """The name of the Python class of a value, or of what it stands for."""
    is_stand_in = isinstance(value, (PythonRecord, Classed, Handle))
    return str(value.kind) if is_stand_in else type(value).__name__  # type: ignore[attr-defined]


class CallableHandle(Handle):
    __slots__ = ()

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.require()(*arguments, **named)
