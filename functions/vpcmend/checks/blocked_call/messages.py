"""The wording of `blocked-call`, and how to get past each obstacle without harm to its owner."""

from collections.abc import Mapping, Sequence
from typing import Any

from vpcmend.advice import tool_of
from vpcmend.advice.commands import aws, resolve
from vpcmend.advice.terraform import Terraform
from vpcmend.advice.tool import Argument, Declared
from vpcmend.checks.blocked_call.obstacles import Obstacle, customer_gateway_settings, requester_place
from vpcmend.checks.blocked_call.refusals import Conflict, conflict_of, request_of
from vpcmend.checks.shared.cures import declaration_of, route_step
from vpcmend.checks.shared.ownership import TAKEOVER
from vpcmend.checks.shared.peerings import use_instead
from vpcmend.model.advice import Step, either
from vpcmend.model.case import Case
from vpcmend.model.change import Change, RouteTarget
from vpcmend.model.finding import Severity
from vpcmend.model.frozen import frozen
from vpcmend.model.subject import Kind, prefix_of
from vpcmend.model.text import counted, listed, listed_briefly, plain
from vpcmend.model.verdict import Ending, OtherFinding, Report

_COST_OF_MOVING = {  # by the kinds of the route's present target and of the new one
    ("nat", "igw"): "Hosts without a public address lose the internet, and the others can be reached from it",
    ("igw", "nat"): "Connections from the internet stop, and the NAT gateway's own subnet must not use this table",
}

_PRIVATE_DNS = Argument("PrivateDnsEnabled", "private_dns_enabled")
_MAX_USERS_NAMED = 10


@frozen(kw_only=True)
class Explanation:
    """The part of a report that depends on what is in the way."""

    obstacle: Obstacle | None  # None if the call lacks something instead
    title: str
    detail: str
    steps: Sequence[Step]
    resource: str = ""  # the finding's resource, if that is not the subject
    explained_by: OtherFinding | None = None


def blocked_report(case: Case[Any], request: str, refused: list[Change], explanation: Explanation) -> Report:
    last = refused[-1]
    obstacle = explanation.obstacle
    made_by = obstacle.made_by if obstacle else None
    attempts = case.count(request, refused)
    refusal = f"AWS refused {counted(attempts, last.call + ' call')} ({last.error}), the last by {last.byline}."
    if attempts == 1:
        refusal = f"AWS refused {last.call} ({last.error}), called by {last.byline}."
    sentences = [refusal, explanation.detail]
    if made_by:
        sentences.append(f"What is in the way was made by {made_by.byline}.")
    elif obstacle and obstacle.ids:
        sentences.append("No record shows who made what is in the way.")
    return Report(
        discriminator=request,
        severity=Severity.LOW,
        title=explanation.title,
        detail=" ".join(sentences),
        steps=explanation.steps,
        resource=explanation.resource,
        calls=[made_by, *refused] if made_by else refused,
        evidence={
            "call": last.call,
            "request": request,
            "error": last.error,
            "attempts": attempts,
            "in_the_way": obstacle.ids if obstacle else [],
            "made_by": made_by.actor.principal if made_by else None,
        },
        as_of=last.time,
        ends_when_quiet=True,
        explained_by=explanation.explained_by,
    )


def route_exists(case: Case[Any], call: Change, request: str, route: Obstacle) -> Explanation:
    assert isinstance(call.detail, RouteTarget)
    table = case.subject.key
    destination = call.detail.destination
    wanted = call.detail.target
    target = route.ids[0] if route.ids else ""

    if route.is_blackhole:
        text = f"It is a blackhole, so it carries nothing. Tell its owner, and point it at {wanted}:"
        cures = [[route_step(case, text, "replace", destination, wanted)]]
    else:
        cures = [_steps_to_keep_the_route(case, call, request, destination, target)]
        if target not in ("", "local", wanted):
            text = f"Only if its owner agrees, and takes it out of their own stack, move its traffic to {wanted}."
            cost = _COST_OF_MOVING.get((prefix_of(target), prefix_of(wanted)), f"Connections through {target} break")
            cures.append([route_step(case, f"{text} {cost}:", "replace", destination, wanted)])
    return Explanation(
        obstacle=route,
        title=f"A route to {destination} can't be made in {table}, which already has one",
        detail=f"The call wants {wanted}. The route that is there goes to {target or 'a target that no record shows'}.",
        steps=either(*cures),
        explained_by=OtherFinding("route-target", request.partition(":")[2]),
    )


def _steps_to_keep_the_route(case: Case[Any], call: Change, request: str, destination: str, target: str) -> list[Step]:
    table = case.subject.key
    if target:
        first_step = Step("Keep the route that is there.")
    else:
        first_step = aws("See where it leads:", case.place, "describe-route-tables", "--route-table-ids", table)
    new_route = Declared(type="aws_route", what=f"the new route to {destination} in {table}")
    return [first_step, tool_of(call.actor).drop(new_route), resolve(case.finding_id(request))]


