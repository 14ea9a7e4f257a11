"""What a run has spent."""

from dataclasses import dataclass

from agency_runtime.values import AgencyError

_LARGEST = 2**64


@dataclass(frozen=True, slots=True)
class Charge:
    """Money and tokens, for one request or summed over a kind and model."""

    kind: str
    model: str
    cost: float = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    estimated_cost: float = 0
    """The part of `cost` that is an estimate, for requests whose bill never came."""

    @property
    def tokens(self) -> int:
        return (
            self.input_tokens
            + self.output_tokens
            + self.cached_input_tokens
            + self.cache_creation_input_tokens
        )

    def __add__(self, other: "Charge") -> "Charge":
        return Charge(
            self.kind,
            self.model,
            self.cost + other.cost,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_input_tokens + other.cached_input_tokens,
            self.cache_creation_input_tokens + other.cache_creation_input_tokens,
            self.estimated_cost + other.estimated_cost,
        )


class Ledger:
    """Every charge of a run, from every branch."""

    __slots__ = ("_summed", "_totals", "charges")

    def __init__(self) -> None:
        self.charges: list[Charge] = []
        self._totals: dict[tuple[str, str], Charge] = {}
        self._summed = 0

    def add(self, charge: Charge) -> None:
        """Throws if `charge` could not be summed, as one from a damaged journal may not be."""
        is_named = isinstance(charge.kind, str) and isinstance(charge.model, str)
        size = abs(charge.cost) + abs(charge.estimated_cost) + abs(charge.tokens)
        if not (is_named and size < _LARGEST):
            raise AgencyError(f"This is not a valid charge: {charge}")
        self.charges.append(charge)

    def entries(self) -> list[Charge]:
        """One total for each kind and model, the most costly first."""
        for charge in self.charges[self._summed :]:
            key = (charge.kind, charge.model)
            self._totals[key] = self._totals[key] + charge if key in self._totals else charge
        self._summed = len(self.charges)
        return sorted(self._totals.values(), key=lambda total: (-total.cost, total.model))
