"""Finds the targets of routes that may be in the wrong argument, such as a NAT gateway's id in `gateway_id`."""

from typing import Any, NamedTuple

from vpcmend.model.routing import PARAMETERS, Parameter, fits
from vpcmend.model.subject import prefix_of
from vpcmend_cli.audit.kinds import PREFIXES, ResourceKind
from vpcmend_cli.audit.model import PlanAction, RouteTarget
from vpcmend_cli.audit.readers.terraform.functions import provenance_of
from vpcmend_cli.audit.readers.terraform.inline import comparable, first
from vpcmend_cli.audit.readers.terraform.instances import AttributeRef, Attributes, Instance, Provenance
from vpcmend_cli.audit.readers.terraform.references import References
from vpcmend_cli.audit.readers.terraform.types import DESTINATIONS, type_of

BY_ARGUMENT = {parameter.terraform: parameter for parameter in PARAMETERS}
# A resource's attributes can hold other ids than its own: a NAT gateway has that of its network interface.
OTHER_ID_PREFIXES = {
    ResourceKind.NAT_GATEWAY: ("eni",),
    ResourceKind.INTERFACE: ("i",),
    ResourceKind.INSTANCE: ("eni",),
    ResourceKind.ENDPOINT: ("eni",),
    ResourceKind.ATTACHMENT: ("tgw",),
    ResourceKind.ATTACHMENT_ACCEPTER: ("tgw",),
    ResourceKind.TRANSIT_TABLE: ("tgw",),
    ResourceKind.VPN: ("tgw", "vgw"),
}
# A route's expressions mention these for other reasons than as its target.
NEVER_TARGETS = (ResourceKind.VPC, ResourceKind.SUBNET, ResourceKind.TABLE)
PREFIX_BY_ATTRIBUTE = {
    "transit_gateway_id": "tgw",
    "transit_gateway_attachment_id": "tgw-attach",
    "vpn_gateway_id": "vgw",
    "internet_gateway_id": "igw",
    "vpc_peering_connection_id": "pcx",
    "network_interface_id": "eni",
    "primary_network_interface_id": "eni",
}


class _Slot(NamedTuple):
    """An inline route's target argument whose value is unknown until the apply."""

    destination: str
    parameter: Parameter


def destination(route: Attributes) -> str:
    return first(route, DESTINATIONS)


def standalone_targets(route: Instance, references: References) -> tuple[RouteTarget, ...]:
    """Returns the targets to judge of an `aws_route`."""
    values = route.after
    if not route.block:
        # A plan that changes the route has its values from the code. Otherwise they may only be what AWS reported.
        return _misplaced_known_targets(values, declared=route.action is not PlanAction.KEEP)
    expressions = route.block.expressions
    unknown = [parameter for parameter in _unknown_parameters(values) if parameter.terraform in expressions]
    # A route has one target. But several can look unknown, if lookup() or try() reads a map with an unknown value.
    if len(unknown) > 1 and references.has_source(route):
        unknown = [parameter for parameter in unknown if not references.is_null(route, parameter.terraform)]
    if len(unknown) == 1 and not _set_parameters(values):
        return _possible_targets(destination(values), unknown[0], references.trace(route, unknown[0].terraform))
    return _misplaced_known_targets(values, declared=True)


def inline_targets(table: Instance, declares_routes: bool, references: References) -> tuple[RouteTarget, ...]:
    """Returns the targets to judge of the `route` blocks in an `aws_route_table`."""
    routes = table.after.blocks("route")
    # With ignore_changes, even a table that declares routes shows the ones that it read back from AWS.
    prior_routes = comparable(table.before.items("route")) if table.action is PlanAction.UPDATE else set()
    sets_routes = declares_routes and table.action is not PlanAction.KEEP
    targets: list[RouteTarget] = []
    for route in routes:
        is_from_code = sets_routes and not comparable([route.data]).issubset(prior_routes)
        targets += _misplaced_known_targets(route, is_from_code)

    source_routes = references.in_source(table, "route")
    if isinstance(source_routes, list):
        for source_route in source_routes:
            if isinstance(source_route, dict):
                targets += _in_source(source_route)
    elif table.block is not None:
        slots = [_Slot(destination(route), parameter) for route in routes for parameter in _unknown_parameters(route)]
        if slots:
            targets += _misplaced_references(slots, references.mentions(table, table.block.expressions.get("route")))
    return tuple(targets)


