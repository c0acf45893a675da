"""What the comparison of the network keeps in the table: each place's inventory, and the ledger.

A place has two versions of its inventory: the one that was last compared, and the latest. One write of the status ends
a round, and with it makes the latest the compared one in every place that the round has read.
"""

import base64
import json
import zlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import field
from datetime import datetime, timedelta
from itertools import chain
from typing import Any

from vpcmend.engine.store.items import ComparisonStatus, Job
from vpcmend.engine.store.keys import COMPARISON, INVENTORY, NETWORK, PAST, SAVED, Key, run_key
from vpcmend.engine.store.repository import Store
from vpcmend.engine.store.staleness import stale
from vpcmend.model.case import LostLinks
from vpcmend.model.codec import decode, encode, fingerprint
from vpcmend.model.errors import VpcmendError
from vpcmend.model.frozen import frozen
from vpcmend.model.resource_types import BY_NAME
from vpcmend.model.resources import Attachment
from vpcmend.model.subject import Place, prefix_of
from vpcmend.model.table import Item
from vpcmend.network.comparison.deviations import Ledger
from vpcmend.network.comparison.earlier import PastValue
from vpcmend.network.comparison.state import Listings

CHUNK = 300_000  # characters of a compressed value in one item
LEDGER = "ledger"
MAX_NEIGHBOURS = 4000  # in one head, at 55 bytes each
MAX_LOST_LINKS = 2000  # in the status. With more, a check reads them from the ledger.


@frozen(kw_only=True)
class InventoryHead:
    place: Place
    latest: str  # a version: a hash of the contents
    earlier: str  # the version that was last compared, for as long as `round` has not ended
    round: int = -1  # that read the latest version
    hashes: Mapping[str, str] = field(default_factory=dict)  # of each type's resources in the latest version
    read_at: Mapping[str, datetime] = field(default_factory=dict)  # by type, for those that `round` has read
    neighbours: tuple[Place, ...] = ()  # the other places that its attachments, peerings and shared subnets reach
    unread: tuple[str, ...] = ()  # the types that are out of date, because reading them failed
    unread_since: datetime | None = None

    def __post_init__(self) -> None:
        # A link is listed at both its ends, so the spokes that a huge hub leaves out still name the hub.
        object.__setattr__(self, "neighbours", self.neighbours[:MAX_NEIGHBOURS])

    def compared(self, status: ComparisonStatus) -> str:
        return self.earlier if self.round == status.round else self.latest


def head_key(place: Place) -> Key[InventoryHead]:
    return Key(INVENTORY, str(place), InventoryHead)


def heads(store: Store) -> dict[Place, InventoryHead]:
    found = (decode(InventoryHead, json.loads(item.body)) for item in store.table.read(INVENTORY))
    return {head.place: head for head in found}


def to_json(listings: Listings) -> dict[str, Any]:
    return {kind.__name__: [encode(resource) for resource in found] for kind, found in listings.items()}


def from_json(data: Mapping[str, Any]) -> Listings:
    return {BY_NAME[name]: [decode(BY_NAME[name], resource) for resource in found] for name, found in data.items()}


