"""A peering's DNS options can be set only once it is active, by each side's owner, in that side's Region."""

from dataclasses import dataclass, replace
from datetime import timedelta

from vpcmend.checks._advice import aws
from vpcmend.checks._peerings import ACCEPT, LIFECYCLE, WAITING, active_after, own_sides, routes_to
from vpcmend.model.case import Case, Check
from vpcmend.model.change import TAG_CALLS, Change
from vpcmend.model.config import Mode
from vpcmend.model.finding import Severity
from vpcmend.model.fix import Edit
from vpcmend.model.muting import ignored
from vpcmend.model.resources import Peering, RouteTable, Side, Vpc, VpcDns, tag_setting
from vpcmend.model.subject import Kind, Subject
from vpcmend.model.text import listed, span
from vpcmend.model.verdict import Consent, LookAgain, Over, Proposal, Report, Undecided, Verdict, Wake, Wording

MODIFY = "ModifyVpcPeeringConnectionOptions"
TAG = "vpcmend:dns"
RECHECK = timedelta(minutes=2)
DESCRIBE_LAG = timedelta(minutes=5)
CAUSES = {
    "is not active": "it came too early: the peering was not active yet",
    "does not have permission": "it came from the wrong account: only a side's owner can set its options",
    "different region": "it was made in the wrong Region: a side's options are set in that side's Region",
    "cross-region": "it carried ClassicLink fields, which fail across Regions even when false",
    "DnsHostnamesDisabled": "DNS hostnames are off on one of the VPCs",
}


@dataclass(frozen=True)
class Options:
    automatic_for: timedelta = timedelta(hours=24)
    require_routes: bool = False
    failed_attempt_after: timedelta = timedelta(minutes=10)


def judge(case: Case[Options]) -> Verdict:
    peering = case.resource(Peering)
    if not peering or peering.state not in (*WAITING, "active"):
        return
    for side in peering.sides:
        yield from _failed_attempts(case, peering, side)
        if side.place != case.place and case.scope.watches(side.place):
            yield Wake(Subject(side.place, Kind.PEERING, peering.id))
    if peering.state in WAITING:
        # Becoming active logs nothing, and the Accept record may reach only the other side.
        recent = case.now - case.states["state"].since < timedelta(minutes=10)
        yield LookAgain(case.now + (timedelta(seconds=4) if recent else timedelta(minutes=3)))
        return
    for side in own_sides(case, peering):
        yield from _our_side(case, peering, side)
    for side in peering.sides:
        if not case.scope.manages(side.place.account) and not side.dns_resolution:
            yield _their_side(case, peering, side)


def _our_side(case: Case[Options], peering: Peering, side: Side) -> Verdict:
    there = _seen_from(case, peering, side)
    option = getattr(there, side.name).dns_resolution if there and there.state == "active" else None
    if option or _decided(case, side):
        yield Over(side.name)
        return
    began = active_after(case)
    since_watching = began and case.watching_since and began >= case.watching_since
    closes = began + case.options.automatic_for if began and since_watching else case.now
    fresh = case.now < closes
    vpc = case.get(Vpc, side.vpc, side.place)
    if not there or option is None or not vpc:
        yield Undecided()
        if fresh:  # the other Region's view lags behind this one's
            young = case.now - case.states["state"].since < RECHECK
            yield LookAgain(case.now + (timedelta(seconds=3) if young else RECHECK))
        return

    views = [there, peering] if side.place.account == case.place.account else [there]
    wishes = {resource.tags.get(TAG, "").lower() for resource in (*views, vpc)}
    if "off" in wishes or (there is not peering and ignored(there.tags, case.check)):
        return
    if side.place.account == case.place.account and (tagged := _just_tagged_off(case)):
        yield LookAgain(tagged.time + DESCRIBE_LAG)
        return
    wanted = fresh or "on" in wishes
    report = Report(
        discriminator=side.name,
        severity=Severity.LOW if wanted else Severity.INFO,
        title=f"DNS resolution is off on the {side.name} side of {peering.id}",
        detail=f"{_effect(peering, side)} to public addresses, so that traffic misses the peering."
        + ("" if wanted else f" vpcmend changes that unasked only in the first {span(case.options.automatic_for)} "
           "of a peering that it saw become active."),
        advice=f"To turn it on, tag the peering {TAG}=on or run the command; to keep it off, tag it {TAG}=off."
        + _command(peering, side),
        calls=[call for call in case.journal.calls(ACCEPT) if call.ok],
        evidence={"side": side.name, "vpc": side.vpc},
        as_of=began,
    )  # fmt: skip
    yield LookAgain(closes)

    if case.distrusts(peering.other(side).place.account):
        yield replace(report, severity=Severity.INFO, advice="The peer is not in trusted_accounts, so it stays off.")
    elif wanted and (held := _held(case, peering, report)):
        yield LookAgain(case.now + RECHECK)
        yield held
    else:
        consent = Consent.GIVEN if "on" in wishes else Consent.IF_NEW if fresh else Consent.NEEDED
        if wanted or not (case.options.require_routes and _unrouted(case, peering)):
            report = replace(report, fix=_turn_on(case, peering, side, consent))
        yield report


def _decided(case: Case[Options], side: Side) -> bool:
    """Someone has set the option, or it was on once. Either way it is no longer ours to change."""
    was_on = any(value == "true" for _, value in case.journal.seen(side.dns_setting))
    return was_on or any(call.ok and side.dns_setting in call.settings for call in case.journal.calls(MODIFY))


def _just_tagged_off(case: Case[Options]) -> Change | None:
    """The record of an opt-out can arrive before Describe shows the tag."""
    last = next((c for c in reversed(case.journal.changes) if c.ok and tag_setting(TAG) in c.settings), None)
    off = last and (last.settings[tag_setting(TAG)] or "").lower() == "off"
    return last if last and off and case.now < last.time + DESCRIBE_LAG else None


