"""The table's keys, and typed access to its items. docs/architecture.md lists the layout."""

import json
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar, cast

from vpcmend.blueprint.watch import RETENTION, lasts
from vpcmend.engine.records import Budget, Failure, Head, Job, Pauses, PlaceState, Run, Settings, Tracked
from vpcmend.model.clock import Clock
from vpcmend.model.codec import decode, encode
from vpcmend.model.errors import VpcmendError
from vpcmend.model.journal import Entry, Journal
from vpcmend.model.subject import Place, Subject
from vpcmend.model.table import Item, Table
from vpcmend.model.text import stamp

T = TypeVar("T")

# One range read gets a subject whole: the entries within a window, then all that sorts after them. It runs backwards,
# so the head is read first, and a swap of the head proves that no other writer came between.
WINDOWED, LASTING, FINDING, HEAD = "c#", "d#", "f#", "head"
PLACES, RUN, META, FAILURES, FINDINGS = "places", "run", "meta", "failures", "findings"


@dataclass(frozen=True)
class Key(Generic[T]):
    pk: str
    sk: str
    type: type[T]


@dataclass(frozen=True)
class Stored(Generic[T]):
    value: T
    rev: str


SETTINGS = Key(META, "settings", Settings)
PAUSES = Key(META, "pauses", Pauses)
BUDGET = Key(META, "budget", Budget)


def head_key(subject: Subject) -> Key[Head]:
    return Key(str(subject), HEAD, Head)


def place_key(place: Place) -> Key[PlaceState]:
    return Key(PLACES, str(place), PlaceState)


def run_key(run: str) -> Key[Run]:
    return Key(f"{RUN}#{run}", RUN, Run)


def unit_key(run: str, place: Place) -> Key[Job]:
    return Key(f"{RUN}#{run}", f"unit#{place}", Job)


def failure_key(message_id: str) -> Key[Failure]:
    return Key(FAILURES, message_id, Failure)


@dataclass
class Contents:
    head: Stored[Head] | None
    entries: list[Entry]
    tracked: dict[str, Tracked]
    lasting: list[Item]  # the entries that expire only once the subject is dormant


