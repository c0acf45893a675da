import botocore.session
import pytest

from tests.helpers import IN_ORDER, found, new_vpn, one, peer, state, told
from vpcmend.trail.calls.vpns import TUNNEL_OPTIONS
from vpcmend_sandbox.hub import Hub

CHECK = "change-fight"


def contested_setting(box, kind):
    """Returns a resource, one function that changes its setting, and one that puts it back."""
    person = box.person("network")
    vpc = person.vpc()
    table = person.route_table(vpc)
    if kind in ("route", "removed route"):
        internet, nat = person.internet_gateway(vpc), person.nat_gateway(person.subnet(vpc))
        person.route(table, "0.0.0.0/0", NatGatewayId=nat)
        if kind == "route":
            return (
                table,
                lambda writer: writer.reroute(table, "0.0.0.0/0", GatewayId=internet),
                lambda writer: writer.reroute(table, "0.0.0.0/0", NatGatewayId=nat),
            )
        return (
            table,
            lambda writer: writer.unroute(table, "0.0.0.0/0"),
            lambda writer: writer.route(table, "0.0.0.0/0", NatGatewayId=nat),
        )
    if kind == "propagation":
        ids = {"RouteTableId": table, "GatewayId": person.vpn_gateway()}
        person.ec2.attach_vpn_gateway(VpnGatewayId=ids["GatewayId"], VpcId=vpc)
        person.ec2.enable_vgw_route_propagation(**ids)
        return (
            table,
            lambda writer: writer.ec2.disable_vgw_route_propagation(**ids),
            lambda writer: writer.ec2.enable_vgw_route_propagation(**ids),
        )
    if kind == "endpoint":
        endpoint = person.endpoint(vpc, RouteTableIds=[table])
        return (
            endpoint,
            lambda writer: writer.ec2.modify_vpc_endpoint(VpcEndpointId=endpoint, RemoveRouteTableIds=[table]),
            lambda writer: writer.ec2.modify_vpc_endpoint(VpcEndpointId=endpoint, AddRouteTableIds=[table]),
        )
    if kind == "tag":
        gateway = person.customer_gateway(tags={"Site": "a"})
        return (
            gateway,
            lambda writer: writer.tag(gateway, {"Site": "b"}),
            lambda writer: writer.tag(gateway, {"Site": "a"}),
        )
    if kind == "VPN option":
        vpn = new_vpn(box, person)

        def set_range(cidr):
            return lambda writer: writer.ec2.modify_vpn_connection_options(
                VpnConnectionId=vpn, LocalIpv4NetworkCidr=cidr
            )

        box.skip(minutes=10)
        set_range("10.8.0.0/16")(person)
        return vpn, set_range("10.9.0.0/16"), set_range("10.8.0.0/16")
    peering = peer(person)
    box.run(seconds=10)
    return (
        peering,
        lambda writer: writer.set_dns(peering, "requester", False),
        lambda writer: writer.set_dns(peering, "requester", True),
    )


def rounds(box, number, change, put_back):
    for _ in range(number):
        for write, role in ((change, "app"), (put_back, "network")):
            box.skip(minutes=2)
            write(box.person(role))


@pytest.mark.parametrize(
    ("kind", "severity"),
    [
        ("route", "high"),
        ("removed route", "high"),
        ("propagation", "high"),
        ("VPN option", "medium"),
        ("endpoint", "medium"),
        ("tag", "medium"),
        ("option", "medium"),
    ],
)
def test_put_back_three_times(box, kind, severity):
    resource, change, put_back = contested_setting(box, kind)
    rounds(box, 2, change, put_back)
    assert found(box, CHECK) == []
    rounds(box, 1, change, put_back)
    finding = one(box, CHECK)
    assert (finding.severity, finding.resource) == (severity, resource)
    assert [writer.rpartition("/")[2] for writer in finding.evidence["writers"]] == ["app", "network"]
    rounds(box, 1, change, put_back)
    assert told(box, CHECK) == [("open", severity)]


def test_one_role_that_adds_its_route_again_at_once_is_in_no_fight(box):
    _, remove, add = contested_setting(box, "removed route")
    for _ in range(3):
        box.skip(minutes=2)
        remove(box.person("ci"))
        add(box.person("ci"))
    assert state(box, CHECK) == ("low", "open")
    assert "permanent difference" in one(box, CHECK).detail


def contested_transit_setting(box, kind):
    """Returns the same as `contested_setting`, for a transit gateway's table."""
    hub = Hub(box.person("network", "terraform"))
    web, data = hub.spoke("web"), hub.spoke("data")
    if kind == "propagation":
        return (
            hub.table,
            lambda writer: writer.ec2.disable_transit_gateway_route_table_propagation(**hub.link(web)),
            lambda writer: writer.ec2.enable_transit_gateway_route_table_propagation(**hub.link(web)),
        )
    route = {"TransitGatewayRouteTableId": hub.table, "DestinationCidrBlock": "172.16.0.0/12"}
    to_web = route | {"TransitGatewayAttachmentId": web.attachment}
    to_data = route | {"TransitGatewayAttachmentId": data.attachment}
    hub.owner.ec2.create_transit_gateway_route(**to_web)
    if kind == "removed route":
        return (
            hub.table,
            lambda writer: writer.ec2.delete_transit_gateway_route(**route),
            lambda writer: writer.ec2.create_transit_gateway_route(**to_web),
        )
    other = to_data if kind == "route" else route | {"Blackhole": True}
    return (
        hub.table,
        lambda writer: writer.ec2.replace_transit_gateway_route(**other),
        lambda writer: writer.ec2.replace_transit_gateway_route(**to_web),
    )


@pytest.mark.parametrize("kind", ["route", "removed route", "blackhole", "propagation"])
def test_put_back_three_times_in_a_transit_gateways_table(box, kind):
    table, change, put_back = contested_transit_setting(box, kind)
    for _ in range(3):
        assert found(box, CHECK) == []
        box.skip(days=1)
        change(box.person("app", "terraform"))
        box.skip(minutes=2)
        put_back(box.person("network", "terraform"))
    finding = one(box, CHECK)
    assert (finding.severity, finding.resource) == ("high", table)
    assert "a stack that still declares" in finding.detail
    assert "Give the setting one owner" in finding.advice and "ignore_changes" not in finding.advice


def test_tunnel_options_that_each_apply_sends_in_another_order(box):
    vpn = new_vpn(box, person := box.person("ci", "terraform"))
    versions = [{"Value": "ikev1"}, {"Value": "ikev2"}]
    for _ in range(3):
        assert found(box, CHECK) == []
        box.skip(minutes=10)
        versions.reverse()
        options = {"IKEVersions": versions, "DPDTimeoutSeconds": 40}
        person.ec2.modify_vpn_tunnel_options(
            VpnConnectionId=vpn, VpnTunnelOutsideIpAddress=IN_ORDER[0], TunnelOptions=options
        )
    assert one(box, CHECK).evidence["options"] == ["DPDTimeoutSeconds", "IKEVersions"]
    assert told(box, CHECK) == [("open", "medium")]


def test_the_tunnel_options_that_are_read_are_those_of_botocores_model():
    ec2 = botocore.session.Session().get_service_model("ec2")
    members = ec2.shape_for("ModifyVpnTunnelOptionsSpecification").members
    read_apart = {"PreSharedKey", "TunnelInsideCidr", "TunnelInsideIpv6Cidr"}
    assert set(TUNNEL_OPTIONS) == members.keys() - read_apart
