"""From lost paths to their causes: which losses are part of a teardown, and whose changes made the others."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from vpcmend.model.change import Change
from vpcmend.model.resources import Attachment, Peering, RouteTable, TransitTable
from vpcmend.model.settings import ASSOCIATION, Setting
from vpcmend.model.subject import Place, prefix_of
from vpcmend.network.comparison.compare import Comparison
from vpcmend.network.comparison.deviations import Reason
from vpcmend.network.comparison.differences import Difference
from vpcmend.network.comparison.flows import Certainty, Flows
from vpcmend.network.comparison.harmless import harmless, rerouted
from vpcmend.network.comparison.paths import Paths
from vpcmend.network.comparison.state import NetworkState
from vpcmend.network.entries import settings_of
from vpcmend.network.hops import Problem, Trace

# If more people break one network at once, that is one incident, and it gets one finding, which names them.
MAX_AUTHORS = 5
MAX_AUTHORS_TIMES_NETWORKS = 1500  # Each finding's cure is tried on all networks, so more of them allow fewer authors.


class Records(Protocol):
    """What is known of who changed the network. The comparison never depends on it, but a severity can."""

    def author(self, difference: Difference) -> Change | None:
        """Returns the call that made a difference."""

    def is_undone_by_its_maker(self, difference: Difference) -> bool:
        """Whether a record shows that whoever removed an entry had also made it."""

    def last_call_on(self, place: Place, resources: Sequence[str]) -> Change | None:
        """Returns the last call that may have had one of these network ACLs or groups deny something."""


class NoRecords:
    def author(self, difference: Difference) -> Change | None:
        return None

    def is_undone_by_its_maker(self, difference: Difference) -> bool:
        return False

    def last_call_on(self, place: Place, resources: Sequence[str]) -> Change | None:
        return None


class Cause(NamedTuple):
    paths: Paths
    differences: list[Difference]
    reason: Reason | None = None  # for a loss


def causes_of_loss(comparison: Comparison, lost: Paths, declared: Paths, records: Records) -> list[Cause]:
    """Divides lost paths by cause. It drops those whose ends have been parted, unless they are `declared`."""
    if not lost:
        return []
    lost -= harmless(comparison, lost) - declared
    found = attributed(comparison, lost, records)
    # Beyond what can be read, only a change along the way shows that anything was lost.
    if presumed := lost - comparison.before.paths(Certainty.SEEN):
        lost -= presumed - comparison.through(found)
        taken = comparison.through([one for one in found if one.decides_a_hop], old_ways_only=True)
        lost -= (presumed & _partly_read(comparison.before)) - taken

    teardowns = []
    if teardown := list(_teardown(comparison.after.state, comparison.differences, found, records)):
        torn_down = lost & comparison.through(teardown, old_ways_only=True).touching(_ends_of(comparison, teardown))
        teardowns.append(Cause(torn_down, teardown, Reason.TEARDOWN))
        lost -= torn_down
        found = attributed(comparison, lost, records)
    losses = (cause._replace(reason=Reason.LOST) for cause in by_author(comparison, lost, found, records))
    return [cause for cause in (*losses, *teardowns) if cause.paths]


def _partly_read(flows: Flows) -> Paths:
    """Returns the pairs whose way ends where a read had failed. What a later read shows beyond that is not new."""
    places = set(flows.state.places)

    def was_not_read(step: Trace) -> bool:
        return step.stop is not None and step.stop.problem is Problem.UNREADABLE and step.stop.place in places

    return flows.passing(was_not_read).either


def causes_of_doubt(comparison: Comparison, known: Paths, records: Records) -> list[Cause]:
    """Returns the paths between subnets that have lost an entry, and fall through to what can't be followed."""
    sites = comparison.sites
    if not comparison.differences:
        return []
    in_both = comparison.before.present & comparison.after.present & ~sites.outside
    paths = (comparison.before.paths() - comparison.after.paths() - comparison.lost - known).among(in_both)
    if paths:
        paths -= rerouted(comparison.after, comparison.differences) | harmless(comparison, paths)
    removals = [difference for difference in attributed(comparison, paths, records) if not difference.now]
    paths &= comparison.through(removals, old_ways_only=True)
    return [Cause(paths, removals, Reason.IN_DOUBT)] if paths else []


def is_teardown(comparison: Comparison, paths: Paths, found: Sequence[Difference], records: Records) -> bool:
    """Whether a teardown that its maker has begun accounts for all of some differences, and for all of these paths."""
    teardown = list(_teardown(comparison.after.state, found, found, records))
    return 0 < len(teardown) == len(found) and not paths - paths.touching(_ends_of(comparison, teardown))


