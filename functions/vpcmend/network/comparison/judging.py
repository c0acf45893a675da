"""One round of comparison: which deviations have ended, which stand, and which are new."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import NamedTuple

from vpcmend.model.intent import Intent
from vpcmend.model.subject import Place
from vpcmend.network.comparison import deleted_vpns, rules, stranded
from vpcmend.network.comparison.causes import Cause, attributed, by_author, causes_of_doubt, causes_of_loss
from vpcmend.network.comparison.compare import Comparison, compare
from vpcmend.network.comparison.deviations import LOSSES, Key, Ledger, Reason
from vpcmend.network.comparison.earlier_deviations import carried_over, sites_in_doubt, undone_by_cures
from vpcmend.network.comparison.intent import ranges_named
from vpcmend.network.comparison.new_deviations import merged, new_standing, with_whole_causes
from vpcmend.network.comparison.paths import Paths
from vpcmend.network.comparison.round import Round
from vpcmend.network.comparison.standing import Standing
from vpcmend.network.comparison.state import NetworkState

__all__ = ["Judgement", "Round", "judge"]


class Judgement(NamedTuple):
    comparison: Comparison
    standings: list[Standing]
    worked: dict[str, Paths] | None  # by expected rule; None if the rules were not judged

    def confirming(self, keys: Collection[Key]) -> "Judgement":
        """Returns the judgement with these deviations confirmed."""
        standings = []
        for standing in self.standings:
            if standing.deviation.key in keys:
                standing = standing._replace(deviation=replace(standing.deviation, confirmed=True))
            standings.append(standing)
        return self._replace(standings=standings)

    def ledger(self, earlier: Ledger) -> Ledger:
        """Returns the ledger after this round. A deviation that ends before it is confirmed is forgotten."""
        deviations = [standing.saved() for standing in self.standings]
        kept = tuple(deviation for deviation in deviations if deviation.confirmed or not deviation.ending)
        if self.worked is None:
            return Ledger(kept, earlier.worked)
        return Ledger(kept, {rule: paths.saved() for rule, paths in self.worked.items()})


def judge(before: NetworkState, after: NetworkState, ledger: Ledger, this: Round) -> Judgement:
    """Compares two states, and brings the ledger's deviations up to date."""
    intent = this.intent or Intent()
    saved = [paths for deviation in ledger.deviations for paths in (deviation.paths, deviation.side_effects)]
    saved += ledger.worked.values()
    comparison = compare(
        before, after, [*(span for paths in saved for span in paths.ranges), *ranges_named(intent, after)]
    )
    declared_rules = rules.Rules(comparison, intent, ledger.worked)
    declared = declared_rules.declared

    # 1. The deviations that were known.
    known = [Standing.restored(deviation, comparison.sites) for deviation in ledger.deviations]
    standings = {one.deviation.key: carried_over(comparison, one.deviation, one.paths, declared, this) for one in known}

    def add(reason: Reason, cause: Cause) -> None:
        new = new_standing(comparison, reason, cause, this)
        standings[new.deviation.key] = merged(standings.get(new.deviation.key), new)

    def paths_of(found: Iterable[Standing], *reasons: Reason) -> Paths:
        return reduce(or_, (one.paths for one in found if one.deviation.reason in reasons), Paths(comparison.sites))

    # 2. New losses. Closing a forbidden path is none, and nor is the cure of another deviation.
    may_be_new = comparison.through(this.not_known, old_ways_only=True)
    undone = undone_by_cures(comparison, ledger, this)
    no_news = may_be_new | paths_of(standings.values(), *LOSSES)
    lost = comparison.lost - no_news
    if lost:
        lost -= deleted_vpns.led_nowhere(comparison.before, ledger)
        lost -= (declared_rules.forbidden_before() | undone) - declared
    for cause in causes_of_loss(comparison, lost, declared, this.records):
        add(cause.reason or Reason.LOST, cause)
    for cause in causes_of_doubt(comparison, no_news, this.records):
        add(Reason.IN_DOUBT, cause)

    # 3. The rules.
    if this.intent:
        standings = declared_rules.applied_to(standings, this.records, this.now)

    # 4. Bypassed firewalls and opened paths, where no rule has them. The repair of a lost path is no opening.
    forbidden = _both_ways(paths_of(standings.values(), Reason.FORBIDDEN))
    changed = {Reason.BYPASSED: comparison.bypassed - may_be_new - undone}
    if not this.is_from_records:
        repaired = _both_ways(paths_of(known, *LOSSES, Reason.UNMET))
        changed[Reason.OPENED] = comparison.joined - repaired
    for reason, paths in changed.items():
        if paths := paths - forbidden - paths_of(standings.values(), reason):
            found = attributed(comparison, paths, this.records, everywhere=reason is Reason.BYPASSED)
            for cause in by_author(comparison, paths, found, this.records):
                add(reason, cause)
    standings = with_whole_causes(standings)

    # 5. Routes towards VPNs that have been deleted, and attachments that can't work.
    reported = paths_of(standings.values(), *LOSSES, Reason.UNMET)
    if missed := deleted_vpns.newly_missed(comparison, known, reported, this):
        standings[missed.deviation.key] = missed
    standings = stranded.applied_to(standings, comparison, this.now, finds_new=this.finds_stranded)

    in_doubt = sites_in_doubt(comparison, this)
    judged = [_with_doubt(standing, in_doubt, this.unreadable) for standing in standings.values()]
    return Judgement(comparison, judged, declared_rules.worked if this.intent else None)


def _both_ways(paths: Paths) -> Paths:
    return paths | paths.reversed()


def _with_doubt(standing: Standing, in_doubt: int, unreadable: Collection[Place]) -> Standing:
    """Returns the deviation without the paths that can't be judged. With none left, its finding stays as it is."""
    deviation = standing.deviation
    if deviation.ending or not unreadable:
        return standing
    shown = standing.shown - standing.shown.touching(in_doubt)
    cause_is_in_doubt = any(difference.entry.place in unreadable for difference in deviation.differences)
    return standing._replace(shown=shown, is_judged=not cause_is_in_doubt and bool(shown or not standing.paths))
