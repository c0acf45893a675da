"""What people and programs are sent."""

import json
import subprocess
import sys

import pytest

from tests.output.samples import AWAY, HOME, LONG_COMMAND, NOW, TAKER, digest, finding
from vpcmend.model.finding import Finding, Party, Severity, Status
from vpcmend.model.notice import News, Notice
from vpcmend.notices import chat, mail, programs
from vpcmend.notices.links import console_link
from vpcmend.notices.prose import CUT, excerpt

SNS_BYTES = 256 * 1024


def opened(**changes):
    return Notice(News.OPENED, finding(**changes))


def test_mail_says_what_happened_to_what_by_whom_and_what_to_do():
    notice = opened()
    found, text = notice.finding, mail.body(notice)
    for fact in (found.title, found.detail, HOME.account, HOME.region, f'{found.resource} "office"'):
        assert fact in text
    assert f"{TAKER} (terraform) at 2026-03-04T02:15:00Z" in text
    assert console_link(found) in text
    assert f"\n    {LONG_COMMAND}\n" in text
    assert f"\n    vpcmend mute {found.id} --reason " in text
    assert f"\n    vpcmend history {found.resource}\n" in text
    assert "undo" not in text


def test_news_of_a_finding_that_has_ended_meanwhile_asks_for_no_confirmation():
    notice = opened(evidence={"ended": "The old values are back."})
    assert mail.subject(notice).startswith("[vpcmend] Already ended, was ")
    assert "vpcmend mute" not in mail.body(notice) and "Confirm" not in mail.body(notice)


def test_mail_about_a_fix_says_how_to_undo_it():
    notice = Notice(News.FIXED, finding(status=Status.FIXED))
    assert mail.subject(notice).startswith("[vpcmend] Fixed: ")
    assert f"    vpcmend undo {notice.finding.id}\n" in mail.body(notice)


@pytest.mark.parametrize("channel", [mail, chat])
def test_a_resolved_finding_asks_for_nothing(channel):
    text = channel.body(Notice(News.RESOLVED, finding(status=Status.RESOLVED)))
    assert "Resolved: " in text
    assert LONG_COMMAND not in text
    assert "vpcmend mute" not in text


@pytest.mark.parametrize("news", News)
@pytest.mark.parametrize("title", ["Short", "cgw-0abc was taken over"])
def test_the_subject_has_the_id_once_if_there_is_no_name(news, title):
    assert mail.subject(Notice(news, finding(title=title, resource="cgw-0abc", evidence={}))).count("cgw-0abc") == 1


@pytest.mark.parametrize(
    ("region", "resource", "link"),
    [
        ("eu-west-1", "rtb-1", "console.aws.amazon.com/vpc/home?region=eu-west-1#RouteTableDetails:RouteTableId=rtb-1"),
        ("cn-north-1", "vpc-1", "console.amazonaws.cn/vpc/home?region=cn-north-1#VpcDetails:VpcId=vpc-1"),
        ("us-gov-west-1", "111111111111", "console.amazonaws-us-gov.com/vpc/home?region=us-gov-west-1"),
        ("eu-west-1", 'vpc-1"><b>', "console.aws.amazon.com/vpc/home?region=eu-west-1"),
    ],
)
def test_the_console_link_fits_the_partition_and_the_kind(region, resource, link):
    assert console_link(finding(region=region, resource=resource)) == f"https://{link}"


def test_an_attachment_is_not_linked_as_its_gateway():
    assert "#TransitGatewayAttachmentDetails:" in console_link(finding(resource="tgw-attach-0abc"))


@pytest.mark.parametrize("channel", [mail, chat])
def test_a_digest_lists_the_worst_and_what_was_missed(channel):
    text = channel.body(digest())
    for fact in ("3 open findings", "1 high, 2 low", finding().id, "and 2 more", f"{AWAY}: ec2:DescribeVpcs"):
        assert fact in text
    assert "vpcmend findings" in text


