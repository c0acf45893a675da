"""The rounds that compare the network, each with one trouble staged directly."""

import json
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import count
from math import inf
from random import Random

import pytest

from tests.simulation import run as runs
from tests.simulation import table
from tests.simulation.agenda import DAY, HOUR, MINUTE, moment
from tests.simulation.faults import Died, InjectedError
from tests.simulation.network import FaultyEc2
from tests.simulation.plot import HOME, OTHER_ACCOUNT, Command
from tests.simulation.run import Run
from tests.simulation.stories import load, paths
from tests.simulation.stories.hub import Hub
from tests.simulation.test_regressions import Scripted, breaches, mails, stage
from vpcmend.blueprint.parts import Function
from vpcmend.config import parse_config
from vpcmend.engine.queue.tick import tick
from vpcmend.engine.store import networks, staleness
from vpcmend.engine.store.keys import COMPARISON, INVENTORY, SAVED, STALE
from vpcmend.model.resources import Vpc

QUIET = timedelta(minutes=5)


def stage_in_two_accounts(story, *wishes):
    """The gateway is in the home account, and its spokes are in the other."""
    plot = Scripted(Random(0), [HOME, OTHER_ACCOUNT], 600, wishes=(*wishes, OTHER_ACCOUNT), gap=10)
    story(plot, HOME)
    plot.steps.sort(key=lambda step: step.time)
    return Run(plot, 0, faulty=False)


def lose_events(run, *calls):
    emit = run.network._emit
    run.network._emit = lambda record: record["eventName"] in calls or emit(record)


def lose_every_event(run, start):
    run.faults.strikes = lambda kind, weight=1: kind == "dropped event" and run.agenda.time >= start


def rounds_between(run, start, end):
    writes = (item for time, item in run.ledger.writes if start <= time < end and item.sk == COMPARISON.sk)
    return len({json.loads(item.body).get("lease") for item in writes} - {None})


def statuses(run):
    """The statuses that the only finding of path-lost has had."""
    (finding,) = (record.id for record in run.findings if record.reported.check == "path-lost")
    return [status for status, _, _ in run.ledger.states[finding]]


def configure_between(monkeypatch, run, start, end, config):
    usual, config = runs._deployment, parse_config(config)

    def deployment(*arguments):
        return replace(usual(*arguments), config=config) if start <= run.agenda.time < end else usual(*arguments)

    monkeypatch.setattr(runs, "_deployment", deployment)
    for time in (start, end):  # The run skips a tick that would find nothing due.
        if time < inf:
            run.agenda.at(time, lambda: run.agenda.spawn(lambda: run._invoke(Function.TICK, tick)))


@pytest.mark.parametrize("how", paths.BREAKS)
def test_each_break_is_reported_and_its_mending_resolves_it(how):
    def story(plot, place):
        hub = Hub(plot, place)
        broken = how(hub, hub.spokes[0])
        plot.time += 15 * MINUTE
        broken.mend()

    run = stage_in_two_accounts(story)
    assert breaches(run) == []
    assert statuses(run) == ["open", "resolved"]


@pytest.mark.parametrize(("lasted", "is_reported"), [(4, False), (7 * MINUTE, True)])
def test_a_path_counts_as_having_worked_only_once_the_network_has_settled(lasted, is_reported):
    def story(plot, place):
        hub = Hub(plot, place)
        spoke = hub.new_spoke()
        plot.time += lasted
        broken = paths.route_to_the_internet(hub, spoke)
        if is_reported:
            plot.expect("path-lost", broken.place, broken.resource, "high")

    assert breaches(stage(story)) == []


@pytest.mark.parametrize("after", [600, 1500], ids=["opening", "ending"])
def test_a_worker_can_die_before_any_write_of_a_round(monkeypatch, after):
    def story(plot, place):
        hub = Hub(plot, place)
        broken = paths.disassociated(hub, hub.spokes[0])
        plot.time = 1500
        broken.mend()

    def dying(write):
        def write_or_die(self, *arguments):
            is_in_a_round = (status := run.store.value(COMPARISON)) and status.lease
            if run.agenda.time > after and is_in_a_round and next(writes) == fatal:
                self._invocation.dead = True
                deaths.append(fatal)
                self._invocation.excuse()
                raise Died
            return write(self, *arguments)

        return write_or_die

    for name in ("put", "swap", "transact", "delete"):
        monkeypatch.setattr(table.FaultyTable, name, dying(getattr(table.FaultyTable, name)))
    deaths = []
    for fatal in range(40):  # A single conditional write counts twice, since `transact` hands it to `swap`.
        run, writes = stage(story), count()
        assert breaches(run) == [], fatal
        assert statuses(run) == ["open", "resolved"], fatal
        assert run.ledger.read(STALE) == []
    assert len(deaths) > 12


