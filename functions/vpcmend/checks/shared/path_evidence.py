"""The evidence of a finding about paths, and the report for a rule that can't be judged."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from vpcmend.checks.shared.paths import Description
from vpcmend.model.advice import Step
from vpcmend.model.finding import Severity
from vpcmend.model.resources import Attachment, TransitTable
from vpcmend.model.settings import Setting
from vpcmend.model.text import plain, stamp
from vpcmend.model.verdict import Report
from vpcmend.network.comparison import extent
from vpcmend.network.comparison.deviations import Reason
from vpcmend.network.comparison.differences import Difference
from vpcmend.network.comparison.sites import Site

MAX_LISTED = 100  # pairs of networks, and differences, in its evidence
MAX_TRIPS = 5


def evidence_of(about: Description, pairs_key: str) -> dict[str, Any]:
    deviation = about.deviation
    evidence: dict[str, Any] = {"reason": deviation.reason.value, "since": stamp(deviation.since)}
    if deviation.rule or about.standing.breaks:
        evidence["rules"] = [deviation.rule] if deviation.rule else list(about.standing.breaks)
    if about.differences:
        first = next((one for one in about.differences if one.entry.holder == deviation.resource), about.differences[0])
        evidence |= {"setting": first.entry.setting, "was": first.was, "now": first.now, **_where(about, first)}
        evidence["changes"] = [_as_json(difference) for difference in about.differences[:MAX_LISTED]]
    if about.paths:
        pairs = extent.pairs_of(about.paths, MAX_LISTED)
        named = (
            {"from": near, "to": far}
            for one, other in pairs
            for near in about.ids_of(one)
            for far in about.ids_of(other)
        )
        evidence |= {
            pairs_key: list(islice(named, MAX_LISTED)),
            "pairs": about.extent.pairs,
            "networks": len(about.extent.networks),
            "affected": [name for network in about.extent.centre for name in about.ids_of(network)][:MAX_LISTED],
            "trips": list(islice(_trips(about), MAX_TRIPS)),
        }
    return evidence


def _where(about: Description, difference: Difference) -> dict[str, str]:
    """Returns the VPC or the gateway that holds an entry, and a route's destination."""
    entry, net = difference.entry, about.state.net
    where = {"destination": entry.name} if entry.kind is Setting.ROUTE else {}
    holder = (
        difference.gone or net.attachment(entry.place, entry.holder) or net.get(TransitTable, entry.place, entry.holder)
    )
    if isinstance(holder, Attachment | TransitTable):
        return where | {"gateway": holder.gateway}
    vpc = next(about.vpcs_of(difference), None)
    return where | {"vpc": vpc} if vpc else where


def _trips(about: Description) -> Iterator[dict[str, str]]:
    """Yields one path for each pair of networks. A subnet is written as ACCOUNT/REGION/ID."""
    for pair in extent.samples(about.paths, about.extent.centre):
        source, destination = (about.paths.sites.all[index] for index in pair)
        trip = {"from": _located(source), "to": _located(destination), "range": destination.span.cidrs()[0]}
        dropped = "" if destination.subnet else about.dropped_host(source)
        hosts = {"from_host": dropped or _address(source), "to_host": _address(destination)}
        yield trip | {key: host for key, host in hosts.items() if host}


def _address(site: Site) -> str:
    """Returns a site's address, if it is a single one in a subnet."""
    return str(site.span) if site.subnet and site.span.first == site.span.last else ""


def _located(site: Site) -> str:
    return f"{site.subnet.place}/{site.subnet.id}" if site.subnet else site.span.cidrs()[0]


def _as_json(difference: Difference) -> dict[str, str | None]:
    entry = difference.entry
    return {
        "account": entry.place.account,
        "region": entry.place.region,
        "resource": entry.holder,
        "setting": entry.setting,
        "was": difference.was,
        "now": difference.now,
        "event_id": difference.call.event_id if difference.call else None,
    }


def not_judged(about: Description, severity: Severity) -> Report:
    """Words a rule that can't be judged."""
    deviation = about.deviation
    where_it_ends = []
    if deviation.reason is Reason.NOT_JUDGED:
        where_it_ends.append(Step("`vpcmend path` between a subnet at each end shows each hop up to there."))
    correct = Step(
        f"Correct or remove that rule under [checks.{deviation.check}], or watch the accounts that it needs."
    )
    return Report(
        discriminator=deviation.discriminator,
        severity=severity,
        resource=plain(deviation.resource),
        title=f"The rule for {about.rule_in_words} can't be judged",
        detail=deviation.problem,
        steps=[*where_it_ends, correct],
        evidence=evidence_of(about, "cut_off"),
        as_of=deviation.since,
    )
