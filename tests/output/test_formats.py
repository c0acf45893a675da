"""What the command prints, and which findings it picks."""

import csv
import io
import json
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from rich.cells import cell_len

from tests.output.samples import AWAY, LONG_COMMAND, NOW, WHOLE, finding, small_findings
from vpcmend.checks import CHECKS
from vpcmend.model.finding import Severity, Status
from vpcmend_cli.output.filters import Filters, fails
from vpcmend_cli.output.formats import Format
from vpcmend_cli.output.printing import show, show_timeline
from vpcmend_cli.output.timeline import Moment

LOW = finding(severity=Severity.LOW, check="peering-dns", account=AWAY.account)
CRITICAL = finding(severity=Severity.CRITICAL, region=AWAY.region)
MUTED = finding(severity=Severity.CRITICAL, status=Status.MUTED)
MEDIUM = finding(severity=Severity.MEDIUM)
ALL = [LOW, CRITICAL, MUTED, MEDIUM]


def audited(**evidence):
    return finding(account="", region="", evidence={"address": "aws_customer_gateway.office", **evidence})


@pytest.mark.parametrize(
    ("filters", "kept"),
    [
        (Filters(None, None, None, None, None), ALL),
        (Filters([], None, [], [], []), ALL),
        (Filters(checks=["peering-dns", "replacement"]), [LOW]),
        (Filters(severity=Severity.MEDIUM), [CRITICAL, MUTED, MEDIUM]),
        (Filters(statuses=[Status.MUTED]), [MUTED]),
        (Filters(accounts=[AWAY.account]), [LOW]),
        (Filters(regions=[AWAY.region]), [CRITICAL]),
        (Filters(severity=Severity.HIGH, statuses=[Status.OPEN]), [CRITICAL]),
    ],
)
def test_filters(filters, kept):
    assert filters.apply(ALL) == kept


def test_only_an_open_finding_at_the_threshold_fails_a_run():
    assert fails([MEDIUM], Severity.MEDIUM)
    assert fails([CRITICAL], Severity.LOW)
    assert not fails([MEDIUM, MUTED], Severity.HIGH)
    assert not fails([], Severity.INFO)


@pytest.mark.parametrize("format", Format)
def test_every_format_is_worst_first(printed, format):
    text = printed(ALL, format)
    expected = [CRITICAL, MEDIUM, LOW, *([] if format is Format.MARKDOWN else [MUTED])]  # A comment only counts those.
    assert sorted(expected, key=lambda found: text.index(found.id)) == expected


def test_no_findings_is_said_or_is_an_empty_document(printed):
    assert printed([]) == f"{WHOLE.source}\n\nNo findings.\n"
    assert json.loads(printed([], Format.JSON)) == json.loads(printed([], Format.ASFF)) == []
    assert json.loads(printed([], Format.SARIF))["runs"][0]["results"] == []
    assert printed([], Format.CSV).count("\n") == 1
    assert "No findings." in printed([], Format.HTML)


def test_the_table_fits_80_columns_except_for_commands_which_stay_whole(printed):
    wide = finding(resource="tgw-attach-0123456789abcdef0", evidence={"name": "東京" * 100}, title="x" * 200)
    lines = printed([finding(), wide]).splitlines()
    assert {line for line in lines if cell_len(line) > 80} == {f"    {LONG_COMMAND}"}
    assert sum(wide.resource in line for line in lines) == 1
    assert all(line == line.rstrip() for line in lines)


def test_the_table_has_names_beside_ids_and_the_advice_of_open_findings(printed):
    text = printed([finding(), finding(status=Status.RESOLVED, advice="stale advice")])
    assert f'{finding().resource} "office"' in text
    assert "Take it out of the second stack's state" in text
    assert "stale advice" not in text
    assert text.endswith("2 findings: 1 open (1 high), 1 resolved.\n")


def test_the_table_gives_the_terraform_address_and_file(printed):
    text = printed([audited(file="plan.json", line=7)])
    assert "aws_customer_gateway.office" in text
    assert "plan.json:7" in text


def test_colour_is_only_for_a_terminal_that_wants_it(printed, monkeypatch):
    piped = printed(ALL)
    assert "\x1b" not in piped
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    assert "\x1b[" in printed(ALL)
    monkeypatch.setenv("NO_COLOR", "1")
    assert printed(ALL) == piped


