"""The kinds of resource that the audit knows, in no tool's words."""

from enum import StrEnum, auto


class ResourceKind(StrEnum):
    """A kind of resource. The value is what a finding calls it."""

    OTHER = "resource"
    VPC = "VPC"
    SUBNET = "subnet"
    TABLE = "route table"
    CUSTOMER_GATEWAY = "customer gateway"
    VPN = "VPN"
    VPN_GATEWAY = "virtual private gateway"
    INTERNET_GATEWAY = "internet gateway"
    EGRESS_GATEWAY = "egress-only internet gateway"
    CARRIER_GATEWAY = "carrier gateway"
    NAT_GATEWAY = "NAT gateway"
    INTERFACE = "network interface"
    INSTANCE = "instance"
    ENDPOINT = "endpoint"
    PEERING = "peering"
    TRANSIT_GATEWAY = "transit gateway"
    TRANSIT_TABLE = "transit gateway route table"
    ATTACHMENT = "transit gateway attachment"
    # These manage a resource that something else has made.
    PEERING_ACCEPTER = "peering's accepter"
    PEERING_OPTIONS = "peering's options"
    ATTACHMENT_ACCEPTER = "attachment's accepter"
    # These are settings of another resource, their parent.
    ROUTE = "route"
    TABLE_ASSOCIATION = "route table association"
    MAIN_TABLE_ASSOCIATION = "main route table association"
    PROPAGATION = "route propagation"
    VPC_RANGE = "VPC range"
    VPN_ROUTE = "VPN route"
    GATEWAY_ATTACHMENT = "gateway attachment"
    TRANSIT_ROUTE = "transit gateway route"
    TRANSIT_ASSOCIATION = "transit gateway route table association"
    TRANSIT_PROPAGATION = "transit gateway propagation"
    ENDPOINT_TABLE = "endpoint's route table"
    ENDPOINT_SUBNET = "endpoint's subnet"
    ENDPOINT_GROUP = "endpoint's security group"
    ENDPOINT_POLICY = "endpoint's policy"
    ENDPOINT_DNS = "endpoint's private DNS"
    SERVICE_PRINCIPAL = "allowed principal"
    PREFIX_LIST_ENTRY = "prefix list entry"
    INBOUND_RULE = "inbound rule"
    OUTBOUND_RULE = "outbound rule"
    ACL_ASSOCIATION = "network ACL association"
    TAG = "tag"


class Field(StrEnum):
    """The arguments that the checks compare. A flag is "true" or "false"."""

    # A setting has these three. For a route they are its table, its destination and its target.
    PARENT = auto()
    ENTRY = auto()  # which of its parent's settings of that kind it is, where there can be several
    TARGET = auto()

    VPC = auto()
    PEER_VPC = auto()
    PEER_REGION = auto()
    AUTO_ACCEPT = auto()
    RANGE = auto()
    ZONE = auto()
    SUBNET = auto()
    MAIN_TABLE = auto()  # a VPC's, or the one that a resource adopts
    GATEWAY = auto()  # the transit gateway or the virtual private gateway that it is on
    TRANSIT_GATEWAY = auto()  # where the argument can take nothing else, and the type's kind doesn't say so
    CUSTOMER_GATEWAY = auto()
    ATTACHMENT = auto()  # a VPN's, to its transit gateway
    ADDRESS = auto()
    ASN = auto()
    DEVICE = auto()
    SERVICE = auto()
    TYPE = auto()
    ASSOCIATES = auto()  # with the default table. A gateway's holds for its new attachments.
    PROPAGATES = auto()
    ASSOCIATION_TABLE = auto()  # a transit gateway's default ones
    PROPAGATION_TABLE = auto()
    DNS_HOSTNAMES = auto()  # a VPC's
    DNS_SUPPORT = auto()
    REPLACES = auto()  # an association takes the place of the one that is there
    RANGE_V6 = auto()
    ZONE_NAME = auto()  # which a subnet that is yet to be made may have without the zone's id
    INTERFACE = auto()  # an instance's primary one
    APPLIANCE_MODE = auto()  # an attachment's
    IPV6 = auto()
    PEER_GATEWAY = auto()  # the transit gateway at the other end of a peering attachment
    ORIGINAL_TABLE = auto()  # the one that becomes a VPC's main table again when this association is destroyed


