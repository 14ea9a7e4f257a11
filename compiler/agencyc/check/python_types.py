"""The Agency types of what is imported from Python."""

from functools import cache

from agencyc import resolve as r

from . import types as t

_SIMPLE: dict[object, t.Type] = {
    "null": t.NULL,
    "string": t.STRING,
    "number": t.NUMBER,
    "boolean": t.BOOLEAN,
}


class PythonTypes:
    """Reads annotations as they are written, or with `lenient` as what a function gives.

    Python does not enforce annotations, and a caller often knows which alternative it will get.
    So the lenient reading asks for no narrowing, and no test for null.
    """

    def __init__(self, *, lenient: bool) -> None:
        self._lenient = lenient
        self._bindings: dict[r.PythonClass, r.PythonImport] = {}
        self._shape = cache(self._read_class)

    def read(self, annotation: r.PythonType) -> t.Type:
        origin, arguments = annotation.origin, tuple(map(self.read, annotation.arguments))
        match origin:
            case r.PythonClass():
                return self.named(self._binding(origin), arguments)
            case "literal":
                return t.literal(annotation.value)
            case "variable":
                return t.Variable(str(annotation.value))
            case "list":
                return t.Array(arguments[0])
            case "dict":
                is_told = arguments[0] is t.STRING and arguments[1] is not t.ANY
                return t.Record(t.STRING, arguments[1]) if is_told else t.ANY
            case "union":
                return self._union(t.union(*arguments))
        return _SIMPLE.get(origin, t.ANY)

    def _union(self, whole: t.Type) -> t.Type:
        members = whole.members if isinstance(whole, t.Union) else (whole,)
        if not self._lenient or all(isinstance(each, t.Literal) for each in members):
            return whole
        rest = [each for each in members if each is not t.NULL]
        match rest:
            case [t.Array() as only]:
                return only
            case [t.Named(binding=r.PythonImport(symbol=r.PythonClass(kind=kind))) as only]:
                return t.ANY if kind == "enum" else only
        return t.ANY

    def named(self, binding: r.PythonImport, arguments: tuple[t.Type, ...] = ()) -> t.Named:
        """The type that an imported name stands for. It is `any` inside if that cannot be told."""

        def expand() -> t.Type:
            match symbol := binding.symbol:
                case r.PythonClass():
                    bound = dict(zip(symbol.type_parameters, arguments, strict=False))
                    return t.substitute(self._shape(symbol), bound)
                case r.PythonType():
                    return t.substitute(self.read(symbol), {})
            return t.ANY

        return t.Named(binding.name, binding, cache(expand), arguments)

    def _binding(self, made: r.PythonClass) -> r.PythonImport:
        if made not in self._bindings:
            self._bindings[made] = r.PythonImport(made.name, made.source, made.name, symbol=made)
        return self._bindings[made]

    def _read_class(self, made: r.PythonClass) -> t.Type:
        fields = made.fields.values()
        if made.kind == "other" or not fields:
            return t.ANY
        if made.kind == "enum":
            return t.union(*(self.read(each.type) for each in fields))
        return t.Object(
            tuple(t.Field(each.name, self.read(each.type), each.optional) for each in fields),
            open=made.open or (self._lenient and made.has_subclasses),
            python_members=frozenset(made.members),
        )


def enum_has(type: t.Type, name: str) -> bool:
    """A member of an enum is its value, with the enum's attributes besides."""
    match type:
        case t.Named(binding=r.PythonImport(symbol=r.PythonClass(kind="enum") as enum)):
            return name in ("name", "value") or name in enum.members
        case t.Union(members):
            return all(enum_has(each, name) for each in members)
    return False


def is_python(type: t.Type) -> bool:
    return isinstance(type, t.Named) and isinstance(type.binding, r.PythonImport)
