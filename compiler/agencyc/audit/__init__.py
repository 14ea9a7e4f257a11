"""What each node may do and spend, read from the summaries of its functions."""

from .findings import audit_node
from .report import Audit, additions, describe

__all__ = ["Audit", "additions", "audit_node", "describe"]
