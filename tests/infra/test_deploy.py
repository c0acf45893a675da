"""A real `cdk bootstrap` and `cdk deploy`, to ministack, whose functions run from the uploaded zip."""

import json
import os
import subprocess
import sys
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import pytest

from tests.checks.rules.deployment_health import NO_ROLE, ROWS
from tests.cures.desk import AWS_CLI
from tests.infra.ministack import Ministack, eventually, running
from tests.infra.synthesis import ROOT
from vpcmend.checks import CHECKS
from vpcmend.model.deployment import Deployment

pytestmark = pytest.mark.xdist_group("ministack")

REAL = ROOT.parent / "shared" / "cloudtrail"
UNWATCHED = {"CreateTags", "DeleteTags", "CreateTransitGateway"}  # the tag records are about other kinds of resource


@pytest.fixture(scope="module")
def ministack(isolated, tmp_path_factory) -> Iterator[Ministack]:
    with running(tmp_path_factory.mktemp("ministack")) as server:
        server.make("bootstrap")
        server.deploy()
        yield server


def envelope(record: dict[str, Any]) -> str:
    return json.dumps(
        {
            "version": "0",
            "id": str(uuid.uuid4()),
            "source": "aws.ec2",
            "detail-type": "AWS API Call via CloudTrail",
            "account": record["recipientAccountId"],
            "region": record["awsRegion"],
            "time": record["eventTime"],
            "resources": [],
            "detail": record,
        }
    )


def rules_matching(ministack: Ministack, record: dict[str, Any]) -> list[str]:
    events = ministack.client("events")
    return [
        rule["Name"]
        for rule in events.list_rules(NamePrefix="vpcmend-")["Rules"]
        if rule.get("EventPattern")
        and events.test_event_pattern(EventPattern=rule["EventPattern"], Event=envelope(record))["Result"]
    ]


@pytest.fixture
def real() -> dict[str, dict[str, Any]]:
    if not REAL.is_dir():
        pytest.skip("the real CloudTrail records are not beside this checkout")
    return {file.stem: json.loads(file.read_text()) for file in REAL.glob("*.json")}


def test_the_deployed_patterns_match_each_real_record_of_a_watched_call_and_no_other(ministack, real):
    assert real.keys() > UNWATCHED
    assert {call: rules_matching(ministack, record) for call, record in real.items()} == {
        call: [] if call in UNWATCHED else ["vpcmend-calls"] for call in real
    }


@pytest.mark.parametrize("call", ["CreateTags", "DeleteTags"])
def test_a_tag_call_matches_once_it_names_a_watched_resource(ministack, real, call):
    real[call]["requestParameters"]["resourcesSet"]["items"].append({"resourceId": "cgw-0123456789abcdef0"})

    assert rules_matching(ministack, real[call]) == ["vpcmend-tags"]


def test_api_gateways_create_route_does_not_match(ministack, real):
    assert rules_matching(ministack, real["CreateRoute"] | {"eventSource": "apigateway.amazonaws.com"}) == []


def created_by(role: str, gateway: dict[str, Any], deployment: Deployment, ago: timedelta) -> dict[str, Any]:
    account = deployment.account
    identity = {"type": "ipsec.1", "ipAddress": gateway["IpAddress"], "bgpAsn": 65000}
    return {
        "eventVersion": "1.08",
        "eventID": str(uuid.uuid4()),
        "eventTime": f"{datetime.now(UTC) - ago:%Y-%m-%dT%H:%M:%SZ}",
        "eventSource": "ec2.amazonaws.com",
        "eventName": "CreateCustomerGateway",
        "awsRegion": deployment.region,
        "recipientAccountId": account,
        "userAgent": "APN/1.0 HashiCorp/1.0 Terraform/1.11.0 terraform-provider-aws/5.98.0",
        "userIdentity": {
            "type": "AssumedRole",
            "arn": f"arn:aws:sts::{account}:assumed-role/{role}/apply",
            "accountId": account,
            "sessionContext": {"sessionIssuer": {"type": "Role", "arn": f"arn:aws:iam::{account}:role/{role}"}},
        },
        "requestParameters": identity,
        "responseElements": {"customerGateway": identity | {"customerGatewayId": gateway["CustomerGatewayId"]}},
    }


class Incident:
    """Two stacks that create one gateway, and a program that is subscribed to the findings."""

    def __init__(self, ministack: Ministack, address: str) -> None:
        self._ministack, self._sqs = ministack, ministack.client("sqs")
        made = ministack.client("ec2").create_customer_gateway(Type="ipsec.1", IpAddress=address, BgpAsn=65000)
        self.gateway = made["CustomerGateway"]

    def create_as(self, role: str, ago: timedelta = timedelta(0)) -> None:
        deployment = self._ministack.deployment
        body = envelope(created_by(role, self.gateway, deployment, ago))
        self._sqs.send_message(QueueUrl=deployment.live_queue, MessageBody=body)

    def subscribe(self) -> None:
        self._inbox = self._sqs.create_queue(QueueName=f"inbox-{uuid.uuid4()}")["QueueUrl"]
        arn = self._sqs.get_queue_attributes(QueueUrl=self._inbox, AttributeNames=["QueueArn"])["Attributes"][
            "QueueArn"
        ]
        self._ministack.client("sns").subscribe(
            TopicArn=self._ministack.deployment.programs_topic,
            Protocol="sqs",
            Endpoint=arn,
            Attributes={"RawMessageDelivery": "true"},
        )

    def finding(self) -> dict[str, Any]:
        def received() -> list[dict[str, Any]]:
            messages = self._sqs.receive_message(QueueUrl=self._inbox, WaitTimeSeconds=1).get("Messages", ())
            notices = [json.loads(message["Body"]) for message in messages]
            return [notice for notice in notices if notice.get("resource") == self.gateway["CustomerGatewayId"]]

        return eventually(received, "the finding")[0]


