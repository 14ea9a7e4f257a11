"""Reads the `std::` modules from the Python package that implements them."""

import importlib
import pkgutil
from functools import cache

import agency_std

from .model import PythonImport, StdEffectSet, StdFunction, StdModule, StdType

STD_PREFIX = "std::"
_PRELUDE = "std::index"
_GROUP = "web"
"""A folder of modules, such as `std::web/search`, that is not one itself."""
_NOT_MODULES = (_GROUP, "pure")
_TABLES = frozenset({"EFFECTS", "EFFECT_SETS", "CONSTANTS", "UNAVAILABLE"})


@cache
def std_module_names() -> list[str]:
    found = pkgutil.iter_modules(agency_std.__path__)
    names = [each.name for each in found if each.name[0] != "_" and each.name not in _NOT_MODULES]
    grouped = pkgutil.iter_modules([f"{folder}/{_GROUP}" for folder in agency_std.__path__])
    names += (f"{_GROUP}/{module.name}" for module in grouped)
    return [STD_PREFIX + name for name in sorted(names)]


@cache
def std_module(name: str) -> StdModule | None:
    """The module that `std::...` names, or None if there is none."""
    from agency_runtime.core import signature_of

    if name not in std_module_names():
        return None
    python = importlib.import_module(
        f"agency_std.{name.removeprefix(STD_PREFIX).replace('/', '.')}"
    )
    module = StdModule(name, python.__name__)
    module.effects = getattr(python, "EFFECTS", {})
    module.unavailable = getattr(python, "UNAVAILABLE", {})
    for python_name in python.__all__:
        value = getattr(python, python_name)
        if (signature := signature_of(value)) is not None:
            names = module.test_only if signature.test_only else module.exports
            function = StdFunction(signature.name, module, python_name, signature, value)
            names.values[signature.name] = function if name == _PRELUDE else _original(function)
        elif python_name not in _TABLES:
            module.exports.types[python_name] = StdType(python_name, module, python_name, value)
    for set_name, effects in getattr(python, "EFFECT_SETS", {}).items():
        module.exports.types[set_name] = StdEffectSet(set_name, module, tuple(effects))
    for constant, attribute in getattr(python, "CONSTANTS", {}).items():
        module.exports.values[constant] = PythonImport(constant, python.__name__, attribute)
    return module


def _original(function: StdFunction) -> StdFunction:
    """The prelude's own binding, for a function that another module offers again."""
    known = prelude().exports.values.get(function.name)
    return known if isinstance(known, StdFunction) and known.value is function.value else function


def prelude() -> StdModule:
    """`std::index`, whose names need no import."""
    return std_module(_PRELUDE) or StdModule(_PRELUDE, "agency_std.index")
