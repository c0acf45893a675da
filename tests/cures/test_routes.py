"""The advice about routes and transit gateway tables, carried out with the AWS CLI."""

from datetime import timedelta

import pytest

from tests.cures.desk import cures
from tests.helpers import ask, found, one, peer, vpcs_of

DEFAULT = "0.0.0.0/0"


class Site:
    def __init__(self, box):
        self.box, self.person = box, box.person("network", "cli")
        self.ec2, self.vpc = self.person.ec2, self.person.vpc()
        self.subnet = self.person.subnet(self.vpc)
        self.table = self.person.route_table(self.vpc, self.subnet)

    def refused(self, **target):
        self.person.refused("create_route", RouteTableId=self.table, DestinationCidrBlock=DEFAULT, **target)

    def target(self, destination=DEFAULT):
        """Of the route, if it carries traffic."""
        (table,) = self.ec2.describe_route_tables(RouteTableIds=[self.table])["RouteTables"]
        live = [r for r in table["Routes"] if (r["DestinationCidrBlock"], r["State"]) == (destination, "active")]
        return next((value for route in live for key, value in route.items() if key.endswith("Id")), None)


@pytest.fixture
def site(box):
    return Site(box)


def mend_blackhole(site, cure, restored, destination=DEFAULT, **more):
    """The last option deletes the route, and then the message must not pass for good news."""
    site.box.skip(minutes=1)
    site.box.skip(hours=1)
    site.box.skip(minutes=6)
    site.box.mail.take()
    gives_up = cure.option == cure.options
    (ended,) = cure.follow(removes=["DeleteRoute"] * gives_up, **more)
    assert site.target(destination) == (None if gives_up else restored)
    assert ended.evidence.get("still_broken", False) == gives_up
    (mail,) = (mail for mail in site.box.mail.take() if "blackhole" in mail.subject)
    assert ("Ended, not repaired" if gives_up else "Resolved") in mail.subject and ended.evidence["ended"][
        :20
    ] in mail.body


@cures("route-blackhole: Option 1. Point the route at nat-", options=2)
def test_a_deleted_nat_gateway(site, cure):
    public = site.person.subnet(site.vpc, "10.0.2.0/24")
    old, *_private = (site.person.nat_gateway(public) for _ in range(4))
    *_in_its_own_subnet, new = (
        site.ec2.create_nat_gateway(
            SubnetId=subnet, ConnectivityType="public", AllocationId=site.ec2.allocate_address()["AllocationId"]
        )["NatGateway"]["NatGatewayId"]
        for subnet in (site.subnet, site.subnet, public)
    )
    site.person.route(site.table, DEFAULT, NatGatewayId=old)
    site.ec2.delete_nat_gateway(NatGatewayId=old)
    mend_blackhole(site, cure, new)


@cures("route-blackhole: Make a NAT gateway to replace", options=2)
def test_the_only_nat_gateway_is_deleted(site, cure):
    person = site.person
    public = person.subnet(site.vpc, "10.0.2.0/24")
    person.route(person.route_table(site.vpc, public), DEFAULT, GatewayId=person.internet_gateway(site.vpc))
    person.route(site.table, DEFAULT, NatGatewayId=(old := person.nat_gateway(public)))
    site.ec2.delete_nat_gateway(NatGatewayId=old)
    site.box.run(minutes=12)
    gives_up = cure.option == 2
    cure.follow(removes=["DeleteRoute"] if gives_up else [])
    made = [nat for nat in site.ec2.describe_nat_gateways()["NatGateways"] if nat["NatGatewayId"] == site.target()]
    assert [nat["SubnetId"] for nat in made] == ([] if gives_up else [public])


