"""Reading a field, and explaining why one cannot be read."""

from agency_runtime.methods import lookup, members
from agencyc.diagnostics import did_you_mean
from agencyc.syntax import nodes as n

from . import types as t
from .context import Context
from .python_types import enum_has
from .reporting import listed
from .rows import receiver_of, type_of_row

_UNWRAP = "test it with `isSuccess(...)` or `isFailure(...)`, or use `catch` or `match`"
_OBJECT_METHODS = ("hasOwnProperty", "toString")
_OF_LIMITS = ("reason", "limit", "threshold")
"""What the error of a child that passed a limit has, besides being a string."""
_HABITS = {
    "append": "push",
    "contains": "includes",
    "count": "length",
    "len": "length",
    "lower": "toLowerCase",
    "size": "length",
    "strip": "trim",
    "upper": "toUpperCase",
}


def read_field(
    cx: Context, type: t.Type, name: str, place: n.Node, holder: n.Expression | None = None
) -> t.Type:
    """The type of `holder.name`. A field that is not there is reported, and read as `any`."""
    inner = t.shape(type)
    if inner is t.ANY or inner is t.NEVER or enum_has(type, name):
        return t.ANY
    if isinstance(inner, t.Object) and (field := inner.by_name.get(name)):
        return field.type
    if (tagged := t.variants(inner)) and tagged.key == name and name not in _OBJECT_METHODS:
        return tagged.tags
    having: list[t.Type] = []
    lacking: list[t.Type] = []
    for case in t.cases(type):
        found = _member(case, name)
        if found is None:
            lacking.append(case)
        else:
            having.append(found)
    if not lacking:
        return t.union(*having)
    if type is t.STRING and name in _OF_LIMITS and _runs_children(cx):
        return t.ANY
    if not _may_still_have(cx, lacking, bool(having), name, holder):
        subject = cx.quote(holder) if holder else "value"
        _report(cx, type, lacking, bool(having), name, place, subject)
    return t.ANY


def _runs_children(cx: Context) -> bool:
    return any(each.name == "std::agency" for each in cx.module.std_modules)


def _member(case: t.Type, name: str) -> t.Type | None:
    inner = t.shape(case)
    if isinstance(inner, t.Function):
        return t.ANY
    if isinstance(inner, t.Instance) and inner.name == "Schema":
        return _schema_members(inner).get(name, t.ANY)
    receiver = receiver_of(inner)
    if receiver is None:
        is_inherited = name in _OBJECT_METHODS and isinstance(inner, (t.Object, t.Record))
        return t.ANY_FUNCTION if is_inherited else t.field_type(inner, name)
    row = lookup(receiver[0], name)
    if row is None:
        # `Error` also serves as the name of whatever a failure's data is.
        return t.ANY if receiver[0] == "Error" else None
    return t.substitute(type_of_row(row), receiver[1]) if row.is_property else t.ANY_FUNCTION


def _schema_members(schema: t.Instance) -> dict[str, t.Type]:
    parse = t.Function(None, t.as_result(schema.arguments[0]))
    return {"parse": parse, "parseJSON": parse, "zodSchema": schema}


def _may_still_have(
    cx: Context, lacking: list[t.Type], others_have: bool, name: str, holder: n.Expression | None
) -> bool:
    """An object literal's type lists only the fields that it began with."""
    if not all(isinstance(each, t.Object) and each.inferred for each in lacking):
        return False
    return others_have or holder is None or cx.known.writes.may_add_field(cx.module, name, holder)


def _report(
    cx: Context,
    type: t.Type,
    lacking: list[t.Type],
    others_have: bool,
    name: str,
    place: n.Node,
    subject: str,
) -> None:
    shapes = [t.shape(each) for each in lacking]
    shown = t.show(type if t.is_null(type) else t.widen(type))
    branch = _branch_with(name) if any(isinstance(each, t.Result) for each in shapes) else None
    if branch:
        message = f"only a {branch} has `.{name}`, and this Result may not be one"
        cx.report(place, "AG2009", message, _UNWRAP)
    elif all(map(t.is_null, shapes)):
        hint = f"test `{subject} != null` first, or write `{subject}?.{name}`"
        cx.report(place, "AG2008", f"cannot read `.{name}` of a value that may be null", hint)
    elif others_have:
        message = f"not every member of `{shown}` has `.{name}`"
        names = listed([t.show(each) for each in lacking], limit=3)
        hint = f"it is missing from {names}: narrow the value first, with `if`, `is` or `match`"
        cx.report(place, "AG2008", message, hint)
    elif name == "message" and type is t.STRING:
        hint = "a failure's error is its message, so use the string itself"
        cx.report(place, "AG2011", "`.message` of a string is always null", hint, warn=True)
    else:
        cx.report(place, "AG2011", f"`{shown}` has no `.{name}`", _suggest(shapes, name))


def _branch_with(name: str) -> str | None:
    for case in t.cases(t.Result()):
        if isinstance(case, t.Result) and t.field_type(case, name):
            return case.branch
    return None


def _suggest(shapes: list[t.Type], name: str) -> str | None:
    known: list[str] = []
    for each in shapes:
        if receiver := receiver_of(each):
            known += members(receiver[0])
        elif holder := t.as_object(each):
            known += holder.by_name
    if _HABITS.get(name) in known:
        return f"did you mean `{_HABITS[name]}`?"
    if hint := did_you_mean(name, known):
        return hint
    if any(isinstance(each, t.Result) for each in shapes):
        return f"unwrap the Result first: {_UNWRAP}"
    if _branch_with(name) == "failure":
        return "if the call may have failed, test it with `isFailure(...)` first"
    return f"its fields are {listed(known)}" if isinstance(shapes[0], t.Object) and known else None
