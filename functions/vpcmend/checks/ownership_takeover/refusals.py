"""A request for a peering that exists, which AWS refuses because it asks for other tags.

Nothing is taken over. But AWS's error names neither the peering nor its owner, and the obvious way past it, making the
tags agree, turns the refusal into a takeover. Such a call has no peering id, so it is filed under its two VPCs.
"""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import NamedTuple

from vpcmend.advice import tool_of
from vpcmend.advice.commands import aws, resolve
from vpcmend.advice.tool import Declared
from vpcmend.checks.shared.peerings import CREATE, WAITING
from vpcmend.model.advice import Step
from vpcmend.model.case import Case, NoOptions
from vpcmend.model.change import Change
from vpcmend.model.finding import Severity
from vpcmend.model.journal import Journal, Link
from vpcmend.model.resources import Peering
from vpcmend.model.subject import Identity
from vpcmend.model.tally import Counted
from vpcmend.model.text import listed_briefly, quoted
from vpcmend.model.verdict import Ending, LookAgain, Report, Verdict

REFUSED = "refused"  # what such a request is counted as
PATIENCE = timedelta(minutes=2)  # for a script that catches the error to show that it does


class Existing(NamedTuple):
    """The peering that is in the way. Its id is empty where neither Describe nor a record shows it."""

    id: str
    tags: Mapping[str, str | None]
    journal: Journal


def judge(case: Case[NoOptions]) -> Verdict:
    existing = _existing_peering(case) if case.journal.changes else None
    if not existing:
        return
    refused = _unsettled(case.journal.changes, existing)
    if not refused:
        return
    report_at = refused[0].time + PATIENCE
    if case.now < report_at:
        yield LookAgain(report_at)
    else:
        yield _report(case, refused, existing)


def counted_refusals(journal: Journal) -> Iterator[Counted]:
    for call in journal.changes:
        yield REFUSED, call


def ending(case: Case[NoOptions]) -> Ending | None:
    existing = _existing_peering(case)
    if not existing:
        return Ending("The peering that was in the way is gone.")
    if case.journal.changes and not _unsettled(case.journal.changes, existing):
        return Ending(f"The caller has gone on to use {existing.id}.")
    return None


def _existing_peering(case: Case[NoOptions]) -> Existing | None:
    """Returns the peering in the way, from Describe or else from records. None if it is known to be gone."""
    requester, accepter = case.subject.key.split("+")
    peerings = case.find(Peering)
    if peerings is not None:
        for peering in peerings:
            if peering.within == (requester, accepter) and peering.state in (*WAITING, "active"):
                return Existing(peering.id, peering.tags, case.journal_of(peering.id))
        return None

    links = case.journal_at(Identity.of_peering(requester, accepter).at(case.place)).of(Link)
    if not links:
        return Existing("", {}, Journal())
    for peering_id in dict.fromkeys(link.resource for link in reversed(links)):
        journal = case.journal_of(peering_id)
        if not journal.deletion(peering_id):
            return Existing(peering_id, journal.tags(peering_id), journal)
    return None


def _unsettled(refusals: list[Change], existing: Existing) -> list[Change]:
    """Returns the refusals whose callers have not gone on with the peering.

    A script may catch the error, and then tag or accept the peering. A stack gets on only by a create that succeeds.
    """
    last_use = {}
    for call in existing.journal.changes:
        if call.ok and (call.call == CREATE or not call.actor.iac):
            last_use[call.actor.principal] = call
    unsettled = []
    for refusal in refusals:
        use = last_use.get(refusal.actor.principal)
        # Records show no order within a second, but only a create that came first can have been in the way.
        if not use or use.time < refusal.time or (use.time == refusal.time and use.call == CREATE):
            unsettled.append(refusal)
    return unsettled


def _report(case: Case[NoOptions], refused: list[Change], existing: Existing) -> Report:
    last = refused[-1]
    requester, accepter = case.subject.key.split("+")
    vpcs = f"{requester} and {accepter}"
    creates = existing.journal.creates(existing.id)
    differing = []
    if existing.id:
        differing = sorted(key for key, value in last.tags.items() if existing.tags.get(key) != value)

    sentences = [f"AWS refused a request by {last.byline}, because {existing.id or 'a peering'} already joins {vpcs}."]
    if creates:
        sentences.append(f"That was made by {creates[0].byline}.")
    if differing:
        sentences.append(f"The request asked for other tags: {listed_briefly(map(quoted, differing))}.")
    else:
        sentences.append("The request asked for tags that differ from that peering's.")
    sentences.append(
        "Nothing was created or taken over. Don't make the tags agree: AWS would then return the existing peering, "
        "and a destroy by either party would delete it."
    )
    return Report(
        severity=Severity.LOW,
        title=f"A second request to peer {vpcs} was refused",
        detail=" ".join(sentences),
        steps=_steps(case, last, existing.id),
        resource=existing.id or requester,
        calls=refused,
        evidence={
            "owner": creates[0].actor.principal if creates else None,
            "second_party": last.actor.principal,
            "in_the_way": [existing.id] if existing.id else [],
            "differing_tags": differing,
            "attempts": case.count(REFUSED, refused),
        },
        as_of=last.time,
        ends_when_quiet=True,
    )


def _steps(case: Case[NoOptions], refusal: Change, peering_id: str) -> list[Step]:
    requester, accepter = case.subject.key.split("+")
    steps = []
    if not peering_id:
        filters = (
            f"Name=requester-vpc-info.vpc-id,Values={requester}",
            f"Name=accepter-vpc-info.vpc-id,Values={accepter}",
        )
        steps.append(aws("Find the peering:", case.place, "describe-vpc-peering-connections", "--filters", *filters))
    request = Declared(
        type="aws_vpc_peering_connection", what=f"the refused request to peer {requester} and {accepter}"
    )
    return [
        *steps,
        Step(f"This is for {refusal.actor} to do. Leave alone whatever made the existing peering."),
        tool_of(refusal.actor).drop(request),
        Step(f"Have whatever referred to it, such as its routes, use {peering_id or 'the existing peering'}."),
        resolve(case.finding_id()),
    ]
