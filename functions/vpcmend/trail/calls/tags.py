"""Tags, as they are set on a create or by a call of their own."""

from collections.abc import Iterator
from dataclasses import replace

from vpcmend.model.change import (
    Change,
    TagRemoval,
)
from vpcmend.model.settings import (
    Setting,
)
from vpcmend.trail.calls.common import ids_among
from vpcmend.trail.shapes import Node, ShapeError


def _tags(tags: Node) -> dict[str, str | None]:
    return {Setting.TAG.key(tag["key"].text): tag["value"].text for tag in tags if tag["key"]}


def tags_on_create(request: Node) -> dict[str, str | None]:
    specifications = request["tagSpecificationSet", "TagSpecification", "TagSpecifications"]
    return {name: value for spec in specifications for name, value in _tags(spec["tags", "Tag"]).items()}


def tag_call(call: Change, request: Node, _: Node) -> Iterator[Change]:
    tags = request["tagSet", "Tag", "tags"]
    resources = request["resourcesSet", "ResourceId"]
    if not resources:
        raise ShapeError("resourcesSet is missing")
    if call.call == "CreateTags":
        call = replace(call, settings=_tags(tags))
    else:
        only_if = {
            Setting.TAG.key(tag["key"].text): tag["value"].text for tag in tags if tag["value"].value is not None
        }
        removed = dict.fromkeys(_tags(tags))
        # A DeleteTags that names no tag removes them all.
        call = replace(call, settings=removed, detail=TagRemoval(everything=not removed, only_if=only_if))
    for resource in resources:
        for resource_id in ids_among(resource.unwrapped("resourceId")):
            yield replace(call, resource=resource_id)
