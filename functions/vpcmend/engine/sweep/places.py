"""What vpcmend keeps about an account and Region as a whole."""

from dataclasses import replace
from datetime import datetime, timedelta

from vpcmend.blueprint.policies import HISTORY
from vpcmend.blueprint.watch import reads_of
from vpcmend.engine.context import Context
from vpcmend.engine.store.items import Job, PlaceState
from vpcmend.engine.sweep.survey import UNRECONCILED, Survey
from vpcmend.model.config import Mode
from vpcmend.model.resource_types import BY_NAME

SWEEP_EVERY = timedelta(hours=1)


def watched_since(state: PlaceState | None, time: datetime, now: datetime) -> PlaceState:
    """The state of a place in which a run that began at `time` is about to work."""
    if not state or state.left:
        state = PlaceState(watching_since=time)
    if state.next_sweep:
        return state
    return replace(state, watching_since=min(state.watching_since, time), next_sweep=now + SWEEP_EVERY)


def readable_checks(ctx: Context, job: Job) -> set[str]:
    """The checks for which the job could read all that they need."""
    if HISTORY in job.problems:
        return set()
    return {
        check.name
        for check in ctx.watch.checks
        if not any(kind.READ[0] in job.problems for kind in reads_of(check) if kind.KIND or check.reports_comparison)
    }


def after_job(survey: Survey, state: PlaceState) -> PlaceState:
    """What a finished job adds to what is known of its place."""
    ctx, job = survey.ctx, survey.job
    assert job.until
    if job.resources:
        return state
    if UNRECONCILED not in job.problems:
        # A resource is noted only if a check runs on it, and one that was never noted would later pass for new.
        modes = {
            check.name: survey.scope.mode(ctx.config.checks[check.name], job.place.account)
            for check in ctx.watch.checks
        }
        kinds = {kind for check in ctx.watch.checks if modes[check.name] is not Mode.OFF for kind in check.listens}
        noted = [name for name in survey.inventories if BY_NAME[name].KIND in kinds]
        state = replace(state, listed_at={**state.listed_at, **dict.fromkeys(noted, job.until)})
    if HISTORY not in job.problems and job.policy.moves_watermark:
        state = replace(state, watermark=job.until)
    if job.policy.enables_fixes:
        return replace(state, loaded=tuple(sorted(readable_checks(ctx, job))), baseline_until=None)
    # A check that is turned off and on again has missed records, and waits for a new baseline.
    running = {check.name for check in ctx.watch.checks}
    return replace(state, loaded=tuple(name for name in state.loaded if name in running))
