"""Values on their way from Python into Agency, and back."""

import inspect
import sys
from collections import deque
from collections.abc import Callable, ItemsView, KeysView, Mapping, ValuesView
from dataclasses import dataclass, replace
from enum import Enum
from importlib import import_module
from types import GeneratorType
from typing import Any

from .classes import ClassName
from .errors import AgencyError, Unsaved, Unshowable, too_deep
from .forms import Fields, Form, added_fields, form_of, has_own_json, hidden_names, own_json
from .instances import Instance
from .records import Classed, Handle, Items, PythonRecord, classed, records_in, same_data
from .results import Failure, Success
from .rewriting import DESCEND, SCALARS, rewrite, rewrite_contents
from .scalars import is_scalar, scalar_json

Convert = Callable[[Any], Any]

_COLLECTIONS: dict[str, type] = {kind.__name__: kind for kind in (tuple, set, frozenset, deque)}
_SEQUENCES: tuple[type[Any], ...] = (
    *_COLLECTIONS.values(),
    *(list, range, KeysView, ValuesView, ItemsView, GeneratorType, map, filter, zip, enumerate),
)


def from_python(value: Any, live: Convert | None = None, *, exact: bool = False) -> Any:
    """A Python value as a new Agency value. `live` gives what stands for a live object.

    If `exact`, tuples, sets and the like remember their class, as they always do inside a record.
    """
    try:
        return Converter(live).take(value, exact=exact)
    except RecursionError:
        raise AgencyError(too_deep("take from Python")) from None


class _Cycle(Exception):
    """An object leads back to itself, so it is not data."""


class Converter:
    """`known` gives, by id, the Agency values that Python objects already stand for."""

    def __init__(self, live: Convert | None, known: Mapping[int, Any] | None = None) -> None:
        self._live = live or (lambda part: part)
        self._known = known or {}
        self._above: list[Any] = []

    def take(self, part: Any, *, exact: bool = False) -> Any:
        kind = type(part)
        if kind in SCALARS:
            return part
        if self._known and id(part) in self._known:
            return self._known[id(part)]
        if kind is list:
            return [i if type(i) in SCALARS else self.take(i, exact=exact) for i in part]
        if kind is dict:
            return self._fields(part, exact=exact)
        if isinstance(part, (PythonRecord, Items, Classed, Handle, Instance)) or is_scalar(part):
            return part
        if kind is Success:
            return Success(self.take(part.value, exact=exact))
        if kind is Failure:
            return replace(part, data=self.take(part.data))
        if (plain := plain_scalar(part)) is not part:
            if type(plain) is Classed:
                plain.value = self.take(plain.value)
            return plain
        form = None if callable(part) else form_of(kind)
        if form is not None and (exact or not isinstance(part, (tuple, dict))):
            return self._object(part, form)
        return self._collection(part, exact=exact)

    def _collection(self, part: Any, *, exact: bool) -> Any:
        if isinstance(part, Mapping) or _is_sqlite_row(part):
            return self._fields(dict(part), exact=exact)
        if hasattr(type(part), "_asdict"):  # a named tuple, or a row of SQLAlchemy's
            return self._fields(part._asdict(), exact=exact)
        if not isinstance(part, _SEQUENCES):
            return self._live(part)
        items = self.take(list(part), exact=exact)
        name = type(part).__name__
        return Items.of(name, items) if exact and name in _COLLECTIONS else items

    def _fields(self, fields: Fields, *, exact: bool) -> Fields:
        return {
            key if type(key) is str else plain_scalar(key): (
                item if type(item) in SCALARS else self.take(item, exact=exact)
            )
            for key, item in fields.items()
        }

    def _object(self, value: Any, form: Form) -> Any:
        if any(value is each for each in self._above):
            raise _Cycle
        try:
            return self._record(value, form, self._read(value, form, self._links(value, form)), {})
        except _Cycle:
            if self._above:
                raise
            return self._live(value)

    def _links(self, value: Any, form: Form) -> Fields:
        """Those that lead on to another class. The others can be read when they are wanted."""
        if not (links := form.links(value)):
            return links
        seen = (type(value), *map(type, self._above))

        def leads_on(link: Any) -> bool:
            items = link.values() if isinstance(link, dict) else link
            is_many = isinstance(link, (dict, list, set))
            return not any(isinstance(each, seen) for each in (items if is_many else [link]))

        return {name: link for name, link in links.items() if leads_on(link)}

    def again(self, record: PythonRecord, value: Any) -> PythonRecord | None:
        """What `record` has become, now that Python has had it as `value`, or None if the same."""
        links = {k: link for k, link in record.form.links(value).items() if k in record}
        fields = self._read(value, record.form, links)
        if same_data(record.everything(), fields) and record.is_current:
            return None
        added = added_fields(type(value), record.form, record)
        return self._record(
            value, record.form, fields, {k: fields.get(k, v) for k, v in added.items()}
        )

    def _read(self, value: Any, form: Form, links: Fields) -> Fields:
        self._above.append(value)
        try:
            return self._fields(form.read(value) | links, exact=True)
        finally:
            self._above.pop()

    def _record(self, value: Any, form: Form, fields: Fields, added: Fields) -> PythonRecord:
        kind = type(value)
        hidden = {name: fields.pop(name) for name in hidden_names(kind, form, fields)}
        if added:
            fields, hidden = fields | added, {k: hidden[k] for k in hidden if k not in added}
        record = PythonRecord.of(
            form, ClassName(kind), fields, hidden, _shown(value, fields, added)
        )
        record.origin = value
        return record


