"""Carrying a deviation over from the ledger: which of its paths are still wrong or, if none is, why it has ended."""

from collections.abc import Iterator
from dataclasses import replace

from vpcmend.model.change import Change
from vpcmend.model.resources import AnyRouteTable
from vpcmend.model.settings import DROP
from vpcmend.model.subject import prefix_of
from vpcmend.network.comparison import deleted_vpns, private_hosts
from vpcmend.network.comparison.bits import union
from vpcmend.network.comparison.causes import Records, ids_in, is_teardown
from vpcmend.network.comparison.compare import Comparison, has_firewall
from vpcmend.network.comparison.deviations import LOSSES, Deviation, Ledger, Reason
from vpcmend.network.comparison.differences import Difference
from vpcmend.network.comparison.flows import Certainty, Flows
from vpcmend.network.comparison.links import after_teardown
from vpcmend.network.comparison.paths import Paths
from vpcmend.network.comparison.restoring import is_missing, outstanding
from vpcmend.network.comparison.round import Round
from vpcmend.network.comparison.standing import Standing

LAPSED = "It has lapsed: a path that has been open for so long is taken to be meant."
OF_CHANGES = (*LOSSES, Reason.BYPASSED, Reason.OPENED)  # the others are judged afresh each round


def carried_over(comparison: Comparison, deviation: Deviation, paths: Paths, declared: Paths, this: Round) -> Standing:
    """Returns an earlier deviation with only those of its paths that are still wrong, or that can't be judged."""
    if deviation.reason is Reason.NO_VPN and not deviation.ending:
        return deleted_vpns.carried_over(comparison.after, Standing(deviation, paths, paths))
    if deviation.ending or deviation.reason not in OF_CHANGES:
        return Standing(deviation, paths, paths)
    after = comparison.after
    present = paths.among(after.present)
    if deviation.reason.is_loss:
        wrong, found = _still_lost(comparison, deviation, present, declared)
    else:
        wrong, found = _still_open(comparison, deviation, present), list(deviation.differences)
    remaining = wrong | present.touching(sites_in_doubt(comparison, this))
    differences = tuple(
        difference if difference.call else replace(difference, call=this.records.author(difference))
        for difference in outstanding(after.state, found)
    )
    # One round may have seen only the first call of a teardown. Nobody has been paged for that yet.
    is_untold_loss = deviation.reason is Reason.LOST and not deviation.confirmed
    if is_untold_loss and is_teardown(comparison, remaining, differences, this.records):
        deviation = replace(deviation, reason=Reason.TEARDOWN)
    if deviation.reason is Reason.OPENED and this.now >= deviation.since + this.quiet_period:
        ending = LAPSED
    else:
        ending = "" if remaining else " ".join(_why_ended(comparison, deviation, present, this.records))
    still_broken = bool(ending and deviation.reason.is_loss and present - working_again(comparison.after, deviation))
    deviation = replace(deviation, differences=differences, ending=ending, still_broken=still_broken)
    return Standing(deviation, remaining, wrong)


def undone_by_cures(comparison: Comparison, ledger: Ledger, this: Round) -> Paths:
    """Returns the side effects of recent deviations, where their ways have been put back."""
    undone = Paths(comparison.sites)
    for deviation in ledger.deviations:
        if deviation.side_effects.rows and this.now < deviation.since + this.quiet_period:
            old_values = {(difference.key, difference.was) for difference in deviation.differences}
            put_back = [one for one in comparison.differences if (one.key, one.now) in old_values]
            undone |= Paths.restored(comparison.sites, deviation.side_effects) & comparison.through(put_back)
    return undone


def sites_in_doubt(comparison: Comparison, this: Round) -> int:
    """Returns the sites in the places that could not be read again."""
    subnets = comparison.after.state.subnets.values() if this.unreadable else ()
    return union(comparison.sites.of_subnet[subnet.id] for subnet in subnets if subnet.place in this.unreadable)


