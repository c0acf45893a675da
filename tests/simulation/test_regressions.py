"""Each fault that the simulation has caught the product out with, or was extended to catch. Each is staged directly,
so that no seed has to keep it.
"""

import json
from dataclasses import dataclass, replace
from random import Random
from types import SimpleNamespace

import pytest

from tests.simulation import table
from tests.simulation.agenda import DAY, HOUR, MINUTE, moment
from tests.simulation.faults import MAX_INDEX_LAG, MAX_STALE, Died, InjectedError
from tests.simulation.invariants import INVARIANTS
from tests.simulation.messaging import FaultyOutlets
from tests.simulation.network import FaultyEc2
from tests.simulation.plot import HOME, Command, Plot
from tests.simulation.records import envelope
from tests.simulation.run import Run
from tests.simulation.stories import gateways, load, operating, peerings, routes
from vpcmend.blueprint.parts import Function
from vpcmend.config import Config
from vpcmend.engine.local import Replay
from vpcmend.engine.reconcile import reconciler
from vpcmend.engine.reconcile.claim import LASTING_FAILURES
from vpcmend.engine.reconcile.news import with_news
from vpcmend.engine.reconcile.observe import observe
from vpcmend.engine.reconcile.state import ReconcileState
from vpcmend.engine.schedule import mark_due
from vpcmend.engine.store.items import SubjectStatus
from vpcmend.engine.store.keys import FINDING, NOTE, place_key, status_key, unit_key
from vpcmend.engine.sweep.units import work_on_unit
from vpcmend.model.finding import Status
from vpcmend.model.journal import Journal, Sighting
from vpcmend.model.notice import Channel, News
from vpcmend.model.resources import Peering


@dataclass
class Scripted(Plot):
    wishes: tuple[object, ...] = ()
    gap: float = 0

    def pick(self, *options):
        return next((wish for wish in self.wishes if wish in options), options[0])

    def pause(self, least=1, most=0):
        self.time += self.gap


def stage(story, *wishes, start=600, gap=10):
    plot = Scripted(Random(0), [HOME], start, wishes=wishes, gap=gap)
    story(plot, HOME)
    plot.steps.sort(key=lambda step: step.time)
    return Run(plot, 0, faulty=False)


def breaches(run):
    run.play()
    return [breach for invariant in INVARIANTS for breach in invariant(run)]


def drop_events(run, start=0):
    emit = run.network._emit
    run.network._emit = lambda record: run.agenda.time < start and emit(record)


def stale_between(run, start, end):
    def lag(kind, most):
        return MAX_STALE * (kind == "stale Describe" and start() <= run.agenda.time < end)

    run.faults.lag = lag


@pytest.fixture
def failed_calls(monkeypatch):
    """The first fix fails on its way to EC2, with an error that doesn't say so."""
    apply, failed = FaultyEc2.apply, []

    def fail_once(self, edit):
        if not failed:
            failed.append(edit)
            raise InjectedError
        apply(self, edit)

    monkeypatch.setattr(FaultyEc2, "apply", fail_once)
    return failed


def test_an_intent_that_never_reached_aws_is_tried_again(failed_calls):
    run = stage(peerings.peering)
    assert breaches(run) == []
    assert run.made[-1].edit == failed_calls[0]


def test_a_stale_read_back_does_not_confirm_a_call_that_failed(failed_calls):
    run = stage(gateways.takeover, "tags after it", gap=30)
    stale_between(run, lambda: 0 if failed_calls else HOUR, HOUR)
    assert breaches(run) == []
    assert [made.edit for made in run.made] == failed_calls


def test_the_digest_holds_findings_that_the_index_lacks(monkeypatch):
    monkeypatch.setattr(table, "USUAL_INDEX_LAG", MAX_INDEX_LAG)
    assert breaches(stage(routes.wrong_target, start=-DAY)) == []


def test_one_sweep_looks_at_what_it_has_just_found_in_history():
    run = stage(routes.fight, 3)
    drop_events(run, start=605)
    assert breaches(run) == []


