"""The commands that need a deployment."""

import io
import json
import shlex

import pytest

from tests.helpers import OTHER, fixes, found, later, lose_events, one, peer, take_over
from vpcmend_sandbox.aws import ACCOUNT, REGION

OPERATOR = "arn:aws:iam::123456789012:user/operator"


@pytest.fixture
def takeover(box):
    take_over(box)
    return one(box, "ownership-takeover")


@pytest.fixture
def fixed(box):
    peer(box.person(), box.person(account=OTHER))
    box.run(seconds=10)
    return one(box, "peering-dns", side="requester")


def listed(vpcmend, *filters):
    return [(f["id"], f["status"]) for f in json.loads(vpcmend("findings", "--format", "json", *filters).out)]


def test_findings_and_report(box, vpcmend, takeover, fixed, tmp_path):
    table = vpcmend("findings")
    assert table.status == 0
    assert table.out.index(takeover.id) < table.out.index(fixed.id)
    assert listed(vpcmend, "--severity", "high") == [(takeover.id, "open")]
    assert listed(vpcmend, "--fixes-in-force") == [(fixed.id, "fixed")]
    assert listed(vpcmend, "--account", OTHER) == []
    assert vpcmend("report").status == 0
    page = (tmp_path / "vpcmend-report.html").read_text()
    assert all(
        text in page for text in (takeover.resource, fixed.evidence["vpc"], "CreateCustomerGateway", "fix confirmed")
    )


def test_mute_expires_and_every_action_is_journaled_with_who_did_it(box, vpcmend, takeover):
    assert vpcmend("mute", takeover.id, "--reason", "migration", "--until", "2h").status == 0
    assert listed(vpcmend) == [(takeover.id, "muted")]
    box.skip(hours=2)
    assert listed(vpcmend) == [(takeover.id, "open")]
    for command, status in ((["mute", "--reason", "again"], "muted"), (["unmute"], "open"), (["resolve"], "resolved")):
        assert vpcmend(*command, takeover.id).out.startswith(f"{takeover.id} is {status}")
    story = " ".join(vpcmend("history", takeover.resource).out.split())
    assert story.count(OPERATOR) == 4
    assert all(text in story for text in ("role/payments", "migration", "unmute", "resolve"))
    assert " ".join(vpcmend("history", takeover.id).out.split()) == story


def test_undo_runs_in_the_deployment_and_is_never_fixed_again(box, vpcmend, fixed):
    assert vpcmend("undo", fixed.id).out == f"On {fixed.resource}, DNS resolution on the requester side is off again.\n"
    assert one(box, "peering-dns", side="requester").title.startswith("Fix undone: DNS resolution is off")
    assert vpcmend("backfill", "--fix", "--yes").out.endswith("There is nothing to fix.\n")
    box.skip(hours=2)
    assert box.person().dns(fixed.resource, "requester") is False
    assert len(fixes(box)) == len([call for call in box.cloud.calls if call.action.startswith("ModifyVpcPeering")]) == 2
    assert listed(vpcmend, "--fixes-in-force") == []
    assert "already undone" in vpcmend("undo", fixed.id).err


def test_the_author_of_a_fix_is_vpcmend(box, vpcmend, fixed):
    box.run(minutes=1)
    for words in (("history", fixed.resource), ("changes",), ("changes", "--actor", "vpcmend")):
        told = vpcmend(*words).out
        assert f"by vpcmend (role/vpcmend-{REGION}-queue)" in told and ":role/vpcmend" not in told
    assert "AcceptVpcPeeringConnection" not in told and "CreateVpcPeeringConnection" not in told


def test_undo_refuses_if_the_value_has_changed(box, vpcmend, fixed):
    lose_events(box)
    box.person().set_dns(fixed.resource, "requester", False)
    outcome = vpcmend("undo", fixed.id)
    assert (outcome.status, len(fixes(box))) == (2, 1)
    assert "has changed since" in outcome.err


def test_pause_holds_fixes_and_undos_in_one_account_or_all(world, vpcmend):
    world.deploy({"scope": {"accounts": [OTHER]}})
    assert vpcmend("pause", "--account", OTHER, "--reason", "freeze").status == 0
    peer(world.person(), world.person(account=OTHER))
    world.run(seconds=10)
    assert "freeze" in one(world, "peering-dns", side="accepter").detail
    vpcmend("pause")
    assert "paused" in vpcmend("undo", one(world, "peering-dns", side="requester").id).err
    assert "stays paused" in vpcmend("resume", "--account", ACCOUNT).err
    assert f"paused in {OTHER}" in vpcmend("resume").out
    vpcmend("resume", "--account", OTHER)
    assert vpcmend("doctor").status == 0
    world.skip(minutes=2)
    assert len(found(world, "peering-dns", "fixed")) == len(fixes(world)) == 2
    assert "freeze" in vpcmend("history", OTHER).out


