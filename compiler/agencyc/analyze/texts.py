"""Which values can stand in an f-string as they are.

Python writes a string as Agency does, and so it does a failure. This follows each value back,
through variables, parameters, results and fields, to where it was made.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cached_property

from agencyc import resolve as r
from agencyc.check import Checked
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from .kinds import LOGICAL, Kind, Kinds, is_optional_chain
from .usage import Usages


class Trust(IntEnum):
    NONE = 0
    CHECKED = 1
    """It came by no `any`, and by no null that the checker overlooks."""
    PROVED = 2
    """It is a string or a failure."""


_Holder = n.Node | r.Variable | Trust | str
"""An expression, what a function or a block returns, a variable, or every field of one name."""

_LLM, _FAILURE, _DIRNAME = r.Builtin("llm"), r.Builtin("failure"), r.Builtin("__dirname")
_LEAVES = frozenset({n.Name, n.Identifier, n.String, n.Number, n.Comment})
_MENTIONS = frozenset({n.Name, n.Member})
_RETURNING = frozenset({n.Function, n.Block, n.Finalize})
_GIVING = _RETURNING | {
    *(n.Call, n.Declaration, n.Assign, n.Entry, n.CompoundAssign, n.Update),
    *(n.For, n.Comprehension, n.Is, n.Match, n.Return),
}
_STORING = frozenset({"add", "fill", "push", "set", "splice", "unshift"})
_MADE = (n.Array, n.Comprehension, n.New, n.Object)
_ALIASED = "*"
"""Stands for what is put, by no field's name, in arrays and objects that were made elsewhere."""


