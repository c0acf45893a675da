"""One look at some subjects. A live event, a due time, a sweep and a backfill all come here."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from vpcmend.engine.dossier import Dossier, release, set_expiry, take
from vpcmend.engine.fixing import mend
from vpcmend.engine.judging import Hearing, judge
from vpcmend.engine.publishing import publish_changes
from vpcmend.engine.reading import Reader, answers_fingerprint, swept
from vpcmend.engine.records import Job, PlaceState
from vpcmend.engine.runtime import Runtime, log, reason
from vpcmend.engine.settling import decide_statuses, settle
from vpcmend.engine.store import HEAD, place_key
from vpcmend.engine.waiting import hasten, poke
from vpcmend.engine.writing import note_refusal
from vpcmend.model.codec import fingerprint
from vpcmend.model.finding import Status
from vpcmend.model.journal import Action, Link
from vpcmend.model.scope import Scope
from vpcmend.model.subject import Kind, Place, Subject

WAVES = 4  # of subjects waking others. Whatever is left has a due time.


@dataclass
class Look:
    rt: Runtime
    scope: Scope
    job: Job | None = None
    hops: int = 0
    done: set[Subject] = field(default_factory=set)
    failed: dict[Subject, Exception] = field(default_factory=dict)
    _places: dict[Place, PlaceState | None] = field(default_factory=dict)
    _due: dict[Subject, datetime] = field(default_factory=dict)

    def at(self, subjects: Iterable[Subject], if_due: Collection[Subject] = ()) -> "Look":
        """Each subject fails alone. One that is busy is in neither `done` nor `failed`, and has a due time."""
        wave = dict.fromkeys(if_due, True) | dict.fromkeys(subjects, False)
        for _ in range(WAVES):
            dossiers = [dossier for subject in wave if (dossier := self._take(subject, wave[subject]))]
            reader = Reader(self.rt, self.scope)
            woken = [self._finish(hearing, reader) for hearing in judge(self.rt, self.scope, dossiers, reader)]
            if not (wave := dict.fromkeys(sorted(set().union(*woken)), True)):
                break
        hasten(self.rt, (((str(subject), HEAD), due) for subject, due in self._due.items()), self.hops)
        self._due.clear()
        return self

    def _take(self, subject: Subject, only_if_due: bool) -> Dossier | None:
        try:
            if subject.place not in self._places:
                self._places[subject.place] = self.rt.store.value(place_key(subject.place))
            if dossier := take(self.rt, subject, self.job, only_if_due):
                dossier.place = self._places[subject.place]
        except Exception as error:  # noqa: BLE001
            self._fail(subject, error)
            return None
        return dossier

    def _finish(self, hearing: Hearing, reader: Reader) -> set[Subject]:
        dossier, woken = hearing.dossier, set[Subject]()
        try:
            if hearing.error:
                raise hearing.error
            woken = self._act(hearing, reader)
            self._release(dossier, min(dossier.again, default=None))
            self.done.add(dossier.subject)
        except Exception as error:  # noqa: BLE001
            self._fail(dossier.subject, error)
            self._give_up(dossier)
        return woken

    def _act(self, hearing: Hearing, reader: Reader) -> set[Subject]:
        rt, dossier, job = self.rt, hearing.dossier, self.job
        place = dossier.subject.place
        consents = settle(rt, self.scope, dossier, hearing.judgements)
        if hearing.judgements and rt.ec2:
            mend(rt, dossier, consents, job)
            decide_statuses(rt, dossier)
        running = [judgement.check.name for judgement in hearing.judgements]
        publish_changes(rt, dossier, running, self._hushed(dossier), job.id if job and job.kind != "sweep" else "")

        self._note_refusals(hearing, reader)
        woken = self._wake(dossier)

        read = swept(place, hearing.asked)
        standing = any(t.owed or t.reported.status in (Status.OPEN, Status.MUTED) for t in dossier.tracked.values())
        exists = bool(read or dossier.head.states) and not dossier.head.gone
        dossier.head = replace(
            dossier.head,
            read=read,
            fingerprint=answers_fingerprint(rt, self.scope, place, (reader.world.resources[query] for query in read)),
            dormant=not (exists or standing or dossier.again),
            marked=dossier.head.marked and not job,
            surveyed=job.id if job else dossier.head.surveyed,
            failures=0,
            answered=max((action.serial for action in dossier.journal.of(Action)), default=0),
        )
        set_expiry(rt, dossier)
        return woken

    def _hushed(self, dossier: Dossier) -> bool:
        """A run ends in a digest, which what happens after its start doesn't wait for."""
        job = self.job
        return bool(job and job.kind != "sweep" and all(call.time <= job.started for call in dossier.journal.changes))

    def _note_refusals(self, hearing: Hearing, reader: Reader) -> None:
        """Those that no survey will note: it covers its own place's listings, and a watched place has its own."""
        subject = hearing.dossier.subject
        refusals = {
            (query.place, error.action): error for query, error in reader.blocked.items() if query in hearing.asked
        }
        for (place, _), error in refusals.items():
            here = place == subject.place and not self.job and subject.kind is not Kind.ACCOUNT
            if here or not self.scope.watches(place):
                note_refusal(self.rt, hearing.dossier, error, place)

    def _wake(self, dossier: Dossier) -> set[Subject]:
        """Link the resource to its identity, and wake others. Only on news, or two would wake each other for ever."""
        rt, subject, head, journal = self.rt, dossier.subject, dossier.head, dossier.journal
        identity = head.identity.at(subject.place) if head.identity else None
        lifecycle = [call for call in (*journal.creates(subject.key)[:1], journal.deletion(subject.key)) if call]
        linked = identity if identity and lifecycle and identity.kind in rt.watch.listens else None
        others = {other for other in dossier.wake | ({linked} if linked else set()) if self._may_wake(subject, other)}
        news = fingerprint(
            sorted(map(str, others)),
            [change.key for change in journal.changes],
            [link.key for link in journal.of(Link)],
            head.sightings,
        )
        if not others or news == head.woke:
            return set()
        if linked:
            rt.store.append((linked, Link(call.time, subject.key)) for call in lifecycle)
        for other in sorted(others):
            poke(rt, other)
        dossier.head = replace(head, woke=news)
        return others

    def _may_wake(self, subject: Subject, other: Subject) -> bool:
        elsewhere_in_a_run = (
            self.job and self.job.kind != "sweep" and other.place != subject.place
        )  # it has its own job
        return other != subject and self.scope.watches(other.place) and not elsewhere_in_a_run

    def _release(self, dossier: Dossier, due: datetime | None) -> None:
        self._due.pop(dossier.subject, None)
        if next_due := release(self.rt, dossier, dossier.head, due):
            self._due[dossier.subject] = next_due

    def _fail(self, subject: Subject, error: Exception) -> None:
        log.error("looking at %s failed: %s", subject, reason(error), exc_info=error)
        self.failed[subject] = error

    def _give_up(self, dossier: Dossier) -> None:
        """Hand the subject back, to be tried again after a pause that grows."""
        failures = dossier.stored.value.failures + 1
        dossier.head = replace(
            dossier.head, failures=failures, fingerprint="", marked=dossier.stored.value.marked, dormant=False
        )
        try:
            self._release(dossier, self.rt.now() + timedelta(seconds=min(3**failures, 3600)))
        except Exception as error:  # noqa: BLE001
            log.error("%s will be due when its lease ends: %s", dossier.subject, reason(error))
