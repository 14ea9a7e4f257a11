"""The relative paths that the text of a Python module may name, as globs."""

import ast
import re
import warnings
from collections.abc import Iterator

_TAKING_PATHS = ("Path", "get_data", "glob", "join", "joinpath", "open", "rglob", "with_name")
_TEXT_FILES = ("*.txt", "*.md", "*.html", "*.j2", "*.jinja", "*.jinja2", "*.sql")
_PLAIN = re.compile(r"[\w ./*-]{1,200}")


def paths_in(text: str) -> Iterator[str]:
    """Each string with an extension, and any other that is joined to a path."""
    with warnings.catch_warnings(action="ignore"):
        nodes = list(ast.walk(ast.parse(text)))
    joined = {part for node in nodes for part in _joined_by(node)}
    for node in nodes:
        name = _glob_for(node).strip("/")
        has_extension = re.search(r"[\w*]\.\w+$", name)
        # A pattern such as `*_*` would bring files that have nothing to do with the helper.
        is_exact = node in joined and re.match(r"[^*]*\w[^*]*(/|$)", name)
        if _PLAIN.fullmatch(name) and (has_extension or is_exact):
            yield name
    if any(map(_joins_unknown_name, nodes)):
        yield from _TEXT_FILES


def _glob_for(node: ast.AST) -> str:
    match node:
        case ast.JoinedStr(parts):
            return "".join(str(p.value) if isinstance(p, ast.Constant) else "*" for p in parts)
        case ast.BinOp(left, ast.Add(), ast.Constant(str(ending))):
            return (_glob_for(left) or "*") + ending
        case ast.Constant(str(value)):
            return re.sub(r"\{\w*\}|%s", "*", value)
    return ""


def _joined_by(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.BinOp(_, ast.Div(), right):
            return [right]
        case ast.Call(ast.Attribute(attr=name) | ast.Name(name), given) if name in _TAKING_PATHS:
            return given
    return []


def _joins_unknown_name(node: ast.AST) -> bool:
    """As in `HERE / name`, and unlike `HERE / "prompts" / name`."""
    match _joined_by(node):
        case [*_, ast.Name(name)] if name != "__file__":
            return not any(map(_glob_for, ast.walk(node)))
    return False
