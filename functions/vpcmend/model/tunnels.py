"""Which tunnel of a VPN is which."""

from collections.abc import Collection, Iterator, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from xml.etree import ElementTree

from vpcmend.model.errors import VpcmendError
from vpcmend.model.frozen import frozen
from vpcmend.model.resources import Tunnel, TunnelOption, Vpn


def read_tunnels(xml: str) -> tuple[Tunnel, ...]:
    """Copy the addresses out of a VPN's configuration XML, which also holds its keys."""
    if "<!DOCTYPE" in xml:
        raise VpcmendError("the VPN's configuration XML declares a document type, which AWS's never does")
    try:
        root = ElementTree.fromstring(xml.strip())
    except (ElementTree.ParseError, ValueError):
        raise VpcmendError("the VPN's configuration XML is not well formed") from None
    return tuple(
        Tunnel(
            outside=_address(tunnel, "vpn_gateway/tunnel_outside_address"),
            aws_inside=_address(tunnel, "vpn_gateway/tunnel_inside_address"),
            customer_inside=_address(tunnel, "customer_gateway/tunnel_inside_address"),
            aws_inside_v6=_address(tunnel, "vpn_gateway/tunnel_inside_ipv6_address"),
            customer_inside_v6=_address(tunnel, "customer_gateway/tunnel_inside_ipv6_address"),
            aws_asn=_asn(tunnel, "vpn_gateway"),
            customer_asn=_asn(tunnel, "customer_gateway"),
        )
        for tunnel in root.iterfind("ipsec_tunnel")
    )


def _asn(tunnel: ElementTree.Element, end: str) -> str:
    text = (tunnel.findtext(f"{end}/bgp/asn") or "").strip()
    return text if text.isdecimal() else ""


def _address(tunnel: ElementTree.Element, path: str) -> str:
    text = (tunnel.findtext(f"{path}/ip_address") or "").strip()
    if not text:
        return ""
    try:
        if "ipv6" in path:
            return str(IPv6Address(text))
        if "inside" in path:
            return str(IPv4Address(text))
        return str(ip_address(text))  # an outside address can be of either version
    except ValueError:
        raise VpcmendError(f"the VPN's configuration XML has no IP address at {path}") from None


def within(address: str, cidr: str) -> bool:
    return bool(address and cidr) and ip_address(address) in ip_network(cidr, strict=False)


def inside_range(tunnel: Tunnel) -> TunnelOption:
    """Returns the tunnel's inside ranges, which are always a /30 and a /126."""
    return TunnelOption(
        inside=_block_around(tunnel.aws_inside, 30),
        inside_v6=_block_around(tunnel.aws_inside_v6, 126),
        outside=tunnel.outside,
    )


def _block_around(address: str, prefix_length: int) -> str:
    return str(ip_network(f"{address}/{prefix_length}", strict=False)) if address else ""


def arrange(order: Sequence[TunnelOption], tunnels: Sequence[Tunnel]) -> tuple[Tunnel, Tunnel] | None:
    """Returns the two tunnels in the order of the options, or None if that order can't be told.

    One match is enough, since the other tunnel has only one place left.
    """
    if len(tunnels) != 2:
        return None
    first, second = tunnels
    in_order = any(map(_is_same_tunnel, order, (first, second)))
    swapped = any(map(_is_same_tunnel, order, (second, first)))
    if in_order == swapped:  # nothing matches, or the matches contradict each other
        return None
    return (second, first) if swapped else (first, second)


def _is_same_tunnel(option: TunnelOption, tunnel: Tunnel) -> bool:
    return (
        within(tunnel.aws_inside, option.inside)
        or within(tunnel.aws_inside_v6, option.inside_v6)
        or (option.outside != "" and option.outside == tunnel.outside)
    )


@frozen
class Row:
    """One tunnel of a `TunnelMap`."""

    requested_position: int
    outside_address: str
    inside_cidr: str
    aws_inside_address: str
    customer_inside_address: str
    inside_ipv6_cidr: str
    aws_inside_ipv6_address: str
    customer_inside_ipv6_address: str
    xml_position: int

    def lines(self) -> list[str]:
        ordinal = "first" if self.xml_position == 1 else "second"
        lines = [f"tunnel {self.requested_position}: outside {self.outside_address}, {ordinal} in the XML"]
        for cidr, aws, yours in (
            (self.inside_cidr, self.aws_inside_address, self.customer_inside_address),
            (self.inside_ipv6_cidr, self.aws_inside_ipv6_address, self.customer_inside_ipv6_address),
        ):
            if cidr:
                lines.append(f"  inside {cidr} (AWS {aws}, yours {yours or 'not shown'})")
        return lines


@frozen
class TunnelMap:
    rows: tuple[Row, ...]  # in the requested order
    from_request: bool  # else the order is that of TunnelOptions
    options_reversed: bool

    @property
    def xml_reversed(self) -> bool:
        return self.rows[0].xml_position != 1

    @property
    def text_order_reversed(self) -> bool:
        return self.rows[0].outside_address > self.rows[1].outside_address


def tunnel_map(vpn: Vpn, requested: Sequence[TunnelOption] = ()) -> TunnelMap | None:
    """Works out which of a VPN's tunnels is which. It returns None while AWS shows too little to tell."""
    by_request = arrange(requested, vpn.xml)
    by_options = arrange(vpn.options, vpn.xml)
    order = by_request or by_options
    if order is None:
        return None
    rows = tuple(
        Row(
            requested_position=position,
            outside_address=tunnel.outside,
            inside_cidr=inside_range(tunnel).inside,
            aws_inside_address=tunnel.aws_inside,
            customer_inside_address=tunnel.customer_inside,
            inside_ipv6_cidr=inside_range(tunnel).inside_v6,
            aws_inside_ipv6_address=tunnel.aws_inside_v6,
            customer_inside_ipv6_address=tunnel.customer_inside_v6,
            xml_position=vpn.xml.index(tunnel) + 1,
        )
        for position, tunnel in enumerate(order, 1)
    )
    return TunnelMap(rows, from_request=by_request is not None, options_reversed=by_options not in (None, order))


def spare_inside_ranges(used: Collection[str], v6: bool = False) -> Iterator[str]:
    """Yields unused inside ranges, from a block that holds none of the ranges that AWS reserves."""
    pool, length = ("fd00:0:0:1::/112", 126) if v6 else ("169.254.192.0/18", 30)
    return (cidr for cidr in map(str, ip_network(pool).subnets(new_prefix=length)) if cidr not in used)
