"""An operator's action is carried out, with retries, or reported as failed. Its time is the deployment's."""

from datetime import timedelta

import pytest

from tests.conftest import OperatorsClock
from tests.helpers import OTHER, fixes, later, one, peer, take_over
from vpcmend_cli.sources import account

MODIFY = "ec2:ModifyVpcPeeringConnectionOptions"


@pytest.fixture
def fixed(box):
    peering = peer(box.person(), box.person(account=OTHER))
    box.run(seconds=10)
    box.mail.take()
    return peering, one(box, "peering-dns", side="requester").id


def wait(box, minutes):
    for _ in range(minutes // 5):
        box.skip(minutes=5)


def test_an_undo_that_is_throttled_is_tried_again_while_the_command_waits(box, vpcmend, fixed):
    box.cloud.fail(MODIFY, "RequestLimitExceeded", times=2)
    assert vpcmend("undo", fixed[1]).status == 0
    assert (box.person().dns(fixed[0], "requester"), box.mail.take()) == (False, [])


@pytest.mark.parametrize("arrived", [True, False])
def test_an_undo_whose_reply_is_lost_is_made_exactly_once(box, vpcmend, fixed, arrived):
    box.cloud.fail(MODIFY, "InternalError", times=1, after=arrived)
    outcome = vpcmend("undo", fixed[1])
    assert outcome.status == 0 if arrived else "goes on trying" in outcome.err
    wait(box, 30)
    assert box.person().dns(fixed[0], "requester") is False
    assert one(box, "peering-dns", side="requester").evidence["fix"]["state"] == "undone"
    assert len(fixes(box)) == (2 if arrived else 3)


def test_an_undo_just_after_the_fix_waits_for_a_stale_describe(box, vpcmend, fixed):
    box.cloud.stale("DescribeVpcPeeringConnections", 3)
    assert vpcmend("undo", fixed[1]).status == 0


def test_an_undo_that_never_works_is_reported_once_and_can_be_asked_for_again(box, vpcmend, fixed):
    fault = box.cloud.fail(MODIFY, "OperationNotPermitted", "not today")
    assert vpcmend("undo", fixed[1]).status == 2
    wait(box, 30)
    (mail,) = box.mail.take()
    assert mail.subject.startswith("[vpcmend] Undo failed") and "OperationNotPermitted: not today" in mail.body
    assert len(fixes(box)) == 1 + 5
    fault.clear()
    assert vpcmend("undo", fixed[1]).status == 0
    assert "failed" not in one(box, "peering-dns", side="requester").detail


def test_a_pause_that_fails_is_not_in_history(box, vpcmend):
    fault = box.cloud.fail("dynamodb:PutItem", "ValidationException")
    assert vpcmend("pause").status == 2
    fault.clear()
    assert "pause" not in vpcmend("history", "123456789012").out


def test_a_pause_that_history_misses_says_that_it_is_in_force(box, vpcmend):
    box.cloud.fail("dynamodb:BatchWriteItem", "ValidationException", times=1)
    assert "the pause is in force" in vpcmend("pause").err
    assert "paused everywhere" in vpcmend("doctor").out


@pytest.mark.parametrize(
    ("call", "status", "ending"),
    [("dynamodb:PutItem", 2, "open"), ("dynamodb:BatchWriteItem", 0, "muted"), ("sqs:SendMessage", 0, "muted")],
)
def test_a_mute_takes_effect_if_and_only_if_the_command_succeeds(box, vpcmend, call, status, ending):
    owner, _, gateway = take_over(box)
    finding = one(box, "ownership-takeover")
    later(box, seconds=30)
    box.cloud.fail(call, "ValidationException", times=1)
    box.expected_errors.append("A fault injected in the sandbox")  # if it is the deployment that meets it
    assert vpcmend("mute", finding.id, "--reason", "known").status == status
    owner.tag(gateway, {"Team": "network"})
    assert one(box, "ownership-takeover").status == ending


@pytest.mark.parametrize("minutes", [4, -4])
def test_a_wrong_clock_does_not_date_an_action_or_hide_a_later_takeover(box, vpcmend, monkeypatch, minutes):
    take_over(box)
    finding = one(box, "ownership-takeover")
    box.skip(minutes=10)
    wrong = OperatorsClock(box)
    wrong.now = lambda: box.clock.now() + timedelta(minutes=minutes)
    monkeypatch.setattr(account, "clock", wrong)
    asked = box.clock.now()
    assert vpcmend("resolve", finding.id).status == 0
    assert f"at {asked:%Y-%m-%d %H:%M} UTC" in one(box, "ownership-takeover").detail
    box.skip(minutes=2)
    box.person("third", "terraform").customer_gateway()
    assert one(box, "ownership-takeover").status == "open"
