"""Numbers, strings and regexes, decoded."""

import math
import re
from decimal import ROUND_HALF_UP, Context, Decimal

from tree_sitter import Node

from agencyc.diagnostics import Span
from agencyc.syntax import nodes as n

from .reader import Reader, Readers, field

_LARGEST_EXACT = 2**53
_UNITS: dict[str, tuple[int, n.Dimension]] = {
    "ms": (1, "time"),
    "s": (1000, "time"),
    "m": (60_000, "time"),
    "h": (3_600_000, "time"),
    "d": (86_400_000, "time"),
    "w": (604_800_000, "time"),
    "kb": (1024, "size"),
    "mb": (1024**2, "size"),
    "gb": (1024**3, "size"),
}
_DECIMAL = re.compile(r"(\$?)(\d*\.?\d+(?:[eE][+-]?\d+)?)([a-zA-Z]*)")
_RADIX = re.compile(r"0(?:x[\da-f]+|o[0-7]+|b[01]+)", re.IGNORECASE)
# Exact enough for any float, and what overflows becomes infinite instead of raising.
_ARITHMETIC = Context(prec=400, rounding=ROUND_HALF_UP, traps=[])

_ESCAPE = re.compile(r"\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|u\{([\da-fA-F]+)\}|(\$\{|.))", re.S)
_SIMPLE_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "\0"} | {
    same: same for same in ("\\", '"', "'", "`", "${")
}
_REGEX_FLAGS = "dgimsuvy"


def _number(reader: Reader, node: Node) -> n.Number:
    written, span = reader.text(node), reader.span(node)
    text = written.replace("_", "")
    if len(text) < 16 and text.isdigit():
        return n.Number(int(text), span=span)
    if _RADIX.fullmatch(text):
        return n.Number(_plain(Decimal(min(int(text, 0), 2**1024))), span=span)

    match = _DECIMAL.fullmatch(text)
    dollar, digits, unit = match.groups() if match else ("", "0", "?")
    value = _ARITHMETIC.create_decimal(digits)
    if not unit:
        return n.Number(_plain(value), "cost" if dollar else None, span=span)
    scale, dimension = _UNITS.get(unit.lower() if unit[-1] in "bB" else unit, (1, None))
    if dimension is None or dollar:
        units = ", ".join(f"`{name}`" for name in _UNITS)
        hint = f"the units are {units}, and `$` before an amount"
        reader.report(span, f"`{written}` is not a number", hint=hint)
    value = _ARITHMETIC.multiply(value, scale)
    if dimension == "time":
        value = _ARITHMETIC.to_integral_value(value)
    return n.Number(_plain(value), dimension, span=span)


def _plain(value: Decimal) -> int | float:
    number = float(value)
    exact = math.isfinite(number) and number.is_integer() and number <= _LARGEST_EXACT
    return int(number) if exact else number


def _negative_number(reader: Reader, node: Node) -> n.Number:
    number = _number(reader, field(node, "value"))
    return n.Number(-number.value, number.dimension, span=reader.span(node))


def _string(reader: Reader, node: Node) -> n.String | n.InterpolatedString:
    multiline, span = node.type == "multiline_string", reader.span(node)
    quote = 3 if multiline else 1

    def piece(start: int, end: int) -> str:
        text = reader.source[start:end].decode()
        if "\\" not in text:
            return text
        if not multiline:
            return _unescape(reader, text, span)
        quotes = reader.source[node.start_byte : node.start_byte + quote].decode()
        return text.replace("\\${", "${").replace(f"\\{quotes}", quotes)

    parts: list[str | n.Expression] = []
    start = node.start_byte + quote
    for interpolation in node.children_by_field_name("interpolation"):
        parts += (
            piece(start, interpolation.start_byte),
            reader.expression_in(interpolation, "value"),
        )
        start = interpolation.end_byte
    last = piece(start, node.end_byte - quote)
    if not parts:
        return n.String(last, multiline, span=span)
    return n.InterpolatedString(tuple(filter(None, (*parts, last))), multiline, span=span)


def _unescape(reader: Reader, text: str, span: Span) -> str:
    def decode(match: re.Match[str]) -> str:
        if match[4]:
            return _SIMPLE_ESCAPES.get(match[4], match[0])
        return chr(int(match[1] or match[2] or match[3], 16))

    try:
        # The trip through UTF-16 joins the two halves of a pair such as \ud83d\ude00.
        return _ESCAPE.sub(decode, text).encode("utf-16", "surrogatepass").decode("utf-16")
    except (ValueError, OverflowError):
        hint = "write a whole code point, up to `\\u{10FFFF}`"
        reader.report(span, "an escape in this string stands for no character", hint=hint)
        return text


def plain_string(reader: Reader, node: Node, role: str) -> n.String:
    """A string in a place, named by `role`, where its value must be known while compiling."""
    string = _string(reader, node)
    if isinstance(string, n.String):
        return string
    reader.report(string.span, f"{role} cannot use `${{...}}`")
    return n.String("", span=string.span)


def _regex(reader: Reader, node: Node) -> n.Regex:
    from regress import Regex, RegressError

    from agency_runtime.values.regexes import MAX_ALTERNATIVES

    pattern, _, flags = reader.text(node).removeprefix("re/").rpartition("/")
    span = reader.span(node)
    if len(set(flags) & set(_REGEX_FLAGS)) < len(flags):
        hint = f"use each of the letters in `{_REGEX_FLAGS}` at most once"
        reader.report(span, f"`{flags}` is not a set of regex flags", hint=hint)
    elif pattern.count("|") >= MAX_ALTERNATIVES:
        reader.report(span, f"a regex can have at most {MAX_ALTERNATIVES:,} alternatives")
    else:
        try:
            Regex(pattern, flags)
        except RegressError as problem:
            reader.report(span, f"this regex is not valid: {str(problem).lower()}")
    return n.Regex(pattern, flags, span=span)


LITERALS: Readers[n.Expression] = {
    "null": lambda reader, node: n.Null(span=reader.span(node)),
    "boolean": lambda reader, node: n.Boolean(reader.text(node) == "true", span=reader.span(node)),
    "number": _number,
    "negative_number": _negative_number,
    "string": _string,
    "multiline_string": _string,
    "regex": _regex,
}
