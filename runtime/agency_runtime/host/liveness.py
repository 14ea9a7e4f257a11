"""Which of its values a suspended function of Agency's could still hand to Python.

This reads the bytecode of generated code, from where it waits. It follows a value through fields,
variables, loops, blocks and calls of Agency functions, so that a row's id can be used after a pause
that the row's session did not outlast. Where it loses track, it counts the live objects in the
value that are under names which the code mentions.
"""

import dis
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from agency_runtime.calls.deriving import bound_values
from agency_runtime.core import Global, signature_of
from agency_runtime.values import Map, Set, Success
from agency_runtime.values.readings import needs_reading
from agency_runtime.values.records import Handle, PythonRecord

_READERS = ("field", "optional_field", "attribute", "index")
_CALLERS = ("call", "call_with_block", "attempt", "pipe")
_LOOPS = ("iterate", "iterate_pairs")
_UNCHANGING = ("usable", "cast")
_INDIFFERENT = ("length", "len")
_NO_NEXT = ("RETURN_VALUE", "RETURN_CONST", "RAISE", "RERAISE", "JUMP_FORWARD", "JUMP_BACKWARD")
_CALLS = ("CALL", "CALL_KW", "CALL_FUNCTION_EX")
_HOLDERS = (Handle, dict, list, Success, Map, Set, FunctionType)


class _Callee(NamedTuple):
    name: str
    at: int
    """The step that loads it."""


class _Step(NamedTuple):
    instruction: dis.Instruction
    callees: tuple[_Callee, ...]
    """The functions whose arguments it helps to compute, the innermost last."""
    depth: int
    """That of the stack before it."""


class _Code(NamedTuple):
    code: CodeType
    namespace: dict[str, Any]

    @property
    def steps(self) -> list[_Step]:
        return _steps(self.code)


def later_needs(
    frame: FrameType, read_global: Callable[[Any], Any], *, returns_to_python: bool
) -> Iterator[Any]:
    """The values that Python may be given, whichever way the function goes on."""
    own = _Code(frame.f_code, frame.f_globals)
    steps = own.steps
    start = max(at for at, step in enumerate(steps) if step.instruction.offset <= frame.f_lasti)
    ahead = list(_ahead(own, _reachable(steps, start), set()))
    values = (code.steps[at].instruction for code, at in ahead)
    tracer = _Tracer({each.argval for each in values if _is_text_constant(each)})
    for name, value in frame.f_locals.items():
        yield from tracer.variable(own, start, name, [value])
        if returns_to_python and any(_is_returned(steps, at) for at in _loads(steps, start, name)):
            yield value
    uses = [(g, code, at) for code, at in ahead if isinstance(g := _global(code, at), Global)]
    replaced = {g for g, code, at in uses if code.steps[at + 1].instruction.opname == "STORE_ATTR"}
    for variable, code, at in uses:
        if variable not in replaced:
            yield from tracer.use(code, at + 1, code.steps[at].depth, [read_global(variable)])


def _ahead(code: _Code, positions: Iterable[int], seen: set[CodeType]) -> Iterator[Any]:
    """Those steps, and all in the blocks, functions and nodes that are named there."""
    for at in positions:
        yield code, at
        constant = code.steps[at].instruction.argval
        is_block = isinstance(constant, CodeType)
        inner = _Code(constant, code.namespace) if is_block else _function(code, at)
        if inner is not None and inner.code not in seen:
            seen.add(inner.code)
            yield from _ahead(inner, range(len(inner.steps)), seen)


def _global(code: _Code, at: int) -> Any:
    instruction = code.steps[at].instruction
    return code.namespace.get(instruction.argval) if instruction.opname == "LOAD_GLOBAL" else None


def _function(code: _Code, at: int) -> _Code | None:
    """The function or node of the program's that a step loads."""
    found = _global(code, at)
    is_node = type(found).__module__.startswith(f"{__package__}.")
    signature = getattr(found, "signature", None) if is_node else signature_of(found)
    body: Any = signature.body if signature and not signature.library else None
    is_agencys = "__source__" in getattr(body, "__globals__", ())
    return _Code(body.__code__, body.__globals__) if is_agencys else None


