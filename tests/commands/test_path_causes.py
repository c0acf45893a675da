"""Who broke a path, as `path`, `changes`, `history` and `scan --history-days` tell it."""

import json

import pytest

from tests.cures.desk import Desk
from vpcmend.model.advice import Step
from vpcmend.model.codec import decode
from vpcmend_sandbox.hub import Hub


@pytest.fixture
def hub(world):
    hub = Hub(world.person("network", "terraform"))
    hub.spoke("web"), hub.spoke("data")
    return hub


@pytest.fixture
def kim(world):
    return world.person("admin", session="kim")


@pytest.fixture
def ask(vpcmend):
    return lambda *arguments: json.loads(vpcmend(*arguments, "--format", "json").out)


def association_of(person, subnet):
    tables = person.ec2.describe_route_tables()["RouteTables"]
    associations = (association for table in tables for association in table["Associations"])
    return next(one["RouteTableAssociationId"] for one in associations if one.get("SubnetId") == subnet)


def main_association(person, vpc):
    filters = [{"Name": "vpc-id", "Values": [vpc]}]
    tables = person.ec2.describe_route_tables(Filters=filters)["RouteTables"]
    return next(one["RouteTableAssociationId"] for table in tables for one in table["Associations"] if one["Main"])


# Each incident prepares the network, and returns the function that breaks the path from web to data.


def subnet_moved(hub, kim):
    web = hub.spokes[0]
    spare = hub.owner.route_table(web.vpc)
    return lambda: kim.ec2.replace_route_table_association(
        AssociationId=association_of(kim, web.subnet), RouteTableId=spare
    )


def subnet_disassociated(hub, kim):
    return lambda: kim.ec2.disassociate_route_table(AssociationId=association_of(kim, hub.spokes[0].subnet))


def main_table_replaced(hub, kim):
    web, ec2 = hub.spokes[0], hub.owner.ec2
    ec2.disassociate_route_table(AssociationId=association_of(kim, web.subnet))
    ec2.replace_route_table_association(AssociationId=main_association(kim, web.vpc), RouteTableId=web.table)
    spare = hub.owner.route_table(web.vpc)
    return lambda: kim.ec2.replace_route_table_association(
        AssociationId=main_association(kim, web.vpc), RouteTableId=spare
    )


def out_of_both_tables(hub, kim):
    def take_out():
        kim.ec2.disassociate_transit_gateway_route_table(**hub.link(hub.spokes[1]))
        kim.ec2.disable_transit_gateway_route_table_propagation(**hub.link(hub.spokes[1]))

    return take_out


def attachment_leaves_the_zone(hub, kim):
    web = hub.spokes[0]
    other = hub.owner.subnet(web.vpc, "10.1.2.0/24", zone="b")
    return lambda: kim.ec2.modify_transit_gateway_vpc_attachment(
        TransitGatewayAttachmentId=web.attachment, AddSubnetIds=[other], RemoveSubnetIds=[web.subnet]
    )


def range_leaves_a_prefix_list(hub, kim):
    web, data = hub.spokes
    entries = [{"Cidr": data.cidr}, {"Cidr": "10.9.0.0/16"}]
    listed = hub.owner.ec2.create_managed_prefix_list(
        PrefixListName="peers", MaxEntries=5, AddressFamily="IPv4", Entries=entries
    )["PrefixList"]["PrefixListId"]
    hub.owner.unroute(web.table, hub.ROUTED)
    hub.owner.ec2.create_route(RouteTableId=web.table, DestinationPrefixListId=listed, TransitGatewayId=hub.gateway)
    return lambda: kim.ec2.modify_managed_prefix_list(PrefixListId=listed, CurrentVersion=1, RemoveEntries=entries[:1])


