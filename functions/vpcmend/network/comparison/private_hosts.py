"""Hosts with no public address in a subnet that is routed straight to an internet gateway, which drops their traffic.

Every route along the way works, so this is the one kind of loss that depends on what is in a subnet.
"""

from collections.abc import Iterable, Mapping

from vpcmend.model.hosts import Interface
from vpcmend.network.comparison.bits import members
from vpcmend.network.comparison.flows import Flows
from vpcmend.network.comparison.paths import Paths
from vpcmend.network.comparison.sites import Sites
from vpcmend.network.topology import Location, Topology


def newly_dropped(before: Flows, after: Flows) -> Paths:
    """Returns the paths that worked, and now need a public address that some host of their subnet lacks.

    Hosts that can't be read, as for a plan, are taken to have none if their subnet had no use for one before.
    """
    needs = {}
    for subnet in after.state.subnets.values():
        if subnet.id in before.state.subnets and (now := after.needing_public_address(subnet.id)):
            was = before.needing_public_address(subnet.id)
            if now & ~was:
                hosts = hosts_without_public_address(after.state.net, subnet)
                needs[subnet.id] = now & ~was if hosts or (hosts is None and not was) else 0
    return _from_subnets(after.sites, needs) & before.paths()


def private_sources(before: Flows, lost: Paths) -> tuple[str, ...]:
    """Returns the subnets that have lost paths to the internet, none of which needed a public address."""
    sites = lost.sites
    destinations: dict[str, int] = {}
    for site, row in zip(sites.all, lost.rows, strict=True):
        if site.subnet and row & sites.public:
            destinations[site.subnet.id] = destinations.get(site.subnet.id, 0) | row
    return tuple(subnet for subnet, row in destinations.items() if not row & before.needing_public_address(subnet))


def still_dropped(flows: Flows, subnets: Iterable[str]) -> Paths:
    """Returns the paths from some subnets that need a public address, unless their hosts are seen to have them.

    A subnet that is empty for the moment shows nothing, since its hosts may be being replaced.
    """
    needs, net = {}, flows.state.net
    for subnet in filter(None, map(flows.state.subnets.get, subnets)):
        if destinations := flows.needing_public_address(subnet.id):
            has_hosts = any(one.is_host for one in net.find(Interface, subnet.place, "subnet", subnet.id) or ())
            needs[subnet.id] = 0 if has_hosts and not hosts_without_public_address(net, subnet) else destinations
    return _from_subnets(flows.sites, needs)


def _from_subnets(sites: Sites, destinations: Mapping[str, int]) -> Paths:
    rows = [0] * len(sites)
    for subnet, row in destinations.items():
        for source in members(sites.of_subnet[subnet]):
            rows[source] = row & sites.family_of(source)
    return Paths(sites, rows)


def hosts_without_public_address(net: Topology, subnet: Location) -> list[Interface] | None:
    """Returns None if the subnet's hosts can't be read."""
    interfaces = net.find(Interface, subnet.place, "subnet", subnet.id)
    if interfaces is None:
        return None
    return [host for host in interfaces if host.is_host and host.attached and not host.public_addresses]
