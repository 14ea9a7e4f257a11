"""What the resolver knows: bindings, scopes and modules.

Everything here is hashed by identity, so that later passes can keep side tables.
"""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from agencyc.syntax import nodes as n

from .python_model import PythonFile

if TYPE_CHECKING:
    from agency_runtime.core import Signature

    from .python_model import PythonModule, PythonSymbol

VariableKind: TypeAlias = Literal["local", "parameter", "binder", "global", "static"]
ScopeKind: TypeAlias = Literal["module", "def", "node", "block", "handler", "callback", "finalize"]

SCOPE_TAGS = ("always", "alwaysUnder")

PACKAGE_PREFIX = "pkg::"
INSTALLED_PREFIX = "py::"
# A submodule becomes an attribute of its package, where Python has uses for any `__name__`.
_TAKEN = re.compile(r"__.+__|_settings|_lines|_prompts")


@dataclass(eq=False, slots=True)
class Variable:
    """One storage place. Declaring a name again in the same scope gives the same variable.

    A `binder` is visible only in its match arm or comprehension, so it may share its name with
    another variable of its scope. `declaration` is the first place that names it, and `statement`
    the `let` or `const` there, if it was one. `writes` counts declarations and assignments.
    """

    name: str
    kind: VariableKind
    scope: Scope = field(repr=False)
    declaration: n.NamePattern | n.Identifier | n.Name = field(repr=False)
    statement: n.Declaration | None = field(default=None, repr=False)
    constant: bool = False
    writes: int = 0
    written_by_inner_scope: bool = False

    @property
    def module(self) -> Module:
        return self.scope.module


@dataclass(eq=False, slots=True)
class Definition:
    """A `def` or a `node` written in Agency."""

    name: str
    syntax: n.Function = field(repr=False)
    module: Module = field(repr=False)
    is_imported_by_test: bool = False

    @property
    def is_node(self) -> bool:
        return self.syntax.is_node

    @property
    def scope(self) -> Scope:
        return self.module.scopes[self.syntax]


@dataclass(eq=False, slots=True)
class Alias:
    """A `type` declaration. `scope` is the module's own unless it is declared inside a body."""

    name: str
    syntax: n.TypeDeclaration = field(repr=False)
    module: Module = field(repr=False)
    scope: Scope = field(repr=False)


@dataclass(eq=False, slots=True)
class AliasParameter:
    """`T` or `min` in `type Box<T>(min: number) = ...`, or `T` in `def first<T>(...)`."""

    name: str
    syntax: n.TypeParameter | n.Parameter = field(repr=False)


@dataclass(eq=False, slots=True)
class EffectSetAlias:
    """An `effectSet` declaration."""

    name: str
    syntax: n.EffectSetDeclaration = field(repr=False)
    module: Module = field(repr=False)


@dataclass(eq=False, slots=True)
class Namespace:
    """`import * as name` of an Agency or `std::` module."""

    name: str
    target: Module | StdModule = field(repr=False)


@dataclass(eq=False, slots=True)
class PythonImport:
    """The attribute `attribute` of a Python module, or the module itself if that is None.

    `source` is a file of the program, or the absolute name of an installed module. `symbol` is
    what the module's text tells about it.
    """

    name: str
    source: PythonFile | str
    attribute: str | None
    marker: Literal["safe", "idempotent", "destructive"] | None = None
    symbol: PythonSymbol = field(default=None, repr=False)


@dataclass(eq=False, slots=True)
class StdFunction:
    """A function of the standard library. Those of `std::index` are the prelude."""

    name: str
    module: StdModule = field(repr=False)
    python_name: str
    signature: Signature = field(repr=False)
    value: Any = field(repr=False)


@dataclass(eq=False, slots=True)
class StdType:
    """A type of the standard library. `value` is the Python annotation."""

    name: str
    module: StdModule = field(repr=False)
    python_name: str
    value: Any = field(repr=False)


@dataclass(eq=False, slots=True)
class StdEffectSet:
    name: str
    module: StdModule = field(repr=False)
    effects: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Builtin:
    """A value or a type that is part of the language, such as `llm`, `fork` or `Result`."""

    name: str


