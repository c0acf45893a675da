"""What the deployment's comparison says of an apply, and the declarations that cause each of its findings."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from vpcmend.checks.shared.path_evidence import evidence_of
from vpcmend.checks.shared.paths import Description
from vpcmend.model.hosts import Interface
from vpcmend.model.intent import Intent
from vpcmend.model.resources import RouteTable
from vpcmend.model.settings import ASSOCIATION, DROP
from vpcmend.model.subject import Place
from vpcmend.model.text import listed_briefly
from vpcmend.network.comparison.causes import NoRecords, ids_in
from vpcmend.network.comparison.deviations import LOST_CHECK, Deviation, Ledger, Reason
from vpcmend.network.comparison.differences import EXISTS, Difference
from vpcmend.network.comparison.flows import Flows
from vpcmend.network.comparison.judging import Round, judge
from vpcmend.network.comparison.paths import Paths
from vpcmend.network.comparison.ports import trip_between
from vpcmend.network.comparison.standing import Standing, ways_out
from vpcmend.network.topology import Finder, R
from vpcmend_cli.audit.estate import Estate
from vpcmend_cli.audit.kinds import ResourceKind
from vpcmend_cli.audit.model import NOWHERE, File, Managed
from vpcmend_cli.audit.reachability.ids import Ids
from vpcmend_cli.audit.reachability.moments import Apply
from vpcmend_cli.audit.reachability.parts import ATTACHED_TO, plans_that_change_routing
from vpcmend_cli.audit.reachability.rules import open_questions, without_unheld_ends
from vpcmend_cli.audit.reachability.spelling import Spelling
from vpcmend_cli.audit.reachability.states import states_of

FILTERS = (ResourceKind.INBOUND_RULE, ResourceKind.OUTBOUND_RULE, ResourceKind.ACL_ASSOCIATION)


class Verdict(NamedTuple):
    standing: Standing
    declarations: Sequence[Managed]  # that cause it or, for a rule that no change breaks, that lie along its path
    is_new: bool
    doubt: str  # what the files leave open; empty if they show enough


class NamedPaths(NamedTuple):
    between: str  # such as "between prod-db and prod-app"
    pairs: list[dict[str, str]]


class StackRecords(NoRecords):
    """A stack is the maker of what it declares. No call has been made yet, so a plan's changes have one author."""

    def __init__(self, apply: Apply) -> None:
        self._apply = apply

    def is_undone_by_its_maker(self, difference: Difference) -> bool:
        remover = self._apply.changed_by.get(difference.key)
        if not remover or self._apply.declared_by.get(difference.key) is not remover:
            return False
        return all(difference.entry.name not in inline.drifted for inline in remover.inline.values())


