"""Keeping a test's requests from reaching a provider."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn
from unittest.mock import patch

from agency_runtime.models.settings import ModelSettings
from agency_runtime.providers import (
    ChatReply,
    ChatRequest,
    MediaReply,
    MediaRequest,
    Model,
    ModelInfo,
    ProviderClient,
    ProviderError,
)

_own_client: Callable[[ModelSettings], Model] = vars(ModelSettings)["client"].func


class Mistakes:
    """What a test must fail for, kept aside because an Agency program can swallow any error."""

    def __init__(self) -> None:
        self._errors: list[BaseException] = []

    def __bool__(self) -> bool:
        return bool(self._errors)

    def add(self, error: BaseException) -> None:
        self._errors.append(error)

    def refuse(self, summary: str, detail: str = "") -> NoReturn:
        """Note a mistake, and fail the request that made it."""
        self.add(AssertionError(f"{summary}\n{detail}".rstrip()))
        raise ProviderError("badRequest", summary)

    def check(self) -> None:
        """Raise the first mistake since the last check, if there was one."""
        __tracebackhide__ = True
        errors, self._errors = self._errors, []
        if errors:
            raise errors[0]


class StandIn(Model):
    """Takes the place of the providers' client, and knows what that knows of each model."""

    def __init__(self, client: Model) -> None:
        self._client = client

    def info(self, model: str, provider: str | None = None) -> ModelInfo:
        return self._client.info(model, provider)


@contextmanager
def in_place_of_providers(stand_in: Callable[[Model], Model]) -> Iterator[None]:
    """Give `stand_in(client)` what any run in the process would ask of a provider.

    Unlike the `model` option, this leaves a run its model's name, and its own stand-in.
    """

    def client(settings: ModelSettings) -> Model:
        own = _own_client(settings)
        return stand_in(own) if isinstance(own, ProviderClient) else own

    with patch.object(ModelSettings, "client", property(client)):
        yield


class _Refusing(StandIn):
    def __init__(self, client: Model, mistakes: Mistakes) -> None:
        super().__init__(client)
        self._mistakes = mistakes

    async def complete(self, request: ChatRequest) -> ChatReply:
        self._refuse(request.model)

    async def media(self, request: MediaRequest) -> MediaReply:
        self._refuse(request.model)

    def _refuse(self, model: str) -> NoReturn:
        self._mistakes.refuse(
            f"The test tried to send a real request to {model}.",
            "Give the run a scripted model, a function as its model, or a recording.",
        )


@contextmanager
def forbid_real_requests() -> Iterator[Mistakes]:
    """Refuse every request to a provider. If there was one, leaving raises `AssertionError`."""
    mistakes = Mistakes()
    try:
        with in_place_of_providers(lambda client: _Refusing(client, mistakes)):
            yield mistakes
    finally:
        mistakes.check()
