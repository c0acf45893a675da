"""The wording of the findings, their cures, and why they end."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from vpcmend.checks.shared.vpns import REWRITTEN, show_tunnels
from vpcmend.checks.vpn_tunnels_down import causes, facts
from vpcmend.model.advice import Step, either
from vpcmend.model.case import Case
from vpcmend.model.change import Change, TunnelEdit
from vpcmend.model.finding import Severity, Status
from vpcmend.model.resources import Vpn
from vpcmend.model.settings import INSIDE_RANGE, Setting, parameter_of, parse_key
from vpcmend.model.text import listed_briefly, when
from vpcmend.model.verdict import Ending, Report

WHAT_A_CALL_DID = {
    "ModifyVpnTunnelOptions": "a tunnel's options were changed",
    "ModifyVpnConnection": "it was moved to another gateway",
    "ModifyVpnConnectionOptions": "its options were changed",
}


def both_down(case: Case[Any], vpn: Vpn) -> Report:
    title = f"Both tunnels of {vpn.id} are down"
    risk = f"It carries no traffic between {_ends(case, vpn)}."
    since = case.tunnels_up.since
    risk += f" It was working, and was first seen down at {when(since)}."
    if unused := [address for address in vpn.up if not case.journal.tunnel_was_up(address)]:
        risk += f" The tunnel at {unused[0]} has never been seen up, so nothing could take over."
    return _loss_report(case, vpn, Severity.HIGH, title, risk, since)


def one_down(case: Case[Any], vpn: Vpn, tunnel: facts.LostTunnel) -> Report:
    title = f"The tunnel {tunnel.address} of {vpn.id} is down"
    risk = (
        f"It was working, and was first seen down at {when(tunnel.down_since)}. "
        f"AWS's next maintenance of the other tunnel will stop the traffic between {_ends(case, vpn)}."
    )
    return _loss_report(case, vpn, Severity.LOW, title, risk, tunnel.down_since)


def never_up(case: Case[Any], vpn: Vpn) -> Report:
    order_finding = case.earlier(check="vpn-tunnel-order")
    if order_finding:
        step = Step(f"Its tunnels are listed in reverse order, which may be why: see finding {order_finding.id}.")
    else:
        step = show_tunnels("Compare the far router's settings with AWS's:", case.place, vpn.id)
    diagnosis = causes.diagnose(case, vpn, list(vpn.up))
    return Report(
        severity=Severity.INFO,
        title=f"{vpn.id} has never been seen up",
        detail=f"Neither tunnel has been up when vpcmend looked. It is billed all the same. {diagnosis.cause}".rstrip(),
        steps=[step, *diagnosis.on_the_router],
        calls=case.journal.creates(vpn.id)[:1],
        evidence={"up": dict(vpn.up), "tunnel_order_finding": order_finding.id if order_finding else None},
        as_of=case.tunnels_up.since,
    )


def ending(case: Case[Any], evidence: Mapping[str, Any]) -> Ending | None:
    vpn = case.resource(Vpn)
    if not vpn or not any(vpn.up.values()):
        return None
    if sum(vpn.up.values()) == 2:
        return Ending("Both tunnels are up.")
    return Ending("One tunnel is up, and the other is down.")


def _ends(case: Case[Any], vpn: Vpn) -> str:
    """Names the site and the VPCs that the VPN joins, in words that follow "between"."""
    site = f"the site behind {vpn.customer_gateway}" if vpn.customer_gateway else "its site"
    vpcs = facts.vpcs_behind(case, vpn)
    if not vpcs:
        return f"{site} and {vpn.gateway or 'AWS'}"
    if vpn.gateway.startswith("vgw-"):
        return f"{vpcs[0]} and {site}"
    # A table loses the routes that BGP gave it with the tunnels, so nothing shows which of these used them.
    return f"{site} and {vpn.gateway}, which serves {listed_briefly(vpcs)}"


def _loss_report(case: Case[Any], vpn: Vpn, severity: Severity, title: str, risk: str, since: datetime) -> Report:
    down = [tunnel.address for tunnel in facts.lost_tunnels(case, vpn)]
    diagnosis = causes.diagnose(case, vpn, down)
    sentences = [risk]
    suspects = facts.modifications_before(case, down, since)
    if suspects:
        latest = suspects[-1]
        sentences.append(f"A possible cause: {_what_it_did(latest)} by {latest.byline}.")
        rewrites = case.earlier(REWRITTEN, check="change-fight")
        if rewrites and rewrites.status is not Status.RESOLVED:
            sentences.append(f"Its options are rewritten again and again: see finding {rewrites.id}.")
    if diagnosis.cause:
        sentences.append(diagnosis.cause)

    # Whichever end starts a tunnel, the router has to agree with what was changed.
    match_the_change = []
    if any(map(_needs_a_change_on_the_router, suspects)):
        match_the_change.append(show_tunnels("Give the far router the changed settings:", case.place, vpn.id))
    elif suspects:
        match_the_change.append(Step("First undo that change, if it was a mistake."))
    cures = [[*match_the_change, *cure] for cure in (diagnosis.on_the_router, diagnosis.in_aws) if cure]
    return Report(
        severity=severity,
        title=title,
        detail=" ".join(sentences),
        steps=either(*cures),
        calls=suspects,
        evidence={"up": dict(vpn.up)},
        as_of=since,
    )


def _what_it_did(call: Change) -> str:
    if not isinstance(call.detail, TunnelEdit):
        return WHAT_A_CALL_DID[call.call]
    names = [parameter_of(key) for key in call.settings if parse_key(key)[0] is Setting.TUNNEL_OPTION]
    if INSIDE_RANGE in call.settings:
        names.insert(0, "inside range")
    if call.detail.keyed:
        names.insert(0, "pre-shared key")
    if not names:
        return WHAT_A_CALL_DID[call.call]
    return f"the tunnel at {call.detail.outside} had its {listed_briefly(names)} set"


def _needs_a_change_on_the_router(call: Change) -> bool:
    """Returns whether the call set a key or an inside range, or moved the VPN to a gateway that has its own ASN."""
    is_keyed = isinstance(call.detail, TunnelEdit) and call.detail.keyed
    return is_keyed or INSIDE_RANGE in call.settings or call.call == "ModifyVpnConnection"
