"""The demo's incidents. Each makes real API calls, and yields what was done."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from vpcmend_sandbox.hub import Hub
from vpcmend_sandbox.people import Person
from vpcmend_sandbox.sandbox import Sandbox

Story = Iterator[str]


@dataclass(frozen=True)
class Incident:
    headline: str
    play: Callable[[Sandbox], Story]
    config: Mapping[str, Any] = field(default_factory=dict)  # that vpcmend is deployed with


def tunnel_order(box: Sandbox) -> Story:
    network = box.person("network-deploy", "old terraform")
    device = network.customer_gateway("198.51.100.7")
    gateway = network.vpn_gateway()
    box.cloud.next_outside_addresses("52.20.1.9", "34.200.7.4")
    ranges = ("169.254.10.0/30", "169.254.11.0/30")
    vpn = network.vpn(device, gateway, [{"TunnelInsideCidr": cidr} for cidr in ranges], {"Name": "branch-office"})
    yield f"An old Terraform provider creates {vpn}, with tunnel 1 on {ranges[0]} and tunnel 2 on {ranges[1]}."
    box.run(seconds=1)


def takeover(box: Sandbox) -> Story:
    network = box.person("network-deploy", "terraform")
    payments = box.person("payments-deploy", "terraform")
    first = network.customer_gateway(tags={"Name": "hq-router", "Owner": "network"})
    yield f"The network stack creates a customer gateway, and gets {first}. Its tags: {network.tags(first)}."
    box.run(minutes=2)
    second = payments.customer_gateway()
    payments.tag(second, {"Name": "payments-vpn", "Owner": "payments"})
    yield f"The payments stack creates one for the same address, and gets {second}. Its tags: {network.tags(second)}."
    box.run(seconds=1)


def peering_dns(box: Sandbox) -> Story:
    ours = box.person("network-deploy", "terraform")
    theirs = box.person("data-admin", "console", account="222222222222")
    peering = ours.request_peering(ours.vpc("10.10.0.0/16"), theirs.vpc("10.20.0.0/16"), theirs, {"Name": "to-data"})
    yield f"Terraform requests {peering} to another account. {_describe_dns(ours, peering)}"
    box.run(minutes=2)
    theirs.accept(peering)
    yield "Two minutes later that account accepts it. No record of that reaches ours."
    box.run(seconds=10)
    yield f"Ten seconds later. {_describe_dns(ours, peering)}"


def _describe_dns(person: Person, peering: str) -> str:
    option = {True: "on", False: "off", None: "not shown"}[person.dns(peering, "requester")]
    return f"DNS resolution on our side, read from EC2: {option}."


def route_target(box: Sandbox) -> Story:
    network = box.person("network-deploy", "terraform")
    vpc = network.vpc()
    gateway = network.transit_gateway()
    network.attach(gateway, vpc, network.subnet(vpc))
    table = network.route_table(vpc)
    for _ in range(5):
        error = network.refused(
            "create_route", RouteTableId=table, DestinationCidrBlock="10.0.0.0/8", GatewayId=gateway
        )
        box.run(seconds=2)
    yield f"Terraform tries five times to route {table} to {gateway}, which exists, as gateway_id. AWS says: {error}"
    yield "The message goes out at the first attempt, and the retries send no more."


def endpoint_loop(box: Sandbox) -> Story:
    app = box.person("app-deploy", "terraform")
    vpc = app.vpc()
    endpoint = app.endpoint(vpc)
    yield f"An apply creates the S3 endpoint {endpoint}."
    for _ in range(2):
        box.skip(minutes=20)
        app.ec2.delete_vpc_endpoints(VpcEndpointIds=[endpoint])
        box.run(seconds=2)
        old = endpoint
        endpoint = app.endpoint(vpc)
        yield f"The next apply deletes {old}, and creates {endpoint} with the same request."
    box.run(seconds=1)


def route_fight(box: Sandbox) -> Story:
    network = box.person("network-deploy", "terraform")
    app = box.person("app-deploy", "cloudformation")
    vpc = network.vpc()
    table = network.route_table(vpc)
    internet = network.internet_gateway(vpc)
    nat = network.nat_gateway(network.subnet(vpc))
    network.route(table, "0.0.0.0/0", NatGatewayId=nat)
    yield f"The network stack sends the default route of {table} to {nat}."
    for _ in range(3):
        box.skip(minutes=2)
        app.reroute(table, "0.0.0.0/0", GatewayId=internet)
        box.skip(minutes=2)
        network.reroute(table, "0.0.0.0/0", NatGatewayId=nat)
    yield f"Three times, the app stack points it at {internet} and the network stack puts it back."
    box.run(seconds=1)


def lost_path(box: Sandbox) -> Story:
    hub = Hub(box.person("network-deploy", "terraform"))
    web = hub.spoke("web")
    data = hub.spoke("data")
    yield f"Two VPCs, {web.vpc} and {data.vpc}, reach each other through {hub.gateway}."
    box.skip(minutes=6)  # A path counts once it has worked in a network that has settled.
    box.person("network-admin", "console").ec2.disable_transit_gateway_route_table_propagation(**hub.link(data))
    yield "Someone tidies its route table in the console, and disables the second one's propagation. AWS says: OK."
    box.run(minutes=6)
    yield "Five minutes pass, in case this is a teardown or a migration."


DEV_AND_PROD_APART = {
    "segments": {"dev": {"tags": {"Environment": "dev"}}, "prod": {"tags": {"Environment": "prod"}}},
    "checks": {"path-opened": {"forbid": [{"from": "dev", "to": "prod"}]}},
}


def dev_opened_to_prod(box: Sandbox) -> Story:
    hub = Hub(box.person("network-deploy", "terraform"))
    dev = hub.spoke("dev-tools", segment="dev", tags={"Environment": "dev"})
    prod = hub.spoke("prod-db", segment="prod", tags={"Environment": "prod"})
    yield f"{hub.gateway} keeps dev ({dev.vpc}) and prod ({prod.vpc}) in separate route tables."
    yield 'vpcmend.toml has a rule under [[checks.path-opened.forbid]]: from = "dev", to = "prod".'
    box.skip(minutes=6)
    box.mail.take()  # It says that the rule can be judged, now that its VPCs are there.
    admin = box.person("network-admin", "console")
    admin.ec2.enable_transit_gateway_route_table_propagation(**hub.link(prod, hub.segment("dev")))
    admin.ec2.enable_transit_gateway_route_table_propagation(**hub.link(dev, hub.segment("prod")))
    yield "To copy some test data, someone has each VPC propagate to the other's table. Nothing fails."
    box.run(minutes=6)
    yield "Five minutes pass, and nobody takes it back."


INCIDENTS = {
    "tunnel-order": Incident("A VPN's tunnels come back in the other order", tunnel_order),
    "takeover": Incident("A create returns another team's customer gateway", takeover),
    "peering-dns": Incident("A peering's DNS can't be set until the other side accepts", peering_dns),
    "route-target": Incident("AWS says that a gateway which exists does not", route_target),
    "endpoint-loop": Incident("An endpoint is recreated on every apply", endpoint_loop),
    "route-fight": Incident("Two stacks undo each other's route", route_fight),
    "lost-path": Incident("A VPC is cut off, and everything still shows as available", lost_path),
    "dev-to-prod": Incident("Dev is opened to prod", dev_opened_to_prod, DEV_AND_PROD_APART),
}
