"""The AWS calls of ordinary work, which decide the bill. `python -m benchmarks.calls` counts more cases."""

from collections import Counter
from dataclasses import MISSING, fields, replace
from datetime import timedelta
from functools import partial
from types import SimpleNamespace

import pytest

from tests.helpers import OTHER, fixes, later
from vpcmend.checks.peering_dns.facts import MODIFY
from vpcmend.engine.notify.pace import BURST, take_turn
from vpcmend.engine.policy import JobKind
from vpcmend.engine.reconcile.live_places import recent_state
from vpcmend.engine.reconcile.remediate.guards import Delay, admit
from vpcmend.engine.store.items import Job, Pauses, PlaceState, SubjectStatus
from vpcmend.engine.store.keys import PAUSES, place_key, status_key
from vpcmend.engine.store.repository import Store
from vpcmend.engine.sweep.survey import Survey
from vpcmend.model.resources import SharedRouteTable, Vpc
from vpcmend.model.subject import Identity
from vpcmend_sandbox.aws import ACCOUNT, REGION


def calls_of_the_queue(box):
    return Counter(call.action for call in box.cloud.calls if ":role/" in call.principal and "queue" in call.principal)


def test_an_idle_sweep_makes_one_lookup(box):
    box.skip(hours=1)
    box.cloud.calls.clear()
    box.skip(hours=1)

    assert calls_of_the_queue(box)["LookupEvents"] == 1
    assert calls_of_the_queue(box)["DescribeRouteTables"] == 1


def test_a_sweep_asks_for_other_accounts_tables_only_in_the_vpcs_that_are_shared(rig):
    worker, asked = rig.deploy().runtime, []
    theirs = SharedRouteTable(id="rtb-2", vpc="vpc-2")

    def describe(place, kind, by="", values=()):
        if kind is SharedRouteTable:
            asked.append((by, list(values)))
            return [theirs]
        return [Vpc(id="vpc-1", owner=ACCOUNT), Vpc(id="vpc-2", owner=OTHER)] if kind is Vpc else []

    now = rig.clock.now()
    job = Job(id="sweep", place=worker.home, kind=JobKind.SWEEP, started=now, since=now, deadline=now)
    survey = Survey(replace(worker, ec2=SimpleNamespace(describe=describe)), worker.scope(), job)
    survey.take_inventory()

    assert asked == [("vpc", ["vpc-2"])]
    assert list(survey.network[SharedRouteTable]) == [theirs]


@pytest.mark.parametrize(("value", "to_find_keys"), [("network", 0), ("networking", 1)])
def test_a_batch_of_tagged_vpns_shares_the_look_for_their_keys_and_a_short_tag_needs_none(rig, value, to_find_keys):
    person = rig.person()
    vpns = [person.vpn(person.customer_gateway(f"192.0.2.{number}"), person.vpn_gateway()) for number in (1, 2, 3)]
    rig.deploy().pass_minutes(10)
    for vpn in vpns:
        person.tag(vpn, {"Team": value})
    rig.cloud.calls.clear()
    rig.deliver(bulk=False)

    actions = [call.action for call in rig.cloud.calls]
    before_the_journal = actions[: actions.index("BatchWriteItem")]
    assert before_the_journal.count("DescribeVpnConnections") == to_find_keys


def test_the_calls_for_a_peering_that_is_made_and_fixed_on_both_sides(box):
    person = box.person()
    vpcs = person.vpc("10.1.0.0/16"), person.vpc("10.2.0.0/16")
    box.cloud.calls.clear()
    peering = person.request_peering(*vpcs)
    box.run(seconds=5)
    person.accept(peering)
    box.run(seconds=30)

    assert len(fixes(box)) == 2
    assert calls_of_the_queue(box).total() == 37


