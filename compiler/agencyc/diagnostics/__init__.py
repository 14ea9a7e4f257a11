"""What the compiler tells its user: diagnostics as data, and their text and JSON forms."""

from .model import (
    FILE_START,
    Diagnostic,
    Edit,
    Explanation,
    Label,
    Severity,
    Span,
    apply_edits,
    error,
    insertion,
    lines_of,
    normalize,
    to_json,
    warning,
)
from .text import closest, did_you_mean, render, render_all

__all__ = [
    "FILE_START",
    "Diagnostic",
    "Edit",
    "Explanation",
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
