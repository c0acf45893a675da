"""Repair advice that several checks share: AWS CLI commands, and references to resources in a stack's code."""

import json
from typing import Any, NamedTuple

from vpcmend.advice import tool_of
from vpcmend.advice.commands import Variable, aws, line, lookup, route, with_retry
from vpcmend.advice.links import DEFAULT_ROUTE, new_nat_gateway, public_subnet
from vpcmend.advice.tool import Declared
from vpcmend.checks.shared.view import topology_of
from vpcmend.model.advice import Step
from vpcmend.model.case import Case
from vpcmend.model.change import Actor, Change
from vpcmend.model.names import NOUNS
from vpcmend.model.owners import route_id
from vpcmend.model.resources import NatGateway, Route, RouteTable, Subnet, TransitGateway
from vpcmend.model.routing import parameter_for
from vpcmend.model.settings import Setting
from vpcmend.model.subject import Kind, prefix_of
from vpcmend.network.entries import RoutingEntry

TERRAFORM_TYPES = {
    Kind.CUSTOMER_GATEWAY: "aws_customer_gateway",
    Kind.VPN: "aws_vpn_connection",
    Kind.PEERING: "aws_vpc_peering_connection",
    Kind.ROUTE_TABLE: "aws_route_table",
    Kind.ENDPOINT: "aws_vpc_endpoint",
    Kind.ATTACHMENT: "aws_ec2_transit_gateway_vpc_attachment",
}
GATEWAY = Variable("GATEWAY")
SUBNET = Variable("SUBNET")


class _Listing(NamedTuple):
    """How the AWS CLI lists the gateways of one kind that a VPC can use."""

    type: str  # as the reply names it
    call: str
    filter_option: str
    vpc_filter: str
    state_filters: tuple[str, ...] = ()


_LISTINGS_BY_ID_PREFIX = {
    "nat": _Listing("NatGateway", "describe-nat-gateways", "--filter", "vpc-id", ("Name=state,Values=available",)),
    "igw": _Listing("InternetGateway", "describe-internet-gateways", "--filters", "attachment.vpc-id"),
    "vgw": _Listing(
        "VpnGateway",
        "describe-vpn-gateways",
        "--filters",
        "attachment.vpc-id",
        ("Name=attachment.state,Values=attached",),
    ),
}
_MAX_SUBNETS_IN_QUERY = 20  # It keeps the command readable. The step after it shows a NAT gateway's subnet anyway.


def aws_said(call: Change) -> str:
    """Returns a failed call's error. A record may have the code and no message."""
    return f"AWS said {call.error}: {call.message.rstrip('.')}" if call.message else f"AWS said {call.error}"


def declaration_of(
    case: Case[Any], actor: Actor, terraform_type: str = "", resource_id: str = "", label: str = ""
) -> Declared:
    """Returns where a stack's code declares the subject, or something in it. `label` is what a message calls that.

    It has a Terraform address or a logical id if the resource is known to be managed with the actor's tool.
    """
    terraform_type = terraform_type or TERRAFORM_TYPES[case.subject.kind]
    resource_id = resource_id or case.subject.key
    candidates = [owner for owner in case.owners if owner.id == resource_id]
    owner = tool_of(actor).owner_among(candidates, terraform_type)
    return Declared(
        type=terraform_type,
        id=resource_id,
        what=label,
        place=case.place,
        address=owner.address if owner else "",
        stack=owner.stack if owner else "",
    )


def route_declaration(case: Case[Any], actor: Actor, destination: str) -> Declared:
    """Returns the declaration of one route in the subject's table."""
    table = case.subject.key
    return declaration_of(
        case, actor, "aws_route", route_id(table, destination), f"the route to {destination} in {table}"
    )


def one_subnet_per_zone(case: Case[Any], vpc: str, preferred: tuple[str, ...] = ()) -> list[str]:
    """Returns one subnet in each of the VPC's zones. Attachments and interface endpoints allow no more."""
    subnets = case.find(Subnet, vpc=vpc) or []
    chosen = {subnet.zone: subnet.id for subnet in subnets}
    chosen.update({subnet.zone: subnet.id for subnet in subnets if subnet.id in preferred})
    return sorted(chosen.values())


def attach_steps(case: Case[Any], table: RouteTable, gateway: str) -> list[Step]:
    """Returns the steps that attach an internet, virtual private or transit gateway to the table's VPC.

    There is no step for any other target.
    """
    text = f"Attach {gateway} to {table.vpc}"
    vpc = ("--vpc-id", table.vpc)
    match prefix_of(gateway):
        case "igw":
            return [aws(f"{text}:", case.place, "attach-internet-gateway", "--internet-gateway-id", gateway, *vpc)]
        case "vgw":
            return [aws(f"{text}:", case.place, "attach-vpn-gateway", "--vpn-gateway-id", gateway, *vpc)]
        case "tgw":
            subnets = one_subnet_per_zone(case, table.vpc, preferred=table.associated_ids)
            steps = []
            if not subnets:
                steps, subnets = [_look_up_subnet(case, table.vpc)], [SUBNET]
            text += f". {_table_of_a_new_attachment(case, gateway)}:"
            call = ("create-transit-gateway-vpc-attachment", "--transit-gateway-id", gateway)
            return [*steps, aws(text, case.place, *call, *vpc, "--subnet-ids", *subnets)]
    return []


def _look_up_subnet(case: Case[Any], vpc: str) -> Step:
    text = (
        f"Find a subnet of {vpc}, or make one if it has none. The attachment serves only that subnet's zone, so "
        "add one in each other zone later:"
    )
    listing = ("describe-subnets", "--filters", f"Name=vpc-id,Values={vpc}")
    return lookup(text, SUBNET, case.place, *listing, query="Subnets[0].SubnetId")


