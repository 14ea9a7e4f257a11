"""Writes docs/library.md from the declarations in `agency_std`.

Run `python scripts/library_reference.py` after changing one.
"""

import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path

from typing_extensions import is_typeddict

from agency_runtime.core import Omitted, Parameter
from agency_runtime.core.signatures import REQUIRED
from agency_runtime.values import to_json
from agency_std.capabilities import EFFECT_SETS
from agencyc import resolve as r
from agencyc.check import types as t
from agencyc.check.library import Library, value_parameters
from agencyc.resolve.std import prelude, std_module, std_module_names

PAGE = Path(__file__).parent.parent / "docs" / "library.md"

_WIDTH = 100
_INTRODUCTION = """\
# The standard library

`std::index` is the prelude, whose names need no import. Import the others, as in
`import { bash } from "std::shell"`. A function raises the effects listed with it before it acts,
and gives a failure if it cannot finish. A model that has a function as a tool reads the same text.

`python scripts/library_reference.py` writes this page from the declarations in `std/agency_std`."""


def render() -> str:
    """Give the whole page."""
    found = (std_module(name) for name in std_module_names())
    modules = [prelude(), *(each for each in found if each and each is not prelude())]
    links = (f"[{each.name}](#{re.sub('[:/]', '', each.name)})" for each in modules)
    paragraphs = [_INTRODUCTION, " ·\n".join(links)]
    for module in modules:
        paragraphs += filter(None, _module(module))
    return "\n\n".join(paragraphs) + "\n"


def _module(module: r.StdModule) -> Iterator[str]:
    library, python = Library(module), importlib.import_module(module.python_module)
    yield f"## {module.name}"
    yield inspect.getdoc(python) or ""
    types, constants, borrowed = [], [], []
    for name, binding in module.exports.types.items():
        if isinstance(binding, r.StdType):
            types.append(_type(binding, library))
        elif isinstance(binding, r.StdEffectSet):
            types.append(_wrapped(f"effectSet {name} = <", list(binding.effects), ">"))
    for effect, payload in module.effects.items():
        types.append(_object(f"effect {effect} ", library.read(payload)))
    for name, attribute in getattr(python, "CONSTANTS", {}).items():
        constants.append(_constant(name, getattr(python, attribute)))
    yield _code("\n".join(types + constants)) if types or constants else ""
    for name, function in (module.exports.values | module.test_only.values).items():
        if isinstance(function, r.StdFunction):
            if function.module is module:
                yield from _function(function, library)
            else:
                borrowed.append(f"`{name}`")
    yield ", ".join(borrowed)
    if module.name == "std::capabilities":
        yield _raised_effects()
    if module.unavailable:
        yield "Not available: " + ", ".join(f"`{name}`" for name in module.unavailable) + "."


def _raised_effects() -> str:
    """A table of every effect that the library raises."""
    rows = [
        "These are the effects that something raises.\n",
        "| Effect | Raised by | In the sets |",
    ]
    raisers: dict[str, set[str]] = {}
    for module in filter(None, map(std_module, std_module_names())):
        for name, binding in module.exports.values.items():
            for effect in binding.signature.raises if isinstance(binding, r.StdFunction) else ():
                raisers.setdefault(effect, set()).add(name)
    rows.append("|---|---|---|")
    for effect, names in sorted(raisers.items()):
        sets = ", ".join(name for name, effects in EFFECT_SETS.items() if effect in effects)
        rows.append(f"| `{effect}` | {', '.join(f'`{name}`' for name in sorted(names))} | {sets} |")
    return "\n".join(rows)


def _type(binding: r.StdType, library: Library) -> str:
    variables = [each.__name__ for each in getattr(binding.value, "__type_params__", ())]
    values, _ = value_parameters(binding)
    head = binding.name + (f"<{', '.join(variables)}>" if variables else "")
    head += f"({', '.join(values)})" if values else ""
    doc = inspect.cleandoc(binding.value.__doc__ or "") if is_typeddict(binding.value) else ""
    comment = "".join(f"// {line}".rstrip() + "\n" for line in doc.splitlines())
    named = library.named(binding, tuple(map(t.Variable, variables)))
    return comment + _object(f"type {head} = ", named)


def _constant(name: str, value: object) -> str:
    head = f"static const {name} = "
    if isinstance(value, list):
        return _wrapped(head + "[", [to_json(each) for each in value], "]")
    if not isinstance(value, dict):
        return head + to_json(value)
    return _wrapped(head + "{", [f"{to_json(k)}: {to_json(v)}" for k, v in value.items()], "}")


def _object(head: str, named: t.Type) -> str:
    shape = t.shape(named)
    if not isinstance(shape, t.Object):
        return head + t.show(shape)
    fields = [
        f"{each.name}?: {t.show(t.without_null(each.type))}"
        if each.optional
        else f"{each.name}: {t.show(each.type)}"
        for each in shape.fields
    ]
    return _wrapped(head + "{ ", fields, " }")


def _function(function: r.StdFunction, library: Library) -> Iterator[str]:
    signature = function.signature
    parameters = [_parameter(each, library) for each in signature.parameters]
    returns = t.show(library.read(signature.returns))
    yield f"### {function.name}"
    yield _code(_wrapped(f"{function.name}(", parameters, f"): {returns}"))
    summary, *described = re.split(r"\s*@param ", signature.description)
    yield summary
    notes = (" ".join(each.split()).partition(" - ") for each in described)
    yield "\n".join(f"- `{name}`: {text}" for name, _, text in notes)
    if signature.raises:
        yield "Raises " + ", ".join(f"`{effect}`" for effect in signature.raises) + "."
    if signature.test_only:
        yield "Only `import test` reaches it."


def _parameter(parameter: Parameter, library: Library) -> str:
    declared = library.read(parameter.annotation)
    if parameter.variadic:
        return f"...{parameter.name}: {t.show(t.Array(declared))}"
    text, default = f"{parameter.name}: {t.show(declared)}", parameter.default
    if default is REQUIRED:
        return text
    return f"{text} = {default.source if isinstance(default, Omitted) else to_json(default)}"


def _wrapped(opening: str, items: list[str], closing: str) -> str:
    line = opening + ", ".join(items) + closing
    if len(line) <= _WIDTH:
        return line
    return "\n".join([opening.rstrip(), *(f"  {item}," for item in items), closing.lstrip()])


def _code(text: str) -> str:
    return f"```ts\n{text}\n```"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
