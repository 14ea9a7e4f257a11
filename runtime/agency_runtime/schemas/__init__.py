"""Types at run time. An Agency type is its Python annotation; this validates and describes it."""

from .arguments import (
    ArgumentsSchema,
    InvalidArguments,
    arguments_schema,
    gives_objects,
    host_arguments,
    host_result,
    host_schema,
    is_function_type,
    result_schema,
)
from .json_schema import WireSchema
from .parsing import (
    Schema,
    describe_type,
    has_shape,
    is_type,
    made_as,
    schema,
    validate,
    validated_answer,
)
from .tags import Arguments, Exactly, JsonSchema, NumberKey, Parameters, Validate

__all__ = [
    "Arguments",
    "ArgumentsSchema",
    "Exactly",
    "InvalidArguments",
    "JsonSchema",
    "NumberKey",
    "Parameters",
    "Schema",
    "Validate",
    "WireSchema",
    "arguments_schema",
    "describe_type",
    "gives_objects",
    "has_shape",
    "host_arguments",
    "host_result",
    "host_schema",
    "is_function_type",
    "is_type",
    "made_as",
    "result_schema",
    "schema",
    "validate",
    "validated_answer",
]
