"""route-target, route-blackhole, peering-routes and transit-association."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from tests.helpers import OTHER, found, later, one, peer, state, told, vpcs_of

DESTINATION = {"DestinationCidrBlock": "10.128.0.0/9"}


def network(box):
    person = box.person("network", "terraform")
    vpc = person.vpc()
    subnet = person.subnet(vpc)
    return SimpleNamespace(person=person, vpc=vpc, subnet=subnet, table=person.route_table(vpc, subnet))


def attach_to_new_gateway(net):
    """Returns the ids of a new transit gateway and of the VPC's attachment to it."""
    gateway = net.person.transit_gateway()
    return gateway, net.person.attach(gateway, net.vpc, net.subnet)


def test_the_first_failed_record_gives_the_edit_for_the_callers_tool(box):
    net = network(box)
    gateway, _ = attach_to_new_gateway(net)
    net.person.refused("create_route", RouteTableId=net.table, GatewayId=gateway, **DESTINATION)
    finding = one(box, "route-target")
    assert (finding.severity, finding.resource) == ("medium", net.table)
    assert "The target is not the problem" in finding.detail
    assert "gateway_id -> transit_gateway_id" in finding.advice


def test_twenty_five_retries_are_one_message_and_the_corrected_call_resolves_it(box):
    net = network(box)
    gateway, _ = attach_to_new_gateway(net)
    for _ in range(25):
        net.person.refused("create_route", RouteTableId=net.table, GatewayId=gateway, **DESTINATION)
        box.skip(seconds=2)
    assert one(box, "route-target").evidence["attempts"] == 25
    net.person.route(net.table, "10.128.0.0/9", TransitGatewayId=gateway)
    assert told(box) == [("open", "medium"), ("resolved", "medium")]


def test_accepted_in_the_wrong_parameter_is_low(box):
    box.cloud.switches.tgw_as_gateway_succeeds = True
    net = network(box)
    gateway, _ = attach_to_new_gateway(net)
    net.person.route(net.table, "10.128.0.0/9", GatewayId=gateway)
    nat = net.person.nat_gateway(net.subnet)
    net.person.route(net.table, "0.0.0.0/0", NatGatewayId=nat)
    box.skip(seconds=1)
    net.person.reroute(net.table, "0.0.0.0/0", GatewayId=nat)
    assert state(box, "route-target", right_parameter="TransitGatewayId") == ("low", "open")
    assert state(box, "route-target", right_parameter="NatGatewayId") == ("low", "open")


@pytest.mark.parametrize("reason", ["still pending", "is not attached", "AWS finds no"])
def test_the_right_parameter_still_failing_after_ten_minutes(box, reason):
    box.cloud.switches.transit_ready = timedelta(hours=1 if reason == "still pending" else 0)
    net = network(box)
    gateway = "tgw-0123456789abcdef0" if reason == "AWS finds no" else net.person.transit_gateway()
    net.person.refused("create_route", RouteTableId=net.table, TransitGatewayId=gateway, **DESTINATION)
    box.skip(minutes=9)
    assert found(box, "route-target") == []
    box.skip(minutes=1)
    assert state(box, "route-target") == ("low", "open")
    assert reason in one(box, "route-target").detail


def test_route_target_is_silent_for_proper_gateways_and_a_late_success(box):
    net = network(box)
    person = net.person
    vgw = person.vpn_gateway()
    gateway = person.transit_gateway()
    person.ec2.attach_vpn_gateway(VpnGatewayId=vgw, VpcId=net.vpc)
    person.route(net.table, "0.0.0.0/0", GatewayId=person.internet_gateway(net.vpc))
    person.route(net.table, "192.168.0.0/16", GatewayId=vgw)
    person.refused("create_route", RouteTableId=net.table, DestinationCidrBlock="10.0.0.0/16", GatewayId="local")
    person.endpoint(net.vpc, RouteTableIds=[net.table])
    person.refused("create_route", RouteTableId=net.table, TransitGatewayId=gateway, **DESTINATION)
    box.skip(minutes=3)
    person.attach(gateway, net.vpc, net.subnet)
    person.route(net.table, "10.128.0.0/9", TransitGatewayId=gateway)
    box.skip(hours=1)
    assert box.findings() == []


def through_nat(box):
    net = network(box)
    net.nat = net.person.nat_gateway(net.subnet)
    net.person.route(net.table, "0.0.0.0/0", NatGatewayId=net.nat)
    return net


def test_a_blackhole_after_five_minutes_with_who_caused_it(box):
    net = through_nat(box)
    box.skip(minutes=1)
    box.person("cleaner").ec2.delete_nat_gateway(NatGatewayId=net.nat)
    box.skip(minutes=4)
    assert found(box, "route-blackhole") == []
    box.skip(minutes=1)
    finding = one(box, "route-blackhole")
    assert (finding.severity, finding.resource) == ("high", net.table)
    assert finding.actors[0].principal.endswith("role/cleaner")
    net.person.unroute(net.table, "0.0.0.0/0")
    assert told(box) == [("open", "high"), ("resolved", "high")]


