"""Judging network ACLs and security groups for the paths of a rule that has a protocol, one pair at a time."""

from typing import NamedTuple

from vpcmend.model.hosts import ANY_PROTOCOL, Interface, NetworkAcl
from vpcmend.model.intent import Expected
from vpcmend.network.comparison.bits import members, union
from vpcmend.network.comparison.flows import Flows
from vpcmend.network.comparison.paths import Paths
from vpcmend.network.comparison.sites import Site
from vpcmend.network.ends import End, Part
from vpcmend.network.filters import Filtered, Host, Traffic, apply_filters
from vpcmend.network.hops import Trace
from vpcmend.network.path import Reachability, Trip, trips
from vpcmend.network.spans import EVERYTHING, Span, span_of
from vpcmend.network.topology import Topology

MAX_PAIRS = 20_000  # of sites that a filter may deny: about 6 s of CPU. A rule that has more is reported as not judged.


class Filtering(NamedTuple):
    denied: Paths
    unknown: Paths


def may_be_denied(flows: Flows, routed: Paths) -> Paths:
    """Returns the paths that end at a host, or meet a VPC whose network ACLs don't simply allow everything."""
    sites = flows.sites
    ends = ((index, sites.all[index]) for index in members(routed.ends))
    found = routed.touching(union(1 << index for index, site in ends if site.span.first == site.span.last))
    for family in EVERYTHING:
        if of_family := routed.among(sites.within(family)):
            found |= of_family & _meeting_strict_acls(flows, family)
    return found


def _meeting_strict_acls(flows: Flows, family: Span) -> Paths:
    state = flows.state
    is_lax = {subnet: _allows_everything(acl, family) for _, acl in state.every(NetworkAcl) for subnet in acl.subnets}
    strict = {subnet.network for subnet in state.subnets.values() if not is_lax.get(subnet.id)}

    def meets_one(step: Trace) -> bool:
        return any(subnet and subnet.network in strict for hop in step.hops for subnet in (hop.leaves, hop.enters))

    return flows.passing(meets_one).either


def _allows_everything(acl: NetworkAcl, family: Span) -> bool:
    for outbound in (True, False):
        rules = (rule for rule in acl.rules if rule.outbound == outbound and span_of(rule.peer).is_v6 == family.is_v6)
        first = next(rules, None)
        if not (first and first.allows and first.protocol == ANY_PROTOCOL and span_of(first.peer) == family):
            return False
    return True


def filtering(net: Topology, rule: Expected, routed: Paths) -> Filtering:
    sites = routed.sites
    rows = {Reachability.BLOCKED: [0] * len(sites), Reachability.UNKNOWN: [0] * len(sites)}
    for source, destination in routed:
        verdict = filtered_trip(net, rule, sites.all[source], sites.all[destination]).trip.verdict
        if verdict in rows:
            rows[verdict][source] |= 1 << destination
    return Filtering(Paths(sites, rows[Reachability.BLOCKED]), Paths(sites, rows[Reachability.UNKNOWN]))


def filtered_trip(net: Topology, rule: Expected, source: Site, destination: Site) -> Filtered:
    assert rule.protocol
    traffic = Traffic.to_port(rule.protocol, rule.port or 0, v6=source.span.is_v6)
    return apply_filters(
        net, trip_between(net, source, destination), traffic, (host_at(net, source), host_at(net, destination))
    )


def trip_between(net: Topology, source: Site, destination: Site) -> Trip:
    """Traces one path, there and back."""
    ends = [End(str(site.span), (Part(site.subnet, site.span),)) for site in (source, destination)]
    return min(trips(net, *ends), key=lambda trip: list(Reachability).index(trip.verdict))


def host_at(net: Topology, site: Site) -> Host | None:
    """Returns the host that has a site of one address. A wider site has no security groups."""
    span, subnet = site
    if not subnet or span.first != span.last:
        return None
    for interface in net.find(Interface, subnet.place, "subnet", subnet.id) or ():
        if span in map(span_of, interface.addresses):
            return Host(subnet.place, interface)
    return None


def is_vacant(net: Topology, site: Site) -> bool:
    """Whether a site is one address of a subnet, which no interface holds."""
    span, subnet = site
    if not subnet or span.first != span.last or subnet.is_shared:
        return False
    return net.find(Interface, subnet.place, "subnet", subnet.id) is not None and not host_at(net, site)
