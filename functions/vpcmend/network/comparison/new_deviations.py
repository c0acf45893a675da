"""Making a deviation of a cause, and finding the resource whose finding it will be."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from itertools import product

from vpcmend.model.subject import Subject
from vpcmend.network.comparison.causes import Cause
from vpcmend.network.comparison.compare import Comparison
from vpcmend.network.comparison.deviations import LOST_CHECK, OPENED_CHECK, Deviation, Key, Reason
from vpcmend.network.comparison.harmless import rerouted
from vpcmend.network.comparison.links import links_of
from vpcmend.network.comparison.paths import Paths, SavedPaths
from vpcmend.network.comparison.private_hosts import private_sources
from vpcmend.network.comparison.restoring import outstanding
from vpcmend.network.comparison.round import Round
from vpcmend.network.comparison.standing import Standing, ways_out
from vpcmend.network.edits import JOURNALED


def new_standing(comparison: Comparison, reason: Reason, cause: Cause, this: Round) -> Standing:
    paths = cause.paths
    is_presumed = False
    if reason.is_loss:
        seen = paths & comparison.before.paths()
        is_presumed = not seen or reason is Reason.IN_DOUBT
        if seen:  # A way that leaves what can be read might have led to any subnet, and those would swell the count.
            paths = seen | paths.touching(comparison.sites.outside)
    subject, resource, discriminator = _anchor(cause)
    is_opening = reason in (Reason.OPENED, Reason.BYPASSED)
    deviation = Deviation(
        check=OPENED_CHECK if is_opening else LOST_CHECK,
        subject=subject,
        discriminator=f"{reason} {discriminator}" if is_opening else discriminator,
        resource=resource,
        reason=reason,
        since=_since(comparison, cause, this),
        differences=tuple(outstanding(comparison.after.state, cause.differences)),
        links=links_of(comparison.before, paths) if reason.is_loss else (),
        beyond=ways_out(comparison.after if is_opening else comparison.before, paths),
        private_subnets=private_sources(comparison.before, paths) if reason.is_loss else (),
        side_effects=SavedPaths() if reason is Reason.OPENED else comparison.side_effects(cause.differences).saved(),
        is_presumed=is_presumed,
        was_rerouted=reason.is_loss and bool(paths & rerouted(comparison.after, comparison.differences)),
    )
    return Standing(deviation, paths, paths)


def _since(comparison: Comparison, cause: Cause, this: Round) -> datetime:
    """Returns the time of a cause's last call. Paths that older calls alone have changed don't wait for newer ones."""
    times = {difference: difference.call.time for difference in cause.differences if difference.call}
    settled = {difference: time for difference, time in times.items() if time + this.settling_time <= this.now}
    if 0 < len(settled) < len(times):
        recent = [difference for difference in cause.differences if difference not in settled]
        if cause.paths - comparison.through(recent):
            return max(settled.values())
    return max(times.values(), default=this.now)


def _anchor(cause: Cause) -> tuple[Subject, str, str]:
    """Returns the subject, the resource and the discriminator of a cause's finding.

    They are those of a resource that was deleted, or else of the first entry that differs, or else of a VPC at one end.
    """
    if cause.differences:
        entry = min(cause.differences, key=lambda difference: not difference.gone).entry
        place, resource, setting = entry.place, entry.holder, entry.setting
    else:
        ends = (cause.paths.sites.all[index] for index in next(iter(cause.paths)))
        subnet = next(site.subnet for site in ends if site.subnet)
        place, resource, setting = subnet.place, subnet.network, ""
    subject = place.subject(resource)
    if subject and subject.kind in JOURNALED:
        return subject, resource, setting
    return place.account_subject, resource, f"{resource} {setting}".strip()


def merged(earlier: Standing | None, new: Standing) -> Standing:
    """Returns a new deviation joined to an earlier one that begins with the same entry, since they are one finding."""
    if not earlier:
        return new
    old, deviation, sites = earlier.deviation, new.deviation, new.paths.sites
    if old.ending:  # Its finding may be open still, and then stays so.
        return new._replace(deviation=replace(deviation, confirmed=old.confirmed))
    by_key = {difference.key: difference for difference in (*deviation.differences, *old.differences)}
    joined = replace(
        deviation,
        reason=Reason.LOST if Reason.LOST in (old.reason, deviation.reason) else deviation.reason,
        differences=tuple(by_key.values()),
        links=tuple(dict.fromkeys((*old.links, *deviation.links))),
        beyond=tuple(dict.fromkeys((*old.beyond, *deviation.beyond))),
        side_effects=(Paths.restored(sites, old.side_effects) | Paths.restored(sites, deviation.side_effects)).saved(),
        private_subnets=tuple(dict.fromkeys((*old.private_subnets, *deviation.private_subnets))),
        is_presumed=old.is_presumed and deviation.is_presumed,
        was_rerouted=old.was_rerouted or deviation.was_rerouted,
        confirmed=old.confirmed,
    )
    return earlier._replace(deviation=joined, paths=earlier.paths | new.paths, shown=earlier.shown | new.shown)


def with_whole_causes(standings: Mapping[Key, Standing]) -> dict[Key, Standing]:
    """Gives a loss and an opening that have a difference in common all of each other's, so either's cure mends both."""
    standing = [one.deviation for one in standings.values() if not one.deviation.ending]
    losses = [deviation for deviation in standing if deviation.reason is Reason.LOST]
    openings = [deviation for deviation in standing if deviation.reason in (Reason.BYPASSED, Reason.FORBIDDEN)]
    joined = dict(standings)
    for loss, opening in product(losses, openings):
        if set(loss.differences).isdisjoint(opening.differences):
            continue
        for one, other in ((loss, opening), (opening, loss)):
            own = joined[one.key].deviation
            keys = {difference.key for difference in own.differences}
            more = (difference for difference in other.differences if difference.key not in keys)
            joined[one.key] = joined[one.key]._replace(deviation=replace(own, differences=(*own.differences, *more)))
    return joined
