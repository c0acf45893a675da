"""Reading a job's share of CloudTrail history into the journal, one page at a time."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from vpcmend.blueprint.parts import Metric
from vpcmend.blueprint.watch import is_read_from_its_start
from vpcmend.engine.context import Online, log
from vpcmend.engine.ingest import changes_in, journal_entries
from vpcmend.engine.store.items import Job, Lookup, SubjectStatus
from vpcmend.engine.store.keys import status_key
from vpcmend.engine.sweep import lookups
from vpcmend.model.change import TAG_CALLS, Change, rule_for
from vpcmend.model.errors import ExpiredTokenError, UnstorableError
from vpcmend.model.journal import MISSED_IN_A_ROW, Missed
from vpcmend.model.ports import LookupKey
from vpcmend.model.resource_types import BY_KIND
from vpcmend.model.subject import Subject

MAX_BY_ID = 200  # lookups by resource id, which are kept in the job's item
ON_ITS_WAY = timedelta(minutes=5)  # The event of a younger call may still come.


class Page(NamedTuple):
    job: Job  # moved on past the page
    subjects: set[Subject]  # that the page had entries for


def begin(ctx: Online, job: Job) -> Job:
    """Plan the job's lookups, unless an earlier invocation has."""
    if job.lookups is not None:
        return job
    until = job.until or ctx.now()
    first = lookups.all_writes(job.since, until)
    if job.since >= job.started:
        plan = []
    elif job.calls_read:  # Release 0.1.0 read one call at a time, and a job that it began has finished some of them.
        plan = lookups.by_name(first, sorted(set(ctx.watch.calls) - set(job.calls_read)))
    else:
        plan = [first]
    return replace(job, until=until, lookups=tuple(plan), history_deadline=ctx.now() + job.policy.history_time)


def is_spent(job: Job, now: datetime) -> bool:
    """Whether the job has used up its lookups or its time for history. A `scan` has no such limit."""
    if job.lookups_left is None:
        return False
    return job.lookups_left <= 0 or (job.history_deadline is not None and now >= job.history_deadline)


def cut_short(ctx: Online, job: Job) -> Job:
    """Set aside what is left, for the backlog.

    If that includes tag calls, the job first asks for the resources whose tags matter most, by id. AWS doesn't document
    which calls such a lookup finds, so it only brings answers sooner: the backlog still reads every tag call.
    """
    left = [lookup for lookup in job.lookups or () if lookup.by is not LookupKey.RESOURCE_NAME]
    unread = tuple(named for lookup in left for named in lookups.by_name(lookup, ctx.watch.calls))
    job = replace(job, lookups=(), unread=job.unread + unread)
    tags_from = [lookup.read_back_to for lookup in unread if lookup.value in TAG_CALLS]
    if not (tags_from and job.policy.whole_journal):
        return job
    allowance = min(job.policy.lookups, job.lookups_made) // 2
    resources = _open_to_takeover(ctx, job)[:allowance]
    by_id = [Lookup(LookupKey.RESOURCE_NAME, resource, job.since, max(tags_from)) for resource in resources]
    deadline = ctx.now() + job.policy.history_time / 2
    return replace(job, lookups=tuple(by_id[:MAX_BY_ID]), lookups_left=allowance, history_deadline=deadline)


def _open_to_takeover(ctx: Online, job: Job) -> list[str]:
    """The resources that can be taken over. Those that history has shown calls for come first."""
    if job.resources or not job.lookups_made:
        return list(job.resources)
    kinds = [
        kind for subjects, kind in BY_KIND.items() if subjects in ctx.watch.listens and is_read_from_its_start(subjects)
    ]
    found = [resource.id for kind in kinds for resource in ctx.ec2.describe(job.place, kind) if not resource.deleted]
    active = {subject.key for subject, status in ctx.store.statuses(job.place).items() if status.awaits_job}
    return sorted(found, key=lambda resource: (resource not in active, resource))


def read_page(ctx: Online, job: Job, marked: Iterable[Subject]) -> Page:
    """Read a page of the lookup that has had the fewest. `marked` are subjects already known to await the job."""
    assert job.lookups
    lookup = min(job.lookups, key=lambda lookup: lookup.pages)
    others = tuple(other for other in job.lookups if other is not lookup)
    left = job.lookups_left - 1 if job.lookups_left else job.lookups_left
    try:
        records, token = ctx.history.page(job.place, lookup.value, lookup.since, lookup.until, lookup.token, lookup.by)
    except ExpiredTokenError:
        return Page(replace(job, lookups=(*others, lookups.restart(lookup)), lookups_left=left), set())

    calls = ctx.watch.calls
    watched = [
        record
        for record in records
        if record.get("eventSource") == "ec2.amazonaws.com" and record.get("eventName") in calls
    ]
    subjects = _journal(ctx, job, watched, {*marked})
    oldest = datetime.fromisoformat(records[-1]["eventTime"]) if records else None
    job = replace(
        job,
        lookups=(*others, *lookups.after_page(lookup, oldest, token, calls)),
        lookups_left=left,
        lookups_made=job.lookups_made + 1,
        records=job.records + len(watched),
    )
    return Page(job, subjects)


def _journal(ctx: Online, job: Job, records: Iterable[Mapping[str, Any]], marked: set[Subject]) -> set[Subject]:
    """Journal the records that the job covers, and return their subjects."""
    read = [changes_in(ctx, record) for record in records]
    entries = [
        (subject, change)
        for subject, change in journal_entries(ctx, [change for changes, _ in read for change in changes])
        if subject.place == job.place and (not job.resources or {change.resource, subject.key} & {*job.resources})
    ]
    if job.policy.expects_known_records:
        entries = ctx.store.not_yet_journaled(entries)
        ctx.store.append(
            (job.place.account_subject, missed) for missed in _missed_calls(ctx, [change for _, change in entries])
        )
    unreadable = {subject for _, named in read for subject in named if subject.place == job.place}
    subjects = {subject for subject, _ in entries} | unreadable
    subjects.discard(job.place.routing)
    # Marked first, because a later sweep takes an entry that is in the journal to have been reconciled.
    for subject in sorted(subjects - marked):
        ctx.store.update(status_key(subject), _awaiting)
    _append(ctx, entries)
    return subjects


def _missed_calls(ctx: Online, changes: list[Change]) -> Iterator[Missed]:
    """Enough of the newest calls that had not arrived, for `deployment-health` to tell whether a rule is broken."""
    by_rule: dict[str, dict[str, Missed]] = {}
    for change in sorted(changes, key=lambda change: change.time):
        if ctx.now() - change.time >= ON_ITS_WAY:
            by_event = by_rule.setdefault(rule_for(change.call), {})
            by_event[change.event_id] = Missed(change.time, change.call, change.event_id)
    for missed in by_rule.values():
        yield from list(missed.values())[-MISSED_IN_A_ROW:]


def _append(ctx: Online, entries: list[tuple[Subject, Change]]) -> None:
    """Save the entries. One that can't be stored raises an alarm and is left out, or every sweep would stop at it."""
    try:
        ctx.store.append(entries)
    except UnstorableError as error:
        if len(entries) > 1:
            for entry in entries:
                _append(ctx, [entry])
            return
        log.error("a record can't be stored: %s", error, extra={"event_id": entries[0][1].event_id})
        ctx.measure(Metric.UNREADABLE_RECORDS, 1)


def _awaiting(status: SubjectStatus | None) -> SubjectStatus | None:
    if status and status.awaits_job:
        return None
    return replace(status or SubjectStatus(), awaits_job=True)
