"""Values as they cross between a run and its child: copies, with nothing of Python's in them."""

from typing import Any

from agency_runtime.values import AgencyError, Failure, Success, to_plain
from agency_runtime.values.instances import Instance
from agency_runtime.values.records import Classed, Handle, Items, PythonRecord
from agency_runtime.values.results import StructuredError
from agency_runtime.values.rewriting import DESCEND, SCALARS, rewrite
from agency_runtime.values.scalars import is_scalar
from agency_runtime.values.storage import decode, encode
from agency_runtime.values.templates import CODE_MARK, is_code_mark

# Loading any other tag of `values.storage` would look for a class of the application's.
_TAGS = frozenset(
    {
        *("object", "match", "number", "success", "failure", "explained"),
        *("Set", "Map", "Date", "URL", "URLSearchParams", "Regex", "Error"),
    }
)
_CODE_MARK = encode(CODE_MARK)


def pack(value: object) -> Any:
    """JSON-ready data. A Python value goes as its JSON; a function or a live object throws."""
    if type(value) in SCALARS and type(value) is not float:
        return value
    try:
        return encode(rewrite(value, _portable))
    except RecursionError:
        raise AgencyError("A value is nested too deeply to pass to or from a child") from None


def _portable(value: Any) -> Any:
    if isinstance(value, Failure):
        # Its `args` may hold what `.partial` was to hide.
        flags = (value.rejected, value.never_started, value.destructive_ran)
        return Failure(value.error, rewrite(value.data, _portable), *flags, value.function_name)
    if is_code_mark(value):
        return value
    if isinstance(value, PythonRecord | Classed | Items) or is_scalar(value):
        return to_plain(value)
    if isinstance(value, Handle) or callable(value):
        what = "A live Python object" if isinstance(value, Handle) else "A function"
        raise AgencyError(f"{what} cannot be passed to or from a child program")
    if isinstance(value, str):
        return value if type(value) is StructuredError else str(value)
    if isinstance(value, list | dict | Success | Instance):
        return DESCEND
    return to_plain(value)


def pack_event(data: object) -> Any:
    """A callback's data, in which null stands for what cannot cross."""

    def portable(value: Any) -> Any:
        return None if isinstance(value, Handle) or callable(value) else _portable(value)

    return encode(rewrite(data, portable))


def unpack(data: Any, *, keeps_code: bool = False) -> Any:
    """Unless this `keeps_code`, `Code` arrives as data, which `fill` does not graft."""
    waiting, has_code = [data], False
    while waiting:
        if type(part := waiting.pop()) is list:
            waiting += part
        elif part == _CODE_MARK:
            has_code = True
        elif type(part) is dict:
            if "$" in part and part["$"] not in _TAGS:
                raise AgencyError("A Python value cannot be passed to or from a child program")
            waiting += part.values()
    value = decode(data)
    return rewrite(value, _unmarked) if has_code and not keeps_code else value


def _unmarked(value: Any) -> Any:
    return value.value if is_code_mark(value) else DESCEND
