"""The calls on VPC peerings."""

from collections.abc import Iterator
from dataclasses import replace

from vpcmend.model.change import (
    Change,
    NewPeering,
)
from vpcmend.model.resources import Side
from vpcmend.model.settings import (
    Setting,
    flag,
)
from vpcmend.model.subject import Place
from vpcmend.model.text import plain
from vpcmend.trail.calls.tags import tags_on_create
from vpcmend.trail.shapes import Node

PEERING_HAS_OTHER_TAGS = "A matching peering exists with different tags"


def create_peering(call: Change, request: Node, response: Node) -> Iterator[Change]:
    if not call.ok:
        if call.error == "InvalidParameterValue" and call.message.startswith(PEERING_HAS_OTHER_TAGS):
            yield _repeated_peering(call, request)
        return
    created = response["vpcPeeringConnection"]

    def side(name: str) -> Side:
        info = created[f"{name}VpcInfo"]
        place = Place(info["ownerId"].account, info["region"].region if info["region"] else call.place.region)
        return Side(name, place, plain(info["vpcId"].text))

    detail = NewPeering(side("requester"), side("accepter"), plain(created["status"]["code"].text[:40]))
    yield replace(call, resource=created["vpcPeeringConnectionId"].id, settings=tags_on_create(request), detail=detail)


def _repeated_peering(call: Change, request: Node) -> Change:
    """Reads a request that AWS refused because the peering exists. The error doesn't say which peering that is."""
    peer = Place(
        request["peerOwnerId"].account if request["peerOwnerId"] else call.place.account,
        request["peerRegion"].region if request["peerRegion"] else call.place.region,
    )
    requester = Side("requester", call.place, request["vpcId"].id)
    accepter = Side("accepter", peer, request["peerVpcId"].id)
    return replace(call, settings=tags_on_create(request), detail=NewPeering(requester, accepter))


def peering_options(call: Change, request: Node, _: Node) -> Iterator[Change]:
    settings = {}
    for side in ("requester", "accepter"):
        if value := request[f"{side}PeeringConnectionOptions"]["allowDnsResolutionFromRemoteVpc"]:
            settings[Setting.DNS.key(side)] = flag(value.text.lower() == "true")
    yield replace(call, resource=request["vpcPeeringConnectionId"].id, settings=settings)
