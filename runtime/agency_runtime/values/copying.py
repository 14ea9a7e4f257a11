"""Deep copies, and the read-only copies that statics hold."""

from typing import Any, TypeVar

from .errors import AgencyError
from .instances import Instance, refuse_change
from .records import FrozenRecord, Items, PythonRecord
from .regexes import Match
from .results import Failure, Success

Value = TypeVar("Value")

_PRIMITIVES = frozenset({str, int, float, bool, type(None)})


class FrozenList(list[Any]):
    """An array inside a static. Copies of it are ordinary lists."""

    __slots__ = ()
    append = extend = insert = remove = pop = clear = sort = reverse = refuse_change
    __setitem__ = __delitem__ = __iadd__ = __imul__ = refuse_change

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(self)


class _FrozenItems(Items, FrozenList):
    __slots__ = ()


class FrozenDict(dict[str, Any]):
    """An object inside a static. Copies of it are ordinary dicts."""

    __slots__ = ()
    pop = popitem = clear = update = setdefault = refuse_change
    __setitem__ = __delitem__ = __ior__ = refuse_change

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (), None, None, iter(self.items())


def deep_copy(value: Value, /) -> Value:
    """Give a changeable copy, with the same aliasing and cycles.

    Functions and live Python objects are shared, not copied.
    """
    return value if type(value) in _PRIMITIVES else Copier().run(value)


def freeze(value: Value, /) -> Value:
    """Give a deep copy that throws when it, or anything inside it, is changed."""
    return Copier(frozen=True).run(value)


class Copier:
    """Copies values one after another. What the originals share, so do the copies."""

    def __init__(self, *, frozen: bool = False) -> None:
        self._frozen = frozen
        # Each original is kept beside its copy, so that its id is not reused.
        self._seen: dict[int, tuple[object, Any]] = {}

    def run(self, value: Value) -> Value:
        try:
            copy: Value = self._copy(value)
        except RecursionError:
            raise AgencyError("Cannot copy a value that is nested too deeply") from None
        return copy

    def _copy(self, value: Any) -> Any:
        if type(value) in _PRIMITIVES:
            return value
        if seen := self._seen.get(id(value)):
            return seen[1]
        if self._frozen and isinstance(value, (FrozenList, FrozenDict, FrozenRecord)):
            return value
        if isinstance(value, PythonRecord):
            copy = self._record(value)
        elif isinstance(value, Items):
            copy = self._begin(value, _FrozenItems if self._frozen else Items)
            copy.kind = value.kind
            list.extend(copy, [self._copy(item) for item in value])
        elif isinstance(value, dict):
            copy = self._begin(value, FrozenDict if self._frozen else dict)
            dict.update(copy, {key: self._copy(item) for key, item in value.items()})
        elif isinstance(value, Match) and not self._frozen:
            copy = self._begin(value, Match)
            copy.__init__([self._copy(item) for item in value], self._copy(value.fields))
        elif isinstance(value, list):
            copy = self._begin(value, FrozenList if self._frozen else list)
            list.extend(copy, [self._copy(item) for item in value])
        elif isinstance(value, (Success, Failure)):
            copy = self._begin(value, type(value))
            for name in value.__dataclass_fields__:
                setattr(copy, name, self._copy(getattr(value, name)))
        elif isinstance(value, Instance):
            copy = self._begin(value, type(value))
            copy.load(self._copy(value.state()))
            copy.frozen = self._frozen
        else:
            return value
        return copy

    def _record(self, record: PythonRecord) -> Any:
        copy = self._begin(record, FrozenRecord if self._frozen else PythonRecord)
        dict.update(copy, {key: self._copy(item) for key, item in record.items()})
        copy.hidden = {key: self._copy(item) for key, item in record.hidden.items()}
        copy.form, copy.kind, copy.shown = record.form, record.kind, record.shown
        # A static's methods are those of the one object, which may hold a connection or a cache.
        copy.origin = record.origin if self._frozen or record.form.is_live else None
        copy.revision = record.revision
        copy.copy_settled(record, self._copy)
        return copy

    def _begin(self, original: object, kind: Any) -> Any:
        """Make an empty copy first, for a cycle to find."""
        copy = kind.__new__(kind)
        self._seen[id(original)] = (original, copy)
        return copy
