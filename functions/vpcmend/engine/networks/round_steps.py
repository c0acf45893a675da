"""The steps of one round: read what is stale, compare, confirm with fresh reads, save, and publish.

Nothing counts as compared until the ledger is saved, which is a single write. So a round that dies, or runs out of
time, is simply made again, and goes on from the places that it has read.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from vpcmend.engine.context import Deployed
from vpcmend.engine.networks import past
from vpcmend.engine.networks.confirming import Confirmation
from vpcmend.engine.networks.inventory import Inventories
from vpcmend.engine.networks.marks import quiet_time
from vpcmend.engine.networks.next_round import next_due
from vpcmend.engine.networks.publishing import ledger_before_telling, tell
from vpcmend.engine.networks.refreshing import Refresh
from vpcmend.engine.schedule import is_due
from vpcmend.engine.store import networks, staleness
from vpcmend.engine.store.items import ComparisonStatus, Job
from vpcmend.engine.store.lease import Lease
from vpcmend.engine.store.networks import LEDGER
from vpcmend.engine.store.staleness import Stale
from vpcmend.model.codec import encode
from vpcmend.model.scope import Scope
from vpcmend.model.subject import Place
from vpcmend.network.comparison.deviations import Ledger
from vpcmend.network.comparison.earlier import not_known_at, state_at
from vpcmend.network.comparison.judging import Judgement, judge
from vpcmend.network.comparison.round import Round
from vpcmend.network.comparison.state import NetworkState

TIME_TO_COMPARE = timedelta(seconds=60)
RECORDS_FROM = timedelta(minutes=90)  # before the oldest mark: a sweep may have been the first to see the change


class Judged(NamedTuple):
    judgement: Judgement
    places: set[Place]  # that were compared
    ours: Ledger  # the part of the earlier ledger that those places can judge
    others: Ledger


class RoundSteps:
    def __init__(
        self, ctx: Deployed, scope: Scope, status: ComparisonStatus, marks: list[Stale], jobs: Sequence[Job], hops: int
    ) -> None:
        self._ctx, self._scope, self._status, self._jobs, self._hops = ctx, scope, status, jobs, hops
        self._is_due = status.lease is not None or is_due(status.due, ctx.now())
        self._ledgers = networks.ledgers(ctx.store)
        self._inventories = Inventories(ctx, scope, status)
        heads = self._inventories.heads.values()

        unread_since = [head.unread_since for head in heads if head.unread_since]
        self._records_since = min([ctx.now(), *unread_since, *(mark.time for mark in marks)]) - RECORDS_FROM

        places = {job.place for job in jobs if scope.watches(job.place)}
        places |= {head.place for head in heads if head.round == status.round}  # An earlier try has read those.
        if self._is_due:
            places |= {head.place for head in heads if head.unread}
        self._refresh = Refresh(ctx, self._inventories, marks, places)

    @property
    def has_work(self) -> bool:
        return self._is_due or bool(self._refresh.ready)

    def run(self, lease: Lease[ComparisonStatus]) -> tuple[bool, ComparisonStatus]:
        """Returns whether nothing is left of the round, and the status to release the lease with."""
        ctx = self._ctx

        # 1. Read what is stale in the networks that are ready.
        self._inventories.delete_unwatched()
        if not (self._refresh.read() and ctx.has_time(TIME_TO_COMPARE)):
            return self._out_of_time(lease)
        ledger = self._load_ledger()

        # 2. For a baseline or a backfill, find what had broken before anything was compared.
        if self._jobs:
            ledger, is_through = self._look_back(lease, ledger)
            if not is_through:
                return self._out_of_time(lease)

        # 3. Compare, and read again before any finding opens or ends. If that shows anything new, compare again.
        judged = self._judge(ledger)
        if not judged:
            self._end_round(lease, ledger, compared=())
            return True, self._with_next_due(lease.value, ledger, is_done=True)
        confirmation = Confirmation(ctx, self._inventories, self._refresh, is_run=bool(self._jobs))
        versions = self._inventories.versions()
        if not confirmation.read_again(judged.judgement, judged.ours):
            return self._out_of_time(lease)
        if self._inventories.versions() != versions:
            judged = self._judge(ledger)
            assert judged
        judgement = confirmation.applied_to(judged.judgement)

        # 4. Save the ledger. From here on, what was read counts as compared.
        ours = ledger_before_telling(judgement, judged.ours)
        self._end_round(lease, ours.joined(judged.others), compared=judged.places)

        # 5. Tell the findings their news, and note which were told.
        ours, all_told = tell(ctx, self._scope, judgement, ours, self._jobs, self._hops)
        ledger = ours.joined(judged.others)
        self._save(lease, ledger, lease.value)
        is_done = all_told and not confirmation.is_unfinished(judgement)
        return is_done, self._with_next_due(lease.value, ledger, is_done)

    def _out_of_time(self, lease: Lease[ComparisonStatus]) -> tuple[bool, ComparisonStatus]:
        return False, replace(lease.value, due=self._ctx.now())

    def _with_next_due(self, status: ComparisonStatus, ledger: Ledger, is_done: bool) -> ComparisonStatus:
        unfinished = 0 if is_done else status.unfinished + 1
        # A round that only marks have brought has not done what was due later, in other networks.
        still_due = None if self._is_due else self._status.due
        due = next_due(self._ctx, ledger, self._inventories.heads.values(), unfinished, still_due)
        return replace(status, due=due, unfinished=unfinished)

    def _load_ledger(self) -> Ledger:
        """Returns the ledger without the deviations of places that have left the scope, whose findings have ended."""
        ledger = networks.ledger_of(self._ledgers, self._status)
        watched = (deviation for deviation in ledger.deviations if self._scope.watches(deviation.subject.place))
        return replace(ledger, deviations=tuple(watched))

    def _places_to_compare(self, ledger: Ledger) -> set[Place]:
        """Returns the networks that were read or have something due. A rule's ends can be anywhere."""
        known = set(self._inventories.heads)
        if self._ctx.config.intent.rules or any(deviation.rule for deviation in ledger.deviations):
            return known
        wanted = set(self._refresh.ready)
        if self._is_due:
            wanted |= {place for deviation in ledger.deviations for place in deviation.places}
        every_network = self._refresh.networks(together=[deviation.places for deviation in ledger.deviations])
        return known & {place for network in every_network if network & wanted for place in network}

    def _judge(self, ledger: Ledger) -> Judged | None:
        """Compares the latest state with the one that was last compared. Returns None if no place needs that."""
        places = self._places_to_compare(ledger)
        if not places:
            return None
        ours, others = ledger.split(places)
        before, after = self._inventories.states(places)
        this = replace(self._round(after, self._records_since), finds_stranded=bool(self._jobs))
        return Judged(judge(before, after, ours, this), places, ours, others)

    def _round(self, state: NetworkState, records_since: datetime) -> Round:
        ctx, heads = self._ctx, self._inventories.heads
        # Until every place has an inventory or has had its chance, a rule's ends may be in one that has none.
        can_judge_rules = self._status.has_baseline or bool(self._jobs) or heads.keys() >= {*self._scope.places}
        return Round(
            now=ctx.now(),
            records=past.records_since(state, lambda _: ctx.store, records_since),
            intent=ctx.config.intent if can_judge_rules else None,
            quiet_period=ctx.config.quiet_period,
            settling_time=quiet_time(ctx),
            unreadable={place for place in state.places if heads[place].unread},
        )

    def _look_back(self, lease: Lease[ComparisonStatus], ledger: Ledger) -> tuple[Ledger, bool]:
        """Compares with the state before each burst of edits in a run's history, newest first.

        Returns the ledger, and whether there was time for every burst. If not, it has saved how far back it got.
        """
        ctx, run = self._ctx, self._jobs[0].id
        places = self._places_to_compare(ledger)
        if not places:
            return ledger, True
        _, latest = self._inventories.states(places)
        ledger = replace(ledger, deviations=(*ledger.deviations, *past.adopted(latest, ledger, ctx.store.findings())))

        if ctx.config.intent.rules:
            groups = [places]
        else:
            together = [deviation.places for deviation in ledger.deviations]
            groups = [network & places for network in self._refresh.networks(together)]
        values = networks.past_values(ctx.store, run)
        states: dict[tuple[Place, ...], NetworkState] = {}
        for time, network in past.bursts_in(groups, values, quiet_time(ctx), until=lease.value.looked_back.get(run)):
            if not ctx.has_time(TIME_TO_COMPARE):
                self._save(lease, ledger, replace(lease.value, looked_back={**lease.value.looked_back, run: time}))
                return ledger, False
            if network not in states:
                _, states[network] = self._inventories.states(network)
            after = states[network]
            ours, others = ledger.split(network)
            this = replace(
                self._round(after, time),
                records=past.records_since(after, lambda _: ctx.store, time, values),
                is_from_records=True,
                not_known=not_known_at(values, time),
            )
            ledger = judge(state_at(after, values, time), after, ours, this).ledger(ours).joined(others)
        return ledger, True

    def _end_round(self, lease: Lease[ComparisonStatus], ledger: Ledger, compared: Collection[Place]) -> None:
        status, runs = lease.value, {job.id for job in self._jobs}
        ended = replace(
            status,
            round=status.round + 1,
            has_baseline=status.has_baseline or bool(runs),
            looked_back={run: time for run, time in status.looked_back.items() if run not in runs},
        )
        self._save(lease, ledger, ended)
        staleness.forget(self._ctx.store, self._refresh.spent_marks())
        self._inventories.tidy(compared)

    def _save(self, lease: Lease[ComparisonStatus], ledger: Ledger, status: ComparisonStatus) -> None:
        version = self._ledgers.put(LEDGER, encode(ledger)) if ledger != Ledger() else ""
        status = replace(status, ledger=version, lost_links=networks.links_in(ledger))
        if status != lease.value:
            lease.checkpoint(status)
            self._ledgers.keep_only({LEDGER: [version]})
