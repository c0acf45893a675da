"""What the findings of `path-lost` and `path-opened` say alike: who is affected, who did it, and the cure."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

from vpcmend.advice import commands
from vpcmend.advice.differences import put_back_steps
from vpcmend.advice.story import story
from vpcmend.model.advice import Step
from vpcmend.model.change import Change
from vpcmend.model.finding import finding_id
from vpcmend.model.intent import Forbidden, Intent, PathRule
from vpcmend.model.names import names_of
from vpcmend.model.resources import Attachment, Resource, RouteTable
from vpcmend.model.routing_calls import LISTED
from vpcmend.model.settings import DROP, Setting
from vpcmend.model.subject import prefix_of
from vpcmend.model.text import command, counted, listed_briefly, plain
from vpcmend.network.comparison import extent
from vpcmend.network.comparison.causes import ids_in
from vpcmend.network.comparison.compare import Comparison
from vpcmend.network.comparison.differences import Difference
from vpcmend.network.comparison.ports import trip_between
from vpcmend.network.comparison.private_hosts import hosts_without_public_address
from vpcmend.network.comparison.sites import Site
from vpcmend.network.comparison.standing import Standing
from vpcmend.network.path import Trip
from vpcmend.network.topology import INTERNET, Location

MAX_TOLD = 8  # pairs of networks in a finding's text


def in_words(rule: PathRule) -> str:
    """Returns a rule as a sentence says it: "the internet to prod"."""
    source, destination = (INTERNET if end == "internet" else end for end in (rule.from_, rule.to))
    if isinstance(rule, Forbidden) and rule.unless_through:
        return plain(f"{source} to {destination} (bypassing {rule.unless_through})")
    return plain(str(replace(rule, from_=source, to=destination)))


class Description:
    """One deviation, with all that its finding needs to say."""

    def __init__(self, comparison: Comparison, standing: Standing, intent: Intent) -> None:
        self.comparison, self.standing, self.intent = comparison, standing, intent
        self.deviation, self.paths = standing.deviation, standing.shown
        self.state = comparison.after.state
        self.differences = self.deviation.differences

    @cached_property
    def extent(self) -> extent.Extent:
        return extent.extent_of(
            self.paths, {vpc for difference in self.differences for vpc in self.vpcs_of(difference)}
        )

    def vpcs_of(self, difference: Difference) -> Iterator[str]:
        net, place = self.state.net, difference.entry.place
        for resource in ids_in(difference):
            if resource in self.state.subnets:
                yield self.state.subnets[resource].network
            elif prefix_of(resource) == "rtb" and (table := net.get(RouteTable, place, resource)):
                yield table.vpc
            elif prefix_of(resource) == "tgw-attach" and (attachment := net.attachment(place, resource)):
                yield attachment.attached
        if isinstance(difference.gone, Attachment):
            yield difference.gone.attached

    # Names

    @cached_property
    def names(self) -> dict[str, str]:
        """The Name tags in both states, so that what has been deleted has one too.

        An attachment without one goes by the Name of what it attaches.
        """
        states = (self.comparison.before.state, self.state)
        resources: list[Resource] = [difference.gone for difference in self.differences if difference.gone]
        resources += (resource for state in states for kind in LISTED for _, resource in state.every(kind))
        names = names_of(resources)
        attachments = (resource for resource in resources if isinstance(resource, Attachment))
        return {one.id: names[one.attached] for one in attachments if one.attached in names} | names

    def ids_of(self, network: str) -> list[str]:
        """Returns a VPC's id or, for addresses outside, what they are reached through."""
        return extent.ids_of(self.paths, self.deviation.beyond, network)

    def mention(self, networks: Sequence[str], most: int = 2) -> str:
        """Lists some networks by id, in the order of the Names that will stand for those."""
        ids = [resource for network in networks for resource in self.ids_of(network)]
        ids = sorted(dict.fromkeys(ids), key=self._rank)
        return listed_briefly(ids, most + 1 if len(ids) == most + 1 else most)  # A Name says more than "and 1 more".

    def _rank(self, resource: str) -> tuple[bool, bool, str]:
        """The internet comes first, so that it is never among the "19 more". Then comes whatever has a Name."""
        return resource != INTERNET, resource not in self.names, self.names.get(resource, "")

    def parties(self) -> tuple[str, str]:
        """Returns the networks at the centre, and the others. The second is empty if all are alike."""
        centre, others, among_themselves, _ = self.extent
        if among_themselves and len(centre) >= len(others):
            return self.mention(self.extent.networks), ""
        return self.mention(centre), self.mention(others)

    def lost_way_through(self) -> tuple[str, str] | None:
        """Returns the networks that have lost their route to a VPC that carried their traffic on, and that VPC."""
        net, targets, tables = self.state.net, set(), set()
        for difference in self.differences:
            entry = difference.entry
            is_lost_route = entry.kind is Setting.ROUTE and difference.now in (None, DROP)
            if not (is_lost_route and prefix_of(difference.was or "") == "tgw-attach"):
                return None
            attachment = net.attachment(entry.place, difference.was or "")
            targets.add(attachment.attached if attachment else "")
            tables.add(entry.holder)
        if len(targets) != 1 or prefix_of(target := targets.pop()) != "vpc":
            return None
        users = {attachment.attached for _, attachment in self.state.every(Attachment) if attachment.table in tables}
        affected = [network for network in self.extent.networks if network in users and network != target]
        return (self.mention(affected), target) if affected and self.extent.centre != [target] else None

    # Text

    @property
    def rule(self) -> PathRule | None:
        """The rule that it is about, if that is still declared."""
        return next((rule for rule in self.intent.rules if str(rule) == self.deviation.rule), None)

    @property
    def rule_in_words(self) -> str:
        return in_words(self.rule) if self.rule else plain(self.deviation.rule)

    def story(self, only_removals: bool = False) -> list[str]:
        """Returns the sentences that say what was done, and by whom."""
        return story([difference for difference in self.differences if difference.is_removal or not only_removals])

    def pair_lines(self, label: str) -> list[str]:
        """Returns a line for each of the first few pairs of networks, and one with the count of all."""
        sites, told = self.paths.sites, set()
        lines: list[str] = []
        for source, destination in islice(extent.samples(self.paths, self.extent.centre), 4 * MAX_TOLD):
            near, far = sites.all[source].network, sites.all[destination].network
            if frozenset((near, far)) not in told and len(lines) < MAX_TOLD:
                told.add(frozenset((near, far)))
                pair = f"{self.mention([near], 3)} to {self.mention([far], 3)}"
                if near == far:
                    pair = f"subnets within {self.mention([near])}"
                lines.append(f"{label}: {pair}{self._only_from(near)}.")
        if len(networks := self.extent.networks) > 2:
            lines.append(f"In all, {counted(len(networks), 'network')} are affected.")
        return lines

    def _only_from(self, network: str) -> str:
        affected = extent.subnets_affected(self.paths, network)
        everyone = [subnet for subnet in self.state.subnets.values() if subnet.network == network]
        return f", from {listed_briefly(affected, 3)}" if 0 < len(affected) < len(everyone) else ""

    @cached_property
    def sample(self) -> tuple[Site, Site]:
        source, destination = next(extent.samples(self.paths, self.extent.centre))
        return self.paths.sites.all[source], self.paths.sites.all[destination]

    def where_it_stops(self, trip: Trip | None = None) -> list[str]:
        trip = trip or trip_between(self.state.net, *self.sample)
        if not (trip.failing and trip.failing.stop):
            return self._hosts_that_are_dropped()
        why, span = trip.failing.stop.why, trip.failing.span
        for site in self.sample:  # A piece of a range, or of the internet, is called what the title calls it.
            name, *others = self.ids_of(site.network)
            if site.span == span and not others and (name == INTERNET or "/" in name):
                why = why.replace(f" {span}", f" {name}").replace(f"sends {INTERNET}", f"sends traffic for {INTERNET}")
        if not why.startswith("AWS"):
            why = why[:1].lower() + why[1:]
        return [f"On the way {'out' if trip.failing is trip.forward else 'back'}: {why}"]

    def _subnet_without_nat(self, site: Site) -> Location | None:
        """Returns a site's subnet, if that was private and is now routed straight to an internet gateway."""
        if not site.subnet or site.subnet.id not in self.deviation.private_subnets:
            return None
        return site.subnet if self.comparison.after.needing_public_address(site.subnet.id) else None

    @property
    def rests_on_unread_hosts(self) -> bool:
        """Whether its paths are routed, and its subnets are only presumed to have hosts with no public address."""
        subnet = self._subnet_without_nat(self.sample[0])
        if not subnet or self.paths - self.comparison.after.paths():
            return False
        return hosts_without_public_address(self.state.net, subnet) is None

    def _hosts_that_are_dropped(self) -> list[str]:
        if not (subnet := self._subnet_without_nat(self.sample[0])):
            return []
        hosts = hosts_without_public_address(self.state.net, subnet)
        why = f"On the way out: {subnet.id} leads straight to an internet gateway, which needs a public address."
        if not hosts:
            return [f"{why} Its hosts needed none before."]
        names = listed_briefly(dict.fromkeys(host.instance or host.id for host in hosts), 3)
        return [f"{why} These have none: {names}."]

    def dropped_host(self, site: Site) -> str:
        """Returns the address of a host for which an internet gateway is no way out, or "" if there is none."""
        subnet = self._subnet_without_nat(site)
        hosts = hosts_without_public_address(self.state.net, subnet) if subnet else None
        return hosts[0].addresses[0] if hosts else ""

    @property
    def calls(self) -> list[Change]:
        calls = [*(difference.call for difference in self.differences), self.deviation.call]
        return [call for call in calls if call]

    # Cures

    def put_back(self) -> list[Step]:
        return put_back_steps(self.state, self.differences)

    def see_the_hops(self, *options: str) -> Step:
        places = [site.subnet.place for site in self.sample if site.subnet] or [self.deviation.subject.place]
        words = ["vpcmend", "path", *map(self._as_an_end, self.sample), *options]
        for region in dict.fromkeys(place.region for place in places):
            words += ["--region", region]
        text = "See each hop, and what would mend it:"
        accounts = dict.fromkeys(place.account for place in (*places, self.deviation.subject.place))
        if len(accounts) > 1:
            words += ["--accounts", ",".join(accounts), "--role", commands.USUAL_ROLE]
            text = "See each hop, and what would mend it. Give --role any role that you can assume in the others:"
        return Step(text, command(*words), account=places[0].account)

    def _as_an_end(self, site: Site) -> str:
        """Returns the word by which `vpcmend path` knows a site."""
        if site.subnet and site.span in site.subnet.spans:
            return site.subnet.id
        if self.ids_of(site.network) == [INTERNET] and not site.span.is_v6:
            return "internet"
        return site.span.cidrs()[0]

    def end_it(self) -> Step:
        return commands.resolve(finding_id(*self.deviation.key), "If it is deliberate, end this finding:")
