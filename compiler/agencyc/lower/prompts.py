"""The table by which a paused run recognizes a module's `llm()` calls after an edit.

It names each call, and says which parts of its prompt are wording. The rest is data. It is kept
beside the module's code, as JSON.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from agency_runtime.wording import MODEL_IS_DATA, fingerprint, outline_of
from agencyc import resolve as r
from agencyc.syntax import nodes as n

_LLM = r.Builtin("llm")
_MESSAGES = ("systemMessage", "userMessage", "assistantMessage")
_MOST_STEPS = 8
_SHORTEST_STEP = 4
"""A shorter piece would be found in the data too."""
_WORDS_IN_A_SENTENCE = 4


class PromptTable:
    def __init__(self, module: r.Module, python_names: Mapping[Any, str]) -> None:
        self._module = module
        self._names: dict[n.Call, str] = {}
        self._openings: dict[str, dict[str, str]] = {}
        """By function, the calls that need not give their names, and how their prompts start."""
        for statement, names in _call_names(module).items():
            self._names |= names
            if isinstance(statement, n.Function) and (openings := _openings(module, names)):
                self._openings[python_names[module.bindings[statement.name]]] = openings
        self._recognized = {name for each in self._openings.values() for name in each}

    def site(self, call: n.Call) -> str | None:
        """The name that a call must give, if neither its function nor its prompt tells."""
        return None if (name := self._names[call]) in self._recognized else name

    def text(self) -> str:
        """The arguments of `Prompts`, or nothing for a module with no calls."""
        if not self._names:
            return ""
        openings = {
            function: [[name, len(start), fingerprint([start])] for name, start in calls.items()]
            for function, calls in self._openings.items()
        }
        return json.dumps({**_table(self._module, self._names), "openings": openings})


def _call_names(module: r.Module) -> dict[n.Node, dict[n.Call, str]]:
    """A name, such as `main.plan`, for each `llm()` call and each call that passes one its prompt.

    It is that of the function and the variable. Repeats are numbered. They are given by statement.
    """
    if _LLM not in module.bindings.values():
        return {}
    calls: dict[n.Call, tuple[n.Node, str]] = {}
    for statement in module.syntax.body:
        owner = statement.name.text if isinstance(statement, n.Function) else ""
        pending: list[tuple[n.Node, str]] = [(statement, "")]
        while pending:
            node, target = pending.pop()
            if isinstance(node, n.Declaration | n.Assign):
                target = ".".join(_words(node.target)).replace(" ", "_")
            elif isinstance(node, n.Call):
                calls[node] = statement, f"{owner}.{target}".strip(".")
            pending += [
                (child, target) for child in reversed(n.children(node)) if n.children(child)
            ]
    askers = {asker[0] for call in calls if (asker := _asker(module, call))}
    names, uses = defaultdict[n.Node, dict[n.Call, str]](dict), Counter[str]()
    for call, (place, name) in calls.items():
        callee = module.bindings.get(call.callee)
        if callee == _LLM or (isinstance(callee, r.Definition) and callee.syntax in askers):
            uses[name] += 1
            names[place][call] = f"{name}#{uses[name]}" if uses[name] > 1 else name
    return names


def _asker(module: r.Module, call: n.Call) -> tuple[n.Function, str] | None:
    """For an `llm()` call whose whole prompt is a parameter, the function and that parameter."""
    if module.bindings.get(call.callee) == _LLM and call.arguments:
        match module.bindings.get(call.arguments[0]):
            case r.Variable(name, "parameter", r.Scope(_, n.Function() as function)):
                return function, name
    return None


def _words(root: n.Node) -> Iterator[str]:
    """The names and literals in some code, which layout and comments do not affect."""
    for node in n.walk(root):
        fields = (getattr(node, name) for name in node.__match_args__)
        if not isinstance(node, n.Comment):
            yield from (str(each) for each in fields if type(each) in (str, int, float))


def _openings(module: r.Module, names: Mapping[n.Call, str]) -> dict[str, str]:
    """The calls of one function that the starts of their prompts tell apart.

    One whose prompt starts with data comes last, and takes whatever fits none of the others.
    """
    asked = {name: call for call, name in names.items() if module.bindings[call.callee] == _LLM}
    if len(asked) == 1:
        return dict.fromkeys(asked, "")
    prompts = {name: call.arguments[0] for name, call in asked.items() if call.arguments}
    starts = {name: _wording(module, prompt)[0] for name, prompt in prompts.items()}
    found: dict[str, str] = {}
    last = None
    for name in sorted(starts, key=starts.__getitem__):
        is_distinct = starts[name] and not (last and starts[name].startswith(last))
        if is_distinct and _is_spelt_out(module, prompts[name]):
            found[name] = last = starts[name]
    rest = (name for name in starts if not starts[name] and not _steps(module, prompts[name]))
    return found | dict.fromkeys(islice(rest, 1), "")


def _is_spelt_out(module: r.Module, prompt: n.Node) -> bool:
    """Whether it is sure to start with its wording, as what a function returns is not."""
    text = _only_value(module, prompt)[1] if isinstance(prompt, n.Name) else prompt
    return isinstance(text, n.String | n.InterpolatedString | n.Binary)


def _table(module: r.Module, names: Mapping[n.Call, str]) -> dict[str, object]:
    askers = defaultdict[n.Function, dict[str, list[str]]](lambda: defaultdict(list))
    for call, name in names.items():
        if asker := _asker(module, call):
            askers[asker[0]][asker[1]].append(name)
    rows, steps, callers = [], {}, defaultdict[str, list[str]](list)
    for call, name in names.items():
        prompt: n.Node = call.arguments[0] if call.arguments else call
        if isinstance(callee := module.bindings.get(call.callee), r.Definition):
            parameter, sites = next(iter(askers[callee.syntax].items()))
            prompt = _argument(call, callee.syntax, parameter) or call
            for each in sites:
                callers[each].append(name)
        if pieces := _steps(module, prompt):
            steps[name] = [outline_of([piece]) for piece in pieces]
        rows.append(f"{name} {_row(module, call, prompt, pieces)}")
    messages = {
        outline_of(pieces): None
        for message in _messages(module, names)
        if any(pieces := _wording(module, message)) or _varies(module, message)
    }
    return {"calls": rows, "messages": list(messages), "callers": callers, "steps": steps}


def _argument(call: n.Call, function: n.Function, name: str) -> n.Node | None:
    for parameter, argument in zip(function.parameters, call.arguments, strict=False):
        named = argument.name if isinstance(argument, n.NamedArgument) else parameter.name
        if named.text == name:
            return argument
    return None


def _messages(module: r.Module, calls: Iterable[n.Call]) -> Iterator[n.Node]:
    for call in calls:
        yield from _option(call, "instructions")
    for node in n.walk(module.syntax):
        callee = module.bindings.get(node.callee) if isinstance(node, n.Call) else None
        if isinstance(node, n.Call) and isinstance(callee, r.StdFunction):
            yield from node.arguments[:1] if callee.name in _MESSAGES else ()


def _row(module: r.Module, call: n.Call, prompt: n.Node, steps: Sequence[str]) -> str:
    written = [word for each in call.arguments if each is not prompt for word in _words(each)]
    is_model_data = any(_varies(module, model) for model in _option(call, "model"))
    options = fingerprint(written) + MODEL_IS_DATA * is_model_data
    outline = fingerprint(steps) if steps else outline_of(_wording(module, prompt))
    return f"{options} {outline}"


def _steps(module: r.Module, prompt: n.Node) -> list[str]:
    """The pieces of wording that are put into a prompt's variable, if it is set more than once."""
    variable = module.bindings.get(prompt)
    if not (isinstance(variable, r.Variable) and variable.writes > 1 and variable.statement):
        return []
    values = [variable.statement.value] + [
        node.value
        for node in n.walk(module.syntax)
        if isinstance(node, n.Assign | n.CompoundAssign)
        and module.bindings.get(node.target) is variable
    ]
    pieces = (piece.strip() for value in values if value for piece in _wording(module, value))
    return list(dict.fromkeys(piece for piece in pieces if len(piece) >= _SHORTEST_STEP))