IN_RECORDS = {
    subnet_moved: ["replace-route-table-association"],
    subnet_disassociated: ["associate-route-table"],
    main_table_replaced: ["replace-route-table-association"],
    out_of_both_tables: ["enable-transit-gateway-route-table-propagation", "associate-transit-gateway-route-table"],
}
ONLY_BY_COMPARISON = {
    attachment_leaves_the_zone: ["modify-transit-gateway-vpc-attachment"] * 2,
    range_leaves_a_prefix_list: ["describe-managed-prefix-lists", "modify-managed-prefix-list"],
}


def authors(cause):
    return {(change["session"], change["certain"]) for change in cause["changes"]}


def assert_commands(cause, expected):
    commands = [step["command"] for step in cause["steps"] if step.get("command")]
    assert len(commands) == len(expected)
    assert all(f" {name} " in command for name, command in zip(expected, commands, strict=True))
    # AWS refuses to modify an attachment while its last change is still being made.
    modifications = [command for command in commands if "modify-transit-gateway-vpc-attachment" in command]
    assert all(command.startswith("for try in") for command in modifications[1:])


@pytest.mark.parametrize("incident", [*IN_RECORDS, *ONLY_BY_COMPARISON])
def test_a_deployment_shows_the_cause_before_and_after_it_compares(world, hub, kim, ask, vpcmend, tmp_path, incident):
    cut = incident(hub, kim)
    world.clock.sleep(100 * 86400)  # No record shows how it was built.
    world.deploy()
    cut()
    question = ("path", hub.spokes[0].subnet, "data")
    for minutes in (1, 10):
        world.skip(minutes=minutes)
        cause = ask(*question)["cause"]
        assert authors(cause) == {("kim", True)}
        assert_commands(cause, (IN_RECORDS | ONLY_BY_COMPARISON)[incident])
    Desk(world, vpcmend, tmp_path).follow([[decode(Step, step) for step in cause["steps"]]])
    assert ask(*question)["verdict"] == "reachable"


@pytest.mark.parametrize("incident", IN_RECORDS)
def test_history_shows_the_cause_to_every_command(world, hub, kim, ask, incident):
    web, data = hub.spokes
    cut = incident(hub, kim)
    world.clock.sleep(7200)
    cut()
    world.clock.sleep(600)
    cause = ask("path", "web", "data", "--history-days", 1)["cause"]
    assert authors(cause) == {("kim", True)}
    assert_commands(cause, IN_RECORDS[incident])

    (finding,) = (finding for finding in ask("scan", "--history-days", 1) if finding["check"] == "path-lost")
    assert finding["evidence"]["reason"] == "lost" and "role/admin" in json.dumps(finding["actors"])
    (broke,) = (change["broke"] for change in ask("changes", "--since", "1h", "--vpc", web.vpc) if change["broke"])
    assert {(pair["from"], pair["to"]) for pair in broke} == {(web.vpc, data.vpc), (data.vpc, web.vpc)}


@pytest.mark.parametrize("incident", [*ONLY_BY_COMPARISON, subnet_moved])
def test_a_call_whose_record_shows_no_old_value_is_only_a_suspect(world, hub, kim, ask, vpcmend, incident):
    cut = incident(hub, kim)
    world.clock.sleep(100 * 86400)
    cut()
    world.clock.sleep(600)
    assert authors(ask("path", hub.spokes[0].subnet, "data", "--history-days", 1)["cause"]) == {("kim", False)}
    outcome = vpcmend("changes", "--format", "json")
    (change,) = json.loads(outcome.out)
    assert not change["judged"] and change["call"] in outcome.err and not change["what"].startswith(change["resource"])


def test_the_baseline_names_who_took_a_subnet_out_of_its_table(world, hub, kim):
    world.clock.sleep(7200)
    subnet_disassociated(hub, kim)()
    world.clock.sleep(7200)
    world.deploy()
    (finding,) = (finding for finding in world.findings() if finding.check == "path-lost")
    assert (finding.resource, [actor.session for actor in finding.actors]) == (hub.spokes[0].subnet, ["kim"])


