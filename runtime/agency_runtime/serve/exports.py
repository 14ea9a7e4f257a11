"""What a program offers to clients, and the types of that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from agency_runtime.builds import import_build, modules_of
from agency_runtime.host import Node, exports_of
from agency_runtime.schemas import host_schema, is_function_type, schema
from agency_runtime.values import AgencyError

Json = dict[str, Any]
Program: TypeAlias = "str | PathLike[str] | ModuleType | Node[..., Any] | Sequence[Program]"


@dataclass(frozen=True)
class Export:
    name: str
    node: Node[..., Any]

    @property
    def kind(self) -> str:
        """Either "function" or "node"."""
        return self.node.signature.kind

    @property
    def description(self) -> str:
        return self.node.signature.description

    @cached_property
    def input_schema(self) -> Json:
        parameters = self.node.signature.parameters
        try:
            return host_schema(parameters)
        except AgencyError:  # One of Python's classes has no JSON form.
            return {"type": "object", "properties": {each.name: {} for each in parameters}}

    @cached_property
    def output_schema(self) -> Json:
        try:
            described: Json = _opened(schema(self.node.signature.returns).to_json_schema())
        except AgencyError:
            return {}
        del described["$schema"]
        return described


def find_exports(program: Program) -> dict[str, Export]:
    """By name. Where two files export the same one, each is `FILE.NAME`."""
    namesakes: dict[str, dict[str, Node[..., Any]]] = {}
    for name, node in _entries(program):
        needed = (each for each in node.signature.parameters if not each.is_optional)
        if not any(is_function_type(each.annotation) for each in needed):
            module = node.source.removesuffix(".agency").replace("/", ".")
            namesakes.setdefault(name, {})[f"{module}.{name}"] = node
    exports = (
        Export(name if len(nodes) == 1 else qualified, node)
        for name, nodes in namesakes.items()
        for qualified, node in nodes.items()
    )
    return {each.name: each for each in exports}


def _entries(program: Program) -> Iterator[tuple[str, Node[..., Any]]]:
    if isinstance(program, Node):
        yield program.name, program
    elif isinstance(program, str | PathLike):
        yield from _entries(import_build(Path(program)))
    elif isinstance(program, ModuleType):
        for module in modules_of(program):
            # What a folder imports from elsewhere is exported for its sake, not for clients'.
            is_foreign = getattr(module, "__source__", "").startswith(("../", "pkg::"))
            if module is program or not is_foreign:
                yield from exports_of(module).items()
    elif isinstance(program, Sequence):
        for part in program:
            yield from _entries(part)
    else:
        raise TypeError(f"Give a built folder, a module or nodes to serve, not {program!r}.")


def _opened(described: Any) -> Any:
    """A value may have more fields than its type names."""
    if isinstance(described, list):
        return [_opened(part) for part in described]
    if not isinstance(described, dict):
        return described
    return {
        key: _opened(part)
        for key, part in described.items()
        if not (key == "additionalProperties" and part is False)
    }
