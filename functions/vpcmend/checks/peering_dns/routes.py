"""Where each side of a peering sends the other side's range."""

from collections.abc import Sequence
from typing import NamedTuple

from vpcmend.checks.peering_dns.facts import Options
from vpcmend.checks.peering_dns.network import Network
from vpcmend.checks.shared.peerings import WAITING
from vpcmend.model.case import Case
from vpcmend.model.resources import Peering, Route, RouteTable, Side, Subnet
from vpcmend.model.subject import prefix_of
from vpcmend.model.text import listed_briefly
from vpcmend.network.hops import Problem, Trace
from vpcmend.network.spans import Span, span_of
from vpcmend.network.topology import INTERNET, Topology
from vpcmend.network.trace import trace


def tables_of(case: Case[Options], side: Side) -> list[RouteTable]:
    """The route tables of the side's VPC. Every VPC has a main table, so an empty list means "not known"."""
    if not case.scope.manages(side.place.account):
        return []
    return case.find(RouteTable, side.place, vpc=side.vpc) or []


def carrying(case: Case[Options], peering: Peering, side: Side) -> list[RouteTable]:
    """The tables that send all of the peer's ranges through this peering. Once there are subnets, only those in use."""
    net = Network(case).model

    def carries_all(table: RouteTable) -> bool:
        by_prefix = net.routes(side.place, table).by_prefix
        taken = [route for cidr in peering.other(side).cidrs for _, route in by_prefix.split(span_of(cidr))]
        return bool(taken) and all(route and route.target == peering.id for route in taken)

    tables = [table for table in tables_of(case, side) if carries_all(table)]
    in_use = [table for table in tables if table.associated_ids or table.main]
    if tables and not in_use and case.find(Subnet, side.place, vpc=side.vpc) == []:
        return tables
    return in_use


def unrouted_vpcs(case: Case[Options], peering: Peering) -> list[str]:
    """The managed VPCs in which no table in use sends all of the peer's ranges through the peering."""
    managed = (side for side in peering.sides if case.scope.manages(side.place.account))
    return [side.vpc for side in managed if not carrying(case, peering, side)]


class Diversion(NamedTuple):
    """A route by which the peer sends some of this side's range to another network."""

    table: RouteTable
    route: Route
    where: str  # a clause that says where it leads
    to_take_over: Sequence[str]  # the destinations of the routes to the peering that would win over it


def diversions(net: Topology, peering: Peering, side: Side) -> list[Diversion]:
    peer = peering.other(side)
    found = []
    for table in net.find(RouteTable, peer.place, "vpc", peer.vpc) or ():
        for cidr in side.cidrs:
            for span, route in net.routes(peer.place, table).by_prefix.split(span_of(cidr)):
                if route and (where := _other_network(net, peering, side, table, route, span)):
                    found.append(Diversion(table, route, where, _destinations_that_win(route, cidr, span)))
    return found


def _destinations_that_win(route: Route, cidr: str, span: Span) -> Sequence[str]:
    """A wider route or a prefix list serves other ranges too, so it stays, and a narrower route is added."""
    if route.destination.startswith("pl-"):
        return span.cidrs()
    return [route.destination if _is_within(route.destination, [cidr]) else cidr]


def _other_network(net: Topology, peering: Peering, side: Side, table: RouteTable, route: Route, span: Span) -> str:
    """Where the route takes that part of the side's range, as a clause. Empty if that is no other network."""
    # What a NAT gateway passes on follows the table of its own subnet, which is judged too.
    if route.target in (peering.id, "local") or prefix_of(route.target) in ("igw", "nat"):
        return ""
    peer = peering.other(side)
    # A route to a peering that is only waiting to be accepted is a blackhole too, but not for long.
    is_to_a_peering = prefix_of(route.target) == "pcx"
    if route.blackhole and not (is_to_a_peering and _may_become_active(net, peer, route.target)):
        return ""
    if is_to_a_peering:
        return "which is another peering"

    subnets = net.users_of(peer.place, table) or ()
    traces = [path for subnet in subnets for path in trace(net, subnet, span)]
    reached = {network for path in traces if (network := _network_reached(path))}
    if others := sorted(reached - {side.vpc, INTERNET}):
        return f"which leads to {listed_briefly(others)}"
    if side.vpc in reached and all(map(_is_known, traces)):
        return ""
    # A default route says nothing about this range, and nor does a wider route that is unused or leads nowhere.
    is_default = route.destination.endswith("/0")
    is_wider = route.destination.startswith("pl-") or not _is_within(route.destination, side.cidrs)
    is_unused = not table.main and not table.associated_ids
    if is_default or (is_wider and (traces or is_unused) and all(map(_is_known, traces))):
        return ""
    return f"which is not seen to lead to {side.vpc}"


def _may_become_active(net: Topology, peer: Side, peering_id: str) -> bool:
    other = net.get(Peering, peer.place, peering_id)
    return other is not None and other.state in (*WAITING, "active")


def _network_reached(path: Trace) -> str:
    if path.stop and path.stop.problem is Problem.NO_SUBNET:
        return path.stop.at
    return path.arrival.network if path.arrival else ""


def _is_known(path: Trace) -> bool:
    return path.arrival is not None or path.is_blocked


def _is_within(cidr: str, ranges: Sequence[str]) -> bool:
    return any(span_of(whole).holds(span_of(cidr)) for whole in ranges)
