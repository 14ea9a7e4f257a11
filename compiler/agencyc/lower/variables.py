"""Reading, assigning and declaring variables."""

from agencyc import resolve as r
from agencyc.analyze.kinds import Kind
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import floats
from . import python as py
from .annotations import approximate, is_loose, spell
from .builder import Builder, Frame, Local

_SELF_EVIDENT = (Kind.COUNT, Kind.STRING, Kind.BOOLEAN)


def variable_of(b: Builder, node: n.Node) -> r.Variable:
    """The variable that a pattern or a parameter declares."""
    variable = b.bindings[node]
    assert isinstance(variable, r.Variable)
    return variable


def names_in_sight(b: Builder, scope: r.Scope) -> set[str]:
    """The Python names that the code of `scope` uses from outside it."""
    public = b.names.public.of
    return {
        b.locals[each].name if isinstance(each, r.Variable) and each in b.locals else public[each]
        for each in scope.free
        if isinstance(each, r.Variable | r.Definition) and (each in b.locals or each in public)
    }


def add_local(b: Builder, variable: r.Variable, *, is_read: bool = True) -> None:
    """Make `variable` a local of the current function. One that nothing reads starts with `_`."""
    if is_read and b.usages.of[variable].reads:
        name = b.names.variable(variable.name, b.frame.names)
    else:
        name = b.names.temporary(f"_{variable.name.lstrip('_')}")
    b.frame.names.add(name)
    b.locals[variable] = Local(name, b.frame)


def add_binders(
    b: Builder, *patterns: n.Pattern | None, read_in: n.Node | None = None
) -> list[r.Variable]:
    """Name the variables of a match arm or a comprehension, which hide none that are in use."""
    parts = [part for pattern in patterns if pattern for part in n.walk(pattern)]
    binders = [variable_of(b, part) for part in parts if isinstance(part, n.NamePattern)]
    used = {b.bindings.get(part) for part in n.walk(read_in)} if read_in else binders
    for variable in binders:
        add_local(b, variable, is_read=variable in used)
    return binders


def unclaimed_name(b: Builder, variable: r.Variable) -> py.Name | None:
    """The name of a local that has one value, if nothing has given it a type."""
    local = b.locals.get(variable)
    if local is None or local.declared or local.owner is not b.frame:
        return None
    is_plain = len(b.usages.of[variable].sources) == 1 and not declared_type(b, variable)
    return py.Name(local.name) if is_plain else None


def declared_type(b: Builder, variable: r.Variable) -> t.Type | None:
    """The one type that every declaration of `variable` gives it, if there is one."""
    types = {
        _declared(b, declaration.type, declaration.validated)
        for declaration in b.usages.of[variable].declarations
        if declaration.type
    }
    return t.ANY if len(types) > 1 else next(iter(types), None)


def _declared(b: Builder, node: n.Type, validated: bool) -> t.Type:
    type = b.checked.written(node)
    return as_result_type(type) if validated else type


def literal_type(b: Builder, variable: r.Variable) -> t.Type | None:
    """The exact type of a constant whose text some literal type names. mypy would infer `str`."""
    match b.usages.of[variable].sources:
        case [n.String() | n.Conditional() | n.Match() as source]:
            type = b.checked.type_of(source)
        case _:
            return None
    shapes = t.shapes(type)
    are_named = [_is_named_text(b, each) for each in shapes]
    return type if are_named and all(are_named) else None


def _is_named_text(b: Builder, type: t.Type) -> bool:
    return isinstance(type, t.Literal) and type.base is t.STRING and type.value in b.literal_texts


def as_result_type(type: t.Type) -> t.Type:
    """What `type!` gives."""
    return type if isinstance(t.shape(type), t.Result) else t.Result(type)


def type_of_variable(b: Builder, variable: r.Variable) -> t.Type:
    """The annotation of a variable that needs one."""
    kind = b.kinds.of_variable.get(variable)
    is_number = kind in (Kind.NUMBER, Kind.QUANTITY)
    inferred = t.NUMBER if is_number else approximate(b.checked.variable_type(variable))
    type = declared_type(b, variable) or literal_type(b, variable) or inferred
    usage = b.usages.of[variable]
    is_local = variable.kind not in ("global", "static")
    starts_null = any(declaration.value is None for declaration in usage.declarations)
    if (starts_null or (is_local and usage.may_be_unset)) and not t.admits_null(type):
        return t.ANY
    return type


def declare(b: Builder, variable: r.Variable) -> py.Expr | None:
    """The annotation for the first statement that names a local; None for any later one."""
    local = b.locals.get(variable)
    if local is None or local.declared:
        return None
    type = type_of_variable(b, variable)
    local.declared, local.loose = True, is_loose(type)
    return spell(b, type, variable.name)