@cures("route-blackhole: Option 1. Attach", "route-blackhole: Find another", options=3)
@pytest.mark.parametrize("kind", ["internet", "vpn"])
def test_a_detached_gateway(site, cure, kind):
    gateway = site.person.internet_gateway(site.vpc) if kind == "internet" else site.person.vpn_gateway()
    pair = {f"{kind.title()}GatewayId": gateway, "VpcId": site.vpc}
    if kind == "vpn":
        site.ec2.attach_vpn_gateway(**pair)
    site.person.route(site.table, DEFAULT, GatewayId=gateway)
    getattr(site.ec2, f"detach_{kind}_gateway")(**pair)
    if cure.option == 2:
        gateway = site.person.internet_gateway(site.vpc) if kind == "internet" else site.person.vpn_gateway()
        if kind == "vpn":
            site.ec2.attach_vpn_gateway(VpnGatewayId=gateway, VpcId=site.vpc)
    mend_blackhole(site, cure, gateway)


@cures("route-blackhole: make one and attach it", options=2)
def test_the_internet_gateway_is_deleted(site, cure):
    old = site.person.internet_gateway(site.vpc)
    site.person.route(site.table, DEFAULT, GatewayId=old)
    site.ec2.detach_internet_gateway(InternetGatewayId=old, VpcId=site.vpc)
    site.ec2.delete_internet_gateway(InternetGatewayId=old)
    site.box.run(minutes=12)
    gives_up = cure.option == 2
    cure.follow(removes=["DeleteRoute"] if gives_up else [])
    attached = site.ec2.describe_internet_gateways(Filters=[{"Name": "attachment.vpc-id", "Values": [site.vpc]}])
    assert [made["InternetGatewayId"] for made in attached["InternetGateways"]] == ([] if gives_up else [site.target()])


@cures("route-blackhole: Option 1. Attach", options=2)
def test_a_deleted_attachment(site, cure):
    gateway = site.person.transit_gateway()
    attachment = site.person.attach(gateway, site.vpc, site.subnet)
    site.person.route(site.table, DEFAULT, TransitGatewayId=gateway)
    site.ec2.delete_transit_gateway_vpc_attachment(TransitGatewayAttachmentId=attachment)
    mend_blackhole(site, cure, gateway)


@cures("route-blackhole: is not running", options=2)
def test_a_stopped_instance(site, cure):
    (made,) = site.ec2.run_instances(ImageId="ami-12345678", MinCount=1, MaxCount=1, SubnetId=site.subnet)["Instances"]
    site.person.route(site.table, DEFAULT, InstanceId=made["InstanceId"])
    site.ec2.stop_instances(InstanceIds=[made["InstanceId"]])
    mend_blackhole(site, cure, made["InstanceId"])


@cures("route-blackhole: joins the same two VPCs", options=2)
def test_a_peering_that_was_made_again(site, cure):
    person, far = site.person, site.person.vpc("10.2.0.0/16")
    person.accept(old := person.request_peering(site.vpc, far))
    site.box.run(seconds=5)
    person.route(site.table, "10.2.0.0/16", VpcPeeringConnectionId=old)
    site.ec2.delete_vpc_peering_connection(VpcPeeringConnectionId=old)
    person.accept(new := person.request_peering(site.vpc, far))
    site.box.run(seconds=5)
    mend_blackhole(site, cure, new, "10.2.0.0/16")


@cures("route-blackhole: If a stack owns the peering", options=2)
def test_a_deleted_peering(site, cure):
    person, far = site.person, site.person.vpc("10.2.0.0/16")
    person.accept(old := person.request_peering(site.vpc, far))
    site.box.run(seconds=5)
    person.route(site.table, "10.2.0.0/16", VpcPeeringConnectionId=old)
    site.ec2.delete_vpc_peering_connection(VpcPeeringConnectionId=old)
    site.box.run(minutes=6)

    def route_the_replies():
        listed = site.ec2.describe_vpc_peering_connections()["VpcPeeringConnections"]
        (new,) = (peering["VpcPeeringConnectionId"] for peering in listed if peering["VpcPeeringConnectionId"] != old)
        person.route(person.route_table(far), "10.0.0.0/16", VpcPeeringConnectionId=new)

    gives_up = cure.option == 2
    cure.follow(by_hand={"routes back": route_the_replies}, removes=["DeleteRoute"] if gives_up else [])
    assert (site.target("10.2.0.0/16") is None) == gives_up
    assert one(site.box, "route-blackhole").evidence.get("still_broken", False) == gives_up


