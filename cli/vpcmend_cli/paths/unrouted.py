"""Subnets that take no part in a path between two networks, such as a public subnet beside the private ones."""

from collections.abc import Callable, Iterator, Sequence

from vpcmend.model.subject import prefix_of
from vpcmend.network.ends import Part
from vpcmend.network.hops import Problem, Trace
from vpcmend.network.path import Trip
from vpcmend.network.topology import Location, Topology
from vpcmend_cli.paths.candidates import unused_tables_with_route

HasCause = Callable[[Trip], bool]  # whether a recorded call broke the trip


def unrouted_subnets(net: Topology, trips: Sequence[Trip], has_cause: HasCause) -> list[Location]:
    """Returns the subnets that have no route to the other end, where nothing shows that they ever had one.

    They are returned only if their end has other subnets by which to judge the path.
    """
    sent = [(trip.source, trip.destination, trip._replace(reverse=None)) for trip in trips]
    answered = [(trip.destination, trip.source, trip._replace(forward=None)) for trip in trips]
    return [*_at_one_end(net, sent, has_cause), *_at_one_end(net, answered, has_cause)]


def _at_one_end(
    net: Topology, directions: Sequence[tuple[Part, Part, Trip]], has_cause: HasCause
) -> Iterator[Location]:
    subnets = dict.fromkeys(near.location for near, _, _ in directions if near.location and near.location.is_subnet)
    # Most subnets are meant to reach the internet, so there a missing route is a fault.
    if len(subnets) < 2 or not all(_is_private_network(far) for _, far, _ in directions):
        return
    routed = set()
    for near, _, one_way in directions:
        subnet = near.location
        if subnet and subnet not in routed and not _never_had_route(net, subnet, one_way, has_cause):
            routed.add(subnet)
    if not routed:  # Then the fault is looked for in the private subnets.
        routed = {subnet for subnet in subnets if not is_public(net, subnet)} or set(subnets)
    yield from (subnet for subnet in subnets if subnet not in routed)


def may_have_lost_route(net: Topology, unrouted: Sequence[Location], trips: Sequence[Trip]) -> list[Location]:
    """Returns those of the unrouted subnets that don't look as if they were meant to be, for when there is no history.

    A public subnet does, and so does an isolated one, unless it leaves its whole zone without the path.
    """
    ends = {end.location for trip in trips for end in (trip.source, trip.destination) if end.location}
    routed_zones = {(subnet.network, subnet.zone) for subnet in ends.difference(unrouted)}
    private = (subnet for subnet in unrouted if not is_public(net, subnet))
    return [
        subnet for subnet in private if (subnet.network, subnet.zone) not in routed_zones or _has_way_out(net, subnet)
    ]


def _has_way_out(net: Topology, subnet: Location) -> bool:
    table = net.table_of(subnet)
    return table is not None and any(destination.endswith("/0") for destination in table.targets)


def _is_private_network(part: Part) -> bool:
    return not part.span.has_public_addresses or (part.location is not None and part.location.is_subnet)


def _never_had_route(net: Topology, subnet: Location, one_way: Trip, has_cause: HasCause) -> bool:
    trace = one_way.forward or one_way.reverse
    if not trace or not _lacks_route(net, subnet, trace) or has_cause(one_way):
        return False
    # A subnet that loses its association falls back to the main table, and leaves its own table behind.
    table = net.table_of(subnet)
    has_fallen_back = table is not None and subnet.id not in table.associated_ids
    return not (has_fallen_back and unused_tables_with_route(net, subnet.place, subnet.network, trace.span))


def _lacks_route(net: Topology, subnet: Location, trace: Trace) -> bool:
    """Whether the subnet's own table has no route for the traffic, or only a default route that leads elsewhere."""
    table = net.table_of(subnet)
    if not table or not trace.stop or not trace.is_blocked or not trace.routing_entries:
        return False
    taken = trace.routing_entries[0]
    if taken.holder != table.id:
        return False
    if not taken.setting:
        return trace.stop.problem is Problem.NO_ROUTE
    if any(prefix_of(hop.id) in ("tgw-attach", "pcx", "vgw") for hop in trace.hops):  # by way of a NAT gateway
        return False
    return taken.name.endswith("/0") and table.targets.get(taken.name, "").startswith(("igw-", "eigw-", "nat-"))


def is_public(net: Topology, subnet: Location) -> bool:
    table = net.table_of(subnet)
    return table is not None and any(route.target.startswith("igw-") for route in table.routes)
