"""Saving one subject's findings, under that subject's lease."""

from collections.abc import Iterable, Sequence
from typing import Any

from vpcmend.engine.store.finding_record import FindingRecord
from vpcmend.engine.store.keys import finding_key
from vpcmend.engine.store.repository import Contents, Store
from vpcmend.engine.store.single_items import Swap
from vpcmend.model.errors import VpcmendError
from vpcmend.model.table import Address, Item

MAX_DEFERRED = 4  # A transaction is billed twice over, so it pays only while it is small.


class FindingWriter:
    """It remembers what the table holds, so that only changes are written.

    A write can be deferred, to share a transaction with the next conditional one: an intent, a turn to send, or
    the lease's release.
    """

    def __init__(self, store: Store, contents: Contents) -> None:
        self._store = store
        self._saved, self._revisions = dict(contents.findings), dict(contents.revisions)
        self._deferred: dict[Address, Item] = {}

    @property
    def deferred(self) -> list[Item]:
        return list(self._deferred.values())

    def defer(self, items: Iterable[Item]) -> None:
        self._deferred |= {item.address: item for item in items}
        if len(self._deferred) > MAX_DEFERRED:
            self.flush()

    def flush(self) -> None:
        """Write what is deferred."""
        self._store.table.put(self.deferred)
        self.forget_deferred()

    @staticmethod
    def flush_together(writers: Sequence["FindingWriter"]) -> None:
        """Write what is deferred for several subjects, in one call."""
        writers[0]._store.table.put([item for writer in writers for item in writer.deferred])
        for writer in writers:
            writer.forget_deferred()

    def forget_deferred(self) -> None:
        """Note that the deferred items have been written."""
        self._deferred.clear()

    def unsaved(self, records: Iterable[FindingRecord]) -> list[FindingRecord]:
        return [record for record in records if record != self._saved.get(record.id)]

    def save(self, records: Iterable[FindingRecord]) -> None:
        changed = [(record, self._item(record)) for record in self.unsaved(records)]
        self._store.table.put(item for _, item in changed)
        for record, item in changed:
            self._deferred.pop(item.address, None)
            self._saved[record.id], self._revisions[record.id] = record, item.rev

    def save_later(self, records: Iterable[FindingRecord]) -> None:
        """Save the records with the next conditional write or, if they are many, at once."""
        changed = self.unsaved(records)
        if len(changed) + len(self._deferred) > MAX_DEFERRED:
            self.save(changed)
            return
        for record in changed:
            item = self._item(record)
            self.defer([item])
            self._saved[record.id], self._revisions[record.id] = record, item.rev

    def save_intent(self, record: FindingRecord, guards: Sequence[Swap[Any]] = ()) -> bool:
        """Save the intent to make an edit. Returns False, with nothing saved, if one of the guards is out of date.

        It raises an error if someone else has written the finding since it was read. The lease should rule that out.
        The condition makes sure that no edit is made twice even if the lease fails.
        """
        key = finding_key(record.subject, record.id)
        result = self._store.transact([Swap(key, self._revisions.get(record.id), record), *guards], self.deferred)
        if key in result.conflicts:
            raise VpcmendError(f"another worker has written the finding {record.id}, so this one makes no edit")
        if result.conflicts:
            return False
        self.forget_deferred()
        self._saved[record.id], self._revisions[record.id] = record, result.written[key].rev
        return True

    def set_expiry(self, dormant: bool) -> None:
        """Findings start to expire when their subject goes dormant, and stop if it turns out to be there after all."""
        self.flush()
        items = [self._item(record) for record in self._saved.values()]
        if dormant:
            self._store.set_expiry(items, expiring=True)
        else:
            self._store.table.put(items)

    def _item(self, record: FindingRecord) -> Item:
        return self._store.item(finding_key(record.subject, record.id), record)
