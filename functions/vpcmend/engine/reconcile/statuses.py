"""Deciding whether each finding is open, muted, resolved or fixed."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from vpcmend.engine.context import Context
from vpcmend.engine.reconcile.observe import CONSISTENT_WITHIN
from vpcmend.engine.reconcile.state import Followup, ReconcileState
from vpcmend.engine.store.finding_record import FindingRecord
from vpcmend.model.change import short_principal
from vpcmend.model.finding import Severity, Status
from vpcmend.model.fix import Stage
from vpcmend.model.journal import Journal, Verb
from vpcmend.model.muting import IGNORE_TAG, holds, is_ignored, muted_by, muting_rule
from vpcmend.model.settings import Setting
from vpcmend.model.text import plain, when


class ResourceFacts(NamedTuple):
    """What is known of a finding's resource, which may not be the subject."""

    tags: dict[str, str | None]
    drill: str  # the drill that made it, if one did


def decide_statuses(ctx: Context, state: ReconcileState) -> ReconcileState:
    """The state with each finding's status set, from its check's report and from operators' actions and tags."""
    resources = {
        record.reported.resource
        for record in state.findings.values()
        if record.active or record.reported.status is not Status.RESOLVED
    }
    facts = {resource: _facts_about(ctx, state, resource) for resource in sorted(resources)}
    findings, followup = {}, Followup()
    for key, earlier in state.findings.items():
        tags, drill = facts.get(earlier.reported.resource, ResourceFacts({}, ""))
        status, why, until = _status(ctx, state.journal, earlier, tags)
        # A finding that has ended stays a drill's. Before format 3, the tag alone could make it one.
        has_ended = earlier.reported.status in (Status.RESOLVED, Status.FIXED)
        is_over = state.status.gone or state.journal.deletion(earlier.reported.resource) is not None
        if not drill and has_ended and (is_over or not earlier.active):
            drill = earlier.drill
        record = _as_drill(replace(earlier.with_status(status, why), drill=drill), is_over)
        if earlier.reported.status is Status.RESOLVED and record.reported.status is not Status.RESOLVED:
            record = replace(record, reopened=ctx.now())
        findings[key] = record
        followup |= Followup(until)
    return replace(state, findings=findings).asking_for(followup)


def _as_drill(record: FindingRecord, is_over: bool) -> FindingRecord:
    """A drill's finding is only for information, and ends with its resource, whatever its check says."""
    if not record.drill:
        return record
    record = replace(record, reported=replace(record.reported, severity=Severity.INFO))
    if is_over and record.reported.status in (Status.OPEN, Status.MUTED):
        return record.with_status(Status.RESOLVED, "The drill is over.")
    return record


def _status(
    ctx: Context, journal: Journal, record: FindingRecord, tags: dict[str, str | None]
) -> tuple[Status, str, datetime | None]:
    """The status, the reason for it, and when it runs out."""
    if record.fix and record.fix.write.stage is Stage.CONFIRMED:
        return Status.FIXED, "", None
    resolve = journal.last_action(record.id, Verb.RESOLVE)
    if resolve and record.as_of and record.as_of <= resolve.time:
        why = f"Resolved by {short_principal(resolve.by)} at {when(resolve.time)}"
        return Status.RESOLVED, f"{why}: {plain(resolve.reason)}" if resolve.reason else f"{why}.", None
    if not record.active:
        return Status.RESOLVED, record.ending.why if record.ending else "", None

    mute = record.mute(journal)
    if mute and holds(mute, record.reported, ctx.now()):
        return Status.MUTED, muted_by(mute), mute.until
    if rule := muting_rule(ctx.config.mute, record.reported, ctx.now()):
        return Status.MUTED, muted_by(rule), rule.until
    if is_ignored(tags, record.reported.check):
        return Status.MUTED, f"Muted by the tag {IGNORE_TAG}.", None
    if mute and holds(replace(mute, up_to=None), record.reported, ctx.now()):
        return Status.OPEN, f"{short_principal(mute.by)} muted it while it was {mute.up_to}, and it is worse now.", None
    return Status.OPEN, "", None


def _facts_about(ctx: Context, state: ReconcileState, resource: str) -> ResourceFacts:
    """The resource's drill and tags: those that Describe last showed, updated by calls that it may not show yet."""
    subject = state.subject.place.subject(resource)
    seen, journal = state.status.states, state.journal
    if subject and subject != state.subject:
        contents = ctx.store.load(subject, state.since)
        seen = contents.status.value.states if contents.status else {}
        journal = Journal(contents.entries)
    settings: dict[str, str | None] = {name: known.value for name, known in seen.items()}
    for change in journal.changes:
        if change.resource == resource and (not seen or ctx.now() - change.time < CONSISTENT_WITHIN):
            settings |= change.effect(settings)
    drill = journal.last_action("", Verb.DRILL) if subject else None
    return ResourceFacts(Setting.TAG.among(settings), drill.reason if drill else "")
