import pytest

from tests.helpers import OTHER, fixes, found, later, lose_events, one, peer, request, state, told, vpcs_of

CHECK = "peering-dns"
MODIFY = "modify_vpc_peering_connection_options"
ON = {"AllowDnsResolutionFromRemoteVpc": True}


def both(requester, peering, accepter=None):
    return requester.dns(peering, "requester"), (accepter or requester).dns(peering, "accepter")


@pytest.mark.parametrize("record_reaches_requester", [True, False])
@pytest.mark.parametrize(
    ("far", "scope"),
    [
        ({}, {}),
        ({"region": "eu-west-1"}, {}),
        ({"region": "eu-west-1"}, {"regions": ["eu-west-1"]}),
        ({"account": OTHER}, {"accounts": [OTHER]}),
        ({"account": OTHER, "region": "eu-west-1"}, {"accounts": [OTHER]}),
        ({"account": OTHER, "region": "eu-west-1"}, {"accounts": [OTHER], "regions": ["eu-west-1"]}),
    ],
)
def test_both_managed_sides_within_ten_seconds(world, far, scope, record_reaches_requester):
    world.cloud.switches.requester_gets_accept_record = record_reaches_requester
    requester, accepter = world.deploy({"scope": scope}).person("network"), world.person("data", **far)
    peering = request(requester, accepter)
    world.run(seconds=9)
    accepter.accept(peering)
    world.run(seconds=10)
    assert both(requester, peering, accepter) == (True, True)
    assert sorted((f.evidence["side"], f.status) for f in found(world, CHECK)) == [
        ("accepter", "fixed"),
        ("requester", "fixed"),
    ]
    assert told(world) == [("fixed", "low")] * 2
    made = {(call.account, call.region, *call.params.keys() - {"VpcPeeringConnectionId"}) for call in fixes(world)}
    assert made == {
        (requester.account, requester.region, "RequesterPeeringConnectionOptions"),
        (accepter.account, accepter.region, "AccepterPeeringConnectionOptions"),
    }
    assert [value for call in fixes(world) for value in call.params.values() if isinstance(value, dict)] == [ON, ON]


@pytest.mark.parametrize("visible", [True, False])
@pytest.mark.parametrize("ours", ["requester", "accepter"])
def test_an_unmanaged_side_is_info_and_our_message_has_its_command(box, ours, visible):
    box.cloud.switches.far_side_options_visible = visible
    us, them = box.person(), box.person(account=OTHER)
    theirs = "accepter" if ours == "requester" else "requester"
    peering = peer(us, them) if ours == "requester" else peer(them, us)
    box.run(seconds=10)
    assert (us.dns(peering, ours), them.dns(peering, theirs)) == (True, False)
    assert state(box, CHECK, side=theirs) == ("info", "open")
    (mail,) = box.mail.take()
    assert f"--{theirs}-peering-connection-options AllowDnsResolutionFromRemoteVpc=true" in mail.body
    for advice in (mail.body, one(box, CHECK, side=theirs).advice):  # Nobody has checked that side's hosts.
        assert "first see that the routes and security groups" in advice


def test_accepted_six_days_later_with_no_accept_record(box):
    box.cloud.unlogged = lambda record: record["eventName"] == "AcceptVpcPeeringConnection"
    us, them = box.person(), box.person(account=OTHER)
    peering = request(us, them)
    box.skip(days=6)
    them.accept(peering)
    box.run(minutes=5)
    assert us.dns(peering, "requester")


def test_with_no_record_at_all_the_sweep_finds_it(box):
    box.cloud.unlogged = lambda record: True
    peering = peer(box.person())
    box.skip(hours=1)
    box.run(seconds=5)
    assert both(box.person(), peering) == (True, True)


def test_pending_before_the_deploy_and_accepted_after(world):
    peering = request(world.person())
    later(world, days=2)
    world.deploy().person().accept(peering)
    world.run(seconds=10)
    assert both(world.person(), peering) == (True, True)


@pytest.mark.parametrize("age", [{"minutes": 1}, {"minutes": 10}, {"days": 100}])
def test_active_before_the_deploy_is_left_alone_until_asked_by_tag(world, age):
    peering = peer(world.person())
    later(world, **age)
    world.deploy().skip(hours=2)
    assert fixes(world) == []
    assert state(world, CHECK, side="requester") == ("info", "open")
    world.person().tag(peering, {"vpcmend:dns": "on"})
    world.drain()
    assert both(world.person(), peering) == (True, True)


@pytest.mark.parametrize("wrapped", [True, False])
@pytest.mark.parametrize("lost", [True, False])
def test_turned_off_by_hand_it_stays_off(box, wrapped, lost):
    box.cloud.switches.options_logged_wrapped = wrapped
    person = box.person()
    peering = peer(person)
    box.run(seconds=10)
    if lost:
        lose_events(box)
    person.set_dns(peering, "requester", False)
    person.tag(peering, {"vpcmend:dns": "on"})
    box.backfill({"fix": True})
    box.skip(hours=2)
    box.skip(hours=1)
    assert both(person, peering) == (False, True)
    assert one(box, CHECK, side="requester").evidence["fix"]["state"] == "undone"


@pytest.mark.parametrize("wrapped", [True, False])
def test_set_to_false_before_the_fix_ends_the_matter(box, wrapped):
    box.cloud.switches.options_logged_wrapped = wrapped
    person = box.person()
    peering = peer(person)
    later(box, seconds=3)
    person.set_dns(peering, "accepter", False)
    box.skip(hours=1)
    assert both(person, peering) == (True, False)


def test_the_off_tag_reverts_nothing(box):
    peering = peer(box.person())
    box.run(seconds=10)
    box.person().tag(peering, {"vpcmend:dns": "off"})
    box.skip(hours=1)
    assert both(box.person(), peering) == (True, True)


