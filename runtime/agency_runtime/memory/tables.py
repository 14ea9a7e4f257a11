"""One scope's facts, in SQL that SQLite and PostgreSQL both accept.

A search reads a bounded number of rows for each word, so it hardly slows as the scope grows.
"""

import heapq
import json
import math
import secrets
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from typing_extensions import TypedDict

from agency_runtime.stores.schema import Database, TableSchema
from agency_runtime.stores.texts import batches

from .text import cosine, fact_key, name_key, possible_names, signs, terms

SCHEMA = TableSchema(
    "memory",
    "agency_memory_schema",
    [
        (
            # An id is random, so that nothing cached about an erased scope fits its successor.
            """CREATE TABLE agency_memory_scopes (
                name TEXT PRIMARY KEY, id BIGINT NOT NULL, serial BIGINT NOT NULL)""",
            """CREATE TABLE agency_memory_entities (
                scope BIGINT NOT NULL, entity TEXT NOT NULL, name TEXT NOT NULL, type TEXT NOT NULL,
                PRIMARY KEY (scope, entity))""",
            """CREATE TABLE agency_memory_facts (
                scope BIGINT NOT NULL, number BIGINT NOT NULL, entity TEXT NOT NULL,
                text TEXT NOT NULL, digest TEXT NOT NULL, valid_from DOUBLE PRECISION NOT NULL,
                valid_to DOUBLE PRECISION, PRIMARY KEY (scope, number))""",
            """CREATE INDEX agency_memory_facts_by_entity
                ON agency_memory_facts (scope, entity, number) WHERE valid_to IS NULL""",
            """CREATE UNIQUE INDEX agency_memory_facts_by_digest
                ON agency_memory_facts (scope, digest) WHERE valid_to IS NULL""",
            """CREATE TABLE agency_memory_terms (
                scope BIGINT NOT NULL, term TEXT NOT NULL, number BIGINT NOT NULL,
                PRIMARY KEY (scope, term, number))""",
            """CREATE TABLE agency_memory_vectors (
                scope BIGINT NOT NULL, number BIGINT NOT NULL, model TEXT NOT NULL,
                signs BYTEA NOT NULL, vector BYTEA NOT NULL, PRIMARY KEY (scope, number))""",
            """CREATE TABLE agency_memory_turns (
                scope BIGINT NOT NULL, number BIGINT NOT NULL, text TEXT NOT NULL,
                taken_at DOUBLE PRECISION NOT NULL, PRIMARY KEY (scope, number))""",
        )
    ],
)

_CANDIDATES = 30
_FACTS_OF_AN_ENTITY = 20
_TERMS = 40
_FACTS_OF_A_TERM = 2000
_BEST_FACTS = 200
_NEAREST = 100
_LEAST_COSINE = 0.3
_TURNS_AT_ONCE = 20
_TURNS_ARE_TAKEN_SECONDS = 600


class Fact(NamedTuple):
    name: str
    type: str
    text: str


class Vectors(NamedTuple):
    model: str
    packed: Sequence[bytes]


class Entity(TypedDict):
    name: str
    type: str
    facts: list[str]
    match: str
    """Why it was found: by its "name", by its "facts", or "" if it is only recent."""


class _Signs:
    """What this process has read of a scope's vectors. They are numbered in the order of commit."""

    def __init__(self, scope: int, model: str) -> None:
        self.lock = threading.Lock()
        self.numbers: list[int] = [0]
        self.bits: list[int] = []


_signs_of = lru_cache(64)(_Signs)


