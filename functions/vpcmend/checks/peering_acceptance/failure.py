"""Why a request failed, and how to ask again. AWS has one message for a wrong VPC, account or Region, or overlap."""

from dataclasses import replace
from typing import Any, NamedTuple

from vpcmend.advice import tool_of
from vpcmend.advice.commands import lookup
from vpcmend.advice.links import PEERING, accept_new_peering
from vpcmend.advice.tool import Argument, Declared
from vpcmend.checks.peering_acceptance import facts
from vpcmend.checks.shared.elsewhere import look_elsewhere
from vpcmend.model.advice import Step
from vpcmend.model.case import Case
from vpcmend.model.resources import Peering, Side, Vpc
from vpcmend.model.subject import Place
from vpcmend.model.text import listed

_PEER_REGION = Argument("PeerRegion", "peer_region")
_PEER_OWNER = Argument("PeerOwnerId", "peer_owner_id")
_RENUMBER = Step("VPCs with overlapping ranges can't be peered. Renumber one, or use PrivateLink between them.")


class Diagnosis(NamedTuple):
    cause: str
    cure: list[Step]
    overlaps: list[str]
    peer_is_in: Place | None = None  # set if that is not where the request said


def diagnose(case: Case[Any], peering: Peering) -> Diagnosis:
    """Returns what Describe shows to be wrong with a request that has ended."""
    if overlaps := facts.overlapping_ranges(case, peering):
        return Diagnosis(f"Their ranges overlap: {listed(overlaps)}.", [_RENUMBER], overlaps)
    if peering.state != "failed":
        return Diagnosis("", _ask_again(case, peering, peering.accepter), [])

    named = peering.accepter
    listed_there = case.find(Vpc, named.place, id=named.vpc) if case.scope.manages(named.place.account) else None
    if listed_there:
        return _diagnose_known_peer(case, peering, listed_there[0], named.place)
    search = look_elsewhere(case, Vpc, named.vpc, named.place)
    if search.resource and search.place:
        return _diagnose_known_peer(case, peering, search.resource, search.place)

    if listed_there is None:
        cause = f"vpcmend can't read the VPCs of {_worded(named.place)}, so it can't tell what was wrong."
        question = f"Ask the owner of {named.vpc} to confirm its id, account and Region"
        if ranges := facts.ranges_of(case, peering.requester):
            question += f", and that none of its ranges overlaps {listed(ranges)}"
    else:
        cause = f"There is no {named.vpc} in {_worded(named.place)}. {search.where_it_is_not}"
        question = "Ask the peer's owner for the VPC's id, account and Region"
    return Diagnosis(cause.rstrip(), [Step(f"{question}. Then make the request again.")], [])


def _diagnose_known_peer(case: Case[Any], peering: Peering, vpc: Vpc, listed_in: Place) -> Diagnosis:
    # A shared VPC is listed in each participant's account too, but only its owner can be the peer.
    home = Place(vpc.owner or listed_in.account, listed_in.region)
    peer = replace(peering.accepter, place=home, cidrs=vpc.cidrs)
    if home == peering.accepter.place:
        cause = "The peer's id, account and Region are right, and no overlap is known, so the cause may have passed."
        return Diagnosis(cause, _ask_again(case, peering, peer), [])

    cause = f"{vpc.id} is in {_worded(home)}, but the request looked for it in {_worded(peering.accepter.place)}."
    if overlaps := facts.overlapping_ranges(case, replace(peering, accepter=peer)):
        return Diagnosis(f"{cause} Their ranges overlap too: {listed(overlaps)}.", [_RENUMBER], overlaps, home)
    return Diagnosis(cause, _ask_again(case, peering, peer), [], home)


def _worded(place: Place) -> str:
    return f"account {place.account} in {place.region}"


def _ask_again(case: Case[Any], peering: Peering, peer: Side) -> list[Step]:
    """Returns the steps that make a new request, to the peer where it really is."""
    requester = peering.requester
    steps = []
    if peer.place.account != requester.place.account:
        steps.append(Step(f"If it is still wanted, agree it with account {peer.place.account} first."))
    creates = case.journal.creates(peering.id)
    if creates:
        tool = tool_of(creates[0].actor)
        declared = Declared(type="aws_vpc_peering_connection", id=peering.id, what=f"the peering with {peer.vpc}")
        if peer.place.region != peering.accepter.place.region:
            steps.append(tool.set(declared, _PEER_REGION, peer.place.region))
        if peer.place.account != peering.accepter.place.account:
            steps.append(tool.set(declared, _PEER_OWNER, peer.place.account))
        if creates[0].actor.uses_terraform_provider and peer.place not in (requester.place, peering.accepter.place):
            # The provider can accept only in its own account and Region.
            steps.append(tool.also_unset(declared, Argument("", "auto_accept")))
        if creates[0].actor.iac:
            run_again = tool.run_again()
            if not steps:
                run_again = replace(run_again, text=f"Ask again. {run_again.text}")
            return [*steps, run_again, Step("Have the new request accepted within 7 days.")]

    request = (
        "create-vpc-peering-connection", "--vpc-id", requester.vpc, "--peer-vpc-id", peer.vpc,
        "--peer-owner-id", peer.place.account, "--peer-region", peer.place.region,
    )  # fmt: skip
    query = "VpcPeeringConnection.VpcPeeringConnectionId"
    return [
        *steps,
        lookup(f"Ask again, as account {requester.place.account}:", PEERING, requester.place, *request, query=query),
        accept_new_peering(requester.place, peer.place),
    ]
