"""The cases of peering-acceptance."""

from dataclasses import replace
from datetime import timedelta

from tests.checks.builder import HERE, NETWORK, OTHER_ACCOUNT, OTHER_REGION, ROBOT, START, about
from tests.checks.samples import accepted, peering, requested
from tests.checks.table import SILENT, Row
from vpcmend.checks.peering_acceptance import check
from vpcmend.model.change import NewPeering
from vpcmend.model.finding import Status
from vpcmend.model.journal import Link
from vpcmend.model.resources import Vpc
from vpcmend.model.scope import Scope
from vpcmend.model.subject import Kind
from vpcmend.model.verdict import Undecided, Wake

REJECTED = requested().wait(minutes=1).see(peering("rejected"))
OVERLAPPING = peering("failed", peer_range="10.1.128.0/17", reason="Overlapping CIDR range.")
NOBODY_TRUSTED = {"trusted_accounts": []}
BOTH_REGIONS = Scope((HERE.account,), (HERE.region, OTHER_REGION.region))
PAIR = about("vpc-1+vpc-2", Kind.VPC_PAIR).record(Link(START, "pcx-1"), Link(START + timedelta(hours=1), "pcx-2"))

EVERYWHERE = Scope((HERE.account, OTHER_ACCOUNT.account), BOTH_REGIONS.regions)
PEER = Vpc(id="vpc-2", cidrs=("10.2.0.0/16",))


def failed(by=NETWORK, scope=EVERYWHERE, **fields):
    """Returns a request that has failed. As in AWS, it shows no range for its peer."""
    request = peering("failed", reason="Failed due to incorrect VPC-ID", **fields)
    request = replace(request, accepter=replace(request.accepter, cidrs=()))
    created = about("pcx-1").call("CreateVpcPeeringConnection", by, detail=NewPeering(*request.sides))
    return created.see(request).but(scope=scope)


ROWS = [
    Row(
        "the peer is in another Region",
        failed().beside(PEER, at=OTHER_REGION),
        "medium",
        'peer_region = "eu-west-1"',
        {"peer_is_in": str(OTHER_REGION)},
    ),
    Row("the same, for a script", failed(ROBOT).beside(PEER, at=OTHER_REGION), "medium", "--peer-region eu-west-1"),
    Row("the peer is in another account", failed().beside(PEER, at=OTHER_ACCOUNT), "medium", 'peer_owner_id = "2222'),
    Row(
        "the peer is shared by another account",
        failed().beside(replace(PEER, owner=OTHER_ACCOUNT.account)),
        "medium",
        "its peer is in another account",
    ),
    Row(
        "the peer is elsewhere, and overlaps",
        failed().beside(replace(PEER, cidrs=("10.1.0.0/24",)), at=OTHER_REGION),
        "medium",
        "Renumber one",
    ),
    Row(
        "the peer was elsewhere, and the request is no longer listed",
        failed().with_arns().beside(PEER, at=OTHER_REGION).reported(check).vanish(),
        "medium",
        evidence={"peer_is_in": str(OTHER_REGION)},
    ),
    Row("the peer is nowhere", failed(), "medium", "No other watched account or Region has it."),
    Row(
        "too many places to look in",
        failed(scope=Scope((HERE.account, *(f"{number:012d}" for number in range(99))), (HERE.region,))),
        "medium",
        "read 40 of the 99 other places",
    ),
    Row(
        "the peer is not watched", failed(scope=BOTH_REGIONS, accepter=OTHER_ACCOUNT), "medium", "overlaps 10.1.0.0/16"
    ),
    Row("nothing is wrong with the peer", failed().beside(PEER), "medium", "id, account and Region are right"),
    Row("initiating", about("pcx-1").see(peering("initiating-request")), SILENT, again={"seconds": 30}),
    Row("pending for 59 minutes", requested().wait(minutes=59), SILENT, again={"minutes": 1}),
    Row("pending for an hour", requested().wait(hours=1), "low", "accept-vpc-peering-connection"),
    Row("a day from expiry", requested().wait(days=6), "medium", "about to expire"),
    Row("from a stranger", requested(requester=OTHER_ACCOUNT).wait(hours=1), "low", "Verify the requester"),
    Row(
        "from a stranger, and rejected",
        requested(requester=OTHER_ACCOUNT).see(peering("rejected", requester=OTHER_ACCOUNT)),
        SILENT,
    ),
    Row(
        "already joined",
        requested().beside(peering(id="pcx-2")).wait(hours=1),
        "low",
        "delete-vpc-peering-connection",
        {"joined_by": "pcx-2"},
    ),
    Row(
        "the requester is watched too", requested(requester=OTHER_REGION).but(scope=BOTH_REGIONS).wait(hours=1), SILENT
    ),
    Row("provisioning", requested().see(peering("provisioning")).wait(hours=2), SILENT),
    Row("active", accepted().wait(hours=2), SILENT),
    Row("deleted while pending", requested().wait(hours=2).reported(check).vanish(), SILENT),
    Row("rejected", REJECTED, "medium", "was rejected", again={"days": 7}),
    Row("expired", requested().wait(days=7).see(peering("expired")), "medium", evidence={"state": "expired"}),
    Row(
        "failed",
        about("pcx-1").see(OVERLAPPING),
        "medium",
        "AWS says",
        {"overlaps": ["10.1.0.0/16 with 10.1.128.0/17"]},
    ),
    Row("ended, and no longer listed", REJECTED.with_arns().reported(check).wait(days=2).vanish(), "medium"),
    Row(
        "ended, then listed as pending",
        REJECTED.wait(seconds=1).see(peering("pending-acceptance")),
        SILENT,
        also=Undecided(),
    ),
    Row("a new peering joins the VPCs", REJECTED.beside(peering(id="pcx-2")), "medium/over"),
    Row("a new peering wakes the old", PAIR, SILENT, also=Wake(HERE.subject("pcx-1"))),
    Row("a week later", REJECTED.wait(days=7), "medium/over"),
    Row("resolved before", REJECTED.reported(check, Status.RESOLVED), SILENT),
    Row("an untrusted peer", accepted(accepter=OTHER_ACCOUNT).but(config=NOBODY_TRUSTED), "high", "delete-vpc-peering"),
    Row(
        "an untrusted request",
        requested(requester=OTHER_ACCOUNT).but(config=NOBODY_TRUSTED),
        "high",
        "reject-vpc-peering",
    ),
    Row("reaches nothing yet", requested(requester=OTHER_ACCOUNT).but(config=NOBODY_TRUSTED), "high", "would reach"),
    Row(
        "a trusted peer",
        accepted(accepter=OTHER_ACCOUNT).but(config={"trusted_accounts": [OTHER_ACCOUNT.account]}),
        SILENT,
    ),
    Row("no list of trusted accounts", accepted(accepter=OTHER_ACCOUNT), SILENT),
]
