"""The caller's functions, as a child sees them: declared in Agency, and run by the parent."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from agency_runtime.calls import call_by_name
from agency_runtime.children import Block
from agency_runtime.models import DescribedSignature, Tool, make_tool
from agency_runtime.schemas import describe_type
from agency_runtime.values import AgencyError, Failure, describe_kind, to_json

TOOLS_FILE = "_tools.agency"

_NOT_IN_A_NAME = re.compile(r"\W|^(?=\d)", re.ASCII)
_PRIMITIVES = {"string", "number", "boolean", "null"}
_RESERVED = {
    *("await", "break", "const", "continue", "def", "else", "export", "false", "for", "goto"),
    *("if", "import", "let", "new", "null", "return", "true", "try", "typeof", "undefined"),
    "while",
}
_MOST_DEPTH = 8

_MANUAL = """\
Run a program in the Agency language, and get back the value that its `main` returns. Use one \
program in place of many tool calls: loop, filter and add up in code, and return only what you \
need. If it has errors, nothing runs: fix them and try again.

Agency is close to TypeScript, with no await, classes, ternaries or try/catch blocks:

```
def label(n: number): string {
  return if n > 100 then "large" else "small"
}

node main() {
  const items = [{ id: "a", size: 120 }, { id: "b", size: 5 }]
  let total = 0
  for (item in items) {
    if (item.size > 10 && item.id != "c") {
      total += item.size
    }
  }
  const labels = items.map(\\item -> "${item.id}: ${label(item.size)}")
  const ids = [item.id for item in items if item.size > 10]
  const together = fork(ids) as id {
    return id.toUpperCase()
  }
  return { total: total, labels: labels, together: together }
}
```

- `for (x in array)` gives items, `range(n)` gives 0 to n - 1, and `fork` runs its block for all \
items at once.
- Arrays, strings, Math, JSON, Object, Set, Map and Date have their usual methods. There is no \
undefined, only null.
- A call that fails or is refused gives a failure: test it with `isFailure(r)` and read `r.error`.
- A `Result<T>` must be unwrapped: `if (isSuccess(r)) { r.value }`, or `r catch fallback`.
- Pass arguments in order, or by name: `f(id: "a")`.

These functions are already defined. Call them without importing them:
"""


class _Declared(NamedTuple):
    tool: Tool
    parameters: dict[str, str]
    """The tool's own name for each."""
    heading: str


class Toolset:
    """Throws unless each of `functions` could be a model's tool."""

    def __init__(self, functions: Sequence[Any]) -> None:
        if not isinstance(functions, list):
            raise AgencyError(f"tools must be an array, not {describe_kind(functions)}")
        self._declared: dict[str, _Declared] = {}
        for function in functions:
            tool = make_tool(function, str)
            name = _identifier(tool.spec.name)
            if name in self._declared and self._declared[name].tool.function is not function:
                raise AgencyError(f"Two tools are named {name}. Use .rename() on one.")
            self._declared[name] = _declare(name, tool)
        self.names = list(self._declared)

    @property
    def import_line(self) -> str:
        return f'import {{ {", ".join(self.names)} }} from "./{TOOLS_FILE}"' if self.names else ""

    @cached_property
    def module(self) -> str:
        lines = ['import { _callTool } from "std::agency"']
        for name, each in self._declared.items():
            given = ", ".join(f'"{local}": {local}' for local in each.parameters)
            lines.append(f'export def {each.heading} {{ return _callTool("{name}", {{{given}}}) }}')
        return "\n".join(lines) + "\n"

    @cached_property
    def manual(self) -> str:
        entries = []
        for each in self._declared.values():
            comments = [
                f"// {line}" for line in each.tool.signature.description.split("\n") if line
            ]
            entries.append("\n".join([*comments, f"def {each.heading}"]))
        return _MANUAL + "\n```\n" + "\n\n".join(entries) + "\n```"

    async def serve(self, asked: dict[str, Any], _: Block) -> Any:
        """The arguments are checked as a model's are, whatever the child's checker was told."""
        if (declared := self._declared.get(asked["name"])) is None:
            raise AgencyError(f"There is no tool named {asked['name']}.")
        tool, names = declared.tool, declared.parameters
        optional = {each.name for each in tool.signature.parameters if each.is_optional}
        given = {
            names[local]: value
            for local, value in asked["given"].items()
            if local in names and (value is not None or names[local] not in optional)
        }
        checked = tool.check_arguments(given)
        if isinstance(checked, Failure):
            return checked
        return await call_by_name(tool.function, tool.signature, checked.value)


