"""Turning what the checks said into the subject's findings."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from vpcmend.advice.commands import RESOLVE
from vpcmend.engine.context import Context, Deployed
from vpcmend.engine.reconcile.attribution import actors, owners_of
from vpcmend.engine.reconcile.evaluate import CheckResult
from vpcmend.engine.reconcile.state import Followup, ReconcileState
from vpcmend.engine.store.finding_record import CAUSE, FindingRecord
from vpcmend.engine.store.limits import fit_finding, fit_wording
from vpcmend.model.advice import Step, steps_as_text
from vpcmend.model.change import ONE_RUN, short_principal
from vpcmend.model.config import Mode
from vpcmend.model.finding import Finding, Status, finding_id
from vpcmend.model.fix import Stage
from vpcmend.model.journal import Journal, Verb
from vpcmend.model.muting import holds, muting_rule
from vpcmend.model.notice import Hub, News
from vpcmend.model.scope import Scope
from vpcmend.model.settings import NAME_TAG
from vpcmend.model.text import worded_duration
from vpcmend.model.verdict import Ending, Held, LookAgain, Over, Poll, Proposal, Report, Wake

MAX_OWNERS = 10
FOR_THE_DEPLOYMENT = (RESOLVE, "vpcmend doctor", "vpcmend verify")


def update_findings(
    ctx: Context, scope: Scope, state: ReconcileState, results: Sequence[CheckResult]
) -> tuple[ReconcileState, dict[str, Proposal]]:
    """The state with the findings as the checks now report them, and the fixes that they propose, by finding id."""
    hub = ctx.hub if isinstance(ctx, Deployed) else None
    findings = {
        key: replace(record, proposed=None, held=None, waiting="", hub=hub) for key, record in state.findings.items()
    }
    inconclusive = {result.check.name for result in results if not result.conclusive}
    ended = {key for key, record in findings.items() if record.reported.check not in inconclusive}
    endings = {key: ending for result in results for key, ending in result.endings.items()}
    conclusions = [(result.check.name, conclusion) for result in results for conclusion in result.conclusions]
    reports = {(check, report.discriminator): report for check, report in conclusions if isinstance(report, Report)}
    proposals, followup = {}, Followup()

    for check, conclusion in conclusions:
        match conclusion:
            case LookAgain(at):
                followup |= Followup(at)
            case Poll():
                followup |= Followup(poll=conclusion)
            case Wake(other):
                followup |= Followup(wake=frozenset([other]))
            case Over(discriminator):
                ended.add(finding_id(check, state.subject, discriminator))
            case Report(explained_by=(causes_check, discriminator)) if _is_explained(ctx, state, conclusion, reports):
                key = finding_id(check, state.subject, conclusion.discriminator)
                cause = finding_id(causes_check, state.subject, discriminator)
                ended.add(key)
                endings[key] = Ending(f"Its cause is known now, and is reported as finding {cause}.", still_broken=True)
            case Report():
                key = finding_id(check, state.subject, conclusion.discriminator)
                ended.discard(key)
                if key in findings and findings[key].reported.status is Status.FIXED:
                    continue
                record = _record(ctx, state, check, conclusion, findings.get(key))
                record = _with_fix(ctx, scope, state.journal, record, conclusion)
                if record.active and conclusion.ends_when_quiet and record.as_of:
                    followup |= Followup(record.as_of + ctx.config.quiet_period)
                if conclusion.fix and record.proposed:
                    proposals[key] = conclusion.fix
                findings[key] = record

    findings |= {key: replace(findings[key], active=False) for key in ended & findings.keys()}
    running = {result.check.name for result in results}
    for key, record in findings.items():
        if record.active:
            findings[key] = replace(record, ending=None)
        elif key not in state.findings or state.findings[key].active:
            findings[key] = replace(record, ending=endings.get(key) or _ending(ctx, state, record, running))
    return replace(state, findings=findings).asking_for(followup), proposals


def _is_active(ctx: Context, state: ReconcileState, report: Report, as_of: datetime | None = None) -> bool:
    quiet = ctx.now() >= (as_of or report.as_of or ctx.now()) + ctx.config.quiet_period
    return not (report.over or (report.ends_when_quiet and (state.status.gone or quiet)))


def _is_explained(
    ctx: Context, state: ReconcileState, effect: Report, reports: Mapping[tuple[str, str], Report]
) -> bool:
    """Whether another finding is this report's cause, so that the report needs no finding of its own.

    That stays so after the cause has ended, until there is newer evidence. Otherwise mending the cause would open it.
    """
    assert effect.explained_by
    key = finding_id(effect.explained_by.check, state.subject, effect.explained_by.discriminator)
    cause, record = reports.get(effect.explained_by), state.findings.get(key)
    resolve = state.journal.last_action(key, Verb.RESOLVE)
    ended: datetime | None
    if resolve and not (cause and cause.as_of and cause.as_of > resolve.time):
        ended = resolve.time
    elif (cause and _is_active(ctx, state, cause)) or (record and record.active):
        return True
    elif record:
        ended = record.reported.last_changed
    else:  # It was over when it was first found, so only the time of its last evidence is known.
        ended = cause.as_of + ONE_RUN if cause and cause.as_of else None
    return bool(ended and effect.as_of and effect.as_of <= ended)


def _ending(ctx: Context, state: ReconcileState, record: FindingRecord, running: Collection[str]) -> Ending:
    """Why a finding has ended, when its check gave no reason."""
    resource, quiet = state.subject.key, ctx.config.quiet_period
    if record.reported.check not in running:
        return Ending("Its check is off here, or its account or Region is no longer watched.")
    if state.status.gone:
        deletion = state.journal.deletion(resource)
        return Ending(f"{resource} was deleted by {deletion.byline}." if deletion else f"{resource} no longer exists.")
    if record.as_of and ctx.now() >= record.as_of + quiet:
        why = f"Nothing more of it has been seen for {worded_duration(quiet)}. No record shows that it was put right."
        return Ending(why, lapsed=True)
    return Ending("Its check no longer finds it.")


def _record(
    ctx: Context, state: ReconcileState, check: str, report: Report, earlier: FindingRecord | None
) -> FindingRecord:
    """The finding's record, brought up to date with the report. `earlier` is None for a new finding."""
    subject, now = state.subject, ctx.now()
    standing = earlier if earlier and earlier.active else None
    as_of = report.as_of or (standing.as_of if standing else None) or now
    active = _is_active(ctx, state, report, as_of)

    hub = ctx.hub if isinstance(ctx, Deployed) else None
    steps = steps_for(report, hub)
    finding = Finding(
        id=finding_id(check, subject, report.discriminator),
        check=check,
        # It ends as severe as it was, so that a subscriber who filters by severity hears of the end too.
        severity=earlier.reported.severity if earlier and not active else report.severity,
        status=earlier.reported.status if earlier else Status.OPEN,
        account=subject.place.account,
        region=subject.place.region,
        resource=report.resource or subject.key,
        title=report.title,
        detail=report.detail,
        advice=steps_as_text(steps) if steps else report.advice,
        steps=steps,
        actors=actors(report.calls),
        evidence={**_about_the_resource(ctx, state, report, earlier, active), **report.evidence},
        first_seen=earlier.reported.first_seen if earlier else min(as_of, now),
        last_changed=earlier.reported.last_changed if earlier else now,
    )
    record = replace(
        earlier or FindingRecord(subject=subject, reported=finding, hub=hub),
        reported=fit_finding(finding),
        active=active,
        as_of=as_of,
        dated=report.as_of is not None,
    )
    # It keeps its cause until it ends, even once the others have, so that their batch hears of its end too.
    if (standing and standing.cause) or not active or report.cause == record.cause:
        return record
    outbox = dict(record.outbox)
    if report.cause and ctx.channels:
        outbox[CAUSE] = News.UPDATED
    return replace(record, cause=report.cause, outbox=outbox)


