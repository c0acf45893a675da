"""How `path-lost` words what it has found."""

from typing import Any

from vpcmend.advice import commands
from vpcmend.advice.filters import allow
from vpcmend.advice.paths import edit_sentence, put_back_by_records
from vpcmend.advice.routing import KEEP_IT, associate_attachment, set_propagation
from vpcmend.checks.shared.path_evidence import evidence_of
from vpcmend.checks.shared.paths import Description, in_words
from vpcmend.model.advice import Step, either
from vpcmend.model.finding import Severity
from vpcmend.model.intent import Expected
from vpcmend.model.resources import Attachment, TransitTable
from vpcmend.model.settings import Setting
from vpcmend.model.subject import prefix_of
from vpcmend.model.text import listed, plain, stamp, when
from vpcmend.model.verdict import Report
from vpcmend.network.comparison import ports
from vpcmend.network.comparison.deviations import Reason
from vpcmend.network.comparison.intent import broken_in
from vpcmend.network.comparison.restoring import can_be_made_again, put_back, still_blocked
from vpcmend.network.edits import Edit
from vpcmend.network.hops import Problem
from vpcmend.network.topology import hub_of

NOT_ENOUGH = Step("On vpcmend's model of the network, those steps don't bring every path back.")


def lost(about: Description, severity: Severity) -> Report:
    deviation, rules = about.deviation, about.standing.breaks
    centre, others = about.parties()
    can = "may" if deviation.is_presumed or about.rests_on_unread_hosts else "can"
    title = f"{centre} {can} no longer reach {others or 'each other'}"
    if not deviation.is_presumed and (way := about.lost_way_through()):
        users, through = way
        title = f"{users} lost {'their' if ' and ' in users else 'its'} route to {through}"
    sentences = about.story() or ["No change to a route, an association or a propagation explains it."]
    if rules:
        sentences.append(f"That breaks the declared path from {listed(map(plain, rules))}.")
    elif deviation.reason is Reason.TEARDOWN:
        sentences.append("Whoever did that had also set it up, so this may be the start of a teardown.")
    if deviation.is_presumed:
        sentences.append("vpcmend can follow these paths for only part of their way.")
    label = "Cut off" if can == "can" else "May be cut off"
    evidence = evidence_of(about, "cut_off") | ({"reason": Reason.UNMET.value} if rules else {})
    if about.dropped_host(about.sample[0]) and not about.sample[1].subnet:
        evidence["problem"] = Problem.NO_PUBLIC_ADDRESS.value
    return report_of(
        about,
        severity,
        title=title,
        detail="\n".join([" ".join(sentences), *about.where_it_stops(), *about.pair_lines(label)]),
        cure=_tried_cure(about),
        evidence=evidence,
    )


def _tried_cure(about: Description) -> list[Step]:
    """Returns the steps that put every difference back, and says so if on the model that is not enough."""
    if not (steps := about.put_back()):
        return [about.see_the_hops()]
    restored = put_back(about.state, about.differences)
    if broken := broken_in(restored, about.intent):
        standing = broken_in(about.state, about.intent)
        if reopened := [in_words(rule) for rule in broken if rule not in standing]:
            steps.insert(0, Step(f"Take care: these steps also open the forbidden path from {listed(reopened)}."))
    # The model can't try a step that makes a new peering or gateway, since that has no id yet.
    can_be_tried = all(can_be_made_again(difference) for difference in about.differences if difference.is_removal)
    if not can_be_tried:
        return [*steps, about.see_the_hops()]
    if still_blocked(restored, about.paths.saved()):
        return [*steps, NOT_ENOUGH, about.see_the_hops()]
    return [*steps, KEEP_IT]


