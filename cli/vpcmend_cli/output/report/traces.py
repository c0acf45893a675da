"""The hops of a path that a finding is about, as the network model routes it at present."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from vpcmend.advice.differences import clause
from vpcmend.model.change import Actor
from vpcmend.model.finding import Finding, Party, Status
from vpcmend.model.resources import Attachment, VpcAttachment
from vpcmend.model.subject import Place, prefix_of
from vpcmend.model.text import when
from vpcmend.network.comparison.differences import EXISTS
from vpcmend.network.comparison.ports import trip_between
from vpcmend.network.comparison.sites import Site
from vpcmend.network.ends import as_span
from vpcmend.network.entries import RoutingEntry
from vpcmend.network.hops import Problem, Trace
from vpcmend.network.path import Trip
from vpcmend.network.spans import span_of
from vpcmend.network.topology import INTERNET, home_of, hub_of
from vpcmend_cli.output.report.directory import ID, Directory, noun_of
from vpcmend_cli.output.report.marks import is_about_paths

MAX_TRIED = 20  # other spokes, in search of one whose path shows why an attachment can't work
MAX_CHANGES = 8
OUTSIDE = "outside the VPCs"


@dataclass
class Station:
    """One hop, as it is drawn."""

    id: str
    noun: str
    label: str
    note: str = ""
    holder: str = ""  # the VPC or the VPN that it is part of
    entry: RoutingEntry | None = None
    is_firewall: bool = False
    is_changed: bool = False
    is_stop: bool = False
    is_reached: bool = True


@dataclass
class Leg:
    """One direction of a path."""

    title: str
    stations: list[Station]
    stop: str = ""  # why the traffic goes no further, or can be followed no further
    is_blocked: bool = False

    @property
    def is_changed(self) -> bool:
        return any(station.is_changed for station in self.stations)

    @property
    def passes_firewall(self) -> bool:
        return any(station.is_firewall for station in self.stations)


@dataclass(frozen=True)
class DrawnPath:
    finding: Finding
    legs: list[Leg]  # the one that explains the finding is first
    changes: list[str] = field(default_factory=list)  # a sentence for each
    more_changes: int = 0

    @property
    def resources(self) -> list[str]:
        """The ids of its hops, and of the VPCs and VPNs that they are in."""
        ids = (name for leg in self.legs for station in leg.stations for name in (station.id, station.holder))
        return list(dict.fromkeys(filter(None, ids)))

    @property
    def stop(self) -> Station | None:
        blocked = (leg for leg in self.legs if leg.is_blocked)
        return next((station for leg in blocked for station in leg.stations if station.is_stop), None)


def drawn_paths(directory: Directory, findings: Sequence[Finding]) -> dict[str, DrawnPath]:
    """Returns one path for each standing finding about paths, by the finding's id."""
    drawn = {}
    for finding in findings:
        if not (is_about_paths(finding) and finding.status in (Status.OPEN, Status.MUTED)):
            continue
        if ends := _sample(directory, finding) or _past_the_attachment(directory, finding):
            drawn[finding.id] = _draw(directory, finding, *ends)
    return drawn


def _sample(directory: Directory, finding: Finding) -> tuple[Site, Site] | None:
    """Returns the ends of the first of the finding's paths whose subnets still exist."""
    for sample in finding.evidence.get("trips", ()):
        target = span_of(sample["range"])
        source, destination = (_site_at(directory, sample[end], target.is_v6) for end in ("from", "to"))
        if source and destination:
            return source, destination._replace(span=target)
    return None


def _site_at(directory: Directory, end: str, is_v6: bool) -> Site | None:
    """An end is a range, or a subnet as ACCOUNT/REGION/ID."""
    if span := as_span(end):
        return Site(span, None)
    subnet = directory.state.subnets.get(end.rpartition("/")[2])
    spans = subnet.spans if subnet else ()
    return next((Site(span, subnet) for span in spans if span.is_v6 == is_v6), None)


