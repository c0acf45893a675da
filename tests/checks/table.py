"""A check's cases as a table: a scene, and what the check must say about it."""

import importlib
from datetime import timedelta
from typing import NamedTuple

from tests.checks.builder import Scene
from vpcmend.model.verdict import LookAgain, Poll, Report

SILENT = ""


class Row(NamedTuple):
    name: str
    scene: Scene
    reports: str  # each report's severity, with `/over` if it has ended, or its fix's consent: "low/if_new info"
    says: str = ""  # somewhere in their wording
    evidence: dict | None = None  # part of the first report's
    again: dict | None = None  # the wait until the soonest look that it asks for, as timedelta's arguments
    also: object = None  # something else that it must yield


def table_of(name):
    return importlib.import_module(f"tests.checks.rules.{name.replace('-', '_')}")


def rows_of(name):
    return table_of(name).ROWS


def outcome(check, row):
    """What the check makes of a row's scene, as a row. Where the two agree, it is equal to the row."""
    said = row.scene.verdict(check)
    reports = [each for each in said if isinstance(each, Report)]
    wording = wording_of(reports)
    now = row.scene.now
    waits = [each.at - now for each in said if isinstance(each, LookAgain | Poll) and each.at > now]
    soonest, evidence = min(waits, default=None), reports[0].evidence if reports else {}
    return row._replace(
        reports=" ".join(map(_brief, reports)),
        says=row.says if row.says in wording else wording,
        evidence=row.evidence and {key: evidence.get(key, "missing") for key in row.evidence},
        again=row.again if not row.again or soonest == timedelta(**row.again) else soonest,
        also=row.also if row.also in (None, *said) else said,
    )


def _brief(report):
    consent = [report.fix.consent.name.lower()] if report.fix else []
    return "/".join([report.severity, *(["over"] if report.over else consent)])


def wording_of(findings):
    """All that some reports or findings say to people."""
    return "\n".join(text for finding in findings for text in (finding.title, finding.detail, finding.advice))
