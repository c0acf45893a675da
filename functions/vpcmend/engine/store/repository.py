"""Typed access to the table's journals, findings and lists."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple, cast

from vpcmend.blueprint.watch import RETENTION
from vpcmend.engine.store import keys
from vpcmend.engine.store.finding_record import FindingRecord, Findings
from vpcmend.engine.store.items import (
    Batch,
    Holding,
    Incident,
    Job,
    Note,
    Pending,
    PlaceState,
    SubjectStatus,
)
from vpcmend.engine.store.keys import Key
from vpcmend.engine.store.limits import ENTRY_BYTES, REFUSED_CALL_BYTES, shrink
from vpcmend.engine.store.single_items import SingleItems, Stored, to_text, value_of
from vpcmend.model.change import TAG_CALLS, Change
from vpcmend.model.clock import Clock
from vpcmend.model.codec import encode
from vpcmend.model.journal import Entry, Journal
from vpcmend.model.owners import Owner
from vpcmend.model.subject import Kind, Place, Subject
from vpcmend.model.table import Address, Item, Table
from vpcmend.model.tally import Tally
from vpcmend.model.text import stamp


class Contents(NamedTuple):
    """What the table holds about one subject."""

    status: Stored[SubjectStatus] | None
    findings: Findings
    revisions: Mapping[str, str]  # of the findings' items, by finding id
    entry_items: list[tuple[Item, Entry]]
    complete: bool  # False if there were more items than were asked for
    owners: tuple[Owner, ...]  # as imported
    tally: Tally

    @property
    def entries(self) -> list[Entry]:
        # By the sort key without its prefix, since an entry can be archived and then journaled again.
        return list({item.sk[2:]: entry for item, entry in self.entry_items}.values())

    @property
    def lasting(self) -> list[Item]:
        """The entries that expire only once the subject is dormant."""
        return [item for item, _ in self.entry_items if item.sk.startswith(keys.LASTING)]


def _address(subject: Subject, change: Change) -> Address:
    if subject.kind is Kind.ROUTING:
        return keys.changes_partition(subject.place), keys.entry_name(change)
    return str(subject), keys.entry_key(subject, change)


class Store(SingleItems):
    def __init__(self, table: Table, clock: Clock, *, keeps_everything: bool = False) -> None:
        super().__init__(table, clock)
        self.keeps_everything = keeps_everything

    # Subjects

    def append(self, entries: Iterable[tuple[Subject, Entry]], also: Iterable[Item] = ()) -> None:
        """Add each entry to its subject's journal, and each network change to its place's list of changes."""
        self.table.put([*also, *self.entry_items(entries)])

    def entry_items(self, entries: Iterable[tuple[Subject, Entry]]) -> list[Item]:
        """The items that `append` writes."""
        items = []
        for subject, entry in entries:
            sk = keys.entry_key(subject, entry)
            expires = entry.time + RETENTION if sk.startswith(keys.WINDOWED) else None
            limit = REFUSED_CALL_BYTES if isinstance(entry, Change) and not entry.ok else ENTRY_BYTES
            body = to_text({"is": type(entry).__name__, **shrink(encode(entry), limit)})
            if subject.kind is not Kind.ROUTING:
                items.append(Item(str(subject), sk, body, expires=expires))
            if isinstance(entry, Change) and entry.ok and entry.call not in TAG_CALLS:
                pk = keys.changes_partition(entry.place)
                items.append(Item(pk, keys.entry_name(entry), body, expires=entry.time + RETENTION))
        return items

    def changes(self, place: Place, since: datetime) -> list[Change]:
        """The calls that changed the place's network, oldest first. Tag calls are left out."""
        items = self.table.read(keys.changes_partition(place), stamp(since))
        return Journal(value_of(Change, item) for item in items if not self._has_expired(item)).changes

    def not_yet_journaled(self, entries: Sequence[tuple[Subject, Change]]) -> list[tuple[Subject, Change]]:
        """Those of the entries that the table lacks. The entries of one journal share a read."""
        addresses = [_address(subject, change) for subject, change in entries]
        ranges: dict[tuple[str, str], list[str]] = {}
        for pk, sk in addresses:
            ranges.setdefault((pk, sk[:2]), []).append(sk)  # Lasting entries are kept apart from the others.
        stored: set[Address] = set()
        for (pk, _), wanted in ranges.items():
            stored.update(item.address for item in self.table.read(pk, min(wanted), end=max(wanted)))
        return [entry for entry, address in zip(entries, addresses, strict=True) if address not in stored]

    def load(self, subject: Subject, since: datetime | None = None, most: int | None = None) -> Contents:
        """Its status, its findings, its lasting entries, and its other entries from `since` on."""
        items = self.table.read(str(subject), keys.WINDOWED + (stamp(since) if since else ""), most)
        return self._contents(items, complete=most is None or len(items) < most)

    def load_with_archive(self, subject: Subject) -> Contents:
        return self._contents(self.table.read(str(subject)), complete=True)

    def _contents(self, items: list[Item], complete: bool) -> Contents:
        status, revisions, entry_items, tally = None, {}, [], Tally()
        findings: dict[str, FindingRecord] = {}
        owners: tuple[Owner, ...] = ()
        for item in items:
            prefix, name = item.sk[:2], item.sk[2:]
            if item.sk == keys.STATUS:
                status = Stored(value_of(SubjectStatus, item), item.rev)
            elif item.sk == keys.TALLY:
                tally = value_of(Tally, item)
            elif prefix == keys.FINDING:
                revisions[name] = item.rev
                if not self._has_expired(item):
                    findings[name] = value_of(FindingRecord, item)
            elif prefix == keys.HOLDING:
                owners = value_of(Holding, item).owners + owners
            elif not self._has_expired(item):
                entry_items.append((item, value_of(cast(Any, Entry), item)))
        return Contents(status, findings, revisions, entry_items, complete, owners, tally)

    def archive(self, subject: Subject, contents: Contents, entries: Iterable[Entry], tally: Tally) -> Contents:
        """Move some of its entries out of the range that `load` reads, and return the contents without them.

        If this stops after the tally is saved, `drop_archived` finishes it. So no entry is counted twice.
        """
        leaving = {id(entry) for entry in entries}
        moved = [(item, entry) for item, entry in contents.entry_items if id(entry) in leaving]
        copies = (
            replace(item, sk=keys.ARCHIVED + item.sk[2:], expires=entry.time + RETENTION) for item, entry in moved
        )
        self.table.put(copy for copy in copies if not self._has_expired(copy))
        self.table.put([self.item(keys.tally_key(subject), tally)])
        return self._drop(contents._replace(tally=tally), [item for item, _ in moved])

    def drop_archived(self, subject: Subject, contents: Contents, entries: Sequence[Entry]) -> Contents:
        """Delete those of the entries that the archive has too, and return the contents without them."""
        if not (names := {keys.entry_name(entry) for entry in entries}):
            return contents
        archive = self.table.read(str(subject), keys.ARCHIVED + min(names), end=keys.ARCHIVED + max(names))
        repeated = names & {item.sk[2:] for item in archive}
        return self._drop(contents, [item for item, _ in contents.entry_items if item.sk[2:] in repeated])

    def _drop(self, contents: Contents, items: Sequence[Item]) -> Contents:
        self.table.delete((item.pk, item.sk) for item in items)
        dropped = {item.sk for item in items}
        return contents._replace(entry_items=[pair for pair in contents.entry_items if pair[0].sk not in dropped])

    def _has_expired(self, item: Item) -> bool:
        # DynamoDB takes days to remove an item that has expired.
        return not self.keeps_everything and item.expires is not None and item.expires <= self._clock.now()

    def journal(self, subject: Subject, since: datetime | None = None) -> Journal:
        return Journal(self.load(subject, since).entries)

    def set_expiry(self, items: Iterable[Item], expiring: bool) -> None:
        """Start or stop the time to live of items that are kept for as long as their resource exists."""
        expires = self._clock.now() + RETENTION if expiring else None
        self.table.put(replace(item, expires=expires) for item in items if bool(item.expires) != expiring)

    def statuses(self, place: Place) -> dict[Subject, SubjectStatus]:
        items = self.table.listed(keys.statuses_list(place))
        return {Subject.parse(item.pk): value_of(SubjectStatus, item) for item in items}

    def findings(self, prefix: str = "") -> list[FindingRecord]:
        items = self.table.listed(keys.FINDINGS, prefix)
        return [value_of(FindingRecord, item) for item in items if not self._has_expired(item)]

    def holdings(self, stack: str) -> dict[Subject, Holding]:
        return {
            Subject.parse(item.sk): value_of(Holding, item) for item in self.table.read(keys.stack_partition(stack))
        }

    # Batches, incidents, places and runs

    def notes(self, batch: Key[Batch]) -> list[Note]:
        """The batch's notes, oldest first."""
        items = [item for item in reversed(self.table.read(batch.pk, keys.NOTE)) if not self._has_expired(item)]
        return sorted((value_of(Note, item) for item in items), key=lambda note: note.posted)

    def pending(self, incident: Key[Incident], most: int) -> list[Pending]:
        return [value_of(Pending, item) for item in self.table.read(incident.pk, keys.PENDING, most)]

    def places(self) -> dict[Place, PlaceState]:
        return {Place(*item.sk.split("/")): value_of(PlaceState, item) for item in self.table.read(keys.PLACES)}

    def units(self, run: str) -> list[Job]:
        return [value_of(Job, item) for item in self.table.read(keys.run_key(run).pk, keys.UNIT)]

    def copy_to_digest(self, run: str, findings: Iterable[FindingRecord]) -> None:
        """Keep copies under the run, where they can be read consistently. The index of findings may lag."""
        pk, expires = keys.run_key(run).pk, self._clock.now() + RETENTION
        self.table.put(
            Item(pk, keys.FINDING + record.id, to_text(encode(record)), expires=expires) for record in findings
        )

    def findings_for_digest(self, run: str, prefix: str) -> list[FindingRecord]:
        items = self.table.read(keys.run_key(run).pk, keys.FINDING)
        found = [value_of(FindingRecord, item) for item in items if item.sk.startswith(keys.FINDING)]
        found += self.findings(prefix)
        found.sort(key=lambda record: record.reported.last_changed)
        return list({record.id: record for record in found}.values())  # the newest of each
