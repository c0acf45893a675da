"""Carrying out `vpcmend undo`. An undo that meets an error is tried again, and people are told if it fails for good."""

from dataclasses import replace
from datetime import timedelta

from vpcmend.engine.context import Deployed
from vpcmend.engine.reconcile.news import UNDO_FAILED
from vpcmend.engine.reconcile.observe import CONSISTENT_WITHIN
from vpcmend.engine.reconcile.remediate.apply import apply, has_values_now, retry_time
from vpcmend.engine.reconcile.remediate.confirm import IN_DOUBT, credit_undo
from vpcmend.engine.reconcile.remediate.guards import paused_by
from vpcmend.engine.reconcile.state import ReconcileState
from vpcmend.engine.store.finding_record import FindingRecord
from vpcmend.engine.store.finding_writer import FindingWriter
from vpcmend.model.change import short_principal
from vpcmend.model.fix import Fix, Stage, Write
from vpcmend.model.journal import Action, Verb

TRIES = 5
OPERATOR_WAITS = timedelta(seconds=45)  # the command shows an answer that comes this soon, so no message is needed
STALE_PAUSE, STALE_FOR = timedelta(seconds=7), timedelta(seconds=25)


def undo(ctx: Deployed, state: ReconcileState, key: str, writer: FindingWriter) -> ReconcileState:
    record, request = state.findings[key], state.journal.last_action(key, Verb.UNDO)
    if not record.fix or not request:
        return state
    fix, attempt = record.fix, record.fix.undo
    if attempt and attempt.stage in IN_DOUBT:
        return state.with_finding(replace(record, undoing=True))
    if request.serial > fix.undo_request:  # It is a new request.
        fix = replace(fix, undo_request=request.serial)
        return _try(ctx, state, replace(record, undoing=True, undo_failure=""), fix, request, writer)
    if not record.undoing:
        return state
    if fix.undone_by:
        return state.with_finding(replace(record, undoing=False))
    if attempt:
        refusals = tuple(step for step in attempt.steps if step.stage is Stage.REFUSED and step.time >= request.time)
        if len(refusals) >= TRIES or attempt.stage is Stage.ABANDONED:
            return state.with_finding(replace(record, undoing=False, undo_failure=attempt.last.note))
        if refusals and (retry := retry_time(replace(attempt, steps=refusals))) > ctx.now():
            return state.requeued_at(retry)
    return _try(ctx, state, record, fix, request, writer)


def _try(
    ctx: Deployed, state: ReconcileState, record: FindingRecord, fix: Fix, request: Action, writer: FindingWriter
) -> ReconcileState:
    """Make the undo, or record why it can't be made."""
    now, edit = ctx.now(), fix.write.edit
    # Earlier refusals stay on record, for `vpcmend history`.
    earlier_steps = fix.undo.steps if fix.undo else ()
    write = Write(edit.reversed(), tuple(step for step in earlier_steps if step.stage is Stage.REFUSED))
    if not fix.in_force:
        objection = f"it was already undone by {fix.undone_by}" if fix.undone_by else "the fix was not made"
    elif who := paused_by(ctx, edit.place.account):
        objection = f"all writes were paused by {short_principal(who)}"
    elif has_values_now(ctx, state, edit, edit.new):
        intent = write.with_stage(now, Stage.INTENDED)
        writer.save_intent(replace(record, fix=replace(fix, undo=intent)))
        write, followup = apply(ctx, state, intent)
        fix = credit_undo(state.journal, record.id, replace(fix, undo=write))
        state = state.with_finding(replace(record, fix=fix, undoing=not fix.undone_by)).asking_for(followup)
        return state.requeued_at(now + timedelta(seconds=4) if write.stage is Stage.REFUSED else None)
    elif now < min(fix.write.intended_at + CONSISTENT_WITHIN, request.time + STALE_FOR):
        # The fix is so recent that Describe may not show it yet.
        return state.with_finding(replace(record, fix=fix)).requeued_at(now + STALE_PAUSE)
    else:
        objection = "the value has changed since the fix"

    failure = ""
    if now - request.time > OPERATOR_WAITS and not fix.undone_by:
        failure = objection
        # It is news even if an earlier request failed too.
        record = replace(record, last_state=record.last_state.removesuffix(UNDO_FAILED))
    fix = replace(fix, undo=write.with_stage(now, Stage.REFUSED, objection))
    return state.with_finding(replace(record, fix=fix, undoing=False, undo_failure=failure))
