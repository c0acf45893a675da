"""The advice about peerings, carried out with the AWS CLI."""

import pytest
from botocore.exceptions import ClientError

from tests.checks import test_peering_dns_hosts as hosts
from tests.cures.desk import cures
from tests.helpers import OTHER, found, one, peer, request, vpcs_of

NO_ROUTE_CHECK = {"peering-routes": {"mode": "off"}}  # It has the next thing to say about any new peering.
ACCEPTED_ONLY = {"checks": NO_ROUTE_CHECK | {"peering-dns": {"mode": "off"}}}
DELETES = ["DeleteVpcPeeringConnection"]


def deploy(world, config=None, **dns):
    world.deploy({"checks": NO_ROUTE_CHECK | {"peering-dns": dns}} | (config or {}))
    return world.person("network", "cli")


def states(person):
    return sorted(p["Status"]["Code"] for p in person.ec2.describe_vpc_peering_connections()["VpcPeeringConnections"])


def route_both_ways(person, peering):
    for vpc, far in zip(vpcs_of(person, peering), ("10.2.0.0/16", "10.1.0.0/16"), strict=True):
        person.route(person.route_table(vpc), far, VpcPeeringConnectionId=peering)


@cures("peering-acceptance: must accept it")
def test_a_request_to_another_account(world, cure):
    request(person := deploy(world, ACCEPTED_ONLY), world.person(account=OTHER, region="eu-west-1"))
    world.skip(hours=1)
    cure.follow()
    assert states(person) == ["active"]


@cures("peering-acceptance: is about to expire")
def test_a_request_that_is_about_to_expire(world, cure):
    request(person := deploy(world, ACCEPTED_ONLY))
    world.skip(days=6)
    cure.follow()
    assert states(person) == ["active"]


@cures("peering-acceptance: Verify the requester")
def test_rejecting_a_stranger_ends_the_matter(world, cure):
    request(world.person(account=OTHER), deploy(world))
    world.skip(hours=1)
    world.skip(hours=1)
    (ended,) = cure.follow(removes=["RejectVpcPeeringConnection"])
    assert "rejected by" in ended.evidence["ended"]


@cures("peering-acceptance: which is not trusted")
@pytest.mark.parametrize("accepted", [True, False])
def test_an_untrusted_peer(world, cure, accepted):
    person = deploy(world, ACCEPTED_ONLY | {"trusted_accounts": []})
    (peer if accepted else request)(world.person(account=OTHER), person)
    world.skip(hours=1)
    cure.follow(
        found(world, "peering-acceptance", peer_account=OTHER),
        removes=DELETES if accepted else ["RejectVpcPeeringConnection"],
    )


@cures("peering-acceptance: so no traffic flows", options=2)
def test_an_expired_request(world, cure):
    request(person := deploy(world, ACCEPTED_ONLY), world.person(account=OTHER, region="eu-west-1"))
    world.skip(days=7, minutes=1)
    cure.follow()
    assert ("active" in states(person)) == (cure.option == 1)


@cures("peering-acceptance: its peer is in another Region", options=2)
def test_a_request_that_left_the_peers_region_out(world, cure):
    person = deploy(world, ACCEPTED_ONLY | {"scope": {"regions": ["us-east-1", "eu-west-1"]}})
    person.request_peering(person.vpc("10.1.0.0/16"), world.person(region="eu-west-1").vpc("10.2.0.0/16"))
    world.run(minutes=1)
    cure.follow()
    assert ("active" in states(person)) == (cure.option == 1)


def reversed_request(world, person):
    ours, theirs = vpcs_of(person, first := peer(person))
    world.run(seconds=5)
    second = person.request_peering(theirs, ours)
    world.run(seconds=5)
    return first, second


@cures("peering-acceptance: already joins those VPCs")
def test_a_request_in_the_other_direction(world, cure):
    first, _ = reversed_request(world, person := deploy(world))
    world.skip(hours=1)
    assert one(world, "peering-acceptance").evidence["joined_by"] == first
    cure.follow(removes=DELETES)
    assert "active" in states(person)