class Texts:
    def __init__(self, module: r.Module, checked: Checked, usages: Usages, kinds: Kinds) -> None:
        self._module, self._bindings = module, module.bindings
        self._checked, self._usages, self._kinds = checked, usages, kinds
        self._trust: dict[_Holder, Trust] = {each: each for each in Trust}

    def trust(self, node: n.Expression) -> Trust:
        """How sure it is that `node` gives a string."""
        if node not in self._trust:
            self._settle(node)
        if self._trust[node] is not Trust.CHECKED:
            return self._trust[node]
        # A helper may put a date in any field, and a date takes `:s` for its own format.
        if self._module.imports_python or not _is_string(self._checked.type_of(node)):
            return Trust.NONE
        if _ALIASED not in self._trust:
            self._settle(_ALIASED)
        return min(Trust.CHECKED, self._trust[_ALIASED])

    @cached_property
    def _flows(self) -> "_Flows":
        return _Flows(self._module, self._checked, self._usages)

    def _settle(self, root: _Holder) -> None:
        """Trust all that leads to `root`, and then take back what its sources do not bear out."""
        takers = defaultdict[_Holder, list[_Holder]](list)
        pending, self._trust[root] = [root], Trust.PROVED
        while pending:
            for source in self._sources(holder := pending.pop()):
                takers[source].append(holder)
                if source not in self._trust:
                    self._trust[source] = Trust.PROVED
                    pending.append(source)
        pending = list(takers)
        while pending:
            given = self._trust[source := pending.pop()]
            for holder in takers.get(source, ()) if given < Trust.PROVED else ():
                trust = Trust.NONE if given is Trust.NONE or self._is_vague(holder) else given
                if trust < self._trust[holder]:
                    self._trust[holder] = trust
                    pending.append(holder)

    def _is_vague(self, holder: _Holder) -> bool:
        if not isinstance(holder, n.Node) or isinstance(holder, n.Function | n.Block | n.Array):
            return False
        type = t.shape(self._checked.expressions.get(holder, t.ANY))
        type = t.shape(t.without_null(type.element if isinstance(type, t.Array) else type))
        # A record's key may be missing, as what is before a `?.` may be, and the type does not say.
        if isinstance(type, t.Record):
            return _may_be_string(type.value)
        is_chain = isinstance(holder, n.Member | n.Slice | n.Call) and is_optional_chain(holder)
        return t.is_vague(type) or (is_chain and _is_string(type))

    def _sources(self, holder: _Holder) -> Sequence[_Holder]:
        if isinstance(holder, r.Variable):
            return self._of_variable(holder)
        if isinstance(holder, n.Function | n.Block | n.Match | str):
            return self._flows.given[holder]
        assert isinstance(holder, n.Node)
        if self._kinds.certain(holder) is Kind.STRING:  # type: ignore[arg-type]
            return ()
        if isinstance(variable := self._bindings.get(holder), r.Variable):
            return [variable]
        match holder:
            case n.Name() if self._bindings.get(holder) == _DIRNAME:
                return ()
            case n.Conditional(_, first, second):
                return [first, second]
            case n.Binary(left, sign, right) | n.CompoundAssign(left, sign, right):
                return [left, right] if sign == "+" or sign in LOGICAL else [Trust.CHECKED]
            case n.Call():
                return self._of_call(holder)
            case n.Member(owner, n.Identifier(name)):
                result = t.shape(self._checked.type_of(owner))
                is_failure = isinstance(result, t.Result) and result.branch == "failure"
                if is_failure and name == "error":
                    variable = self._bindings.get(owner)
                    is_local = isinstance(variable, r.Variable) and variable.scope.parent
                    return () if is_local else [Trust.CHECKED]
                return [Trust.CHECKED, owner, name]
            case n.Index(owner) if not _is_string(self._checked.type_of(holder)):
                return [Trust.CHECKED, owner]
            case n.Slice(inner) | n.Try(inner) | n.Comprehension(inner) | n.Guard(_, inner):
                return [Trust.CHECKED, inner]
            case n.Catch(value, fallback):
                return [Trust.CHECKED, value, fallback]
            case n.Array(items):
                return [Trust.CHECKED, *_values(items)]
            case n.Object(entries):
                return [Trust.CHECKED, *(e.value for e in entries if isinstance(e, n.Spread))]
            case n.Null() | n.Number() | n.Boolean() | n.Unary() | n.Cast(validated=True):
                return [Trust.CHECKED]
        return [Trust.NONE]

    def _of_variable(self, variable: r.Variable) -> Sequence[_Holder]:
        if variable.module is not self._module:
            return [Trust.NONE]
        given = self._flows.given[variable]
        if variable.kind in ("global", "static"):
            # It is null until the module has started, and a `restore` may set it.
            return [Trust.NONE] if self._usages.at_checkpoint else [Trust.CHECKED, *given]
        # A finalizer may be left a draft in place of what a call returns.
        is_open = self._usages.of[variable].may_be_unset or variable.scope.finalize
        return [Trust.NONE] if is_open or not given else given

    def _of_call(self, node: n.Call) -> Sequence[_Holder]:
        callee = self._bindings.get(node.callee)
        given = [*_values(node.arguments), *([node.block] if node.block else [])]
        if callee == _LLM:
            return () if self._checked.llm_output(node) in (None, t.STRING) else [Trust.CHECKED]
        if callee == _FAILURE:
            return ()
        if isinstance(callee, r.Definition):
            return [callee.syntax if callee.module is self._module else Trust.NONE]
        if isinstance(callee, r.StdFunction) and callee.signature.returns is str:
            return [Trust.CHECKED]
        # What else gives a string picks it from somewhere, as `pop` does.
        if _is_string(self._checked.type_of(node)):
            return [Trust.NONE]
        if isinstance(callee, r.StdFunction | r.Builtin):
            return [Trust.CHECKED, *given]
        if callee is None and isinstance(node.callee, n.Member):
            owner = node.callee.value
            is_global = isinstance(self._bindings.get(owner), r.JsGlobal)
            return [Trust.CHECKED, *given, *([] if is_global else [owner])]
        return [Trust.NONE]


