"""The `toLocale...` methods write US English only, so that output is the same on every machine."""

from collections.abc import Collection
from typing import Any

from agency_runtime.values import AgencyError, to_text
from agency_runtime.values.iteration import spread_fields


def check_locale(locale: object, options: object, known: Collection[str] = ()) -> dict[str, Any]:
    """Give the options, or throw if they or the locale ask for what is not available."""
    if locale not in (None, "en", "en-US"):
        raise AgencyError(f"The only locale is en-US. For {to_text(locale)}, call Python.")
    given: dict[str, Any] = spread_fields(options)
    for name in given:
        if name not in known:
            raise AgencyError(f"The formatting option '{name}' is not available. Call Python.")
    return given
