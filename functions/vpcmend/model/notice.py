"""What gets published, and where."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from vpcmend.model.finding import Finding, Severity


class Channel(StrEnum):
    PEOPLE = "people"
    PROGRAMS = "programs"
    CHAT = "chat"
    SECURITY_HUB = "security-hub"
    EVENT_BUS = "event-bus"

    @property
    def mirrors(self) -> bool:
        """It keeps a copy of each finding, so it hears of every change, and of no digest."""
        return self in (Channel.SECURITY_HUB, Channel.EVENT_BUS)


class News(StrEnum):
    OPENED = "opened"
    RAISED = "raised"
    FIXED = "fixed"
    RESOLVED = "resolved"
    UPDATED = "updated"  # muted, lowered or undone: for mirrors only


@dataclass(frozen=True)
class Notice:
    news: News
    finding: Finding


@dataclass(frozen=True, kw_only=True)
class Digest:
    """The one message that ends a baseline or a backfill."""

    run: str
    kind: str  # baseline or backfill
    started: datetime
    finished: datetime
    accounts: tuple[str, ...]
    regions: tuple[str, ...]
    severity: Severity  # the highest among the open findings; info if there are none
    open: Mapping[str, int] = field(default_factory=dict)  # by severity
    fixed: int = 0
    past: int = 0  # cases found in history that have already ended
    incomplete: Mapping[str, str] = field(default_factory=dict)  # account/Region -> why
    findings: tuple[Finding, ...] = ()  # the worst open ones, at most 25
