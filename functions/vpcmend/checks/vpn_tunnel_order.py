"""AWS lists a VPN's tunnels by outside address, so a tool that reads them by position can pair them wrongly."""

import re
from dataclasses import asdict, dataclass
from datetime import timedelta

from vpcmend.model.case import Case, Check
from vpcmend.model.change import Change
from vpcmend.model.finding import Severity
from vpcmend.model.resources import Vpn
from vpcmend.model.subject import Kind
from vpcmend.model.text import span
from vpcmend.model.tunnels import TunnelMap, tunnel_map
from vpcmend.model.verdict import LookAgain, Report, Undecided, Verdict

# Earlier releases of terraform-provider-aws sort the XML's tunnels by outside address, as text.
FIRST_PROVIDER_THAT_COPES = (3, 38, 0)


@dataclass(frozen=True)
class Options:
    never_up_after: timedelta = timedelta(hours=24)


def judge(case: Case[Options]) -> Verdict:
    vpn = case.resource(Vpn)
    if not vpn:
        return
    create = next(iter(case.journal.creates(vpn.id)), None)
    tunnels = tunnel_map(vpn, case.journal.requested_tunnels(vpn.id))

    incomplete = not tunnels or not any(option.outside or option.ranges for option in vpn.options)
    if incomplete and case.now - case.states["state"].since < timedelta(hours=1):  # after that, the sweep will do
        yield LookAgain(case.now + timedelta(minutes=1))
    if not tunnels:
        yield Undecided()
        return
    graded = _grade(tunnels, create)
    if not graded:
        return

    severity, why = graded
    born = create.time if create else case.journal.entries[0].time
    as_of, overdue = born, born + case.options.never_up_after
    up = {count for _, count in case.journal.seen("tunnels-up")}
    if "2" not in up and case.now < overdue:
        yield LookAgain(min(case.now + timedelta(minutes=10), overdue))
    elif not up & {"1", "2"}:
        severity, as_of = max(severity, Severity.MEDIUM, key=lambda s: s.rank), overdue
        why += f" No tunnel has been seen up in its first {span(case.options.never_up_after)}."

    yield Report(
        severity=severity,
        title=f"The tunnels of {vpn.id} are listed in the other order",
        detail=(f"Created by {create.byline}. " if create else "No create record is known. ")
        + f"{why} A router given one tunnel's inside range with the other's address and key stays down.",
        advice="Nothing is wrong in AWS. Configure the router from this map, and pair each key with its outside "
        "address, never with its position:" + "".join(f"\n    {line}" for row in tunnels.rows for line in row.lines()),
        calls=[create] if create else [],
        evidence={
            "tunnels": [asdict(row) for row in tunnels.rows],
            "order_from": "request" if tunnels.from_request else "TunnelOptions",
        },
        as_of=as_of,
        over="2" in up,
    )


def _grade(tunnels: TunnelMap, create: Change | None) -> tuple[Severity, str] | None:
    provider = tuple(map(int, re.findall(r"\d+", create.actor.provider_version)[:3])) if create else ()
    old_provider = bool(provider) and provider < FIRST_PROVIDER_THAT_COPES
    if tunnels.options_reversed:
        return Severity.HIGH, "TunnelOptions is not in the requested order, and IaC reads it by position."
    if not (tunnels.text_order_reversed if old_provider else tunnels.xml_reversed):
        return None
    if not tunnels.from_request:
        return Severity.INFO, "Tunnel 2 is read first, but no requested inside range is known to depend on that."
    if old_provider:
        return Severity.HIGH, (
            "That provider sorts tunnels by outside address as text, so its tunnel1_* outputs belong to tunnel 2. "
            "Release 3.38.0 and later match them properly."
        )
    if provider:
        return Severity.INFO, "The XML lists tunnel 2 first. That provider copes; other readers of the XML may not."
    return Severity.LOW, "The configuration XML and the telemetry list tunnel 2 first."


CHECK = Check(
    name="vpn-tunnel-order",
    judge=judge,
    listens={Kind.VPN: ("CreateVpnConnection", "ModifyVpnTunnelOptions", "DeleteVpnConnection")},
    options=Options,
    needs_live_state=True,
)
