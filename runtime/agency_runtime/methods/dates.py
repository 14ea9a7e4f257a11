"""The methods of `Date`."""

import math
from collections.abc import Callable
from typing import Any

from agency_runtime.values import AgencyError, Date, divide, to_number, to_text
from agency_runtime.values.dates import (
    MONTHS,
    WEEKDAYS,
    Parts,
    clock_text,
    day_text,
    instant_of,
    zone_offset,
)

from .date_text import read_date
from .numbers import check_locale
from .table import DATE, GLOBAL, NEW, snake_case

_INVALID = "Invalid Date"
_LOCALE = "(locale?: string, options?: Record<string, any>): string"
_PART_NAMES = ("FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds", "Day")


def _instant(parts: tuple[object, ...], *, utc: bool) -> float:
    year, *rest = map(to_number, parts)
    return instant_of([1900 + int(year) if 0 <= year < 100 else year, *rest], utc=utc)


@NEW.row("Date", "(value: any, ...parts: number): Date")
def date_of(value: object, *parts: object) -> Date:
    """Make a date from text, an instant, another date, or a year, month, day and so on."""
    if parts:
        return Date(_instant((value, *parts), utc=False))
    return Date(read_date(value) if isinstance(value, str) else to_number(value))


@GLOBAL.row("Date.parse", "(text: string): number")
def date_parse(text: str) -> float:
    return read_date(to_text(text))


@GLOBAL.row("Date.UTC", "(year: number, ...parts: number): number")
def date_utc(year: float, *parts: float) -> float:
    return _instant((year, *parts), utc=True)


@DATE.row("getTime valueOf", "(): number")
def get_time(date: Date) -> float:
    return date.instant


@DATE.row("setTime", "(instant: number): number")
def set_time(date: Date, instant: float) -> float:
    date.before_change()
    date.load(to_number(instant))
    return date.instant


@DATE.row("getTimezoneOffset", "(): number")
def get_timezone_offset(date: Date) -> float:
    return divide(-zone_offset(date.instant), 60_000) if date.is_valid else math.nan


def _getter(part: str) -> Callable[[Date], float]:
    position, utc = _PART_NAMES.index(part.removeprefix("UTC")), part.startswith("UTC")

    def get(date: Date) -> float:
        return date.parts(utc=utc)[position] if date.is_valid else math.nan

    return DATE.row(f"get{part}", "(): number", snake_case(f"get{part}"))(get)


def _setter(part: str) -> Callable[..., float]:
    position, utc = _PART_NAMES.index(part.removeprefix("UTC")), part.startswith("UTC")

    def set_parts(date: Date, value: float, *smaller: float) -> float:
        if not date.is_valid and position > 0:
            return math.nan
        # Setting the year revives an invalid date, from the first of January.
        parts: list[float] = list(date.parts(utc=utc) if date.is_valid else Date(0).parts(utc=True))
        # The parts of the day and those of the clock are set separately.
        given = (value, *smaller)[: (3 if position < 3 else 7) - position]
        parts[position : position + len(given)] = map(to_number, given)
        return set_time(date, instant_of(parts, utc=utc))

    signature = "(value: number, ...smaller: number): number"
    return DATE.row(f"set{part}", signature, snake_case(f"set{part}"))(set_parts)


get_full_year, get_utc_full_year = _getter("FullYear"), _getter("UTCFullYear")
get_month, get_utc_month = _getter("Month"), _getter("UTCMonth")
get_date, get_utc_date = _getter("Date"), _getter("UTCDate")
get_day, get_utc_day = _getter("Day"), _getter("UTCDay")
get_hours, get_utc_hours = _getter("Hours"), _getter("UTCHours")
get_minutes, get_utc_minutes = _getter("Minutes"), _getter("UTCMinutes")
get_seconds, get_utc_seconds = _getter("Seconds"), _getter("UTCSeconds")
get_milliseconds, get_utc_milliseconds = _getter("Milliseconds"), _getter("UTCMilliseconds")

set_full_year, set_utc_full_year = _setter("FullYear"), _setter("UTCFullYear")
set_month, set_utc_month = _setter("Month"), _setter("UTCMonth")
set_date, set_utc_date = _setter("Date"), _setter("UTCDate")
set_hours, set_utc_hours = _setter("Hours"), _setter("UTCHours")
set_minutes, set_utc_minutes = _setter("Minutes"), _setter("UTCMinutes")
set_seconds, set_utc_seconds = _setter("Seconds"), _setter("UTCSeconds")
set_milliseconds, set_utc_milliseconds = _setter("Milliseconds"), _setter("UTCMilliseconds")


@DATE.row("toISOString", "(): string")
def to_iso_string(date: Date) -> str:
    text = date.json()
    if text is None:
        raise AgencyError("Invalid time value")
    return text


@DATE.row("toJSON", "(): string | null")
def date_to_json(date: Date) -> str | None:
    return date.json()


def _written(date: Date, write: Callable[[Parts], str], *, utc: bool = False) -> str:
    return write(date.parts(utc=utc)) if date.is_valid else _INVALID


@DATE.row("toDateString", "(): string")
def to_date_string(date: Date) -> str:
    return _written(date, day_text)


@DATE.row("toTimeString", "(): string")
def to_time_string(date: Date) -> str:
    return str(date).removeprefix(f"{to_date_string(date)} ")


@DATE.row("toUTCString", "(): string")
def to_utc_string(date: Date) -> str:
    return _written(date, _http_text, utc=True)


@DATE.row("toLocaleDateString", _LOCALE)
def to_locale_date_string(date: Date, locale: str | None = None, options: Any = None) -> str:
    check_locale(locale, options)
    return _written(date, _us_day)


@DATE.row("toLocaleTimeString", _LOCALE)
def to_locale_time_string(date: Date, locale: str | None = None, options: Any = None) -> str:
    check_locale(locale, options)
    return _written(date, _us_clock)


@DATE.row("toLocaleString", _LOCALE)
def date_to_locale_string(date: Date, locale: str | None = None, options: Any = None) -> str:
    check_locale(locale, options)
    return _written(date, lambda at: f"{_us_day(at)}, {_us_clock(at)}")


def _http_text(at: Parts) -> str:
    day = f"{WEEKDAYS[at.weekday][:3]}, {at.day:02} {MONTHS[at.month][:3]} {at.year:04}"
    return f"{day} {clock_text(at)} GMT"


def _us_day(at: Parts) -> str:
    return f"{at.month + 1}/{at.day}/{at.year}"


def _us_clock(at: Parts) -> str:
    return f"{at.hour % 12 or 12}:{at.minute:02}:{at.second:02} {'AM' if at.hour < 12 else 'PM'}"