@dataclass(frozen=True, slots=True)
class JsGlobal:
    """A JavaScript global that the runtime provides, such as `Math` or `parseInt`."""

    name: str


@dataclass(frozen=True, slots=True)
class Undefined:
    """A name that means nothing. It has been reported, but a directive may silence that."""

    name: str


Binding: TypeAlias = (
    Variable
    | Definition
    | Alias
    | AliasParameter
    | EffectSetAlias
    | Namespace
    | PythonImport
    | StdFunction
    | StdType
    | StdEffectSet
    | Builtin
    | JsGlobal
    | Undefined
)


@dataclass(eq=False, slots=True)
class Scope:
    """Code with variables of its own: what becomes one Python function.

    `reads` and `writes` hold the locals of enclosing scopes that this scope itself uses. `free`
    holds every value from outside that it or a scope inside it names. All three are ordered sets.
    """

    kind: ScopeKind
    syntax: n.Module | n.Function | n.Block | n.Finalize | n.Comprehension = field(repr=False)
    module: Module = field(repr=False)
    parent: Scope | None = field(repr=False)
    variables: list[Variable] = field(default_factory=list)
    children: list[Scope] = field(default_factory=list, repr=False)
    reads: dict[Variable, None] = field(default_factory=dict, repr=False)
    writes: dict[Variable, None] = field(default_factory=dict, repr=False)
    free: dict[Binding, None] = field(default_factory=dict, repr=False)
    finalize: n.Finalize | None = field(default=None, repr=False)
    saves_draft: bool = False


@dataclass(eq=False, slots=True)
class NameTable:
    """Values and types have separate names. Effect sets count as types."""

    values: dict[str, Binding] = field(default_factory=dict)
    types: dict[str, Binding] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self.values or name in self.types

    def __iter__(self) -> Iterator[str]:
        return iter(self.values | self.types)


@dataclass(eq=False, slots=True)
class StdModule:
    """`std::name`. `effects` maps each effect that it declares to its payload's annotation.

    `unavailable` gives the reason for each of `agency-lang`'s names that it leaves out.
    """

    name: str
    python_module: str
    exports: NameTable = field(default_factory=NameTable, repr=False)
    test_only: NameTable = field(default_factory=NameTable, repr=False)
    effects: Mapping[str, Any] = field(default_factory=dict, repr=False)
    unavailable: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(eq=False, slots=True)
class StartUp:
    """One top-level statement that runs. `statement` may be a `With` around the declaration.

    In an import cycle, `after` lists the statics that it needs, directly or through calls.
    """

    statement: n.Statement = field(repr=False)
    variables: tuple[Variable, ...]
    after: tuple[Variable, ...] = ()


