"""Reading a date from text: ISO 8601, and the English forms that JavaScript writes."""

import math
import re

from agency_runtime.values.dates import MONTHS, instant_of

_CLOCK = r"""
    (?P<hour>\d\d?) : (?P<minute>\d\d) (?: : (?P<second>\d\d) (?: \. (?P<fraction>\d+) )? )?
    \s* (?P<half>[ap]m)?
    \s* (?P<zone> (?:z|gmt|utc)? (?: (?P<sign>[+-]) (?P<hours>\d\d) :? (?P<minutes>\d\d) )? )
    \s* (?: \( [^)]* \) )?
"""
_WEEKDAY = r"(?: (?:mon|tue|wed|thu|fri|sat|sun) [a-z]* ,? \s+ )?"
# These are compiled on first use, as that would add 10 ms to the start of every program.
_ISO, *_OTHER_FORMS = (
    rf"(?xa) {day} (?: (?: t | ,? \s+ ) {_CLOCK} )?"
    for day in (
        r"(?P<year> \d{4} | [+-]\d{6} ) (?: - (?P<month>\d\d) (?: - (?P<day>\d\d) )? )?",
        r"(?P<year>\d{4}) [-/] (?P<month>\d\d?) [-/] (?P<day>\d\d?)",
        r"(?P<month>\d\d?) / (?P<day>\d\d?) / (?P<year>\d{4})",
        _WEEKDAY
        + r"(?P<month>[a-z]{3}) [a-z]* \.? \s+ (?: (?P<day>\d\d?) ,? \s+ )? (?P<year>\d{4})",
        _WEEKDAY + r"(?P<day>\d\d?) \s+ (?P<month>[a-z]{3}) [a-z]* ,? \s+ (?P<year>\d{4})",
    )
)
_MONTH_NUMBERS = {name[:3].lower(): number for number, name in enumerate(MONTHS, start=1)}
_LONGEST = 200


def read_date(text: str) -> float:
    """Give the instant, or NaN. With no zone it is local time, but a bare ISO date is UTC."""
    text = text.strip().lower()
    if len(text) <= _LONGEST:
        for form in (_ISO, *_OTHER_FORMS):
            if found := re.fullmatch(form, text):
                return _instant(
                    found, utc=bool(found["zone"]) or (form is _ISO and not found["hour"])
                )
    return math.nan


def _instant(found: re.Match[str], *, utc: bool) -> float:
    month_text = found["month"] or "1"
    month = int(month_text) if month_text.isdigit() else _MONTH_NUMBERS.get(month_text, 0)
    day = int(found["day"] or 1)
    hour, minute, second, zone_hours, zone_minutes = (
        int(found[name] or 0) for name in ("hour", "minute", "second", "hours", "minutes")
    )
    millisecond = int((found["fraction"] or "").ljust(3, "0")[:3])
    if found["half"]:
        if hour > 12:
            return math.nan
        hour = hour % 12 + (12 if found["half"] == "pm" else 0)
    in_day = (hour, minute, second, millisecond) <= (24, 0, 0, 0) and max(minute, second) < 60
    if not (1 <= month <= 12 and 1 <= day <= 31 and in_day):
        return math.nan
    ahead = (zone_hours * 60 + zone_minutes) * (-1 if found["sign"] == "-" else 1)
    parts = (int(found["year"]), month - 1, day, hour, minute - ahead, second, millisecond)
    return instant_of(parts, utc=utc)