class SavedValues:
    """JSON values of any size, compressed and cut into items. Each is under a name and a hash of its contents."""

    def __init__(self, store: Store, partition: str) -> None:
        self._table, self._partition = store.table, partition
        self._chunks: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)  # by name and version, then sort key
        self._loaded: set[str] = set()

    def load(self, names: Collection[str]) -> None:
        """Reads every version of these names, with one query."""
        if wanted := sorted({*names} - self._loaded):
            for item in self._table.read(self._partition, f"{wanted[0]}#", end=f"{wanted[-1]}$"):
                name, version, _ = item.sk.split("#")
                self._chunks[name, version][item.sk] = json.loads(item.body)
            self._loaded.update(wanted)

    def get(self, name: str, version: str) -> Any:
        self.load([name])
        chunks = self._chunks.get((name, version))
        if not chunks:
            raise VpcmendError(f"the table has lost the saved {self._partition} of {name}")
        return json.loads(zlib.decompress(base64.b64decode("".join(chunks[key] for key in sorted(chunks)))))

    def put(self, name: str, value: Any) -> str:
        """Saves a value beside the earlier ones, and returns its version."""
        as_json = json.dumps(value, separators=(",", ":"), sort_keys=True)
        version = fingerprint(as_json)
        text = base64.b64encode(zlib.compress(as_json.encode())).decode()
        chunks = {f"{name}#{version}#{start:012}": text[start : start + CHUNK] for start in range(0, len(text), CHUNK)}
        if self._chunks.get((name, version)) != chunks:
            self._table.put(Item(self._partition, key, json.dumps(chunk)) for key, chunk in chunks.items())
            self._chunks[name, version] = chunks
        return version

    def keep_only(self, versions: Mapping[str, Collection[str]]) -> None:
        """Deletes the other versions of these names, as far as they have been loaded."""
        obsolete = [(name, version) for name, version in self._chunks if version not in versions.get(name, [version])]
        self._table.delete((self._partition, key) for key in chain.from_iterable(map(self._chunks.pop, obsolete)))


def inventories(store: Store) -> SavedValues:
    return SavedValues(store, f"{SAVED}{INVENTORY}")


def names_in(store: Store, place: Place) -> dict[str, str]:
    """Returns the Name tags in a place's latest inventory, by resource id."""
    head = store.value(head_key(place))
    listings = inventories(store).get(str(place), head.latest) if head else {}
    named = (resource for resource in chain.from_iterable(listings.values()) if resource.get("tags", {}).get("Name"))
    return {resource["id"]: resource["tags"]["Name"] for resource in named}


def ledgers(store: Store) -> SavedValues:
    return SavedValues(store, f"{SAVED}{NETWORK}")


def ledger_of(saved: SavedValues, status: ComparisonStatus | None) -> Ledger:
    return decode(Ledger, saved.get(LEDGER, status.ledger)) if status and status.ledger else Ledger()


def lost_links(store: Store, place: Place) -> LostLinks:
    """Returns the route targets whose loss a `path-lost` finding has, or is about to have."""
    is_pending, head = bool(stale(store, place)), store.value(head_key(place))
    status = store.value(COMPARISON)
    if head and status:  # It may have failed to be read, or be in a round that has not ended.
        is_pending |= bool(head.unread) or head.round == status.round
    links: Collection[tuple[str, str]] = status.lost_links if status else ()
    if len(links) == MAX_LOST_LINKS:
        links = _every_link_in(ledger_of(ledgers(store), status))
    return LostLinks(is_pending, frozenset(links))


def links_in(ledger: Ledger) -> tuple[tuple[str, str], ...]:
    """Returns as many of the ledger's lost links as the status has room for."""
    return tuple(sorted(_every_link_in(ledger))[:MAX_LOST_LINKS])


def _every_link_in(ledger: Ledger) -> set[tuple[str, str]]:
    """Returns each gateway or peering that an open loss is about, with the VPC if it is lost to that one alone."""
    links = set()
    for deviation in ledger.deviations:
        for difference in deviation.differences if deviation.reason.is_loss and not deviation.ending else ():
            if isinstance(difference.gone, Attachment):
                links.add((difference.gone.gateway, difference.gone.attached))
            elif difference.is_removal:
                links.add((difference.entry.holder, ""))
            elif difference.was and prefix_of(difference.was) == "pcx":
                links.add((difference.was, ""))
    return links


def save_past_values(store: Store, job: Job, values: Sequence[PastValue]) -> None:
    if values:
        body = json.dumps([encode(value) for value in values], separators=(",", ":"))
        store.table.put(
            [Item(run_key(job.id).pk, f"{PAST}{job.place}", body, expires=job.deadline + timedelta(days=1))]
        )


def past_values(store: Store, run: str) -> list[PastValue]:
    """Returns the earlier values of routing entries that a run's jobs have found in history, oldest first."""
    items = store.table.read(run_key(run).pk, PAST, end=f"{PAST}~")
    values = (decode(PastValue, value) for item in items for value in json.loads(item.body))
    return sorted(values, key=lambda value: value.until)
