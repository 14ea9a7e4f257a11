"""Spelling Agency types as Python annotations, which the runtime also reads as schemas."""

from collections.abc import Callable, Sequence

from agencyc import resolve as r
from agencyc.check import types as t

from . import python as py
from .builder import Builder
from .names import is_plain, pascal_case
from .tags import deferred, tag_metadata

_BUILTINS = {t.NUMBER: "float", t.STRING: "str", t.BOOLEAN: "bool"}
_MAX_CHAIN = 100
"""Python compiles `A | B | ...` by recursion, so a longer union is written as `Union[...]`."""


def spell(b: Builder, type: t.Type, hint: str = "") -> py.Expr:
    """A type as an expression. `hint` names the class of an object type that has no name."""
    match type:
        case t.Primitive():
            return _primitive(b, type)
        case t.Literal() | t.Union():
            return _union(b, type.members if isinstance(type, t.Union) else (type,), hint)
        case t.Array(element):
            item = spell(b, t.ANY if element is t.NEVER else element, f"{hint}Item")
            return py.Subscript(b.imports.builtin("list"), [item])
        case t.Record(key, value):
            keys = b.runtime("NumberKey") if key is t.NUMBER else spell(b, key, hint)
            return py.Subscript(b.imports.builtin("dict"), [keys, spell(b, value, f"{hint}Value")])
        case t.Object():
            is_loose_object = type.inferred or type.open
            return _primitive(b, t.OBJECT) if is_loose_object else _inline_object(b, type, hint)
        case t.Result(value):
            return _applied(b, b.runtime("Result"), [value] * (value not in (t.ANY, t.NEVER)), hint)
        case t.Function():
            return _function(b)
        case t.Instance(name, arguments):
            return _applied(b, b.runtime(name), arguments, hint)
        case t.Variable(name):
            return type_variable(b, name)
        case t.Named():
            return _named(b, type, hint)
        case t.Tagged(inner, tags, module):
            return annotated(b, spell(b, inner, hint), tag_metadata(b, tags, module))


def annotation(b: Builder, type: t.Type, hint: str = "") -> py.Expr:
    """A type in a signature or a class, which Python evaluates on import unless told not to."""
    before = b.types.forward_references
    spelt = spell(b, type, hint)
    if b.types.forward_references > before:
        b.imports.postpone_annotations()
    return spelt


def quoted_if_early(b: Builder, make: Callable[[], py.Expr]) -> py.Expr:
    """A type that is evaluated on import, in quotes if it names one that comes later."""
    before = b.types.forward_references
    spelt = make()
    return py.Forward(spelt) if b.types.forward_references > before else spelt


def annotated(b: Builder, spelt: py.Expr, metadata: Sequence[py.Expr]) -> py.Expr:
    return py.Subscript(b.typing("Annotated"), [spelt, *metadata]) if metadata else spelt


def is_loose(type: t.Type) -> bool:
    """Whether mypy sees this type as `Any`."""
    return any(shape in (t.ANY, t.UNKNOWN) for shape in t.shapes(type))


def approximate(type: t.Type) -> t.Type:
    """An inferred type, with `any` where mypy would be stricter than Agency.

    Agency lets an object literal, or an array of them, stand for any type that it fits.
    """
    match type:
        case t.Named(binding=r.PythonImport()):
            return t.ANY
        case t.Named() | t.Instance(arguments=()):
            return type
        case t.Primitive() if type is not t.OBJECT:
            return t.ANY if type in (t.NULL, t.NEVER, t.VOID) else type
        case t.Literal(_, base):
            return base
        case t.Array(element):
            simple = isinstance(element, t.Primitive | t.Named)
            return t.Array(approximate(element) if simple else t.ANY)
        case t.Result(value):
            return t.Result(approximate(value))
        case t.Union(members):
            return t.union(*(each if each is t.NULL else approximate(each) for each in members))
        case t.Instance(name, arguments):
            return t.Instance(name, tuple(map(approximate, arguments)))
    return t.ANY


def type_variable(b: Builder, name: str) -> py.Expr:
    if name not in b.types.variables:
        chosen = b.types.variables[name] = b.names.module_level(name)
        made = py.call(b.typing("TypeVar"), py.string(chosen))
        b.types.pending.append(py.Assign(py.Name(chosen), made, line=b.line, spaced=True))
    return py.Name(b.types.variables[name])


def typed_dict(
    b: Builder, name: str, type: t.Object, variables: Sequence[py.Expr], description: str = ""
) -> list[py.Statement]:
    """The definition of an object type."""
    # pydantic refuses the standard library's TypedDict before Python 3.12.
    base: py.Expr = b.imports.name("typing_extensions", "TypedDict")
    generic = [py.Subscript(b.typing("Generic"), variables)] if variables else []
    body: list[py.Statement] = [py.Docstring(description)] if description.strip() else []
    if all(is_plain(field.name) for field in type.fields):
        for field in type.fields:
            body += _field(b, name, field)
        return [py.Class(body, name, [base, *generic], line=b.line)]
    entries = [_entry(b, name, field) for field in type.fields]
    plain_name = b.names.module_level(f"_{name}") if generic else name
    made = py.call(base, py.string(plain_name), py.Display("{}", entries))
    definition = py.Assign(py.Name(plain_name), made, line=b.line, spaced=True)
    if generic:
        return [definition, py.Class(body, name, [py.Name(plain_name), *generic], line=b.line)]
    return [py.Comment(description, spaced=True), definition] if body else [definition]


