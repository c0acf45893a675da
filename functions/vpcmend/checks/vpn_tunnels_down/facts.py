"""What the journal says about a VPN's tunnels going up and down."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from vpcmend.model.case import Case
from vpcmend.model.change import Change, TunnelEdit
from vpcmend.model.resources import Attachment, Vpn, VpnGateway

MODIFY_CALLS = ("ModifyVpnTunnelOptions", "ModifyVpnConnection", "ModifyVpnConnectionOptions")
SUSPECT_FOR = timedelta(hours=2)  # a tunnel may be seen down this long after the call that took it down


class LostTunnel(NamedTuple):
    """A tunnel that has been up, and is down now."""

    address: str
    down_since: datetime  # when it was first seen down


def has_been_up(case: Case[Any], vpn: Vpn) -> bool:
    """Returns whether either tunnel has ever been seen up."""
    return any(case.journal.tunnel_was_up(address) for address in vpn.up)


def lost_tunnels(case: Case[Any], vpn: Vpn) -> list[LostTunnel]:
    lost = []
    for address, is_up in vpn.up.items():
        if not is_up and case.journal.tunnel_was_up(address):
            lost.append(LostTunnel(address, case.tunnel(address).since))
    return lost


def vpcs_behind(case: Case[Any], vpn: Vpn) -> list[str]:
    """Returns the VPCs that are known to be attached to the VPN's gateway."""
    if vpn.gateway.startswith("vgw-"):
        gateway = case.get(VpnGateway, vpn.gateway)
        return [gateway.vpc] if gateway and gateway.vpc else []
    if not vpn.gateway.startswith("tgw-"):  # such as Cloud WAN's core network
        return []
    attachments = case.find(Attachment, gateway=vpn.gateway) or ()
    attached = {attachment.attached for attachment in attachments if attachment.state in ("available", "modifying")}
    return sorted(resource for resource in attached if resource.startswith("vpc-"))


def is_younger_than(case: Case[Any], age: timedelta) -> bool:
    """Returns whether the VPN was created that recently. One with no create record is taken to be old."""
    creates = case.journal.creates(case.subject.key)
    return bool(creates) and case.now - creates[0].time < age


def modifications_before(case: Case[Any], down: Collection[str], down_since: datetime) -> list[Change]:
    """Returns the calls that changed the VPN, or one of these tunnels, shortly before they were seen down."""
    suspects = []
    for call in case.journal.calls(*MODIFY_CALLS):
        is_for_another_tunnel = isinstance(call.detail, TunnelEdit) and call.detail.outside not in down
        if call.ok and not is_for_another_tunnel and down_since - SUSPECT_FOR <= call.time <= down_since:
            suspects.append(call)
    return suspects
