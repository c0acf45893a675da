"""What the parsers of several kinds of call share."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from vpcmend.model.change import (
    Change,
)
from vpcmend.model.settings import (
    Setting,
)
from vpcmend.model.subject import prefix_of
from vpcmend.model.text import plain
from vpcmend.trail.shapes import Node

# A parser gets the Change with only its common fields set, then the request and the response.
CallParser = Callable[[Change, Node, Node], Iterator[Change]]
MAX_IDS = 50


def ids_among(*nodes: Node) -> tuple[str, ...]:
    """Returns the text of those nodes that hold a resource id."""
    return tuple(node.text for node in nodes if prefix_of(node.text))


def naming_only(resource_field: str, *other_fields: str) -> CallParser:
    """Returns a parser for a call that only names resources."""

    def parse(call: Change, request: Node, _: Node) -> Iterator[Change]:
        others = [request[field] for field in other_fields]
        yield replace(call, resource=request[resource_field].id, names=ids_among(*others))

    return parse


def naming_any(call: Change, request: Node, response: Node) -> Iterator[Change]:
    """Copies a record's ids and routed ranges. It is for the calls whose effect is read from Describe."""
    values = (value.value for node in (request, response) for _, value in node.walk())
    ids = list(dict.fromkeys(value for value in values if isinstance(value, str) and prefix_of(value)))
    ranges = [value.cidr for path, value in request.walk() if path.endswith(("Cidr", "DestinationCidrBlock"))]
    if call.ok:
        resource, *others = ids[:MAX_IDS] or [""]
        yield replace(call, resource=resource, names=(*others, *ranges[:MAX_IDS]))


def named_options(request: Node, *names: str) -> dict[str, str | None]:
    return {Setting.OPTION.key(name): plain(request[name].text[:100]) for name in names if request[name]}