def _text(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def entry_key(subject: Subject, entry: Entry) -> str:
    """The same record always gets the same key, which is what journals it once."""
    return f"{LASTING if lasts(subject.kind, entry) else WINDOWED}{stamp(entry.time)}#{entry.key}"


class Store:
    def __init__(self, table: Table, clock: Clock) -> None:
        self.table, self._clock = table, clock

    def get(self, key: Key[T]) -> Stored[T] | None:
        item = self.table.get(key.pk, key.sk)
        return Stored(decode(key.type, json.loads(item.body)), item.rev) if item else None

    def value(self, key: Key[T]) -> T | None:
        stored = self.get(key)
        return stored.value if stored else None

    def item(self, key: Key[T], value: T, due: datetime | None = None) -> Item:
        listed, expires, now = "", None, self._clock.now()
        match value:
            case Head(dormant=True, marked=False, due=None):
                expires = now + RETENTION
            case Head():
                due, listed = value.due, "heads#" + "/".join(key.pk.split("/")[:2])
            case Run() | Job() if not due:
                expires = now + RETENTION
            case Failure():
                expires = now + timedelta(days=15)  # a day longer than the dead-letter queue keeps the message
        return Item(key.pk, key.sk, _text(encode(value)), secrets.token_hex(8), due, listed, expires)

    def swap(self, key: Key[T], was: Stored[T] | None, value: T, due: datetime | None = None) -> Stored[T] | None:
        """None if someone else has written since `was` was read."""
        item = self.item(key, value, due)
        return Stored(value, item.rev) if self.table.swap(item, was.rev if was else None) else None

    def update(
        self,
        key: Key[T],
        change: Callable[[T | None], T | None],
        due: Callable[[T], datetime | None] = lambda _: None,
    ) -> Stored[T] | None:
        """Read, change and swap until that works. `change` returns None to leave the item alone."""
        for _ in range(20):
            was = self.get(key)
            if (value := change(was.value if was else None)) is None:
                return None
            if stored := self.swap(key, was, value, due(value)):
                return stored
        raise VpcmendError(f"too many writers for the item {key.pk} {key.sk}")

    def append(self, entries: Iterable[tuple[Subject, Entry]]) -> None:
        items = []
        for subject, entry in entries:
            sk = entry_key(subject, entry)
            body = _text({"is": type(entry).__name__, **encode(entry)})
            items.append(
                Item(str(subject), sk, body, expires=entry.time + RETENTION if sk.startswith(WINDOWED) else None)
            )
        self.table.put(items)

    def has(self, subject: Subject, entry: Entry) -> bool:
        return self.table.get(str(subject), entry_key(subject, entry)) is not None

    def load(self, subject: Subject, since: datetime | None = None, *, expired_too: bool = False) -> Contents:
        contents, now = Contents(None, [], {}, []), self._clock.now()
        entries: dict[str, Entry] = {}
        for item in self.table.read(str(subject), WINDOWED + (stamp(since) if since else "")):
            if item.sk == HEAD:
                contents.head = Stored(decode(Head, json.loads(item.body)), item.rev)
            elif item.expires and item.expires <= now and not expired_too:
                continue  # DynamoDB takes days to remove it
            elif item.sk.startswith(FINDING):
                contents.tracked[item.sk.removeprefix(FINDING)] = decode(Tracked, json.loads(item.body))
            else:
                # Without its prefix, in case a later release keeps the same call for longer.
                entries[item.sk[2:]] = decode(cast(Any, Entry), json.loads(item.body))
                contents.lasting += [item] * item.sk.startswith(LASTING)
        contents.entries = list(entries.values())
        return contents

    def journal(self, subject: Subject, since: datetime | None = None) -> Journal:
        return Journal(self.load(subject, since).entries)

    def save(self, findings: Iterable[Tracked], dormant: bool = False) -> None:
        def expiry(tracked: Tracked) -> datetime | None:
            # One that a person resolved is kept while its check reports it, or it would come back as new.
            if tracked.owed or (not dormant and (tracked.fix or tracked.active)):
                return None
            return self._clock.now() + RETENTION

        self.table.put(
            Item(str(t.subject), FINDING + t.id, _text(encode(t)), list=FINDINGS, expires=expiry(t)) for t in findings
        )

    def findings(self, prefix: str = "") -> list[Tracked]:
        now = self._clock.now()
        items = self.table.listed(FINDINGS, prefix)
        return [decode(Tracked, json.loads(item.body)) for item in items if not item.expires or item.expires > now]

    def hand_to_digest(self, run: str, findings: Iterable[Tracked]) -> None:
        """Copies under the run, which can be read consistently: the index of findings may not have them in time."""
        expires = self._clock.now() + RETENTION
        self.table.put(Item(run_key(run).pk, FINDING + t.id, _text(encode(t)), expires=expires) for t in findings)

    def findings_for_digest(self, run: str, prefix: str) -> list[Tracked]:
        copies = [item for item in self.table.read(run_key(run).pk, FINDING) if item.sk.startswith(FINDING)]
        found = [decode(Tracked, json.loads(item.body)) for item in copies] + self.findings(prefix)
        return list({t.id: t for t in sorted(found, key=lambda t: t.reported.last_changed)}.values())

    def heads(self, place: Place) -> dict[Subject, Head]:
        items = self.table.listed(f"heads#{place}")
        return {Subject.parse(item.pk): decode(Head, json.loads(item.body)) for item in items}

    def places(self) -> dict[Place, PlaceState]:
        return {
            Place(*item.sk.split("/")): decode(PlaceState, json.loads(item.body)) for item in self.table.read(PLACES)
        }

    def units(self, run: str) -> list[Job]:
        return [decode(Job, json.loads(item.body)) for item in self.table.read(run_key(run).pk, "unit#")]