def test_waking_a_subject_that_is_due_foils_a_worker_that_has_already_read_it():
    run, subject = stage(routes.fight), HOME.subject("rtb-01")
    rt = Replay(config=None, identity=None, clock=run.onlooker, store=run.store, chosen_scope=None)
    mark_due(rt, subject)
    read = run.store.get(status_key(subject))
    mark_due(rt, subject)
    assert run.store.swap(status_key(subject), read, SubjectStatus(lease=rt.now())) is None


@pytest.mark.parametrize("wish", ["tag on the peering", "ignore tag"])
def test_an_opt_out_counts_from_its_record_on(wish):
    run = stage(peerings.peering, wish, gap=10)
    describe = run.network.describe

    def without_tags(place, kind):
        found = describe(place, kind)
        return [replace(r, tags={}) for r in found] if run.agenda.time < 610 + MAX_STALE else found

    run.network.describe = without_tags
    assert breaches(run) == []
    assert run.made == []


def test_a_rejected_peering_is_not_its_own_successor(monkeypatch):
    describe = FaultyEc2.describe

    def stale_listing(self, place, kind, by="", values=()):
        found = describe(self, place, kind, by, values)
        return [replace(p, state="pending-acceptance") for p in found] if kind is Peering and not by else found

    monkeypatch.setattr(FaultyEc2, "describe", stale_listing)
    assert breaches(stage(peerings.peering, "rejected")) == []


def test_a_tag_value_that_no_record_explains_is_left_alone():
    run = stage(gateways.takeover, "tags after it", "retagged by the owner", gap=100)
    emit, retagged = run.network._emit, run.plot.steps[-1].time
    # The taker's records come late, and the owner's never.
    run.network._emit = lambda record: (
        run.agenda.time < retagged and run.agenda.at(retagged + MAX_STALE + 20, lambda: emit(record))
    )
    assert breaches(run) == []
    assert run.made == []


def test_tags_written_after_a_repeated_create_are_not_put_down_to_it():
    run = stage(gateways.takeover, "tags after it", gap=100)
    emit = run.network._emit
    # The first look comes between the repeated create and the tag call.
    run.network._emit = lambda record: run.agenda.at(780, lambda: emit(record))
    assert breaches(run) == []
    assert len(run.made) == 1


def test_a_baseline_is_marked_finished_before_another_worker_can_take_its_place():
    run = stage(routes.wrong_target).play()
    writes = [json.loads(item.body) for _, item in run.ledger.writes if item.sk in (str(HOME), f"unit#{HOME}")]
    finished = next(position for position, body in enumerate(writes) if body.get("finished"))
    place = writes[finished - 1]
    assert place["loaded"] and place["lease"]


def test_a_stale_describe_does_not_resolve_a_rejection():
    run = stage(peerings.peering, "rejected")
    rejection = run.plot.steps[-1]
    run.agenda.at(rejection.time + 20, lambda: run.network._emit(rejection.record))
    stale_between(run, lambda: rejection.time + 20, rejection.time + 40)
    run.plot.steps[:-1] = [replace(step, time=step.time - MAX_STALE) for step in run.plot.steps[:-1]]
    assert breaches(run) == []


def test_the_call_that_led_to_a_fix_does_not_end_it_for_sharing_its_second(failed_calls):
    run = stage(gateways.takeover, "tags after it", start=600.1)
    second_create, tagging = run.plot.steps[-2:]
    # Another event brings a look within that second, before the tag call's own record arrives.
    run.agenda.at(tagging.time, lambda: run.live.send(envelope(second_create.record), 0.01))
    assert breaches(run) == []
    assert [made.edit for made in run.made] == failed_calls


def mails(run):
    return [delivery for delivery in run.deliveries if delivery.channel is Channel.PEOPLE]


