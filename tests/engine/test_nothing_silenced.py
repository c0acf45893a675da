"""No mute and no broken channel keeps news from people who should have it."""

import pytest

from tests.helpers import ask, digests, later, one, take_over
from vpcmend_sandbox.inbox import Inbox

TEAM = {"notify": {"routes": [{"name": "team", "emails": ["team@example.com"]}]}}


class Egress:
    """Route tables that share a NAT gateway."""

    def __init__(self, box, tables=1):
        self.box, self.person = box, box.person("network", "terraform")
        vpc = self.person.vpc()
        self.subnet, *others = (self.person.subnet(vpc, f"10.0.{n}.0/24") for n in range(tables + 1))
        self.nat, self.tables = self.person.nat_gateway(self.subnet), [self.person.route_table(vpc, s) for s in others]
        for table in self.tables:
            self.person.route(table, "0.0.0.0/0", NatGatewayId=self.nat)
        box.run(seconds=2)

    def break_it(self):
        self.person.ec2.delete_nat_gateway(NatGatewayId=self.nat)
        return self._mail()

    def mend_it(self):
        self.nat = self.person.nat_gateway(self.subnet)
        for table in self.tables:
            self.person.reroute(table, "0.0.0.0/0", NatGatewayId=self.nat)
        return self._mail()

    def _mail(self):
        for minutes in (0, 6, 2, 2):
            self.box.skip(minutes=minutes)
        return [mail.subject.split()[1] for mail in self.box.mail.take()]


@pytest.mark.parametrize("days", [0, 400])  # By then the finding's item has expired, and the mute's has not.
@pytest.mark.parametrize("any_severity", [False, True])
def test_a_mute_ends_with_its_finding(box, days, any_severity):
    egress = Egress(box)
    assert egress.break_it() == ["HIGH:"]
    ask(box, "mute", one(box, "route-blackhole"), "replacing it tonight", any_severity=any_severity)
    box.skip(hours=2)
    assert one(box, "route-blackhole").status == "muted"
    egress.mend_it()
    box.skip(days=days)
    assert egress.break_it() == ["HIGH:"]
    box.skip(hours=2)
    assert one(box, "route-blackhole").status == "open"
    ask(box, "mute", one(box, "route-blackhole"), "again")
    assert one(box, "route-blackhole").status == "muted"


@pytest.mark.parametrize("dead", ["people-team", "people"])
def test_a_deleted_topic_holds_up_no_other(world, dead):
    box = world.deploy(TEAM)
    box.expected_errors.append(f"publishing to {dead} failed")
    topics = {"people": box.deployment.people_topic, "people-team": box.deployment.people_topic + "-team"}
    box.cloud.client("sns").delete_topic(TopicArn=topics.pop(dead))
    if dead == "people":
        box.mail = Inbox(box.cloud, topics["people-team"], "team")
    egress = Egress(box, tables=2)
    for _ in range(2):
        assert (egress.break_it(), egress.mend_it()) == (["HIGH:"], ["Resolved:"])


def test_a_topic_that_works_again_hears_what_it_missed_in_order_and_no_other_hears_it_twice(world):
    box = world.deploy(TEAM)
    box.expected_errors.append("publishing to people-team failed")
    team, publish = Inbox(box.cloud, box.deployment.people_topic + "-team", "team"), box.runtime.outlets.publish

    def failing(channel, *message):
        if channel.route:
            raise ConnectionError("no answer")
        publish(channel, *message)

    egress = Egress(box, tables=2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(box.runtime.outlets, "publish", failing)
        assert (egress.break_it(), egress.mend_it()) == (["HIGH:"], ["Resolved:"])
    box.skip(minutes=31)
    assert ([mail.subject.split()[1] for mail in team.take()], box.mail.take()) == (["Already", "Resolved:"], [])


def test_a_deleted_topic_does_not_hold_up_the_first_digest(world):
    take_over(world)
    later(world, minutes=10)
    box = world.deploy(TEAM, baseline=False)
    box.expected_errors.append("publishing to people-team failed")
    box.cloud.client("sns").delete_topic(TopicArn=box.deployment.people_topic + "-team")
    box.run(minutes=3)
    assert [digest["kind"] for digest in digests(box)] == ["baseline"] and len(box.mail.take()) == 1
