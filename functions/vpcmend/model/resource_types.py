"""The types of resource that a check can ask for."""

from vpcmend.model import hosts, resources
from vpcmend.model.resources import Resource

# In the order of reading: what is read first often says which of the later ones are needed.
RESOURCES: tuple[type[Resource], ...] = (
    resources.Vpn,
    resources.CustomerGateway,
    resources.Peering,
    resources.Endpoint,
    resources.RouteTable,
    resources.Attachment,
    resources.TransitGateway,
    resources.TransitTable,
    resources.Vpc,
    resources.SharedRouteTable,
    resources.Subnet,
    resources.VpcAttachment,
    resources.VpnGateway,
    resources.NatGateway,
    resources.InternetGateway,
    resources.EgressOnlyGateway,
    hosts.Interface,
    hosts.PublicInterface,
    hosts.SecurityGroup,
    hosts.NetworkAcl,
    resources.PrefixList,
    resources.VpcDns,
    resources.Trail,
)
BY_NAME = {resource.__name__: resource for resource in RESOURCES}
BY_KIND = {resource.KIND: resource for resource in RESOURCES if resource.KIND}