def declare_early(b: Builder, variable: r.Variable, value: py.Expr | None = None) -> None:
    """Declare a local at the top of its function."""
    if annotation := declare(b, variable):
        local = b.locals[variable]
        statement = py.Assign(py.Name(local.name), value, annotation)
        statement.line = variable.declaration.span.line
        local.owner.preamble.append(statement)


def needs_annotation(b: Builder, variable: r.Variable, value: py.Expr | None) -> bool:
    """Whether mypy would infer the wrong type, or none, from the first value alone."""
    if declared_type(b, variable) or literal_type(b, variable):
        return True
    if b.kinds.of_variable.get(variable) in _SELF_EVIDENT or variable in b.floats:
        return False
    if len(b.usages.of[variable].sources) > 1 or value is py.NONE:
        return True
    if value and value.loose and _is_named_by_call(b, variable):
        return True
    if isinstance(value, py.Call):
        return not value.items or any(map(_is_empty, value.items))
    if isinstance(value, py.Display) and {type(each) for each in value.items} == {py.String}:
        return False
    if isinstance(value, py.Comprehension):
        value = value.element
    return isinstance(value, py.Display | py.Conditional)


def _is_named_by_call(b: Builder, variable: r.Variable) -> bool:
    """Whether a call gives it one of the program's types, or an array of them."""
    type = t.without_null(b.checked.variable_type(variable))
    inner = type.element if isinstance(type, t.Array) else type
    is_named = isinstance(inner, t.Named) and isinstance(inner.binding, r.Alias)
    return is_named and all(isinstance(each, n.Call) for each in b.usages.of[variable].sources)


def _is_empty(value: py.Expr) -> bool:
    return isinstance(value, py.Display) and not value.items


def read(b: Builder, variable: r.Variable, node: n.Node) -> py.Expr:
    if variable in b.stand_ins:
        b.stand_in_reads[variable] += 1
        return b.stand_ins[variable]
    value = place(b, variable, node, assigns=False)
    if variable in b.kinds.queues and node in b.usages.of[variable].whole_reads:
        return py.with_looseness(b.builtin("list", value), True)
    return floats.from_float(b, value) if variable in b.floats else value


def place(b: Builder, variable: r.Variable, node: n.Node, *, assigns: bool) -> py.Expr:
    """Where a variable is kept."""
    local = b.locals.get(variable)
    if local is None and variable.kind in ("global", "static"):
        if b.constants.literal(variable):
            return b.top_level(variable)
        is_ours = variable.module is b.module
        loose = not is_ours or is_loose(type_of_variable(b, variable))
        return py.with_looseness(py.Attribute(b.top_level(variable), "value"), loose)
    frame: Frame | None = b.frame
    while frame and local and frame is not local.owner:
        frame.outer[variable] = frame.outer.get(variable, False) or (assigns and frame is b.frame)
        if assigns:
            frame.changed.add(variable)
        frame = frame.parent
    if frame is None or local is None:
        hint = "only literals, statics and a type's own parameters are known there"
        return b.refuse(node, f"`{variable.name}` has no value in a tag, type or description", hint)
    if assigns and variable in b.stand_ins:
        return b.refuse(node, f"`{variable.name}` cannot change inside the test that binds it")
    if assigns and local.owner is not b.frame:
        declare_early(b, variable)
    usage = b.usages.of[variable]
    name = py.Name(local.name, stable=len(usage.sources) == 1 and not usage.may_be_unset)
    name.loose = local.loose
    return name


def write(b: Builder, variable: r.Variable, node: n.Node, value: py.Expr) -> None:
    target = place(b, variable, node, assigns=True)
    if variable in b.floats:
        value = floats.to_float(b, value)
    local, annotation = b.locals.get(variable), None
    if target == value:
        if local and not local.declared:
            local.declared, local.loose = True, value.loose
        return
    if local and not local.declared:
        annotation = declare(b, variable) if needs_annotation(b, variable, value) else None
        local.declared, local.loose = True, local.loose if annotation else value.loose
    elif local:
        local.loose |= value.loose
    b.emit(py.Assign(target, value, annotation))


def bare_target(b: Builder, node: n.NamePattern, *, loose: bool = True) -> py.Expr:
    """A variable as the target of a loop or an unpacking, where no annotation can stand."""
    variable = variable_of(b, node)
    target, local = place(b, variable, node, assigns=True), b.locals.get(variable)
    if local and not local.declared:
        if needs_annotation(b, variable, None):
            declare_early(b, variable)
        else:
            local.declared, local.loose = True, loose
    return target