def test_what_is_made_after_a_break_has_lost_nothing(world, hub, kim, ask):
    web, data = hub.spokes
    owner, ec2 = hub.owner, hub.owner.ec2
    main_table_replaced(hub, kim)
    tools = hub.spoke("tools")
    owner.reroute(tools.table, hub.ROUTED, GatewayId=owner.internet_gateway(tools.vpc))
    world.clock.sleep(3 * 86400)
    ec2.disable_transit_gateway_route_table_propagation(**hub.link(data))
    world.clock.sleep(3600)
    isolated = owner.subnet(web.vpc, "10.1.2.0/24")  # For a moment it uses the main table, which has the route.
    owner.route_table(web.vpc, isolated)
    owner.subnet(web.vpc, "10.1.3.0/24")
    owner.reroute(tools.table, hub.ROUTED, TransitGatewayId=hub.gateway)
    hub.spoke("late")
    world.clock.sleep(600)
    (finding,) = (finding for finding in ask("scan", "--history-days", 1) if finding["check"] == "path-lost")
    assert finding["evidence"]["pairs"] == 2
    assert {trip["from"].rpartition("/")[2] for trip in finding["evidence"]["trips"]} == {web.subnet, data.subnet}
    for source in (isolated, "10.1.3.0/24", "late", "tools"):
        assert ask("path", source, "data", "--history-days", 1)["cause"]["changes"] == []


def test_two_breaks_on_one_path_are_both_put_back(world, hub, kim, ask):
    web, data = hub.spokes
    world.clock.sleep(3600)
    kim.ec2.disable_transit_gateway_route_table_propagation(**hub.link(data))
    world.clock.sleep(3600)
    kim.unroute(web.table, hub.ROUTED)
    world.clock.sleep(600)
    cause = ask("path", "web", "data", "--history-days", 1)["cause"]
    assert [change["call"][:7] for change in cause["changes"]] == ["Disable", "DeleteR"]
    assert_commands(cause, ["create-route", "enable-transit-gateway-route-table-propagation"])


def test_an_attachment_whose_table_has_been_deleted_is_offered_another(world, hub, kim, ask):
    for spoke in hub.spokes:
        hub.move(spoke, "prod")
    world.clock.sleep(3600)
    for spoke in hub.spokes:
        kim.ec2.disassociate_transit_gateway_route_table(**hub.link(spoke))
    kim.ec2.delete_transit_gateway_route_table(TransitGatewayRouteTableId=hub.segment("prod"))
    world.clock.sleep(600)
    cause = ask("path", "web", "data", "--history-days", 1)["cause"]
    commands = " ".join(step.get("command") or "" for step in cause["steps"])
    assert authors(cause) == {("kim", True)} and hub.table in commands and hub.segment("prod") not in commands


@pytest.mark.parametrize("is_deployed", [True, False])
def test_a_deleted_nat_gateway_has_an_author(world, hub, kim, ask, is_deployed):
    web, owner = hub.spokes[0], hub.owner
    public = owner.subnet(web.vpc, "10.1.100.0/24")
    owner.route(owner.route_table(web.vpc, public), "0.0.0.0/0", GatewayId=owner.internet_gateway(web.vpc))
    nat, _ = owner.public_nat_gateway(public)
    owner.route(web.table, "0.0.0.0/0", NatGatewayId=nat)
    world.clock.sleep(3600)
    if is_deployed:
        world.deploy()
    kim.ec2.delete_nat_gateway(NatGatewayId=nat)
    world.skip(minutes=11) if is_deployed else world.clock.sleep(600)
    cause = ask("path", web.subnet, "internet", "--history-days", int(not is_deployed))["cause"]
    assert [change["call"] for change in cause["changes"]] == ["DeleteNatGateway"]