@cures("route-blackhole: No subnet uses the table", options=2)
def test_a_table_that_nothing_uses(site, cure):
    site.table = site.person.route_table(site.vpc)
    old, new = site.person.nat_gateway(site.subnet), site.person.nat_gateway(site.subnet)
    site.person.route(site.table, DEFAULT, NatGatewayId=old)
    site.ec2.delete_nat_gateway(NatGatewayId=old)
    site.box.run(minutes=6)
    cure.follow(removes=["DeleteRoute"] * (cure.option == 2))
    assert site.target() == (new if cure.option == 1 else None)


@cures("route-target: The target is not the problem")
def test_a_transit_gateway_as_the_gateway_id(site, cure):
    site.person.attach(gateway := site.person.transit_gateway(), site.vpc, site.subnet)
    site.refused(GatewayId=gateway)
    cure.follow()
    assert site.target() == gateway


@cures("route-target: No route takes")
def test_an_attachment_as_the_transit_gateway(site, cure):
    attachment = site.person.attach(gateway := site.person.transit_gateway(), site.vpc, site.subnet)
    site.refused(TransitGatewayId=attachment)
    cure.follow(by_hand={"No route takes": lambda: site.person.route(site.table, DEFAULT, TransitGatewayId=gateway)})
    assert site.target() == gateway


@cures("route-target: AWS accepted it")
def test_a_nat_gateway_as_the_gateway_id(site, cure):
    site.person.route(site.table, DEFAULT, GatewayId=(gateway := site.person.nat_gateway(site.subnet)))
    cure.follow()
    assert site.target() == gateway


@cures("route-target: so the table has a route to that range")
def test_a_nat_gateway_as_the_gateway_id_of_a_route_that_exists(site, cure):
    gateway = site.person.nat_gateway(site.subnet)
    site.person.route(site.table, DEFAULT, NatGatewayId=gateway)
    site.box.run(seconds=2)
    site.refused(GatewayId=gateway)
    cure.follow()
    assert site.target() == gateway


def get_the_route_made(site, cure, gateway, **more):
    site.box.skip(minutes=10)
    cure.follow(**more)
    assert site.target() == gateway


@cures("route-target: is not attached to")
@pytest.mark.parametrize("kind", ["internet", "vpn", "transit"])
def test_a_gateway_that_is_not_attached(site, cure, kind):
    gateway = {
        "internet": lambda: site.ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"],
        "vpn": site.person.vpn_gateway,
        "transit": site.person.transit_gateway,
    }[kind]()
    site.box.cloud.switches.transit_ready = timedelta(seconds=15)
    site.refused(**{"TransitGatewayId" if kind == "transit" else "GatewayId": gateway})
    get_the_route_made(site, cure, gateway)


@cures("route-target: was deleted by")
def test_a_gateway_that_was_deleted(site, cure):
    old, new = site.person.nat_gateway(site.subnet), site.person.nat_gateway(site.subnet)
    site.ec2.delete_nat_gateway(NatGatewayId=old)
    site.refused(NatGatewayId=old)
    get_the_route_made(site, cure, new)


@cures("route-target: AWS finds no")
def test_a_gateway_that_never_was(site, cure):
    site.refused(NatGatewayId="nat-0123456789abcdef0")
    get_the_route_made(site, cure, site.person.nat_gateway(site.subnet))


@cures("route-target: , and not vpc-")
def test_a_gateway_of_another_vpc(site, cure):
    theirs, ours = site.person.vpn_gateway(), site.person.vpn_gateway()
    site.ec2.attach_vpn_gateway(VpnGatewayId=theirs, VpcId=site.person.vpc())
    site.ec2.attach_vpn_gateway(VpnGatewayId=ours, VpcId=site.vpc)
    site.refused(GatewayId=theirs)
    get_the_route_made(site, cure, ours)


