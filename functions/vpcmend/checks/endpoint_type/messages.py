"""The wording and the cures of `endpoint-type`."""

from collections.abc import Mapping
from typing import Any

from vpcmend.advice import TOOLS, tool_of
from vpcmend.advice.commands import aws, resolve
from vpcmend.advice.tool import Argument, Declared
from vpcmend.checks.endpoint_type.facts import FAILED
from vpcmend.checks.shared.cures import one_subnet_per_zone
from vpcmend.model.advice import Step
from vpcmend.model.case import Case, NoOptions
from vpcmend.model.change import Change
from vpcmend.model.finding import Severity
from vpcmend.model.resources import Endpoint
from vpcmend.model.subject import Kind
from vpcmend.model.verdict import Ending, Report

TYPE = Argument("VpcEndpointType", "vpc_endpoint_type")
_ROUTE_TABLES = Argument("RouteTableIds", "route_table_ids")
_SUBNETS = Argument("SubnetIds", "subnet_ids")


def type_not_shown(case: Case[NoOptions], endpoint: Endpoint) -> Report:
    creates = case.journal.creates(endpoint.id)
    tool = tool_of(creates[0].actor) if creates and creates[0].actor.iac else TOOLS["terraform"]
    return Report(
        severity=Severity.LOW,
        title=f"AWS reports no type for {endpoint.id}",
        detail=f"The endpoint for {endpoint.service} in {endpoint.vpc} is a Gateway, but AWS's API leaves its type "
        "out. A tool that compares the type recreates it on every apply.",
        steps=[
            Step("If the tool that manages it plans to replace it, upgrade the tool, or have it ignore the type."),
            tool.leave_alone(Declared(type="aws_vpc_endpoint", id=endpoint.id), TYPE),
            resolve(case.finding_id()),
        ],
        calls=creates,
        evidence={"vpc": endpoint.vpc, "service": endpoint.service},
    )


def failed_as_gateway(case: Case[NoOptions], vpc: str, service: str, failed: list[Change], over: bool) -> Report:
    last = failed[-1]
    return Report(
        severity=Severity.LOW,
        title=f"An endpoint for {service} in {vpc} failed, as no type was given",
        detail=f"A create by {last.byline} left the type out, so it defaulted to Gateway, which that service "
        "doesn't offer. The endpoint was not created.",
        steps=_steps_to_make_an_interface(case, last, vpc, service),
        resource=vpc,
        calls=failed,
        evidence={"vpc": vpc, "service": service, "attempts": case.count(FAILED, failed)},
        as_of=last.time,
        over=over,
        ends_when_quiet=True,
    )


def _steps_to_make_an_interface(case: Case[NoOptions], call: Change, vpc: str, service: str) -> list[Step]:
    tool = tool_of(call.actor)
    endpoint = Declared(type="aws_vpc_endpoint", what=f"the endpoint for {service} in {vpc}")
    if subnets := one_subnet_per_zone(case, vpc):
        set_subnets = tool.set(endpoint, _SUBNETS, subnets)
    else:
        text = f"Set {tool.spell(_SUBNETS)} to one of these subnets for each zone:"
        listing = ("describe-subnets", "--filters", f"Name=vpc-id,Values={vpc}")
        set_subnets = aws(text, case.place, *listing, "--query", "Subnets[].[AvailabilityZone,SubnetId]")
    edits = [tool.set(endpoint, TYPE, "Interface"), tool.also_unset(endpoint, _ROUTE_TABLES)]
    return [*edits, set_subnets, tool.run_again()]


def ending(case: Case[NoOptions], evidence: Mapping[str, Any]) -> Ending | None:
    if case.subject.kind is Kind.ENDPOINT:
        return None if case.gone else Ending("AWS reports its type now.")
    creates = [create for create in case.journal.changes if create.ok]
    if not creates:
        return None
    return Ending(f"{creates[-1].resource} was created for that service by {creates[-1].byline}.")