@dataclass(eq=False, slots=True, repr=False)
class Module:
    """One resolved source file.

    `path` is from the build root, as in `support/triage.agency`; diagnostics use it. `name` is the
    Python module's, from the root package: `support.triage`.
    """

    path: str
    name: str
    syntax: n.Module
    bindings: dict[n.Node, Binding] = field(default_factory=dict)
    scopes: dict[n.Node, Scope] = field(default_factory=dict)
    declared: NameTable = field(default_factory=NameTable)
    imported: NameTable = field(default_factory=NameTable)
    exports: NameTable = field(default_factory=NameTable)
    aliases: list[Alias] = field(default_factory=list)
    effects: list[n.EffectDeclaration] = field(default_factory=list)
    interrupts: list[n.Interrupt] = field(default_factory=list)
    targets: dict[n.Import | n.ReExport, Module | StdModule | PythonModule] = field(
        default_factory=dict
    )
    """What each import points at, unless that is missing or unreadable."""
    dependencies: list[Module] = field(default_factory=list)
    std_modules: list[StdModule] = field(default_factory=list)
    python_files: list[PythonFile] = field(default_factory=list)
    python_members: dict[n.Node, PythonSymbol] = field(default_factory=dict)
    """What `module.name` is, for a Python module that is imported whole."""
    cycle: frozenset[Module] = frozenset()
    statics: list[StartUp] = field(default_factory=list)
    top_level: list[StartUp] = field(default_factory=list)
    needs_start_up: bool = False
    damage_in_reach: frozenset[n.Damage] = frozenset()
    """That of its own text, and of each module that it leads to."""

    def __repr__(self) -> str:
        return f"Module({self.path!r})"

    @property
    def scope(self) -> Scope:
        """The scope of top-level code, whose variables are the globals and statics."""
        return self.scopes[self.syntax]

    @property
    def imports_python(self) -> bool:
        return any(isinstance(each, PythonImport) for each in self.imported.values.values())

    @property
    def pinned_fields(self) -> list[tuple[str, str, str]]:
        """The effect, field and tag for each name in an `@always` or `@alwaysUnder`."""
        return [
            (effect.name.text, argument.text, tag.name.text)
            for effect in self.effects
            for tag in effect.tags
            for argument in tag.arguments
            if tag.name.text in SCOPE_TAGS and isinstance(argument, n.Name)
        ]

    @property
    def python_symbols(self) -> list[PythonSymbol]:
        """All that it takes from Python modules, to use or to pass on."""
        named = (*self.imported.values.values(), *self.exports.values.values())
        imported = [each.symbol for each in named if isinstance(each, PythonImport)]
        return [*imported, *self.python_members.values()]

    @property
    def start_up_dependencies(self) -> list[Module]:
        """The imported modules that have something for the start of a run, or lead to one."""
        return [other for other in self.dependencies if other.needs_start_up]

    def import_name(self, target: Module | StdModule | PythonFile | str) -> str:
        """What this module's Python writes after `from` to import from `target`."""
        match target:
            case str():
                return target
            case StdModule():
                return target.python_module
            case _:
                return relative_import(self.name, target.name)


@dataclass(eq=False, slots=True)
class Program:
    """Every module that the entry files reach, each after those it imports, cycles aside."""

    modules: dict[str, Module]
    python_files: dict[str, PythonFile]
    prelude: StdModule

    @property
    def shareable_files(self) -> list[PythonFile]:
        """The helpers that have code, and whose module can be the application's own."""
        files = [file for _, file in sorted(self.python_files.items())]
        return [file for file in files if file.text.strip() and not self.holds_modules(file)]

    def holds_modules(self, file: PythonFile) -> bool:
        """Whether `file` is the `__init__.py` of a package that has generated modules."""
        prefix = f"{file.name}.".lstrip(".")
        return file.is_package and any(m.name.startswith(prefix) for m in self.modules.values())


def module_name(path: str, exists: Callable[[str], bool]) -> str:
    """The dotted name, within the root package, of the file at `path`.

    An `.agency` file keeps its name. A Python file or a folder of the same name gives way.
    """
    *folders, filename = path.split("/")
    stem, _, extension = filename.rpartition(".")
    parts = []
    for depth, folder in enumerate(folders, 1):
        shadowed = folder != ".." and exists("/".join(folders[:depth]) + ".agency")
        parts.append(_identifier(folder) + ("_dir" if shadowed else ""))
    if filename != "__init__.py":
        shadowed = extension == "py" and exists(path.removesuffix(".py") + ".agency")
        parts.append(_identifier(stem) + ("_py" if shadowed else ""))
    return ".".join(parts)


def relative_import(importer: str, target: str) -> str:
    """The relative name by which the module `importer` reaches the module `target`."""
    package = importer.split(".")[:-1]
    parts = target.split(".")
    shared = 0
    while shared < min(len(package), len(parts) - 1) and package[shared] == parts[shared]:
        shared += 1
    return "." * (len(package) - shared + 1) + ".".join(parts[shared:])


def _identifier(part: str) -> str:
    if part == "..":
        return "_parent"
    if part.startswith(PACKAGE_PREFIX):
        part = "_pkg_" + part.removeprefix(PACKAGE_PREFIX)
    # Python normalizes the names in an import statement, so the file must be named likewise.
    name = re.sub(r"\W", "_", unicodedata.normalize("NFKC", part))
    if not name.isidentifier():
        name = "_" + "".join(letter if f"_{letter}".isidentifier() else "_" for letter in name)
    return name + "_" if keyword.iskeyword(name) or _TAKEN.fullmatch(name) else name
