"""A history of networking work, with the verdicts that its author knows to be right."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random
from typing import Any

from tests.simulation.agenda import MINUTE
from tests.simulation.records import Caller, Json, record, tag_request
from vpcmend.model.subject import Place

HOME = Place("111111111111", "eu-west-1")
OTHER_ACCOUNT, OTHER_REGION = Place("222222222222", HOME.region), Place(HOME.account, "us-east-1")
UNWATCHED, STRANGER = Place(HOME.account, "ap-south-1"), Place("999999999999", HOME.region)

Effects = dict[tuple[Place, str], dict[str, Any]]  # by the place that shows the resource. None removes a setting.


@dataclass(frozen=True)
class Step:
    time: float
    effects: Effects
    record: Json | None = None


@dataclass(frozen=True, order=True)
class Verdict:
    """An open finding."""

    check: str
    place: Place
    resource: str
    severity: str
    count: int = 0  # of the calls behind it, where the finding gives one


@dataclass(frozen=True)
class Choice:
    """From this time on, a person doesn't want vpcmend to write this setting."""

    time: float
    resource: str
    setting: str
    event_id: str
    shows: bool  # Describe tells it from the state that calls for a fix
    value: str = "false"  # what that person wants it to be


@dataclass(frozen=True)
class Exposure:
    """For this long, the peer can connect to a host of a side by a public address, and nobody has asked for the fix."""

    peering: str
    setting: str
    start: float
    end: float


@dataclass(frozen=True)
class Command:
    """What an operator does once the finding that it is about exists."""

    verb: str  # mute, unmute, resolve, undo, pause, resume or backfill
    wait: float = 0  # after the command before it
    check: str = ""
    resource: str = ""
    account: str | None = None  # for a pause
    payload: Json = field(default_factory=dict)  # for a backfill


@dataclass(frozen=True)
class Spell:
    """A trouble that is part of the plot, and so is played without faults too."""

    kind: str  # poison, denied, failing history, failing listing, slow history or stopped trail
    target: str | Place
    start: float
    end: float


@dataclass
class Plot:
    random: Random
    places: list[Place]
    time: float = 0  # where the story that is being written has got to
    stories: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    exposures: list[Exposure] = field(default_factory=list)
    fixable: dict[tuple[str, str], str] = field(default_factory=dict)  # (resource, setting) -> the one value allowed
    endings: dict[tuple[Place, str, str], str] = field(default_factory=dict)  # what a setting has to be in the end
    quiet: set[str] = field(default_factory=set)  # resources about which nobody should be told anything
    hub_changers: list[str] = field(default_factory=list)  # for each hub, the role that changes it
    detachments: dict[str, str] = field(default_factory=dict)  # the event that left a blackhole, by route table
    unsure: set[tuple[str, str]] = field(default_factory=set)  # (check, resource) that faults may rightly change
    shifts: list[tuple[float, list[Command]]] = field(default_factory=list)  # each operator's start and commands
    statuses: dict[tuple[str, str], str] = field(default_factory=dict)  # (check, resource) -> where commands leave it
    spells: list[Spell] = field(default_factory=list)
    deadlines: dict[str, float] = field(default_factory=dict)  # without faults, the resource is told of by then
    causes: list[set[str]] = field(default_factory=list)  # the resources whose findings share one
    forbidden: list[tuple[str, str]] = field(default_factory=list)  # the configuration's rules, from VPC to VPC
    teardowns: dict[str, list[str]] = field(default_factory=dict)  # by attachment: the events of its maker's calls

    @property
    def old(self) -> bool:
        """The story is set before the deployment."""
        return self.time < 0

    def pick(self, *options: Any) -> Any:
        return self.random.choice(options)

    def id(self, prefix: str) -> str:
        return f"{prefix}-0{self.random.getrandbits(64):016x}"

    def pause(self, least: float = 1, most: float = 4 * MINUTE) -> None:
        """As often a few seconds as a few minutes."""
        self.time += least * (most / least) ** self.random.random()

    @contextmanager
    def earlier(self, seconds: float) -> Iterator[None]:
        """Sets the steps within it that long before both the deployment and the story."""
        time, self.time = self.time, min(self.time, 0) - seconds
        yield
        self.time = time

    def callers(self, count: int) -> list[Caller]:
        roles = self.random.sample(("network", "platform", "payments", "data", "on-call"), count)
        return [Caller(role, self.pick("terraform", "cloudformation", "cli", "console")) for role in roles]

    def happen(self, effects: Effects) -> None:
        """A change that logs nothing that vpcmend watches."""
        self.steps.append(Step(self.time, effects))

    def call(
        self, place: Place, caller: Caller, call: str, request: Json, response: Json | None = None, *,
        effects: Effects | None = None, error: tuple[str, str] | None = None,
    ) -> str:  # fmt: skip
        event_id = f"{self.random.getrandbits(64):016x}"
        logged = record(event_id, self.time, place, caller, call, request, response, error)
        self.steps.append(Step(self.time, effects or {}, logged))
        return event_id

    def tag(self, place: Place, caller: Caller, resource: str, tags: dict[str, str]) -> str:
        effects = {(place, resource): as_settings(tags)}
        return self.call(place, caller, "CreateTags", tag_request(resource, tags), effects=effects)

    def vpc(self, place: Place, cidr: str = "10.0.0.0/16", subnets: int = 1) -> tuple[str, str]:
        """A VPC and its route table."""
        vpc, table = self.id("vpc"), self.id("rtb")
        users = [self.id("subnet") for _ in range(subnets)]
        self.happen({(place, vpc): {"cidr": cidr}, (place, table): {"vpc": vpc, "subnets": users}})
        return vpc, table

    def route(
        self, place: Place, caller: Caller, call: str, table: str, destination: str,
        error: tuple[str, str] | None = None, **target: str,
    ) -> None:  # fmt: skip
        effects = {} if error else {(place, table): {f"route:{destination}": next(iter(target.values()), None)}}
        request = {"routeTableId": table, "destinationCidrBlock": destination, **target}
        self.call(place, caller, call, request, effects=effects, error=error)

    def cast(self, kind: str, target: str | Place, start: float, end: float) -> None:
        self.spells.append(Spell(kind, target, start, end))
        self.steps.append(Step(end, {}))  # so that the run doesn't settle before it is over

    def under(self, kind: str, time: float) -> list[str | Place]:
        """What is under that kind of spell."""
        return [spell.target for spell in self.spells if spell.kind == kind and spell.start <= time < spell.end]

    def operate(self, *commands: Command) -> None:
        self.shifts.append((self.time, list(commands)))
        self.steps.append(Step(self.time + sum(command.wait for command in commands), {}))  # faults last that long

    def expect(self, check: str, place: Place, resource: str, severity: str, count: int = 0) -> None:
        self.verdicts.append(Verdict(check, place, resource, severity, count))


def as_settings(tags: dict[str, str]) -> dict[str, Any]:
    return {f"tag:{key}": value for key, value in tags.items()}
