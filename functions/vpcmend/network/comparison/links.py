"""What joined the ends of an open loss. Once that is gone, the loss has become a finished teardown."""

from collections.abc import Sequence

from vpcmend.model.resources import Attachment
from vpcmend.model.subject import prefix_of
from vpcmend.network.comparison.bits import union
from vpcmend.network.comparison.causes import ids_in
from vpcmend.network.comparison.compare import Comparison
from vpcmend.network.comparison.deviations import Deviation, Link
from vpcmend.network.comparison.differences import Difference
from vpcmend.network.comparison.flows import Flows
from vpcmend.network.comparison.harmless import is_still_wanted
from vpcmend.network.comparison.paths import Paths
from vpcmend.network.comparison.restoring import LINK_KINDS, is_missing, put_back, still_blocked
from vpcmend.network.topology import home_of


def links_of(flows: Flows, paths: Paths) -> tuple[Link, ...]:
    """Returns the attachments, peerings and gateways along the ways of some paths."""
    hops = {hop.id: hop for step in flows.steps_of(flows.demand(paths)) for hop in step.hops}
    # A spoke's own account lists its attachment too, and the hub's may not have been read.
    attachments = {attachment.id: attachment for _, attachment in flows.state.every(Attachment)}
    links = []
    for hop in (hop for hop in hops.values() if prefix_of(hop.id) in LINK_KINDS):
        attachment = attachments.get(hop.id)
        if attachment and attachment.attached in flows.sites.of_network:
            links.append(Link(hop.id, home_of(attachment, hop.place), attachment.attached, attachment.gateway))
        else:
            links.append(Link(hop.id, hop.place))
    return tuple(links)


def after_teardown(
    comparison: Comparison, deviation: Deviation, paths: Paths, found: Sequence[Difference]
) -> tuple[Paths, list[Difference]]:
    """Returns the paths of a loss whose ends are still attached or peered, and the differences that bear on those."""
    state, sites = comparison.after.state, comparison.sites
    missing = [link for link in deviation.links if is_missing(state, link.place, link.id)]
    wanted = {link.id for link in missing if link.vpc and is_still_wanted(state, link.place, link.vpc, link.gateway)}
    parted = [link for link in missing if link.id not in wanted]
    if not missing:
        return paths, list(found)
    if deviation.was_rerouted:
        parted = [link for link in parted if link.vpc]
    forgotten = {link.id for link in parted}
    found = [
        *(difference for difference in found if not forgotten & ids_in(difference)),
        *(difference for difference in comparison.differences if wanted & ids_in(difference)),
    ]
    paths -= paths.touching(union(sites.of_network[link.vpc] for link in parted if link.vpc))
    if paths and any(not link.vpc for link in parted):
        # Which paths used such a link is not kept. They are those that putting everything else back doesn't mend.
        paths -= Paths.restored(sites, still_blocked(put_back(state, found), paths.saved()).saved())
    return paths, found
