"""Python's everyday immutable values, such as `Decimal` and `date`. Agency holds them as they are.

Their modules are fixed by the table here, and are imported only to load such a value.
"""

import binascii
import datetime
from collections.abc import Callable
from decimal import Decimal
from importlib import import_module
from typing import Any, NamedTuple

from .classes import ClassName, per_class
from .dates import instant_of
from .errors import NotStorable
from .numbers import format_decimal

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_MILLISECOND = datetime.timedelta(milliseconds=1)


class _Row(NamedTuple):
    save: Callable[[Any], Any] = str
    load: Callable[[Any, Any], Any] = lambda kind, state: kind(state)


def _spread(kind: Any, state: list[Any]) -> Any:
    return kind(*state)


def _day(value: datetime.date) -> list[Any]:
    return [value.year, value.month, value.day]


def _clock(value: datetime.time | datetime.datetime) -> list[Any]:
    zone = value.tzinfo
    if zone is not None and not (is_scalar(zone) and getattr(zone, "key", True)):
        offset = value.utcoffset()
        zone = None if offset is None else datetime.timezone(offset, value.tzname() or "")
    return [value.hour, value.minute, value.second, value.microsecond, zone, value.fold]


def _from_clock(kind: Any, state: list[Any]) -> Any:
    return kind(*state[:-2], tzinfo=state[-2], fold=state[-1])


def _base64(value: bytes) -> str:
    return binascii.b2a_base64(value, newline=False).decode()


_TEXTUAL = """decimal.Decimal fractions.Fraction uuid.UUID numpy.datetime64 pydantic.AnyUrl
    pathlib.PosixPath pathlib.WindowsPath pathlib.PurePosixPath pathlib.PureWindowsPath
    ipaddress.IPv4Address ipaddress.IPv4Network ipaddress.IPv4Interface
    ipaddress.IPv6Address ipaddress.IPv6Network ipaddress.IPv6Interface"""
_SECRET = _Row(lambda value: value.get_secret_value())
_ROWS: dict[str, _Row] = {
    **dict.fromkeys(_TEXTUAL.split(), _Row()),
    "builtins.bytes": _Row(_base64, lambda kind, text: kind(binascii.a2b_base64(text))),
    "datetime.date": _Row(_day, _spread),
    "datetime.time": _Row(_clock, _from_clock),
    "datetime.datetime": _Row(lambda value: _day(value) + _clock(value), _from_clock),
    "datetime.timedelta": _Row(
        lambda value: [value // datetime.timedelta(microseconds=1)],
        lambda kind, state: kind(microseconds=state[0]),
    ),
    "datetime.timezone": _Row(lambda zone: list(zone.__getinitargs__()), _spread),
    "zoneinfo.ZoneInfo": _Row(lambda zone: zone.key),
    "pydantic_core.TzInfo": _Row(lambda zone: zone.utcoffset(None).total_seconds()),
    "pydantic.SecretStr": _SECRET,
    "pydantic.SecretBytes": _SECRET,
}


def _row_name(kind: type) -> str:
    return f"{str(kind.__module__).partition('.')[0]}.{kind.__name__}"


@per_class
def _base_of(kind: type) -> type | None:
    return next((base for base in kind.__mro__ if _row_name(base) in _ROWS), None)


def is_scalar(value: object, /) -> bool:
    return _base_of(type(value)) is not None


def is_scalar_class(kind: type, /) -> bool:
    """Also true of `Path`, whose instances are of a subclass."""
    return _base_of(kind) is not None or _row_name(kind) in ("pathlib.Path", "pathlib.PurePath")


def save_scalar(value: Any) -> list[Any]:
    """The name of its row, its state, and its class if that is a subclass."""
    kind = type(value)
    base = _base_of(kind) or kind
    saved = [_row_name(base), _ROWS[_row_name(base)].save(value)]
    return saved if kind is base else [*saved, ClassName(kind).stored]


def load_scalar(name: str, state: Any, subclass: list[Any] | None = None) -> Any:
    """A subclass that is not loaded, such as a database driver's UUID, gives way to its base."""
    if name not in _ROWS:
        raise NotStorable(f"Cannot load a stored value of kind '{name}'")
    module, _, class_name = name.partition(".")
    base = getattr(import_module(module), class_name)
    if subclass and (kind := ClassName(subclass).find(lambda found: issubclass(found, base))):
        try:
            return _ROWS[name].load(kind, state)
        except TypeError:  # It has a constructor of its own.
            pass
    return _ROWS[name].load(base, state)


def scalar_text(value: object) -> str:
    """As `str` writes it, but a `Decimal` without an exponent, and bytes as text or base64."""
    if isinstance(value, Decimal):
        return format_decimal(value)
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return _base64(value)
    return str(value)


def scalar_json(value: object) -> str:
    """The string that stands for it in JSON. Times are ISO 8601, as pydantic has them."""
    if isinstance(value, (datetime.datetime, datetime.time, datetime.timedelta)):
        from pydantic_core import to_jsonable_python

        return str(to_jsonable_python(value))
    return scalar_text(value)


def instant_of_day(value: datetime.date) -> float:
    """Milliseconds since 1970. As in a `Date`'s text, a day is in UTC and a bare time is local."""
    if not isinstance(value, datetime.datetime):
        return instant_of([value.year, value.month - 1, value.day], utc=True)
    if value.utcoffset() is not None:
        return (value - _EPOCH) / _MILLISECOND
    parts = [value.year, value.month - 1, value.day, value.hour, value.minute, value.second]
    return instant_of(parts, utc=False) + value.microsecond / 1000
