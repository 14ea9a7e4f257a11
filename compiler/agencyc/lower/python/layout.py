"""Building the libcst node of an expression, broken into lines where it is too long."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

import libcst as cst

from . import expressions as py
from . import shared
from .expressions import Binding, Expr, String
from .text import escape, quoted

LINE_LENGTH = 88
INDENT = 4
UNLIMITED = 1 << 60

EQUALS = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))
TIGHT, _SPACE = cst.SimpleWhitespace(""), cst.SimpleWhitespace(" ")
_WIDTH = attrgetter("width")
_AS_STRING = (cst.FormattedStringText("s"),)
_NO_COMMA = cst.MaybeSentinel.DEFAULT
_PARENTHESES = {"lpar": (shared.LeftParen(),), "rpar": (shared.RightParen(),)}
_OPERATORS: dict[str, Callable[..., Any]] = {
    "or": cst.Or,
    "and": cst.And,
    "|": cst.BitOr,
    "+": cst.Add,
    "-": cst.Subtract,
    "*": cst.Multiply,
    "/": cst.Divide,
    "%": cst.Modulo,
    "==": cst.Equal,
    "!=": cst.NotEqual,
    "<": cst.LessThan,
    "<=": cst.LessThanEqual,
    ">": cst.GreaterThan,
    ">=": cst.GreaterThanEqual,
    "in": cst.In,
    "not in": cst.NotIn,
    "is": cst.Is,
    "is not": cst.IsNot,
}

Space = cst.BaseParenthesizableWhitespace
Comma = cst.Comma | cst.MaybeSentinel
Wrapping = dict[str, Any]

_MAX_LINES = 100
"""Joined literals nest in libcst, so a longer text keeps all the rest in its last line."""

_WORD = re.compile(r"[^ \n]*(?: +\n?|\n)|[^ \n]+")


@cache
def _line_break(level: int) -> cst.ParenthesizedWhitespace:
    return cst.ParenthesizedWhitespace(last_line=cst.SimpleWhitespace(" " * (INDENT * level)))


@cache
def _operator(text: str, before: Space) -> Any:
    return _OPERATORS[text](whitespace_before=before)


def room_at(level: int) -> int:
    """How many characters fit on a line. Deep code keeps enough not to become a thin column."""
    return max(LINE_LENGTH - INDENT * level, 40)


class Layout:
    """Builds expressions, noting the lines that it begins, its names and its deepest nesting.

    Each method takes the `level` of indentation of the current line and the `room` left on it.
    """

    def __init__(self) -> None:
        self.lines = 0
        self.names: set[str] = set()
        self.deepest = 0
        self._depth = 0
        self._in_field = False

    def line_break(self, level: int) -> Space:
        self.lines += 1
        return _line_break(level)

    def build(
        self, value: Expr, level: int, room: int, least: Binding = Binding.LAMBDA
    ) -> cst.BaseExpression:
        """Build `value`, in parentheses if it binds less tightly than `least` or needs lines."""
        if type(value) is py.Name:
            self.names.add(value.text)
            return cst.Ellipsis() if value.text == py.ELLIPSIS.text else shared.Name(value.text)
        self._depth += 1
        if self._depth > self.deepest:
            self.deepest = self._depth
        built = self._compound(value, level, room, least)
        self._depth -= 1
        return built

    def _compound(self, value: Expr, level: int, room: int, least: Binding) -> cst.BaseExpression:
        if value.width <= room or _is_unbreakable(value, level):
            room = UNLIMITED
        if room == UNLIMITED or not isinstance(value, (py.Infix, py.Conditional, py.String)):
            wrapping = _PARENTHESES if value.binding < least else {}
            return _BUILDERS[type(value)](self, value, level, room, wrapping)
        wrapping = {
            "lpar": (shared.LeftParen(self.line_break(level + 1)),),
            "rpar": (shared.RightParen(self.line_break(level)),),
        }
        room = room_at(level + 1)
        room = UNLIMITED if value.width <= room else room
        return _BUILDERS[type(value)](self, value, level + 1, room, wrapping)

    def _element(self, value: Expr, level: int, room: int, in_call: bool) -> cst.BaseExpression:
        """Build what has a line to itself between brackets, and so may break as it is."""
        # In a list, joined strings keep their parentheses, so that they do not look like a slip.
        is_text = in_call and isinstance(value, py.String)
        if value.width > room and (is_text or isinstance(value, (py.Infix, py.Conditional))):
            return _BUILDERS[type(value)](self, value, level, room, {})
        return self.build(value, level, room)

    def separators(
        self, count: int, width: int, level: int, room: int, *, may_share: bool = False
    ) -> tuple[Space, Sequence[Comma], Space]:
        """What follows an opening bracket, each of `count` items, and the last item's comma."""
        if width <= room or not count:
            return TIGHT, [_NO_COMMA] * count, TIGHT
        opening, closing = self.line_break(level + 1), self.line_break(level)
        if may_share and (count == 1 or width <= room_at(level + 1)):
            return opening, [_NO_COMMA] * count, closing
        commas = [
            shared.Comma(whitespace_after=self.line_break(level + 1)) for _ in range(count - 1)
        ]
        return opening, [*commas, shared.Comma()], closing

    def _items(
        self, items: Sequence[Expr], level: int, room: int, *, may_share: bool = False
    ) -> tuple[Space, list[tuple[Expr | str | None, cst.BaseExpression, Comma]], Space]:
        width = sum(map(_WIDTH, items)) + 2 * len(items)
        opening, commas, closing = self.separators(
            len(items), width, level, room, may_share=may_share
        )
        room = UNLIMITED if opening is TIGHT else room_at(level + 1) - 1
        built: list[tuple[Expr | str | None, cst.BaseExpression, Comma]] = []
        for item, comma in zip(items, commas, strict=True):
            if isinstance(item, py.Item):
                left = room - (item.width - item.value.width)
                least = Binding.UNION if item.label in ("*", "**") else Binding.LAMBDA
                built.append((item.label, self.build(item.value, level + 1, left, least), comma))
            else:
                built.append((None, self._element(item, level + 1, room, may_share), comma))
        return opening, built, closing

    def _receiver(self, value: Expr, level: int, room: int) -> cst.BaseExpression:
        if isinstance(value, py.Number):
            return self.number(value, level, room, _PARENTHESES)
        return self.build(value, level, room, Binding.ATOM)

    def call(self, value: py.Call, level: int, room: int, wrap: Wrapping) -> cst.Call:
        callee = self._receiver(value.callee, level, room)
        room -= value.callee.width
        opening, items, closing = self._items(value.items, level, room, may_share=True)
        arguments = []
        for position, (label, built, comma) in enumerate(items, 1):
            options: dict[str, Any] = {}
            if label in ("*", "**"):
                options["star"] = label
            elif isinstance(label, str):
                options = {"keyword": shared.Name(label), "equal": EQUALS}
            elif type(built) is cst.NamedExpr:
                built = cst.NamedExpr(built.target, built.value)
            if position == len(items):
                options["whitespace_after_arg"] = closing
            arguments.append(shared.Arg(built, comma=comma, **options))
        return shared.Call(callee, arguments, whitespace_before_args=opening, **wrap)

    def display(self, value: py.Display, level: int, room: int, _: Wrapping) -> cst.BaseExpression:
        opening, items, closing = self._items(value.items, level, room)
        if value.brackets == "{}":
            entries = [
                shared.DictElement(self.build(key, level, UNLIMITED, Binding.OR), built, comma)
                if isinstance(key, Expr)
                else cst.StarredDictElement(built, comma)
                for key, built, comma in items
            ]
            return cst.Dict(
                entries, shared.LeftCurlyBrace(opening), shared.RightCurlyBrace(closing)
            )
        elements = [
            cst.StarredElement(built, comma) if label else cst.Element(built, comma)
            for label, built, comma in items
        ]
        if value.brackets == "[]":
            brackets = shared.LeftSquareBracket(opening), shared.RightSquareBracket(closing)
            return cst.List(elements, *brackets)
        if not value.brackets and opening is TIGHT:
            return cst.Tuple(elements, (), ())
        return cst.Tuple(elements, (shared.LeftParen(opening),), (shared.RightParen(closing),))

    def subscript(self, value: py.Subscript, level: int, room: int, _: Wrapping) -> cst.Subscript:
        target = self._receiver(value.value, level, room)
        if value.value.width > room:
            room = room_at(level)
        else:
            room -= value.value.width
        opening, items, closing = self._items(value.items, level, room, may_share=True)
        elements = [cst.SubscriptElement(cst.Index(built), comma) for _, built, comma in items]
        brackets = shared.LeftSquareBracket(opening), shared.RightSquareBracket(closing)
        return shared.Subscript(target, elements, *brackets)

    def attribute(self, value: py.Attribute, level: int, room: int, _: Wrapping) -> cst.Attribute:
        target = self._receiver(value.value, level, room - len(value.name) - 1)
        return cst.Attribute(target, shared.Name(value.name))

    def prefix(self, value: py.Prefix, level: int, room: int, wrap: Wrapping) -> cst.BaseExpression:
        least = Binding(value.binding + 1)
        operand = self.build(value.value, level, room - len(value.operator), least)
        if value.operator == "await ":
            return shared.Await(operand, **wrap)
        operator = cst.Minus() if value.operator == "-" else cst.Not()
        return cst.UnaryOperation(operator, operand, **wrap)

    def _gap(self, level: int, room: int) -> Space:
        return _SPACE if room == UNLIMITED else self.line_break(level)

    def infix(self, value: py.Infix, level: int, room: int, wrap: Wrapping) -> cst.BaseExpression:
        tighter = Binding(value.binding + 1)
        first = tighter if value.binding is Binding.COMPARISON else value.binding
        result = self.build(value.operands[0], level, room, first)
        rest = [
            (
                _operator(operator, self._gap(level, room)),
                self.build(operand, level, room - len(operator) - 1, tighter),
            )
            for operator, operand in zip(value.operators, value.operands[1:], strict=True)
        ]
        if value.binding is Binding.COMPARISON:
            return cst.Comparison(result, [cst.ComparisonTarget(*pair) for pair in rest], **wrap)
        kind = cst.BooleanOperation if value.binding <= Binding.AND else cst.BinaryOperation
        for pair in rest:
            result = kind(result, *pair, **(wrap if pair is rest[-1] else {}))
        return result

    def conditional(
        self, value: py.Conditional, level: int, room: int, wrap: Wrapping
    ) -> cst.IfExp:
        return cst.IfExp(
            test=self.build(value.test, level, room - 3, Binding.OR),
            body=self.build(value.body, level, room, Binding.OR),
            orelse=self.build(value.otherwise, level, room - 5, Binding.CONDITIONAL),
            whitespace_before_if=self._gap(level, room),
            whitespace_before_else=self._gap(level, room),
            **wrap,
        )

    def walrus(self, value: py.Walrus, level: int, room: int, _: Wrapping) -> cst.NamedExpr:
        built = self.build(value.value, level, room - value.target.width - 6)
        parentheses: Wrapping = _PARENTHESES
        return cst.NamedExpr(shared.Name(value.target.text), built, **parentheses)

    def function(self, value: py.Lambda, level: int, room: int, wrap: Wrapping) -> cst.Lambda:
        pinned = [
            shared.Param(shared.Name(name), equal=EQUALS, default=shared.Name(name))
            for name in value.pinned
        ]
        plain = [shared.Param(shared.Name(name)) for name in value.parameters]
        parameters = cst.Parameters(plain, kwonly_params=pinned)
        body = self.build(value.body, level, room - (value.width - value.body.width))
        return cst.Lambda(parameters, body, **wrap)

    def comprehension(
        self, value: py.Comprehension, level: int, room: int, _: Wrapping
    ) -> cst.ListComp:
        opening, _commas, closing = self.separators(1, value.width, level, room, may_share=True)
        level += 1
        room = UNLIMITED if value.width <= max(room, room_at(level)) else room_at(level)
        tests = [
            cst.CompIf(self.build(test, level, room - 3, Binding.OR), self._gap(level, room))
            for test in ([value.test] if value.test else [])
        ]
        target: Any = self.build(value.target, level, UNLIMITED)
        iterable = self.build(value.iterable, level, room - value.target.width - 8, Binding.OR)
        return cst.ListComp(
            self.build(value.element, level, room, Binding.CONDITIONAL),
            cst.CompFor(target, iterable, tests, whitespace_before=self._gap(level, room)),
            shared.LeftSquareBracket(opening),
            shared.RightSquareBracket(closing),
        )

    def number(self, value: py.Number, _level: int, _room: int, wrap: Wrapping) -> cst.BaseNumber:
        kind = cst.Integer if isinstance(value.value, int) else cst.Float
        return kind(repr(value.value).replace("inf", "1e999"), **wrap)

    def forward(self, value: py.Forward, *_: object) -> cst.SimpleString:
        source = cst.Module([]).code_for_node(self.build(value.value, 0, UNLIMITED))
        return cst.SimpleString(quoted(source))

    def string(self, value: py.String, level: int, room: int, wrap: Wrapping) -> cst.BaseString:
        if room == UNLIMITED and not wrap:
            return self._literal(value.parts)
        pieces = [value.parts] if room == UNLIMITED else lines_of(value, room)
        *literals, last = map(self._literal, pieces)
        result: Any = last.with_changes(**wrap) if wrap and not literals else last
        while literals:
            left, gap = literals.pop(), self.line_break(level)
            result = cst.ConcatenatedString(
                left, result, whitespace_between=gap, **({} if literals else wrap)
            )
        built: cst.BaseString = result
        return built

    def _literal(self, parts: Sequence[str | Expr]) -> cst.SimpleString | cst.FormattedString:
        texts = [part for part in parts if isinstance(part, str)]
        if len(texts) == len(parts):
            text = "".join(texts)
            return shared.SimpleString(f"'{text}'" if self._in_field else quoted(text))
        self._in_field = True
        built = [
            cst.FormattedStringText(escape(part, '"').replace("{", "{{").replace("}", "}}"))
            if isinstance(part, str)
            else self._field(part)
            for part in parts
        ]
        self._in_field = False
        return cst.FormattedString(built)

    def _field(self, part: Expr) -> cst.FormattedStringExpression:
        value, spec = (part.value, _AS_STRING) if type(part) is py.StringField else (part, None)
        built = self.build(value, 0, UNLIMITED, Binding.CONDITIONAL)
        return shared.FormattedStringExpression(built, format_spec=spec)


