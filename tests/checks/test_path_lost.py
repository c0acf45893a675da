"""Whole incidents of path-lost: its timing, its records, and what can't be read. The rows have each kind of loss."""

import json
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from tests.helpers import OTHER, digests, lose_events, one, own_calls, peer, settle, told
from vpcmend.checks.deployment_health.facts import NEWER_READS
from vpcmend.config import ConfigError, parse_config
from vpcmend_sandbox.hub import Hub

CHECK = "path-lost"
CASES = ROOT.parent / "shared" / "cases"
OPENED, RESOLVED = ("open", "high"), ("resolved", "high")
THIRD = "333333333333"


def build(box, *owners):
    hub = Hub(box.person("network", "terraform"))
    for name, account in zip(("web", "data", "tools"), owners or (None, None), strict=False):
        hub.spoke(name, box.person("app", "terraform", account=account) if account else None)
    return hub


@pytest.fixture
def hub(box):
    hub = build(box)
    settle(box)
    return hub


def unpropagate(box, hub, spoke):
    box.person("admin").ec2.disable_transit_gateway_route_table_propagation(**hub.link(spoke))


def standing(box):
    return [finding for finding in box.findings() if finding.status == "open" and finding.severity != "info"]


def test_it_waits_until_the_network_is_quiet_and_ends_when_an_end_is_gone(box, hub):
    web, data = hub.spokes
    unpropagate(box, hub, data)
    box.run(minutes=4)
    assert told(box) == []
    box.run(minutes=2)
    assert {"from": web.vpc, "to": data.vpc} in one(box, CHECK).evidence["cut_off"]
    hub.owner.unroute(data.table, hub.ROUTED)
    hub.owner.ec2.delete_transit_gateway_vpc_attachment(TransitGatewayAttachmentId=data.attachment)
    box.run(minutes=7)
    assert told(box) == [OPENED, RESOLVED] and "no longer attached" in one(box, CHECK).evidence["ended"]
    assert one(box, CHECK).evidence["still_broken"]


def test_a_network_that_is_never_quiet_is_compared_within_ten_minutes(box, hub):
    web, data = hub.spokes
    unpropagate(box, hub, data)
    for minute in range(10):
        hub.owner.route(web.table, f"172.16.{minute}.0/24", TransitGatewayId=hub.gateway)
        box.skip(minutes=1)
    assert told(box) == [OPENED]


def test_a_short_gap_in_a_busy_network_is_no_loss(box, hub):
    web, _ = hub.spokes
    for minute in range(16):
        hub.owner.route(web.table, f"172.16.{minute}.0/24", TransitGatewayId=hub.gateway)
        if minute == 8:  # A round is forced in the middle of this gap.
            hub.owner.unroute(web.table, hub.ROUTED)
        if minute == 10:
            hub.owner.route(web.table, hub.ROUTED, TransitGatewayId=hub.gateway)
        box.skip(minutes=1)
    settle(box)
    assert told(box) == []


def test_it_stays_open_for_as_long_as_the_path_is_broken(box, hub):
    hub.owner.unroute(hub.spokes[0].table, hub.ROUTED)
    for days in (0.01, 10, 100):
        box.skip(days=days)
        assert told(box) == [OPENED] and one(box, CHECK).actors[0].principal.endswith("role/network")
    box.person("night-shift").route(hub.spokes[0].table, hub.ROUTED, TransitGatewayId=hub.gateway)
    settle(box)
    assert told(box) == [OPENED, RESOLVED] and "night-shift" in one(box, CHECK).evidence["ended"]


def test_a_route_that_is_older_than_history(world):
    hub = build(world)
    world.clock.sleep(100 * 86400)
    world.deploy().person("admin").unroute(hub.spokes[0].table, hub.ROUTED)
    settle(world)
    assert f"--transit-gateway-id {hub.gateway}" in one(world, CHECK).advice


def test_a_lost_event_is_made_up_for_by_the_sweep(box, hub):
    lose_events(box)
    unpropagate(box, hub, hub.spokes[0])
    box.skip(minutes=70)
    settle(box)
    assert one(box, CHECK).actors[0].principal.endswith("role/admin")


def test_a_break_from_before_the_deployment_is_in_the_digest(world):
    hub = build(world)
    world.clock.sleep(86400)
    world.person("admin").unroute(hub.spokes[0].table, hub.ROUTED)
    world.clock.sleep(20 * 86400)
    world.deploy().skip(hours=2)
    (digest,) = digests(world)
    assert one(world, CHECK).actors[0].principal.endswith("role/admin")
    assert told(world) == [] and digest["open"] == {"high": 1}