def plain_scalar(value: Any) -> Any:
    """An enum's member, a numpy scalar or a subclass's string or number, as Agency holds it."""
    kind = type(value)
    if kind in SCALARS or isinstance(value, Classed):
        return value
    if isinstance(value, Enum):
        return classed(ClassName(kind), value.name or "", plain_scalar(value.value))
    if kind.__module__ == "numpy" and isinstance(value, sys.modules["numpy"].generic):
        if type(item := value.item()) in (str, int, float) and value.dtype.kind in "Uiuf":
            return classed(ClassName(kind), None, item)
        return item if type(item) is bool or value.dtype.kind == "m" else value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, (int, float)):
        return int(value) if isinstance(value, int) else float(value)
    return value


def _is_sqlite_row(value: Any) -> bool:
    return "sqlite3" in sys.modules and isinstance(value, sys.modules["sqlite3"].Row)


def _shown(value: Any, fields: Fields, added: Fields) -> Fields | None:
    """Kept with the fields, so that a replay shows the same even of a set or a computed field."""
    if not has_own_json(type(value)):
        return None
    try:
        data = own_json(value)
    except Exception as error:
        return {"error": f"Cannot show a Python {type(value).__name__} as data: {error}"}
    if added and isinstance(data, dict):
        data = data | {name: item for name, item in added.items() if name not in data}
    return None if _is_json_of(data, fields) else {"data": from_python(data)}


def _is_json_of(data: Any, value: Any) -> bool:
    if data is value:
        return True
    if type(value) in SCALARS:
        return bool(data == value) and (type(data) is bool) is (type(value) is bool)
    if isinstance(value, PythonRecord) and value.shown is not None:
        return bool(value.shown == {"data": data})
    if isinstance(value, dict):
        is_alike = isinstance(data, dict) and list(data) == list(value)
        return is_alike and all(map(_is_json_of, data.values(), value.values()))
    if isinstance(value, list):
        is_alike = isinstance(data, list) and len(data) == len(value)
        return is_alike and all(map(_is_json_of, data, value))
    if isinstance(value, Classed):
        return _is_json_of(data, value.value)
    return is_scalar(value) and data == scalar_json(value)


def record_json(record: PythonRecord) -> Any:
    """What stands for a record in JSON: what its class would write, or else its fields."""
    shown = record.shown
    if (shown is not None or record.form.name == "model") and not record.is_current:
        value = to_python(record)
        shown = _shown(value, {"": None}, added_fields(type(value), record.form, record))
    if shown is not None and "error" in shown:
        raise Unshowable(shown["error"])
    if shown is None and not record and record.form.is_live:
        raise Unshowable(f"Cannot show a Python {record.kind} as data: none of it is loaded")
    return dict(record) if shown is None else shown["data"]


def to_python(value: Any) -> Any:
    """An Agency value for Python code. Plain lists and dicts stay the same objects.

    Raises `Unsaved` for a part that did not outlast a pause.
    """
    try:
        return rewrite(value, _restored)
    except RecursionError:
        raise AgencyError(too_deep("give Python")) from None


