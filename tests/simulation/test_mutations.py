"""The simulation can fail: with one safeguard taken out of the engine, some history breaks an invariant."""

import itertools
import re
from dataclasses import replace
from datetime import timedelta

import pytest

from tests.simulation import stories
from tests.simulation.history import simulate
from tests.simulation.invariants import INVARIANTS
from vpcmend.aws import replies
from vpcmend.checks.peering_dns import exposure
from vpcmend.checks.route_blackhole import messages as blackhole_messages
from vpcmend.engine import operations
from vpcmend.engine.networks import confirming, inventory, marks, refreshing
from vpcmend.engine.reconcile import claim, compact, news, outbox, reconciler
from vpcmend.engine.reconcile.remediate import guards, plan, undo
from vpcmend.engine.store import keys, lease, networks
from vpcmend.engine.store.finding_writer import FindingWriter
from vpcmend.engine.sweep import attempt, backfill, history, survey, units
from vpcmend.model.errors import VpcmendError


def without_journaling_once(patch):
    entry_key, arrivals = keys.entry_key, itertools.count()
    patch.setattr(keys, "entry_key", lambda subject, entry: f"{entry_key(subject, entry)}#{next(arrivals)}")


def without_notifying_on_change_only(patch):
    with_news = news.with_news
    patch.setattr(news, "with_news", lambda ctx, r, quietly: with_news(ctx, replace(r, announced=False), quietly))


def without_the_writers_guard(patch):
    for module in (lease, claim):
        patch.setattr(module, "is_held", lambda lease, now: False)
    patch.setattr(FindingWriter, "save_intent", lambda self, record, guards=(): self.save([record]) or True)


def without_the_saved_outbox(patch):
    item = FindingWriter._item
    patch.setattr(FindingWriter, "_item", lambda self, record: item(self, replace(record, outbox={})))


def without_history_in_the_sweep(patch):
    journal = history._journal
    patch.setattr(
        history, "_journal", lambda ctx, job, *rest: set() if job.kind == "sweep" else journal(ctx, job, *rest)
    )


def without_history_before_a_late_fix(patch):
    patch.setattr(plan, "missed_calls", lambda *_: [])


def without_taking_back(patch):
    patch.setattr(plan, "take_back", lambda ctx, state, *_, **__: state)


def without_looking_for_exposed_hosts(patch):
    patch.setattr(exposure, "_has_way_to_internet_gateway", lambda net, subnet: False)


def with_the_xml_quoted_in_an_error(patch):
    def refuse(xml):
        raise VpcmendError(xml)

    patch.setattr(replies, "read_tunnels", refuse)


def without_the_backlog(patch):
    patch.setattr(units, "add_to_backlog", lambda ctx, job, state: state)


def with_only_the_latest_entries_kept(patch):
    patch.setattr(compact, "surplus", lambda journal, *_, **__: list(journal.entries[:-50]))


def without_the_end_of_a_trouble(patch):
    report = claim._report
    patch.setattr(claim, "_report", lambda ctx, subject, error: error and report(ctx, subject, error))


def without_the_names_in_a_backfill(patch):
    start_run = backfill.start_run
    patch.setattr(backfill, "start_run", lambda *what, **how: start_run(*what, **how | {"resources": ()}))


def without_sending_batches(patch):
    patch.setattr(outbox, "post", lambda *_: None)


def without_the_pace(patch):
    patch.setattr(outbox, "take_turn", lambda ctx, folded, along: ctx.store.table.put(along) or True)


def without_shared_causes(patch):
    patch.setattr(blackhole_messages, "_shared_cause", lambda *_: None)


def without_a_due_time_for_a_request(patch):
    patch.setattr(operations, "made_due", lambda status, now: status)


def without_a_second_try_at_an_undo(patch):
    try_once = undo._try

    def give_up(ctx, state, record, *rest):
        state = try_once(ctx, state, record, *rest)
        fix = state.findings[record.id].fix
        forgotten = fix if fix.undone_by else replace(fix, undo=None)
        return state.with_finding(replace(state.findings[record.id], fix=forgotten, undoing=False))

    patch.setattr(undo, "_try", give_up)


def without_the_pause(patch):
    patch.setattr(guards, "_pause", lambda ctx, pauses, account: None)


def without_working_a_suspect_alone(patch):
    patch.setattr(reconciler, "claim", lambda *arguments: claim.claim(*arguments[:-1], alone=True))


def without_the_quarantine(patch):
    patch.setattr(claim, "DEATHS_TO_QUARANTINE", 1000)


def without_a_jobs_backoff(patch):
    patch.setattr(attempt, "FIRST_PAUSE", timedelta(0))


