"""The linter: what is untidy in a resolved module, and the edits that tidy it."""

from .findings import Finding, UnusedImport, edits_for
from .rules import lint

__all__ = ["Finding", "UnusedImport", "edits_for", "lint"]