def test_a_sweep_finds_a_journals_records_with_one_query(rig):
    peering = accepted_and_active(rig.deploy())
    rig.pass_minutes(6)
    subject = rig.runtime.home.subject(peering)
    journaled = [(subject, change) for change in rig.store.journal(subject).changes]
    lost = (subject, replace(journaled[1][1], event_id="lost"))
    rig.cloud.calls.clear()

    assert len(journaled) == 4
    assert rig.store.not_yet_journaled([*journaled, lost]) == [lost]
    assert [call.action for call in rig.cloud.calls] == ["Query"]


def test_a_wait_for_a_watched_accepter_takes_few_looks(rig):
    person = rig.deploy().person()
    vpcs = person.vpc("10.1.0.0/16"), person.vpc("10.2.0.0/16")
    rig.cloud.calls.clear()
    peering = person.request_peering(*vpcs)
    rig.pass_minutes(10)

    calls = calls_of_the_queue(rig)
    assert calls["DescribeVpcPeeringConnections"] <= 4
    assert calls.total() <= 25
    person.accept(peering)
    rig.pass_minutes(0.1)
    assert len(fixes(rig)) == 2


@pytest.mark.parametrize("minutes", [0.1, 1, 3, 9])
def test_a_wait_for_a_stranger_takes_a_look_a_minute(rig, minutes):
    person, stranger = rig.deploy().person(), rig.person(account=OTHER)
    vpcs = person.vpc("10.1.0.0/16"), stranger.vpc("10.2.0.0/16")
    rig.cloud.calls.clear()
    peering = person.request_peering(*vpcs, stranger)
    rig.pass_minutes(minutes)

    assert calls_of_the_queue(rig)["DescribeVpcPeeringConnections"] <= 4 + minutes
    stranger.accept(peering)
    rig.pass_minutes(2)
    assert len(fixes(rig)) == 1


def test_the_calls_for_ten_minutes_of_waiting_for_a_stranger(rig):
    person, stranger = rig.deploy().person(), rig.person(account=OTHER)
    vpcs = person.vpc("10.1.0.0/16"), stranger.vpc("10.2.0.0/16")
    rig.cloud.calls.clear()
    person.request_peering(*vpcs, stranger)
    rig.pass_minutes(10)

    wakeups = [call for call in rig.cloud.calls if call.action == "SendMessage" and "tick" in call.principal]
    assert calls_of_the_queue(rig).total() + len(wakeups) <= 50


def waiting_for_a_stranger(rig, count=1):
    person, stranger = rig.deploy().person(), rig.person(account=OTHER)
    pairs = [(person.vpc("10.1.0.0/16"), stranger.vpc("10.2.0.0/16")) for _ in range(count)]
    peerings = [person.request_peering(*vpcs, stranger) for vpcs in pairs]
    rig.pass_minutes(2.5)
    rig.cloud.calls.clear()
    return stranger, peerings


def test_looks_that_find_nothing_new_write_nothing_and_share_a_describe(rig):
    waiting_for_a_stranger(rig, count=3)
    rig.pass_minutes(1)

    assert calls_of_the_queue(rig) == {"Query": 3, "DescribeVpcPeeringConnections": 1}


def test_a_look_that_fails_leaves_the_peering_to_be_fixed(rig):
    stranger, [peering] = waiting_for_a_stranger(rig)
    stranger.accept(peering)
    rig.cloud.fail("ec2:DescribeVpcPeeringConnections", "InvalidParameterValue", times=1)
    rig.pass_minutes(1)

    assert len(fixes(rig)) == 1


def test_a_peering_that_a_stranger_accepts_after_a_day_is_still_new(rig):
    stranger, [peering] = waiting_for_a_stranger(rig)
    rig.skip(hours=2)
    rig.clock.advance(timedelta(days=1))
    rig.pass_minutes(5)
    stranger.accept(peering)
    rig.pass_minutes(5)

    assert len(fixes(rig)) == 1


def accepted_and_active(rig):
    """A peering whose events are still on the queue."""
    person = rig.person()
    peering = person.request_peering(person.vpc("10.1.0.0/16"), person.vpc("10.2.0.0/16"))
    person.accept(peering)
    rig.clock.sleep(3)
    return peering


