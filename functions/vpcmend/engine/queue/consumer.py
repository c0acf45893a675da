"""A batch of queue messages: EventBridge's events, and vpcmend's own wake-ups."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from vpcmend.blueprint.parts import Metric
from vpcmend.engine.context import Deployed, log, reason
from vpcmend.engine.ingest import changes_in, journal_entries
from vpcmend.engine.networks.marks import marks_for
from vpcmend.engine.reconcile.live_places import note_events
from vpcmend.engine.reconcile.reconciler import Outcome, Reconciler
from vpcmend.engine.schedule import Wakeup
from vpcmend.engine.store.items import Failure
from vpcmend.engine.store.keys import (
    STATUS,
    failure_key,
)
from vpcmend.model.change import Change
from vpcmend.model.errors import VpcmendError
from vpcmend.model.scope import Scope
from vpcmend.model.subject import Place, Subject
from vpcmend.model.table import Address
from vpcmend.trail import open_envelope


@dataclass
class Work:
    """What one message asks for."""

    changes: list[Change] = field(default_factory=list)  # to journal. A tag in one may still hold a pre-shared key.
    subjects: set[Subject] = field(default_factory=set)
    if_due: set[Subject] = field(default_factory=set)
    echoes: set[Subject] = field(default_factory=set)  # those of a call that vpcmend itself made
    others: list[Address] = field(default_factory=list)  # items that may be due and are not subjects
    hops: int = 0


def handle(ctx: Deployed, bodies: Mapping[str, str]) -> dict[str, Exception]:
    """Work through a batch of message bodies, by message id, and return the errors of those that failed."""
    scope = ctx.scope()
    failed: dict[str, Exception] = {}
    works: dict[str, Work] = {}
    for message, body in bodies.items():
        try:
            works[message] = _read(ctx, scope, body)
        except Exception as error:  # noqa: BLE001 - it fails alone
            failed[message] = error

    failed |= _journal(ctx, works)
    works = {message: work for message, work in works.items() if message not in failed}
    outcome = _reconcile(ctx, scope, list(works.values()))
    for message, work in works.items():
        try:
            # A subject that failed has a due time, so its message has done its job and must not come back as well.
            if lost := (work.subjects | work.if_due | work.echoes) & outcome.lost.keys():
                raise outcome.lost[lost.pop()]
            for address in work.others:
                from vpcmend.engine.queue.other_work import work_on  # kept out of an event's cold start

                work_on(ctx, scope, address, work.hops)
        except Exception as error:  # noqa: BLE001
            failed[message] = error
        else:
            if work.changes:
                ctx.measure(Metric.EVENT_TO_VERDICT, max(0.0, (ctx.now() - work.changes[0].time).total_seconds()))
    _record_failures(ctx, failed)
    return failed


def _journal(ctx: Deployed, works: Mapping[str, Work]) -> dict[str, Exception]:
    """Append the whole batch's entries in one write. If that fails, find out whose are at fault."""
    try:
        entries = journal_entries(ctx, [change for work in works.values() for change in work.changes])
        ctx.store.append(entries, also=marks_for(ctx, (change for _, change in entries)))
    except Exception as error:  # noqa: BLE001
        writers = {message: work for message, work in works.items() if work.changes}
        if len(writers) == 1:
            return dict.fromkeys(writers, error)
        log.warning("journaling each message alone, since the batch's write failed: %s", reason(error))
        failed: dict[str, Exception] = {}
        for message, work in writers.items():
            failed |= _journal(ctx, {message: work})
        return failed
    return {}


def _reconcile(ctx: Deployed, scope: Scope, works: list[Work]) -> Outcome:
    arrived: dict[Place, list[Change]] = {}
    for work in works:
        for change in work.changes:
            arrived.setdefault(change.place, []).append(change)
    places = {place: note_events(ctx, place, changes) for place, changes in arrived.items()}
    hops = max((work.hops for work in works), default=0)
    return Reconciler(ctx, scope, hops=hops, places=places).run(
        subjects=sorted({subject for work in works for subject in work.subjects}),
        if_due=sorted({subject for work in works for subject in work.if_due}),
        echoes=sorted({subject for work in works for subject in work.echoes}),
    )


def _read(ctx: Deployed, scope: Scope, body: str) -> Work:
    try:
        message = json.loads(body)
    except (ValueError, RecursionError):
        raise VpcmendError("the message is not JSON") from None
    if not isinstance(message, dict):
        raise VpcmendError("the message is not a JSON object")
    if "vpcmend" in message:
        wakeup = Wakeup.from_json(message)
        return Work(
            if_due={Subject.parse(pk) for pk, sk in wakeup.items if sk == STATUS},
            others=[(pk, sk) for pk, sk in wakeup.items if sk != STATUS],
            hops=wakeup.hops,
        )

    record = open_envelope(message)
    place = Place(record["recipientAccountId"], record["awsRegion"])
    if not scope.watches(place):  # if it is about to join, its baseline will read this from history
        log.info("passed over an event from %s, which is outside the scope", place)
        return Work()
    changes, named = changes_in(ctx, record)
    work = Work(subjects=set(named))
    for change in changes:
        if change.ok and ctx.identity.made(change):
            work.echoes.update(ctx.watch.subjects(change))
        else:
            work.subjects.update(ctx.watch.subjects(change))
    if work.subjects or work.echoes:
        work.changes = changes
    return work


def _record_failures(ctx: Deployed, failed: Mapping[str, Exception]) -> None:
    for message, error in failed.items():
        log.error("message %s failed: %s", message, reason(error))
        ctx.measure(Metric.FAILED_MESSAGES, 1)
    try:
        ctx.store.table.put(
            ctx.store.item(failure_key(message), Failure(ctx.now(), reason(error))) for message, error in failed.items()
        )
    except Exception as error:  # noqa: BLE001 - the messages that worked must not fail with it
        log.error("the reasons could not be kept for redrive: %s", reason(error))
