"""What the route tables of VPCs and of transit gateways have in common."""

from collections.abc import Iterator

from vpcmend.model.resources import Route
from vpcmend.model.settings import Setting
from vpcmend.model.subject import Place, prefix_of
from vpcmend.network.entries import RoutingEntry
from vpcmend.network.hops import Hop, Problem, Trace
from vpcmend.network.spans import PRIVATE_RANGES


def table_hop(place: Place, table: str, route: Route | None) -> Hop:
    if not route:
        return Hop(table, place, "no route", RoutingEntry(place, table, ""))
    note = f"{route.destination} -> {route.target}"
    if route.system:
        return Hop(table, place, f"{note} (system)")
    if route.propagated:
        propagation = RoutingEntry(place, table, Setting.PROPAGATION.key(route.target))
        return Hop(table, place, f"{note} (propagated)", propagation)
    return Hop(table, place, note, RoutingEntry(place, table, Setting.ROUTE.key(route.destination)))


def stop_in_doubt(so_far: Trace, place: Place, table: str, doubt: str) -> Trace:
    """Returns the trace, stopped at a table that may have routes which are not known."""
    return so_far.stops(Problem.UNREADABLE, table, place, f"{doubt[0].upper()}{doubt[1:]}.")


def stop_if_inactive(so_far: Trace, place: Place, table: str, route: Route) -> Trace | None:
    """Returns the trace, stopped at a route of a VPC's table that is not active, or None if the route is active."""
    the_route = f"The route to {route.destination} in {table}"
    if route.blackhole:
        if prefix_of(route.target) == "tgw":
            why = f"{the_route} is a blackhole: its VPC has no working attachment to {route.target}."
        else:
            why = f"{the_route} is a blackhole: {route.target} carries no traffic."
        return so_far.stops(Problem.BLACKHOLE, table, place, why)
    if route.filtered:
        why = f"{the_route} is in the state filtered, and what AWS does with its traffic is not known."
        return so_far.stops(Problem.OPAQUE, table, place, why)
    return None


def by_privacy(so_far: Trace) -> Iterator[tuple[Trace, bool]]:
    """Yields the parts of a trace, each with whether its addresses are private."""
    for span, is_private in PRIVATE_RANGES.split(so_far.span):
        yield Trace(span, so_far.hops), bool(is_private)
