"""What runs before a node: the statics and top-level code of every module that it can reach."""

import importlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from agency_runtime.values import deep_copy

from .branch import current_branch
from .statics import load_statics
from .variables import Global, RunVariable, Static, TopLevel

T = TypeVar("T")
Namespace = dict[str, Any]

_PLAN = "__startup_plan__"

_pinned_fields = RunVariable[list[tuple[str, str, str]]](list, lasting=True)


@dataclass(slots=True)
class _Plan:
    statics: list[Static[Any]] = field(default_factory=list)
    top_levels: list[TopLevel] = field(default_factory=list)
    pinned_fields: list[tuple[str, str, str]] = field(default_factory=list)
    globals: dict[Global[Any], tuple[str, str]] = field(default_factory=dict)


async def start_modules(entry: Namespace) -> None:
    """Initialize the module whose namespace is `entry`, after those that it depends on."""
    plan: _Plan | None = entry.get(_PLAN)
    if plan is None:
        plan = entry[_PLAN] = _make_plan(entry)
    if plan.pinned_fields:
        pinned_fields().extend(plan.pinned_fields)
    await load_statics(plan.statics)
    branch = current_branch()
    for variable in plan.globals:
        if variable.first is not None:
            branch.globals.write(variable, deep_copy(variable.first))
    thread, branch.thread = branch.thread, None
    for top_level in plan.top_levels:
        await top_level.body()
    branch.thread = thread


def pinned_fields() -> list[tuple[str, str, str]]:
    """The effect, field and tag for each name in the program's `@always` and `@alwaysUnder`."""
    return _pinned_fields.value


def module_globals(entry: Namespace) -> dict[Global[Any], tuple[str, str]]:
    """The file and name of each global in the modules that `start_modules` has started."""
    plan: _Plan = entry[_PLAN]
    return plan.globals


def _make_plan(entry: Namespace) -> _Plan:
    plan = _Plan()
    planned: set[int] = set()
    for namespace in _dependencies_first(entry, _imported_modules, set()):
        plan.pinned_fields += namespace.get("__pinned_fields__", ())
        for name, value in list(namespace.items()):
            if isinstance(value, Global):
                key = (namespace.get("__source__", ""), value.name or name)
                plan.globals.setdefault(value, key)
            elif isinstance(value, TopLevel):
                plan.top_levels.append(value)
            elif isinstance(value, Static) and id(value) not in planned:
                plan.statics += _dependencies_first(value, lambda static: static.after(), planned)
    return plan


def _imported_modules(namespace: Namespace) -> list[Namespace]:
    names = namespace.get("__depends_on__", ())
    return [vars(importlib.import_module(name, namespace["__package__"])) for name in names]


def _dependencies_first(
    start: T, dependencies: Callable[[T], Iterable[T]], seen: set[int]
) -> list[T]:
    """A depth-first post-order that tolerates cycles, and chains of any length."""
    order = []
    seen.add(id(start))
    stack = [(start, iter(dependencies(start)))]
    while stack:
        item, remaining = stack[-1]
        following = next((other for other in remaining if id(other) not in seen), None)
        if following is None:
            order.append(item)
            stack.pop()
        else:
            seen.add(id(following))
            stack.append((following, iter(dependencies(following))))
    return order