def for_onlooker(value: Any) -> Any:
    """`to_python` for code that only looks: it gets copies, and plain data where it cannot."""

    def convert(part: Any) -> Any:
        try:
            if isinstance(part, PythonRecord) and not (
                part.form.is_live and part.origin is not None
            ):
                return _built(part, convert)
            return part.origin if isinstance(part, PythonRecord) else restore(part, convert)
        except Unsaved:
            if isinstance(part, Handle):
                return f"[Python {part.kind}]"
            return part.value if isinstance(part, Classed) else rewrite(dict(part), convert)

    try:
        return rewrite(value, convert)
    except RecursionError:
        raise AgencyError(too_deep("give Python")) from None


def _restored(part: Any) -> Any:
    return restore(part, _restored)


def restore(part: Any, convert: Convert) -> Any:
    """The Python object that `part` stands for, or `DESCEND`. `convert` does so for its parts."""
    if isinstance(part, PythonRecord):
        return _instance(part, convert)
    if isinstance(part, Classed):
        return _member(part)
    if isinstance(part, Items):
        return _COLLECTIONS[part.kind](rewrite_contents(list(part), convert))
    if isinstance(part, Method):
        return getattr(convert(part.record), part.name)
    return part.require() if isinstance(part, Handle) else DESCEND


def _member(value: Classed) -> Any:
    if value.name is None:
        numpy = import_module("numpy")
        return value.kind.require(lambda kind: issubclass(kind, numpy.generic))(value.value)
    kind = value.kind.require(lambda kind: issubclass(kind, Enum))
    try:
        return kind[value.name] if value.name in kind.__members__ else kind(value.value)
    except ValueError:
        raise Unsaved(f"The Python {value.kind} no longer has the member {value.name}.") from None


def _instance(record: PythonRecord, convert: Convert) -> Any:
    origin = record.origin
    if origin is not None and record.is_current:
        return origin
    edits = record.edits()
    if origin is not None and record.form.is_live:
        for inner in records_in(record.everything()):
            convert(inner)
        value = origin
    else:
        # Python may still hold the origin, and another run may be using it.
        value = _built(record, convert)
        if record.is_current:
            record.origin = value
    if not edits:
        return value
    edits = _copied(edits, convert)
    for name in _properties(type(value), edits):
        setattr(value, name, edits.pop(name))
    return record.form.accept(value, edits)


def _properties(kind: type, names: Fields) -> list[str]:
    return [
        name for name in names if isinstance(inspect.getattr_static(kind, str(name), 0), property)
    ]


def _built(record: PythonRecord, convert: Convert) -> Any:
    record.form.check(str(record.kind), record.hidden)
    kind = record.kind.require(record.form.fits)
    fields = _copied(record.everything(), convert)
    for name in _properties(kind, record.edits()):
        del fields[name]
    return record.form.build(kind, fields)


def _copied(value: Any, convert: Convert) -> Any:
    """An object shares no list or dict with its record, which would then change unrecorded."""
    if type(value) in SCALARS:
        return value
    if isinstance(value, (PythonRecord, Items)) or not isinstance(value, (list, dict)):
        return rewrite(value, convert)
    if isinstance(value, list):
        return [_copied(item, convert) for item in value]
    return {rewrite(key, convert): _copied(item, convert) for key, item in value.items()}


def stands_for_python(value: Any) -> bool:
    """Whether any part of a value is something else in Python."""

    def mark(part: Any) -> Any:
        return None if isinstance(part, (PythonRecord, Classed, Items, Handle)) else DESCEND

    return rewrite(value, mark) is not value


def check_saved(value: Any) -> None:
    """Raise the `Unsaved` that `to_python` would, without running any of the application's code."""

    def check(part: Any) -> Any:
        if isinstance(part, Method):
            check(part.record)
        elif isinstance(part, PythonRecord):
            if part.origin is None:
                part.form.check(str(part.kind), part.hidden)
                part.kind.require(part.form.fits)
                rewrite_contents(part.everything(), check)
        elif isinstance(part, (Handle, Classed)):
            restore(part, check)
        else:
            return DESCEND
        return part

    rewrite(value, check)


@dataclass(frozen=True, slots=True, eq=False)
class Method:
    """A record's method. It is looked up when it is called, so it outlasts a pause."""

    record: PythonRecord
    name: str

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return to_python(self)(*arguments, **named)
