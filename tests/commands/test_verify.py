"""`vpcmend verify`, with each link of the path broken and each of the sandbox's switches both ways."""

import io
import json
import os
import re
import signal
from datetime import timedelta

import pytest

from tests.commands.test_doctor import event_source, unsubscribe
from tests.conftest import ROOT, OperatorsClock
from tests.helpers import IN_ORDER, OTHER, REVERSED, found, lose_events, own_calls, take_over, told
from vpcmend_cli.drill import cleanup
from vpcmend_cli.drill.evidence import QUESTIONS
from vpcmend_sandbox.aws import ACCOUNT, REGION
from vpcmend_sandbox.inbox import Inbox

AWAY = "eu-west-1"
SPOKES = {"scope": {"accounts": [OTHER], "regions": [AWAY]}}
IN_A_SPOKE = ("--account", OTHER, "--in-region", AWAY)
KEY = "a" * 32


@pytest.fixture(autouse=True)
def fewer_polls(monkeypatch):
    monkeypatch.setattr("vpcmend_cli.drill.run.PATIENCE", timedelta(seconds=20))


def network(box):
    """Everything that exists in the places that a drill can use."""
    ids = set()
    for account, region in ((ACCOUNT, REGION), (OTHER, AWAY), (ACCOUNT, AWAY)):
        ec2 = box.cloud.client("ec2", account=account, region=region)
        for kind in cleanup.KINDS:
            for each in getattr(ec2, kind.method("describe") + "s")()[f"{kind.noun}s"]:
                if (each.get("State") or each.get("Status", {}).get("Code")) not in ("deleted", "deleting"):
                    ids.add(each[kind.id])
    return ids


def results(outcome, verdict):
    return [line[15:] for line in outcome.out.splitlines() if line.startswith(f"{verdict:4}  ")]


def assert_no_trace(box, before):
    """Also after the sweeps, which find any call whose event was lost."""
    for _ in range(2):
        box.skip(hours=1)
    assert network(box) == before
    assert [f.title for f in box.findings() if f.status == "open" and f.check != "deployment-health"] == []
    box.messages.take()
    messages = [m.json for m in box.messages.received if m.attributes["check"] not in ("digest", "deployment-health")]
    assert len(messages) <= 1 and all(message["title"].startswith("Drill: ") for message in messages)


@pytest.mark.parametrize("where", [(), IN_A_SPOKE, ("--in-region", AWAY)])
def test_a_drill_passes_sends_one_message_pages_nobody_and_leaves_nothing(world, vpcmend, where):
    world.cloud.client("secretsmanager").create_secret(Name="pager", SecretString=KEY)
    world.cloud.pagerduty.keys.add(KEY)
    route = {"min_severity": "info", "emails": ["a@example.com"], "pagerduty": {"secret": "pager"}}
    notify = {"min_severity": "critical", "security_hub": True, "event_bus": "default", "routes": [route]}
    world.deploy(SPOKES | {"notify": notify, "checks": {"ownership-tags": {"mode": "fix"}}})
    routed, before = Inbox(world.cloud, world.deployment.people_topic + "-1", "routed"), network(world)
    outcome = vpcmend("verify", "--yes", *where)
    assert (outcome.status, results(outcome, "FAIL"), results(outcome, "skip")) == (0, [], [])
    assert len(results(outcome, "ok")) == 11 and len(re.findall(r"\d\.\d s  ", outcome.out)) == 10
    assert_no_trace(world, before)
    (mail,) = world.mail.take()
    assert mail.subject.startswith("[vpcmend] INFO: Drill: ") and "nothing is wrong" in mail.body
    assert re.search(rf"vpcmend verify --cleanup .* --region {REGION}\n", mail.body)
    assert (routed.take(), world.cloud.pagerduty.requests) == ([], [])
    assert own_calls(world, "BatchImportFindings") == own_calls(world, "PutEvents") == []
    assert vpcmend("findings", "--fixes-in-force").out.endswith("No findings pass the filters.\n")


def test_it_passes_where_aws_refuses_a_repeated_create_with_other_tags(box, vpcmend, tmp_path):
    box.cloud.switches.repeat_gateway_refuses_other_tags = True
    before = network(box)
    outcome, _, answers = evidence(vpcmend, tmp_path)
    assert (outcome.status, results(outcome, "skip"), answers["repeated-create-tags"]) == (0, [], "refused")
    assert_no_trace(box, before)


