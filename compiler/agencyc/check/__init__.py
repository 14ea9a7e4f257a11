"""The type checker, and the catalogue of diagnostic codes."""

from . import types
from .arguments import argument_of
from .catalogue import CATALOGUE, explain, reference_page
from .checker import check
from .patterns import may_have_validators
from .python_types import is_python
from .reporting import as_configured
from .result import Checked

__all__ = [
    "CATALOGUE",
    "Checked",
    "argument_of",
    "as_configured",
    "check",
    "explain",
    "is_python",
    "may_have_validators",
    "reference_page",
    "types",
]