class MemoryTables:
    """A scope, for the length of one transaction."""

    def __init__(self, database: Database, name: Sequence[str]) -> None:
        self._database = database
        self._name = json.dumps(name)
        sql = "SELECT id FROM agency_memory_scopes WHERE name = ?"
        self._id: int = next(iter(database.execute(sql, (self._name,)).fetchall()), [0])[0]

    def has_facts(self) -> bool:
        return bool(self._rows("SELECT 1 FROM agency_memory_entities WHERE scope = ? LIMIT 1"))

    def change(
        self,
        added: Sequence[Fact] = (),
        expired: Sequence[Fact] = (),
        vectors: Vectors | None = None,
        turns: Sequence[int] = (),
    ) -> None:
        """Doing it twice is harmless. Facts from `turns` that have been erased are not kept."""
        first, now = self._lock(len(added)), time.time()
        if turns and not self._among("DELETE FROM agency_memory_turns", "number", turns):
            return
        new: dict[str, int] = {}
        for at, fact in enumerate(added):
            new.setdefault(fact_key(fact.name, fact.text), at)
        for fact in expired:
            if (digest := fact_key(fact.name, fact.text)) not in new:
                self._expire(fact.name, digest, now)
        known = "SELECT digest FROM agency_memory_facts"
        for (digest,) in self._among(known, "valid_to IS NULL AND digest", list(new)):
            del new[digest]
        facts = [(first + at, digest, added[at]) for digest, at in new.items()]
        self._insert("entities", ((name_key(f.name), f.name, f.type) for *_, f in facts))
        self._insert("facts", ((n, name_key(f.name), f.text, d, now, None) for n, d, f in facts))
        self._insert("terms", ((t, n) for n, _, f in facts for t in terms(f"{f.name} {f.text}")))
        if vectors is not None:
            rows = ((first + at, vectors.packed[at]) for at in new.values())
            self._insert("vectors", ((n, vectors.model, signs(v), v) for n, v in rows))

    def _expire(self, name: str, digest: str, now: float) -> None:
        which = "WHERE scope = ? AND digest = ? AND valid_to IS NULL"
        for n, text in self._rows(f"SELECT number, text FROM agency_memory_facts {which}", digest):
            sql = f"UPDATE agency_memory_facts SET valid_to = ? {which}"
            self._database.execute(sql, (now, self._id, digest))
            unindex = "DELETE FROM agency_memory_terms"
            self._among(unindex, f"number = {n} AND term", terms(f"{name} {text}"))
            self._among("DELETE FROM agency_memory_vectors", "number", [n])

    def add_turn(self, text: str, interval: int) -> list[Any]:
        """Once `interval` turns wait, give their numbers and texts, to this caller alone.

        If it does not extract them, they wait again after a while.
        """
        number, now = self._lock(1), time.time()
        self._insert("turns", [(number, text, 0)])
        waiting = self._rows(
            "SELECT number FROM agency_memory_turns WHERE scope = ? AND taken_at < ? "
            "ORDER BY number LIMIT ?",
            *(now - _TURNS_ARE_TAKEN_SECONDS, max(interval, _TURNS_AT_ONCE)),
        )
        if len(numbers := [each for (each,) in waiting]) < interval:
            return []
        self._among(f"UPDATE agency_memory_turns SET taken_at = {now!r}", "number", numbers)
        rows = self._among("SELECT number, text FROM agency_memory_turns", "number", numbers)
        return sorted(map(list, rows))

    def erase(self) -> None:
        self._lock(0)
        for table in ("entities", "facts", "terms", "vectors", "turns"):
            self._database.execute(
                f"DELETE FROM agency_memory_{table} WHERE scope = ?", (self._id,)
            )
        self._database.execute("DELETE FROM agency_memory_scopes WHERE name = ?", (self._name,))

    def search(self, query: str, vectors: Vectors | None, *, fill: bool) -> list[Entity]:
        """The entities that match, best first. `fill` adds the latest, while there is room."""
        named = self._named(query)
        scores = defaultdict[int, float](float)
        for ranking in (self._by_words(query), self._by_meaning(vectors) if vectors else ()):
            for place, number in enumerate(ranking):
                scores[number] += 1 / (place + 10)
        select = "SELECT number, entity, text FROM agency_memory_facts"
        rows = self._among(select, "number", list(scores))
        matched: dict[str, list[str]] = {entity: [] for entity in named}
        for _, entity, text in sorted(rows, key=lambda row: (-scores[row[0]], -row[0])):
            matched.setdefault(entity, []).append(text)
        latest = f"{select} WHERE scope = ? AND valid_to IS NULL ORDER BY number DESC LIMIT ?"
        recent = [row[1] for row in self._rows(latest, _BEST_FACTS)] if fill else []
        chosen = list(dict.fromkeys([*matched, *recent]))[:_CANDIDATES]
        select = "SELECT entity, name, type FROM agency_memory_entities"
        known = {entity: rest for entity, *rest in self._among(select, "entity", chosen)}
        found = [
            Entity(
                name=known[entity][0],
                type=known[entity][1],
                facts=self._facts_of(entity, matched.get(entity, [])),
                match="name" if entity in named else "facts" if entity in matched else "",
            )
            for entity in chosen
        ]
        return [entity for entity in found if entity["facts"]]

    def _named(self, query: str) -> list[str]:
        """The entities whose names the query holds, longest first, or else that hold the query."""
        select = "SELECT entity FROM agency_memory_entities"
        rows = self._among(select, "entity", possible_names(query))
        if not rows and len(key := name_key(query)) > 1 and len(key.split()) < 4 and terms(query):
            sql = f"{select} WHERE scope = ? AND replace(entity, ?, '') <> entity LIMIT 10"
            rows = self._rows(sql, key)
        return sorted((entity for (entity,) in rows), key=lambda each: (-len(each), each))

    def _by_words(self, query: str) -> list[int]:
        """A rare word counts for more. A common one finds only its latest facts."""
        sql = (
            "SELECT number FROM agency_memory_terms WHERE scope = ? AND term = ? "
            f"ORDER BY number DESC LIMIT {_FACTS_OF_A_TERM}"
        )
        scores = Counter[int]()
        for term in terms(query)[:_TERMS]:
            rows = self._rows(sql, term)
            weight = round(100 * math.log1p(_FACTS_OF_A_TERM / (len(rows) or 1)))
            scores.update(dict.fromkeys(chain.from_iterable(rows), weight))
        return [number for number, _ in scores.most_common(_BEST_FACTS)]

    def _by_meaning(self, vectors: Vectors) -> list[int]:
        """Compares the signs of all, and then the whole of the nearest few."""
        read, [wanted] = _signs_of(self._id, vectors.model), vectors.packed
        bits = int.from_bytes(signs(wanted))
        sql = (
            "SELECT number, signs FROM agency_memory_vectors "
            "WHERE scope = ? AND number > ? AND model = ? ORDER BY number"
        )
        with read.lock:
            for number, new in self._rows(sql, read.numbers[-1], vectors.model):
                read.numbers.append(number)
                read.bits.append(int.from_bytes(new))
            distances = [(bits ^ each).bit_count() for each in read.bits]
        nearest = heapq.nsmallest(_NEAREST, range(len(distances)), key=distances.__getitem__)
        select = "SELECT number, vector FROM agency_memory_vectors"
        rows = self._among(select, "number", [read.numbers[at + 1] for at in nearest])
        scored = sorted(((cosine(wanted, vector), n) for n, vector in rows), reverse=True)
        return [number for score, number in scored if score >= _LEAST_COSINE]

    def _facts_of(self, entity: str, matched: list[str]) -> list[str]:
        """Oldest first if they are few. Otherwise those that match, and then the latest."""
        sql = (
            "SELECT text FROM agency_memory_facts WHERE scope = ? AND entity = ? "
            f"AND valid_to IS NULL ORDER BY number DESC LIMIT {_FACTS_OF_AN_ENTITY + 1}"
        )
        latest = [text for (text,) in self._rows(sql, entity)]
        if len(latest) <= _FACTS_OF_AN_ENTITY:
            return latest[::-1]
        return list(dict.fromkeys(matched + latest))[:_FACTS_OF_AN_ENTITY]

    def _lock(self, count: int) -> int:
        """Keep other writers out until the commit, and give the first of `count` new numbers."""
        self._database.execute(
            "INSERT INTO agency_memory_scopes AS old VALUES (?, ?, ?) "
            "ON CONFLICT (name) DO UPDATE SET serial = old.serial + excluded.serial",
            (self._name, secrets.randbits(62) + 1, count),
        )
        sql = "SELECT id, serial FROM agency_memory_scopes WHERE name = ?"
        [(self._id, serial)] = self._database.execute(sql, (self._name,)).fetchall()
        return int(serial) - count + 1

    def _rows(self, sql: str, *values: object) -> list[Any]:
        """The first parameter is the scope."""
        return self._database.execute(sql, (self._id, *values)).fetchall()

    def _among(self, statement: str, column: str, values: Sequence[Any]) -> list[Any]:
        """Apply it to the rows whose `column` is one of `values`. A change gives an item a row."""
        rows: list[Any] = []
        for marks, some in batches(values):
            sql = f"{statement} WHERE scope = ? AND {column} IN {marks}"
            done = self._database.execute(sql, (self._id, *some))
            rows += done.fetchall() if statement.startswith("SELECT") else range(done.rowcount)
        return rows

    def _insert(self, table: str, rows: Iterable[tuple[Any, ...]]) -> None:
        whole = [(self._id, *row) for row in rows]
        for first in range(0, len(whole), 100):
            some = whole[first : first + 100]
            marks = ", ".join([f"({', '.join('?' * len(some[0]))})"] * len(some))
            sql = f"INSERT INTO agency_memory_{table} VALUES {marks} ON CONFLICT DO NOTHING"
            self._database.execute(sql, list(chain.from_iterable(some)))
