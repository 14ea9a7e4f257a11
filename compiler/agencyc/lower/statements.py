"""Simple statements, and `if`."""

from agencyc.syntax import nodes as n

from . import python as py
from .branching import Case, emit_cases
from .builder import Builder, Destination
from .calls import goto, is_node_call
from .conditions import test
from .destinations import Discard, Temporary
from .patterns import bind


def comment(b: Builder, node: n.Comment) -> None:
    if node.text.lstrip().startswith("@tc-"):
        return
    last = b.statements[-1] if b.statements else None
    is_simple = isinstance(last, py.Assign | py.Augment | py.Evaluate | py.Return)
    if node.trailing and last and is_simple and not last.remark and "\n" not in node.text:
        last.remark = node.text
    else:
        b.emit(py.Comment(node.text))


def nothing(_b: Builder, _node: n.Statement) -> None:
    """A statement with no code in its own place."""


def evaluate(b: Builder, node: n.ExpressionStatement) -> None:
    b.statement_calls.add(node.value)
    b.deliver(node.value, Discard())


def through_temporary(b: Builder, node: n.Expression) -> py.Expr:
    """The value of an expression that is a statement in Python."""
    result = Temporary(b.temporary())
    b.deliver(node, result)
    return result.name


def return_(b: Builder, node: n.Return) -> None:
    exit = b.frame.arms[-1] if b.frame.arms else b.frame.exit
    if isinstance(node.value, n.Interrupt):
        # It only waits for approval: the next statement runs after it.
        b.deliver(node.value, Discard())
    elif exit is None:
        b.refuse(node, "`return` needs a function, a node or a block around it")
    elif node.value is None:
        exit.give_nothing(b)
    else:
        yield_value(b, node.value, exit)


def yield_value(b: Builder, node: n.Expression, destination: Destination) -> None:
    """Deliver a value. A call of a node has none: it is a `goto`."""
    if isinstance(node, n.Call) and is_node_call(b, node):
        goto(b, node)
    else:
        b.deliver(node, destination)


def goto_(b: Builder, node: n.Goto) -> None:
    goto(b, node.call)


def jump(b: Builder, node: n.Break | n.Continue) -> None:
    if not b.frame.loops:
        b.refuse(node, "this cannot leave the block or the parallel arm that it is in")
    b.emit(py.Jump("break" if isinstance(node, n.Break) else "continue"))


def if_(b: Builder, node: n.If) -> None:
    cases = []
    for branch in node.branches:
        b.line = branch.condition.span.line
        with b.capture() as before:
            outcome = test(b, branch.condition)
        with b.capture() as body:
            bind(b, outcome)
            b.body(branch.body)
        cases.append(Case(before, outcome.holds, body, b.line))
    with b.capture() as otherwise:
        b.body(node.otherwise or ())
    emit_cases(b, cases, otherwise)
