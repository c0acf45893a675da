"""The one comparison of two states of a network. It is pure, and doesn't know which calls or plan lay between them."""

from collections.abc import Collection, Iterable
from functools import cached_property

from vpcmend.model.settings import ASSOCIATION
from vpcmend.model.subject import prefix_of
from vpcmend.network.comparison import private_hosts
from vpcmend.network.comparison.bits import union
from vpcmend.network.comparison.differences import LINKS, Difference, DifferenceIndex, differences
from vpcmend.network.comparison.flows import Certainty, Demand, Flows
from vpcmend.network.comparison.graph import Graph
from vpcmend.network.comparison.paths import Paths
from vpcmend.network.comparison.shadows import Shadows
from vpcmend.network.comparison.sites import Sites
from vpcmend.network.comparison.state import NetworkState
from vpcmend.network.hops import Position, Trace
from vpcmend.network.spans import Span


def compare(before: NetworkState, after: NetworkState, ranges: Iterable[Span] = ()) -> "Comparison":
    """Compares two states. Each of `ranges` is made of whole sites, so that it can be asked about."""
    new = Graph.of(after)
    if before is after:
        flows = Flows(new, Sites([new], ranges))
        return Comparison(flows, flows)
    old = Graph(before, like=after)
    sites = Sites([old, new], ranges)
    return Comparison(Flows(old, sites), Flows(new, sites))


class Comparison:
    """Only ends that are in both states have lost or opened paths."""

    def __init__(self, before: Flows, after: Flows) -> None:
        self.before, self.after, self.sites = before, after, after.sites
        self._in_both = before.present & after.present

    @cached_property
    def lost(self) -> Paths:
        """The paths that worked, as far as could be read, and that no longer do."""
        if self.before is self.after:
            return self.blocked
        return self.blocked | private_hosts.newly_dropped(self.before, self.after)

    @cached_property
    def blocked(self) -> Paths:
        """The lost paths that routing alone stops."""
        lost = (self.before.paths(Certainty.PRESUMED) - self.after.paths(Certainty.POSSIBLE)).among(self._in_both)
        return lost.among(~self._newly_routed()) if lost else lost

    def _newly_routed(self) -> int:
        """Returns the subnets whose route table has only now been read. Nothing shows that their paths ever worked."""
        before, after = self.before.state, self.after.state
        unknown = (subnet for subnet in before.subnets.values() if not before.net.table_of(subnet))
        known_now = (subnet for subnet in unknown if subnet.id in after.subnets and after.net.table_of(subnet))
        return union(self.sites.of_subnet[subnet.id] for subnet in known_now)

    @cached_property
    def opened(self) -> Paths:
        """The paths that were blocked, and that work."""
        return (self.after.paths() - self.before.paths(Certainty.POSSIBLE)).among(self._in_both)

    @cached_property
    def bypassed(self) -> Paths:
        """The paths that work in both states, but whose requests or replies no longer pass a firewall."""
        if self.before is self.after or not any(has_firewall(edge.trace) for edge in self.before.graph.edges):
            return Paths(self.sites)
        was, now = (flows.passing(has_firewall, in_every_zone=True) for flows in (self.before, self.after))
        working = self.before.paths(Certainty.PRESUMED) & self.after.paths()
        return working & ((was.requests - now.requests) | (was.replies - now.replies))

    def side_effects(self, found: Collection[Difference]) -> Paths:
        """Returns the paths that some differences have opened, or put through a firewall. Putting back undoes that."""
        return self._gained & self.through(found) if self._gained else self._gained

    @cached_property
    def _gained(self) -> Paths:
        backwards = Comparison(self.after, self.before)
        return backwards.blocked | backwards.bypassed

    @cached_property
    def joined(self) -> Paths:
        """The opened paths between networks that had no path at all, other than those of a new spoke or way out."""
        if not self.opened:
            return self.opened
        sites, new_links = self.sites, self._new_links()
        opened = self.opened - self.after.passing(lambda step: any(hop.id in new_links for hop in step.hops)).either
        had = self.before.paths(Certainty.PRESUMED).by_network()
        involved = sites.whole_networks(opened.destinations)
        apart = {
            network: ~(sites.whole_networks(had.get(network, 0) & involved) | sites.of_network[network])
            for network in opened.by_network()
        }
        return Paths(
            sites, [row and row & apart[site.network] for site, row in zip(sites.all, opened.rows, strict=True)]
        )

    def _new_links(self) -> set[str]:
        """Returns the attachments and gateways that were missing or had no table. A new peering joins old networks."""
        before, after = self.before.state, self.after.state

        def links(state: NetworkState) -> set[str]:
            return {link.id for kind, carries in LINKS.items() for _, link in state.every(kind) if carries(link)}

        new = {link for link in links(after) - links(before) if prefix_of(link) != "pcx"}
        for difference in self.differences:
            holder, setting = difference.key
            if prefix_of(holder) == "tgw-attach" and setting == ASSOCIATION and not difference.was:
                new.add(holder)
        return new

    @cached_property
    def differences(self) -> list[Difference]:
        return [] if self.before is self.after else differences(self.before.state, self.after.state)

    def differences_along(self, paths: Paths, *, only_where_changed: bool = True) -> list[Difference]:
        """Returns what differs along the old and the new ways of some paths.

        With `only_where_changed`, it passes over a direction that has the same outcome in both states.
        """
        if not (paths and self.differences):
            return []
        demand = self.before.demand(paths)
        for position, destinations in self.after.demand(paths).items():
            demand[position] = demand.get(position, 0) | destinations
        if not only_where_changed:
            return self._differences_met(demand)
        changed = {position: sites & self._changed_from(position) for position, sites in demand.items()}
        found = self._differences_met(changed)
        if len(found) == len(self.differences):
            return found
        # Putting back only a part of what differs along a direction that still works could break it.
        beside = self._differences_met({position: sites & ~changed[position] for position, sites in demand.items()})
        return found if set(found).isdisjoint(beside) else list(dict.fromkeys((*found, *beside)))

    def _differences_met(self, demand: Demand) -> list[Difference]:
        index = self._index(self.differences)
        old_traffic = list(self.before.traffic_of(demand))
        steps = (*(step for step, _ in old_traffic), *self.after.steps_of(demand))
        found = [difference for step in steps for difference in index.along(step)]
        for step, destinations in old_traffic:
            found += self._shadows.over(step, destinations)
        return list(dict.fromkeys(found))

    def _changed_from(self, position: Position) -> int:
        """Returns the sites that a position delivers to in only one state, or whose replies take another way back."""
        changed = self.before.delivers(position) ^ self.after.delivers(position)
        was, now = self.before.outcomes(position), self.after.outcomes(position)
        for way_back in was.keys() | now.keys():
            changed |= was.get(way_back, 0) ^ now.get(way_back, 0)
        return changed

    @cached_property
    def _shadows(self) -> Shadows:
        return Shadows(self.differences, self.before.state, self.after.state, self.sites)

    def through(self, found: Collection[Difference], *, old_ways_only: bool = False) -> Paths:
        """Returns the pairs of sites that have any of these differences along their way."""
        if not found:
            return Paths(self.sites)
        index = self._index(found)

        def is_marked(step: Trace) -> bool:
            return bool(index.along(step))

        old = self.before.passing(is_marked).either
        return old if old_ways_only else old | self.after.passing(is_marked).either

    def _index(self, found: Iterable[Difference]) -> DifferenceIndex:
        return DifferenceIndex(found, self.before.state, self.after.state)


def has_firewall(step: Trace) -> bool:
    return any(hop.firewall for hop in step.hops)
