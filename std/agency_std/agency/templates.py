"""Code as a value: templates, their holes, and syntax trees."""

import math
from typing import Any, Literal, NotRequired, TypedDict

from agency_runtime.core import interrupt, library
from agency_runtime.values import (
    AgencyError,
    Code,
    Failure,
    Result,
    Success,
    code,
    describe_kind,
    is_code,
    too_deep,
)
from agency_std._disk import locate_file
from agency_std._files import write

from .compiler import ask, read_text, source_text


class AST(TypedDict):
    """A parsed program. Each of `nodes` is a top-level statement, with a `type` and a `source`."""

    type: Literal["agencyProgram"]
    nodes: list[Any]
    docComment: NotRequired[Any]


class HoleInfo(TypedDict):
    """`splice` marks a `#...list`. `origin` is the hole through which this one arrived."""

    name: str
    sort: Literal["expr", "statements", "identifier", "decl"]
    splice: bool
    type: NotRequired[str]
    origin: NotRequired[str]


@library(raises=["std::read"], idempotent=True)
async def load_template(dir: str, filename: str) -> Result[Code]:
    """Read an Agency file, which may have holes, as code.

    @param filename - The file, relative to dir, which it may not leave
    """
    place = await locate_file(filename, dir, use_agent_cwd=False)
    await interrupt("Can I read this template?", {**place}, effect="std::read")
    return await _parsed(await read_text(place), "program")


@library(idempotent=True)
async def holes_of(template: Code) -> list[HoleInfo]:
    """List the holes that are still open, each name once, in order."""
    holes: list[HoleInfo] = await ask("holes_of", code=_plain(template))
    return holes


@library(idempotent=True)
async def fill(template: Code, values: dict[str, Any]) -> Result[Code]:
    """Fill some or all of a template's holes. A value becomes a literal, and is never parsed.

    @param values - A value or some code, by the name of its hole
    """
    if not isinstance(values, dict):
        raise AgencyError(f"fill needs an object of values, not {describe_kind(values)}")
    try:
        fillers = {name: _filler(name, value) for name, value in values.items()}
    except RecursionError:
        raise AgencyError(too_deep("fill a hole with")) from None
    return Success(code(**await ask("fill", code=_plain(template), values=fillers)))


@library(idempotent=True)
async def combine(codes: list[Code]) -> Result[Code]:
    """Join pieces of code, in order: either whole programs, or statements and expressions."""
    if not isinstance(codes, list):
        raise AgencyError(f"combine needs an array of code, not {describe_kind(codes)}")
    return Success(code(**await ask("combine", codes=[_plain(each) for each in codes])))


@library(idempotent=True)
async def to_source(code: Code) -> str:
    """Give code as formatted text, with any holes that are still open."""
    plain = _plain(code)
    text = "".join(each["source"] for each in plain["nodes"])
    return text.rstrip("\n") if plain["kind"] == "expr" else text


@library(idempotent=True)
async def parse_expr(source: str) -> Result[Code]:
    """Make code of the text of exactly one expression."""
    return await _parsed(source, "expr")


@library(idempotent=True)
async def parse_statements(source: str) -> Result[Code]:
    """Make code of the text of some statements."""
    return await _parsed(source, "statements")


@library(name="parseAST", idempotent=True)
async def parse_ast(source: str) -> Result[AST]:
    """Make code of the text of a whole program."""
    parsed: Any = await _parsed(source, "program")
    return Success(parsed.value)


@library(name="writeAST", raises=["std::write"])
async def write_ast(ast: AST, dir: str, filename: str, overwrite: bool = True) -> Result[Any]:
    """Write a program to a file, formatted.

    @param filename - The file, relative to dir, which it may not leave
    @param overwrite - Whether a file that exists is replaced, rather than a failure
    """
    text = "".join(each["source"] for each in _plain(ast)["nodes"])
    written: Result[Any] = await write(
        filename, text, dir, "overwrite" if overwrite else "create-only"
    )
    return written


async def _parsed(source: str, kind: str) -> Success[Code]:
    return Success(code(**await ask("parse_code", source=source_text(source), kind=kind)))


def _plain(value: Any) -> dict[str, Any]:
    nodes = value.get("nodes") if isinstance(value, dict) else None
    if not isinstance(nodes, list):
        hint = ": take its `.value` first" if isinstance(value, Success) else ""
        raise AgencyError(f"Expected Code, not {describe_kind(value)}{hint}")
    if not all(isinstance(each, dict) and isinstance(each.get("source"), str) for each in nodes):
        raise AgencyError("Each of the `nodes` of Code needs its `source`")
    return {"kind": value.get("kind") or "program", "nodes": nodes}


def _filler(hole: str, value: Any) -> Any:
    """Objects are wrapped, so that no value can pass for code."""
    if is_code(value):
        return {"code": _plain(value)}
    if isinstance(value, dict):
        return {"fields": {str(key): _filler(hole, each) for key, each in value.items()}}
    if isinstance(value, list):
        return [_filler(hole, each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise AgencyError(f"The hole `#{hole}` cannot take a number that is not finite")
    if value is None or isinstance(value, str | int | float):
        return value
    kind = describe_kind(value)
    hint = f", which says: {value.error}" if isinstance(value, Failure) else ""
    hint = ": take its `.value` first" if isinstance(value, Success) else hint
    raise AgencyError(f"The hole `#{hole}` takes JSON or Code, not {kind}{hint}")
