"""What every node of the syntax tree has, and how to walk them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar, TypeVar

from typing_extensions import dataclass_transform

from agencyc.diagnostics import Span

_Class = TypeVar("_Class")


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def node(cls: type[_Class]) -> type[_Class]:
    """Make a node class: slotted, and hashed by identity so that passes can keep side tables.

    The type checker keeps nodes frozen. Doing so at run time would triple the cost of making one.
    Generating a `__repr__` and a docstring for each class would slow every start of the compiler.
    """
    cls.__doc__ = cls.__doc__ or cls.__name__
    return dataclass(eq=False, repr=False, slots=True)(cls)


@node
class Node:
    """`span` is a keyword argument, and takes no place in a class pattern."""

    span: Span = field(kw_only=True)
    _children: "tuple[Node, ...] | None" = field(default=None, init=False)

    __match_args__: ClassVar[tuple[str, ...]]

    def __repr__(self) -> str:
        fields = (f"{name}={getattr(self, name)!r}" for name in self.__match_args__)
        return f"{type(self).__name__}({', '.join(fields)})"


def children(parent: Node) -> tuple[Node, ...]:
    """The nodes directly inside `parent`, in the order of its fields."""
    if (known := parent._children) is not None:
        return known
    found: list[Node] = []
    for name in parent.__match_args__:
        value = getattr(parent, name)
        if type(value) is tuple:
            if value:
                found += [item for item in value if isinstance(item, Node)]
        elif isinstance(value, Node):
            found.append(value)
    # Every pass asks again.
    known = parent._children = tuple(found)  # type: ignore[misc]
    return known


def walk(root: Node) -> Iterator[Node]:
    """`root` and every node beneath it, parents first. Uses no recursion."""
    pending = [root]
    while pending:
        current = pending.pop()
        yield current
        if current._children != ():
            pending += children(current)[::-1]


def nodes_at(root: Node, line: int, column: int) -> list[Node]:
    """The nodes around a position, from `root` inwards. An end counts where no node starts."""
    position, found = (line, column), [root]
    while inner := [c for c in children(found[-1]) if c.span[:2] <= position <= c.span[2:]]:
        found.append(max(reversed(inner), key=lambda child: child.span[:2]))
    return found
