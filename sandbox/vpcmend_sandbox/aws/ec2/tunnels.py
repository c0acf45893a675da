"""A VPN's tunnels: their options, and the configuration XML that lists them."""

from dataclasses import dataclass
from datetime import datetime
from ipaddress import IPv4Address, IPv4Network, IPv6Network, ip_network
from re import fullmatch
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..errors import AwsError
from ..wire import Json
from .customer_gateways import CustomerGateway
from .world import World

_RANGES = {"TunnelInsideCidr": ("169.254.0.0/16", 30), "TunnelInsideIpv6Cidr": ("fd00::/8", 126)}
_RESERVED = {*(f"169.254.{third}.0/30" for third in range(6)), "169.254.169.252/30"}
# The request and the reply spell these differently.
_REPLY_NAMES = {
    "DPDTimeoutSeconds": "DpdTimeoutSeconds",
    "DPDTimeoutAction": "DpdTimeoutAction",
    "IKEVersions": "IkeVersions",
}


@dataclass
class Tunnel:
    outside: IPv4Address
    options: Json
    changed: datetime
    up: bool = False

    def set_up(self, up: bool, now: datetime) -> None:
        if up != self.up:
            self.up, self.changed = up, now


def checked(options: Json) -> Json:
    """Requested options under the names that a reply uses."""
    for name, (within, length) in _RANGES.items():
        if name in options and not _is_inside_range(options[name], within, length):
            raise AwsError("InvalidParameterValue", f"{name} must be an unreserved /{length} in {within}")
    if "PreSharedKey" in options and not fullmatch(r"[A-Za-z1-9._][A-Za-z0-9._]{7,63}", options["PreSharedKey"]):
        raise AwsError("InvalidParameterValue", "A pre-shared key is 8 to 64 letters, digits, periods or underscores")
    return {_REPLY_NAMES.get(name, name): value for name, value in options.items()}


def _is_inside_range(text: str, within: str, length: int) -> bool:
    try:
        network = ip_network(text)
    except ValueError:
        return False
    return network.prefixlen == length and network[0] in ip_network(within) and text not in _RESERVED


def check_distinct(first: Json, second: Json) -> None:
    for name in _RANGES:
        if name in first and first[name] == second.get(name):
            raise AwsError("InvalidParameterValue", f"The two tunnels cannot have the same {name}")


def new_pair(world: World, requested: list[Json], ipv6: bool) -> tuple[Tunnel, Tunnel]:
    if len(requested) > 2:
        raise AwsError("InvalidParameterValue", "A VPN connection has two tunnels")
    first, second = (checked(options) for options in [*requested, {}, {}][:2])
    check_distinct(first, second)
    outside = world.next_outside or (_outside_address(world), _outside_address(world))
    world.next_outside = None
    now = world.clock.now()
    return (
        Tunnel(outside[0], _defaults(world, ipv6) | first, now),
        Tunnel(outside[1], _defaults(world, ipv6) | second, now),
    )


def _outside_address(world: World) -> IPv4Address:
    # First octets of one and two digits, as AWS has, make the order as text differ from the numeric one.
    return IPv4Address(world.random.choice((3, 18, 34, 52)) << 24 | world.random.getrandbits(24))


def _defaults(world: World, ipv6: bool) -> Json:
    number = next(world.tunnel_numbers)
    options = {
        "TunnelInsideCidr": f"{IPv4Address('169.254.176.0') + number % 4096 * 4}/30",
        "PreSharedKey": f"generated_{world.random.getrandbits(88):022x}",
    }
    if ipv6:
        options["TunnelInsideIpv6Cidr"] = f"{IPv6Network('fdff:1::/64')[4 + number * 4]}/126"
    return options


def configuration(
    head: Json, vpn_id: str, gateway: CustomerGateway, tunnels: list[Tunnel], *, keys: bool, bgp: bool
) -> str:
    root = Element("vpn_connection", id=vpn_id)
    _fill(root, head)
    for tunnel in tunnels:
        # AWS takes the first host of an inside range and the customer the second.
        customer = _end(tunnel, gateway.address, 2, gateway.asn if bgp else None)
        amazon = _end(tunnel, str(tunnel.outside), 1, 64512 if bgp else None)
        ike = {"mode": "main", "pre_shared_key": tunnel.options["PreSharedKey"] if keys else "REDACTED"}
        content = {"customer_gateway": customer, "vpn_gateway": amazon, "ike": ike, "ipsec": {"protocol": "esp"}}
        _fill(SubElement(root, "ipsec_tunnel"), content)
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode")


def _end(tunnel: Tunnel, outside: str, host: int, asn: int | None) -> Json:
    inside = IPv4Network(tunnel.options["TunnelInsideCidr"])
    end: Json = {
        "tunnel_outside_address": {"ip_address": outside},
        "tunnel_inside_address": {"ip_address": inside[host], "network_mask": inside.netmask, "network_cidr": 30},
    }
    if "TunnelInsideIpv6Cidr" in tunnel.options:
        address = IPv6Network(tunnel.options["TunnelInsideIpv6Cidr"])[host]
        end["tunnel_inside_ipv6_address"] = {"ip_address": address, "prefix_length": 126}
    if asn:
        end["bgp"] = {"asn": asn, "hold_time": 30}
    return end


def _fill(parent: Element, content: Json) -> None:
    for name, value in content.items():
        if isinstance(value, dict):
            _fill(SubElement(parent, name), value)
        elif value is not None:
            SubElement(parent, name).text = str(value)
