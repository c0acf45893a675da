"""The answer to `vpcmend path`: every trip between two ends, and the cause and cure of the worst."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from vpcmend.advice.routing import KEEP_IT
from vpcmend.model.advice import Step
from vpcmend.model.text import listed_briefly
from vpcmend.network.hops import Problem, Trace
from vpcmend.network.path import Reachability, Trip
from vpcmend.network.topology import Location, Topology
from vpcmend_cli.paths.causes import Break, Culprit
from vpcmend_cli.paths.cures import IF_MEANT, Cure, cure
from vpcmend_cli.paths.evidence import Evidence
from vpcmend_cli.paths.firewalls import firewalls_on, notes_on_firewalls, zone_of, zones_differ
from vpcmend_cli.paths.hosts import notes_on_ends, notes_on_internet
from vpcmend_cli.paths.judging import Judged, Question, judge
from vpcmend_cli.paths.naming import NamedEnd
from vpcmend_cli.paths.suspects import suspects
from vpcmend_cli.paths.unrouted import may_have_lost_route, unrouted_subnets

IF_NOT_MEANT = Step("That change may have been meant. Go on only if these two should reach each other.")


@dataclass(frozen=True)
class Answer:
    source: NamedEnd
    destination: NamedEnd
    protocol: str  # empty if only routing was judged
    port: int | None
    trips: list[Trip]  # that decide the verdict, the worst first
    unrouted: list[Trip]  # from or to a subnet that takes no part in the path
    culprits: list[Culprit]  # that broke the worst, or may have
    causes: list[str]  # what else is known to be wrong with the worst, in sentences
    steps: list[Step]
    notes: list[str]  # what the verdict rests on or leaves out, in sentences
    needs_history: bool = False  # the worst has no route, and only history can show whether it is meant to have one

    @property
    def verdict(self) -> Reachability:
        return Reachability.UNKNOWN if self.needs_history else self.trips[0].verdict

    @property
    def problem(self) -> Problem | None:
        failing = self.trips[0].failing
        return failing.stop.problem if failing and failing.stop else None

    @property
    def firewalls(self) -> list[str]:
        return list(firewalls_on(*(trace for trip in self.trips for trace in (trip.forward, trip.reverse))))

    def to_json(self) -> dict[str, Any]:
        worst = self.trips[0]
        return {
            "verdict": self.verdict.value,
            "source": self.source.end.name,
            "destination": self.destination.end.name,
            "protocol": self.protocol or None,
            "port": self.port,
            "forward": _hops(worst.forward),
            "reverse": _hops(worst.reverse),
            "cause": self._cause(worst),
            "parts": [
                *(_part(trip, counts=True) for trip in self.trips),
                *(_part(trip, counts=False) for trip in self.unrouted),
            ],
            "firewalls": self._firewalls(),
            "asymmetric": any(map(zones_differ, self.trips)),
            "notes": self.notes,
        }

    def _cause(self, worst: Trip) -> dict[str, Any] | None:
        stop = worst.failing.stop if worst.failing else None
        if not stop:
            return None
        return {
            "direction": "forward" if worst.failing is worst.forward else "reverse",
            "problem": stop.problem.value,
            "at": stop.at,
            "account": stop.place.account,
            "region": stop.place.region,
            "why": " ".join([stop.why, *self.causes]),
            "changes": [culprit.to_json() for culprit in self.culprits],
            "steps": [step.to_json() for step in self.steps],
        }

    def _firewalls(self) -> list[dict[str, Any]]:
        out = firewalls_on(*(trip.forward for trip in self.trips))
        back = firewalls_on(*(trip.reverse for trip in self.trips))
        return [
            {"id": hop.id, "zone": zone_of(hop), "forward": hop.id in out, "reverse": hop.id in back}
            for hop in (out | back).values()
        ]


def _part(trip: Trip, counts: bool) -> dict[str, Any]:
    return {
        "source": str(trip.source.span),
        "destination": str(trip.destination.span),
        "source_subnet": subnet_of(trip.source.location),
        "destination_subnet": subnet_of(trip.destination.location),
        "verdict": trip.verdict.value,
        "stops_at": stops_at(trip),
        "counts": counts,
    }


def subnet_of(location: Location | None) -> str | None:
    return location.id if location and location.is_subnet else None


def stops_at(trip: Trip) -> str | None:
    """The id of the resource at which the trip stops, if it does."""
    return trip.failing.stop.at if trip.failing and trip.failing.stop else None


def _hops(trace: Trace | None) -> list[dict[str, str]]:
    if not trace:
        return []
    return [
        {"id": hop.id, "account": hop.place.account, "region": hop.place.region, "note": hop.note} for hop in trace.hops
    ]


def answer(
    net: Topology,
    source: NamedEnd,
    destination: NamedEnd,
    protocol: str,
    port: int | None,
    evidence: Evidence | None,
) -> Answer:
    """Trace every pair of the two ends' ranges. With a `protocol`, network ACLs and security groups count too."""
    question = Question(source, destination, protocol, port)
    judged = judge(net, question)

    def break_of(leg: Trip) -> Break | None:
        return evidence.break_of(leg) if evidence and leg.verdict is Reachability.BLOCKED else None

    def breaks_of(candidate: Judged) -> list[Break]:
        return [found for leg in candidate.legs if (found := break_of(leg))]

    direct = [one.legs[0] for one in judged if len(one.legs) == 1]
    left_out = unrouted_subnets(net, direct, lambda trip: bool(break_of(trip)))
    if all(_touches(one.trip, left_out) for one in judged):
        left_out = []
    in_doubt = [] if evidence else may_have_lost_route(net, left_out, direct)
    counted = [one for one in judged if not _touches(one.trip, left_out)]
    counted.sort(key=lambda one: list(Reachability).index(one.trip.verdict))
    needs_history = bool(in_doubt) and counted[0].trip.verdict is Reachability.REACHABLE
    if needs_history:
        left_out = [subnet for subnet in left_out if subnet not in in_doubt]
        counted[:0] = (one for one in judged if _touches(one.trip, in_doubt) and not _touches(one.trip, left_out))
    # Of the blocked trips, one that is known to have worked is the one to show.
    worst = next((one for one in counted if one.trip.verdict is Reachability.BLOCKED and breaks_of(one)), counted[0])
    trips = [worst.trip, *(one.trip for one in counted if one is not worst)]
    unrouted = [one.trip for one in judged if _touches(one.trip, left_out)]

    breaks = breaks_of(worst)
    suspected = suspects(net, question, worst, evidence.calls) if evidence and not breaks else []
    culprits = [*(culprit for found in breaks for culprit in found.culprits), *suspected]
    if needs_history:
        causes, steps = Cure([_why_in_doubt(in_doubt)], [])
    else:
        causes, steps = _cure_of(net, question, worst, breaks, suspected)
    notes = [
        *notes_on_ends(net, source, destination),
        *notes_on_internet(net, destination, worst.denial),
        *notes_on_firewalls(trips),
        *_notes_on_unrouted(left_out, has_history=evidence is not None),
    ]
    steps, notes = _with_accounts_named(steps, source), list(dict.fromkeys(notes))
    return Answer(source, destination, protocol, port, trips, unrouted, culprits, causes, steps, notes, needs_history)


