"""A program's exports over HTTP, AG-UI and MCP. It needs an extra."""

try:
    import sse_starlette  # noqa: F401
except ImportError as error:
    raise ImportError("Serving needs an extra: pip install 'agencyc[serve]'.") from error

from .app import create_app

__all__ = ["create_app"]