@pytest.mark.parametrize("dies_at_the_end", [False, True])
def test_a_backfill_that_fails_as_it_starts_ends_soon_and_claims_nothing(monkeypatch, dies_at_the_end):
    put, swap, failed, deaths = table.FaultyTable.put, table.FaultyTable.swap, [], [Died] * dies_at_the_end

    def die_once(self, item, expected):
        swapped = swap(self, item, expected)
        if deaths and item.pk in failed and json.loads(item.body)["finished"]:
            raise deaths.pop()
        return swapped

    def fail_once(self, items):
        items = list(items)
        if not failed and any('"kind":"backfill"' in item.body for item in items):
            failed.append(items[0].pk)
            raise InjectedError
        put(self, items)

    monkeypatch.setattr(table.FaultyTable, "put", fail_once)
    monkeypatch.setattr(table.FaultyTable, "swap", die_once)
    run = stage(operating.backfill, "whole")
    assert breaches(run) == []
    assert failed and not deaths
    assert sum("Backfill finished" in mail.text for mail in mails(run)) == 1


def test_a_backfill_says_that_it_passed_over_a_quarantined_subject():
    def story(plot, place):
        load.poison(plot, place)
        plot.time += 9 * MINUTE
        plot.operate(Command("backfill"))

    run = stage(story, 14)
    assert breaches(run) == []
    assert "1 of its subjects kept timing out" in next(m.text for m in mails(run) if "Backfill incomplete" in m.text)


def refuse_mail(monkeypatch, run, start, end):
    publish = FaultyOutlets.publish

    def refuse(self, channel, *message):
        if channel is Channel.PEOPLE and start <= run.agenda.time < end:
            raise InjectedError
        publish(self, channel, *message)

    monkeypatch.setattr(FaultyOutlets, "publish", refuse)


def edit_route(plot, time, call, route_table, **target):
    plot.time = time
    plot.route(HOME, plot.callers(1)[0], call, route_table, routes.RANGE, **target)


def test_news_does_not_overtake_a_batch_that_is_long_overdue(monkeypatch):
    def story(plot, place):
        load.many_at_once(plot, place)
        for verdict in plot.verdicts[-2:]:
            edit_route(plot, 1040, "ReplaceRoute", verdict.resource, natGatewayId="nat-01")
        del plot.verdicts[-2:]

    run = stage(story)
    refuse_mail(monkeypatch, run, 605, 1039)
    assert breaches(run) == []


def test_a_finding_is_saved_as_folded_before_its_news_is_in_a_batch():
    """Otherwise later news could overtake that, if the worker died in between."""
    folded, posted = set(), []
    for _, item in stage(load.many_at_once).play().ledger.writes:
        if item.sk.startswith(FINDING) and json.loads(item.body).get("folded_at"):
            folded.add(item.sk.removeprefix(FINDING))
        elif item.sk.startswith(NOTE):
            posted.append(json.loads(item.body)["finding"]["id"] in folded)
    assert posted and all(posted)


def test_a_batch_does_not_say_that_a_finding_has_ended_once_it_is_open_again():
    def story(plot, place):
        load.many_at_once(plot, place)
        for time, parameter in ((630, "natGatewayId"), (634, "gatewayId")):
            for verdict in plot.verdicts:
                edit_route(plot, time, "ReplaceRoute", verdict.resource, **{parameter: "nat-01"})
        plot.unsure |= {(verdict.check, verdict.resource) for verdict in plot.verdicts}  # their counts of calls

    run = stage(story)
    assert breaches(run) == []
    assert any(mail.time > 634 and len(mail.mentions) > 1 for mail in mails(run))


