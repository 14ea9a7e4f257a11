"""Compiling and running Agency code in other processes, on behalf of a run."""

from .inside import call_parent
from .limits import Limits, within
from .parent import Block, ChildProgram, Grants, Served, child_depth, run_child
from .processes import ask_compiler
from .trust import are_literals, is_action

__all__ = [
    "Block",
    "ChildProgram",
    "Grants",
    "Limits",
    "Served",
    "are_literals",
    "ask_compiler",
    "call_parent",
    "child_depth",
    "is_action",
    "run_child",
    "within",
]