def test_backfill_fix_shows_what_it_would_change_and_asks(world, vpcmend, monkeypatch):
    peering = peer(world.person())
    later(world, days=3)
    world.deploy()
    for answer, status in (("", 2), ("n\n", 0)):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        outcome = vpcmend("backfill", "--fix")
        assert f"{peering}: DNS resolution on the requester side, off -> on" in outcome.out
        assert (outcome.status, fixes(world)) == (status, [])
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    assert vpcmend("backfill", "--fix", "--resource", peering).out.count(": fixed") == 2
    assert world.person().dns(peering, "accepter")


def test_doctor_on_a_healthy_deployment(box, vpcmend):
    outcome = vpcmend("doctor", "--notify")
    assert (outcome.status, outcome.out.count("FAIL")) == (0, 0)
    assert "test message" in box.mail.take()[0].subject


def test_doctor_gives_a_cure_for_each_failure(world, vpcmend):
    world.cloud.set_trail(ACCOUNT, REGION, "stopped")
    world.cloud.fail("cloudtrail:LookupEvents", "AccessDeniedException")
    world.deploy(subscribe=False)
    world.cloud.client("events").disable_rule(Name="vpcmend-tags")
    world.cloud.client("sqs").send_message(QueueUrl=world.deployment.dead_letter_queue, MessageBody="x")
    vpcmend("pause")
    later(world, hours=3)
    outcome = vpcmend("doctor")
    lines = outcome.out.splitlines()
    assert (outcome.status, outcome.err) == (2, "vpcmend: 9 problems found\n")
    assert all(lines[number + 1].startswith("      ") for number, line in enumerate(lines) if line.startswith("FAIL"))


def test_redrive_lists_reasons_and_never_bodies_then_requeues(box, vpcmend):
    box.expected_errors += ["InvalidParameterValue"]
    fault = box.cloud.fail("dynamodb:Query", "InvalidParameterValue")
    take_over(box)
    for _ in range(6):
        box.clock.sleep(13 * 60)
        box.drain()
    fault.clear()
    for arguments, summary in (
        (["--dry-run"], "2 dead letters."),
        ([], "2 dead letters requeued."),
        ([], "0 dead letters."),
    ):
        outcome = vpcmend("redrive", *arguments)
        assert outcome.out.endswith(summary + "\n")
        assert outcome.out.count("InvalidParameterValue") == int(summary[0])
        assert "203.0.113.10" not in outcome.out
    assert one(box, "ownership-takeover").status == "open"


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        (["mute", "nope", "--reason", "x"], "there is no finding nope"),
        (["mute", "ID"], "Missing option '--reason'"),
        (["findings", "--fromat", "json"], "--format"),
        (["undo", "RESOURCE"], "no fix is in force"),
        (["unmute", "ID"], "is open, not muted"),
        (["undo", "ID"], "is open, not fixed"),
        (["mute", "ID", "--reason", " "], "must say why"),
        (["mute", "ID", "--reason", "x", "--until", "2020-01-01"], "not in the future"),
        (["mute", "ID", "--reason", "x", "--until", "soon"], "--until takes"),
        (["history", "pcx-0123"], "knows nothing of pcx-0123"),
        (["tunnels", "vpn-0123"], "there is no vpn-0123"),
        (["tunnels", "cgw-0123"], "is not a VPN's id"),
        (["pause", "--account", OTHER], "not a managed account"),
        (["backfill", "--resource", "i-1"], "'resources'"),
        (["findings", "--region", "eu-west-1"], "no deployment named vpcmend is in account 123456789012, eu-west-1"),
        (["findings", "--profile", "nope"], "profile (nope) could not be found"),
        (["findings", "--account", "12"], "not a 12-digit"),
    ],
)
def test_a_mistake_gets_one_clear_line(vpcmend, takeover, command, complaint):
    outcome = vpcmend(*({"ID": takeover.id, "RESOURCE": takeover.resource}.get(word, word) for word in command))
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert complaint in outcome.err


@pytest.mark.parametrize("command", [["scan"], ["tunnels", "vpn-0123"], ["findings"], ["doctor"]])
def test_no_or_expired_credentials(world, vpcmend, monkeypatch, command):
    world.cloud.fail("sts:GetCallerIdentity", "ExpiredToken")
    assert vpcmend(*command).err == "vpcmend: the AWS credentials have expired: sign in again\n"
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    outcome = vpcmend(*command)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "no AWS credentials" in outcome.err


def test_a_hostile_tag_stays_text_from_ec2_to_the_terminal_and_the_shell(box, vpcmend):
    hostile = "=1+1 <b>@channel</b> \x9b2J '$(reboot)"
    gateway = box.person("network").customer_gateway(tags={"Name": hostile, "Owner": hostile})
    box.skip(minutes=2)
    box.person("robot").tag(gateway, {"Owner": "robot"})
    box.run(minutes=2)  # Its mail waits for more changes by that session.
    command = shlex.split(one(box, "ownership-tags").steps[0].command)
    assert json.loads(command[command.index("--tags") + 1]) == [{"Key": "Owner", "Value": hostile}]
    for text in (vpcmend("findings").out, vpcmend("history", gateway).out, box.mail.take()[0].body):
        assert "\\x9b2J" in text
        assert "\x9b" not in text