def only_the_accept_events(rig, count):
    """Queue the Accept events of new peerings, each with only its accepter's option off."""
    person = rig.person()
    rig.cloud.unlogged = lambda record: record["eventName"] != "AcceptVpcPeeringConnection"
    peerings = [person.request_peering(person.vpc("10.1.0.0/16"), person.vpc("10.2.0.0/16")) for _ in range(count)]
    for peering in peerings:
        person.accept(peering)
    rig.clock.sleep(3)
    for peering in peerings:
        person.set_dns(peering, "requester", True)
    rig.cloud.calls.clear()


def test_the_calls_for_one_event_that_a_warm_worker_fixes(rig):
    rig.deploy()
    for _ in range(2):
        only_the_accept_events(rig, 1)
        rig.deliver(bulk=False)

    assert calls_of_the_queue(rig) == {
        "BatchWriteItem": 1,  # the record
        "Query": 1,
        "PutItem": 1,  # the lease
        "DescribeVpcPeeringConnections": 2,
        "DescribeVpcs": 1,
        "DescribeRouteTables": 1,
        "DescribeNetworkInterfaces": 2,
        "DescribeVpcAttribute": 4,
        "TransactWriteItems": 3,  # the intent, the outbox with the turn to send, and the release
        "ModifyVpcPeeringConnectionOptions": 1,
    }
    assert len(rig.topics.published) == 2 * 2  # The rig's topics take the two Publish calls of each.


def test_a_batch_shares_its_read_back(rig):
    only_the_accept_events(rig.deploy(), 3)
    rig.deliver(bulk=False)

    assert [record.fix_state for record in rig.store.findings()] == ["confirmed"] * 3
    assert calls_of_the_queue(rig)["DescribeVpcPeeringConnections"] == 2


def test_a_batch_publishes_for_programs_four_findings_to_a_call(box):
    only_the_accept_events(box, 6)
    box.drain()

    batches = [call.params["PublishBatchRequestEntries"] for call in box.cloud.calls if call.action == "PublishBatch"]
    assert [len(batch) for batch in batches] == [4, 2]
    assert len({message.json["id"] for message in box.messages.take()}) == 6


def test_a_batch_that_sns_refuses_is_published_later_and_people_hear_it_once(box):
    box.expected_errors.append("publishing to programs failed")
    only_the_accept_events(box, 2)
    box.cloud.fail("sns:PublishBatch", "AuthorizationError", times=1)
    box.drain()
    assert (len(box.mail.take()), box.messages.take()) == (2, [])

    box.run(minutes=1)
    assert (box.mail.take(), len(box.messages.take())) == ([], 2)


def test_the_echo_of_a_confirmed_fix_is_only_journaled(rig):
    peering = accepted_and_active(rig.deploy())
    rig.deliver(bulk=False)
    assert len(fixes(rig)) == 2
    rig.cloud.calls.clear()
    rig.deliver(bulk=False)

    assert calls_of_the_queue(rig).keys() <= {"BatchWriteItem", "GetItem", "Query"}
    assert len(rig.store.journal(rig.runtime.home.subject(peering)).calls(MODIFY)) == 2


def test_the_echo_of_a_fix_in_doubt_confirms_it(rig):
    accepted_and_active(rig.deploy())
    go_stale = partial(rig.cloud.stale, "DescribeVpcPeeringConnections", times=100)
    rig.cloud.add_rule(ACCOUNT, REGION, {"detail": {"eventName": [MODIFY]}}, lambda _: go_stale())
    rig.deliver(bulk=False)
    assert "applied" in [record.fix_state for record in rig.store.findings()]
    rig.deliver(bulk=False)

    assert [record.fix_state for record in rig.store.findings()] == ["confirmed"] * 2