def _option(call: n.Call, name: str) -> Iterator[n.Expression]:
    for argument in call.arguments[1:]:
        for option in argument.entries if isinstance(argument, n.Object) else [argument]:
            match option:
                case n.NamedArgument(n.Identifier(key), value) | n.Entry(n.String(key), value):
                    yield from [value] if key == name else ()


def _varies(module: r.Module, value: n.Node, steps: int = 2) -> bool:
    """Whether it can tell two runs of one call apart, as a loop's variable can."""
    for node in n.walk(value):
        variable = module.bindings.get(node)
        if isinstance(variable, r.Variable) and variable.kind not in ("global", "static"):
            given = _only_value(module, node)[1]
            if given is None or not steps or _varies(module, given, steps - 1):
                return True
    return False


def _wording(module: r.Module, text: n.Node) -> list[str]:
    """The pieces of a text that stand before, between and after its data."""
    pieces = [""]
    for part in _parts(module, text, _MOST_STEPS):
        if part is not None:
            pieces[-1] += part
        elif pieces[-1] or len(pieces) == 1:
            pieces.append("")
    return pieces


def _parts(module: r.Module, node: n.Node, steps: int) -> Iterator[str | None]:
    """Text, and None for data. Up to `steps` constants and functions are followed."""
    match node:
        case n.String(text):
            yield text
        case n.InterpolatedString(parts):
            for part in parts:
                yield from [part] if isinstance(part, str) else _inserted(module, part, steps)
        case n.Binary(_, "+", _):
            terms = []
            while isinstance(node, n.Binary) and node.operator == "+":
                terms.append(node.right)
                node = node.left
            for term in (node, *reversed(terms)):
                yield from _inserted(module, term, steps)
        case n.Array((first, *_)) | n.NamedArgument(_, first):
            yield from _parts(module, first, steps)
        case _:
            home, value = _only_value(module, node)
            yield from _parts(home, value, steps - 1) if value and steps else [None]


def _inserted(module: r.Module, node: n.Expression, steps: int) -> Iterable[str | None]:
    """What is put into a text is data, but for a literal or a sentence that a module names."""
    if isinstance(node, n.String | n.InterpolatedString):
        return _parts(module, node, steps)
    match module.bindings.get(node), _only_value(module, node)[1]:
        case r.Variable(_, "global" | "static"), n.String(text):
            return [text if len(text.split()) >= _WORDS_IN_A_SENTENCE else None]
    return [None]


def _only_value(module: r.Module, node: n.Node) -> tuple[r.Module, n.Expression | None]:
    """What a variable that is set once is given, or a function ends by returning, and where."""
    match node, module.bindings.get(node.callee if isinstance(node, n.Call) else node):
        case n.Call(), r.Definition(_, n.Function(body=(*_, n.Return(value))), home):
            return home, value
        case n.Name() | n.Member(), r.Variable(writes=1, statement=n.Declaration() as set_by) as v:
            return v.module, set_by.value if isinstance(set_by.target, n.NamePattern) else None
    return module, None
