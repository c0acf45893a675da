"""What differs between two states of a network, entry by entry, and which of that lies along a step."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import field, replace
from typing import Any

from vpcmend.model.change import Change
from vpcmend.model.frozen import frozen
from vpcmend.model.hosts import Interface
from vpcmend.model.resources import (
    AnyRouteTable,
    Attachment,
    EgressOnlyGateway,
    Endpoint,
    InternetGateway,
    NatGateway,
    Peering,
    PrefixList,
    Resource,
    RouteTable,
    TransitTable,
    VpcAttachment,
    Vpn,
    VpnGateway,
)
from vpcmend.model.settings import ASSOCIATION, ON, Setting
from vpcmend.model.subject import Place, prefix_of
from vpcmend.network.comparison.state import NetworkState
from vpcmend.network.entries import RoutingEntry, Settings, settings_of
from vpcmend.network.hops import InSubnet, Trace
from vpcmend.network.spans import span_of
from vpcmend.network.topology import CARRYING, home_of, hub_of

EXISTS = "exists"  # the setting of a difference that says that its holder is gone, or carries no traffic
LEARNED = "learned:"  # with a range, the setting of a route that a VPN or Direct Connect has stopped advertising
TABLES = (RouteTable, TransitTable)
# Whether each type of link carries traffic.
LINKS: dict[type[Resource], Callable[[Any], bool]] = {
    Attachment: lambda attachment: attachment.state in CARRYING,
    Peering: lambda peering: peering.state == "active",
    Vpn: lambda vpn: vpn.state in CARRYING,
    VpnGateway: lambda gateway: bool(gateway.vpc),
    InternetGateway: lambda gateway: bool(gateway.vpc),
    EgressOnlyGateway: lambda gateway: bool(gateway.vpc),
    NatGateway: lambda gateway: gateway.state == "available",
    Endpoint: lambda endpoint: endpoint.state == "available",
}


@frozen
class Difference:
    """One routing entry that has another value. It is stored."""

    entry: RoutingEntry
    was: str | None
    now: str | None
    association: str = ""  # the id that a subnet's or a gateway's association had, which is all that some calls name
    # If its holder is gone: that resource without its routing entries, from which it can be made again.
    gone: Attachment | RouteTable | TransitTable | Peering | Vpn | None = field(default=None, compare=False)
    call: Change | None = field(default=None, compare=False)

    @property
    def key(self) -> tuple[str, str]:
        return self.entry.holder, self.entry.setting

    @property
    def is_removal(self) -> bool:
        """Whether it says that a whole resource is gone."""
        return self.entry.setting == EXISTS

    @property
    def decides_a_hop(self) -> bool:
        """Whether it is in a route, an association or a propagation."""
        return self.entry.setting == ASSOCIATION or self.entry.kind in (Setting.ROUTE, Setting.PROPAGATION)

    @property
    def is_withdrawal(self) -> bool:
        return self.entry.setting.startswith(LEARNED)


def differences(before: NetworkState, after: NetworkState) -> list[Difference]:
    """Returns every difference. The entries of a new resource are left out, apart from an attachment's association."""
    found: dict[tuple[str, str], Difference] = {}
    for place in after.places:
        for difference in _in_place(before, after, place):
            if isinstance(difference.gone, Attachment) and hub_of(difference.gone, place) == place:
                found[difference.key] = difference  # Both accounts may show that, and the finding is the hub's.
            elif not (_is_only_a_copy(before, after, difference) or _is_of_new_subnet(before, difference)):
                found.setdefault(difference.key, difference)
    return list(found.values())


def _in_place(before: NetworkState, after: NetworkState, place: Place) -> Iterator[Difference]:
    kinds: list[type[Resource]] = [*LINKS, VpcAttachment, *TABLES]  # A link says more than its blackhole does.
    for kind in kinds:
        old, new = before.net.find(kind, place), after.net.find(kind, place)
        if old is None or new is None or old == new:
            continue
        by_id = {resource.id: resource for resource in new}
        yield from _entries(place, old, new)
        for resource in old:
            carries = LINKS.get(kind, lambda _: True)
            present = by_id.get(resource.id)
            if kind is not VpcAttachment and carries(resource) and not (present and carries(present)):
                yield _removal(place, resource.id, resource)
            elif isinstance(resource, AnyRouteTable) and isinstance(present, AnyRouteTable):
                yield from _dead_routes(after, place, resource, present)
    tables = [table for kind in TABLES for table in before.net.find(kind, place) or ()]
    for list_id in sorted({list_id for table in tables for list_id in table.prefix_lists}):
        old_list, new_list = before.net.get(PrefixList, place, list_id), after.net.get(PrefixList, place, list_id)
        if old_list and new_list:
            yield from _entries(place, [old_list], [new_list])


def _entries(place: Place, old: Iterable[Resource], new: Iterable[Resource]) -> Iterator[Difference]:
    old_ids = {resource.id: resource for resource in old}
    was: Settings = {}
    now: Settings = {}
    for resource in old_ids.values():
        was |= settings_of(resource)
    for resource in new:
        is_new = resource.id not in old_ids
        now |= {key: value for key, value in settings_of(resource).items() if not is_new or key[1] == ASSOCIATION}
    for key in sorted(key for key in was.keys() | now.keys() if was.get(key) != now.get(key)):
        holder, setting = key
        table = old_ids.get(was.get(key, ""))
        association = table.associations.get(holder, "") if isinstance(table, RouteTable) else ""
        yield Difference(RoutingEntry(place, holder, setting), was.get(key), now.get(key), association)


