"""Looking at code without running it."""

from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

from agency_runtime.children import child_depth
from agency_runtime.core import OMITTED, begin_destructive, interrupt, library
from agency_runtime.values import Result, Success
from agency_std._defaults import listed
from agency_std._disk import locate, locate_file, on_disk, pinned

from .compiler import ENTRY, ask, read_approved, read_text, source_text


class SourceLocation(TypedDict):
    """Lines and columns count from 1. `start` and `end` are offsets into the text."""

    line: float
    col: float
    start: float
    end: float


class TypeCheckDiagnostic(TypedDict):
    """`code` is empty for a syntax error. `params` has the `file`, and a `hint` if there is one."""

    code: str
    severity: str
    message: str
    loc: NotRequired[SourceLocation]
    params: dict[str, str | float]


class TypeCheckReport(TypedDict):
    """What the checker found."""

    errors: list[TypeCheckDiagnostic]
    warnings: list[TypeCheckDiagnostic]


EffectsByExport: TypeAlias = dict[str, list[str]]


class ExportInfo(TypedDict):
    """One exported name. One that is passed on from a file has the effects `["unknown"]`."""

    name: str
    kind: Literal["def", "node", "type", "const", "reexport"]
    signature: str
    docstring: NotRequired[str]
    effects: list[str]
    destructive: bool
    idempotent: bool
    handoff: bool
    reexportedFrom: NotRequired[str]


class ModuleInfo(TypedDict):
    """`description` is the summary in the module's comment."""

    description: NotRequired[str]
    exports: list[ExportInfo]


@library(idempotent=True)
async def typecheck(
    source: str, ignore_codes: list[str] = OMITTED["[]"], dir: str = "", strict: bool = False
) -> Result[TypeCheckReport]:
    """Check Agency source, and give its errors and warnings.

    @param ignoreCodes - Codes to leave out of the report, such as "AG3009"
    @param dir - The directory that its relative imports start from; empty for none
    @param strict - Whether to refuse the imports that `compile` does. Without dir, it always does.
    """
    report = await _check(ENTRY, source, await locate(dir) if dir else "", strict=strict)
    ignored = listed(ignore_codes)
    kept: Any = {
        kind: [each for each in found if each["code"] not in ignored]
        for kind, found in report.items()
    }
    return Success(kept)


@library(raises=["std::read"], idempotent=True)
async def typecheck_file(dir: str, filename: str) -> Result[Any]:
    """Check an Agency file with what it imports, and give its errors and warnings.

    @param filename - The file, relative to dir, which it may not leave
    """
    place, source = await read_approved(filename, dir)
    return Success(await _check(place["filename"], source, place["dir"], strict=False))


async def _check(entry: str, source: str, directory: str, *, strict: bool) -> Any:
    strict = strict or child_depth() > 0  # A child is shown nothing of a Python file.
    return await ask(
        "typecheck", entry=entry, source=source_text(source), directory=directory, strict=strict
    )


@library(idempotent=True)
async def get_effects(source: str) -> Result[EffectsByExport]:
    """List the effects that each exported function and node may raise, however indirectly.

    "unknown" stands for an interrupt with no name, and for whatever a child program may do.
    """
    return Success(await ask("effects", source=source_text(source)))


@library(idempotent=True)
async def describe(source: str) -> Result[ModuleInfo]:
    """List what a module exports, in order, less what is `@hidden` or starts with `_`."""
    return Success(await ask("describe", source=source_text(source)))


@library(idempotent=True)
async def format_(source: str) -> Result[Any]:
    """Give Agency source as `agencyc fmt` lays it out."""
    return Success(await ask("format", source=source_text(source)))


@library(raises=["std::write"])
async def format_file(dir: str, filename: str) -> Result[Any]:
    """Format an Agency file in place. One that is already formatted is left untouched.

    @param filename - The file, relative to dir, which it may not leave
    """
    place = await locate_file(filename, dir, use_agent_cwd=False, verb="write")
    data = {**place, "mode": "overwrite", "content": ""}
    await interrupt("Allow formatting this file?", data, effect="std::write")
    source = await read_text(place)
    formatted = await ask("format", source=source_text(source))
    if formatted != source:
        begin_destructive()
        await on_disk(
            "write",
            [place, formatted],
            lambda: pinned(*place.values()).write_bytes(formatted.encode()),
        )
    return Success(True)
