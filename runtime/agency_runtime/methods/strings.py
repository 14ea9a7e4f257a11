"""The methods of strings that take no pattern, and `color`. Positions count code points."""

import math
import sys
import unicodedata
from collections.abc import Callable
from typing import Any

from agency_runtime.values import AgencyError, checked_length, index, to_integer, to_text
from agency_runtime.values.access import sliced
from agency_runtime.values.numbers import WHITESPACE

from .arrays import position_in
from .table import GLOBAL, STRING, snake_case

STRING.fields(length="number")


def _clamped(text: str, position: object) -> int:
    """Clamp a position to the text. A negative one is 0."""
    return min(max(to_integer(position), 0), len(text)) if position else 0


@STRING.row("charAt", "(position?: number): string")
def char_at(text: str, position: float = 0) -> str:
    return index(text, position if type(position) is int else to_integer(position)) or ""


@STRING.row("at", "(position: number): string")
def character_at(text: str, position: float) -> str:
    whole = to_integer(position)
    return index(text, whole + len(text) if whole < 0 else whole)


@STRING.row("charCodeAt", "(position?: number): number")
def char_code_at(text: str, position: float = 0) -> float:
    character = char_at(text, position)
    return ord(character) if character else math.nan


@STRING.row("codePointAt", "(position?: number): number | null")
def code_point_at(text: str, position: float = 0) -> float | None:
    character = char_at(text, position)
    return ord(character) if character else None


@STRING.row("includes", "(part: string, start?: number): boolean")
def includes_text(text: str, part: str, start: float = 0) -> bool:
    if type(text) is str and type(part) is str and not start:
        return part in text
    return text.find(to_text(part), _clamped(text, start)) >= 0


@STRING.row("indexOf", "(part: string, start?: number): number")
def index_of_text(text: str, part: str, start: float = 0) -> float:
    return text.find(to_text(part), _clamped(text, start))


@STRING.row("lastIndexOf", "(part: string, start?: number): number")
def last_index_of_text(text: str, part: str, start: float | None = None) -> float:
    part = to_text(part)
    last = len(text) if start is None or start != start else _clamped(text, start)
    return text.rfind(part, 0, last + len(part))


@STRING.row("startsWith", "(prefix: string, start?: number): boolean")
def starts_with(text: str, prefix: str, start: float = 0) -> bool:
    return text.startswith(to_text(prefix), _clamped(text, start))


@STRING.row("endsWith", "(suffix: string, end?: number): boolean")
def ends_with(text: str, suffix: str, end: float | None = None) -> bool:
    return text.endswith(to_text(suffix), 0, None if end is None else _clamped(text, end))


@STRING.row("slice", "(start?: number, end?: number): string")
def slice_text(text: str, start: float | None = None, end: float | None = None) -> str:
    return sliced(text, start, end)


@STRING.row("substring", "(start?: number, end?: number): string")
def substring(text: str, start: float = 0, end: float | None = None) -> str:
    bounds = (_clamped(text, start), len(text) if end is None else _clamped(text, end))
    return text[min(bounds) : max(bounds)]


@STRING.row("substr", "(start?: number, length?: number): string")
def substr(text: str, start: float = 0, length: float | None = None) -> str:
    rest = text[position_in(len(text), start) :]
    return rest if length is None else rest[: _clamped(rest, length)]


@STRING.row("toUpperCase toLocaleUpperCase", "(): string")
def to_upper_case(text: str) -> str:
    return text.upper()


@STRING.row("toLowerCase toLocaleLowerCase", "(): string")
def to_lower_case(text: str) -> str:
    return text.lower()


@STRING.row("trim", "(): string")
def trim(text: str) -> str:
    return text.strip(WHITESPACE)


@STRING.row("trimStart", "(): string")
def trim_start(text: str) -> str:
    return text.lstrip(WHITESPACE)


@STRING.row("trimEnd", "(): string")
def trim_end(text: str) -> str:
    return text.rstrip(WHITESPACE)


