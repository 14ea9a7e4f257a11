"""Trying one request again while its provider's errors are transient."""

from typing import TYPE_CHECKING

from agency_runtime.core import current_run, notify, sleep
from agency_runtime.core.recording import decide, observe_if_any
from agency_runtime.core.signals import OverBudget, Unwind
from agency_runtime.core.trips import check_budget
from agency_runtime.providers import ChatReply, ProviderError
from agency_runtime.values import AgencyError

from .attempts import CostLimited, ModelAttempt, PreparedRequest, attempt_whole
from .options import LlmOptions
from .pacing import LONGEST_RETRY_AFTER, jitter
from .streaming import attempt_streamed
from .transcripts import describe_error

if TYPE_CHECKING:
    from tenacity import RetryCallState


_LONGEST_BACKOFF_MS = 10_000


class RequestFailed(AgencyError):
    """A provider's `error` was final, or outlasted the retries."""

    def __init__(self, message: str, error: ProviderError) -> None:
        super().__init__(message)
        self.error = error

    def followed_by(self, model: str, fallback: "RequestFailed") -> "RequestFailed":
        """Both failures as one, which may pass if either may."""
        error = self.error if self.error.retryable else fallback.error
        return RequestFailed(f'{self} Then "{model}" failed too: {fallback}', error)


class Delivery:
    """The attempts at one request."""

    def __init__(self, prepared: PreparedRequest, options: LlmOptions) -> None:
        self._prepared = prepared
        self._options = options
        self._attempts = 0
        self._cut_at = 0

    async def reply(self) -> ChatReply:
        """The reply. Throws once the provider's error is final or the retries are used up."""
        try:
            return await self._attempt_all()
        except ProviderError as error:
            message = str(error)
            if error.retryable:
                attempts = f"{self._attempts} attempt{'s' * (self._attempts > 1)}"
                message = f"LLM call failed after {attempts} ({error.reason}): {error}"
            await notify("onLLMCallError", {"error": message, "reason": error.reason})
            raise RequestFailed(message, error) from None
        except (Exception, Unwind) as error:
            await notify("onLLMCallError", describe_error(error))
            raise

    async def _attempt_all(self) -> ChatReply:
        try:
            return await self._attempt()
        except ProviderError as error:
            if not self._tries_again(error):
                raise
            return await self._retry_after(error)

    async def _attempt(self) -> ChatReply:
        self._attempts += 1
        attempt = attempt_streamed if self._options.stream else attempt_whole
        while True:
            try:
                return await attempt(ModelAttempt(self._prepared, self._cut_at))
            except CostLimited as held:
                self._cut_at, is_final = max(self._cut_at, held.cut_at), held.is_final
            except ProviderError as error:
                if error.reason == "timeout":
                    timeout = {"limitMs": self._options.timeout, "attempt": self._attempts - 1}
                    await notify("onLLMTimeout", timeout)
                raise
            await check_budget()
            if is_final:
                raise OverBudget("What is left of the cost limit cannot pay for the whole reply")

    async def _retry_after(self, first_error: ProviderError) -> ChatReply:
        import tenacity

        # The first attempt is made without tenacity, which is told here how it went.
        made = [first_error]

        async def attempt() -> ChatReply:
            if made:
                raise made.pop()
            await check_budget()
            return await self._attempt()

        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(lambda e: e is first_error or self._tries_again(e)),
            wait=self._wait_ms,
            before_sleep=self._announce_retry,
            sleep=lambda ms: sleep(float(ms), setting=True),
            reraise=True,
        )
        return await retrying(attempt)

    def _tries_again(self, error: BaseException) -> bool:
        if not (isinstance(error, ProviderError) and error.retryable):
            return False
        return decide("retry", self._attempts <= self._options.retries and self._can_wait(error))

    def _can_wait(self, error: ProviderError) -> bool:
        is_soon = (error.retry_after or 0) <= LONGEST_RETRY_AFTER
        return is_soon or self._options.backoff.max is not None or current_run().replays_version_1

    def _delay_ms(self, state: "RetryCallState") -> float:
        backoff, asked = self._options.backoff, _error_of(state).retry_after
        if asked is not None and backoff.max is None and not current_run().replays_version_1:
            return asked * 1000
        growth: float = backoff.factor ** min(state.attempt_number - 1, 64)
        longest = _LONGEST_BACKOFF_MS if backoff.max is None else backoff.max
        return min(backoff.initial * growth if asked is None else asked * 1000, longest)

    def _wait_ms(self, state: "RetryCallState") -> float:
        delay = self._delay_ms(state)
        if _error_of(state).reason != "rateLimit":
            return delay
        extra = int(jitter(delay / 1000) * 1000)
        return delay + (observe_if_any("jitter", lambda: extra) or 0)

    async def _announce_retry(self, state: "RetryCallState") -> None:
        error = _error_of(state)
        retry = {
            "attempt": state.attempt_number,
            "maxRetries": self._options.retries,
            "delayMs": self._delay_ms(state),
            "reason": error.reason,
            "detail": str(error),
        }
        await notify("onLLMRetry", retry)


def _error_of(state: "RetryCallState") -> ProviderError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, ProviderError)
    return error
