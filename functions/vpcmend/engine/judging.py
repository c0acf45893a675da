"""Running the checks on a batch of subjects, and reading what they ask for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from vpcmend.blueprint.watch import reads_of
from vpcmend.engine.dossier import Dossier
from vpcmend.engine.observing import observe, own_query
from vpcmend.engine.reading import Reader
from vpcmend.engine.runtime import Runtime
from vpcmend.model.case import Case, Check
from vpcmend.model.config import Mode
from vpcmend.model.journal import Journal
from vpcmend.model.resources import BY_NAME, Query
from vpcmend.model.scope import Scope
from vpcmend.model.subject import Subject
from vpcmend.model.verdict import Said, Undecided


@dataclass
class Judgement:
    check: Check
    said: list[Said] = field(default_factory=list)
    asked: set[Query | Subject] = field(default_factory=set)
    decided: bool = True  # so its silence resolves a finding


@dataclass
class Hearing:
    dossier: Dossier
    judgements: list[Judgement]
    own: Query | None
    observed: bool = False
    wants: set[Query | Subject] = field(default_factory=set)
    error: Exception | None = None

    @property
    def asked(self) -> set[Query | Subject]:
        asked = {question for judgement in self.judgements for question in judgement.asked}
        return asked | ({self.own} if self.own else set())


def judge(rt: Runtime, scope: Scope, dossiers: Sequence[Dossier], reader: Reader) -> list[Hearing]:
    hearings = [_hearing(rt, scope, dossier) for dossier in dossiers]
    pending = hearings
    while pending:
        for hearing in pending:
            try:
                _advance(rt, scope, hearing, reader)
            except Exception as error:  # noqa: BLE001 - one subject fails alone, and the caller reports it
                hearing.error = error
        pending = [hearing for hearing in pending if hearing.wants and not hearing.error]
        if queries := {want for hearing in pending for want in hearing.wants if isinstance(want, Query)}:
            reader.read_next(queries)
    _journal_sightings(rt, [hearing for hearing in hearings if hearing.dossier.sighting])
    return hearings


def _journal_sightings(rt: Runtime, hearings: list[Hearing]) -> None:
    """In one write for the batch, before anything that rests on them is saved."""
    try:
        rt.store.append((h.dossier.subject, h.dossier.sighting) for h in hearings if h.dossier.sighting)
    except Exception as error:  # noqa: BLE001 - it fails the subjects that had one, and the caller reports it
        for hearing in hearings:
            # With the head as it was, the next look sees the same change again.
            hearing.error, hearing.dossier.head = error, hearing.dossier.stored.value


def _hearing(rt: Runtime, scope: Scope, dossier: Dossier) -> Hearing:
    """A check that is off, like any in a place that has left the scope, says nothing: its findings end."""
    subject = dossier.subject
    modes = [(check, scope.mode(rt.config.checks[check.name], subject.place.account)) for check in rt.watch.checks]
    judgements = [
        Judgement(check)
        for check, mode in modes
        if mode is not Mode.OFF and subject.kind in check.listens and scope.watches(subject.place)
    ]
    own = own_query(subject) if judgements else None
    return Hearing(dossier, judgements, own, observed=own is None, wants={own} if own else set())


def _advance(rt: Runtime, scope: Scope, hearing: Hearing, reader: Reader) -> None:
    """Go as far as the answers in hand allow. Afterwards `wants` holds the questions that are still open."""
    dossier, world = hearing.dossier, reader.world
    while True:
        for other in sorted(want for want in reader.unanswered(hearing.wants) if isinstance(want, Subject)):
            world.journals[other] = rt.store.journal(other, dossier.since)
        for want in hearing.wants & reader.failed.keys():
            raise reader.failed[want]
        if hearing.wants and reader.unanswered(hearing.wants) == hearing.wants:
            return
        if not hearing.observed and hearing.own:
            observe(rt, dossier, world.resources[hearing.own], world)
            hearing.observed = True

        own_calls = {change.key for change in dossier.journal.changes if rt.is_own(change)}
        journal = Journal(entry for entry in dossier.journal.entries if entry.key not in own_calls)
        for judgement in hearing.judgements:
            if not hearing.wants or hearing.own in hearing.wants or judgement.asked & hearing.wants:
                _run(judgement, _case(rt, scope, dossier, journal, judgement.check, reader))
        hearing.wants = reader.unanswered(hearing.asked) | (hearing.asked & reader.failed.keys())
        if not hearing.wants:
            return


def _run(judgement: Judgement, case: Case[Any]) -> None:
    judgement.said, judgement.asked = list(judgement.check.judge(case)), case.asked
    queries = [question for question in case.asked if isinstance(question, Query)]
    if undeclared := {BY_NAME[query.type] for query in queries} - reads_of(judgement.check):
        raise TypeError(f"{judgement.check.name} reads {undeclared.pop().__name__} without declaring it")
    unknown = any(case.world.resources.get(query) is None for query in queries)
    judgement.decided = not unknown and Undecided() not in judgement.said


def _case(rt: Runtime, scope: Scope, dossier: Dossier, journal: Journal, check: Check, reader: Reader) -> Case[Any]:
    return Case(
        subject=dossier.subject,
        now=rt.now(),
        options=rt.config.checks[check.name].options,
        config=rt.config,
        scope=scope,
        watching_since=dossier.place.watching_since if dossier.place else None,
        journal=journal,
        states=dossier.head.states,
        identity=dossier.head.identity,
        present=dossier.present,
        gone=dossier.head.gone,
        check=check.name,
        findings={key: tracked.reported for key, tracked in dossier.tracked.items()},
        fixes={key: tracked.fix for key, tracked in dossier.tracked.items() if tracked.fix},
        world=reader.world,
    )
