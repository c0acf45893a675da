"""One API call, as it touched one resource."""

import re
from collections.abc import Mapping
from dataclasses import field, replace
from datetime import datetime, timedelta

from vpcmend.model.frozen import frozen
from vpcmend.model.redaction import KnownKeys, V
from vpcmend.model.resources import Side, TunnelOption
from vpcmend.model.settings import ASSOCIATION, Setting, is_on, parse_key
from vpcmend.model.subject import Identity, Kind, Place
from vpcmend.model.text import quoted, when

CREATES = ("CreateCustomerGateway", "CreateVpnConnection", "CreateVpcPeeringConnection", "CreateVpcEndpoint")
DELETES = (
    "DeleteCustomerGateway", "DeleteVpnConnection", "DeleteVpcPeeringConnection", "DeleteVpcEndpoints",
    "DeleteRouteTable", "DeleteTransitGatewayVpcAttachment", "DeleteTransitGatewayPeeringAttachment",
    "DeleteTransitGatewayRouteTable",
)  # fmt: skip
GATEWAY_DELETES = (
    "DeleteNatGateway", "DeleteTransitGateway", "DeleteEgressOnlyInternetGateway", "DeleteVpnGateway",
    "DeleteInternetGateway",
)  # fmt: skip
TRANSIT_TABLE_CALLS = (
    "CreateTransitGatewayRoute", "ReplaceTransitGatewayRoute", "DeleteTransitGatewayRoute",
    "EnableTransitGatewayRouteTablePropagation", "DisableTransitGatewayRouteTablePropagation",
    "DeleteTransitGatewayRouteTable",
)  # fmt: skip
TAG_CALLS = ("CreateTags", "DeleteTags")
ONE_RUN = timedelta(minutes=1)  # Calls this close together are taken to come from one run of a tool.
SSO_ROLE = re.compile(r"AWSReservedSSO_(.+)_[0-9a-f]+")  # The middle is the permission set.


@frozen
class Actor:
    """Who made a call, and with which tool."""

    principal: str  # the role or user, never the role session
    session: str = ""
    tool: str = "unknown"
    version: str = ""
    provider_version: str = ""  # of terraform-provider-aws

    @property
    def iac(self) -> bool:
        """Whether the tool manages infrastructure as code, and so keeps a state."""
        return self.tool in ("terraform", "opentofu", "pulumi", "crossplane", "cloudformation")

    @property
    def uses_terraform_provider(self) -> bool:
        return self.tool in ("terraform", "opentofu", "pulumi", "crossplane")

    @property
    def session_name(self) -> str:
        """The name of the role session. It is empty for a caller that has none, such as an IAM user."""
        return self.session.rpartition("/")[2] if ":assumed-role/" in self.session else ""

    @property
    def tooling(self) -> str:
        provider = f", AWS provider {self.provider_version}" if self.provider_version else ""
        return f"{self.tool} {self.version}".strip() + provider

    def __str__(self) -> str:
        """Returns how a sentence names the caller: the person if the session shows one, and else the role."""
        name = short_principal(self.principal)
        role = name.removeprefix("role/")
        by_sso = SSO_ROLE.fullmatch(role)
        if not (self.session_name and (by_sso or self.tool == "console" or "@" in self.session_name)):
            return name
        role = by_sso[1] if by_sso else role
        return (
            f"{self.session_name} ({role})" if self.tool == "unknown" else f"{self.session_name} ({role}, {self.tool})"
        )

    @property
    def in_full(self) -> str:
        """The principal's ARN, with its tool and its session."""
        text = self.principal if self.tool == "unknown" else f"{self.principal} ({self.tooling})"
        return f"{text} in the session {quoted(self.session_name)}" if self.session_name else text


def short_principal(principal: str) -> str:
    """Returns a principal without its partition, account and path, such as `role/payments`."""
    if not principal.startswith("arn:") or principal.count(":") < 5:
        return principal
    *_, account, resource = principal.split(":", 5)
    if resource == "root":
        return f"the root user of account {account}"
    return f"{resource.partition('/')[0]}/{resource.rpartition('/')[2]}"


@frozen
class NewGateway:
    address: str = ""
    asn: str = ""
    device: str = ""


@frozen
class NewVpn:
    customer_gateway: str
    gateway: str
    tunnels: tuple[TunnelOption, ...] = ()  # in the requested order; empty where the record shows none