@pytest.mark.parametrize("format", Format)
def test_a_stream_that_lacks_a_character_still_gets_the_output(monkeypatch, format):
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    show([finding(title="東京")], format, WHOLE)
    assert (b"&#26481;" if format is Format.HTML else b"\\u6771") in stream.buffer.getvalue()


def test_json_is_one_array_of_every_finding(printed):
    assert json.loads(printed(small_findings(), Format.JSON)) == [found.to_json() for found in small_findings()]


def test_csv_has_a_row_for_each_finding(printed):
    [row] = csv.DictReader(io.StringIO(printed([finding()], Format.CSV)))
    assert (row["name"], row["severity"], row["advice"]) == ("office", "high", finding().advice)
    assert json.loads(row["evidence"]) == finding().evidence


def sarif_result(printed, found):
    log = json.loads(printed([found], Format.SARIF))
    [result] = log["runs"][0]["results"]
    assert log["version"] == "2.1.0"
    assert log["runs"][0]["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == found.check
    return result


@pytest.mark.parametrize(
    ("evidence", "uri", "line"),
    [
        ({"file": "my stack/plan.json", "line": 7}, "my%20stack/plan.json", 7),
        ({"file": str(Path.cwd() / "a.tfstate")}, "a.tfstate", 1),
        ({"file": "/elsewhere/a.tfstate", "line": None}, "file:///elsewhere/a.tfstate", 1),
    ],
)
def test_sarif_points_at_the_audited_file(printed, evidence, uri, line):
    [location] = sarif_result(printed, audited(**evidence))["locations"]
    assert location["physicalLocation"] == {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}
    assert location["logicalLocations"][0]["fullyQualifiedName"] == "aws_customer_gateway.office"


def sarif_rule(printed, found):
    [rule] = json.loads(printed([found], Format.SARIF))["runs"][0]["tool"]["driver"]["rules"]
    return rule


def test_a_sarif_rule_has_its_checks_summary_and_risk(printed):
    for found in (LOW, audited(file="plan.json")):
        rule, check = sarif_rule(printed, found), CHECKS[found.check]
        assert rule["shortDescription"] == {"text": check.summary}
        assert check.risk in rule["fullDescription"]["text"] and check.risk in rule["help"]["text"]


@pytest.mark.parametrize("name", CHECKS)
def test_a_sarif_rule_links_to_the_documentation_of_aws(printed, name):
    assert sarif_rule(printed, finding(check=name)).get("helpUri") == (CHECKS[name].aws_docs or None)


def test_sarif_takes_a_check_that_this_release_lacks(printed):
    rule = sarif_rule(printed, finding(check="later"))
    assert rule == {"id": "later", "shortDescription": {"text": "vpcmend's later check"}}


def test_sarif_gives_a_live_resource_a_logical_location(printed):
    [location] = sarif_result(printed, finding(resource="vpn-1"))["locations"]
    assert location.keys() == {"logicalLocations"}
    assert location["logicalLocations"][0]["fullyQualifiedName"] == "111111111111/eu-west-1/vpn-1"


def test_sarif_raises_no_alert_for_what_has_ended_or_is_muted(printed):
    assert sarif_result(printed, finding())["level"] == "error"
    assert sarif_result(printed, finding(status=Status.FIXED))["level"] == "none"
    assert sarif_result(printed, MUTED)["suppressions"] == [{"kind": "external"}]


@pytest.mark.usefixtures("printed")
def test_a_timeline_is_oldest_first(capsys):
    show_timeline([Moment(NOW + timedelta(seconds=5), "vpcmend", "fixed it"), Moment(NOW, "", "became active")], {})
    assert capsys.readouterr().out.splitlines() == [
        "2026-03-04T02:15:00Z  became active",
        "2026-03-04T02:15:05Z  fixed it",
        "                      by vpcmend",
    ]
    show_timeline([], {})
    assert capsys.readouterr().out == "Nothing is recorded.\n"


def test_importing_the_package_loads_no_renderer():
    script = "import sys, vpcmend_cli.output.printing; print(*{'jinja2', 'rich'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
