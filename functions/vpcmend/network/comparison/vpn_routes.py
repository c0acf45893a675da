"""The routes that are left leading towards VPNs that have been deleted.

A route names the gateway and not the VPN, so AWS goes on showing it as active.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from vpcmend.model.resources import PrefixList, RouteTable, TransitTable, Vpn, VpnGateway
from vpcmend.model.settings import DROP, Setting
from vpcmend.model.subject import Place, prefix_of
from vpcmend.network.comparison.bits import members, union
from vpcmend.network.comparison.flows import Flows
from vpcmend.network.comparison.paths import Paths
from vpcmend.network.entries import RoutingEntry
from vpcmend.network.hops import Trace
from vpcmend.network.spans import span_of
from vpcmend.network.topology import CARRYING

Deleted = Sequence[tuple[Place, Vpn]]


class LeftBehind(NamedTuple):
    paths: Paths  # that don't work, though some entry still sends them on their way
    entries: list[RoutingEntry]  # routes, and then the propagations of gateways that have nothing to propagate


class VpnRoutes:
    """With `needs_tunnels`, another VPN takes the place of a deleted one only once a tunnel of it is up."""

    def __init__(self, flows: Flows, deleted: Deleted, needs_tunnels: bool = True) -> None:
        self._flows, self._net, self._sites = flows, flows.state.net, flows.sites
        self._gateways = {(place, vpn.gateway) for place, vpn in deleted}
        vpns = [vpn for _, vpn in flows.state.every(Vpn)]
        self._carrying = {vpn.id for vpn in vpns if vpn.state in CARRYING and not (needs_tunnels and vpn.is_down)}
        self._useless = {vpn.id for _, vpn in deleted}.union(vpn.id for vpn in vpns) - self._carrying
        self._bare = {gateway for place, gateway in self._gateways if self._is_bare(place, gateway)}

    @cached_property
    def leading_nowhere(self) -> Paths:
        """The pairs that end at a useless VPN, or at a gateway with none, which would be presumed to lead on."""

        def leads_nowhere(step: Trace) -> bool:
            return any(hop.id in self._useless for hop in step.hops) or bool(step.stop and step.stop.at in self._bare)

        return self._flows.passing(leads_nowhere).either

    @cached_property
    def working(self) -> Paths:
        return self._flows.known_paths - self.leading_nowhere

    def left_behind(self, paths: Paths) -> LeftBehind:
        """Returns what is left of the ways of some paths."""
        cut_off = paths - self.working
        rows, entries = [0] * len(self._sites), set()
        for source in members(cut_off.sources & ~self._sites.outside):
            for entry, destinations in self._in_table_of(source, cut_off.rows[source]):
                rows[source] |= destinations
                entries.add(entry)
        missed = Paths(self._sites, rows)
        dropped = dict(self._in_transit_tables(cut_off.destinations))
        missed |= cut_off.touching(union(dropped.values()))
        ordered = sorted({*entries, *dropped}, key=lambda one: (one.kind is not Setting.ROUTE, one.holder, one.setting))
        return LeftBehind(cut_off & (missed | missed.reversed()), ordered)

    def _in_table_of(self, source: int, cut_off: int) -> Iterator[tuple[RoutingEntry, int]]:
        """Yields the entries of a site's route table that lead to nothing but its lost destinations, with those."""
        subnet = self._sites.all[source].subnet
        assert subnet
        if not (table := self._net.table_of(subnet)):
            return
        reached = self.working.rows[source] & ~self._sites.of_network[subnet.network]
        for destination, target in table.targets.items():
            covered = self._covered_by(subnet.place, destination) if prefix_of(target) in ("vgw", "tgw") else 0
            if covered & cut_off and not covered & reached:
                yield RoutingEntry(subnet.place, table.id, Setting.ROUTE.key(destination)), covered & cut_off
        for gateway in self._bare.intersection(table.propagating):
            yield RoutingEntry(subnet.place, table.id, Setting.PROPAGATION.key(gateway)), cut_off

    def _in_transit_tables(self, cut_off: int) -> Iterator[tuple[RoutingEntry, int]]:
        for place, gateway in self._gateways:
            for table in self._net.find(TransitTable, place, "gateway", gateway) or ():
                for destination, target in table.targets.items():
                    attachment = None if target == DROP else self._net.attachment(place, target)
                    is_dead = target == DROP or (attachment is not None and attachment.attached in self._useless)
                    covered = self._covered_by(place, destination) if is_dead else 0
                    if covered and not covered & ~cut_off:
                        yield RoutingEntry(place, table.id, Setting.ROUTE.key(destination)), covered

    def _covered_by(self, place: Place, destination: str) -> int:
        listed = self._net.get(PrefixList, place, destination) if prefix_of(destination) == "pl" else None
        cidrs = listed.cidrs if listed else [destination]
        return union(self._sites.within(span_of(cidr)) for cidr in cidrs if "/" in cidr)

    def _is_bare(self, place: Place, gateway_id: str) -> bool:
        """Whether a virtual private gateway is attached, has no VPN, and has learnt no route from Direct Connect."""
        gateway = self._net.get(VpnGateway, place, gateway_id) if prefix_of(gateway_id) == "vgw" else None
        vpns = self._net.find(Vpn, place, "gateway", gateway_id)
        if not gateway or not gateway.vpc or vpns is None or any(vpn.id in self._carrying for vpn in vpns):
            return False
        tables = self._net.find(RouteTable, place, "vpc", gateway.vpc) or ()
        return not any(route.propagated and route.target == gateway_id for table in tables for route in table.routes)
