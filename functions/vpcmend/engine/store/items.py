"""The table's items, other than journal entries and findings. These are stored formats: see `vpcmend.model.codec`.

An item with a `due_at` is listed under that time in the index that the tick reads.
"""

from collections.abc import Mapping
from dataclasses import field
from datetime import datetime
from enum import StrEnum
from typing import Any

from vpcmend.blueprint.policies import HISTORY
from vpcmend.engine.policy import JobKind, Policy
from vpcmend.model.codec import stored_as
from vpcmend.model.finding import Finding
from vpcmend.model.fix import Edit
from vpcmend.model.frozen import frozen
from vpcmend.model.journal import Action, State
from vpcmend.model.notice import News, SharedCause
from vpcmend.model.owners import Owner
from vpcmend.model.ports import LookupKey
from vpcmend.model.resources import Query
from vpcmend.model.scope import Scope
from vpcmend.model.subject import Identity, Place, Subject
from vpcmend.model.verdict import Poll


@frozen(kw_only=True)
class SubjectStatus:
    """A subject's lease, its due time and its last known state."""

    due: datetime | None = None
    poll: Poll | None = None  # Before it is due, its resource is described to see whether that has changed.
    lease: datetime | None = None
    # Someone asked for another reconcile while the lease was held.
    wake_requested: bool = field(default=False, metadata=stored_as("poked"))
    # A job found entries for it in CloudTrail's history, and has yet to reconcile it.
    awaits_job: bool = field(default=False, metadata=stored_as("marked"))
    last_job: str = field(default="", metadata=stored_as("surveyed"))
    failures: int = 0  # reconciles in a row that raised an error
    deaths: int = 0  # workers in a row that died while they held the lease
    not_before: datetime | None = None  # it keeps killing its worker, so no event makes it due before this
    requests: tuple[Action, ...] = ()  # operators' actions that no reconcile has taken in yet
    # The serial of the last operator's action that a reconcile has taken in. The command waits for it.
    last_action: int = field(default=0, metadata=stored_as("answered"))

    states: Mapping[str, State] = field(default_factory=dict)
    sightings: int = 0
    seen_at: datetime | None = None
    missing_since: datetime | None = None
    gone: bool = False
    identity: Identity | None = None
    within: tuple[str, ...] = ()  # the VPCs and gateways that it is part of, for `vpcmend history` and `changes`

    # What the checks last asked about live state, and a hash of the answers. A sweep skips it while the hash holds.
    queries: tuple[Query, ...] = field(default=(), metadata=stored_as("read"))
    fingerprint: str = ""
    woken_about: str = field(default="", metadata=stored_as("woke"))  # a hash of what it last woke other subjects for
    linked: str = ""  # a hash of the links that it has written to its identity's journal
    alone_with: str = ""  # what `linked` was when that journal was last seen to hold no other resource
    dormant: bool = False  # the resource is gone and nothing is open, so sweeps skip it and its items expire

    @property
    def due_at(self) -> datetime | None:
        times = (self.due, self.poll.at if self.poll else None)
        return self.lease or self.not_before or min(filter(None, times), default=None)


@frozen
class Lookup:
    """A stretch of CloudTrail's history, and how far it has been read. It is read from its newest end."""

    by: LookupKey
    value: str
    since: datetime
    until: datetime
    token: str = ""
    reached: datetime | None = None  # the time of the oldest record read
    pages: int = 0

    @property
    def read_back_to(self) -> datetime:
        return self.reached or self.until


@frozen(kw_only=True)
class Job:
    """A survey of one place. It is also the checkpoint from which another invocation carries on."""

    id: str
    place: Place
    kind: JobKind
    started: datetime
    since: datetime
    deadline: datetime
    fix: bool = False
    resources: tuple[str, ...] = ()  # empty for all
    named: tuple[str, ...] = ()  # the accounts and Regions that the request named; empty for all

    due: datetime | None = None
    until: datetime | None = None  # history is read up to here; set when the work begins
    lookups: tuple[Lookup, ...] | None = None  # still to be made; None until they are planned
    lookups_made: int = 0
    lookups_left: int | None = None  # None for no limit
    history_deadline: datetime | None = None
    unread: tuple[Lookup, ...] = ()  # what it had no time for
    calls_read: tuple[str, ...] = ()  # this and `token` are the checkpoint in format 1
    token: str = ""
    records: int = 0
    reconciled: int = field(default=0, metadata=stored_as("looked"))
    attempts: int = 0  # at subjects that were busy or failed
    failures: int = 0  # invocations in a row that ended in an error
    problems: Mapping[str, str] = field(default_factory=dict)  # by IAM action
    finished: datetime | None = None

    @property
    def due_at(self) -> datetime | None:
        return None if self.finished else self.due

    @property
    def policy(self) -> Policy:
        return self.kind.policy

    @property
    def has_read_all_history(self) -> bool:
        return self.lookups == () and not (self.unread or self.resources or HISTORY in self.problems)

    def digest_covers(self, finding: Finding) -> bool:
        """Whether the job's digest tells of the finding, which then gets no message of its own."""
        here = Place(finding.account, finding.region) == self.place
        return self.policy.ends_in_digest and here and (not self.resources or finding.resource in self.resources)

    def may_fix(self, edit: Edit) -> bool:
        """Whether the request covers the edit. A reconcile can reach more than was named, such as a far side."""
        accounts = [name for name in self.named if name.isdigit()]
        regions = [name for name in self.named if not name.isdigit()]
        limits = (self.resources, edit.resource), (accounts, edit.place.account), (regions, edit.place.region)
        return self.fix and all(not allowed or value in allowed for allowed, value in limits)


