"""Judging the rules that the configuration declares, on the later state of a comparison."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from itertools import islice

from vpcmend.model.intent import Expected, Forbidden, Intent, PathRule
from vpcmend.model.subject import Place
from vpcmend.model.text import quoted
from vpcmend.network.comparison import ports
from vpcmend.network.comparison.bits import members
from vpcmend.network.comparison.causes import Records, attributed
from vpcmend.network.comparison.compare import Comparison
from vpcmend.network.comparison.deviations import LOST_CHECK, OPENED_CHECK, Deviation, Key, Reason
from vpcmend.network.comparison.differences import Difference
from vpcmend.network.comparison.flows import Certainty
from vpcmend.network.comparison.intent import (
    RuleEnd,
    certain_paths,
    forbidden_paths,
    is_nowhere,
    over_the_internet,
    resolve,
    unmet,
    wanted_paths,
)
from vpcmend.network.comparison.paths import Paths, SavedPaths
from vpcmend.network.comparison.restoring import outstanding
from vpcmend.network.comparison.standing import Standing, ways_out

CANNOT_FOLLOW = "Its way leads through something that vpcmend can't read or follow."
ENDINGS = {LOST_CHECK: "The declared path works.", OPENED_CHECK: "No path breaks the rule any more."}


class Rules:
    def __init__(self, comparison: Comparison, intent: Intent, worked: Mapping[str, SavedPaths]) -> None:
        self._comparison, self._intent = comparison, intent
        self._after, sites = comparison.after, comparison.sites
        names = {end for rule in intent.rules for end in (rule.from_, rule.to)}
        self._ends = {name: resolve(self._after, intent, name) for name in names}
        self._wanted: dict[Expected, Paths] = {}
        self.worked: dict[str, Paths] = {}
        self.declared = Paths(sites)  # all the expected paths, in both directions
        for rule in intent.expect:
            source, destination = self._ends[rule.from_], self._ends[rule.to]
            if source and destination:
                self._wanted[rule] = wanted_paths(self._after, source, destination)
                self.worked[str(rule)] = Paths.restored(sites, worked.get(str(rule), SavedPaths())) & self._wanted[rule]
                self.declared |= self._wanted[rule]
        self.declared |= self.declared.reversed()

    def forbidden_before(self) -> Paths:
        """Returns the paths that were forbidden outright, with the other direction of those between two subnets."""
        before, sites = self._comparison.before, self._comparison.sites
        paths = Paths(sites)
        for rule in self._intent.forbid:
            source, destination = self._ends[rule.from_], self._ends[rule.to]
            if source and destination and not rule.unless_through:
                working = before.paths(Certainty.PRESUMED)
                paths |= forbidden_paths(before, rule, source, destination, working) or Paths(sites)
        return paths | (paths - paths.touching(sites.outside)).reversed()

    def applied_to(self, standings: dict[Key, Standing], records: Records, now: datetime) -> dict[Key, Standing]:
        """Returns the standings with one for each rule that is broken, and with the others' ended."""
        standings = dict(standings)
        earlier = {(one.deviation.check, one.deviation.rule): one for one in standings.values() if one.deviation.rule}
        endings: dict[tuple[str, str], str] = {}
        for rule in self._intent.rules:
            check = LOST_CHECK if isinstance(rule, Expected) else OPENED_CHECK
            previous = earlier.get((check, str(rule)))
            deviation = self._deviation(check, rule, previous.deviation if previous else None, now)
            if standing := self._judge(rule, deviation, standings, records):
                standings[standing.deviation.key] = standing
                earlier.pop((check, str(rule)), None)
            elif any(str(rule) in other.breaks for other in standings.values()):
                endings[check, str(rule)] = "Its cause is known now, and has a finding of its own."
            elif previous and previous.deviation.reason in (Reason.UNMATCHED, Reason.NOT_JUDGED):
                endings[check, str(rule)] = "The rule can be judged now, and it holds."
            else:
                endings[check, str(rule)] = ENDINGS[check]
        for name, standing in earlier.items():
            ending = standing.deviation.ending or endings.get(name, "The rule is no longer declared.")
            standings[standing.deviation.key] = standing._replace(deviation=replace(standing.deviation, ending=ending))
        return standings

    def _deviation(self, check: str, rule: PathRule, earlier: Deviation | None, now: datetime) -> Deviation:
        if earlier and not earlier.ending:
            return earlier
        if earlier:
            return replace(earlier, since=now, ending="", differences=(), side_effects=SavedPaths())
        place = self._place_of(rule)
        return Deviation(
            check=check,
            subject=place.account_subject,
            discriminator=str(rule),
            resource=rule.from_,
            reason=Reason.UNMATCHED,
            since=now,
            rule=str(rule),
        )

    def _place_of(self, rule: PathRule) -> Place:
        ends = (self._ends[name] for name in (rule.from_, rule.to))
        return next((end.place for end in ends if end and end.place), self._after.state.places[0])

    def _judge(
        self, rule: PathRule, deviation: Deviation, standings: dict[Key, Standing], records: Records
    ) -> Standing | None:
        source, destination = self._ends[rule.from_], self._ends[rule.to]
        if not (source and destination):
            return self._unmatched(deviation, rule.to if source else rule.from_)
        if isinstance(rule, Forbidden):
            return self._judge_forbidden(rule, source, destination, deviation, standings, records)
        assert isinstance(rule, Expected)
        return self._judge_expected(rule, source, destination, deviation, standings, records)

    def _unmatched(self, deviation: Deviation, name: str) -> Standing:
        problem = f"{quoted(name)} matches no segment, VPC, subnet, VPN or host among those that were read."
        return self._without_paths(deviation, Reason.UNMATCHED, problem)

    def _not_judged(self, deviation: Deviation, in_doubt: Paths) -> Standing:
        """Returns the standing of a rule whose paths may or may not work, with where the first can't be followed."""
        sentences, sites = [CANNOT_FOLLOW], in_doubt.sites.all
        for source, destination in islice(in_doubt, 1):
            trace = ports.trip_between(self._after.state.net, sites[source], sites[destination]).failing
            if trace and trace.stop:
                sentences.append(trace.stop.why)
        return self._without_paths(deviation, Reason.NOT_JUDGED, " ".join(sentences))

    def _without_paths(self, deviation: Deviation, reason: Reason, problem: str) -> Standing:
        nothing = Paths(self._comparison.sites)
        return Standing(replace(deviation, reason=reason, problem=problem, differences=()), nothing, nothing)

    def _judge_forbidden(
        self,
        rule: Forbidden,
        source: RuleEnd,
        destination: RuleEnd,
        deviation: Deviation,
        standings: Mapping[Key, Standing],
        records: Records,
    ) -> Standing | None:
        comparison = self._comparison
        for name, end in ((rule.from_, source), (rule.to, destination)):
            if is_nowhere(self._after, end):
                return self._unmatched(deviation, name)
        paths = forbidden_paths(self._after, rule, source, destination, certain_paths(self._after))
        if paths is None:
            return self._unmatched(deviation, rule.unless_through)
        if not paths:
            may_work = forbidden_paths(self._after, rule, source, destination, self._after.paths(Certainty.POSSIBLE))
            return self._not_judged(deviation, may_work) if may_work else None
        found = list(deviation.differences)
        for other in standings.values():  # The rule may be newer than the change.
            if other.deviation.reason in (Reason.OPENED, Reason.BYPASSED) and other.paths & paths:
                found += other.deviation.differences
        if comparison.differences:
            earlier = forbidden_paths(comparison.before, rule, source, destination, certain_paths(comparison.before))
            new = paths - earlier if earlier else paths
            found += attributed(comparison, new & comparison.opened, records)
            found += attributed(comparison, new - comparison.opened, records, everywhere=True)
            side_effects = Paths.restored(comparison.sites, deviation.side_effects) | comparison.side_effects(found)
            deviation = replace(deviation, side_effects=side_effects.saved())
        return self._with_paths(deviation, Reason.FORBIDDEN, paths, found)

    def _judge_expected(
        self,
        rule: Expected,
        source: RuleEnd,
        destination: RuleEnd,
        deviation: Deviation,
        standings: dict[Key, Standing],
        records: Records,
    ) -> Standing | None:
        after, wanted = self._after, self._wanted[rule]
        if not wanted:
            if (source.sites | destination.sites) & ~after.sites.outside:
                problem = "Its two ends have no addresses of the same IP version."
            else:
                problem = "Neither of its ends is in a subnet that was read, and one has to be."
            return self._without_paths(deviation, Reason.UNMATCHED, problem)
        possible = wanted & after.paths(Certainty.POSSIBLE)
        if source.is_vpn or destination.is_vpn:
            possible -= over_the_internet(after)
        working = possible & after.known_paths
        if rule.protocol:
            for name, end in ((rule.from_, source), (rule.to, destination)):
                if all(ports.is_vacant(after.state.net, after.sites.all[site]) for site in members(end.sites)):
                    return self._unmatched(deviation, name)
            filtered = ports.may_be_denied(after, possible)
            if len(filtered) > ports.MAX_PAIRS:
                problem = (
                    f"Over {ports.MAX_PAIRS:,} of its pairs of subnets pass a filter. Split it into smaller rules."
                )
                return self._without_paths(deviation, Reason.UNMATCHED, problem)
            denied, unknown = ports.filtering(after.state.net, rule, filtered)
            working, possible = working - denied - (unknown & after.paths()), possible - denied
        self.worked[str(rule)] |= working

        reported = Paths(wanted.sites)  # as lost, by findings that name their causes
        for key, standing in standings.items():
            if standing.deviation.reason.is_loss and not standing.deviation.ending and standing.paths & wanted:
                standings[key] = standing._replace(breaks=(*standing.breaks, str(rule)))
                reported |= standing.paths & wanted
        allowed = possible | reported
        if broken := (self.worked[str(rule)] - allowed) | unmet(wanted, allowed, source, destination):
            standing = self._with_paths(deviation, Reason.UNMET, broken, list(deviation.differences))
            return _with_filter_call(standing, rule, self._comparison, records)
        if unproven := unmet(wanted, working | reported, source, destination):
            return self._not_judged(deviation, unproven & possible)
        return None

    def _with_paths(self, deviation: Deviation, reason: Reason, paths: Paths, found: list[Difference]) -> Standing:
        found = outstanding(self._after.state, found)
        times = [difference.call.time for difference in found if difference.call]
        beyond = ways_out(self._after, paths) if reason is Reason.FORBIDDEN else ()
        since = max(times, default=deviation.since)
        changed = replace(deviation, reason=reason, problem="", differences=tuple(found), beyond=beyond, since=since)
        return Standing(changed, paths, paths)


def _with_filter_call(standing: Standing, rule: Expected, comparison: Comparison, records: Records) -> Standing:
    """Returns the standing with the call on the network ACL or the groups that deny its first path, if any do."""
    call, earlier = None, standing.deviation.call
    for place, filters in _denying(standing, rule, comparison):
        still_applies = earlier and not {earlier.resource, *earlier.names}.isdisjoint(filters)
        call = earlier if still_applies else records.last_call_on(place, filters)
    deviation = standing.deviation
    since = min(call.time, deviation.since) if call and not deviation.confirmed else deviation.since
    return standing._replace(deviation=replace(standing.deviation, call=call, since=since))


def _denying(standing: Standing, rule: Expected, comparison: Comparison) -> Iterator[tuple[Place, list[str]]]:
    if not rule.protocol:
        return
    net = comparison.after.state.net
    ends = [comparison.sites.all[index] for index in next(iter(standing.paths))]
    trip, denial = ports.filtered_trip(net, rule, *ends)
    if denial and trip.failing and (stop := trip.failing.stop):
        hosts = (ports.host_at(net, site) for site in ends)
        groups = (host.interface.groups for host in hosts if host and stop.at in host.interface.groups)
        yield stop.place, list(next(groups, [stop.at]))
