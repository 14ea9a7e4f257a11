"""`agency.json` and `agency.local.json`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from agencyc.errors import ProjectError
from agencyc.files import read_json, shown
from agencyc.shapes import (
    AMOUNT,
    ANYTHING,
    BOOLEAN,
    COUNT,
    OBJECT,
    POSITIVE,
    TEXT,
    Shape,
    check_shape,
    json_schema,
    one_of,
)

FILE_NAMES = ("agency.json", "agency.local.json")
REFUSE_SPLICES = "AGENCYC_REFUSE_SPLICES"
"""A variable of the environment, since the files that it guards against include `agency.json`."""

_LEVEL = one_of("silent", "warn", "error")
# These belong to other Agency tools. They are accepted so that one file serves both.
_WITHOUT_EFFECT = (
    *("$schema", "verbose", "observability", "log", "debugger"),
    *("instrument", "trace", "traceFile", "traceDir", "distDir", "coverage", "doc"),
    *("pack", "viewer"),
)
_CLIENT_WITHOUT_EFFECT = ("maxToolSchemaChars", "providerModules", "modelAliases", "modelsDir")
_EVAL_WITHOUT_EFFECT = ("runsDir", "optimizeRunsDir", "sourceCacheRoot", "optimize", "dataset")
_SHAPE: Shape = {
    "outDir": TEXT,
    "logLevel": one_of("debug", "info", "warn", "error"),
    "maxCallDepth": POSITIVE,
    "maxToolCallRounds": COUNT,
    "checkpoints": {"maxRestores": COUNT},
    "client": {
        "defaultModel": TEXT,
        "defaultProvider": TEXT,
        "apiKey": OBJECT,
        "baseUrl": OBJECT,
        "headers": OBJECT,
        "prices": OBJECT,
        "limits": OBJECT,
        "transport": TEXT,
        "maxToolResultChars": COUNT,
        **dict.fromkeys(_CLIENT_WITHOUT_EFFECT, ANYTHING),
    },
    "typechecker": {
        "enabled": BOOLEAN,
        "strict": BOOLEAN,
        "strictTypes": BOOLEAN,
        "undefinedFunctions": _LEVEL,
        "undefinedVariables": _LEVEL,
        "strictMemberAccess": _LEVEL,
        "matchExhaustiveness": _LEVEL,
        "definiteReturns": _LEVEL,
        "unhandledInterrupts": _LEVEL,
    },
    "allowNonAgencyGenerators": BOOLEAN,
    "mcpServers": OBJECT,
    "memory": {
        "dir": TEXT,
        "model": TEXT,
        "autoExtract": {"interval": COUNT},
        "compaction": {"trigger": one_of("token", "messages"), "threshold": COUNT},
        "embeddings": {"model": TEXT, "provider": TEXT},
    },
    "eval": {
        "limits": dict.fromkeys(("maxBatchCostUsd", "maxCostUsd", "wallClockSec"), AMOUNT),
        **dict.fromkeys(_EVAL_WITHOUT_EFFECT, ANYTHING),
    },
    "test": {"parallel": POSITIVE},
    **dict.fromkeys(_WITHOUT_EFFECT, ANYTHING),
}
_RUN_KEYS = ("maxCallDepth", "maxToolCallRounds", "checkpoints", "client", "mcpServers", "memory")


@dataclass(frozen=True, slots=True)
class Config:
    """The merged settings, and the files that they came from."""

    values: Mapping[str, Any] = field(default_factory=dict)
    files: tuple[Path, ...] = ()

    @property
    def typechecker(self) -> Mapping[str, object]:
        options: Mapping[str, object] = self.values.get("typechecker", {})
        return options

    @property
    def out_dir(self) -> Path | None:
        return self.files[0].parent / self.values["outDir"] if "outDir" in self.values else None

    def run_settings(self) -> dict[str, Any]:
        """The keys that the runtime reads."""
        settings = {key: self.values[key] for key in _RUN_KEYS if key in self.values}
        if "client" in settings:
            settings["client"] = _without(settings["client"], *_CLIENT_WITHOUT_EFFECT)
        return settings

    def public_settings(self) -> dict[str, Any]:
        """The keys that the runtime reads, less the secrets, for the build to write down."""
        settings = self.run_settings()
        if "client" in settings:
            settings["client"] = _without(settings["client"], "apiKey")
            for provider, url in settings["client"].get("baseUrl", {}).items():
                if _has_credentials(url):
                    raise self._error(
                        f"`client.baseUrl.{provider}` holds a user name or a query, which the "
                        "build would write into its output; set it in the environment instead"
                    )
            if "headers" in settings["client"]:
                self._check_headers(settings["client"]["headers"])
        if "mcpServers" in settings:
            from agency_std.mcp import public_servers

            try:
                settings["mcpServers"] = public_servers(settings["mcpServers"])
            except ValueError as problem:
                raise self._error(str(problem)) from None
        return settings

    def _check_headers(self, headers: Mapping[str, Any]) -> None:
        from agency_runtime.providers.headers import written_credentials

        self.check_run_settings()
        if written := written_credentials(headers):
            raise self._error(
                f"`client.headers.{written[0]}` looks like a credential, which the build would "
                "write into its output; name an environment variable there, as ${NAME}"
            )

    def check_run_settings(self) -> None:
        """Let the runtime judge the values that only it understands."""
        if not (settings := self.run_settings()):
            return
        from agency_runtime.models.settings import ModelSettings

        try:
            ModelSettings.from_config(settings)
        except ValueError as problem:
            raise self._error(str(problem)) from None

    def _error(self, message: str) -> ProjectError:
        return ProjectError(f"{' or '.join(map(shown, self.files))}: {message}")


def config_schema() -> dict[str, Any]:
    """The JSON Schema of `agency.json`, for editors."""
    header = {"$schema": "http://json-schema.org/draft-07/schema#", "title": FILE_NAMES[0]}
    return {**header, **json_schema(_SHAPE)}


def load_config(source_folder: Path, file: Path | None = None) -> Config:
    """The settings in `file`, or else those nearest above `source_folder`, or else those here."""
    files = (file,) if file else _nearest_files(source_folder)
    values: dict[str, Any] = {}
    for path in files:
        document = read_json(path)
        check_shape(document, _SHAPE, shown(path))
        values = _merged(values, document)
    if "memory" in values and not values["memory"].get("dir", "").strip():
        raise ProjectError(f"{shown(files[-1])}: `memory` needs a `dir`, such as .agency-memory")
    return Config(values, files)


def _nearest_files(start: Path) -> tuple[Path, ...]:
    start = start.resolve()
    for folder in (start, *start.parents, Path.cwd()):
        if files := tuple(folder / name for name in FILE_NAMES if (folder / name).is_file()):
            return files
    return ()


def _merged(base: dict[str, Any], local: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in local.items():
        if not (isinstance(value, dict) and isinstance(base.get(key), dict)):
            merged[key] = value
        elif key == "mcpServers":
            # Merging could give one server both a command and a URL.
            merged[key] = base[key] | value
        else:
            merged[key] = _merged(base[key], value)
    return merged


def _without(values: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in keys}


def _has_credentials(url: object) -> bool:
    try:
        parts = urlsplit(str(url))
    except ValueError:
        return False
    return "@" in parts.netloc or bool(parts.query)
