"""Each way to cut a spoke off, or to open a path, gives one finding and one mail, and its commands put that right."""

import json
import re

import pytest

from tests.cures.desk import cures
from tests.helpers import OTHER, association_of, found, one, peer, settle, vpcs_of
from vpcmend.model.advice import Step
from vpcmend.model.codec import decode
from vpcmend_sandbox.aws import ACCOUNT
from vpcmend_sandbox.hub import Hub

CHECK = "path-lost"
QUIET_DNS = {"peering-dns": {"mode": "off"}}


class Network:
    """Three spokes. The first is the one to be cut off, and is in another account than the hub."""

    def __init__(self, world, vpcmend):
        self.box, self.vpcmend = world.deploy({"scope": {"accounts": [OTHER]}}), vpcmend
        self.hub = Hub(world.person("network", "terraform"))
        self.spoke = self.hub.spoke("web", world.person("app", "terraform", account=OTHER))
        self.others = [self.hub.spoke(name) for name in ("data", "tools")]
        self.admin, self.local = (world.person("admin", "console", account=a) for a in (ACCOUNT, OTHER))
        self.block = {"TransitGatewayRouteTableId": self.hub.table, "DestinationCidrBlock": self.spoke.cidr}
        self.ends = self.spoke.subnet, self.others[0].vpc
        settle(world)

    def verdict(self):
        return json.loads(self.vpcmend("path", *self.ends, "--role", "reader", "--format", "json").out)["verdict"]

    def follow(self, cure, call, removes=(), **more):
        assert self.verdict() == "blocked"
        self.box.run(minutes=7)
        (finding,), (mail,) = [f for f in self.box.findings() if f.status == "open"], self.box.mail.take()
        assert (finding.check, finding.severity, finding.evidence["affected"]) == (CHECK, "high", [self.spoke.vpc])
        (record,) = (r for r in self.box.cloud.records if r["eventID"] == finding.actors[0].event_id)
        assert record["eventName"] == call and "role/admin" in mail.body
        cure.follow(removes=removes if cure.option == 1 else (), **more)
        assert self.verdict() == ("reachable" if cure.option == 1 else "blocked")


@pytest.fixture
def network(world, vpcmend):
    return Network(world, vpcmend)


def first_option(*cases):
    """The second option of each finding is `vpcmend resolve`, which one test follows for them all."""

    def decorate(test):
        return pytest.mark.cures(*cases, options=2)(pytest.mark.parametrize("option", [1])(test))

    return decorate


@cures("path-lost: associate-transit-gateway-route-table", options=2)
def test_a_disassociated_spoke(network, cure):
    network.admin.ec2.disassociate_transit_gateway_route_table(**network.hub.link(network.spoke))
    network.follow(cure, "DisassociateTransitGatewayRouteTable")


@first_option("path-lost: enable-transit-gateway-route-table-propagation")
def test_a_disabled_propagation(network, cure):
    network.admin.ec2.disable_transit_gateway_route_table_propagation(**network.hub.link(network.spoke))
    network.follow(cure, "DisableTransitGatewayRouteTablePropagation")


@first_option("path-lost: create-route --route-table-id")
def test_a_deleted_route(network, cure):
    network.local.unroute(network.spoke.table, Hub.ROUTED)
    network.follow(cure, "DeleteRoute")


@first_option("path-lost: replace-route --route-table-id")
def test_a_route_to_the_internet(network, cure):
    network.local.reroute(network.spoke.table, Hub.ROUTED, GatewayId=network.local.internet_gateway(network.spoke.vpc))
    network.follow(cure, "ReplaceRoute")


@first_option("path-lost: delete-route --route-table-id")
def test_a_narrower_route_to_the_internet(network, cure):
    network.local.route(network.spoke.table, "10.2.0.0/15", GatewayId=network.local.internet_gateway(network.spoke.vpc))
    network.follow(cure, "CreateRoute", removes=["DeleteRoute"])


