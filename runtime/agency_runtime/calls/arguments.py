"""The arguments of one call into Python, and what Python does to them."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

from agency_runtime.core import current_run
from agency_runtime.values import AgencyError, Failure, Success, restore, to_plain, too_deep
from agency_runtime.values.copying import FrozenDict, FrozenList
from agency_runtime.values.crossing import Converter
from agency_runtime.values.errors import Unshowable
from agency_runtime.values.instances import Instance
from agency_runtime.values.records import (
    Classed,
    FrozenRecord,
    Handle,
    Items,
    PythonRecord,
    records_in,
)
from agency_runtime.values.rewriting import (
    DESCEND,
    SCALARS,
    Container,
    Snapshot,
    changed_slice,
    has_same_contents,
    rewrite,
    rewrite_contents,
    set_contents,
)
from agency_runtime.values.scalars import is_scalar

from .foreign import converter, is_native, pack, unpack

# Part of the journal's format: from this length, plain data is numbered and hashed as a `_Table`.
_LONG = 64
_CONTAINERS = frozenset({list, dict, FrozenList, FrozenDict})


@dataclass(frozen=True, slots=True)
class _Argument:
    """Stands for a list, object or function that the call was given, in what it gives back."""

    number: int

    def __call__(self) -> None:
        """Being callable, it is not taken for data."""


class _Table:
    """A long list or object of plain data, walked and hashed once for as long as it is the same."""

    def __init__(self, containers: dict[int, Container], digest: str) -> None:
        self.containers = containers
        """By id: it, and all that are inside it."""
        self.digest = digest
        self.snapshot = Snapshot(list(containers.values()))

    @staticmethod
    def of(value: Container) -> "_Table | None":
        containers, level = {id(value): value}, [value]
        while level:
            values = (each.values() for each in level if isinstance(each, dict))
            parts = list(chain(*level, *values))
            kinds = set(map(type, parts)) - SCALARS
            if not kinds <= _CONTAINERS:
                return None
            found = {id(part): part for part in parts if type(part) in kinds} if kinds else {}
            level = [part for key, part in found.items() if key not in containers]
            containers |= found
        return _Table(containers, current_run().digest(value))


class PythonArguments:
    """Numbers the containers and functions in the arguments, alike live and on replay.

    That lets the journal say which of them Python changed, returned or called.
    """

    def __init__(self, name: str, arguments: list[Any], *, abridged: bool = True) -> None:
        """If `abridged`, the request has a hash in place of each long list or object."""
        self.parts: list[Any] = []
        self.has_functions = False
        self.is_plain = True
        """Nothing in the arguments stands for an object of Python's."""
        self._name = name
        self._numbers: dict[int, int] = {}
        self._arguments = arguments
        self._lent: dict[int, tuple[Any, Container]] = {}
        """By number: what Python holds for a container, and its contents when last journaled."""
        self._objects: dict[int, Any] = {}
        """By number: what Python holds for a record. One inside another comes first."""
        self._known: dict[int, Any] = {}
        """By the id of what Python holds: the part that it stands for."""
        self._tables: dict[int, _Table] = {}
        self._unchanged: list[tuple[int, Snapshot]] = []
        """Of each table that is not yet in `_lent`, after the number of its first container."""
        self._snapshot: Snapshot | None = None
        self._short: list[Container] = []
        self._abridges = abridged
        try:
            self.request = [name, *(rewrite(argument, self._number) for argument in arguments)]
        except RecursionError:
            raise AgencyError(too_deep(f"give {name}")) from None
        if self._tables:
            current_run().live_objects[_Table, name] = self._tables
        # Plain data is lent as it is, so a replay too can tell what changes it from here on.
        for part in self._short if self.is_plain else ():
            if id(part) not in self._known:
                self._known[id(part)] = part
                self._lent[self._numbers[id(part)]] = (part, part.copy())

    def in_full(self) -> list[Any]:
        """The arguments as data, to show to a person."""
        return PythonArguments(self._name, self._arguments, abridged=False).request[1:]

    @property
    def is_abridged(self) -> bool:
        return bool(self._tables)

    @property
    def objects(self) -> list[Any]:
        """What Python was given for the records."""
        return list(self._objects.values())

    def lend(self, bridge: Callable[[int], Any]) -> list[Any]:
        """The arguments for Python. `bridge` gives the callable that stands for a function."""

        def convert(part: Any) -> Any:
            number = self._numbers.get(id(part))
            if number is None:
                return restore(part, convert)
            if self._known.get(id(part)) is part:
                return part
            if number in self._lent or number in self._objects:
                return self._lent[number][0] if number in self._lent else self._objects[number]
            if isinstance(part, PythonRecord):
                for inner in records_in(part.everything()):
                    convert(inner)
                lent = self._objects[number] = restore(part, convert)
            else:
                lent = bridge(number) if callable(part) else rewrite_contents(part, convert)
                self._lent[number] = (lent, [] if callable(part) else lent.copy())
            self._known[id(lent)] = part
            return lent

        arguments = [rewrite(argument, convert) for argument in self._arguments]
        self._keep_snapshot()
        return arguments

    def take(self, value: Any, *, is_last: bool) -> tuple[Any, dict[str, Any]]:
        """Accept a value from Python: give it as an Agency value, and as data for the journal."""
        try:
            if changes := [self._take_change(*each) for each in self._changed()]:
                self._keep_snapshot()
            if is_last and self._objects:
                changes += self._take_changed_records()
            accepted = self._converter().take(value)
        except RecursionError:
            raise AgencyError(too_deep(f"take from {self._name}")) from None
        data = {"value": self._pack(accepted)}
        return accepted, {**data, "changes": changes} if changes else data

    def replay(self, data: dict[str, Any]) -> Any:
        if not self.has_functions:
            # The journal's changes include those of other branches, which Python may have undone.
            for _, lent, before in self._changed():
                set_contents(lent, before)
        for number, contents, *bounds in data.get("changes", ()):
            part, contents = self.parts[number], unpack(contents, self.parts.__getitem__)
            if isinstance(part, PythonRecord):
                part.become(contents)
            elif bounds:
                part[slice(*bounds)] = contents
            else:
                set_contents(part, contents)
        return unpack(data["value"], self.parts.__getitem__)

    def _keep_snapshot(self) -> None:
        # Changes are looked for at every call of a block, which may come once for each item.
        if self.has_functions:
            self._snapshot = Snapshot([it for it, _ in self._lent.values() if not callable(it)])

    def _changed(self) -> list[tuple[int, Any, Container]]:
        """Each changed container's number, what Python holds for it, and its earlier contents."""
        changed = [each for each in self._unchanged if not each[1].is_current()]
        if not changed and self._snapshot and self._snapshot.is_current():
            return []
        for first, snapshot in changed:
            self._unchanged.remove((first, snapshot))
            self._lent.update(
                enumerate(zip(snapshot.containers, snapshot.copies(), strict=True), first)
            )
        return [
            (number, lent, before)
            for number, (lent, before) in self._lent.items()
            if not callable(lent) and not has_same_contents(before, lent)
        ]

    def _take_change(self, number: int, lent: Any, before: Any) -> list[Any]:
        part = self.parts[number]
        # A block may have changed the rest, which a replay would do again.
        if lent is part and type(part) is list and len(part) >= _LONG and not self.has_functions:
            changed = changed_slice(before, part)
            contents = part[changed] = self._converter().take(part[changed])
            bounds = [changed.start, changed.stop]
        else:
            contents, bounds = self._converter().take(lent.copy()), []
            set_contents(part, contents)
        self._lent[number] = (lent, lent.copy())
        return [number, self._pack(contents), *bounds]

    def _take_changed_records(self) -> list[Any]:
        """Those that Python changed, and those whose changes by Agency code it has now seen."""
        changes, reader = [], self._converter()
        for number, lent in self._objects.items():
            record = self.parts[number]
            is_static = isinstance(record, FrozenRecord)
            if not is_static and (fresh := reader.again(record, lent)) is not None:
                changes.append([number, self._pack(fresh)])
                record.become(fresh)
            record.origin = lent
        return changes

    def _number(self, part: Any) -> Any:
        """Number a part, and give what stands for it in the request."""
        if type(part) in _CONTAINERS:
            if len(part) >= _LONG and (table := self._add_table(part)):
                return {"#": table.digest}
            if self._add(part):
                self._short.append(part)
            return DESCEND
        self.is_plain = False
        if isinstance(part, Handle):
            return part.source
        if isinstance(part, PythonRecord):
            return self._number_record(part)
        if isinstance(part, Items):
            return rewrite_contents(list(part), self._number)
        if isinstance(part, list | dict) or is_native(part):
            self._add(part)
            self.has_functions |= callable(part)
        elif is_scalar(part):
            return str(part)
        elif not (isinstance(part, Success | Failure | Instance | Classed) or callable(part)):
            return _data_if_any(part)
        return DESCEND

    def _add_table(self, value: Container) -> _Table | None:
        if not self._abridges:
            return None
        if (table := self._tables.get(id(value))) is not None:
            return table
        table = current_run().live_objects.get((_Table, self._name), {}).get(id(value))
        if table is None or not table.snapshot.is_current():
            table = _Table.of(value)
        if table is not None:
            self._tables[id(value)] = table
            self._unchanged.append((len(self.parts), table.snapshot))
            self._numbers.update(zip(table.containers, count(len(self.parts))))
            self._known |= table.containers
            self.parts += table.snapshot.containers
        return table

    def _number_record(self, record: PythonRecord) -> Any:
        # In version 1 it was an object of Python's own, made for the call from a model's arguments.
        if current_run().replays_version_1:
            return _data_if_any(record) if record.form.name == "model" else self._fields(record)
        return self._fields(record) if self._add(record) else str(record.kind)

    def _fields(self, value: Any) -> Any:
        """A record's own lists and objects go to Python as copies, so they have no numbers."""

        def field(part: Any) -> Any:
            is_plain = isinstance(part, list | dict) and not isinstance(part, PythonRecord)
            return DESCEND if is_plain else self._number(part)

        rewrite_contents(value.hidden, field)
        return rewrite_contents(dict(value), field)

    def _add(self, part: Any) -> bool:
        if is_new := id(part) not in self._numbers:
            self._numbers[id(part)] = len(self.parts)
            self.parts.append(part)
        return is_new

    def _converter(self) -> Converter:
        return converter(self._name, self._known)

    def _pack(self, value: Any) -> Any:
        def named(part: Any) -> Any:
            if (number := self._numbers.get(id(part))) is not None:
                return _Argument(number)
            if isinstance(part, PythonRecord):
                fields, hidden = (rewrite_contents(e, named) for e in (dict(part), part.hidden))
                twin = PythonRecord.of(part.form, part.kind, fields, hidden, part.shown)
                twin.origin = part.origin
                return twin
            if isinstance(part, Items):
                return Items.of(part.kind, rewrite_contents(list(part), named))
            return DESCEND

        if not self.parts:
            return pack(value)
        return pack(rewrite(value, named), _number_of)


def _data_if_any(value: Any) -> Any:
    try:
        return to_plain(value)
    except Unshowable:
        return {}


def _number_of(part: Any) -> int | None:
    return part.number if isinstance(part, _Argument) else None
