"""Deciding whether a proposed fix, or the undo of one, is made now."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from vpcmend.blueprint.parts import Metric
from vpcmend.engine.dossier import Dossier
from vpcmend.engine.permission import paused, spend
from vpcmend.engine.records import Job, Tracked
from vpcmend.engine.runtime import Runtime
from vpcmend.engine.writing import HISTORY_LAG, calls_since, catch_up, follow_up, live_values, make, note_refusal, shows
from vpcmend.model.errors import BlockedError
from vpcmend.model.finding import Status
from vpcmend.model.fix import Edit, Fix, Stage, Write
from vpcmend.model.journal import Action, Verb
from vpcmend.model.verdict import Consent

SOON = timedelta(seconds=30)
# History runs five minutes behind, but evidence that rests on a stale Describe can be minutes older than its date.
FRESH = timedelta(minutes=1)
IN_DOUBT = (Stage.INTENDED, Stage.APPLIED)


def mend(rt: Runtime, dossier: Dossier, consents: Mapping[str, Consent], job: Job | None) -> None:
    for key in sorted(dossier.tracked):
        try:
            _follow_up(rt, dossier, key)
            _undo(rt, dossier, key)
            if key in consents and _wanted(rt, dossier, dossier.tracked[key], consents[key], job):
                _fix(rt, dossier, key)
        except BlockedError as error:
            tracked = dossier.tracked[key]
            edit = tracked.fix.write.edit if tracked.fix else tracked.proposed
            note_refusal(rt, dossier, error, edit.place if edit else dossier.subject.place)
            _wait(dossier, key, str(error), rt.now() + HISTORY_LAG)
        fix = dossier.tracked[key].fix
        for write in (fix.write, fix.undo) if fix else ():
            if write and write.stage in IN_DOUBT:
                dossier.again.append(
                    rt.now() + min(max(timedelta(seconds=3), rt.now() - write.intended_at), HISTORY_LAG / 3)
                )


def _set(dossier: Dossier, key: str, fix: Fix) -> None:
    dossier.tracked[key] = replace(dossier.tracked[key], fix=fix)


def _wait(dossier: Dossier, key: str, why: str, until: datetime) -> None:
    dossier.tracked[key] = replace(dossier.tracked[key], waiting=why)
    dossier.again.append(until)


def _follow_up(rt: Runtime, dossier: Dossier, key: str) -> None:
    fix, check = dossier.tracked[key].fix, dossier.tracked[key].reported.check
    if not fix:
        return
    was, known = fix.write.stage, len(dossier.journal.entries)
    fix = replace(
        fix, write=follow_up(rt, dossier, check, fix.write), undo=fix.undo and follow_up(rt, dossier, check, fix.undo)
    )
    if (was in IN_DOUBT and fix.write.stage is Stage.REFUSED) or len(dossier.journal.entries) > known:
        dossier.again.append(rt.now())  # the checks have spoken without knowing this
    if fix.in_force:
        # Only a record counts as an undo: Describe may simply be stale.
        edit, made = fix.write.edit, fix.write.intended_at.replace(microsecond=0)
        for call in calls_since(dossier, edit, made):
            differs = any(edit.new.get(name, value) != value for name, value in call.effect(edit.new).items())
            if differs and not rt.is_own(call) and (call.time > made or call.time != dossier.tracked[key].as_of):
                fix = replace(fix, undone_by=call.byline)
                break
    _set(dossier, key, _with_undo(dossier, key, fix, fix.undo))


def _wanted(rt: Runtime, dossier: Dossier, tracked: Tracked, consent: Consent, job: Job | None) -> bool:
    if tracked.reported.status is not Status.OPEN or (tracked.fix and tracked.fix.write.stage is not Stage.REFUSED):
        return False
    new = dossier.place and tracked.dated and tracked.as_of and tracked.as_of >= dossier.place.watching_since
    if consent is Consent.GIVEN or (consent is Consent.IF_NEW and new):
        return True
    asked = dossier.journal.last_action(tracked.id, Verb.FIX)
    if asked and rt.now() - asked.time < rt.config.quiet_period:
        return True
    if not (job and tracked.proposed and job.asks_for(tracked.proposed)):
        return False
    # Journaled, so that it still holds if the fix has to wait.
    dossier.record(rt, Action(rt.now(), Verb.FIX, f"backfill {job.id}", tracked.id))
    return True


def _fix(rt: Runtime, dossier: Dossier, key: str) -> None:
    tracked = dossier.tracked[key]
    edit, earlier = tracked.proposed, tracked.fix.write if tracked.fix else None
    assert edit
    if obstacle := _obstacle(rt, dossier, tracked, edit):
        _wait(dossier, key, *obstacle)
        return

    def keep(write: Write) -> None:
        _set(dossier, key, Fix(write))
        dossier.save(rt)
        if write.stage is Stage.REFUSED:
            _wait(dossier, key, *_after_refusal(write))

    make(rt, dossier, Write(edit, earlier.steps if earlier else ()).then(rt.now(), Stage.INTENDED), keep)
    rt.measure(Metric.FIXES, float(dossier.tracked[key].fix_state in (Stage.APPLIED, Stage.CONFIRMED)))


def _after_refusal(write: Write) -> tuple[str, datetime]:
    refusals = sum(step.stage is Stage.REFUSED for step in write.steps)
    return f"the last try failed ({write.last.note})", write.last.time + timedelta(seconds=min(4**refusals, 3600))


def _obstacle(rt: Runtime, dossier: Dossier, tracked: Tracked, edit: Edit) -> tuple[str, datetime] | None:
    now, place, check = rt.now(), dossier.place, tracked.reported.check
    if not place or check not in place.loaded:
        return "the baseline of this account and Region has not loaded yet", now + SOON
    if tracked.fix and (retry := _after_refusal(tracked.fix.write))[1] > now:
        return retry
    if obstacle := _pause(rt, edit) or spend(rt, edit.place.account, tracked.id):
        return obstacle
    if tracked.as_of and now - tracked.as_of < FRESH and tracked.dated:
        return None
    # The fix is late, so someone may have decided otherwise in a record that EventBridge lost.
    swept = place.watermark - HISTORY_LAG if place.watermark and edit.place == dossier.subject.place else None
    if catch_up(rt, dossier, check, edit, swept):
        return "history holds calls that had not arrived", now
    return _pause(rt, edit)


def _pause(rt: Runtime, edit: Edit) -> tuple[str, datetime] | None:
    who = paused(rt, edit.place.account)
    return (f"fixes were paused by {who}", rt.now() + 2 * SOON) if who else None


def _undo(rt: Runtime, dossier: Dossier, key: str) -> None:
    fix, asked = dossier.tracked[key].fix, dossier.journal.last_action(key, Verb.UNDO)
    if not fix or not asked or asked.serial <= fix.undo_request or (fix.undo and fix.undo.stage in IN_DOUBT):
        return
    edit, answering = fix.write.edit.reversed(), replace(fix, undo_request=asked.serial)
    # Earlier refusals stay on record, for `history`.
    begun = Write(edit, tuple(step for step in (fix.undo.steps if fix.undo else ()) if step.stage is Stage.REFUSED))

    def keep(write: Write) -> None:
        _set(dossier, key, _with_undo(dossier, key, answering, write))
        dossier.save(rt)

    if not fix.in_force:
        refusal = f"it was already undone by {fix.undone_by}" if fix.undone_by else "the fix was not made"
    elif not shows(live_values(rt, dossier, edit), edit.old):
        refusal = "the value has changed since the fix"
    elif who := paused(rt, edit.place.account):
        refusal = f"all writes were paused by {who}"
    else:
        make(rt, dossier, begun.then(rt.now(), Stage.INTENDED), keep)
        return
    keep(begun.then(rt.now(), Stage.REFUSED, refusal))


def _with_undo(dossier: Dossier, key: str, fix: Fix, undo: Write | None) -> Fix:
    asked = dossier.journal.last_action(key, Verb.UNDO)
    done = undo and undo.stage is Stage.CONFIRMED and not fix.undone_by
    return replace(fix, undo=undo, undone_by=f"{asked.by}, with vpcmend undo" if done and asked else fix.undone_by)
