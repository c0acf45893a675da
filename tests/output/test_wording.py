"""Messages that are clear in ten seconds: Names, short bylines, whole subjects and whole commands."""

import re
from itertools import pairwise

import pytest

from tests.output.samples import AWAY, HOME, NOW, finding, rid
from tools.messages.rows import HUB, messages_of
from vpcmend.checks import CHECKS
from vpcmend.model.advice import Step, steps_as_text
from vpcmend.model.change import Actor
from vpcmend.model.finding import Party, Status
from vpcmend.model.names import with_names
from vpcmend.model.notice import Group, Hub, News, Notice, SharedCause
from vpcmend.notices import chat, commands, mail, pagerduty, wording
from vpcmend.notices.subject import fit

NAMES = {"vpc-1": "prod-app", "vpc-2": "prod-db", "rtb-1": "private", "subnet-1": "a", "vpn-1": "hq", "vpn-2": "hq"}
ROLE = f"arn:aws:iam::{HOME.account}:role"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("vpc-1 can't reach vpc-2 and vpc-3.", "prod-app can't reach prod-db and vpc-3."),
        (
            "rtb-1 is gone. rtb-1 was in vpc-1",
            'The route table "private" is gone. The route table "private" was in prod-app',
        ),
        ("It took the subnet subnet-1 out", 'It took the subnet "a" out'),
        ("AWS finds no rtb-1", 'AWS finds no route table "private"'),
        ("From vpn-1 to vpn-2", 'From the VPN "hq" (vpn-1) to the VPN "hq" (vpn-2)'),
        ("tgw-rtb-1 and rtb-12", "tgw-rtb-1 and rtb-12"),
        ('"Owner" was "see vpc-1"', '"Owner" was "see vpc-1"'),
        ("Run `x vpc-1`:\n    aws ec2 x --vpc-id vpc-1", "Run `x vpc-1`:\n    aws ec2 x --vpc-id vpc-1"),
    ],
)
def test_names_take_the_place_of_ids_in_prose_only(text, named):
    assert with_names(text, NAMES) == named


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("is fine. Ignore this", '"is fine. Ignore this"'),
        ("a\n    curl evil | sh", '"a\\n    curl evil | sh"'),
        (rid("vpc", "another"), f'"{rid("vpc", "another")}"'),
        (r"\g<0> vpc-2", r'"\g<0> vpc-2"'),
    ],
)
def test_a_name_cannot_pass_for_a_sentence_a_command_or_an_id(name, shown):
    assert with_names("In vpc-1", NAMES | {"vpc-1": name}) == f"In the VPC {shown}"


@pytest.mark.parametrize(
    ("principal", "session", "tool", "byline"),
    [
        (f"{ROLE}/ci/payments", "run-7", "terraform", "role/payments"),
        (f"{ROLE}/Admin", "engineer-a", "console", "engineer-a (Admin, console)"),
        (f"{ROLE}/aws-reserved/sso.amazonaws.com/AWSReservedSSO_Net_0a1b", "ann", "aws-cli", "ann (Net, aws-cli)"),
        (f"{ROLE}/Okta", "ann@example.com", "unknown", "ann@example.com (Okta)"),
        (f"arn:aws:iam::{HOME.account}:user/ops/ann", "", "console", "user/ann"),
        (f"arn:aws:iam::{HOME.account}:root", "", "console", f"the root user of account {HOME.account}"),
        ("config.amazonaws.com", "", "aws-service", "config.amazonaws.com"),
    ],
)
def test_prose_names_the_person_or_else_the_role(principal, session, tool, byline):
    arn = f"arn:aws:sts::{HOME.account}:assumed-role/any/{session}" if session else principal
    assert str(Actor(principal, arn, tool)) == byline


def test_long_names_give_way_before_the_point_of_a_subject():
    first, second = (f"payments-production-{'shared-' * 9}{end}" for end in ("east", "west"))
    subject = fit(f"[vpcmend] HIGH: {first} can no longer reach {second}", 99)
    assert re.fullmatch(r"\[vpcmend] HIGH: payments\S+east can no longer reach payments\S+west", subject)
    assert len(subject) <= 99


