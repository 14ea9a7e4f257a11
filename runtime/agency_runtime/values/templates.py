"""The value of a code literal: Agency source, as data."""

from enum import StrEnum
from typing import Any, Literal, NotRequired, TypeAlias, TypeGuard

from typing_extensions import TypedDict

from .crossing import from_python
from .records import Classed

CodeKind: TypeAlias = Literal["program", "statements", "expr"]


class Code(TypedDict):
    """A whole program, a list of statements or one expression.

    Each of `nodes` is a top-level statement, with its `type` and its formatted `source`.
    """

    type: Literal["agencyProgram"]
    kind: NotRequired[CodeKind]
    nodes: list[Any]
    docComment: NotRequired[Any]


class CodeMark(StrEnum):
    """It reads as its text, and keeps its class in a journal. No JSON from outside can have it."""

    CODE = "agencyProgram"


CODE_MARK = from_python(CodeMark.CODE)


def code(kind: CodeKind, nodes: list[Any]) -> Code:
    """Each of `nodes` has a `type` and a `source`."""
    return {"type": CODE_MARK, "kind": kind, "nodes": nodes}


def is_code(value: object) -> TypeGuard[Code]:
    """Whether `code` made this. An object that only has the same fields is not code."""
    return isinstance(value, dict) and is_code_mark(value.get("type"))


def is_code_mark(value: object) -> bool:
    return isinstance(value, Classed) and (value.name, value.value) == ("CODE", CodeMark.CODE)
