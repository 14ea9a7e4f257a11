"""The checkpoint format: a run's start and its journal, as versioned JSON."""

import hashlib
import hmac
import json
import os
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from agency_runtime.core.journal import JournalEntry
from agency_runtime.core.verdicts import Interrupt
from agency_runtime.host import claims
from agency_runtime.models.conversation import NO_THREADS, SavedThreads
from agency_runtime.stores.conversations import dump_json, read_conversation
from agency_runtime.stores.redaction import redact, restore_keys

from .results import CheckpointError

FORMAT = "agency-checkpoint"
VERSION = 2
MAX_CHECKPOINT_MEGABYTES = 512
SIGNING_KEY = "AGENCY_CHECKPOINT_KEY"
REUSABLE_ID = "0"


@dataclass(slots=True)
class Start:
    """What a run began with."""

    node: str
    source: str
    arguments: Any = None
    """A snapshot of `[position, value]` pairs, so that a parameter can be renamed."""
    model: str | None = None
    max_cost: float | None = None
    max_time_ms: float | None = None
    conversation: SavedThreads = NO_THREADS
    """The threads that its journal starts from."""
    conversation_id: str | None = None
    run_id: str | None = None
    """Set if a store keeps the run."""
    queue: str | None = None
    """Set if the workers on this task queue carry it out."""
    time_zone: str | None = None


@dataclass(slots=True)
class Checkpoint:
    start: Start
    journal: Sequence[JournalEntry]
    interrupts: Sequence[Interrupt] = ()
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    """Random for each pause. Resuming claims it."""
    home: str | None = None
    """The id of the claims database that it was written under. Version 1 did not say."""

    @property
    def is_single_use(self) -> bool:
        """All are but those that a program takes of itself."""
        return self.id != REUSABLE_ID

    @property
    def node(self) -> str:
        return self.start.node

    @property
    def source(self) -> str:
        return self.start.source


def entry_to_row(entry: JournalEntry) -> list[Any]:
    return [
        entry.branch,
        entry.kind,
        entry.digest,
        entry.outcome,
        entry.status,
        entry.kept_turn,
        entry.at,
        entry.version,
        entry.subject,
    ]


def entry_from_row(row: list[Any]) -> JournalEntry:
    """Version 1 had no columns for the version and the subject."""
    return JournalEntry(*row) if len(row) > 7 else replace(JournalEntry(*row), version=1)


def fields_of(record: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for name in record.__slots__}


def start_from_fields(fields: Mapping[str, Any]) -> Start:
    given = fields.get("conversation")  # in version 1, as text
    saved = NO_THREADS.plus([given]) if isinstance(given, dict) else read_conversation(given, {})
    return Start(**{**fields, "conversation": saved})


def write_checkpoint(checkpoint: Checkpoint, keys: Mapping[str, str]) -> str:
    start, home = checkpoint.start, checkpoint.home
    if home is None and checkpoint.is_single_use and start.run_id is None:
        home = claims.identity()
    conversation = start.conversation.whole() if start.conversation.parts else None
    content = {
        "home": home,
        "start": fields_of(start) | {"conversation": conversation},
        "interrupts": [fields_of(interrupt) for interrupt in checkpoint.interrupts],
        "journal": [entry_to_row(entry) for entry in checkpoint.journal],
    }
    header = dump_json({"format": FORMAT, "version": VERSION, "id": checkpoint.id})
    body = _join(header, redact(dump_json(content), keys, checkpoint.id))
    return _join(body, dump_json({"checksum": _checksum(body), "signature": _signature(body)}))


def read_checkpoint(text: str | bytes, keys: Mapping[str, str] | None = None) -> Checkpoint:
    """Raises `CheckpointError` unless `text` is whole, of a known version and properly signed.

    Without `keys`, any secret that was left out of it is only named.
    """
    from .checkpoint_schema import check_form

    document = _parse(text)
    if isinstance(inner := document.get("document"), str):  # the object from `getCheckpoint`
        document = _parse(inner)
    _check_version(document)
    checksum, signature = document.pop("checksum", None), document.pop("signature", None)
    body = dump_json(document)
    if checksum != _checksum(body):
        raise CheckpointError("The checkpoint is damaged: its contents do not match its checksum.")
    _check_signature(signature, _signature(body))
    try:
        if (
            restored := restore_keys(body, keys or {}, document["id"], to_show=keys is None)
        ) != body:
            document = json.loads(restored)
        check_form(document)
        return Checkpoint(
            start_from_fields(document["start"]),
            [entry_from_row(row) for row in document["journal"]],
            [Interrupt(**interrupt) for interrupt in document["interrupts"]],
            document["id"],
            document.get("home"),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise CheckpointError(f"The checkpoint is damaged: {error}.") from None


def size_problem(text: str | bytes) -> str | None:
    if len(text) > MAX_CHECKPOINT_MEGABYTES << 20:
        return f"The checkpoint is larger than the limit of {MAX_CHECKPOINT_MEGABYTES} MB."
    return None


def _parse(text: str | bytes) -> dict[str, Any]:
    if not isinstance(text, str | bytes):
        raise CheckpointError(f"A checkpoint is JSON text, not {type(text).__name__}.")
    if problem := size_problem(text):
        raise CheckpointError(problem)
    try:
        document = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except (ValueError, RecursionError) as error:
        raise CheckpointError(
            f"The checkpoint is truncated or damaged: it is not valid JSON ({error})."
        ) from None
    return document if isinstance(document, dict) else {}


def _check_version(document: dict[str, Any]) -> None:
    version = document.get("version")
    if document.get("format") != FORMAT or not isinstance(version, int):
        raise CheckpointError("This is not an agencyc checkpoint.")
    if version > VERSION:
        raise CheckpointError(
            f"The checkpoint has format version {version}, newer than this release's {VERSION}. "
            "Upgrade agencyc to resume it."
        )


def _check_signature(given: object, expected: str | None) -> None:
    if expected is None:
        if given is not None:
            raise CheckpointError(f"The checkpoint is signed. Set {SIGNING_KEY} to resume it.")
    elif given is None:
        raise CheckpointError(f"The checkpoint has no signature, but {SIGNING_KEY} is set.")
    elif not hmac.compare_digest(str(given).encode(errors="replace"), expected.encode()):
        raise CheckpointError(
            f"The checkpoint's signature is wrong: it was changed, or {SIGNING_KEY} is not the "
            "key that signed it."
        )


def _join(first: str, second: str) -> str:
    """Two JSON objects as one."""
    return f"{first[:-1]},{second[1:]}"


def _checksum(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()


def _signature(body: str) -> str | None:
    key = os.environ.get(SIGNING_KEY)
    return hmac.new(os.fsencode(key), body.encode(), "sha256").hexdigest() if key else None
