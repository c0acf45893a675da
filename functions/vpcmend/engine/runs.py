"""A baseline or a backfill across places: starting its jobs, its progress, and the digest that ends it."""

import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from vpcmend.blueprint.parts import LEASE
from vpcmend.blueprint.watch import RETENTION
from vpcmend.engine.publishing import deliver
from vpcmend.engine.records import Job, Run
from vpcmend.engine.runtime import Runtime
from vpcmend.engine.store import run_key, unit_key
from vpcmend.engine.waiting import hasten, held
from vpcmend.model.finding import Severity, Status, worst_first
from vpcmend.model.notice import Digest
from vpcmend.model.subject import Place
from vpcmend.model.text import stamp

DEADLINE = timedelta(hours=24)
SPACING = timedelta(seconds=2)  # between the starts of two places' jobs
INDEX_LAG = timedelta(seconds=2)  # the digest reads an index, which trails the last job's writes
POLL = timedelta(minutes=1)
LISTED_IN_A_DIGEST = 25


def start_run(
    rt: Runtime,
    kind: str,
    places: Sequence[Place],
    *,
    history: timedelta = RETENTION,
    fix: bool = False,
    resources: Sequence[str] = (),
    named: Sequence[str] = (),
    run_id: str = "",
) -> Run:
    now = rt.now()
    run_id = run_id or f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
    deadline = now + DEADLINE + len(places) * SPACING
    run = Run(id=run_id, kind=kind, started=now, deadline=deadline, units=len(places), resources=tuple(resources))
    if not rt.store.swap(run_key(run_id), None, run, now + POLL):
        run = rt.store.value(run_key(run_id)) or run  # a tick that died had begun it
    begun = {job.place for job in rt.store.units(run_id)}
    items = [
        rt.store.item(
            unit_key(run_id, place),
            Job(
                id=run_id,
                place=place,
                kind=kind,
                started=run.started,
                since=run.started - history,
                deadline=run.deadline,
                fix=fix,
                resources=run.resources,
                named=tuple(named),
            ),
            now + position * SPACING,
        )
        for position, place in enumerate(places)
        if place not in begun
    ]
    rt.store.table.put(items)
    hasten(rt, (((item.pk, item.sk), item.due) for item in items if item.due), hops=0)
    return run


def nudge_run(rt: Runtime, run_id: str, hops: int) -> None:
    """A job has ended. A large run is left to its own due time, since each check reads every job."""
    key = run_key(run_id)
    if (run := rt.store.value(key)) and run.units <= 20:
        hasten(rt, [((key.pk, key.sk), rt.now() + INDEX_LAG)], hops)


def conclude(rt: Runtime, run_id: str) -> None:
    """Send the digest, once every job has ended or the deadline has passed."""
    key, now = run_key(run_id), rt.now()
    stored = rt.store.get(key)
    if not stored or held(stored.value.lease, now) or (stored.value.finished and not stored.value.owed):
        return
    run, jobs = stored.value, rt.store.units(run_id)
    ended = len(jobs) == run.units and all(job.finished and job.finished + INDEX_LAG <= now for job in jobs)
    if not ended and now < run.deadline + POLL:
        rt.store.swap(key, stored, run, now + POLL)
        return

    digest = _digest(rt, run, jobs, run.finished or now)
    if not run.finished:
        result = {"severity": digest.severity.value, "open": digest.open, "fixed": digest.fixed, "past": digest.past}
        run = replace(run, finished=now, result=result, owed=tuple(c for c in rt.channels if not c.mirrors))
    if not rt.store.swap(key, stored, replace(run, lease=now + LEASE), now + LEASE):
        return
    assert rt.outlets
    # Mail subscribers take a while to confirm after a first deploy, and SNS keeps nothing for them.
    if run.kind != "baseline" or any(confirmed for _, confirmed in rt.outlets.subscriptions()):
        run = replace(run, owed=tuple(channel for channel in run.owed if not deliver(rt, channel, digest)))
    again = now + (POLL if now - digest.finished < timedelta(hours=1) else 10 * POLL) if run.owed else None
    rt.store.update(key, lambda _: replace(run, lease=None), lambda _: again)


def _digest(rt: Runtime, run: Run, jobs: list[Job], finished: datetime) -> Digest:
    places = {job.place for job in jobs}
    findings = [
        tracked.finding
        for tracked in rt.store.findings_for_digest(run.id, f"{jobs[0].place}/" if len(jobs) == 1 else "")
        if tracked.subject.place in places and (not run.resources or tracked.reported.resource in run.resources)
    ]
    standing = sorted((finding for finding in findings if finding.status is Status.OPEN), key=worst_first)
    changed = Counter(finding.status for finding in findings if finding.last_changed >= run.started)
    return Digest(
        run=run.id,
        kind=run.kind,
        started=run.started,
        finished=finished,
        accounts=tuple(sorted({place.account for place in places})),
        regions=tuple(sorted({place.region for place in places})),
        severity=standing[0].severity if standing else Severity.INFO,
        open=dict(Counter(finding.severity.value for finding in standing)),
        fixed=changed[Status.FIXED],
        past=changed[Status.RESOLVED],
        incomplete=_incomplete(jobs, over=True),
        findings=tuple(standing[:LISTED_IN_A_DIGEST]),
    )


def _incomplete(jobs: list[Job], over: bool) -> dict[str, str]:
    return {
        str(job.place): "; ".join(sorted(set(job.problems.values()))) or "it ran past its deadline"
        for job in sorted(jobs, key=lambda job: job.place)
        if job.problems or (over and not job.finished)
    }


def progress(rt: Runtime, run: Run) -> dict[str, Any]:
    jobs = rt.store.units(run.id)
    return {
        "run": run.id,
        "status": "done" if run.finished else "running",
        "started": stamp(run.started),
        "deadline": stamp(run.deadline),
        "units": run.units,
        "units_done": sum(job.finished is not None for job in jobs),
        "records": sum(job.records for job in jobs),
        "subjects": sum(job.looked for job in jobs),
        "incomplete": _incomplete(jobs, over=run.finished is not None),
        "result": dict(run.result) or None,
    }
