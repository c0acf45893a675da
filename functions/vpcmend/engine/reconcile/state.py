"""The values that the stages of a reconcile take and return."""

from dataclasses import field, replace
from datetime import datetime
from typing import NamedTuple

from vpcmend.engine.store.finding_record import FindingRecord, Findings
from vpcmend.engine.store.items import Job, PlaceState, SubjectStatus
from vpcmend.model.frozen import frozen
from vpcmend.model.journal import Access, Entry, Journal
from vpcmend.model.owners import Owner
from vpcmend.model.resources import Resource
from vpcmend.model.subject import Subject
from vpcmend.model.tally import Tally
from vpcmend.model.verdict import Poll


class Followup(NamedTuple):
    """What a stage asks the reconciler to do afterwards. Combine two with `|`."""

    requeue_at: datetime | None = None
    wake: frozenset[Subject] = frozenset()
    refusals: tuple[Access, ...] = ()  # calls that AWS denied, for the `deployment-health` check
    needs_sweep: bool = False  # there is more history to read than a live worker has time for
    poll: Poll | None = None

    def __or__(self, other: "Followup") -> "Followup":
        times = [time for time in (self.requeue_at, other.requeue_at) if time]
        polls = [poll for poll in (self.poll, other.poll) if poll]
        return Followup(
            min(times, default=None),
            self.wake | other.wake,
            self.refusals + other.refusals,
            self.needs_sweep or other.needs_sweep,
            min(polls, key=lambda poll: poll.at, default=None),
        )


@frozen(kw_only=True)
class ReconcileState:
    """All that is known of one subject. A stage returns a new state, and never changes the one that it was given."""

    subject: Subject
    place: PlaceState | None  # None until its account and Region is watched, and always in `scan` and `replay`
    job: Job | None  # None for a live event or a due time
    status: SubjectStatus
    journal: Journal
    since: datetime | None  # where the journal's window starts; None if the whole journal was read
    findings: Findings
    present: Resource | None = None  # what Describe showed just now
    owners: tuple[Owner, ...] = ()  # those imported and, once the resource has been described, CloudFormation's
    tally: Tally = field(default_factory=Tally)
    to_read_back: tuple[str, ...] = ()  # the findings whose fixes have just been made
    followup: Followup = field(default_factory=Followup)

    def with_entries(self, *entries: Entry) -> "ReconcileState":
        return replace(self, journal=Journal([*self.journal.entries, *entries]))

    def with_finding(self, record: FindingRecord) -> "ReconcileState":
        return replace(self, findings={**self.findings, record.id: record})

    def asking_for(self, followup: Followup) -> "ReconcileState":
        return replace(self, followup=self.followup | followup)

    def requeued_at(self, time: datetime | None) -> "ReconcileState":
        return self.asking_for(Followup(time))
