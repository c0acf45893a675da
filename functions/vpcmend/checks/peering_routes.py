"""An active peering carries nothing until each side routes to it."""

from dataclasses import dataclass
from datetime import timedelta
from ipaddress import IPv4Network, collapse_addresses

from vpcmend.checks._advice import aws
from vpcmend.checks._peerings import ACCEPT, LIFECYCLE, active_after, own_sides, routes_to
from vpcmend.model.case import Case, Check
from vpcmend.model.finding import Severity
from vpcmend.model.resources import Peering, Route, RouteTable
from vpcmend.model.subject import Kind
from vpcmend.model.text import listed
from vpcmend.model.verdict import LookAgain, Report, Verdict


@dataclass(frozen=True)
class Options:
    after: timedelta = timedelta(hours=1)


def judge(case: Case[Options]) -> Verdict:
    peering = case.resource(Peering)
    if not peering or peering.state != "active":
        return
    state, accepts = case.states["state"], [call for call in case.journal.calls(ACCEPT) if call.ok]
    since = state.since if state.after and not accepts else active_after(case)
    if since and case.now < since + case.options.after:
        yield LookAgain(since + case.options.after)
        return

    for side in own_sides(case, peering):
        routes, peer = routes_to(case, peering, side), peering.other(side)
        if routes is None:
            continue
        missing = _unrouted(peer.cidrs, routes)
        if routes and not missing:
            continue
        if side.place != case.place:  # neither its records nor its sweep reach this subject
            yield LookAgain(case.now + timedelta(hours=1))
        lacks = "routes only part of its peer through" if routes else "has no route to"
        yield Report(
            discriminator=side.name,
            severity=Severity.INFO if routes else Severity.LOW,
            title=f"{side.vpc} {lacks} {peering.id}",
            detail=f"The peering is active, but {side} doesn't send {listed(missing) if missing else 'anything'} "
            f"through it{' in full' * bool(routes)}, so that traffic and its replies don't reach {peer}.",
            advice="If that isn't deliberate, add a route to each table whose subnets need the peer:"
            + aws(
                side.place, "create-route", "--route-table-id", "TABLE", "--destination-cidr-block",
                missing[0] if missing else "RANGE", "--vpc-peering-connection-id", peering.id,
            ),
            calls=accepts,
            evidence={"side": side.name, "vpc": side.vpc, "unrouted": missing},
            as_of=since,
        )  # fmt: skip


def _unrouted(cidrs: tuple[str, ...], routes: list[Route]) -> list[str]:
    if any(route.destination.startswith("pl-") for route in routes):
        return []  # a prefix list may hold them all
    routed = list(collapse_addresses(IPv4Network(r.destination) for r in routes if "." in r.destination))
    return [cidr for cidr in cidrs if not any(IPv4Network(cidr).subnet_of(network) for network in routed)]


CHECK = Check(
    name="peering-routes",
    judge=judge,
    listens={Kind.PEERING: (*LIFECYCLE, "CreateRoute", "ReplaceRoute")},
    reads=(RouteTable,),
    lookback=lambda options: options.after,
    options=Options,
    needs_live_state=True,
)
