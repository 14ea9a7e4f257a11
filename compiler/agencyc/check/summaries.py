"""What running each function may do: its effects, calls, model calls, Python calls and purity.

A program is one graph, which `effects` builds. A vertex stands for running something, and leads
to all that this may run in turn. A summary is what lies beyond a vertex.

A function's summary leaves out the functions that it is given, which are charged to each caller
that gives one. So a helper such as `apply(f)` does not taint one caller with another's argument.
Building the graph and summarizing it are both linear.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import Literal, NamedTuple

from agencyc import resolve as r
from agencyc.syntax import nodes as n

ATTACHMENT_EFFECTS = ("std::read", "std::http::fetch")
"""What sending an attachment raises, unless its path or URL is written in the source."""


class Does(Flag):
    """What code may do besides raising effects."""

    NOTHING = 0
    ASK = auto()
    """It raises an interrupt whose rejection gives a failure, as a guard's or a tool's does not."""
    CALL_MODEL = auto()
    CALL_PYTHON = auto()
    CALL_VALUE = auto()
    """It calls a function that is not named at the call."""
    CALL_UNKNOWN = auto()
    """It calls something that the host passed in."""
    DRAFT = auto()
    ACT = auto()
    """It uses the run or the world in any other way, as printing and the clock do."""


class Under(Flag):
    """What surrounds a call."""

    NOTHING = 0
    HANDLER = auto()
    APPROVAL = auto()
    """`with approve` or `.preapprove()`."""
    POSSIBLE_APPROVAL = auto()
    """A handler of the program's own that can approve."""
    COST_GUARD = auto()
    TOOL_LIST = auto()
    """It is the model that makes the call."""
    GOTO = auto()
    ELSEWHERE = auto()
    """The call is made at another place, which may be beneath other handlers."""


@dataclass(frozen=True, slots=True)
class Summary:
    effects: frozenset[str] = frozenset()
    unhandled: frozenset[str] = frozenset()
    """Those that it asks about with no handler around them."""
    does: Does = Does.NOTHING

    @property
    def is_pure(self) -> bool:
        return not (self.effects or self.does)

    @property
    def may_draft(self) -> bool:
        return bool(self.does & (Does.DRAFT | Does.CALL_VALUE))

    def joined(self, other: Summary, under: Under = Under.NOTHING) -> Summary:
        if other is _EMPTY or other is self:
            return self
        if under & Under.HANDLER:
            other = Summary(other.effects, frozenset(), other.does)
        if under & Under.TOOL_LIST:
            other = Summary(other.effects, other.unhandled, other.does & ~Does.ASK)
        if self is _EMPTY:
            return other
        effects, unhandled = self.effects | other.effects, self.unhandled | other.unhandled
        return Summary(effects, unhandled, self.does | other.does)


_EMPTY = Summary()

Subject = r.Definition | r.StdFunction | r.PythonImport | r.Builtin | str
"""What a vertex can stand for. A string is an effect."""

Code = Subject | r.Alias | r.Module | n.Node
"""What has a summary: a function, a type's validators, or a module's start-up. Among nodes, a
block, a top-level statement, a callback, and a call that is a statement."""


class Edge(NamedTuple):
    """`place` is the call or the `raise`. An edge with none only passes a value on."""

    target: Vertex
    under: Under = Under.NOTHING
    place: n.Node | None = None
    module: r.Module | None = None


class Vertex:
    """Running a function, or whichever function a variable or an expression holds.

    The `arguments` of a parameter are what all the callers pass. They count only where no one
    caller can be charged: beyond a `shared` vertex, such as a global's, up to the next `entry`
    into a function.
    """

    __slots__ = ("arguments", "edges", "kind", "own", "subject")

    def __init__(
        self,
        kind: Literal["local", "entry", "shared"] = "local",
        subject: Subject | None = None,
        own: Summary = _EMPTY,
    ) -> None:
        self.kind, self.subject, self.own = kind, subject, own
        self.edges: list[Edge] = []
        self.arguments: tuple[()] | list[Edge] = ()


class Visit(NamedTuple):
    vertex: Vertex
    follows_arguments: bool = False

    def steps(self) -> Iterator[tuple[Edge, Visit]]:
        vertex, follows = self
        for edge in (*vertex.edges, *vertex.arguments) if follows else vertex.edges:
            kind = edge.target.kind
            yield edge, Visit(edge.target, follows if kind == "local" else kind == "shared")


@dataclass(eq=False, slots=True)
class Summaries:
    """Works out each summary once, when it is first asked for."""

    code: dict[Code, Vertex] = field(default_factory=dict)
    _known: dict[Visit, Summary] = field(default_factory=dict)

    def of(self, code: Code) -> Summary:
        return self.beyond(Visit(self.code[code])) if code in self.code else _EMPTY

    def of_run(self, node: r.Definition) -> Summary:
        """A whole run that starts at `node`, with the top-level code before it."""
        return self.of(node).joined(self.of(node.module))

    def of_call(self, call: n.Call, within: Code) -> Summary:
        """What one call does, with the functions that it is given."""
        summary = _EMPTY
        for edge, visit in Visit(self.code[within]).steps() if within in self.code else ():
            if edge.place and call.span[:2] <= edge.place.span[:2] < call.span[2:]:
                summary = summary.joined(self.beyond(visit), edge.under)
        return summary

    def beyond(self, start: Visit) -> Summary:
        known = self._known
        steps: dict[Visit, list[tuple[Edge, Visit]]] = {}

        def unexplored(visit: Visit) -> list[Visit]:
            steps[visit] = list(visit.steps())
            return [target for _, target in steps[visit] if target not in known]

        for cycle in r.components([] if start in known else [start], unexplored):
            self._summarize(cycle, steps)
        return known[start]

    def _summarize(self, cycle: list[Visit], steps: dict[Visit, list[tuple[Edge, Visit]]]) -> None:
        """Summarize vertices that all lead to each other, once the rest is known."""
        known = self._known
        outside: dict[Visit, Summary] = {}
        unhandled_steps: dict[Visit, list[Visit]] = {}
        for visit in cycle:
            summary, inside = visit.vertex.own, []
            for edge, target in steps[visit]:
                if target in known:
                    summary = summary.joined(known[target], edge.under)
                elif not edge.under & Under.HANDLER:
                    inside.append(target)
            outside[visit], unhandled_steps[visit] = summary, inside
        if len(cycle) == 1:
            known |= outside
            return
        # The members share all but their unhandled effects, which stop at each handler.
        shared = _EMPTY
        for summary in outside.values():
            shared = shared.joined(summary, Under.HANDLER)
        for group in r.components(cycle, unhandled_steps.__getitem__):
            summary = shared
            for visit in group:
                summary = summary.joined(outside[visit])
                for target in unhandled_steps[visit]:
                    summary = summary.joined(known.get(target, _EMPTY))
            known |= dict.fromkeys(group, summary)