def dns_name_taken(case: Case[Any], call: Change, request: str, holders: Obstacle) -> Explanation:
    identity = call.identity or case.identity
    vpc, service = identity.parts if identity else ("its VPC", "its service")
    tool = tool_of(call.actor)
    endpoint = Declared(
        type="aws_vpc_endpoint", id=call.resource, what=call.resource or f"the new endpoint for {service}"
    )
    turn_dns_off = [tool.set(endpoint, _PRIVATE_DNS, False), tool.run_again()]
    end_finding = resolve(case.finding_id(request))

    if holders.ids:
        detail = f"{listed(holders.ids)} already has that name in the VPC."
        if call.resource:  # The endpoint exists, and the refused call was to turn its private DNS on.
            steps = either([*turn_dns_off, end_finding])
        else:
            share = [Step(f"Use {holders.ids[0]}, which serves the whole VPC."), tool.drop(endpoint), end_finding]
            steps = either(share, turn_dns_off)
    else:
        detail = "No endpoint is known to have that name. A possible cause is a private hosted zone."
        cure = [*turn_dns_off, end_finding]
        if identity:
            listing = ("list-hosted-zones-by-vpc", "--vpc-id", vpc, "--vpc-region", case.place.region)
            cure.insert(0, aws("See the VPC's zones, and who owns each:", case.place, *listing, service="route53"))
        steps = either(cure)
    return Explanation(
        obstacle=holders,
        title=f"An endpoint for {service} in {vpc} can't have its private DNS name",
        detail=detail,
        steps=steps,
        resource=call.resource or vpc,
    )


def gateway_in_use(case: Case[Any], call: Change, request: str, users: Obstacle) -> Explanation:
    if users.ids:
        detail = f"It is still used by {listed_briefly(users.ids, _MAX_USERS_NAMED)}."
    elif users.is_live:
        detail = (
            "No VPN uses it, and it is attached to no VPC. A possible cause is Direct Connect, which vpcmend can't see."
        )
    else:
        detail = "A possible cause is a VPN or an attachment."
    keep = [*_steps_to_keep_the_gateway(case, call), resolve(case.finding_id(request))]
    return Explanation(
        obstacle=users,
        title=f"{case.subject.key} can't be deleted while it is in use",
        detail=detail,
        steps=either(keep, [_step_to_free_the_gateway(users)]),
        explained_by=OtherFinding(TAKEOVER),
    )


def _step_to_free_the_gateway(users: Obstacle) -> Step:
    vpcs = [user for user in users.ids if prefix_of(user) == "vpc"]
    others = [user for user in users.ids if user not in vpcs]
    tasks = []
    if others:
        tasks.append(f"have the owner of {listed_briefly(others, _MAX_USERS_NAMED)} move or retire that")
    if vpcs:
        tasks.append(f"have the owner of {listed(vpcs)} detach the gateway")
    text = f"If the gateway really is to go, first {', and '.join(tasks) or 'move or retire whatever uses it'}."
    if others or not (vpcs or users.is_live):
        text += " A VPN that is deleted loses its outside addresses for good."
    return Step(text)


def _steps_to_keep_the_gateway(case: Case[Any], call: Change) -> list[Step]:
    tool = tool_of(call.actor)
    if case.subject.kind is not Kind.CUSTOMER_GATEWAY or not isinstance(tool, Terraform):
        return [Step(f"To keep the gateway, stop {tool.source} from deleting it.")]
    restore = "If the plan replaces the gateway, restore what it was made with"
    if gateway := customer_gateway_settings(case):
        device_name = plain(gateway.device) or "unset"
        restore += f": ip_address {gateway.address}, bgp_asn {gateway.asn} and device_name {device_name}"
    return [
        Step(
            f"{restore}. If the change is wanted, give the gateway create_before_destroy instead, which moves the VPN "
            "and takes its tunnels down for some minutes."
        ),
        tool.lifecycle(
            declaration_of(case, call.actor),
            "ignore_changes = [bgp_asn, device_name, ip_address]",
            why="Or keep it as it is.",
        ),
        tool.run_again(),
    ]


def peered_the_other_way(case: Case[Any], call: Change, peerings: Obstacle) -> Explanation:
    opposite = peerings.ids[0] if peerings.ids else "another peering"
    return Explanation(
        obstacle=peerings,
        title=f"{call.resource} can't be accepted, since {opposite} already joins those VPCs",
        detail=f"AWS allows one peering between two VPCs, and {opposite} was requested in the other direction.",
        steps=use_instead(case, call.resource, requester_place(case, call.resource), opposite),
    )


def ending(case: Case[Any], evidence: Mapping[str, Any]) -> Ending | None:
    calls = [call for call in case.journal.changes if request_of(call) == evidence["request"]]
    if case.gone or not calls:
        return None
    # Records don't show the order within a second. Prefer a call that worked, and then the kind that was refused.
    last = max(calls, key=lambda call: (call.time, call.ok, call.call == evidence["call"]))
    if last.ok:
        return Ending(f"{last.call} has worked since, for {last.byline}.")
    if conflict_of(last) is Conflict.GATEWAY_ENDPOINT_MISSING:
        return Ending("The VPC has a Gateway endpoint now, so the call can be made again.")
    return Ending("What was in the way is gone, so the call can be made again.")
