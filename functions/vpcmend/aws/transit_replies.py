"""EC2's Describe replies about transit gateways, as resources."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from vpcmend.aws.replies import state_of, tags_of
from vpcmend.model import resources as model
from vpcmend.model.settings import DROP
from vpcmend.model.subject import Place

if TYPE_CHECKING:
    from types_boto3_ec2 import type_defs as api

UNNAMED = "unnamed"  # stands for the attachment of a route or a propagation that AWS lists without one


def attachment(reply: api.TransitGatewayAttachmentTypeDef, _: Place) -> model.Attachment:
    association = reply.get("Association") or {}
    leaving = association.get("State") in ("disassociating", "disassociated")
    return model.Attachment(
        id=reply["TransitGatewayAttachmentId"],
        state=state_of(reply.get("State")),
        tags=tags_of(reply.get("Tags")),
        gateway=reply.get("TransitGatewayId", ""),
        attached=reply.get("ResourceId", ""),
        table="" if leaving else association.get("TransitGatewayRouteTableId", ""),
        gateway_owner=reply.get("TransitGatewayOwnerId", ""),
        type=reply.get("ResourceType", ""),
        owner=reply.get("ResourceOwnerId", ""),
        created=reply.get("CreationTime"),
        policy_table="" if leaving else association.get("TransitGatewayPolicyTableId", ""),
    )


def vpc_attachment(reply: api.TransitGatewayVpcAttachmentTypeDef, _: Place) -> model.VpcAttachment:
    return model.VpcAttachment(
        id=reply["TransitGatewayAttachmentId"],
        state=state_of(reply.get("State")),
        tags=tags_of(reply.get("Tags")),
        subnets=tuple(sorted(reply.get("SubnetIds") or ())),
        ipv6=reply.get("Options", {}).get("Ipv6Support") == "enable",
        appliance_mode=reply.get("Options", {}).get("ApplianceModeSupport") == "enable",
        passes_groups=reply.get("Options", {}).get("SecurityGroupReferencingSupport") == "enable",
    )


def _transit_route(route: api.TransitGatewayRouteTypeDef) -> model.Route:
    blackhole = route.get("State") == "blackhole"
    attachments = list(route.get("TransitGatewayAttachments") or ())
    if blackhole:  # A route to a VPN is a blackhole while the VPN is down, though nobody has changed it.
        attachments = [attachment for attachment in attachments if attachment.get("ResourceType") == "vpn"]
    # With equal-cost paths there are several. Each leads to the same network.
    targets = sorted(filter(None, (attachment.get("TransitGatewayAttachmentId") for attachment in attachments)))
    if targets:
        target = targets[0]
    elif blackhole:
        target = DROP
    else:
        target = route.get("TransitGatewayRouteTableAnnouncementId") or UNNAMED
    return model.Route(
        route.get("DestinationCidrBlock") or route.get("PrefixListId", ""),
        target,
        blackhole=blackhole,
        propagated=route.get("Type") in ("propagated", "system"),
        system=route.get("Type") == "system",
    )


def _propagating(propagation: api.TransitGatewayRouteTablePropagationTypeDef) -> str:
    """Returns what propagates. For a peering with Cloud WAN that is an announcement, and not an attachment."""
    return (
        propagation.get("TransitGatewayAttachmentId")
        or propagation.get("TransitGatewayRouteTableAnnouncementId")
        or UNNAMED
    )


def transit_table(
    reply: api.TransitGatewayRouteTableTypeDef,
    routes: Iterable[api.TransitGatewayRouteTypeDef],
    propagations: Iterable[api.TransitGatewayRouteTablePropagationTypeDef],
    *,
    static_only: bool = False,
    cut_short: bool = False,
) -> model.TransitTable:
    in_force = [_transit_route(route) for route in routes if route.get("State") not in ("deleting", "deleted")]
    enabled = [propagation for propagation in propagations if propagation["State"] in ("enabling", "enabled")]
    return model.TransitTable(
        id=reply["TransitGatewayRouteTableId"],
        state=state_of(reply.get("State")),
        tags=tags_of(reply.get("Tags")),
        gateway=reply["TransitGatewayId"],
        routes=tuple(sorted(in_force, key=lambda route: (route.destination, route.target))),
        propagating=tuple(sorted(map(_propagating, enabled))),
        lists_propagated=not static_only,
        cut_short=cut_short,
    )


def transit_gateway(reply: api.TransitGatewayTypeDef, _: Place) -> model.TransitGateway:
    default_table = reply.get("Options", {}).get("AssociationDefaultRouteTableId", "")
    return model.TransitGateway(
        id=reply["TransitGatewayId"],
        state=state_of(reply.get("State")),
        tags=tags_of(reply.get("Tags")),
        default_table=default_table,
        default_propagation_table=reply.get("Options", {}).get("PropagationDefaultRouteTableId", ""),
        passes_groups=reply.get("Options", {}).get("SecurityGroupReferencingSupport") == "enable",
    )
