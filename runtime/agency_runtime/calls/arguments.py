"""The arguments of one call into Python, and what Python does to them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agency_runtime.core import current_run
from agency_runtime.values import AgencyError, Failure, Success, restore, to_plain, too_deep
from agency_runtime.values.crossing import Intake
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
    Container,
    Watch,
    has_same_contents,
    rewrite,
    rewrite_contents,
    set_contents,
)
from agency_runtime.values.scalars import is_scalar

from .foreign import intake, is_native, pack, unpack


@dataclass(frozen=True, slots=True)
class _Argument:
    """Stands for a list, object or function that the call was given, in what it gives back."""

    number: int

    def __call__(self) -> None:
        """Being callable, it is not taken for data."""


class PythonArguments:
    """Numbers the containers and functions in the arguments, alike live and on replay.

    That lets the journal say which of them Python changed, returned or called.
    """

    def __init__(self, name: str, arguments: list[Any]) -> None:
        self.parts: list[Any] = []
        self._name = name
        self._numbers: dict[int, int] = {}
        self._arguments = arguments
        self._lent: dict[int, tuple[Any, Container]] = {}
        """By number: what Python holds for a container, and its contents when last journaled."""
        self._objects: dict[int, Any] = {}
        """By number: what Python holds for a record. One inside another comes first."""
        self._known: dict[int, Any] = {}
        """By the id of what Python holds: the part that it stands for."""
        self._watch: Watch | None = None
        try:
            self.request = [name, *(rewrite(argument, self._number) for argument in arguments)]
        except RecursionError:
            raise AgencyError(too_deep(f"give {name}")) from None

    @property
    def has_functions(self) -> bool:
        return any(map(callable, self.parts))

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
        if self.has_functions:
            # Changes are looked for at every call of a block, which may come once for each item.
            self._watch = Watch([lent for lent, _ in self._lent.values() if not callable(lent)])
        return arguments

    def take(self, value: Any, *, is_last: bool) -> tuple[Any, dict[str, Any]]:
        """Accept a value from Python: give it as an Agency value, and as data for the journal."""
        try:
            changes = [] if self._watch and not self._watch.has_changed() else self._take_changes()
            if is_last and self._objects:
                changes += self._take_changed_records()
            accepted = self._intake().take(value)
        except RecursionError:
            raise AgencyError(too_deep(f"take from {self._name}")) from None
        data = {"value": self._pack(accepted)}
        return accepted, {**data, "changes": changes} if changes else data

    def replay(self, data: dict[str, Any]) -> Any:
        for number, contents in data.get("changes", ()):
            part, contents = self.parts[number], unpack(contents, self.parts.__getitem__)
            if isinstance(part, PythonRecord):
                part.become(contents)
            else:
                set_contents(part, contents)
        return unpack(data["value"], self.parts.__getitem__)

    def _take_changes(self) -> list[Any]:
        changes = []
        for number, (lent, before) in self._lent.items():
            if not callable(lent) and not has_same_contents(before, lent):
                contents = self._intake().take(lent.copy())
                set_contents(self.parts[number], contents)
                changes.append([number, self._pack(contents)])
                self._lent[number] = (lent, lent.copy())
        return changes

    def _take_changed_records(self) -> list[Any]:
        """Those that Python changed, and those whose changes by Agency code it has now seen."""
        changes, reader = [], self._intake()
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
        if isinstance(part, Handle):
            return part.source
        if isinstance(part, PythonRecord):
            return self._number_record(part)
        if isinstance(part, Items):
            return rewrite_contents(list(part), self._number)
        if isinstance(part, list | dict) or is_native(part):
            self._add(part)
        elif is_scalar(part):
            return str(part)
        elif not (isinstance(part, Success | Failure | Instance | Classed) or callable(part)):
            return _data_if_any(part)
        return DESCEND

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

    def _intake(self) -> Intake:
        return intake(self._name, self._known)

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
