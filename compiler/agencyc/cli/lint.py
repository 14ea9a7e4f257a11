"""`agencyc lint`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agencyc.files import replace_text

from .fmt import read_input
from .options import EXISTING_PATH
from .terminal import Status, counted, keep_compiler_objects, say, show_diagnostics

if TYPE_CHECKING:
    from agencyc.build import SourceTree
    from agencyc.diagnostics import Diagnostic

_INPUT = "<stdin>"


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=EXISTING_PATH)
@click.option("--fix", is_flag=True, help="Remove or rename what is unused.")
def lint(paths: tuple[Path, ...], fix: bool) -> None:
    """Report unused imports and variables, and missing docstrings.

    Findings do not change the exit status. With no PATH it reads standard input, and --fix prints
    the fixed text.
    """
    from agencyc.build import SourceTree, agency_files

    tree = SourceTree(Path.cwd())
    entries = [tree.path_of(file) for file in agency_files(paths)] or [_INPUT]
    if not paths:
        tree.contents[_INPUT] = read_input().encode()
    found, errors, fixed = _lint(tree, entries, fix=fix)
    keep_compiler_objects()
    show_diagnostics(tree, errors)
    if fix and not paths:
        sys.stdout.buffer.write(tree.contents[_INPUT] or b"")
        show_diagnostics(tree, found)
    else:
        for path, text in fixed.items():
            replace_text(tree.locate(path), text)
        if found:
            click.echo(tree.render(found, color=sys.stdout.isatty()) + "\n")
        if fixed:
            say(f"Fixed {counted(len(fixed), 'file')}.")
        findings = counted(len(found), "finding") if found else "no findings"
        say(f"Linted {counted(len(entries), 'file')}: {findings}.")
    sys.exit(Status.FAILED if errors else Status.DONE)


def _lint(
    tree: SourceTree, entries: list[str], *, fix: bool
) -> tuple[list[Diagnostic], list[Diagnostic], dict[str, str]]:
    """The findings that are left, why files could not be linted, and the files' new texts."""
    from agencyc.diagnostics import apply_edits
    from agencyc.lint import edits_for, lint
    from agencyc.resolve import resolve
    from agencyc.syntax import parse, room_to_recurse

    found: dict[str, list[Diagnostic]] = {}
    fixed: dict[str, str] = {}
    errors: list[Diagnostic] = []
    # Removing a variable can leave another, or an import, unused.
    while entries:
        program, diagnostics = resolve(entries, tree.loader(), testing=True)
        changed = []
        for path in entries:
            module = program.modules.get(path)
            if module is None or module.syntax.damage:
                damage = module and module.syntax.damage
                errors += damage.errors if damage else (d for d in diagnostics if d.path == path)
                continue
            findings = lint(module)
            found[path] = [each.diagnostic for each in findings]
            with room_to_recurse():
                edits = edits_for(module, findings) if fix else []
            text = apply_edits(module.syntax.text, edits)
            if edits and not parse(path, text)[0].damage:
                fixed[path], tree.contents[path] = text, text.encode()
                changed.append(path)
        entries = changed
    return [each for its in found.values() for each in its], errors, fixed
