"""What became of a blackhole's target, when, and whose traffic is dropped."""

from datetime import datetime, timedelta
from typing import Any

from vpcmend.checks.shared import peerings
from vpcmend.checks.shared.view import topology_of
from vpcmend.model.case import Case
from vpcmend.model.change import GATEWAY_DELETES, Change, NewPeering
from vpcmend.model.config import Mode
from vpcmend.model.finding import Status
from vpcmend.model.journal import Journal
from vpcmend.model.resources import Peering, Route, RouteTable
from vpcmend.model.subject import Kind

COMPARED_WITHIN = timedelta(minutes=12)  # of a change, even in a network that is never quiet
DETACHES = ("DetachInternetGateway", "DetachVpnGateway", "DeleteTransitGatewayVpcAttachment")
# The calls that take a route's target away, by the kind of target.
REMOVALS = {
    Kind.GATEWAY: (*DETACHES, *GATEWAY_DELETES),
    Kind.PEERING: (peerings.DELETE, peerings.REJECT),
    Kind.ENDPOINT: ("DeleteVpcEndpoints",),
}


def removals_in(journal: Journal) -> list[Change]:
    """Returns the calls in a target's journal that deleted or detached it."""
    return [call for call in journal.changes if call.ok and any(call.call in names for names in REMOVALS.values())]


def removal_of_target(case: Case[Any], table: RouteTable, route: Route) -> Change | None:
    """Returns the last call that deleted the route's target, or detached it from the table's VPC."""
    removals = removals_in(case.journal_of(route.target))
    relevant = [call for call in removals if not is_detach(call) or table.vpc in call.names]
    # A gateway has to be detached before it is deleted, so within one second the delete is the later.
    return max(relevant, key=lambda call: (call.time, not is_detach(call)), default=None)


def is_detach(removal: Change | None) -> bool:
    return removal is not None and removal.call in DETACHES


def blackhole_since(case: Case[Any], table: RouteTable, route: Route) -> datetime | None:
    """Returns when the route became a blackhole, or None if it was one at the first look and no record dates that."""
    state = case.blackhole(route.destination)
    removal = removal_of_target(case, table, route)
    edit = case.journal.last_route_edit(route.destination)
    last_record = max((call.time for call in (edit, removal) if call), default=None)

    last_seen_working = state.after
    if last_seen_working is None:
        return last_record
    if removal and last_record and last_record >= last_seen_working:
        return last_record
    return state.since  # no record explains it, so it counts from when Describe first showed it


def path_lost_may_report(case: Case[Any], table: RouteTable, route: Route) -> bool:
    """Whether `path-lost` may have a finding for this route or its target, and this check has none open yet."""
    path_lost, earlier = case.config.checks["path-lost"], case.earlier(route.destination)
    if case.scope.mode(path_lost, case.place.account) is Mode.OFF:
        return False
    if earlier and earlier.status in (Status.OPEN, Status.MUTED):
        return False
    if route.target.startswith("tgw-") or path_lost.options.expect:
        return True
    # A route that was moved, or made for a target that was dead already, may have left a way that is still there.
    edit, removal = case.journal.last_route_edit(route.destination), removal_of_target(case, table, route)
    if not edit or case.now >= edit.time + COMPARED_WITHIN:
        return False
    return edit.call == "ReplaceRoute" or not removal or removal.time < edit.time


def is_used(case: Case[Any], table: RouteTable) -> bool:
    return topology_of(case).is_used(case.place, table)


def subnets_using(case: Case[Any], table: RouteTable) -> list[str]:
    return [location.id for location in topology_of(case).users_of(case.place, table) or ()]


def tables_with_blackholes(case: Case[Any]) -> list[RouteTable]:
    return case.find(RouteTable, route_state="blackhole") or []


def peer_vpc(case: Case[Any], table: RouteTable, route: Route) -> str | None:
    """Returns the VPC beyond a lost peering, which only the peering's create record names."""
    create = _peering_create(case, route)
    if not create or not create.identity:
        return None
    return next((vpc for vpc in create.identity.parts if vpc != table.vpc), None)


def sides_of_lost_peering(case: Case[Any], route: Route) -> NewPeering | None:
    create = _peering_create(case, route)
    return create.detail if create and isinstance(create.detail, NewPeering) else None


def successor_peering(case: Case[Any], route: Route) -> Peering | None:
    """Returns the active peering between the same two VPCs as the route's lost one."""
    create = _peering_create(case, route)
    if not create:
        return None
    # The same range is not enough, since a peering to another VPC with that range may lead to a stranger.
    for peering in case.find(Peering) or ():
        if peering.state == "active" and peering.identity == create.identity:
            return peering
    return None


def shares_its_cause(case: Case[Any], table: RouteTable, route: Route, within_vpc: bool) -> bool:
    """Returns whether the loss of the route's target has made a blackhole of another route that is in use."""
    for other_table in tables_with_blackholes(case):
        if not (other_table.associated_ids or other_table.main):
            continue
        if within_vpc and other_table.vpc != table.vpc:
            continue
        for other_route in other_table.routes:
            is_same_route = other_table.id == table.id and other_route.destination == route.destination
            if other_route.blackhole and other_route.target == route.target and not is_same_route:
                return True
    return False


def _peering_create(case: Case[Any], route: Route) -> Change | None:
    """Returns the call that created the route's target, if that is a peering."""
    if not route.target.startswith("pcx-"):
        return None
    creates = case.journal_of(route.target).creates(route.target)
    return creates[0] if creates else None
