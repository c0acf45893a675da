"""All that is known of the hosts whose names one side's option would change."""

from functools import cached_property

from vpcmend.checks.peering_dns.exposure import ExposedHost, exposed_hosts
from vpcmend.checks.peering_dns.facts import Options
from vpcmend.checks.peering_dns.network import Network
from vpcmend.checks.peering_dns.private_path import Obstacle, PrivatePaths
from vpcmend.model.case import Case
from vpcmend.model.hosts import PublicInterface
from vpcmend.model.resources import NatGateway, Peering, Side


class Hosts:
    """One side's exposed hosts, and what is in their way. Nothing is read until it is asked for."""

    def __init__(self, case: Case[Options], peering: Peering, side: Side) -> None:
        self.network = Network(case)
        self._side, self._peer = side, peering.other(side)
        self._paths = PrivatePaths(self.network.model, peering, side)

    @cached_property
    def exposed(self) -> list[ExposedHost]:
        return exposed_hosts(self.network.model, self._side, self._peer)

    def obstacles(self, host: ExposedHost) -> list[Obstacle]:
        """What would stop the host's traffic over the peering."""
        return self._paths.obstacles(host)

    @cached_property
    def first_blocked(self) -> ExposedHost | None:
        return next((host for host in self.exposed if self.obstacles(host)), None)

    @property
    def missing_permissions(self) -> dict[str, list[str]]:
        """By account, with the side's own first: the IAM actions whose answers the judgement needs and lacks."""
        _ = self.first_blocked  # which makes every read that the judgement needs
        missing: dict[str, set[str]] = {self._side.place.account: set()}
        for place, kind in self.network.unread:
            # Without the peer's own addresses, every public source counts. So if no host is exposed, none was missed.
            if place == self._side.place or self.exposed or kind not in (PublicInterface, NatGateway):
                missing.setdefault(place.account, set()).add(kind.READ[0])
        others = sorted(missing.keys() - {self._side.place.account})
        return {
            account: sorted(missing[account]) for account in (self._side.place.account, *others) if missing[account]
        }
