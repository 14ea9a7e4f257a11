"""Putting values and code into the holes of a template."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from agencyc.syntax import nodes as n
from agencyc.syntax import parse

from .fragments import Fragment, TemplateError, kind_of
from .hole_types import first_misfit, type_of_hole
from .hygiene import Hygiene, TextEdit, edited

Filler: TypeAlias = "Fragment | bool | int | float | str | list[Filler] | dict[str, Filler] | None"

_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t", "${": "\\${"}
_TO_ESCAPE = re.compile(r'[\\"\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff]|\$\{')
_CARRIES_ON = re.compile(r"\s*(?:[-+/]|(?:as|catch|in|instanceof|raises|with)\b)")
_OPERANDS = (
    *(n.Name, n.Null, n.Boolean, n.String, n.InterpolatedString, n.Array),
    *(n.Member, n.Index, n.Slice, n.Call),
)
# Where any expression can stand without parentheses.
_OPEN_PLACES = (
    *(n.Declaration, n.Return, n.Array, n.Entry, n.NamedArgument, n.Parameter, n.Assign),
    *(n.InterpolatedString, n.Branch, n.While, n.For, n.Match, n.Interrupt, n.New, n.Tag),
)
_CHAINS = (n.Member, n.Index, n.Slice, n.Call)
_KIND_NAMES = {"expr": "an expression", "statements": "statements", "program": "a whole program"}
"""From the smallest to the largest."""


def filled(template: Fragment, values: Mapping[str, Filler]) -> Fragment:
    """`template` with `values` in the holes of their names. Other holes stay open."""
    names = dict.fromkeys(hole.name for hole in template.holes)
    for name in values:
        if name not in names:
            holes = ", ".join(f"`#{each}`" for each in names) or "none"
            raise TemplateError(f"The template has no hole `#{name}`. Its holes: {holes}.")
    return _Filling(template, values).result()


class _Filling:
    def __init__(self, template: Fragment, values: Mapping[str, Filler]) -> None:
        self._template, self._values = template, values
        self._hygiene = Hygiene(template, _code_in(dict(values)))
        self._identifiers = {each.name for each in template.holes if each.position == "identifier"}
        self._origin_of = dict(template.holes_with_origins())
        self._origins: list[str | None] = []
        self._typed: list[tuple[n.Hole, str, str]] = []

    def result(self) -> Fragment:
        template, edits = self._template, []
        for hole, origin in self._origin_of.items():
            if hole.name in self._values:
                text = self._text_for(hole, self._values[hole.name])
                start, end = template.offsets(hole.span)
                if not text and (comma := re.compile(r"\s*,").match(template.text, end)):
                    end = comma.end()
                edits.append(TextEdit(start, end, text))
            else:
                self._origins.append(origin)
        self._check_types()
        result = Fragment.parse(edited(template.text, [*edits, *self._hygiene.template_edits()]))
        kind = max(template.kind, result.kind, key=list(_KIND_NAMES).index)
        return replace(result, kind=kind, origins=tuple(self._origins))

    def _text_for(self, hole: n.Hole, value: Filler) -> str:
        parent = self._template.parents.get(hole)
        is_callee = isinstance(parent, n.Call) and parent.callee is hole
        if hole.position == "identifier" or (is_callee and hole.name in self._identifiers):
            return self._identifier(hole, value)
        takes_statements, items = self._template.sort_of(hole) != "expr", [value]
        if isinstance(value, list) and (hole.is_list or takes_statements):
            items = value
        elif hole.is_list:
            raise self._refusal(hole, "expects an array, with an item for each thing to put there")
        if takes_statements:
            return "\n".join(self._statements(hole, each) for each in items)
        texts = [self._expression(hole, each) for each in items]
        if type := type_of_hole(self._template, hole):
            self._typed += [(hole, type, text) for text in texts]
        text = ", ".join(texts)
        return f"({text})" if not hole.is_list and self._needs_parentheses(hole, value) else text

    def _identifier(self, hole: n.Hole, value: Filler) -> str:
        if not (isinstance(value, str) and _is_name(value)):
            given = _quoted(value[:60]) if isinstance(value, str) else "no string"
            rule = "a legal identifier that is not a keyword and does not start with `__`"
            raise self._refusal(hole, f"expects {rule}, but the fill supplies {given}")
        return value

    def _statements(self, hole: n.Hole, value: Filler) -> str:
        if not isinstance(value, Fragment):
            advice = "use a code literal, or `parseStatements`"
            raise self._refusal(hole, f"expects statements, and a value is never parsed: {advice}")
        if hole.position != "decl" and kind_of(value.syntax.body) == "program":
            raise self._refusal(hole, "expects statements, but the fill supplies a whole program")
        text = self._graft(hole, value).text.strip()
        ends_in_comment = "//" in text.rpartition("\n")[2]
        return ";" * bool(_CARRIES_ON.match(text)) + text + "\n" * ends_in_comment

    def _expression(self, hole: n.Hole, value: Filler) -> str:
        match value:
            case Fragment(kind="expr"):
                code = self._graft(hole, value)
                return code.syntax.source_of(code.statements[0].span)
            case Fragment(kind):
                given = _KIND_NAMES[kind]
                raise self._refusal(hole, f"expects an expression, but the fill supplies {given}")
            case list():
                return f"[{', '.join(self._expression(hole, each) for each in value)}]"
            case dict():
                entries = (f"{_key(k)}: {self._expression(hole, v)}" for k, v in value.items())
                return f"{{ {', '.join(entries)} }}"
            case str():
                return _quoted(value)
            case None:
                return "null"
        return repr(value).lower().removesuffix(".0")

    def _graft(self, hole: n.Hole, code: Fragment) -> Fragment:
        self._origins += [hole.name] * len(code.holes)
        return self._hygiene.graft(hole, code)

    def _needs_parentheses(self, hole: n.Hole, value: Filler) -> bool:
        parent = self._template.parents[hole]
        is_argument = isinstance(parent, n.Call) and parent.callee is not hole
        is_alone = self._template.kind == "expr" and parent is self._template.statements[0]
        if is_argument or is_alone or isinstance(parent, _OPEN_PLACES):
            return False
        if isinstance(value, Fragment):
            statement = value.statements[0]
            assert isinstance(statement, n.ExpressionStatement)
            operand = statement.value
            if not isinstance(operand, n.Number):
                return not isinstance(operand, _OPERANDS) or value.text.startswith("{")
            value = operand.value
        if isinstance(value, int | float) and not isinstance(value, bool):
            return repr(value).startswith("-") or isinstance(parent, _CHAINS)
        return isinstance(value, dict)

    def _check_types(self) -> None:
        pairs = [(type, text) for _, type, text in self._typed]
        if pairs and (misfit := first_misfit(self._template, pairs)):
            hole, type, _ = self._typed[misfit.position]
            problem = f"expects `{type}`, but the fill supplies `{misfit.supplied}`"
            raise self._refusal(hole, problem + (f": {misfit.detail}" if misfit.detail else ""))

    def _refusal(self, hole: n.Hole, problem: str) -> TemplateError:
        origin = self._origin_of[hole]
        source = f" (in code grafted by the fill for `#{origin}`)" if origin else ""
        return TemplateError(f"The hole `#{hole.name}` {problem}{source}.")


def _code_in(value: Any) -> Iterator[Fragment]:
    if isinstance(value, Fragment):
        yield value
    elif isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _code_in(part)


def _is_name(text: str) -> bool:
    if not text.isidentifier() or text.startswith("__"):
        return False
    return not parse("", f"def {text}() {{}}\nconst x = {text}")[1]


def _key(text: str) -> str:
    return text if text.isascii() and text.isidentifier() else _quoted(text)


def _quoted(text: str) -> str:
    escaped = _TO_ESCAPE.sub(lambda m: _ESCAPES.get(m[0]) or f"\\u{ord(m[0]):04x}", text)
    return f'"{escaped}"'
