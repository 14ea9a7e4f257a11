"""What the formatter and the language server owe to any text."""

from pathlib import Path

from agencyc.format import format_source
from agencyc.lsp import actions, completion, outline
from agencyc.lsp.hover import hover
from agencyc.lsp.lookup import occurrences
from agencyc.lsp.references import definitions
from agencyc.lsp.signatures import signature_help
from agencyc.lsp.workspace import Workspace


def check_formatting(text: str) -> None:
    """Raise unless `text` is left alone for a syntax error, or its formatting settles at once."""
    formatted, errors = format_source("main.agency", text)
    assert not any("would change" in each.message for each in errors)
    assert format_source("main.agency", formatted)[0] == formatted


def check_questions(workspace: Workspace, file: Path, text: str, offset: int) -> None:
    """Raise unless every question has an answer, with the cursor at `offset` in `text`."""
    workspace.unsaved[file] = text
    lines, analysis = text[:offset].split("\n"), workspace.analysis(file)
    cursor = len(lines), len(lines[-1]) + 1
    for each in occurrences(analysis):
        assert each.name in analysis.module.syntax.source_of(each.span)
        hover(analysis, each)
        definitions(analysis, each)
    for each in analysis.diagnostics:
        assert each.span.line <= text.count("\n") + 1
        list(actions.actions(analysis, each.span))
    outline.semantic_tokens(analysis)
    completion.complete(analysis.project, file, text, *cursor)
    with completion.at_cursor(analysis.project, file, text, *cursor) as (trial, _):
        signature_help(trial, *cursor)
