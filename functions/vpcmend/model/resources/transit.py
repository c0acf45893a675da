"""Transit gateways and their attachments."""

from datetime import datetime

from vpcmend.model.frozen import frozen
from vpcmend.model.resources.base import Resource
from vpcmend.model.settings import (
    TABLE_IN_USE,
)
from vpcmend.model.subject import Kind


@frozen(kw_only=True)
class TransitGateway(Resource):
    READ = ("ec2:DescribeTransitGateways",)

    default_table: str = ""
    default_propagation_table: str = ""
    passes_groups: bool = False


@frozen(kw_only=True)
class Attachment(Resource):
    """A transit gateway attachment."""

    READ = ("ec2:DescribeTransitGatewayAttachments",)
    KIND = Kind.ATTACHMENT

    gateway: str = ""
    attached: str = ""
    table: str = ""
    gateway_owner: str = ""
    type: str = ""  # of what is attached: vpc, vpn, peering, direct-connect-gateway...
    owner: str = ""  # of what is attached
    created: datetime | None = None
    policy_table: str = ""  # which it can be associated with in place of a route table

    def states(self) -> dict[str, str]:
        states = super().states()
        if self.table:
            states[TABLE_IN_USE] = self.table
        return states


@frozen(kw_only=True)
class VpcAttachment(Resource):
    """The details that a transit gateway attachment has only if it attaches a VPC."""

    READ = ("ec2:DescribeTransitGatewayVpcAttachments",)

    subnets: tuple[str, ...] = ()
    ipv6: bool = False
    appliance_mode: bool = False
    passes_groups: bool = False  # a security group's rule can name a group across it
