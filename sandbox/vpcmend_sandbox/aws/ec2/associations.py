"""Which transit gateway route table an attachment uses, and which ones it propagates to."""

from collections.abc import Callable

from ..errors import AwsError
from ..wire import Json
from .describe import selector
from .transit import ATTACHMENTS, TABLES, Attachment, TransitTable, check_available, live_attachments
from .world import Handler, Region

_FILTERS = {
    "transit-gateway-attachment-id": "TransitGatewayAttachmentId",
    "resource-id": "ResourceId",
    "resource-type": "ResourceType",
}


def _pair(region: Region, params: Json) -> tuple[Attachment, TransitTable]:
    table: TransitTable = TABLES.require(region, params["TransitGatewayRouteTableId"])
    attachment: Attachment = ATTACHMENTS.require(region, params.get("TransitGatewayAttachmentId", ""))
    if attachment.gateway is not table.gateway:
        raise AwsError("InvalidParameterValue", f"{attachment.id} and {table.id} belong to different transit gateways")
    check_available(region, table)
    check_available(region, attachment)
    return attachment, table


def _link(attachment: Attachment, table: TransitTable, state: str) -> Json:
    return {
        "TransitGatewayRouteTableId": table.id,
        "TransitGatewayAttachmentId": attachment.id,
        "ResourceId": attachment.resource_id,
        "ResourceType": attachment.resource_type,
        "State": state,
    }


def _associate(region: Region, params: Json) -> Json:
    attachment, table = _pair(region, params)
    if attachment.table_id:
        message = f"Transit Gateway Attachment {attachment.id} is already associated to a route table."
        raise AwsError("Resource.AlreadyAssociated", message)
    attachment.table_id = table.id
    return {"Association": _link(attachment, table, "associating")}


def _disassociate(region: Region, params: Json) -> Json:
    attachment, table = _pair(region, params)
    if attachment.table_id != table.id:
        raise AwsError("InvalidAssociation.NotFound", f"{attachment.id} is not associated with {table.id}")
    attachment.table_id = None
    return {"Association": _link(attachment, table, "disassociating")}


def _enable_propagation(region: Region, params: Json) -> Json:
    attachment, table = _pair(region, params)
    if table.id in attachment.propagates_to:
        raise AwsError("TransitGatewayRouteTablePropagation.Duplicate", f"{attachment.id} already propagates there")
    attachment.propagates_to.add(table.id)
    return {"Propagation": _link(attachment, table, "enabled")}


def _disable_propagation(region: Region, params: Json) -> Json:
    attachment, table = _pair(region, params)
    if table.id not in attachment.propagates_to:
        raise AwsError("TransitGatewayRouteTablePropagation.NotFound", f"{attachment.id} does not propagate there")
    attachment.propagates_to.remove(table.id)
    return {"Propagation": _link(attachment, table, "disabled")}


def _lister(key: str, state: str, linked: Callable[[Attachment, str], bool]) -> Handler:
    def handler(region: Region, params: Json) -> Json:
        table: TransitTable = TABLES.require(region, params["TransitGatewayRouteTableId"])
        links = [
            _link(one, table, state) for one in live_attachments(region, table.gateway.id) if linked(one, table.id)
        ]
        links = list(filter(selector(params, _FILTERS), links))
        token = params.get("NextToken", "0")
        if not token.isdecimal():
            raise AwsError("InvalidPaginationToken", f"The token '{token}' is invalid")
        end = int(token) + params.get("MaxResults", len(links))
        return {key: links[int(token) : end], "NextToken": str(end) if end < len(links) else None}

    return handler


HANDLERS: dict[str, Handler] = {
    "AssociateTransitGatewayRouteTable": _associate,
    "DisassociateTransitGatewayRouteTable": _disassociate,
    "EnableTransitGatewayRouteTablePropagation": _enable_propagation,
    "DisableTransitGatewayRouteTablePropagation": _disable_propagation,
    "GetTransitGatewayRouteTableAssociations": _lister(
        "Associations", "associated", lambda attachment, table_id: attachment.table_id == table_id
    ),
    "GetTransitGatewayRouteTablePropagations": _lister(
        "TransitGatewayRouteTablePropagations",
        "enabled",
        lambda attachment, table_id: table_id in attachment.propagates_to,
    ),
}
