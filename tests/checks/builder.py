"""Builds the `Case` that a check is given, with no sandbox, no table and no engine.

A `Scene` is a story told in order: `scene.call(...).wait(minutes=10).see(resource)`. Each step returns a new scene, so
the rows of a table can share a beginning.
"""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from vpcmend.config import parse_config
from vpcmend.model.case import Case, Compared, LostLinks, Past, World
from vpcmend.model.change import Actor, Change
from vpcmend.model.finding import Finding, Status, finding_id
from vpcmend.model.fix import Fix, Stage, Transition, Write
from vpcmend.model.journal import Action, Journal, Sighting, State, Verb
from vpcmend.model.resource_types import BY_KIND, BY_NAME
from vpcmend.model.resources import Query
from vpcmend.model.scope import Scope
from vpcmend.model.settings import Setting, is_routing
from vpcmend.model.subject import Place, Subject
from vpcmend.model.verdict import Report

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
HERE = Place("111111111111", "us-east-1")
OTHER_REGION = Place(HERE.account, "eu-west-1")
OTHER_ACCOUNT = Place("222222222222", HERE.region)


def actor(role, tool="aws-cli", session="one", provider=""):
    return Actor(f"role/{role}", f"role/{role}/{session}", tool, provider_version=provider)


NETWORK, PAYMENTS, ROBOT = actor("network", "terraform"), actor("payments", "terraform"), actor("robot")


def _with_arn(entry):
    if not isinstance(entry, Change) or not entry.actor.principal.startswith("role/"):
        return entry
    principal = f"arn:aws:iam::{entry.place.account}:{entry.actor.principal}"
    return replace(entry, actor=replace(entry.actor, principal=principal))


def tags(**values):
    return {Setting.TAG.key(key): value for key, value in values.items()}


def about(key, kind=None, place=HERE):
    """A scene about a resource, by its id, or about an identity, by its key and kind."""
    return Scene(Subject(place, kind, key) if kind else place.subject(key))


