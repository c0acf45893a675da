"""The wording of the finding, its cure, and why it ends."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any, NamedTuple

from vpcmend.checks.vpn_tunnel_order import facts
from vpcmend.model.advice import Step
from vpcmend.model.case import Case
from vpcmend.model.finding import Severity
from vpcmend.model.text import worded_duration
from vpcmend.model.tunnels import TunnelMap
from vpcmend.model.verdict import Ending, Report


class Hazard(NamedTuple):
    """One way in which a tool can mistake one tunnel for the other."""

    severity: Severity
    explanation: str


OPTIONS_REVERSED = Hazard(Severity.HIGH, "TunnelOptions is not in the requested order, and IaC reads it by position.")
NO_RANGE_REQUESTED = Hazard(
    Severity.INFO, "Tunnel 2 is read first, but no requested inside range is known to depend on that."
)
OLD_PROVIDER = Hazard(
    Severity.HIGH,
    "That provider sorts tunnels by outside address as text, so its tunnel1_* outputs belong to tunnel 2. "
    "Release 3.38.0 and later match them properly.",
)
PROVIDER_CANT_MATCH = Hazard(
    Severity.HIGH,
    "The provider can tell tunnel 1 only by a requested range or key, and not while the keys are in Secrets "
    "Manager. Here it sorts tunnels by outside address as text, so its tunnel1_* outputs belong to tunnel 2.",
)
PROVIDER_COPES = Hazard(
    Severity.INFO, "The XML lists tunnel 2 first. That provider copes; other readers of the XML may not."
)
OTHER_CALLER = Hazard(Severity.LOW, "The configuration XML and the telemetry list tunnel 2 first.")


def wrong_order(case: Case[Any], hazard: Hazard, tunnels: TunnelMap, over: bool = False) -> Report:
    create = facts.create_call(case)
    origin = "No create record is known."
    if create:  # The hazard depends on the tool's release.
        tool = "" if create.actor.tool == "unknown" else f", with {create.actor.tooling}"
        origin = f"The VPN was created by {create.byline}{tool}."
    return Report(
        severity=hazard.severity,
        title=f"The tunnels of {case.subject.key} are listed in reverse order",
        detail="The router may have been given one tunnel's inside range with the other's address and key. If so, "
        "its tunnels stay down. "
        f"{origin} {hazard.explanation}",
        steps=[_configure_the_router(tunnels)],
        calls=[create] if create else [],
        evidence={
            "tunnels": [asdict(row) for row in tunnels.rows],
            "order_from": "request" if tunnels.from_request else "TunnelOptions",
        },
        as_of=facts.created_at(case),
        over=over,
    )


def wrong_order_and_never_up(case: Case[Any], hazard: Hazard, tunnels: TunnelMap, waited: timedelta) -> Report:
    graver_hazard = Hazard(
        max(hazard.severity, Severity.MEDIUM, key=lambda severity: severity.rank),
        f"{hazard.explanation} No tunnel has been seen up in its first {worded_duration(waited)}.",
    )
    return replace(wrong_order(case, graver_hazard, tunnels), as_of=facts.created_at(case) + waited)


def ending(case: Case[Any], evidence: Mapping[str, Any]) -> Ending | None:
    if case.gone or 2 not in facts.counts_of_tunnels_up(case):
        return None
    return Ending("Both tunnels have come up, so the router has them right.")


def _configure_the_router(tunnels: TunnelMap) -> Step:
    lines = []
    for row in tunnels.rows:
        lines.extend(row.lines())
    return Step(
        "Nothing is wrong in AWS. Configure the router from this map, and pair each key with its outside "
        "address, never with its position:",
        code="\n".join(lines),
    )
