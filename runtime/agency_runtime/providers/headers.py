"""`client.headers`: further headers by provider, whose values may name variables as `${NAME}`."""

import re
from collections.abc import Mapping

from .errors import ProviderError

_REFERENCE = re.compile(r"\$\{(\w+)\}")
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CREDENTIAL = re.compile(r"auth|key|token|secret|password|cookie|signature", re.IGNORECASE)


def read_headers(setting: Mapping[str, str], name: str) -> dict[str, str]:
    """One provider's headers, by their names in lower case. Raises `ValueError` if malformed."""
    for header, value in setting.items():
        if not _NAME.fullmatch(header):
            raise ValueError(f'{name} has "{header}", which cannot be the name of a header.')
        if not value.isprintable():
            raise ValueError(f"{name}.{header} must be a string of one line.")
    return {header.lower(): value for header, value in setting.items()}


def expand_headers(headers: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
    """Raises `ProviderError` if a variable is not set, or would not stay within its header."""

    def value_of(reference: re.Match[str]) -> str:
        value = env.get(reference[1], "").strip()
        if not value or not value.isprintable():
            problem = "is more than one line" if value else "is not set"
            raise ProviderError("auth", f"client.headers names {reference[1]}, which {problem}.")
        return value

    return {name: _REFERENCE.sub(value_of, value) for name, value in headers.items()}


def credentials_in(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    """The headers whose names say that they hold a credential."""
    return [(header, value) for header, value in headers.items() if _CREDENTIAL.search(header)]


def written_credentials(setting: Mapping[str, Mapping[str, str]]) -> list[str]:
    """`PROVIDER.HEADER` for each credential in `client.headers` that names no variable."""
    return [
        f"{provider}.{header}"
        for provider, headers in setting.items()
        for header, value in credentials_in(headers)
        if not variables_in(value)
    ]


def variables_in(value: str) -> list[str]:
    return _REFERENCE.findall(value)
