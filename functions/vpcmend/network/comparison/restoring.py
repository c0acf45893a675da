"""What is left of some differences in a later state, and that state with them put back."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from vpcmend.model.resources import (
    Attachment,
    EgressOnlyGateway,
    Endpoint,
    InternetGateway,
    NatGateway,
    Peering,
    Resource,
    Route,
    RouteTable,
    TransitTable,
    VpcAttachment,
    Vpn,
    VpnGateway,
)
from vpcmend.model.settings import Setting
from vpcmend.model.subject import Place, prefix_of
from vpcmend.network.comparison.compare import compare
from vpcmend.network.comparison.differences import LINKS, Difference
from vpcmend.network.comparison.flows import Certainty
from vpcmend.network.comparison.paths import Paths, SavedPaths
from vpcmend.network.comparison.state import NetworkState
from vpcmend.network.entries import RoutingEntry
from vpcmend.network.topology import home_of, hub_of

LINK_KINDS: dict[str, type[Resource]] = {
    "tgw-attach": Attachment,
    "pcx": Peering,
    "nat": NatGateway,
    "igw": InternetGateway,
    "eigw": EgressOnlyGateway,
    "vgw": VpnGateway,
    "vpn": Vpn,
    "vpce": Endpoint,
}


def is_missing(state: NetworkState, place: Place, resource: str) -> bool:
    """Whether a link or a route table is known to be gone, or to carry no traffic."""
    kind = {"rtb": RouteTable, "tgw-rtb": TransitTable, **LINK_KINDS}.get(prefix_of(resource))
    if not kind or (kind is TransitTable and not state.net.find(TransitTable, place)):  # Only their owner lists those.
        return False
    found: Sequence[Resource] | None = state.net.find(kind, place, "id", resource)
    return found is not None and not any(map(LINKS.get(kind, bool), found))


def undoable(state: NetworkState, found: Sequence[Difference]) -> list[Difference]:
    """Returns the differences less those whose old value is something that is gone, and that no command makes again."""
    remade = {
        difference.entry.holder for difference in found if difference.is_removal and can_be_made_again(difference)
    }
    lost_for_good = {one.entry.holder for one in found if isinstance(one.gone, Attachment)} - remade

    def can_be_undone(difference: Difference) -> bool:
        entry, was = difference.entry, difference.was
        if not difference.is_removal and lost_for_good & {entry.holder, entry.name}:
            return False
        return not was or was in remade or not is_missing(state, entry.place, was)

    return list(filter(can_be_undone, found))


def outstanding(state: NetworkState, found: Iterable[Difference]) -> list[Difference]:
    """Returns the differences that still hold, with today's values. Of two about one entry, the first counts.

    An attachment or a peering that has been made again has another id, and the differences are restated with that.
    """
    found = list(found)
    successors = {
        difference.entry.holder: successor
        for difference in found
        if difference.is_removal and (successor := _successor(state, difference))
    }
    restated: dict[tuple[str, str], Difference] = {}
    for difference in found:
        if not (difference.is_removal and difference.entry.holder in successors):
            renamed = _with_successors(difference, successors)
            restated.setdefault(renamed.key, renamed)
    for difference in found:
        for route in _routes_to_former_peering(state, difference, successors):
            restated.setdefault(route.key, route)
    present = (
        difference if difference.is_removal else replace(difference, now=state.net.value(difference.entry))
        for difference in restated.values()
    )
    return [difference for difference in present if difference.now != difference.was]


def _successor(state: NetworkState, removal: Difference) -> str:
    """Returns the id of what does the job of a resource that was gone, which may be that resource again."""
    net, place, gone = state.net, removal.entry.place, removal.gone
    if isinstance(gone, Attachment):
        return next((attachment.id for attachment in net.attachment_of(place, gone.attached, gone.gateway) or ()), "")
    if isinstance(gone, Peering):
        peerings = net.find(Peering, place) or ()
        return next((other.id for other in peerings if other.state == "active" and other.identity == gone.identity), "")
    for kind, carries in LINKS.items():
        if (link := net.get(kind, place, removal.entry.holder)) and carries(link):
            return link.id
    return ""


def _with_successors(difference: Difference, successors: dict[str, str]) -> Difference:
    entry, was = difference.entry, difference.was
    setting = entry.setting
    if entry.kind is Setting.PROPAGATION:
        setting = Setting.PROPAGATION.key(successors.get(entry.name, entry.name))
    renamed = RoutingEntry(entry.place, successors.get(entry.holder, entry.holder), setting)
    return replace(difference, entry=renamed, was=successors.get(was or "", was))


def _routes_to_former_peering(state: NetworkState, removal: Difference, successors: dict[str, str]) -> list[Difference]:
    gone = removal.gone
    if not isinstance(gone, Peering) or successors.get(gone.id, gone.id) == gone.id:
        return []
    return [
        Difference(
            RoutingEntry(side.place, table.id, Setting.ROUTE.key(destination)),
            successors[gone.id],
            target,
            call=removal.call,
        )
        for side in gone.sides
        for table in state.net.find(RouteTable, side.place, "vpc", side.vpc) or ()
        for destination, target in table.targets.items()
        if target == gone.id
    ]


def with_resources_back(state: NetworkState, found: Sequence[Difference]) -> NetworkState:
    """Returns the state with the deleted tables and VPC attachments made again, bare and under their old ids."""
    added: list[tuple[Place, Resource]] = []
    attached = set()
    for difference in found:
        place, gone = difference.entry.place, difference.gone
        if not gone or not can_be_made_again(difference):
            continue
        if isinstance(gone, Attachment):
            for seen_in in dict.fromkeys((hub_of(gone, place), home_of(gone, place))):
                added += [(seen_in, gone), (seen_in, VpcAttachment(id=gone.id))]
            attached.add((home_of(gone, place), gone.attached, gone.gateway))
        else:
            added.append((place, gone))
    # A VPC's routes to a gateway stop being blackholes once it is attached.
    revived = {
        RoutingEntry(place, table.id, Setting.ROUTE.key(destination)): gateway
        for place, vpc, gateway in attached
        for table in state.net.find(RouteTable, place, "vpc", vpc) or ()
        for destination, target in table.targets.items()
        if target == gateway
    }
    return state.with_resources(added).with_values(revived) if added else state


def can_be_made_again(removal: Difference) -> bool:
    gone = removal.gone
    if isinstance(gone, Attachment):
        return gone.attached.startswith("vpc-")
    return isinstance(gone, RouteTable | TransitTable)


def put_back(state: NetworkState, found: Sequence[Difference]) -> NetworkState:
    """Returns the state as it would be with these differences undone, as far as commands can undo them."""
    found = undoable(state, found)
    values = {difference.entry: difference.was for difference in found if not difference.is_removal}
    return _with_vpn_routes_propagated(with_resources_back(state, found).with_values(values), found)


def _with_vpn_routes_propagated(state: NetworkState, found: Sequence[Difference]) -> NetworkState:
    """Returns the state once each virtual private gateway has passed on the static routes that were put back."""
    changed: dict[str, set[str]] = {}  # ranges, by gateway
    for entry in (difference.entry for difference in found if difference.entry.kind is Setting.ROUTE):
        if prefix_of(entry.holder) == "vpn" and (vpn := state.net.get(Vpn, entry.place, entry.holder)):
            changed.setdefault(vpn.gateway, set()).add(entry.name)
    if not changed:
        return state
    advertised = {(vpn.gateway, cidr) for _, vpn in state.every(Vpn) for cidr in vpn.routes}

    def propagated_to(table: RouteTable) -> RouteTable:
        routes = list(table.routes)
        for gateway in changed.keys() & table.propagating:
            for cidr in sorted(changed[gateway]):
                route = Route(cidr, gateway, propagated=True)
                routes = [other for other in routes if other != route]
                if (gateway, cidr) in advertised:
                    routes.append(route)
        return replace(table, routes=tuple(routes))

    return state.with_tables(propagated_to)


def still_blocked(state: NetworkState, saved: SavedPaths) -> Paths:
    """Returns those of some saved paths that don't work in a state."""
    flows = compare(state, state, saved.ranges).after
    return Paths.restored(flows.sites, saved) - flows.paths(Certainty.PRESUMED)