@first_option("path-lost: delete-transit-gateway-route ")
def test_a_blackhole_in_the_hub(network, cure):
    network.admin.ec2.create_transit_gateway_route(**network.block, Blackhole=True)
    network.follow(cure, "CreateTransitGatewayRoute", removes=["DeleteTransitGatewayRoute"])


@first_option("path-lost: -transit-gateway-route --transit")
@pytest.mark.parametrize("call", ["Delete", "Replace"])
def test_a_static_route_in_the_hub(network, cure, call):
    ec2 = network.hub.owner.ec2
    ec2.create_transit_gateway_route(**network.block, TransitGatewayAttachmentId=network.spoke.attachment)
    ec2.disable_transit_gateway_route_table_propagation(**network.hub.link(network.spoke))
    settle(network.box)
    getattr(network.admin.ec2, f"{call.lower()}_transit_gateway_route")(
        **network.block, **{"Blackhole": True} if call == "Replace" else {}
    )
    network.follow(cure, f"{call}TransitGatewayRoute")


@first_option("path-lost: disassociate-transit-gateway-route-table")
def test_a_move_to_an_empty_table(network, cure):
    ec2, hub = network.admin.ec2, network.hub
    ec2.disassociate_transit_gateway_route_table(**hub.link(network.spoke))
    ec2.associate_transit_gateway_route_table(**hub.link(network.spoke, hub.segment("empty")))
    network.follow(cure, "AssociateTransitGatewayRouteTable", removes=["DisassociateTransitGatewayRouteTable"])


@first_option("path-lost: create-transit-gateway-vpc-attachment")
@pytest.mark.parametrize("segment", ["", "prod"], ids=["in the default table", "in another"])
def test_a_deleted_attachment(network, cure, segment):
    """The gateway puts a new attachment in its default table."""
    for spoke in network.hub.spokes if segment else ():
        network.hub.move(spoke, segment)
    settle(network.box)
    network.local.ec2.delete_transit_gateway_vpc_attachment(TransitGatewayAttachmentId=network.spoke.attachment)
    removes = ["DisassociateTransitGatewayRouteTable"] if segment else []
    network.follow(cure, "DeleteTransitGatewayVpcAttachment", removes=removes)


@first_option("path-lost: Give the new attachment what")
def test_a_deleted_peering_of_two_gateways(world, cure):
    owner = world.deploy().person("network")
    east, west = Hub(owner), Hub(owner, first_spoke=30)
    east.spoke("east"), west.spoke("west")
    link, _ = east.peer(west)
    settle(world)
    world.person("admin").ec2.delete_transit_gateway_peering_attachment(TransitGatewayAttachmentId=link)
    settle(world)
    finding = one(world, CHECK)
    assert "No record" not in finding.detail and "associate-transit" not in finding.advice

    def peer_again():
        for hub, other in ((east, west), (west, east)):
            block = {"TransitGatewayRouteTableId": hub.table, "DestinationCidrBlock": other.spokes[0].cidr}
            owner.ec2.delete_transit_gateway_route(**block)
        east.peer(west)

    cure.follow(by_hand={"again, in place of": peer_again}, removes=["DeleteTransitGatewayRoute"])


@first_option("path-lost: replace-route-table-association")
def test_a_subnet_that_is_moved(network, cure):
    local, spoke = network.local, network.spoke
    empty = local.route_table(spoke.vpc)
    local.ec2.replace_route_table_association(AssociationId=association_of(local, spoke.subnet), RouteTableId=empty)
    network.follow(cure, "ReplaceRouteTableAssociation")


@first_option("path-lost: associate-route-table")
def test_a_subnet_that_falls_back_to_the_main_table(network, cure):
    network.local.ec2.disassociate_route_table(AssociationId=association_of(network.local, network.spoke.subnet))
    network.follow(cure, "DisassociateRouteTable")


