"""The type checker, and the catalogue of diagnostic codes."""

from . import types
from .arguments import argument_of
from .catalogue import CATALOGUE, explain, reference_page
from .checker import check
from .naming import fields_of, function_called, holder_of, parameter_named
from .patterns import may_have_validators
from .python_types import is_python
from .reporting import as_configured
from .result import Checked, Inferred

__all__ = [
    "CATALOGUE",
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
    "may_have_validators",
    "parameter_named",
    "reference_page",
    "types",
]