def test_a_filter_that_denies_the_traffic_has_an_author(world, hub, kim, ask, vpcmend):
    web, data = hub.spokes
    group = hub.owner.security_group(data.vpc, web.cidr)
    hub.owner.instance(data.subnet, "10.2.1.10", group)
    (acl,) = kim.ec2.describe_network_acls(Filters=[{"Name": "vpc-id", "Values": [web.vpc]}])["NetworkAcls"]
    world.clock.sleep(3600)
    world.deploy()
    rule = {"NetworkAclId": acl["NetworkAclId"], "RuleNumber": 50, "Egress": True}
    kim.ec2.create_network_acl_entry(**rule, Protocol="-1", RuleAction="deny", CidrBlock=data.cidr)
    (described,) = kim.ec2.describe_security_groups(GroupIds=[group])["SecurityGroups"]
    kim.ec2.revoke_security_group_ingress(GroupId=group, IpPermissions=described["IpPermissions"])
    world.skip(minutes=10)
    question = ("path", "web", "10.2.1.10", "--protocol", "tcp", "--port", 443)
    cause = ask(*question)["cause"]
    assert [change["call"] for change in cause["changes"]] == ["CreateNetworkAclEntry"]
    assert "CreateNetworkAclEntry" in vpcmend("history", acl["NetworkAclId"]).out

    kim.ec2.delete_network_acl_entry(**rule)
    assert "--history-days" in vpcmend(*question).err  # With no rule that has a port, groups are not watched.
    cause = ask(*question, "--history-days", 1)["cause"]
    assert [(change["call"], change["session"]) for change in cause["changes"]] == [
        ("RevokeSecurityGroupIngress", "kim")
    ]


def test_history_has_the_findings_about_a_subnet_and_no_others_of_its_account(world, hub, kim, vpcmend):
    cut = subnet_moved(hub, kim)
    world.clock.sleep(3600)
    world.deploy({"checks": {"path-lost": {"expect": [{"from": "nowhere", "to": "data"}]}}})
    cut()
    world.skip(minutes=11)
    ids = {finding.resource: finding.id for finding in world.findings()}
    for wanted in (hub.spokes[0].subnet, hub.spokes[0].vpc):
        story = vpcmend("history", wanted).out
        assert ids[hub.spokes[0].subnet] in story and ids["nowhere"] not in story


def test_changes_says_what_was_opened_and_what_passes_no_firewall(world, kim, ask, vpcmend):
    hub = Hub(world.person("network", "terraform"))
    web, data, dev = (
        hub.spoke("web", segment="prod"),
        hub.spoke("data", segment="prod"),
        hub.spoke("dev", segment="dev"),
    )
    for spoke in (web, data):
        kim.ec2.disable_transit_gateway_route_table_propagation(**hub.link(spoke))
    hub.inspection("prod")
    world.clock.sleep(7200)
    for spoke, segment in ((data, "prod"), (dev, "prod"), (web, "dev")):
        hub.propagate(spoke, segment)
        world.clock.sleep(1)
    world.clock.sleep(600)

    def networks(pairs):
        return {pair["from"] for pair in pairs} | {pair["to"] for pair in pairs}

    effects = [
        [networks(change[key]) for key in ("broke", "opened", "bypassed")] for change in ask("changes", "--since", "1h")
    ]
    assert effects == [[set(), set(), {web.vpc, data.vpc}], [set()] * 3, [set(), {web.vpc, dev.vpc}, set()]]
    text = " ".join(vpcmend("changes", "--since", "1h").out.split())
    assert f'opened {web.vpc} "web" to and from {dev.vpc} "dev"' in text


def test_changes_credits_each_new_spoke_to_the_call_that_completes_it(world, hub, ask):
    world.clock.sleep(7200)
    tools = hub.spoke("tools")
    hub.owner.unroute(tools.table, hub.ROUTED)
    world.clock.sleep(600)
    for number in range(20, 26):
        hub.owner.route(
            tools.table, "10.1.0.0/16" if number == 23 else f"10.{number}.0.0/16", TransitGatewayId=hub.gateway
        )
        world.clock.sleep(1)
    world.clock.sleep(600)
    assert [change["pairs"]["opened"] for change in ask("changes", "--since", "15m")] == [0, 0, 0, 2, 0, 0]
