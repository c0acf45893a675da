"""An account and Region's upkeep: its jobs, one at a time, and the hourly sweep."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from vpcmend.blueprint.parts import LEASE
from vpcmend.blueprint.policies import HISTORY
from vpcmend.blueprint.watch import RETENTION, reads_of
from vpcmend.engine.records import Job, PlaceState
from vpcmend.engine.runs import DEADLINE, nudge_run, start_run
from vpcmend.engine.runtime import Runtime
from vpcmend.engine.store import Key, place_key
from vpcmend.engine.survey import UNLOOKED, Survey
from vpcmend.engine.waiting import hasten, held
from vpcmend.model.config import Mode
from vpcmend.model.resources import BY_NAME
from vpcmend.model.scope import Scope
from vpcmend.model.subject import Place
from vpcmend.model.text import stamp

SWEEP_EVERY = timedelta(hours=1)
OVERLAP = timedelta(minutes=20)  # history runs about five minutes behind
RETRY = timedelta(seconds=20)


@dataclass
class Turn:
    state: PlaceState


@contextmanager
def _turn(rt: Runtime, place: Place, first_watched: datetime | None = None) -> Iterator[Turn | None]:
    """The place's lease, which keeps two surveys from sharing CloudTrail's two lookups a second."""
    key, lease = place_key(place), rt.now() + LEASE

    def take(state: PlaceState | None) -> PlaceState | None:
        if first_watched and (not state or state.left):
            state = PlaceState(watching_since=first_watched, next_sweep=rt.now() + SWEEP_EVERY)
        return replace(state, lease=lease) if state and not held(state.lease, rt.now()) else None

    stored = rt.store.update(key, take, lambda _: lease)
    if not stored:
        yield None
        return
    turn = Turn(stored.value)
    try:
        yield turn
    except Exception:
        turn.state = replace(turn.state, next_sweep=max(turn.state.next_sweep or rt.now(), rt.now() + RETRY))
        _hand_back(rt, key, turn.state, lease)
        raise
    _hand_back(rt, key, turn.state, lease)


def _keep(rt: Runtime, key: Key[PlaceState], state: PlaceState) -> None:
    rt.store.update(key, lambda now: state if now and now.lease == state.lease else None, lambda _: state.lease)


def _hand_back(rt: Runtime, key: Key[PlaceState], state: PlaceState, lease: datetime) -> None:
    mine = replace(state, lease=None)
    rt.store.update(key, lambda now: mine if now and now.lease == lease else None, lambda _: state.next_sweep)


def work_on_unit(rt: Runtime, scope: Scope, key: Key[Job], hops: int) -> None:
    """Carry a baseline or a backfill forward in one place."""
    job = rt.store.value(key)
    if not job or job.finished:
        return
    survey = Survey(rt, scope, job)
    if not scope.watches(job.place) and rt.now() - job.started < timedelta(minutes=5):
        _save_unit(rt, key, None, hops)  # the tick starts a baseline just before it saves the new scope
        return
    if not scope.watches(job.place):
        _save_unit(rt, key, _cut_short(rt, job, "it has left the scope"), hops)
        return
    with _turn(rt, job.place, job.started) as turn:
        if not turn:
            _save_unit(rt, key, None, hops)
            return
        survey.job = job = rt.store.value(key) or job
        if job.finished:
            return
        if rt.now() >= job.deadline:  # only now, since the turn is what gives a new place its sweeps
            _save_unit(rt, key, _cut_short(rt, job, "it ran past its deadline"), hops)
            return
        if job.kind == "baseline":
            turn.state = replace(turn.state, baseline_until=job.deadline)
        try:
            if _survey(survey):
                turn.state = _learned(rt, survey, turn.state)
                _keep(rt, place_key(job.place), turn.state)  # first, since a finished job is never run again
                survey.job = replace(survey.job, finished=rt.now())
        except Exception:
            _save_unit(rt, key, survey.job, hops)
            raise
        _save_unit(rt, key, survey.job, hops)  # under the lease, or another worker could start the job over


def _cut_short(rt: Runtime, job: Job, why: str) -> Job:
    return replace(job, problems={**job.problems, UNLOOKED: why}, finished=rt.now())


def _save_unit(rt: Runtime, key: Key[Job], job: Job | None, hops: int) -> None:
    due = None if job and job.finished else rt.now() + RETRY
    rt.store.update(key, lambda stored: None if stored and stored.finished else job or stored, lambda _: due)
    if due:
        hasten(rt, [((key.pk, key.sk), due)], hops)
    elif job:
        nudge_run(rt, job.id, hops)


def _survey(survey: Survey) -> bool:
    if not survey.read_history():
        return False
    survey.take_inventory()
    return survey.look()


def _readable_checks(rt: Runtime, job: Job) -> set[str]:
    if HISTORY in job.problems:
        return set()
    return {
        c.name for c in rt.watch.checks if not any(kind.READ[0] in job.problems for kind in reads_of(c) if kind.KIND)
    }


def _learned(rt: Runtime, survey: Survey, state: PlaceState) -> PlaceState:
    """What a finished job adds to what is known of its place."""
    job = survey.job
    assert job.until
    if job.resources:
        return state
    if UNLOOKED not in job.problems:
        # A resource is noted only if a check looks at it, and one that was never noted would later pass for new.
        running = [
            c for c in rt.watch.checks if survey.scope.mode(rt.config.checks[c.name], job.place.account) is not Mode.OFF
        ]
        noted = [name for name in survey.listings if any(BY_NAME[name].KIND in check.listens for check in running)]
        state = replace(state, listed_at={**state.listed_at, **dict.fromkeys(noted, job.until)})
    if HISTORY not in job.problems and job.kind != "backfill":
        state = replace(state, watermark=job.until)
    if job.kind == "baseline":
        return replace(state, loaded=tuple(sorted(_readable_checks(rt, job))), baseline_until=None)
    # A check that is turned off and on again has missed records, and waits for a new baseline.
    return replace(state, loaded=tuple(name for name in state.loaded if any(c.name == name for c in rt.watch.checks)))


def sweep(rt: Runtime, scope: Scope, place: Place, hops: int) -> None:
    with _turn(rt, place) as turn:
        if not turn:
            return
        state, now, watched = turn.state, rt.now(), scope.watches(place)
        if watched and (state.left or not state.next_sweep or state.next_sweep > now):
            return
        if watched and held(state.baseline_until, now):
            turn.state = replace(state, next_sweep=now + SWEEP_EVERY / 4)
            return
        since = max((state.watermark or now) - OVERLAP, now - RETENTION)
        job = Job(
            id=f"sweep {stamp(now)}", place=place, kind="sweep", started=now, since=since, deadline=now + DEADLINE
        )
        survey = Survey(rt, scope, state.sweep or job)
        try:
            done = _sweep(rt, survey, turn) if watched else survey.look()
        except Exception:
            turn.state = replace(turn.state, sweep=survey.job)
            raise
        if not done:
            turn.state = replace(turn.state, sweep=survey.job, next_sweep=rt.now() + RETRY)
        elif watched:
            turn.state = replace(turn.state, sweep=None, swept_at=rt.now(), next_sweep=survey.job.started + SWEEP_EVERY)
        else:
            turn.state = replace(turn.state, sweep=None, next_sweep=None, left=True, loaded=())
    if turn.state.next_sweep:
        hasten(rt, [((place_key(place).pk, place_key(place).sk), turn.state.next_sweep)], hops)


def _sweep(rt: Runtime, survey: Survey, turn: Turn) -> bool:
    if not survey.read_history():
        return False
    survey.take_inventory()
    if _readable_checks(rt, survey.job) - {*turn.state.loaded}:
        # What was out of reach no longer is. It gets a baseline, and so one digest in place of a flood.
        start_run(rt, "baseline", [survey.job.place])
        turn.state = replace(turn.state, baseline_until=rt.now() + DEADLINE)
        return survey.look(only_the_account=True)
    if not survey.look():
        return False
    turn.state = _learned(rt, survey, turn.state)
    return True
