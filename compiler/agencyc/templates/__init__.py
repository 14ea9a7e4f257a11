"""Templates: checking code literals, and filling holes. Everything here is pure.

A code literal is a leaf of the syntax tree, so no pass over a file enters it. At run time `Code` is
formatted source, and `fill` asks a compiler process to edit that text.
"""

from .checks import check_templates, resolve_literal
from .fragments import Fragment, TemplateError
from .functions import combine, fill, holes_of, parse_code
from .generated import in_authors_terms, staging_errors

__all__ = [
    "Fragment",
    "TemplateError",
    "check_templates",
    "combine",
    "fill",
    "holes_of",
    "in_authors_terms",
    "parse_code",
    "resolve_literal",
    "staging_errors",
]