class _Tracer:
    """Each method gives what is needed of `values`, any of which may be in the place it names."""

    def __init__(self, mentioned: set[str]) -> None:
        self._mentioned = mentioned
        self._seen: set[tuple[CodeType, int, str, int]] = set()

    def variable(self, code: _Code, start: int, name: str, values: list[Any]) -> Iterator[Any]:
        keyed = {(code.code, start, name, id(v)): v for v in values if isinstance(v, _HOLDERS)}
        values = [value for key, value in keyed.items() if key not in self._seen]
        self._seen.update(keyed)
        steps = code.steps
        for at in _loads(steps, start, name) if values else ():
            constants = (each.instruction.argval for each in steps[at:])
            blocks = (each for each in constants if isinstance(each, CodeType))
            if steps[at].instruction.opname == "LOAD_CLOSURE" and (block := next(blocks, None)):
                yield from self.variable(_Code(block, code.namespace), 0, name, values)
            else:
                slot = steps[at].depth + _named(steps[at].instruction, "LOAD").index(name)
                yield from self.use(code, at, slot, values)

    def use(self, code: _Code, at: int, slot: int, values: list[Any]) -> Iterator[Any]:
        """Step `at` leaves the value in that `slot` of the stack."""
        for function in (each for each in values if type(each) is FunctionType):
            yield from self._kept_by(function)
        steps = code.steps
        following = [each.instruction for each in steps[at + 1 : at + 4]]
        if slot < steps[at + 1].depth - 1 and steps[at].instruction.opname.count("LOAD") > 1:
            # Python 3.13 loads two variables in one step, and what follows is the second's.
            following = [steps[at].instruction] * 3
        callee = (steps[at + 1].callees or [_Callee("", 0)])[-1]
        name, opname = callee.name, following[0].opname
        is_first = slot == steps[callee.at + 1].depth

        def result(parts: Iterable[Any], of: _Callee = callee) -> Iterator[Any]:
            held = [each for each in parts if isinstance(each, _HOLDERS)]
            if held:
                yield from self.use(code, _end(steps, at, of), steps[of.at].depth, held)

        if opname == "LOAD_CONST" and following[1].opname.startswith("BINARY_"):
            yield from (each for each in values if needs_reading(each, str(following[0].argval)))
            yield from self.use(code, at + 2, slot, list(_parts(values, following[0])))
        elif following[0].argval == "get" and _is_text_constant(following[1]):
            end = _end(steps, at + 1, _Callee("", at + 1))
            yield from self.use(code, end, slot, list(_parts(values, following[1])))
        elif opname.endswith("_NONE") or (following[1:] and following[1].opname == "IS_OP"):
            return
        elif stored := _named(following[0], "STORE"):
            yield from self.variable(code, at + 2, stored[0], values)
        elif opname == "FOR_ITER":
            yield from (each for each in values if isinstance(each, Handle))
            yield from self.use(code, at + 1, slot + 1, list(_parts(values)))
        elif opname == "GET_ITER" and following[1].opname in ("FOR_ITER", "LOAD_FAST_AND_CLEAR"):
            opnames = [each.instruction.opname for each in steps]
            loop = opnames.index("FOR_ITER", at)
            yield from self.use(code, loop - 1, steps[loop].depth - 1, values)
        elif opname == "GET_ITER":  # Before Python 3.12, a comprehension is a function.
            for inner in _defined(code, at)[-1:]:
                yield from self.variable(inner, 0, ".0", values)
        elif name in _READERS and is_first:
            key = following[0].argval if _is_text_constant(following[0]) else None
            for each in values:
                if isinstance(each, Handle) or (key is not None and needs_reading(each, key)):
                    yield each
            yield from result(_parts(values, following[0]))
        elif name in _LOOPS or name in _UNCHANGING:
            yield from (each for each in values if isinstance(each, Handle) and name in _LOOPS)
            yield from result(values)
        elif name and (called := _function(code, callee.at + (name == "goto"))):
            parameter = _parameter(code, at, slot, callee, called.code)
            if parameter is None:
                yield from self._live_objects(values)
            else:
                yield from self.variable(called, 0, parameter, values)
        elif name in _CALLERS:
            yield from values
        elif name not in _INDIFFERENT:
            yield from (v for v in values if name == "call_method" and isinstance(v, PythonRecord))
            for block in _blocks_given(code, at, callee) if name and is_first else ():
                for parameter in block.code.co_varnames[: block.code.co_argcount][:1]:
                    yield from self.variable(block, 0, parameter, list(_parts(values)))
            yield from self._live_objects(values)

    def _kept_by(self, function: FunctionType) -> Iterator[Any]:
        """What calling it needs of what `.partial` has bound, or a block has closed over."""
        signature = signature_of(function)
        body: Any = signature.body if signature else function
        bound = bound_values(function)
        if "__source__" not in getattr(body, "__globals__", ()):
            yield from bound.values()
            return
        code = _Code(body.__code__, body.__globals__)
        names = signature.names if signature else None
        renamed = {agency: own for own, agency in (names or {}).items()}
        for name, value in bound.items():
            yield from self.variable(code, 0, renamed.get(name, name), [value])
        for name, cell in zip(code.code.co_freevars, body.__closure__ or (), strict=True):
            with suppress(ValueError):  # the variable has no value yet
                yield from self.variable(code, 0, name, [cell.cell_contents])

    def _live_objects(self, values: list[Any]) -> Iterator[Any]:
        waiting, seen = list(values), set()
        while waiting:
            if not isinstance(part := waiting.pop(), _HOLDERS) or id(part) in seen:
                continue
            seen.add(id(part))
            if isinstance(part, Handle):
                yield part
            elif isinstance(part, FunctionType):
                yield from self._kept_by(part)
            elif isinstance(part, dict):
                waiting += (item for key, item in part.items() if key in self._mentioned)
            else:
                waiting += _parts([part])


