"""What kind of id an unknown value is, judged by the other places in which it is used.

A spoke takes its transit gateway from a parameter or an import, whose value no template shows. But what an attachment
takes as its transit gateway is one.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from vpcmend.model.routing import Parameter
from vpcmend_cli.audit.estate import Estate
from vpcmend_cli.audit.kinds import Field, ResourceKind
from vpcmend_cli.audit.model import Coexistence, Managed, RouteTarget, UnknownValue, apart

# The prefixes of the ids that a field can hold. The first table is for one kind of resource, and the second for any.
PREFIXES_IN_KIND = {
    (ResourceKind.ATTACHMENT, Field.GATEWAY): ("tgw",),
    (ResourceKind.TRANSIT_TABLE, Field.GATEWAY): ("tgw",),
    (ResourceKind.VPN, Field.GATEWAY): ("vgw", "tgw"),
    (ResourceKind.GATEWAY_ATTACHMENT, Field.PARENT): ("igw", "vgw"),
    (ResourceKind.TRANSIT_ASSOCIATION, Field.PARENT): ("tgw-attach",),
    (ResourceKind.TRANSIT_ASSOCIATION, Field.TARGET): ("tgw-rtb",),
    (ResourceKind.TRANSIT_PROPAGATION, Field.PARENT): ("tgw-rtb",),
    (ResourceKind.TRANSIT_PROPAGATION, Field.ENTRY): ("tgw-attach",),
    (ResourceKind.TRANSIT_ROUTE, Field.PARENT): ("tgw-rtb",),
    (ResourceKind.TRANSIT_ROUTE, Field.TARGET): ("tgw-attach",),
    (ResourceKind.VPN_ROUTE, Field.PARENT): ("vpn",),
    (ResourceKind.ROUTE, Field.PARENT): ("rtb",),
}
PREFIXES_IN_FIELD = {
    Field.TRANSIT_GATEWAY: ("tgw",),
    Field.CUSTOMER_GATEWAY: ("cgw",),
    Field.VPC: ("vpc",),
    Field.PEER_VPC: ("vpc",),
    Field.SUBNET: ("subnet",),
}


class Use(NamedTuple):
    """A resource that takes a value as one kind of id."""

    user: Managed
    prefixes: tuple[str, ...]
    is_a_target: bool = False  # of a route, which may itself be the one with the mistake


def targets_misplaced_by_use(estate: Estate) -> Iterator[tuple[Managed, RouteTarget, Managed]]:
    """Yields each route whose target is used as another kind of id, with that target and a resource that uses it so."""
    targets = [(route, target) for route in estate.changing for target in _targets_of_unknown_kind(route)]
    if not targets:
        return
    uses = _uses(estate)
    fits_all = {value: set.intersection(*(set(use.prefixes) for use in found)) for value, found in uses.items()}
    for route, target in targets:
        if fits_all.get(target.value, set()).intersection(target.parameter.prefixes):
            continue  # Every spoke may import the same gateway, and no choice of those uses can contradict this one.
        relevant = [use for use in uses[target.value] if _applies_to(use.user, route, target)]
        if use := _contradicting_use(route, target.parameter, relevant):
            yield route, replace(target, prefixes=use.prefixes), use.user


def _targets_of_unknown_kind(route: Managed) -> list[RouteTarget]:
    return [target for target in route.targets if not target.prefixes]


def _uses(estate: Estate) -> dict[str, list[Use]]:
    """Returns the uses of each unknown value. Of those that are alike in one file, the first stands for all."""
    found: dict[str, dict[object, Use]] = defaultdict(dict)
    for resource in estate.resources:
        for value, use in _uses_by(resource):
            if isinstance(value, UnknownValue):
                found[value].setdefault((resource.file, resource.condition, use.prefixes, use.is_a_target), use)
    return defaultdict(list, {value: list(uses.values()) for value, uses in found.items()})


def _uses_by(resource: Managed) -> Iterator[tuple[str, Use]]:
    for field, value in resource.new.items():
        if prefixes := PREFIXES_IN_KIND.get((resource.kind, field)) or PREFIXES_IN_FIELD.get(field):
            yield value, Use(resource, prefixes)
    for target in _targets_of_unknown_kind(resource):
        # GatewayId is where every kind of target is put by mistake, so a value there proves nothing. Nor does one
        # that a condition chooses: a parameter may hold either kind, with another to say which.
        if target.parameter.api != "GatewayId" and target.parameter.prefixes and not target.not_when:
            yield target.value, Use(resource, target.parameter.prefixes, is_a_target=True)


def _applies_to(user: Managed, route: Managed, target: RouteTarget) -> bool:
    """Whether the value is the same for both. Under opposite conditions, one parameter can hold different ids."""
    if user.file is route.file and user.condition in target.not_when:
        return False
    return user.coexists_with(route) and not apart(user.place, route.place)


def _contradicting_use(route: Managed, parameter: Parameter, uses: list[Use]) -> Use | None:
    """Returns the use that best shows the value not to fit the parameter, unless the uses disagree on what it is."""
    witnesses = [use for use in uses if not use.is_a_target]
    if not witnesses and parameter.api == "GatewayId":  # Of two other parameters, either could be the wrong one.
        witnesses = uses
    if not witnesses:
        return None
    agreed = set.intersection(*(set(use.prefixes) for use in witnesses))
    if not agreed or not agreed.isdisjoint(parameter.prefixes):
        return None
    return min(witnesses, key=lambda use: (len(use.prefixes), use.user.coexistence(route) is Coexistence.MAYBE))