def _in_source(route: dict[str, Any]) -> list[RouteTarget]:
    """Returns the targets of an inline route that the source shows to be other resources' attributes."""
    cidr = next((route[name] for name in DESTINATIONS if isinstance(route.get(name), str) and route[name]), "")
    targets: list[RouteTarget] = []
    for parameter in PARAMETERS:
        value = route.get(parameter.terraform)
        if isinstance(value, AttributeRef):
            targets += _possible_targets(cidr, parameter, provenance_of(value))
    return targets


def _misplaced_references(slots: list[_Slot], references: list[Provenance]) -> tuple[RouteTarget, ...]:
    """Returns the references that fit none of the unknown arguments, and so must be in a wrong one.

    A plan lists the references of all inline routes together, without saying which argument has which.
    """
    # References to a CIDR block are destinations, not targets.
    ids = [reference for reference in references if any("cidr" not in part.attribute for part in reference.unknowns)]
    if any(reference.opaque for reference in references) or len(ids) != len(slots):
        return ()  # A condition or a local is choosing among them.
    unfilled = list(slots)
    unmatched = []
    for reference in ids:
        prefixes = set(_possible_prefixes(reference))
        if not prefixes:
            return ()
        if slot := next((slot for slot in unfilled if prefixes.intersection(slot.parameter.prefixes)), None):
            unfilled.remove(slot)
        else:
            unmatched.append(reference)
    # If different arguments are left over, there is no telling which reference is in which.
    if len({slot.parameter for slot in unfilled}) != 1:
        return ()
    parameter = unfilled[0].parameter
    destinations = [slot.destination for slot in slots if slot.parameter is parameter]
    cidr = destinations[0] if len(destinations) == 1 else ""
    return tuple(target for reference in unmatched for target in _possible_targets(cidr, parameter, reference))


def _misplaced_known_targets(route: Attributes, declared: bool) -> tuple[RouteTarget, ...]:
    """Returns the known targets that don't fit their argument. The others are dropped: a state can hold 100,000."""
    found = []
    for parameter in _set_parameters(route):
        if not fits(parameter, value := route.text(parameter.terraform)):
            found.append(RouteTarget(destination(route), parameter, value, (prefix_of(value),), declared))
    return tuple(found)


def _set_parameters(route: Attributes) -> list[Parameter]:
    data = route.data
    return [parameter for name, parameter in BY_ARGUMENT.items() if data.get(name)]


def _unknown_parameters(route: Attributes) -> list[Parameter]:
    return [parameter for parameter in PARAMETERS if route.is_unknown(parameter.terraform)] if route.unknown else []


def _possible_targets(cidr: str, parameter: Parameter, trace: Provenance) -> tuple[RouteTarget, ...]:
    """Returns an unknown target with the kinds of id that it may be. The check decides whether one of them fits."""
    prefixes = _possible_prefixes(trace)
    return (RouteTarget(cidr, parameter, str(trace.unknowns[0]), prefixes, declared=True),) if prefixes else ()


def _possible_prefixes(trace: Provenance) -> tuple[str, ...]:
    """Returns the prefixes that the id may have, or none if any source could give an id of unknown kind."""
    if not trace.unknowns or not all(map(_id_prefixes_of, trace.unknowns)):
        return ()
    # A known source counts too, since lookup() makes it look unknown if its map has any unknown value.
    return tuple(
        dict.fromkeys(prefix for source in (*trace.unknowns, *trace.sources) for prefix in _id_prefixes_of(source))
    )


def _id_prefixes_of(source: AttributeRef) -> tuple[str, ...]:
    """Returns the prefixes of the ids that a reference can give."""
    if source.attribute in PREFIX_BY_ATTRIBUTE:
        return (PREFIX_BY_ATTRIBUTE[source.attribute],)
    kind = type_of(source.instance.type, {}).kind
    if kind not in PREFIXES or kind in NEVER_TARGETS:
        return ()
    if source.attribute == "id":
        return (PREFIXES[kind],)
    if not source.attribute:  # The plan doesn't say which attribute it is.
        return (PREFIXES[kind], *OTHER_ID_PREFIXES.get(kind, ()))
    return ()
