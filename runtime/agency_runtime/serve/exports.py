"""What a program offers to clients, and the types of that."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias, TypeVar

from agency_runtime.builds import import_build, modules_of
from agency_runtime.core.branch import OUTSIDE_A_RUN
from agency_runtime.core.startup import start_modules
from agency_runtime.host import Node, RunFailed
from agency_runtime.host.nodes import exports_of, node
from agency_runtime.schemas.arguments import host_schema, is_function_type, result_schema
from agency_runtime.values import AgencyError

T = TypeVar("T")
Json = dict[str, Any]
Program: TypeAlias = "str | PathLike[str] | ModuleType | Node[..., Any] | Sequence[Program]"


@dataclass
class Export:
    name: str
    node: Node[..., Any]
    _parts: Json = field(default_factory=dict)
    _is_prepared: bool = False

    @property
    def kind(self) -> str:
        """Either "function" or "node"."""
        return self.node.signature.kind

    @property
    def description(self) -> str:
        return self._part("description", lambda: self.node.signature.description, "")

    @property
    def input_schema(self) -> Json:
        parameters = self.node.signature.parameters
        vague: Json = {"type": "object", "properties": {each.name: {} for each in parameters}}
        return self._part("input", lambda: host_schema(parameters), vague)

    @property
    def output_schema(self) -> Json:
        return self._part("output", lambda: result_schema(self.node.signature.returns), {})

    async def prepare(self) -> None:
        """Read a docstring or a `@jsonSchema` that names a variable, which needs a run."""

        async def read_in_a_run() -> None:
            await start_modules(self.node.signature.body.__globals__)
            self._read_all()

        if not self._is_prepared and not self._read_all():
            with suppress(RunFailed):
                await node(read_in_a_run)()
        self._is_prepared = True

    def _read_all(self) -> bool:
        return len([self.description, self.input_schema, self.output_schema]) == len(self._parts)

    def _part(self, name: str, read: Callable[[], T], otherwise: T) -> T:
        try:
            if name not in self._parts:
                self._parts[name] = read()
        except AgencyError as error:
            if str(error) != OUTSIDE_A_RUN:  # One of Python's classes has no JSON form.
                self._parts[name] = otherwise
        part: T = self._parts.get(name, otherwise)
        return part


def find_exports(program: Program) -> dict[str, Export]:
    """By name. Where two files export the same one, each is `FILE.NAME`."""
    namesakes: dict[str, dict[str, Node[..., Any]]] = {}
    for name, entry in _entries(program):
        needed = (each for each in entry.signature.parameters if not each.is_optional)
        if not any(is_function_type(each.annotation) for each in needed):
            module = entry.source.removesuffix(".agency").replace("/", ".")
            namesakes.setdefault(name, {})[f"{module}.{name}"] = entry
    exports = (
        Export(name if len(nodes) == 1 else qualified, entry)
        for name, nodes in namesakes.items()
        for qualified, entry in nodes.items()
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
