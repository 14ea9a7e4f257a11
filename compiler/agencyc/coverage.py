"""A coverage.py plugin that reports the statements of `.agency` files.

Code that is loaded from source already has Agency's file and lines. A build's is traced back
through its line map.
"""

import ast
from collections.abc import Iterable, Iterator
from functools import cached_property
from inspect import CO_OPTIMIZED
from pathlib import Path
from types import FrameType
from typing import Any

from coverage import Coverage, CoveragePlugin, FileReporter, FileTracer
from coverage.exceptions import NotPython

from agency_runtime.builds import recorded_source
from agency_runtime.core.places import agency_line, line_maps
from agencyc.errors import ProjectError
from agencyc.files import find_files, shown

_NO_LINE = (-1, -1)


def coverage_init(registry: Any, options: dict[str, Any]) -> None:
    registry.add_file_tracer(_Plugin())


class AgencyCoverage(Coverage):
    """Loads this plugin, whether or not the project's settings name it."""

    def __init__(self, *arguments: Any, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self.set_option("run:plugins", list(dict.fromkeys([*self.config.plugins, __name__])))
        # No other core can trace through a plugin.
        self.set_option("run:core", "ctrace")


class _Plugin(CoveragePlugin):
    def file_tracer(self, filename: str) -> FileTracer | None:
        file = Path(filename)
        if file.suffix == ".agency":
            return _Tracer(file, None)
        build = next((each for each in file.parents if (each / "_lines.py").is_file()), None)
        if build is None or (root := recorded_source(build)) is None:
            return None
        # A module's name may differ from its file's, as for `my-agent.agency`.
        text = file.read_text(encoding="utf-8")
        for source, pairs in line_maps(build).get("modules", {}).items():
            if f'\n__source__ = "{source}"\n' in text:
                return _Tracer(root / source, pairs)
        return None

    def file_reporter(self, filename: str) -> FileReporter:
        return _Reporter(filename)

    def find_executable_files(self, src_dir: str) -> Iterable[str]:
        return map(str, find_files(Path(src_dir), ".agency"))


class _Tracer(FileTracer):
    def __init__(self, source: Path, line_map: list[list[int]] | None) -> None:
        self._source = source
        self._line_map = line_map

    def source_filename(self) -> str:
        return str(self._source)

    def line_number_range(self, frame: FrameType) -> tuple[int, int]:
        # Importing a module only defines things. Agency's top-level code is a function too.
        if not frame.f_code.co_flags & CO_OPTIMIZED:
            return _NO_LINE
        line = (
            frame.f_lineno
            if self._line_map is None
            else agency_line(self._line_map, frame.f_lineno)
        )
        return (line, line) if line else _NO_LINE


class _Reporter(FileReporter):
    def lines(self) -> set[int]:
        return set(self._statement_lines.values())

    def translate_lines(self, lines: Iterable[int]) -> set[int]:
        return {self._statement_lines[line] for line in lines if line in self._statement_lines}

    @cached_property
    def _statement_lines(self) -> dict[int, int]:
        """For each line that has code, the first line of the innermost statement there."""
        from agencyc.build import MemoryBuild
        from agencyc.config import load_config
        from agencyc.pipeline import with_agency_lines
        from agencyc.syntax import nodes as n

        file = Path(self.filename)
        try:
            compilation = MemoryBuild(file, load_config(file.parent), testing=True).compilation
        except ProjectError as problem:
            raise NotPython(str(problem)) from None
        if not compilation.ok:
            raise NotPython(f"{shown(file)} does not build")
        starts: dict[int, int] = {}
        for node in n.walk(compilation.program.modules[file.name].syntax):
            if isinstance(node, n.Statement) and not isinstance(node, n.Function | n.Comment):
                span = node.span
                starts |= dict.fromkeys(range(span.line, span.end_line + 1), span.line)
        lines = _lines_in_functions(with_agency_lines(compilation.modules[file.name]))
        return {line: starts[line] for line in lines if line in starts}


def _lines_in_functions(module: ast.Module) -> Iterator[int]:
    for function in module.body:
        if isinstance(function, ast.AsyncFunctionDef | ast.FunctionDef):
            for statement in function.body:
                yield from (node.lineno for node in ast.walk(statement) if hasattr(node, "lineno"))
