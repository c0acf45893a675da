"""The ends that the configuration's rules name, as sets of sites, and the paths that each rule is about."""

from collections.abc import Iterator
from typing import NamedTuple

from vpcmend.model.hosts import Interface
from vpcmend.model.intent import Forbidden, Intent, Segment
from vpcmend.model.resources import Endpoint, Subnet, Vpc, Vpn
from vpcmend.model.subject import Place, prefix_of
from vpcmend.network.comparison.bits import members, union
from vpcmend.network.comparison.compare import compare
from vpcmend.network.comparison.flows import Certainty, Flows
from vpcmend.network.comparison.paths import Paths
from vpcmend.network.comparison.sites import ELSEWHERE
from vpcmend.network.comparison.state import NetworkState
from vpcmend.network.ends import as_span
from vpcmend.network.hops import Trace
from vpcmend.network.spans import EVERYTHING, Span, span_of
from vpcmend.network.topology import INTERNET, R

THE_INTERNET = "internet"


class RuleEnd(NamedTuple):
    sites: int
    groups: list[int]  # each has to be reached: the networks of a segment, or all of a range as one
    place: Place | None = None  # of its first resource
    is_vpn: bool = False


def ranges_named(intent: Intent, state: NetworkState) -> Iterator[Span]:
    """Yields the ranges that rules name, which have to be sites whether or not anything routes to them."""
    for text in {end for rule in intent.rules for end in (rule.from_, rule.to)}:
        if text == THE_INTERNET:
            yield EVERYTHING[0]
        elif span := as_span(text):
            yield span
        else:
            for place, vpn in _named(state, Vpn, text):
                yield from state.net.ranges_of(place, vpn)
            for interface in _interfaces(state, text):
                yield from map(span_of, interface.addresses[:1])


def resolve(flows: Flows, intent: Intent, text: str) -> RuleEnd | None:
    """Returns the sites that an end stands for, or None if it matches nothing."""
    state, sites = flows.state, flows.sites
    if text in intent.segments:
        subnets = list(_in_segment(state, intent.segments[text]))
    elif text == THE_INTERNET:
        # Of the internet's many sites, the widest stands for it: an endpoint's or a partner's few addresses don't.
        ipv4 = members(sites.public & sites.within(EVERYTHING[0]))
        widest = max(ipv4, key=lambda index: sites.all[index].span.last - sites.all[index].span.first)
        return RuleEnd(sites.public, [1 << widest])
    elif span := as_span(text):
        return _of_addresses(flows, sites.within(span))
    elif vpns := _named(state, Vpn, text):
        spans = [span for place, vpn in vpns for span in state.net.ranges_of(place, vpn)]
        behind = _of_addresses(flows, sites.outside & union(map(sites.within, spans)), vpns[0][0])
        return behind._replace(is_vpn=True) if behind else None
    elif interfaces := _interfaces(state, text):
        held = (sites.of_subnet[host.subnet] & sites.within(span_of(host.addresses[0])) for host in interfaces)
        return _of_addresses(flows, union(held))
    else:
        vpcs = {vpc.id for _, vpc in _named(state, Vpc, text)}
        subnets = [subnet.id for subnet in state.subnets.values() if subnet.network in vpcs]
        subnets = subnets or [subnet.id for _, subnet in _named(state, Subnet, text)]
    if not subnets:
        return None
    found = union(sites.of_subnet[subnet] for subnet in subnets)
    groups = [found & sites.of_network[network] for network in sites.networks_in(found)]
    return RuleEnd(found, groups, state.subnets[subnets[0]].place)


def is_nowhere(flows: Flows, end: RuleEnd) -> bool:
    """Whether an end is a private range that is in no subnet, and that nothing has a way to. It may be mistyped."""
    if end.is_vpn or end.sites & ~flows.sites.of_network[ELSEWHERE]:
        return False
    return not end.sites & flows.paths(Certainty.POSSIBLE).ends


def _of_addresses(flows: Flows, found: int, place: Place | None = None) -> RuleEnd | None:
    found &= flows.present
    subnets = (flows.sites.all[index].subnet for index in members(found))
    place = place or next((subnet.place for subnet in subnets if subnet), None)
    return RuleEnd(found, [found], place) if found else None


def _named(state: NetworkState, kind: type[R], text: str) -> list[tuple[Place, R]]:
    return [(place, found) for place, found in state.every(kind) if text in (found.id, found.tags.get("Name"))]


def _interfaces(state: NetworkState, text: str) -> list[Interface]:
    """Returns the interface with that id, or the primary one of the instance with that id."""
    by = {"eni": "id", "i": "instance"}.get(prefix_of(text))
    if not by:
        return []
    for place in state.places:
        if found := state.net.find(Interface, place, by, text):
            return [interface for interface in found if by == "id" or interface.primary]
    return []


