"""The `vpcmend` commands that a message ends with. Each is whole, and says in which account to run it."""

from collections.abc import Mapping
from typing import NamedTuple

from vpcmend.advice.commands import USUAL_ROLE
from vpcmend.model.finding import Finding, Status
from vpcmend.model.names import is_an_id
from vpcmend.model.notice import Group, Hub
from vpcmend.model.subject import prefix_of
from vpcmend.model.text import command
from vpcmend.network.spans import span_of
from vpcmend.network.topology import INTERNET
from vpcmend.notices.prose import clip

SEEN_BY_A_SCAN = ("peering-dns", "peering-acceptance", "peering-routes", "route-blackhole", "vpn-inside-cidr")


class Command(NamedTuple):
    purpose: str
    line: str


def confirmation(finding: Finding, hub: Hub | None) -> Command | None:
    """Returns the command that reads from AWS whether the fault is still there, unless it shows only in records."""
    account, region = clip(finding.account, 40), clip(finding.region, 40)
    if finding.check == "deployment-health":
        return _on_deployment("Confirm it", hub, "doctor")
    if finding.check in ("vpn-tunnels-down", "vpn-tunnel-order"):
        line = command("vpcmend", "tunnels", clip(finding.resource, 200), "--region", region)
        return Command(f"Confirm it, in account {account}", line)
    accounts, regions = [account], [region]
    if ends := _ends_of_a_path(finding):
        words = ["path"]
        for end in ends:
            if end.count("/") == 2:  # ACCOUNT/REGION/SUBNET
                its_account, its_region, end = end.split("/")
                accounts.append(its_account)
                regions.append(its_region)
            words.append(end)
        if protocol := finding.evidence.get("protocol"):
            words += ["--protocol", protocol]
        if port := finding.evidence.get("port"):
            words += ["--port", str(port)]
    elif finding.check in SEEN_BY_A_SCAN:
        words = ["scan", "--check", finding.check]
    else:
        return None

    for name in dict.fromkeys(regions):
        words += ["--region", name]
    own_account = hub.place.account if hub else account
    purpose = f"Confirm it, in account {own_account}"
    if set(accounts) != {own_account}:
        words += ["--accounts", ",".join(dict.fromkeys(accounts)), "--role", USUAL_ROLE]
        purpose += " (give --role any role that you can assume in the others)"
    return Command(purpose, command("vpcmend", *words))


def _ends_of_a_path(finding: Finding) -> list[str]:
    """Returns the source and the destination of one of the paths that a finding is about, if it is about any."""
    evidence = finding.evidence
    if trips := evidence.get("trips"):
        pair: Mapping[str, str] = next(iter(evidence.get("cut_off") or evidence.get("open") or ()), {})
        return [_end_of(trips[0], end, INTERNET in pair.values()) for end in ("from", "to")]
    if evidence.get("subnets") and evidence.get("cut_off"):
        destination = evidence["destination"]
        if prefix_of(destination) != "pl":
            return [evidence["subnets"][0], destination]
    return []


def _end_of(trip: Mapping[str, str], end: str, is_about_the_internet: bool) -> str:
    """Returns a trip's host or subnet after its place, or its range. One that stands for the internet is `internet`."""
    site = trip[end]
    if host := trip.get(f"{end}_host"):
        return f"{site.rpartition('/')[0]}/{host}"
    is_ipv4_range = site.count("/") == 1 and ":" not in site
    return "internet" if is_about_the_internet and is_ipv4_range and not span_of(site).is_private else site


def for_finding(finding: Finding, hub: Hub | None) -> list[Command]:
    """Returns the commands that apply to a finding, the one that confirms it first."""
    if finding.check == "doctor":  # Its test message is about no stored finding.
        return []
    finding_id = clip(finding.id, 64)
    # The resource of a rule's finding can be any word of the configuration.
    about = clip(finding.resource, 200) if is_an_id(finding.resource) else finding_id
    commands = [_on_deployment("See who did what", hub, "history", about)]
    fix = finding.evidence.get("fix", {})
    if finding.status is Status.OPEN and "ended" not in finding.evidence:
        commands.insert(0, confirmation(finding, hub) or show(finding, hub, "Confirm that it is still open"))
        commands.append(_on_deployment("Stop hearing about it", hub, "mute", finding_id, "--reason", "why it is fine"))
    elif finding.status is Status.MUTED:
        commands.append(_on_deployment("Hear about it again", hub, "unmute", finding_id))
    elif finding.status is Status.FIXED and fix.get("state") != "undone" and "undo_failure" not in fix:
        commands.append(_on_deployment("If the fix is unwanted, take it back for good", hub, "undo", finding_id))
    return commands


def for_group(group: Group, hub: Hub | None) -> list[Command]:
    findings = [notice.finding for notice in group.notices]
    worst = findings[0]
    if group.is_one_fix:
        ids = (clip(finding.id, 64) for finding in findings)
        return [
            _on_deployment("See who did what", hub, "history", clip(worst.resource, 200)),
            _on_deployment("If the fix is unwanted, take both sides back for good", hub, "undo", *ids),
        ]
    same_check = group.cause is not None and all(finding.check == worst.check for finding in findings)
    commands = [listing(worst, hub, same_check=same_check)]
    if worst.status is Status.OPEN and (confirm := confirmation(worst, hub)):
        commands.insert(0, confirm)
    return commands


def show(finding: Finding, hub: Hub | None, purpose: str = "See it in full") -> Command:
    return _on_deployment(purpose, hub, "show", clip(finding.id, 64))


def listing(finding: Finding, hub: Hub | None, *, same_check: bool) -> Command:
    """Returns the command that lists the findings of this one's account."""
    words = ["findings", "--account", clip(finding.account, 40)]
    if same_check:
        words += ["--check", clip(finding.check, 64)]
    return _on_deployment("See each one in full", hub, *words)


def for_digest(hub: Hub | None) -> Command:
    return _on_deployment("See every finding, with what to do about it", hub, "findings")


def _on_deployment(purpose: str, hub: Hub | None, *words: str) -> Command:
    if not hub:
        return Command(purpose, command("vpcmend", *words))
    return Command(f"{purpose}, in account {hub.place.account}", command("vpcmend", *words, *hub.options))
