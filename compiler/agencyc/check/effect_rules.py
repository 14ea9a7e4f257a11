"""The rules that limit effects. They are applied once every function has been summarized."""

from collections.abc import Iterator
from dataclasses import dataclass

from agencyc import resolve as r
from agencyc.syntax import nodes as n

from . import types as t
from .reporting import Reporter, listed
from .result import Checked
from .summaries import ATTACHMENT_EFFECTS, Code, Does, Summary, Under, Vertex, Visit


@dataclass(eq=False, slots=True)
class EffectRules:
    reporter: Reporter
    checked: Checked

    def _calls(self, vertex: Vertex, *, as_called: bool = False) -> Iterator["_Call"]:
        """What `vertex` runs or raises. `as_called` counts the functions that callers give it."""
        for edge, visit in Visit(vertex, as_called).steps():
            if edge.place is not None:
                summary = Summary().joined(self.checked.summaries.beyond(visit), edge.under)
                yield _Call(edge.place, edge.target.subject, edge.under, summary)

    def _escaping(self, code: Code) -> Iterator[tuple["_Call", str]]:
        """The calls in `code` whose effects no handler there hears, with those effects."""
        for call in self._calls(self.checked.summaries.code[code]):
            if call.summary.unhandled and not call.under & Under.GOTO:
                yield call, listed(sorted(call.summary.unhandled))

    def check_clause(self, definition: r.Definition, allowed: frozenset[str]) -> None:
        calls = list(self._calls(self.checked.summaries.code[definition], as_called=True))
        wider = t.show_effects(allowed.union(*(call.summary.effects for call in calls)))
        reported = set(allowed)
        for call in calls:
            if extra := call.summary.effects - reported:
                hint = f"write `raises {wider}`; an effect counts even if it is handled"
                if not call.summary.does & Does.ASK and extra & set(ATTACHMENT_EFFECTS):
                    extra = frozenset(ATTACHMENT_EFFECTS) - reported
                    hint = (
                        "a prompt may hold an attachment that data chose: give it the type "
                        f"`string`, or write `raises {wider}`"
                    )
                reported |= extra
                message = (
                    f"`{definition.name}` raises {listed(sorted(extra))}, "
                    "which its `raises` clause does not list"
                )
                self.reporter.report(definition.module, call.place, "AG3013", message, hint)

    def check_value(
        self, value: t.Function, allowed: frozenset[str], module: r.Module, place: n.Node
    ) -> None:
        """Check a function that goes where only `allowed` may be raised."""
        limit = f"`raises {t.show_effects(allowed)}`"
        effects = self.checked.summaries.of(value.source).effects if value.source else value.raises
        if effects is None:
            message = f"this function may raise anything, but its place allows only {limit}"
            self.reporter.report(module, place, "AG3014", message, "give its type a `raises`")
        elif extra := sorted(effects - allowed):
            message = f"this function raises {listed(extra)}, but its place allows only {limit}"
            self.reporter.report(module, place, "AG3015", message, "widen the `raises` clause")

    def check_node(self, node: r.Definition) -> None:
        for call, effects in self._escaping(node):
            if not isinstance(call.subject, str):
                message = f"{call.name} may raise {effects}, and no handler is around it"
                hint = (
                    "unanswered, the interrupt pauses the run: add a `handle` block, or say that "
                    f"pausing is meant with a `raises` clause on `{node.name}`"
                )
                self.reporter.report(node.module, call.place, "AG3009", message, hint)

    def check_callback(self, callback: n.Node, module: r.Module, place: n.Node) -> None:
        if effects := self.checked.summaries.of(callback).unhandled:
            message = f"a callback cannot pause, but this one may raise {listed(sorted(effects))}"
            hint = "ask in the node or function instead; to limit spending, use a `guard`"
            self.reporter.report(module, place, "AG3011", message, hint)

    def check_finalize(self, finalize: n.Finalize, module: r.Module) -> None:
        for call, effects in self._escaping(finalize):
            # An imported function that interrupts only makes the scope fall back to its draft.
            if getattr(call.subject, "module", module) is module:
                message = f"a `finalize` block cannot pause, but this may raise {effects}"
                hint = "ask before the work that can be stopped, and only compute values here"
                self.reporter.report(module, call.place, "AG3016", message, hint)

    def check_static(self, statement: n.Statement, module: r.Module) -> None:
        for call, effects in self._escaping(statement):
            if isinstance(call.subject, r.Definition | r.StdFunction):
                message = f"a static cannot pause, but {call.name} may raise {effects}"
                hint = "end the statement with `with approve`, or move the call into a node"
                self.reporter.report(module, call.place, "AG7008", message, hint)

    def check_discarded(self, call: n.Call, name: str, module: r.Module) -> None:
        if self.checked.includes_result(call):
            reason = "gives a Result"
        elif self.checked.summaries.of(call).does & Does.ASK:
            reason = "can be rejected"
        else:
            return
        message = f"`{name}` {reason}, but the program goes on without looking"
        hint = "test its value with `isFailure`, or write `try` before a call that may fail"
        self.reporter.report(module, call, "AG3024", message, hint, warn=True)


@dataclass(frozen=True, slots=True)
class _Call:
    place: n.Node
    subject: object
    under: Under
    summary: Summary

    @property
    def name(self) -> str:
        name = getattr(self.subject, "name", None)
        return f"`{name}`" if name else "this"