class _Flows:
    """What each variable, field name, function and `match` of a module is given."""

    def __init__(self, module: r.Module, checked: Checked, usages: Usages) -> None:
        self._module, self._bindings = module, module.bindings
        self._checked, self._usages = checked, usages
        self.given = defaultdict[_Holder, list[_Holder]](list)
        self._followed: set[n.Node] = set()
        """The blocks, and the mentions of functions, whose arguments are accounted for."""
        self._exports = set(module.exports.values.values())
        pending: list[tuple[n.Node, n.Node]] = [(module.syntax, module.syntax)]
        while pending:
            node, exit = pending.pop()
            if type(node) in _GIVING:
                self._visit(node, exit)
            inner = node if type(node) in _RETURNING else exit
            for child in n.children(node):
                if type(child) not in _LEAVES:
                    pending.append((child, node if type(child) is n.MatchArm else inner))
        for node, binding in self._bindings.items():
            if (
                type(binding) is r.Definition
                and type(node) in _MENTIONS
                and node not in self._followed
            ):
                self._pass(binding.syntax, [Trust.NONE])
        for variables in usages.at_checkpoint.values():
            for variable in variables:
                self.given[variable].append(Trust.NONE)

    def _visit(self, node: n.Node, exit: n.Node) -> None:
        match node:
            case n.Call():
                self._call(node)
            case n.Declaration(target, _, value, validated=validated):
                self._bind(target, [Trust.CHECKED if validated else value or Trust.NONE])
            case n.Assign(target, value):
                self._store(target, [value if self._keeps_type(target, value) else Trust.NONE])
            case n.Entry(n.String() as key, value):
                self._store(key, [value])
            case n.CompoundAssign(target) | n.Update(target):
                self._store(target, [node])
            case n.For(target, second, items) | n.Comprehension(_, target, second, items):
                self._bind(target, [Trust.CHECKED, items])
                self._bind(second, [Trust.CHECKED, items])
            case n.Is(value, pattern):
                self._bind(pattern, [value])
            case n.Match():
                self._match(node)
            case n.Return(value) if not isinstance(value, n.Interrupt):
                self.given[exit].append(value or Trust.NONE)
            case n.Function():
                self._function(node)
            case n.Block() | n.Finalize():
                self.given[node] += [] if _returns(node.body) else [Trust.NONE]
                if isinstance(node, n.Block) and node not in self._followed:
                    self._pass(node, [Trust.NONE])

    def _keeps_type(self, target: n.Expression, value: n.Expression) -> bool:
        """False for a null that may undo a narrowing, and for a string that may leave a gap."""
        given = self._checked.type_of(value)
        if not isinstance(target, n.Member | n.Index | n.Slice):
            return not t.admits_null(given)
        owner = t.shape(self._checked.type_of(target.value))
        if _is_string(given):
            return not isinstance(owner, t.Array)
        return not (t.admits_null(given) or t.is_vague(owner))

    def _put(self, owner: n.Expression, sources: Sequence[_Holder]) -> None:
        """What is put into an array or a record counts for it, and for whatever it may be."""
        self._store(owner, [Trust.CHECKED, *sources])
        type = t.shape(t.without_null(self._checked.type_of(owner)))
        held = type.value if isinstance(type, t.Record) else t.element_of(type)
        if _may_be_string(held) and not self._is_made_here(owner):
            self.given[_ALIASED] += sources

    def _is_made_here(self, owner: n.Expression) -> bool:
        while isinstance(owner, n.Index):
            owner = owner.value
        if isinstance(variable := self._bindings.get(owner), r.Variable):
            return all(isinstance(e, _MADE) for e in self._usages.of[variable].sources)
        return isinstance(owner, n.Member | n.Object)  # A field is followed by its name.

    def _store(self, target: n.Node, sources: Sequence[_Holder]) -> None:
        if isinstance(target, n.Index | n.Slice):
            self._put(target.value, sources)
        elif isinstance(variable := self._bindings.get(target), r.Variable):
            self.given[variable] += sources
        elif isinstance(target, n.Member | n.String):
            name = target.value if isinstance(target, n.String) else target.name.text
            self.given[name] += sources

    def _bind(self, pattern: n.Node | None, sources: Sequence[_Holder]) -> None:
        match pattern:
            case n.NamePattern():
                self._store(pattern, sources)
            case n.ResultPattern(False, inner):
                self._bind(inner, [Trust.PROVED])
            case n.TypePattern(inner):
                self._bind(inner, sources)
            case n.FieldPattern(key, inner):
                # No expression has the type of a record that is taken apart further.
                is_nested = isinstance(inner, n.ObjectPattern)
                self._bind(inner, [*sources, Trust.NONE if is_nested else key])
            case n.Node() if not isinstance(pattern, n.ValuePattern):
                most = Trust.NONE if isinstance(pattern, n.ArrayPattern) else Trust.CHECKED
                for part in n.children(pattern):
                    self._bind(part, [most, *sources])

    def _match(self, node: n.Match) -> None:
        is_total = any(isinstance(a.pattern, n.WildcardPattern) and not a.guard for a in node.arms)
        self.given[node].append(Trust.PROVED if is_total else Trust.CHECKED)
        for arm in node.arms:
            self._bind(arm.pattern, [node.subject])
            match arm.body:
                case [n.ExpressionStatement(value)] if not arm.braced:
                    self.given[node].append(value)
                case body if not _returns(body):
                    self.given[node].append(Trust.NONE)

    def _function(self, node: n.Function) -> None:
        if node.validated or not _returns(node.body):
            self.given[node].append(Trust.CHECKED if node.validated else Trust.NONE)
        for parameter in node.parameters:
            self._store(parameter.name, [parameter.default] if parameter.default else [])
        definition = self._bindings[node.name]
        assert isinstance(definition, r.Definition)
        if node.is_node:
            self._validate(node)
        elif definition in self._exports or definition.is_imported_by_test:
            self._pass(node, [Trust.NONE])

    def _validate(self, function: n.Function) -> None:
        """The runtime checks what a host gives a node, and a model a tool."""
        for each in function.parameters:
            type = self._checked.written(each.type) if each.type else t.ANY
            is_text = type is t.STRING and not (each.optional or each.variadic)
            trust = Trust.PROVED if is_text else Trust.NONE if t.is_vague(type) else Trust.CHECKED
            self._store(each.name, [trust])

    def _pass(self, function: n.Function | n.Block, sources: Sequence[_Holder]) -> None:
        for parameter in function.parameters:
            self._store(parameter.name, sources)

    def _call(self, node: n.Call) -> None:
        callee, values = self._bindings.get(node.callee), _values(node.arguments)
        if isinstance(callee, r.Definition):
            self._followed.add(node.callee)
            self._give(node, callee.syntax, is_whole=True)
            return
        if callee == _LLM:
            self._offer_tools(node)
        owner = node.callee.value if isinstance(node.callee, n.Member) and not callee else None
        match node.callee, values:
            case n.Member(_, n.Identifier(name)), _ if owner and name in _STORING:
                self._put(owner, values)
            case n.Member(n.Name("Object"), n.Identifier("assign")), [target, *others]:
                self._put(target, others)
        items = owner or (values[0] if values and not isinstance(callee, r.Variable) else None)
        for block in (*values, node.block):
            if isinstance(block, n.Block) and items and items is not block:
                self._followed.add(block)
                self._pass(block, [Trust.CHECKED, items])

    def _give(self, call: n.Call, function: n.Function, *, is_whole: bool) -> None:
        positional = [each for each in call.arguments if not isinstance(each, n.NamedArgument)]
        named = {e.name.text: e.value for e in call.arguments if isinstance(e, n.NamedArgument)}
        is_plain = not any(isinstance(each, n.Spread) for each in positional)
        for place, parameter in enumerate(function.parameters):
            is_plain &= not parameter.variadic
            is_filled = call.block and parameter is function.parameters[-1]
            value = positional[place] if place < len(positional) else named.get(parameter.name.text)
            if value or not is_plain or is_filled or (is_whole and not parameter.default):
                is_known = is_plain and not is_filled
                self._store(parameter.name, [value or Trust.CHECKED if is_known else Trust.NONE])

    def _offer_tools(self, call: n.Call) -> None:
        for option in (part for each in call.arguments[1:] for part in (each, *n.children(each))):
            match option:
                case n.NamedArgument(n.Identifier(key), value) | n.Entry(n.String(key), value):
                    for tool in self._items(value) if key == "tools" else ():
                        self._offer(tool)

    def _items(self, array: n.Expression) -> Sequence[n.Node]:
        variable = self._bindings.get(array)
        if isinstance(variable, r.Variable) and variable.kind == "local":
            usage = self._usages.of[variable]
            first = usage.sources[0] if usage.reads == len(usage.sources) == 1 else None
            return first.items if isinstance(first, n.Array) else ()
        return array.items if isinstance(array, n.Array) else ()

    def _offer(self, tool: n.Node) -> None:
        binding = None
        match tool:
            case n.Call(n.Member(function, n.Identifier("partial"))):
                binding, tool = tool, function
        if isinstance(offered := self._bindings.get(tool), r.Definition):
            self._followed.add(tool)
            self._validate(offered.syntax)
            if binding:
                self._give(binding, offered.syntax, is_whole=False)


def _is_string(type: t.Type) -> bool:
    return t.primitive_of(type) is t.STRING


def _may_be_string(type: t.Type) -> bool:
    return any(t.is_vague(each) or _is_string(each) for each in t.shapes(type))


def _values(items: Iterable[n.Argument]) -> list[n.Expression]:
    return [each.value if isinstance(each, n.NamedArgument | n.Spread) else each for each in items]


def _returns(body: Sequence[n.Statement]) -> bool:
    """Whether its last statement is sure to return."""
    code = (each for each in reversed(body) if not isinstance(each, n.Comment | n.Finalize))
    match next(code, None):
        case n.Return(value):
            return not isinstance(value, n.Interrupt)
        case n.If(branches, otherwise):
            return _returns(otherwise or ()) and all(_returns(each.body) for each in branches)
        case n.With(statement):
            return _returns([statement])
        case n.Handle(inner) | n.Destructive(inner) | n.ExpressionStatement(n.Thread(body=inner)):
            return _returns(inner)
    return False
