"""Which attachments the source itself names, and which calls may send one that data has chosen."""

from collections.abc import Callable, Iterator

from agencyc import resolve as r
from agencyc.check import types as t
from agencyc.check.arguments import argument_of, value_of
from agencyc.check.mismatches import written_fields
from agencyc.syntax import nodes as n

SENDERS = {
    "llm": ((0, "prompt"), (None, "messages")),
    "userMessage": ((0, "msg"),),
    "attachToReply": ((0, "attachment"),),
    "generateImage": ((5, "images"),),
}
"""The functions that send attachments, with the position and name of each argument that has any."""

_MAKERS = frozenset({"image", "file", "audio"})
NAMING_SOURCES = _MAKERS | {"generateImage"}
_PATH_FUNCTIONS = frozenset({"join", "resolve", "dirname", "basename"})


class Attachments:
    """`written` gathers the expressions whose values lowering marks as the author's own."""

    def __init__(self, written: set[n.Node], type_of: Callable[[n.Node], t.Type]) -> None:
        self._written, self._type_of = written, type_of
        self._fixed: dict[r.Variable, tuple[n.Expression, bool]] = {}
        self._known: dict[tuple[object, n.Node], bool] = {}

    def note_variable(self, variable: r.Variable, value: n.Expression, *, is_item: bool) -> None:
        """Hear that `variable` is given `value`, or each item of it."""
        if variable.writes == 1:
            self._fixed[variable] = (value, is_item)

    def mark(self, node: n.Call | n.Object, module: r.Module) -> None:
        """Mark the path or URL that `node` attaches, if it is written in the source."""
        for source in _sources(node, module):
            if self._is_written(source, module):
                self._written.add(source)

    def may_read(self, call: n.Call, sender: str, module: r.Module) -> bool:
        """Whether a call of one of the `SENDERS` may read a path or URL that is not marked."""
        if any(isinstance(each, n.Spread) for each in call.arguments):
            return True
        given = [each for slot in SENDERS[sender] if (each := argument_of(call, *slot))]
        if sender == "generateImage":
            sources = [part for each in given for part in _items(each)]
            return not all(self._is_written(each, module) for each in sources)
        options = argument_of(call, 1, "") if sender == "llm" else None
        if options and _has_messages(self._type_of(options)):
            entries = written_fields(options.entries) if isinstance(options, n.Object) else ()
            given += [value for key, value in entries if key.value == "messages"] or [options]
        return not all(self._is_harmless(each, module) for each in given)

    def _is_written(self, node: n.Node, module: r.Module) -> bool:
        """Whether `node` is text made of literals and `__dirname`. Text cannot be changed later."""
        key = ("written", node)
        if key not in self._known:
            self._known[key] = False
            self._known[key] = self._prove_written(node, module)
        return self._known[key]

    def _prove_written(self, node: n.Node, module: r.Module) -> bool:
        binding = module.bindings.get(node)
        parts: list[n.Node]
        match node:
            case n.String() | n.Number():
                return True
            case _ if isinstance(binding, r.Variable) and binding in self._fixed:
                value, is_item = self._fixed[binding]
                if is_item and not self._is_unchanging_array(value, binding.module):
                    return False
                parts, module = self._elements(value, binding.module, is_item)
            case n.InterpolatedString():
                parts = list(n.children(node))
            case n.Binary(left, "+", right) | n.Conditional(_, left, right):
                parts = [left, right]
            case n.Call(callee, arguments) if _is_std(module, callee, "path", _PATH_FUNCTIONS):
                parts = list(arguments)
            case _:
                return binding == r.Builtin("__dirname")
        return all(self._is_written(part, module) for part in parts)

    def _is_unchanging_array(self, node: n.Node, module: r.Module) -> bool:
        """A literal, or a static that holds one. Any other array may have been added to."""
        variable = module.bindings.get(node)
        if isinstance(variable, r.Variable) and variable.kind == "static":
            return variable in self._fixed and isinstance(self._fixed[variable][0], n.Array)
        return isinstance(node, n.Array)

    def _elements(
        self, node: n.Expression, module: r.Module, is_item: bool
    ) -> tuple[list[n.Node], r.Module]:
        if is_item and isinstance(variable := module.bindings.get(node), r.Variable):
            node, module = self._fixed[variable][0], variable.module
        return (_items(node) if is_item else [node]), module

    def _is_harmless(self, node: n.Node, module: r.Module) -> bool:
        """Whether a prompt holds only text and marked attachments, if its types are true."""
        key = ("harmless", node)
        if key not in self._known:
            self._known[key] = False
            self._known[key] = self._prove_harmless(node, module)
        return self._known[key]

    def _prove_harmless(self, node: n.Node, module: r.Module) -> bool:
        if _is_plain(self._type_of(node)):
            return True
        binding = module.bindings.get(node)
        match node:
            case n.Call() | n.Object() if sources := list(_sources(node, module)):
                return all(self._is_written(each, module) for each in sources) or _is_inline(node)
            case n.Object(entries):
                return all(self._is_harmless(each.value, module) for each in entries) and not any(
                    key.value in ("path", "url") for key, _ in written_fields(entries)
                )
            case n.Array(items):
                return all(self._is_harmless(value_of(each), module) for each in items)
            case n.Conditional(_, first, second):
                return self._is_harmless(first, module) and self._is_harmless(second, module)
            case _ if isinstance(binding, r.Variable) and binding in self._fixed:
                value, is_item = self._fixed[binding]
                may_grow = isinstance(value, n.Array) and binding.kind != "static"
                return not (is_item or may_grow) and self._is_harmless(value, binding.module)
        return False


