"""Eventual consistency: Describes that miss a resource, or the last write."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from ..wire import Json
from . import stock
from .describe import Kind, describe
from .world import Region


class Lag:
    def __init__(self, kinds: Sequence[Kind]) -> None:
        self._kinds = kinds
        self._hidden: Counter[str] = Counter()
        self._stale: Counter[str] = Counter()
        self._before: dict[tuple[Region, str], dict[str, Json | None]] = {}
        """For each Region and Describe, how the resources of the last write looked before it."""

    def hide(self, resource_id: str, times: int) -> None:
        self._hidden[resource_id] = times

    def stale(self, action: str, times: int) -> None:
        if not any(kind.action == action for kind in self._kinds):
            raise ValueError(f"{action} cannot be made stale")
        self._stale[action] = times

    def describe(self, kind: Kind, region: Region, params: Json) -> Json:
        before = self._before.get((region, kind.action), {}) if _spend(self._stale, kind.action) else {}
        store = kind.store(region)

        def show(resource_id: str) -> Json | None:
            if resource_id in before:
                return before[resource_id]
            return kind.view(region, store[resource_id]) if resource_id in store else None

        return describe(kind, params, store.keys() | before.keys(), show, lambda one: _spend(self._hidden, one))

    @contextmanager
    def writing(self, region: Region, action: str, params: Json) -> Iterator[None]:
        """Remember how the resources that a write names or makes looked before it, if it succeeds."""
        before: dict[tuple[Region, str], dict[str, Json | None]] = defaultdict(dict)
        named = {text for value in params.values() for text in _as_list(value) if isinstance(text, str)}
        # A create only refers to its VPC or subnet, and moto's views are too slow to take for nothing.
        refers = action.startswith("Create") and action != "CreateTags"
        for kind in self._kinds:
            if not (refers and kind in stock.KINDS):
                for resource_id in (one for one in named if one.rpartition("-")[0] == kind.prefix):
                    for place in _places(region, resource_id):
                        before[place, kind.action][resource_id] = kind.show(place, resource_id)
        sizes = [len(kind.store(region)) for kind in self._kinds]
        subnets = set(stock.SUBNETS.store(region)) if action == "CreateSubnet" else None
        yield
        for kind, size in zip(self._kinds, sizes, strict=True):
            store = kind.store(region)
            if len(store) > size:
                # Each store grows at its end, but for subnets, which moto keeps by zone.
                made = store.keys() - subnets if kind is stock.SUBNETS and subnets else islice(store, size, None)
                for resource_id in made:
                    for place in _places(region, resource_id):
                        before[place, kind.action][resource_id] = None
        self._before.update(before)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _places(region: Region, resource_id: str) -> set[Region]:
    peering = region.peerings.get(resource_id)
    return {peering.requester.region, peering.accepter.region} if peering else {region}


def _spend(budget: Counter[str], key: str) -> bool:
    if budget[key] <= 0:
        return False
    budget[key] -= 1
    return True
