"""The wording of the finding, its cure, and why it ends."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from vpcmend.advice import tool_of
from vpcmend.advice.commands import aws
from vpcmend.checks.shared.vpns import show_tunnels
from vpcmend.checks.vpn_inside_cidr import facts
from vpcmend.checks.vpn_inside_cidr.facts import FreeRanges, TunnelsByRange
from vpcmend.model.advice import Step
from vpcmend.model.case import Case
from vpcmend.model.finding import Severity
from vpcmend.model.resources import Vpn
from vpcmend.model.text import listed
from vpcmend.model.verdict import Ending, Report


def clash(case: Case[Any], vpn_ids: Sequence[str], shared: TunnelsByRange, free: FreeRanges) -> Report:
    """Returns the finding for VPNs that share ranges. Its cure renumbers the newest, which is least likely in use."""
    device = case.subject.key
    creates = facts.create_calls(case, vpn_ids)
    last_create = creates[-1] if creates else None
    newest = last_create.resource if last_create else vpn_ids[-1]

    if facts.all_run_bgp(case, shared):
        effect = "BGP is up on all of those tunnels, so the device keeps them apart, as in VRFs."
        aim = f"Nothing is broken, so you can mute this. Only if you want them apart, give {newest} free ranges"
    else:
        effect = "Unless the device keeps them in separate VRFs, only one can work."
        aim = f"Give {newest} free ranges"
    steps = [Step(f"{aim}, one tunnel at a time. Each is down until the far router matches it.")]
    steps.extend(_renumber(case, newest, shared, free))
    if last_create and last_create.actor.iac:
        steps.append(Step(f"Put the new ranges in {tool_of(last_create.actor).source} too, before it is next run."))
    return Report(
        discriminator=" ".join(vpn_ids),
        severity=Severity.LOW,
        title=f"{listed(vpn_ids)} use the same inside range, on the router {device}",
        detail=f"They share {listed(shared)}. {effect}",
        steps=steps,
        resource=newest,
        calls=creates,
        evidence={"device": device, "vpns": list(vpn_ids), "inside_cidrs": list(shared)},
        as_of=last_create.time if last_create else None,
    )


def ending(case: Case[Any], evidence: Mapping[str, Any]) -> Ending:
    gone = [vpn_id for vpn_id in evidence["vpns"] if not case.get(Vpn, vpn_id)]
    if gone:
        return Ending(f"{listed(gone)} no longer {'exists' if len(gone) == 1 else 'exist'}.")
    return Ending("These VPNs no longer share an inside range.")


def _renumber(case: Case[Any], vpn_id: str, shared: TunnelsByRange, free: FreeRanges) -> Iterator[Step]:
    """Yields the steps that replace the VPN's shared ranges with free ones, one tunnel after the other."""
    options_by_tunnel = defaultdict(list)
    for cidr, tunnel_by_vpn in shared.items():
        is_ipv6 = ":" in cidr
        option = f"TunnelInsideIpv6Cidr={next(free.ipv6)}" if is_ipv6 else f"TunnelInsideCidr={next(free.ipv4)}"
        options_by_tunnel[tunnel_by_vpn[vpn_id]].append(option)

    for outside_address, options in options_by_tunnel.items():
        tunnel = ("--vpn-connection-id", vpn_id, "--vpn-tunnel-outside-ip-address", outside_address)
        modify = ("modify-vpn-tunnel-options", *tunnel, "--tunnel-options", ",".join(options))
        yield aws(f"Change the tunnel at {outside_address}:", case.place, *modify)
        yield aws("Wait for AWS:", case.place, "wait", "vpn-connection-available", "--vpn-connection-ids", vpn_id)
        yield show_tunnels("Configure the router from this, and go on only when that tunnel is up:", case.place, vpn_id)
