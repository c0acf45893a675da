"""A route's target was passed in the wrong parameter, or keeps being refused in the right one."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta

from vpcmend.checks._advice import argument
from vpcmend.model.case import Case, Check
from vpcmend.model.change import Change, RouteTarget
from vpcmend.model.finding import Severity
from vpcmend.model.resources import Attachment, RouteTable, TransitGateway
from vpcmend.model.routing import BY_API, fits, parameter_for
from vpcmend.model.subject import Kind
from vpcmend.model.text import counted
from vpcmend.model.verdict import LookAgain, Report, Verdict

Attempt = tuple[Change, RouteTarget]


@dataclass(frozen=True)
class Options:
    failing_after: timedelta = timedelta(minutes=10)


def judge(case: Case[Options]) -> Verdict:
    by_destination: dict[str, list[Attempt]] = defaultdict(list)
    for call in case.journal.changes:
        if isinstance(call.detail, RouteTarget):
            by_destination[call.detail.destination].append((call, call.detail))

    for attempts in by_destination.values():
        corrected = max((call.time for call, route in attempts if call.ok and _fits(route)), default=None)
        outstanding = [(call, route) for call, route in attempts if not corrected or call.time > corrected]
        if wrong := [attempt for attempt in outstanding if not _fits(attempt[1])]:
            yield _wrong_parameter(case, wrong, over=False)
        elif refused := [attempt for attempt in outstanding if _gateway_refused(*attempt)]:
            yield from _still_failing(case, refused)
        elif past := [attempt for attempt in attempts if not _fits(attempt[1])]:
            yield _wrong_parameter(case, past, over=True)


def _fits(route: RouteTarget) -> bool:
    return fits(BY_API[route.parameter], route.target)


def _gateway_refused(call: Change, route: RouteTarget) -> bool:
    # Instances and their interfaces come and go by themselves, as under Kubernetes.
    about_target = not call.error.startswith("InvalidRoute") and call.error.endswith(("NotFound", "IncorrectState"))
    return about_target and route.parameter not in ("InstanceId", "NetworkInterfaceId")


def _wrong_parameter(case: Case[Options], attempts: list[Attempt], over: bool) -> Report:
    call, route = attempts[-1]
    used, right = BY_API[route.parameter], parameter_for(route.target)
    written = argument(call.actor, used.api, used.terraform)
    detail = f"{call.byline} passed {route.target} as {used.api}, which takes {used.noun}. "
    if call.ok:
        detail += "AWS accepted it but reports it under another field, so IaC shows a change on every run."
    else:
        detail += (
            f"AWS answered {call.error}, as if it did not exist. The gateway is not the problem: the parameter is. "
            f"The route is missing after {counted(len(attempts), 'attempt')}."
        )
    if right:
        proper = argument(call.actor, right.api, right.terraform)
        advice = f"Change the argument's name, and keep its value:\n    {written} -> {proper}"
    else:
        advice = f"No route takes {route.target}. Set {written} to the id of {used.noun}, not of its attachment."
    return Report(
        discriminator=route.destination,
        severity=Severity.LOW if call.ok else Severity.MEDIUM,
        title=f"The route to {route.destination} in {case.subject.key} has its target in the wrong parameter",
        detail=detail,
        advice=advice,
        calls=[call for call, _ in attempts],
        evidence=_evidence(attempts) | {"right_parameter": right.api if right else None},
        as_of=call.time,
        over=over,
        lapses=True,
    )


def _still_failing(case: Case[Options], attempts: list[Attempt]) -> Verdict:
    call, route = attempts[-1]
    due = attempts[0][0].time + case.options.failing_after
    if case.now < due:
        yield LookAgain(due)
        return
    table = case.resource(RouteTable)
    if table and any((r.destination, r.target) == (route.destination, route.target) for r in table.routes):
        return
    reason, advice = _reason(case, table, route)
    yield Report(
        discriminator=route.destination,
        severity=Severity.LOW,
        title=f"The route to {route.destination} in {case.subject.key} still can't be made",
        detail=f"AWS refused ({call.error}) a call by {call.byline}. The parameter is right, but {reason}.",
        advice=advice,
        calls=[call for call, _ in attempts],
        evidence=_evidence(attempts),
        as_of=call.time,
        lapses=True,
    )


def _reason(case: Case[Options], table: RouteTable | None, route: RouteTarget) -> tuple[str, str]:
    missing = f"there is no such gateway as {route.target} here", "Check the id, the account and the Region."
    depend = "Make the route depend on the VPC attachment, not only on the gateway, and run it again."
    if route.parameter != "TransitGatewayId":
        return missing
    gateways = case.find(TransitGateway, id=route.target)
    attachments = case.find(Attachment, gateway=route.target)
    if not table or gateways is None or attachments is None:
        return f"{route.target} is pending, not attached to the VPC, or not there", depend
    if not gateways:
        return missing
    if gateways[0].state == "pending":
        return f"{route.target} is still pending", depend
    if not any(a.attached == table.vpc and a.state == "available" for a in attachments):
        return f"{table.vpc} is not attached to {route.target}", f"Attach the VPC first. {depend}"
    return f"{table.vpc} was not yet attached to {route.target}; it is now", depend


def _evidence(attempts: list[Attempt]) -> dict[str, object]:
    call, route = attempts[-1]
    return {
        "destination": route.destination,
        "target": route.target,
        "parameter": route.parameter,
        "attempts": len(attempts),
        "error": call.error or None,
    }


CHECK = Check(
    name="route-target",
    judge=judge,
    listens={Kind.ROUTE_TABLE: ("CreateRoute", "ReplaceRoute", "DeleteRouteTable")},
    reads=(TransitGateway, Attachment),
    lookback=lambda options: options.failing_after,
    options=Options,
)
