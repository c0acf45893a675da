"""The wording of the findings, their cures, and why they end."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from vpcmend.advice import commands
from vpcmend.checks.peering_routes import facts
from vpcmend.model.advice import Step, either
from vpcmend.model.case import Case
from vpcmend.model.finding import Severity
from vpcmend.model.resources import Peering, RouteTable, Side
from vpcmend.model.text import listed, listed_briefly
from vpcmend.model.verdict import Ending, Report

MAX_COMMANDS = 20


def no_route(case: Case[Any], peering: Peering, side: Side, tables: list[RouteTable], unrouted: list[str]) -> Report:
    ranges = listed(unrouted) if unrouted else "anything"
    return Report(
        discriminator=side.name,
        severity=Severity.LOW,
        title=f"{side.vpc} has no route to {peering.id}",
        detail=_detail(peering, side, f"{ranges} through it"),
        steps=_cures(case, peering, side, tables, unrouted),
        calls=facts.accept_calls(case),
        evidence=_evidence(side, unrouted),
        as_of=facts.active_since(case),
    )


def partly_routed(
    case: Case[Any], peering: Peering, side: Side, tables: list[RouteTable], unrouted: list[str]
) -> Report:
    return Report(
        discriminator=side.name,
        severity=Severity.INFO,
        title=f"{side.vpc} routes only part of its peer through {peering.id}",
        detail=_detail(peering, side, f"part of {listed(unrouted)} through it"),
        steps=_cures(case, peering, side, tables, unrouted),
        calls=facts.accept_calls(case),
        evidence=_evidence(side, unrouted),
        as_of=facts.active_since(case),
    )


def ending(case: Case[Any], evidence: Mapping[str, Any]) -> Ending | None:
    peering = case.resource(Peering)
    if not peering:
        return None
    vpc = evidence["vpc"]
    tables = facts.tables_in_use(case, peering.side(evidence["side"])) or []
    if not facts.routes_to(peering, tables):
        return Ending(f"{vpc} had a route to it that was removed, which `path-lost` judges.", still_broken=True)
    return Ending(f"{vpc} now routes all of its peer's ranges to it.")


def _detail(peering: Peering, side: Side, not_sent: str) -> str:
    return (
        f"The peering is active, but {side} doesn't send {not_sent}. "
        f"That traffic, replies included, doesn't reach {peering.other(side)}."
    )


def _evidence(side: Side, unrouted: list[str]) -> dict[str, Any]:
    return {"side": side.name, "vpc": side.vpc, "unrouted": unrouted}


def _cures(
    case: Case[Any], peering: Peering, side: Side, tables: list[RouteTable], unrouted: list[str]
) -> Sequence[Step]:
    resolve = commands.resolve(case.finding_id(side.name), "If it is deliberate, end this finding:")
    route_commands = list(islice(_route_commands(peering, side, tables, unrouted), MAX_COMMANDS + 1))
    if not route_commands:
        why = _routes_in_the_way(peering, tables, unrouted) if unrouted else "AWS doesn't show the peer's ranges"
        return [Step(f"{why}, so decide by hand which part of it should go through {peering.id}."), resolve]

    add_routes = [
        Step("Add the route to each table whose subnets need the peer, here or in the stack that owns the table."),
        *route_commands[:MAX_COMMANDS],
    ]
    if len(route_commands) > MAX_COMMANDS:
        add_routes.append(Step("There are more tables. Their commands have the same form."))
    return either(add_routes, [resolve])


def _routes_in_the_way(peering: Peering, tables: list[RouteTable], unrouted: list[str]) -> str:
    routes = (
        f"to {target} in {table.id}"
        for table in tables
        for cidr in unrouted
        for target in facts.current_targets(table, cidr, peering)
    )
    return f"Other routes already take that range {listed_briefly(dict.fromkeys(routes), 3)}".rstrip()


def _route_commands(peering: Peering, side: Side, tables: list[RouteTable], unrouted: list[str]) -> Iterator[Step]:
    """Yields a command for each table and range, unless a live route is in its way or leads to another peering."""
    for table in tables:
        if not (table.associated_ids or table.main):
            continue
        for cidr in unrouted:
            targets = facts.current_targets(table, cidr, peering)
            if any(route.destination == cidr and route.blackhole for route in table.routes) and len(targets) == 1:
                text = f"The route in {table.id} leads to {targets[0]}, and is a blackhole. Point it at this peering:"
                yield commands.route(text, side.place, "replace", table.id, cidr, "VpcPeeringConnectionId", peering.id)
                continue
            goes_to_another_peering = any(target.startswith("pcx-") for target in targets)
            if goes_to_another_peering or any(route.destination == cidr for route in table.routes):
                continue
            text = (
                "Add it to the main table"
                if table.main
                else f"Add it to the table of {listed(table.associated_ids[:3])}"
            )
            if targets:
                text += f", which now sends that range to {listed(targets)}"
            yield commands.route(f"{text}:", side.place, "create", table.id, cidr, "VpcPeeringConnectionId", peering.id)
