"""What a host can set for a node's runs: options, `agency.json`'s settings, and lent values."""

import importlib
import importlib.util
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from agency_runtime.core import current_run
from agency_runtime.core.callbacks import check_event
from agency_runtime.core.clock import Clock
from agency_runtime.core.places import root_package
from agency_runtime.core.setup import Answerer, HostHandler
from agency_runtime.models.settings import ModelSettings
from agency_runtime.providers import Model
from agency_runtime.values import AgencyError, is_number, to_number

if TYPE_CHECKING:
    from agency_runtime.stores import RunStore


class Options(TypedDict, total=False):
    model: str | Model
    """The default model, as litellm names it, or a stand-in such as `ScriptedModel`."""
    max_cost: float | None
    """A hard limit in US dollars."""
    max_time: float | timedelta | None
    """A hard limit on working time, in seconds. Waiting for a person does not count."""
    conversation: str | Sequence[Mapping[str, Any]] | None
    """What to go on with: an earlier result's `conversation`, or messages such as its own."""
    store: "str | RunStore | None"
    """Makes runs durable: a `RunStore`, or a URL such as "sqlite:///runs.db"."""
    run_id: str | None
    """The id under which the store keeps the next run. By default it is random."""
    conversation_id: str | None
    """Go on with the conversation that the store has under this id, and save it at the end."""
    tags: Mapping[str, str] | None
    """Labels of your own, by which the store can find the run."""
    keep_events: bool
    """False has `start` store no events, so that it need not stream the model's replies."""
    handler: HostHandler | None
    """The outermost handler, which hears every interrupt that no inner one rejects."""
    answer: Answerer | None
    """Asked in place of pausing. The interrupts that it leaves unanswered pause the run."""
    on_cancel: Callable[[str], object] | None
    """Gets a checkpoint, to `resume` with no answers, if a run without a store is cancelled."""
    callbacks: Mapping[str, Callable[[Any], object]]
    context: object
    """For Python helpers, through `run_context()`. It is never stored or shown to a model."""
    api_keys: Sequence[str]
    """Keys that the run gets as data. They are never stored, so a resume needs them again."""
    trace_text: bool
    """Whether OpenTelemetry spans hold the text of messages."""
    clock: Clock
    output: Callable[[str], None]
    """Gets what the program prints."""
    settings: Mapping[str, Any]
    """In the form of `agency.json`, in place of the settings that the build wrote."""
    services: Sequence[object]
    claim: bool
    """False lets a pause be resumed more than once."""


_KINDS: dict[str, tuple[Any, str]] = {
    "model": (str | Model, "a model's name, or a stand-in such as FunctionModel(f)"),
    "conversation": (str | list | tuple, "a result's `conversation`, or a list of messages"),
    "tags": (Mapping, "a dict of strings"),
    "api_keys": (list | tuple, "a list of strings"),
    "callbacks": (Mapping, "a dict of functions by event name"),
    "settings": (Mapping, "a dict in the form of agency.json"),
    **dict.fromkeys(("handler", "answer", "on_cancel", "output"), (Callable, "a function")),
}


def check_options(options: Options) -> None:
    if unknown := options.keys() - Options.__optional_keys__:
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"Unknown option {min(unknown)!r}. The options are: {known}.")
    for name, given in options.items():
        if name in _KINDS and given is not None and not isinstance(given, _KINDS[name][0]):
            raise TypeError(f"{name} must be {_KINDS[name][1]}, not {type(given).__name__}.")
    _check_limits(options)
    for name in ("run_id", "conversation_id"):
        if (given := options.get(name)) is not None:
            check_id(name, given)
    for name, value in (options.get("tags") or {}).items():
        check_id("A tag's name", name)
        check_id(f"The tag {name}", str(value) if isinstance(value, int) else value)
    try:
        for event in options.get("callbacks", ()):
            check_event(event)
    except AgencyError as error:
        raise ValueError(str(error)) from None


def _check_limits(options: Options) -> None:
    """What is left of an overspent allowance is negative, and must not pass for no limit."""
    dollars, seconds = options.get("max_cost"), _seconds(options.get("max_time"))
    if dollars is not None and not (is_number(dollars) and dollars >= 0):
        raise ValueError(f"max_cost must be a number, 0 or more, or None, not {dollars!r}.")
    if seconds is not None and not (is_number(seconds) and seconds > 0):
        raise ValueError(f"max_time must be a number above 0, or None, not {seconds!r}.")


def check_id(name: str, given: object) -> None:
    if not (isinstance(given, str) and 0 < len(given) <= 200 and given.isprintable()):
        raise ValueError(f"{name} must be a string of 1 to 200 printable characters.")


def cost_limit(dollars: float | None) -> float | None:
    return None if dollars is None or dollars == math.inf else to_number(dollars)


def time_limit_ms(limit: float | timedelta | None) -> float | None:
    seconds = _seconds(limit)
    return None if seconds is None or seconds == math.inf else round(to_number(seconds) * 1000, 3)


def _seconds(limit: float | timedelta | None) -> float | None:
    return limit.total_seconds() if isinstance(limit, timedelta) else limit


_overrides: list[Options] = []


@contextmanager
def override_options(**options: Unpack[Options]) -> Iterator[None]:
    """For tests: every run in the process gets these options, whatever its own say."""
    check_options(options)
    _overrides.append(options)
    try:
        yield
    finally:
        _overrides[:] = [other for other in _overrides if other is not options]


def with_overrides(options: Options) -> Options:
    for override in _overrides:
        options = options | override
    return options


class Settings:
    """Made once for a node, and shared by its runs."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.config = config
        self.models = ModelSettings.from_config(config)
        self.max_call_depth: int = config.get("maxCallDepth", 2048)
        self.max_restores: int = config.get("checkpoints", {}).get("maxRestores", 100)
        self.memory: object = None
        if "memory" in config:
            from agency_runtime.memory import Memory

            try:
                self.memory = Memory().with_config(config["memory"])
            except AgencyError as error:
                raise ValueError(str(error)) from None
        self._variants: dict[object, ModelSettings] = {(None, False): self.models}

    def models_for(self, model: str | Model | None, streams: bool) -> ModelSettings:
        """Each variant keeps its client, so those for named models are reused."""
        variant = None if isinstance(model, Model) else self._variants.get((model, streams))
        if variant is None:
            variant = replace(self.models, always_stream=streams)
            variant = variant if model is None else variant.with_model(model)
            if not isinstance(model, Model):
                self._variants[model, streams] = variant
        return variant


def built_config(namespace: Mapping[str, Any]) -> Mapping[str, Any]:
    """The settings that the build wrote beside the module with this namespace."""
    if "__settings__" in namespace:  # from the import hook, which writes no files
        hooked: Mapping[str, Any] = namespace["__settings__"]
        return hooked
    name = ".".join(filter(None, (root_package(namespace), "_settings")))
    if "__source__" not in namespace or importlib.util.find_spec(name) is None:
        return {}
    config: Mapping[str, Any] = getattr(importlib.import_module(name), "SETTINGS", {})
    return config


def run_context() -> Any:
    """The `context` that the host gave this run, or None. For Python helpers."""
    return current_run().setup.context


def run_config() -> Mapping[str, Any]:
    """The current run's settings, in the form of `agency.json`."""
    return current_run().setup.config
