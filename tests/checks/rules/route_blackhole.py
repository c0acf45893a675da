"""The cases of route-blackhole."""

from dataclasses import replace

from tests.checks.builder import HERE, ROBOT, about
from tests.checks.samples import peering, requested, route
from tests.checks.table import SILENT, Row
from vpcmend.model.resources import InternetGateway, Peering, Route, RouteTable, Subnet, TransitGateway
from vpcmend.model.verdict import Wake


def table(target="nat-1", to="0.0.0.0/0", blackhole=True, associated_ids=("subnet-1",), **fields):
    return RouteTable(
        id="rtb-1", vpc="vpc-1", associated_ids=associated_ids, routes=(Route(to, target, blackhole),), **fields
    )


def first_seen(**fields):
    """Returns a table as it was at the first look, by default with a blackhole."""
    return about("rtb-1").see(table(**fields))


PUBLIC_TABLE = replace(table("igw-1", blackhole=False, associated_ids=("subnet-2",)), id="rtb-2")
NAT_DELETED = about("nat-1").call("DeleteNatGateway", ROBOT)
JUST_BROKEN = first_seen(blackhole=False).wait(seconds=1).see(table())
MAIN = first_seen(associated_ids=(), main=True).beside(Subnet(id="subnet-1", vpc="vpc-1"))


def detached(vpc):
    gateway = about("igw-1").call("DetachInternetGateway", ROBOT, names=(vpc,))
    return first_seen(target="igw-1").knowing(gateway).wait(minutes=5)


ROWS = [
    Row("a live route", first_seen(blackhole=False), SILENT),
    Row("for 4 minutes", JUST_BROKEN.wait(minutes=4), SILENT, again={"minutes": 1}),
    Row("for 5 minutes", JUST_BROKEN.wait(minutes=5), "high", "no record shows who"),
    Row("a route that was just edited", route(first_seen(), "nat-1"), SILENT, again={"minutes": 5}),
    Row(
        "with who caused it",
        first_seen().knowing(NAT_DELETED).wait(minutes=5),
        "high",
        "DeleteNatGateway by role/robot",
    ),
    Row("detached from this VPC", detached("vpc-1"), "high", "DetachInternetGateway by role/robot"),
    Row("detached from another VPC", detached("vpc-2"), "high", "no record shows who"),
    Row("IPv6", first_seen(to="::/0"), "high", "--destination-ipv6-cidr-block ::/0"),
    Row("a prefix list", first_seen(to="pl-1"), "high", "--destination-prefix-list-id pl-1"),
    Row("no subnet uses the table", first_seen(associated_ids=()), "info", "No subnet"),
    Row("a subnet falls to the main table", MAIN, "high"),
    Row(
        "no subnet falls to the main table",
        MAIN.beside(RouteTable(id="rtb-2", vpc="vpc-1", associated_ids=("subnet-1",))),
        "info",
    ),
    Row("the subnets can't be read", MAIN.without(Subnet), "high"),
    Row("a pending peering", first_seen(target="pcx-1").beside(peering("pending-acceptance")), SILENT),
    Row("a peering that can't be read", first_seen(target="pcx-1").without(Peering), SILENT),
    Row("a deleted peering", first_seen(target="pcx-1").beside(peering("deleted")), "high"),
    Row("a deleted target wakes its tables", NAT_DELETED.beside(table()), SILENT, also=Wake(HERE.subject("rtb-1"))),
    Row(
        "a stopped instance",
        about("rtb-1").see(replace(table(), routes=(Route("0.0.0.0/0", "eni-1", True, "i-1"),))),
        "high",
        "start-instances --instance-ids i-1",
    ),
    Row("a gateway to attach again", detached("vpc-1"), "high", "attach-internet-gateway"),
    Row(
        "a new peering to that range",
        first_seen(target="pcx-1", to="10.2.0.0/16").knowing(requested()).beside(peering(id="pcx-2")),
        "high",
        "--vpc-peering-connection-id pcx-2",
    ),
    Row(
        "another peering to that range",
        first_seen(target="pcx-9", to="10.2.0.0/16").beside(peering()),
        "high",
        "No record shows which VPC the peering led to",
    ),
    Row(
        "a deleted peering whose VPCs are known",
        first_seen(target="pcx-1", to="10.2.0.0/16").knowing(requested()),
        "high",
        "create-vpc-peering-connection --vpc-id vpc-1 --peer-vpc-id vpc-2",
    ),
    Row(
        "a transit gateway that is still there",
        first_seen(target="tgw-1").beside(TransitGateway(id="tgw-1"), Subnet(id="subnet-1", vpc="vpc-1")),
        "high",
        "create-transit-gateway-vpc-attachment --transit-gateway-id tgw-1 --vpc-id vpc-1 --subnet-ids subnet-1",
    ),
    Row(
        "detached and then deleted",
        first_seen(target="igw-1")
        .knowing(about("igw-1").call("DeleteInternetGateway").call("DetachInternetGateway", names=("vpc-1",)))
        .wait(minutes=5),
        "high",
    ),
    Row("a NAT gateway can't be detached", first_seen(), "high", "nat-1, has been deleted; no record"),
    Row(
        "a gateway that is still there",
        first_seen(target="igw-1").beside(InternetGateway(id="igw-1")),
        "high",
        "igw-1, is not attached to vpc-1; no record",
    ),
    Row(
        "can be attached again",
        first_seen(target="igw-1").beside(InternetGateway(id="igw-1")),
        "high",
        "Option 1. Attach igw-1 to vpc-1",
    ),
    Row(
        "unless another VPC has it",
        first_seen(target="igw-1").beside(InternetGateway(id="igw-1", vpc="vpc-2")),
        "high",
        "Option 1. Find another internet gateway",
    ),
    Row("a gateway that is not", first_seen(target="igw-1"), "high", "igw-1, has been deleted; no record"),
    Row("gateways can't be read", first_seen(target="igw-1").without(InternetGateway), "high", "is gone or detached"),
    Row(
        "the VPC's only NAT gateway",
        first_seen().beside(table(), PUBLIC_TABLE, Subnet(id="subnet-2", vpc="vpc-1", cidrs=("10.1.2.0/24",))),
        "high",
        "create-nat-gateway --subnet-id subnet-2",
    ),
    Row("a gateway to replace", first_seen(), "high", '--nat-gateway-id "$GATEWAY"'),
]

NO_RUNNABLE_CURE = {"No record shows which VPC the peering": "Only the owner of that range knows which VPC has it."}
