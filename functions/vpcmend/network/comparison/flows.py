"""Which paths work in one state of a network, for every pair of sites at once, and which steps they take."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cached_property

from vpcmend.network.comparison.bits import union
from vpcmend.network.comparison.deliveries import Deliveries
from vpcmend.network.comparison.endings import Certainty, endings
from vpcmend.network.comparison.graph import Graph
from vpcmend.network.comparison.paths import Paths
from vpcmend.network.comparison.reach import Reach
from vpcmend.network.comparison.sites import Sites
from vpcmend.network.comparison.ways import Demand, Directions, Ways
from vpcmend.network.hops import Position, Trace
from vpcmend.network.spans import EVERYTHING

__all__ = ["Certainty", "Demand", "Directions", "Flows"]


class Flows:
    def __init__(self, graph: Graph, sites: Sites) -> None:
        self.graph, self.sites, self.state = graph, sites, graph.state
        self._reach = Reach(graph, sites)
        self.present = sites.outside | union(1 << site for site in self._reach.origins)
        self._endings = endings(self._reach)
        # A level of certainty that adds no ending shares the work of the one before it.
        self._deliveries: dict[Certainty, Deliveries] = {}
        for level in Certainty:
            if level is Certainty.SEEN or any(ending.certainty is level for ending in self._endings):
                deliveries = Deliveries(self._reach, [ending for ending in self._endings if ending.certainty <= level])
            self._deliveries[level] = deliveries

    def paths(self, certainty: Certainty = Certainty.SEEN) -> Paths:
        """Returns the paths that work."""
        return self._deliveries[certainty].paths

    @cached_property
    def known_paths(self) -> Paths:
        """The paths that work as far as they go in the model: to a subnet, or to a way out towards an outside site."""
        presumed = self.paths(Certainty.PRESUMED)
        return presumed if presumed is self.paths() else self.paths() | presumed.touching(self.sites.outside)

    def delivers(self, position: Position) -> int:
        """Returns the sites that traffic from a position may get to, whatever becomes of the replies."""
        node = self.graph.node(position)
        return 0 if node is None else self._deliveries[Certainty.POSSIBLE].one_way[node]

    def outcomes(self, position: Position) -> dict[Hashable, int]:
        """Returns the sites that a position is presumed to deliver to, by a key for the way that replies take.

        A key means the same in every state that has these sites.
        """
        node = self.graph.node(position)
        if node is None:
            return {}
        return {
            (way_back._replace(node=None), None if way_back.node is None else self.graph.key(way_back.node)): sites
            for way_back, sites in self._deliveries[Certainty.PRESUMED].by_node[node].items()
        }

    def needing_public_address(self, subnet: str) -> int:
        """Returns the sites that a subnet's hosts reach only if they have public addresses of their own."""
        delivered = self._deliveries[Certainty.SEEN].by_node[self.graph.origins[subnet]]
        return union(sites for way_back, sites in delivered.items() if way_back.needs_public_address)

    def passing(self, is_marked: Callable[[Trace], bool], *, in_every_zone: bool = False) -> Directions:
        """Returns the pairs of sites whose requests take a marked step, and those whose replies do.

        With `in_every_zone`, they have to take one whichever zone appliance mode chooses.
        """
        return self._ways.passing(is_marked, in_every_zone)

    def demand(self, paths: Paths) -> Demand:
        """Returns what is sent from each position, as the requests and the replies of these paths."""
        return self._ways.demand(paths)

    def steps_of(self, demand: Mapping[Position, int]) -> Iterator[Trace]:
        """Yields each step that some of this traffic takes."""
        return (step for step, _ in self.traffic_of(demand))

    def traffic_of(self, demand: Mapping[Position, int]) -> Iterator[tuple[Trace, int]]:
        """Yields each step that some of this traffic takes, with the sites that it is bound for."""
        sent: dict[int, int] = {}
        for position, destinations in demand.items():
            if destinations and (node := self.graph.node(position)) is not None:
                sent[node] = sent.get(node, 0) | destinations
                yield Trace(EVERYTHING[0], (), onward=position), destinations
        for edge, destinations in self._reach.forwards(sent):
            yield edge.trace, destinations

    @cached_property
    def _ways(self) -> Ways:
        return Ways(self._reach, self._endings, self._deliveries[Certainty.POSSIBLE])
