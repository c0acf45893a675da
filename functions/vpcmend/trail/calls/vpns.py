"""The calls on VPNs and customer gateways. A pre-shared key is never among the fields that are copied."""

import re
from collections.abc import Iterator
from dataclasses import replace

from vpcmend.model.change import (
    Change,
    NewGateway,
    NewVpn,
    TunnelEdit,
)
from vpcmend.model.resources import TunnelOption
from vpcmend.model.settings import (
    AWS_END,
    CUSTOMER_END,
    INSIDE_RANGE,
    Setting,
    tunnel_option,
)
from vpcmend.model.text import plain
from vpcmend.trail.calls.common import ids_among, named_options
from vpcmend.trail.calls.tags import tags_on_create
from vpcmend.trail.shapes import Node

TUNNEL_OPTIONS = (
    "IKEVersions", "StartupAction", "DPDTimeoutAction", "DPDTimeoutSeconds", "Phase1LifetimeSeconds",
    "Phase2LifetimeSeconds", "Phase1EncryptionAlgorithms", "Phase2EncryptionAlgorithms", "Phase1IntegrityAlgorithms",
    "Phase2IntegrityAlgorithms", "Phase1DHGroupNumbers", "Phase2DHGroupNumbers", "RekeyMarginTimeSeconds",
    "RekeyFuzzPercentage", "ReplayWindowSize", "LogOptions", "EnableTunnelLifecycleControl",
    "Phase1AdditionalKeyExchanges", "Phase2AdditionalKeyExchanges",
)  # fmt: skip
VPN_OPTIONS = (
    "LocalIpv4NetworkCidr", "RemoteIpv4NetworkCidr", "LocalIpv6NetworkCidr", "RemoteIpv6NetworkCidr", "TunnelBandwidth",
)  # fmt: skip


def create_gateway(call: Change, request: Node, response: Node) -> Iterator[Change]:
    created = response["customerGateway"]
    detail = NewGateway(
        address=plain((created["ipAddress"] or request["ipAddress", "publicIp"]).text),
        asn=plain((created["bgpAsnExtended"] or created["bgpAsn"] or request["bgpAsn", "bgpAsnExtended"]).text),
        device=plain((created["deviceName"] or request["deviceName"]).text),
    )
    yield replace(
        call,
        resource=created["customerGatewayId"].id if call.ok else "",
        settings=tags_on_create(request),
        detail=detail,
    )


def create_vpn(call: Change, request: Node, response: Node) -> Iterator[Change]:
    if not call.ok:
        return
    created = response["vpnConnection"]
    device = (created["customerGatewayId"] or request["customerGatewayId"]).id
    gateways = ids_among(
        request["vpnGatewayId"], request["transitGatewayId"], created["vpnGatewayId"], created["transitGatewayId"]
    )
    yield replace(
        call,
        resource=created["vpnConnectionId"].id,
        names=(device, *gateways[:1]),
        settings=tags_on_create(request),
        detail=NewVpn(device, gateways[0] if gateways else "", _requested_tunnels(request)),
    )


def _requested_tunnels(node: Node) -> tuple[TunnelOption, ...]:
    """Returns the tunnel options of a request.

    No logged example shows where they sit, so it searches for the first list that holds an inside range.
    """
    if not isinstance(node.value, dict):
        return ()
    for key, value in node.value.items():
        child = Node(value, key)
        tunnels = [_tunnel_option(item) for item in child]
        if any(tunnel.ranges for tunnel in tunnels):
            # The wrapped style leaves out a tunnel that has no options, but numbers those that it has.
            only_the_second = len(tunnels) == 1 and next(iter(child))["tag"].value == 2
            return (TunnelOption(), *tunnels) if only_the_second else tuple(tunnels)
        if found := _requested_tunnels(child):
            return found
    return ()


def _tunnel_option(item: Node) -> TunnelOption:
    return TunnelOption(
        item["tunnelInsideCidr"].cidr, item["tunnelInsideIpv6Cidr"].cidr, keyed=bool(item["preSharedKey"])
    )


def modify_tunnel(call: Change, request: Node, _: Node) -> Iterator[Change]:
    ranges = " ".join(cidr for tunnel in _requested_tunnels(request) for cidr in tunnel.ranges)
    outside = plain(request["vpnTunnelOutsideIpAddress"].text[:45])
    settings = dict.fromkeys((INSIDE_RANGE, Setting.TUNNEL_RANGE.key(outside)), ranges) if ranges else {}
    call = replace(call, resource=request["vpnConnectionId"].id, settings=settings)
    if not call.ok:  # AWS has not vouched for its values, so any of them could be a misplaced key.
        yield call
        return
    options = request["TunnelOptions"]
    edit = TunnelEdit(
        outside,
        keyed=bool(options["PreSharedKey"] or request["PreSharedKeyStorage"]),
        interrupts=request["SkipTunnelReplacement"].text != "true",
    )
    yield replace(call, settings=_tunnel_options(options, outside) | settings, detail=edit)


def _tunnel_options(options: Node, outside: str) -> dict[str, str | None]:
    """Returns each option as text that is the same whatever the order of a list."""
    settings: dict[str, str | None] = {}
    for parameter in TUNNEL_OPTIONS:
        # The record has a list under its name on the wire, which is singular.
        values = [value.text for _, value in options[parameter, parameter.removesuffix("s")].walk()]
        # No option has a value of a pre-shared key's form, so one that has is not stored.
        values = ["?" if re.fullmatch(r"[\w.]{8,64}", value) else value for value in values]
        if values:
            settings[tunnel_option(parameter, outside)] = plain(" ".join(sorted(values))[:700])
    return settings


def move_vpn(call: Change, request: Node, _: Node) -> Iterator[Change]:
    ends = {CUSTOMER_END: request["customerGatewayId"], AWS_END: request["transitGatewayId"] or request["vpnGatewayId"]}
    settings = {end: gateway.id for end, gateway in ends.items() if gateway}
    yield replace(call, resource=request["vpnConnectionId"].id, names=tuple(settings.values()), settings=settings)


def vpn_options(call: Change, request: Node, _: Node) -> Iterator[Change]:
    yield replace(call, resource=request["vpnConnectionId"].id, settings=named_options(request, *VPN_OPTIONS))