@dataclass(frozen=True)
class Scene:
    subject: Subject
    now: datetime = START
    watching_since: datetime | None = START - timedelta(days=1)
    scope: Scope = Scope((HERE.account,), (HERE.region,))  # noqa: RUF009 - it is frozen
    config: dict = field(default_factory=dict)  # as in vpcmend.toml
    options: dict = field(default_factory=dict)  # the check's table in that file
    entries: tuple = ()
    states: dict = field(default_factory=dict)
    seen_at: datetime | None = None
    identity: object = None
    present: object = None
    gone: bool = False
    related: dict = field(default_factory=dict)  # (place, id, type) -> resource
    hidden: tuple = ()  # the types that are not known; any other is empty unless `beside` gave some
    journals: dict = field(default_factory=dict)
    findings: dict = field(default_factory=dict)
    fixes: dict = field(default_factory=dict)
    owners: tuple = ()
    is_live: bool = True
    lost_links: LostLinks = LostLinks()  # noqa: RUF009 - it is frozen

    def but(self, **fields):
        return replace(self, **fields)

    def wait(self, **length):
        return self.but(now=self.now + timedelta(**length))

    def record(self, *entries):
        return self.but(entries=(*self.entries, *entries))

    def call(self, name, by=NETWORK, settings=None, **fields):
        """A call about the subject, unless `resource` says otherwise. It fails if it has an `error`."""
        fields = {"resource": self.subject.key, "settings": settings or {}} | fields
        return self.record(Change(f"{len(self.entries):08d}", self.now, self.subject.place, name, by, **fields))

    def tag(self, by, **values):
        """Sets tags, or removes them if every value is None."""
        return self.call("CreateTags" if any(values.values()) else "DeleteTags", by, tags(**values))

    def see(self, resource):
        """Describe shows the subject like this."""
        was, values = {key: state.value for key, state in self.states.items()}, resource.states()
        changed = {key: values.get(key) for key in {*was, *values} if was.get(key) != values.get(key)}
        replaced = {key: was[key] for key in changed if key in was and is_routing(key)}
        states = {k: State(v, self.now, self.seen_at) if k in changed else self.states[k] for k, v in values.items()}
        scene = self.record(Sighting(self.now, len(self.entries), changed, replaced)) if changed else self
        return scene.but(states=states, seen_at=self.now, present=resource, identity=resource.identity, gone=False)

    def with_arns(self):
        """The callers as records give them, with their accounts."""
        journals = {subject: Journal(map(_with_arn, journal.entries)) for subject, journal in self.journals.items()}
        return self.but(entries=tuple(map(_with_arn, self.entries)), journals=journals)

    def vanish(self):
        return self.but(present=None, gone=True)

    def beside(self, *resources, at=HERE):
        return self.but(related=self.related | {(at, each.id, type(each)): each for each in resources})

    def without(self, *kinds):
        return self.but(hidden=(*self.hidden, *kinds))

    def knowing(self, *scenes):
        """The journals of other subjects."""
        return self.but(journals=self.journals | {scene.subject: Journal(scene.entries) for scene in scenes})

    def resolved(self, check):
        return self.record(Action(self.now, Verb.RESOLVE, "on-call", finding_id(check.name, self.subject)))

    def reported(self, check, status=Status.OPEN):
        """What the check reports now becomes the earlier findings."""
        findings = dict(self.findings)
        for report in self.reports(check):
            key = finding_id(check.name, self.subject, report.discriminator)
            findings[key] = Finding(
                id=key, check=check.name, severity=report.severity, status=status, account=self.subject.place.account,
                region=self.subject.place.region, resource=report.resource or self.subject.key, title=report.title,
                detail=report.detail, advice=report.advice, steps=tuple(report.steps), evidence=report.evidence,
                first_seen=self.now, last_changed=self.now,
            )  # fmt: skip
        return self.but(findings=findings)

    def fixed(self, check):
        """The fixes that the check proposes now are recorded as made."""
        steps = (Transition(self.now, Stage.CONFIRMED),)
        made = {
            finding_id(check.name, self.subject, report.discriminator): Fix(Write(report.fix.edit, steps))
            for report in self.reports(check)
            if report.fix
        }
        return self.but(fixes=self.fixes | made)

    def case(self, check):
        config = parse_config(self.config | {"checks": {check.name: self.options}})
        journals = self.journals | {Past(subject): journal for subject, journal in self.journals.items()}
        return Case(
            subject=self.subject, now=self.now, options=config.checks[check.name].options, config=config,
            scope=self.scope, watching_since=self.watching_since, journal=Journal(self.entries), states=self.states,
            identity=self.identity, present=self.present, gone=self.gone, check=check.name, findings=self.findings,
            fixes=self.fixes, owners=self.owners, is_live=self.is_live,
            world=World(_Answers(self), journals, {Compared(self.subject.place): self.lost_links}),
        )  # fmt: skip

    def verdict(self, check):
        """All that the check says. It fails, as in the engine, if the check reads what it didn't declare."""
        assert self.subject.kind in check.listens
        case = self.case(check)
        said = list(check.judge(case))
        declared = {*check.reads, *map(BY_KIND.get, check.listens)}
        assert {BY_NAME[question.type] for question in case.asked if isinstance(question, Query)} <= declared
        return said

    def reports(self, check):
        return [said for said in self.verdict(check) if isinstance(said, Report)]


class _Answers(dict):
    """Answers each question when it is asked, so that one run of a check is enough."""

    def __init__(self, scene):
        self._scene = scene

    def get(self, query):
        scene, kind = self._scene, BY_NAME[query.type]
        if kind in scene.hidden or not scene.scope.manages(query.place.account):
            return None
        known = scene.beside(scene.present, at=scene.subject.place) if scene.present else scene
        found = [each for (place, _, its), each in known.related.items() if (place, its) == (query.place, kind)]
        return tuple(each for each in found if not query.by or getattr(each, query.by) == query.value)