@first_option("path-lost: create-route-table")
def test_a_deleted_table(network, cure):
    network.local.ec2.disassociate_route_table(AssociationId=association_of(network.local, network.spoke.subnet))
    network.local.ec2.delete_route_table(RouteTableId=network.spoke.table)
    network.follow(cure, "DeleteRouteTable")


@first_option("path-lost: modify-transit-gateway-vpc-attachment")
def test_a_zone_that_is_taken_out_of_an_attachment(network, cure):
    spoke, modify = network.spoke, network.local.ec2.modify_transit_gateway_vpc_attachment
    second = spoke.owner.subnet(spoke.vpc, "10.1.2.0/24", "b")
    modify(TransitGatewayAttachmentId=spoke.attachment, AddSubnetIds=[second])
    network.box.run(minutes=7)
    modify(TransitGatewayAttachmentId=spoke.attachment, RemoveSubnetIds=[spoke.subnet])
    network.box.run(minutes=2)
    network.follow(cure, "ModifyTransitGatewayVpcAttachment")


@first_option("path-lost: modify-managed-prefix-list")
def test_a_range_that_leaves_a_prefix_list(network, cure):
    spoke, entries = network.spoke, [{"Cidr": "10.2.0.0/15"}, {"Cidr": "172.16.0.0/12"}]
    made = spoke.owner.ec2.create_managed_prefix_list(
        PrefixListName="corp", Entries=entries, MaxEntries=5, AddressFamily="IPv4"
    )
    prefix_list = made["PrefixList"]["PrefixListId"]
    network.box.run(minutes=1)
    spoke.owner.ec2.create_route(
        RouteTableId=spoke.table, DestinationPrefixListId=prefix_list, TransitGatewayId=network.hub.gateway
    )
    spoke.owner.unroute(spoke.table, Hub.ROUTED)
    settle(network.box)
    network.local.ec2.modify_managed_prefix_list(PrefixListId=prefix_list, CurrentVersion=1, RemoveEntries=entries[:1])
    network.box.run(minutes=1)  # A later edit by someone else is not to blame.
    spoke.owner.ec2.modify_managed_prefix_list(
        PrefixListId=prefix_list, CurrentVersion=2, AddEntries=[{"Cidr": "192.168.0.0/16"}]
    )
    network.follow(cure, "ModifyManagedPrefixList")


def confirmed(world, vpcmend):
    """The problem that the last mail's own command finds."""
    (line,) = re.findall(r"Confirm it.*\n +vpcmend (.*)", world.mail.take()[-1].body)
    return json.loads(vpcmend(*line.split(), "--format", "json").out)["cause"]["problem"]


class Office:
    """A VPC with a static VPN."""

    RANGE = "192.168.0.0/16"

    def __init__(self, world, propagates=False):
        self.owner = owner = world.deploy().person("network")
        vpc, gateway = owner.vpc(), owner.vpn_gateway()
        owner.ec2.attach_vpn_gateway(VpcId=vpc, VpnGatewayId=gateway)
        self.vpn = owner.vpn(owner.customer_gateway(), gateway, StaticRoutesOnly=True)
        world.run(minutes=10)
        world.cloud.set_tunnels(self.vpn, True, True)
        owner.ec2.create_vpn_connection_route(VpnConnectionId=self.vpn, DestinationCidrBlock=self.RANGE)
        table = owner.route_table(vpc, owner.subnet(vpc))
        if propagates:
            owner.ec2.enable_vgw_route_propagation(RouteTableId=table, GatewayId=gateway)
        else:
            owner.route(table, self.RANGE, GatewayId=gateway)
        settle(world)


@first_option("path-lost: create-vpn-connection-route")
def test_a_vpns_static_route(world, cure):
    office = Office(world)
    office.owner.ec2.delete_vpn_connection_route(VpnConnectionId=office.vpn, DestinationCidrBlock=office.RANGE)
    settle(world)
    cure.follow()


