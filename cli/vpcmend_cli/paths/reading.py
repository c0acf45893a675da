"""Reading the network for the path model, from EC2 or from a snapshot."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import or_

from vpcmend.engine.networks.marks import connected
from vpcmend.engine.networks.reading import places_of
from vpcmend.engine.reconcile.reads import Inventory
from vpcmend.model import ports
from vpcmend.model.errors import NotAllowedError, NotKnownError
from vpcmend.model.names import names_of
from vpcmend.model.redaction import KnownKeys
from vpcmend.model.resources import Attachment, Peering, Query, Resource, Subnet, Vpn
from vpcmend.model.routing_calls import LISTED
from vpcmend.model.scope import Scope
from vpcmend.model.subject import Place, prefix_of
from vpcmend.network.topology import R, Topology
from vpcmend_cli.sources.account.caller import Caller
from vpcmend_cli.sources.account.unread import Unread
from vpcmend_cli.sources.threads import THREADS

LINKING: tuple[type[Resource], ...] = (Attachment, Peering, Subnet)  # the types that can reach another place
VPN_ENDS = ("vgw", "cgw", "tgw", "tgw-attach")


class NetworkReader:
    """Answers the model's questions. An end is searched for in `places`, but a path may lead to others."""

    def __init__(self, ec2: ports.Ec2Reader, places: Sequence[Place], may_read: Callable[[Place], bool]) -> None:
        self.places = places
        self.unread = Unread()
        self.net = Topology(self._find, list(dict.fromkeys(place.region for place in places)))
        self._ec2 = ec2
        self.may_read = may_read
        self._inventories: dict[tuple[type[Resource], Place], Inventory | None] = {}
        self._all_read: list[Resource] = []

    def names(self) -> dict[str, str]:
        """Returns the Name tags of all that has been read, by id. A gateway may be named like its VPN, key and all."""
        keys = reduce(or_, (vpn.keys for vpn in self._all_read if isinstance(vpn, Vpn)), KnownKeys())
        names = names_of(self._all_read)
        return names | {resource: keys.mask(names[resource]) for resource in names if prefix_of(resource) in VPN_ENDS}

    def list_everywhere(self, *kinds: type[Resource]) -> None:
        """List these kinds in every place, in parallel, so that a search needs no more calls."""
        self._list(self.places, kinds)

    def connected_to(self, places: Collection[Place]) -> list[set[Place]]:
        """Read all that routing depends on in the connected networks of these places, and return each one's places."""
        neighbours: dict[Place, set[Place]] = {}
        pending = set(places)
        while pending:
            self._list(pending, LISTED)
            for place in pending:
                links = (link for kind in LINKING for link in self.net.find(kind, place) or ())
                neighbours[place] = {other for link in links for other in places_of(place, link, self.net.regions)}
            pending = {other for place in pending for other in neighbours[place]} - neighbours.keys()
        return connected(neighbours)

    def _list(self, places: Collection[Place], kinds: Collection[type[Resource]]) -> None:
        wanted = [(kind, place) for place in places for kind in kinds if (kind, place) not in self._inventories]
        with ThreadPoolExecutor(THREADS) as pool:
            inventories = pool.map(lambda key: self._describe(*key), wanted)
            self._inventories |= zip(wanted, inventories, strict=True)

    def _find(self, kind: type[R], place: Place, by: str, value: str) -> Sequence[R] | None:
        """The resources that match, or None if that is not known."""
        if (kind, place) in self._inventories:
            inventory = self._inventories[kind, place]
        else:
            inventory = self._describe(kind, place, by, value)
        found = inventory.answer(Query(place, kind.__name__, by, value)) if inventory else None
        if found is None:
            return None
        return [resource for resource in found if isinstance(resource, kind) and not resource.deleted]

    def _describe(self, kind: type[Resource], place: Place, by: str = "", value: str = "") -> Inventory | None:
        if not self.may_read(place):
            return None
        try:
            inventory = Inventory(self._ec2.describe(place, kind, by, [value]))
        except NotAllowedError as error:
            self.unread.refused(place, error)
        except NotKnownError:  # A snapshot lacks it, which the answer says if it matters.
            pass
        else:
            self._all_read.extend(inventory.all)
            return inventory
        return None


def live_reader(caller: Caller, scope: Scope, role: str) -> NetworkReader:
    """A reader of the caller's own account, and of others if there is a role to assume in them."""

    def may_read(place: Place) -> bool:
        return bool(role) or place.account == caller.place.account

    return NetworkReader(caller.ec2, list(filter(may_read, scope.places)), may_read)
