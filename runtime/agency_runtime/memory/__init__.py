"""Long-term memory: facts that outlast a run. Nothing imports this until a program turns it on."""

from .places import erase_memory
from .scope import Memory, MemoryConfig, current_memory

__all__ = ["Memory", "MemoryConfig", "current_memory", "erase_memory"]
