"""The calls on VPC endpoints."""

import json
from collections.abc import Iterator
from dataclasses import replace

from vpcmend.model.change import (
    Change,
    NewEndpoint,
)
from vpcmend.model.codec import fingerprint
from vpcmend.model.settings import (
    ON,
    Setting,
)
from vpcmend.model.text import plain
from vpcmend.trail.calls.common import named_options
from vpcmend.trail.calls.tags import tags_on_create
from vpcmend.trail.shapes import Node, ShapeError

ENDPOINT_FIELDS = (
    "SubnetId", "SecurityGroupId", "RouteTableId", "PrivateDnsEnabled", "IpAddressType", "DnsOptions",
    "SubnetConfiguration", "ServiceRegion",
)  # fmt: skip
ENDPOINT_LISTS = {
    "RouteTable": Setting.ENDPOINT_TABLE,
    "Subnet": Setting.SUBNET,
    "SecurityGroup": Setting.ENDPOINT_GROUP,
}


def create_endpoint(call: Change, request: Node, response: Node) -> Iterator[Change]:
    parameters = _endpoint_parameters(request)
    tables = {Setting.ENDPOINT_TABLE.key(table): ON for table in parameters.get("RouteTableId", "").split()}
    service = request["ServiceName"] or request["ResourceConfigurationArn"] or request["ServiceNetworkArn"]
    yield replace(
        call,
        resource=response["vpcEndpoint"]["vpcEndpointId"].id if call.ok else "",
        settings=tags_on_create(request) | tables,
        detail=NewEndpoint(
            vpc=request["VpcId"].id,
            service=plain(service.text[:400]),
            type=plain(request["VpcEndpointType"].text) or None,
            request=parameters,
        ),
    )


def _endpoint_parameters(request: Node) -> dict[str, str]:
    """Flattens a create's parameters to text, so that two requests can be compared."""
    values: dict[str, list[str]] = {}
    for field in ENDPOINT_FIELDS:
        for path, value in request[field, f"{field}s", f"{field}Set"].walk(field):
            values.setdefault(path, []).append(value.text)
    parameters = {path: " ".join(sorted(texts)) for path, texts in values.items()}
    if policy := request["PolicyDocument"].text:
        parameters["PolicyDocument"] = _policy_summary(policy)
    return parameters


def _policy_summary(text: str) -> str:
    """Describes a policy by a hash, which is the same whatever its layout and the order of its keys."""
    try:
        policy = json.loads(text)
    except ValueError:  # AWS refused it, and the record says so
        policy = text
    return f"a policy with the hash {fingerprint(policy)[:8]}"


def modify_endpoint(call: Change, request: Node, _: Node) -> Iterator[Change]:
    settings: dict[str, str | None] = {}
    for noun, setting in ENDPOINT_LISTS.items():
        for verb, value in (("Add", ON), ("Remove", None)):
            for member in request[f"{verb}{noun}Id", f"{verb}{noun}Ids", f"{verb}{noun}IdSet"]:
                settings[setting.key(member.id)] = value
    settings |= named_options(request, "PrivateDnsEnabled", "IpAddressType")
    if policy := request["PolicyDocument"].text:
        settings[Setting.OPTION.key("PolicyDocument")] = _policy_summary(policy)
    elif request["ResetPolicy"].text == "true":
        settings[Setting.OPTION.key("PolicyDocument")] = "the default policy"
    yield replace(call, resource=request["VpcEndpointId"].id, settings=settings)


def delete_endpoints(call: Change, request: Node, response: Node) -> Iterator[Change]:
    ids = request["VpcEndpointId", "VpcEndpointIds", "vpcEndpointIdSet"]
    if not ids:
        raise ShapeError("VpcEndpointId is missing")
    failed = {
        item["resourceId"].text: item["error"]["code"].text or "Unsuccessful" for item in response["unsuccessful"]
    }
    for endpoint in ids:
        yield replace(call, resource=endpoint.id, error=call.error or plain(failed.get(endpoint.id, "")))