@STRING.row("padStart", "(length: number, filler?: string): string")
def pad_start(text: str, length: float, filler: str | None = None) -> str:
    return _padding(text, length, filler) + text


@STRING.row("padEnd", "(length: number, filler?: string): string")
def pad_end(text: str, length: float, filler: str | None = None) -> str:
    return text + _padding(text, length, filler)


def _padding(text: str, length: float, filler: str | None) -> str:
    unit = " " if filler is None else to_text(filler)
    missing = to_integer(length) - len(text)
    if missing <= 0 or not unit:
        return ""
    return (unit * (checked_length(missing) // len(unit) + 1))[:missing]


@STRING.row("repeat", "(count: number): string")
def repeat(text: str, count: float) -> str:
    times = checked_length(to_integer(count))
    checked_length(times * len(text))
    return text * times


@STRING.row("concat", "(...others: any): string")
def concat_text(text: str, *others: object) -> str:
    return text + "".join(map(to_text, others))


@STRING.row("normalize", "(form?: string): string")
def normalize_text(text: str, form: Any = None) -> str:
    if form not in (None, "NFC", "NFD", "NFKC", "NFKD"):
        raise AgencyError(f"The form must be NFC, NFD, NFKC or NFKD, not {to_text(form)}")
    return unicodedata.normalize(form or "NFC", text)


@STRING.row("localeCompare", "(other: string): number")
def locale_compare(text: str, other: str) -> float:
    """Compare in dictionary order: by letter, then by accent, then lower case first."""
    left, right = _collation_key(text), _collation_key(to_text(other))
    return (left > right) - (left < right)


def _collation_key(text: str) -> tuple[list[tuple[bool, bool, str]], str, str]:
    decomposed = unicodedata.normalize("NFD", text)
    letters = (each for each in decomposed.casefold() if not unicodedata.combining(each))
    ranked = [(each.isalpha(), each.isalnum(), each) for each in letters]
    return ranked, decomposed.casefold(), decomposed.swapcase()


@GLOBAL.row("String", "(value?: any): string")
def string(value: object = "") -> str:
    return to_text(value)


@GLOBAL.row("String.fromCodePoint String.fromCharCode", "(...codes: number): string")
def from_code_point(*codes: float) -> str:
    points = [to_integer(code) for code in codes]
    for point in points:
        if not 0 <= point <= sys.maxunicode:
            raise AgencyError(f"Invalid code point {point}")
    # The round trip joins each pair of surrogates into one character.
    return (
        "".join(map(chr, points))
        .encode("utf-16", "surrogatepass")
        .decode("utf-16", "surrogatepass")
    )


def _style(name: str, code: int) -> Callable[..., str]:
    def paint(*parts: object) -> str:
        return f"\x1b[{code}m{' '.join(map(to_text, parts))}\x1b[0m"

    return GLOBAL.row(f"color.{name}", "(...parts: any): string", f"color_{snake_case(name)}")(
        paint
    )


color_bold = _style("bold", 1)
color_dim = _style("dim", 2)
color_italic = _style("italic", 3)
color_underline = _style("underline", 4)
color_inverse = _style("inverse", 7)
color_strikethrough = _style("strikethrough", 9)
color_black = _style("black", 30)
color_red = _style("red", 31)
color_green = _style("green", 32)
color_yellow = _style("yellow", 33)
color_blue = _style("blue", 34)
color_magenta = _style("magenta", 35)
color_cyan = _style("cyan", 36)
color_white = _style("white", 37)
color_gray = _style("gray", 90)
color_bg_black = _style("bgBlack", 40)
color_bg_red = _style("bgRed", 41)
color_bg_green = _style("bgGreen", 42)
color_bg_yellow = _style("bgYellow", 43)
color_bg_blue = _style("bgBlue", 44)
color_bg_magenta = _style("bgMagenta", 45)
color_bg_cyan = _style("bgCyan", 46)
color_bg_white = _style("bgWhite", 47)
