"""Deciding whether a proposed fix is made now."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from vpcmend.blueprint.parts import Metric
from vpcmend.engine.context import Deployed
from vpcmend.engine.reconcile.reads import denial_followup
from vpcmend.engine.reconcile.remediate.apply import make_call, read_back, retry_time
from vpcmend.engine.reconcile.remediate.confirm import IN_DOUBT, confirm
from vpcmend.engine.reconcile.remediate.guards import Delay, admit, held_up
from vpcmend.engine.reconcile.remediate.history import BusyHistoryError, is_in_backlog, missed_calls, request_sweep
from vpcmend.engine.reconcile.remediate.recheck import READS_LAST, is_still_proposed
from vpcmend.engine.reconcile.remediate.take_back import last_look_for_opt_outs, take_back
from vpcmend.engine.reconcile.remediate.undo import undo
from vpcmend.engine.reconcile.state import Followup, ReconcileState
from vpcmend.engine.reconcile.statuses import decide_statuses
from vpcmend.engine.store.finding_record import FindingRecord
from vpcmend.engine.store.finding_writer import FindingWriter
from vpcmend.engine.store.items import PlaceState
from vpcmend.engine.store.keys import place_key
from vpcmend.engine.store.single_items import MAX_TRIES
from vpcmend.model.errors import NotAllowedError, VpcmendError
from vpcmend.model.finding import Status
from vpcmend.model.fix import Fix, Stage, Write
from vpcmend.model.journal import HISTORY_LAG, Action, Verb
from vpcmend.model.scope import Scope
from vpcmend.model.verdict import Consent, Proposal, TakeBack

SOON = timedelta(seconds=30)
# A fix on evidence newer than this goes ahead without reading history, which is five minutes behind anyway. It is well
# under five minutes because evidence from a stale Describe can be minutes older than its date.
FRESH = timedelta(minutes=1)
NETWORK_CHANGED = (
    "the network changed while the fix was being prepared. It is being judged again, so confirm this finding before "
    "you make the fix yourself"
)


class Judgement(NamedTuple):
    """What the checks want done about a subject's fixes, by finding id, and when the reads behind that began."""

    scope: Scope
    proposals: Mapping[str, Proposal]
    take_backs: Mapping[str, TakeBack]
    read_at: datetime


def remediate(ctx: Deployed, state: ReconcileState, judgement: Judgement, writer: FindingWriter) -> ReconcileState:
    """For each finding: settle any edit in doubt, undo the fix if it has to be, and make the fix if it is wanted.

    The fixes that it makes are left for `read_back_fixes`, so that a batch can share that call.
    """
    proposals = judgement.proposals
    keys = sorted(key for key, record in state.findings.items() if record.fix or key in proposals)
    for key in keys:
        try:
            state = confirm(ctx, state, key)
            state = undo(ctx, state, key, writer)
            state = take_back(ctx, state, key, judgement.take_backs.get(key), writer)
            state = _fix(ctx, state, key, judgement, writer)
        except NotAllowedError as error:
            record = state.findings[key]
            edit = record.fix.write.edit if record.fix else proposals[key].edit
            state = state.asking_for(denial_followup(state.subject, edit.place, error, ctx.now()))
            state = _waiting(state, key, Delay(str(error), ctx.now() + HISTORY_LAG))
        except BusyHistoryError as error:
            request_sweep(ctx, state.subject.place)
            state = state.asking_for(Followup(needs_sweep=True))
            state = _waiting(state, key, Delay(str(error), ctx.now() + HISTORY_LAG))
            continue
        if key not in state.to_read_back:
            state = _with_later_looks(ctx, state, key)
    return decide_statuses(ctx, state) if keys and not state.to_read_back else state


def read_back_fixes(ctx: Deployed, states: Sequence[ReconcileState]) -> list[ReconcileState]:
    """The states, with the outcome of each fix that `remediate` has just made."""
    fixes = [(state, key, fix) for state in states for key in state.to_read_back if (fix := state.findings[key].fix)]
    writes = read_back(ctx, [(state, fix.write) for state, _, fix in fixes])
    by_subject = {state.subject: replace(state, to_read_back=()) for state in states}
    for (before, key, _), write in zip(fixes, writes, strict=True):
        ctx.measure(Metric.FIXES, float(write.stage in (Stage.APPLIED, Stage.CONFIRMED)))
        state = by_subject[before.subject].with_finding(replace(before.findings[key], fix=Fix(write)))
        by_subject[before.subject] = _with_later_looks(ctx, state, key)
    return list(by_subject.values())


def _with_later_looks(ctx: Deployed, state: ReconcileState, key: str) -> ReconcileState:
    fix, now = state.findings[key].fix, ctx.now()
    return state.requeued_at(_next_confirmation(fix, now)).requeued_at(last_look_for_opt_outs(fix, now))


def _next_confirmation(fix: Fix | None, now: datetime) -> datetime | None:
    """When to look again at a write that is in doubt. The wait grows with the write's age."""
    if not fix:
        return None
    ages = [now - write.intended_at for write in (fix.write, fix.undo) if write and write.stage in IN_DOUBT]
    if not ages:
        return None
    pause = max(timedelta(seconds=3), min(ages))
    return now + min(pause, HISTORY_LAG / 3)


