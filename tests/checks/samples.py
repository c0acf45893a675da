"""Resources and calls that several checks' tables use."""

from dataclasses import replace

from tests.checks.builder import HERE, NETWORK, PAYMENTS, about, tags
from vpcmend.model.change import NewPeering, NewVpn, RouteTarget
from vpcmend.model.resources import Peering, Side, Tunnel, TunnelOption, Vpn
from vpcmend.model.settings import Setting

CREATE_GATEWAY, DELETE_GATEWAY = "CreateCustomerGateway", "DeleteCustomerGateway"
OWNED = about("cgw-1").call(CREATE_GATEWAY, NETWORK, tags(Name="hq", Owner="network")).wait(minutes=2)
TAKEN = OWNED.call(CREATE_GATEWAY, PAYMENTS).wait(minutes=2)

RANGES = ("169.254.10.0/30", "169.254.11.0/30")
IN_ORDER, REVERSED = ("34.0.0.1", "52.0.0.1"), ("52.0.0.1", "34.0.0.1")


def vpn(outside=IN_ORDER, up=(False, False), ranges=RANGES, **fields):
    """The tunnels are given in the requested order. As in AWS, the XML has them by outside address."""
    options = tuple(TunnelOption(inside, outside=address) for inside, address in zip(ranges, outside, strict=True))
    by_address = sorted(options, key=lambda option: [int(part) for part in option.outside.split(".")])
    xml = tuple(
        Tunnel(option.outside, option.inside.replace("0/30", "1"), option.inside.replace("0/30", "2"))
        for option in by_address
    )
    status = dict(zip(outside, up, strict=False))
    return replace(
        Vpn(id="vpn-1", customer_gateway="cgw-1", gateway="vgw-1", options=options, xml=xml, up=status), **fields
    )


def create_vpn(scene, by=NETWORK, ranges=RANGES):
    return scene.call("CreateVpnConnection", by, detail=NewVpn("cgw-1", "vgw-1", tuple(map(TunnelOption, ranges))))


def peering(state="active", requester=HERE, accepter=HERE, dns=(False, False), peer_range="10.2.0.0/16", **fields):
    ours = Side("requester", requester, "vpc-1", ("10.1.0.0/16",), dns[0])
    theirs = Side("accepter", accepter, "vpc-2", (peer_range,), dns[1])
    return replace(Peering(id="pcx-1", state=state, requester=ours, accepter=theirs), **fields)


def requested(**fields):
    pending = peering("pending-acceptance", **fields)
    return about("pcx-1").call("CreateVpcPeeringConnection", detail=NewPeering(*pending.sides)).see(pending)


def accepted(**fields):
    return requested(**fields).wait(seconds=5).call("AcceptVpcPeeringConnection").see(peering(**fields))


def route(scene, target, parameter="NatGatewayId", by=NETWORK, call="CreateRoute", to="0.0.0.0/0", **fields):
    return scene.call(call, by, {Setting.ROUTE.key(to): target}, detail=RouteTarget(to, parameter, target), **fields)
