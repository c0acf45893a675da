"""The cases of ownership-takeover."""

from tests.checks.builder import HERE, NETWORK, PAYMENTS, ROBOT, START, about, actor, tags
from tests.checks.samples import CREATE_GATEWAY, DELETE_GATEWAY, OWNED, TAKEN, vpn
from tests.checks.table import SILENT, Row
from vpcmend.checks.ownership_takeover import check
from vpcmend.model.change import NewPeering
from vpcmend.model.journal import Link
from vpcmend.model.owners import Owner
from vpcmend.model.resources import CustomerGateway, Peering, Side, Vpn
from vpcmend.model.subject import Kind

NEW = about("cgw-1")
SCRIPT, SCRIPT_AGAIN = actor("ci"), actor("ci", session="two")
STACK, OTHER_STACK = actor("ci", "terraform"), actor("ci", "terraform", "two")
REFUSED = {"error": "IncorrectState"}
RESOLVED = TAKEN.resolved(check).wait(minutes=5)
SEEN = NEW.see(CustomerGateway(id="cgw-1"))


def twice(first, second, first_tags=None, second_tags=None, **gap):
    return NEW.call(CREATE_GATEWAY, first, first_tags).wait(**gap).call(CREATE_GATEWAY, second, second_tags)


def with_vpn(scene):
    return scene.call("CreateVpnConnection", PAYMENTS, resource="vpn-1", names=("cgw-1",))


def imported(scene, *stacks, since=START):
    return scene.but(owners=tuple(Owner("cgw-1", stack, f"aws_customer_gateway.{stack}", since) for stack in stacks))


ROWS = [
    Row("two stacks", TAKEN, "high", "terraform state rm", {"owner": "role/network", "owner_verified": True}),
    Row("an owner from history", TAKEN.but(watching_since=TAKEN.now), "high", "unverified", {"owner_verified": False}),
    Row("in one second", twice(NETWORK, PAYMENTS), "high", "prove no first owner", {"owner": None}),
    Row("known from an inventory", SEEN.wait(seconds=60).call(CREATE_GATEWAY), "high", evidence={"owner": None}),
    Row("known from a record", NEW.tag(ROBOT, Name="hq").wait(seconds=2).call(CREATE_GATEWAY), "high"),
    *(
        Row(
            f"one role, two {tool} stacks",
            twice(actor("ci", tool), actor("ci", tool, "two"), seconds=5),
            "high",
        )
        for tool in ("terraform", "opentofu", "pulumi", "cloudformation")
    ),
    Row("a script with other tags", twice(SCRIPT, SCRIPT, tags(Name="a"), tags(Team="b"), hours=1), "high"),
    Row("twins in one apply", twice(STACK, STACK, tags(Name="a"), tags(Name="b"), seconds=1), "high", "different tags"),
    Row("twins tagged afterwards", twice(STACK, STACK, seconds=1).tag(STACK, Name="a").tag(STACK, Name="b"), "high"),
    Row("live VPNs", TAKEN.beside(vpn()), "high", evidence={"dependent_vpns": ["vpn-1"]}),
    Row("VPNs from records", with_vpn(TAKEN).without(Vpn), "high", evidence={"dependent_vpns": ["vpn-1"]}),
    Row("a refused delete", TAKEN.call(DELETE_GATEWAY, PAYMENTS, **REFUSED), "critical", "tried to delete"),
    Row("the second party deletes it", TAKEN.call(DELETE_GATEWAY, PAYMENTS), "critical", "create it again"),
    Row("the owner deletes it", TAKEN.call(DELETE_GATEWAY), "high/over"),
    Row("the owner's delete is refused", TAKEN.call(DELETE_GATEWAY, **REFUSED), "high"),
    Row(
        "any delete under one role",
        twice(STACK, OTHER_STACK, minutes=2).wait(minutes=2).call(DELETE_GATEWAY, STACK),
        "critical",
    ),
    Row("a delete after a resolve", RESOLVED.call(DELETE_GATEWAY, PAYMENTS), SILENT),
    Row("a new takeover after a resolve", RESOLVED.call(CREATE_GATEWAY, ROBOT), "high"),
    Row("an SDK's retry", twice(STACK, STACK, tags(Name="a"), tags(Name="a"), seconds=30).tag(STACK, Name="a"), SILENT),
    Row("a retry that adds a tag", twice(STACK, STACK, tags(A="1"), tags(A="1", B="2"), seconds=60), SILENT),
    Row("too late for a retry", twice(STACK, STACK, seconds=61), "high"),
    Row("a script run twice", twice(SCRIPT, SCRIPT_AGAIN, tags(Name="a"), tags(Name="a"), days=1), SILENT),
    Row("a create that failed", OWNED.call(CREATE_GATEWAY, PAYMENTS, resource="", **REFUSED), SILENT),
    Row("a create after a delete", OWNED.call(DELETE_GATEWAY).wait(minutes=2).call(CREATE_GATEWAY, PAYMENTS), SILENT),
    Row("seen just before its record", SEEN.wait(seconds=59).call(CREATE_GATEWAY), SILENT),
    Row("shared by another stack's VPN", with_vpn(OWNED), SILENT),
    Row("in one state", imported(SEEN, "network"), SILENT),
    Row("in two states", imported(SEEN, "app", "network"), "high", "state rm aws_customer_gateway.app"),
    Row(
        "the first owner's Name",
        TAKEN.tag(PAYMENTS, Name="theirs"),
        "high",
        "This is for role/payments",
        {"name": "hq"},
    ),
    Row(
        "in two states, and deleted",
        imported(SEEN, "app", "network").wait(hours=1).call(DELETE_GATEWAY).vanish(),
        "critical",
        "was deleted",
    ),
    Row("in two states that are out of date", imported(SEEN, "app", "network").vanish(), "high/over"),
    Row("a third party", TAKEN.call(CREATE_GATEWAY, actor("data", "pulumi")), "high", "pulumi state delete"),
    Row("is counted", TAKEN.call(CREATE_GATEWAY, actor("data", "pulumi")), "high", "has several owners"),
    Row("no first owner is named", twice(NETWORK, PAYMENTS), "high", "The other owner changes nothing"),
]