# Baselines hold findings' ids, which are made of the other fields. These must not change them.
NOT_IN_IDS = (
    Field.TRANSIT_GATEWAY, Field.RANGE_V6, Field.ZONE_NAME, Field.INTERFACE, Field.APPLIANCE_MODE, Field.IPV6,
    Field.PEER_GATEWAY, Field.ORIGINAL_TABLE,
)  # fmt: skip

# Creating one that exists returns the existing one. AWS refuses a second of any other kind with a unique key.
ADOPTABLE = (ResourceKind.CUSTOMER_GATEWAY, ResourceKind.VPN, ResourceKind.PEERING)
# These have the id of a resource that something else has made, and destroying them leaves it there.
NON_OWNING = (ResourceKind.PEERING_ACCEPTER, ResourceKind.PEERING_OPTIONS, ResourceKind.ATTACHMENT_ACCEPTER)

# No two resources of a kind can have the same values in these fields. Those values are a resource's unique key.
UNIQUE_KEYS: dict[ResourceKind, tuple[Field, ...]] = {
    ResourceKind.CUSTOMER_GATEWAY: (Field.ADDRESS, Field.ASN, Field.DEVICE),
    ResourceKind.VPN: (Field.CUSTOMER_GATEWAY, Field.GATEWAY),  # two can, if their options differ
    ResourceKind.PEERING: (Field.VPC, Field.PEER_VPC),
    ResourceKind.ATTACHMENT: (Field.VPC, Field.GATEWAY),
    **dict.fromkeys(
        (
            ResourceKind.ROUTE,
            ResourceKind.PROPAGATION,
            ResourceKind.VPN_ROUTE,
            ResourceKind.TRANSIT_ROUTE,
            ResourceKind.TRANSIT_PROPAGATION,
            ResourceKind.ENDPOINT_TABLE,
            ResourceKind.ENDPOINT_SUBNET,
            ResourceKind.ENDPOINT_GROUP,
        ),
        (Field.PARENT, Field.ENTRY),
    ),
    **dict.fromkeys(
        (
            ResourceKind.TABLE_ASSOCIATION,
            ResourceKind.MAIN_TABLE_ASSOCIATION,
            ResourceKind.TRANSIT_ASSOCIATION,
            ResourceKind.GATEWAY_ATTACHMENT,
        ),
        (Field.PARENT,),
    ),
}

PREFIXES = {
    ResourceKind.VPC: "vpc",
    ResourceKind.SUBNET: "subnet",
    ResourceKind.TABLE: "rtb",
    ResourceKind.CUSTOMER_GATEWAY: "cgw",
    ResourceKind.VPN: "vpn",
    ResourceKind.VPN_GATEWAY: "vgw",
    ResourceKind.INTERNET_GATEWAY: "igw",
    ResourceKind.EGRESS_GATEWAY: "eigw",
    ResourceKind.CARRIER_GATEWAY: "cagw",
    ResourceKind.NAT_GATEWAY: "nat",
    ResourceKind.INTERFACE: "eni",
    ResourceKind.INSTANCE: "i",
    ResourceKind.ENDPOINT: "vpce",
    ResourceKind.PEERING: "pcx",
    ResourceKind.PEERING_ACCEPTER: "pcx",
    ResourceKind.PEERING_OPTIONS: "pcx",
    ResourceKind.TRANSIT_GATEWAY: "tgw",
    ResourceKind.TRANSIT_TABLE: "tgw-rtb",
    ResourceKind.ATTACHMENT: "tgw-attach",
    ResourceKind.ATTACHMENT_ACCEPTER: "tgw-attach",
}
