"""What code outside any function may do."""

from collections.abc import Iterator

from agencyc.syntax import nodes as n

from .declarations import unwrapped
from .model import Builtin, Module, StdFunction, Variable
from .report import Report

_MOVE_IT = "move it into a node or a `def`"
_CONTROL: dict[type[n.Node], str] = {
    n.If: "`if`",
    n.While: "`while`",
    n.For: "`for`",
    n.Return: "`return`",
    n.Handle: "`handle`",
    n.Goto: "`goto`",
    n.Parallel: "`parallel`",
    n.Seq: "`seq`",
    n.Destructive: "`destructive`",
    n.Finalize: "`finalize`",
    n.Match: "a `match` statement",
    n.Interrupt: "an interrupt",
}
_NEEDS_A_RUN = frozenset({"llm", "checkpoint", "getCheckpoint", "restore"})
_THREAD_FUNCTIONS = frozenset(
    {
        *("systemMessage", "ensureSystemMessage", "userMessage", "assistantMessage"),
        *("toolMessage", "lastReply"),
    }
)
_CHANGING_METHODS = frozenset(
    {"push", "pop", "shift", "unshift", "splice", "sort", "reverse", "fill", "copyWithin"}
)


def check_statement(statement: n.Statement, module: Module, report: Report) -> None:
    inner = unwrapped(statement)
    static = isinstance(inner, n.Declaration | n.ExpressionStatement) and inner.static
    if isinstance(inner, n.Handle):
        hint = f"{_MOVE_IT}, or end one statement with `with approve`"
        report.error(inner, "`handle` cannot be used at the top level", "AG3018", hint=hint)
    elif kind := control_at_top_level(inner):
        report.error(inner, f"{kind} cannot be used at the top level", "AG3017", hint=_MOVE_IT)
    elif isinstance(inner, n.Declaration | n.ExpressionStatement | n.Assign):
        for part in _run_at_once(inner):
            if static:
                _check_in_static(part, module, report)
            _check_at_top_level(part, module, report, static)


def control_at_top_level(statement: n.Statement) -> str | None:
    """What to call `statement`, if it is of a kind that only a function may have."""
    inner = unwrapped(statement)
    is_plain = isinstance(inner, n.ExpressionStatement) and not inner.static
    return _CONTROL.get(type(n.children(inner)[0] if is_plain else inner))


def _run_at_once(root: n.Node) -> Iterator[n.Node]:
    """The parts of `root` outside any block."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, n.Block):
            pending += n.children(node)


def _check_in_static(node: n.Node, module: Module, report: Report) -> None:
    match node, module.bindings.get(node.callee if isinstance(node, n.Call) else node):
        case n.Interrupt(), _:
            message = "a static cannot interrupt, as there is no run to pause yet"
            report.error(node, message, "AG7003", hint=_MOVE_IT)
        case n.Call(), Builtin(name) if name in _NEEDS_A_RUN:
            message = f"a static cannot call `{name}`, as it is set before any run starts"
            report.error(node, message, "AG7002", hint=_MOVE_IT)
        case n.Name(name), Variable(kind="global", declaration=first):
            message = f"a static cannot read the global `{name}`, which belongs to one run"
            report.error(node, message, hint=f"make `{name}` a `static const`", first=first)


def _check_at_top_level(node: n.Node, module: Module, report: Report, static: bool) -> None:
    match node, module.bindings.get(node.callee) if isinstance(node, n.Call) else None:
        case n.Thread(), _:
            _refuse_threads(node, report, "AG3017")
        case _, Builtin("llm") if not static:
            _refuse_threads(node, report)
        case _, StdFunction(name=name) if name in _THREAD_FUNCTIONS:
            _refuse_threads(node, report, "AG7002" if static else None)
        case _, StdFunction(name="saveDraft"):
            message = "`saveDraft` needs a function or block to save the draft for"
            report.error(node, message, "AG6031", hint=_MOVE_IT)
        case n.Call(n.Member(value, method)), _ if method.text in _CHANGING_METHODS:
            _refuse_change(node, value, module, report, "AG7005")
        case n.Assign(n.Member() | n.Index() | n.Slice() as target), _:
            _refuse_change(node, target, module, report, "AG7004")


def _refuse_threads(node: n.Node, report: Report, code: str | None = None) -> None:
    report.error(node, "message threads are not available in top-level code", code, hint=_MOVE_IT)


def _refuse_change(
    node: n.Node, target: n.Expression, module: Module, report: Report, code: str
) -> None:
    while isinstance(target, n.Member | n.Index):
        target = target.value
    match module.bindings.get(target):
        case Variable(kind="static", name=name):
            hint = "for a value that changes, use a global: `let` or `const` without `static`"
            report.error(node, f"the static `{name}` is frozen and cannot change", code, hint=hint)
