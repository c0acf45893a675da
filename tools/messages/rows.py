"""The messages that the checks' rows lead to, made without an engine."""

from collections.abc import Iterator

from tests.checks.builder import HERE, START, Scene
from tests.checks.table import rows_of
from vpcmend.checks import CHECKS
from vpcmend.engine.reconcile.attribution import actors
from vpcmend.engine.reconcile.findings import steps_for
from vpcmend.engine.store.finding_record import FindingRecord
from vpcmend.model.advice import steps_as_text
from vpcmend.model.finding import Finding, Status, finding_id
from vpcmend.model.names import ids_in
from vpcmend.model.notice import Group, Hub, Message, News, Notice
from vpcmend.model.subject import Subject, prefix_of
from vpcmend.model.verdict import Report

HUB = Hub(HERE, "vpcmend")
# The rows' resources have no tags, so each gets a Name for its type and its number.
STEMS = {"vpc": ("prod-app", "prod-db", "shared"), "vpn": ("office", "warehouse"), "cgw": ("office", "warehouse")}
OTHER_STEMS = ("prod", "staging", "shared")


def name_for(resource: str) -> str:
    stems = STEMS.get(prefix_of(resource), OTHER_STEMS)
    number = resource.rpartition("-")[2]
    is_listed = number.isdigit() and 0 < int(number) <= len(stems)
    return stems[int(number) - 1] if is_listed else f"team-{number}"


def record_of(check: str, subject: Subject, report: Report, named: bool) -> FindingRecord:
    resource = report.resource or subject.key
    steps = steps_for(report, HUB)
    texts = [report.title, report.detail, report.advice, resource]
    if report.fix:
        texts += [report.fix.once_fixed.detail, report.fix.once_fixed.advice]
    names = {key: report.names.get(key) or name_for(key) for key in ids_in("\n".join(texts)) if named}
    finding = Finding(
        id=finding_id(check, subject, report.discriminator),
        check=check,
        severity=report.severity,
        status=Status.OPEN,
        account=HERE.account,
        region=HERE.region,
        resource=resource,
        title=report.title,
        detail=report.detail,
        advice=steps_as_text(steps),
        steps=steps,
        actors=actors(report.calls),
        evidence={**report.evidence, "names": names, "name": names.get(resource, "")},
        first_seen=report.as_of or START,
        last_changed=START,
    )
    once_fixed = report.fix.once_fixed if report.fix else None
    return FindingRecord(subject=subject, reported=finding, once_fixed=once_fixed, hub=HUB)


def messages_of(check: str, named: bool = True) -> Iterator[tuple[str, Message]]:
    """Yields each message that a check's rows lead to, after the name of its row."""
    for row in rows_of(check):
        scene = row.scene.with_arns() if isinstance(row.scene, Scene) else row.scene  # A round's scene has no journal.
        for report in scene.reports(CHECKS[check]):
            if report.over:
                continue
            subject = scene.subject if isinstance(scene, Scene) else HERE.subject(report.resource)
            record = record_of(check, subject or HERE.account_subject, report, named)
            opened = Notice(News.OPENED, record.finding)
            yield row.name, opened
            if report.cause:
                yield f"{row.name}, with others", Group(report.cause, (opened, opened))
            if report.fix:
                yield f"{row.name}, once fixed", Notice(News.FIXED, record.with_status(Status.FIXED, "").finding)
