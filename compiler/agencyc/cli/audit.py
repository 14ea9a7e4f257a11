"""`agencyc audit`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agencyc.errors import ProjectError
from agencyc.files import read_json

from .options import EXISTING_PATH, config_option
from .terminal import Status, say, show_diagnostics

if TYPE_CHECKING:
    from agencyc.audit import Audit


@click.command()
@click.argument("path", type=EXISTING_PATH)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, to commit beside the sources.")
@click.option(
    "--check",
    "agreed",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Fail if a node may do more than FILE, an earlier --json, says.",
)
@config_option
def audit(path: Path, as_json: bool, agreed: Path | None, config_file: Path | None) -> None:
    """Say what each node in a file or folder may do and spend."""
    from agencyc.audit import additions, describe

    found = _audit(path, config_file)
    if as_json:
        click.echo(found.to_json())
    elif agreed is None:
        click.echo("\n".join(describe(found)).rstrip() or "There are no nodes.")
    if agreed is None:
        return
    if added := list(additions(_read(agreed), found)):
        say(f"The program may now do more than {agreed} says:")
        say("\n".join(f"  {each}" for each in added))
        say(f"If that is meant, run: agencyc audit {path} --json > {agreed}")
        sys.exit(Status.FAILED)
    say(f"The program does no more than {agreed} says.")


def _audit(path: Path, config_file: Path | None) -> Audit:
    from agencyc.audit import Audit, audit_node
    from agencyc.build import SourceTree, agency_files
    from agencyc.config import load_config
    from agencyc.pipeline import check_modules, resolve_program, set_aside_templates
    from agencyc.resolve import Definition

    folder = path if path.is_dir() else path.parent
    tree, config = SourceTree(folder), load_config(folder, config_file)
    entries = sorted(tree.path_of(file) for file in agency_files([path]))
    compilation = resolve_program(entries, tree.loader(), options=config.typechecker, testing=True)
    set_aside_templates(compilation, [tree.path_of(path)])
    modules = compilation.program.modules
    check_modules(compilation, modules.values())
    if not compilation.ok:
        show_diagnostics(tree, [each for each in compilation.diagnostics if each.is_error])
        sys.exit(Status.FAILED)
    nodes = {
        f"{entry}:{name}": audit_node(each, compilation.checked.summaries, config.values)
        for entry in entries
        if entry in modules
        for name, each in sorted(
            (modules[entry].exports.values | modules[entry].declared.values).items()
        )
        if isinstance(each, Definition) and each.is_node
        # A node that is exported again is served too, so it counts unless its own file does.
        if each.module.path == entry or each.module.path not in entries
    }
    return Audit(version=1, nodes=nodes)


def _read(file: Path) -> Audit:
    from pydantic import ValidationError

    from agencyc.audit import Audit

    try:
        return Audit.model_validate(read_json(file))
    except ValidationError as problem:
        first = problem.errors()[0]
        reason = f"{'.'.join(map(str, first['loc'])) or 'its top level'}: {first['msg']}"
    raise ProjectError(f"{file} is not the output of `agencyc audit --json`: {reason}")
