"""A healthy network of any size."""

from dataclasses import dataclass
from ipaddress import IPv4Address

from vpcmend_sandbox import Sandbox
from vpcmend_sandbox.people import Person

RESOURCES_A_SITE = 10
FIRST_DEVICE = IPv4Address("198.18.0.1")


@dataclass(frozen=True)
class Site:
    vpc: str
    table: str
    endpoint: str
    device: str
    vpn: str
    peering: str


def build(box: Sandbox, person: Person, resources: int) -> list[Site]:
    """It is older than CloudTrail's history, so it leaves no records."""
    logged, box.cloud.unlogged = box.cloud.unlogged, lambda record: True
    sites = [_site(box, person, number) for number in range(resources // RESOURCES_A_SITE)]
    box.cloud.unlogged = logged
    return sites


def _site(box: Sandbox, person: Person, number: int) -> Site:
    """Two peered VPCs with their main route tables, a subnet and its table, an endpoint, a VPN and its device."""
    vpc, peer = person.vpc("10.0.0.0/16"), person.vpc("10.1.0.0/16")
    table = person.route_table(vpc, person.subnet(vpc))
    peering = person.request_peering(vpc, peer)
    person.accept(peering)
    box.clock.sleep(box.cloud.switches.provisioning.total_seconds())
    for side in ("requester", "accepter"):
        person.set_dns(peering, side, True)
    (peers,) = person.ec2.describe_route_tables(Filters=[{"Name": "vpc-id", "Values": [peer]}])["RouteTables"]
    person.route(table, "10.1.0.0/16", VpcPeeringConnectionId=peering)
    person.route(peers["RouteTableId"], "10.0.0.0/16", VpcPeeringConnectionId=peering)
    device = person.customer_gateway(str(FIRST_DEVICE + number), {"Name": f"site-{number}"})
    vpn = person.vpn(device, person.vpn_gateway())
    box.cloud.set_tunnels(vpn, True, True)
    return Site(vpc, table, person.endpoint(vpc), device, vpn, peering)
