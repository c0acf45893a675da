"""The wording of the findings, their cures, and why they end."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from vpcmend.advice import commands
from vpcmend.advice.links import peer_again
from vpcmend.checks.route_blackhole import facts
from vpcmend.checks.shared.cures import attach_steps, replace_nat_gateway, reroute_steps, route_step
from vpcmend.model.advice import Step, either
from vpcmend.model.case import Case
from vpcmend.model.change import Change
from vpcmend.model.finding import Severity
from vpcmend.model.hosts import Interface
from vpcmend.model.notice import SharedCause
from vpcmend.model.resources import InternetGateway, Peering, Resource, Route, RouteTable, TransitGateway, VpnGateway
from vpcmend.model.settings import Setting
from vpcmend.model.subject import prefix_of
from vpcmend.model.text import listed, listed_briefly
from vpcmend.model.verdict import Ending, OtherFinding, Report
from vpcmend.network.entries import RoutingEntry
from vpcmend.network.routes import routes_taken

MAX_SUBNETS = 100  # in the evidence
CHANGE_THE_STACK = Step("If a stack manages the route, make the same change there, or its next run will undo this.")
MAKE_THE_TARGET_AGAIN = Step(
    "Make the target again, best by running the stack that owns it, and point the route at the new one."
)
ROUTE_THE_REPLIES = Step(
    "The peer's routes back need the new id too. If its account is watched, their own findings will have the commands."
)
PEER_WITH_AN_UNKNOWN_VPC = Step(
    "No record shows which VPC the peering led to, so there is no command to give. Run the stack that owns the "
    "peering, or ask that range's owner to peer again. Then point the route at the new peering."
)
_REMOVED = {"RejectVpcPeeringConnection": "rejected"}
_DETACHABLE: dict[str, type[Resource]] = {
    "igw": InternetGateway, "vgw": VpnGateway, "tgw": TransitGateway, "pcx": Peering, "eni": Interface,
}  # fmt: skip


def drops_traffic(case: Case[Any], table: RouteTable, route: Route) -> Report:
    subnets = facts.subnets_using(case, table)
    peer = facts.peer_vpc(case, table, route)
    source = f"{listed_briefly(subnets)} in {table.vpc}" if subnets else table.vpc
    destination = f"{peer} at {route.destination}" if peer else route.destination
    report = _report(case, table, route, Severity.HIGH, f"Traffic from {source} to {destination} is dropped.")
    evidence = {
        **report.evidence,
        "subnets": subnets[:MAX_SUBNETS],
        "cut_off": [{"from": table.vpc, "to": peer or route.destination}],
    }
    return replace(report, evidence=evidence, cause=_shared_cause(case, table, route))


def in_unused_table(case: Case[Any], table: RouteTable, route: Route) -> Report:
    return _report(case, table, route, Severity.INFO, "No subnet uses the table.")


def ending(case: Case[Any], evidence: Mapping[str, Any]) -> Ending | None:
    table = case.resource(RouteTable)
    if not table:
        return None
    destination = evidence["destination"]
    route = next((route for route in table.routes if route.destination == destination), None)
    if not route:
        return _ending_of_deleted_route(case, table, destination)
    if route.blackhole and prefix_of(route.target) == "pcx":
        states = {peering.state for peering in case.find(Peering, id=route.target) or ()}
        if states & {"provisioning", "active"}:
            return Ending(f"The route now goes to {route.target}, which is accepted, and works once AWS has set it up.")
    if route.blackhole:
        return Ending(f"The route now goes to {route.target}, and is still a blackhole.", still_broken=True)
    return Ending(f"The route is no longer a blackhole, and goes to {route.target}.")


def _ending_of_deleted_route(case: Case[Any], table: RouteTable, destination: str) -> Ending:
    deleted = "The route was deleted"
    edit = case.journal.last_route_edit(destination)
    if edit and edit.call == "DeleteRoute":
        deleted += f" by {edit.byline}"
    not_repaired = Ending(
        f"{deleted}, not repaired. {table.vpc} still can't reach {destination} by this table.", still_broken=True
    )
    if "/" not in destination:  # a prefix list, whose ranges this check doesn't read
        return not_repaired

    fallbacks = []
    for route in routes_taken(table, destination):
        if not route or route.blackhole:
            return not_repaired
        fallbacks.append(route)
    taken = listed(f"the route to {route.destination}, through {route.target}" for route in fallbacks)
    takes_default_route = any(route.destination.endswith("/0") for route in fallbacks)
    why = f"{deleted}. That traffic now takes {taken}, which may not lead there."
    return Ending(why, still_broken=takes_default_route)


def _report(case: Case[Any], table: RouteTable, route: Route, severity: Severity, effect: str) -> Report:
    removal = facts.removal_of_target(case, table, route)
    give_up = "Only if nothing needs that range any more, delete the route. That brings no traffic back:"
    delete_route = commands.route(give_up, case.place, "delete", table.id, route.destination)
    return Report(
        discriminator=route.destination,
        severity=severity,
        title=f"The route to {route.destination} in {table.id} is a blackhole",
        detail=f"{_what_became_of_target(case, table, route, removal)} {effect}",
        steps=either(*_repairs(case, table, route, removal), [delete_route]),
        calls=[removal] if removal else [],
        evidence={"destination": route.destination, "target": route.target, "vpc": table.vpc},
        as_of=facts.blackhole_since(case, table, route),
        explained_by=OtherFinding("path-lost", Setting.ROUTE.key(route.destination)),
    )


def _what_became_of_target(case: Case[Any], table: RouteTable, route: Route, removal: Change | None) -> str:
    # A route names an instance only while the interface is attached to it, which ends when that is terminated.
    if route.instance:
        return f"Its target is the instance {route.instance}, which still exists but is not running."
    if removal:
        fate = f"detached from {table.vpc}" if facts.is_detach(removal) else _REMOVED.get(removal.call, "deleted")
        return f"Its target, {route.target}, was {fate}: {removal.call} by {removal.byline}."
    return f"Its target, {route.target}, {_state_of_target(case, table, route)}; no record shows who did that."


def _state_of_target(case: Case[Any], table: RouteTable, route: Route) -> str:
    """Says what Describe shows of a target, for which no record is known."""
    kind = prefix_of(route.target)
    if kind in ("nat", "vpce", "eigw"):  # These can't be detached.
        return "has been deleted"
    found = case.find(_DETACHABLE[kind], id=route.target) if kind in _DETACHABLE else None
    if found is None:
        return "is gone or detached"
    if not found:
        return "has been deleted, or is no longer shared with this account" if kind == "tgw" else "has been deleted"
    if kind == "pcx":
        return f"is {found[0].state}"
    return "is attached to no running instance" if kind == "eni" else f"is not attached to {table.vpc}"


def _repairs(case: Case[Any], table: RouteTable, route: Route, removal: Change | None) -> list[list[Step]]:
    """Returns the cures that bring the traffic back, the best first."""
    if route.instance:
        return [[commands.aws("Start the instance:", case.place, "start-instances", "--instance-ids", route.instance)]]
    if successor := facts.successor_peering(case, route):
        text = f"Point the route at {successor.id}, which joins the same two VPCs now:"
        return [[route_step(case, text, "replace", route.destination, successor.id), CHANGE_THE_STACK]]
    if sides := facts.sides_of_lost_peering(case, route):
        entry = RoutingEntry(case.place, table.id, Setting.ROUTE.key(route.destination))
        return [[*peer_again(sides.requester, sides.accepter, [entry]), ROUTE_THE_REPLIES]]
    if new_gateway := replace_nat_gateway(case, table, route):
        return [new_gateway]
    if prefix_of(route.target) == "pcx":
        return [[PEER_WITH_AN_UNKNOWN_VPC]]

    cures = []
    is_unattached = not removal and _is_free_to_attach(case, route.target)
    if (facts.is_detach(removal) or is_unattached) and (attach_again := attach_steps(case, table, route.target)):
        cures.append(attach_again)
    if reroute := reroute_steps(case, table, "replace", route.destination, old_gateway=route.target):
        cures.append([*reroute, CHANGE_THE_STACK])
    return cures or [[MAKE_THE_TARGET_AGAIN]]


def _is_free_to_attach(case: Case[Any], target: str) -> bool:
    """Returns whether Describe shows a gateway that the VPC could attach. Only a transit gateway serves several."""
    kind = prefix_of(target)
    found = case.find(_DETACHABLE[kind], id=target) if kind in ("igw", "vgw", "tgw") else None
    if not found:
        return False
    gateway = found[0]
    if isinstance(gateway, InternetGateway | VpnGateway):
        return not gateway.vpc and gateway.state != "deleted"
    return True


def _shared_cause(case: Case[Any], table: RouteTable, route: Route) -> SharedCause | None:
    """Returns the cause under which this finding and others make one message, or None if it stands alone."""
    # A detach cuts the routes of one VPC, and a delete those of every VPC.
    within_vpc = facts.is_detach(facts.removal_of_target(case, table, route))
    if not facts.shares_its_cause(case, table, route, within_vpc):
        return None
    key = f"{route.target}#{table.vpc}" if within_vpc else route.target
    return SharedCause(key, f"routes to {route.target}, which is {'detached' if within_vpc else 'gone'}")
