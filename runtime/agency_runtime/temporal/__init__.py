"""Runs that workers on many machines carry out, scheduled by Temporal. It needs an extra."""

try:
    import temporalio  # noqa: F401
except ImportError as error:
    raise ImportError("Temporal needs an extra: pip install 'agencyc[temporal]'.") from error

from agency_runtime.host import RunHandle

from .client import RunClient, connect
from .worker import create_worker

__all__ = ["RunClient", "RunHandle", "connect", "create_worker"]
