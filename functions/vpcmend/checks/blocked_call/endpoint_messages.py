"""The wording and the cures for an endpoint that can't have its route, or that needs a Gateway endpoint."""

import json
from collections import defaultdict
from typing import Any

from vpcmend.advice import tool_of
from vpcmend.advice.commands import aws, resolve
from vpcmend.advice.tool import Argument, Declared, Tool
from vpcmend.checks.blocked_call.endpoint_obstacles import TakenTables
from vpcmend.checks.blocked_call.messages import Explanation
from vpcmend.checks.blocked_call.obstacles import Obstacle
from vpcmend.checks.blocked_call.refusals import INBOUND_ONLY
from vpcmend.model.advice import Operation, Step, either
from vpcmend.model.case import Case
from vpcmend.model.change import Change
from vpcmend.model.text import listed_briefly

_ROUTE_TABLES = Argument("RouteTableIds", "route_table_ids")
_DNS_OPTIONS = Argument("DnsOptions", "dns_options")
# How each tool says that private DNS is for the VPC's own clients too.
_FOR_ALL_RESOLVERS = {
    "terraform": "dns_options { private_dns_only_for_inbound_resolver_endpoint = false }",
    "opentofu": "dns_options { private_dns_only_for_inbound_resolver_endpoint = false }",
    "cloudformation": f'DnsOptions: {{"{INBOUND_ONLY}": "AllResolvers"}}',
    "pulumi": "dnsOptions: { privateDnsOnlyForInboundResolverEndpoint: false }",
    "aws-cli": f"--dns-options {INBOUND_ONLY}=false",
}


def table_taken(case: Case[Any], call: Change, request: str, taken: TakenTables) -> Explanation:
    vpc, service = _vpc_and_service(case, call)
    tables_by_holder = defaultdict(list)
    for table, holder in taken.holders.items():
        tables_by_holder[holder].append(table)

    sentences = ["A table can have only one route to a service."]
    for holder, tables in tables_by_holder.items():
        if holder:
            sentences.append(f"In {listed_briefly(tables)} that route goes to {holder}.")
        else:
            sentences.append(f"No record shows where it goes in {listed_briefly(tables)}.")
    holders = [holder for holder in tables_by_holder if holder]
    cures = [_leave_the_tables(case, call, request, taken)]
    if all(holder.startswith("vpce-") for holder in tables_by_holder):
        cures.append(_take_the_tables(case, call, tables_by_holder))
    return Explanation(
        obstacle=Obstacle(holders, taken.made_by),
        title=f"An endpoint for {service} in {vpc} can't have its route in {listed_briefly(taken.holders, most=2)}",
        detail=" ".join(sentences),
        steps=either(*cures),
        resource=call.resource or vpc,
    )


def _leave_the_tables(case: Case[Any], call: Change, request: str, taken: TakenTables) -> list[Step]:
    tool = tool_of(call.actor)
    endpoint = _declaration(case, call)
    if all(taken.holders.values()):
        holders = listed_briefly(taken.holders.values())
        steps = [Step(f"Use the route that is there, if the policy or the rules of {holders} allow your traffic.")]
    else:
        tables = ("--route-table-ids", *taken.holders)
        query = "RouteTables[].Routes[?DestinationPrefixListId]"
        steps = [aws("See where that route goes:", case.place, "describe-route-tables", *tables, "--query", query)]

    end_finding = resolve(case.finding_id(request))
    if call.resource:  # The endpoint exists, and the refused call was to add tables to it.
        leave_out = Step(f"In {tool.source}, stop giving {listed_briefly(taken.holders)} to {call.resource}.")
        return [*steps, leave_out, end_finding]
    if taken.free:
        return [*steps, tool.set(endpoint, _ROUTE_TABLES, taken.free), tool.run_again()]
    return [*steps, tool.drop(endpoint), end_finding]


def _take_the_tables(case: Case[Any], call: Change, tables_by_holder: dict[str, list[str]]) -> list[Step]:
    steps = [
        Step(
            "Move the route to your endpoint, but only if the other endpoint's owner agrees and changes their stack "
            "to match. Connections to the service drop, and it may be out of reach until the last step."
        )
    ]
    for holder, tables in tables_by_holder.items():
        remove = ("modify-vpc-endpoint", "--vpc-endpoint-id", holder, "--remove-route-table-ids", *tables)
        steps.append(aws(f"Take {listed_briefly(tables)} from {holder}:", case.place, *remove))
    return [*steps, tool_of(call.actor).run_again()]


def gateway_endpoint_missing(case: Case[Any], call: Change) -> Explanation:
    vpc, service = _vpc_and_service(case, call)
    tool = tool_of(call.actor)
    endpoint = _declaration(case, call)
    for_everyone = [
        Step("Send the VPC's own traffic through the Interface endpoint too, which is billed by the gigabyte."),
        _answer_all_resolvers(tool, endpoint),
        tool.run_again(),
    ]

    text = "Make the Gateway endpoint, which is free. It carries no traffic until you add route tables to it"
    if call.actor.iac or not (call.identity or case.identity):
        add_gateway = [Step(f"{text}. Declare it in {tool.source}."), tool.wait_for(endpoint, "the Gateway endpoint")]
    else:
        create = ("create-vpc-endpoint", "--vpc-id", vpc, "--service-name", service, "--vpc-endpoint-type", "Gateway")
        add_gateway = [aws(f"{text}:", case.place, *create)]
    return Explanation(
        obstacle=None,
        title=f"Private DNS for {service} in {vpc} needs a Gateway endpoint",
        detail=f"{INBOUND_ONLY} is on, as it is by default. Private DNS then serves only queries from outside the VPC, "
        "and AWS requires a Gateway endpoint for the VPC's own traffic. The VPC has none for that service.",
        steps=either(for_everyone, [*add_gateway, tool.run_again()]),
        resource=call.resource or vpc,
    )


def _answer_all_resolvers(tool: Tool, endpoint: Declared) -> Step:
    code = _FOR_ALL_RESOLVERS.get(tool.name)
    if not code:
        return Step(f"{tool.within(endpoint)}, set {INBOUND_ONLY} to false in its DNS options.")
    text = f"{tool.within(endpoint)}, set this, and keep any other DNS options that it has:"
    value = json.dumps({INBOUND_ONLY: "AllResolvers" if tool.name == "cloudformation" else False})
    return tool.edit(text, endpoint, Operation.SET, tool.spell(_DNS_OPTIONS), value, code)


def _vpc_and_service(case: Case[Any], call: Change) -> list[str]:
    identity = call.identity or case.identity
    return identity.parts if identity else ["its VPC", "its service"]


def _declaration(case: Case[Any], call: Change) -> Declared:
    _, service = _vpc_and_service(case, call)
    return Declared(type="aws_vpc_endpoint", id=call.resource, what=call.resource or f"the new endpoint for {service}")
