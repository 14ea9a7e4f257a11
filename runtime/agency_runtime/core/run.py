"""The state that all branches of a run share."""

from collections.abc import Iterable
from hashlib import blake2b
from itertools import count
from typing import Any

from agency_runtime.values import to_json

from .journal import Journal, JournalEntry
from .ledger import Charge, Ledger
from .setup import RunSetup
from .tasks import Tasks
from .turns import Turns


class Run:
    """One pass over a program. A `restore` starts another, which replays up to its checkpoint."""

    def __init__(
        self, setup: RunSetup, entries: Iterable[JournalEntry], live_objects: dict[object, Any]
    ) -> None:
        self.setup = setup
        self.journal = Journal(entries)
        self.turns = Turns(self.journal, setup.clock)
        self.ledger = Ledger()
        self.threads = setup.new_threads()
        self.tasks = Tasks(self.turns.stall)
        """For work that spans several effects. It is cancelled when the run ends or pauses."""
        self.live_objects = live_objects
        """Live objects that survive a `restore`, though not a pause."""
        self.statics: dict[Any, Any] = {}
        self.spawns: list[tuple[int, int]] = []
        """For each branch by id, its parent's and the journal's position when it started."""
        self.charged: list[tuple[int, int, Charge]] = []
        """Each charge, after its branch and the journal's position then."""
        self.interrupt_ids = count(1)
        self.answered = 0
        """How many times it has gone on from a pause."""
        self.environment_values: set[str] = set()
        """What `env()` has given."""
        self.uncaught: Exception | None = None
        """The error that ended the node, if one did."""
        self.last_failure: tuple[str, Exception | str | None] = ("", None)
        """Its message, and its error or else its place, in case the node passes it on."""
        self.node_ended_at: int | None = None
        """The journal's position when the last node ended. Only callbacks have run since."""
        self.cancel_reason: str | None = None
        self.variables: dict[Any, Any] = {}
        """The value of each `RunVariable` that has been used."""
        self.saved_variables: dict[str, Any] = {}
        """What the latest `goto` saved of them, by name, until each is next used."""

    @property
    def replaying(self) -> bool:
        journal = self.journal
        return journal.position < len(journal.entries)

    @property
    def replays_version_1(self) -> bool:
        """Whether the next entry is one of version 1, so that only that version's effects fit."""
        entry = self.journal.peek()
        return entry is not None and entry.version == 1

    @property
    def elapsed(self) -> int:
        """Working time in milliseconds, as of the latest effect. It is the same on replay."""
        return self.turns.elapsed

    def digest(self, request: object) -> str:
        """A hash of an effect's request, which no credential affects."""
        if request is None:
            return ""
        text = request if isinstance(request, str) else to_json(request)
        for name, secret in self.setup.secrets.items():
            text = text.replace(secret, name)
        return blake2b(text.encode(errors="surrogatepass"), digest_size=12).hexdigest()
