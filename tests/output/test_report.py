"""The report, as a browser shows it."""

import re
from functools import cache

import pytest
from playwright.sync_api import expect

from tests.output.hubs import Scene, cut_off, hub, leaking, network, transit_table, victim
from tests.output.samples import LONG_COMMAND, TAKER, WHOLE, finding, mapped, rid, small_findings, small_page, vpc
from vpcmend.model.finding import Severity, Status
from vpcmend_cli.output.printing import html_page

WINDOWS = [(375, 740), (850, 720), (1024, 720), (1440, 800)]
FAULTS_OF_LAYOUT = """() => {
  const shown = [...document.querySelectorAll(".card, .hop")].filter((one) => one.checkVisibility());
  const boxes = shown.map((one) => one.getBoundingClientRect());
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const isCut = (text) => text.scrollWidth > text.clientWidth + 1;
  return {
    overlaps: boxes.filter((a, index) => boxes.slice(0, index).some((b) => overlap(a, b))).length,
    cut: shown.flatMap((one) => [...one.querySelectorAll(".name, .id")]).filter(isCut).length,
    sideways: document.documentElement.scrollWidth > innerWidth,
  };
}"""
NO_FAULTS = {"overlaps": 0, "cut": 0, "sideways": False}


@cache
def thousand():
    tables = {f"unit-{number}": range(50 * number, 50 * number + 50) for number in range(20)}
    others = [number for number in tables["unit-13"] if number != victim(1000)]
    return Scene(network(*hub(tables)).then(transit_table("unit-13", others)))


def test_the_page_names_nothing_to_load():
    for page in (small_page(), leaking().page):
        assert "default-src 'none'" in page
        assert not re.search(r"\bsrc=|url\(|@import", page)
        links = re.findall(r'href="([^"]*)"', page)
        assert all(link.startswith(("#", "data:", "https://console.aws.amazon.com/")) for link in links)
        assert [link for link in links if link.startswith("#") and page.count(f' id="{link[1:]}"') != 1] == []


def test_without_a_network_there_is_no_map_and_the_actors_are_the_timeline(visit):
    page = visit(html_page(small_findings(), WHOLE))
    page.locator("#search").fill("peering-acceptance")
    assert (page.locator("#map, .matrix").count(), page.locator(".finding:visible").count()) == (0, 1)
    assert TAKER.partition("/")[2] in page.locator(".who").all_text_contents()[1]


def test_a_small_network_is_shown_whole_with_its_findings_marked(visit):
    page = visit(small_page(), 1440, 900)
    assert page.locator(".card").count() == page.locator(".card:visible").count()
    marks = page.locator(".mark").evaluate_all(
        "all => all.map((a) => [a.parentNode.querySelector('.name').innerText, a.firstChild.textContent])"
    )
    assert dict(marks) == {
        "office": "high",
        "warehouse-vpn": "medium",
        "payments-to-partner": "low",
        "shared-to-analytics": "fixed",
    }
    assert page.locator("pre").first.text_content() == LONG_COMMAND
    assert "CreateCustomerGateway returned the same id" in page.locator(".finding ol").first.inner_text()
    for width, height in WINDOWS:
        page.set_viewport_size({"width": width, "height": height})
        assert (width, page.evaluate(FAULTS_OF_LAYOUT)) == (width, NO_FAULTS)


@pytest.mark.parametrize(
    ("spokes", "how", "hop"),
    [(5, "propagation", "prod"), (60, "propagation", "prod"), (60, "association", "team-40"), (1000, "", "unit-13")],
)
def test_the_first_screen_has_the_spoke_that_is_cut_off_and_the_hop_where_it_stops(visit, spokes, how, hop):
    page = visit((cut_off(spokes, how) if how else thousand()).page)
    card = page.locator(f"#map-{rid('vpc', victim(spokes))}")
    assert page.locator(".card.vpc").count() == spokes
    expect(card.locator(".mark")).to_contain_text("high")
    expect(card.locator(".verdict")).to_contain_text(hop)
    expect(page.locator(".hop.stop.changed .name")).to_have_text(hop)
    expect(page.locator(".hub > .head")).to_contain_text("core-eu")
    assert page.locator(".card.vpc:visible").count() <= 5
    for width, height in WINDOWS:
        page.set_viewport_size({"width": width, "height": height})
        expect(card).to_be_in_viewport(ratio=1)
        if width > 375:
            expect(page.locator(".hop.stop")).to_be_in_viewport(ratio=1)
        assert (width, page.evaluate(FAULTS_OF_LAYOUT)) == (width, NO_FAULTS)


def test_an_opened_fold_uses_the_windows_width(visit):
    page = visit(cut_off(60).page, 1440, 800)
    page.get_by_text("58 VPCs").click()
    lefts = page.locator(".fold .card").evaluate_all("all => all.map((card) => card.getBoundingClientRect().left)")
    assert len(set(lefts)) >= 6
    assert page.evaluate(FAULTS_OF_LAYOUT) == NO_FAULTS


def test_a_search_finds_one_vpc_in_a_thousand(visit):
    page = visit(thousand().page)
    page.locator("#search").fill("10.62.112.")
    expect(page.locator(".card.vpc:visible .name")).to_have_text(["team-999"])
    page.get_by_role("button", name="Show all").click()
    expect(page.locator(".card.vpc:visible")).to_have_count(2)


def test_the_page_opens_on_a_path_only_if_that_is_the_worst_problem(visit):
    scene = cut_off(60)
    worse = finding(severity=Severity.CRITICAL, resource=rid("vpc", 7))
    page = visit(html_page([*scene.findings, worse], WHOLE, scene.source))
    expect(page.locator(".path")).to_be_hidden()
    expect(page.locator(".card.vpc .name").first).to_have_text("team-7")


def test_long_names_are_shown_whole(visit):
    names = [f"payments-production-eu-west-1-{'x' * 60}-{end}" for end in ("blue", "green")]
    page = visit(html_page([], WHOLE, mapped(*map(vpc, names))), 375, 740)
    assert page.locator(".name").all_inner_texts() == names
    assert page.evaluate(FAULTS_OF_LAYOUT) == NO_FAULTS


def test_a_long_name_does_not_make_the_bar_fill_a_phone(visit):
    named = vpc("long-" * 50)
    page = visit(html_page([finding(resource=named.id)], WHOLE, mapped(named)), 375, 740)
    page.locator(".mark").click()
    assert page.locator("#filters").bounding_box()["height"] < 120


def test_an_undone_fix_is_not_green(visit):
    fixes = [
        finding(resource=rid("vpc", state), status=Status.FIXED, evidence={"fix": {"state": state}})
        for state in ("confirmed", "undone")
    ]
    page = visit(html_page(fixes, WHOLE, mapped(vpc("confirmed"), vpc("undone"))))
    badges = page.locator(".mark .badge:visible")
    expect(badges).to_have_text(["fixed", "undone"])
    assert len(set(badges.evaluate_all("all => all.map((one) => getComputedStyle(one).backgroundColor)"))) == 2
    assert sorted(page.locator(".finding .badge").all_text_contents()) == ["fixed", "undone"]