def _why_in_doubt(subnets: list[Location]) -> str:
    return (
        f"Other subnets have a route to the other end, and {listed_briefly(subnet.id for subnet in subnets)} can't get "
        "there. No history was read, so whether that is meant is not known. For a cure, ask about one subnet."
    )


def _touches(trip: Trip, subnets: list[Location]) -> bool:
    return trip.source.location in subnets or trip.destination.location in subnets


def _notes_on_unrouted(subnets: list[Location], has_history: bool) -> Iterator[str]:
    if not subnets:
        return
    names = listed_briefly(subnet.id for subnet in subnets)
    has, it = ("has", "it") if len(subnets) == 1 else ("have", "they")
    evidence = f"no record shows that {it} had one" if has_history else "no history was read"
    yield f"The verdict leaves out {names}: {it} {has} no route to the other end, and {evidence}."


def _cure_of(net: Topology, question: Question, worst: Judged, breaks: list[Break], suspected: list[Culprit]) -> Cure:
    """Returns the steps that put back what broke the trip, or else the steps that would open it."""
    if steps := [step for found in breaks for step in found.steps]:
        return Cure([], [*steps, KEEP_IT])
    found = cure(net, question, worst)
    if breaks:  # They show that the path has worked.
        return found._replace(steps=[step for step in found.steps if step is not IF_MEANT])
    if suspected:
        return found._replace(steps=[IF_NOT_MEANT if step is IF_MEANT else step for step in found.steps])
    return found


def _with_accounts_named(steps: list[Step], source: NamedEnd) -> list[Step]:
    """The steps, in which each command says whose credentials it needs, unless they are the source's."""
    source_accounts = {part.location.place.account for part in source.end.parts if part.location}
    named = []
    for step in steps:
        if step.account and step.account not in source_accounts:
            step = replace(step, text=f"{step.text.removesuffix(':')} (as account {step.account}):")
        named.append(step)
    return named