def _still_lost(
    comparison: Comparison, deviation: Deviation, paths: Paths, declared: Paths
) -> tuple[Paths, list[Difference]]:
    """Returns the paths that don't work though their ends are still joined, and all that has been done to them."""
    lost, found = paths - working_again(comparison.after, deviation), list(deviation.differences)
    # A table that the cure relies on may have been deleted since.
    named = {resource for difference in found for resource in ids_in(difference)}
    tables = (difference for difference in comparison.differences if isinstance(difference.gone, AnyRouteTable))
    deleted = named & {table.entry.holder for table in tables}
    found += (difference for difference in comparison.differences if deleted & ids_in(difference))
    if lost - declared:
        still_joined, found = after_teardown(comparison, deviation, lost, found)
        lost = still_joined | (lost & declared)
    for difference in comparison.differences_along(lost):
        is_added_way = not difference.was and difference.now != DROP  # That may be the first step of a repair.
        if not (is_added_way or difference.is_withdrawal):
            found.append(difference)
    # A route's old target may have been deleted since, and the cure then has to make another.
    old_targets = {difference.was for difference in found if prefix_of(difference.was or "") in ("pcx", "nat")}
    found += (one for one in comparison.differences if one.is_removal and one.entry.holder in old_targets)
    return lost, found


def working_again(flows: Flows, deviation: Deviation) -> Paths:
    """Returns the paths that count as repaired. One that was seen to work from end to end has to be seen to again."""
    was_followed = not deviation.is_presumed or deviation.reason is Reason.IN_DOUBT
    working = flows.known_paths if was_followed else flows.paths(Certainty.PRESUMED)
    links = {link.id: link.place for link in deviation.links}
    if any(prefix_of(link) == "vpn" and is_missing(flows.state, place, link) for link, place in links.items()):
        # With its VPN gone, a gateway would be presumed to lead to Direct Connect.
        working -= flows.passing(lambda step: bool(step.stop and prefix_of(step.stop.at) == "vgw")).either
    return working - private_hosts.still_dropped(flows, deviation.private_subnets)


def _still_open(comparison: Comparison, deviation: Deviation, paths: Paths) -> Paths:
    after = comparison.after
    working = paths & after.paths(Certainty.POSSIBLE)
    if deviation.reason is Reason.OPENED:
        return working
    passing = after.passing(has_firewall, in_every_zone=True)
    if deviation.differences and not outstanding(after.state, deviation.differences):
        return working - passing.either  # It is as it was, which may have been with a firewall in one direction only.
    return working - (passing.requests & passing.replies)


def _why_ended(comparison: Comparison, deviation: Deviation, present: Paths, records: Records) -> Iterator[str]:
    """Yields a sentence for each thing that has become of a deviation's last paths."""
    after = comparison.after
    working = present & working_again(after, deviation)
    missing = [site for site in deviation.paths.sites if site.subnet and site.subnet not in after.state.subnets]
    if working and deviation.reason.is_loss:
        which = "Some of the paths" if missing or present - working else "The paths"
        yield f"{which} work again{'' if working & after.paths() else ', as far as vpcmend can follow them'}."
        if call := _last_repair(deviation, records):
            yield f"The change was put back by {call.byline}."
    elif working:
        yield "The paths pass a firewall again."
    if present - working:
        is_loss = deviation.reason.is_loss
        yield "The networks that were cut off are no longer attached or peered." if is_loss else "The paths are closed."
    if any(site.place not in after.state.places for site in missing):
        yield "Subnets at the ends of the paths are no longer watched."
    elif missing or not present:
        yield "The subnets at the ends of the paths that were left have been deleted."


def _last_repair(deviation: Deviation, records: Records) -> Change | None:
    """Returns the last call that gave one of a deviation's entries its old value."""
    calls = []
    for difference in deviation.differences:
        call = (
            None
            if difference.is_removal
            else records.author(replace(difference, was=difference.now, now=difference.was))
        )
        if call and call.time >= deviation.since:
            calls.append(call)
    return max(calls, key=lambda call: call.time, default=None)
