"""The console: pages for a store's approvals and runs, and the routes that they read."""

from .routes import Console, is_page

__all__ = ["Console", "is_page"]