@cures("blocked-call: already joins those VPCs")
def test_an_accept_in_the_other_direction(world, cure):
    first, second = reversed_request(world, person := deploy(world))
    person.refused("accept_vpc_peering_connection", VpcPeeringConnectionId=second)
    world.skip(hours=1)
    assert one(world, "blocked-call").evidence["in_the_way"] == [first]
    assert found(world, "peering-acceptance") == []  # Only the cause is published.
    cure.follow(removes=DELETES)
    assert "active" in states(person)


def settle_dns(world, cure, peering, wanted=None, **more):
    cure.follow(**more)
    on = cure.option < cure.options if wanted is None else wanted
    assert [world.person().dns(peering, side) for side in ("requester", "accepter")] == [on, on]


@cures("peering-dns: Option 1. Turn it on", options=2)
def test_dns_on_notify(world, cure):
    peering = peer(deploy(world, mode="notify"))
    world.run(seconds=5)
    assert "vpcmend:dns=on" not in one(world, "peering-dns", side="requester").advice
    settle_dns(world, cure, peering)


@cures("peering-dns: Option 1. Turn it on", options=2)
def test_dns_that_a_tag_asks_for_on_notify(world, cure):
    peering = peer(deploy(world, mode="notify"), tags={"vpcmend:dns": "on"})
    world.run(seconds=5)
    settle_dns(world, cure, peering)


@cures("peering-dns: Both VPCs need DNS hostnames", options=2)
def test_dns_on_an_old_peering(world, cure):
    peering = peer(world.person())
    world.clock.sleep(3600)
    deploy(world)
    settle_dns(world, cure, peering)


@cures("peering-dns: which vpcmend never does itself", options=2)
@pytest.mark.parametrize("mode", ["fix", "notify"])
def test_dns_where_a_vpc_has_no_host_names(world, cure, mode):
    person = deploy(world, mode=mode)
    person.accept(
        peering := person.request_peering(person.vpc("10.1.0.0/16"), person.vpc("10.2.0.0/16", hostnames=False))
    )
    world.run(seconds=5)
    settle_dns(world, cure, peering)


@cures("peering-dns: require_routes is set", options=2)
def test_dns_that_awaits_routes(world, cure):
    peering = peer(person := deploy(world, require_routes=True))
    world.run(seconds=5)
    settle_dns(
        world,
        cure,
        peering,
        by_hand={"Route each VPC's whole range": lambda: route_both_ways(person, peering)},
    )


@cures("peering-dns: require_routes is set", options=2)
def test_dns_on_an_old_peering_without_routes(world, cure):
    peering = peer(world.person())
    world.clock.sleep(3600)
    person = deploy(world, require_routes=True)
    settle_dns(world, cure, peering, by_hand={"Route each VPC's whole range": lambda: route_both_ways(person, peering)})


@cures("peering-dns: the peer could be connecting to", options=2)
@pytest.mark.parametrize("mode", ["fix", "notify"])
def test_dns_where_a_host_is_exposed(world, cure, vpcmend, mode):
    scene = hosts.peer(hosts.scene(deploy(world, mode=mode), source="its NAT gateway"))
    world.run(seconds=5)
    cure.follow(found(world, "peering-dns", side="accepter"))
    assert hosts.is_on(scene) == (cure.option == 1)
    path = vpcmend("path", scene.web_subnet, scene.host, "--protocol", "tcp", "--port", "443")
    assert (path.status == 0) == (cure.option == 1)