def _removal(place: Place, resource_id: str, resource: Resource | None = None) -> Difference:
    removal = Difference(RoutingEntry(place, resource_id, EXISTS), ON, None)
    match resource:
        case Attachment():
            return replace(removal, gone=replace(resource, table=""))
        case RouteTable():
            local = tuple(route for route in resource.routes if route.target == "local")
            return replace(removal, gone=RouteTable(id=resource.id, tags=resource.tags, vpc=resource.vpc, routes=local))
        case TransitTable():
            return replace(removal, gone=TransitTable(id=resource.id, tags=resource.tags, gateway=resource.gateway))
        case Peering():
            return replace(removal, gone=resource)
        case Vpn(customer_gateway=device, gateway=gateway, static=static):
            bare = Vpn(id=resource.id, tags=resource.tags, customer_gateway=device, gateway=gateway, static=static)
            return replace(removal, gone=bare)
    return removal


def _dead_routes(after: NetworkState, place: Place, old: AnyRouteTable, new: AnyRouteTable) -> Iterator[Difference]:
    """Yields what has ended routes without an edit to the table: a target that is gone, or a withdrawal by BGP."""
    present = {route.destination: route for route in new.routes}
    for route in old.routes:
        same = present.get(route.destination)
        if route.blackhole or same == route:
            continue
        if route.propagated:
            is_withdrawn = not same or (same.propagated and same.blackhole)
            if is_withdrawn and route.target in new.propagating:
                yield Difference(RoutingEntry(place, old.id, LEARNED + route.destination), route.target, None)
        elif prefix_of(route.target) in ("tgw", "tgw-attach"):
            continue  # The attachment shows that.
        elif (same and same.blackhole and same.target == route.target) or (
            prefix_of(route.target) == "eni" and after.net.find(Interface, place, "id", route.target) == []
        ):
            yield _removal(place, route.target)


def _is_of_new_subnet(before: NetworkState, difference: Difference) -> bool:
    holder = difference.entry.holder
    return prefix_of(holder) == "subnet" and not difference.was and holder not in before.subnets


def _is_only_a_copy(before: NetworkState, after: NetworkState, difference: Difference) -> bool:
    """Whether another place has the say on an attachment's entry. This place's copy may have been read much earlier.

    The gateway's owner associates an attachment, and the VPC's owner chooses its subnets and options.
    """
    entry = difference.entry
    if difference.is_removal or prefix_of(entry.holder) != "tgw-attach":
        return False
    attachment = after.net.attachment(entry.place, entry.holder) or before.net.attachment(entry.place, entry.holder)
    if not attachment:
        return False
    owner = (hub_of if entry.setting == ASSOCIATION else home_of)(attachment, entry.place)
    return owner != entry.place and owner in after.places


class DifferenceIndex:
    """Finds the differences that lie along a step, in either state."""

    def __init__(self, found: Iterable[Difference], *states: NetworkState) -> None:
        self._states = states
        self._by_holder: dict[str, list[Difference]] = defaultdict(list)
        self._by_key: dict[tuple[str, str], list[Difference]] = defaultdict(list)
        for difference in found:
            holder, setting = difference.key
            if difference.is_withdrawal:
                self._by_key[holder, Setting.PROPAGATION.key(difference.was or "")].append(difference)
            elif prefix_of(holder) in ("rtb", "tgw-rtb", "tgw-attach") and difference.decides_a_hop:
                self._by_key[holder, setting].append(difference)
            else:
                self._by_holder[holder].append(difference)

    def along(self, step: Trace) -> list[Difference]:
        found: list[Difference] = []
        for hop in step.hops:
            if prefix_of(hop.id) != "subnet":
                found += self._by_holder.get(hop.id, ())
            if entry := hop.routing_entry:
                found += self._by_key.get((entry.holder, entry.setting), ())
                found += self._by_holder.get(entry.name, ()) if "pl-" in entry.setting else ()
        if step.stop:
            found += self._by_holder.get(step.stop.at, ())
        if isinstance(step.onward, InSubnet):
            found += self._of_table_in_use(step.onward)
        return [difference for difference in found if _covers(difference, step)]

    def _of_table_in_use(self, position: InSubnet) -> list[Difference]:
        subnet = position.subnet
        found = list(self._by_holder.get(subnet.id, ()))
        if main := self._by_holder.get(subnet.network):
            tables = (state.net.table_of(subnet) for state in self._states)
            if any(table and subnet.id not in table.associated_ids for table in tables):
                found += main
        return found


def _covers(difference: Difference, step: Trace) -> bool:
    """Whether a difference that is about one range is about any of the step's addresses."""
    entry = difference.entry
    if difference.is_withdrawal:
        cidr = entry.setting.removeprefix(LEARNED)
    elif prefix_of(entry.holder) in ("pl", "vpn") and entry.kind is Setting.ROUTE:
        cidr = entry.name
    else:
        return True
    return "/" not in cidr or span_of(cidr).overlap(step.span) is not None
