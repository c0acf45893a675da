"""The synthesized policies allow each call that the functions make in the sandbox, and nothing that they must not."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import pytest
from botocore.loaders import Loader

from tests.checks.test_peering_dns_hosts import peer, route_both_ways, scene
from tests.infra.iam import allows, listed
from tests.infra.synthesis import CONFIGS, ORGANIZATION, Assembly
from tests.infra.templates import HOME, HUB, Deployed
from vpcmend.engine.operations import act
from vpcmend.model.finding import Status
from vpcmend.model.journal import Verb
from vpcmend_infra.bundle import every_action
from vpcmend_infra.service_models import ALLOWED_BY
from vpcmend_sandbox import Sandbox
from vpcmend_sandbox.aws import Call
from vpcmend_sandbox.incidents import INCIDENTS

pytestmark = pytest.mark.xdist_group("templates")

AWAY = "eu-west-1"
QUEUE, TICK, BACKFILL = (f"vpcmend-{HOME}-{function}" for function in ("queue", "tick", "backfill"))
SPOKE = "vpcmend-spoke"
OTHER_READS = ("SearchTransitGatewayRoutes", "GetTransitGatewayRouteTablePropagations", "GetManagedPrefixListEntries")
READS = ("Describe", *OTHER_READS)
EC2_TYPES = {"cgw": "customer-gateway", "vpn": "vpn-connection", "pcx": "vpc-peering-connection"}


def undo_every_fix(box: Sandbox) -> None:
    for tracked in box.store.findings():
        if tracked.finding.status is Status.FIXED:
            act(box.runtime, tracked, Verb.UNDO, by="operator")
    box.run(seconds=5)


def make_both_fixes(box: Sandbox, **where: str) -> None:
    first, second = box.person("first", "terraform", **where), box.person("second", "terraform", **where)
    peering = first.request_peering(first.vpc("10.1.0.0/16"), first.vpc("10.2.0.0/16"))
    first.accept(peering)
    gateway = first.customer_gateway("203.0.113.77", tags={"Name": "router", "Owner": "first"})
    box.run(minutes=2)
    second.tag(second.customer_gateway("203.0.113.77"), {"Owner": "second"})
    # The undo of a tag that was put back after its removal is a DeleteTags.
    second.ec2.delete_tags(Resources=[gateway], Tags=[{"Key": "Name"}])
    box.run(minutes=3)
    assert first.dns(peering, "requester")
    assert first.tags(gateway) == {"Name": "router", "Owner": "first"}
    undo_every_fix(box)
    assert not first.dns(peering, "requester")
    assert first.tags(gateway) == {"Owner": "second"}


def cause_every_read(box: Sandbox, **where: str) -> None:
    network = box.person("network", "terraform", **where)
    vpc, gateway = network.vpc("10.3.0.0/16"), network.transit_gateway()
    subnet = network.subnet(vpc, "10.3.1.0/24")
    attachment, table = network.attach(gateway, vpc, subnet), network.route_table(vpc, subnet)
    other = network.ec2.create_transit_gateway_route_table(TransitGatewayId=gateway)["TransitGatewayRouteTable"]
    box.run(minutes=2)
    network.refused(
        "associate_transit_gateway_route_table",
        TransitGatewayRouteTableId=other["TransitGatewayRouteTableId"],
        TransitGatewayAttachmentId=attachment,
    )
    network.endpoint(vpc, RouteTableIds=[table])
    network.vpn(network.customer_gateway("203.0.113.78"), network.vpn_gateway())
    network.accept(network.request_peering(vpc, network.vpc("10.4.0.0/16", hostnames=False)))
    route_both_ways(peer(scene(network)))  # An exposed host has its groups and its subnet's ACL read.
    listed = network.ec2.create_managed_prefix_list(
        PrefixListName="peers", MaxEntries=5, AddressFamily="IPv4", Entries=[{"Cidr": "10.8.0.0/16"}]
    )["PrefixList"]["PrefixListId"]
    network.ec2.create_route(RouteTableId=table, DestinationPrefixListId=listed, TransitGatewayId=gateway)
    network.route(table, "10.0.0.0/8", TransitGatewayId=gateway)
    box.run(minutes=2)
    network.unroute(table, "10.0.0.0/8")
    box.run(minutes=7)


@dataclass(frozen=True)
class Proof:
    hub: Deployed
    spoke: Deployed
    calls: list[Call]

    def grants(self, role: str) -> list[dict]:
        return (self.spoke if role == SPOKE else self.hub).grants(role)

    def made_by(self, role: str) -> list[Call]:
        return [call for call in self.calls if call.principal.endswith(f":role/{role}")]

    def needs(self, call: Call) -> Iterator[tuple[str, str]]:
        """The actions and resources that IAM would be asked about."""
        action, here, params = f"{call.service}:{call.action}", f"{call.region}:{call.account}", call.params
        match call.service:
            case "dynamodb" if call.action == "TransactWriteItems":  # IAM is asked about each of its parts.
                [table] = self.hub.ids("DynamoDB::Table")
                for part in params["TransactItems"]:
                    [(kind, request)] = part.items()
                    assert request["TableName"] == "vpcmend"
                    yield f"dynamodb:{kind}Item", f"arn:aws:dynamodb:{here}:table/{table}"
            case "dynamodb":
                [table] = self.hub.ids("DynamoDB::Table")
                assert [*params.get("RequestItems", [params.get("TableName")])] == ["vpcmend"]
                index = f"/index/{params['IndexName']}" if "IndexName" in params else ""
                yield action, f"arn:aws:dynamodb:{here}:table/{table}{index}"
            case "sqs":
                yield action.removesuffix("Batch"), f"arn:aws:sqs:{here}:{params['QueueUrl'].rpartition('/')[2]}"
            case "sns":
                yield action.removesuffix("Batch"), params["TopicArn"]
                if call.action in ("Publish", "PublishBatch"):
                    key = self.hub.named("SNS::Topic")[params["TopicArn"].rpartition(":")[2]]["KmsMasterKeyId"]
                    yield from (("kms:GenerateDataKey", key), ("kms:Decrypt", key))
            case "sts":
                yield action, params["RoleArn"]
            case "events":
                yield from ((action, f"arn:aws:events:{here}:event-bus/{e['EventBusName']}") for e in params["Entries"])
            case "secretsmanager":
                yield action, f"arn:aws:secretsmanager:{here}:secret:{params['SecretId']}-AbC123"
            case "securityhub":
                yield from ((action, finding["ProductArn"]) for finding in params["Findings"])
            case "ec2" if not call.action.startswith(READS):
                for id in params.get("Resources") or [params["VpcPeeringConnectionId"]]:
                    yield action, f"arn:aws:ec2:{here}:{EC2_TYPES[id[:3]]}/{id}"
            case _:
                yield action, "*"

    def used_by(self, role: str) -> set[tuple[str, str]]:
        return {need for call in self.made_by(role) for need in self.needs(call)}


@pytest.fixture(scope="module")
def proof(isolated, tmp_path_factory) -> Proof:
    with Sandbox() as box:
        organizations = box.cloud.client("organizations")
        organizations.create_organization()
        created = organizations.create_account(AccountName="member", Email="member@example.com")
        member = created["CreateAccountStatus"]["AccountId"]
        root = organizations.list_roots()["Roots"][0]["Id"]
        scope = {"organization_id": ORGANIZATION, "organizational_units": [root], "regions": [AWAY]}
        scope |= {"accounts": [member], "exclude_organizational_units": ["ou-abcd-22222222"]}
        config = CONFIGS["everything"] | {"scope": scope}
        box.cloud.client("secretsmanager").create_secret(Name="pager", SecretString="a" * 32)
        box.cloud.pagerduty.keys.add("a" * 32)
        box.deploy(config)

        for incident in INCIDENTS.values():
            list(incident.play(box))
        for where in ({"region": AWAY}, {"account": member}):
            make_both_fixes(box, **where)
            cause_every_read(box, **where)
        box.skip(hours=25)
        run = box.backfill({"history_days": 1, "fix": True})["run"]
        box.finish_runs()
        box.backfill({"run": run})
        calls = list(box.cloud.calls)
    assembly = Assembly.of(config, tmp_path_factory.mktemp("proof"), HOME)
    return Proof(assembly.hub(), assembly.stack_set_instance(member), calls)


@pytest.mark.parametrize("role", [QUEUE, TICK, BACKFILL, SPOKE])
def test_each_call_that_a_role_made_is_allowed(proof, role):
    used = proof.used_by(role)

    assert used
    assert [need for need in used if not allows(proof.grants(role), *need, ResourceOrgID=ORGANIZATION)] == []


@pytest.mark.parametrize("role", [QUEUE, TICK, BACKFILL, SPOKE])
def test_each_action_that_a_role_holds_was_used(proof, role):
    """So the scenarios leave nothing out, and the policies hold nothing spare."""
    held = {action.rstrip("*") for statement in proof.grants(role) for action in listed(statement["Action"])}
    by_lambda_itself = {"logs:CreateLogStream", "logs:PutLogEvents"}
    if role == QUEUE:
        by_lambda_itself |= {"sqs:ChangeMessageVisibility", "sqs:DeleteMessage", "sqs:GetQueueAttributes"}
        by_lambda_itself |= {"sqs:ReceiveMessage"}

    assert held - by_lambda_itself == {action for action, _ in proof.used_by(role)}


def test_every_topic_was_published_to(proof):
    published = {topic.rpartition(":")[2] for action, topic in proof.used_by(QUEUE) if action == "sns:Publish"}

    assert published == set(proof.hub.named("SNS::Topic"))


def test_only_the_queue_role_acts_in_the_hubs_account_and_only_the_spoke_role_elsewhere(proof):
    assert {call.account for call in proof.made_by(QUEUE)} == {HUB}
    assert {call.account for call in proof.made_by(SPOKE)} == {proof.spoke.account}


def test_the_bundle_has_a_model_for_each_call(proof):
    made = {f"{call.service}:{call.action}" for role in (QUEUE, TICK, BACKFILL, SPOKE) for call in proof.made_by(role)}

    assert {ALLOWED_BY.get(call, call) for call in made} <= every_action()


@cache
def ec2_writes() -> list[str]:
    calls = Loader().load_service_model("ec2", "service-2")["operations"]
    return [f"ec2:{call}" for call in calls if not call.startswith("Describe") and call not in OTHER_READS]


def writes_allowed(assembly: Assembly) -> dict[str, set[tuple[str, str]]]:
    """For each role that may change anything in EC2: which calls, on which kinds of resource."""
    kinds = [*EC2_TYPES.values(), "vpc", "route-table", "vpc-endpoint", "transit-gateway", "vpn-gateway", "instance"]
    stacks = [assembly.hub()]
    stacks += [assembly.stack_set_instance()] if stacks[0].all("CloudFormation::StackSet") else []
    allowed = {}
    for stack in stacks:
        for role in stack.named("IAM::Role"):
            grants = [statement for statement in stack.grants(role) if statement["Effect"] == "Allow"]
            # Without their conditions, so that none can hide a grant.
            grants = [{key: value for key, value in statement.items() if key != "Condition"} for statement in grants]
            anywhere = [statement | {"Resource": "*"} for statement in grants]
            for action in (action for action in ec2_writes() if allows(anywhere, action)):
                on = [kind for kind in kinds if allows(grants, action, stack.arn("ec2", f"{kind}/x-0123"))]
                allowed.setdefault(role, set()).update((action, kind) for kind in on or ["something else"])
    return allowed


DNS = {("ec2:ModifyVpcPeeringConnectionOptions", "vpc-peering-connection")}
TAGS = {(action, kind) for action in ("ec2:CreateTags", "ec2:DeleteTags") for kind in EC2_TYPES.values()}


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("default", {QUEUE: DNS}),
        ("organization", {QUEUE: DNS, SPOKE: DNS}),
        ("everything", {QUEUE: DNS | TAGS}),
        ("landing-zone", {}),  # no check is on fix
    ],
)
def test_of_all_ec2s_calls_only_the_enabled_fixes_are_allowed(synthesized, config, expected):
    assert writes_allowed(synthesized(config)) == expected