def test_a_drills_tags_on_a_real_resource_silence_nothing(box, vpcmend):
    vpcmend("verify", "--yes")
    (made,) = {
        r["responseElements"]["customerGateway"]["customerGatewayId"]
        for r in box.cloud.records
        if r["eventName"] == "CreateCustomerGateway"
    }
    copied = box.person().tags(made)
    assert "vpcmend:drill" in copied
    box.mail.take()
    owner, _, gateway = take_over(box)
    owner.tag(gateway, copied)
    box.skip(minutes=2)
    assert [(f.severity, f.status) for f in found(box, "ownership-takeover") if f.resource == gateway] == [
        ("high", "open")
    ]
    assert [mail.subject for mail in box.mail.take() if "Drill" in mail.subject] == []


def test_it_asks_first(box, vpcmend, monkeypatch):
    before = network(box)
    for answer in ("", "no\n"):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        outcome = vpcmend("verify")
        assert outcome.status == 2 and "two empty VPCs" in outcome.err and "All of it is free" in outcome.err
    assert network(box) == before and not [call for call in box.cloud.calls if call.action == "CreateVpc"]
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    assert vpcmend("verify").status == 0


def test_straight_after_a_deploy_and_twice_in_a_row(world, vpcmend):
    before = network(world.deploy(baseline=False))
    assert [vpcmend("verify", "--yes").status for _ in range(3)] == [0, 0, 0]
    world.skip(hours=2)
    assert (network(world), told(world)) == (before, [("open", "info")] * 3)


@pytest.mark.parametrize(
    ("checks", "verdict", "step"),
    [
        ({"peering-dns": {"mode": "notify"}}, "ok", "DNS resolution would have come on"),
        ({"peering-dns": {"require_routes": True}}, "ok", "DNS resolution came on"),
        ({"peering-dns": {"mode": "off"}}, "skip", "peering-dns is off"),
        ({"ownership-takeover": {"mode": "off"}}, "ok", "its message was published"),
        ({"ownership-takeover": {"mode": "off"}, "route-target": {"mode": "off"}}, "skip", "a message, since"),
    ],
)
def test_it_follows_the_configuration(world, vpcmend, checks, verdict, step):
    before = network(world.deploy({"checks": checks}))
    outcome = vpcmend("verify", "--yes")
    assert outcome.status == 0 and any(step in each for each in results(outcome, verdict))
    assert_no_trace(world, before)


def events(box, **where):
    return box.cloud.client("events", **where)


def denied(box, action, **who):
    box.expected_errors += ["publishing to", "AccessDenied"]
    box.cloud.fail(action, "UnauthorizedOperation" if action.startswith("ec2") else "AccessDenied", **who)


QUEUE_ROLE = {"role": f"vpcmend-{REGION}-queue"}
FIRST = "a call's event arrived live"
# What is broken, then where the drill runs, the first step that fails, and words of the cause or the cure.
BREAKS = {
    "trail": (lambda box: box.cloud.set_trail(ACCOUNT, REGION, "stopped"), (), FIRST, "no trail logs"),
    "rule": (lambda box: events(box).disable_rule(Name="vpcmend-calls"), (), FIRST, "enable-rule --name vpcmend-calls"),
    "target": (
        lambda box: events(box).remove_targets(Rule="vpcmend-tags", Ids=["live"]),
        (),
        "a tag call's",
        "put-targets",
    ),
    "event source": (
        lambda box: box.cloud.client("lambda").update_event_source_mapping(
            UUID=event_source(box, "live"), Enabled=False
        ),
        (),
        FIRST,
        "update-event-source-mapping",
    ),
    "spoke's rule": (
        lambda box: events(box, account=OTHER, region=AWAY).disable_rule(Name="vpcmend-forward-calls"),
        IN_A_SPOKE,
        FIRST,
        f"vpcmend-forward-calls in {OTHER}/{AWAY} is disabled",
    ),
    "hub's bus": (
        lambda box: events(box).disable_rule(Name="vpcmend-calls", EventBusName="vpcmend-hub"),
        IN_A_SPOKE,
        FIRST,
        "on the bus vpcmend-hub is disabled",
    ),
    "something unseen": (lose_events, IN_A_SPOKE, FIRST, "vpcmend-forward-dead-letters"),
    "refused calls": (
        lambda box: setattr(box.cloud, "lose", lambda r: "errorCode" in r),
        (),
        "a refused call's",
        "logs",
    ),
    "topic": (lambda box: denied(box, "sns:Publish"), (), "its message", "SNS refuses it on the topics for people"),
    "subscription": (lambda box: unsubscribe(box, "a@example.com"), (), "each configured", "aws sns subscribe"),
    "fix": (lambda box: denied(box, "ec2:ModifyVpcPeering*", **QUEUE_ROLE), (), "DNS", "with ec2:ModifyVpcPeering"),
    "caller": (lambda box: denied(box, "ec2:CreateCustomerGateway"), (), "AWS took", "credentials that allow"),
    "quota": (lambda box: box.cloud.fail("ec2:CreateVpc", "VpcLimitExceeded"), (), "AWS took", "room for two VPCs"),
    "lost reply": (lambda box: box.cloud.fail("ec2:CreateVpc", "Unknown", after=True), (), "AWS took", "Unknown"),
}


