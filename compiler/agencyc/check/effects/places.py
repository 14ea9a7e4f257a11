"""Where function values can be, and how they get there."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from agencyc import resolve as r
from agencyc.check.summaries import Edge, Under, Vertex


class Place:
    """A variable or an expression, with all that is inside it if it is an array or an object.

    `call` stands for calling a function that is there, and `result` for calling one that such a
    function returns, however many calls later.
    """

    __slots__ = ("call", "result", "sources")

    def __init__(self, call: Vertex | None = None, result: Vertex | None = None) -> None:
        self.call, self.result = call or Vertex(), result or Vertex()
        self.sources: list[Place] = []

    @staticmethod
    def shared() -> Place:
        return Place(Vertex("shared"), Vertex("shared"))

    def take(self, source: Place | None, under: Under = Under.NOTHING) -> Place:
        """Note that what is in `source` may be here too."""
        if source is not None:
            self.call.edges.append(Edge(source.call, under))
            self.result.edges.append(Edge(source.result))
            self.sources.append(source)
        return self

    def take_argument(self, argument: Place) -> None:
        """Note that some caller passes `argument` for this parameter."""
        for vertex, given in ((self.call, argument.call), (self.result, argument.result)):
            vertex.arguments = vertex.arguments or []
            vertex.arguments.append(Edge(given))
        self.sources.append(argument)

    def returned(self) -> Place:
        """What the functions here give."""
        place = Place(self.result, self.result)
        place.sources.append(self)
        return place


def merged(places: Iterable[Place | None]) -> Place | None:
    found = [place for place in places if place is not None]
    if len(found) < 2:
        return found[0] if found else None
    whole = Place()
    for place in found:
        whole.take(place)
    return whole


def spread_stores(
    stores: list[tuple[Place, Place]], added_to: Callable[[Place], Place | None]
) -> None:
    """A function that is stored in an object is in every variable that the object came from.

    `added_to` gives the place that takes it, or None for what is not a variable.
    """
    holders = r.reachable((holder for holder, _ in stores), lambda place: place.sources)
    stored = {place: Place.shared() for place in holders}
    for holder, value in stores:
        stored[holder].take(value)
    for place in holders:
        for source in list(place.sources):
            if source in stored:
                stored[source].take(stored[place])
                if added := added_to(source):
                    added.take(stored[place])