def test_the_end_of_a_cause_leaves_out_a_finding_that_is_open_again_for_another():
    def story(plot, place):
        load.one_cause(plot, place)
        first, *others = sorted(plot.causes.pop())
        edit_route(plot, 1200, "ReplaceRoute", first, natGatewayId="nat-01")
        plot.time = 1300
        plot.happen({(place, first): {"gone:nat-01": True}})
        plot.call(place, plot.callers(1)[0], "DeleteNatGateway", {"NatGatewayId": "nat-01"})
        for other in others:
            edit_route(plot, 2000, "DeleteRoute", other)
        plot.verdicts[:] = [verdict for verdict in plot.verdicts if verdict.resource == first]

    run = stage(story)
    assert breaches(run) == []
    assert "Ended, not repaired: 2 findings" in mails(run)[-1].text


@pytest.mark.parametrize(
    ("was", "waiting", "now", "news"),
    [
        (Status.OPEN, News.OPENED, Status.RESOLVED, News.RESOLVED),
        (Status.OPEN, News.RAISED, Status.RESOLVED, News.RESOLVED),
        (Status.RESOLVED, News.RESOLVED, Status.OPEN, News.OPENED),
    ],
)
def test_a_change_left_to_a_digest_corrects_a_message_that_is_still_waiting(was, waiting, now, news):
    record = stage(load.one_cause).play().findings[0]
    ctx = SimpleNamespace(channels=(Channel.PEOPLE, Channel.PROGRAMS), config=Config(), now=lambda: moment(HOUR))
    before = replace(record, last_state=f"{was} high", announced=was is Status.OPEN, outbox={"people": waiting})
    after = with_news(ctx, before.with_status(now, ""), quietly=True)
    assert after.outbox["people"] is news
    assert "programs" not in after.outbox


def test_a_batch_that_is_cleared_halfway_keeps_no_note_of_a_cause_that_has_ended(monkeypatch):
    delete, failed = table.FaultyTable.delete, []

    def fail_once(self, keys):
        keys = list(keys)
        if not failed and (endings := [key for key in keys if key[1].endswith("#resolved")]):
            failed.append(keys)
            delete(self, endings)
            raise InjectedError
        delete(self, keys)

    def story(plot, place):
        load.one_cause(plot, place)
        for route_table in sorted(plot.causes[0]):
            edit_route(plot, 1200, "DeleteRoute", route_table)
        plot.verdicts.clear()

    monkeypatch.setattr(table.FaultyTable, "delete", fail_once)
    run = stage(story)
    assert breaches(run) == []
    assert failed
    assert [item.sk for item in run.ledger.items() if item.sk.startswith(NOTE)] == []


def test_people_hear_of_a_second_undo_that_fails_as_the_first_did():
    def story(plot, place):
        peerings.expect_dns_on(plot, place, link := peerings.plain_peering(plot, place))
        undo = Command("undo", 5 * MINUTE, "peering-dns", link)
        plot.time = 700
        plot.operate(Command("pause"), undo, undo, Command("resume", 5 * MINUTE))
        for asked in (1000, 1360):  # the deployment answers only after the command has stopped waiting
            plot.cast("poison", link, asked, asked + 30)

    run = stage(story)
    assert breaches(run) == []
    assert sum("Undo failed" in mail.text for mail in mails(run)) == 2


def test_a_time_to_look_again_that_passes_during_the_reconcile_is_kept(monkeypatch):
    def story(plot, place):
        routes.blackhole(plot, place)
        # A route that has just been made would wait for the comparison of the network too.
        plot.steps[:2] = [replace(step, time=step.time - DAY) for step in plot.steps[:2]]
        plot.steps[1].record["eventTime"] = f"{moment(plot.steps[1].time):%Y-%m-%dT%H:%M:%SZ}"

    run, update_findings = stage(story, "left"), reconciler.update_findings
    deleted = next(step.time for step in run.plot.steps if step.record and "Nat" in step.record["eventName"])
    subject = HOME.subject(run.plot.verdicts[0].resource)

    def slowly(ctx, scope, state, results):
        if state.subject == subject and deleted + 290 < run.agenda.time < deleted + 300:
            run.agenda.wait(10)
        return update_findings(ctx, scope, state, results)

    monkeypatch.setattr(reconciler, "update_findings", slowly)
    # Its first look since the gateway went comes just before the route has been a blackhole for long enough.
    drop_events(run, start=deleted)
    deletion = next(step.record for step in run.plot.steps if step.time == deleted and step.record)
    run.agenda.at(deleted + 295, lambda: run.live.send(envelope(deletion), 0))
    assert breaches(run) == []
    assert any(subject.key in mail.text and mail.time < deleted + 6 * MINUTE for mail in mails(run))


