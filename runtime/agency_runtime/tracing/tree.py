"""The spans that are open, and which of them each branch is in."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from opentelemetry import context, trace
from opentelemetry.util.types import AttributeValue

from agency_runtime.core.branch import Branch

Attributes = Mapping[str, AttributeValue]


@dataclass(eq=False, slots=True)
class OpenSpan:
    span: trace.Span
    context: context.Context
    key: str = ""
    """Tells the event that ends it from others."""
    branch: Branch | None = None
    parent: "OpenSpan | None" = None
    children: dict["OpenSpan", None] = field(default_factory=dict)


class SpanTree:
    """A branch is in the latest span that it opened, or else in its parent branch's."""

    def __init__(self, root: trace.Span) -> None:
        self.root = OpenSpan(root, trace.set_span_in_context(root))
        self._innermost: dict[Branch, OpenSpan] = {}

    def innermost(self, branch: Branch | None) -> OpenSpan:
        while branch is not None and branch not in self._innermost:
            branch = branch.parent
        return self.root if branch is None else self._innermost[branch]

    def own_spans(self, branch: Branch) -> Iterator[OpenSpan]:
        """Those that `branch` opened, the innermost first."""
        opened = self._innermost.get(branch)
        while opened is not None and opened.branch is branch:
            yield opened
            opened = opened.parent

    def add(self, branch: Branch, key: str, span: trace.Span) -> OpenSpan:
        parent = self.innermost(branch)
        opened = OpenSpan(
            span, trace.set_span_in_context(span, parent.context), key, branch, parent
        )
        parent.children[opened] = None
        self._innermost[branch] = opened
        return opened

    def close(self, opened: OpenSpan, left_open: Attributes) -> None:
        """End a span, after those beneath it, which get the attributes `left_open`."""
        beneath = list(opened.children)
        for each in beneath:
            beneath += each.children
        for each in reversed(beneath):
            each.span.set_attributes(left_open)
            self._end(each)
        self._end(opened)

    def _end(self, opened: OpenSpan) -> None:
        opened.span.end()
        parent, branch = opened.parent, opened.branch
        if parent is not None and branch is not None:
            del parent.children[opened]
            if parent.branch is branch:
                self._innermost[branch] = parent
            else:
                del self._innermost[branch]