def _in_segment(state: NetworkState, segment: Segment) -> Iterator[str]:
    vpc_tags = {vpc.id: vpc.tags for _, vpc in state.every(Vpc) if vpc.tags}
    for place, subnet in state.every(Subnet):
        tags = {**vpc_tags.get(subnet.vpc, {}), **subnet.tags}
        is_in_account = not segment.accounts or (subnet.owner or place.account) in segment.accounts
        if is_in_account and segment.tags.items() <= tags.items():
            yield subnet.id


def wanted_paths(flows: Flows, source: RuleEnd, destination: RuleEnd) -> Paths:
    """Returns the paths that an expected rule is about. Each has a subnet at one end, and one IP version."""
    sites = flows.sites
    sources, destinations = union(source.groups), union(destination.groups)
    if len(destination.groups) == 1 and destinations & ~sources:  # A wide range may hold the source itself.
        destinations &= ~sources
    paths = Paths(sites)
    for family in map(sites.within, EVERYTHING):
        paths |= Paths.between(sites, sources & family, destinations & family)
    return paths - paths.among(sites.outside)


def over_the_internet(flows: Flows) -> Paths:
    return flows.passing(lambda step: step.arrival is not None and step.arrival.id == INTERNET).either


def unmet(wanted: Paths, working: Paths, source: RuleEnd, destination: RuleEnd) -> Paths:
    """Returns the wanted paths between those groups of the two ends that have no working path at all.

    One is enough, since many VPCs have subnets that are meant to be shut off, such as their public ones.
    """
    missing = [0] * len(wanted.rows)
    by_reached: dict[int, int] = {}
    for group in source.groups:
        reached = union(working.rows[index] for index in members(group))
        if reached not in by_reached:
            by_reached[reached] = union(other for other in destination.groups if not other & reached)
        for index in members(group):
            missing[index] = wanted.rows[index] & by_reached[reached]
    return Paths(wanted.sites, missing)


def certain_paths(flows: Flows) -> Paths:
    """Returns the paths that work, with those that leave the model by a route that was made for their addresses."""

    def leaves_by_default(step: Trace) -> bool:
        return step.stop is not None and any(entry.name.endswith("/0") for entry in step.routing_entries)

    if not (beyond := flows.known_paths - flows.paths()):
        return flows.paths()
    return flows.paths() | (beyond - flows.passing(leaves_by_default).either)


def forbidden_paths(flows: Flows, rule: Forbidden, source: RuleEnd, destination: RuleEnd, among: Paths) -> Paths | None:
    """Returns those of some paths that break a rule, or None if its `unless_through` matches nothing."""
    sites = flows.sites
    paths = among & Paths.between(sites, source.sites, destination.sites)
    paths = Paths(sites, [row & ~(1 << index) for index, row in enumerate(paths.rows)])
    if paths and THE_INTERNET in (rule.from_, rule.to):  # A public address can be behind a VPN or an endpoint too.
        paths &= over_the_internet(flows)
    if not rule.unless_through:
        return paths
    through = _ids_of(flows.state, rule.unless_through) | _firewalls_named(flows, rule.unless_through)
    if not through:
        return None

    def passes(step: Trace) -> bool:
        return any(hop.id in through for hop in step.hops)

    passing = flows.passing(passes, in_every_zone=True)
    return paths - (passing.requests & passing.replies)


def _ids_of(state: NetworkState, text: str) -> set[str]:
    """Returns the subnets of the VPCs with that id or Name. Traffic that passes through a VPC has a hop in one."""
    vpcs = {vpc.id for _, vpc in _named(state, Vpc, text)}
    return {subnet.id for subnet in state.subnets.values() if subnet.network in vpcs}


def _firewalls_named(flows: Flows, text: str) -> set[str]:
    """Returns the ids of the firewall hops that the text names: by their id or Name, their instance or their VPC."""
    net = flows.state.net
    vpcs = {vpc.id for _, vpc in _named(flows.state, Vpc, text)}
    found = {endpoint.id for _, endpoint in _named(flows.state, Endpoint, text)}
    for hop in {hop for edge in flows.graph.edges for hop in edge.trace.hops if hop.firewall}:
        interface = net.get(Interface, hop.place, hop.id) if prefix_of(hop.id) == "eni" else None
        names = (interface.instance, interface.tags.get("Name")) if interface else ()
        if text in (hop.id, *names) or (hop.firewall and hop.firewall.network in vpcs):
            found.add(hop.id)
    return found


def broken_in(state: NetworkState, intent: Intent) -> list[Forbidden]:
    """Returns the `forbid` rules that a state breaks."""
    if not intent.forbid:
        return []
    flows = compare(state, state, ranges_named(intent, state)).after
    working, broken = certain_paths(flows), []
    for rule in intent.forbid:
        source, destination = resolve(flows, intent, rule.from_), resolve(flows, intent, rule.to)
        if source and destination and forbidden_paths(flows, rule, source, destination, working):
            broken.append(rule)
    return broken
