"""What Describe shows about why tunnels are down, and the cures that follow from it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from vpcmend.advice import tool_of
from vpcmend.advice.commands import aws
from vpcmend.model.advice import Step
from vpcmend.model.case import Case
from vpcmend.model.resources import CustomerGateway, IkeOptions, Vpn
from vpcmend.model.text import listed, listed_briefly

_AWS_STARTS = "StartupAction=start,DPDTimeoutAction=restart,IKEVersions=[{Value=ikev2}]"


class Diagnosis(NamedTuple):
    cause: str
    on_the_router: list[Step]
    in_aws: list[Step]  # another cure, if there is one


def diagnose(case: Case[Any], vpn: Vpn, down: Sequence[str]) -> Diagnosis:
    """Explains the tunnels that have those outside addresses."""
    if vpn.state == "modifying":
        wait = aws("Wait for AWS:", case.place, "wait", "vpn-connection-available", "--vpn-connection-ids", vpn.id)
        restart = Step(f"If it is still down then, have the far router start IKE to {listed(down)}.")
        return Diagnosis("AWS is still applying a change to it.", [wait, restart], [])

    without_bgp = [address for address in down if vpn.ipsec_up.get(address) and not vpn.static]
    without_ipsec = [address for address in down if address not in without_bgp]
    sentences = []
    on_the_router: list[Step] = []
    in_aws = []
    if without_bgp:
        sentences.append(f"IPsec is up at {listed(without_bgp)}, so it is BGP that is down.")
        on_the_router.extend(_bgp_step(vpn, address) for address in without_bgp)
    if without_ipsec:
        sentences.extend(_who_starts_them(vpn, without_ipsec))
        sentences.extend(_signs_of_the_router(case, vpn))
        on_the_router.append(_ike_step(vpn, without_ipsec))
        in_aws = _have_aws_start_them(case, vpn, without_ipsec)
    return Diagnosis(" ".join(sentences), on_the_router, in_aws)


def _bgp_step(vpn: Vpn, address: str) -> Step:
    for tunnel in vpn.xml:
        if tunnel.outside == address and tunnel.aws_asn:
            neighbour = tunnel.aws_inside or tunnel.aws_inside_v6
            source = tunnel.customer_inside or tunnel.customer_inside_v6
            return Step(
                f"On the tunnel to {address}, have the far router, as AS {tunnel.customer_asn} at {source}, "
                f"peer with {neighbour} in AS {tunnel.aws_asn}."
            )
    return Step(f"Have the far router bring up its BGP session on the tunnel to {address}.")


def _ike_step(vpn: Vpn, down: Sequence[str]) -> Step:
    text = f"Have the far router start IKE to {listed(down)}. If that fails, its log says which setting is refused."
    if not vpn.static and not all(address in vpn.ipsec_up for address in down):
        text += " If the router shows IPsec as up already, the fault is in BGP."
    return Step(text)


def _who_starts_them(vpn: Vpn, down: Sequence[str]) -> list[str]:
    """Returns a sentence for each set of options that the tunnels have, if Describe shows them."""
    by_actions: dict[tuple[str, str], list[str]] = {}
    for address in down:
        if options := vpn.ike.get(address):
            by_actions.setdefault((options.startup_action, options.dpd_action), []).append(address)

    sentences = []
    for (startup_action, dpd_action), addresses in by_actions.items():
        tunnels = listed(addresses)
        if startup_action == "start" and dpd_action == "restart":
            effect = f"AWS starts {tunnels} by itself, so the router is out of reach or refuses"
        elif startup_action == "start":
            effect = f"AWS doesn't start {tunnels} again once the router has stopped answering"
        elif dpd_action == "restart":
            effect = f"AWS waits for the router to start {tunnels} after maintenance or a change"
        else:
            effect = f"AWS never starts {tunnels}: it waits for the router to initiate"
        sentences.append(f"With StartupAction={startup_action} and DPDTimeoutAction={dpd_action}, {effect}.")
    return sentences


def _signs_of_the_router(case: Case[Any], vpn: Vpn) -> list[str]:
    """Returns what the router's other VPNs show of it, if this one shows nothing."""
    if any(vpn.up.values()) or any(vpn.ipsec_up.values()):
        return []
    others = [other for other in case.find(Vpn, customer_gateway=vpn.customer_gateway) or () if other.id != vpn.id]
    if working := [other.id for other in others if any(other.up.values())]:
        return [f"The router itself is reachable, since it has a tunnel up on {listed_briefly(working)}."]
    if down := [other.id for other in others if other.up]:
        return [f"The router has no tunnel up on {listed_briefly(down)} either, so it or its link may be down."]
    return []


def _can_be_left_to_aws(options: IkeOptions) -> bool:
    """Returns whether AWS doesn't start the tunnel yet, and could. It initiates only with IKEv2."""
    starts_already = options.startup_action == "start" and options.dpd_action == "restart"
    return not starts_already and "ikev2" in options.versions


def _have_aws_start_them(case: Case[Any], vpn: Vpn, down: Sequence[str]) -> list[Step]:
    addresses = [address for address in down if address in vpn.ike and _can_be_left_to_aws(vpn.ike[address])]
    if not addresses:
        return []
    router = case.get(CustomerGateway, vpn.customer_gateway)
    if not router or not router.address:  # One that authenticates with a certificate may have no address to call.
        return []

    steps = [Step(f"If the router answers IKEv2 at {router.address}, have AWS start the tunnels, now and in future.")]
    for address in addresses:
        tunnel = ("--vpn-connection-id", vpn.id, "--vpn-tunnel-outside-ip-address", address)
        modify = ("modify-vpn-tunnel-options", *tunnel, "--tunnel-options", _AWS_STARTS)
        wait = ("wait", "vpn-connection-available", "--vpn-connection-ids", vpn.id)
        steps.append(aws(f"Change the tunnel at {address}, which is down already:", case.place, *modify))
        steps.append(aws("Wait for AWS:", case.place, *wait))
    creates = case.journal.creates(vpn.id)
    if creates and creates[0].actor.iac:
        steps.append(Step(f"Put those options in {tool_of(creates[0].actor).source} too, before it is next run."))
    return steps
