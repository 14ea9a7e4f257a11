"""Name resolution: what each name means, and the facts that span modules."""

from .declarations import RENAMED, names_in, unwrapped
from .graphs import components, leading_to, reachable
from .loader import Loader, UnreadableSource
from .model import (
    SCOPE_TAGS,
    Alias,
    AliasParameter,
    Binding,
    Builtin,
    Definition,
    EffectSetAlias,
    JsGlobal,
    Module,
    Names,
    Namespace,
    Program,
    PythonFile,
    PythonImport,
    Scope,
    StartUp,
    StdEffectSet,
    StdFunction,
    StdModule,
    StdType,
    Undefined,
    Variable,
)
from .python_model import (
    PythonClass,
    PythonFunction,
    PythonModule,
    PythonSymbol,
    PythonType,
    outline,
)
from .python_names import Imported
from .resolver import Resolver, resolve
from .signatures import THREAD_OPTIONS, is_literal, method_names
from .std import prelude, std_module, std_module_names
from .top_level import control_at_top_level
from .vocabulary import BUILTIN_TYPES, BUILTIN_VALUES

__all__ = [
    "BUILTIN_TYPES",
    "BUILTIN_VALUES",
    "RENAMED",
    "SCOPE_TAGS",
    "THREAD_OPTIONS",
    "Alias",
    "AliasParameter",
    "Binding",
    "Builtin",
    "Definition",
    "EffectSetAlias",
    "Imported",
    "JsGlobal",
    "Loader",
    "Module",
    "Names",
    "Namespace",
    "Program",
    "PythonClass",
    "PythonFile",
    "PythonFunction",
    "PythonImport",
    "PythonModule",
    "PythonSymbol",
    "PythonType",
    "Resolver",
    "Scope",
    "StartUp",
    "StdEffectSet",
    "StdFunction",
    "StdModule",
    "StdType",
    "Undefined",
    "UnreadableSource",
    "Variable",
    "components",
    "control_at_top_level",
    "is_literal",
    "leading_to",
    "method_names",
    "names_in",
    "outline",
    "prelude",
    "reachable",
    "resolve",
    "std_module",
    "std_module_names",
    "unwrapped",
]