@cures("path-lost: create-vpn-connection --type", options=2)
@pytest.mark.parametrize(("propagates", "severity"), [(False, "high"), (True, "medium")])
def test_a_deleted_vpn(world, cure, propagates, severity):
    office = Office(world, propagates)
    world.person("admin").ec2.delete_vpn_connection(VpnConnectionId=office.vpn)
    settle(world)
    finding = one(world, CHECK)
    assert (finding.severity, finding.actors[0].principal.rpartition("/")[2]) == (severity, "admin")
    assert ("takes out any Direct Connect routes too" in finding.advice) == propagates

    def set_up_the_router():
        world.run(minutes=10)
        vpns = office.owner.ec2.describe_vpn_connections()["VpnConnections"]
        world.cloud.set_tunnels(next(v["VpnConnectionId"] for v in vpns if v["State"] == "available"), True, True)
        world.skip(hours=1)  # No record says that a tunnel is up.

    if cure.option == 1:
        cure.follow(by_hand={"onto the router": set_up_the_router}, then=["replacement"])
    else:
        cure.follow(removes=() if propagates else ["DeleteRoute"])


@first_option("path-lost: straight to an internet gateway")
def test_a_private_host_that_is_routed_to_the_internet_gateway(world, cure, vpcmend):
    owner = world.deploy().person("network")
    vpc = owner.vpc()
    private, public = owner.subnet(vpc), owner.subnet(vpc, "10.0.9.0/24")
    gateway, table = owner.internet_gateway(vpc), owner.route_table(vpc, private)
    owner.route(owner.route_table(vpc, public), "0.0.0.0/0", GatewayId=gateway)
    owner.route(table, "0.0.0.0/0", NatGatewayId=owner.public_nat_gateway(public)[0])
    owner.instance(private, "10.0.1.10")
    settle(world)
    world.person("admin").reroute(table, "0.0.0.0/0", GatewayId=gateway)
    settle(world)
    assert one(world, CHECK).severity == "high" and confirmed(world, vpcmend) == "no-public-address"
    cure.follow()


class Peered:
    def __init__(self, world):
        self.box, self.owner = world.deploy({"checks": QUIET_DNS}), world.person("network", "terraform")
        self.peering = peer(self.owner)
        self.vpcs = vpcs_of(self.owner, self.peering)
        world.run(seconds=5)
        self.routes, self.subnets = [], []
        for vpc, own, other in zip(self.vpcs, (1, 2), (2, 1), strict=True):
            self.subnets.append(self.owner.subnet(vpc, f"10.{own}.1.0/24"))
            table = self.owner.route_table(vpc, self.subnets[-1])
            self.owner.route(table, f"10.{other}.0.0/16", VpcPeeringConnectionId=self.peering)
            self.routes.append((table, f"10.{other}.0.0/16"))
        world.skip(days=30)  # longer than a check reads of a journal, unless it asks for more

    def declare(self, to=None, **traffic):
        rule = {"from": self.vpcs[0], "to": to or self.vpcs[1], **traffic}
        self.box.deploy({"checks": QUIET_DNS | {CHECK: {"expect": [rule]}}})
        self.box.run(minutes=2)

    def outcome(self):
        self.box.run(minutes=7)
        self.box.skip(hours=2)
        (finding,) = (f for f in self.box.findings() if f.status == "open")
        return finding.severity, len(self.box.mail.take())


@first_option("path-lost: --vpc-peering-connection-id")
@pytest.mark.parametrize(("role", "severity"), [("network", "medium"), ("vpc-stack", "high")])
def test_both_routes_removed_from_a_peering(world, cure, vpcmend, role, severity):
    peered = Peered(world)
    for route in peered.routes:
        world.person(role, "terraform").unroute(*route)
    assert peered.outcome() == (severity, 1)
    cure.follow()
    assert vpcmend("path", *peered.vpcs).status == 0


@first_option("path-lost: If a stack owns the peering")
def test_a_declared_path_whose_peering_is_deleted(world, cure):
    peered = Peered(world)
    peered.declare()
    peered.owner.ec2.delete_vpc_peering_connection(VpcPeeringConnectionId=peered.peering)
    assert peered.outcome() == ("high", 1)
    cure.follow(by_hand={"See each hop": lambda: world.run(seconds=5)})  # A new peering takes a moment.


