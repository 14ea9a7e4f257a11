"""Reads pydantic models, dataclasses, TypedDicts and enums from their definitions."""

import ast
import re
from dataclasses import replace

from .python_model import UNTOLD, ClassKind, PythonClass, PythonField, PythonFunction, PythonType
from .python_scopes import PythonScope

_KINDS: dict[object, ClassKind] = {
    "pydantic.BaseModel": "model",
    "pydantic.main.BaseModel": "model",
    "typing.TypedDict": "typed dict",
    **dict.fromkeys(("enum.Enum", "enum.IntEnum", "enum.StrEnum"), "enum"),
}
_ADDING_NOTHING = ("typing.Generic", "abc.ABC", "builtins.object", "builtins.str", "builtins.int")
_DATACLASS = ("dataclasses.dataclass", "pydantic.dataclasses.dataclass")
_HARMLESS = ("typing.final", "enum.unique", "functools.total_ordering")
_FIELD_MAKERS = ("dataclasses.field", "pydantic.Field", "pydantic.fields.Field")
_GIVING_DEFAULTS = ("default", "default_factory", "init")
_MODEL_MEMBERS = (
    *("model_config", "model_copy", "model_dump", "model_dump_json", "model_extra", "model_fields"),
    *("model_fields_set", "model_json_schema", "model_validate", "copy", "dict", "json"),
)
# With any of these, a class may take other arguments than its fields.
_CHANGES_ARGUMENTS = re.compile(
    r"alias|model_validator|root_validator|__new__|__init__|kw_only|KW_ONLY|InitVar|\binit="
)


def start_class(scope: PythonScope, node: ast.ClassDef) -> tuple[PythonClass, list[PythonClass]]:
    """The class with no fields yet, and those of its bases that can be read."""
    name = f"{scope.owner.name}.{node.name}" if scope.owner else node.name
    made, bases = PythonClass(name, scope.names.source), []
    made.type_parameters = tuple(each.name for each in getattr(node, "type_params", ()))
    made.has_subclasses = node.name in scope.names.bases
    for written in node.bases:
        base = scope.meaning(written.value if isinstance(written, ast.Subscript) else written)
        if isinstance(base, PythonClass):
            bases.append(base)
            made.kind = base.kind if made.kind == "other" else made.kind
        elif base == "typing.Generic":
            names = (each.id for each in ast.walk(written) if isinstance(each, ast.Name))
            made.type_parameters = tuple(
                each for each in names if each not in ("Generic", "typing")
            )
        elif isinstance(base, str) and base in _KINDS:
            made.kind = _KINDS[base]
        elif base not in _ADDING_NOTHING:
            made.open = True
    if any(base.type_parameters for base in bases):
        made.type_parameters = ()
    decorators = [scope.called(each) for each in node.decorator_list]
    if made.kind == "other" and any(each in _DATACLASS for each in decorators):
        made.kind = "dataclass"
    if _is_rewritten(scope, node) or any(base.kind == "other" and base.open for base in bases):
        made.kind, made.open = "other", True
    return made, bases


def _is_rewritten(scope: PythonScope, node: ast.ClassDef) -> bool:
    known = (*_DATACLASS, *_HARMLESS)
    has_metaclass = any(each.arg == "metaclass" for each in node.keywords)
    return has_metaclass or any(scope.called(each) not in known for each in node.decorator_list)


def fill_class(scope: PythonScope, node: ast.ClassDef, bases: list[PythonClass]) -> None:
    """Read the fields of `scope.owner`, after those of its bases."""
    made = scope.owner
    assert made is not None
    for base in reversed(bases):
        made.fields |= base.fields
        made.members |= base.members
        made.open |= base.open
    if made.kind == "enum":
        _read_members(scope, made, node)
        return
    made.members |= {*scope.names.binders, *_set_on_self(node)}
    made.open |= "__getattr__" in made.members
    if made.kind != "other":
        _read_fields(scope, made, node)
    if made.kind == "model":
        made.members.update(_MODEL_MEMBERS)
        made.open |= _may_allow_extras(scope, node)
    made.constructor = _constructor(scope, made, node, bases)


def _set_on_self(node: ast.ClassDef) -> set[str]:
    attributes = (each for each in ast.walk(node) if isinstance(each, ast.Attribute))
    return {each.attr for each in attributes if isinstance(each.ctx, ast.Store)}