@cures("route-target: in eu-west-1")
def test_a_gateway_in_another_region(world, cure):
    site = Site(world.deploy({"scope": {"regions": ["us-east-1", "eu-west-1"]}}))
    abroad = world.person(region="eu-west-1")
    site.refused(NatGatewayId=abroad.nat_gateway(abroad.subnet(abroad.vpc())))
    get_the_route_made(site, cure, site.person.nat_gateway(site.subnet))


@cures("route-target: AWS lists it as")
def test_a_gateway_that_aws_did_not_know_yet(site, cure):
    gateway = site.person.nat_gateway(site.subnet)
    delay = site.box.cloud.fail("ec2:CreateRoute", "InvalidNatGatewayID.NotFound")
    site.refused(NatGatewayId=gateway)
    delay.clear()
    get_the_route_made(site, cure, gateway)


@cures("route-target: is still pending")
def test_a_pending_attachment(site, cure):
    gateway = site.person.transit_gateway()
    site.box.cloud.switches.transit_ready = timedelta(minutes=10, seconds=15)
    site.person.attach(gateway, site.vpc, site.subnet)
    site.refused(TransitGatewayId=gateway)
    get_the_route_made(site, cure, gateway)


@cures("route-target: has not accepted its attachment")
def test_an_attachment_that_awaits_acceptance(site, cure):
    site.box.cloud.switches.attachments_await_acceptance = True
    site.person.attach(gateway := site.person.transit_gateway(), site.vpc, site.subnet)
    site.refused(TransitGatewayId=gateway)
    get_the_route_made(site, cure, gateway)


@cures("route-target: was not yet attached")
def test_an_attachment_that_came_too_late(site, cure):
    site.refused(TransitGatewayId=(gateway := site.person.transit_gateway()))
    site.person.attach(gateway, site.vpc, site.subnet)
    get_the_route_made(site, cure, gateway)


@cures("route-target: is possibly pending")
def test_a_gateway_that_vpcmend_may_not_read(site, cure):
    denial = site.box.cloud.fail("ec2:DescribeTransitGateways", "UnauthorizedOperation", role="vpcmend-us-east-1-queue")
    site.refused(TransitGatewayId=(gateway := site.person.transit_gateway()))
    site.person.attach(gateway, site.vpc, site.subnet)
    get_the_route_made(site, cure, gateway, after=denial.clear)


@cures("blocked-call: which already has one", options=2)
def test_a_route_that_exists(site, cure):
    theirs, ours = site.person.nat_gateway(site.subnet), site.person.internet_gateway(site.vpc)
    site.box.person("alpha").route(site.table, DEFAULT, NatGatewayId=theirs)
    site.refused(GatewayId=ours)
    site.box.skip(minutes=10)
    assert one(site.box, "blocked-call").evidence["made_by"].endswith("role/alpha")
    cure.follow()
    assert site.target() == (theirs if cure.option == 1 else ours)


@cures("peering-routes: has no route to", "peering-routes: routes only part of its peer", options=2)
def test_a_peering_that_lacks_routes(box, cure):
    person = box.person("network", "cli")
    ours, _ = vpcs_of(person, peering := peer(person))
    box.run(seconds=5)
    person.route(
        person.route_table(ours, person.subnet(ours, "10.1.1.0/24")), "10.2.1.0/24", VpcPeeringConnectionId=peering
    )
    box.skip(hours=1)
    assert len(cure.follow()) == 2


class Spoke(Site):
    def __init__(self, box, default_table="enable"):
        super().__init__(box)
        made = self.ec2.create_transit_gateway(Options={"DefaultRouteTableAssociation": default_table})
        self.gateway = made["TransitGateway"]["TransitGatewayId"]
        self.wanted = self.new_table()

    def attach(self):
        self.attachment = self.person.attach(self.gateway, self.vpc, self.subnet)
        self.call = {"TransitGatewayAttachmentId": self.attachment, "TransitGatewayRouteTableId": self.wanted}
        return self

    def new_table(self):
        made = self.ec2.create_transit_gateway_route_table(TransitGatewayId=self.gateway)
        return made["TransitGatewayRouteTable"]["TransitGatewayRouteTableId"]

    def fail_and_cure(self, cure, **more):
        self.person.refused("associate_transit_gateway_route_table", **self.call)
        self.box.skip(minutes=10)
        cure.follow(**more)
        found = self.ec2.describe_transit_gateway_attachments(TransitGatewayAttachmentIds=[self.attachment])
        assert found["TransitGatewayAttachments"][0]["Association"]["TransitGatewayRouteTableId"] == self.wanted