def _is_unbreakable(value: Expr, level: int) -> bool:
    room = room_at(level + 1)
    return isinstance(value, py.String) and value.width > room and len(lines_of(value, room)) == 1


_BUILDERS: dict[type[Expr], Callable[[Layout, Any, int, int, Wrapping], cst.BaseExpression]] = {
    py.Attribute: Layout.attribute,
    py.Call: Layout.call,
    py.Comprehension: Layout.comprehension,
    py.Conditional: Layout.conditional,
    py.Display: Layout.display,
    py.Forward: Layout.forward,
    py.Infix: Layout.infix,
    py.Lambda: Layout.function,
    py.Number: Layout.number,
    py.Prefix: Layout.prefix,
    py.String: Layout.string,
    py.Subscript: Layout.subscript,
    py.Walrus: Layout.walrus,
}


def lines_of(value: String, room: int) -> list[Sequence[str | Expr]]:
    """Cut after each line of the text, and between the words of a line that lacks room."""
    lines: list[list[str | Expr]] = [[]]
    used, has_ended = 0, False
    for piece in _pieces(value):
        width = len(piece) if isinstance(piece, str) else piece.width + 2
        if used and (has_ended or used + width + 4 > room) and len(lines) < _MAX_LINES:
            lines.append([])
            used = 0
        lines[-1].append(piece)
        used, has_ended = used + width, isinstance(piece, str) and piece.endswith("\n")
    return list(lines)


def _pieces(value: String) -> Iterator[str | Expr]:
    for part in value.parts:
        yield from _WORD.findall(part) if isinstance(part, str) else (part,)