@first_option("path-lost: to the new peering in")
def test_a_declared_path_whose_peering_and_routes_are_deleted(world, cure, vpcmend):
    peered = Peered(world)
    peered.declare()
    for route in peered.routes:
        peered.owner.unroute(*route)
    peered.owner.ec2.delete_vpc_peering_connection(VpcPeeringConnectionId=peered.peering)
    assert peered.outcome() == ("high", 1)
    cure.follow(by_hand={"See each hop": lambda: world.run(seconds=5)})
    assert vpcmend("path", *peered.vpcs).status == 0


@first_option("path-lost: create-nat-gateway")
def test_a_nat_gateway_whose_successor_has_no_way_out(box, cure):
    owner = box.person("network", "cli")
    vpc = owner.vpc()
    private, public = owner.subnet(vpc), owner.subnet(vpc, "10.0.2.0/24")
    owner.route(owner.route_table(vpc, public), "0.0.0.0/0", GatewayId=owner.internet_gateway(vpc))

    def nat_gateway_in(subnet):
        address = owner.ec2.allocate_address()["AllocationId"]
        return owner.ec2.create_nat_gateway(SubnetId=subnet, AllocationId=address)["NatGateway"]["NatGatewayId"]

    owner.route(table := owner.route_table(vpc, private), "0.0.0.0/0", NatGatewayId=(old := nat_gateway_in(public)))
    box.run(minutes=7)
    owner.reroute(table, "0.0.0.0/0", NatGatewayId=nat_gateway_in(private))
    owner.ec2.delete_nat_gateway(NatGatewayId=old)
    box.run(minutes=7)
    cure.follow()


@first_option("path-lost: vpcmend path")
def test_a_declared_path_that_never_worked(world, cure, vpcmend):
    peered = Peered(world)
    peered.owner.ec2.associate_route_table(
        RouteTableId=peered.owner.route_table(peered.vpcs[1]),
        SubnetId=(subnet := peered.owner.subnet(peered.vpcs[1], "10.2.2.0/24")),
    )
    peered.declare(subnet)
    assert peered.outcome() == ("high", 1)

    def do_as_path_says():
        asked = vpcmend(*one(world, CHECK).steps[0].command.split()[1:], "--format", "json")
        cure.desk.follow([[decode(Step, step) for step in json.loads(asked.out)["cause"]["steps"]]])

    cure.follow(by_hand={"See each hop": do_as_path_says})


def test_the_command_that_confirms_a_closed_port_asks_about_that_host_and_port(world, vpcmend):
    database = Database(world)
    rule = {"IpProtocol": "tcp", "FromPort": 5432, "ToPort": 5432, "IpRanges": [{"CidrIp": "10.1.0.0/16"}]}
    database.owner.ec2.revoke_security_group_ingress(GroupId=database.group, IpPermissions=[rule])
    world.run(minutes=7)
    assert confirmed(world, vpcmend) == "security-group"


class Database(Peered):
    def __init__(self, world):
        super().__init__(world)
        self.group = self.owner.security_group(self.vpcs[1], "10.1.0.0/16", port=5432)
        self.owner.instance(self.subnets[1], "10.2.1.10", self.group)
        self.declare("10.2.1.10", protocol="tcp", port=5432)
        assert not found(world, CHECK)

    def is_reported(self):
        return self.outcome() == ("high", 1) and one(self.box, CHECK).actors[0].principal.endswith("role/admin")


@first_option("path-lost: authorize-security-group-ingress")
def test_a_declared_port_that_a_group_closes(world, cure):
    database = Database(world)
    permission = {"IpProtocol": "tcp", "FromPort": 5432, "ToPort": 5432, "IpRanges": [{"CidrIp": "10.1.0.0/16"}]}
    world.person("admin").ec2.revoke_security_group_ingress(GroupId=database.group, IpPermissions=[permission])
    assert database.is_reported()
    cure.follow()