def invoke(ministack: Ministack, function: str, payload: object) -> Any:
    reply = ministack.client("lambda").invoke(FunctionName=f"vpcmend-{function}", Payload=json.dumps(payload))
    answer = json.loads(reply["Payload"].read() or "null")
    assert "FunctionError" not in reply, answer
    return answer


def test_a_takeover_goes_from_the_queue_through_the_zip_to_a_subscriber(ministack):
    incident = Incident(ministack, "203.0.113.10")
    incident.subscribe()

    incident.create_as("network", ago=timedelta(minutes=5))
    incident.create_as("payments")

    finding = incident.finding()
    assert (finding["check"], finding["severity"], finding["status"]) == ("ownership-takeover", "high", "open")
    assert {actor["principal"].rpartition("/")[2] for actor in finding["actors"]} == {"network", "payments"}
    command = [Path(sys.executable).with_name("vpcmend"), "findings", "--format", "json"]
    listed = subprocess.run(command, env=ministack.environment, capture_output=True, text=True)
    assert finding["id"] in listed.stdout, listed.stderr


def test_the_tick_and_the_backfill_run_from_the_zip(ministack):
    invoke(ministack, "tick", {})
    run = invoke(ministack, "backfill", {"history_days": 0})

    assert run["queued"]["accounts"] == [ministack.deployment.account]
    assert invoke(ministack, "backfill", {"run": run["run"]})["run"] == run["run"]


def test_deploying_again_changes_nothing(ministack):
    assert "(no changes)" in ministack.deploy()


def test_the_journal_survives_becoming_a_hub_an_uninstall_and_an_adopting_stacks_later_deploy(ministack):
    before, table = ministack.deployment, ministack.deployment.table
    incident = Incident(ministack, "203.0.113.20")
    incident.create_as("network", ago=timedelta(minutes=5))
    eventually(
        lambda: incident.gateway["CustomerGatewayId"] in str(ministack.client("dynamodb").scan(TableName=table)),
        "the first create to be journaled",
    )

    hub = '[scope]\naccounts = ["222222222222"]\nregions = ["eu-west-1"]\n'
    ministack.deploy(hub)
    assert ministack.deployment == before
    [target] = ministack.client("events", "eu-west-1").list_targets_by_rule(Rule="vpcmend-forward-calls")["Targets"]
    assert target["Arn"] == ministack.client("events").describe_event_bus(Name="vpcmend-hub")["Arn"]

    ministack.make("destroy", hub, "--force")
    assert ministack.client("lambda").list_functions()["Functions"] == []
    assert ministack.client("events", "eu-west-1").list_rules()["Rules"] == []

    adopting = f'[deployment]\nadopt_table = "{table}"\n'
    ministack.deploy(adopting)
    ministack.deploy(f"{adopting}live_concurrency = 3\n")
    assert ministack.client("dynamodb").list_tables()["TableNames"] == [table]
    incident.subscribe()
    incident.create_as("payments")
    assert "network" in {actor["principal"].rpartition("/")[2] for actor in incident.finding()["actors"]}


def test_the_advice_for_a_missing_role_deploys_a_spoke(ministack, tmp_path):
    (report,) = NO_ROLE.reports(CHECKS["deployment-health"])
    (tmp_path / "vpcmend.toml").write_text(f'[scope]\naccounts = ["{NO_ROLE.subject.place.account}"]\n')
    programs = f"{AWS_CLI}:{Path(sys.executable).parent}:{os.defpath}"
    # ministack takes a key of twelve digits for the account's id, so the spoke is not put beside the hub.
    environment = ministack.environment | {"PATH": programs, "AWS_ACCESS_KEY_ID": NO_ROLE.subject.place.account}

    def run(command):
        done = subprocess.run(["bash", "-c", command], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    for step in report.steps:
        run(step.command)
    assert "vpcmend-forward-calls" in run(f"aws events list-rules --region {NO_ROLE.subject.place.region}")

    # ministack gives AWS::Region no value in a condition, and so has not made the role.
    trust = json.dumps({"Statement": [{"Effect": "Allow", "Principal": {"AWS": "*"}, "Action": "sts:AssumeRole"}]})
    run(f"aws iam create-role --role-name vpcmend-spoke --assume-role-policy-document '{trust}'")
    worked_before = next(row.scene for row in ROWS if row.name == "a role that has worked")
    (later,) = worked_before.reports(CHECKS["deployment-health"])
    assert json.loads(run(later.steps[0].command)) == json.loads(trust)
