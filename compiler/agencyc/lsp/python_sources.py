"""Where a Python name is defined, and its docstring. No module is run."""

import ast
from pathlib import Path
from typing import NamedTuple

from agencyc import resolve as r
from agencyc.diagnostics import FILE_START, Span, lines_of

from .lookup import InPython
from .workspace import Project

_MOST_IMPORTS = 20


class PythonDefinition(NamedTuple):
    """`node` is None for a module, and for a name that is bound in no one certain place."""

    file: Path
    span: Span
    node: ast.stmt | None = None

    @property
    def docstring(self) -> str:
        has_one = isinstance(self.node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        return (has_one and ast.get_docstring(self.node)) or ""  # type: ignore[arg-type]


def find_in_python(project: Project, target: InPython) -> PythonDefinition | None:
    modules, source = project.python.modules, target.source
    wanted = target.name.split(".") if target.name else []
    for _ in range(_MOST_IMPORTS):
        names = modules.names_of(source)
        binder = names.binders.get(wanted[0], [None])[-1] if wanted else None
        following = None
        if isinstance(binder, r.Imported) and binder != r.Imported("", wanted[0], 1):
            following = modules.imported_by(names, binder.module, binder.level)
            wanted = [*filter(None, [binder.attribute]), *wanted[1:]]
        elif isinstance(binder, ast.stmt):
            member = _inside(binder, wanted[1:])
            if member or not (isinstance(binder, ast.ClassDef) and binder.bases):
                return _placed(project, names.path, member or binder, wanted[-1 if member else 0])
            if len(binder.bases) > 1 or not _is_readable(project, names.source, binder.bases[0]):
                return _placed(project, names.path, binder, wanted[0])
            following, wanted = source, [*ast.unparse(binder.bases[0]).split("."), *wanted[1:]]
        elif wanted and (following := modules.submodule(names, wanted[0])):
            wanted = wanted[1:]
        if following is None:
            is_there = project.tree.is_text(names.path)
            return (
                PythonDefinition(project.tree.locate(names.path), FILE_START) if is_there else None
            )
        source = following
    return None


def _is_readable(project: Project, source: r.PythonFile | str, base: ast.expr) -> bool:
    return isinstance(base, ast.Name) and base.id in project.python.modules.names_of(source).binders


def _inside(node: ast.stmt, names: list[str]) -> ast.stmt | None:
    if not names:
        return node
    for each in node.body if isinstance(node, ast.ClassDef) else ():
        match each:
            case (
                ast.FunctionDef(name)
                | ast.AsyncFunctionDef(name)
                | ast.ClassDef(name)
                | ast.AnnAssign(ast.Name(name))
                | ast.Assign([ast.Name(name)])
            ) if name == names[0]:
                return _inside(each, names[1:])
    return None


def _placed(project: Project, path: str, node: ast.stmt, name: str) -> PythonDefinition:
    line = lines_of((project.tree.read_bytes(path) or b"").decode())[node.lineno - 1]
    is_assigned = isinstance(node, ast.Assign | ast.AnnAssign)
    column = (
        line.find(name) + 1
        if is_assigned
        else line.replace("async def", "_" * 9).find(f" {name}", node.col_offset) + 2
    )
    span = Span(node.lineno, column, node.lineno, column + len(name))
    return PythonDefinition(project.tree.locate(path), span, node)
