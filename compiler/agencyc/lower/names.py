"""Choosing Python names. The author's name is kept unless Python cannot use it."""

import keyword
import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from functools import lru_cache

from agency_runtime.methods.table import snake_case
from agencyc import resolve as r
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import python as py

BUILTINS = frozenset({"bool", "dict", "float", "int", "isinstance", "len", "list", "range", "str"})
"""The built-ins that generated code names. A variable gives way to them, a definition does not."""

TopLevel = r.Definition | r.Alias | r.Variable

PURE_LIBRARY = "agency_std.pure"


def is_plain(name: str) -> bool:
    """Whether Python reads `name` as exactly that identifier, even inside a class."""
    return spell(name) == name


@lru_cache(maxsize=4096)
def spell(name: str) -> str:
    """The identifier nearest to `name`. Python compares identifiers in NFKC form."""
    if not (name.isascii() and name.isidentifier()):
        letters = unicodedata.normalize("NFKC", name)
        name = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in letters)
        name = name if name.isidentifier() else f"_{name}"
    if name.startswith("__"):
        name = f"_{name.strip('_')}_" if name.strip("_") else "_"
    return f"{name}_" if keyword.iskeyword(name) else name


def unused(name: str, *taken: Container[str]) -> str:
    """`name`, or else the first of `name_`, `name_2`, ... that is in none of `taken`."""
    candidate, number = name, 1
    while any(candidate in names for names in taken):
        bare = number == 1 and not name.endswith("_")
        candidate = f"{name}_" if bare else f"{name.rstrip('_')}_{max(number, 2)}"
        number += 1
    return candidate


def _spell_all(names: Iterable[str], *avoided: Container[str]) -> list[str]:
    """Distinct identifiers for `names`. Those that need no change have the first claim.

    A name that has to change also keeps clear of `avoided`.
    """
    listed = list(names)
    chosen: dict[int, str] = {}
    taken: set[str] = set()
    for position, name in enumerate(listed):
        if is_plain(name) and name not in taken:
            chosen[position] = name
            taken.add(name)
    for position, name in enumerate(listed):
        if position not in chosen:
            chosen[position] = unused(spell(name), taken, *avoided)
            taken.add(chosen[position])
    return [chosen[position] for position in range(len(listed))]


