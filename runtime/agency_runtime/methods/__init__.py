"""JavaScript's everyday methods and globals: one table, and a call that dispatches at run time.

Importing a module adds its rows to the table, and their helpers to this package, which is where
generated code finds them.
"""

# ruff: noqa: F403
# The modules have type variables of the same names.
# mypy: disable-error-code="no-redef, assignment"

from .arrays import *
from .callbacks import *
from .dates import *
from .dispatch import call_method as call_method
from .dispatch import pipe_to_method as pipe_to_method
from .keyed import *
from .maths import *
from .numbers import *
from .objects import *
from .patterns import *
from .sorting import *
from .strings import *
from .table import TABLE
from .table import Row as Row
from .table import lookup as lookup
from .table import members as members
from .urls import *
from .world import *

ROWS = tuple(row for rows in TABLE.values() for row in rows.values())
GLOBAL_NAMES = frozenset(name.partition(".")[0] for name in members("global"))
"""The names that a program can use without defining them, such as `Math` and `parseInt`."""
