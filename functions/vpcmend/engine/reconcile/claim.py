"""Taking a subject's lease, and handing the subject back with its new status."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from enum import Enum
from typing import NamedTuple

from vpcmend.engine.context import Context, Deployed, reason
from vpcmend.engine.reconcile.compact import compact
from vpcmend.engine.reconcile.state import ReconcileState
from vpcmend.engine.schedule import is_due, mark_due
from vpcmend.engine.store.compaction import MAX_ENTRIES
from vpcmend.engine.store.finding_writer import FindingWriter
from vpcmend.engine.store.items import Job, PlaceState, SubjectStatus
from vpcmend.engine.store.keys import status_key
from vpcmend.engine.store.lease import Lease, is_held
from vpcmend.engine.store.repository import Contents
from vpcmend.engine.store.single_items import Stored
from vpcmend.engine.work_failures import report_work_failures
from vpcmend.model.durations import backoff
from vpcmend.model.finding import Status
from vpcmend.model.fix import Stage
from vpcmend.model.journal import Action, Journal
from vpcmend.model.subject import Kind, Subject
from vpcmend.model.table import Item

MAX_READ = 2 * MAX_ENTRIES  # items of one subject. A longer journal is compacted in parts before anything is judged.
LONGEST_PAUSE = timedelta(hours=1)
LASTING_FAILURES = 6  # in a row, which takes six minutes
# A worker that dies may have been killed by any subject in its batch, so each is then tried alone, twice.
DEATHS_TO_QUARANTINE = 3
FIRST_QUARANTINE = timedelta(minutes=5)

PlaceReader = Callable[[Subject], PlaceState | None]


class Claim(NamedTuple):
    """A subject as it was loaded, with the means to write it."""

    state: ReconcileState
    lease: Lease[SubjectStatus]
    writer: FindingWriter
    lasting: list[Item]  # the entries that are kept for as long as the resource exists


class Suspect(NamedTuple):
    """A worker died while it held this subject, so it must not share a batch."""

    deaths: int


class Polled(NamedTuple):
    """The subject needs a reconcile only if its resource has changed."""

    status: Stored[SubjectStatus]


class Trigger(Enum):
    """Why a subject is in a batch, which decides whether it needs a reconcile."""

    NEWS = "an event or a job asks for it"
    WAKEUP = "it may be due"
    ECHO = "the record of vpcmend's own call has arrived"


class Skipped(Enum):
    NOT_NOW = "it needs no reconcile, or another worker has it"
    COMPACTING = "its journal is too long to judge yet, and it is due again at once"


def claim(
    ctx: Context, subject: Subject, read_place: PlaceReader, job: Job | None, trigger: Trigger, alone: bool
) -> Claim | Suspect | Polled | Skipped:
    """Load the subject and take its lease, or say why it can't be reconciled in this batch."""
    now, key = ctx.now(), status_key(subject)
    since = None if job and job.policy.whole_journal else now - ctx.watch.windows[subject.kind]
    contents = ctx.store.load(subject, since, most=MAX_READ if isinstance(ctx, Deployed) else None)
    status = contents.status.value if contents.status else SubjectStatus()
    if not _needs_reconcile(trigger, contents):
        if not is_due(status.due_at, now):
            return Skipped.NOT_NOW
        if contents.status and not is_due(replace(status, poll=None).due_at, now):
            return Polled(contents.status)
    if is_held(status.lease, now) or is_held(status.not_before, now):
        mark_due(ctx, subject)
        return Skipped.NOT_NOW

    status = replace(status, due=None, poll=None, wake_requested=False, not_before=None)
    just_died = status.lease is not None  # A lease runs out only if its holder has died.
    if just_died:
        status = replace(status, deaths=status.deaths + 1)
    if status.deaths and not alone:
        return Suspect(status.deaths)
    if just_died and status.deaths >= DEATHS_TO_QUARANTINE:
        _quarantine(ctx, subject, contents, status)
        return Skipped.NOT_NOW
    place = read_place(subject)  # not before now, since a subject that is passed over has no use for it
    if not (lease := Lease.acquire(ctx.store, key, contents.status, status, now)):
        mark_due(ctx, subject)
        return Skipped.NOT_NOW

    try:
        if not (compacted := _compact(ctx, subject, since, contents)):
            lease.release(replace(status, due=ctx.now(), deaths=0))
            return Skipped.COMPACTING
        journaled = {entry.key for entry in compacted.entries}
        requests = [request for request in status.requests if request.key not in journaled]
        ctx.store.append((subject, request) for request in requests)
    except Exception:
        # Otherwise the subject would wait for the lease to run out, and this error would count as a worker's death.
        lease.release(replace(status, due=ctx.now()))
        raise
    state = ReconcileState(
        subject=subject,
        place=place,
        job=job,
        status=lease.value,
        journal=Journal([*compacted.entries, *requests]),
        since=since,
        findings=compacted.findings,
        owners=compacted.owners,
        tally=compacted.tally,
    )
    return Claim(state, lease, FindingWriter(ctx.store, compacted), compacted.lasting)


