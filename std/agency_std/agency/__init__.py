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
from .programs import CompiledProgram
from .running import RunPayload, call_tool, code_tool, compile_, run, run_code, run_file
from .testing import (
    AgencyTestCase,
    CaseReport,
    InterruptAnswer,
    TestArguments,
    TestReport,
    test,
    test_file,
)

__all__ = [
    "AgencyTestCase",
    "CaseReport",
    "CompiledProgram",
    "EffectsByExport",
    "ExportInfo",
    "InterruptAnswer",
    "ModuleInfo",
    "SourceLocation",
    "TestArguments",
    "TestReport",
    "TypeCheckDiagnostic",
    "TypeCheckReport",
    "call_tool",
    "code_tool",
    "compile_",
    "describe",
    "format_",
    "format_file",
    "get_effects",
    "run",
    "run_code",
    "run_file",
    "test",
    "test_file",
    "typecheck",
    "typecheck_file",
]

EFFECTS = {"std::read": FilePayload, "std::run": RunPayload, "std::write": WritePayload}