def test_an_identity_is_left_alone_until_it_has_a_second_resource(rig):
    person = rig.deploy().person()
    vpcs = person.vpc("10.1.0.0/16"), person.vpc("10.2.0.0/16")
    pair = status_key(Identity.of_peering(*vpcs).at(rig.runtime.home))

    first = person.request_peering(*vpcs)
    rig.pass_minutes(2)
    person.ec2.delete_vpc_peering_connection(VpcPeeringConnectionId=first)
    rig.pass_minutes(2)
    assert rig.store.value(pair) is None

    for _ in range(2):
        again = person.request_peering(*vpcs)
        rig.pass_minutes(2)
        person.ec2.delete_vpc_peering_connection(VpcPeeringConnectionId=again)
        rig.pass_minutes(2)
    assert [finding.evidence["count"] for finding in rig.findings() if finding.check == "replacement"] == [2]


@pytest.mark.parametrize(("tag", "is_looked_at"), [("Team", False), ("Name", True), ("vpcmend:dns", True)])
def test_a_sweep_looks_at_a_peering_only_for_those_of_its_vpcs_tags_that_checks_read(rig, tag, is_looked_at):
    person = rig.person()
    vpc = person.vpc("10.1.0.0/16")
    peering = person.request_peering(vpc, person.vpc("10.2.0.0/16"))
    person.accept(peering)
    rig.clock.sleep(3)
    key = status_key(rig.deploy().runtime.home.subject(peering))
    rig.skip(hours=1)
    before = rig.store.value(key).last_job

    person.tag(vpc, {tag: "off"})
    rig.skip(hours=1)

    assert (rig.store.value(key).last_job != before) == is_looked_at


def is_admitted(worker, finding):
    while not isinstance(guards := admit(worker, "111111111111", finding), Delay):
        if not worker.store.transact(guards).conflicts:
            return True
    return False


def another_worker(rig):
    return replace(rig.runtime, store=Store(rig.table, rig.clock))


def test_workers_that_remember_their_own_write_still_share_one_budget(rig):
    rig.deploy({"fixes": {"per_hour": 3}})
    workers = rig.runtime, another_worker(rig)

    admitted = [is_admitted(workers[number % 2], f"finding {number}") for number in range(6)]

    assert admitted == [True] * 3 + [False] * 3


def test_a_worker_that_remembers_the_pauses_still_heeds_a_pause_and_a_resume(rig):
    operator = another_worker(rig.deploy())
    assert is_admitted(rig.runtime, "first")

    operator.store.update(PAUSES, lambda _: Pauses({"*": "on-call"}))
    assert not is_admitted(rig.runtime, "second")
    operator.store.update(PAUSES, lambda _: Pauses())
    assert is_admitted(rig.runtime, "second")


def test_a_settled_place_is_kept_for_a_minute_and_any_other_is_read(rig):
    worker, home = rig.deploy().runtime, rig.runtime.home
    sweeper, key = another_worker(rig), place_key(home)
    worker.store.get(key)

    sweeper.store.update(key, lambda state: replace(state, failing={"history": rig.clock.now()}))
    assert not recent_state(worker, home).value.failing
    rig.clock.sleep(60)
    assert recent_state(worker, home).value.failing
    sweeper.store.update(key, lambda state: replace(state, failing={}))
    assert not recent_state(worker, home).value.failing


def test_workers_that_remember_their_own_write_still_share_one_pace(rig):
    rig.deploy()
    later(rig, minutes=2)
    workers = rig.runtime, another_worker(rig)

    assert sum(take_turn(workers[number % 2], folded=False) for number in range(3 * BURST)) == BURST
    later(rig, seconds=2)
    assert take_turn(workers[0], folded=False)


@pytest.mark.parametrize("kind", [SubjectStatus, PlaceState])
def test_a_field_that_is_left_out_for_being_empty_comes_back_empty(kind):
    defaults = [field.default for field in fields(kind) if field.default is not MISSING]
    defaults += [field.default_factory() for field in fields(kind) if field.default_factory is not MISSING]

    assert not any(defaults)
    assert len(defaults) == len([field for field in fields(kind) if field.name != "watching_since"])