@first_option("path-lost: create-network-acl-entry")
def test_a_declared_port_that_a_network_acl_closes(world, cure):
    database, ec2 = Database(world), world.person("admin").ec2
    (acl,) = ec2.describe_network_acls(Filters=[{"Name": "vpc-id", "Values": [database.vpcs[1]]}])["NetworkAcls"]
    ec2.create_network_acl_entry(
        NetworkAclId=acl["NetworkAclId"], RuleNumber=50, Protocol="6", RuleAction="deny", Egress=False,
        CidrBlock="10.1.0.0/16", PortRange={"From": 5432, "To": 5432},
    )  # fmt: skip
    assert database.is_reported()
    cure.follow()


@first_option("path-opened: disable-transit-gateway-route-table-propagation")
@pytest.mark.parametrize(
    ("forbid", "severity"), [([], "medium"), ([{"from": "dev", "to": "prod", "unless_through": "inspection"}], "high")]
)
def test_a_bypassed_firewall(world, cure, vpcmend, forbid, severity):
    hub = Hub(world.person("network"))
    prod, dev = (hub.spoke(name, segment=name) for name in ("prod", "dev"))
    hub.inspection("prod", "dev")
    world.clock.sleep(3600)
    world.deploy({"checks": {"path-opened": {"forbid": forbid}}}).mail.take()
    hub.propagate(prod, "dev")
    hub.propagate(dev, "prod")
    settle(world)
    assert (one(world, "path-opened").severity, len(world.mail.take())) == (severity, 1)
    cure.follow()
    assert json.loads(vpcmend("path", dev.vpc, prod.vpc, "--format", "json").out)["firewalls"]


@first_option("path-opened: replace-route --route-table-id")
def test_a_private_subnet_that_is_opened_to_the_internet(world, cure):
    owner = world.person("network")
    vpc = owner.vpc()
    private, public = owner.subnet(vpc), owner.subnet(vpc, "10.0.2.0/24")
    table, internet = owner.route_table(vpc, private), owner.internet_gateway(vpc)
    owner.route(owner.route_table(vpc, public), "0.0.0.0/0", GatewayId=internet)
    owner.route(table, "0.0.0.0/0", NatGatewayId=owner.nat_gateway(public))
    world.clock.sleep(3600)
    world.deploy({"checks": {"path-opened": {"forbid": [{"from": "internet", "to": private}]}}})
    owner.reroute(table, "0.0.0.0/0", GatewayId=internet)
    settle(world)
    cure.follow()


def forbid_a_subnet_that_always_had_the_internet(world, shares_its_table):
    owner = world.person("network")
    vpc = owner.vpc()
    private, public, other = (owner.subnet(vpc, f"10.0.{number}.0/24") for number in (1, 2, 3))
    owner.route(owner.route_table(vpc, public), "0.0.0.0/0", GatewayId=owner.internet_gateway(vpc))
    table = owner.route_table(vpc, private)
    if shares_its_table:
        owner.ec2.associate_route_table(RouteTableId=table, SubnetId=other)
    owner.route(table, "0.0.0.0/0", NatGatewayId=owner.nat_gateway(public))
    world.skip(days=100)
    world.deploy({"checks": {"path-opened": {"forbid": [{"from": private, "to": "internet"}]}}})
    settle(world)
    return one(world, "path-opened")


@first_option("path-opened: stops connections both ways")
def test_a_forbidden_path_that_no_change_explains(world, cure):
    assert forbid_a_subnet_that_always_had_the_internet(world, shares_its_table=False).title.endswith("the internet")
    cure.follow(removes=["DeleteRoute"])
    assert not found(world, "path-lost")


def test_a_route_that_another_subnet_needs_is_not_offered_for_deletion(world):
    advice = forbid_a_subnet_that_always_had_the_internet(world, shares_its_table=True).advice
    assert "delete-route" not in advice and "a route table of their own" in advice
