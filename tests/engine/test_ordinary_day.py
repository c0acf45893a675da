"""A day of ordinary work publishes nothing."""

import random

import pytest

from tests.helpers import RANGES, new_vpn

CONFIG = {"checks": {"change-fight": {"failover_actors": ["nat-failover"]}, "peering-dns": {"mode": "notify"}}}


class Day:
    def __init__(self, box, seed):
        self.box, self.random, self.stacks, self.nodes, self.count = box, random.Random(seed), [], {}, 0
        self.ci = box.person("ci", "terraform")
        self.vpc = self.ci.vpc()
        self.subnet = self.ci.subnet(self.vpc)
        self.table = self.ci.route_table(self.vpc, self.subnet)
        self.nats = [self.ci.nat_gateway(self.subnet) for _ in range(2)]
        self.ci.route(self.table, "0.0.0.0/0", NatGatewayId=self.nats[0])

    def create_stack(self):
        self.count += 1
        ci = self.box.person("ci", self.random.choice(["terraform", "cloudformation"]), session=f"build-{self.count}")
        cidr = f"10.{self.count}.0.0/16"
        vpc = ci.vpc(cidr)
        table = ci.route_table(vpc, ci.subnet(vpc, f"10.{self.count}.1.0/24"))
        device = ci.customer_gateway(f"203.0.113.{self.count}", {"Owner": "ci"})
        vpn = new_vpn(self.box, ci, tunnels=RANGES, device=device)
        self.box.cloud.set_tunnels(vpn, True, True)
        peering = ci.request_peering(vpc, self.vpc)
        ci.accept(peering)
        self.box.clock.sleep(3)
        for side in ("requester", "accepter"):
            ci.set_dns(peering, side, True)
        ci.route(table, "10.0.0.0/16", VpcPeeringConnectionId=peering)
        ci.route(self.table, cidr, VpcPeeringConnectionId=peering)
        self.stacks.append((ci, cidr, table, device, vpn, peering, ci.endpoint(vpc, RouteTableIds=[table])))

    def destroy_stack(self):
        if self.stacks:
            ci, cidr, table, device, vpn, peering, endpoint = self.stacks.pop(self.random.randrange(len(self.stacks)))
            ci.ec2.delete_vpc_peering_connection(VpcPeeringConnectionId=peering)
            self.box.skip(seconds=40)
            ci.unroute(table, "10.0.0.0/16")
            ci.unroute(self.table, cidr)
            ci.ec2.delete_vpc_endpoints(VpcEndpointIds=[endpoint])
            ci.ec2.delete_vpn_connection(VpnConnectionId=vpn)
            ci.ec2.delete_customer_gateway(CustomerGatewayId=device)

    def edit_tags(self):
        for ci, _, table, device, *_ in self.stacks:
            ci.tag(device, {"Owner": f"team-{self.random.random()}"})
            self.box.person("finance").tag(table, {"CostCentre": "42"})

    def fail_over(self):
        self.nats.reverse()
        self.box.person("nat-failover").reroute(self.table, "0.0.0.0/0", NatGatewayId=self.nats[0])

    def scale_nodes(self):
        controller = self.box.person("kube-controller")
        for _ in range(3):
            pods = f"100.96.{self.random.randrange(3)}.0/24"
            if self.nodes.pop(pods, None):
                controller.unroute(self.table, pods)
            else:
                interface = controller.ec2.create_network_interface(SubnetId=self.subnet)["NetworkInterface"]
                self.nodes[pods] = interface["NetworkInterfaceId"]
                controller.route(self.table, pods, NetworkInterfaceId=self.nodes[pods])
            self.box.clock.sleep(1)


@pytest.mark.parametrize("seed", [1, 2])
def test_nothing_is_published(world, seed):
    day = Day(world.deploy(CONFIG), seed)
    work = [day.create_stack, day.destroy_stack, day.edit_tags, day.fail_over, day.scale_nodes] * 8
    day.random.shuffle(work)
    for job in work:
        job()
        world.skip(minutes=36)
    assert len(world.cloud.records) > 120
    assert [message.subject for message in world.mail.take()] == []