@frozen(kw_only=True)
class PlaceState:
    """What vpcmend knows of an account and Region as a whole. Its lease lets one job run there at a time."""

    watching_since: datetime
    lease: datetime | None = None
    loaded: tuple[str, ...] = ()  # the checks whose baseline is in
    baseline_until: datetime | None = None  # a baseline is under way, and this is its deadline
    listed_at: Mapping[str, datetime] = field(default_factory=dict)  # the last whole inventory of each type
    watermark: datetime | None = None  # history is read up to here
    # The calls whose older history is still in the backlog, and how far back each has been read.
    read_back_to: Mapping[str, datetime] = field(default_factory=dict)
    failing: Mapping[str, datetime] = field(default_factory=dict)  # the parts of a survey that fail, and since when
    sweep: Job | None = None  # one that is under way
    swept_at: datetime | None = None
    next_sweep: datetime | None = None
    heard: Mapping[str, datetime] = field(default_factory=dict)  # when each rule last delivered an event, to a minute
    left: bool = False  # it is no longer in the scope

    @property
    def due_at(self) -> datetime | None:
        return self.lease or self.next_sweep


@frozen(kw_only=True)
class Run:
    """A baseline or a backfill: one job for each place, then one digest."""

    id: str
    kind: JobKind
    started: datetime
    deadline: datetime
    units: int
    resources: tuple[str, ...] = ()
    due: datetime | None = None
    lease: datetime | None = None
    finished: datetime | None = None
    outbox: tuple[str, ...] = field(default=(), metadata=stored_as("owed"))  # those still to get the digest
    result: Mapping[str, Any] = field(default_factory=dict)

    @property
    def due_at(self) -> datetime | None:
        return self.lease or self.due


@frozen(kw_only=True)
class Settings:
    """What the tick last worked out, for the other functions and the command."""

    scope: Scope
    config: Mapping[str, Any]
    checks: tuple[str, ...]
    refreshed: datetime
    off: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by account: those of `checks` that are off there
    empty_units: tuple[str, ...] = ()  # named in the configuration, and holding no account
    protected: bool = False  # the table's deletion protection has been turned on
    format: int = 1  # the deployment's, by which a newer command can tell that it has to be upgraded first


@frozen(kw_only=True)
class ComparisonStatus:
    """The lease and the progress of the comparison of the network. A deployment has one."""

    due: datetime | None = None
    lease: datetime | None = None
    round: int = 0  # the number of the one that is under way, or next
    tries: int = 0  # in a row that have not ended
    unfinished: int = 0  # rounds in a row that have left a finding to confirm or to tell
    ledger: str = ""  # the version of the saved ledger
    lost_links: tuple[tuple[str, str], ...] = ()  # what `LostLinks` reports, so that no check has to load the ledger
    has_baseline: bool = False  # Until then, a rule's ends may be in a place that has no inventory yet.
    looked_back: Mapping[str, datetime] = field(default_factory=dict)  # by run: how far back its history is compared

    @property
    def due_at(self) -> datetime | None:
        return self.lease or self.due


@frozen
class Holding:
    """What one imported stack manages of one subject. A copy under the stack lets its next import replace it."""

    owners: tuple[Owner, ...] = ()


@frozen
class Pauses:
    by_account: Mapping[str, str] = field(default_factory=dict)  # account, or * for all -> who and when


@frozen
class Spent:
    """One fix, as it counts against the hourly limits."""

    time: datetime
    account: str
    finding: str


@frozen
class Budget:
    spent: tuple[Spent, ...] = ()


@frozen
class Pace:
    sent: tuple[datetime, ...] = ()  # when the latest messages went to people


@frozen
class Batch:
    """The lease and due time of some notes that will be folded into one message."""

    due: datetime | None = None
    lease: datetime | None = None

    @property
    def due_at(self) -> datetime | None:
        return self.lease or self.due


@frozen
class Note:
    """One finding's news, in a batch."""

    posted: datetime
    subject: Subject
    news: News
    finding: Finding  # with only what a list of findings shows
    cause: SharedCause | None
    unsent: tuple[str, ...]  # the channels that have yet to hear of it


@frozen
class Incident:
    """What one pager has been told of one cause. Its partition also holds a `Pending` for each open finding."""

    due: datetime | None = None
    lease: datetime | None = None
    triggered: bool | None = False  # None while an event is on its way, and so if its sender died
    failures: int = 0

    @property
    def due_at(self) -> datetime | None:
        return self.lease or self.due


@frozen
class Pending:
    """A finding that keeps an incident open."""

    subject: Subject
    finding: str


class Question(StrEnum):
    """What a step of the walk asks AWS Organizations about its target."""

    ACCOUNTS = "accounts"
    UNITS = "units"
    PARENT = "parent"
    STATE = "state"


@frozen
class WalkStep:
    question: Question
    target: str  # a unit or an account
    token: str = ""


@frozen(kw_only=True)
class Walk:
    """How far the tick has got through the organization's tree."""

    config: str = ""  # the fingerprint of the configuration that it began under
    steps: tuple[WalkStep, ...] = ()
    children: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # each unit's accounts and units
    suspended: tuple[str, ...] = ()


@frozen
class Failure:
    """Why a message failed, for `redrive`."""

    time: datetime
    reason: str