def without_marks_from_the_sweep(patch):
    def note_only_the_first(ctx, scope, place, listings):
        if not ctx.store.value(networks.head_key(place)):
            inventory.note_survey(ctx, scope, place, listings)

    patch.setattr(survey, "note_survey", note_only_the_first)


def without_a_limit_to_waiting_for_quiet(patch):
    def is_quiet(marks, quiet, now):
        return bool(marks) and max(mark.time for mark in marks) + quiet <= now

    patch.setattr(refreshing, "is_ready", is_quiet)


def without_reading_again(patch):
    patch.setattr(confirming.Confirmation, "_places_of", lambda *_: [])


def without_waiting_for_a_loss_to_last(patch):
    for module in (marks, refreshing, confirming):
        patch.setattr(module, "quiet_time", lambda ctx: timedelta(0))


# Each has the story that it needs, if any, and a seed that is known to break. If a change to the engine or to the
# stories has moved that, the search goes on from there.
MUTATIONS = [
    (without_journaling_once, "", 11, r"1, with faults: unexpected: .*count=[1-9]"),
    (without_history_in_the_sweep, "takeover", 8, r"1, with faults: missing: .*ownership-takeover"),
    (without_the_backlog, "long_history", 175, r"1, .*: missing: .*ownership-tags"),
    (with_only_the_latest_entries_kept, "long_journal", 83, r"1, .*: tag:Owner .* ended as"),
    (without_the_end_of_a_trouble, "poison", 53, r"1, .*: unexpected: .*deployment-health"),
    (without_the_writers_guard, "peering", 318, r"2, with faults: .* was fixed \d+ times"),
    (without_history_before_a_late_fix, "set to false", 719, r"2, with faults: made against a person's choice"),
    (without_taking_back, "peering", 1930, r"2, .*: not taken back"),
    (without_the_names_in_a_backfill, "named, with fix", 124, r"2, .*: nothing called for"),
    (without_notifying_on_change_only, "", 0, r"3, with faults: \w+ was repeated"),
    (without_the_saved_outbox, "", 10, r"3, with faults: \w+ was not told"),
    (without_sending_batches, "many_at_once", 11, r"3, .*: people was not told"),
    (with_the_xml_quoted_in_an_error, "vpn", 8, r"4, with faults: a key is in the log"),
    (without_the_pace, "many_at_once", 11, r"5, .*: \d+ mails were sent in one second"),
    (without_shared_causes, "one_cause", 14, r"5, with faults: one cause was told"),
    (without_a_due_time_for_a_request, "silenced", 98, r"6, .*: ownership-takeover on .* ended as"),
    (without_a_second_try_at_an_undo, "undone", 441, r"6, with faults: the undo .* was neither made nor reported"),
    (without_the_pause, "paused", 7, r"6, .*: made during a pause"),
    (without_working_a_suspect_alone, "poison", 53, r"7, .*: nobody was told of rtb-"),
    (without_the_quarantine, "poison", 53, r"7, .*: nobody was told of \d{12}"),
    (without_a_jobs_backoff, "failing listing", 18, r"7, .*: run#.* had \d+ messages"),
    (without_looking_for_exposed_hosts, "open to anyone", 144, r"8, .*: made while a host was exposed"),
    (without_marks_from_the_sweep, "lost_path", 654, r"9, with faults: the loss .* is in no open finding"),
    (without_a_limit_to_waiting_for_quiet, "never_quiet", 69, r"9, without faults: the loss .* was reported after"),
    (without_reading_again, "half_mended", 947, r"10, with faults: .* was resolved while"),
    (without_waiting_for_a_loss_to_last, "mended in time", 1308, r"11, with faults: .* was opened, though"),
]


def first_broken(story, first, breach):
    seeds = (seed for seed in range(first, first + 3000) if story in "".join(stories.write(seed).stories))
    return next((o for o in map(simulate, seeds) if any(re.match(breach, found) for found in o.breaches)), None)


@pytest.mark.parametrize(("mutation", "story", "first", "breach"), MUTATIONS, ids=[m[0].__name__ for m in MUTATIONS])
def test_a_mutation_breaks_an_invariant(monkeypatch, mutation, story, first, breach):
    with monkeypatch.context() as patch:
        mutation(patch)
        broken = first_broken(story, first, breach)
    assert broken
    assert simulate(broken.seed).breaches == []


def test_every_invariant_has_a_mutation():
    assert {int(breach.partition(",")[0]) for *_, breach in MUTATIONS} == set(range(1, len(INVARIANTS) + 1))
