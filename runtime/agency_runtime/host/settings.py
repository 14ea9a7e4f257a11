"""The settings of `agency.json`, and the other values that a host lends to a run."""

import importlib
import importlib.util
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from agency_runtime.core import current_run, root_package
from agency_runtime.models import ModelSettings
from agency_runtime.providers import Model
from agency_runtime.values import AgencyError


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


@dataclass(frozen=True, slots=True)
class HostValues:
    context: object
    config: Mapping[str, Any]


def run_context() -> Any:
    """The `context` that the host gave this run, or None. For Python helpers."""
    values = current_run().setup.service(HostValues)
    return values.context if values else None


def run_config() -> Mapping[str, Any]:
    """The current run's settings, in the form of `agency.json`."""
    values = current_run().setup.service(HostValues)
    return values.config if values else {}
