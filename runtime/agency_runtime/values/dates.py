"""`Date`: an instant, and its calendar parts in UTC or the local time zone, which a run may set."""

import datetime
import math
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .instances import Instance

MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")

_DAY = 86_400_000
_LIMIT = 100_000_000 * _DAY
_EPOCH = datetime.date(1970, 1, 1).toordinal()
# The calendar repeats every 400 years, which takes us past the years that `datetime` covers.
_CYCLE_YEARS = 400
_CYCLE_DAYS = 146_097

# The instants that `datetime` covers in every zone.
_EARLIEST, _LATEST = -62_135_000_000, 253_402_000_000

_kept: ContextVar[datetime.tzinfo | None] = ContextVar("agency_time_zone", default=None)


class Parts(NamedTuple):
    """A time on the calendar. Months count from 0, as do weekdays, from Sunday."""

    year: int
    month: int
    day: int
    hour: int
    minute: int
    second: int
    millisecond: int
    weekday: int


def zone_offset(instant: float) -> int:
    """Give the milliseconds by which local time is ahead of UTC at an instant."""
    return _zone_at(instant)[0] * 1000


def instant_of(parts: Sequence[float], *, utc: bool) -> float:
    """Give the instant of year, month, day and so on. A part out of range carries over."""
    if not all(abs(part) <= _LIMIT for part in parts):
        return math.nan
    defaults = (1970, 0, 1, 0, 0, 0, 0)
    year, month, day, hour, minute, second, millisecond = (
        int(part) for part in (*parts[:7], *defaults[len(parts) :])
    )
    cycles, year = divmod(year + month // 12 - 1, _CYCLE_YEARS)
    first = datetime.date(year + 1, month % 12 + 1, 1).toordinal() + cycles * _CYCLE_DAYS
    clock = ((hour * 60 + minute) * 60 + second) * 1000 + millisecond
    wall = (first - _EPOCH + day - 1) * _DAY + clock
    if abs(wall) > _LIMIT:
        return math.nan
    return wall if utc else _from_wall_clock(wall)


def _from_wall_clock(wall: int) -> int:
    """A time that a change of the clocks skips or repeats takes the earlier offset."""
    before, after = zone_offset(wall - _DAY), zone_offset(wall + _DAY)
    if zone_offset(wall - before) != before and zone_offset(wall - after) == after:
        return wall - after
    return wall - before


class Date(Instance):
    """Whole milliseconds since 1970 began in UTC, or NaN for an invalid date."""

    def __init__(self, instant: float) -> None:
        self.load(instant)

    def state(self) -> float:
        return self.instant

    def load(self, state: float) -> None:
        self.instant: float = int(state) if abs(state) <= _LIMIT else math.nan

    @property
    def is_valid(self) -> bool:
        return not math.isnan(self.instant)

    def parts(self, *, utc: bool) -> Parts:
        """Give the calendar parts of a valid date."""
        days, clock = divmod(int(self.instant) + (0 if utc else zone_offset(self.instant)), _DAY)
        cycles, ordinal = divmod(days + _EPOCH - 1, _CYCLE_DAYS)
        date = datetime.date.fromordinal(ordinal + 1)
        return Parts(
            year=date.year + cycles * _CYCLE_YEARS,
            month=date.month - 1,
            day=date.day,
            hour=clock // 3_600_000,
            minute=clock // 60_000 % 60,
            second=clock // 1000 % 60,
            millisecond=clock % 1000,
            weekday=date.isoweekday() % 7,
        )

    def json(self) -> str | None:
        if not self.is_valid:
            return None
        at = self.parts(utc=True)
        year = f"{at.year:04}" if 0 <= at.year <= 9999 else f"{at.year:+07}"
        return f"{year}-{at.month + 1:02}-{at.day:02}T{clock_text(at)}.{at.millisecond:03}Z"

    def __str__(self) -> str:
        if not self.is_valid:
            return "Invalid Date"
        at = self.parts(utc=False)
        ahead, zone = _zone_at(self.instant)
        hours, minutes = divmod(abs(ahead) // 60, 60)
        offset = f"{'-' if ahead < 0 else '+'}{hours:02}{minutes:02}"
        zone = "Coordinated Universal Time" if zone == "UTC" else zone
        return f"{day_text(at)} {clock_text(at)} GMT{offset} ({zone})"


def day_text(at: Parts) -> str:
    """Write a day as `Sat Mar 09 2024`."""
    return f"{WEEKDAYS[at.weekday][:3]} {MONTHS[at.month][:3]} {at.day:02} {at.year:04}"


def clock_text(at: Parts) -> str:
    """Write a time of day as `14:05:00`."""
    return f"{at.hour:02}:{at.minute:02}:{at.second:02}"


def zone_name() -> str | None:
    """Give the name of the process's zone, such as "Europe/Oslo", if it has one."""
    return os.environ.get("TZ") or _system_zone()


@cache
def _system_zone() -> str | None:
    return str(Path("/etc/localtime").resolve()).partition("/zoneinfo/")[2] or None


def keep_zone(name: str | None) -> None:
    """Make `name` the local zone of the current context, if this machine knows it."""
    if name and name != zone_name():
        from zoneinfo import ZoneInfo

        with suppress(KeyError, ValueError, OSError):
            _kept.set(ZoneInfo(name.removeprefix(":")))


def local_zone() -> datetime.tzinfo | None:
    """Give the local zone as `datetime` takes it, where None means the process's."""
    return _kept.get()


def _zone_at(instant: float) -> tuple[int, str]:
    """Give the seconds by which local time is ahead of UTC at an instant, and its abbreviation."""
    seconds = instant // 1000
    if (zone := _kept.get()) is None:
        local = time.localtime(seconds)
        return local.tm_gmtoff, local.tm_zone
    moment = datetime.datetime.fromtimestamp(min(max(seconds, _EARLIEST), _LATEST), zone)
    offset = moment.utcoffset() or datetime.timedelta()
    return int(offset.total_seconds()), moment.tzname() or ""