def test_building_a_network_before_the_deployment_is_no_finding(world):
    hub = Hub(world.person("network"))
    for segment in ("prod", "dev"):
        spoke = hub.spoke(segment, segment=segment)
        hub.owner.route(spoke.table, "0.0.0.0/0", GatewayId=hub.owner.internet_gateway(spoke.vpc))
    hub.inspection("prod", "dev")
    world.clock.sleep(86400)
    assert world.deploy().findings() == []


def test_one_apply_that_cuts_off_several_spokes_is_one_finding_and_one_mail(box, vpcmend):
    hub = build(box, None, None, None)
    settle(box)
    for spoke in hub.spokes[:2]:
        hub.owner.ec2.disassociate_transit_gateway_route_table(**hub.link(spoke))
    box.run(minutes=9)
    (finding,) = standing(box)
    assert (finding.severity, finding.evidence["networks"], len(box.mail.take())) == ("high", 3, 1)
    assert vpcmend("history", hub.table).out.count("DisassociateTransitGatewayRouteTable") == 2


def test_a_teardown_is_a_mail_and_pages_only_once_it_is_worse(world):
    world.cloud.client("secretsmanager").create_secret(Name="pager", SecretString="a" * 32)
    world.cloud.pagerduty.keys.add("a" * 32)
    paging = {"notify": {"routes": [{"min_severity": "high", "pagerduty": {"secret": "pager"}}]}}
    hub = Hub(world.deploy(paging).person("network", "terraform"))
    web, data = (hub.spoke(name, segment="prod") for name in ("web", "data"))
    settle(world)
    hub.owner.ec2.disable_transit_gateway_route_table_propagation(**hub.link(web))
    hub.owner.ec2.disassociate_transit_gateway_route_table(**hub.link(web))
    world.run(minutes=7)
    assert (told(world), world.cloud.pagerduty.events) == ([("open", "medium")], [])

    world.deploy(paging | {"checks": {CHECK: {"expect": [{"from": "web", "to": data.cidr}]}}})
    world.run(minutes=3)
    assert told(world) == [("open", "medium"), OPENED]
    assert [event["event_action"] for event in world.cloud.pagerduty.events] == ["trigger"]


def test_a_deleted_attachment_is_not_a_blackhole_finding_too(box, hub):
    box.person("admin").ec2.delete_transit_gateway_vpc_attachment(TransitGatewayAttachmentId=hub.spokes[0].attachment)
    box.run(minutes=15)
    box.skip(hours=2)
    assert [finding.check for finding in standing(box)] == [CHECK] and len(box.mail.take()) == 1


def test_one_that_carried_no_path_is_still_a_blackhole(box):
    hub = Hub(box.person("network"))
    alone = hub.spoke("alone")
    settle(box)
    hub.owner.ec2.delete_transit_gateway_vpc_attachment(TransitGatewayAttachmentId=alone.attachment)
    box.run(minutes=9)
    assert [finding.check for finding in standing(box)] == ["route-blackhole"]


def test_a_route_that_is_pointed_at_something_dead_is_one_finding(box, hub):
    web = hub.spokes[0]
    nat = hub.owner.nat_gateway(web.subnet)
    hub.owner.reroute(web.table, hub.ROUTED, NatGatewayId=nat)
    hub.owner.ec2.delete_nat_gateway(NatGatewayId=nat)
    box.run(minutes=10)
    assert [finding.check for finding in standing(box)] == [CHECK] and len(box.mail.take()) == 1


def test_a_spoke_whose_hub_is_not_watched_sees_its_table_go(box):
    hub = Hub(box.person("network", account=OTHER))
    spoke = hub.spoke("web", box.person("app"))
    box.skip(hours=1)
    settle(box)
    hub.owner.ec2.disassociate_transit_gateway_route_table(**hub.link(spoke))
    box.skip(hours=1)
    box.run(minutes=11)
    finding = one(box, CHECK)
    assert (finding.actors, finding.steps[0].account) == ((), OTHER)


def test_a_break_during_a_denial_is_shown_and_compared_once_it_can_be_read(world):
    hub = build(world.deploy({"scope": {"accounts": [OTHER]}}), None, OTHER)
    settle(world)
    denial = world.cloud.fail("ec2:DescribeRouteTables", "UnauthorizedOperation", account=OTHER)
    unpropagate(world, hub, hub.spokes[0])
    world.run(minutes=8)
    assert [finding.check for finding in standing(world)] == ["deployment-health"]
    denial.clear()
    world.run(minutes=7)
    assert [finding.check for finding in standing(world)] == [CHECK]


