"""A deployment that can't see or can't be heard says so, and each printed command mends it."""

import os
import shlex
import subprocess

import pytest

from tests.conftest import ROOT
from tests.helpers import OTHER, found, lose_events, one, told
from vpcmend.model.text import stamp
from vpcmend_sandbox.aws import ACCOUNT

AWS = ROOT / ".tools/awscli/bin/aws"
SPOKE = {"scope": {"accounts": [OTHER]}}


def failures(outcome):
    return [line.removeprefix("FAIL  ") for line in outcome.out.splitlines() if line.startswith("FAIL")]


def follow(outcome):
    if not AWS.exists():
        pytest.skip("`make tools` installs the AWS CLI")
    (advised,) = (line.partition("un: aws ")[2] for line in outcome.out.splitlines() if "un: aws " in line)
    subprocess.run([AWS, *shlex.split(advised)], check=True, capture_output=True, env=os.environ)


def event_source(box, queue):
    mappings = box.cloud.client("lambda").list_event_source_mappings()["EventSourceMappings"]
    return next(mapping["UUID"] for mapping in mappings if mapping["EventSourceArn"].endswith(queue))


def unsubscribe(box, address):
    sns = box.cloud.client("sns")
    (its,) = (each for each in sns.list_subscriptions()["Subscriptions"] if each["Endpoint"] == address)
    sns.unsubscribe(SubscriptionArn=its["SubscriptionArn"])


BREAKS = {
    "vpcmend-calls on the bus default doesn't send to": lambda box: box.cloud.client("events").remove_targets(
        Rule="vpcmend-calls", Ids=["live"]
    ),
    "vpcmend-tags on the bus vpcmend-hub is disabled": lambda box: box.cloud.client("events").disable_rule(
        Name="vpcmend-tags", EventBusName="vpcmend-hub"
    ),
    "vpcmend-tick on the bus default doesn't send to": lambda box: box.cloud.client("events").put_targets(
        Rule="vpcmend-tick", Targets=[{"Id": "tick", "Arn": f"arn:aws:lambda:us-east-1:{ACCOUNT}:function:other"}]
    ),
    "the event source for vpcmend-bulk is disabled": lambda box: box.cloud.client("lambda").update_event_source_mapping(
        UUID=event_source(box, "bulk"), Enabled=False
    ),
    "o'neil@example.com is in the configuration, but not subscribed to vpcmend-people": lambda box: unsubscribe(
        box, "o'neil@example.com"
    ),
    "not subscribed to vpcmend-people-1": lambda box: unsubscribe(box, "team@example.com"),
}


@pytest.mark.parametrize("fault", BREAKS)
def test_a_broken_link_is_named_and_its_command_mends_it(world, vpcmend, fault):
    world.deploy(SPOKE | {"notify": {"emails": ["o'neil@example.com"], "routes": [{"emails": ["team@example.com"]}]}})
    BREAKS[fault](world)
    (failure,) = failures(outcome := vpcmend("doctor"))
    assert outcome.status == 2 and fault in failure
    follow(outcome)
    assert failures(vpcmend("doctor")) == []


def test_a_deleted_event_source_an_unconfirmed_address_and_a_chat_topic_with_no_channel(world, vpcmend, monkeypatch):
    from vpcmend.aws.messaging import Outlets

    world.deploy({"notify": {"emails": ["Team@example.com"], "chat_topic": True}})
    world.cloud.client("lambda").delete_event_source_mapping(UUID=event_source(world, "live"))
    listed = Outlets.subscriptions  # moto confirms every subscription at once
    monkeypatch.setattr(Outlets, "subscriptions", lambda *a: [(who, "@" not in who) for who, _ in listed(*a)])
    assert failures(vpcmend("doctor")) == [
        "event sources: vpcmend-queue doesn't read vpcmend-live",
        "subscriptions: Team@example.com has not confirmed its subscription to vpcmend-people",
        "subscriptions: no chat channel is subscribed to vpcmend-chat",
    ]


def make_gateways(box, count, **where):
    return [box.person(**where).customer_gateway(f"203.0.113.{len(box.cloud.records)}") for _ in range(count)]


def test_a_spoke_that_forwards_nothing_is_a_finding_until_an_event_arrives(world, vpcmend):
    world.deploy(SPOKE)
    world.cloud.lose = lambda record: record["recipientAccountId"] == OTHER
    make_gateways(world, 3)
    world.drain()
    heard = stamp(world.clock.now())
    for _ in range(3):
        assert found(world, "deployment-health") == []
        make_gateways(world, 1, account=OTHER)
        world.skip(hours=1)
    finding = one(world, "deployment-health", cause="not-forwarding")
    assert finding.account == OTHER and "vpcmend-forward-calls" in finding.detail
    outcome = vpcmend("doctor")
    assert failures(outcome) == [f"live events: {finding.title}"]
    assert f"from {ACCOUNT}: us-east-1 last at {heard}\n" in outcome.out
    assert f"from {OTHER}: us-east-1 none yet\n" in outcome.out

    world.cloud.lose = lambda record: False
    make_gateways(world, 1, account=OTHER)
    world.skip(hours=1)
    assert one(world, "deployment-health").evidence["ended"] == "Events arrive from there now."
    assert told(world) == [("open", "high"), ("resolved", "high")]