def unmet(about: Description, rule: Expected, severity: Severity) -> Report:
    deviation, net = about.deviation, about.state.net
    trip, denial = ports.filtered_trip(net, rule, *about.sample) if rule.protocol else (None, None)
    trip = trip or ports.trip_between(net, *about.sample)
    stop = trip.failing.stop if trip.failing else None
    if call := deviation.call:
        cause = f"The last change to that was {call.call} by {call.byline}."
    else:
        cause = f"It was first seen broken at {when(deviation.since)}, and no recent change explains that."
    why = about.where_it_stops(trip)
    if not why and trip.forward and any(prefix_of(hop.id) == "igw" for hop in trip.forward.hops):
        why = ["Its traffic goes over the internet, and not through the VPN."]
    steps = allow(net, stop, denial) if stop and denial else []
    if steps and len(about.paths) > 1:
        steps.append(Step("That is for one of the broken paths. If others stay broken, this finding shows the next."))
    evidence = evidence_of(about, "cut_off")
    if stop:
        evidence |= {"stops_at": stop.at, "problem": stop.problem.value}
    traffic = {key: value for key, value in (("protocol", rule.protocol), ("port", rule.port)) if value}
    options = [word for key, value in traffic.items() for word in (f"--{key}", str(value))]
    label = "Cut off for that traffic" if denial else "Cut off"
    return report_of(
        about,
        severity,
        title=f"The declared path from {about.rule_in_words} is broken",
        detail="\n".join([" ".join([*why, cause]), *about.pair_lines(label)]),
        cure=[*steps, KEEP_IT] if steps else [about.see_the_hops(*options)],
        evidence=evidence | traffic,
    )


def stranded(about: Description, severity: Severity) -> Report:
    deviation, net = about.deviation, about.state.net
    attachment = net.get(Attachment, deviation.subject.place, deviation.resource)
    assert attachment
    hub = hub_of(attachment, deviation.subject.place)
    tables = net.find(TransitTable, hub, "gateway", attachment.gateway) or ()
    name = attachment.attached
    if deviation.reason is Reason.NO_TABLE:
        title = f"The attachment of {name} has no transit gateway route table"
        detail = f"Routes lead to {attachment.id}, but with no table {attachment.gateway} drops all that it sends."
        cure = associate_attachment(hub, attachment.id, tables[0].id, None) if len(tables) == 1 else []
        choice = f"Associate {attachment.id} with the table of its segment."
    else:
        title = f"No transit gateway route table leads back to {name}"
        detail = f"It routes to {attachment.gateway}, but no table there leads to {attachment.id}, so no reply arrives."
        cure = [set_propagation(hub, tables[0].id, attachment.id, True)] if len(tables) == 1 else []
        choice = f"Have {attachment.id} propagate to the tables of the networks that it is meant to reach."
    of_gateway = f"Name=transit-gateway-id,Values={attachment.gateway}"
    listing = commands.aws(
        "List the gateway's tables:", hub, "describe-transit-gateway-route-tables", "--filters", of_gateway
    )
    evidence = evidence_of(about, "cut_off") | {"gateway": attachment.gateway, "affected": [attachment.attached]}
    return report_of(about, severity, title, detail, [*cure, KEEP_IT] if cure else [listing, Step(choice)], evidence)


def report_of(
    about: Description, severity: Severity, title: str, detail: str, cure: list[Step], evidence: dict[str, Any]
) -> Report:
    deviation = about.deviation
    return Report(
        discriminator=deviation.discriminator,
        severity=severity,
        resource=plain(deviation.resource),
        title=title,
        detail=detail,
        steps=either(cure, [about.end_it()]),
        calls=about.calls,
        names=about.names,
        evidence=evidence,
        as_of=deviation.since,
    )


def in_records(edit: Edit, last: Edit, severity: Severity) -> Report:
    """Words a removal that records alone show to be harmful. `last` is the latest edit of the same entry."""
    entry = edit.routing_entry
    evidence = {"setting": entry.setting, "was": edit.was, "now": last.now, "since": stamp(edit.time)}
    if entry.kind is Setting.ROUTE and edit.made_by:
        title = f"The route to {entry.name} in {entry.holder} was deleted, and not by its maker"
        why = f"It was made by {edit.made_by.byline}."
        evidence |= {"reason": Reason.LOST.value, "destination": entry.name}
    else:
        title = f"{entry.holder} was left with no route table"
        why = "With no table, the gateway drops all the traffic that it sends."
        evidence["reason"] = Reason.NO_TABLE.value
    return Report(
        discriminator=entry.setting,
        severity=severity,
        title=title,
        detail=" ".join([*map(edit_sentence, dict.fromkeys((edit, last))), why]),
        steps=[*put_back_by_records(edit, last.now), KEEP_IT],
        calls=[call for call in (edit.call, last.call) if call],
        evidence=evidence,
        as_of=last.time,
    )
