"""OpenTelemetry spans for runs, following the conventions for generative AI."""

import os
import sys
from collections.abc import Callable, Mapping
from typing import Any, Protocol

__all__ = ["RunTrace", "start_trace"]

_TEXT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_TEXT_ON_SPANS = frozenset({"true", "span_only", "span_and_event"})


class RunTrace(Protocol):
    """The spans of one call of a node, from its start or its resumption until it stops."""

    @property
    def callbacks(self) -> Mapping[str, Callable[[Any], None]]:
        """The listeners that make the spans, by event."""

    def end(self, error: BaseException | None, *, paused: bool) -> None:
        """End every span that is still open."""


def start_trace(node_name: str, *, with_text: bool | None) -> RunTrace | None:
    """Open a run's span beneath the current one. None if no tracer provider is set.

    `with_text` puts messages, tool arguments and error messages on the spans. If it is None, the
    conventions' environment variable decides.
    """
    # An application that has set a provider has imported the API, so the others need not.
    if "opentelemetry.trace" not in sys.modules:
        return None
    from opentelemetry import trace

    provider = trace.get_tracer_provider()
    if isinstance(provider, trace.ProxyTracerProvider | trace.NoOpTracerProvider):
        return None
    from .listeners import SpanListeners

    if with_text is None:
        with_text = os.environ.get(_TEXT_VARIABLE, "").lower() in _TEXT_ON_SPANS
    return SpanListeners(provider.get_tracer("agency_runtime"), node_name, with_text=with_text)