@pytest.mark.parametrize("target", ["internet", "transit", "peering"])
def test_other_targets_that_go(box, target):
    net = network(box)
    ec2 = box.person("cleaner").ec2
    if target == "internet":
        gateway = net.person.internet_gateway(net.vpc)
        net.person.route(net.table, "0.0.0.0/0", GatewayId=gateway)
        ec2.detach_internet_gateway(InternetGatewayId=gateway, VpcId=net.vpc)
    elif target == "transit":
        gateway, attachment = attach_to_new_gateway(net)
        net.person.route(net.table, "0.0.0.0/0", TransitGatewayId=gateway)
        ec2.delete_transit_gateway_vpc_attachment(TransitGatewayAttachmentId=attachment)
    else:
        peering = net.person.request_peering(net.vpc, net.person.vpc("10.2.0.0/16"))
        net.person.route(net.table, "10.2.0.0/16", VpcPeeringConnectionId=peering)
        ec2.delete_vpc_peering_connection(VpcPeeringConnectionId=peering)
    box.skip(minutes=5)
    if target == "transit":  # `path-lost` goes first
        box.run(minutes=2)
    assert one(box, "route-blackhole").actors[0].principal.endswith("role/cleaner")


def test_a_blackhole_from_before_the_deploy_is_in_the_baseline(world):
    net = through_nat(world)
    net.person.ec2.delete_nat_gateway(NatGatewayId=net.nat)
    later(world, days=100)
    assert state(world.deploy(), "route-blackhole") == ("high", "open")
    assert told(world) == []


@pytest.mark.parametrize(
    ("main", "spare_subnet", "severity"), [(False, True, "info"), (True, False, "info"), (True, True, "high")]
)
def test_a_blackhole_matters_only_if_a_subnet_uses_the_table(box, main, spare_subnet, severity):
    net = network(box)
    if spare_subnet:
        net.person.subnet(net.vpc, "10.0.2.0/24")
    table = main_table(net.person, net.vpc) if main else net.person.route_table(net.vpc)
    nat = net.person.nat_gateway(net.subnet)
    net.person.route(table, "0.0.0.0/0", NatGatewayId=nat)
    net.person.ec2.delete_nat_gateway(NatGatewayId=nat)
    box.skip(minutes=5)
    assert state(box, "route-blackhole") == (severity, "open")


def main_table(person, vpc):
    tables = person.ec2.describe_route_tables(Filters=[{"Name": "vpc-id", "Values": [vpc]}])["RouteTables"]
    return next(table["RouteTableId"] for table in tables if any(a["Main"] for a in table["Associations"]))


def test_no_blackhole_for_a_pending_peering_or_a_teardown_in_time(box):
    net = through_nat(box)
    peering = net.person.request_peering(net.vpc, net.person.vpc("10.2.0.0/16"))
    net.person.route(net.table, "10.2.0.0/16", VpcPeeringConnectionId=peering)
    net.person.ec2.delete_nat_gateway(NatGatewayId=net.nat)
    box.skip(minutes=4)
    net.person.unroute(net.table, "0.0.0.0/0")
    box.skip(hours=1)
    assert found(box, "route-blackhole") == []


def test_a_peering_with_no_route_for_an_hour_then_part_then_all(box):
    person = box.person()
    peering = peer(person, box.person(account=OTHER))
    box.run(seconds=10)
    box.skip(minutes=58)
    assert found(box, "peering-routes") == []
    box.skip(minutes=3)
    assert state(box, "peering-routes") == ("low", "open")
    table = main_table(person, vpcs_of(person, peering)[0])
    person.route(table, "10.2.0.0/17", VpcPeeringConnectionId=peering)
    assert state(box, "peering-routes") == ("info", "open")
    person.route(table, "10.2.128.0/17", VpcPeeringConnectionId=peering)
    assert one(box, "peering-routes").status == "resolved"


def second_table(net, gateway):
    reply = net.person.ec2.create_transit_gateway_route_table(TransitGatewayId=gateway)
    return reply["TransitGatewayRouteTable"]["TransitGatewayRouteTableId"]


def test_already_associated_with_the_default_table(box):
    net = network(box)
    gateway, attachment = attach_to_new_gateway(net)
    ids = {"TransitGatewayAttachmentId": attachment, "TransitGatewayRouteTableId": second_table(net, gateway)}
    net.person.refused("associate_transit_gateway_route_table", **ids)
    box.skip(minutes=9)
    assert found(box, "transit-association") == []
    box.skip(minutes=1)
    finding = one(box, "transit-association", asked_for=ids["TransitGatewayRouteTableId"])
    assert "already associated with the default table" in finding.detail
    net.person.ec2.disassociate_transit_gateway_route_table(
        **ids | {"TransitGatewayRouteTableId": finding.evidence["in_force"]}
    )
    net.person.ec2.associate_transit_gateway_route_table(**ids)
    assert told(box) == [("open", "medium"), ("resolved", "medium")]