@lru_cache(maxsize=4096)
def pascal_case(text: str) -> str:
    """`support_ticket` as `SupportTicket`, for naming a type after its place."""
    return "".join(word[:1].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", text))


def word_for(node: n.Node | None) -> str:
    """The author's word for what an expression gives, such as `status` for `order.status`."""
    match node:
        case n.Name(text) | n.NamePattern(text) | n.Member(_, n.Identifier(text)):
            return text
        case n.Call(inner) | n.Index(inner) | n.Try(inner):
            return word_for(inner)
    return ""


def name_for(node: n.Node, type: t.Type) -> str:
    """A name for a value that the author gave none: its type's, or else after where it is from."""
    if isinstance(type, t.Named) and type.binding:
        return snake_case(type.binding.name).lstrip("_")
    word = word_for(node) or "matched"
    return (
        word
        if isinstance(node, n.Member)
        else f"{word}_{'result' if isinstance(node, n.Call) else 'item'}"
    )


def block_names(module: r.Module) -> dict[n.Node, list[str]]:
    """Names for each block that say what it is for, the best first."""
    names: dict[n.Node, list[str]] = {}
    has_blocks = any(isinstance(each, n.Block) for each in module.scopes)
    pending: list[tuple[n.Node, str, str]] = [(module.syntax, "", "")] * has_blocks
    while pending:
        node, user, target = pending.pop()
        match node:
            case n.Declaration(place) | n.Assign(place):
                user, target = "", word_for(place)
            case n.NamedArgument(n.Identifier(key)) | n.Entry(n.String(key)):
                user, target = "", key
            case n.Call(n.Name("callback"), (n.String(event), *_)):
                user, target = "callback", event
            case n.Call(callee):
                user = snake_case(word_for(callee))
            case n.Guard():
                user = "guard"
            case n.Handle(body):
                user, target = "handle", topic(body)
            case n.Block():
                names[node] = _names_of_block(node, user, target)
                user = target = ""
            case n.Return() | n.ExpressionStatement():
                user = ""
        pending += [
            (child, user, target)
            for child in n.children(node)
            if n.children(child) or type(child) is n.Block
        ]
    return names


def _names_of_block(node: n.Block, user: str, target: str) -> list[str]:
    item = node.parameters[-1].name.text if node.parameters else ""
    if user == "callback" and target.startswith("on"):
        return [snake_case(target)]
    if not user:
        return [f"{each}_block" for each in (target, topic(node.body)) if each] or ["block"]
    return [f"{user}_{each}" for each in (item, target, topic(node.body), "body") if each]


def topic(body: Sequence[n.Statement]) -> str:
    """The author's word for the last thing that some statements call or keep."""
    for statement in reversed(body):
        match statement:
            case n.Declaration(named) | n.Assign(named) | n.Return(named):
                word = word_for(named)
            case n.ExpressionStatement(n.Interrupt(effect)) if effect != "unknown":
                word = effect.rpartition(":")[2]
            case n.With(inner):
                word = topic([inner])
            case n.Seq(inside):
                word = topic(inside)
            case n.ExpressionStatement(value):
                word = word_for(value)
            case _:
                continue
        if word:
            return snake_case(word)
    return ""


class PublicNames:
    """The names of a module that other modules use. They depend on its declarations alone."""

    def __init__(self, module: r.Module) -> None:
        definitions = module.declared.values.values()
        bindings: list[TopLevel] = [
            *(binding for binding in definitions if isinstance(binding, r.Definition)),
            *sorted(module.aliases, key=lambda alias: alias.scope is not module.scope),
            *(variable for variable in module.scope.variables if variable.kind != "binder"),
        ]
        names = _spell_all(binding.name for binding in bindings)
        self.of: dict[TopLevel, str] = dict(zip(bindings, names, strict=True))
        self.taken = frozenset(names)
        self.types = frozenset(self.of[alias] for alias in module.aliases)
        self._parameters: dict[r.Scope, list[str]] = {}
        self._renamed = {name for binding, name in self.of.items() if name != binding.name}

    def parameters(self, scope: r.Scope) -> list[str]:
        """The Python names of a function's parameters, which callers write as keywords."""
        if scope not in self._parameters:
            self._parameters[scope] = self._name_parameters(scope)
        return self._parameters[scope]

    def _name_parameters(self, scope: r.Scope) -> list[str]:
        listed = [each.name for each in scope.variables if each.kind == "parameter"]
        in_sight = {self.of.get(each) for each in scope.free if isinstance(each, TopLevel)}
        usable = [
            unused(name, self.taken, BUILTINS, listed)
            if self.is_reserved(name) or name in in_sight
            else name
            for name in listed
        ]
        return _spell_all(usable, self.taken)

    def is_reserved(self, name: str) -> bool:
        """Whether a variable called `name` would hide what it does not hide in Agency."""
        return name in BUILTINS or name in self.types or name in self._renamed


class Names:
    """Hands out the other names of one module: variables, imports and temporaries."""

    def __init__(self, module: r.Module) -> None:
        self.public = PublicNames(module)
        self._others = {module: self.public}
        scopes = module.scopes.values()
        parameters = (each for alias in module.aliases for each in alias.syntax.value_parameters)
        self._spelt = {variable.name for scope in scopes for variable in scope.variables}
        self._spelt.update(spell(parameter.name.text) for parameter in parameters)
        self._module_level = {*self.public.taken, "next"}
        self._anywhere: set[str] = set()
        self._in_function: set[str] = set()
        self._counts: dict[str, int] = {}
        for scope in scopes:
            self._spelt.update(self.public.parameters(scope))

    def in_module(self, module: r.Module) -> PublicNames:
        if module not in self._others:
            self._others[module] = PublicNames(module)
        return self._others[module]

    def module_level(self, name: str) -> str:
        """A new name that no variable of any function hides."""
        taken = (self._module_level, self._spelt, self._anywhere, BUILTINS)
        chosen = unused(spell(name), *taken)
        self._module_level.add(chosen)
        return chosen

    def is_hidden(self, builtin: str) -> bool:
        """Whether the author's names hide a built-in. `next` is too good a name to give way."""
        return builtin in self.public.taken or (builtin in self._spelt and builtin not in BUILTINS)

    def start_function(self) -> None:
        """Free the temporaries of the last top-level function."""
        self._in_function, self._counts = set(), {}

    def temporary(self, hint: str, *others: str) -> str:
        """A name that nothing else has in the current top-level function."""
        taken = (self._in_function, self._module_level, self._spelt, BUILTINS)
        free = (each for each in others if not any(each in names for names in taken))
        hint = spell(next(free, hint) if any(hint in names for names in taken) else hint)
        while True:
            count = self._counts[hint] = self._counts.get(hint, 0) + 1
            name = hint if count == 1 else f"{hint.rstrip('_')}_{count}"
            if not any(name in names for names in taken):
                self._in_function.add(name)
                self._anywhere.add(name)
                return name

    def variable(self, name: str, hidden: Container[str]) -> str:
        """The name of a variable, given the names that it must not hide."""
        if is_plain(name) and name not in hidden and not self.public.is_reserved(name):
            return name
        return self.temporary(f"{name}_" if name in BUILTINS else name)


class Imports:
    """Gives each imported thing a name on its first use. An import gives way to the author."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._bound: dict[tuple[str | None, str], py.Name] = {}
        self.entries: dict[str | None, list[py.Entry]] = defaultdict(list)
        self._sources: dict[str, set[str]] = defaultdict(set)
        self.kept = {"annotations"}

    def name(self, module: str | None, name: str, preferred: str = "") -> py.Name:
        """`from module import name`, or with no module `import name`."""
        if (module, name) not in self._bound:
            self._add(module, name, preferred or name)
        return self._bound[module, name]

    def library(self, module: str, name: str) -> py.Name:
        """A library function. Of its two forms, the one that is used second says which it is."""
        is_second = bool(self._sources[name] - {module})
        self._sources[name].add(module)
        suffix = "sync" if module == PURE_LIBRARY else "async"
        is_twin = is_second and PURE_LIBRARY in self._sources[name]
        return self.name(module, name, f"{name.rstrip('_')}_{suffix}" if is_twin else name)

    def pass_on(self, module: str, name: str, preferred: str) -> str:
        """Import something for other modules to use, and give its name here."""
        alias = self._add(module, name, preferred)
        self.kept.add(alias)
        return alias

    def _add(self, module: str | None, name: str, preferred: str) -> str:
        alias = self._names.module_level(preferred)
        self.entries[module].append((name, alias))
        self._bound.setdefault((module, name), py.Name(alias))
        return alias

    def module(self, dotted: str, preferred: str = "") -> py.Name:
        """A module itself, by its absolute or relative name."""
        path = dotted.lstrip(".")
        parent, _, last = path.rpartition(".")
        return self.name(dotted[: len(dotted) - len(path)] + parent or None, last, preferred)

    def builtin(self, name: str) -> py.Name:
        if self._names.is_hidden(name):
            return self.name("builtins", name)
        return py.Name(name)

    def postpone_annotations(self) -> None:
        self.entries["__future__"] = [("annotations", "annotations")]
