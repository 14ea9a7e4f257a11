"""Types at run time. An Agency type is its Python annotation; this validates and describes it."""

from .parsing import describe_type, schema
from .tags import JsonSchema, Parameters, Validate

__all__ = [
    "JsonSchema",
    "Parameters",
    "Validate",
    "describe_type",
    "schema",
]
