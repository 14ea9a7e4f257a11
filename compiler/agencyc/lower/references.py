"""What a name stands for."""

from agency_runtime.methods import Row, lookup
from agencyc import resolve as r
from agencyc.syntax import nodes as n

from . import python as py
from . import variables
from .builder import Builder
from .names import is_plain, spell

BUILTIN_FUNCTIONS = {
    "approve": "approve",
    "reject": "reject",
    "propagate": "propagate",
    "pass": "pass_",
    "success": "success",
    "failure": "failure",
    "isSuccess": "is_success",
    "isFailure": "is_failure",
    "throw": "throw",
    "getCheckpoint": "get_checkpoint",
}
"""The built-ins that are plain synchronous functions, with their names in the runtime."""


def name(b: Builder, node: n.Name | n.Member) -> py.Expr:
    """A name, or a member of a namespace."""
    match binding := b.bindings[node]:
        case r.Variable():
            return variables.read(b, binding, node)
        case r.Definition() | r.Alias():
            return b.top_level(binding)
        case r.StdFunction() | r.StdType():
            return b.imports.library(binding.module.python_module, binding.python_name)
        case r.PythonImport():
            return _python_import(b, binding)
        case r.AliasParameter():
            b.alias_parameters[spell(binding.name)] = None
            return py.with_looseness(py.Name(spell(binding.name)), True)
        case r.JsGlobal() if row := lookup("global", binding.name):
            return implementation(b, row)
        case r.Builtin("__dirname"):
            return py.call(b.runtime("dirname"), py.Name("__file__"), py.Name("__source__"))
        case r.Builtin(builtin) if builtin in BUILTIN_FUNCTIONS:
            return b.runtime(BUILTIN_FUNCTIONS[builtin])
        case r.Undefined():
            return throw(b, f"{binding.name} is not defined")
    raise AssertionError(f"the resolver refuses `{binding.name}` as a value")


def throw(b: Builder, message: str) -> py.Expr:
    return py.call(b.runtime("throw"), py.string(message))


def implementation(b: Builder, row: Row) -> py.Expr:
    """The helper behind a built-in method, function or constant."""
    return b.method(row.helper)


def global_row(b: Builder, node: n.Expression) -> Row | None:
    """The row of a JavaScript global, such as `parseInt` or `Math.floor`."""
    if isinstance(binding := b.bindings.get(node), r.JsGlobal):
        return lookup("global", binding.name)
    if isinstance(node, n.Member) and isinstance(owner := b.bindings.get(node.value), r.JsGlobal):
        return lookup("global", f"{owner.name}.{node.name.text}")
    return None


def _python_import(b: Builder, binding: r.PythonImport) -> py.Expr:
    source = b.module.import_name(binding.source)
    if binding.attribute is None:
        value: py.Expr = b.imports.module(source, binding.name)
    elif is_plain(binding.attribute):
        value = b.imports.name(source, binding.attribute, binding.name)
    else:
        value = b.helper("field", b.imports.module(source), py.string(binding.attribute))
    return py.with_looseness(value, True)
