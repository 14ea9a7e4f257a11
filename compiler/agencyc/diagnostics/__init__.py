"""What the compiler tells its user: diagnostics as data, and their text and JSON forms."""

from .edits import Edit, apply_edits, insertion
from .lines import lines_of, normalize
from .model import FILE_START, Diagnostic, Label, Severity, Span, error, to_json, warning
from .suggestions import closest, did_you_mean
from .text import render, render_all

__all__ = [
    "FILE_START",
    "Diagnostic",
    "Edit",
    "Label",
    "Severity",
    "Span",
    "apply_edits",
    "closest",
    "did_you_mean",
    "error",
    "insertion",
    "lines_of",
    "normalize",
    "render",
    "render_all",
    "to_json",
    "warning",
]
