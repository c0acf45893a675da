"""Names in messages and on the command line, and one mail for one event."""

import json
import shlex

import pytest

from tests.helpers import OTHER, found, one, peer
from vpcmend_sandbox.aws import ACCOUNT, REGION


@pytest.fixture
def refused_route(box):
    """A route that names its transit gateway in the wrong parameter. Returns the finding and the VPC."""
    network = box.person("network", "terraform")
    vpc, gateway = network.vpc("10.1.0.0/16", {"Name": "prod-app"}), network.transit_gateway()
    subnet = network.subnet(vpc, "10.1.1.0/24")
    attachment = network.attach(gateway, vpc, subnet)
    box.run(minutes=2)
    table = network.route_table(vpc, subnet)
    for resource, name in ((gateway, "core"), (table, "private"), (attachment, "prod-app")):
        network.tag(resource, {"Name": name})
    network.refused("create_route", RouteTableId=table, DestinationCidrBlock="10.0.0.0/8", GatewayId=gateway)
    box.skip(minutes=7)
    return one(box, "route-target"), vpc


def test_a_message_has_names_in_its_prose_and_the_arn_once(box, refused_route):
    finding, _ = refused_route
    (mail,) = box.mail.take()
    assert mail.subject.endswith('The route to 10.0.0.0/8 in the route table "private" uses the wrong parameter')
    assert 'role/network passed the transit gateway "core" as GatewayId' in mail.body
    assert mail.body.count("arn:aws:iam:") == 1
    assert finding.names == {finding.resource: "private", finding.evidence["target"]: "core"}
    assert all(resource in text for resource in finding.names for text in (mail.body, finding.detail))


def test_commands_take_names(box, vpcmend, refused_route):
    finding, vpc = refused_route
    assert vpcmend("history", "prod-app").out == vpcmend("history", vpc).out != ""
    assert vpcmend("history", "private").out == vpcmend("history", finding.resource).out != ""
    assert finding.id in [shown["id"] for shown in json.loads(vpcmend("show", "private", "--format", "json").out)]
    assert vpcmend("owners", "show", "private").out == "No stack is known to manage private.\n"
    assert vpc in vpcmend("changes", "--vpc", "prod-app").out
    assert vpcmend("backfill", "--resource", "private", "--history-days", "0").status == 0
    assert vpcmend("mute", "private", "--reason", "known", "--yes").out == f"{finding.id} is muted.\n"


def test_path_changes_and_history_show_names(box, vpcmend):
    network = box.person("network", "terraform")
    vpc = network.vpc("10.1.0.0/16", {"Name": "prod-app"})
    subnet = network.subnet(vpc, "10.1.1.0/24")
    table = network.route_table(vpc, subnet)
    network.tag(table, {"Name": "[red]public"})
    network.route(table, "0.0.0.0/0", GatewayId=network.internet_gateway(vpc))
    box.skip(minutes=12)
    network.ec2.delete_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0")
    box.skip(minutes=7)

    path = " ".join(vpcmend("path", "prod-app", "internet").out.split())
    assert "BLOCKED prod-app to" in path and f'{table} "[red]public": no route' in path
    assert 'Stops: The route table "[red]public" has no route' in path and f"--route-table-id {table} " in path
    for listing in (vpcmend("changes"), vpcmend("history", "prod-app")):
        assert f'{table} "[red]public"' in " ".join(listing.out.split())
    assert vpcmend("path", "prod-app", "internet", "--format", "json").out.count("[red]") == 0


def test_path_from_the_hub_says_to_add_a_role(world, vpcmend):
    box = world.deploy({"scope": {"accounts": [OTHER]}})
    box.person(account=OTHER).vpc("10.1.0.0/16", {"Name": "prod-app"})
    outcome = vpcmend("path", "prod-app", "internet")
    assert outcome.status == 2 and f"To look in {OTHER} too, add --role NAME" in " ".join(outcome.err.split())


def test_a_name_that_two_resources_have_is_refused(box, vpcmend):
    gateways = [box.person().customer_gateway(address, {"Name": "hq"}) for address in ("192.0.2.1", "192.0.2.2")]
    box.run(seconds=5)
    outcome = vpcmend("history", "hq")
    assert outcome.status == 2 and all(gateway in outcome.err for gateway in gateways)


