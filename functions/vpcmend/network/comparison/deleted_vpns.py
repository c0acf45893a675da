"""VPNs that were deleted while routes still lead towards them. With those gone too, it is a finished teardown."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from vpcmend.model.resources import Attachment, Vpn
from vpcmend.model.text import listed_briefly
from vpcmend.network.comparison.causes import Cause, ids_in
from vpcmend.network.comparison.compare import Comparison
from vpcmend.network.comparison.deviations import Ledger, Reason
from vpcmend.network.comparison.differences import Difference
from vpcmend.network.comparison.flows import Flows
from vpcmend.network.comparison.links import links_of
from vpcmend.network.comparison.new_deviations import new_standing
from vpcmend.network.comparison.paths import Paths
from vpcmend.network.comparison.round import Round
from vpcmend.network.comparison.standing import Standing
from vpcmend.network.comparison.vpn_routes import Deleted, VpnRoutes


def deleted_in(found: Iterable[Difference]) -> Deleted:
    return [(difference.entry.place, difference.gone) for difference in found if isinstance(difference.gone, Vpn)]


def carried_over(after: Flows, standing: Standing) -> Standing:
    """Returns an earlier deviation with the paths that are still missed, or ended."""
    deleted = deleted_in(standing.deviation.differences)
    routes, present = VpnRoutes(after, deleted), standing.paths.among(after.present)
    if deleted and (missed := routes.left_behind(present).paths):
        return standing._replace(paths=missed, shown=missed)
    ending = "The paths are routed again. If that is through a new VPN, they work once its tunnels are up."
    still_broken = bool(present - routes.working)
    if still_broken or not present:
        ending = f"No route leads towards {listed_briefly(vpn.id for _, vpn in deleted) or 'the VPN'} any more."
    return standing._replace(deviation=replace(standing.deviation, ending=ending, still_broken=still_broken))


def newly_missed(comparison: Comparison, known: Sequence[Standing], reported: Paths, this: Round) -> Standing | None:
    """Returns one deviation for all the VPNs that have just gone, if a path that isn't `reported` is missed."""
    removals = {one.entry.holder: one for one in comparison.differences if isinstance(one.gone, Vpn)}
    if not removals:
        return None
    carried = comparison.before.known_paths & comparison.through(removals.values(), old_ways_only=True)
    # A path that had been lost on its way to one of them ends with that link, and is missed all the same.
    earlier = [one for one in known if any(link.id in removals for link in one.deviation.links)]
    for standing in earlier:
        carried |= standing.paths.touching(comparison.sites.outside)
    routes = VpnRoutes(comparison.after, deleted_in(removals.values()), needs_tunnels=False)
    if not (missed := routes.left_behind(carried - reported).paths):
        return None

    links = [*links_of(comparison.before, missed), *(link for one in earlier for link in one.deviation.links)]
    vpns = [vpn for vpn in removals if vpn in {link.id for link in links}] or list(removals)
    found = [replace(removals[vpn], call=this.records.author(removals[vpn])) for vpn in vpns]
    found += _entries_of(vpns, comparison.differences)
    standing = new_standing(comparison, Reason.NO_VPN, Cause(missed, found), this)
    return standing._replace(deviation=replace(standing.deviation, beyond=tuple(vpns)))


def _entries_of(vpns: Collection[str], found: Sequence[Difference]) -> list[Difference]:
    """Returns the entries of some deleted VPNs, and those of their attachments."""
    ids = {*vpns, *(one.gone.id for one in found if isinstance(one.gone, Attachment) and one.gone.attached in vpns)}
    return [one for one in found if ids & ids_in(one) and not (one.is_removal or one.is_withdrawal)]


def led_nowhere(before: Flows, ledger: Ledger) -> Paths:
    """Returns the paths that were only presumed to work, through a gateway whose last VPN is known to be gone."""
    known = (deviation for deviation in ledger.deviations if deviation.reason is Reason.NO_VPN)
    deleted = deleted_in(difference for deviation in known for difference in deviation.differences)
    return VpnRoutes(before, deleted, needs_tunnels=False).leading_nowhere if deleted else Paths(before.sites)