def test_a_release_whose_reply_is_lost_leaves_no_trouble_that_nothing_would_end(monkeypatch):
    run, transact, lost = stage(routes.wrong_target, "accepted"), table.FaultyTable.transact, []
    key = status_key(HOME.subject(run.plot.verdicts[0].resource))

    def lose_the_reply(self, items, expected):
        conflicts, item = transact(self, items, expected), items[0]
        if not lost and item.address == key.address and not json.loads(item.body).get("lease"):
            lost.append(item)
            raise self._invocation.failure(InjectedError())
        return conflicts

    monkeypatch.setattr(table.FaultyTable, "transact", lose_the_reply)
    run.agenda.at(590, lambda: run.store.swap(key, None, SubjectStatus(failures=LASTING_FAILURES - 1)))
    assert breaches(run) == []
    assert lost


def test_a_message_that_is_held_up_until_its_finding_is_muted_still_says_that_it_opened(monkeypatch):
    run, publish = stage(operating.silenced, "mute unmute", 90), FaultyOutlets.publish

    def refuse_while_open(self, channel, *message):
        muted = any(record.reported.status == "muted" for record in run.store.findings())
        if channel is Channel.PEOPLE and run.agenda.time > 600 and not muted and len(mails(run)) < 2:
            raise InjectedError
        publish(self, channel, *message)

    monkeypatch.setattr(FaultyOutlets, "publish", refuse_while_open)
    assert breaches(run) == []


def test_a_resource_that_a_dead_worker_saw_is_not_gone_at_the_next_miss():
    seen = Sighting(moment(0), 0, {"state": "active"})
    state = ReconcileState(
        subject=HOME.subject("pcx-1"), place=None, job=None, status=SubjectStatus(), journal=Journal([seen]),
        since=None, findings={},
    )  # fmt: skip
    assert [observe(state, (), moment(seconds)).state.status.gone for seconds in (60, 400)] == [False, True]


def test_a_worker_that_comes_too_late_for_a_baseline_and_dies_holds_back_no_sweep(monkeypatch):
    run, died = stage(routes.wrong_target, "accepted"), []

    def late_worker(ctx):
        key, value = unit_key(run.ledger.partitions_with("run")[0].removeprefix("run#"), HOME), ctx.store.value
        out_of_date = [replace(value(key), finished=None, due=None)]

        def look(wanted):
            if wanted == key and not out_of_date:  # its second look at the job, with the place's lease taken
                died.append(True)
                raise Died
            return out_of_date.pop() if wanted == key else value(wanted)

        monkeypatch.setattr(ctx.store, "value", look)
        work_on_unit(ctx, ctx.listed_scope(), key, 0)

    run.agenda.at(300, lambda: run.agenda.spawn(lambda: run._invoke(Function.QUEUE, late_worker)))
    assert breaches(run) == [] and died


def test_a_worker_that_dies_as_it_finishes_a_backlog_leaves_no_history_marked_unread(monkeypatch):
    run, swap, died = stage(load.long_history), table.FaultyTable.swap, []

    def die_once(self, item, expected):
        place = run.store.value(place_key(HOME))
        clears_it = item.address == place_key(HOME).address and "read_back_to" not in json.loads(item.body)
        if not died and clears_it and place and place.read_back_to:
            died.append(True)
            raise Died
        return swap(self, item, expected)

    monkeypatch.setattr(table.FaultyTable, "swap", die_once)
    assert breaches(run) == [] and died
    assert run.store.value(place_key(HOME)).read_back_to == {}
