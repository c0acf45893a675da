"""The wording of the findings, their cures, and why they end."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from vpcmend.advice.commands import resolve
from vpcmend.checks.peering_acceptance import facts, failure
from vpcmend.checks.peering_acceptance.facts import ENDED_STATES
from vpcmend.checks.shared.peerings import ACCEPT, CREATE, DELETE, LIFECYCLE, REJECT, peering_command, use_instead
from vpcmend.model.advice import Step, either
from vpcmend.model.case import Case
from vpcmend.model.finding import Finding, Severity
from vpcmend.model.resources import Peering, Side
from vpcmend.model.text import stamp, when, worded_duration
from vpcmend.model.verdict import Ending, OtherFinding, Report, Wording

HOW_IT_ENDED = {"expired": "expired", "rejected": "was rejected", "failed": "failed"}


def pending(case: Case[Any], peering: Peering, since: datetime, about_to_expire: bool) -> Report:
    requester, accepter = peering.sides
    expires = stamp(facts.expiry(case, peering))
    who_accepts = f"account {accepter.place.account} in {accepter.place.region}"
    if case.trusts(requester.place.account):
        step = peering_command(f"If it is wanted, {who_accepts} must accept it:", accepter.place, "accept", peering.id)
    else:
        advice = (
            f"vpcmend doesn't know account {requester.place.account}, and anyone can send a request. Verify the "
            "requester through a contact that you already have. If nobody claims it, reject it:"
        )
        step = peering_command(advice, accepter.place, "reject", peering.id)
    outlook = (
        "is about to expire, still waiting to be accepted" if about_to_expire else "is still waiting to be accepted"
    )
    return Report(
        severity=Severity.MEDIUM if about_to_expire else Severity.LOW,
        title=f"{peering.id} {outlook}",
        detail=f"{requester} asked to peer with {accepter}. No traffic flows until {who_accepts} accepts, "
        f"and the request expires at {when(facts.expiry(case, peering))}.",
        steps=[step],
        calls=case.journal.creates(peering.id)[:1],
        evidence={"state": peering.state, "expires": expires, "accepter": str(accepter.place)},
        as_of=since,
    )


def already_joined(case: Case[Any], peering: Peering, twin: Peering, since: datetime) -> Report:
    return Report(
        severity=Severity.LOW,
        title=f"{peering.id} can't be accepted, since {twin.id} already joins those VPCs",
        detail=f"{peering.requester} asked to peer with {peering.accepter}. {twin.id} is active between them, and AWS "
        "allows only one. Traffic flows through that one.",
        steps=use_instead(case, peering.id, peering.requester.place, twin.id),
        calls=case.journal.creates(peering.id)[:1],
        evidence={
            "state": peering.state,
            "expires": stamp(facts.expiry(case, peering)),
            "accepter": str(peering.accepter.place),
            "joined_by": twin.id,
        },
        as_of=since,
        explained_by=OtherFinding("blocked-call", ACCEPT),
    )


def untrusted_report(case: Case[Any], peering: Peering, peer: Side) -> Report:
    is_incoming_request = peer.name == "requester" and peering.state == "pending-acceptance"
    verb = "reject" if is_incoming_request else "delete"
    ends = f"{peering.other(peer)} to {peer}"
    if peering.state == "active":
        reaches, detail = "reaches", f"It joins {ends}, and is active. Where it is routed"
    else:
        state = peering.state.replace("-", " ")
        reaches, detail = "would reach", f"It would join {ends}, and its state is {state}. Once it is active and routed"
    return Report(
        discriminator="untrusted",
        severity=Severity.HIGH,
        title=f"{peering.id} {reaches} account {peer.place.account}, which is not trusted",
        detail=f"{detail}, that account can reach your network.",
        steps=[
            Step(
                "Verify who owns that account. If it is meant to be a peer, add it to trusted_accounts, and stop here."
            ),
            peering_command("If not, end the peering. Any traffic through it stops:", case.place, verb, peering.id),
        ],
        calls=facts.successful_calls(case, *LIFECYCLE),
        evidence={"peer_account": peer.place.account, "state": peering.state},
        as_of=case.state.since,
    )


def ended_report(case: Case[Any], peering: Peering) -> Report:
    outcome = HOW_IT_ENDED[peering.state]
    diagnosis = failure.diagnose(case, peering)
    peer = peering.accepter.vpc if diagnosis.peer_is_in else peering.accepter
    detail = f"The request from {peering.requester} to {peer} {outcome}, so no traffic flows."
    if diagnosis.cause:
        detail += f" {diagnosis.cause}"
    reason_adds_nothing = peering.reason.rstrip(".").lower() in ("", peering.state)
    if not reason_adds_nothing and not diagnosis.peer_is_in:
        detail += f" AWS says: {peering.reason.rstrip('.')}."
    steps = either(diagnosis.cure, [resolve(case.finding_id(), "If it is no longer wanted, end this finding:")])
    title = f"{peering.id} {outcome}"
    evidence = {"state": peering.state, "overlaps": diagnosis.overlaps}
    if diagnosis.peer_is_in:
        is_in_another_region = diagnosis.peer_is_in.region != peering.accepter.place.region
        title += f", since its peer is in another {'Region' if is_in_another_region else 'account'}"
        evidence["peer_is_in"] = str(diagnosis.peer_is_in)
    elif diagnosis.overlaps and peering.state == "failed":
        title += ", since the VPCs' ranges overlap"
    return _ended_report(case, Wording(title, detail, steps=steps), evidence)


def ended_and_unlisted(case: Case[Any], earlier: Finding) -> Report:
    """Returns the earlier finding in the same words, since EC2 shows nothing to word it from."""
    wording = Wording(earlier.title, earlier.detail, earlier.advice, earlier.steps)
    evidence = {key: earlier.evidence[key] for key in ("state", "overlaps", "peer_is_in") if key in earlier.evidence}
    return _ended_report(case, wording, evidence)


def ending(case: Case[Any], evidence: Mapping[str, Any]) -> Ending | None:
    peering = case.resource(Peering)
    if evidence["state"] in ENDED_STATES:
        if successors := facts.alive_between_same_vpcs(case):
            return Ending(f"{successors[0].id} has been requested between the same VPCs.")
        if case.now < case.state.since + case.config.quiet_period:
            return None
        quiet = worded_duration(case.config.quiet_period)
        return Ending(f"No other peering was requested between the same VPCs within {quiet}.", still_broken=True)
    if not peering:
        return None
    answers = facts.successful_calls(case, ACCEPT, REJECT, DELETE)
    by_whom = f" by {answers[-1].byline}" if answers else ""
    if peering.state in ENDED_STATES:
        return Ending(f"The request {HOW_IT_ENDED[peering.state]}{by_whom}.")
    if "peer_account" in evidence:
        return Ending("That account is trusted now.")
    return Ending(f"It was accepted{by_whom}.")


def _ended_report(case: Case[Any], wording: Wording, evidence: Mapping[str, Any]) -> Report:
    return Report(
        severity=Severity.MEDIUM,
        title=wording.title,
        detail=wording.detail,
        advice=wording.advice,
        steps=wording.steps,
        calls=facts.successful_calls(case, CREATE, REJECT),
        evidence=evidence,
        as_of=case.state.since,
    )