def _may_allow_extras(scope: PythonScope, node: ast.ClassDef) -> bool:
    for binder in scope.names.binders.get("model_config", ()):
        value = getattr(binder, "value", None)
        if (
            value is None
            or scope.called(value) != "pydantic.ConfigDict"
            or "**" in ast.unparse(value)
        ):
            return True
    return bool(re.search(r"\bextra ?= ?(?!'forbid'|'ignore')", ast.unparse(node)))


def _read_fields(scope: PythonScope, made: PythonClass, node: ast.ClassDef) -> None:
    is_partial = made.kind == "typed dict" and "total=False" in map(ast.unparse, node.keywords)
    for statement in node.body:
        if not (isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name)):
            continue
        name, written = statement.target.id, ast.unparse(statement.annotation)
        is_private = made.kind == "model" and (name[0] == "_" or name == "model_config")
        if is_private or re.search(r"\b(ClassVar|InitVar|KW_ONLY)\b", written):
            continue
        found = scope.field(name, statement.annotation, _default(scope, statement.value))
        is_absent = "NotRequired[" in written or (is_partial and "Required[" not in written)
        if is_absent:
            found = PythonField(name, PythonType("union", (found.type, PythonType("null"))), True)
        # A dataclass's field keeps the default that a base gave it.
        inherits = made.kind == "dataclass" and name in made.fields and made.fields[name].optional
        has_default = inherits or re.search(r"\bdefault(_factory)?=", written)
        made.fields[name] = replace(found, optional=True) if has_default else found


def _default(scope: PythonScope, value: ast.expr | None) -> ast.expr | None:
    if not isinstance(value, ast.Call) or scope.called(value) not in _FIELD_MAKERS:
        return value
    named = (each.value for each in value.keywords if each.arg in (None, *_GIVING_DEFAULTS))
    given = next(iter((*value.args, *named)), None)
    return None if isinstance(given, ast.Constant) and given.value is ... else given


def _read_members(scope: PythonScope, made: PythonClass, node: ast.ClassDef) -> None:
    """An enum's members, with their values where those are written out."""
    lowers_names = any(scope.meaning(base) == "enum.StrEnum" for base in node.bases)
    made.members |= set(scope.names.binders)
    is_custom = bool({"__new__", "_generate_next_value_", "_ignore_", "_missing_"} & made.members)
    for name, binders in scope.names.binders.items():
        match binders:
            case _ if name[0] == "_" or isinstance(binders[0], ast.FunctionDef | ast.ClassDef):
                continue
            case [ast.Assign(value=ast.Constant() as value)] if not is_custom:
                type = scope.literal(value)
            case [ast.Assign(value=value)] if lowers_names and not is_custom:
                is_automatic = scope.called(value) == "enum.auto"
                type = PythonType("literal", value=name.lower()) if is_automatic else UNTOLD
            case _:
                type = UNTOLD
        made.fields[name] = PythonField(name, type)


def _constructor(
    scope: PythonScope, made: PythonClass, node: ast.ClassDef, bases: list[PythonClass]
) -> PythonFunction | None:
    if made.open or "__new__" in made.members:
        return None
    is_dataclass = any(scope.called(each) in _DATACLASS for each in node.decorator_list)
    match scope.names.binders.get("__init__"):
        case [ast.FunctionDef() as own] if not is_dataclass:
            found = scope.function(own)
            if found is None or not found.by_position:
                return None
            by_position, by_name = found.by_position - 1, max(found.by_name - 1, 0)
            parameters = found.parameters[1:]
            return replace(found, parameters=parameters, by_position=by_position, by_name=by_name)
    is_plain = all(base.constructor and "__init__" not in base.members for base in bases)
    if not is_plain or _CHANGES_ARGUMENTS.search(ast.unparse(node)):
        return None
    if made.kind == "model" and not _may_hide_aliases(scope, node):
        # pydantic converts what it is given, so only the names are certain.
        return PythonFunction(tuple(replace(f, type=UNTOLD) for f in made.fields.values()), 0)
    if is_dataclass and all(scope.called(each) != _DATACLASS[1] for each in node.decorator_list):
        return PythonFunction(tuple(made.fields.values()), len(made.fields))
    return None


def _may_hide_aliases(scope: PythonScope, node: ast.ClassDef) -> bool:
    """Whether a field's `Field(...)` may be written elsewhere, in a type alias or a function."""
    for statement in node.body:
        if not isinstance(statement, ast.AnnAssign):
            continue
        annotation, value = statement.annotation, statement.value
        named = [annotation] if isinstance(annotation, ast.Name | ast.Attribute) else []
        called = [value.func] if isinstance(value, ast.Call) else []
        if not all(isinstance(scope.meaning(each), str | PythonClass) for each in named + called):
            return True
    return False