def _about_the_resource(
    ctx: Context, state: ReconcileState, report: Report, earlier: FindingRecord | None, active: bool
) -> dict[str, Any]:
    """The evidence that every finding gets: its resource's name, VPC and owners, as far as they are known."""
    evidence: dict[str, Any] = {}
    if report.resource in ("", state.subject.key) and NAME_TAG in state.status.states:
        evidence["name"] = state.status.states[NAME_TAG].value
    if state.present:
        evidence["vpc"] = state.present.vpc_id
    if active:
        evidence["owners"] = [owner.to_json() for owner in owners_of(ctx, state, report)[:MAX_OWNERS]]
    elif earlier:  # Another resource's owners take a read, which a finding that has ended is not worth.
        evidence["owners"] = earlier.reported.evidence.get("owners")
    return {key: value for key, value in evidence.items() if value}


def steps_for(report: Report, hub: Hub | None) -> tuple[Step, ...]:
    """The report's steps, in which the commands for the deployment say where that is."""
    steps = []
    for step in report.steps:
        if not step.command.startswith(FOR_THE_DEPLOYMENT):
            steps.append(step)
        elif hub:  # `scan` and `replay` have none, and keep no finding to resolve.
            steps.append(hub.locate(step))
    return tuple(steps)


def _with_fix(ctx: Context, scope: Scope, journal: Journal, record: FindingRecord, report: Report) -> FindingRecord:
    """The record with the report's fix, either proposed or held.

    The mode and the mute rules that count are those of the place that would change, which may not be the finding's.
    """
    if not record.active or (record.fix and record.fix.write.stage is not Stage.REFUSED):
        return record
    if not report.fix:
        return replace(record, held=report.held)
    edit = report.fix.edit
    there = replace(record.reported, account=edit.place.account, region=edit.place.region)
    if (mode := scope.mode(ctx.config.checks[there.check], there.account)) is not Mode.FIX:
        return replace(record, held=Held(edit, f"the mode of {there.check} is {mode} there"))
    # A finding that outgrows its mute is published again. But whoever muted it has still not agreed to its fix.
    if muting_rule((replace(rule, up_to=None) for rule in ctx.config.mute), there, ctx.now()):
        return replace(record, held=Held(edit, "a rule in the configuration mutes it there"))
    mute = record.mute(journal)
    if mute and not holds(mute, there, None) and holds(replace(mute, up_to=None), there, ctx.now()):
        return replace(
            record, held=Held(edit, f"{short_principal(mute.by)} muted it, and `vpcmend unmute` lets the fix go ahead")
        )
    return replace(record, proposed=edit, held=report.held, once_fixed=fit_wording(report.fix.once_fixed))
