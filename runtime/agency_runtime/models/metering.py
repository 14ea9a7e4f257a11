"""A cost limit cannot be met by ignorance: under one, what cannot be counted is an error.

Each refusal is journaled, since the process that resumes the run may have other prices or limits.
"""

from agency_runtime.core import RunVariable
from agency_runtime.core.recording import observe_if_any
from agency_runtime.core.trips import check_budget, cost_is_limited
from agency_runtime.providers.settings import how_to_set_price
from agency_runtime.values import AgencyError

_uncounted_models = RunVariable[set[str]](set, saved_as="uncounted models", save=sorted, load=set)


async def check_affordable(model: str, *, is_priced: bool) -> None:
    """Goes on only if the cost limits, if there are any, allow a request and can count it."""
    is_limited = cost_is_limited()
    if is_limited:
        await check_budget()

    def problem() -> str | None:
        if is_limited and not is_priced:
            return how_to_set_price(model)
        return _no_usage(model) if is_limited and model in _uncounted_models.value else None

    _refuse(observe_if_any("refusal of an unknown price", problem))


def check_counted(model: str, *, is_counted: bool) -> None:
    """Throws if a reply that a cost limit applies to came with neither its usage nor its cost."""
    if is_counted:
        return
    _uncounted_models.value.add(model)
    _refuse(
        observe_if_any("refusal of an unknown cost", lambda: cost_is_limited() and _no_usage(model))
    )


def _no_usage(model: str) -> str:
    return (
        f'The server of "{model}" did not say how many tokens a reply used, so its cost is '
        "unknown. If the model is free, give 0 as its price in client.prices in agency.json."
    )


def _refuse(problem: str | None) -> None:
    if problem:
        raise AgencyError(f"A cost limit applies here. {problem}")
