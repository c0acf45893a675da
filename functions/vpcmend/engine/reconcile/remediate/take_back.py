"""Taking back a fix that went against a choice which a person had already made, but which AWS had not shown yet."""

from dataclasses import replace
from datetime import datetime, timedelta

from vpcmend.engine.context import Deployed
from vpcmend.engine.reconcile.observe import CONSISTENT_WITHIN
from vpcmend.engine.reconcile.remediate.apply import apply, has_values_now, retry_time
from vpcmend.engine.reconcile.remediate.confirm import credit_undo
from vpcmend.engine.reconcile.remediate.guards import WHILE_PAUSED, paused_by
from vpcmend.engine.reconcile.remediate.undo import TRIES
from vpcmend.engine.reconcile.state import ReconcileState
from vpcmend.engine.store.finding_writer import FindingWriter
from vpcmend.model.fix import TAKEN_BACK_WITHIN, Edit, Fix, Stage, Write
from vpcmend.model.verdict import TakeBack

WHILE_STALE = timedelta(seconds=5)


def last_look_for_opt_outs(fix: Fix | None, now: datetime) -> datetime | None:
    """When Describe is sure to show a tag that was set just before the fix; None if that time has passed."""
    if fix and fix.can_be_taken_back(now) and now < fix.write.made_by + CONSISTENT_WITHIN:
        return fix.write.made_by + CONSISTENT_WITHIN
    return None


def take_back(
    ctx: Deployed, state: ReconcileState, key: str, wanted: TakeBack | None, writer: FindingWriter
) -> ReconcileState:
    """Restore the values that the person chose, if the check wants that and they are not in force already."""
    record, now = state.findings[key], ctx.now()
    fix = record.fix
    if not wanted or not fix or fix.write.stage is not Stage.CONFIRMED or record.undoing:
        return state
    if fix.undo and fix.undo.stage is not Stage.REFUSED:  # It is made, or `confirm` has yet to settle it.
        return state
    if fix.undo and retry_time(fix.undo) > now:
        return state.requeued_at(retry_time(fix.undo))
    made = fix.write.edit
    fix = replace(fix, opt_out=wanted.opt_out)
    edit = Edit(made.place, made.resource, made.call, {name: made.new[name] for name in wanted.values}, wanted.values)
    if now >= fix.write.intended_at + TAKEN_BACK_WITHIN:
        if record.undo_failure or not has_values_now(ctx, state, edit, edit.old):
            return state
        too_late = f"{wanted.opt_out}, before the fix, but it is too late to take the fix back unasked"
        return state.with_finding(replace(record, fix=fix, undo_failure=too_late))
    if paused_by(ctx, made.place.account):
        return state.with_finding(replace(record, fix=fix)).requeued_at(now + WHILE_PAUSED)

    if not has_values_now(ctx, state, edit, edit.old):
        # Either that person's call came just after the fix, and there is nothing to do, or Describe is behind.
        age = now - fix.write.made_by
        return state.requeued_at(now + max(WHILE_STALE, age) if age < CONSISTENT_WITHIN else None)

    intent = Write(edit, fix.undo.steps if fix.undo else ()).with_stage(now, Stage.INTENDED)
    writer.save_intent(replace(record, fix=replace(fix, undo=intent)))
    write, followup = apply(ctx, state, intent)
    refusals = sum(step.stage is Stage.REFUSED for step in write.steps)
    record = replace(
        record,
        fix=credit_undo(state.journal, key, replace(fix, undo=write)),
        undo_failure=write.last.note if write.stage is Stage.REFUSED and refusals >= TRIES else "",
    )
    state = state.with_finding(record).asking_for(followup)
    return state.requeued_at(retry_time(write) if write.stage is Stage.REFUSED else None)
