"""Scenes for the checks that rest on the comparison: a network as typed values, and what is done to it."""

from dataclasses import dataclass, field, replace
from datetime import timedelta

from tests.checks.builder import HERE, NETWORK, PAYMENTS, START
from vpcmend.config import parse_config
from vpcmend.engine.networks.publishing import conclusion_of
from vpcmend.model.change import Change
from vpcmend.model.hosts import Interface, NetworkAcl, SecurityGroup
from vpcmend.model.resources import PrefixList
from vpcmend.model.routing_calls import LISTED
from vpcmend.model.verdict import Over, Report
from vpcmend.network.comparison.deviations import Ledger
from vpcmend.network.comparison.judging import Round, judge
from vpcmend.network.comparison.state import NetworkState


@dataclass(frozen=True)
class Step:
    held: dict  # (type, id) -> resource
    by: object = None  # an actor, or a function from a difference to one
    maker: object = None
    unreadable: tuple = ()
    wait: timedelta = timedelta(minutes=10)


def network(*resources, **config):
    """A later resource takes the place of an earlier one with its id."""
    return Rounds((Step({(type(resource), resource.id): resource for resource in resources}),), config)


@dataclass(frozen=True)
class Rounds:
    steps: tuple
    config: dict = field(default_factory=dict)
    is_scan: bool = False
    now = START

    def then(self, *resources, without=(), by=PAYMENTS, maker=NETWORK, **more):
        """One more round, after `by` has changed these resources and deleted those with the ids in `without`."""
        held = {key: resource for key, resource in self.steps[-1].held.items() if resource.id not in without}
        held |= {(type(resource), resource.id): resource for resource in resources}
        return replace(self, steps=(*self.steps, Step(held, by, maker, **more)))

    def declaring(self, expect=(), forbid=(), **config):
        checks = {"path-lost": {"expect": list(expect)}, "path-opened": {"forbid": list(forbid)}}
        return replace(self, config={"checks": checks, **config})

    def scanned(self):
        return replace(self, is_scan=True)

    def verdict(self, check):
        """What the last round concludes for one check."""
        config, ledger, now, before = parse_config(self.config), Ledger(), START, None
        for step in self.steps:
            after, now = state_of(step.held), now + step.wait
            ledger = replace(ledger, deviations=tuple(one for one in ledger.deviations if not one.ending))
            this = Round(
                now=now,
                records=Calls(step, now),
                intent=config.intent,
                unreadable=step.unreadable,
                finds_stranded=self.is_scan,
            )
            judgement = judge(before or after, after, ledger, this)
            judgement = judgement.confirming(
                {one.deviation.key for one in judgement.standings if not one.deviation.ending}
            )
            ledger, before = judgement.ledger(ledger), after
        ours = (one for one in judgement.standings if one.deviation.check == check.name and one.is_judged)
        return [conclusion_of(config, judgement.comparison, standing) for standing in ours]

    def reports(self, check):
        return [said for said in self.verdict(check) if isinstance(said, Report)]

    def ends_unrepaired(self, check):
        return any(said.ending.still_broken for said in self.verdict(check) if isinstance(said, Over))

    def endings(self, check):
        return [said.ending.why for said in self.verdict(check) if isinstance(said, Over)]


def state_of(held):
    listings = {kind: [resource for (its, _), resource in held.items() if its is kind] for kind in LISTED}

    def find(kind, place, by, value):
        if place != HERE or kind not in (Interface, NetworkAcl, SecurityGroup, PrefixList):
            return None
        return [one for (its, _), one in held.items() if its is kind and (not by or getattr(one, by) == value)]

    return NetworkState.of({HERE: listings}, find)


class Calls:
    """Records that put each of a round's differences down to its actor."""

    def __init__(self, step, now):
        self._step, self._time = step, now - timedelta(minutes=5)

    def _call(self, actor, resource):
        return Change(f"{resource}-{self._time:%H%M}", self._time, HERE, "SomeCall", actor, resource) if actor else None

    def author(self, difference):
        by = self._step.by
        return self._call(by(difference) if callable(by) else by, difference.entry.holder)

    def is_undone_by_its_maker(self, difference):
        return bool(difference.call) and difference.call.actor == self._step.maker

    def last_call_on(self, place, resources):
        return self._call(self._step.by, resources[0])
