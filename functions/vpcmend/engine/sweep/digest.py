"""The digest that ends a baseline or a backfill."""

from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache

from vpcmend.blueprint.parts import Metric
from vpcmend.engine.context import Connected, Deployed, log, reason
from vpcmend.engine.networks.rounds import compare_networks
from vpcmend.engine.notify.channels import deliver
from vpcmend.engine.notify.pace import take_turn
from vpcmend.engine.store.items import Job, Run
from vpcmend.engine.store.keys import run_key
from vpcmend.engine.store.lease import Lease, is_held
from vpcmend.engine.sweep.runs import INDEX_LAG, POLL, TICKS_RUN, incomplete_places
from vpcmend.model.finding import Finding, Severity, Status, worst_first
from vpcmend.model.notice import Digest, Outlet
from vpcmend.model.scope import Scope

SLOWEST_POLL = timedelta(hours=1)
LONGEST_WAIT = timedelta(days=30)  # for a topic's first subscriber. Many deployments never use the one for programs.
STARTED_WITHIN = timedelta(minutes=3)  # longer than any function that starts a run may last
LISTED_IN_A_DIGEST = 25


def conclude(ctx: Deployed, scope: Scope, run_id: str) -> None:
    """Send the digest, once every job has ended or the deadline has passed."""
    key, now = run_key(run_id), ctx.now()
    stored = ctx.store.get(key)
    if not stored or is_held(stored.value.lease, now) or (stored.value.finished and not stored.value.due_at):
        return
    run, jobs = stored.value, ctx.store.units(run_id)
    # A start that failed halfway leaves fewer jobs. Only the tick, which names its baselines, adds the rest later.
    all_begun = len(jobs) == run.units or (not run.id.startswith(TICKS_RUN) and now - run.started > STARTED_WITHIN)
    ended = all_begun and all(job.finished and job.finished + INDEX_LAG <= now for job in jobs)
    if ended and not run.finished and now < run.deadline and jobs and not run.resources:
        ended = compare_networks(ctx, scope, jobs=jobs)  # Only now has each place its inventory.
        now = ctx.now()
    if not ended and now < run.deadline + POLL:
        ctx.store.swap(key, stored, replace(run, lease=None, due=now + POLL))
        return

    findings = cache(lambda: _findings(ctx, run, jobs))  # A poll for subscribers needs none of them.
    if not run.finished:
        digest = _digest(run, jobs, findings(), now)
        result = {"severity": digest.severity.value, "open": digest.open, "fixed": digest.fixed, "past": digest.past}
        topics = _topics(ctx, findings()) if jobs else []  # With no jobs, the run has looked nowhere.
        run = replace(run, finished=now, result=result, outbox=tuple(topic.value for topic in topics))
    if not (lease := Lease.acquire(ctx.store, key, stored, run, now)):
        return
    assert run.finished
    waited = now - run.finished
    owed = [channel for channel in ctx.channels if channel.value in run.outbox]
    ready = [channel for channel in owed if not run.kind.policy.waits_for_subscriber or _has_subscriber(ctx, channel)]
    if waited > LONGEST_WAIT and owed != ready:
        log.info("nobody has subscribed for the digest of %s, so it is kept no longer for them", run.id)
        owed = list(ready)
    if ready and take_turn(ctx, folded=True):
        for channel in ready:
            if deliver(ctx, channel, _digest(run, jobs, _findings_for(ctx, channel, findings()), run.finished)):
                owed.remove(channel)
    again = now + min(max(POLL, waited / 10), SLOWEST_POLL) if owed else None
    lease.release(replace(run, outbox=tuple(channel.value for channel in owed), due=again))


def _topics(ctx: Connected, findings: list[Finding]) -> list[Outlet]:
    """The topics that get the digest. A route's topic gets it only if it has findings of its own."""
    topics = [channel for channel in ctx.channels if not channel.mirrors]
    return [topic for topic in topics if not topic.route or _findings_for(ctx, topic, findings)]


def _has_subscriber(ctx: Connected, topic: Outlet) -> bool:
    """Whether anyone would get a message. An error raises the alarm and counts as no, so other topics go ahead."""
    try:
        return any(confirmed for _, confirmed in ctx.outlets.subscriptions(topic))
    except Exception as error:  # noqa: BLE001
        log.error("publishing to %s failed, and will be tried again: %s", topic.value, reason(error))
        ctx.measure(Metric.PUBLISH_FAILURES, 1)
        return False


def _findings(ctx: Connected, run: Run, jobs: list[Job]) -> list[Finding]:
    places = {job.place: job for job in jobs}
    return [
        record.finding
        for record in ctx.store.findings_for_digest(run.id, f"{jobs[0].place}/" if len(jobs) == 1 else "")
        if (job := places.get(record.subject.place)) and job.digest_covers(record.reported) and not record.drill
    ]


def _findings_for(ctx: Connected, topic: Outlet, findings: list[Finding]) -> list[Finding]:
    """The findings for one topic's digest. A route's has only its own open ones."""
    if not topic.route:
        return findings
    route = ctx.config.notify.named_routes[topic.route]
    return [finding for finding in findings if finding.status is Status.OPEN and route.matches(finding)]


def _digest(run: Run, jobs: list[Job], findings: list[Finding], finished: datetime) -> Digest:
    places = [job.place for job in jobs]
    standing = sorted((finding for finding in findings if finding.status is Status.OPEN), key=worst_first)
    changed = Counter(finding.status for finding in findings if finding.last_changed >= run.started)
    return Digest(
        run=run.id,
        kind=run.kind.value,
        started=run.started,
        finished=finished,
        accounts=tuple(sorted({place.account for place in places})),
        regions=tuple(sorted({place.region for place in places})),
        severity=standing[0].severity if standing else Severity.INFO,
        open=dict(Counter(finding.severity.value for finding in standing)),
        fixed=changed[Status.FIXED],
        past=changed[Status.RESOLVED],
        incomplete=incomplete_places(jobs, over=True),
        findings=tuple(standing[:LISTED_IN_A_DIGEST]),
    )
