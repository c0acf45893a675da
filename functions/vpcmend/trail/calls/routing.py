"""The calls on routes, associations and propagations, of a VPC or a transit gateway."""

from collections.abc import Iterator
from dataclasses import replace

from vpcmend.model.change import (
    Change,
    RouteTarget,
)
from vpcmend.model.routing import BY_API
from vpcmend.model.settings import (
    ASSOCIATION,
    DROP,
    ON,
    Setting,
)
from vpcmend.model.subject import prefix_of
from vpcmend.model.text import plain
from vpcmend.trail.calls.common import ids_among
from vpcmend.trail.shapes import Node, ShapeError


def route(call: Change, request: Node, _: Node) -> Iterator[Change]:
    ranges = request["destinationCidrBlock"] or request["destinationIpv6CidrBlock"]
    destination = ranges.cidr or request["destinationPrefixListId"].id
    call = replace(call, resource=request["routeTableId"].id, settings={Setting.ROUTE.key(destination): None})
    if call.call == "DeleteRoute":
        yield call
        return
    targets = [(api, plain(request[api].text)) for api in BY_API if request[api]]
    parameter, target = targets[0] if targets else ("GatewayId", "local")  # as with LocalTarget
    yield replace(
        call,
        names=(target,) if prefix_of(target) else (),
        settings={Setting.ROUTE.key(destination): target},
        detail=RouteTarget(destination, parameter, target),
    )


def propagation(call: Change, request: Node, _: Node) -> Iterator[Change]:
    settings = {Setting.PROPAGATION.key(request["gatewayId"].id): ON if call.call.startswith("Enable") else None}
    yield replace(call, resource=request["routeTableId"].id, settings=settings)


def associate(call: Change, request: Node, response: Node) -> Iterator[Change]:
    table = request["TransitGatewayRouteTableId"].id
    yield replace(
        call,
        resource=request["TransitGatewayAttachmentId"].id,
        names=(table, *ids_among(response["association"]["resourceId"])),
        settings={ASSOCIATION: table if call.call.startswith("Associate") else None},
    )


def transit_propagation(call: Change, request: Node, response: Node) -> Iterator[Change]:
    if not request["TransitGatewayAttachmentId"]:  # an announcement from Cloud WAN
        yield replace(call, resource=request["TransitGatewayRouteTableId"].id)
        return
    attachment = request["TransitGatewayAttachmentId"].id
    yield replace(
        call,
        resource=request["TransitGatewayRouteTableId"].id,
        names=(attachment, *ids_among(response["propagation"]["resourceId"])),
        settings={Setting.PROPAGATION.key(attachment): ON if call.call.startswith("Enable") else None},
    )


def transit_route(call: Change, request: Node, response: Node) -> Iterator[Change]:
    destination = request["DestinationCidrBlock"].cidr
    if not destination:
        raise ShapeError("DestinationCidrBlock is missing")
    # The reply to a delete can still name the attachment that the route led to.
    in_reply = [item["transitGatewayAttachmentId"] for item in response["route"]["transitGatewayAttachments"]]
    named = ids_among(request["TransitGatewayAttachmentId"], *in_reply)[:1]
    target = None
    if not call.call.startswith("Delete"):
        target = named[0] if named else DROP
    yield replace(
        call,
        resource=request["TransitGatewayRouteTableId"].id,
        names=named,
        settings={Setting.ROUTE.key(destination): target},
    )


def delete_attachment(call: Change, request: Node, response: Node) -> Iterator[Change]:
    deleted = response["transitGatewayVpcAttachment"]
    yield replace(
        call,
        resource=request["TransitGatewayAttachmentId"].id,
        names=ids_among(deleted["transitGatewayId"], deleted["vpcId"]),
    )
