"""One subject, held under its lease."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from vpcmend.blueprint.parts import LEASE
from vpcmend.blueprint.watch import RETENTION
from vpcmend.engine.records import Head, Job, PlaceState, Tracked
from vpcmend.engine.runtime import Runtime
from vpcmend.engine.store import Stored, head_key
from vpcmend.engine.waiting import held, poke
from vpcmend.model.journal import Entry, Journal, Sighting
from vpcmend.model.resources import Resource
from vpcmend.model.subject import Subject
from vpcmend.model.table import Item


@dataclass
class Dossier:
    subject: Subject
    stored: Stored[Head]
    head: Head
    since: datetime | None
    journal: Journal
    saved: dict[str, Tracked]  # as in the table
    tracked: dict[str, Tracked]
    lasting: list[Item]
    place: PlaceState | None = None
    present: Resource | None = None
    sighting: Sighting | None = None  # what this look saw change
    again: list[datetime] = field(default_factory=list)
    wake: set[Subject] = field(default_factory=set)

    def record(self, rt: Runtime, *entries: Entry) -> None:
        rt.store.append((self.subject, entry) for entry in entries)
        self.journal = Journal([*self.journal.entries, *entries])

    @property
    def unsaved(self) -> list[Tracked]:
        return [tracked for key, tracked in self.tracked.items() if tracked != self.saved.get(key)]

    def save(self, rt: Runtime) -> None:
        rt.store.save(self.unsaved)
        self.saved = dict(self.tracked)


def take(rt: Runtime, subject: Subject, job: Job | None, only_if_due: bool) -> Dossier | None:
    """None if it isn't due, or is busy. A busy subject is left with a due time."""
    now = rt.now()
    since = None if job and job.kind != "sweep" else now - rt.watch.windows[subject.kind]
    contents = rt.store.load(subject, since, expired_too=rt.ec2 is None)
    head = contents.head.value if contents.head else Head()
    if only_if_due and not (head.due and head.due <= now + timedelta(seconds=1)):
        return None
    # Due when the lease ends, so that the tick finds the subject if this worker dies.
    leased = replace(head, lease=now + LEASE, due=now + LEASE, poked=False)
    stored = None if held(head.lease, now) else rt.store.swap(head_key(subject), contents.head, leased)
    if not stored:
        poke(rt, subject)
        return None
    return Dossier(
        subject,
        stored,
        leased,
        since,
        Journal(contents.entries),
        dict(contents.tracked),
        contents.tracked,
        contents.lasting,
    )


def release(rt: Runtime, dossier: Dossier, head: Head, due: datetime | None) -> datetime | None:
    """Returns when the subject is next due."""
    key, mine = head_key(dossier.subject), replace(head, lease=None, due=due)
    if rt.store.swap(key, dossier.stored, mine):
        return due

    def merge(theirs: Head | None) -> Head | None:
        if not theirs or theirs.lease != dossier.stored.value.lease:
            return None  # the lease ran out, and another worker has taken over
        marked = mine.marked or (theirs.marked and not dossier.stored.value.marked)
        return replace(mine, marked=marked, due=rt.now() if theirs.poked else due)

    merged = rt.store.update(key, merge)
    return merged.value.due if merged else None


def set_expiry(rt: Runtime, dossier: Dossier) -> None:
    """What lasts for a resource's life starts to expire once it is gone, and stops if it turns out not to be."""
    expires = rt.now() + RETENTION if dossier.head.dormant else None
    rt.store.table.put(
        replace(item, expires=expires) for item in dossier.lasting if bool(item.expires) != bool(expires)
    )
    if dossier.head.dormant or dossier.stored.value.dormant:
        rt.store.save(dossier.tracked.values(), dossier.head.dormant)
