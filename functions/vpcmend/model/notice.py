"""What gets published, and where."""

from collections.abc import Mapping
from dataclasses import field, replace
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from vpcmend.model.advice import Step
from vpcmend.model.config import Notify
from vpcmend.model.finding import Finding, Severity, Status
from vpcmend.model.frozen import frozen
from vpcmend.model.subject import Place
from vpcmend.model.text import command


class Channel(StrEnum):
    PEOPLE = "people"
    PROGRAMS = "programs"
    CHAT = "chat"
    SECURITY_HUB = "security-hub"
    EVENT_BUS = "event-bus"

    @property
    def mirrors(self) -> bool:
        """Whether the channel keeps a copy of each finding, and so is sent every change but no digest."""
        return self in (Channel.SECURITY_HUB, Channel.EVENT_BUS)

    @property
    def is_for_people(self) -> bool:
        """Whether people read the channel, so that its messages are grouped and limited to a few a second."""
        return self in (Channel.PEOPLE, Channel.CHAT)

    @property
    def kind(self) -> "Channel":
        return self

    @property
    def route(self) -> str:
        return ""


class RouteTopic(NamedTuple):
    """The mail or chat topic of one of `notify.routes`. It can stand wherever a `Channel` does."""

    kind: Channel
    route: str
    mirrors: bool = False
    is_for_people: bool = True

    @property
    def value(self) -> str:
        """The topic's name in the table, which is also the end of its name in SNS."""
        return f"{self.kind}-{self.route}"


Outlet = Channel | RouteTopic


def outlets_of(notify: Notify) -> tuple[Outlet, ...]:
    """Returns every channel and route topic that the configuration turns on."""
    outlets: list[Outlet] = [Channel.PEOPLE, Channel.PROGRAMS]
    if notify.chat:
        outlets.append(Channel.CHAT)
    if notify.security_hub:
        outlets.append(Channel.SECURITY_HUB)
    if notify.event_bus:
        outlets.append(Channel.EVENT_BUS)
    for name, route in notify.named_routes.items():
        if route.emails:
            outlets.append(RouteTopic(Channel.PEOPLE, name))
        if route.chat:
            outlets.append(RouteTopic(Channel.CHAT, name))
    return tuple(outlets)


def emails_of(notify: Notify, outlet: Outlet) -> tuple[str, ...]:
    """The addresses that the configuration subscribes to a topic."""
    if outlet.kind is not Channel.PEOPLE:
        return ()
    return notify.named_routes[outlet.route].emails if outlet.route else notify.emails


class News(StrEnum):
    """What has happened to a finding that is worth a message."""

    OPENED = "opened"
    RAISED = "raised"
    FIXED = "fixed"
    RESOLVED = "resolved"
    UPDATED = "updated"  # muted, lowered or undone: for mirrors only
    UNDO_FAILED = "undo-failed"
    TAKEN_BACK = "taken-back"  # vpcmend undid its own fix, for an opt-out that it saw too late


@frozen
class Notice:
    news: News
    finding: Finding

    @property
    def is_overtaken(self) -> bool:
        """Whether it tells of an open finding that has ended while the message was held back."""
        return self.finding.status is Status.OPEN and "ended" in self.finding.evidence


@frozen
class SharedCause:
    """What several findings in one account and Region have in common, such as a deleted gateway."""

    key: str
    title: str  # it follows a count of the findings: "routes to nat-01, which was deleted"
    is_one_fix: bool = False  # the findings are the two sides of a peering, which may be in different places


class Group(NamedTuple):
    """One message for people about many findings of one account: those of one cause or, with no cause, of a burst."""

    cause: SharedCause | None
    notices: tuple[Notice, ...]  # worst first. Only the first has its detail and advice, unless they are one fix.

    @property
    def is_one_fix(self) -> bool:
        return self.cause is not None and self.cause.is_one_fix


@frozen
class Hub:
    """Where the deployment is, for the commands in its messages."""

    place: Place
    name: str

    @property
    def options(self) -> list[str]:
        """The options with which a command finds the deployment."""
        options = ["--region", self.place.region]
        if self.name != "vpcmend":
            options += ["--name", self.name]
        return options

    def locate(self, step: Step) -> Step:
        """Returns a step whose `vpcmend` command says where the deployment is."""
        return replace(step, command=f"{step.command} {command(*self.options)}", account=self.place.account)


@frozen(kw_only=True)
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


Message = Notice | Group | Digest
