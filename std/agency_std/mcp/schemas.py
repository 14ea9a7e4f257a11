"""A tool's input schema, repaired where providers would refuse the whole request for it.

A repair only ever loosens the schema: the server checks the arguments in any case.
"""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

Json = dict[str, Any]

_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_PYTHON_TYPES = {
    "dict": "object",
    "list": "array",
    "str": "string",
    "float": "number",
    "int": "integer",
    "bool": "boolean",
}
_COMBINATIONS = ("allOf", "anyOf", "oneOf")
_BY_NAME = ("properties", "$defs", "definitions", "patternProperties")
_DEEPEST = 50
_UNICODE_CLASS = re.compile(r"\\[pP]\{")


def repaired(schema: Mapping[str, Any]) -> Json:
    """An object with `properties`, and with no union, reference or `enum` at the top."""
    root = _repaired(schema, schema, 0)
    top = _flattened(root, root, set())
    refused = (*_COMBINATIONS, "$ref", "enum", "const", "not")
    top = {keyword: value for keyword, value in top.items() if keyword not in refused}
    return top | {"type": "object", "properties": top.get("properties", {})}


def _flattened(schema: Json, root: Json, seen: set[str]) -> Json:
    """With the properties of what it refers to or combines. Alternatives' become optional."""
    groups = [(keyword, schema[keyword]) for keyword in _COMBINATIONS if keyword in schema]
    if (reference := schema.get("$ref")) and reference not in seen:
        seen.add(reference)
        groups.append(("allOf", [_target(reference, root) or {}]))
    if not groups:
        return schema
    forms = {name: [each] for name, each in schema.get("properties", {}).items()}
    required = list(schema.get("required", ()))
    for keyword, members in groups:
        parts = [_flattened(member, root, seen) for member in members]
        for name, each in (item for part in parts for item in part.get("properties", {}).items()):
            if each not in forms.setdefault(name, []):
                forms[name].append(each)
        wanted = [part.get("required", ()) for part in parts]
        holds = any if keyword == "allOf" else all
        required += [name for name in forms if holds(name in names for names in wanted)]
    properties = {
        name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in forms.items()
    }
    return schema | {"properties": properties, "required": list(dict.fromkeys(required))}


def _repaired(given: Any, root: Mapping[str, Any], depth: int) -> Json:
    if isinstance(given, str):
        given = {"type": given}
    if not isinstance(given, Mapping) or depth > _DEEPEST:
        return {}

    def inner(part: Any) -> Json:
        return _repaired(part, root, depth + 1)

    schema: Json = {}
    for keyword, value in given.items():
        if keyword in _BY_NAME:
            if isinstance(value, Mapping):
                schema[keyword] = {name: inner(each) for name, each in value.items()}
        elif keyword in (*_COMBINATIONS, "prefixItems"):
            if value and isinstance(value, list):
                schema[keyword] = list(map(inner, value))
        elif keyword == "items":
            # A list is an older draft's form of a tuple.
            is_tuple = value and isinstance(value, list)
            schema[keyword] = {"anyOf": list(map(inner, value))} if is_tuple else inner(value)
        elif keyword == "additionalProperties" and not isinstance(value, bool):
            schema[keyword] = inner(value)
        elif keyword == "type":
            schema |= _type(value)
        elif _is_accepted(keyword, value, root):
            schema[keyword] = value
    if "array" in schema.get("type", ()):
        schema.setdefault("items", {})
    return schema


def _type(written: Any) -> Json:
    names = [str(each).lower() for each in (written if isinstance(written, list) else [written])]
    types = [_PYTHON_TYPES.get(name, name) for name in names]
    if not types or any(each not in _TYPES for each in types):
        return {}
    return {"type": types if isinstance(written, list) else types[0]}


def _is_accepted(keyword: str, value: Any, root: Mapping[str, Any]) -> bool:
    match keyword:
        case "$ref":
            return _target(value, root) is not None
        case "required":
            return isinstance(value, list) and all(isinstance(name, str) for name in value)
        case "enum":
            return isinstance(value, list) and bool(value)
        case "exclusiveMinimum" | "exclusiveMaximum":
            return type(value) in (int, float)
        case "pattern":
            return isinstance(value, str) and not _UNICODE_CLASS.search(value)
    return value is not None or keyword in ("default", "const")


def _target(reference: Any, root: Mapping[str, Any]) -> Json | None:
    """What a reference names, if that is within the schema."""
    if not isinstance(reference, str) or reference.partition("/")[0] != "#":
        return None
    found: Any = root
    for step in reference.split("/")[1:]:
        key = unquote(step).replace("~1", "/").replace("~0", "~")
        if isinstance(found, list):
            found = {str(index): each for index, each in enumerate(found)}
        found = found.get(key) if isinstance(found, Mapping) else None
    return dict(found) if isinstance(found, Mapping) else None
