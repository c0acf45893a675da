"""One pure function a check: (the resources of every file, what `--live` read) -> verdicts."""

from collections.abc import Callable, Iterator, Sequence

from vpcmend_cli.audit.checks import (
    change_fight,
    ownership_takeover,
    peering_dns,
    replacement,
    route_target,
    vpn_tunnel_order,
)
from vpcmend_cli.audit.model import Managed
from vpcmend_cli.audit.verdict import Live, Verdict

CHECKS: dict[str, Callable[[Sequence[Managed], Live], Iterator[Verdict]]] = {
    "vpn-tunnel-order": vpn_tunnel_order.judge,
    "ownership-takeover": ownership_takeover.judge,
    "route-target": route_target.judge,
    "change-fight": change_fight.judge,
    "peering-dns": peering_dns.judge,
    "replacement": replacement.judge,
}
