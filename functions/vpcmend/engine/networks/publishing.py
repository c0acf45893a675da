"""From a round's deviations to findings. Each is worded by its check, and goes through its subject's reconcile."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from vpcmend.checks import CHECKS
from vpcmend.checks.shared.paths import Description
from vpcmend.engine.context import Context
from vpcmend.engine.reconcile.reconciler import Reconciler
from vpcmend.engine.store.items import Job
from vpcmend.model.codec import encode, fingerprint
from vpcmend.model.config import Config
from vpcmend.model.finding import Severity
from vpcmend.model.names import with_names
from vpcmend.model.notice import SharedCause
from vpcmend.model.scope import Scope
from vpcmend.model.subject import Place, Subject
from vpcmend.model.verdict import Conclusion, Ending, Over, Report
from vpcmend.network.comparison.compare import Comparison
from vpcmend.network.comparison.deviations import Deviation, Key, Ledger
from vpcmend.network.comparison.judging import Judgement
from vpcmend.network.comparison.standing import Standing


def conclusion_of(config: Config, comparison: Comparison, standing: Standing) -> Conclusion:
    deviation = standing.deviation
    if deviation.ending:
        return Over(deviation.discriminator, Ending(deviation.ending, deviation.still_broken))
    report = CHECKS[deviation.check].reports_comparison
    assert report
    return report(Description(comparison, standing, config.intent), config.checks[deviation.check].options)


def ledger_before_telling(judgement: Judgement, earlier: Ledger) -> Ledger:
    """Returns the ledger after a round, in which a deviation that has ended is still as it was.

    If its finding can't be told now, a later round judges it afresh, and so never announces an end that is out of date.
    """
    saved = {deviation.key: deviation for deviation in earlier.deviations}
    ledger = judgement.ledger(earlier)
    deviations = (
        replace(saved[deviation.key], published="") if deviation.ending else deviation
        for deviation in ledger.deviations
    )
    return replace(ledger, deviations=tuple(deviations))


def tell(
    ctx: Context, scope: Scope, judgement: Judgement, ledger: Ledger, jobs: Sequence[Job], hops: int
) -> tuple[Ledger, bool]:
    """Tells each finding its news. Returns the ledger without those that have ended, and whether all were told."""
    standings = {standing.deviation.key: standing for standing in judgement.standings}
    hashes = {deviation.key: _news_hash(deviation, standings[deviation.key]) for deviation in ledger.deviations}
    conclusions = {}
    for deviation in ledger.deviations:
        standing = standings[deviation.key]
        # A run tells every finding, since its check may have been off when it was last told.
        has_news = bool(jobs) or hashes[deviation.key] != deviation.published
        if deviation.confirmed and standing.is_judged and has_news:
            conclusions[deviation.key] = conclusion_of(ctx.config, judgement.comparison, standing)
    told = publish(ctx, scope, _with_shared_causes(conclusions), jobs, hops)

    kept = []
    for deviation in ledger.deviations:
        if deviation.key not in told:
            kept.append(deviation)
        elif not standings[deviation.key].deviation.ending:
            kept.append(replace(deviation, published=hashes[deviation.key]))
    return replace(ledger, deviations=tuple(kept)), told == conclusions.keys()


def _with_shared_causes(conclusions: Mapping[Key, Conclusion]) -> dict[Key, Conclusion]:
    """Joins the findings of one call, such as a move that both cuts and opens paths, into one mail and one page."""
    reports = {
        key: one for key, one in conclusions.items() if isinstance(one, Report) and one.severity is not Severity.INFO
    }
    worst_first = sorted(reports, key=lambda key: (-reports[key].severity.rank, key))
    by_call: dict[tuple[Place, str], list[Key]] = defaultdict(list)
    for key in worst_first:
        for event_id in dict.fromkeys(call.event_id for call in reports[key].calls):
            by_call[key[1].place, event_id].append(key)
    joined: dict[Key, Conclusion] = {}
    for (_, event_id), keys in by_call.items():
        if len(keys) > 1 and joined.keys().isdisjoint(keys):
            cause = SharedCause(event_id, with_names(reports[keys[0]].title, reports[keys[0]].names))
            joined |= {key: replace(reports[key], cause=cause) for key in keys}
    return {**conclusions, **joined}


def _news_hash(deviation: Deviation, standing: Standing) -> str:
    """Returns a hash that changes whenever a saved deviation's finding has to be worded again."""
    return fingerprint(encode(replace(deviation, published="")), standing.breaks, len(standing.shown))


def publish(
    ctx: Context, scope: Scope, conclusions: Mapping[Key, Conclusion], jobs: Iterable[Job] = (), hops: int = 0
) -> set[Key]:
    """Reconciles the subjects of some conclusions, and returns those that were taken in.

    In a place that has one of `jobs`, they count as that job's findings.
    """
    job_at = {job.place: job for job in jobs}
    given: dict[Place, dict[tuple[Subject, str], list[Conclusion]]] = defaultdict(lambda: defaultdict(list))
    for (check, subject, _), conclusion in conclusions.items():
        given[subject.place][subject, check].append(conclusion)
    done = set()
    for place, here in given.items():
        subjects = sorted({subject for subject, _ in here})
        done |= Reconciler(ctx, scope, job_at.get(place), hops, given=here).run(subjects).done
    return {key for key in conclusions if key[1] in done}