def test_a_break_in_the_hub_whose_event_is_lost_keeps_a_mended_spoke_from_resolving():
    def story(plot, place):
        plot.gap = 7 * MINUTE
        paths.half_mended(plot, place)

    run = stage_in_two_accounts(story)
    lose_events(run, "DisableTransitGatewayRouteTablePropagation")
    assert breaches(run) == []
    assert statuses(run) == ["open"]


def test_a_finding_does_not_end_while_its_hub_cannot_be_read():
    def story(plot, place):
        plot.gap = 7 * MINUTE
        plot.cast("denied", place, 1000, 2500)
        paths.half_mended(plot, place)

    run = stage_in_two_accounts(story)
    assert breaches(run) == []
    assert statuses(run) == ["open"]


def test_an_end_that_could_not_be_told_is_judged_again(monkeypatch):
    def story(plot, place):
        hub = Hub(plot, place)
        broken = paths.route_deleted(hub, hub.spokes[0])
        plot.time = 1200
        broken.mend()
        plot.time = 1600
        paths.propagation_disabled(hub, hub.spokes[0])
        plot.expect("path-lost", broken.place, broken.resource, "high")

    run, swap = stage(story), table.FaultyTable.swap
    lose_events(run, "DisableTransitGatewayRouteTablePropagation")

    def fail_for_the_table(self, item, expected):
        if "/rtb-" in item.pk and 1400 < run.agenda.time < 1900:
            raise InjectedError
        return swap(self, item, expected)

    monkeypatch.setattr(table.FaultyTable, "swap", fail_for_the_table)
    assert breaches(run) == []
    assert statuses(run) == ["open"]
    assert 3 <= rounds_between(run, 1400, 1900) <= 5


def test_a_loss_that_waits_for_a_denial_to_end_brings_no_round_each_minute():
    run = stage(paths.lost_path, paths.propagation_disabled)
    run.calm, describe = HOUR, run.network.describe

    def deny_from_the_second_reading(place, kind):
        if kind is Vpc and run.agenda.time > 600 and not run.plot.spells:  # Only that reading lists the VPCs.
            run.plot.cast("denied", place, run.agenda.time, HOUR)
        return describe(place, kind)

    run.network.describe = deny_from_the_second_reading
    assert breaches(run) == []
    assert not any("path-lost" in mail.text and mail.time < HOUR for mail in mails(run))
    assert rounds_between(run, 30 * MINUTE, HOUR) <= 6


def test_rounds_for_another_network_do_not_put_off_the_retry_of_a_place():
    run = stage_in_two_accounts(paths.break_during_denial, 20, HOME)
    for time in range(700, 3000, 2 * MINUTE):  # Events from the other account keep arriving late.
        mark = staleness.Stale(OTHER_ACCOUNT, moment(time - 300), ("RouteTable",), "event")
        run.agenda.at(time, partial(run.ledger.put, [mark.item(QUIET)]))
    assert breaches(run) == []
    denied_until = run.plot.spells[0].end
    assert next(mail.time for mail in mails(run) if "path-lost" in mail.text) <= denied_until + 6 * MINUTE


def test_a_round_that_keeps_failing_pauses_fails_no_message_and_is_reported(monkeypatch):
    run, read = stage(paths.lost_path), table.FaultyTable.read
    run.calm = 50 * MINUTE

    def fail_for_inventories(self, pk, *arguments, **named):
        if pk == SAVED + INVENTORY and 600 < run.agenda.time < 50 * MINUTE:
            raise InjectedError
        return read(self, pk, *arguments, **named)

    monkeypatch.setattr(table.FaultyTable, "read", fail_for_inventories)
    run.faults.rates = {"failed": 0}  # so that the run is not held to the deadlines of one without faults
    assert breaches(run) == []
    assert rounds_between(run, 30 * MINUTE, 50 * MINUTE) <= 4
    assert run.live.dead_letters == []
    assert [record.reported.status for record in run.findings if record.reported.check == "deployment-health"] == [
        "resolved"
    ]


def test_a_loss_that_a_second_reading_shows_is_not_lost_when_the_time_runs_out(monkeypatch):
    def story(plot, place):
        hub = Hub(plot, place, spokes=3)
        first = paths.route_deleted(hub, hub.spokes[0])
        plot.time = 950  # during the second reading
        second = paths.subnet_moved(hub, hub.spokes[1])
        hub.new_spoke()  # which leaves the gateway's place to be read too
        plot.unsure |= {("path-lost", first.resource), ("path-lost", second.resource)}

    run, describe, slowed = stage_in_two_accounts(story), FaultyEc2.describe, []
    lose_every_event(run, start=900)

    def slow_once(self, place, kind, *arguments):
        if kind is Vpc and run.agenda.time > 600 and not slowed:  # Only the second reading lists the VPCs.
            slowed.append(True)
            run.agenda.wait(102)
        return describe(self, place, kind, *arguments)

    monkeypatch.setattr(FaultyEc2, "describe", slow_once)
    assert breaches(run) == []
    assert slowed


