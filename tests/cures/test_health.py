"""The advice about vpcmend's own blind spots."""

import shlex

from tests.cures.desk import cures
from tests.helpers import OTHER, one
from vpcmend_sandbox.aws import ACCOUNT, REGION


@cures("deployment-health: Start the trail")
def test_a_stopped_trail(box, cure):
    box.cloud.set_trail(ACCOUNT, REGION, "stopped")
    box.skip(hours=1)
    cure.follow()


@cures("deployment-health: create_trail = true")
def test_no_trail(box, cure):
    box.cloud.set_trail(ACCOUNT, REGION, "none")
    box.skip(hours=1)
    cure.follow(by_hand={"logs write management events": lambda: box.cloud.set_trail(ACCOUNT, REGION, "logging")})


@cures("deployment-health: neither checked nor fixed")
def test_a_denied_call(box, cure):
    denial = box.cloud.fail("ec2:DescribeVpnConnections", "UnauthorizedOperation", role="vpcmend-us-east-1-queue")
    box.skip(hours=1)
    cure.follow(by_hand={"deployed with ec2:DescribeVpnConnections": denial.clear})


@cures("deployment-health: is out of date")
def test_a_spoke_that_is_out_of_date(world, cure, vpcmend, tmp_path):
    denial = world.cloud.fail("ec2:DescribeNatGateways", "UnauthorizedOperation", account=OTHER)
    world.deploy({"scope": {"accounts": [OTHER]}})
    (tmp_path / "vpcmend.toml").write_text(f'[scope]\naccounts = ["{OTHER}"]\n')

    def print_the_template():
        words = shlex.split(one(world, "deployment-health").steps[0].command.partition(">")[0])
        assert "ec2:DescribeNatGateways" in vpcmend(*words[1:]).out

    cure.follow(by_hand={"Print the spoke template": print_the_template, "Deploy it in": denial.clear})


def test_the_log_names_the_kind_of_policy_that_denies_a_call(box):
    message = "You are not authorized to perform: ec2:DescribeVpcs with an explicit deny in a service control policy"
    box.cloud.fail("ec2:DescribeVpcs", "UnauthorizedOperation", message, role="vpcmend-us-east-1-queue")
    box.skip(hours=1)
    assert f'with {ACCOUNT}/{REGION} and "was refused"' in one(box, "deployment-health").advice
    logged = f"{ACCOUNT}/{REGION}: ec2:DescribeVpcs was refused (UnauthorizedOperation, by a service control policy)"
    assert logged in box.logs.getvalue()


@cures("deployment-health: Events don't reach vpcmend")
def test_a_spoke_whose_rule_is_off(world, cure, vpcmend):
    events = world.deploy({"scope": {"accounts": [OTHER]}}).cloud.client("events", account=OTHER, user="admin")
    events.disable_rule(Name="vpcmend-forward-calls")
    for number in range(1, 4):
        world.person(account=OTHER).customer_gateway(f"203.0.113.{number}")
        world.skip(hours=1)
    finding = one(world, "deployment-health")
    drill = [*shlex.split(finding.steps[-1].command)[1:], "--yes"]

    def ask_the_doctor():
        assert finding.title in vpcmend("doctor").out

    def mend_what_the_drill_names():
        assert "enable-rule --name vpcmend-forward-calls" in vpcmend(*drill).out
        events.enable_rule(Name="vpcmend-forward-calls")
        assert vpcmend(*drill).status == 0

    (ended,) = cure.follow(
        by_hand={"event sources checked": ask_the_doctor, "prove that events arrive": mend_what_the_drill_names},
        removes=["DeleteRouteTable", "DeleteVpcPeeringConnection", "DeleteCustomerGateway", "DeleteVpc"],
    )
    assert ended.evidence["ended"] == "Events arrive from there now."
