"""The server's state: the editor's text, its positions, and the diagnostics that it was sent."""

import asyncio
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method
from pygls.uris import to_fs_path

from agencyc import __version__
from agencyc.diagnostics import Diagnostic, Edit, Severity
from agencyc.errors import ProjectError
from agencyc.files import read_text
from agencyc.syntax import room_to_recurse

from . import references
from .lookup import Occurrence, occurrence_at
from .positions import Lines
from .workspace import Analysis, Project, Workspace

# A request that follows an edit at once, as completion does, is answered before the check.
_AFTER_AN_EDIT = 0.005
_BEFORE_CLOSED_FILES = 0.3
_SEVERITIES = {
    Severity.ERROR: lsp.DiagnosticSeverity.Error,
    Severity.WARNING: lsp.DiagnosticSeverity.Warning,
    Severity.HINT: lsp.DiagnosticSeverity.Hint,
}
_UNNECESSARY = ("AL0001", "AL0003", "AL0004")

_log = logging.getLogger(__name__)


class _Protocol(LanguageServerProtocol):
    @lsp_method(lsp.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: lsp.DidChangeTextDocumentParams) -> Any:
        """pygls would first alter the positions to fit its own idea of lines: see `Lines`."""
        yield self.fm.features[lsp.TEXT_DOCUMENT_DID_CHANGE], (params,), None

    def structure_message(self, data: dict[str, Any]) -> Any:
        """pygls leaves a request that it cannot read unanswered, and its sender waiting."""
        try:
            return super().structure_message(data)
        except JsonRpcException as problem:
            if "id" in data and "method" in data:
                self._send_response(data["id"], error=problem.to_response_error())
            raise


class AgencyServer(LanguageServer):
    def __init__(self) -> None:
        super().__init__("agencyc", __version__, protocol_cls=_Protocol)
        self.files = Workspace()
        self.uris: dict[Path, str] = {}
        self.versions: dict[Path, int] = {}
        self._changed: dict[Path, None] = {}
        self._published: dict[Path, list[lsp.Diagnostic]] = {}
        self._next_step: asyncio.TimerHandle | None = None

    def file(self, uri: str) -> Path:
        """A document that has never been saved is taken to be in the first folder."""
        if uri.startswith("file:") and (path := to_fs_path(uri)):
            return Path(os.path.normpath(path))
        return [*self.files.folders, Path.cwd()][
            0
        ] / f".{uri.encode(errors='replace').hex()[-200:]}"

    def uri(self, file: Path) -> str:
        return self.uris.get(file) or file.as_uri()

    def text(self, file: Path) -> str:
        with suppress(ProjectError):
            return self.files.unsaved[file] if file in self.files.unsaved else read_text(file)
        return ""

    def lines(self, file: Path) -> Lines:
        return Lines(self.text(file), self.workspace.position_encoding or "utf-16")

    def name_at(self, params: Any) -> tuple[Analysis, Occurrence] | None:
        file = self.file(params.text_document.uri)
        analysis = self.files.analysis(file)
        found = analysis and occurrence_at(analysis, *self.lines(file).place(params.position))
        return (analysis, found) if analysis and found else None

    def locations(self, places: Iterable[references.Location]) -> list[lsp.Location]:
        places = list(places)
        lines = {file: self.lines(file) for file in {each.file for each in places}}
        return [lsp.Location(self.uri(file), lines[file].range(span)) for file, span in places]

    def edits(self, file: Path, edits: Iterable[Edit]) -> list[lsp.TextEdit]:
        lines, ending = self.lines(file), "\r\n" if "\r\n" in self.text(file) else "\n"
        return [lsp.TextEdit(lines.range(span), text.replace("\n", ending)) for span, text in edits]

    def diagnostic(self, file: Path, lines: Lines, found: Diagnostic) -> lsp.Diagnostic:
        related = [
            lsp.DiagnosticRelatedInformation(
                lsp.Location(self.uri(file), lines.range(e.span)), e.text
            )
            for e in found.related
            if e.path is None
        ]
        return lsp.Diagnostic(
            lines.range(found.span),
            "\n".join(filter(None, (found.message, found.hint))),
            _SEVERITIES[found.severity],
            found.code,
            source="agencyc",
            tags=[lsp.DiagnosticTag.Unnecessary] if found.code in _UNNECESSARY else None,
            related_information=related or None,
        )

    def changed(self, files: Iterable[Path]) -> None:
        """Check `files` and their importers soon, one at a time so that requests get their turn."""
        self._changed = dict.fromkeys(files) | self._changed
        self._schedule(self._checks(), _AFTER_AN_EDIT)

    def _schedule(self, steps: Iterator[float], delay: float) -> None:
        def step() -> None:
            with room_to_recurse():
                if (pause := next(steps, None)) is not None:
                    self._schedule(steps, pause)

        if self._next_step:
            self._next_step.cancel()
        self._next_step = asyncio.get_running_loop().call_later(delay, step)

    def _checks(self) -> Iterator[float]:
        """Each step gives the time to wait before the next."""
        changed, opened = self._changed, self.files.unsaved
        for file in dict.fromkeys([*filter(opened.__contains__, changed), *opened]):
            self._publish(file)
            yield _AFTER_AN_EDIT
        yield _BEFORE_CLOSED_FILES
        projects: dict[Project, list[Path]] = {}
        for file in changed:
            projects.setdefault(self.files.project(file), []).append(file)
        affected = {each for its, files in projects.items() for each in its.importers(files)}
        failing = (file for file, found in self._published.items() if found)
        for file in sorted(affected.union(failing).difference(opened)):
            yield _AFTER_AN_EDIT
            self._publish(file)
        self._changed = {}

    def _publish(self, file: Path) -> None:
        is_open = file in self.files.unsaved
        if file.suffix in (".py", ".json"):
            return None
        try:
            analysis = self.files.analysis(file)
            found = analysis.diagnostics if analysis else []
        except Exception:
            _log.exception("cannot check %s", file)
            return self.files.start_afresh()
        if is_open:
            found = [*found, *self.files.config_errors[file]]
        lines = self.lines(file)
        shown = [
            self.diagnostic(file, lines, e)
            for e in found
            if is_open or e.severity is not Severity.HINT
        ]
        if shown != self._published.get(file, []) or (is_open and file in self._changed):
            self._published[file] = shown
            published = lsp.PublishDiagnosticsParams(self.uri(file), shown, self.versions.get(file))
            self.text_document_publish_diagnostics(published)
        return None