class Outcome:
    """The comparison of the network before and after some plans. Without any, it judges the rules alone."""

    def __init__(self, estate: Estate, ids: Ids, spelling: Spelling, plans: Sequence[File]) -> None:
        self.plan = plans[0] if len(plans) == 1 else None
        self.spelling, self._estate = spelling, estate
        self.apply = Apply(estate, ids, plans)
        before, after = states_of(self.apply, _host_finder(estate))
        before = before if plans else after

        intent, self.not_judged = without_unheld_ends(estate.config.intent, after, self.apply)
        judgement = judge(before, after, Ledger(), self._round(intent))
        self.comparison = judgement.comparison
        self.not_judged |= open_questions(intent, judgement, self.apply)

        earlier = judge(before, before, Ledger(), self._round(intent)) if plans and intent.rules else judgement
        self._broken_before = {one.deviation.rule: one.paths.saved() for one in earlier.standings}
        self.verdicts = []
        for standing in judgement.standings:
            rule = standing.deviation.rule
            if rule in self.not_judged:
                continue
            if declarations := self._declarations(standing):
                self.verdicts.append(Verdict(standing, declarations, self._is_new(standing), self._doubt(standing)))
            else:
                self.not_judged[rule or standing.deviation.resource] = "it is broken, but by nothing in these files"

    def _round(self, intent: Intent) -> Round:
        return Round(now=self._estate.now, records=StackRecords(self.apply), intent=intent)

    def cause_of(self, difference: Difference) -> Managed | None:
        """Returns the declaration whose change makes a difference."""
        holder = difference.entry.holder
        keys = [difference.key, (holder, ATTACHED_TO), *((resource, EXISTS) for resource in sorted(ids_in(difference)))]
        return next(filter(None, map(self.apply.changed_by.get, keys)), None)

    def _declarations(self, standing: Standing) -> list[Managed]:
        if causes := [*filter(None, map(self.cause_of, standing.deviation.differences))]:
            return list(dict.fromkeys(causes))
        ends = Description(self.comparison, standing, self._estate.config.intent).sample
        trip = trip_between(self.comparison.after.state.net, *ends)
        ways = [way for way in (trip.failing, trip.forward) if way]
        keys = [(entry.holder, entry.setting) for way in ways for entry in reversed(list(way.routing_entries))]
        for subnet in (site.subnet for site in ends if site.subnet):
            keys += [(subnet.id, ASSOCIATION), (subnet.id, EXISTS), (subnet.network, EXISTS)]
        along = dict.fromkeys(filter(None, map(self.apply.declared_by.get, keys)))
        if not along and self._is_new(standing):
            along = dict.fromkeys(self.apply.changed_by.values())
        return sorted(along, key=lambda resource: not resource.changes)

    def _is_new(self, standing: Standing) -> bool:
        rule = standing.deviation.rule
        if not rule or rule not in self._broken_before:
            return True
        return bool(standing.paths - Paths.restored(self.comparison.sites, self._broken_before[rule]))

    def _doubt(self, standing: Standing) -> str:
        deviation = standing.deviation
        if not deviation.reason.is_loss:
            return ""
        kinds = {cause.kind for cause in map(self.cause_of, deviation.differences) if cause}
        if kinds & {ResourceKind.ROUTE, ResourceKind.TABLE}:  # Either can declare a route.
            kinds |= {ResourceKind.ROUTE, ResourceKind.TABLE}
        if unplaced := [
            one.address for one in self.apply.unplaced if one.changes and one.remains and one.kind in kinds
        ]:
            names = listed_briefly(unplaced)
            return f"But {names} may keep those paths: the file doesn't show what it refers to. --source may show that."
        held = self.apply.after.ids()
        associations = (one for one in deviation.differences if one.entry.setting == ASSOCIATION)
        if tables := [one.now for one in associations if one.now and one.now not in held]:
            return f"But no file holds {listed_briefly(tables)}. Give that stack's state too, or use --live."
        if deviation.is_presumed and all(one.now not in (None, DROP) for one in deviation.differences):
            return "But it is not known whether those paths work today."
        return ""

    def cut_off_by(self, declaration: Managed, entries: Collection[str]) -> NamedPaths | None:
        """Returns the lost paths that needed a declaration, or those entries of its list. A teardown's count too."""
        own = [
            difference
            for difference in self.comparison.differences
            if self.cause_of(difference) is declaration and (not entries or difference.entry.name in entries)
        ]
        lost = self.lost() & self.comparison.through(own, old_ways_only=True) if own else None
        return self.named(lost, self.comparison.before) if lost else None

    def left_dropping(self, declaration: Managed) -> list[str]:
        """Returns the route tables in use that keep a route to what a declaration's removal takes away."""
        after = self.comparison.after.state
        removals = (difference for difference in self.comparison.differences if difference.is_removal)
        gone = {difference.entry.holder for difference in removals if self.cause_of(difference) is declaration}
        return [
            self.spelling(table.id)
            for place, table in after.every(RouteTable)
            if not gone.isdisjoint(table.targets.values()) and after.net.is_used(place, table)
        ]

    def lost(self) -> Paths:
        """Returns the lost paths. Of those that are only presumed to have worked, it keeps the ways out."""
        lost = self.comparison.lost
        return (lost & self.comparison.before.paths()) | lost.touching(lost.sites.outside)

    def describe(self, paths: Paths, flows: Flows) -> Description:
        """Returns what names the ends of some paths that work in one of the two states."""
        deviation = Deviation(
            check=LOST_CHECK,
            subject=NOWHERE.account_subject,
            discriminator="",
            resource="",
            reason=Reason.LOST,
            since=self._estate.now,
            beyond=ways_out(flows, paths),
        )
        return Description(self.comparison, Standing(deviation, paths, paths), self._estate.config.intent)

    def named(self, paths: Paths, flows: Flows) -> NamedPaths:
        about = self.describe(paths, flows)
        centre, others = about.parties()
        between = f"between {centre} and {others}" if others else f"among {centre}"
        return NamedPaths(
            self.spelling.with_names(between, about.names),
            self.spelling.throughout(evidence_of(about, "pairs_of")["pairs_of"]),
        )


def _host_finder(estate: Estate) -> Finder | None:
    """Returns what reads hosts and filters with --live. If a file changes any filter, the account's don't count."""
    find_hosts = estate.live.find_hosts
    changes_filters = any(one.kind in FILTERS or not one.inline.keys().isdisjoint(FILTERS) for one in estate.changing)
    if not (find_hosts and changes_filters):
        return find_hosts

    def find(kind: type[R], place: Place, by: str, value: str) -> Sequence[R] | None:
        return find_hosts(kind, place, by, value) if issubclass(kind, Interface) else None

    return find


@lru_cache(maxsize=1)
def outcomes_of(estate: Estate) -> list[Outcome]:
    """Returns the outcome of each plan that changes routing. Rules are also judged on what they all do together."""
    return list(_outcomes(estate))


@lru_cache(maxsize=1)
def causes_of_losses(estate: Estate) -> set[Managed]:
    """Returns the declarations that are sure to cause the loss of a path."""
    verdicts = (verdict for outcome in outcomes_of(estate) for verdict in outcome.verdicts)
    losses = (verdict for verdict in verdicts if verdict.standing.deviation.reason.is_loss and not verdict.doubt)
    return {declaration for loss in losses for declaration in loss.declarations}


def _outcomes(estate: Estate) -> Iterator[Outcome]:
    plans = plans_that_change_routing(estate)
    if not (plans or estate.config.intent.rules):
        return
    ids = Ids(estate)
    spelling = Spelling(estate, ids)
    alone = [Outcome(estate, ids, spelling, [plan]) for plan in plans]
    yield from alone
    if len(plans) != 1 and estate.config.intent.rules:
        together = Outcome(estate, ids, spelling, plans)
        standings = [verdict.standing for outcome in alone for verdict in outcome.verdicts]
        reported = {"", *(rule for standing in standings for rule in (standing.deviation.rule, *standing.breaks))}
        together.verdicts = [one for one in together.verdicts if one.standing.deviation.rule not in reported]
        yield together