def test_an_empty_digest_does_not_pass_for_a_clean_one_when_it_is_incomplete():
    empty = digest(open={}, findings=(), fixed=0, severity=Severity.INFO)
    assert mail.subject(empty) == "[vpcmend] Backfill incomplete in 1 place: nothing open"


def test_programs_get_the_finding_and_attributes_to_filter_on():
    notice = opened()
    assert Finding.from_json(json.loads(programs.body(notice))) == notice.finding
    expected = {"check": "ownership-takeover", "severity": "high", "status": "open", "account": HOME.account}
    assert programs.attributes(notice) == {k: {"DataType": "String", "StringValue": v} for k, v in expected.items()}


def test_programs_get_a_digest_with_findings_and_times_in_the_public_form():
    message = json.loads(programs.body(digest()))
    assert message.keys() == {"schema", "digest"}
    assert message["digest"]["findings"] == [finding().to_json()]
    assert message["digest"]["finished"] == "2026-03-04T02:19:00Z"
    assert "truncated" not in message["digest"]


@pytest.mark.parametrize(("counts", "status"), [({"low": 1}, "open"), ({"low": 0}, "resolved"), ({}, "resolved")])
def test_a_digest_matches_the_filter_of_each_of_its_accounts(counts, status):
    attributes = programs.attributes(digest(open=counts))
    assert (attributes["check"]["StringValue"], attributes["status"]["StringValue"]) == ("digest", status)
    assert attributes["account"]["DataType"] == "String.Array"
    assert json.loads(attributes["account"]["StringValue"]) == [HOME.account, AWAY.account]


def test_chat_keeps_one_thread_for_a_finding():
    first, last, other = (
        json.loads(chat.body(notice))
        for notice in (opened(id="a1"), Notice(News.RESOLVED, finding(id="a1")), opened(id="b2"))
    )
    assert (first["version"], first["source"], first["content"]["textType"]) == ("1.0", "custom", "client-markdown")
    assert first["metadata"]["threadId"] == last["metadata"]["threadId"] != other["metadata"]["threadId"]
    assert f"```\n{LONG_COMMAND}\n```" in first["content"]["description"]


def test_chat_leaves_argument_names_as_they_are_typed():
    assert "use transit_gateway_id" in chat.body(opened(advice="use transit_gateway_id"))


@pytest.mark.parametrize("filler", ["x", "é", "\U0001f525", "\x1b", "](", "a\n    b\n"])
def test_every_message_fits_however_large_the_finding(filler):
    text = filler * (90_000 // len(filler))
    huge = finding(
        title=text,
        detail=text,
        advice=text,
        resource=text,
        evidence={"name": text, "more": text},
        actors=(Party(text[:3000], text[:3000], NOW),) * 30,
    )
    accounts = tuple(f"{number:012d}" for number in range(20_000))
    crowded = digest(accounts=accounts, incomplete=dict.fromkeys(accounts[:300], text[:900]), findings=(huge,) * 2)
    for message in (Notice(News.OPENED, huge), crowded):
        attributes = len(json.dumps(programs.attributes(message), separators=(",", ":")).replace('\\"', '"'))
        for channel in (mail, programs, chat):
            assert len(channel.body(message).encode()) + attributes < SNS_BYTES
        assert len(mail.subject(message).encode()) < 100
        assert mail.subject(message).isprintable()
        content = json.loads(chat.body(message))["content"]
        assert len(content["title"]) <= 250
        assert len(content["description"]) <= 8000
    assert json.loads(programs.body(Notice(News.OPENED, huge)))["evidence"]["truncated"]
    assert json.loads(programs.body(crowded))["digest"]["truncated"]


def test_a_command_is_never_cut_in_half():
    for limit in range(len(CUT), 200):
        text = excerpt(finding().advice, limit)
        assert len(text) <= limit
        assert text == finding().advice or (text.endswith(CUT) and "terraform" not in text)


def test_notices_import_nothing_outside_the_standard_library():
    script = (
        "import sys; before = set(sys.modules); from vpcmend.notices import asff, chat, mail, programs; "
        "print(*{name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["vpcmend"]
