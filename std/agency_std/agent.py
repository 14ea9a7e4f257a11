"""A list of things to do, and a question for the user: tools for an agent that works with a person.

The list is like a global: a run has its own, and each branch of a `fork` a copy.
"""

from typing import Literal, TypeAlias, TypedDict

from agency_runtime.core import Global, interrupt, library
from agency_runtime.values import AgencyError, deep_copy, to_text

from ._defaults import listed

__all__ = ["Todo", "question", "todo_add", "todo_list", "todo_update", "todo_write"]

Status: TypeAlias = Literal["pending", "in_progress", "completed"]


class Todo(TypedDict):
    id: str
    text: str
    status: Status


class QuestionPayload(TypedDict):
    prompt: str


EFFECTS = {"std::question": QuestionPayload}

_todos = Global[list[Todo]](saved_as="std::agent:todos")


@library
async def todo_add(todo: Todo) -> list[Todo]:
    """Add an item to the end of the list of things to do, and give the list."""
    return _replace([*(_todos.value or ()), deep_copy(todo)])


@library
async def todo_update(id: str, status: Status) -> list[Todo]:
    """Set the status of an item in the list of things to do, and give the list."""
    todos = _todos.value or []
    if all(todo["id"] != id for todo in todos):
        raise AgencyError(f"No item has the id '{id}'. todoList gives those that there are.")
    return _replace([{**todo, "status": status} if todo["id"] == id else todo for todo in todos])


@library
async def todo_write(todos: list[Todo]) -> list[Todo]:
    """Replace the list of things to do, and give it."""
    return _replace(deep_copy(listed(todos)))


@library(idempotent=True)
async def todo_list() -> list[Todo]:
    """Give the list of things to do."""
    return [todo.copy() for todo in _todos.value or ()]


@library(raises=["std::question"])
async def question(prompt: str) -> str:
    """Ask the user for something that only they know, and give their answer.

    Look up what can be looked up, and ask rather than guess the rest.

    @param prompt - The question
    """
    answer = await interrupt(prompt, {"prompt": prompt}, effect="std::question")
    if answer is None or answer is True:
        raise AgencyError("The question was approved without an answer. Approve it with a value.")
    return to_text(answer)


def _replace(todos: list[Todo]) -> list[Todo]:
    _todos.value = todos
    return [todo.copy() for todo in todos]
