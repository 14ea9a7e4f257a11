"""Compiling and running Agency code in other processes, on behalf of a run."""

from .processes import ask_compiler

__all__ = ["ask_compiler"]