@cures("transit-association: with the default table")
def test_an_attachment_on_the_default_table(box, cure):
    Spoke(box).attach().fail_and_cure(cure, removes=["DisassociateTransitGatewayRouteTable"])


@cures("transit-association: with another table")
@pytest.mark.parametrize("known", [True, False])
def test_an_attachment_on_another_table(box, cure, known):
    spoke = Spoke(box, "disable").attach()
    box.cloud.unlogged = lambda record: True
    spoke.ec2.associate_transit_gateway_route_table(**spoke.call | {"TransitGatewayRouteTableId": spoke.new_table()})
    box.cloud.unlogged = lambda record: False
    denial = box.cloud.fail(
        "ec2:DescribeTransitGatewayAttachments", "UnauthorizedOperation", role="vpcmend-us-east-1-queue"
    )
    if known:
        denial.clear()
    spoke.fail_and_cure(cure, removes=["DisassociateTransitGatewayRouteTable"], after=None if known else denial.clear)


@cures("transit-association: was not ready")
def test_an_attachment_that_was_not_ready(box, cure):
    spoke = Spoke(box, "disable")
    box.cloud.switches.transit_ready = timedelta(minutes=1)
    spoke.attach().fail_and_cure(cure)


@cures("transit-association: has not been accepted")
def test_an_association_before_the_acceptance(box, cure):
    spoke = Spoke(box, "disable")
    box.cloud.switches.attachments_await_acceptance = True
    spoke.attach().fail_and_cure(cure)


def name_another_table(spoke, cure, table):
    meant = spoke.attach().call
    spoke.call = meant | {"TransitGatewayRouteTableId": table}
    spoke.fail_and_cure(
        cure, by_hand={"Repeat the original call": lambda: spoke.ec2.associate_transit_gateway_route_table(**meant)}
    )


@cures("transit-association: have no tgw-rtb-")
def test_a_table_that_never_was(box, cure):
    name_another_table(Spoke(box, "disable"), cure, "tgw-rtb-0123456789abcdef0")


@cures("transit-association: the table belongs to")
def test_a_table_of_another_gateway(box, cure):
    name_another_table(Spoke(box, "disable"), cure, Spoke(box).wanted)


@cures("transit-association: AWS said")
def test_an_association_that_was_denied(box, cure):
    denial = box.cloud.fail("ec2:AssociateTransitGatewayRouteTable", "UnauthorizedOperation")
    Spoke(box, "disable").attach().fail_and_cure(cure, by_hand={"Allow ec2:Associate": denial.clear})


def test_a_route_that_is_left_to_the_default_route_is_not_repaired(site):
    site.person.route(site.table, DEFAULT, GatewayId=site.person.internet_gateway(site.vpc))
    site.person.route(site.table, "10.2.0.0/16", NatGatewayId=(gateway := site.person.nat_gateway(site.subnet)))
    site.ec2.delete_nat_gateway(NatGatewayId=gateway)
    site.box.run(minutes=6)
    site.person.unroute(site.table, "10.2.0.0/16")
    assert one(site.box, "route-blackhole").evidence["still_broken"]


def test_a_cause_that_was_resolved_hides_no_later_refusal(site):
    site.box.person("alpha").route(site.table, DEFAULT, GatewayId=site.person.internet_gateway(site.vpc))
    site.refused(GatewayId=(gateway := site.person.nat_gateway(site.subnet)))
    site.box.skip(minutes=10)
    assert found(site.box, "blocked-call") == []
    ask(site.box, "resolve", one(site.box, "route-target"))
    site.box.skip(minutes=1)
    site.refused(NatGatewayId=gateway)
    assert one(site.box, "blocked-call").status == "open"
