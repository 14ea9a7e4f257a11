"""Looking at code without running it."""

from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

from agency_runtime.children import child_depth
from agency_runtime.core import OMITTED, begin_destructive, interrupt, library
from agency_runtime.values import AgencyError, Result, Success
from agency_std._defaults import listed
from agency_std._disk import locate, locate_file, on_disk, pinned
from agency_std._globs import matcher

from .compiler import ENTRY, ask, read_approved, read_text, source_text

_KINDS = {"std::": "stdlib", "pkg::": "pkg", ".": "local", "/": "local"}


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


class FilteredSource(TypedDict):
    """`filtered` tells whether an import was dropped."""

    source: str
    filtered: bool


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


@library(idempotent=True)
async def filter_imports(
    source: str,
    allowed_packages: list[str] = OMITTED["[]"],
    excluded_packages: list[str] = OMITTED["[]"],
    allow_kinds: list[str] = OMITTED["[]"],
    exclude_kinds: list[str] = OMITTED["[]"],
) -> Result[FilteredSource]:
    """Give the source, formatted, without the imports and re-exports that are not allowed.

    An exclusion wins. If nothing is listed as allowed, all else is.

    @param allowedPackages - Globs for the text after `from`
    @param allowKinds - Of "stdlib", "pkg", "local", and "node" for an installed module
    """
    if unknown := {*listed(allow_kinds), *listed(exclude_kinds)} - {*_KINDS.values(), "node"}:
        raise AgencyError(f"Unknown kind '{min(unknown)}': use stdlib, pkg, local or node")

    def is_among(path: str, globs: list[str], kinds: list[str]) -> bool:
        kind = next((kind for mark, kind in _KINDS.items() if path.startswith(mark)), "node")
        kind = "local" if kind == "node" and path.endswith((".agency", ".py")) else kind
        return kind in listed(kinds) or any(matcher(each)(path) for each in listed(globs))

    allows_all, kept = not (listed(allowed_packages) or listed(allow_kinds)), source_text(source)
    for path, start, end in reversed(await ask("imports", source=kept)):
        is_allowed = allows_all or is_among(path, allowed_packages, allow_kinds)
        if not is_allowed or is_among(path, excluded_packages, exclude_kinds):
            kept = kept[:start] + kept[end:]
    return Success({"source": await ask("format", source=kept), "filtered": kept != source})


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