def _declare(name: str, tool: Tool) -> _Declared:
    signature, offered = tool.signature, tool.spec.parameters
    known = {each.name: each for each in signature.offered}
    names: dict[str, str] = {}
    parameters, has_optional = [], False
    for own, described in offered.get("properties", {}).items():
        local, parameter = _identifier(own), known.get(own)
        names[local] = own
        is_optional = parameter.is_optional if parameter else own not in offered.get("required", ())
        if parameter and not isinstance(signature, DescribedSignature):
            spelled = _annotation(parameter.annotation)
        else:
            spelled = _spell(described, offered)
        has_optional |= is_optional
        if parameter and parameter.variadic:
            parameters.append(f"...{local}: {_array_of(spelled)}")
        else:
            parameters.append(f"{local}{'?' * has_optional}: {spelled}")
    result = _annotation(signature.returns)
    return _Declared(tool, names, f"{name}({', '.join(parameters)}): {result}")


def _identifier(name: str) -> str:
    name = _NOT_IN_A_NAME.sub("_", name)
    return name + "_" * (name in _RESERVED)


def _annotation(annotation: Any) -> str:
    try:
        described, is_result = describe_type(annotation)
    except AgencyError:  # It has no JSON form that is known beforehand.
        return "any"
    spelled = _spell(described, described)
    return f"Result<{spelled}>" if is_result else spelled


def _spell(schema: Any, root: Mapping[str, Any], depth: int = 0) -> str:
    """The Agency type for a JSON Schema, with `any` for what it cannot say."""

    def inner(part: Any) -> str:
        return _spell(part, root, depth + 1)

    def union(options: list[str]) -> str:
        return "any" if "any" in options or not options else " | ".join(dict.fromkeys(options))

    match schema:
        case _ if depth > _MOST_DEPTH:
            return "any"
        case {"$ref": str(reference)}:
            return inner(root.get("$defs", {}).get(reference.rpartition("/")[2]))
        case {"const": value}:
            return _literal(value)
        case {"enum": list(values)}:
            return union([_literal(each) for each in values])
        case {"anyOf": list(options)} | {"oneOf": list(options)}:
            return union([_spell(each, root, depth) for each in options])
        case {"type": list(kinds)}:
            return union([_spell({**schema, "type": each}, root, depth) for each in kinds])
        case {"type": "array"}:
            return _array_of(inner(schema.get("items")))
        case {"type": "object", "properties": dict(fields)} if fields:
            required = schema.get("required", ())
            listed = [
                f"{name if name.isidentifier() else _literal(name)}"
                f"{'?' * (name not in required)}: {inner(each)}"
                for name, each in fields.items()
            ]
            return f"{{ {', '.join(listed)} }}"
        case {"type": "object"}:
            return f"Record<string, {inner(schema.get('additionalProperties'))}>"
        case {"type": "integer"}:
            return "number"
        case {"type": str(kind)} if kind in _PRIMITIVES:
            return kind
    return "any"


def _array_of(item: str) -> str:
    return f"({item})[]" if " | " in item else f"{item}[]"


def _literal(value: Any) -> str:
    return "any" if isinstance(value, list | dict) else to_json(value).replace("${", "\\${")