def test_one_broken_rule_is_noticed_while_the_other_works(box):
    box.cloud.client("events").remove_targets(Rule="vpcmend-tags", Ids=["live"])
    for gateway in make_gateways(box, 3):
        box.person().tag(gateway, {"Name": "hq"})
    box.skip(hours=1)
    assert one(box, "deployment-health").evidence["rules"] == ["tags"]
    box.skip(days=8)
    assert one(box, "deployment-health", still_broken=True).status == "resolved"


def test_events_that_are_lost_now_and_then_are_no_finding(box):
    for _ in range(3):
        lose_events(box)
        make_gateways(box, 2)
        box.skip(hours=1)
        box.cloud.lose = lambda record: False
        make_gateways(box, 1)
        box.skip(minutes=2)
    assert found(box, "deployment-health") == []


def test_calls_from_just_before_the_deploy_are_not_taken_for_lost_events(world):
    make_gateways(world, 3)
    world.clock.sleep(120)
    world.deploy().skip(hours=1)
    assert found(world, "deployment-health") == []


def test_a_stopped_trail_is_one_finding_and_not_two(box):
    box.cloud.set_trail(ACCOUNT, "us-east-1", "stopped")
    make_gateways(box, 3)
    box.skip(hours=1)
    assert one(box, "deployment-health").evidence["cause"] == "no-trail"


def is_protected(box):
    return box.cloud.client("dynamodb").describe_table(TableName="vpcmend")["Table"].get("DeletionProtectionEnabled")


def test_the_table_is_protected_once_a_day_after_the_first_deploy(box, vpcmend):
    box.skip(hours=23)
    assert not is_protected(box) and "will be turned on" in vpcmend("doctor").out
    box.expected_errors += ["protecting the table failed"]
    box.cloud.fail("dynamodb:UpdateTable", "AccessDeniedException", times=1)
    box.skip(hours=1, minutes=1)
    assert failures(vpcmend("doctor")) == ["table: vpcmend can't turn its deletion protection on"]
    box.skip(minutes=15)
    assert is_protected(box) and failures(vpcmend("doctor")) == []
    box.cloud.client("dynamodb").update_table(TableName="vpcmend", DeletionProtectionEnabled=False)
    box.skip(hours=1)
    assert not is_protected(box)  # Whoever turns it off means to.


def declaring(*paths, **scope):
    return {"scope": scope, "checks": {"path-lost": {"expect": [{"from": a, "to": b} for a, b in paths]}}}


def test_the_ends_of_declared_paths_are_found_in_any_watched_account_and_region(world, vpcmend):
    near, far = world.person("network"), world.person("app", account=OTHER, region="eu-west-1")
    ours, theirs = near.vpc("10.1.0.0/16", {"Name": "ours"}), far.vpc("10.2.0.0/16")
    near.subnet(ours, "10.1.1.0/24")
    subnet = far.subnet(theirs, "10.2.1.0/24")
    config = declaring(("ours", "ours"), (subnet, theirs), regions=["us-east-1", "eu-west-1"], accounts=[OTHER])
    world.deploy(config)
    outcome = vpcmend("doctor")
    assert failures(outcome) == [] and "ok    declared paths: 2 rules" in outcome.out


def test_an_end_that_matches_nothing_is_a_failure_in_either_kind_of_rule(world, vpcmend):
    owner = world.person("network")
    vpc = owner.vpc("10.1.0.0/16")
    owner.subnet(vpc, "10.1.1.0/24")
    config = declaring((vpc, "subnet-0bad"))
    config["checks"]["path-opened"] = {"forbid": [{"from": "devv", "to": vpc}]}
    world.deploy(config)
    outcome = vpcmend("doctor")
    assert outcome.status == 2
    assert sorted("devv" in failure for failure in failures(outcome)) == [False, True] and "subnet-0bad" in outcome.out


def test_a_broken_rule_is_named_but_is_no_fault_of_the_deployment(world, vpcmend):
    owner = world.person("network")
    vpcs = [owner.vpc(f"10.{number}.0.0/16") for number in (1, 2)]
    for number, vpc in enumerate(vpcs, 1):
        owner.subnet(vpc, f"10.{number}.1.0/24")
    world.deploy(declaring(vpcs))
    (finding,) = (finding for finding in world.findings() if finding.check == "path-lost")
    outcome = vpcmend("doctor")
    assert failures(outcome) == [] and finding.id in outcome.out