@pytest.mark.parametrize("broken", BREAKS)
def test_a_broken_link_fails_its_step_with_the_cause_and_nothing_is_left(world, vpcmend, broken):
    breaks, where, step, words = BREAKS[broken]
    before = network(world.deploy(SPOKES | {"notify": {"emails": ["a@example.com"]}}))
    breaks(world)
    outcome = vpcmend("verify", "--yes", *where)
    assert outcome.status == 2 and results(outcome, "FAIL")[0].startswith(step) and words in outcome.out
    assert "removed all that the drill made" in results(outcome, "ok")
    assert_no_trace(world, before)


def test_a_pause_a_mute_rule_and_a_missing_spoke_role(world, vpcmend):
    world.deploy(SPOKES | {"mute": [{"reason": "a lab", "accounts": [ACCOUNT], "checks": ["ownership-takeover"]}]})
    vpcmend("pause")
    outcome = vpcmend("verify", "--yes")
    assert len(results(outcome, "FAIL")) == 2 and "a lab" in outcome.out and "Run: vpcmend resume" in outcome.out
    vpcmend("resume")
    world.cloud.fail("sts:AssumeRole", "AccessDenied", account=OTHER, **QUEUE_ROLE)
    world.deploy(SPOKES)  # The functions start again, without the credentials that they had.
    assert "can't assume its role" in vpcmend("verify", "--yes", "--account", OTHER).out
    assert_no_trace(world, network(world))


