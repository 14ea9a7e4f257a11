"""The Python files that a program imports, and the sibling modules that those import.

They become modules of the generated package, where `import sibling` would no longer find the file
next door. So such imports are made relative, on the lines where they stand.
"""

import ast
import posixpath
import symtable
import warnings

from agencyc.diagnostics import Diagnostic, Span, error, normalize

from .loader import Loader
from .model import module_name, relative_import
from .python_model import PythonFile

_Import = ast.Import | ast.ImportFrom


class PythonFiles:
    def __init__(self, loader: Loader, diagnostics: list[Diagnostic]) -> None:
        self.files: dict[str, PythonFile] = {}
        self._loader = loader
        self._diagnostics = diagnostics

    def load(self, path: str) -> PythonFile | None:
        """The file at `path`, with its siblings, or None if it does not exist."""
        if path in self.files:
            return self.files[path]
        text = self._loader.read(path)
        if text is None:
            return None
        text = normalize(text)
        is_package = posixpath.basename(path) == "__init__.py"
        name = module_name(path, self._loader.exists)
        file = self.files[path] = PythonFile(path, name, text, text, is_package)
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(file.text)
                symtable.symtable(file.text, path, "exec")  # finds what parsing lets through
        except (SyntaxError, ValueError) as problem:
            self._diagnostics.append(_not_python(path, problem))
            return file
        file.has_variables = is_package and any(map(_is_variable, tree.body))
        imports = [node for node in ast.walk(tree) if isinstance(node, _Import)]
        self._make_relative(file, imports)
        return file

    def _make_relative(self, file: PythonFile, imports: list[_Import]) -> None:
        lines = [line.encode() for line in file.text.split("\n")]
        for statement in sorted(imports, key=lambda s: (s.lineno, s.col_offset), reverse=True):
            start = "import"
            if isinstance(statement, ast.ImportFrom):
                start = f"from {'.' * statement.level}{statement.module or ''} import"
                found = [self._from_import(file, statement, name) for name in statement.names]
            else:
                found = [self._plain_import(file, name) for name in statement.names]
            written = [f"{start} {ast.unparse(name)}" for name in statement.names]
            relative = [new or old for new, old in zip(found, written, strict=True)]
            if relative != written:
                _replace(lines, statement, "; ".join(relative))
        file.text = b"\n".join(lines).decode()

    def _plain_import(self, file: PythonFile, alias: ast.alias) -> str | None:
        """What to write for `import alias`, if that is a sibling."""
        first, *rest = alias.name.split(".")
        target = self._sibling(file, 1, [first, *rest])
        if target is None:
            return None
        target.is_read_from = True
        if alias.asname or not rest:
            return _import_module(file, target.name, alias.asname or first)
        # `import a.b` loads `a.b` but binds `a`.
        top = target.name.rsplit(".", len(rest))[0]
        return "; ".join(_import_module(file, name, first) for name in (target.name, top))

    def _from_import(
        self, file: PythonFile, statement: ast.ImportFrom, alias: ast.alias
    ) -> str | None:
        """What to write for one name of a `from` import, if it comes from a sibling."""
        parts = statement.module.split(".") if statement.module else []
        level = max(statement.level, 1)
        if module := self._sibling(file, level, [*parts, alias.name]):
            return _import_module(file, module.name, alias.asname or alias.name)
        if not parts:
            path = self._loader.beside(file.path, "../" * (level - 1) + "__init__.py")
            if package := self._bring(file, path):
                package.is_read_from = True
        elif module := self._sibling(file, level, parts):
            module.is_read_from = True
            return f"from {_relative(file, module.name)} import {ast.unparse(alias)}"
        return None

    def _sibling(self, file: PythonFile, level: int, parts: list[str]) -> PythonFile | None:
        """The module with the dotted name `parts`. The packages on the way come along too."""
        found = None
        for depth in range(1, len(parts) + 1):
            stem = self._loader.beside(file.path, "../" * (level - 1) + "/".join(parts[:depth]))
            found = self._bring(file, f"{stem}/__init__.py") or self._bring(file, f"{stem}.py")
        return found

    def _bring(self, file: PythonFile, path: str) -> PythonFile | None:
        # In `json.py`, `import json` means the installed module.
        return None if path == file.path else self.load(path)


def _relative(file: PythonFile, target: str) -> str:
    importer = f"{file.name}.__init__".lstrip(".") if file.is_package else file.name
    return relative_import(importer, target)


def _import_module(file: PythonFile, target: str, bound: str) -> str:
    relative = _relative(file, target)
    name = target.rpartition(".")[2]
    package = relative.removesuffix(name)
    if package.strip("."):
        package = package.removesuffix(".")
    return f"from {package} import {name}" + ("" if name == bound else f" as {bound}")


def _replace(lines: list[bytes], statement: _Import, code: str) -> None:
    """Put `code` in place of `statement`, and keep every other line at its number."""
    first, last = statement.lineno - 1, (statement.end_lineno or statement.lineno) - 1
    joined = lines[first][: statement.col_offset] + code.encode()
    joined += lines[last][statement.end_col_offset :]
    lines[first : last + 1] = [joined, *[b""] * (last - first)]


def _is_variable(statement: ast.stmt) -> bool:
    """Whether this makes something that an application may set up, unlike `VERSION = "1"`."""
    match statement:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), value=value):
            is_constant = isinstance(value, ast.Constant) and value.value is not None
            return not (name.startswith("__") or (is_constant and name.isupper()))
    return any(isinstance(each, ast.Global) for each in ast.walk(statement))


def _not_python(path: str, problem: SyntaxError | ValueError) -> Diagnostic:
    line, column, reason = 1, 1, str(problem)
    if isinstance(problem, SyntaxError):
        line, column, reason = problem.lineno or 1, problem.offset or 1, problem.msg
    return error(path, Span(line, column, line, column + 1), f"invalid Python: {reason}")
