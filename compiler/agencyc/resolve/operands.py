"""Which names are values, and what the JavaScript globals offer. No directive silences these."""

from agency_runtime.methods import lookup, members
from agencyc.diagnostics import did_you_mean
from agencyc.syntax import nodes as n

from .model import Builtin, EffectSetAlias, JsGlobal, Module, Namespace, StdEffectSet
from .report import Report
from .vocabulary import BUILTIN_VALUES

_ONLY_CALLED = frozenset({"checkpoint", "fork", "llm", "race", "restore"})


class Operands:
    """Each method takes a node before those inside it."""

    def __init__(self, module: Module, report: Report) -> None:
        self._bindings = module.bindings
        self._report = report
        self._not_evaluated: set[n.Node] = set()

    def name(self, node: n.Name | n.Member) -> None:
        if node in self._not_evaluated:
            return
        match self._bindings.get(node):
            case Builtin(name) if name in _ONLY_CALLED:
                hint = f"wrap the call in a block, as in `\\x -> {name}(x)`"
                self._report.error(node, f"`{name}` can only be called", hint=hint)
            case Builtin(name) if name in BUILTIN_VALUES:
                pass
            case JsGlobal(name) if lookup("global", name):
                pass
            case (
                Builtin(name)
                | JsGlobal(name)
                | Namespace(name)
                | EffectSetAlias(name)
                | StdEffectSet(name)
            ):
                self._report.error(node, f"`{name}` is not a value")

    def member(self, node: n.Member) -> None:
        owner, name = self._bindings.get(node.value), node.name.text
        if isinstance(owner, Namespace | JsGlobal):
            self._not_evaluated.add(node.value)
        if isinstance(owner, Namespace):
            self.name(node)
        elif isinstance(owner, JsGlobal) and not lookup("global", f"{owner.name}.{name}"):
            split = (each.partition(".") for each in members("global"))
            known = [member for holder, _, member in split if holder == owner.name and member]
            listed = ", ".join(f"`{each}`" for each in known)
            hint = did_you_mean(name, known) or (f"it has {listed}" if known else None)
            message = f"`{owner.name}.{name}` is not available"
            self._report.error(node.name, message, "AG2011", hint=hint)

    def call(self, node: n.Call) -> None:
        callee, suffix = node.callee, ""
        if isinstance(node.callee, n.Member):
            callee, suffix = node.callee.value, f".{node.callee.name.text}"
        match self._bindings.get(callee):
            case Builtin(name) if name in _ONLY_CALLED and not suffix:
                self._not_evaluated.add(callee)
            case JsGlobal(name) if row := lookup("global", name + suffix):
                if row.is_property:
                    message, hint = f"`{row.name}` cannot be called", f"it is `{row.signature}`"
                    self._report.error(node, message, hint=hint)
                self._refuse_named_arguments(node, row.name)

    def new(self, node: n.New) -> None:
        if isinstance(binding := self._bindings.get(node.callee), JsGlobal):
            self._not_evaluated.add(node.callee)
            if not lookup("new", binding.name):
                self._report.error(node, f"`new {binding.name}` is not available")
            self._refuse_named_arguments(node, binding.name)

    def binary(self, node: n.Binary) -> None:
        if node.operator == "instanceof" and isinstance(self._bindings.get(node.right), JsGlobal):
            self._not_evaluated.add(node.right)

    def _refuse_named_arguments(self, node: n.Call | n.New, name: str) -> None:
        for each in node.arguments:
            if isinstance(each, n.NamedArgument):
                message = f"`{name}` takes no named arguments"
                self._report.error(each.name, message, "AG6011", hint="pass the values by position")