def test_each_sides_own_tag_governs_that_side(world):
    us, them = world.deploy({"scope": {"accounts": [OTHER]}}).person(), world.person(account=OTHER)
    peering = peer(us, them, {"vpcmend:dns": "off"})
    world.run(seconds=10)
    assert both(us, peering, them) == (False, True)


def test_an_untrusted_peer_is_never_fixed(world):
    world.deploy({"trusted_accounts": []})
    peer(world.person(), world.person(account=OTHER), {"vpcmend:dns": "on"})
    world.run(seconds=10)
    world.backfill({"fix": True})
    world.finish_runs()
    assert fixes(world) == []


def test_require_routes_waits_for_both_sides(world):
    person = world.deploy({"checks": {CHECK: {"require_routes": True}}}).person()
    peering = peer(person)
    world.run(seconds=10)
    for vpc, destination in zip(vpcs_of(person, peering), ("10.2.0.0/16", "10.1.0.0/16"), strict=True):
        assert fixes(world) == []
        person.route(person.route_table(vpc), destination, VpcPeeringConnectionId=peering)
        world.drain()
    assert both(person, peering) == (True, True)


@pytest.mark.parametrize("attribute", ["DnsHostnames", "DnsSupport"])
def test_a_vpc_attribute_that_is_off_is_reported_and_fixed_once_on(box, attribute):
    person = box.person()
    vpc = person.vpc("10.1.0.0/16")
    person.ec2.modify_vpc_attribute(VpcId=vpc, **{f"Enable{attribute}": {"Value": False}})
    peering = person.request_peering(vpc, person.vpc("10.2.0.0/16"))
    person.accept(peering)
    box.run(seconds=10)
    finding = one(box, CHECK, side="requester")
    assert finding.severity == "low"
    assert f"enable{attribute} is off on {vpc}" in finding.detail
    assert fixes(box) == []
    person.ec2.modify_vpc_attribute(VpcId=vpc, **{f"Enable{attribute}": {"Value": True}})
    box.skip(minutes=3)
    assert both(person, peering) == (True, True)


def test_on_notify_it_reports_and_resolves_when_someone_sets_it(world):
    peering = peer(world.deploy({"checks": {CHECK: {"mode": "notify"}}}).person(), world.person(account=OTHER))
    world.run(seconds=10)
    world.person().set_dns(peering, "requester", True)
    assert told(world, CHECK) == [("open", "low"), ("resolved", "low")]
    assert "still_broken" not in one(world, CHECK, side="requester").evidence
    assert fixes(world) == []


@pytest.mark.parametrize("by_tag", [True, False])
def test_a_finding_that_ends_with_the_option_off_is_not_called_resolved(world, by_tag):
    peering = peer(world.deploy({"checks": {CHECK: {"mode": "notify"}}}).person(), world.person(account=OTHER))
    world.skip(minutes=10)
    world.mail.take()
    if by_tag:
        world.person().tag(peering, {"vpcmend:dns": "off"})
    else:
        world.person().set_dns(peering, "requester", False)
    world.skip(minutes=10)
    (mail,) = world.mail.take()
    assert "Ended, not repaired" in mail.subject


@pytest.mark.parametrize("wrapped", [True, False])
@pytest.mark.parametrize(
    ("far", "active", "options", "cause"),
    [
        ({}, False, {"RequesterPeeringConnectionOptions": ON}, "too early"),
        ({"account": OTHER}, True, {"AccepterPeeringConnectionOptions": ON}, "wrong account"),
        ({"region": "eu-west-1"}, True, {"AccepterPeeringConnectionOptions": ON}, "wrong Region"),
        (
            {"region": "eu-west-1"},
            True,
            {"RequesterPeeringConnectionOptions": ON | {"AllowEgressFromLocalVpcToRemoteClassicLink": False}},
            "ClassicLink",
        ),
    ],
)
def test_a_failed_attempt_gets_its_real_cause(world, far, active, options, cause, wrapped):
    world.cloud.switches.options_logged_wrapped = wrapped
    us = world.deploy({"checks": {CHECK: {"mode": "notify"}}}).person()
    peering = (peer if active else request)(us, world.person(**far))
    world.skip(seconds=5)
    us.refused(MODIFY, VpcPeeringConnectionId=peering, **options)
    world.skip(minutes=9)
    assert [f for f in found(world, CHECK) if "attempted_side" in f.evidence] == []
    world.skip(minutes=1)
    (finding,) = (f for f in found(world, CHECK) if "attempted_side" in f.evidence)
    assert finding.severity == "low"
    assert cause in finding.detail


@pytest.mark.parametrize("value", [True, False])
def test_a_failed_call_is_no_opt_out_and_is_silent_once_the_option_is_set(box, value):
    person = box.person()
    peering = request(person)
    options = {"AllowDnsResolutionFromRemoteVpc": value}
    person.refused(MODIFY, VpcPeeringConnectionId=peering, RequesterPeeringConnectionOptions=options)
    box.skip(minutes=1)
    person.accept(peering)
    box.run(seconds=10)
    box.skip(minutes=20)
    assert told(box, CHECK) == [("fixed", "low")] * 2


def test_our_side_resolves_while_the_far_side_cannot_be_read(world):
    world.deploy({"checks": {CHECK: {"mode": "notify"}}})
    world.cloud.fail("ec2:Describe*", "UnauthorizedOperation", region="eu-west-1", role="vpcmend-us-east-1-queue")
    peering = peer(world.person(), world.person(region="eu-west-1"))
    world.run(seconds=5)
    world.person().set_dns(peering, "requester", True)
    assert told(world, CHECK) == [("open", "low"), ("resolved", "low")]
