"""Where each statement and call may stand: the errors that need names, but no types."""

from collections.abc import Callable
from typing import Any, NamedTuple

from agencyc.syntax import nodes as n

from . import signatures, top_level
from .declarations import unwrapped
from .model import (
    Builtin,
    Definition,
    Module,
    Scope,
    StdFunction,
    Undefined,
    Variable,
)
from .operands import Operands
from .report import Report
from .vocabulary import TYPE_TAGS

_CONSTRUCTS: dict[type[n.Node], str] = {
    n.If: "an `if`",
    n.While: "a loop",
    n.For: "a loop",
    n.MatchArm: "a match arm",
    n.Handle: "a `handle` block",
    n.Thread: "a thread block",
    n.Parallel: "a `parallel` block",
    n.Seq: "a `seq` block",
    n.Destructive: "a `destructive` block",
}
_PATH_CHANGES = {*_CONSTRUCTS, n.Function, n.Block, n.Finalize, n.Comprehension}


class _Place(NamedTuple):
    """What surrounds a piece of code. `arms` pairs each enclosing `parallel` with its arm."""

    scope: Scope
    function: n.Function | None = None
    construct: str | None = None
    in_loop: bool = False
    in_finalize: bool = False
    arms: tuple[tuple[n.Parallel, n.Statement], ...] = ()


def check_rules(module: Module, report: Report) -> None:
    """Report misplaced code, and note the scopes that save a draft."""
    rules = _Rules(module, report)
    for statement in module.syntax.body:
        top_level.check_statement(statement, module, report)
        rules.visit(statement, _Place(module.scope))


