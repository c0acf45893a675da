"""The model of the network, as this check reads it."""

from collections.abc import Sequence

from vpcmend.checks.peering_dns.facts import READS, Options
from vpcmend.model.case import Case
from vpcmend.model.resources import Resource
from vpcmend.model.subject import Place
from vpcmend.network.topology import R, Topology


class Network:
    """The model of the network as a case can read it, and what it could not read."""

    def __init__(self, case: Case[Options]) -> None:
        self._case = case
        self.unread: set[tuple[Place, type[Resource]]] = set()
        self.model = Topology(self._find, case.scope.regions)

    def _find(self, kind: type[R], place: Place, by: str, value: str) -> Sequence[R] | None:
        if kind not in READS or not self._case.scope.manages(place.account):
            return None
        found = self._case.find(kind, place, **({by: value} if by else {}))
        if found is None:
            self.unread.add((place, kind))
        return found
