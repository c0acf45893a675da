"""A finding as an event for PagerDuty's Events API v2."""

from typing import Any

from vpcmend.model.finding import Finding, Severity
from vpcmend.model.names import with_names
from vpcmend.model.notice import Hub, SharedCause
from vpcmend.model.text import stamp
from vpcmend.notices import commands, wording
from vpcmend.notices.links import console_link
from vpcmend.notices.prose import clip, excerpt

SUMMARY = 1024
PROSE_BYTES = 20_000  # An event may be 512 KB, and JSON can spell a character in six bytes.
SEVERITIES = {Severity.CRITICAL: "critical", Severity.HIGH: "error", Severity.MEDIUM: "warning"}


def trigger(dedup_key: str, finding: Finding, cause: SharedCause | None, hub: Hub | None = None) -> dict[str, Any]:
    """Returns the event that opens an alert. With a `cause`, the finding stands for all that share that cause."""
    place = clip(f"{finding.account}/{finding.region}", 255)
    in_full = commands.listing(finding, hub, same_check=False) if cause else commands.show(finding, hub)
    confirmation = commands.confirmation(finding, hub) or commands.show(finding, hub, "Confirm that it is still open")
    what_to_run = {"to see it in full": f"{in_full.purpose}: {in_full.line}"}
    if confirmation.line != in_full.line:
        what_to_run["to confirm it"] = f"{confirmation.purpose}: {confirmation.line}"
    link = console_link(finding)
    return {
        "event_action": "trigger",
        "dedup_key": dedup_key,
        "client": "vpcmend",
        "payload": {
            "summary": clip(f"[vpcmend] {_title(finding, cause)}", SUMMARY),
            "source": place,
            "severity": SEVERITIES.get(finding.severity, "info"),
            "timestamp": stamp(finding.first_seen),
            "component": clip(finding.resource, 255),
            "class": finding.check,
            "custom_details": {
                "resource": wording.resource(finding),
                "what happened": excerpt(finding.detail, PROSE_BYTES),
                "who": wording.parties(finding, 10),
                "what to do": excerpt(finding.advice, PROSE_BYTES),
                **what_to_run,
            },
        },
        "links": [{"href": link, "text": "The resource in the AWS console"}] if link else [],
    }


def _title(finding: Finding, cause: SharedCause | None) -> str:
    if not cause:
        return finding.title
    about = with_names(cause.title, finding.names)
    if about == finding.title:
        return f"{finding.title} (one of several findings with one cause)"
    return f"{finding.title} (one of several findings: {about})"


def resolve(dedup_key: str) -> dict[str, Any]:
    return {"event_action": "resolve", "dedup_key": dedup_key}
