"""A VPN's tunnels and options. Of the configuration XML, only addresses are copied."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from ipaddress import ip_address, ip_network

from vpcmend.advice.tool import Argument
from vpcmend.model.errors import VpcmendError
from vpcmend.model.resources import Tunnel, TunnelOption
from vpcmend.model.tunnels import read_tunnels
from vpcmend_cli.audit.model import INSIDE_ARGUMENTS, NEVER_CHOSEN_BY_AWS, PlanAction, inside, option_name
from vpcmend_cli.audit.readers.terraform.instances import Instance
from vpcmend_cli.audit.readers.terraform.references import References
from vpcmend_cli.sources.files import InputError

OPTION = re.compile(
    r"tunnel[12]_(?!.*address|bgp_).*|static_routes_only|enable_acceleration|.*_network_cidr|outside_ip_address_type"
    r"|tunnel_(inside_ip_version|bandwidth)"
)


def ranges(vpn: Instance) -> tuple[TunnelOption, ...]:
    return tuple(
        TunnelOption(_cidr(vpn, f"tunnel{n}_inside_cidr"), _cidr(vpn, f"tunnel{n}_inside_ipv6_cidr")) for n in (1, 2)
    )


def listed_tunnels(vpn: Instance, declared: tuple[TunnelOption, ...], notes: list[str]) -> tuple[Tunnel, ...]:
    """Returns the tunnels in the configuration XML, or none where they aren't needed.

    The XML is slow to parse, and adds only the IPv6 addresses and, for the map of a swap, its own order.
    """
    [first, second] = declared
    address = _canonical_address(vpn, "tunnel1_vgw_inside_address", _address, "an IP address")
    if not first.inside_v6 and not second.inside_v6 and inside(address, first.inside):
        return ()
    xml = vpn.before.data.get("customer_gateway_configuration")
    try:
        return read_tunnels(xml) if isinstance(xml, str) and xml.lstrip().startswith("<") else ()
    except VpcmendError as error:
        notes.append(f"{vpn.address}: {error}, so its IPv6 inside addresses were not checked")
        return ()


def tunnels(vpn: Instance, xml: tuple[Tunnel, ...]) -> tuple[Tunnel, ...]:
    """Returns the tunnels as the provider numbered them. It has no IPv6 inside addresses, which come from the XML."""
    found = []
    for n in (1, 2):
        outside, aws, customer = (
            _canonical_address(vpn, f"tunnel{n}_{name}", _address, "an IP address")
            for name in ("address", "vgw_inside_address", "cgw_inside_address")
        )
        same = [tunnel for tunnel in xml if outside and tunnel.outside == outside]
        listed = same[0] if len(same) == 1 else Tunnel(outside)
        if ":" in aws + customer:
            found.append(replace(listed, aws_inside_v6=aws, customer_inside_v6=customer))
        else:
            found.append(replace(listed, aws_inside=aws, customer_inside=customer))
    return tuple(found)


@lru_cache(maxsize=4096)  # Parsing is slow, and sites reuse the same few inside ranges and addresses.
def _range(text: str) -> str:
    return str(ip_network(text, strict=False))


@lru_cache(maxsize=4096)
def _address(text: str) -> str:
    return str(ip_address(text))


def _cidr(vpn: Instance, name: str) -> str:
    return _canonical_address(vpn, name, _range, "a CIDR range")


def _canonical_address(vpn: Instance, name: str, parse: Callable[[str], str], kind: str) -> str:
    """Returns an address or a range in canonical form, and raises if it is malformed."""
    text = vpn.before.text(name)
    if not text:
        return ""
    try:
        canonical = parse(text)
    except ValueError:
        raise InputError(f"{name} of {vpn.address} is not {kind}") from None
    if name in vpn.before.sensitive:
        vpn.before.hidden.add(canonical)
    return canonical


def inside_ranges(vpn: Instance) -> dict[Argument, str]:
    return {argument: cidr for argument in INSIDE_ARGUMENTS if (cidr := vpn.after.text(argument.terraform))}


def options(vpn: Instance, references: References) -> dict[str, int]:
    """Returns a hash of each option that a create asks for, or that the VPN has. An unknown value equals no other."""
    values = vpn.current
    found = {option_name(n): hash(str(value).lower()) for n, value in values.data.items() if value and _is_option(n)}
    for name in filter(_is_option, vpn.block.expressions if vpn.block else ()):
        if values.is_unknown(name) and not references.is_null(vpn, name):
            found[option_name(name)] = hash((vpn, name))
    return found


def changed_options(vpn: Instance) -> dict[str, tuple[int, ...]]:
    """Returns each option that an update changes, with the tunnels that AWS takes down for it."""
    if vpn.action is not PlanAction.UPDATE:
        return {}
    changed: dict[str, tuple[int, ...]] = {}
    for name, before in sorted(vpn.before.data.items()):
        # The provider stores an option that is not set as null, 0, false or empty, and sends nothing for any of them.
        differs = (before or None) != (vpn.after.data.get(name) or None)
        if _is_option(name) and (differs or vpn.after.is_unknown(name)):
            tunnel = re.match(r"tunnel([12])_", name)
            changed[name] = (int(tunnel[1]),) if tunnel else (1, 2)
    return changed


def asked(vpn: Instance, has: Mapping[str, int], references: References) -> frozenset[str]:
    """Returns those of the VPN's options that its create is known to have been given."""
    written = (name for name in (vpn.block.expressions if vpn.block else ()) if references.declares(vpn, name))
    return frozenset(has.keys() & {*NEVER_CHOSEN_BY_AWS, *map(option_name, written)})


@cache
def _is_option(name: str) -> bool:
    return bool(OPTION.fullmatch(name))