@frozen
class TunnelEdit:
    """What a call that changed a tunnel's options did, besides its settings."""

    outside: str
    keyed: bool = False  # it set the pre-shared key, or where that is stored
    interrupts: bool = True  # unless it asked AWS to skip the tunnel's replacement


@frozen
class NewPeering:
    requester: Side
    accepter: Side
    state: str = ""  # `active` if the call returned one that was already there


@frozen
class NewEndpoint:
    vpc: str
    service: str
    type: str | None = None
    request: Mapping[str, str] = field(default_factory=dict)  # the other parameters, to compare two requests


@frozen
class RouteTarget:
    destination: str
    parameter: str  # as the API spells it: GatewayId
    target: str


@frozen
class TagRemoval:
    everything: bool = False
    only_if: Mapping[str, str] = field(default_factory=dict)  # setting -> the value it must have to be removed


Detail = NewGateway | NewVpn | TunnelEdit | NewPeering | NewEndpoint | RouteTarget | TagRemoval


@frozen
class Change:
    event_id: str
    time: datetime
    place: Place
    call: str
    actor: Actor
    resource: str = ""  # empty for a create that failed
    names: tuple[str, ...] = ()  # other ids that the call named
    settings: Mapping[str, str | None] = field(default_factory=dict)  # what it asked for; None removes
    detail: Detail | None = None
    error: str = ""  # without CloudTrail's `Client.` prefix
    message: str = ""
    source_ip: str = ""

    @property
    def ok(self) -> bool:
        return not self.error

    @property
    def key(self) -> str:
        return f"{self.event_id}#{self.resource}"

    @property
    def identity(self) -> Identity | None:
        match self.detail:
            case NewVpn(customer_gateway, gateway):
                return Identity.of_vpn(customer_gateway, gateway)
            case NewPeering(requester, accepter) if not self.ok:
                return Identity(Kind.PEERING_REQUEST, f"{requester.vpc}+{accepter.vpc}")
            case NewPeering(requester, accepter):
                return Identity.of_peering(requester.vpc, accepter.vpc)
            case NewEndpoint(vpc, service):
                return Identity.of_endpoint(vpc, service)
        return None

    @property
    def tags(self) -> dict[str, str | None]:
        """The tags that the call asked for, by key. A value of None removes the tag."""
        return Setting.TAG.among(self.settings)

    @property
    def associated_table(self) -> str | None:
        """The transit gateway route table that it asked to associate."""
        return self.settings.get(ASSOCIATION)

    def dns_resolution(self, side: Side) -> bool | None:
        """Returns what the call asked that side's DNS option to be, or None if it left the option alone."""
        return is_on(self.settings[side.dns_setting]) if side.dns_setting in self.settings else None

    def effect(self, before: Mapping[str, str | None]) -> dict[str, str | None]:
        """Returns the settings that the call changed, given those that were known before it."""
        if not self.ok:
            return {}
        if not isinstance(self.detail, TagRemoval):
            return dict(self.settings)
        if self.detail.everything:
            return {Setting.TAG.key(key): None for key in Setting.TAG.among(before) if not key.startswith("aws:")}
        only_if = self.detail.only_if
        return {name: None for name in self.settings if name not in only_if or only_if[name] == before.get(name)}

    def without(self, keys: KnownKeys) -> "Change":
        """Returns the call with those pre-shared keys masked in its tags."""

        def masked(settings: Mapping[str, V]) -> dict[str, V]:
            others = {name: value for name, value in settings.items() if parse_key(name)[0] is not Setting.TAG}
            tags = keys.mask_tags(Setting.TAG.among(settings))
            return others | {Setting.TAG.key(name): value for name, value in tags.items()}

        detail = self.detail
        if isinstance(detail, TagRemoval):
            detail = replace(detail, only_if=masked(detail.only_if))
        # When AWS refuses a tag, it may quote it.
        return replace(self, settings=masked(self.settings), detail=detail, message=keys.mask(self.message))

    @property
    def tags_a_vpn_or_its_gateway(self) -> bool:
        return self.resource.startswith(("vpn-", "cgw-", "vgw-")) and bool(self.tags)

    @property
    def byline(self) -> str:
        return f"{self.actor} at {when(self.time)}"

    @property
    def caller(self) -> str:
        return self.actor.in_full


def rule_for(call: str) -> str:
    """Returns the name of the EventBridge rule that delivers a call."""
    return "tags" if call in TAG_CALLS else "calls"