def test_a_finding_is_found_by_an_id_that_it_mentions_and_by_a_name_that_it_lacks(box, vpcmend):
    network = box.person("network", "terraform")
    gateway, table = network.transit_gateway(), network.route_table(network.vpc())
    network.refused("create_route", RouteTableId=table, DestinationCidrBlock="10.1.0.0/16", GatewayId=gateway)
    box.run(minutes=1)
    finding = one(box, "route-target")
    assert finding.id in vpcmend("show", gateway).out
    vpcmend("resolve", finding.id)
    network.tag(table, {"Name": "named later"})
    box.run(minutes=1)
    assert finding.id in vpcmend("show", "named later").out


@pytest.mark.parametrize(
    ("account", "by_name"),
    [(None, True), (OTHER, True), (OTHER, False)],
    ids=["one account", "two accounts, of which one has the Name", "two accounts, by the mail's command"],
)
def test_both_sides_of_a_peering_are_one_mail_and_one_undo(world, vpcmend, account, by_name):
    box = world.deploy({"scope": {"accounts": [OTHER]}})
    peering = peer(box.person(), box.person(account=account) if account else None, {"Name": "link"})
    box.run(minutes=1)
    (mail,) = box.mail.take()
    assert mail.subject == '[vpcmend] Fixed: Turned on DNS resolution on both sides of the peering "link"'
    assert len(box.messages.take()) >= 2
    assert (mail.body.count("vpcmend turned it on."), mail.body.count("to private addresses now.")) == (1, 2)

    (undo,) = (line for line in mail.body.splitlines() if line.startswith("    vpcmend undo"))
    arguments = ["undo", "link"] if by_name else shlex.split(undo)[1:]
    assert vpcmend(*arguments).out.count(f"On {peering}") == 2
    assert [finding.evidence["fix"]["state"] for finding in found(box, "peering-dns")] == ["undone"] * 2


def test_an_undo_that_failed_is_given_again_whole_in_the_terminal_and_the_json(box, vpcmend):
    peer(box.person())
    box.run(minutes=1)
    first, _ = found(box, "peering-dns")
    box.cloud.fail("ec2:ModifyVpcPeeringConnectionOptions", "UnauthorizedOperation")
    vpcmend("undo", first.id)
    box.run(minutes=8)
    again = f"vpcmend undo {first.id} --region {REGION}"
    assert again in vpcmend("show", first.id).out
    (step,) = next(finding for finding in found(box, "peering-dns") if finding.id == first.id).steps
    assert (step.command, step.account) == (again, ACCOUNT)


def test_a_held_mail_gives_no_cure_for_a_finding_that_has_ended_meanwhile(box):
    owner, job = box.person("network", "terraform"), box.person("tagger")
    first, second = (owner.customer_gateway(f"192.0.2.{n}", {"Owner": "network"}) for n in (1, 2))
    box.skip(minutes=3)
    for mended in ([first], [first, second]):
        for gateway in (first, second):
            job.tag(gateway, {"Owner": f"job {len(mended)}"})
        box.run(seconds=20)
        for gateway in mended:
            owner.tag(gateway, {"Owner": "second thoughts"})
        box.run(minutes=3)
        opening = box.mail.take()[0].body
        assert f"create-tags --resources {first}" not in opening
        assert (f"create-tags --resources {second}" in opening) == (second not in mended)
        owner.tag(second, {"Owner": "network"})
        box.run(minutes=5)
        box.mail.take()
    assert "Nothing: it ended while this message was waiting" in opening


def test_one_job_that_changes_an_owner_tag_on_many_resources_is_one_mail(box):
    owner, job = box.person("network", "terraform"), box.person("tagger")
    gateways = [owner.customer_gateway(f"192.0.2.{n}", {"Name": f"site{n}", "Owner": "network"}) for n in range(1, 9)]
    box.skip(minutes=3)
    for gateway in gateways:
        job.tag(gateway, {"Owner": "connectivity"})
    box.run(minutes=3)
    (mail,) = box.mail.take()
    assert mail.subject == "[vpcmend] MEDIUM: 8 findings: owner tags that role/tagger changed"
    assert all(f'"site{n}" ({gateway})' in mail.body for n, gateway in enumerate(gateways, 1))
    commands = [line.strip() for line in mail.body.splitlines() if line.startswith("    ")]
    assert {command.split()[4] for command in commands if "create-tags" in command} == set(gateways)
    resolved = {command.split()[2] for command in commands if command.startswith("vpcmend resolve")}
    assert resolved == {finding.id for finding in found(box, "ownership-tags")}
