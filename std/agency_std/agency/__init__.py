"""Checking, formatting, describing and running Agency code, from Agency code."""

from agency_std._files import FilePayload, WritePayload

from .checking import (
    EffectsByExport,
    ExportInfo,
    ModuleInfo,
    SourceLocation,
    TypeCheckDiagnostic,
    TypeCheckReport,
    describe,
    format_,
    format_file,
    get_effects,
    typecheck,
    typecheck_file,
)

__all__ = [
    "EffectsByExport",
    "ExportInfo",
    "ModuleInfo",
    "SourceLocation",
    "TypeCheckDiagnostic",
    "TypeCheckReport",
    "describe",
    "format_",
    "format_file",
    "get_effects",
    "typecheck",
    "typecheck_file",
]

EFFECTS = {"std::read": FilePayload, "std::write": WritePayload}