def _needs_reconcile(trigger: Trigger, contents: Contents) -> bool:
    """Whether a subject that is not due has to be reconciled all the same."""
    if trigger is not Trigger.ECHO:
        return trigger is Trigger.NEWS
    # The call is no news if it was read back, unless it may have ended a finding that is still open.
    records = contents.findings.values()
    fixes = [record.fix for record in records if record.fix]
    if not fixes or any(record.reported.status in (Status.OPEN, Status.MUTED) for record in records):
        return True
    return any(fix.write.stage is not Stage.CONFIRMED or fix.undo for fix in fixes)


def _compact(ctx: Context, subject: Subject, since: datetime | None, contents: Contents) -> Contents | None:
    """The contents without the entries that were archived. None if there is more of the journal to go through."""
    remaining = compact(ctx, subject, contents) if isinstance(ctx, Deployed) else contents
    if contents.complete:
        return remaining
    if len(remaining.entry_items) < len(contents.entry_items):
        return None
    return ctx.store.load(subject, since)  # Nothing could be archived, so it is the findings that are so many.


def _quarantine(ctx: Context, subject: Subject, contents: Contents, status: SubjectStatus) -> None:
    pause = backoff(status.deaths - DEATHS_TO_QUARANTINE, first=FIRST_QUARANTINE, longest=LONGEST_PAUSE)
    held_back = replace(status, lease=None, due=ctx.now(), not_before=ctx.now() + pause, dormant=False)
    if ctx.store.swap(status_key(subject), contents.status, held_back):
        _report(ctx, subject, f"the function timed out or crashed on it {status.deaths} times in a row")


def _report(ctx: Context, subject: Subject, error: str) -> None:
    if subject.kind is not Kind.ACCOUNT:  # Reports go to the account's subject, which would only wake itself.
        report_work_failures(ctx, subject.place, {f"checking {subject.key}": error})


def release(ctx: Context, claimed: Claim, state: ReconcileState) -> datetime | None:
    """End a reconcile that worked. Returns when the subject is next due."""
    status, job, due = state.status, state.job, state.followup.requeue_at
    exists = bool(status.queries or status.states) and not status.gone
    unfinished = any(
        record.outbox or record.reported.status in (Status.OPEN, Status.MUTED) for record in state.findings.values()
    )
    dormant = not (exists or unfinished or due)
    ctx.store.set_expiry(claimed.lasting, expiring=dormant)
    if dormant or status.dormant:
        claimed.writer.set_expiry(dormant)
    if status.failures >= LASTING_FAILURES or status.deaths >= DEATHS_TO_QUARANTINE:
        _report(ctx, state.subject, "")
    return claimed.lease.release(
        replace(
            status,
            due=due,
            poll=state.followup.poll,
            dormant=dormant,
            failures=0,
            deaths=0,
            awaits_job=state.followup.needs_sweep or (status.awaits_job and not job),
            last_job=job.id if job else status.last_job,
            requests=(),
            last_action=max([status.last_action, *(action.serial for action in state.journal.of(Action))]),
        ),
        along=claimed.writer.deferred,
    )


def requeue_after_failure(
    ctx: Context, subject: Subject, error: Exception, claimed: Claim | None, status: SubjectStatus | None
) -> datetime | None:
    """Make the subject due after a pause that triples with each failure. Without a claim, that is what failed."""

    def failed(status: SubjectStatus | None) -> SubjectStatus:
        status = status or SubjectStatus()
        pause = backoff(status.failures, first=timedelta(seconds=3), longest=LONGEST_PAUSE, factor=3)
        return replace(status, due=ctx.now() + pause, failures=status.failures + 1, fingerprint="", dormant=False)

    if claimed:
        status = failed(status)
        due = claimed.lease.release(status, along=claimed.writer.deferred)
    else:
        stored = ctx.store.update(status_key(subject), failed)
        assert stored
        due, status = stored.value.due_at, stored.value
    # With no due time nothing was saved, so no later reconcile would know to end the report.
    if due and status.failures >= LASTING_FAILURES:
        _report(ctx, subject, reason(error))
    return due
