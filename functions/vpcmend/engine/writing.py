"""Making one edit at most once, and finding out afterwards whether it was made."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta

from vpcmend.blueprint.watch import RETENTION
from vpcmend.checks import CHECKS
from vpcmend.engine.dossier import Dossier
from vpcmend.engine.intake import changes_in
from vpcmend.engine.observing import SETTLES_WITHIN
from vpcmend.engine.runtime import Runtime, log, reason
from vpcmend.model.change import Change
from vpcmend.model.errors import BlockedError, RefusedError
from vpcmend.model.fix import Edit, Stage, Write
from vpcmend.model.journal import Access, Journal, Sighting
from vpcmend.model.resources import BY_KIND
from vpcmend.model.subject import Place

HISTORY_LAG = timedelta(minutes=15)  # about five, with room to spare
READ_BACK_PAUSES = (0, 0.5, 1.5)


def make(rt: Runtime, dossier: Dossier, write: Write, keep: Callable[[Write], None]) -> None:
    """`keep` saves each stage, the first before the call is made."""
    assert rt.ec2
    keep(write)
    try:
        rt.ec2.apply(write.edit)
    except (RefusedError, BlockedError) as error:
        log.warning("%s was refused: %s", write.edit.call, error, extra={"subject": str(dossier.subject)})
        keep(write.then(rt.now(), Stage.REFUSED, str(error)))
        if isinstance(error, BlockedError):
            note_refusal(rt, dossier, error, write.edit.place)
        return
    except Exception as error:  # noqa: BLE001 - the intent is saved, and history will tell what became of it
        log.warning("%s may or may not have been made: %s", write.edit.call, reason(error))
    else:
        keep(write := write.then(rt.now(), Stage.APPLIED))
    for pause in READ_BACK_PAUSES:
        rt.clock.sleep(pause)
        if _reads_back(rt, dossier, write):
            keep(write.then(rt.now(), Stage.CONFIRMED, "read back"))
            return


def follow_up(rt: Runtime, dossier: Dossier, check: str, write: Write) -> Write:
    """Settle a write that a crash, a lost reply or a stale Describe left in doubt."""
    now = rt.now()
    if write.stage is Stage.CONFIRMED:
        return write
    calls = calls_since(dossier, write.edit, write.intended_at)
    if any(rt.is_own(call) and write.edit.new.items() & call.settings.items() for call in calls):
        return write.then(now, Stage.CONFIRMED, "vpcmend's own call is in CloudTrail")
    if write.stage not in (Stage.INTENDED, Stage.APPLIED):
        return write
    if person := next((call for call in calls if not rt.is_own(call) and not _led_to(call, write)), None):
        stage = Stage.CONFIRMED if write.stage is Stage.APPLIED else Stage.ABANDONED
        return write.then(now, stage, f"the setting has since been written by {person.byline}")
    if dossier.head.gone:
        return write.then(now, Stage.ABANDONED, "the resource is gone")
    if _reads_back(rt, dossier, write):
        return write.then(now, Stage.CONFIRMED, "read back")
    if now < write.intended_at + HISTORY_LAG:
        return write
    if catch_up(rt, dossier, check, write.edit, write.intended_at):
        return follow_up(rt, dossier, check, write)
    if write.stage is Stage.APPLIED:
        return write.then(now, Stage.ABANDONED, "AWS accepted the call, but it never showed")
    return write.then(now, Stage.REFUSED, "history shows that the call never reached AWS")


def _led_to(call: Change, write: Write) -> bool:
    """A record's time is cut to the second, so the call that set the old value can seem to follow the intent."""
    effect, old = call.effect(write.edit.new), write.edit.old
    return call.time <= write.intended_at and all(effect.get(name, value) == value for name, value in old.items())


def _reads_back(rt: Runtime, dossier: Dossier, write: Write) -> bool:
    """Where a write puts an earlier value back, a stale Describe shows that value whether or not the call was made."""
    before, new = Journal(e for e in dossier.journal.entries if e.time <= write.intended_at), write.edit.new
    earlier = [call.settings for call in before.changes if call.ok]
    earlier += [seen.states for seen in before.of(Sighting)]
    unanswered = write.stage is Stage.INTENDED and rt.now() < write.intended_at + SETTLES_WITHIN
    if unanswered and any(new.items() & values.items() for values in earlier):
        return False
    return shows(live_values(rt, dossier, write.edit), new)


def calls_since(dossier: Dossier, edit: Edit, time: datetime) -> list[Change]:
    """Successful calls that wrote one of the edit's settings."""
    start = time.replace(microsecond=0)
    return [call for call in dossier.journal.changes if call.time >= start and _touches(call, edit)]


def _touches(call: Change, edit: Edit) -> bool:
    return call.resource == edit.resource and bool(
        call.effect(edit.new).keys() & edit.new.keys() or call.effect(edit.old).keys() & edit.new.keys()
    )


def catch_up(rt: Runtime, dossier: Dossier, check: str, edit: Edit, since: datetime | None) -> bool:
    """Journal the calls on the edit's settings that CloudTrail has and the journal lacks. True if there were any."""
    assert rt.history
    now, known = rt.now(), {change.key for change in dossier.journal.changes}
    start = max(since or now - RETENTION, now - RETENTION) - timedelta(seconds=1)
    missed: dict[str, Change] = {}
    for call in CHECKS[check].fixes_with:
        token = ""
        while True:
            records, token = rt.history.page(edit.place, call, start, now, token)
            changes = [change for record in records for change in changes_in(rt, record)[0]]
            missed |= {change.key: change for change in changes if change.key not in known and _touches(change, edit)}
            if not token:
                break
    if missed:
        dossier.record(rt, *missed.values())
    return bool(missed)


def live_values(rt: Runtime, dossier: Dossier, edit: Edit) -> dict[str, str] | None:
    assert rt.ec2
    found = rt.ec2.describe(edit.place, BY_KIND[dossier.subject.kind], "id", [edit.resource])
    return next((r.states() for r in found if r.id == edit.resource and not r.deleted), None)


def shows(live: Mapping[str, str] | None, values: Mapping[str, str | None]) -> bool:
    return live is not None and all(live.get(name) == value for name, value in values.items())


def note_refusal(rt: Runtime, dossier: Dossier, error: BlockedError, where: Place) -> None:
    here = dossier.subject.place
    access = Access(rt.now(), {error.action: error.cause}, where=None if where == here else where)
    rt.store.append([(here.itself, access)])
    dossier.wake.add(here.itself)