class _Rules:
    def __init__(self, module: Module, report: Report) -> None:
        self.module = module
        self.bindings = module.bindings
        self.report = report
        self.transfers: set[n.Call] = set()
        self.operands = Operands(module, report)

    def visit(self, node: n.Node, place: _Place) -> None:
        if rule := _RULES.get(type(node)):
            rule(self, node, place)
        if type(node) not in _PATH_CHANGES:
            for child in n.children(node):
                self.visit(child, place)
            return
        inner = self.inside(node, place)
        for child in n.children(node):
            if isinstance(node, n.Parallel) and isinstance(child, n.Statement):
                self.visit(child, inner._replace(arms=(*place.arms, (node, child))))
            elif isinstance(node, n.Comprehension) and child is node.iterable:
                self.visit(child, place)
            else:
                self.visit(child, inner)

    def inside(self, node: n.Node, place: _Place) -> _Place:
        if scope := self.module.scopes.get(node):
            function = node if isinstance(node, n.Function) else place.function
            in_finalize = place.in_finalize or scope.kind == "finalize"
            return _Place(scope, function, in_finalize=in_finalize, arms=place.arms)
        in_loop = isinstance(node, n.While | n.For) or place.in_loop
        return place._replace(
            construct=_CONSTRUCTS.get(type(node), place.construct),
            in_loop=in_loop and not isinstance(node, n.Parallel),
        )

    def name(self, node: n.Name, place: _Place) -> None:
        match self.bindings.get(node):
            case StdFunction(name="saveDraft"):
                place.scope.saves_draft = True
            case Variable(kind="local") as variable if place.arms:
                self.refuse_sibling_variable(node, variable, place)
            case Variable() | Definition():
                pass
            case _:
                self.operands.name(node)

    def member(self, node: n.Member, _place: _Place) -> None:
        self.operands.member(node)

    def binary(self, node: n.Binary, _place: _Place) -> None:
        self.operands.binary(node)

    def new(self, node: n.New, _place: _Place) -> None:
        signatures.check_repeated_names(node, self.report)
        self.operands.new(node)

    def guard(self, node: n.Guard, _place: _Place) -> None:
        signatures.check_repeated_names(node, self.report)

    def block(self, node: n.Block, _place: _Place) -> None:
        signatures.check_defaults(node, self.module, self.report)

    def assignment(self, node: n.Assign | n.CompoundAssign | n.Update, place: _Place) -> None:
        if not isinstance(node.target, n.Name):
            return
        name = node.target.text
        match self.bindings[node.target]:
            case Variable(kind="static"):
                code = "AG7004" if place.scope.parent is None else "AG4005"
                hint = "for a value that changes, use a global: `let` without `static`"
                self.report.error(
                    node.target, f"the static `{name}` cannot change", code, hint=hint
                )
            case Variable(constant=True, declaration=first):
                message = f"cannot reassign the constant `{name}`"
                hint = "only a `let` variable can be assigned again"
                self.report.error(node.target, message, "AG4005", hint=hint, first=first)
            case Variable() | Undefined():
                pass
            case _:
                hint = f"to make a variable of that name, write `let {name} = ...`"
                self.report.error(node.target, f"`{name}` is not a variable", hint=hint)

    def declaration(self, node: n.Declaration, _place: _Place) -> None:
        self.warn_of_type_tags(node)
        for part in n.walk(node.value.pattern) if isinstance(node.value, n.Is) else ():
            if isinstance(part, n.NamePattern):
                message = f"`{part.text}` cannot be bound here, as the pattern may not fit"
                self.report.error(part, message, hint="write `_`, or test the pattern in an `if`")

    def call(self, node: n.Call, place: _Place) -> None:
        is_llm = self.bindings.get(node.callee) == Builtin("llm")
        signatures.check_argument_order(node, self.report, takes_options=is_llm)
        signatures.check_repeated_names(node, self.report)
        self.operands.call(node)
        callee = self.bindings.get(node.callee)
        match callee:
            case Definition(is_node=True, name=name) if node not in self.transfers:
                hint = f"go to it with `goto {name}(...)`, or make it a `def`"
                self.report.error(node, f"the node `{name}` cannot be called", hint=hint)
            case StdFunction(name="saveDraft") if place.in_finalize:
                message = "`saveDraft` has no effect inside `finalize`"
                self.report.error(node, message, "AG6034", hint="return the value instead")

    def return_value(self, node: n.Return, place: _Place) -> None:
        if isinstance(node.value, n.Call) and self.is_node(node.value.callee):
            self.transfer(node.value, place)

    def goto(self, node: n.Goto, place: _Place) -> None:
        callee = node.call.callee
        if self.is_node(callee):
            self.transfer(node.call, place)
        elif not isinstance(self.bindings.get(callee), Undefined):
            self.report.error(callee, "`goto` needs a node", hint="call a function without `goto`")

    def is_node(self, callee: n.Expression) -> bool:
        binding = self.bindings.get(callee)
        return isinstance(binding, Definition) and binding.is_node

    def transfer(self, call: n.Call, place: _Place) -> None:
        self.transfers.add(call)
        if place.function is not None and not place.function.is_node:
            hint = "return a value from the `def`, and let the node that calls it `goto`"
            self.report.error(call, "only a node can go to another node", hint=hint)

    def loop_exit(self, node: n.Break | n.Continue, place: _Place) -> None:
        if not place.in_loop:
            keyword = "break" if isinstance(node, n.Break) else "continue"
            hint = "to leave a block, use `return`" if place.scope.kind == "block" else None
            self.report.error(node, f"`{keyword}` is outside a loop", hint=hint)

    def thread(self, node: n.Thread, _place: _Place) -> None:
        signatures.check_thread_options(node, self.report)

    def function(self, node: n.Function, _place: _Place) -> None:
        self.warn_of_type_tags(node)
        signatures.check_defaults(node, self.module, self.report)
        signatures.check_function(node, self.module, self.report)

    def warn_of_type_tags(self, node: n.Declaration | n.Function) -> None:
        for tag in (each for each in node.tags if each.name.text in TYPE_TAGS):
            message = f"`@{tag.name.text}` has no effect here: it belongs on a type or a field"
            self.report.warning(tag, message)

    def type_declaration(self, node: n.TypeDeclaration, _place: _Place) -> None:
        signatures.check_type_declaration(node, self.module, self.report)

    def named_type(self, node: n.NamedType, _place: _Place) -> None:
        for value in node.values or ():
            signatures.check_value_argument(node.name, value, self.module, self.report)

    def finalize(self, node: n.Finalize, place: _Place) -> None:
        scope = place.scope
        if scope.kind == "node":
            hint = "put it in a `def` or a `guard` block"
            self.report.error(node, "a node cannot have a `finalize`", "AG6035", hint=hint)
        elif place.construct or scope.kind == "finalize":
            message = f"`finalize` cannot go inside {place.construct or 'another `finalize`'}"
            hint = "it is always active, so put it directly in the function or block"
            self.report.error(node, message, "AG6033", hint=hint)
        elif scope.finalize is not node:
            message = "a function or block can have only one `finalize`"
            self.report.error(node, message, "AG6032", first=scope.finalize)
        for variable in scope.variables if node.draft else ():
            if node.draft and variable.name == node.draft.name.text:
                message = f"`{variable.name}` is already a variable here; pick another name"
                self.report.error(node.draft, message, "AG6037", first=variable.declaration)

    def parallel(self, node: n.Parallel, _place: _Place) -> None:
        for arm in map(unwrapped, node.body):
            match arm:
                case n.Comment() | n.Declaration() | n.Seq() | n.Parallel() | n.Destructive():
                    pass
                case n.ExpressionStatement(n.Call() | n.Thread()):
                    pass
                case _:
                    message = "an arm of `parallel` must be a call, a `let`, a `const` or a `seq`"
                    self.report.error(arm, message, hint="wrap other code in `seq { ... }`")

    def destructive(self, node: n.Destructive, place: _Place) -> None:
        if place.arms:
            hint = "move it into a `def`, and call that from the arm"
            self.report.error(node, "`destructive` cannot go inside `parallel`", hint=hint)

    def refuse_sibling_variable(self, node: n.Name, variable: Variable, place: _Place) -> None:
        declaration = variable.declaration
        for parallel, arm in reversed(place.arms):
            if _contains(arm, declaration):
                return
            if _contains(parallel, declaration):
                message = f"`{node.text}` belongs to another arm, which runs at the same time"
                hint = "put both steps in one `seq { ... }`, or use it after the `parallel` block"
                self.report.error(node, message, hint=hint, first=declaration)
                return


def _contains(outer: n.Node, inner: n.Node) -> bool:
    return outer.span[:2] <= inner.span[:2] < outer.span[2:]


_RULES: dict[type[n.Node], Callable[[_Rules, Any, _Place], None]] = {
    n.Assign: _Rules.assignment,
    n.Binary: _Rules.binary,
    n.Block: _Rules.block,
    n.Break: _Rules.loop_exit,
    n.Call: _Rules.call,
    n.CompoundAssign: _Rules.assignment,
    n.Continue: _Rules.loop_exit,
    n.Declaration: _Rules.declaration,
    n.Destructive: _Rules.destructive,
    n.Finalize: _Rules.finalize,
    n.Function: _Rules.function,
    n.Goto: _Rules.goto,
    n.Guard: _Rules.guard,
    n.Member: _Rules.member,
    n.Name: _Rules.name,
    n.NamedType: _Rules.named_type,
    n.New: _Rules.new,
    n.Parallel: _Rules.parallel,
    n.Return: _Rules.return_value,
    n.Thread: _Rules.thread,
    n.TypeDeclaration: _Rules.type_declaration,
    n.Update: _Rules.assignment,
}
