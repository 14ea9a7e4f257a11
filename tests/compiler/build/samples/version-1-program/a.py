from typing import Any

from agency_runtime import block, call, node, throw
from agency_runtime.methods import call_method
from agency_runtime.values import equal, to_text

from .helper import names

__source__ = "a.agency"


@node(pauses=False)
async def main(count: float) -> str:
    if equal(count, 0):
        throw("none")

    @block
    async def _block(name: Any) -> Any:
        return await call_method(name, "toUpperCase")

    return (
        f"{to_text(await call_method(await call_method(await call(names), 'map', _block), 'join', ','))}"
        f": {to_text(count)}"
    )