@pytest.fixture
def at_a_terminal():
    """A shell starts a background job with Ctrl-C ignored, and the tests may be such a job."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("at_a_terminal")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("waits", [1, 4])
def test_an_interrupted_drill_removes_what_it_made(box, vpcmend, monkeypatch, number, waits):
    before, sleep, countdown = network(box), OperatorsClock.sleep, iter(range(waits - 1, -100, -1))
    monkeypatch.setattr(
        OperatorsClock, "sleep", lambda *a: sleep(*a) if next(countdown) else os.kill(os.getpid(), number)
    )
    outcome = vpcmend("verify", "--yes")
    assert outcome.status == 130 and "Interrupted" in outcome.err
    assert_no_trace(box, before)


def test_an_interruption_or_a_passing_refusal_does_not_stop_the_removal(box, vpcmend, monkeypatch):
    before, remove = network(box), cleanup.remove

    def interrupted(*_):
        monkeypatch.setattr(cleanup, "remove", remove)
        raise KeyboardInterrupt

    monkeypatch.setattr(cleanup, "remove", interrupted)
    box.cloud.fail("ec2:DeleteVpcPeeringConnection", "InvalidStateTransition", times=1)
    box.cloud.fail("ec2:DeleteRouteTable", "InvalidRouteTableID.NotFound", times=1)
    outcome = vpcmend("verify", "--yes")
    assert outcome.status == 130 and "finish it with: vpcmend verify --cleanup" in outcome.err
    assert_no_trace(box, before)


def test_the_transit_gateways_experiment_sends_no_second_message(world, vpcmend, tmp_path):
    before = network(world.deploy({"checks": {"ownership-takeover": {"mode": "off"}}}))
    world.cloud.fail("ec2:DeleteRouteTable", "DependencyViolation", times=1)  # so that its finding has time to open
    assert vpcmend("verify", "--yes", "--evidence", tmp_path / "e.json", "--with-transit-gateway").status == 0
    assert_no_trace(world, before)


def test_cleanup_removes_what_a_killed_drill_left_and_nothing_else(box, vpcmend, monkeypatch):
    person, tags = box.person(), {"Name": "vpcmend-drill", "vpcmend:drill": "0123456789ab route-target"}
    vpcs = person.vpc("10.1.0.0/16", tags), person.vpc("10.255.253.0/28", tags | {"Name": "lab"})
    lookalikes = [*vpcs, person.customer_gateway("203.0.113.254", tags), person.request_peering(*vpcs, tags=tags)]
    before = network(box)
    with monkeypatch.context() as killed:
        killed.setattr(cleanup, "remove", lambda *_: {})
        vpcmend("verify", "--yes")
    left = network(box) - before
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    assert vpcmend("verify", "--cleanup").status == 2 and network(box) - before == left != set()
    outcome = vpcmend("verify", "--cleanup", "--yes")
    assert (outcome.status, network(box)) == (0, before)
    assert all(f"{each} has the tag" in outcome.err for each in lookalikes)
    assert "No drill has left anything" in vpcmend("verify", "--cleanup").out


def test_what_cannot_be_removed_is_named(box, vpcmend):
    box.cloud.fail("ec2:DeleteCustomerGateway", "UnauthorizedOperation", times=1)
    before = network(box)
    outcome = vpcmend("verify", "--yes")
    (left,) = network(box) - before
    assert outcome.status == 2 and f"{left} is left" in outcome.out and "vpcmend verify --cleanup" in outcome.out
    assert found(box, "ownership-takeover", "open") == []
    assert vpcmend("verify", "--cleanup", "--yes").out == f"Deleted {left}.\n"


def test_a_real_finding_is_published_as_usual_during_a_drill(box, vpcmend):
    take_over(box, tags={"vpcmend:drill": "yes"})
    assert vpcmend("verify", "--yes").status == 0
    assert told(box, "ownership-takeover") == [("open", "high"), ("open", "info")]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--account", "333333333333"], "doesn't watch 333333333333/us-east-1"),
        (["--account", "prod"], "12-digit"),
        (["--with-vpn"], "go with --evidence"),
        (["--evidence", "missing/evidence.json"], "No such file"),
        (["--account", OTHER, "--role", "Unassumable"], "--account-profile"),
    ],
)
def test_a_mistake_makes_nothing(world, vpcmend, arguments, complaint):
    world.deploy(SPOKES).cloud.fail("sts:AssumeRole", "AccessDenied")
    outcome = vpcmend("verify", "--yes", *arguments)
    assert outcome.status == 2 and complaint in outcome.err
    assert not [call for call in world.cloud.calls if call.action == "CreateVpc"]


ONE_WAY = {
    ("tunnel_request_shape", "array"): ("tunnel-options-in-record", "options.tunnelOptions[]"),
    ("keys_masked", False): ("keys-in-record", "in clear"),
    ("tunnel_options", "requested"): ("tunnel-options-order", "as requested"),
    ("secrets_manager_keys_in_xml", False): ("keys-in-xml", "no keys"),
    ("vpn_create_idempotent", True): ("repeated-vpn-create", "the existing VPN"),
    ("repeat_create_overwrites_tags", True): ("repeated-create-tags", "overwritten"),
    ("requester_gets_accept_record", False): ("accept-record", "doesn't get it"),
    ("far_side_options_visible", False): ("far-options", "not shown"),
    ("options_logged_wrapped", True): ("options-record-style", "wrapped"),
    ("tgw_as_gateway_succeeds", False): ("tgw-as-gateway", "fails"),
    ("history_lists_resources", True): ("lookup-by-resource", "all"),
}
OTHER_WAY = {
    ("tunnel_request_shape", "set"): ("tunnel-options-in-record", "options.tunnelOptionSet.items[]"),
    ("keys_masked", True): ("keys-in-record", "masked or left out"),
    ("tunnel_options", "sorted"): ("tunnel-options-order", "not as requested"),
    ("secrets_manager_keys_in_xml", True): ("keys-in-xml", "the keys"),
    ("vpn_create_idempotent", False): ("repeated-vpn-create", "a new VPN"),
    ("repeat_create_overwrites_tags", False): ("repeated-create-tags", "kept"),
    ("requester_gets_accept_record", True): ("accept-record", "gets it"),
    ("far_side_options_visible", True): ("far-options", "shown"),
    ("options_logged_wrapped", False): ("options-record-style", "flat"),
    ("tgw_as_gateway_succeeds", True): ("tgw-as-gateway", "succeeds"),
    ("history_lists_resources", False): ("lookup-by-resource", "none"),
}
THIRD_WAYS = [
    {
        ("tunnel_request_shape", shape): ("tunnel-options-in-record", path),
        ("tunnel_options", options): ("tunnel-options-order", options),
    }
    for shape, path, options in (
        ("absent", "nowhere", "missing"),
        ("items", "options.tunnelOptions.items[]", "empty"),
        ("wrapped", "CreateVpnConnectionRequest.Options.TunnelOptions[]", "missing"),
    )
]


def evidence(vpcmend, tmp_path, *arguments):
    outcome = vpcmend("verify", "--yes", "--evidence", tmp_path / "evidence.json", *arguments)
    text = (tmp_path / "evidence.json").read_text()
    return outcome, text, {each["id"]: each["answer"] for each in json.loads(text)["questions"]}


@pytest.mark.parametrize("ways", [ONE_WAY, OTHER_WAY, *THIRD_WAYS])
def test_the_evidence_says_which_way_aws_went_and_holds_nothing_private(world, vpcmend, tmp_path, ways):
    for name, value in [*ways, ("vpn_ready", timedelta(seconds=5)), ("transit_ready", timedelta(seconds=3))]:
        setattr(world.cloud.switches, name, value)
    before = network(world.deploy(SPOKES))
    world.cloud.next_outside_addresses(*REVERSED)
    outcome, text, answers = evidence(vpcmend, tmp_path, "--with-vpn", "--with-transit-gateway", *IN_A_SPOKE)
    assert (outcome.status, outcome.err.count("BILLED"), "failed" in outcome.err) == (0, 2, False)
    assert {question: answers[question] for question, _ in ways.values()} == dict(ways.values())
    assert not [answer for answer in answers.values() if answer.startswith(("not tried", "not known"))]
    assert all(answer in outcome.out for answer in answers.values())
    private = r"\d{12}|\d+\.\d+\.\d+\.\d+|drill_|[a-z]+-[0-9a-f]{8}|arn:|vpcmend-drill|operator|Organization"
    assert re.findall(private, text) == []
    assert_no_trace(world, before)


def test_the_evidence_says_what_it_did_not_try_or_could_not_tell(box, vpcmend, tmp_path):
    _, _, answers = evidence(vpcmend, tmp_path)
    assert not [call for call in box.cloud.calls if call.action in ("CreateVpnConnection", "CreateTransitGateway")]
    assert (answers["keys-in-xml"], answers["refused-call-event"]) == ("not tried: it needs --with-vpn", "delivered")
    box.cloud.next_outside_addresses(*IN_ORDER)
    box.cloud.fail("cloudtrail:LookupEvents", "AccessDeniedException", times=1)
    box.cloud.fail("ec2:CreateTransitGateway", "UnauthorizedOperation", message=f"Denied to {ACCOUNT}")
    outcome, text, answers = evidence(vpcmend, tmp_path, "--with-vpn", "--with-transit-gateway")
    assert answers["tunnel-options-order"].endswith("try again") and ACCOUNT not in text
    assert answers["tgw-as-gateway"] == "not known: AWS answered UnauthorizedOperation"
    assert answers["keys-in-record"] == answers["lookup-by-resource"] == "not known: the experiment failed"
    assert outcome.err.count("an experiment failed") == 2


def test_each_open_question_in_the_docs_has_its_experiment():
    table = (ROOT / "docs/assumptions.md").read_text().partition("## Not known")[2].partition("\n## ")[0]
    rows = [
        re.findall(r"`([a-z-]+)`", row.split("|")[-2]) for row in table.splitlines() if row.startswith(("| W", "| In"))
    ]
    assert rows and all(rows) and {name for row in rows for name in row} <= QUESTIONS.keys()
