"""The template functions of `std::agency`, from JSON to JSON. They raise `TemplateError`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from agency_runtime.values.templates import CodeKind
from agencyc.syntax import nodes as n
from agencyc.syntax import room_to_recurse

from .filling import Filler, filled
from .fragments import Fragment, Json, TemplateError
from .hole_types import type_of_hole

_DECLARE_ANYWHERE = (n.TypeDeclaration, n.EffectDeclaration, n.EffectSetDeclaration)


def parse_code(source: str, kind: CodeKind | None = None) -> Json:
    return Fragment.parse(source, kind).as_value()


def holes_of(code: Json) -> list[Json]:
    template = Fragment.of_value(code)
    holes: dict[str, Json] = {}
    for hole, origin in template.holes_with_origins():
        found = {"name": hole.name, "sort": template.sort_of(hole), "splice": hole.is_list}
        first = holes.setdefault(hole.name, {**found, "type": None, "origin": origin})
        first["type"] = first["type"] or type_of_hole(template, hole)
    return list(holes.values())


def fill(code: Json, values: Mapping[str, Any]) -> Json:
    """Each object among `values` is wrapped, as `{"code": ...}` or `{"fields": ...}`."""
    with room_to_recurse():
        fillers = {name: _filler(value) for name, value in values.items()}
        return filled(Fragment.of_value(code), fillers).as_value()


def _filler(value: Any) -> Filler:
    match value:
        case {"code": code}:
            return Fragment.of_value(code)
        case {"fields": fields}:
            return {key: _filler(each) for key, each in fields.items()}
        case list():
            return [_filler(each) for each in value]
    scalar: Filler = value
    return scalar


def combine(codes: Sequence[Json]) -> Json:
    fragments = [Fragment.of_value(each) for each in codes]
    has_program = any(each.kind == "program" for each in fragments)
    loose = (s for each in fragments if each.kind != "program" for s in each.statements)
    if has_program and not all(isinstance(each, _DECLARE_ANYWHERE) for each in loose):
        raise TemplateError("A whole program cannot be combined with statements or expressions.")
    kind: CodeKind = "program" if has_program else "statements"
    if len(fragments) == 1:
        kind = fragments[0].kind
    # The semicolons keep a fragment from carrying on the last line of the one before.
    merged = Fragment.parse(";".join(each.text for each in fragments), kind)
    origins = tuple(origin for each in fragments for _, origin in each.holes_with_origins())
    return replace(merged, origins=origins).as_value()
