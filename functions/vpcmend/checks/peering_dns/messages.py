"""The wording of the lesser findings and of why each finding ends. `option_off.py` words the main one."""

from collections.abc import Mapping
from typing import Any

from vpcmend.advice.commands import aws, resolve
from vpcmend.checks.peering_dns import facts
from vpcmend.checks.peering_dns.facts import TAG, Options
from vpcmend.checks.shared.cures import aws_said
from vpcmend.checks.shared.peerings import active_after
from vpcmend.model.advice import Step
from vpcmend.model.case import Case
from vpcmend.model.change import Change
from vpcmend.model.finding import Severity
from vpcmend.model.muting import IGNORE_TAG
from vpcmend.model.resources import Peering, Side
from vpcmend.model.settings import flag
from vpcmend.model.verdict import Ending, Report

CAUSES = {
    "is not active": "it came too early: the peering was not active yet",
    "does not have permission": "it came from the wrong account: only a side's owner can set its options",
    "different region": "it was made in the wrong Region: a side's options are set in that side's Region",
    "cross-region": "it carried ClassicLink fields, which fail across Regions even when false",
    "DnsHostnamesDisabled": "DNS hostnames are off on one of the VPCs",
}
NOT_CHECKED = (
    "Turning it on moves connections by public host name to the peering, so first see that the routes and security "
    "groups let them through."
)


def their_option(side: Side) -> str:
    """What is known of an unmanaged side's option. AWS doesn't usually show another account's."""
    return "is off" if side.dns_resolution is False else "is not known"


def theirs_to_set(case: Case[Options], peering: Peering, side: Side) -> Report:
    return Report(
        discriminator=side.name,
        severity=Severity.INFO,
        title=f"DNS resolution for {peering.id} is for account {side.place.account} to set",
        detail=f"vpcmend doesn't manage {side}, where the option {their_option(side)}. "
        f"{who_resolves(peering, side)} to public addresses as long as it is off.",
        steps=[
            Step(NOT_CHECKED),
            turn_on(f"If private addresses are wanted, ask account {side.place.account} to run:", peering, side),
            resolve(case.finding_id(side.name), "AWS may not show you that they have, so end this finding yourself:"),
        ],
        evidence={"side": side.name, "vpc": side.vpc},
        as_of=active_after(case),
    )


def failed_attempts(peering: Peering, side: Side, failed: list[Change]) -> Report:
    start = "Set" if peering.state == "active" else "Once the peering is active, set"
    text = f"{start} the DNS option alone, as account {side.place.account} in {side.place.region}:"
    return Report(
        discriminator=f"attempt on {side.name}",
        severity=Severity.LOW,
        title=f"An attempt to turn on DNS resolution for {peering.id} failed",
        detail=f"A call for the {side.name} side by {failed[-1].byline} failed because {_cause(failed[-1])}. "
        f"The option has not been seen on since. {who_resolves(peering, side)} to public addresses while it is off.",
        steps=[turn_on(text, peering, side)],
        calls=failed,
        evidence={"attempted_side": side.name, "error": failed[-1].error},
        as_of=failed[-1].time,
        ends_when_quiet=True,
    )


def ending(case: Case[Options], evidence: Mapping[str, Any]) -> Ending | None:
    if not (peering := case.resource(Peering)):
        return None
    side = peering.side(evidence.get("side") or evidence["attempted_side"])
    if peering.state != "active":
        return Ending(f"The peering is {peering.state}.")
    if call := case.journal.last_write(side.dns_setting, flag(bool(side.dns_resolution))):
        if call.dns_resolution(side):
            return Ending(f"It was turned on by {call.byline}.")
        return Ending(f"It was set to off by {call.byline}, so vpcmend leaves it off.", still_broken=True)
    if side.dns_resolution or case.fix(side.name) or case.journal.dns_was_on(side):
        return Ending("It has been turned on.")
    tag = f"{TAG}=off" if "off" in facts.tag_values(case, peering, side) else IGNORE_TAG
    return Ending(f"The tag {tag} says to leave it off.", still_broken=True)


def _cause(call: Change) -> str:
    error = aws_said(call)
    return next((cause for sign, cause in CAUSES.items() if sign.lower() in error.lower()), error)


def who_resolves(peering: Peering, side: Side) -> str:
    return f"Hosts in {peering.other(side).vpc} resolve the public host names of {side.vpc}"


def turn_on(text: str, peering: Peering, side: Side) -> Step:
    return aws(
        text, side.place, "modify-vpc-peering-connection-options", "--vpc-peering-connection-id", peering.id,
        f"--{side.name}-peering-connection-options", "AllowDnsResolutionFromRemoteVpc=true",
    )  # fmt: skip
