"""Which of its values a suspended function of Agency's could still hand to Python.

This reads the bytecode of generated code, from where it waits. It follows fields that are read by
name, so that a row's id can be used after a pause that the row's session did not outlast.
"""

import dis
from collections.abc import Callable, Iterator
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any, NamedTuple

from agency_runtime.core import Global, signature_of
from agency_runtime.values import Handle, Record, needs_reading

_READERS = ("field", "optional_field", "attribute")
_CALLERS = ("call", "call_with_block", "attempt", "pipe")
_LOOPS = ("iterate", "iterate_pairs")
_NO_NEXT = ("RETURN", "RAISE", "RERAISE", "JUMP_FORWARD", "JUMP_BACKWARD")


class _Step(NamedTuple):
    instruction: dis.Instruction
    callees: tuple[str, ...]
    """The names of the functions whose arguments it helps to compute, the innermost last."""


def later_needs(
    frame: FrameType, read_global: Callable[[Any], Any], *, returns_to_python: bool
) -> Iterator[Any]:
    """The values that Python may be given, whichever way the function goes on."""
    steps = _steps(frame.f_code)
    start = max(at for at, step in enumerate(steps) if step.instruction.offset <= frame.f_lasti)
    for name, value in frame.f_locals.items():
        if isinstance(value, (Handle, dict, list)):
            for at in _reachable(steps, start, until_set=name):
                if name in _named(steps[at].instruction, "LOAD"):
                    yield from _needed(steps, at, value)
                    if returns_to_python and _is_returned(steps, at):
                        yield value
    uses = list(_uses_of_globals(steps, _reachable(steps, start), frame.f_globals, set()))
    replaced = {each for each, code, at in uses if code[at + 1].instruction.opname == "STORE_ATTR"}
    for variable, code, at in uses:
        if variable not in replaced:
            yield from _needed(code, at + 1, read_global(variable))


def _uses_of_globals(
    steps: list[_Step], positions: Any, namespace: dict[str, Any], seen: set[CodeType]
) -> Iterator[tuple[Any, list[_Step], int]]:
    """Also those in the functions and nodes that are named there."""
    for at in positions:
        instruction = steps[at].instruction
        found = namespace.get(instruction.argval) if instruction.opname == "LOAD_GLOBAL" else None
        if isinstance(found, Global):
            yield found, steps, at
        elif (signature := signature_of(found)) and not signature.library:
            body: Any = signature.body
            if "__source__" in getattr(body, "__globals__", ()) and body.__code__ not in seen:
                seen.add(body.__code__)
                inner = _steps(body.__code__)
                yield from _uses_of_globals(inner, range(len(inner)), body.__globals__, seen)


def _needed(steps: list[_Step], at: int, value: Any) -> Iterator[Any]:
    """What is needed of `value`, which the step `at` loads."""
    callees = list(steps[at].callees)
    while isinstance(value, dict):
        following = [each.instruction for each in steps[at + 1 : at + 16]]
        keys = (n for n, each in enumerate(following) if type(each.argval) is str)
        distance = next((n for n in keys if following[n].opname == "LOAD_CONST"), None)
        if distance is None:
            break
        is_subscript = distance == 0 and following[1].opname.startswith("BINARY_")
        is_direct = is_subscript or (distance == 1 and following[0].argval == "get")
        if not is_direct and not (callees and callees[-1] in _READERS):
            break
        key = following[distance].argval
        if needs_reading(value, key):
            yield value
            return
        value, at = value.get(key), at + 1 + distance + is_subscript
        callees = callees if is_direct else callees[:-1]
    callee = callees[-1] if callees else ""
    is_looped = callee in _LOOPS or steps[at + 1].instruction.opname == "GET_ITER"
    if is_looped and isinstance(value, list):
        yield [item for item in value if isinstance(item, Handle)]
    is_receiver = callee == "call_method" and isinstance(value, Record)
    if isinstance(value, Handle) or is_receiver or callee in _CALLERS:
        yield value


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
    steps, callees = [], tuple[str, ...]()
    for instruction in dis.get_instructions(code):
        name = instruction.opname
        steps.append(_Step(instruction, callees))
        if name in ("LOAD_METHOD", "PUSH_NULL") or "NULL" in instruction.argrepr.split(" + "):
            callees += (str(instruction.argval),)
        elif name == "LOAD_ATTR" and "NULL|self" in instruction.argrepr:
            callees += ("",)
        elif name in ("CALL", "CALL_KW", "CALL_FUNCTION_EX"):
            callees = callees[:-1]
    return steps
