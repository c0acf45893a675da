"""A batch of queue messages: EventBridge's events, and vpcmend's own reminders."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from vpcmend.blueprint.parts import Metric
from vpcmend.engine.intake import changes_in, filings
from vpcmend.engine.look import Look
from vpcmend.engine.places import sweep, work_on_unit
from vpcmend.engine.records import Failure, Job
from vpcmend.engine.runs import conclude
from vpcmend.engine.runtime import Runtime, log, reason
from vpcmend.engine.store import HEAD, PLACES, RUN, Key, failure_key
from vpcmend.engine.waiting import Address, Due
from vpcmend.model.change import Change
from vpcmend.model.errors import VpcmendError
from vpcmend.model.scope import Scope
from vpcmend.model.subject import Place, Subject
from vpcmend.trail import open_envelope


@dataclass
class Work:
    entries: list[tuple[Subject, Change]] = field(default_factory=list)
    subjects: set[Subject] = field(default_factory=set)
    if_due: set[Subject] = field(default_factory=set)
    bulk: list[Address] = field(default_factory=list)
    hops: int = 0


def handle(rt: Runtime, bodies: Mapping[str, str]) -> dict[str, Exception]:
    """Takes bodies by message id, and returns the errors of those that failed."""
    scope = rt.scope()
    failed: dict[str, Exception] = {}
    works: dict[str, Work] = {}
    for message, body in bodies.items():
        try:
            works[message] = _read(rt, scope, body)
        except Exception as error:  # noqa: BLE001 - it fails alone
            failed[message] = error

    rt.store.append(entry for work in works.values() for entry in work.entries)
    look = Look(rt, scope, hops=max((work.hops for work in works.values()), default=0)).at(
        sorted({subject for work in works.values() for subject in work.subjects}),
        sorted({subject for work in works.values() for subject in work.if_due}),
    )
    for message, work in works.items():
        try:
            for subject in (work.subjects | work.if_due) & look.failed.keys():
                raise look.failed[subject]
            for address in work.bulk:
                _bulk(rt, scope, address, work.hops)
        except Exception as error:  # noqa: BLE001
            failed[message] = error
        else:
            for _, change in work.entries[:1]:
                rt.measure(Metric.EVENT_TO_VERDICT, max(0.0, (rt.now() - change.time).total_seconds()))
    _note(rt, failed)
    return failed


def _read(rt: Runtime, scope: Scope, body: str) -> Work:
    try:
        message = json.loads(body)
    except (ValueError, RecursionError):
        raise VpcmendError("the message is not JSON") from None
    if not isinstance(message, dict):
        raise VpcmendError("the message is not a JSON object")
    if "vpcmend" in message:
        due = Due.from_json(message)
        subjects = {Subject.parse(pk) for pk, sk in due.items if sk == HEAD}
        return Work(if_due=subjects, bulk=[address for address in due.items if address[1] != HEAD], hops=due.hops)

    record = open_envelope(message)
    place = Place(record["recipientAccountId"], record["awsRegion"])
    if not scope.watches(place):  # if it is about to join, its baseline will read this from history
        log.info("passed over an event from %s, which is outside the scope", place)
        return Work()
    changes, named = changes_in(rt, record)
    entries = filings(rt, changes)
    return Work(entries, {*named, *(subject for subject, _ in entries)})


def _bulk(rt: Runtime, scope: Scope, address: Address, hops: int) -> None:
    pk, sk = address
    if pk == PLACES:
        sweep(rt, scope, Place(*sk.split("/")), hops)
    elif sk == RUN:
        conclude(rt, pk.removeprefix(f"{RUN}#"))
    else:
        work_on_unit(rt, scope, Key(pk, sk, Job), hops)


def _note(rt: Runtime, failed: Mapping[str, Exception]) -> None:
    for message, error in failed.items():
        log.error("message %s failed: %s", message, reason(error))
        rt.measure(Metric.FAILED_MESSAGES, 1)
    try:
        rt.store.table.put(rt.store.item(failure_key(m), Failure(rt.now(), reason(e))) for m, e in failed.items())
    except Exception as error:  # noqa: BLE001 - the messages that worked must not fail with it
        log.error("the reasons could not be kept for redrive: %s", reason(error))
