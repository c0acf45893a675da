"""The calls that can change where traffic goes, and the types of resource that each one makes out of date."""

from vpcmend.model.hosts import Interface, NetworkAcl, SecurityGroup
from vpcmend.model.resources import (
    Attachment,
    EgressOnlyGateway,
    Endpoint,
    InternetGateway,
    NatGateway,
    Peering,
    PrefixList,
    Resource,
    RouteTable,
    SharedRouteTable,
    Subnet,
    TransitGateway,
    TransitTable,
    Vpc,
    VpcAttachment,
    Vpn,
    VpnGateway,
)

Types = tuple[type[Resource], ...]

# What the inventory lists in each place. It also has the prefix lists and the appliances that routes name.
LISTED: Types = (
    Vpc, Subnet, RouteTable, SharedRouteTable, Peering, Attachment, VpcAttachment, TransitTable, Vpn, VpnGateway,
    NatGateway, InternetGateway, EgressOnlyGateway, Endpoint, TransitGateway,
)  # fmt: skip
COMPARED: Types = (*LISTED, PrefixList, Interface, NetworkAcl, SecurityGroup)  # all that a comparison can read

_TRANSIT: Types = (Attachment, VpcAttachment, TransitTable, RouteTable)
_GROUPS: list[tuple[Types, tuple[str, ...]]] = [
    (
        (RouteTable,),
        (
            "CreateRoute", "ReplaceRoute", "DeleteRoute", "DeleteRouteTable", "AssociateRouteTable",
            "DisassociateRouteTable", "ReplaceRouteTableAssociation", "EnableVgwRoutePropagation",
            "DisableVgwRoutePropagation",
        ),
    ),
    (
        (Vpc, Subnet, RouteTable, SharedRouteTable),
        (
            "CreateSubnet", "DeleteSubnet", "AssociateVpcCidrBlock", "DisassociateVpcCidrBlock",
            "AssociateSubnetCidrBlock", "DisassociateSubnetCidrBlock",
        ),
    ),
    (
        (Vpc, Subnet),
        (
            "ModifyVpcBlockPublicAccessOptions", "CreateVpcBlockPublicAccessExclusion",
            "ModifyVpcBlockPublicAccessExclusion", "DeleteVpcBlockPublicAccessExclusion",
        ),
    ),
    ((Peering, RouteTable), ("AcceptVpcPeeringConnection", "DeleteVpcPeeringConnection")),
    (
        (Attachment,),
        (
            "AssociateTransitGatewayRouteTable", "DisassociateTransitGatewayRouteTable",
            "AssociateTransitGatewayPolicyTable", "DisassociateTransitGatewayPolicyTable",
        ),
    ),
    (
        _TRANSIT,
        (
            "CreateTransitGatewayVpcAttachment", "AcceptTransitGatewayVpcAttachment",
            "ModifyTransitGatewayVpcAttachment", "DeleteTransitGatewayVpcAttachment",
            "AcceptTransitGatewayPeeringAttachment", "DeleteTransitGatewayPeeringAttachment",
            "CreateTransitGatewayConnect", "DeleteTransitGatewayConnect",
        ),
    ),
    (
        (TransitTable,),
        (
            "CreateTransitGatewayRoute", "ReplaceTransitGatewayRoute", "DeleteTransitGatewayRoute",
            "EnableTransitGatewayRouteTablePropagation", "DisableTransitGatewayRouteTablePropagation",
            "DeleteTransitGatewayRouteTable", "CreateTransitGatewayPrefixListReference",
            "ModifyTransitGatewayPrefixListReference", "DeleteTransitGatewayPrefixListReference",
        ),
    ),
    ((RouteTable, TransitTable), ("ModifyManagedPrefixList", "RestoreManagedPrefixListVersion")),
    ((NatGateway, RouteTable), ("DeleteNatGateway",)),
    ((InternetGateway, RouteTable), ("AttachInternetGateway", "DetachInternetGateway")),
    ((EgressOnlyGateway, RouteTable), ("DeleteEgressOnlyInternetGateway",)),
    ((VpnGateway, RouteTable), ("AttachVpnGateway", "DetachVpnGateway")),
    ((Vpn, *_TRANSIT), ("CreateVpnConnection", "ModifyVpnConnection", "DeleteVpnConnection")),
    ((Vpn, RouteTable), ("CreateVpnConnectionRoute", "DeleteVpnConnectionRoute")),
    ((Endpoint, RouteTable), ("CreateVpcEndpoint", "ModifyVpcEndpoint", "DeleteVpcEndpoints")),
    (
        (NetworkAcl,),
        ("CreateNetworkAclEntry", "ReplaceNetworkAclEntry", "DeleteNetworkAclEntry", "ReplaceNetworkAclAssociation"),
    ),
]  # fmt: skip
MAKES_STALE: dict[str, Types] = {call: types for types, calls in _GROUPS for call in calls}
ROUTING_CALLS = tuple(MAKES_STALE)

# These are frequent, so they are watched only if a rule has a protocol. Groups are not stored, but read as needed.
GROUP_CALLS = (
    "AuthorizeSecurityGroupIngress", "AuthorizeSecurityGroupEgress", "RevokeSecurityGroupIngress",
    "RevokeSecurityGroupEgress", "ModifySecurityGroupRules", "ModifyNetworkInterfaceAttribute",
)  # fmt: skip
