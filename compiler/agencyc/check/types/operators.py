"""Fields and keys of types: what `keyof`, `T["k"]` and `&` compute."""

from dataclasses import replace

from .algebra import (
    FALSE,
    TRUE,
    admits_null,
    alternatives,
    is_vague,
    literal,
    nullable,
    shape,
    shapes,
    union,
)
from .model import (
    ANY,
    BOOLEAN,
    NEVER,
    NUMBER,
    OBJECT,
    STRING,
    Array,
    Field,
    Literal,
    Object,
    Record,
    Result,
    Tagged,
    Type,
    Union,
)

_MAX_MERGE_DEPTH = 8

_FAILURE_FIELDS: dict[str, Type] = {
    "success": FALSE,
    "error": STRING,
    "checkpoint": ANY,
    "neverStarted": BOOLEAN,
    "destructiveRan": BOOLEAN,
    "rejected": BOOLEAN,
    "functionName": ANY,
    "args": ANY,
    "skippedFunctions": Array(ANY),
}


def literal_keys(type: Type) -> list[str] | None:
    """The keys that `type` lists, or None if it is not a union of literals."""
    options = shapes(type)
    keys = [str(each.value) for each in options if isinstance(each, Literal)]
    return keys if len(keys) == len(options) else None


def as_object(type: Type) -> Object | None:
    """The fields of an object, of a Record with listed keys, or of one branch of a Result."""
    match shape(type):
        case Object() as found:
            return found
        case Record(key, value) if keys := literal_keys(key):
            return Object(tuple(Field(each, value) for each in keys))
        case Result(value, _, "success"):
            return Object(
                (Field("success", TRUE), Field("value", ANY if value is NEVER else value))
            )
        case Result(_, data, "failure"):
            # The data is always an object. A null in its type says that it may be an empty one.
            known = ANY if data is NEVER or admits_null(data) else data
            fields = {**_FAILURE_FIELDS, "data": known}
            return Object(tuple(Field(*each) for each in fields.items()))
    return None


def field_type(type: Type, name: str) -> Type | None:
    """The type of the field `name` of one alternative, or None if it has no such field."""
    inner = shape(type)
    if is_vague(inner) or inner is OBJECT:
        return ANY
    if isinstance(inner, Record):
        return inner.value
    holder = as_object(inner)
    if holder is None:
        return None
    found = holder.by_name.get(name)
    is_member = holder.open or name in (holder.python_members or ())
    return found.type if found else ANY if is_member else None


def keys_of(type: Type) -> Type | None:
    """`keyof type`, or None if it has no keys."""
    inner = shape(type)
    if isinstance(inner, Record):
        return inner.key
    if isinstance(inner, Object):
        return union(*(literal(each.name) for each in inner.fields))
    return STRING if is_vague(inner) or inner is OBJECT or isinstance(inner, Union) else None


def index_type(type: Type, index: Type) -> Type | None:
    """`type[index]`, or None if it has no such field."""
    inner = shape(type)
    if isinstance(inner, Array):
        return NUMBER if literal_keys(index) == ["length"] else inner.element
    if isinstance(inner, Record):
        return inner.value
    keys = literal_keys(index)
    if keys is None:
        return ANY
    found = [field_type(each, key) for each in alternatives(type) for key in keys]
    return None if None in found else union(*(each for each in found if each))


def intersect(left: Type, right: Type, depth: int = 0) -> Type:
    """`left & right`. It is `never` if they, or fields that they share, have no value in common."""
    if left == right:
        return left
    if isinstance(left, Tagged):
        inner = intersect(left.type, right, depth)
        return NEVER if inner is NEVER else replace(left, type=inner)
    if isinstance(right, Tagged):
        inner = intersect(left, right.type, depth)
        return NEVER if inner is NEVER else replace(right, type=inner)
    if depth > _MAX_MERGE_DEPTH:
        return ANY
    pairs = ((a, b) for a in alternatives(left) for b in alternatives(right))
    return union(*(_intersect_alternatives(a, b, depth + 1) for a, b in pairs))


def _intersect_alternatives(left: Type, right: Type, depth: int) -> Type:
    a, b = shape(left), shape(right)
    if a == b:
        return right if left is a else left
    if is_vague(b) or b is OBJECT or (isinstance(a, Literal) and a.base is b):
        return left
    if is_vague(a) or a is OBJECT or (isinstance(b, Literal) and b.base is a):
        return right
    if isinstance(a, Array) and isinstance(b, Array):
        return Array(intersect(a.element, b.element, depth))
    first, second = as_object(a), as_object(b)
    if first and second:
        return _merge(first, second, depth)
    return ANY if isinstance(a, Record) or isinstance(b, Record) else NEVER


def _merge(left: Object, right: Object, depth: int) -> Type:
    fields = dict(left.by_name)
    for each in right.fields:
        other = fields.setdefault(each.name, each)
        if other is not each:
            both = intersect(other.type, each.type, depth)
            if both is NEVER:
                return NEVER
            optional = other.optional and each.optional
            fields[each.name] = replace(
                other, type=nullable(both) if optional else both, optional=optional
            )
    return Object(tuple(fields.values()))
