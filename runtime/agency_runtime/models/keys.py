"""Keeping providers' keys, and agencyc's own, from models, commands and stored runs."""

import base64
import os
import re
from collections.abc import Iterable, Mapping

from agency_runtime.core import RunVariable, current_run, environment_overlay
from agency_runtime.providers import StreamPiece, without_keys
from agency_runtime.providers.headers import variables_in
from agency_runtime.providers.keys import argument_name, base64_forms, is_worth_hiding

from .settings import model_settings

# Other secrets, such as a password, may be the very thing that a tool or a command is to handle.
_KEY_NAME = re.compile(
    r""".*API_?KEY | AGENCY_.*(KEY|TOKEN|SECRET|PASSWORD) | client\.apiKey\..* | apiKey\..*
      | AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK)
      | (ANTHROPIC|AZURE|CLOUDFLARE|DATABRICKS|HF|HUGGINGFACE|LITELLM|OPENAI|REPLICATE|WATSONX)_
        (.*_)?(KEY|TOKEN|SECRET|PASSWORD)
      | VERTEXAI_CREDENTIALS""",
    re.VERBOSE,
)


def _keys_at_start() -> dict[str, str]:
    headers = model_settings().providers.headers.values()
    in_headers = {name for each in headers for text in each.values() for name in variables_in(text)}
    secrets = current_run().setup.secrets.items()
    return {name: key for name, key in secrets if _KEY_NAME.fullmatch(name) or name in in_headers}


_known = RunVariable(_keys_at_start, lasting=True)


def _keys() -> Mapping[str, str]:
    if overlay := environment_overlay():
        own = {name: key for name, key in overlay.items() if _KEY_NAME.fullmatch(name)}
        return _known.value | {f"{name}.set": key for name, key in own.items()}
    return _known.value


def keep_secret(key: str) -> None:
    """Treat a key that the program gives as `apiKey` like those of the environment."""
    run = current_run()
    # Version 1 hashed its requests with such keys in them.
    if is_worth_hiding(key) and not run.replays_version_1:
        run.environment_values.add(key)
        _known.value[argument_name(key)] = key
        if key not in run.setup.secrets.values():
            run.setup.secrets[argument_name(key)] = key


def hide_keys(text: str) -> str:
    """Text for a model, without the keys, even in base64."""
    hidden = text
    for name, key in _keys().items():
        if is_worth_hiding(key):
            for form in (key, *base64_forms(key)):
                hidden = hidden.replace(form, f"<secret {name}>")
    return text if hidden is text or current_run().replays_version_1 else hidden


def hide_keys_in_base64(data: str) -> str:
    """The same for the contents of a file, which stay base64."""
    keys = _keys()
    if current_run().replays_version_1 or not any(
        form in data for key in keys.values() if is_worth_hiding(key) for form in base64_forms(key)
    ):
        return data
    text = without_keys(base64.b64decode(data).decode("latin-1"), keys)
    return base64.b64encode(text.encode("latin-1")).decode()


def command_environment() -> dict[str, str]:
    """The process's variables without the keys, under any name, and then what the program set."""
    keys = [key for key in _known.value.values() if is_worth_hiding(key)]
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not _KEY_NAME.fullmatch(name) and not any(key in value for key in keys)
    }
    return {**inherited, **environment_overlay()}


class SecretJoiner:
    """Puts a secret that a model streams into one piece, where a store can recognise it.

    Pieces are held while they could be the start of one. If they are not, they go on as they came.
    """

    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = list(filter(is_worth_hiding, secrets))
        self._first_characters = {secret[0] for secret in self._secrets}
        self._held: list[StreamPiece] = []

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    def add(self, piece: StreamPiece) -> list[StreamPiece]:
        """Give the pieces that can go on now."""
        if not self._held and self._first_characters.isdisjoint(piece.text):
            return [piece]
        ready = self.release() if self._held and self._held[0].type != piece.type else []
        self._held.append(piece)
        text = "".join(each.text for each in self._held)
        if len(self._held) > 1 and any(secret in text for secret in self._secrets):
            self._held = [StreamPiece(piece.type, text)]
        begun = max((_begun(secret, text) for secret in self._secrets), default=0)
        kept = len(self._held)
        while begun > 0:
            kept -= 1
            begun -= len(self._held[kept].text)
        ready += self._held[:kept]
        del self._held[:kept]
        return ready

    def release(self) -> list[StreamPiece]:
        held, self._held = self._held, []
        return held


def _begun(secret: str, text: str) -> int:
    """How many of the text's last characters are the start of the secret, short of all of it."""
    start = max(len(text) - len(secret), -1)
    while (start := text.find(secret[0], start + 1)) >= 0:
        if secret.startswith(text[start:]):
            return len(text) - start
    return 0