def test_a_forbidden_path_that_is_closed_before_it_is_reported_is_no_loss():
    run = stage(paths.dev_opened_to_prod, "closed late", gap=6 * MINUTE)
    # With no record to date it, it waits five minutes from the round that a later event brings.
    lose_events(run, "EnableTransitGatewayRouteTablePropagation")
    mark = staleness.Stale(HOME, moment(600), ("TransitTable",), "event")
    run.agenda.at(600, partial(run.ledger.put, [mark.item(QUIET)]))
    assert breaches(run) == []
    assert run.findings == []


def test_a_mark_for_a_type_that_is_no_longer_stored_is_spent():
    run = stage(paths.harmless_work)
    mark = staleness.Stale(HOME, moment(700), ("NetworkAcl",), "event")
    run.agenda.at(700, lambda: run.ledger.put([mark.item(QUIET)]))
    assert breaches(run) == []
    assert run.ledger.read(STALE) == []


def test_a_backfill_in_the_gap_of_a_migration_reports_nothing():
    def story(plot, place):
        plot.operate(Command("backfill", wait=5))
        plot.gap = 110
        paths.harmless_work(plot, place)

    run = stage(story, "migration")
    lose_every_event(run, start=0)
    assert breaches(run) == []
    assert not any(record.reported.check == "path-lost" for record in run.findings)


def test_a_place_that_leaves_the_scope_leaves_nothing_to_compare(monkeypatch):
    run = stage_in_two_accounts(paths.lost_path, paths.route_deleted)
    configure_between(monkeypatch, run, 1200, inf, {})
    run.play()
    assert statuses(run) == ["open", "resolved"]
    assert list(networks.heads(run.store)) == [HOME]
    assert not any(item.sk.startswith(OTHER_ACCOUNT.account) for item in run.ledger.read(SAVED + INVENTORY))
    status = run.store.value(COMPARISON)
    assert (status.ledger, status.due) == ("", None)


def test_checks_that_are_turned_off_and_on_start_afresh_and_find_what_still_stands(monkeypatch):
    run, while_off = stage(paths.lost_path, paths.route_deleted), []
    off = {"checks": {"path-lost": {"mode": "off"}, "path-opened": {"mode": "off"}}}
    configure_between(monkeypatch, run, 1200, 2400, off)
    run.agenda.at(2300, lambda: while_off.extend(item.pk for item in run.ledger.items()))
    run.calm = 2400
    run.play()
    assert while_off and not [pk for pk in while_off if pk.startswith((SAVED, INVENTORY))]
    assert statuses(run) == ["open", "resolved", "open"]


def test_a_break_from_before_a_baseline_that_could_not_list_subnets_is_found_by_another():
    def story(plot, place):
        load.failing_reads(plot, place)
        paths.lost_path(plot, place)

    assert breaches(stage(story, "failing listing", start=-2 * DAY)) == []


def test_a_loss_does_not_wait_for_its_authors_later_one():
    def story(plot, place):
        hub = Hub(plot, place, spokes=3)
        broken = paths.route_deleted(hub, hub.spokes[0])
        plot.expect("path-lost", place, broken.resource, "high")
        for number in (1, 2):
            plot.time += 4 * MINUTE
            hub.route(hub.builder, hub.spokes[1], "CreateRoute", f"172.16.{number}.0/24", transitGatewayId=hub.gateway)
        paths.propagation_disabled(hub, hub.spokes[2])

    assert breaches(stage(story)) == []


def test_a_deleted_attachment_is_reported_in_the_hub_whichever_account_sorts_first():
    plot = Scripted(Random(0), [HOME, OTHER_ACCOUNT], 600, wishes=(paths.attachment_deleted, HOME), gap=10)
    paths.lost_path(plot, OTHER_ACCOUNT)
    plot.steps.sort(key=lambda step: step.time)
    assert breaches(Run(plot, 0, faulty=False)) == []


@pytest.mark.parametrize("is_unread", [True, False], ids=["could not be read", "is in a round that has not ended"])
def test_a_blackhole_waits_for_the_comparison_of_a_place_that(is_unread):
    store = stage(paths.harmless_work).play().store
    assert not networks.lost_links(store, HOME).is_pending
    change = {"unread": ("Attachment",)} if is_unread else {"round": store.value(COMPARISON).round}
    store.update(networks.head_key(HOME), lambda head: replace(head, **change))
    assert networks.lost_links(store, HOME).is_pending


def test_a_round_between_the_two_calls_of_a_teardown_pages_nobody():
    def story(plot, place):
        busy = Hub(plot, place)
        for number in range(3):  # That brings a round 9 minutes after the first.
            plot.time = 600 + number * 4 * MINUTE
            busy.route(
                busy.builder, busy.spokes[0], "CreateRoute", f"172.16.{number}.0/24", transitGatewayId=busy.gateway
            )
        plot.time, plot.gap = 600 + 8.5 * MINUTE, 2 * MINUTE
        plot.hub_changers.clear()
        paths.teardown_by_its_maker(plot, place)

    assert breaches(stage(story)) == []
