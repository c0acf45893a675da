"""The commands that make a deleted peering or NAT gateway again, under a new id."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from vpcmend.advice.commands import Variable, aws, lookup, route, with_retry
from vpcmend.model.advice import Step
from vpcmend.model.resources import RouteTable, Side
from vpcmend.model.subject import Place, prefix_of
from vpcmend.network.entries import RoutingEntry

if TYPE_CHECKING:  # kept out of the cold start
    from vpcmend.network.topology import Topology

DEFAULT_ROUTE = "0.0.0.0/0"
PEERING = Variable("PEERING")
ALLOCATION = Variable("ALLOCATION")
NAT_GATEWAY = Variable("NAT_GATEWAY")


def peer_again(
    requester: Side, accepter: Side, routes: Iterable[RoutingEntry], deleted_routes: Iterable[RoutingEntry] = ()
) -> list[Step]:
    """Returns the steps that peer two VPCs, point some routes at the new peering, and make the deleted ones again."""
    request = (
        "create-vpc-peering-connection", "--vpc-id", requester.vpc, "--peer-vpc-id", accepter.vpc,
        "--peer-owner-id", accepter.place.account, "--peer-region", accepter.place.region,
    )  # fmt: skip
    text = f"Peer {requester.vpc} and {accepter.vpc} again. If a stack owns the peering, run that stack instead:"
    steps = [
        lookup(text, PEERING, requester.place, *request, query="VpcPeeringConnection.VpcPeeringConnectionId"),
        accept_new_peering(requester.place, accepter.place),
        *_repoint(routes, "VpcPeeringConnectionId", PEERING),
    ]
    for entry in deleted_routes:
        text = f"Send {entry.name} to the new peering in {entry.holder}:"
        steps.append(route(text, entry.place, "create", entry.holder, entry.name, "VpcPeeringConnectionId", PEERING))
    return steps


def accept_new_peering(requester: Place, accepter: Place) -> Step:
    """Returns the step that accepts the request whose id is in `PEERING`, once the accepter's side shows it."""
    text = "Accept the new id:"
    if requester.account != accepter.account:
        text = f"Accept the new id. Someone in another shell needs {PEERING} set to what `echo ${PEERING}` prints:"
    return with_retry(aws(text, accepter, "accept-vpc-peering-connection", "--vpc-peering-connection-id", PEERING))


def public_subnet(net: "Topology", place: Place, table: RouteTable) -> str | None:
    """Returns a subnet of the table's VPC that leads to an internet gateway, in its users' zone if there is one."""
    zones = {user.zone for user in net.users_of(place, table) or ()}
    public = []
    for subnet in net.subnets(place, table.vpc) or ():
        its_table = net.table_of(subnet)
        if its_table and its_table.id != table.id and prefix_of(its_table.targets.get(DEFAULT_ROUTE, "")) == "igw":
            public.append(subnet)
    public.sort(key=lambda subnet: subnet.zone not in zones)
    return public[0].id if public else None


def new_nat_gateway(place: Place, old: str, subnet: str, routes: Iterable[RoutingEntry]) -> list[Step]:
    """Returns the steps that make a public NAT gateway, and point some routes that exist at it."""
    text = (
        f"Make a NAT gateway to replace {old}. If a stack owns it, run that stack instead. First get it a public "
        "address, which other people's allow lists won't have:"
    )
    create = ("create-nat-gateway", "--subnet-id", subnet, "--allocation-id", ALLOCATION)
    where = f"Make it in {subnet}, which leads to an internet gateway:"
    return [
        lookup(text, ALLOCATION, place, "allocate-address", query="AllocationId"),
        lookup(where, NAT_GATEWAY, place, *create, query="NatGateway.NatGatewayId"),
        aws("Wait for AWS:", place, "wait", "nat-gateway-available", "--nat-gateway-ids", NAT_GATEWAY),
        *_repoint(routes, "NatGatewayId", NAT_GATEWAY),
    ]


def _repoint(routes: Iterable[RoutingEntry], parameter: str, target: Variable) -> list[Step]:
    steps = []
    for entry in routes:
        text = f"Point the route to {entry.name} in {entry.holder} at it:"
        steps.append(route(text, entry.place, "replace", entry.holder, entry.name, parameter, target))
    return steps