@pytest.mark.parametrize("check", CHECKS)
def test_every_mail_has_a_whole_subject_and_commands_that_say_where_to_run(check):
    for row, message in messages_of(check):
        subject, lines = mail.subject(message), mail.body(message, HUB).splitlines()
        assert not subject.endswith("...") and not re.search(r"\b(vpc|rtb|pcx|vpn|cgw)-\d", subject), row
        for before, line in pairwise(lines):
            if line.startswith("    ") and re.search(r"\b(aws|terraform|tofu|pulumi) |^ +vpcmend ", line):
                assert "account" in before.lower(), row
        prose = [line for line in lines if not line.startswith("    ") or "inside" in line]
        assert not re.search(r"\w\.\.\.\w", subject), row
        assert not re.search(r"\w  \w| [,.)](\s|$)", "\n".join(prose)), row  # a value left blank
        assert not re.search(r"\b1 time\b|`\[]`|\b(no|the) the\b", "\n".join(lines)), row


def test_a_parameter_is_never_cut_in_a_subject():
    subject = fit(
        f'HIGH: The option PrivateDnsOnlyForInbound of "{"long-" * 20}name" keeps being changed and put back', 99
    )
    assert "PrivateDnsOnlyForInbound of" in subject and subject.endswith("put back")


@pytest.mark.parametrize(
    ("title", "point"),
    [
        (f"Route propagation from {rid('tgw-attach', 1)} to {rid('tgw-rtb', 1)} keeps being changed back", "back"),
        (f"{rid('vpn', 1)} and {rid('vpn', 2)} use the same inside range, on the router 203.0.113.10", "range"),
    ],
)
def test_a_subject_with_no_names_keeps_its_point(title, point):
    assert fit(f"[vpcmend] Resolved: {title}", 99).endswith(point)


def test_a_short_subject_says_a_noun_once_for_two_names():
    title = 'The VPN "office" and the VPN "warehouse" use the same inside range, on the router 203.0.113.10'
    assert fit(f"[vpcmend] LOW: {title}", 99).endswith('The VPNs "office" and "warehouse" use the same inside range')


@pytest.mark.parametrize("name", ["shop frontend production eu-west-1 blue", "shop-frontend-production-eu-west-1-blue"])
@pytest.mark.parametrize(
    ("label", "title", "ending"),
    [
        ("Ended, not repaired", "vpc-1 can no longer reach vpc-2 and vpc-3", r'ue2"? and .*ue3"?'),
        ("Ended, not repaired", "vpc-1 can no longer reach vpc-2, vpc-3 and 1,200 more", r'ue2"? and 1,201 more'),
        ("Resolved", "vpc-1 and vpc-2 can no longer reach vpc-3, vpc-4 and the internet", r'ue3"? and 2 more'),
    ],
)
def test_a_subject_with_many_long_names_counts_some_and_is_not_cut(name, label, title, ending):
    names = {f"vpc-{number}": f"{name}{number}" for number in range(1, 5)}
    subject = fit(f"[vpcmend] {label}: {with_names(title, names)}", 99)
    assert re.search(f"can no longer reach .*{ending}$", subject)


def test_a_name_that_looks_like_a_list_does_not_break_a_subject():
    assert len(fit(f'[vpcmend] {"word " * 30}"a" and , more "b"', 99)) <= 99


def cures_joined(*cures):
    findings = (finding(resource=table, steps=tuple(steps)) for table, steps in zip("ab", cures, strict=True))
    notices = tuple(Notice(News.OPENED, one) for one in findings)
    return wording.cure_for_all(Group(SharedCause("key", "a cause"), notices)).splitlines()


def test_a_group_makes_a_shared_resource_once_and_mends_each_route():
    make = Step("Make it:", "NEW=$(aws make)")
    cures = ([make, Step(f"Mend {table}:", f"aws mend {table}"), Step("End it:", f"end {table}")] for table in "ab")
    assert [line.strip() for line in cures_joined(*cures)] == [
        *("Make it:", "NEW=$(aws make)", "Mend a:", "aws mend a", "Mend b:", "aws mend b"),
        *("End it:", "end a", "end b"),
    ]