def _sources(node: n.Call | n.Object, module: r.Module) -> Iterator[n.Node]:
    """The expressions that give an attachment its path or URL."""
    if isinstance(node, n.Object):
        fields = {key.value: value for key, value in written_fields(node.entries)}
        kind = fields.get("kind")
        if isinstance(kind, n.String) and kind.value in ("path", "url") and kind.value in fields:
            yield fields[kind.value]
        return
    callee = node.callee
    if isinstance(callee, n.Member) and callee.name.text == "partial":
        callee = callee.value
    if _is_std(module, callee, "thread", _MAKERS) and (source := argument_of(node, 0, "source")):
        yield source
    elif _is_std(module, callee, "image", frozenset({"generateImage"})):
        images = argument_of(node, *SENDERS["generateImage"][0])
        yield from _items(images) if images else ()


def _is_std(module: r.Module, callee: n.Node, library: str, names: frozenset[str]) -> bool:
    function = module.bindings.get(callee)
    return (
        isinstance(function, r.StdFunction)
        and function.name in names
        and function.module.name == f"std::{library}"
    )


def _items(node: n.Expression) -> list[n.Node]:
    return list(node.items) if isinstance(node, n.Array) else [node]


def _is_inline(node: n.Call | n.Object) -> bool:
    flag = argument_of(node, None, "base64") if isinstance(node, n.Call) else None
    return isinstance(flag, n.Boolean) and flag.value


def _is_plain(type: t.Type, depth: int = 3) -> bool:
    """Whether a value of this type has no room for an attachment."""
    for shape in t.shapes(type):
        if isinstance(shape, t.Array | t.Object) and depth:
            is_source = isinstance(shape, t.Object) and "source" in shape.by_name
            if is_source or not all(_is_plain(part, depth - 1) for part in t.parts(shape)):
                return False
        elif not (t.is_null(shape) or t.primitive_of(shape) in (t.STRING, t.NUMBER, t.BOOLEAN)):
            return False
    return True


def _has_messages(options: t.Type) -> bool:
    return any(
        "messages" in shape.by_name if isinstance(shape, t.Object) else not t.is_null(shape)
        for shape in t.shapes(options)
    )
