"""The type checker, and the catalogue of diagnostic codes."""

from . import types
from .arguments import argument_of
from .catalogue import CATALOGUE, explain, reference_page
from .checker import check
from .constructs import GUARD_OPTIONS
from .llm_calls import llm_options
from .patterns import may_have_validators
from .python_types import is_python
from .reporting import as_configured
from .result import (
    Checked,
    Inferred,
    fields_of,
    function_called,
    holder_of,
    library_type,
    parameter_named,
    python_type,
)
from .rows import receiver_of

__all__ = [
    "CATALOGUE",
    "GUARD_OPTIONS",
    "Checked",
    "Inferred",
    "argument_of",
    "as_configured",
    "check",
    "explain",
    "fields_of",
    "function_called",
    "holder_of",
    "is_python",
    "library_type",
    "llm_options",
    "may_have_validators",
    "parameter_named",
    "python_type",
    "receiver_of",
    "reference_page",
    "types",
]