CREATE_PEERING = "CreateVpcPeeringConnection"
SIDES = {"requester": Side("requester", HERE, "vpc-1"), "accepter": Side("accepter", HERE, "vpc-2")}
PEERED = Peering(id="pcx-1", state="active", tags={"Name": "hq", "Team": "a"}, **SIDES)
MADE = about("pcx-1").call(CREATE_PEERING, NETWORK, tags(Name="hq", Team="a")).wait(hours=1)
LINKED = about("vpc-1+vpc-2", Kind.VPC_PAIR).record(Link(START, "pcx-1"))


def refused(by):
    scene = about("vpc-1+vpc-2", Kind.PEERING_REQUEST).wait(hours=1)
    asked = tags(Name="hq", Team="b")
    return scene.call(CREATE_PEERING, by, asked, detail=NewPeering(**SIDES), resource="", error="InvalidParameterValue")


REFUSAL = refused(PAYMENTS).wait(minutes=2)
EXPLAINED = {"owner": "role/network", "in_the_way": ["pcx-1"], "differing_tags": ["Team"]}
ROWS += [
    Row("a peering with other tags", REFUSAL.beside(PEERED).knowing(MADE), "low", "Nothing was created", EXPLAINED),
    Row("that refusal, just now", refused(PAYMENTS).beside(PEERED), SILENT, again={"minutes": 2}),
    Row("that refusal, from records", REFUSAL.without(Peering).knowing(MADE, LINKED), "low", evidence=EXPLAINED),
    Row("that refusal alone", REFUSAL.without(Peering), "low", "Find the peering"),
    Row("the peering in the way is gone", REFUSAL, SILENT),
    Row(
        "the request succeeds later",
        REFUSAL.beside(PEERED).knowing(MADE.wait(minutes=1).call(CREATE_PEERING, PAYMENTS)),
        SILENT,
    ),
    Row(
        "a script that expects the refusal",
        refused(SCRIPT).wait(minutes=2).beside(PEERED).knowing(MADE.tag(SCRIPT, Team="b")),
        SILENT,
    ),
]
