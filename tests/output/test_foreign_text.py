"""Whatever someone types into a Name tag stays text, wherever it is shown."""

import csv
import io
import json
import re
from dataclasses import replace

import pytest

from tests.output.hubs import cut_off
from tests.output.samples import HOME, NOW, WHOLE, digest, finding, mapped, peering, vpc, vpn
from vpcmend.model.finding import Party
from vpcmend.model.notice import News, Notice
from vpcmend.model.text import command, plain, quoted
from vpcmend.notices import chat, mail, programs
from vpcmend_cli.output.formats import Format
from vpcmend_cli.output.printing import html_page, show_timeline
from vpcmend_cli.output.timeline import Moment

NAMES = {
    "html": '"><img src=x><script>document.title=1</script>',
    "rich": "[bold red]x[/nothing] :fire:",
    "markdown": "*a* _b_ ~c~ ``` [d](https://example.com) {0}",
    "formula": "=1+1",
    "formula after a space": " @SUM(1)",
    "formula after a semicolon": 'x;=1+1;"-2',
    "escape": "\x1b[2J\x1b]0;x\x07\x9b31m",
    "newline": "x\n    forged command\r\n+1",
    "separators": "x\u2028y\u202ez\x85\ud800",
    "mention": "@channel",
    "slack mention": "<!channel> <@U1> &lt;!here&gt;",
}
each_name = pytest.mark.parametrize("name", NAMES.values(), ids=NAMES)


def named(name):
    """The checks quote other people's text in prose; everywhere else it arrives raw."""
    return finding(
        title=f"{name} was changed",
        detail=f"Name became {quoted(name)}.",
        advice=f"Put it back:\n    {command('aws', 'ec2', 'create-tags', '--tags', f'Key=Name,Value={name}')}",
        actors=(Party(name, name, NOW),),
        evidence={"name": name},
    )


def messages(name):
    return Notice(News.OPENED, named(name)), digest(findings=(named(name),), incomplete={str(HOME): name})


def assert_only_text(text):
    assert text.replace("\n", "").isprintable()
    assert not re.search(r"^\W*forged command\W*$", text, re.MULTILINE)


@each_name
@pytest.mark.parametrize("format", Format)
def test_no_format_passes_on_a_control_character_or_a_line_break(printed, name, format):
    assert_only_text(printed([named(name)], format))


@each_name
def test_the_terminal_shows_the_name_as_typed(printed, capsys, name):
    squeezed = plain(name).replace(" ", "")
    assert f'"{squeezed}"' in "".join(printed([named(name)]).split())
    show_timeline([Moment(NOW, name, f"{name} vpc-1")], {"vpc-1": name})
    text = capsys.readouterr().out
    assert_only_text(text)
    assert "".join(text.split()).count(squeezed) == 3


@each_name
def test_json_gives_back_the_exact_name(printed, name):
    assert json.loads(printed([named(name)], Format.JSON))[0]["evidence"]["name"] == name
    assert json.loads(programs.body(messages(name)[0]))["evidence"]["name"] == name


@each_name
@pytest.mark.parametrize("separator", ",;")
def test_no_spreadsheet_cell_is_a_formula(printed, name, separator):
    rows = list(csv.reader(io.StringIO(printed([named(name)], Format.CSV)), delimiter=separator))
    assert len(rows) >= 2
    assert [cell for row in rows for cell in row if cell.lstrip(' "').startswith(tuple("=+-@\t\r"))] == []


@each_name
def test_sarif_has_no_link_or_placeholder(printed, name):
    text = json.loads(printed([named(name)], Format.SARIF))["runs"][0]["results"][0]["message"]["text"]
    assert_only_text(text)
    assert not re.search(r"\]\(|(?<!\{)\{0\}", text)


@each_name
def test_mail_keeps_it_on_its_line(name):
    for message in messages(name):
        assert mail.subject(message).isprintable()
        assert_only_text(mail.body(message))
        assert quoted(name) in mail.body(message)


@each_name
def test_chat_mentions_nobody_and_formats_nothing(name):
    for message in messages(name):
        sent = json.loads(chat.body(message))
        text = "\n".join([sent["content"]["title"], sent["metadata"]["summary"], sent["content"]["description"]])
        assert_only_text(text.replace(chat.GAP, ""))
        assert not re.search(r"@channel|<[!@#]|&lt;", text)
        prose = re.sub(r"^```\n.*?\n```$", "", text, flags=re.MULTILINE | re.DOTALL)
        assert not re.search(r"[<*~@]|\b_|```|\]\(|https://example", prose)


def test_chat_withholds_a_command_rather_than_alter_it():
    description = json.loads(chat.body(messages("@channel")[0]))["content"]["description"]
    assert chat.WITHHELD in description
    assert "create-tags" not in description
    assert "Value=team@example.com" in chat.body(messages("team@example.com")[0])


def test_the_browser_shows_it_as_text(visit):
    names = list(NAMES.values())
    vpcs = [replace(vpc(str(n)), tags={"Name": name}) for n, name in enumerate(names)]
    network = mapped(
        *vpcs,
        *(peering("hub", str(n), tags={"Name": name}) for n, name in enumerate(names)),
        *(replace(vpn(str(n), "vgw-1"), tags={"Name": name}) for n, name in enumerate(names)),
    )
    findings = [replace(named(name), resource=vpcs[n].id) for n, name in enumerate(names)]
    timelines = {found.id: [Moment(NOW, found.name, found.name)] for found in findings}
    page = visit(html_page(findings, WHOLE, network, timelines))
    shown = sorted(map(plain, names))
    assert (page.title(), page.locator("img, script").count()) == ("vpcmend report", 1)
    assert sorted(page.locator(".card .name").all_text_contents()) == sorted(shown * 3)
    assert sorted(page.locator("summary bdi").all_text_contents()) == shown
    assert sorted(page.locator(".who").all_text_contents()) == shown


@each_name
def test_a_path_and_the_matrix_keep_it_as_text(name):
    page = cut_off(3, name=lambda number: f"{name}{number}", table=name).page
    assert 'class="hop stop changed"' in page and "<img" not in page and page.count("<script") == 1
    assert page.isascii() and not re.search(r"[\x00-\x09\x0b-\x1f]|&#(8232|8238|133|155);", page)