def _seen_from(case: Case[Options], peering: Peering, side: Side) -> Peering | None:
    """A side's tags, and perhaps its options, show only in its own account and Region."""
    if side.place == case.place or not case.scope.manages(side.place.account):
        return peering
    return case.get(Peering, peering.id, side.place)


def _visible(case: Case[Options], peering: Peering) -> list[Side]:
    return [side for side in peering.sides if case.scope.manages(side.place.account)]


def _unrouted(case: Case[Options], peering: Peering) -> list[str]:
    return [side.vpc for side in _visible(case, peering) if not routes_to(case, peering, side)]


def _held(case: Case[Options], peering: Peering, report: Report) -> Report | None:
    """The report, with the reason for which the fix has to wait."""
    off = [
        (side, attribute, flag)
        for side in _visible(case, peering)
        if (dns := case.get(VpcDns, side.vpc, side.place))
        for attribute, flag, on in (
            ("enableDnsHostnames", "--enable-dns-hostnames", dns.hostnames),
            ("enableDnsSupport", "--enable-dns-support", dns.support),
        )
        if not on
    ]
    if off:
        return replace(
            report,
            detail=f"{report.detail} It can't be turned on while "
            + listed(f"{attribute} is off on {side.vpc}" for side, attribute, _ in off) + ".",
            advice="vpcmend never changes a VPC's attributes. Once they are on, the fix goes ahead:"
            + "".join(aws(side.place, "modify-vpc-attribute", "--vpc-id", side.vpc, flag) for side, _, flag in off),
            evidence={**report.evidence, "attributes_off": [{"vpc": s.vpc, "attribute": a} for s, a, _ in off]},
        )  # fmt: skip
    if case.options.require_routes and (unrouted := _unrouted(case, peering)):
        detail = f"{report.detail} With require_routes, the fix waits for a route to it in {listed(unrouted)}."
        return replace(report, severity=Severity.INFO, detail=detail)
    return None


def _turn_on(case: Case[Options], peering: Peering, side: Side, consent: Consent) -> Proposal:
    other = peering.other(side)
    advice = f"Nothing more is needed on this side, provided that {other.vpc} has a route to it."
    if not case.scope.manages(other.place.account) and not other.dns_resolution:
        advice += f" For the other direction, account {other.place.account} has to run:{_command(peering, other)}"
    return Proposal(
        Edit(side.place, peering.id, MODIFY, old={side.dns_setting: "false"}, new={side.dns_setting: "true"}),
        Wording(
            f"Turned on DNS resolution on the {side.name} side of {peering.id}",
            f"{_effect(peering, side)} to private addresses now.",
            advice,
        ),
        consent,
    )


def _their_side(case: Case[Options], peering: Peering, side: Side) -> Report:
    state = "is off" if side.dns_resolution is False else "can't be seen"
    return Report(
        discriminator=side.name,
        severity=Severity.INFO,
        title=f"DNS resolution on the {side.name} side of {peering.id} is for account {side.place.account} to set",
        detail=f"vpcmend doesn't manage {side}, where the option {state}. "
        f"While it is off: {_effect(peering, side)} to public addresses.",
        advice=f"If private addresses are wanted, ask that account to run:{_command(peering, side)}",
        evidence={"side": side.name, "vpc": side.vpc},
        as_of=active_after(case),
    )


def _failed_attempts(case: Case[Options], peering: Peering, side: Side) -> Verdict:
    calls = [call for call in case.journal.calls(MODIFY) if side.dns_setting in call.settings]
    settled = max((call.time for call in calls if call.ok), default=None)
    failed = [
        call
        for call in calls
        if not call.ok and call.settings[side.dns_setting] == "true" and (not settled or call.time > settled)
    ]
    if not failed or case.fix(side.name):
        return
    there = _seen_from(case, peering, side)
    if not there or getattr(there, side.name).dns_resolution:
        return
    due = failed[0].time + case.options.failed_attempt_after
    if case.now < due:
        yield LookAgain(due)
        return
    yield Report(
        discriminator=f"attempt on {side.name}",
        severity=Severity.LOW,
        title=f"An attempt to turn on DNS resolution for {peering.id} failed",
        detail=f"A call for the {side.name} side by {failed[-1].byline} failed because {_cause(failed[-1])}. "
        "The option has not been seen on since.",
        advice=f"Once the peering is active, set that field alone, as account {side.place.account}:"
        + _command(peering, side),
        calls=failed,
        evidence={"attempted_side": side.name, "error": failed[-1].error},
        as_of=failed[-1].time,
        lapses=True,
    )


def _cause(call: Change) -> str:
    said = f"{call.error}: {call.message}"
    return next((cause for sign, cause in CAUSES.items() if sign.lower() in said.lower()), f"AWS said {said}")


def _effect(peering: Peering, side: Side) -> str:
    return f"Hosts in {peering.other(side)} resolve the public host names of {side}"


def _command(peering: Peering, side: Side) -> str:
    return aws(
        side.place, "modify-vpc-peering-connection-options", "--vpc-peering-connection-id", peering.id,
        f"--{side.name}-peering-connection-options", "AllowDnsResolutionFromRemoteVpc=true",
    )  # fmt: skip


CHECK = Check(
    name="peering-dns",
    judge=judge,
    listens={Kind.PEERING: (*LIFECYCLE, MODIFY, *TAG_CALLS, "CreateRoute", "ReplaceRoute")},
    reads=(Vpc, VpcDns, RouteTable),
    options=Options,
    fixes_with=(MODIFY,),
    default_mode=Mode.FIX,
    needs_live_state=True,
)
