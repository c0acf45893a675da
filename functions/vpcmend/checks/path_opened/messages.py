"""How `path-opened` words what it has found."""

from dataclasses import replace

from vpcmend.checks.path_opened.cures import tried_cure
from vpcmend.checks.shared.path_evidence import evidence_of
from vpcmend.checks.shared.paths import Description
from vpcmend.model.advice import Step, either
from vpcmend.model.finding import Severity
from vpcmend.model.intent import Forbidden
from vpcmend.model.subject import prefix_of
from vpcmend.model.text import listed_briefly, plain, when
from vpcmend.model.verdict import Report
from vpcmend.network.comparison.compare import has_firewall
from vpcmend.network.comparison.ports import trip_between
from vpcmend.network.hops import Trace
from vpcmend.network.path import Trip


def opened(about: Description, severity: Severity) -> Report:
    centre, others = about.parties()
    story = about.story() or ["No change to a route, an association or a propagation explains it.", _way_taken(about)]
    report = _report(about, severity, f"{centre} can now reach {others or 'each other'}", story, "Opened")
    # Most such changes are meant, so the commands that would cut the paths again don't come first.
    meant = Step("Nothing, if that is meant: this finding lapses by itself.")
    forbid = Step("If it is not, first add a `forbid` rule for it. Otherwise closing it is reported as a lost path.")
    return replace(report, steps=either([meant], [forbid, *(step for step in report.steps if step.option == 1)]))


def bypassed(about: Description, severity: Severity) -> Report:
    centre, others = about.parties()
    title = f"{centre} can now reach {others or 'each other'} without passing a firewall"
    if any(_passes_a_firewall(trip_between(about.state.net, *about.sample))):
        title = f"{centre} can now reach {others or 'each other'}, with no firewall one way"
    return _report(about, severity, title, [*about.story(), _way_taken(about, with_replies=True)], "Not inspected")


def forbidden(about: Description, severity: Severity) -> Report:
    deviation = about.deviation
    story = about.story() or [f"It was first seen at {when(deviation.since)}, and no recent change explains it."]
    title = f"A forbidden path works: {about.rule_in_words}"
    needs_inspection = isinstance(about.rule, Forbidden) and bool(about.rule.unless_through)
    return _report(about, severity, title, [*story, _way_taken(about, with_replies=needs_inspection)], "Open")


def _way_taken(about: Description, with_replies: bool = False) -> str:
    """Names the tables along one path. It may be only the replies that miss a firewall."""
    trip = trip_between(about.state.net, *about.sample)
    if not (tables := _tables_along(trip.forward)):
        return ""
    way = f"One such path goes by {listed_briefly(tables, 8)}."
    if with_replies and (tables_back := _tables_along(trip.reverse)):
        way += f" Its replies go by {listed_briefly(tables_back, 8)}."
        out, back = _passes_a_firewall(trip)
        if out != back:
            inspected, not_inspected = ("requests", "replies") if out else ("replies", "requests")
            way = f"{way} Only its {inspected} pass a firewall, and not its {not_inspected}."
    return way


def _passes_a_firewall(trip: Trip) -> list[bool]:
    """Returns whether the requests do, and whether the replies do."""
    return [bool(trace and has_firewall(trace)) for trace in (trip.forward, trip.reverse)]


def _tables_along(trace: Trace | None) -> list[str]:
    holders = [entry.holder for entry in trace.routing_entries] if trace else []
    return [holder for holder in holders if prefix_of(holder) in ("rtb", "tgw-rtb")]


def _report(about: Description, severity: Severity, title: str, sentences: list[str], label: str) -> Report:
    deviation = about.deviation
    return Report(
        discriminator=deviation.discriminator,
        severity=severity,
        resource=plain(deviation.resource),
        title=title,
        detail="\n".join(filter(None, [" ".join(filter(None, sentences)), *about.pair_lines(label)])),
        steps=either(tried_cure(about), [about.end_it()]),
        calls=about.calls,
        names=about.names,
        evidence=evidence_of(about, "open"),
        as_of=deviation.since,
    )
