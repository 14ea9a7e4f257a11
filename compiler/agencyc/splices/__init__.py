"""Splices: which generators may run, and where their code goes. Running them is the caller's."""

from .expanding import expand
from .generators import ENTRY_NODE, GeneratorFailed, Generators

__all__ = ["ENTRY_NODE", "GeneratorFailed", "Generators", "expand"]
