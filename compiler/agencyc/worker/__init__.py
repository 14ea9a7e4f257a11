"""The fork server behind `std::agency`, and the compilers and children that it forks.

`agency_runtime.children` starts it, with a socket as its standard input.
"""

from .server import main

__all__ = ["main"]
