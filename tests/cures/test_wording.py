"""The cures for the tools that can't be run here, and the lists that the advice depends on."""

import shlex
import subprocess

import botocore.session
import pytest

from tests.checks.builder import NETWORK, about, actor, tags
from tests.checks.rules.change_fight import rounds
from tests.checks.samples import CREATE_GATEWAY
from tests.checks.table import rows_of
from tests.cures.desk import AWS_CLI
from vpcmend.advice import TOOLS
from vpcmend.advice.commands import option
from vpcmend.checks import CHECKS
from vpcmend.checks.change_fight.messages import SETTINGS
from vpcmend.model.routing import BY_API
from vpcmend.model.settings import ASSOCIATION, Setting

EC2 = botocore.session.Session().get_service_model("ec2")
EVERY_REPORT = [report for name in CHECKS for row in rows_of(name) for report in row.scene.reports(CHECKS[name])]


@pytest.mark.parametrize(
    ("tool", "release", "leave_alone"),
    [
        ("terraform", 'terraform state rm "$ADDRESS"', "ignore_changes = [route]"),
        ("opentofu", 'tofu state rm "$ADDRESS"', "ignore_changes = [route]"),
        ("cloudformation", "DeletionPolicy: Retain", "agree with the other writer"),
        ("pulumi", 'pulumi state delete "$URN"', 'ignoreChanges: ["routes"]'),
        ("crossplane", 'managementPolicies: ["Observe"]', "spec.initProvider"),
        ("ansible", "state: absent", "purge_routes: false"),
        ("aws-cli", "when it cleans up", "Give the setting one owner"),
    ],
)
def test_each_tool_gets_its_own_cure_and_no_other_tools(tool, release, leave_alone):
    second = actor("second", tool)
    taken = about("cgw-1").call(CREATE_GATEWAY, NETWORK, tags(Name="hq")).wait(minutes=2).call(CREATE_GATEWAY, second)
    fight = rounds(3, values=(None, "nat-1"), writers=(second, actor("robot")))
    for scene, check, words in ((taken, "ownership-takeover", release), (fight, "change-fight", leave_alone)):
        (report,) = scene.reports(CHECKS[check])
        assert words in report.advice
        assert {step.edit.tool for step in report.steps if step.edit} <= {TOOLS[tool].name}
        assert ("terraform " in " ".join(step.command for step in report.steps)) <= (tool == "terraform")


def test_every_report_has_steps_and_no_placeholder():
    assert [report.title for report in EVERY_REPORT if not report.steps] == []
    for step in (step for report in EVERY_REPORT for step in report.steps):
        assert not {"NAME", "TABLE", "ADDRESS", "ID"} & {*step.command.split(), *step.code.split()}, step
        assert "<" not in step.command + step.code, step


def test_every_command_is_valid_shell_and_sets_a_variable_before_it_uses_it():
    for report in EVERY_REPORT:
        for number in {step.option for step in report.steps}:
            known = set()
            for step in (step for step in report.steps if step.option == number):
                assert {
                    word[1:] for word in shlex.split(step.command) if word[1:].isupper() and word[0] == "$"
                } <= known
                known.add(step.command.partition("=$(")[0])
    commands = "\n".join(step.command for report in EVERY_REPORT for step in report.steps)
    subprocess.run(["bash", "-n"], input=commands, text=True, check=True)


def test_the_aws_cli_accepts_the_commands_for_services_that_no_local_aws_has():
    commands = {step.command for report in EVERY_REPORT for step in report.steps}
    starts = ("aws account", "aws cloudformation list-stack-instances")
    unmodelled = sorted(command for command in commands if command.startswith(starts))
    assert len(unmodelled) >= 2
    for command in unmodelled:  # With this option the CLI checks the arguments, and makes no call.
        words = [*shlex.split(command), "--generate-cli-skeleton", "output"]
        done = subprocess.run([AWS_CLI / words[0], *words[1:]], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("call", ["CreateRoute", "ReplaceRoute"])
def test_the_route_targets_are_those_of_botocores_model(call):
    members = EC2.operation_model(call).input_shape.members
    others = ("Destination", "DryRun", "RouteTableId", "LocalTarget")
    assert {name for name in members if not name.startswith(others)} == BY_API.keys()
    assert option("OdbNetworkArn") == "--odb-network-arn"


def test_change_fight_covers_every_kind_of_setting_that_a_call_can_write():
    only_seen = {Setting.BLACKHOLE, Setting.TARGET, Setting.TUNNEL, Setting.USER}
    assert SETTINGS.keys() == {*Setting, ASSOCIATION} - only_seen
