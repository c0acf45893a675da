"""A peering's age, its owners' wishes, and its VPCs' DNS attributes."""

from datetime import datetime, timedelta
from typing import NamedTuple

from vpcmend.checks.shared.peerings import WAITING, active_after
from vpcmend.model import hosts, resources
from vpcmend.model.case import Case
from vpcmend.model.change import NewPeering
from vpcmend.model.config import Mode
from vpcmend.model.frozen import frozen
from vpcmend.model.resources import Peering, Resource, Side, Vpc, VpcDns
from vpcmend.model.settings import STATE, Setting

MODIFY = "ModifyVpcPeeringConnectionOptions"
TAG = "vpcmend:dns"
DESCRIBE_LAG = timedelta(minutes=5)
READS: tuple[type[Resource], ...] = (
    Vpc, VpcDns, Peering, resources.Subnet, resources.RouteTable, resources.PrefixList, resources.NatGateway,
    hosts.PublicInterface, hosts.SecurityGroup, hosts.NetworkAcl,
    # To see where else the peer sends a side's range:
    resources.Attachment, resources.VpcAttachment, resources.TransitTable, resources.Vpn, resources.VpnGateway,
)  # fmt: skip


@frozen
class Options:
    automatic_for: timedelta = timedelta(hours=24)
    require_routes: bool = False
    failed_attempt_after: timedelta = timedelta(minutes=10)
    allow_exposed_hosts: bool = False


class AttributeOff(NamedTuple):
    side: Side
    name: str
    cli_option: str  # that turns it on


def set_by_someone(case: Case[Options], side: Side) -> bool:
    return any(call.ok and call.dns_resolution(side) is not None for call in case.journal.calls(MODIFY))


def was_seen_waiting(case: Case[Options]) -> bool:
    """Whether it was not yet active when vpcmend began to watch. Nobody can have set its options before that."""
    times = [
        call.time
        for call in case.journal.creates(case.subject.key)
        if isinstance(call.detail, NewPeering) and call.detail.state != "active"
    ]
    times += [time for time, state in case.journal.seen(STATE) if state in WAITING]
    return any(case.watching_since and time >= case.watching_since for time in times)


def new_until(case: Case[Options]) -> datetime:
    """When the time for fixing it unasked ends. A peering that was active before vpcmend watched has no such time."""
    began = active_after(case)
    if began and case.watching_since and began >= case.watching_since:
        return began + case.options.automatic_for
    return case.now


def tag_values(case: Case[Options], peering: Peering, side: Side) -> set[str]:
    """The values of the tag that governs this side: on its VPC, and on the peering as its account sees it."""
    tagged = [case.get(Vpc, side.vpc, side.place), seen_from(case, peering, side)]
    if side.place.account == case.place.account:
        tagged.append(peering)
    return {resource.tags.get(TAG, "").lower() for resource in tagged if resource}


def is_wanted(case: Case[Options], peering: Peering, side: Side) -> bool:
    """Whether vpcmend means to turn the option on: the peering is new, or its owner has asked with the tag."""
    return case.now < new_until(case) or "on" in tag_values(case, peering, side)


def has_consent(case: Case[Options], peering: Peering, side: Side) -> bool:
    """Whether the owner accepts that the peer's connections to exposed hosts move to the peering."""
    by_option = case.options.allow_exposed_hosts and case.now < new_until(case)
    return by_option or "on" in tag_values(case, peering, side)


def may_fix(case: Case[Options], side: Side) -> bool:
    return case.scope.mode(case.config.checks[case.check], side.place.account) is Mode.FIX


def off_tag_may_lag_until(case: Case[Options]) -> datetime:
    """When Describe is sure to show an opt-out tag whose record has arrived. Without such a record, this is now."""
    last = case.journal.last_writes(Setting.TAG.key(TAG))
    return next((call.time + DESCRIBE_LAG for call in last if (call.tags[TAG] or "").lower() == "off"), case.now)


def seen_from(case: Case[Options], peering: Peering, side: Side) -> Peering | None:
    """The peering as the side's own account and Region show it. Its tags, and perhaps its options, show only there."""
    if side.place == case.place or not case.scope.manages(side.place.account):
        return peering
    return case.get(Peering, peering.id, side.place)


def dns_option(peering: Peering | None, side: Side) -> bool | None:
    """Whether the side's option is on in that view of the peering. None if the view doesn't show it yet."""
    if not peering or peering.state != "active":
        return None
    return peering.side(side.name).dns_resolution


def attributes_off(case: Case[Options], peering: Peering) -> list[AttributeOff]:
    """The DNS attributes that are off on the VPCs in managed accounts."""
    off = []
    for side in peering.sides:
        dns = case.get(VpcDns, side.vpc, side.place) if case.scope.manages(side.place.account) else None
        if dns and not dns.hostnames:
            off.append(AttributeOff(side, "enableDnsHostnames", "--enable-dns-hostnames"))
        if dns and not dns.support:
            off.append(AttributeOff(side, "enableDnsSupport", "--enable-dns-support"))
    return off