def _past_the_attachment(directory: Directory, finding: Finding) -> tuple[Site, Site] | None:
    """A finding about a stranded attachment has no paths, so this finds one that stops in its gateway."""
    attachment = directory.get(Attachment, finding.resource)
    if not attachment:
        return None
    net, seen_in = directory.state.net, directory.views(attachment.id)[0].place
    neighbours = (net.attachments(hub_of(attachment, seen_in), attachment.gateway) or {}).values()
    others = [other for other in neighbours if other.id != attachment.id]
    others.sort(key=lambda other: other.table != attachment.table)
    for other in others[:MAX_TRIED]:
        for source in islice(_sites_behind(directory, attachment, seen_in), MAX_TRIED):
            for destination in islice(_sites_behind(directory, other, seen_in), 1):
                failing = trip_between(net, source, destination).failing
                if failing and failing.stop and prefix_of(failing.stop.at) in ("tgw-attach", "tgw-rtb"):
                    return source, destination
    return None


def _sites_behind(directory: Directory, attachment: Attachment, seen_in: Place) -> Iterator[Site]:
    """Yields the IPv4 subnets of an attached VPC, starting with the attachment's own."""
    net, home = directory.state.net, home_of(attachment, seen_in)
    detail = net.get(VpcAttachment, home, attachment.id)
    subnets = net.subnets(home, attachment.attached) or []
    for subnet in sorted(subnets, key=lambda subnet: not detail or subnet.id not in detail.subnets):
        yield from (Site(span, subnet) for span in subnet.spans if not span.is_v6)


def _draw(directory: Directory, finding: Finding, source: Site, destination: Site) -> DrawnPath:
    trip = _with_dropped_host(finding, trip_between(directory.state.net, source, destination))
    near, far = _end(directory, source), _end(directory, destination)
    legs = []
    if trip.forward:
        legs.append(_leg(directory, finding, f"{near.label} to {far.label}", trip.forward, far))
    if trip.reverse:
        legs.append(_leg(directory, finding, f"Replies from {far.label} to {near.label}", trip.reverse, near))
    _add_filter_stop(directory, finding, trip, legs)
    legs.sort(key=lambda leg: not leg.is_blocked)

    changes = finding.evidence.get("changes", ())
    for change in changes:
        if station := _station_of(change, legs):
            station.is_changed = True
    # If only one direction goes round a firewall, that is the one that opens the path.
    legs.sort(key=lambda leg: (not leg.is_blocked, not leg.is_changed, leg.passes_firewall))
    for leg in legs:
        leg.stations = _without_transit_subnets(leg.stations)
    sentences = [_sentence(directory, finding, change) for change in changes[:MAX_CHANGES]]
    return DrawnPath(finding, legs, sentences, len(changes[MAX_CHANGES:]))


def _with_dropped_host(finding: Finding, trip: Trip) -> Trip:
    """The map holds no hosts, so a path that an internet gateway drops takes its stop from the finding."""
    if finding.evidence.get("problem") != Problem.NO_PUBLIC_ADDRESS or not trip.forward or trip.failing:
        return trip
    gateway = trip.forward.hops[-1]
    why = f"{gateway.id} drops the traffic of hosts that have no public address."
    return trip._replace(forward=trip.forward.stops(Problem.NO_PUBLIC_ADDRESS, gateway.id, gateway.place, why))


def _end(directory: Directory, site: Site) -> Station:
    """Returns the station of an end that traffic doesn't get to."""
    if site.subnet:
        station = _station(directory, site.subnet.id)
    elif site.span.is_private:
        station = Station("", OUTSIDE, str(site.span))
    else:
        station = Station("", OUTSIDE, INTERNET, str(site.span))
    station.is_reached = False
    return station


def _station(directory: Directory, resource_id: str, note: str = "") -> Station:
    holder = directory.holder(resource_id)
    if subnet := directory.state.subnets.get(resource_id):
        note = " ".join(filter(None, (directory.name(resource_id), *map(str, subnet.spans[:1]))))
        return Station(resource_id, "subnet of", directory.label(holder), note, holder)
    if resource_id == INTERNET:
        return Station(resource_id, OUTSIDE, INTERNET)
    noun, label = noun_of(resource_id), directory.label(resource_id)
    if holder and not directory.name(resource_id):
        noun, label = f"{noun} of", directory.label(holder)
    note = ID.sub(lambda match: _short_name(directory, match[0]), note).replace("->", "\N{RIGHTWARDS ARROW}")
    return Station(resource_id, noun, label, note, holder)


