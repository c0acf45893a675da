"""EC2's Describe replies to resources. VPN replies hold keys, so only named fields are copied."""

import logging
from collections.abc import Mapping
from typing import Any

from vpcmend.model import resources as model
from vpcmend.model.errors import VpcmendError
from vpcmend.model.routing import PARAMETERS
from vpcmend.model.subject import Place
from vpcmend.model.text import plain
from vpcmend.model.tunnels import read_tunnels

Reply = Mapping[str, Any]
log = logging.getLogger(__name__)


def _common(reply: Reply, id_field: str) -> dict[str, Any]:
    tags = {tag["Key"]: tag.get("Value", "") for tag in reply.get("Tags") or ()}
    return {"id": reply[id_field], "state": reply.get("State", "available").lower(), "tags": tags}


def customer_gateway(reply: Reply, _: Place) -> model.CustomerGateway:
    return model.CustomerGateway(
        **_common(reply, "CustomerGatewayId"),
        address=reply.get("IpAddress", ""),
        asn=reply.get("BgpAsnExtended") or reply.get("BgpAsn", ""),
        device=reply.get("DeviceName", ""),
    )


def vpn(reply: Reply, _: Place) -> model.Vpn:
    xml: tuple[model.Tunnel, ...] = ()
    if reply.get("CustomerGatewayConfiguration"):
        try:
            xml = read_tunnels(reply["CustomerGatewayConfiguration"])
        except VpcmendError as error:
            log.warning("%s: %s", reply["VpnConnectionId"], error)
    return model.Vpn(
        **_common(reply, "VpnConnectionId"),
        customer_gateway=reply.get("CustomerGatewayId", ""),
        gateway=reply.get("VpnGatewayId") or reply.get("TransitGatewayId") or "",
        options=tuple(
            model.TunnelOption(
                o.get("TunnelInsideCidr", ""), o.get("TunnelInsideIpv6Cidr", ""), o.get("OutsideIpAddress", "")
            )
            for o in reply.get("Options", {}).get("TunnelOptions") or ()
        ),
        xml=xml,
        up={
            t["OutsideIpAddress"]: t.get("Status") == "UP"
            for t in reply.get("VgwTelemetry") or ()
            if t.get("OutsideIpAddress")
        },
    )


def peering(reply: Reply, place: Place) -> model.Peering:
    def side(name: str) -> model.Side:
        info = reply[f"{name.title()}VpcInfo"]
        ranges = [block["CidrBlock"] for block in info.get("CidrBlockSet") or [info] if block.get("CidrBlock")]
        return model.Side(
            name,
            Place(info["OwnerId"], info.get("Region") or place.region),
            plain(info.get("VpcId", "")),
            tuple(sorted(ranges)),
            info.get("PeeringOptions", {}).get("AllowDnsResolutionFromRemoteVpc"),
        )

    return model.Peering(
        **_common(reply, "VpcPeeringConnectionId") | {"state": reply["Status"]["Code"].lower()},
        requester=side("requester"),
        accepter=side("accepter"),
        reason=plain(reply["Status"].get("Message", "")),
        expires=reply.get("ExpirationTime"),
    )


def route_table(reply: Reply, _: Place) -> model.RouteTable:
    associations = [
        association
        for association in reply.get("Associations") or ()
        if association.get("AssociationState", {}).get("State", "associated").startswith("associat")
    ]
    routes = [
        model.Route(
            route.get("DestinationCidrBlock")
            or route.get("DestinationIpv6CidrBlock")
            or route.get("DestinationPrefixListId", ""),
            next((route[parameter.api] for parameter in PARAMETERS if route.get(parameter.api)), ""),
            route.get("State") == "blackhole",
        )
        for route in reply.get("Routes") or ()
    ]
    return model.RouteTable(
        **_common(reply, "RouteTableId"),
        vpc=reply["VpcId"],
        main=any(association.get("Main") for association in associations),
        users=tuple(sorted(user for a in associations if (user := a.get("SubnetId") or a.get("GatewayId")))),
        routes=tuple(sorted(routes, key=lambda route: (route.destination, route.target))),
    )


def endpoint(reply: Reply, _: Place) -> model.Endpoint:
    service = reply.get("ServiceName") or reply.get("ResourceConfigurationArn") or reply.get("ServiceNetworkArn", "")
    return model.Endpoint(
        **_common(reply, "VpcEndpointId"),
        vpc=reply["VpcId"],
        service=service,
        type=reply.get("VpcEndpointType") or None,
    )


def attachment(reply: Reply, _: Place) -> model.Attachment:
    association = reply.get("Association") or {}
    leaving = association.get("State", "").startswith("disassociat")
    return model.Attachment(
        **_common(reply, "TransitGatewayAttachmentId"),
        gateway=reply.get("TransitGatewayId", ""),
        attached=reply.get("ResourceId", ""),
        table="" if leaving else association.get("TransitGatewayRouteTableId", ""),
    )


def transit_gateway(reply: Reply, _: Place) -> model.TransitGateway:
    default_table = reply.get("Options", {}).get("AssociationDefaultRouteTableId", "")
    return model.TransitGateway(**_common(reply, "TransitGatewayId"), default_table=default_table)


def vpc(reply: Reply, _: Place) -> model.Vpc:
    blocks = reply.get("CidrBlockAssociationSet") or [reply]
    cidrs = [b["CidrBlock"] for b in blocks if b.get("CidrBlockState", {}).get("State", "associated") == "associated"]
    return model.Vpc(**_common(reply, "VpcId"), cidrs=tuple(sorted(cidrs)))


def subnet(reply: Reply, _: Place) -> model.Subnet:
    return model.Subnet(id=reply["SubnetId"], vpc=reply["VpcId"])
