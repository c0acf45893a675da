"""All that a check is given: the resources of every file, the configuration, and what `--live` read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, lru_cache
from ipaddress import ip_network
from typing import TypeVar

from vpcmend.model.config import Config
from vpcmend.model.owners import Owner
from vpcmend.model.resources import Resource, Vpn
from vpcmend.model.tunnels import spare_inside_ranges
from vpcmend.network.topology import Finder
from vpcmend_cli.audit.kinds import NON_OWNING, Field, ResourceKind
from vpcmend_cli.audit.model import File, Managed, StackFile, VpnConnection, known_text

T = TypeVar("T", bound=Managed)
AWS = File("AWS", named=False, tool="")
NO_STACK = -1


@dataclass(frozen=True)
class LiveAccount:
    """What `--live` read from an account. It is empty without that option."""

    vpns: Mapping[str, Vpn] = field(default_factory=dict)
    existing: Sequence[Managed] = ()  # in the account, or among the imported owners. Their file is `AWS`.
    owners: Mapping[Managed, Sequence[Owner]] = field(default_factory=dict)  # of those
    dns_fixes: frozenset[tuple[str, str]] = frozenset()  # (peering id, side), for each fix in force
    network: Sequence[Resource] = ()  # all that routing depends on
    find_hosts: Finder | None = None  # reads hosts and their filters, which are too many to list


class Estate:
    """The resources of all the files, with the lookups that the checks need.

    A resource's key is its id, or an `UnknownValue` if the apply has yet to make it.
    """

    def __init__(self, stacks: Sequence[Sequence[StackFile]], config: Config, now: datetime) -> None:
        self.config = config
        self.now = now
        self.live = LiveAccount()
        self.files: dict[File, tuple[Managed, ...]] = {}
        self.looked_up: list[Managed] = []
        self._by_kind: dict[ResourceKind, list[Managed]] = defaultdict(list)
        for number, stack in enumerate(stacks):
            for stack_file in stack:
                self.files[stack_file.file] = stack_file.resources
                self.looked_up += stack_file.looked_up
                for resource in stack_file.resources:
                    resource.stack = number
                    self._by_kind[resource.kind].append(resource)
        self.resources = [resource for resources in self.files.values() for resource in resources]
        self.changing = [resource for resource in self.resources if resource.changes or resource.creates]

    def of_kind(self, *kinds: ResourceKind) -> list[Managed]:
        return [resource for kind in kinds for resource in self._by_kind[kind]]

    def remaining(self, *kinds: ResourceKind) -> list[Managed]:
        """Returns the resources of those kinds that are still managed after the apply."""
        return [resource for resource in self.of_kind(*kinds) if resource.remains]

    def of_class(self, shape: type[T]) -> Iterator[T]:
        return (resource for resource in self.resources if isinstance(resource, shape) and resource.remains)

    def created(self, *kinds: ResourceKind) -> list[Managed]:
        return [resource for resource in self.changing if resource.creates and resource.kind in kinds]

    def get(self, key: str | None, seen_from: Managed) -> Managed | None:
        """Returns the resource with that key. The asker's own file is the freshest source, and then AWS."""
        found = _visible(self._by_key.get(key or "", ()), seen_from)
        return min(found, key=lambda r: (r.file is not seen_from.file, r.file is not AWS), default=None)

    def with_id(self, resource_id: str) -> list[Managed]:
        """Returns every resource of the files that has this id before the apply."""
        return self._by_id.get(resource_id, []) if resource_id else []

    def settings(self, kind: ResourceKind, parent: str, seen_from: Managed) -> list[Managed]:
        """Returns a parent's settings of one kind, such as a table's routes, before the apply or after it."""
        return _visible(self._by_parent.get((kind, parent), ()), seen_from)

    def ranges_of(self, vpc_key: str, seen_from: Managed) -> list[str]:
        """Returns the VPC's ranges that are known, and sure to be there after the apply."""
        sources = []
        if vpc := self.get(vpc_key, seen_from):
            sources.append(vpc)
        for further in self.settings(ResourceKind.VPC_RANGE, vpc_key, seen_from):
            if further.remains and not further.condition:
                sources.append(further)
        ranges = [known_cidr(source.new.get(Field.RANGE)) for source in sources]
        return list(dict.fromkeys(filter(None, ranges)))

    def take_spare_inside_range(self, v6: bool) -> str:
        """Returns an inside range that no VPN has and no other finding suggests, so that cures make no new clash."""
        return next(self._spare_inside_ranges[v6])

    @cached_property
    def _spare_inside_ranges(self) -> Mapping[bool, Iterator[str]]:
        used: set[str] = set()
        for vpn in (*self.of_kind(ResourceKind.VPN), *self.live.existing):
            if isinstance(vpn, VpnConnection):
                used.update(vpn.inside.values())
        return {v6: spare_inside_ranges(used, v6) for v6 in (False, True)}

    @cached_property
    def _by_key(self) -> dict[str, list[Managed]]:
        found = defaultdict(list)
        for resource in (*self.resources, *self.looked_up, *self.live.existing):
            if resource.remains and resource.kind not in NON_OWNING:
                found[resource.key].append(resource)
        return found

    @cached_property
    def _by_id(self) -> dict[str, list[Managed]]:
        found = defaultdict(list)
        for resource in self.resources:
            found[resource.id].append(resource)
        return found

    @cached_property
    def _by_parent(self) -> dict[tuple[ResourceKind, str], list[Managed]]:
        found = defaultdict(list)
        for resource in (*self.resources, *self.live.existing):
            for parent in {resource.old.get(Field.PARENT, ""), resource.new.get(Field.PARENT, "")} - {""}:
                found[resource.kind, parent].append(resource)
        return found


def _visible(resources: Iterable[Managed], seen_from: Managed) -> list[Managed]:
    """Leaves out the other files about the asker's own stack, which repeat its resources."""
    return [r for r in resources if r.file is seen_from.file or r.stack != seen_from.stack]


def known_cidr(value: str | None) -> str:
    """Returns the range in canonical form. It is empty if unknown, or if malformed, which the tool itself refuses."""
    return _canonical_range(known_text(value))


@lru_cache(maxsize=4096)
def _canonical_range(text: str) -> str:
    try:
        return str(ip_network(text, strict=False))
    except ValueError:
        return ""
