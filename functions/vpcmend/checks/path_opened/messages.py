"""How `path-opened` words what it has found."""

from dataclasses import replace

from vpcmend.checks.path_opened.cures import tried_cure
from vpcmend.checks.shared.path_evidence import evidence_of
from vpcmend.checks.shared.paths import Description
from vpcmend.model.advice import Step, either
from vpcmend.model.finding import Severity
from vpcmend.model.subject import prefix_of
from vpcmend.model.text import listed_briefly, plain, when
from vpcmend.model.verdict import Report
from vpcmend.network.comparison.ports import trip_between


def opened(about: Description, severity: Severity) -> Report:
    centre, others = about.parties()
    report = _report(about, severity, f"{centre} can now reach {others or 'each other'}", about.story(), "Opened")
    # Most such changes are meant, so the commands that would cut the paths again don't come first.
    meant = Step("Nothing, if that is meant: this finding lapses by itself.")
    forbid = Step("If it is not, first add a `forbid` rule for it. Otherwise closing it is reported as a lost path.")
    return replace(report, steps=either([meant], [forbid, *(step for step in report.steps if step.option == 1)]))


def bypassed(about: Description, severity: Severity) -> Report:
    centre, others = about.parties()
    title = f"{centre} can now reach {others or 'each other'} without passing a firewall"
    return _report(about, severity, title, [*about.story(), _way_taken(about)], "Not inspected")


def forbidden(about: Description, severity: Severity) -> Report:
    deviation = about.deviation
    story = about.story() or [f"It was first seen at {when(deviation.since)}, and no recent change explains it."]
    title = f"A forbidden path works: {about.rule_in_words}"
    return _report(about, severity, title, [*story, _way_taken(about)], "Open")


def _way_taken(about: Description) -> str:
    trip = trip_between(about.state.net, *about.sample)
    tables = [entry.holder for entry in trip.forward.routing_entries] if trip.forward else []
    tables = [table for table in tables if prefix_of(table) in ("rtb", "tgw-rtb")]
    return f"One such path goes by {listed_briefly(tables, 8)}." if tables else ""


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
