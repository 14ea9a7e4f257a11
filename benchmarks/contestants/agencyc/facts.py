"""Memory over made-up facts, with a model that answers at once."""

import random
from array import array
from itertools import accumulate

from programs import facts

from agency_runtime.memory.places import MemoryLocation
from agency_runtime.memory.tables import Fact, Vectors
from agency_runtime.providers import MediaReply
from agency_runtime.stores import open_store
from agency_runtime.testing import ScriptedModel

from .stores import execute

__all__ = ["call", "execute", "fill"]

_chance = random.Random(1)
_WORDS = [f"word{number}" for number in range(20_000)]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))
_DIMENSIONS = 512


def _sentence():
    return " ".join(_chance.choices(_WORDS, cum_weights=_ZIPF, k=6))


class _Instant(ScriptedModel):
    async def complete(self, request):
        reply = request.messages[0]["content"]
        if request.schema:
            entity = {"name": "Person 1", "type": "person", "observations": [_sentence()]}
            reply = {"entities": [entity], "relations": [], "expirations": [], "ids": ["entity-1"]}
        return await ScriptedModel([{"return": reply}]).complete(request)

    async def media(self, request):
        vector = array("b", _chance.randbytes(_DIMENSIONS)).tolist()
        return MediaReply([vector] * len(request.arguments["input"]), "instant", None, 0)


async def fill(folder, url, scope, count):
    """Adds that many facts, about 20,000 people."""
    added = [
        Fact(f"Person {_chance.randrange(20_000)}", "person", _sentence()) for _ in range(count)
    ]
    vectors = Vectors("instant", [_chance.randbytes(_DIMENSIONS) for _ in added])
    await MemoryLocation(folder, scope, url and open_store(url)).write(
        lambda t: t.change(added, (), vectors)
    )


async def call(node, folder, url, scope):
    memory = {"dir": folder, "embeddings": {"model": "instant"}, "autoExtract": {"interval": 0}}
    run = getattr(facts, node).with_options(
        model=_Instant([]), settings={"memory": memory}, store=url
    )
    return (await run(scope, _sentence())).data
