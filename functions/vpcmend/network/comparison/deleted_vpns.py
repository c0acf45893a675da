"""VPNs that were deleted while routes still lead towards them. With those routes gone too, it is a finished teardown.

A route names the gateway and not the VPN, so AWS goes on showing it as active.
"""

from collections.abc import Sequence
from dataclasses import replace

from vpcmend.model.resources import Attachment, RouteTable, TransitTable, Vpn, VpnGateway
from vpcmend.model.settings import DROP, Setting
from vpcmend.model.subject import Place, prefix_of
from vpcmend.network.comparison.bits import members
from vpcmend.network.comparison.causes import Cause, ids_in
from vpcmend.network.comparison.compare import Comparison
from vpcmend.network.comparison.deviations import Deviation, Key, Ledger, Reason
from vpcmend.network.comparison.differences import Difference
from vpcmend.network.comparison.flows import Flows
from vpcmend.network.comparison.new_deviations import new_standing
from vpcmend.network.comparison.paths import Paths
from vpcmend.network.comparison.round import Round
from vpcmend.network.comparison.standing import Standing
from vpcmend.network.entries import RoutingEntry
from vpcmend.network.spans import span_of
from vpcmend.network.topology import CARRYING


def applied_to(
    standings: dict[Key, Standing], comparison: Comparison, this: Round, reported: Paths
) -> dict[Key, Standing]:
    """Returns the standings with one for each deleted VPN that is missed, unless its paths are `reported` as lost."""
    standings = dict(standings)
    for key, standing in standings.items():
        if standing.deviation.reason is Reason.NO_VPN and not standing.deviation.ending:
            standings[key] = _judged(comparison.after, standing)
    for removal in (difference for difference in comparison.differences if isinstance(difference.gone, Vpn)):
        carried = comparison.before.known_paths & comparison.through([removal], old_ways_only=True)
        if paths := carried - reported:
            gone_with_it = _gone_with(removal, comparison.differences)
            cause = Cause(paths, [replace(removal, call=this.records.author(removal)), *gone_with_it])
            standing = _judged(comparison.after, new_standing(comparison, Reason.NO_VPN, cause, this))
            if not standing.deviation.ending:
                standings[standing.deviation.key] = standing
    return standings


def _gone_with(removal: Difference, found: Sequence[Difference]) -> list[Difference]:
    """Returns the entries of a deleted VPN, and those of its attachment."""
    vpn = removal.entry.holder
    ids = {vpn, *(one.gone.id for one in found if isinstance(one.gone, Attachment) and one.gone.attached == vpn)}
    return [one for one in found if ids & ids_in(one) and not (one.is_removal or one.is_withdrawal)]


def led_nowhere(before: Flows, ledger: Ledger) -> Paths:
    """Returns the paths that were presumed to work through a gateway whose last VPN is known to have been deleted."""
    deleted = (removal_in(deviation) for deviation in ledger.deviations if deviation.reason is Reason.NO_VPN)
    gateways = {vpn.gateway for place, vpn in deleted if _is_bare(before, place, vpn.gateway)}
    if not gateways:
        return Paths(before.sites)
    return before.passing(lambda step: step.stop is not None and step.stop.at in gateways).either


def removal_in(deviation: Deviation) -> tuple[Place, Vpn]:
    """Returns the VPN that a deviation is about, and its place."""
    return next((one.entry.place, one.gone) for one in deviation.differences if isinstance(one.gone, Vpn))


def _judged(flows: Flows, standing: Standing) -> Standing:
    place, vpn = removal_in(standing.deviation)
    present = standing.paths.among(flows.present)
    cut_off = present - _working(flows, place, vpn)
    if cut_off and entries_left(flows, place, vpn, cut_off):
        return standing._replace(paths=cut_off, shown=cut_off)
    ending = "The paths work again." if present and not cut_off else f"No route leads towards {vpn.id} any more."
    return standing._replace(deviation=replace(standing.deviation, ending=ending))


def entries_left(flows: Flows, place: Place, vpn: Vpn, cut_off: Paths) -> list[RoutingEntry]:
    """Returns the routes that have nothing left to lead to or, if there are none, a bare gateway's propagations."""
    state, sites, working = flows.state, flows.sites, _working(flows, place, vpn)
    routes, propagations = [], []
    for source in members(cut_off.sources):
        subnet = sites.all[source].subnet
        if not subnet or not (table := state.net.table_of(subnet)):
            continue
        for destination, target in table.targets.items():
            covered = sites.within(span_of(destination)) if "/" in destination else 0
            elsewhere = working.rows[source] & ~sites.of_network[subnet.network]
            if prefix_of(target) in ("vgw", "tgw") and covered & cut_off.rows[source] and not covered & elsewhere:
                routes.append(RoutingEntry(subnet.place, table.id, Setting.ROUTE.key(destination)))
        if vpn.gateway in table.propagating and _is_bare(flows, place, vpn.gateway):
            propagations.append(RoutingEntry(subnet.place, table.id, Setting.PROPAGATION.key(vpn.gateway)))
    for transit_table in state.net.find(TransitTable, place, "gateway", vpn.gateway) or ():
        for destination, target in transit_table.targets.items():
            covered = sites.within(span_of(destination)) if "/" in destination else 0
            if target == DROP and covered & cut_off.destinations and not covered & ~cut_off.destinations:
                routes.append(RoutingEntry(place, transit_table.id, Setting.ROUTE.key(destination)))
    return list(dict.fromkeys(routes or propagations))


def _working(flows: Flows, place: Place, vpn: Vpn) -> Paths:
    """A virtual private gateway with no VPN is otherwise presumed to lead to Direct Connect."""
    return flows.paths() if _is_bare(flows, place, vpn.gateway) else flows.known_paths


def _is_bare(flows: Flows, place: Place, gateway_id: str) -> bool:
    """Whether a virtual private gateway is attached, has no VPN, and has learnt no route from Direct Connect."""
    net = flows.state.net
    gateway = net.get(VpnGateway, place, gateway_id) if prefix_of(gateway_id) == "vgw" else None
    vpns = net.find(Vpn, place, "gateway", gateway_id)
    if not gateway or not gateway.vpc or vpns is None or any(vpn.state in CARRYING for vpn in vpns):
        return False
    tables = net.find(RouteTable, place, "vpc", gateway.vpc) or ()
    return not any(route.propagated and route.target == gateway_id for table in tables for route in table.routes)
