"""Adding to a string and taking from a queue, in time that does not depend on their length.

Python grows a string in place only if one local is all that holds it. So `+=` on anything else has
the holder let go first. `old` is given where computing `more` might change what is held.
"""

from collections import deque
from types import FunctionType
from typing import Any

from .access import field, index, set_field, set_index
from .conversions import to_text
from .operators import add

_UNREAD: Any = object()


def add_to(target: Any, name: str, /, more: object, old: Any = _UNREAD) -> None:
    """`target.name += more`."""
    if old is _UNREAD:
        old = field(target, name)
    if type(old) is str and isinstance(target, dict):
        added = to_text(more)
        target[name] = ""
        old += added
        target[name] = old
    else:
        set_field(target, name, add(old, more))


def add_to_item(target: object, key: object, /, more: object, old: Any = _UNREAD) -> None:
    """`target[key] += more`."""
    if old is _UNREAD:
        old = index(target, key)
    if type(old) is str and isinstance(target, (list, dict)):
        added = to_text(more)
        set_index(target, key, "")
        old += added
        set_index(target, key, old)
    else:
        set_index(target, key, add(old, more))


def add_to_variable(variable: Any, /, more: object, old: Any = _UNREAD) -> None:
    """`+=` on a `Global`, or on the variable that a lambda such as `lambda: text` reads."""
    is_shared = type(variable) is FunctionType
    holder, name = (variable.__closure__[0], "cell_contents") if is_shared else (variable, "value")
    if old is _UNREAD:
        old = getattr(holder, name)
    if type(old) is str:
        added = to_text(more)
        setattr(holder, name, "")
        old += added
        setattr(holder, name, old)
    else:
        setattr(holder, name, add(old, more))


def dequeue(queue: deque[Any], /) -> Any:
    """`queue.shift()`, for an array that is used only as a queue."""
    return queue.popleft() if queue else None


def peek(queue: deque[Any], /) -> Any:
    """`queue[0]`, for such an array."""
    return queue[0] if queue else None
