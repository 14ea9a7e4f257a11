"""Checking, formatting, describing and running Agency code, from Agency code."""

from agency_runtime.values import Code
from agency_std._files import FilePayload, WritePayload

from .checking import (
    EffectsByExport,
    ExportInfo,
    ModuleInfo,
    SourceLocation,
    TypeCheckDiagnostic,
    TypeCheckReport,
    describe,
    filter_imports,
    format_,
    format_file,
    get_effects,
    typecheck,
    typecheck_file,
)
from .programs import CompiledProgram
from .running import RunPayload, call_tool, code_tool, compile_, run, run_code, run_file
from .templates import (
    AST,
    HoleInfo,
    combine,
    fill,
    holes_of,
    load_template,
    parse_ast,
    parse_expr,
    parse_statements,
    to_source,
    write_ast,
)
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
    "AST",
    "AgencyTestCase",
    "CaseReport",
    "Code",
    "CompiledProgram",
    "EffectsByExport",
    "ExportInfo",
    "HoleInfo",
    "InterruptAnswer",
    "ModuleInfo",
    "SourceLocation",
    "TestArguments",
    "TestReport",
    "TypeCheckDiagnostic",
    "TypeCheckReport",
    "call_tool",
    "code_tool",
    "combine",
    "compile_",
    "describe",
    "fill",
    "filter_imports",
    "format_",
    "format_file",
    "get_effects",
    "holes_of",
    "load_template",
    "parse_ast",
    "parse_expr",
    "parse_statements",
    "run",
    "run_code",
    "run_file",
    "test",
    "test_file",
    "to_source",
    "typecheck",
    "typecheck_file",
    "write_ast",
]

EFFECTS = {"std::read": FilePayload, "std::run": RunPayload, "std::write": WritePayload}
UNAVAILABLE = dict.fromkeys(
    ("getFunctions", "getGraphNodes", "getImports", "getNodesOfType", "walkAST"),
    "`parseAST` gives each top-level statement's `type` and `source`, and no finer tree",
)
