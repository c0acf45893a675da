"""Routes, route tables, and an endpoint's list of them."""

from typing import Any

from vpcmend.model.routing import PARAMETERS, Parameter, fits
from vpcmend.model.subject import prefix_of
from vpcmend_cli.audit.model import Action, Target
from vpcmend_cli.audit.read.instances import Instance, Values
from vpcmend_cli.audit.read.references import References, Source, Trace

DESTINATIONS = (
    "destination_cidr_block", "destination_ipv6_cidr_block", "destination_prefix_list_id",
    "cidr_block", "ipv6_cidr_block",
)  # fmt: skip
# The prefix of each type's own id, then those of the other targets that it has as attributes.
PREFIXES = {
    "aws_internet_gateway": ("igw",),
    "aws_vpn_gateway": ("vgw",),
    "aws_ec2_transit_gateway": ("tgw",),
    "aws_nat_gateway": ("nat", "eni"),
    "aws_egress_only_internet_gateway": ("eigw",),
    "aws_vpc_peering_connection": ("pcx",),
    "aws_vpc_peering_connection_accepter": ("pcx",),
    "aws_vpc_peering_connection_options": ("pcx",),
    "aws_network_interface": ("eni", "i"),
    "aws_instance": ("i", "eni"),
    "aws_vpc_endpoint": ("vpce", "eni"),
    "aws_ec2_carrier_gateway": ("cagw",),
    "aws_ec2_local_gateway": ("lgw",),
    "aws_ec2_transit_gateway_vpc_attachment": ("tgw-attach", "tgw"),
    "aws_ec2_transit_gateway_vpc_attachment_accepter": ("tgw-attach", "tgw"),
    "aws_ec2_transit_gateway_peering_attachment": ("tgw-attach", "tgw"),
    "aws_ec2_transit_gateway_route_table": ("tgw-rtb", "tgw"),
    "aws_vpn_connection": ("vpn", "tgw", "vgw"),
    "aws_customer_gateway": ("cgw",),
}
ATTRIBUTES = {
    "transit_gateway_id": "tgw",
    "transit_gateway_attachment_id": "tgw-attach",
    "vpn_gateway_id": "vgw",
    "internet_gateway_id": "igw",
    "vpc_peering_connection_id": "pcx",
    "network_interface_id": "eni",
    "primary_network_interface_id": "eni",
}
TABLES = ("aws_route_table", "aws_default_route_table")


def destination(route: Values) -> str:
    for name in DESTINATIONS:
        if route.data.get(name):
            return route.text(name)
    return ""


def standalone_targets(route: Instance, references: References) -> tuple[Target, ...]:
    values, written = route.after, route.block.expressions if route.block else {}
    targets = _known(values, declared=route.block is not None or route.action is not Action.KEEP)
    unknown = [p for p in _unknown(values) if p.terraform in written]
    # A route has one target. More seem set where lookup() or try() reads a map that holds any unknown value.
    if len(unknown) == 1 and not _set(values):
        return _referenced(destination(values), unknown[0], references.trace(route, unknown[0].terraform))
    return targets


def inline_targets(table: Instance, references: References) -> tuple[Target, ...]:
    routes, declared = table.after.blocks("route"), declares_routes(table)
    # With ignore_changes, even a table that declares routes shows the ones that it read back.
    stored = _filled(table.before.items("route")) if table.action is Action.UPDATE else set()
    known = tuple(
        target
        for route in routes
        for target in _known(
            route, declared and table.action is not Action.KEEP and not _filled([route.data]) <= stored
        )
    )
    slots = [(destination(route), p) for route in routes for p in _unknown(route)]
    if not slots or table.block is None:
        return known
    return known + _misplaced(slots, references.mentions(table, table.block.expressions.get("route")))