def test_one_unreadable_spoke_does_not_hide_the_outage_of_others(world):
    hub = build(world.deploy({"scope": {"accounts": [OTHER]}}), None, OTHER, None)
    settle(world)
    world.cloud.fail("ec2:DescribeRouteTables", "UnauthorizedOperation", account=OTHER)
    unpropagate(world, hub, hub.spokes[0])
    world.run(minutes=6)
    assert one(world, CHECK).evidence["networks"] == 2


def test_a_spoke_that_joins_by_the_gateways_defaults_is_compared_too(world):
    """Its attachment is made in its own account, and nothing is logged in the hub's."""
    hub = build(world.deploy({"scope": {"accounts": [OTHER]}}))
    settle(world)
    spoke = hub.spoke("late", world.person("app", account=OTHER))
    settle(world)
    spoke.owner.unroute(spoke.table, hub.ROUTED)
    settle(world)
    assert one(world, CHECK).evidence["networks"] == 3


def test_a_harmless_change_reads_only_what_it_changed(world):
    hub = build(world.deploy({"scope": {"accounts": [OTHER, THIRD]}}), OTHER, THIRD)
    settle(world)
    start = len(world.cloud.calls)
    hub.spokes[0].owner.route(hub.spokes[0].table, "172.16.0.0/12", TransitGatewayId=hub.gateway)
    settle(world)
    reads = {(call.account, call.action) for call in own_calls(world, since=start) if call.service == "ec2"}
    assert reads == {(OTHER, "DescribeRouteTables")}


def test_calls_on_security_groups_are_watched_only_for_a_rule_with_a_port(world):
    def is_watched(**traffic):
        world.deploy({"checks": {CHECK: {"expect": [{"from": "a", "to": "b", **traffic}]}}}, baseline=False)
        return "RevokeSecurityGroupIngress" in world.runtime.watch.calls

    assert not is_watched() and is_watched(protocol="tcp", port=5432)


def test_a_spoke_from_the_released_template(world, checkout):
    """It is denied whatever that template doesn't allow."""
    script = "from vpcmend import config; import vpcmend.blueprint.policies as p\n"
    script += "print(*p.read_statement(config.parse_config({}))['Action'])"
    released = subprocess.check_output([sys.executable, "-c", script], env=checkout("f525446").environment, text=True)
    config = {"scope": {"accounts": [OTHER], "regions": ["us-east-1", "eu-west-1"]}}
    needed = {action for kind in world.deploy(config).runtime.watch.reads for action in kind.READ}
    assert needed - {*released.split()} == NEWER_READS
    for action in NEWER_READS:
        world.cloud.fail(action, "UnauthorizedOperation", account=OTHER, role="vpcmend-spoke")

    person = world.person("network", account=OTHER)
    hub, peering = Hub(person), peer(person)
    web, _ = hub.spoke("web"), hub.spoke("data")
    world.run(minutes=1)
    assert not person.dns(peering, "requester")  # Its hosts can't be read.
    assert "Update the spoke's template" in one(world, "peering-dns", side="requester").advice
    person.ec2.delete_vpc_peering_connection(VpcPeeringConnectionId=peering)
    person.ec2.disable_transit_gateway_route_table_propagation(**hub.link(web))
    for _ in range(4):
        world.skip(hours=1)
    (finding,) = (f for f in world.findings() if f.status == "open")
    assert "out of date" in finding.title and "vpcmend spoke-template" in finding.advice
    assert told(world, "deployment-health") == [("open", "medium")]


@pytest.mark.parametrize(
    ("expect", "error"),
    [
        ({"to": "vpc-1"}, r"expect\[1\].from is required"),
        ({"from": "vpc-1", "to": "vpc-2", "port": 5432}, "port goes with the protocol"),
        ({"from": "vpc-1", "to": "vpc-2", "protocol": "tcp"}, "port goes with the protocol"),
        ({"from": "vpc-1", "to": "vpc-2", "protocol": "tcp", "port": 70000}, "from 1 to 65535"),
        ({"from": "vpc-1", "to": "10.0.0.0/33"}, "not an address or a range"),
    ],
)
def test_a_declared_path_that_wont_do(expect, error):
    with pytest.raises(ConfigError, match=error):
        parse_config({"checks": {CHECK: {"expect": [expect]}}})


