"""From what the checks said to each finding's text and status."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from vpcmend.engine.dossier import Dossier
from vpcmend.engine.judging import Judgement
from vpcmend.engine.observing import SETTLES_WITHIN
from vpcmend.engine.records import Tracked
from vpcmend.engine.runtime import Runtime
from vpcmend.model.config import Mode
from vpcmend.model.finding import Finding, Party, Status, finding_id
from vpcmend.model.fix import Stage
from vpcmend.model.journal import Journal, Verb
from vpcmend.model.muting import IGNORE_TAG, ignored, muting_rule
from vpcmend.model.resources import tags_in
from vpcmend.model.scope import Scope
from vpcmend.model.subject import Place
from vpcmend.model.text import plain, stamp
from vpcmend.model.verdict import Consent, LookAgain, Over, Report, Wake

MOST_ACTORS = 10


def settle(rt: Runtime, scope: Scope, dossier: Dossier, judgements: Sequence[Judgement]) -> dict[str, Consent]:
    """Update the dossier's findings. Returns the consent that each proposed fix needs, by finding."""
    undecided = {judgement.check.name for judgement in judgements if not judgement.decided}
    unsaid = {key for key, tracked in dossier.tracked.items() if tracked.reported.check not in undecided}
    for key, tracked in dossier.tracked.items():
        dossier.tracked[key] = replace(tracked, proposed=None, waiting="")

    consents = {}
    for judgement in judgements:
        for said in judgement.said:
            if isinstance(said, LookAgain) and said.at > rt.now():
                dossier.again.append(said.at)
            elif isinstance(said, Wake):
                dossier.wake.add(said.subject)
            elif isinstance(said, Over):
                unsaid |= {
                    finding_id(judgement.check.name, dossier.subject, said.discriminator)
                } & dossier.tracked.keys()
            elif isinstance(said, Report):
                tracked = _reported(rt, scope, dossier, judgement.check.name, said)
                dossier.tracked[tracked.id] = tracked
                unsaid.discard(tracked.id)
                if said.fix and tracked.proposed:
                    consents[tracked.id] = said.fix.consent
    for key in unsaid:
        dossier.tracked[key] = replace(dossier.tracked[key], active=False)
    decide_statuses(rt, dossier)
    return consents


def _reported(rt: Runtime, scope: Scope, dossier: Dossier, check: str, report: Report) -> Tracked:
    subject, now = dossier.subject, rt.now()
    key = finding_id(check, subject, report.discriminator)
    was = dossier.tracked.get(key)
    if was and was.reported.status is Status.FIXED:
        return was

    as_of = report.as_of or (was.as_of if was and was.active else None) or now
    lapsed = report.lapses and (dossier.head.gone or now >= as_of + rt.config.quiet_period)
    active = not (report.over or lapsed)
    if active and report.lapses:
        dossier.again.append(as_of + rt.config.quiet_period)

    name = dossier.head.states.get("tag:Name") if not report.resource else None
    context = {"name": name and name.value, "vpc": dossier.present and dossier.present.vpc_id}
    latest = {(call.actor.principal, call.actor.tool): call.time for call in sorted(report.calls, key=lambda c: c.time)}
    finding = Finding(
        id=key,
        check=check,
        # It ends as severe as it was, so that a subscriber who filters by severity hears of that too.
        severity=was.reported.severity if was and not active else report.severity,
        status=was.reported.status if was else Status.OPEN,
        account=subject.place.account,
        region=subject.place.region,
        resource=report.resource or subject.key,
        title=report.title,
        detail=report.detail,
        advice=report.advice,
        actors=tuple(Party(*actor, time) for actor, time in latest.items())[:MOST_ACTORS],
        evidence={**{key: value for key, value in context.items() if value}, **report.evidence},
        first_seen=was.reported.first_seen if was else min(as_of, now),
        last_changed=was.reported.last_changed if was else now,
    )
    proposal = report.fix if active and report.fix and _may_fix(rt, scope, finding, report.fix.edit.place) else None
    tracked = replace(
        was or Tracked(subject=subject, reported=finding),
        reported=finding,
        active=active,
        as_of=as_of,
        dated=report.as_of is not None,
    )
    if proposal and (not tracked.fix or tracked.fix.write.stage is Stage.REFUSED):
        return replace(tracked, proposed=proposal.edit, once_fixed=proposal.once_fixed)
    return tracked


def _may_fix(rt: Runtime, scope: Scope, finding: Finding, place: Place) -> bool:
    """By the mode and the mute rules of the place that would change, which need not be the finding's."""
    there = replace(finding, account=place.account, region=place.region)
    on_fix = scope.mode(rt.config.checks[finding.check], place.account) is Mode.FIX
    return on_fix and not muting_rule(rt.config.mute, there)


def decide_statuses(rt: Runtime, dossier: Dossier) -> None:
    for key, tracked in dossier.tracked.items():
        status, because, until = _status(rt, dossier, tracked)
        dossier.tracked[key] = replace(tracked, reported=replace(tracked.reported, status=status), because=because)
        dossier.again += [until] if until else []


def _status(rt: Runtime, dossier: Dossier, tracked: Tracked) -> tuple[Status, str, datetime | None]:
    if tracked.fix and tracked.fix.write.stage is Stage.CONFIRMED:
        return Status.FIXED, "", None
    resolve = dossier.journal.last_action(tracked.id, Verb.RESOLVE)
    if resolve and tracked.as_of and tracked.as_of <= resolve.time:
        return (
            Status.RESOLVED,
            f"Resolved by {resolve.by} at {stamp(resolve.time)}. {plain(resolve.reason)}".strip(),
            None,
        )
    if not tracked.active:
        return Status.RESOLVED, "", None

    mute = dossier.journal.last_action(tracked.id, Verb.MUTE, Verb.UNMUTE)
    if mute and mute.verb is Verb.MUTE and not (mute.until and mute.until <= rt.now()):
        until = f" until {stamp(mute.until)}" if mute.until else ""
        return Status.MUTED, f"Muted by {mute.by}{until}: {plain(mute.reason)}", mute.until
    if rule := muting_rule(rt.config.mute, tracked.reported):
        return Status.MUTED, f"Muted by a rule in the configuration: {plain(rule.reason)}", None
    if ignored(_tags(rt, dossier, tracked.reported.resource), tracked.reported.check):
        return Status.MUTED, f"Muted by the tag {IGNORE_TAG}.", None
    return Status.OPEN, "", None


def _tags(rt: Runtime, dossier: Dossier, resource: str) -> dict[str, str | None]:
    """As last seen, but for the records that Describe may not have caught up with: all, if it never was seen."""
    subject = dossier.subject.place.subject(resource)
    states, journal = dossier.head.states, dossier.journal
    if subject and subject != dossier.subject:
        contents = rt.store.load(subject, dossier.since)
        states, journal = contents.head.value.states if contents.head else {}, Journal(contents.entries)
    settings: dict[str, str | None] = {name: state.value for name, state in states.items()}
    for change in journal.changes:
        if change.resource == resource and (not states or rt.now() - change.time < SETTLES_WITHIN):
            settings |= change.effect(settings)
    return tags_in(settings)
