"""Hosts with no public address in a subnet that is routed straight to an internet gateway, which drops their traffic.

Every route along the way works, so this is the one kind of loss that depends on what is in a subnet.
"""

from collections.abc import Iterable

from vpcmend.model.hosts import Interface
from vpcmend.network.comparison.bits import members
from vpcmend.network.comparison.flows import Flows
from vpcmend.network.comparison.paths import Paths
from vpcmend.network.topology import Location, Topology


def private_subnets(flows: Flows, subnets: Iterable[str]) -> list[str]:
    """Returns those of some subnets that have no way out for which a host needs a public address."""
    return [subnet for subnet in subnets if subnet in flows.state.subnets and not flows.needing_public_address(subnet)]


def dropped(flows: Flows, subnets: Iterable[str]) -> Paths:
    """Returns the paths from some subnets that an internet gateway drops, for at least one of their hosts."""
    sites, state = flows.sites, flows.state
    rows = [0] * len(sites)
    for subnet in subnets:
        destinations = flows.needing_public_address(subnet) if subnet in state.subnets else 0
        if destinations and hosts_without_public_address(state.net, state.subnets[subnet]) != []:
            for source in members(sites.of_subnet[subnet]):
                rows[source] = destinations & sites.family_of(source)
    return Paths(sites, rows)


def hosts_without_public_address(net: Topology, subnet: Location) -> list[Interface] | None:
    """Returns None if the subnet's hosts can't be read, as for a plan. One that was private is taken to have some."""
    interfaces = net.find(Interface, subnet.place, "subnet", subnet.id)
    if interfaces is None:
        return None
    return [host for host in interfaces if host.is_host and host.attached and not host.public_addresses]
