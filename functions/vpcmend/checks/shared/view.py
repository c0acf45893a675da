"""The model of the network, as a check sees it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from vpcmend.model.case import Case
from vpcmend.model.resources import SharedRouteTable
from vpcmend.model.subject import Place

if TYPE_CHECKING:
    from vpcmend.network.topology import R, Topology


def topology_of(case: Case[Any]) -> Topology:
    """Returns a topology that asks its questions through a case."""
    from vpcmend.network.topology import Topology  # kept out of the cold start

    def find(kind: type[R], place: Place, by: str, value: str) -> Sequence[R] | None:
        if kind is SharedRouteTable or not case.scope.manages(place.account):
            return None
        return case.find(kind, place, **({by: value} if by else {}))

    return Topology(find, case.scope.regions)
