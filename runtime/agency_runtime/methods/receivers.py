"""The kinds of value that have built-in methods."""

from decimal import Decimal

from agency_runtime.values import URL, Date, Error, Map, Regex, Set, URLSearchParams

from .table import Receiver

GLOBAL = Receiver(("global",))
NEW = Receiver(("new",))

ARRAY = Receiver(("array",), (list, tuple))
STRING = Receiver(("string",), (str,))
BOOLEAN = Receiver(("boolean",), (bool,))
NUMBER = Receiver(("number",), (int, float, Decimal))
REGEX = Receiver(("regex",), (Regex,))
SET = Receiver(("Set",), (Set,))
MAP = Receiver(("Map",), (Map,))
DATE = Receiver(("Date",), (Date,))
ADDRESS = Receiver(("URL",), (URL,))
QUERY = Receiver(("URLSearchParams",), (URLSearchParams,))
ERROR = Receiver(("Error",), (Error,))

# A Python boolean is also an int, so BOOLEAN comes before NUMBER.
_RECEIVERS = (ARRAY, STRING, BOOLEAN, NUMBER, REGEX, SET, MAP, DATE, ADDRESS, QUERY, ERROR)


def kind_of(value: object) -> str | None:
    """Give the receiver under which the table lists a value's methods, if there is one."""
    for receiver in _RECEIVERS:
        if isinstance(value, receiver.classes):
            return receiver.kinds[0]
    return None
