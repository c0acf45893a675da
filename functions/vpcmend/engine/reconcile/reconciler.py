"""The control loop. A live event, a due time, a sweep, a backfill, `scan` and `replay` all come here."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from vpcmend.engine.context import Context, Deployed, log, reason
from vpcmend.engine.reconcile.claim import (
    Claim,
    Polled,
    Skipped,
    Suspect,
    Trigger,
    claim,
    release,
    requeue_after_failure,
)
from vpcmend.engine.reconcile.evaluate import Evaluation, Given, evaluate
from vpcmend.engine.reconcile.findings import update_findings
from vpcmend.engine.reconcile.live_places import recent_state
from vpcmend.engine.reconcile.naming import NameFinder
from vpcmend.engine.reconcile.news import left_to_digest, queue_notifications
from vpcmend.engine.reconcile.observations import journal_observations
from vpcmend.engine.reconcile.outbox import Outbox, send_notifications
from vpcmend.engine.reconcile.polling import changed_since_last_seen
from vpcmend.engine.reconcile.reads import BatchReader, refused_reads, with_answers
from vpcmend.engine.reconcile.remediate.plan import Judgement, read_back_fixes, remediate
from vpcmend.engine.reconcile.state import ReconcileState
from vpcmend.engine.reconcile.statuses import decide_statuses
from vpcmend.engine.reconcile.wake import plan_wakes, worth_waking
from vpcmend.engine.redaction import erase_keys
from vpcmend.engine.schedule import mark_due, send_wakeups
from vpcmend.engine.store.finding_writer import FindingWriter
from vpcmend.engine.store.items import Job, PlaceState, SubjectStatus
from vpcmend.engine.store.keys import place_key, status_key
from vpcmend.engine.store.single_items import Stored
from vpcmend.model.resources import Vpn
from vpcmend.model.scope import Scope
from vpcmend.model.subject import Kind, Place, Subject

MAX_PASSES = 4  # of subjects waking others. Any that are left have a due time.
MAX_WOKEN = 100  # in one pass
TIME_FOR_A_PASS = timedelta(seconds=30)
READ_BACK_WITHIN = timedelta(seconds=1)  # how long a fix waits for others to share its read-back


class Released(NamedTuple):
    """A subject whose reconcile has ended: when it is next due, and the others that it has made due."""

    requeue_at: datetime | None
    woken: list[Subject]


class Underway(NamedTuple):
    """A subject that has been judged, and whose fixes have been made. Its findings are yet to be saved."""

    claimed: Claim
    evaluation: Evaluation
    state: ReconcileState
    since: datetime


class Outcome(NamedTuple):
    """How a batch went. A subject that another worker holds is in none of these, and has a due time."""

    done: set[Subject]
    failed: dict[Subject, Exception]
    lost: dict[Subject, Exception]  # those of `failed` that could not even be loaded, and so have no due time


class Reconciler:
    """Reconciles one batch of subjects. Each subject fails alone."""

    def __init__(
        self,
        ctx: Context,
        scope: Scope,
        job: Job | None = None,
        hops: int = 0,
        places: Mapping[Place, PlaceState | None] | None = None,
        given: Given | None = None,
    ) -> None:
        self._given = given or {}
        self._ctx, self._scope, self._job, self._hops = ctx, scope, job, hops
        self._places = dict(places or {})  # The caller may have read some already.
        self._suspects: dict[Subject, Suspect] = {}
        self._polled: dict[Subject, Stored[SubjectStatus]] = {}
        self._released: dict[Subject, Released] = {}  # in the pass that is under way
        self._outcome = Outcome(set(), {}, {})

    def reconcile(self, batch: Mapping[Subject, Trigger], alone: Subject | None) -> dict[Subject, Released]:
        """Take each subject through every step, in order."""
        ctx, scope = self._ctx, self._scope
        self._released = {}

        # 1. Take the leases, and load the journals and findings.
        claims = self._claim(batch, alone)
        # 2. Describe the resources and run the checks. The whole batch shares its Describe calls.
        reader = BatchReader(ctx, scope)
        names = NameFinder(ctx, reader)
        just_fixed: list[Underway] = []
        for claimed, evaluation in self._run_checks(claims, reader):
            if just_fixed and ctx.now() - just_fixed[0].since > READ_BACK_WITHIN:
                self._read_back(just_fixed, reader)
                just_fixed = []
            with self._failing_alone(claimed, evaluation):
                if self._erased_a_key(evaluation.state, claimed.writer):
                    # What the checks said quotes the key, so they must run again.
                    self._release(claimed, evaluation.state.requeued_at(ctx.now()), woken=[])
                    continue
                # 3. Turn the checks' reports into findings, and decide which are open, muted or resolved.
                state, proposals = update_findings(ctx, scope, evaluation.state, evaluation.results)
                state = decide_statuses(ctx, names.name_findings(state, evaluation))
                # 4. Make the fixes that are allowed.
                if isinstance(ctx, Deployed) and evaluation.results:
                    judgement = Judgement(scope, proposals, evaluation.take_backs, reader.started)
                    state = remediate(ctx, state, judgement, claimed.writer)
                underway = Underway(claimed, evaluation, state, ctx.now())
                if state.to_read_back:
                    just_fixed.append(underway)
                else:
                    self._finish([underway], reader)
        self._read_back(just_fixed, reader)
        return self._released

    def _read_back(self, just_fixed: Sequence[Underway], reader: BatchReader) -> None:
        # 5. Read the fixes back, with one Describe for them all.
        if not isinstance(self._ctx, Deployed):
            return
        states = read_back_fixes(self._ctx, [underway.state for underway in just_fixed])
        read_back = []
        for underway, state in zip(just_fixed, states, strict=True):
            with self._failing_alone(underway.claimed, underway.evaluation):
                read_back.append(underway._replace(state=decide_statuses(self._ctx, state)))
        self._finish(read_back, reader)

    def _finish(self, subjects: Sequence[Underway], reader: BatchReader) -> None:
        # 6. Save the findings with their unsent messages, then send those.
        for claimed, evaluation, state, _ in self._save_and_publish(subjects):
            with self._failing_alone(claimed, evaluation):
                # 7. Wake the subjects whose verdicts depend on this one.
                state_after, woken = self._wake_others(state, evaluation, reader)
                # 8. Release the lease, with the emptied outboxes and the time at which the subject is next due.
                self._release(claimed, state_after, woken)

    def run(
        self, subjects: Iterable[Subject], if_due: Collection[Subject] = (), echoes: Collection[Subject] = ()
    ) -> Outcome:
        """Reconcile `subjects`, those of `if_due` and `echoes` that need it, and any that they wake.

        Any that a worker has died on come last and one at a time, so that they can't take others down with them.
        """
        batch = dict.fromkeys(if_due, Trigger.WAKEUP)
        batch |= dict.fromkeys(echoes, Trigger.ECHO)
        batch |= dict.fromkeys(subjects, Trigger.NEWS)
        self._run_passes({subject: trigger for subject, trigger in batch.items() if subject.kind is not Kind.ROUTING})
        if self._polled and self._ctx.has_time(TIME_FOR_A_PASS):  # if not, they stay due
            changed = changed_since_last_seen(self._ctx, self._scope, self._polled, self._hops)
            self._run_passes(dict.fromkeys(changed, Trigger.NEWS))
        for subject in sorted(self._suspects, key=lambda subject: self._suspects[subject].deaths):
            if self._ctx.has_time(TIME_FOR_A_PASS):  # if not, it stays due
                self._run_passes({subject: Trigger.NEWS}, alone=subject)
        return self._outcome

    def _run_passes(self, batch: Mapping[Subject, Trigger], alone: Subject | None = None) -> None:
        """Reconcile the batch, then the subjects that it woke, and so on. Wake-ups are sent for whatever is left."""
        due: dict[Subject, datetime | None] = {}
        for _ in range(MAX_PASSES):
            released = self.reconcile(batch, alone)
            for subject in batch:
                due[subject] = released[subject].requeue_at if subject in released else None
            woken = sorted({other for result in released.values() for other in result.woken})
            due |= dict.fromkeys(woken, self._ctx.now())
            batch, alone = dict.fromkeys(woken[:MAX_WOKEN], Trigger.WAKEUP), None
            if not batch or not self._ctx.has_time(TIME_FOR_A_PASS):
                break
        send_wakeups(self._ctx, ((status_key(subject).address, time) for subject, time in due.items()), self._hops)

    def _claim(self, batch: Mapping[Subject, Trigger], alone: Subject | None) -> dict[Subject, Claim]:
        """The subjects whose leases this worker got."""
        claims = {}
        for subject, trigger in batch.items():
            try:
                match claim(self._ctx, subject, self._place, self._job, trigger, subject == alone):
                    case Claim() as claimed:
                        claims[subject] = claimed
                    case Suspect() as suspect:
                        self._suspects[subject] = suspect
                    case Polled(status):
                        self._polled[subject] = status
                    case Skipped.COMPACTING:
                        self._released[subject] = Released(self._ctx.now(), [])
            except Exception as error:  # noqa: BLE001
                if trigger is Trigger.WAKEUP:
                    self._fail(subject, error)
                else:  # The event's message comes back, so the subject must not be requeued as well.
                    self._lose(subject, error)
        return claims

    def _run_checks(self, claims: Mapping[Subject, Claim], reader: BatchReader) -> Iterator[tuple[Claim, Evaluation]]:
        """Each subject with what its checks said. Those whose checks failed are requeued instead."""
        evaluations = evaluate(
            self._ctx, self._scope, [claimed.state for claimed in claims.values()], reader, self._given
        )
        for subject, evaluation in journal_observations(self._ctx, self._scope, claims, evaluations).items():
            claimed = claims[subject]
            if isinstance(evaluation, Exception):
                self._fail(subject, evaluation, claimed, claimed.state.status)
            else:
                yield claimed, evaluation

    def _erased_a_key(self, state: ReconcileState, writer: FindingWriter) -> bool:
        """Mask a VPN's pre-shared keys in its stored tags, and return whether there were any."""
        if not isinstance(self._ctx, Deployed) or not isinstance(state.present, Vpn):
            return False
        writer.flush()
        return erase_keys(self._ctx, state.subject, state.present, state.journal)

    def _save_and_publish(self, subjects: Sequence[Underway]) -> list[Underway]:
        """The subjects for which that worked. They share their calls, so a failure of the table fails them all."""
        ctx, saved = self._ctx, []
        outboxes: list[tuple[Underway, Outbox]] = []
        for underway in subjects:
            writer = underway.claimed.writer
            with self._failing_alone(underway.claimed, underway.evaluation):
                outbox = Outbox(self._with_news(underway), writer)
                if isinstance(ctx, Deployed) and outbox.waiting:
                    outboxes.append((underway, outbox))
                else:
                    writer.save(outbox.state.findings.values())
                    saved.append(underway._replace(state=outbox.state))
        if not isinstance(ctx, Deployed) or not outboxes:
            return saved
        try:
            send_notifications(ctx, [outbox for _, outbox in outboxes], self._hops)
        except Exception as error:  # noqa: BLE001
            for (claimed, evaluation, _, _), _ in outboxes:
                self._fail(claimed.state.subject, error, claimed, evaluation.state.status)
            return saved
        return saved + [underway._replace(state=outbox.state) for underway, outbox in outboxes]

    def _with_news(self, underway: Underway) -> ReconcileState:
        """The state with its news in the findings' outboxes, or copied to the job's digest."""
        ctx, job, writer = self._ctx, self._job, underway.claimed.writer
        writer.flush()  # The findings rest on the sighting.
        running = [result.check.name for result in underway.evaluation.results]
        in_digest = left_to_digest(underway.state)
        state = queue_notifications(ctx, underway.state, running, in_digest)
        if isinstance(ctx, Deployed) and job:
            ctx.store.copy_to_digest(job.id, writer.unsaved(state.findings[key] for key in sorted(in_digest)))
        return state

    def _wake_others(
        self, state: ReconcileState, evaluation: Evaluation, reader: BatchReader
    ) -> tuple[ReconcileState, list[Subject]]:
        """Make other subjects due. Returns them, and the state with a note of what this reconcile has covered."""
        ctx, account = self._ctx, state.subject.place.account_subject
        state = state.asking_for(refused_reads(ctx, self._scope, state, evaluation.asked, reader))
        wakes = plan_wakes(ctx, self._scope, state)
        ctx.store.append((account, refusal) for refusal in state.followup.refusals)
        state, woken = worth_waking(ctx, state, wakes)
        for other in woken:
            mark_due(ctx, other)
        status = replace(with_answers(state, evaluation.asked, reader), woken_about=wakes.about)
        return replace(state, status=status), woken

    def _release(self, claimed: Claim, state: ReconcileState, woken: list[Subject]) -> None:
        self._released[state.subject] = Released(release(self._ctx, claimed, state), woken)
        self._outcome.done.add(state.subject)

    def _place(self, subject: Subject) -> PlaceState | None:
        place, store = subject.place, self._ctx.store
        if subject.kind is Kind.ACCOUNT and not self._job:  # It judges what other workers have just noted there.
            return store.value(place_key(place))
        if place not in self._places:
            stored = store.get(place_key(place)) if self._job else recent_state(self._ctx, place)
            self._places[place] = stored.value if stored else None
        return self._places[place]

    @contextmanager
    def _failing_alone(self, claimed: Claim, evaluation: Evaluation) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # noqa: BLE001
            self._fail(claimed.state.subject, error, claimed, evaluation.state.status)

    def _fail(
        self, subject: Subject, error: Exception, claimed: Claim | None = None, status: SubjectStatus | None = None
    ) -> None:
        log.error("reconciling %s failed: %s", subject, reason(error), exc_info=error)
        self._outcome.failed[subject] = error
        try:
            self._released[subject] = Released(requeue_after_failure(self._ctx, subject, error, claimed, status), [])
        except Exception as another:  # noqa: BLE001 - it is still due, or will be when its lease ends
            log.error("%s could not be requeued: %s", subject, reason(another))

    def _lose(self, subject: Subject, error: Exception) -> None:
        log.error("loading %s failed: %s", subject, reason(error), exc_info=error)
        self._outcome.failed[subject] = self._outcome.lost[subject] = error