def _waiting(state: ReconcileState, key: str, delay: Delay) -> ReconcileState:
    return state.with_finding(replace(state.findings[key], waiting=delay.why)).requeued_at(delay.until)


def _fix(ctx: Deployed, state: ReconcileState, key: str, judgement: Judgement, writer: FindingWriter) -> ReconcileState:
    """Make the finding's fix if it has consent and nothing delays it."""
    record, job = state.findings[key], state.job
    proposal = judgement.proposals.get(key)
    tried = record.fix is not None and record.fix.write.stage is not Stage.REFUSED
    if not proposal or tried or record.reported.status is not Status.OPEN:
        return state
    if not _has_consent(ctx, state, record, proposal.consent):
        if not (job and job.may_fix(proposal.edit)):
            return state
        # The job's request is journaled, so that it still holds if the fix has to wait.
        request = Action(ctx.now(), Verb.FIX, f"backfill {job.id}", key)
        ctx.store.append([(state.subject, request)])
        state = state.with_entries(request)

    edit = proposal.edit
    is_late = not (record.dated and record.as_of and ctx.now() - record.as_of < FRESH)
    if is_late and not job:  # A late fix rests on how far history has been read, so a remembered place won't do.
        state = replace(state, place=ctx.store.value(place_key(state.subject.place)))
    if delay := _delay(ctx, state, record, proposal):
        return _waiting(state, key, delay)
    if is_late:
        if delay := held_up(ctx, edit.place.account, key):  # which spares the lookups
            return _waiting(state, key, delay)
        # The fix is late, so someone may have decided otherwise in a call whose event was lost.
        watermark = state.place.watermark if state.place and edit.place == state.subject.place else None
        since = watermark - HISTORY_LAG if watermark else None
        if missed := missed_calls(ctx, state, record, edit, since):
            delay = Delay("history holds calls that had not arrived", ctx.now())
            return _waiting(state.with_entries(*missed), key, delay)

    intent = _save_intent(ctx, state, key, judgement, writer)
    if isinstance(intent, Delay):
        return _waiting(state, key, intent)
    write, followup = make_call(ctx, state, intent)
    state = state.with_finding(replace(record, fix=Fix(write))).asking_for(followup)
    state = replace(state, to_read_back=(*state.to_read_back, key))
    return _waiting(state, key, _after_refusal(write)) if write.stage is Stage.REFUSED else state


def _save_intent(
    ctx: Deployed, state: ReconcileState, key: str, judgement: Judgement, writer: FindingWriter
) -> Write | Delay:
    """Save the intent, take it from the budget and make sure that nobody has paused fixes, in one transaction."""
    record, proposal, read_at = state.findings[key], judgement.proposals[key], judgement.read_at
    earlier_steps = record.fix.write.steps if record.fix else ()
    for _ in range(MAX_TRIES):
        guards = admit(ctx, proposal.edit.place.account, key)
        if isinstance(guards, Delay):
            return guards
        if ctx.now() - read_at > READS_LAST:
            read_at = ctx.now()
            if not is_still_proposed(ctx, judgement.scope, state, key, proposal):
                return Delay(NETWORK_CHANGED, ctx.now())
        intent = Write(proposal.edit, earlier_steps).with_stage(ctx.now(), Stage.INTENDED)
        if writer.save_intent(replace(record, fix=Fix(intent)), guards):
            return intent
    raise VpcmendError("too many workers are making fixes at once")


def _has_consent(ctx: Deployed, state: ReconcileState, record: FindingRecord, consent: Consent) -> bool:
    is_new = state.place and record.dated and record.as_of and record.as_of >= state.place.watching_since
    if consent is Consent.GIVEN or (consent is Consent.IF_NEW and is_new):
        return True
    request = state.journal.last_action(record.id, Verb.FIX)
    return request is not None and ctx.now() - request.time < ctx.config.quiet_period


def _delay(ctx: Deployed, state: ReconcileState, record: FindingRecord, proposal: Proposal) -> Delay | None:
    """Why the fix has to wait, apart from a pause and the budget."""
    place = state.place
    if record.held:
        return Delay(record.held.why, ctx.now() + 4 * SOON)
    if not place or not (record.reported.check in place.loaded or _may_precede_baseline(place, proposal)):
        return Delay("the baseline of this account and Region has not loaded yet", ctx.now() + SOON)
    if is_in_backlog(place, record):
        return Delay("the history that could forbid it has not all been read yet", ctx.now() + HISTORY_LAG)
    if record.fix and retry_time(record.fix.write) > ctx.now():
        return _after_refusal(record.fix.write)
    return None


def _may_precede_baseline(place: PlaceState, proposal: Proposal) -> bool:
    """Whether the fix can be made before the place's baseline has ended.

    The baseline must be on its way. If it can't read history, a fix that was left in doubt could not be settled.
    """
    on_its_way = place.baseline_until is not None or place.next_sweep is None
    return not proposal.needs_baseline and on_its_way and not place.failing


def _after_refusal(write: Write) -> Delay:
    return Delay(f"the last try failed ({write.last.note})", retry_time(write))