def _field(b: Builder, owner: str, field: t.Field) -> list[py.Statement]:
    spelt = _presence(b, field, annotation(b, field.type, owner + pascal_case(field.name)))
    comments = field.syntax.comments if field.syntax else ()
    remark = " ".join(comment.text for comment in comments if comment.trailing)
    return [
        *(py.Comment(comment.text) for comment in comments if not comment.trailing),
        py.Assign(py.Name(field.name), None, spelt, line=b.line, remark=remark),
    ]


def _entry(b: Builder, owner: str, field: t.Field) -> py.Expr:
    spelt = quoted_if_early(b, lambda: spell(b, field.type, owner + pascal_case(field.name)))
    return py.Item(py.string(field.name), _presence(b, field, spelt))


def _presence(b: Builder, field: t.Field, spelt: py.Expr) -> py.Expr:
    return py.Subscript(b.typing("NotRequired"), [spelt]) if field.optional else spelt


def _primitive(b: Builder, type: t.Primitive) -> py.Expr:
    if type in _BUILTINS:
        return b.imports.builtin(_BUILTINS[type])
    if type is t.OBJECT:
        return spell(b, t.Record(t.STRING, t.ANY))
    if type is t.REGEX:
        return b.runtime("Regex")
    return py.NONE if t.is_null(type) else b.typing("Never" if type is t.NEVER else "Any")


def _union(b: Builder, members: Sequence[t.Type], hint: str) -> py.Expr:
    if any(member in (t.ANY, t.UNKNOWN) for member in members):
        return b.typing("Any")
    literals: list[py.Expr] = []
    others: list[py.Expr] = []
    for member in members:
        if not isinstance(member, t.Literal):
            spelt = spell(b, member, hint + _variant_name(member) * (len(members) > 1))
            others += [] if spelt in others else [spelt]
        elif isinstance(member.value, float):
            exactly = py.call(b.runtime("Exactly"), py.constant(member.value))
            others.append(annotated(b, _primitive(b, t.NUMBER), [exactly]))
        else:
            literals.append(py.constant(member.value))
    others.sort(key=lambda spelt: spelt is py.NONE)
    alternatives = [py.Subscript(b.typing("Literal"), literals), *others] if literals else others
    if len(alternatives) > _MAX_CHAIN:
        return py.Subscript(b.typing("Union"), alternatives)
    return py.joined("|", alternatives)


def _variant_name(member: t.Type) -> str:
    """The text that tells one object of a union from the others, as `Circle` in a `Shape`."""
    for field in member.fields if isinstance(member, t.Object) else ():
        if isinstance(field.type, t.Literal) and isinstance(field.type.value, str):
            return pascal_case(field.type.value)
    return ""


def _function(b: Builder) -> py.Expr:
    # A block may take fewer parameters than it is offered, and may be async or a lambda.
    function = b.imports.name("collections.abc", "Callable")
    return py.Subscript(function, [py.ELLIPSIS, b.typing("Any")])


def _applied(b: Builder, generic: py.Expr, arguments: Sequence[t.Type], hint: str) -> py.Expr:
    spelt = [spell(b, argument, f"{hint}Value") for argument in arguments]
    return py.Subscript(generic, spelt) if spelt else generic


def _named(b: Builder, type: t.Named, hint: str) -> py.Expr:
    binding = type.binding
    if binding is None:
        return b.typing("Any")
    name: py.Expr
    if isinstance(binding, r.StdType):
        name = b.imports.name(binding.module.python_module, binding.python_name)
    elif isinstance(binding, r.PythonImport):
        first, *rest = (binding.attribute or "").split(".")
        preferred = first if "." in binding.name else binding.name
        name = b.imports.name(b.module.import_name(binding.source), first, preferred)
        for part in rest:
            name = py.Attribute(name, part)
    else:
        name = b.top_level(binding)
        is_local = binding.module is b.module
        is_ready = binding in b.types.defined if is_local else isinstance(name, py.Name)
        b.types.forward_references += not is_ready
    spelt = _applied(b, name, type.arguments, hint)
    if not type.values or not type.values.expressions:
        return spelt
    values = [deferred(b, value, type.values.module) for value in type.values.expressions]
    return annotated(b, spelt, [py.Call(b.runtime("Arguments"), values)])


def _inline_object(b: Builder, type: t.Object, hint: str) -> py.Expr:
    variables = [type_variable(b, name) for name in dict.fromkeys(_variables_in(type))]
    if type not in b.types.inline:
        name = b.types.inline[type] = b.names.module_level(pascal_case(hint)[-60:] or "Fields")
        before = b.types.forward_references
        definition = typed_dict(b, name, type, variables)
        b.types.pending += definition
        b.types.forward_references = before
    spelt = py.Name(b.types.inline[type])
    return py.Subscript(spelt, variables) if variables else spelt


def _variables_in(type: t.Type) -> list[str]:
    if isinstance(type, t.Variable):
        return [type.name]
    return [name for part in t.parts(type) for name in _variables_in(part)]


def as_value(b: Builder, type: t.Type, hint: str) -> py.Expr:
    """A type that the runtime checks against, as in `schema(T)`. Type parameters are `any`."""
    type = t.substitute(type, {}) if _variables_in(type) else type
    if isinstance(type, t.Result) and type.value not in (t.ANY, t.NEVER):
        # mypy takes `Result[T]` for a type only in an annotation.
        success = py.Subscript(b.runtime("Success"), [spell(b, type.value, hint)])
        return py.joined("|", [success, b.runtime("Failure")])
    return spell(b, type, hint)
