"""Evaluating a Python function's annotations, each on its own, so that one spoils no other."""

import ast
import inspect
import sys
import typing
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any


def type_hints(function: Any) -> dict[str, Any]:
    """The annotations of a function, or of whatever calling the object runs."""
    while isinstance(function := inspect.unwrap(function), partial):
        function = function.func
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return {}
    written = {name: each.annotation for name, each in signature.parameters.items()}
    written["return"] = signature.return_annotation
    module = sys.modules.get(getattr(function, "__module__", None) or "")
    namespace = getattr(function, "__globals__", vars(module) if module else {})
    return {k: evaluate(v, namespace) for k, v in written.items() if v is not signature.empty}


def evaluate(annotation: Any, namespace: dict[str, Any]) -> Any:
    """A name that only a type checker imports is imported now. One that cannot be is `Any`."""
    if isinstance(annotation, type) and not typing.get_args(annotation):
        return annotation
    holder = SimpleNamespace(__annotations__={"it": annotation})
    found: dict[str, Any] = {}
    while True:
        try:
            return typing.get_type_hints(holder, namespace, found, include_extras=True)["it"]
        except NameError as error:
            if not error.name or error.name in found:
                return Any
            found[error.name] = _imported(error.name, namespace)
        except (AttributeError, SyntaxError, TypeError):
            return Any


def checking_names(modules: Iterable[str]) -> dict[str, Any]:
    """All that these modules import only for a type checker."""
    return {
        name: _imported(name, vars(sys.modules[module]))
        for module in modules
        for statement in _checking_imports(module)
        for name in _bound_by(statement)
    }


def _bound_by(statement: ast.Import | ast.ImportFrom) -> list[str]:
    return [(alias.asname or alias.name).partition(".")[0] for alias in statement.names]


def _imported(name: str, namespace: dict[str, Any]) -> Any:
    scope = {key: namespace.get(key) for key in ("__name__", "__package__")}
    for statement in _checking_imports(namespace.get("__name__", "")):
        if name in _bound_by(statement):
            with suppress(Exception):
                exec(ast.unparse(statement), scope)
    return scope.get(name, Any)


@lru_cache(maxsize=256)
def _checking_imports(module: str) -> list[ast.Import | ast.ImportFrom]:
    """The imports that a module's own source has under `if TYPE_CHECKING:`."""
    try:
        tree = ast.parse(inspect.getsource(sys.modules[module]))
    except (KeyError, OSError, TypeError):
        return []
    return [
        statement
        for block in tree.body
        if isinstance(block, ast.If) and ast.unparse(block.test).endswith("TYPE_CHECKING")
        for statement in block.body
        if isinstance(statement, ast.Import | ast.ImportFrom)
    ]