def _ends_of(comparison: Comparison, teardown: Sequence[Difference]) -> int:
    """Returns the sites of the networks that are being taken down. Those that only passed through one are not."""
    sites, net = comparison.sites, comparison.before.state.net
    ends = 0
    for link, place in {_link_of(difference): difference.entry.place for difference in teardown}.items():
        attachment = net.attachment(place, link)
        if attachment and attachment.attached in sites.of_network:
            ends |= sites.of_network[attachment.attached]
        else:  # A peering joins only its own two VPCs.
            ends |= sites.outside if attachment else sites.everything
    return ends


def attributed(comparison: Comparison, paths: Paths, records: Records, everywhere: bool = False) -> list[Difference]:
    """Returns what differs along some paths, each with the call that did it."""
    found = [] if everywhere else comparison.differences_along(paths)
    found = found or comparison.differences_along(paths, only_where_changed=False)
    # A resource that is made again needs all its entries, and not only those along these paths.
    removed = {difference.entry.holder for difference in found if difference.gone}
    found += (difference for difference in comparison.differences if removed & ids_in(difference))
    found = [difference for difference in dict.fromkeys(found) if not difference.is_withdrawal]
    return _with_far_halves([replace(difference, call=records.author(difference)) for difference in found])


def _with_far_halves(found: list[Difference]) -> list[Difference]:
    """One call deletes both attachments of a peering between two transit gateways, though it may name only one."""
    calls = {}
    for difference in found:
        if isinstance(difference.gone, Attachment) and difference.call:
            calls[difference.gone.attached, difference.gone.gateway] = difference.call
    return [
        replace(one, call=calls.get((one.gone.gateway, one.gone.attached)))
        if isinstance(one.gone, Attachment) and not one.call
        else one
        for one in found
    ]


def ids_in(difference: Difference) -> set[str]:
    """Returns the resources that a difference is about."""
    return {difference.entry.holder, difference.entry.name, difference.was or ""}


def by_author(comparison: Comparison, paths: Paths, found: list[Difference], records: Records) -> list[Cause]:
    """Divides paths by the role or user who changed them. A path that several changed goes to the first."""
    calls = {difference.entry.holder: difference.call for difference in found if difference.is_removal}
    by_principal: dict[str, list[Difference]] = defaultdict(list)
    for difference in found:
        call = difference.call or next(filter(None, map(calls.get, sorted(ids_in(difference)))), None)
        by_principal[call.actor.principal if call else ""].append(difference)
    most = min(MAX_AUTHORS, MAX_AUTHORS_TIMES_NETWORKS // max(1, len(comparison.sites.of_network)))
    if not 1 < len(by_principal) <= most:
        return [Cause(paths, found)]

    causes = []
    for group in sorted(by_principal.values(), key=lambda group: min(map(_order_of, group))):
        if theirs := paths & comparison.through(group):
            needed = attributed(comparison, theirs, records)
            own = set(group)
            causes.append(Cause(theirs, sorted(needed, key=lambda difference: difference not in own)))
            paths -= theirs
    return [*causes, Cause(paths, [])] if paths else causes


def _order_of(difference: Difference) -> tuple[bool, float]:
    return difference.call is None, difference.call.time.timestamp() if difference.call else 0


def _teardown(
    after: NetworkState, everything: Sequence[Difference], found: Sequence[Difference], records: Records
) -> Iterator[Difference]:
    """Yields the differences by which a maker took an attachment out of all its tables, or all routes off a peering."""
    by_link: dict[str, list[Difference]] = defaultdict(list)
    for difference in everything:
        if link := _link_of(difference):
            by_link[link].append(difference)
    links = {link for difference in found if (link := _link_of(difference))}
    for link in sorted(links - _links_in_use(after)):
        if prefix_of(link) == "pcx" and not _is_read_on_both_sides(after, link):
            continue
        made = [replace(difference, call=records.author(difference)) for difference in by_link[link]]
        if all(not difference.now and records.is_undone_by_its_maker(difference) for difference in made):
            yield from made


def _link_of(difference: Difference) -> str:
    """Returns the attachment or the peering that an entry served."""
    entry = difference.entry
    if entry.setting == ASSOCIATION:
        link = entry.holder
    else:
        link = entry.name if entry.kind is Setting.PROPAGATION else difference.was or ""
    return link if difference.decides_a_hop and prefix_of(link) in ("tgw-attach", "pcx") else ""


def _links_in_use(state: NetworkState) -> set[str]:
    used = {attachment.id for _, attachment in state.every(Attachment) if attachment.table}
    for _, transit_table in state.every(TransitTable):
        used |= {*transit_table.propagating, *transit_table.targets.values()}
    for _, table in state.every(RouteTable):
        used |= {*settings_of(table).values()}
    return used


def _is_read_on_both_sides(state: NetworkState, peering_id: str) -> bool:
    peering = next((peering for _, peering in state.every(Peering) if peering.id == peering_id), None)
    return peering is not None and all(side.place in state.places for side in peering.sides)
