"""Adding to a string and taking from a queue, in time that does not depend on their length.

Python grows a string in place only if one local is all that holds it. So `+=` on anything else has
the holder let go first. `old` is given where computing `more` might change what is held.
"""

from collections import deque
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

from .access import index, set_index
from .conversions import to_text
from .operators import add

_UNREAD: Any = object()


def add_to(target: object, key: object, /, more: object, old: object = _UNREAD) -> None:
    """`target[key] += more`."""
    held = [index(target, key) if old is _UNREAD else old]
    del old
    _add(partial(set_index, target, key), held, more)


def add_to_variable(variable: Any, /, more: object, old: object = _UNREAD) -> None:
    """`+=` on a `Global`, or on the variable that a lambda such as `lambda: text` reads."""
    is_shared = type(variable) is FunctionType
    holder, name = (variable.__closure__[0], "cell_contents") if is_shared else (variable, "value")
    held = [getattr(holder, name) if old is _UNREAD else old]
    del old
    _add(partial(setattr, holder, name), held, more)


def _add(write: Callable[[Any], object], held: list[Any], more: object) -> None:
    text = held.pop()
    if type(text) is str:
        added = to_text(more)
        write("")
        text += added
        write(text)
    else:
        write(add(text, more))


def dequeue(queue: deque[Any], /) -> Any:
    """`queue.shift()`, for an array that is used only as a queue."""
    return queue.popleft() if queue else None
