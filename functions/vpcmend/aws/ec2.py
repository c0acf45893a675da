"""Reading the network, and making the few edits that fixes need."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar, cast

from botocore.exceptions import ClientError

from vpcmend.aws import describe, replies, transit_replies
from vpcmend.aws.clients import Clients, error_code, naming_refusals
from vpcmend.aws.cloudtrail import describe_trails
from vpcmend.aws.listings import LISTINGS
from vpcmend.model import resources as model
from vpcmend.model.errors import NotAllowedError, WriteRejectedError
from vpcmend.model.fix import Edit
from vpcmend.model.redaction import KnownKeys, could_hold_a_key, is_masked
from vpcmend.model.settings import Setting, is_on
from vpcmend.model.subject import Place
from vpcmend.model.text import plain

if TYPE_CHECKING:
    from types_boto3_ec2 import EC2Client
    from types_boto3_ec2 import type_defs as api

log = logging.getLogger(__name__)

R = TypeVar("R", bound=model.Resource)
FILTER_VALUES = 200  # EC2's limit for one call
TRANSIT_TABLE_FILTERS = {"id": "transit-gateway-route-table-id", "gateway": "transit-gateway-id"}


class Ec2Reader:
    def __init__(self, clients: Clients) -> None:
        self._clients = clients

    def describe(self, place: Place, kind: type[R], by: str = "", values: Collection[str] = ()) -> list[R]:
        """Returns at least the resources whose attribute `by` has one of the values, or all of them without `by`."""
        if kind is model.Trail:
            return cast(list[R], describe_trails(self._clients.get("cloudtrail", place), place))
        with naming_refusals(kind.READ[0]):
            client = self._clients.get("ec2", place)
            if kind is model.VpcDns:
                return cast(list[R], [replies.vpc_dns(*found) for found in describe.vpc_dns(client, values)])
            if kind is model.PrefixList:
                return cast(list[R], [replies.prefix_list(*found) for found in describe.prefix_lists(client, values)])
            if kind is model.TransitTable:
                return cast(list[R], list(_transit_tables(client, by, values)))
            listing = LISTINGS[kind]
            calls = _filters_per_call(listing.filters, by, values)
            items = (item for filters in calls for item in listing.fetch(client, filters))
            found = cast(list[R], listing.resources(items, place))
        return self._without_keys(place, found) if kind in (model.CustomerGateway, model.VpnGateway) else found

    def _without_keys(self, place: Place, gateways: list[R]) -> list[R]:
        """People also note a pre-shared key in a gateway's tags, and only the VPN's reply shows it to be one."""
        keys = KnownKeys()
        if any(could_hold_a_key(*gateway.tags.keys(), *gateway.tags.values()) for gateway in gateways):
            try:
                for vpn in self.describe(place, model.Vpn):
                    keys |= vpn.keys
            except NotAllowedError as error:
                log.warning("%s: a pre-shared key in a gateway's tag can't be recognized: %s", place, error)
        return [replace(gateway, tags=keys.mask_tags(gateway.tags)) for gateway in gateways]


class Ec2(Ec2Reader):
    def apply(self, edit: Edit) -> None:
        """Makes the edit. After any error but WriteRejectedError and NotAllowedError, it may have been made."""
        try:
            with naming_refusals(f"ec2:{edit.call}"):
                EDITS[edit.call](self._clients.get("ec2", edit.place, retry=False), edit)
        except ClientError as error:
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
            if status < 500 or error_code(error) == "RequestLimitExceeded":
                raise WriteRejectedError(
                    plain(f"{error_code(error)}: {error.response['Error'].get('Message', '')}")
                ) from error
            raise


def _filters_per_call(filters: Mapping[str, str], by: str, values: Collection[str]) -> list[describe.Filters]:
    """Returns the filters for each of the Describe calls that it takes to ask about all the values."""
    if by not in filters:
        return [()]
    ordered = sorted(values)
    chunks = [ordered[start : start + FILTER_VALUES] for start in range(0, len(ordered), FILTER_VALUES)]
    return [[{"Name": filters[by], "Values": chunk}] for chunk in chunks]


def _transit_tables(client: EC2Client, by: str, values: Collection[str]) -> Iterator[model.TransitTable]:
    """Yields transit gateway route tables. Each takes one more call for its routes and one for its propagations."""
    _, search, get_propagations = model.TransitTable.READ
    for filters in _filters_per_call(TRANSIT_TABLE_FILTERS, by, values):
        for table in describe.transit_tables(client, filters):
            if table["State"] != "available":
                yield transit_replies.transit_table(table, (), ())
                continue
            with naming_refusals(search):
                routes, cut_short = describe.transit_routes(client, table["TransitGatewayRouteTableId"])
            with naming_refusals(get_propagations):
                propagations = list(describe.propagations(client, table["TransitGatewayRouteTableId"]))
            yield transit_replies.transit_table(table, routes, propagations, cut_short=cut_short)


def _set_peering_dns(client: EC2Client, edit: Edit) -> None:
    # Only this field is sent: the ClassicLink fields fail across Regions even as false, and another one is billed.
    ((side, value),) = Setting.DNS.among(edit.new).items()
    options: api.PeeringConnectionOptionsRequestTypeDef = {"AllowDnsResolutionFromRemoteVpc": is_on(value)}
    modify = client.modify_vpc_peering_connection_options
    match side:
        case "requester":
            modify(VpcPeeringConnectionId=edit.resource, RequesterPeeringConnectionOptions=options)
        case "accepter":
            modify(VpcPeeringConnectionId=edit.resource, AccepterPeeringConnectionOptions=options)
        case _:
            raise ValueError(f"a peering has no side {side}")


def _set_tags(client: EC2Client, edit: Edit) -> None:
    tags = Setting.TAG.among(edit.new).items()
    if any(is_masked(key, value) for key, value in tags):
        raise WriteRejectedError("that tag held a pre-shared key, which vpcmend doesn't keep")
    written: list[api.TagTypeDef] = [{"Key": key, "Value": value} for key, value in tags if value is not None]
    removed: list[api.TagTypeDef] = [{"Key": key} for key, value in tags if value is None]
    if written:
        client.create_tags(Resources=[edit.resource], Tags=written)
    if removed:
        client.delete_tags(Resources=[edit.resource], Tags=removed)


EDITS = {"ModifyVpcPeeringConnectionOptions": _set_peering_dns, "CreateTags": _set_tags}
