"""Writing a shape as a JSON Schema."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from agency_runtime.values import AgencyError, to_plain, type_of

from . import shapes
from .shapes import Shape
from .strictness import is_strict

Json = dict[str, Any]

Natives = Literal["closed", "open", "result", "any"]
"""How Python's types are written: for a model, for a host's arguments, for a value that the host
is given, and for replaying version 1."""

DIALECT = "https://json-schema.org/draft/2020-12/schema"


@dataclass(frozen=True, slots=True)
class WireSchema:
    """A JSON Schema for a provider, whose root is an object. It is shared: do not change it."""

    schema: Json
    strict: bool
    """Whether it keeps to the subset that providers can enforce."""


def json_schema(shape: Shape, natives: Natives = "closed") -> Json:
    """Write a shape with its aliases inlined. Only recursive ones go in `$defs`."""
    writer = _Writer(natives)
    try:
        schema = writer.write(shape.target if isinstance(shape, shapes.Named) else shape)
    except RecursionError:
        raise AgencyError("Cannot write the schema of a type that is nested so deeply") from None
    return {**schema, "$defs": writer.definitions} if writer.definitions else schema


def wire_schema(shape: shapes.Object, natives: Natives = "closed") -> WireSchema:
    """Write an object's schema for a provider."""
    schema = json_schema(shape, natives)
    return WireSchema(schema, is_strict(schema))


class _Writer:
    def __init__(self, natives: Natives) -> None:
        self._natives = natives
        self.definitions: Json = {}
        self._names: dict[shapes.Named, str] = {}

    def write(self, shape: Shape) -> Json:
        match shape:
            case shapes.ANY | shapes.FUNCTION | shapes.InstanceOf():
                return {}
            case shapes.NEVER:
                return {"not": {}}
            case shapes.Primitive(name):
                return {"type": name}
            case shapes.Literals(values):
                return _literals(values)
            case shapes.Array(items):
                return {"type": "array", "items": self.write(items)}
            case shapes.Dictionary(values):
                return {"type": "object", "additionalProperties": self.write(values)}
            case shapes.Object():
                return self._object(shape)
            case shapes.Union(options):
                return {"anyOf": [self.write(option) for option in options]}
            case shapes.ResultOf(value):
                success = _result(True, value=value)
                return self.write(shapes.Union((success, _result(False, error=shapes.STRING))))
            case shapes.Native():
                return {} if self._natives == "any" else self._native(shape)
            case shapes.Tagged(inner, _, keywords):
                return _with_keywords(self.write(inner), keywords)
            case shapes.Named():
                return self._reference(shape) if shape.recursive else self.write(shape.target)

    def _object(self, shape: shapes.Object) -> Json:
        schema: Json = {
            "type": "object",
            "properties": {name: self.write(field) for name, field in shape.fields.items()},
            "required": [name for name in shape.fields if name not in shape.omissible],
        }
        # A value may have more fields than its type names.
        return schema if self._natives == "result" else schema | {"additionalProperties": False}

    def _reference(self, shape: shapes.Named) -> Json:
        if shape not in self._names:
            taken = shape.name in self.definitions
            name = self._names[shape] = f"{shape.name}{len(self.definitions) if taken else ''}"
            self.definitions[name] = {}
            self.definitions[name] = self.write(shape.target)
        return {"$ref": f"#/$defs/{self._names[shape]}"}

    def _native(self, shape: shapes.Native) -> Json:
        from pydantic import PydanticUserError

        # The suffix keeps apart two classes that have the same name.
        suffix = str(len(self.definitions) or "")
        style: Json = {"ref_template": "#/$defs/{model}" + suffix}
        if self._natives == "result":
            by_alias = getattr(shape.annotation, "model_config", {}).get("serialize_by_alias")
            style |= {"mode": "serialization", "by_alias": bool(by_alias)}
        try:
            schema: Json = shape.adapter.json_schema(**style)
        except PydanticUserError:
            raise shape.without_json_form() from None
        for name, definition in schema.pop("$defs", {}).items():
            self.definitions[name + suffix] = self._closed(definition)
        return self._closed(schema)

    def _closed(self, schema: Json) -> Json:
        """A class that ignores other fields is to be sent none, which a provider can enforce."""
        if self._natives == "closed" and "properties" in schema:
            return schema | {"additionalProperties": schema.get("additionalProperties", False)}
        return schema


def _literals(values: tuple[Any, ...]) -> Json:
    by_type: dict[str, list[Any]] = {}
    for value in values:
        by_type.setdefault(type_of(value), []).append(value)
    options = [{"type": name, "enum": own} for name, own in by_type.items()]
    return options[0] if len(options) == 1 else {"anyOf": options}


def _result(success: bool, **fields: Shape) -> Shape:
    marks = {"__type": shapes.Literals(("resultType",)), "success": shapes.Literals((success,))}
    return shapes.Object({**marks, **fields})


def _with_keywords(schema: Json, additions: tuple[Mapping[str, Any], ...]) -> Json:
    """Later keywords replace earlier ones, except that descriptions are joined."""
    if additions and "$ref" in schema:
        # Strict providers refuse any keyword beside a reference.
        schema = {"anyOf": [schema]}
    for addition in additions:
        if not isinstance(addition, Mapping):
            raise AgencyError("@jsonSchema takes objects")
        descriptions = [each["description"] for each in (schema, addition) if "description" in each]
        schema = {**schema, **to_plain(addition)}
        if descriptions:
            schema["description"] = "\n".join(map(str, descriptions))
    return schema
