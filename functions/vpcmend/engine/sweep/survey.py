"""One job in one account and Region: read its history, take its inventory, then reconcile its subjects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from enum import StrEnum

from vpcmend.blueprint.policies import HISTORY
from vpcmend.engine.context import Online, log, reason
from vpcmend.engine.networks.inventory import listings_from, note_survey
from vpcmend.engine.networks.past import past_values_in
from vpcmend.engine.policy import Subjects
from vpcmend.engine.reconcile.reads import Fingerprints, Inventory
from vpcmend.engine.reconcile.reconciler import Reconciler
from vpcmend.engine.store.items import Job, SubjectStatus
from vpcmend.engine.store.networks import save_past_values
from vpcmend.engine.sweep import history
from vpcmend.model.errors import NotAllowedError, NotKnownError, RefusalCause
from vpcmend.model.journal import Access
from vpcmend.model.resources import Query, Resource, RouteTable, SharedRouteTable, Vpc
from vpcmend.model.scope import Scope
from vpcmend.model.subject import Subject
from vpcmend.network.comparison.state import Listings

CHUNK = 100
MARGIN = timedelta(seconds=40)  # for one more page or chunk, and to save the checkpoint
CHECKPOINT_EVERY = 20  # lookups
ATTEMPTS = 3  # at subjects that are busy or fail. After that their own due times take over.
UNRECONCILED = "looks"  # a key of `Job.problems`


class Activity(StrEnum):
    """The parts of a survey, as `deployment-health` names them when one keeps failing."""

    HISTORY = "reading CloudTrail's history"
    INVENTORY = "listing the resources"
    RECONCILING = "choosing the resources to check"


@dataclass
class Survey:
    """The work on one job. `job` is its checkpoint: it can be saved at any moment, and a new Survey carries it on."""

    ctx: Online
    scope: Scope
    job: Job
    progress: Callable[[], None] = lambda: None
    checkpoint: Callable[[Job], None] = lambda job: None
    skips_failing_reads: bool = False  # the inventory goes on without a type that can't be listed

    activity: Activity = Activity.HISTORY
    worked: set[Activity] = field(default_factory=set)
    errors: dict[Activity, Exception] = field(default_factory=dict)
    inventories: dict[str, Inventory] = field(default_factory=dict)
    network: Listings = field(default_factory=dict)
    refused: dict[str, RefusalCause] = field(default_factory=dict)
    skipped: set[str] = field(default_factory=set)  # the types that could not be listed
    marked: set[Subject] = field(default_factory=set)  # perhaps too recently for the index of statuses to show it

    def read_history(self) -> bool:
        """Read the job's history into the journals. Returns False if the invocation's time ran out first."""
        ctx = self.ctx
        self.activity = Activity.HISTORY
        self.job = history.begin(ctx, self.job)
        while self.job.lookups:
            if not ctx.has_time(MARGIN):
                return False
            if history.is_spent(self.job, ctx.now()):
                self.job = history.cut_short(ctx, self.job)
                continue
            try:
                self.job, subjects = history.read_page(ctx, self.job, self.marked)
            except NotAllowedError as error:
                self._note_refusal(error, HISTORY)
                self.job = replace(self.job, lookups=())
                break
            self.marked |= subjects
            self.worked.add(Activity.HISTORY)
            if self.job.lookups_made % CHECKPOINT_EVERY == 0:
                self.checkpoint(self.job)
        self.progress()
        return True

    def take_inventory(self) -> None:
        """List each type of resource that the checks read, and journal which reads AWS allowed and refused."""
        ctx, place = self.ctx, self.job.place
        self.activity = Activity.INVENTORY
        for kind in ctx.watch.reads:
            if any(cause is not RefusalCause.DENIED for cause in self.refused.values()):
                # With no role, or in a disabled Region, every other call would fail in the same way.
                first_problem = next(iter(self.job.problems.values()))
                self._note_problem(kind.READ[0], self.job.problems.get(kind.READ[0]) or first_problem)
            elif kind.LISTED:
                self._list(kind)
        allowed = [action for kind in ctx.watch.reads if kind.__name__ in self.inventories for action in kind.READ]
        if HISTORY not in self.job.problems and self.job.lookups_made:
            allowed.append(HISTORY)
        if "sts:AssumeRole" not in self.refused:
            allowed.append("sts:AssumeRole")
        ctx.store.append([(place.account_subject, Access(ctx.now(), self.refused, tuple(allowed)))])
        if ctx.watch.compares and not self.job.resources:
            self._take_network()
        if not self.skipped:
            self.worked.add(Activity.INVENTORY)
        self.progress()

    def _take_network(self) -> None:
        """Hand the comparison of the network what it needs of this place: its inventory, and for a run its history."""
        ctx, job = self.ctx, self.job
        self.network = listings_from(ctx, job.place, {name: found.all for name, found in self.inventories.items()})
        note_survey(ctx, self.scope, job.place, self.network)
        if job.policy.whole_journal:
            save_past_values(ctx.store, job, past_values_in(ctx, job.place, self.network, job.since))

    def _list(self, kind: type[Resource]) -> None:
        try:
            self.inventories[kind.__name__] = Inventory(self._describe(kind))
        except NotAllowedError as error:
            self._note_refusal(error, kind.READ[0])
        except NotKnownError as error:  # a snapshot lacks this type, and the command says so
            log.debug("%s: %s", self.job.place, error)
        except Exception as error:
            if not self.skips_failing_reads:
                raise
            self.errors[Activity.INVENTORY] = error
            self.skipped.add(kind.__name__)
            self._note_problem(kind.READ[0], reason(error))

    def _describe(self, kind: type[Resource]) -> Sequence[Resource]:
        place = self.job.place
        if kind is SharedRouteTable and {RouteTable.__name__, Vpc.__name__} <= self.inventories.keys():
            # Few VPCs are shared, and with no filter EC2 would list all the account's own tables a second time.
            vpcs = self.inventories[Vpc.__name__].all
            shared = [vpc.id for vpc in vpcs if isinstance(vpc, Vpc) and vpc.owner != place.account]
            return self.ctx.ec2.describe(place, kind, "vpc", shared)
        return self.ctx.ec2.describe(place, kind)

    def _note_refusal(self, error: NotAllowedError, action: str) -> None:
        log.warning("%s: %s", self.job.place, error)
        self.refused[error.action] = error.cause
        self._note_problem(action, str(error))

    def _note_problem(self, action: str, why: str) -> None:
        self.job = replace(self.job, problems={**self.job.problems, action: why})

    def reconcile(self, only_the_account: bool = False) -> bool:
        """Reconcile each subject that needs it. False if some are left, for want of time or because they were busy."""
        ctx, account = self.ctx, self.job.place.account_subject
        self.activity = Activity.RECONCILING
        subjects = [] if only_the_account else self._to_reconcile()
        if account not in subjects and self.job.policy.subjects is not Subjects.NO_OTHERS:
            subjects.append(account)
        self.worked.add(Activity.RECONCILING)
        missed = 0
        for start in range(0, len(subjects), CHUNK):
            if not ctx.has_time(MARGIN):
                return False
            chunk = subjects[start : start + CHUNK]
            done = Reconciler(ctx, self.scope, self.job).run(chunk).done.intersection(chunk)
            missed += len(chunk) - len(done)
            self.job = replace(self.job, reconciled=self.job.reconciled + len(done - {account}))
        self.progress()
        if missed:
            self.job = replace(self.job, attempts=self.job.attempts + 1)
            if self.job.attempts < ATTEMPTS:
                return False
            self._note_problem(UNRECONCILED, f"{missed} of its subjects were busy or failed")
        return True

    def _to_reconcile(self) -> list[Subject]:
        job, statuses = self.job, self.ctx.store.statuses(self.job.place)
        listed = {
            Subject(job.place, resource.KIND, resource.id)
            for inventory in self.inventories.values()
            for resource in inventory.all
            if resource.KIND and resource.KIND in self.ctx.watch.listens and not resource.deleted
        }
        subjects = listed | statuses.keys()
        if job.resources:
            awaiting = {subject for subject, status in statuses.items() if status.awaits_job}
            subjects = {subject for subject in subjects if subject.key in job.resources} | awaiting
        hashes = Fingerprints(self.ctx, self.scope, self._answer)
        wanted = self.marked | {
            subject
            for subject in subjects
            if subject not in statuses or self._is_wanted(subject, statuses[subject], hashes)
        }
        # One that keeps killing its worker would hold up the job. It has its own due time, and its own finding.
        quarantined = wanted & {subject for subject, status in statuses.items() if status.not_before}
        if quarantined and job.policy.ends_in_digest:
            self._note_problem(UNRECONCILED, f"{len(quarantined)} of its subjects kept timing out")
        return sorted(wanted - quarantined)

    def _is_wanted(self, subject: Subject, status: SubjectStatus, hashes: Fingerprints) -> bool:
        policy = self.job.policy
        if status.awaits_job:
            return True
        if status.last_job == self.job.id or policy.subjects is Subjects.NO_OTHERS:
            return False
        if any(query.type in self.skipped for query in status.queries):
            return False
        return policy.subjects is Subjects.ALL or status.fingerprint != hashes.of(subject, status.queries)

    def _answer(self, query: Query) -> tuple[Resource, ...] | None:
        return self.inventories[query.type].answer(query) if query.type in self.inventories else None
