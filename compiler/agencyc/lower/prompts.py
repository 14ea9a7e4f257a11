"""The table by which a paused run recognizes a module's `llm()` calls after an edit.

It names each call, and says which parts of its prompt are wording. The rest is data.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from agency_runtime.models.sites import Prompts, fingerprint
from agencyc import resolve as r
from agencyc.syntax import nodes as n

from . import python as py

if TYPE_CHECKING:
    from .builder import Builder

_TABLE = "__prompts__"

_LLM = r.Builtin("llm")
_MESSAGES = ("systemMessage", "userMessage", "assistantMessage")
_HEAD = 8
"""How much of a piece of wording is kept, to find where it starts."""
_MOST_STEPS = 8
_WORDS_IN_A_SENTENCE = 4


def call_names(module: r.Module) -> dict[n.Call, str]:
    """Each `llm()` call's function and variable, as in `main.plan`. Repeats are numbered."""
    names: dict[n.Call, str] = {}
    uses = Counter[str]()
    for statement in module.syntax.body if _LLM in module.bindings.values() else ():
        owner = statement.name.text if isinstance(statement, n.Function) else ""
        pending: list[tuple[n.Node, str]] = [(statement, "")]
        while pending:
            node, target = pending.pop()
            target = _target(node) or target
            if isinstance(node, n.Call) and module.bindings.get(node.callee) == _LLM:
                name = f"{owner}.{target}".strip(".")
                uses[name] += 1
                names[node] = f"{name}#{uses[name]}" if uses[name] > 1 else name
            pending += [(child, target) for child in reversed(n.children(node))]
    return names


def _target(node: n.Node) -> str:
    if not isinstance(node, n.Declaration | n.Assign):
        return ""
    return ".".join(_words(node.target))


def _words(root: n.Node) -> Iterator[str]:
    """The names and literals in some code, which layout and comments do not affect."""
    for node in n.walk(root):
        fields = (getattr(node, name) for name in node.__match_args__)
        if not isinstance(node, n.Comment):
            yield from (str(each) for each in fields if type(each) in (str, int, float))


def site(b: Builder, call: n.Call) -> py.Expr:
    return py.Subscript(py.Name(_TABLE), [py.string(b.call_names[call])])


def table(b: Builder) -> list[py.Statement]:
    if not b.call_names:
        return []
    rows = [py.Item(py.string(name), _row(b, call)) for call, name in b.call_names.items()]
    messages = {
        tuple(pieces): None
        for message in _messages(b)
        if any(pieces := _wording(b, message)) or _varies(b, message)
    }
    wordings = [py.Display("()", _outline(pieces)) for pieces in messages]
    extra = [py.Display("[]", wordings)] if wordings else []
    value = py.call(b.runtime(Prompts.__name__), py.Display("{}", rows), *extra)
    note = py.Comment("How a paused run recognizes each llm() call after an edit.")
    note.spaced = True
    return [note, py.Assign(py.Name(_TABLE), value)]


def _messages(b: Builder) -> Iterator[n.Node]:
    for call in b.call_names:
        yield from _option(call, "instructions")
    for node in n.walk(b.module.syntax):
        if isinstance(node, n.Call) and isinstance(f := b.bindings.get(node.callee), r.StdFunction):
            yield from node.arguments[:1] if f.name in _MESSAGES else ()


def _row(b: Builder, call: n.Call) -> py.Expr:
    prompt, *options = call.arguments or [call]
    is_model_data = any(_varies(b, model) for model in _option(call, "model"))
    written = fingerprint([word for each in options for word in _words(each)])
    flag = Prompts.MODEL_IS_DATA * is_model_data
    return py.Display("()", [py.string(written + flag), *_outline(_wording(b, prompt))])


def _option(call: n.Call, name: str) -> Iterator[n.Expression]:
    for argument in call.arguments[1:]:
        for option in argument.entries if isinstance(argument, n.Object) else [argument]:
            match option:
                case n.NamedArgument(n.Identifier(key), value) | n.Entry(n.String(key), value):
                    yield from [value] if key == name else ()


def _varies(b: Builder, value: n.Node) -> bool:
    """Whether it can tell two runs of one call apart, as a loop's variable can."""
    return any(
        isinstance(variable := b.bindings.get(node), r.Variable)
        and variable.kind not in ("global", "static")
        and not isinstance(_only_value(b, node), n.String)
        for node in n.walk(value)
    )


def _outline(pieces: list[str] | tuple[str, ...]) -> list[py.Expr]:
    outline = [py.constant(part) for piece in pieces for part in (piece[:_HEAD], len(piece))]
    return [py.string(fingerprint(pieces)), *outline]


def _wording(b: Builder, text: n.Node) -> list[str]:
    """The pieces of a text that stand before, between and after its data."""
    pieces = [""]
    for part in _parts(b, text, _MOST_STEPS):
        if part is not None:
            pieces[-1] += part
        elif pieces[-1] or len(pieces) == 1:
            pieces.append("")
    return pieces


def _parts(b: Builder, node: n.Node, steps: int) -> Iterator[str | None]:
    """Text, and None for data. Up to `steps` constants and functions are followed."""
    match node:
        case n.String(text):
            yield text
        case n.InterpolatedString(parts):
            for part in parts:
                yield from [part] if isinstance(part, str) else _inserted(b, part, steps)
        case n.Binary(_, "+", _):
            terms = []
            while isinstance(node, n.Binary) and node.operator == "+":
                terms.append(node.right)
                node = node.left
            for term in (node, *reversed(terms)):
                yield from _inserted(b, term, steps)
        case n.Array((first, *_)) | n.NamedArgument(_, first):
            yield from _parts(b, first, steps)
        case _ if steps and (value := _only_value(b, node)) is not None:
            yield from _parts(b, value, steps - 1)
        case _:
            yield None


def _inserted(b: Builder, node: n.Expression, steps: int) -> Iterator[str | None]:
    """What is put into a text is data, but for a literal or a sentence that the module names."""
    if isinstance(node, n.String | n.InterpolatedString):
        return _parts(b, node, steps)
    variable, value = b.bindings.get(node), _only_value(b, node)
    is_shared = isinstance(variable, r.Variable) and variable.kind in ("global", "static")
    if is_shared and isinstance(value, n.String):
        is_sentence = len(value.value.split()) >= _WORDS_IN_A_SENTENCE
        return iter([value.value if is_sentence else None])
    return iter([None])


def _only_value(b: Builder, node: n.Node) -> n.Expression | None:
    """What this module gives a variable that is set once, or a function that only returns."""
    match b.bindings.get(node.callee if isinstance(node, n.Call) else node):
        case r.Variable(writes=1, statement=n.Declaration(n.NamePattern(), _, value)) as variable:
            return value if variable.module is b.module and isinstance(node, n.Name) else None
        case r.Definition(_, function, module) if module is b.module and isinstance(node, n.Call):
            returns = [each for each in n.walk(function) if isinstance(each, n.Return)]
            return returns[0].value if len(returns) == 1 else None
    return None
