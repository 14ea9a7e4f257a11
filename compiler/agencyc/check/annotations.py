"""Working out what written types and effect sets mean."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import assert_never

from agencyc import resolve as r
from agencyc.diagnostics import did_you_mean
from agencyc.syntax import nodes as n

from . import types as t
from .builtin_types import CONSTRUCTORS, BadTypeError, optional_type
from .library import Libraries, value_parameters
from .python_types import PythonTypes
from .reporting import Reporter, counted

_MAX_NESTED_EXPANSIONS = 40


@dataclass(slots=True)
class _Place:
    """Where a type is read. `bound` is None as written, and holds the arguments in an expansion."""

    module: r.Module
    bound: Mapping[str, t.Type] | None = None
    inspected: set[str] = field(default_factory=set)


class Annotations:
    """Evaluates each annotation once, reporting its mistakes and recording its meaning."""

    def __init__(
        self, reporter: Reporter, libraries: Libraries, record: dict[n.Node, t.Type]
    ) -> None:
        self._reporter = reporter
        self._libraries = libraries
        self._record = record
        self.python = PythonTypes(lenient=False)
        self.python_results = PythonTypes(lenient=True)
        self._expansions: dict[tuple[r.Alias, tuple[t.Type, ...]], t.Type] = {}
        self._expanding: list[r.Alias] = []
        self._inlined: set[r.Alias] = set()
        self._grounded: set[r.Alias] = set()

    def written(self, annotation: n.Type, module: r.Module) -> t.Type:
        return self._read(annotation, _Place(module))

    def declare(self, alias: r.Alias) -> None:
        """Evaluate every type in the declaration of `alias`."""
        syntax = alias.syntax
        self._body(alias)
        defaults = [each.default for each in syntax.type_parameters]
        for annotation in (*defaults, *(each.type for each in syntax.value_parameters)):
            if annotation:
                self.written(annotation, alias.module)
        self._check_grounded(alias)

    def _check_grounded(self, alias: r.Alias) -> None:
        chain = {alias}
        current = self._body(alias)
        while isinstance(current, t.Named) and isinstance(other := current.binding, r.Alias):
            if other is alias:
                message = f"the type `{alias.name}` is defined only in terms of itself"
                hint = "a recursive type must pass through an object or an array"
                self._reporter.report(alias.module, alias.syntax.name, None, message, hint)
                self._record[alias.syntax.type] = self._expansions[alias, ()] = t.ANY
            if other in chain or other in self._grounded:
                break
            chain.add(other)
            current = self._body(other)
        else:
            self._grounded |= chain

    def _body(self, alias: r.Alias) -> t.Type:
        """What `alias` stands for, in terms of its own type parameters."""
        place = _Place(alias.module)
        body = self._guarded(alias, place)
        if place.inspected:
            self._inlined.add(alias)
            body = self._record[alias.syntax.type] = t.ANY
        return body

    def _guarded(self, alias: r.Alias, place: _Place) -> t.Type:
        if alias in self._expanding or len(self._expanding) > _MAX_NESTED_EXPANSIONS:
            return t.ANY
        self._expanding.append(alias)
        try:
            return self._read(alias.syntax.type, place)
        finally:
            self._expanding.pop()

    def _expander(self, alias: r.Alias, arguments: tuple[t.Type, ...]) -> Callable[[], t.Type]:
        key = (alias, arguments)

        def expand() -> t.Type:
            found = self._expansions.get(key)
            if found is None:
                if alias in self._expanding:
                    return t.ANY
                place = _Place(alias.module, _bind(alias, arguments) if arguments else None)
                found = self._expansions[key] = self._guarded(alias, place)
            return found

        return expand

    def _read(self, node: n.Type, place: _Place) -> t.Type:
        if place.bound is None and node in self._record:
            return self._record[node]
        try:
            found = self._evaluate(node, place)
        except BadTypeError as problem:
            found = problem.instead
            if place.bound is None:
                hint = problem.hint
                self._reporter.report(place.module, node, problem.code, problem.message, hint)
        if place.bound is None:
            self._record[node] = found
        return found

    def _evaluate(self, node: n.Type, place: _Place) -> t.Type:
        match node:
            case n.NamedType():
                return self._named(node, place)
            case n.LiteralType(value):
                return t.literal(value)
            case n.ArrayType(element):
                return t.Array(self._read(element, place))
            case n.ObjectType(fields):
                return t.Object(tuple(self._field(each, place) for each in fields))
            case n.UnionType(members):
                return t.union(*(self._read(each, place) for each in members))
            case n.IntersectionType(members):
                return _intersection([self._inspect(each, place) for each in members])
            case n.KeyofType(operand):
                return _keyof(self._inspect(operand, place))
            case n.IndexedType(value, index):
                return _indexed(self._inspect(value, place), self._inspect(index, place))
            case n.FunctionType(parameters, result, raises):
                effects = effects_in(raises, place.module, self._reporter) if raises else None
                listed = tuple(self._parameter(each, place) for each in parameters)
                return t.Function(listed, self._read(result, place), effects)
            case _:
                assert_never(node)

    def _inspect(self, node: n.Type, place: _Place) -> t.Type:
        """Read an operand whose structure is needed, noting if a type parameter hides it."""
        found = self._read(node, place)
        place.inspected.update(s.name for s in t.shapes(found) if isinstance(s, t.Variable))
        return found

    def _field(self, syntax: n.TypeField, place: _Place) -> t.Field:
        type = self._read(syntax.type, place)
        if syntax.tags:
            type = t.Tagged(type, syntax.tags, place.module)
        if syntax.optional:
            type = optional_type(type)
        return t.Field(syntax.name.text, type, syntax.optional, syntax)

    def _parameter(self, syntax: n.FunctionTypeParameter, place: _Place) -> t.Parameter:
        type = self._read(syntax.type, place)
        return t.Parameter(
            syntax.name.text if syntax.name else None,
            t.element_of(type) if syntax.variadic else type,
            syntax.optional or syntax.variadic,
            syntax.variadic,
        )

    def _named(self, node: n.NamedType, place: _Place) -> t.Type:
        binding = place.module.bindings.get(node)
        builtin = CONSTRUCTORS.get(binding.name) if isinstance(binding, r.Builtin) else None
        read = self._inspect if builtin and builtin.inspects else self._read
        arguments = [read(each, place) for each in node.arguments]
        values = None if node.values is None else t.Values(node.values, place.module)
        if builtin:
            _check_type_arguments(node, builtin.required, builtin.allowed, builtin=True)
            _check_value_arguments(node, (), 0)
            return builtin.build(*arguments, *[t.ANY] * (builtin.allowed - len(arguments)))
        match binding:
            case r.AliasParameter(name):
                return t.Variable(name) if place.bound is None else place.bound.get(name, t.ANY)
            case r.StdType():
                _check_value_arguments(node, *value_parameters(binding))
                named = self._libraries[binding.module].named(binding, tuple(arguments))
                return replace(named, values=values)
            case r.Alias():
                return self._use(binding, node, arguments, values, place)
            case r.PythonImport(symbol=r.PythonFunction() | r.PythonModule()):
                hint = "from Python, import a class or a type alias"
                raise BadTypeError(f"`{node.name}` is not a type", hint, "AG1006")
            case r.PythonImport():
                _check_value_arguments(node, (), 0)
                return self.python.named(binding, tuple(arguments))
        return t.ANY

    def _use(
        self,
        alias: r.Alias,
        node: n.NamedType,
        given: list[t.Type],
        values: t.Values | None,
        place: _Place,
    ) -> t.Type:
        parameters, takes = alias.syntax.type_parameters, alias.syntax.value_parameters
        _check_type_arguments(node, sum(not each.default for each in parameters), len(parameters))
        names = tuple(each.name.text for each in takes)
        _check_value_arguments(node, names, sum(not each.default for each in takes))
        for value, takes_it in zip(node.values or (), takes, strict=False):
            _check_literal_argument(alias, value, takes_it)
        if parameters and alias.syntax.type not in self._record:
            self._body(alias)
        arguments = tuple(map(t.bounded, given))
        for parameter in parameters[len(given) :]:
            arguments += (self._default(alias, parameter, arguments),)
        if alias in self._inlined:
            inside = _Place(alias.module, _bind(alias, arguments), place.inspected)
            return self._guarded(alias, inside)
        return t.Named(alias.name, alias, self._expander(alias, arguments), arguments, values)

    def _default(
        self, alias: r.Alias, parameter: n.TypeParameter, earlier: tuple[t.Type, ...]
    ) -> t.Type:
        if parameter.default is None or self._expanding.count(alias) > 1:
            return t.ANY
        self._expanding.append(alias)
        try:
            return self._read(parameter.default, _Place(alias.module, _bind(alias, earlier)))
        finally:
            self._expanding.pop()


def _bind(alias: r.Alias, arguments: tuple[t.Type, ...]) -> dict[str, t.Type]:
    names = (each.name.text for each in alias.syntax.type_parameters)
    return dict(zip(names, arguments, strict=False))


def _check_literal_argument(alias: r.Alias, value: n.Expression, parameter: n.Parameter) -> None:
    match value, parameter.type:
        case (
            n.String(given) | n.Number(given) | n.Boolean(given),
            n.NamedType("string" | "number" | "boolean" as wanted),
        ) if (actual := t.show(t.literal(given).base)) != wanted:
            place = f"`{parameter.name.text}` of `{alias.name}`"
            raise BadTypeError(
                f"{place} must be `{wanted}`, but this is `{actual}`", None, "AG2001"
            )


def _intersection(members: list[t.Type]) -> t.Type:
    found = reduce(t.intersect, members)
    if found is t.NEVER and t.NEVER not in members:
        spelt = " & ".join(map(t.show, members))
        hint = "a field that the types share must have compatible types in each"
        raise BadTypeError(f"no value can have the type `{spelt}`", hint)
    return found


def _keyof(operand: t.Type) -> t.Type:
    found = t.keys_of(operand)
    if found is None:
        raise BadTypeError(f"`keyof` needs an object type, not `{t.show(operand)}`")
    return found


def _indexed(value: t.Type, index: t.Type) -> t.Type:
    found = t.index_type(value, index)
    if found is None:
        holder = t.as_object(value)
        known = holder.by_name if holder else {}
        key = next((key for key in t.literal_keys(index) or () if key not in known), "")
        message = f"`{t.show(value)}` has no field `{key}`"
        raise BadTypeError(message, did_you_mean(key, known), "AG2011")
    return found


def _check_type_arguments(
    use: n.NamedType, required: int, allowed: int, *, builtin: bool = False
) -> None:
    name, given = use.name, len(use.arguments)
    if required <= given <= allowed:
        return
    example = f"write it as `{name}<{', '.join(['...'] * (required or allowed))}>`"
    if allowed == 0:
        raise BadTypeError(f"`{name}` is not a generic type", "remove the `<...>`", "AG1010")
    if given == 0:
        raise BadTypeError(f"the generic type `{name}` needs type arguments", example, "AG1007")
    if builtin:
        code, wanted = "AG1008", counted(allowed, "type argument")
    elif given > allowed:
        code, wanted = "AG1011", f"at most {counted(allowed, 'type argument')}"
    else:
        code, wanted = "AG1012", f"at least {counted(required, 'type argument')}"
    raise BadTypeError(f"`{name}` takes {wanted}, but has {given}", example, code)


def _check_value_arguments(use: n.NamedType, names: tuple[str, ...], required: int) -> None:
    name, given = use.name, len(use.values or ())
    if required <= given <= len(names):
        return
    example = f"write it as `{name}({', '.join(names)})`"
    if not names:
        raise BadTypeError(f"`{name}` takes no value arguments", "remove the `(...)`", "AG1002")
    if use.values is None:
        raise BadTypeError(f"`{name}` needs value arguments", example, "AG1004")
    if given > len(names):
        code, wanted = "AG1003", f"at most {counted(len(names), 'value argument')}"
    else:
        code, wanted = "AG1005", f"at least {counted(required, 'value argument')}"
    raise BadTypeError(f"`{name}` takes {wanted}, but has {given}", example, code)


def effects_in(clause: n.EffectSet, module: r.Module, reporter: Reporter) -> frozenset[str] | None:
    """The effects, with the sets among them opened. None stands for every effect."""
    effects: set[str] = set()
    opened: set[r.EffectSetAlias] = set()
    pending = [(clause, module)]
    while pending:
        current, owner = pending.pop()
        if current.anything:
            return None
        for member in current.members:
            match owner.bindings.get(member):
                case None:
                    effects.add(member.text)
                case r.StdEffectSet(effects=listed):
                    effects.update(listed)
                case r.EffectSetAlias() as alias:
                    if alias not in opened:
                        opened.add(alias)
                        pending.append((alias.syntax.effects, alias.module))
                case r.Alias() | r.StdType():
                    message = f"`{member.text}` is a type, not an effect set"
                    hint = f"declare it as `effectSet {member.text} = <...>`"
                    reporter.report(owner, member, "AG3012", message, hint)
                    return None
                case _:
                    return None
    return frozenset(effects)
