"""Each part takes a number of repeats, and gives its tables."""

from benchmarks.parts import (
    age,
    calls,
    children,
    compiled,
    compiler,
    concurrency,
    editing,
    growth,
    library,
    memory,
    pausing,
    protocols,
    serving,
    start,
    stores,
)

PARTS = {
    "protocols": protocols.measure,
    "calls": calls.direct,
    "litellm": calls.through_litellm,
    "start": start.measure,
    "concurrency": concurrency.measure,
    "memory": memory.measure,
    "pausing": pausing.measure,
    "age": age.measure,
    "stores": stores.measure,
    "serving": serving.measure,
    "children": children.measure,
    "compiled": compiled.measure,
    "compiler": compiler.measure,
    "editing": editing.measure,
    "library": library.measure,
    "growth": growth.measure,
}
