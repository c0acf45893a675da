"""Who is affected by some paths, in terms of networks."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from vpcmend.model.subject import prefix_of
from vpcmend.network.comparison.bits import lowest, members, union
from vpcmend.network.comparison.paths import Paths
from vpcmend.network.comparison.sites import ELSEWHERE
from vpcmend.network.spans import PRIVATE, Span
from vpcmend.network.topology import INTERNET


class Extent(NamedTuple):
    """Networks are VPCs' ids, INTERNET and ELSEWHERE."""

    centre: list[str]  # the few that have an end of every path
    others: list[str]
    among_themselves: bool  # some of the paths join two networks of the centre
    pairs: int  # of networks, from and to

    @property
    def networks(self) -> list[str]:
        return [*self.centre, *self.others]


def extent_of(paths: Paths, suspects: Collection[str] = ()) -> Extent:
    """Finds the networks at the centre of some paths. Between equals it prefers `suspects`, where a change was made."""
    sites = paths.sites
    peers = (paths | paths.reversed()).by_network()
    count_networks = _NetworkCounter(paths)
    degrees = {network: count_networks(network, reached) for network, reached in peers.items()}

    def rank(network: str) -> tuple[bool, int, bool, str]:
        is_outside = bool(sites.of_network[network] & sites.outside)
        return is_outside, -degrees[network], network not in suspects, network

    def cover(apart: bool) -> tuple[list[str], bool]:
        """Chooses networks until every path has an end in one. With `apart`, it takes none that has a path to those."""
        centre, covered, among_themselves = [], 0, False
        for network in ranked:
            meets_centre = bool(peers[network] & (covered | sites.of_network[network]))
            if peers[network] & ~covered and not (apart and meets_centre):
                among_themselves |= meets_centre
                centre.append(network)
                covered |= sites.of_network[network]
        return centre, among_themselves

    ranked = sorted(peers, key=rank)
    centre, among_themselves = cover(apart=False)
    if among_themselves:  # There may be two sides, such as dev and prod, whose networks are ranked in turn.
        one_side, _ = cover(apart=True)
        if not paths - paths.touching(union(sites.of_network[network] for network in one_side)):
            centre, among_themselves = one_side, False
    others = sorted(peers.keys() - {*centre}, key=rank)
    pairs = sum(count_networks(network, reached) for network, reached in paths.by_network().items())
    return Extent(centre, others, among_themselves, pairs)


class _NetworkCounter:
    """Counts the networks that have any of some sites. In a large hub, most sets differ only by their own network."""

    def __init__(self, paths: Paths) -> None:
        self._sites, self._ends = paths.sites, paths.ends
        self._counts: dict[int, int] = {}

    def __call__(self, network: str, reached: int) -> int:
        own = self._sites.of_network[network] & self._ends
        with_own = reached | own
        if with_own not in self._counts:
            self._counts[with_own] = len(self._sites.networks_in(with_own))
        return self._counts[with_own] - (not reached & own)


def pairs_of(paths: Paths, most: int) -> list[tuple[str, str]]:
    """Returns the first few pairs of networks that have any of these paths."""
    sites = paths.sites
    pairs = (
        (network, other) for network, reached in paths.by_network().items() for other in sites.networks_in(reached)
    )
    return list(islice(pairs, most))


def ids_of(paths: Paths, beyond: Collection[str], network: str) -> list[str]:
    """Returns a VPC's id or, for addresses outside, their ways out among `beyond`, or else their ranges."""
    if network not in (INTERNET, ELSEWHERE):
        return [network]
    if network == INTERNET and INTERNET in beyond:
        return [INTERNET]
    if known := [way for way in beyond if prefix_of(way) in ("vpn", "vpc", "vpce")]:
        return known
    sites = paths.sites
    spans = [sites.all[index].span for index in members(paths.ends & sites.of_network[network])]
    if network == INTERNET and sum(len(span.cidrs()) for span in spans) > 1:
        return [INTERNET]
    if any(len(span.cidrs()) > 1 for span in spans):  # They are what VPCs leave of a wide route's range.
        return [str(block) for block in _blocks_around(spans)]
    return [str(span) for span in spans]


def _blocks_around(spans: Sequence[Span]) -> Iterator[Span]:
    """Yields, for each private range, the smallest CIDR block that holds all the spans in it."""
    for private in PRIVATE:
        if inside := [span for span in spans if private.holds(span)]:
            first, last = min(span.first for span in inside), max(span.last for span in inside)
            host_bits = (1 << (first ^ last).bit_length()) - 1
            yield Span(first & ~host_bits, last | host_bits)


def samples(paths: Paths, networks: Collection[str]) -> Iterator[tuple[int, int]]:
    """Yields one path for each pair of networks, starting with those from `networks`."""
    sites = paths.sites
    sources = sites.networks_in(paths.sources)
    for network in sorted(sources, key=lambda network: network not in networks):
        seen = 0
        for source in members(paths.sources & sites.of_network[network]):
            while row := paths.rows[source] & ~seen:
                destination = lowest(row)
                seen |= sites.of_network[sites.all[destination].network]
                yield source, destination


def subnets_affected(paths: Paths, network: str) -> list[str]:
    """Returns the subnets of a VPC that are at an end of some path."""
    sites = paths.sites
    subnets = (sites.all[index].subnet for index in members(paths.ends & sites.of_network[network]))
    return list(dict.fromkeys(subnet.id for subnet in subnets if subnet))
