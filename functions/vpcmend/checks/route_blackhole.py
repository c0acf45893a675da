"""A route becomes a blackhole when its target goes, and nothing is logged against the route."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from vpcmend.checks._advice import aws
from vpcmend.checks._peerings import WAITING
from vpcmend.model.case import Case, Check
from vpcmend.model.change import Change
from vpcmend.model.finding import Severity
from vpcmend.model.journal import Journal
from vpcmend.model.resources import Peering, Route, RouteTable, Subnet
from vpcmend.model.subject import Kind, Subject
from vpcmend.model.verdict import LookAgain, Report, Verdict, Wake

DETACHES = ("DetachInternetGateway", "DetachVpnGateway", "DeleteTransitGatewayVpcAttachment")
REMOVALS = {
    Kind.GATEWAY: (*DETACHES, "DeleteNatGateway", "DeleteTransitGateway", "DeleteEgressOnlyInternetGateway"),
    Kind.PEERING: ("DeleteVpcPeeringConnection", "RejectVpcPeeringConnection"),
    Kind.ENDPOINT: ("DeleteVpcEndpoints",),
}
TAKES_EFFECT_WITHIN = timedelta(minutes=5)  # a NAT gateway or an attachment takes minutes to go


@dataclass(frozen=True)
class Options:
    after: timedelta = timedelta(minutes=5)


def judge(case: Case[Options]) -> Verdict:
    if case.subject.kind in REMOVALS:
        yield from _wake_its_tables(case)
    elif table := case.resource(RouteTable):
        for route in table.routes:
            if route.blackhole:
                yield from _blackhole(case, table, route)


def _removals(journal: Journal) -> list[Change]:
    return [call for call in journal.changes if call.ok and any(call.call in calls for calls in REMOVALS.values())]


def _wake_its_tables(case: Case[Options]) -> Verdict:
    if any(case.now - call.time < TAKES_EFFECT_WITHIN for call in _removals(case.journal)):
        yield LookAgain(case.now + timedelta(minutes=2))
        for table in case.find(RouteTable, route_state="blackhole") or ():
            if any(route.target == case.subject.key for route in table.routes):
                yield Wake(Subject(case.place, Kind.ROUTE_TABLE, table.id))


def _blackhole(case: Case[Options], table: RouteTable, route: Route) -> Verdict:
    if route.target.startswith("pcx-"):
        peerings = case.find(Peering, id=route.target)
        if peerings is None or (peerings and peerings[0].state in (*WAITING, "active")):
            return
    removals = _removals(case.journal_of(route.target))
    cause = next((c for c in reversed(removals) if c.call not in DETACHES or table.vpc in c.names), None)
    since = _since(case, route, cause)
    if since and case.now < since + case.options.after:
        yield LookAgain(since + case.options.after)
        return

    used = _in_use(case, table)
    flag = (
        "prefix-list-id" if route.destination.startswith("pl-") else "ipv6-" * (":" in route.destination) + "cidr-block"
    )
    yield Report(
        discriminator=route.destination,
        severity=Severity.HIGH if used else Severity.INFO,
        title=f"The route to {route.destination} in {table.id} is a blackhole",
        detail=f"Its target, {route.target}, is gone or detached"
        + (f": {cause.call} by {cause.byline}. " if cause else "; no record shows who did that. ")
        + (f"Traffic from {table.vpc} to that range is dropped." if used else "No subnet uses the table."),
        advice="Point the route at a live target with replace-route or in the stack that owns it, or remove it:"
        + aws(case.place, "delete-route", "--route-table-id", table.id, f"--destination-{flag}", route.destination),
        calls=[cause] if cause else [],
        evidence={"destination": route.destination, "target": route.target, "vpc": table.vpc},
        as_of=since,
    )


def _since(case: Case[Options], route: Route, cause: Change | None) -> datetime | None:
    """None if it was a blackhole before anyone looked, and no record says since when."""
    state = case.states[f"blackhole:{route.destination}"]
    edits = [call for call in case.journal.changes if call.ok and f"route:{route.destination}" in call.settings]
    recorded = max((call.time for call in (*edits, *([cause] if cause else []))), default=None)
    if state.after is None or (cause and recorded and recorded >= state.after):
        return recorded
    return state.since


def _in_use(case: Case[Options], table: RouteTable) -> bool:
    if table.users or not table.main:
        return bool(table.users)
    subnets, tables = case.find(Subnet, vpc=table.vpc), case.find(RouteTable, vpc=table.vpc)
    if subnets is None or tables is None:
        return True
    return bool({subnet.id for subnet in subnets} - {user for other in tables for user in other.users})


CHECK = Check(
    name="route-blackhole",
    judge=judge,
    listens={Kind.ROUTE_TABLE: ("CreateRoute", "ReplaceRoute", "DeleteRoute", "DeleteRouteTable"), **REMOVALS},
    reads=(Peering, Subnet),
    lookback=lambda options: options.after,
    options=Options,
    needs_live_state=True,
)
