"""Building types and taking them apart."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache

from .model import (
    ANY,
    BOOLEAN,
    NEVER,
    NULL,
    NUMBER,
    STRING,
    UNKNOWN,
    VOID,
    Array,
    Field,
    Function,
    Instance,
    Literal,
    Named,
    Object,
    Primitive,
    Record,
    Result,
    Tagged,
    Type,
    Union,
    Variable,
)

TRUE = Literal(True, BOOLEAN)
FALSE = Literal(False, BOOLEAN)
ANY_FUNCTION = Function(None, ANY)
ANY_RECORD = Record(STRING, ANY)

_WRAPPERS = (Named, Tagged)
_HOLDERS = frozenset({Union, *_WRAPPERS})

# Generic aliases can expand without end, as `type A<T> = A<T[]> | T` does.
_MAX_EXPANSIONS = 2000
_MAX_INFERRED_DEPTH = 12
_MAX_INFERRED_WIDTH = 400


def literal(value: str | float | bool, *, inferred: bool = False) -> Literal:
    base = STRING if isinstance(value, str) else BOOLEAN if isinstance(value, bool) else NUMBER
    return Literal(value, base, inferred)


def union(*types: Type) -> Type:
    """Any one of `types`, without repeats or literals that a primitive beside them covers."""
    if len(types) == 1:
        return types[0]
    found: dict[Type, None] = {}
    results: list[Result] = []
    for type in types:
        for each in type.members if isinstance(type, Union) else (type,):
            if each is ANY:
                return ANY
            if isinstance(each, Result):
                results.append(each)
            elif each is not NEVER:
                found[each] = None
    if results:
        found[_merge_results(results)] = None
    if UNKNOWN in found:
        return UNKNOWN
    if TRUE in found and FALSE in found:
        found[BOOLEAN] = None
    kept = [each for each in found if not (isinstance(each, Literal) and each.base in found)]
    return Union(tuple(kept)) if len(kept) > 1 else kept[0] if kept else NEVER


def _merge_results(results: list[Result]) -> Result:
    branches = {each.branch for each in results}
    return Result(
        union(*(each.value for each in results)),
        union(*(each.data for each in results)),
        branches.pop() if len(branches) == 1 else None,
    )


def nullable(type: Type) -> Type:
    return union(type, NULL)


def shape(type: Type) -> Type:
    """`type` without the names and tags around it: never Named or Tagged."""
    expansions = 0
    while isinstance(type, _WRAPPERS):
        type = type.type if isinstance(type, Tagged) else type.expand()
        expansions += 1
        if expansions > _MAX_EXPANSIONS:
            return ANY
    return type


def alternatives(type: Type) -> list[Type]:
    """The members of a union, with unions inside it opened and other names kept."""
    if type.__class__ not in _HOLDERS or not isinstance(shape(type), Union):
        return [] if type is NEVER else [type]
    if isinstance(type, Union) and not any(isinstance(m, (Named, Tagged)) for m in type.members):
        return list(type.members)
    found: dict[Type, None] = {}
    opened: set[Type] = set()
    pending = [type]
    while pending:
        current = pending.pop()
        inner = shape(current)
        if inner is ANY:
            return [ANY]
        if not isinstance(inner, Union):
            found[current] = None
        elif current not in opened:
            if len(opened) > _MAX_EXPANSIONS // 20:
                return [ANY]
            opened.add(current)
            pending += reversed(inner.members)
    return list(found)


def shapes(type: Type) -> list[Type]:
    """The shape of each alternative: none is a Union, Named or Tagged."""
    if type.__class__ not in _HOLDERS:
        return alternatives(type)
    return [shape(each) for each in alternatives(type)]


def select(type: Type, keep: Callable[[Type], bool]) -> Type:
    """The alternatives whose shape passes `keep`; `type` itself if all do."""
    options = alternatives(type)
    kept = [each for each in options if keep(shape(each))]
    return type if len(kept) == len(options) else union(*kept)


def is_null(type: Type) -> bool:
    return type is NULL or type is VOID


def is_vague(type: Type) -> bool:
    """Whether nothing is known about a value of this shape."""
    return type is ANY or type is UNKNOWN or isinstance(type, Variable)


def admits_null(type: Type) -> bool:
    return any(is_null(each) or is_vague(each) for each in shapes(type))


def without_null(type: Type) -> Type:
    if isinstance(type, Tagged):
        return replace(type, type=without_null(type.type))
    return select(type, lambda each: not is_null(each))


def primitive_of(type: Type) -> Primitive | None:
    """The one primitive that every value of `type` belongs to, if there is one."""
    if isinstance(type, Primitive):
        return type
    if isinstance(type, Literal):
        return type.base
    bases = {each.base if isinstance(each, Literal) else each for each in shapes(type)}
    only = bases.pop() if len(bases) == 1 else None
    return only if isinstance(only, Primitive) else None


def parts(type: Type) -> Iterable[Type]:
    """The types directly inside `type`. Names are not expanded."""
    match type:
        case Array(inner) | Tagged(inner):
            return (inner,)
        case Record(first, second) | Result(first, second):
            return (first, second)
        case Object(fields):
            return (each.type for each in fields)
        case Union(inside) | Instance(_, inside) | Named(arguments=inside):
            return inside
        case Function(parameters, result):
            return (*(each.type for each in parameters or ()), result)
    return ()


def transform(type: Type, change: Callable[[Type], Type]) -> Type:
    """`type` with `change` applied to each of the types directly inside it."""
    match type:
        case Array(element):
            return Array(change(element))
        case Record(key, value):
            return Record(change(key), change(value))
        case Result(value, data, branch):
            return Result(change(value), change(data), branch)
        case Object(fields, inferred, is_open, python_members):
            changed = (Field(f.name, change(f.type), f.optional, f.syntax) for f in fields)
            return Object(tuple(changed), inferred, is_open, python_members)
        case Union(members):
            return union(*map(change, members))
        case Instance(name, arguments):
            return Instance(name, tuple(map(change, arguments)))
        case Tagged(inner, tags, module):
            return Tagged(change(inner), tags, module)
        case Function(parameters, result):
            if parameters is not None:
                parameters = tuple(replace(each, type=change(each.type)) for each in parameters)
            return replace(type, parameters=parameters, result=change(result))
    return type


def substitute(type: Type, bound: Mapping[str, Type]) -> Type:
    """Fill in the type variables of a generic signature. Those not `bound` become `any`."""
    if isinstance(type, Variable):
        return bound.get(type.name, ANY)
    if isinstance(type, Named) and type.arguments:
        arguments = tuple(substitute(each, bound) for each in type.arguments)
        if arguments != type.arguments:
            expand = cache(lambda: substitute(type.expand(), bound))
            return replace(type, arguments=arguments, expand=expand)
    return transform(type, lambda inner: substitute(inner, bound))


def reachable(type: Type) -> Iterator[Type]:
    """`type` and everything inside it, through names. Each alias is expanded once."""
    expanded: set[object] = set()
    objects: set[Object] = set()
    pending = [type]
    while pending:
        current = pending.pop()
        if isinstance(current, Object):
            if current in objects:
                continue
            objects.add(current)
        yield current
        pending += parts(current)
        if isinstance(current, Named) and (key := current.binding or current) not in expanded:
            expanded.add(key)
            pending.append(current.expand())


def bounded(type: Type) -> Type:
    """`type`, or `any` if it is huge. Inferred types can double in size with every statement."""
    if isinstance(type, (Primitive, Literal)):
        return type
    level: list[Type] = [type]
    for _ in range(_MAX_INFERRED_DEPTH):
        level = [inner for each in level for inner in parts(each)]
        if not level:
            return type
        if len(level) > _MAX_INFERRED_WIDTH:
            break
    return ANY


def settle(type: Type) -> Type:
    """The type of a constant that holds a `type`. What is empty or null may be filled in later."""
    return _loosen(type, settle)


def widen(type: Type) -> Type:
    """The type of a place that starts with a value of `type`, and may be given others like it."""
    if isinstance(type, Literal):
        return type.base if type.inferred else type
    if isinstance(type, Function) and type.source:
        return ANY_FUNCTION
    if isinstance(type, Result) and type.branch:
        return Result(widen(type.value))
    return _loosen(type, widen)


def _loosen(type: Type, loosen: Callable[[Type], Type]) -> Type:
    match type:
        case Primitive():
            return ANY if type is NEVER or is_null(type) else type
        case Union(members):
            return union(*(each if is_null(each) else loosen(each) for each in members))
        case Object((), inferred=True):
            return ANY_RECORD
        case Array() | Record() | Object(inferred=True) | Instance():
            return transform(type, loosen)
        case Result(value, data, branch) if value is not NEVER:
            return Result(loosen(value), data, branch)
    return type


def as_result(type: Type) -> Type:
    """A plain value wrapped in a success, and a Result left alone. Either may be a failure."""
    value = unwrapped(type)
    return Result(ANY if value is NEVER else value)


def unwrapped(type: Type) -> Type:
    """What a success holds, and anything that is not a Result as it is."""
    plain = select(type, lambda each: not isinstance(each, Result))
    return union(plain, *(each.value for each in _results(type) if each.branch != "failure"))


def _results(type: Type) -> list[Result]:
    return [each for each in shapes(type) if isinstance(each, Result)]


def lenient(type: Type) -> Type:
    """`any` in place of a type that could not be used without a test.

    For the items that a block takes or gives, whose types nobody wrote down.
    """
    needs_test = any(is_null(each) or isinstance(each, Result) for each in shapes(type))
    return ANY if needs_test else type


def element_of(type: Type) -> Type:
    """The type of an item of the array `type`; `any` if that is not known."""
    arrays = shapes(without_null(type))
    element = union(*(each.element if isinstance(each, Array) else ANY for each in arrays))
    return ANY if element is NEVER else element
