"""Which files a child's program may be made of."""

import posixpath
from collections.abc import Mapping
from pathlib import Path

from agencyc.diagnostics import Diagnostic, error
from agencyc.pipeline import Compilation, check_modules, resolve_program
from agencyc.resolve import Loader, UnreadableSource
from agencyc.syntax import nodes as n

_MOST_BYTES = 1 << 20
_NOT_FOR_CHILDREN = ("std::mcp",)


def checked(
    entry: str,
    given: Mapping[str, str],
    directory: str = "",
    *,
    options: Mapping[str, object] | None = None,
) -> Compilation:
    """Check a program of `given` texts, `.agency` files under `directory` and `std::` modules."""

    def read(path: str) -> str | None:
        if not path.endswith(".agency") or _leaves(path):
            return None
        if path in given or not directory:
            return given.get(path)
        return _read_beneath(Path(directory), path)

    compilation = resolve_program(
        [entry], Loader(read, is_installed=lambda _: False), options=options
    )
    modules = list(compilation.program.modules.values())
    refusals = [each for module in modules for each in _refusals(module.syntax)]
    places = {(each.path, each.span) for each in refusals}
    others = [each for each in compilation.diagnostics if (each.path, each.span) not in places]
    compilation.diagnostics = refusals + others
    check_modules(compilation, modules)
    return compilation


def texts_of(compilation: Compilation) -> dict[str, str]:
    return {path: module.syntax.text for path, module in compilation.program.modules.items()}


def _leaves(path: str) -> bool:
    return posixpath.isabs(path) or path.startswith("../") or "::" in path


def _read_beneath(root: Path, path: str) -> str | None:
    file = root.resolve() / path
    if file.resolve() != file:
        raise UnreadableSource("a child program cannot be read through a symlink")
    if not file.is_file():
        return None
    try:
        if file.stat().st_size > _MOST_BYTES:
            raise UnreadableSource("a child program's file may hold at most 1 MB")
        return file.read_text(encoding="utf-8")
    except (OSError, UnicodeDecodeError) as problem:
        raise UnreadableSource(f"cannot read this file: {problem}") from None


def _refusals(module: n.Module) -> list[Diagnostic]:
    """No directive silences these."""
    return [
        error(
            module.path,
            statement.source.span,
            f"a child program cannot import `{statement.source.value}`",
            code="AG4013",
            hint="it may import `std::` modules other than `std::mcp`, and `.agency` files "
            "inside `dir`",
        )
        for statement in module.body
        if isinstance(statement, n.Import | n.ReExport)
        and not _is_allowed(module.path, statement.source.value)
    ]


def _is_allowed(importer: str, source: str) -> bool:
    if source.startswith("std::"):
        return source not in _NOT_FOR_CHILDREN
    path = posixpath.normpath(posixpath.join(posixpath.dirname(importer), source))
    return path.endswith(".agency") and not _leaves(path)