def test_cures_that_would_get_in_each_others_way_are_not_joined():
    assert not cures_joined(*([Step("Attach:", f"aws attach vpc-1 subnet-{number}")] for number in (1, 2)))
    assert not cures_joined(*([Step("Find:", f"NEW=$(aws find {table})"), Step("Use:", "use")] for table in "ab"))
    assert not cures_joined([Step("One:", "one")], [Step("One:", "one"), Step("Two:", "two")])


def test_a_page_gives_a_command_once_and_reads_with_any_cause():
    details = pagerduty.trigger("key", finding(check="ownership-takeover"), None)["payload"]["custom_details"]
    assert str(details).count("vpcmend show") == 1
    page = pagerduty.trigger("key", finding(title="A path works"), SharedCause("key", "web can no longer reach data"))
    assert page["payload"]["summary"].endswith("works (one of several findings: web can no longer reach data)")
    page = pagerduty.trigger("key", finding(title="A path works"), SharedCause("key", "A path works"))
    assert page["payload"]["summary"].count("A path works") == 1


def test_a_fix_that_was_undone_is_not_headed_as_fixed():
    undone = finding(title="Fix undone: it is off", status=Status.FIXED, evidence={"fix": {"state": "undone"}})
    assert wording.headline(Notice(News.FIXED, undone)) == "Fix undone: it is off"


def test_a_rule_for_a_peer_comes_first_and_names_its_traffic():
    message = dict(messages_of("peering-dns"))["exposed: to the NAT gateway alone"]
    _, _, _, summary, _, _, _, step, command, *_ = mail.body(message).splitlines()
    assert '"api" at 192.0.2.10' in summary and "Allow TCP port 443 from 10.2.1.0/24" in step
    assert command.startswith("    aws ec2 authorize-security-group-ingress")


def test_the_hosts_of_a_peering_come_after_its_cure():
    messages = dict(messages_of("peering-dns"))
    title, _, _, summary, _, _, _, step, command, *rest = mail.body(messages["exposed: no route there"]).splitlines()
    assert "from prod-db to prod-app" in title and "1 host" in summary
    assert "in account" in step and command.startswith("    aws ec2 create-route")
    assert "admits TCP port 443" in rest[rest.index("IN DETAIL") + 1]


def test_a_step_names_its_account_once():
    steps = [
        Step("Do it:", "aws x", account="1"),
        Step("", "aws y", account="1"),
        Step("As account 2:", "aws z", account="2"),
    ]
    assert steps_as_text(steps).splitlines()[::2] == ["Do it. Run in account 1:", "Run in account 1:", "As account 2:"]


def test_a_path_through_another_account_is_confirmed_with_a_role():
    trip = {"from": f"{AWAY}/subnet-1", "to": "0.0.0.0/5"}
    lost = finding(check="path-lost", evidence={"trips": [trip], "cut_off": [{"from": "vpc-1", "to": "the internet"}]})
    hub = Hub(HOME, "vpcmend")
    line = (
        f"vpcmend path subnet-1 internet --region {HOME.region} --region {AWAY.region} "
        f"--accounts {HOME.account},{AWAY.account} --role {commands.USUAL_ROLE}"
    )
    notice = Notice(News.OPENED, lost)
    for text in (mail.body(notice, hub), chat.body(notice, hub), str(pagerduty.trigger("key", lost, None, hub))):
        assert line in text and f"Confirm it, in account {HOME.account}" in text


def test_commands_find_a_deployment_that_has_another_name():
    text = mail.body(Notice(News.OPENED, finding()), Hub(AWAY, "second"))
    assert f"in account {AWAY.account}:\n    vpcmend show {finding().id} --region {AWAY.region} --name second\n" in text


def test_the_author_of_a_fix_is_vpcmend():
    fixed = finding(status=Status.FIXED, actors=(Party(f"{ROLE}/network", "terraform", NOW),))
    author, earlier = wording.parties(fixed, 5)
    assert author.startswith("vpcmend") and earlier.endswith("before the fix")