@cures("peering-dns: would be blocked over the peering", options=3)
def test_dns_that_a_network_acl_holds_up(world, cure):
    scene = hosts.peer(hosts.scene(person := deploy(world, allow_exposed_hosts=True)))
    (acl,) = person.ec2.describe_network_acls(Filters=[{"Name": "vpc-id", "Values": [scene.api]}])["NetworkAcls"]
    person.ec2.create_network_acl_entry(
        NetworkAclId=acl["NetworkAclId"],
        RuleNumber=50,
        Protocol="-1",
        RuleAction="deny",
        Egress=False,
        CidrBlock=hosts.WEB,
    )
    world.run(seconds=5)
    cure.follow(found(world, "peering-dns", side="accepter"))
    assert hosts.is_on(scene) == (cure.option < 3)


@cures("peering-dns: can't be read, which takes", options=3)
def test_dns_where_the_hosts_cannot_be_read(world, cure):
    denial = world.cloud.fail("ec2:DescribeNetworkInterfaces", "UnauthorizedOperation")
    peering = peer(deploy(world))
    world.run(seconds=5)
    settle_dns(world, cure, peering, by_hand={"Allow ec2:DescribeNetworkInterfaces": denial.clear})


@cures("peering-dns: to the wrong network", options=3)
@pytest.mark.parametrize("destination", ["10.9.0.0/16", "10.8.0.0/13"])
def test_dns_where_the_peer_routes_that_range_elsewhere(world, cure, destination):
    person = deploy(world)
    hub, first, second = (person.vpc(cidr) for cidr in ("10.0.0.0/16", "10.9.0.0/16", "10.9.0.0/16"))
    person.accept(routed := person.request_peering(first, hub))
    world.run(seconds=5)
    person.route(table := person.route_table(hub), destination, VpcPeeringConnectionId=routed)
    person.accept(peering := person.request_peering(second, hub))
    world.run(seconds=5)
    cure.follow()
    assert person.dns(peering, "requester") == (cure.option < 3)
    (routed_table,) = person.ec2.describe_route_tables(RouteTableIds=[table])["RouteTables"]
    targets = {route["DestinationCidrBlock"]: route.get("VpcPeeringConnectionId") for route in routed_table["Routes"]}
    # A wider route serves other ranges too, so it stays.
    assert targets[destination] == (peering if cure.option == 1 and destination == "10.9.0.0/16" else routed)
    assert (targets.get("10.9.0.0/16") == peering) == (cure.option == 1)


@cures("peering-dns: not in trusted_accounts", "peering-dns: vpcmend doesn't manage")
def test_dns_with_an_untrusted_account(world, cure):
    peering = peer(person := deploy(world, {"trusted_accounts": []}), theirs := world.person(account=OTHER))
    world.run(seconds=10)
    cure.follow()
    assert (person.dns(peering, "requester"), theirs.dns(peering, "accepter")) == (False, True)


@cures("peering-dns: An attempt to turn on")
def test_dns_that_was_set_too_early(world, cure):
    peering = request(person := deploy(world, mode="notify"))
    options = {"RequesterPeeringConnectionOptions": {"AllowDnsResolutionFromRemoteVpc": True}}
    person.refused("modify_vpc_peering_connection_options", VpcPeeringConnectionId=peering, **options)
    person.accept(peering)
    world.skip(minutes=10)
    cure.follow(found(world, "peering-dns", attempted_side="requester"))
    assert person.dns(peering, "requester")


@cures("ownership-takeover: Nothing was created or taken over")
def test_a_peering_that_is_requested_again_with_other_tags(world, cure):
    owner = deploy(world, ACCEPTED_ONLY)
    peering = peer(owner, tags={"Team": "network"})
    world.run(minutes=5)
    with pytest.raises(ClientError, match="A matching peering exists with different tags"):
        world.person("payments", "cli").request_peering(*vpcs_of(owner, peering), tags={"Team": "payments"})
    world.run(minutes=3)
    finding = one(world, "ownership-takeover")
    assert (finding.severity, finding.resource, finding.evidence["differing_tags"]) == ("low", peering, ["Team"])
    assert finding.evidence["owner"].endswith("role/network")
    cure.follow()
    assert states(owner) == ["active"]
