"""Putting Name tags in place of resource ids. Checks write ids, and people read Names."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from vpcmend.model.resources import Resource
from vpcmend.model.subject import prefix_of
from vpcmend.model.text import quoted

Names = Mapping[str, str]  # Name tags, by resource id

# A Name doesn't say what it belongs to, as an id does. VPCs are named so often that they go without a noun.
NOUNS = {
    "vpc": "VPC",
    "subnet": "subnet",
    "rtb": "route table",
    "tgw": "transit gateway",
    "tgw-rtb": "transit table",
    "tgw-attach": "attachment",
    "pcx": "peering",
    "vpn": "VPN",
    "cgw": "customer gateway",
    "vgw": "VPN gateway",
    "igw": "internet gateway",
    "eigw": "egress-only gateway",
    "nat": "NAT gateway",
    "vpce": "endpoint",
    "eni": "interface",
    "pl": "prefix list",
    "acl": "network ACL",
    "sg": "security group",
}
# Quotations and lines of code match first, so that an id in someone's tag or in a command stays as it is.
_VERBATIM_OR_ID = re.compile(
    r'"[^"\n]*"|`[^`\n]*`|^ {4}.*|(?<![\w/=.:-])(?P<id>[a-z]+(?:-[a-z]+)?-[0-9a-f]{1,32})(?![\w/-]| ")', re.MULTILINE
)
_ONE_WORD = re.compile(r"\w[\w./-]*", re.ASCII)


def is_an_id(text: str) -> bool:
    """Whether AWS could have made this id. A Name such as `prod-db` has the same shape, but fewer digits."""
    return bool(prefix_of(text)) and len(text.rpartition("-")[2]) >= 8


def names_of(resources: Iterable[Resource]) -> dict[str, str]:
    return {resource.id: resource.tags["Name"] for resource in resources if resource.tags.get("Name")}


def ids_in(text: str) -> list[str]:
    """Returns the ids that `with_names` could replace, in the order in which they first appear."""
    ids = (match["id"] for match in _VERBATIM_OR_ID.finditer(text) if match["id"])
    return [resource for resource in dict.fromkeys(ids) if prefix_of(resource) in NOUNS]


def label(resource: str, name: str) -> str:
    """Returns how a sentence refers to a resource: `prod-app` for a VPC, and else `the route table "private"`."""
    kind = prefix_of(resource)
    if kind == "vpc" and _ONE_WORD.fullmatch(name) and not is_an_id(name):
        return name
    return f"the {NOUNS.get(kind, 'resource')} {quoted(name)}"


def with_names(text: str, names: Names) -> str:
    """Returns the text with a label in place of each id that has a Name. Two that would read alike keep their ids."""
    labels = {resource: label(resource, name) for resource, name in names.items()}
    uses = Counter(labels.values())

    def replacement(match: re.Match[str]) -> str:
        resource = match["id"]
        if resource not in labels:
            return match[0]
        words, before = labels[resource], text[max(0, match.start() - 20) : match.start()]
        if before.endswith(f"{NOUNS.get(prefix_of(resource), '').rpartition(' ')[2]} "):  # "the subnet subnet-1"
            words = quoted(names[resource])
        elif before.endswith(" no "):
            words = words.removeprefix("the ")
        elif words.startswith("the ") and (not before or before.endswith(("\n", ". "))):
            words = "T" + words[1:]
        return f"{words} ({resource})" if uses[labels[resource]] > 1 else words

    return _VERBATIM_OR_ID.sub(replacement, text) if labels else text


def beside_ids(text: str, names: Names) -> str:
    """Returns the text with each id followed by its Name, for a listing in which the ids must stay."""

    def replacement(match: re.Match[str]) -> str:
        return f"{match[0]} {quoted(names[match['id']])}" if match["id"] in names else match[0]

    return _VERBATIM_OR_ID.sub(replacement, text)


def legend(names: Names) -> str:
    """Returns the line that gives the id behind each Name, or "" if there is no Name."""
    pairs = [f"{label(resource, name)} is {resource}" for resource, name in names.items()]
    return f"Ids: {'; '.join(pairs)}." if pairs else ""