def _misplaced(slots: list[tuple[str, Parameter]], mentions: list[Trace]) -> tuple[Target, ...]:
    """A plan pools the references of all inline routes. One that no unknown argument can take is in a wrong one."""
    ids = [trace for trace in mentions if any("cidr" not in source.attribute for source in trace.unknowns)]
    if any(trace.opaque for trace in mentions) or len(ids) != len(slots):
        return ()  # A condition or a local is choosing among them.
    free, left = list(slots), []
    for trace in ids:
        prefixes = _prefixes(trace)
        if not prefixes:
            return ()
        taker = next((slot for slot in free if set(prefixes) & set(slot[1].prefixes)), None)
        if taker:
            free.remove(taker)
        else:
            left.append(trace)
    if len({parameter for _, parameter in free}) != 1:
        return ()
    parameter = free[0][1]
    destinations = [place for place, other in slots if other is parameter]
    where = destinations[0] if len(destinations) == 1 else ""
    return tuple(target for trace in left for target in _referenced(where, parameter, trace))


def _known(route: Values, declared: bool) -> tuple[Target, ...]:
    """Only those that don't fit: a large state has a hundred thousand that do."""
    found = []
    for parameter in _set(route):
        if not fits(parameter, value := route.text(parameter.terraform)):
            found.append(Target(destination(route), parameter, value, (prefix_of(value),), declared))
    return tuple(found)


def _set(route: Values) -> list[Parameter]:
    return [parameter for parameter in PARAMETERS if route.data.get(parameter.terraform)]


def _unknown(route: Values) -> list[Parameter]:
    return [parameter for parameter in PARAMETERS if route.is_unknown(parameter.terraform)] if route.unknown else []


def _referenced(where: str, parameter: Parameter, trace: Trace) -> tuple[Target, ...]:
    prefixes = _prefixes(trace)
    return (Target(where, parameter, str(trace.unknowns[0]), prefixes, declared=True),) if prefixes else ()


def _prefixes(trace: Trace) -> tuple[str, ...]:
    """Empty if any source could give an id of unknown kind."""
    if not trace.unknowns or not all(map(_gives, trace.unknowns)):
        return ()
    # A known source counts too, since lookup() hides it behind any unknown value in the same map.
    return tuple(dict.fromkeys(prefix for source in (*trace.unknowns, *trace.sources) for prefix in _gives(source)))


def _gives(source: Source) -> tuple[str, ...]:
    if source.attribute in ATTRIBUTES:
        return (ATTRIBUTES[source.attribute],)
    prefixes = PREFIXES.get(source.instance.type, ())
    return {"": prefixes, "id": prefixes[:1]}.get(source.attribute, ())


def declares_routes(table: Instance) -> bool:
    expression = _expression(table, "route")
    written = bool(expression) and expression != {"constant_value": None} and not table.after.is_unknown("route")
    return written or _sets(table, "route")


def declares_tables(endpoint: Instance, references: References) -> bool:
    match _expression(endpoint, "route_table_ids"):
        case {"constant_value": [_, *_]}:
            return True
    # Modules pass null here when they are given no tables, so a reference counts only if it leads to one.
    sources = references.trace(endpoint, "route_table_ids").sources
    named = any("route_table" in source.instance.type + source.attribute for source in sources)
    return named or (_sets(endpoint, "route_table_ids") and bool(endpoint.after.items("route_table_ids")))


def _expression(instance: Instance, argument: str) -> Any:
    return instance.block.expressions.get(argument) if instance.block else None


def _sets(instance: Instance, argument: str) -> bool:
    """Left undeclared, a computed list is unknown in a create and unchanged in an update. This sees dynamic blocks."""
    after = instance.after.data.get(argument)
    if not isinstance(after, list) or instance.action is Action.KEEP:
        return False
    return instance.action is Action.CREATE or _filled(after) != _filled(instance.before.items(argument))


def _filled(items: list[Any]) -> set[str]:
    """To compare lists in any order, and whether an unset argument is written as null or as empty text."""
    return {str(sorted(pair for pair in item.items() if pair[1]) if isinstance(item, dict) else item) for item in items}
