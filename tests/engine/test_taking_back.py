"""A fix that went against a choice which had been made, but not yet shown to vpcmend, is taken back."""

import pytest

from tests.helpers import ask, fixes, later, lose_events, one, peer, take_over, vpcs_of
from vpcmend.engine.operations import set_pause
from vpcmend.model.journal import Verb

CHECK = "peering-dns"
OFF = {"vpcmend:dns": "off"}


def both(person, peering):
    return person.dns(peering, "requester"), person.dns(peering, "accepter")


def taken_back(box):
    return [mail for mail in box.mail.take() if "Fix taken back" in mail.subject]


def unseen_until_fixed(box, peering, opt_out, stale="DescribeVpcPeeringConnections"):
    """The opt-out's event is lost, and Describe is too stale to show it, until both sides have been fixed."""
    later(box, seconds=3)
    lose_events(box, "CreateTags", "ModifyVpcPeeringConnectionOptions")
    opt_out()
    later(box, seconds=2)
    box.cloud.stale(stale, 1)
    box.drain()
    assert both(box.person(), peering) == (True, True)


def accepted(box):
    """Returns a person, and their peering, whose events have not been handled yet."""
    return (person := box.person("network")), peer(person)


@pytest.mark.parametrize(
    ("way", "left"),
    [("tag", (False, False)), ("ignore tag", (False, False)), ("VPC's tag", (False, True)), ("option", (False, True))],
)
def test_an_earlier_opt_out_wins_and_people_are_told(box, way, left):
    person, peering = accepted(box)
    opt_outs = {
        "tag": lambda: person.tag(peering, OFF),
        "ignore tag": lambda: person.tag(peering, {"vpcmend:ignore": CHECK}),
        "VPC's tag": lambda: person.tag(vpcs_of(person, peering)[0], OFF),
        "option": lambda: person.set_dns(peering, "requester", False),
    }
    unseen_until_fixed(box, peering, opt_outs[way], "DescribeVpcs" if "VPC" in way else "DescribeVpcPeeringConnections")
    for _ in range(3):
        box.skip(minutes=61)
    assert both(person, peering) == left
    assert len(fixes(box)) == 2 + left.count(False)
    mails = taken_back(box)
    assert len(mails) == left.count(False) and all("role/network" in mail.body for mail in mails)
    assert one(box, CHECK, side="requester").evidence["fix"]["state"] == "undone"


def test_a_vpcs_tag_is_found_within_minutes_with_no_event_at_all(box):
    person, peering = accepted(box)
    unseen_until_fixed(box, peering, lambda: person.tag(vpcs_of(person, peering)[1], OFF), "DescribeVpcs")
    box.run(minutes=7)
    assert both(person, peering) == (True, False)


def test_a_tag_on_the_vpc_after_the_fix_takes_nothing_back(box):
    person, peering = accepted(box)
    box.run(seconds=10)
    person.tag(vpcs_of(person, peering)[0], OFF)
    box.run(minutes=20)
    assert both(person, peering) == (True, True)


@pytest.mark.parametrize("since", ["turned on", "tag removed", "a day has passed"])
def test_it_stays_on_if_the_choice_no_longer_speaks_for_today(box, since):
    person, peering = accepted(box)
    unseen_until_fixed(box, peering, lambda: person.tag(peering, OFF))
    later(box, seconds=5)
    lose_events(box, "no call")
    match since:
        case "turned on":
            person.set_dns(peering, "requester", True)
        case "tag removed":
            person.ec2.delete_tags(Resources=[peering], Tags=[{"Key": "vpcmend:dns"}])
    box.skip(hours=25 if since == "a day has passed" else 2)
    box.run(minutes=5)
    assert person.dns(peering, "requester")


def seen_during_a_pause(box, **pause):
    person, peering = accepted(box)
    unseen_until_fixed(box, peering, lambda: person.tag(peering, OFF))
    set_pause(box.runtime, Verb.PAUSE, "on-call", None)
    box.skip(hours=2)
    box.skip(**pause)
    assert both(person, peering) == (True, True)
    set_pause(box.runtime, Verb.RESUME, "on-call", None)
    box.skip(minutes=2)
    return person, peering


def test_a_pause_delays_it(box):
    assert both(*seen_during_a_pause(box, hours=20)) == (False, False)


def test_after_a_day_people_are_asked_instead(box):
    person, peering = seen_during_a_pause(box, days=2)
    assert both(person, peering) == (True, True)
    assert sum("too late to take the fix back unasked" in mail.body for mail in box.mail.take()) == 2
    ask(box, "undo", one(box, CHECK, side="requester"))
    box.run(seconds=10)
    assert both(person, peering) == (False, True)


def test_a_later_tag_that_wants_it_on_overrules_the_opt_out(box):
    person, peering = accepted(box)
    unseen_until_fixed(box, peering, lambda: person.set_dns(peering, "requester", False))
    box.cloud.lose = lambda record: False
    later(box, seconds=5)
    person.tag(peering, {"vpcmend:dns": "on"})
    for _ in range(3):
        box.skip(minutes=61)
    assert both(person, peering) == (True, True) and taken_back(box) == []


def test_people_hear_if_aws_keeps_refusing_it(box):
    person, peering = accepted(box)
    unseen_until_fixed(box, peering, lambda: person.set_dns(peering, "requester", False))
    refusal = box.cloud.fail("ec2:ModifyVpcPeeringConnectionOptions", "OperationNotPermitted")
    for _ in range(6):
        box.skip(minutes=61)
    (failure,) = (mail for mail in box.mail.take() if "Undo failed" in mail.subject)
    assert failure.body.count("vpcmend undo") == 1
    refusal.clear()
    box.skip(minutes=61)
    assert both(person, peering) == (False, True) and len(taken_back(box)) == 1


def test_an_operators_undo_is_not_called_a_take_back(box):
    person, peering = accepted(box)
    box.run(seconds=10)
    ask(box, "undo", one(box, CHECK, side="requester"))
    assert both(person, peering) == (False, True) and taken_back(box) == []


def test_an_owners_new_value_for_a_tag_is_put_back(world):
    box = world.deploy({"checks": {"ownership-tags": {"mode": "fix"}}})
    owner, second, gateway = take_over(box)
    second.tag(gateway, {"Owner": "payments"})
    later(box, seconds=2)
    lose_events(box, "CreateTags")
    owner.tag(gateway, {"Owner": "platform"})
    later(box, seconds=2)
    box.cloud.stale("DescribeCustomerGateways", 1)
    box.drain()
    assert owner.tags(gateway)["Owner"] == "network"
    box.skip(minutes=61)
    assert owner.tags(gateway)["Owner"] == "platform"
    assert len(taken_back(box)) == 1
