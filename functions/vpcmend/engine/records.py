"""What the table holds besides journal entries. These are stored formats: see `vpcmend.model.codec`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from vpcmend.model.finding import Finding, Severity, Status
from vpcmend.model.fix import Edit, Fix, Stage
from vpcmend.model.journal import State
from vpcmend.model.notice import Channel, News
from vpcmend.model.resources import Query
from vpcmend.model.scope import Scope
from vpcmend.model.subject import Identity, Place, Subject
from vpcmend.model.verdict import Wording


@dataclass(frozen=True, kw_only=True)
class Head:
    """A subject's lease, due time and last known state."""

    due: datetime | None = None
    lease: datetime | None = None
    poked: bool = False  # someone wanted a look while the lease was held
    marked: bool = False  # history brought entries, so a survey owes it a look
    surveyed: str = ""  # the last job that looked
    failures: int = 0
    answered: int = 0  # the serial of the last operator's action that a look has taken in

    states: Mapping[str, State] = field(default_factory=dict)
    sightings: int = 0
    seen_at: datetime | None = None
    missing_since: datetime | None = None
    gone: bool = False
    identity: Identity | None = None

    read: tuple[Query, ...] = ()  # what the last verdict rested on
    fingerprint: str = ""  # of the answers, so that a sweep can tell that nothing has changed
    woke: str = ""  # of what it last woke others about
    dormant: bool = False  # nothing is there and nothing is open: sweeps pass it by, and its items expire


@dataclass(frozen=True, kw_only=True)
class Tracked:
    """A finding, its fix and the duty to publish it: one item, so that they are saved together."""

    subject: Subject
    reported: Finding  # in its check's words
    active: bool = True  # its check still reports it
    as_of: datetime | None = None
    dated: bool = False  # `as_of` is the evidence's time, and not merely when it was first reported
    because: str = ""  # why it is muted, or who resolved it

    proposed: Edit | None = None
    once_fixed: Wording | None = None
    waiting: str = ""  # why the fix that is wanted has not been made
    fix: Fix | None = None

    noted: str = ""  # the state for which the duty to publish was last worked out
    noted_severity: Severity | None = None
    announced: bool = False  # people were told that it is open
    mirrored: bool = False
    owed: Mapping[str, News] = field(default_factory=dict)  # by channel

    @property
    def id(self) -> str:
        return self.reported.id

    @property
    def fix_state(self) -> str:
        if self.fix and self.fix.undone_by:
            return "undone"
        if self.fix and self.fix.write.stage is not Stage.REFUSED:
            return self.fix.write.stage.value
        return "waiting" if self.waiting else "available" if self.proposed else ""

    @property
    def finding(self) -> Finding:
        """As people and programs get it."""
        finding = self.reported
        evidence: dict[str, Any] = dict(finding.evidence)
        edit = self.fix.write.edit if self.fix else self.proposed
        if edit and self.fix_state:
            evidence["fix"] = {
                "state": self.fix_state,
                "where": str(edit.place),
                "old": dict(edit.old),
                "new": dict(edit.new),
            }
        if self.fix_state == "undone":  # it stays `fixed`, as the record that the fix was made
            finding = replace(
                finding, title=f"Fix undone: {finding.title}", advice="Nothing: that was a person's choice."
            )
        elif finding.status is Status.FIXED and self.once_fixed:
            words = self.once_fixed
            finding = replace(finding, title=words.title, detail=words.detail, advice=words.advice)
        notes = [
            self.waiting and finding.status is Status.OPEN and f"The fix is waiting: {self.waiting}.",
            self.fix and self.fix.undone_by and f"The fix was undone by {self.fix.undone_by}, and won't be made again.",
            self.because,
        ]
        detail = "\n".join([finding.detail, *(note for note in notes if isinstance(note, str) and note)])
        return replace(finding, detail=detail, evidence=evidence)


@dataclass(frozen=True, kw_only=True)
class Job:
    """A survey of one place: its history, then its inventory. The cursor lets another invocation carry on."""

    id: str
    place: Place
    kind: str  # baseline, backfill or sweep
    started: datetime
    since: datetime
    deadline: datetime
    fix: bool = False
    resources: tuple[str, ...] = ()
    named: tuple[str, ...] = ()  # the accounts and Regions that a fix in another place must lie in; empty for any

    until: datetime | None = None  # set when the work begins
    calls_read: tuple[str, ...] = ()
    token: str = ""
    records: int = 0
    looked: int = 0
    attempts: int = 0
    problems: Mapping[str, str] = field(default_factory=dict)  # by IAM action
    finished: datetime | None = None

    def asks_for(self, edit: Edit) -> bool:
        """A look can reach further than what was named: a route's peering, or a peering's far side."""
        accounts = [name for name in self.named if name.isdigit()]
        regions = [name for name in self.named if not name.isdigit()]
        limits = (self.resources, edit.resource), (accounts, edit.place.account), (regions, edit.place.region)
        return self.fix and all(not allowed or value in allowed for allowed, value in limits)


@dataclass(frozen=True, kw_only=True)
class PlaceState:
    watching_since: datetime
    lease: datetime | None = None
    loaded: tuple[str, ...] = ()  # the checks whose baseline is in
    baseline_until: datetime | None = None  # a baseline is under way, and has until then
    listed_at: Mapping[str, datetime] = field(default_factory=dict)  # the last whole inventory of each type
    watermark: datetime | None = None  # history is read up to here
    sweep: Job | None = None
    swept_at: datetime | None = None
    next_sweep: datetime | None = None
    left: bool = False


@dataclass(frozen=True, kw_only=True)
class Run:
    """A baseline or a backfill: one job for each place, then one digest."""

    id: str
    kind: str
    started: datetime
    deadline: datetime
    units: int
    resources: tuple[str, ...] = ()
    lease: datetime | None = None
    finished: datetime | None = None
    owed: tuple[Channel, ...] = ()
    result: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What the tick last worked out, for the other functions and the command."""

    scope: Scope
    config: Mapping[str, Any]
    checks: tuple[str, ...]
    refreshed: datetime
    off: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by account: those of `checks` that are off there
    empty_units: tuple[str, ...] = ()  # named in the configuration, and holding no account


@dataclass(frozen=True)
class Pauses:
    by_account: Mapping[str, str] = field(default_factory=dict)  # account, or * for all -> who and when


@dataclass(frozen=True)
class Spent:
    time: datetime
    account: str
    finding: str


@dataclass(frozen=True)
class Budget:
    spent: tuple[Spent, ...] = ()


@dataclass(frozen=True)
class Failure:
    """Why a message failed, for `redrive`."""

    time: datetime
    reason: str
