"""`agencyc check` and `agencyc explain`."""

import json
import sys
from pathlib import Path

import click

from agencyc.errors import ProjectError

from .options import EXISTING_PATH, config_option
from .terminal import (
    Status,
    counted,
    keep_compiler_objects,
    show_diagnostics,
)


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, type=EXISTING_PATH)
@click.option("--syntax-only", is_flag=True, help="Stop after parsing.")
@click.option("--json", "as_json", is_flag=True, help="Print each diagnostic as a line of JSON.")
@config_option
def check(
    paths: tuple[Path, ...], syntax_only: bool, as_json: bool, config_file: Path | None
) -> None:
    """Report the mistakes in files or folders, and write nothing."""
    from agencyc.build import SourceTree, agency_files, check_files, check_syntax

    tree, files = SourceTree(Path.cwd()), agency_files(paths or [Path()])
    found = (
        check_syntax(tree, files) if syntax_only else check_files(tree, files, config_file, paths)
    )
    diagnostics = list(dict.fromkeys(found))
    keep_compiler_objects()
    errors = sum(diagnostic.is_error for diagnostic in diagnostics)
    if as_json:
        from agencyc.diagnostics import to_json

        for diagnostic in tree.for_user(diagnostics):
            click.echo(json.dumps(to_json(diagnostic)))
    else:
        show_diagnostics(tree, diagnostics)
        counts = {"error": errors, "warning": len(diagnostics) - errors}
        findings = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
        click.echo(f"Checked {counted(len(files), 'file')}: {findings or 'no problems'}.")
    sys.exit(Status.FAILED if errors else Status.DONE)


@click.command()
@click.argument("code")
def explain(code: str) -> None:
    """Say what a diagnostic's CODE, such as AG4007, means."""
    from agencyc.check import explain as explanation_of

    explanation = explanation_of(code.upper())
    if explanation is None:
        raise ProjectError(f"there is no diagnostic `{code}`; a code looks like AG4007")
    click.echo(explanation)