@pytest.mark.parametrize(
    ("segment", "error"),
    [
        ({}, "give it tags or accounts"),
        ({"tags": {"Tier": 1}}, "segments.prod.tags.Tier must be text"),
        ({"tag": {}}, "is not known"),
    ],
)
def test_a_segment_that_wont_do(segment, error):
    with pytest.raises(ConfigError, match=error):
        parse_config({"segments": {"prod": segment}})


def test_the_catalogue_shows_declared_paths_as_they_were_written(vpcmend, tmp_path):
    (tmp_path / "vpcmend.toml").write_text('[[checks.path-lost.expect]]\nfrom = "vpc-1"\nto = "10.0.0.0/8"\n')
    assert 'from = "vpc-1"' in vpcmend("checks", CHECK).out


def test_replay_tells_an_attachment_that_was_left_from_one_that_was_torn_down(world, vpcmend, tmp_path):
    hub = Hub(world.person("network"))
    left, torn_down = hub.spoke("web"), hub.spoke("data", world.person("app", account=OTHER))
    for spoke in hub.spokes:
        hub.owner.ec2.disassociate_transit_gateway_route_table(**hub.link(spoke))
    torn_down.owner.ec2.delete_transit_gateway_vpc_attachment(TransitGatewayAttachmentId=torn_down.attachment)
    world.clock.sleep(600)
    hub.owner.tag(left.table, {"later": "yes"})
    (tmp_path / "trail.json").write_text(json.dumps({"Records": world.cloud.records}))
    (finding,) = json.loads(vpcmend("replay", "trail.json", "--format", "json").out)
    assert (finding["check"], finding["resource"], finding["severity"]) == (CHECK, left.attachment, "high")


@pytest.mark.skipif(not CASES.is_dir(), reason="the cases are not beside this checkout")
def test_replay_of_a_route_that_another_stack_deleted(vpcmend):
    outcome = vpcmend("replay", CASES / "route-deleted-by-other-stack" / "trail.json", "--format", "json")
    (finding,) = json.loads(outcome.out)
    assert (outcome.status, finding["check"], finding["status"]) == (1, CHECK, "open")
    assert "role/vpc-stack" in finding["detail"] and "role/peering-stack" in finding["detail"]


def test_one_move_that_cuts_and_opens_paths_is_one_mail_and_one_page(world):
    world.cloud.client("secretsmanager").create_secret(Name="pager", SecretString="a" * 32)
    world.cloud.pagerduty.keys.add("a" * 32)
    hub = Hub(world.person("network", "terraform"))
    _, data, _ = (hub.spoke(name, segment=name.partition("-")[0]) for name in ("prod-web", "prod-data", "dev-ci"))
    world.run(minutes=10)
    paging = {"routes": [{"min_severity": "high", "pagerduty": {"secret": "pager"}}]}
    world.deploy({"notify": paging, "checks": {"path-opened": {"forbid": [{"from": "dev-ci", "to": "prod-data"}]}}})
    world.mail.take()
    hub.move(data, "dev")
    world.run(minutes=9)
    (mail,) = world.mail.take()
    assert {finding.check for finding in standing(world)} == {CHECK, "path-opened"}
    assert "2 findings" in mail.subject and "can no longer reach" in mail.subject
    first, second = ({step.command for step in finding.steps if step.option == 1} for finding in standing(world))
    assert first == second and "vpc-" not in mail.subject
    assert f"THE FIRST OF THEM\n{mail.subject.partition('2 findings: ')[2]}\n" in mail.body
    assert 'the attachment "prod-data"' in mail.body and len(world.cloud.pagerduty.events) == 1


def test_a_new_spoke_in_the_wrong_table_has_its_author_and_no_other_change(world):
    hub = Hub(world.person("network", "terraform"))
    for name in ("prod", "dev"):
        hub.spoke(name, segment=name, tags={"Environment": name})
    segments = {name: {"tags": {"Environment": name}} for name in ("prod", "dev")}
    world.deploy({"segments": segments, "checks": {"path-opened": {"forbid": [{"from": "dev", "to": "prod"}]}}})
    hub.spoke("dev-new", segment="prod", tags={"Environment": "dev"})
    world.run(minutes=8)
    (finding,) = standing(world)
    assert "All its traffic stops until you associate it with another table" in finding.advice
    assert all(change["event_id"] and "subnet-" not in change["resource"] for change in finding.evidence["changes"])