def _table_of_a_new_attachment(case: Case[Any], gateway_id: str) -> str:
    gateway = case.get(TransitGateway, gateway_id)
    if not gateway:
        return "The attachment joins the gateway's default route table, if it has one, which may not suit the VPC"
    if gateway.default_table:
        return f"The attachment joins {gateway.default_table}, so go on only if the VPC should have that table"
    return "The gateway has no default route table, so its owner must then associate the attachment with one"


def route_step(case: Case[Any], text: str, verb: str, destination: str, target: str, retry: bool = False) -> Step:
    """Returns the step that creates or replaces a route in the subject's table. With `retry`, the command retries."""
    parameter = parameter_for(target)
    parameter_name = parameter.api if parameter else "GatewayId"  # as for the target "local"
    step = route(text, case.place, verb, case.subject.key, destination, parameter_name, target)
    return with_retry(step) if retry else step


def reroute_steps(case: Case[Any], table: RouteTable, verb: str, destination: str, old_gateway: str) -> list[Step]:
    """Returns the steps that find another gateway of the old one's kind in the table's VPC, and route to it."""
    parameter = parameter_for(old_gateway)
    listing = _LISTINGS_BY_ID_PREFIX.get(prefix_of(old_gateway))
    if not parameter or not listing:
        return []
    is_nat = listing.type == "NatGateway"
    if is_nat and (nat := _suitable_nat_gateway(case, table, destination, other_than=old_gateway)):
        kind = "public" if nat.public else "private"
        text = f"Point the route at {nat.id}, which is available and {kind}:"
        return [route(text, case.place, verb, table.id, destination, parameter.api, nat.id)]

    is_internet_gateway = listing.type == "InternetGateway"
    text = f"Find another {NOUNS[prefix_of(old_gateway)]} of {table.vpc}"
    text += ":" if is_internet_gateway else ". If it has none, the steps after this one fail, so make one first:"
    filters = (f"Name={listing.vpc_filter},Values={table.vpc}", *listing.state_filters)
    query = _nat_gateway_query(table, destination) if is_nat else f"{listing.type}s[0].{listing.type}Id"

    steps = [lookup(text, GATEWAY, case.place, listing.call, listing.filter_option, *filters, query=query)]
    if is_internet_gateway:
        steps.append(_internet_gateway_if_none(case, table.vpc))
    if is_nat:  # A VPC can have several, and not all of them will do.
        warning = "Go on only if its own subnet doesn't use this table and, for the internet, it is public:"
        columns = "NatGateways[].[NatGatewayId,ConnectivityType,SubnetId]"
        steps.append(aws(warning, case.place, listing.call, "--nat-gateway-ids", GATEWAY, "--query", columns))
    steps.append(route("Point the route at it:", case.place, verb, table.id, destination, parameter.api, GATEWAY))
    return steps


def _internet_gateway_if_none(case: Case[Any], vpc: str) -> Step:
    create = lookup("", GATEWAY, case.place, "create-internet-gateway", query="InternetGateway.InternetGatewayId")
    attach = aws("", case.place, "attach-internet-gateway", "--internet-gateway-id", GATEWAY, "--vpc-id", vpc)
    command = f"if [ {line(GATEWAY)} = None ]; then {create.command} && {attach.command}; fi"
    return Step("If it has none, make one and attach it:", command, account=case.place.account)


def replace_nat_gateway(case: Case[Any], table: RouteTable, lost: Route) -> list[Step]:
    """Returns the steps that make a NAT gateway for a default route, if Describe shows none that suits it."""
    if prefix_of(lost.target) != "nat" or lost.destination != DEFAULT_ROUTE:
        return []
    is_known = case.find(NatGateway, vpc=table.vpc) is not None
    if not is_known or _suitable_nat_gateway(case, table, lost.destination, other_than=lost.target):
        return []
    subnet = public_subnet(topology_of(case), case.place, table)
    entry = RoutingEntry(case.place, table.id, Setting.ROUTE.key(lost.destination))
    return new_nat_gateway(case.place, lost.target, subnet, [entry]) if subnet else []


def _suitable_nat_gateway(case: Case[Any], table: RouteTable, destination: str, other_than: str) -> NatGateway | None:
    """Returns a NAT gateway that Describe shows to suit the route, if there is one."""
    for nat in case.find(NatGateway, vpc=table.vpc) or ():
        goes_far_enough = nat.public or not destination.endswith("/0")
        if nat.id != other_than and nat.state == "available" and goes_far_enough and not _may_use(case, nat, table):
            return nat
    return None


def _may_use(case: Case[Any], nat: NatGateway, table: RouteTable) -> bool:
    """Returns whether the NAT gateway's own subnet may use the table, which would send its traffic back to it."""
    if nat.subnet in table.associated_ids:
        return True
    if not table.main or not nat.subnet:
        return False
    return not any(nat.subnet in other.associated_ids for other in case.find(RouteTable, vpc=table.vpc) or ())


def _nat_gateway_query(table: RouteTable, destination: str) -> str:
    """Returns the JMESPath query for a NAT gateway that suits the route, or for any if none does."""
    conditions = ["ConnectivityType=='public'"] if destination.endswith("/0") else []
    if table.associated_ids:  # A NAT gateway whose own subnet uses the table would send the traffic back to itself.
        conditions.append(f"!contains(`{json.dumps(table.associated_ids[:_MAX_SUBNETS_IN_QUERY])}`, SubnetId)")
    if not conditions:
        return "NatGateways[0].NatGatewayId"
    return f"(NatGateways[?{' && '.join(conditions)}] || NatGateways)[0].NatGatewayId"