def _defined(code: _Code, before: int) -> list[_Code]:
    """The blocks and comprehensions that are made before a step."""
    constants = (each.instruction.argval for each in code.steps[:before])
    return [_Code(each, code.namespace) for each in constants if isinstance(each, CodeType)]


def _blocks_given(code: _Code, at: int, callee: _Callee) -> list[_Code]:
    """Those among the later arguments of a call, such as `fork` or `map`."""
    later = code.steps[at : _end(code.steps, at, callee, awaited=False)]
    blocks = {each.code.co_name: each for each in _defined(code, at)}
    return [blocks[n] for step in later for n in _named(step.instruction, "LOAD") if n in blocks]


def _parts(values: list[Any], key: dis.Instruction | None = None) -> Iterator[Any]:
    """What they hold under the constant that `key` loads, or else under any key."""
    name = key.argval if key is not None and _is_text_constant(key) else None
    for value in values:
        if isinstance(value, Success):
            yield value.value
        elif isinstance(value, dict) and name is not None:
            yield value.get(name)
        elif isinstance(value, (dict, Map, Set)) and name is None:
            yield from value.values()
        elif isinstance(value, list) and name is None:
            yield from value


def _is_text_constant(instruction: dis.Instruction) -> bool:
    return instruction.opname == "LOAD_CONST" and type(instruction.argval) is str


def _end(steps: list[_Step], after: int, callee: _Callee, *, awaited: bool = True) -> int:
    """The step that leaves a call's result on the stack, or else the step of the call itself."""
    later = range(after + 1, len(steps))
    closed = (at for at in later if all(each.at != callee.at for each in steps[at].callees))
    end = next(closed, len(steps) - 1) - 1
    if awaited and steps[end + 1].instruction.opname == "GET_AWAITABLE":
        send = next(each.instruction for each in steps[end:] if each.instruction.opname == "SEND")
        end = next(at for at, each in enumerate(steps) if each.instruction.offset == send.argval)
        return end if steps[end].instruction.opname == "END_SEND" else end - 1
    return end


