"""The form that a replay relies on, which a checkpoint with a good checksum may still lack.

pydantic's core is slow to import, so import this only to read a checkpoint.
"""

from collections.abc import Mapping
from typing import Any

from pydantic_core import SchemaValidator, ValidationError
from pydantic_core import core_schema as core

from agency_runtime.core.verdicts import is_verdict
from agency_runtime.values import AgencyError
from agency_runtime.values.storage import decode


def _object(
    fields: Mapping[str, core.CoreSchema],
    others: core.CoreSchema | None = None,
    *,
    total: bool = True,
) -> core.CoreSchema:
    return core.typed_dict_schema(
        {name: core.typed_dict_field(each, required=total) for name, each in fields.items()},
        extras_schema=others,
        extra_behavior="allow",
    )


def _array(*items: core.CoreSchema) -> core.CoreSchema:
    return core.chain_schema([core.is_instance_schema(list), core.tuple_schema(list(items))])


def _numbered(item: core.CoreSchema) -> core.CoreSchema:
    return core.list_schema(_array(core.int_schema(ge=0, strict=True), item), strict=True)


def _check_answer(answer: Any) -> None:
    try:
        if answer is None or is_verdict(decode(answer)):
            return
    except (AgencyError, AttributeError, TypeError):
        pass
    raise ValueError


def _row(outcome: core.CoreSchema) -> core.CoreSchema:
    status = core.literal_schema(["done", "error", "cancelled", "timeout", "lost"])
    at = core.int_schema(ge=0, lt=2**53, strict=True)
    branch, kept_turn = core.int_schema(strict=True), core.bool_schema(strict=True)
    short = (branch, _TEXT, _TEXT, outcome, status, kept_turn, at)
    rows = {7: _array(*short), 9: _array(*short, core.literal_schema([1, 2]), _TEXT)}
    return core.tagged_union_schema(rows, len)


def _kind_of_row(row: Any) -> str | None:
    if type(row) is not list or len(row) < 2:
        return None
    return row[1] if row[1] in ("answers", "pause", "model request") else "other"


# A string schema would refuse half of a surrogate pair, which a program's text can hold.
_TEXT = core.is_instance_schema(str)
_ANY = core.any_schema()
_LIMIT = core.nullable_schema(core.float_schema(ge=0, allow_inf_nan=False, strict=True))
_START = {
    "node": _TEXT,
    "source": _TEXT,
    "arguments": core.nullable_schema(_numbered(_ANY)),
    "conversation": core.nullable_schema(core.is_instance_schema((dict, str))),
    "max_cost": _LIMIT,
    "max_time_ms": _LIMIT,
}
_ATTEMPT = _object({"reply": _object({"model": _TEXT})}, total=False)
_ROWS = {
    "answers": _row(_numbered(core.no_info_plain_validator_function(_check_answer))),
    "pause": _row(_numbered(_ANY)),
    "model request": _row(core.nullable_schema(core.union_schema([_ATTEMPT, _TEXT]))),
    "other": _row(_ANY),
}
_INTERRUPT = _object(dict.fromkeys(("id", "effect", "message", "origin"), _TEXT))
_CHECKPOINT = SchemaValidator(
    _object(
        {
            "id": core.str_schema(pattern=r"^[\p{L}\p{N}]+$", strict=True),
            "start": _object(_START, core.nullable_schema(_TEXT), total=False),
            "interrupts": core.list_schema(_INTERRUPT, fail_fast=True),
            "journal": core.list_schema(
                core.tagged_union_schema(_ROWS, _kind_of_row), fail_fast=True
            ),
        }
    )
)


def check_form(document: dict[str, Any]) -> None:
    """Raises `ValueError`, naming the part that is wrong."""
    try:
        _CHECKPOINT.validate_python(document)
    except ValidationError as error:
        part = ".".join(map(str, error.errors()[0]["loc"][:2]))
        raise ValueError(f"{part} is malformed") from None
