"""A VPN that used to work has lost a tunnel, or both."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from vpcmend.checks._advice import aws
from vpcmend.model.case import Case, Check
from vpcmend.model.finding import Severity
from vpcmend.model.resources import Vpn
from vpcmend.model.subject import Kind
from vpcmend.model.text import stamp
from vpcmend.model.verdict import LookAgain, Report, Undecided, Verdict

RECHECK = timedelta(minutes=10)  # a tunnel coming up logs no record


@dataclass(frozen=True)
class Options:
    both_down_after: timedelta = timedelta(minutes=10)
    one_down_after: timedelta = timedelta(hours=1)


def judge(case: Case[Options]) -> Verdict:
    vpn = case.resource(Vpn)
    if not vpn:
        return
    if not vpn.up:
        yield Undecided()
        return
    was_up = [a for a in vpn.up if any(state == "up" for _, state in case.journal.seen(f"tunnel:{a}"))]
    if not was_up:
        yield from _never_up(case, vpn)
        return
    lost = {address: case.states[f"tunnel:{address}"].since for address in was_up if not vpn.up[address]}
    if not lost:
        return

    yield LookAgain(case.now + RECHECK)
    if not any(vpn.up.values()):
        since = case.states["tunnels-up"].since
        yield LookAgain(since + case.options.both_down_after)
        if case.now >= since + case.options.both_down_after:
            yield _down(case, vpn, Severity.HIGH, f"Both tunnels of {vpn.id} are down", "It carries no traffic.", since)
            return
    address, since = min(lost.items(), key=lambda item: item[1])
    yield LookAgain(since + case.options.one_down_after)
    if case.now >= since + case.options.one_down_after:
        risk = "AWS's next maintenance of the other tunnel will be an outage."
        yield _down(case, vpn, Severity.LOW, f"The tunnel {address} of {vpn.id} is down", risk, since)


def _down(case: Case[Options], vpn: Vpn, severity: Severity, title: str, risk: str, since: datetime) -> Report:
    edits = [call for call in case.journal.calls("ModifyVpnTunnelOptions") if call.ok]
    edits = [call for call in edits if since - timedelta(hours=2) <= call.time <= since]
    return Report(
        severity=severity,
        title=title,
        detail=f"It has been up before, and was first seen down at {stamp(since)}. {risk}"
        + (f" A tunnel's options were changed by {edits[-1].byline}." if edits else ""),
        advice="Check IKE and BGP on the far router. For AWS's side of the story:"
        + aws(
            case.place,
            "describe-vpn-connections",
            "--vpn-connection-ids",
            vpn.id,
            "--query",
            "VpnConnections[].VgwTelemetry",
        ),
        calls=edits,
        evidence={"up": dict(vpn.up)},
        as_of=since,
    )


def _never_up(case: Case[Options], vpn: Vpn) -> Verdict:
    creates = case.journal.creates(vpn.id)
    age = case.now - creates[0].time if creates else None
    if age is not None and age < timedelta(days=1):
        yield LookAgain(case.now + RECHECK)
    if age is not None and age < case.options.both_down_after:
        return
    order = case.earlier(check="vpn-tunnel-order")
    yield Report(
        severity=Severity.INFO,
        title=f"{vpn.id} has never been seen up",
        detail="Neither tunnel has been up when vpcmend looked. It is billed all the same.",
        advice=f"Its tunnels are listed in the other order, which may be why: see finding {order.id}."
        if order
        else f"Compare the far router's settings with:\n    vpcmend tunnels {vpn.id} --region {case.place.region}",
        calls=creates[:1],
        evidence={"up": dict(vpn.up), "tunnel_order_finding": order.id if order else None},
        as_of=case.states["tunnels-up"].since,
    )


CHECK = Check(
    name="vpn-tunnels-down",
    judge=judge,
    listens={Kind.VPN: ("CreateVpnConnection", "ModifyVpnTunnelOptions", "DeleteVpnConnection")},
    options=Options,
    needs_live_state=True,
)