def _parameter(code: _Code, at: int, slot: int, callee: _Callee, target: CodeType) -> str | None:
    """The one that gets the value in `slot`, if that is a whole argument."""
    steps = code.steps
    end = _end(steps, at, callee, awaited=False)
    call, position = steps[end].instruction, slot - steps[callee.at + 1].depth
    is_wrapped = any(
        each.instruction.opname.startswith(("BUILD_", "LIST_", "DICT_", "MAP_"))
        and after.depth <= slot + 1
        for each, after in zip(steps[at:end], steps[at + 1 :], strict=False)
    )
    if is_wrapped or call.opname == "CALL_FUNCTION_EX" or not 0 <= position < call.argval:
        return None
    keywords = steps[end - 1].instruction.argval if call.opname == "CALL_KW" else ()
    for each in steps[end - 2 : end]:
        if each.instruction.opname == "KW_NAMES":
            keywords = code.code.co_consts[each.instruction.arg or 0]
    positional = ("",) * (callee.name == "goto") + target.co_varnames[: target.co_argcount]
    if (keyword := position - call.argval + len(keywords)) >= 0:
        return str(keywords[keyword])
    return positional[position] if position < len(positional) else None


def _loads(steps: list[_Step], start: int, name: str) -> list[int]:
    """The steps that may read the value which a variable has at `start`."""
    reached = _reachable(steps, start, until_set=name)
    return [at for at in reached if name in _named(steps[at].instruction, "LOAD")]


def _is_returned(steps: list[_Step], at: int) -> bool:
    """Whether what a step loads is the function's result, or is whole within it."""
    for step in steps[at + 1 :]:
        name = step.instruction.opname
        if not step.callees and not name.startswith(("LOAD", "BUILD", "LIST", "DICT", "MAP")):
            return name == "RETURN_VALUE" and not steps[at].callees
    return False


def _reachable(steps: list[_Step], start: int, until_set: str | None = None) -> set[int]:
    """What may follow a step, leaving out what runs only after an error."""
    positions = {step.instruction.offset: at for at, step in enumerate(steps)}
    reached, waiting = set[int](), [start]
    while waiting:
        at = waiting.pop()
        if at in reached or at >= len(steps):
            continue
        instruction = steps[at].instruction
        if until_set in _named(instruction, "STORE"):
            continue
        reached.add(at)
        if instruction.opcode in dis.hasjrel:
            waiting.append(positions[instruction.argval])
        if not instruction.opname.startswith(_NO_NEXT):
            waiting.append(at + 1)
    return reached


def _named(instruction: dis.Instruction, action: str) -> list[str]:
    """The variables that it does `action` to. Later Pythons join two such instructions in one."""
    if instruction.opcode not in dis.haslocal and instruction.opcode not in dis.hasfree:
        return []
    names = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
    actions = (word for word in instruction.opname.split("_") if word in ("LOAD", "STORE"))
    return [name for name, done in zip(names, actions, strict=False) if done == action]


@lru_cache(maxsize=256)
def _steps(code: CodeType) -> list[_Step]:
    steps, callees, depth = [], tuple[_Callee, ...](), 0
    depths: dict[int, int] = {}
    for at, instruction in enumerate(dis.get_instructions(code)):
        name, depth = instruction.opname, depths.get(instruction.offset, depth)
        steps.append(_Step(instruction, callees, depth))
        if instruction.opcode in dis.hasjrel:
            jumped = depth + dis.stack_effect(instruction.opcode, instruction.arg, jump=True)
            depths.setdefault(instruction.argval, jumped)
        depth += dis.stack_effect(instruction.opcode, instruction.arg, jump=False)
        if name in ("LOAD_METHOD", "PUSH_NULL") or "NULL" in instruction.argrepr.split(" + "):
            callees += (_Callee(str(instruction.argval), at),)
        elif name == "LOAD_ATTR" and "NULL|self" in instruction.argrepr:
            callees += (_Callee("", at),)
        elif name in _CALLS and not _has_no_callee(steps):
            callees = callees[:-1]
    return steps


def _has_no_callee(steps: list[_Step]) -> bool:
    """Whether the last step calls something that was not loaded as a callee, as a comprehension."""
    return any(each.instruction.opname in ("GET_ITER", "GET_AITER") for each in steps[-3:-1])