def _short_name(directory: Directory, resource_id: str) -> str:
    """A route to an attachment is, to a reader, a route to what it attaches."""
    is_attachment = prefix_of(resource_id) == "tgw-attach"
    return (is_attachment and directory.name(directory.holder(resource_id))) or directory.label(resource_id)


def _leg(directory: Directory, finding: Finding, title: str, trace: Trace, end: Station) -> Leg:
    stations = []
    for hop in trace.hops:
        station = _station(directory, hop.id, hop.note)
        station.entry, station.is_firewall = hop.routing_entry, bool(hop.firewall)
        stations.append(station)
    if not trace.stop:
        if trace.arrival and trace.arrival.id not in [station.id for station in stations[-1:]]:
            stations.append(_station(directory, trace.arrival.id))
        return Leg(title, stations)
    last = next((station for station in reversed(stations) if station.id == trace.stop.at), None)
    if not last:
        last = _station(directory, trace.stop.at)
        stations.append(last)
    last.is_stop = True
    return Leg(title, [*stations, end], directory.with_names(trace.stop.why, finding.names), trace.is_blocked)


def _add_filter_stop(directory: Directory, finding: Finding, trip: Trip, legs: list[Leg]) -> None:
    """The map holds no security groups, so a path that one denies takes its stop from the finding."""
    denier = finding.evidence.get("stops_at", "")
    if prefix_of(denier) in ("sg", "acl") and not trip.failing:
        station = _station(directory, denier)
        station.is_stop = True
        legs.insert(0, Leg("Filters", [station], f"The path is routed, but {denier} denies it.", is_blocked=True))


def _entry_of(change: Mapping[str, Any]) -> RoutingEntry:
    return RoutingEntry(Place(change["account"], change["region"]), change["resource"], change["setting"])


def _station_of(change: Mapping[str, Any], legs: Sequence[Leg]) -> Station | None:
    """Returns the hop that a change was made at, or else the one that leads to what was changed."""
    entry = _entry_of(change)
    stations = [station for leg in legs for station in leg.stations if station.is_reached]
    stations.sort(key=lambda station: not station.is_stop)
    follow_it = [one for one in stations if one.entry and (one.id, one.entry.setting) == (entry.holder, entry.setting)]
    hold_it = [one for one in stations if one.id == entry.holder]
    are_in_it = [one for one in stations if one.holder == entry.holder]
    # What has been deleted is no hop, but the route that led to it is where traffic stops.
    stop_for_it = [one for one in stations if one.is_stop and entry.setting == EXISTS]
    return next(iter([*follow_it, *hold_it, *are_in_it, *stop_for_it]), None)


def _without_transit_subnets(stations: list[Station]) -> list[Station]:
    """Leaves out the subnets that traffic only passes through, which would double the length of the drawing."""
    return [
        station
        for position, station in enumerate(stations)
        if position in (0, len(stations) - 1)
        or prefix_of(station.id) != "subnet"
        or station.is_changed
        or station.is_stop
    ]


def _sentence(directory: Directory, finding: Finding, change: Mapping[str, Any]) -> str:
    what = directory.with_names(clause(_entry_of(change), change["was"], change["now"]), finding.names)
    if not change["event_id"]:
        return f"Something {what}. No record shows who."
    for actor in finding.actors:
        if actor.event_id == change["event_id"]:
            return f"{_who(actor)} {what} at {when(actor.time)}."
    # An actor has only the last call of its session.
    return f"{_who(finding.actors[0]) if len(finding.actors) == 1 else 'Someone'} {what}."


def _who(party: Party) -> str:
    """Names the caller as the finding's own sentences do."""
    session_arn = f"{party.principal.replace(':role/', ':assumed-role/')}/{party.session}" if party.session else ""
    return str(Actor(party.principal, session_arn, party.tool))
