"""The entries of `mcpServers`, and the environment variables that they name."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self
from urllib.parse import urlsplit

from agency_runtime.validation import (
    TEXT,
    InvalidSetting,
    Rule,
    array_of,
    fields,
    number,
    object_of,
    one_of,
)

_PASSWORD_IN_URL = re.compile(r"://[^/@\s:]*:[^/@\s]+@")
_DEFAULT_WAIT_MS = 300_000
_WAIT = number(gt=0).called("a positive number of milliseconds")
_SHARED = {"type": one_of("stdio", "http"), "timeout": _WAIT}
_STDIO = fields(
    ["command"],
    command=TEXT,
    args=array_of(TEXT),
    env=object_of(TEXT),
    cwd=TEXT,
    **_SHARED,
)
_HTTP = fields(["url"], url=TEXT, headers=object_of(TEXT), **_SHARED)
_OAUTH = fields(
    ["url"],
    auth=one_of("oauth"),
    authTimeout=_WAIT,
    **dict.fromkeys(("url", "issuer", "clientId", "clientSecret"), TEXT),
    **_SHARED,
)

_REFERENCE = re.compile(r"\$\{(\w+)\}")


@dataclass(frozen=True, slots=True)
class OAuth:
    """Without an `issuer`, the client registers itself with the one that the server names."""

    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    timeout: float

    @classmethod
    def from_entry(cls, server: str, entry: Mapping[str, Any]) -> Self:
        issuer = entry.get("issuer", "")
        if not issuer and entry.keys() & {"clientId", "clientSecret"}:
            problem = "must name the authorization server that issued clientId"
            raise InvalidSetting(f"mcpServers.{server}.issuer", problem)

        def credential(key: str, variable: str) -> Any:
            return issuer and entry.get(key, _reference_to(_variable_for(server, variable)))

        return cls(
            issuer,
            credential("clientId", "CLIENT_ID"),
            credential("clientSecret", "CLIENT_SECRET"),
            entry.get("authTimeout", _DEFAULT_WAIT_MS) / 1000,
        )

    def expanded(self, environment: Mapping[str, str]) -> Self:
        return replace(
            self,
            client_id=_expand(self.client_id, environment),
            # A public client has no secret.
            client_secret=_expand(self.client_secret, defaultdict(str, environment)),
        )


@dataclass(frozen=True, slots=True)
class McpServer:
    """A program to start, or else a `url`. Its texts may name variables, as `${NAME}`."""

    name: str
    timeout: float
    """In seconds."""
    command: tuple[str, ...] = ()
    cwd: str = ""
    url: str = field(default="", repr=False)
    private: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    """The program's environment variables, or the requests' headers."""
    oauth: OAuth | None = None

    @classmethod
    def from_config(cls, name: str, config: object) -> Self:
        """Raises `ValueError`, naming the setting at fault."""
        entry = _rule_for(config).check(config, f"mcpServers.{name}")
        if not entry[target := "url" if "url" in entry else "command"]:
            raise InvalidSetting(f"mcpServers.{name}.{target}", "is empty")
        timeout = entry.get("timeout", _DEFAULT_WAIT_MS) / 1000
        private = tuple(entry.get("env", entry.get("headers", {})).items())
        if target == "command":
            command = (entry["command"], *entry.get("args", ()))
            return cls(name, timeout, command, entry.get("cwd", ""), private=private)
        oauth = OAuth.from_entry(name, entry) if "auth" in entry else None
        return cls(name, timeout, url=entry["url"], private=private, oauth=oauth)

    @property
    def variables(self) -> list[str]:
        """The environment variables that it names."""
        texts = [*self.command, self.cwd, self.url, *(value for _, value in self.private)]
        if self.oauth:
            texts += self.oauth.client_id, self.oauth.client_secret
        return sorted({name for text in texts for name in _variables_in(text)})

    def expanded(self, environment: Mapping[str, str]) -> Self:
        """With each variable's value in the place of its name. `ValueError` if one is not set."""
        return replace(
            self,
            command=tuple(_expand(word, environment) for word in self.command),
            cwd=_expand(self.cwd, environment),
            url=_expand(self.url, environment),
            private=tuple((name, _expand(value, environment)) for name, value in self.private),
            oauth=self.oauth and self.oauth.expanded(environment),
        )


def _rule_for(config: object) -> Rule:
    given = config if isinstance(config, Mapping) else {}
    if ("url" not in given and given.get("type") != "http") or given.get("type") == "stdio":
        return _STDIO
    return _OAUTH if "auth" in given else _HTTP


def public_servers(servers: Mapping[str, Any]) -> dict[str, Any]:
    """`mcpServers` without secrets, for a build to write down. Raises `ValueError` if it cannot.

    The value of a header or a variable gives way to `${MCP_SERVER_KEY}`, unless it names one.
    """
    public = {}
    for name, config in servers.items():
        server = McpServer.from_config(name, config)
        if _holds_credentials(server):
            raise ValueError(
                f"mcpServers.{name} has a password or a query in an address, which the build "
                "would write into its output; name an environment variable there, as ${NAME}"
            )
        entry = public[name] = dict(config)
        if server.private:
            entry["headers" if server.url else "env"] = {
                key: _as_reference(value, _variable_for(name, key)) for key, value in server.private
            }
        if secret := entry.get("clientSecret"):
            entry["clientSecret"] = _as_reference(secret, _variable_for(name, "CLIENT_SECRET"))
    return public


def _as_reference(value: str, variable: str) -> str:
    return value if _variables_in(value) else _reference_to(variable)


def _holds_credentials(server: McpServer) -> bool:
    address = urlsplit(server.url)
    suspects = [address.netloc.rpartition("@")[0], address.query]
    suspects += (found for word in server.command for found in _PASSWORD_IN_URL.findall(word))
    return any(text and not _variables_in(text) for text in suspects)


def _variable_for(server: str, key: str) -> str:
    """The environment variable that stands for one of a server's secrets."""
    return re.sub(r"\W", "_", f"MCP_{server}_{key}").upper()


def _reference_to(variable: str) -> str:
    return "${" + variable + "}"


def _variables_in(text: str) -> list[str]:
    return _REFERENCE.findall(text)


def _expand(text: str, environment: Mapping[str, str]) -> str:
    """`text` with each variable's value for its `${NAME}`. `ValueError` if one is not set."""
    try:
        return _REFERENCE.sub(lambda found: environment[found[1]], text)
    except KeyError as missing:
        raise ValueError(f"the environment variable {missing.args[0]} is not set") from None
