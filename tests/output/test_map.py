"""What the report's map says about a network, and where it puts it."""

from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.checks.builder import PAYMENTS
from tests.checks.rounds import network
from tests.checks.rules import path_lost
from tests.output.hubs import (
    GATEWAY,
    SEGMENTS,
    Scene,
    attachment,
    cut_off,
    hub,
    inspected,
    leaking,
    transit_table,
    victim,
)
from tests.output.samples import AWAY, HOME, NOW, finding, mapped, peering, rid, small_network, vpc, vpn
from tests.paths import estate
from vpcmend.model.change import Change
from vpcmend.model.finding import Party, Status
from vpcmend.model.journal import Action, Journal, Sighting, Verb
from vpcmend.model.resources import Attachment, InternetGateway, Route, RouteTable
from vpcmend.model.settings import flag
from vpcmend_cli.output.report.cards import Cards
from vpcmend_cli.output.report.directory import Directory
from vpcmend_cli.output.report.marks import Marks, state_of
from vpcmend_cli.output.report.matrix import MAX_ZONES, Reach
from vpcmend_cli.output.report.panels import MAX_TROUBLED, panels_of
from vpcmend_cli.output.report.traces import drawn_paths
from vpcmend_cli.output.timeline import Moment, timeline_of


def panels(source, *findings):
    directory = Directory(source.state)
    cards = Cards(directory, Marks(directory, findings), drawn_paths(directory, findings), source.journals)
    return panels_of(directory, cards, Reach(directory, source.intent, findings).segments(), ())


def cards(source, *findings):
    return {card.id: card for panel in panels(source, *findings) for card in panel.cards}


def lines(card):
    return [f"{line.flag} {line.text}".strip() for line in card.lines]


def outline(scene):
    """Each group of the first panel: its heading, the cards in view, and its folds."""
    return [
        (
            group.head.name if group.head else group.title.partition(":")[0],
            [chain[0].name for chain in group.chains],
            [fold.label for fold in group.folds],
        )
        for group in panels(scene.source, *scene.findings)[0].groups
    ]


# Cards


@pytest.mark.parametrize(("here", "there"), [(True, False), (False, True)])
def test_a_peering_seen_from_both_ends_is_one_card_with_each_owners_word_on_dns(here, there):
    ours = peering("app", "db", (True, here), AWAY, tags={})
    source = mapped(vpc("app"), ours, away=(vpc("db"), peering("app", "db", (None, there), AWAY)))
    (panel,) = panels(source)
    _, card, _ = panel.cards
    assert card.name == "app-to-db"
    assert [line.flag for line in card.lines] == ["DNS on", "DNS on" if there else "DNS off"]
    assert all(card.is_described for card in panel.cards)


def test_what_is_known_only_by_id_still_gets_a_card():
    found = cards(small_network())
    unlisted = {rid("vpc", "partner"), rid("tgw", "hub"), rid("tgw-rtb", "hub"), rid("vgw", "warehouse")}
    assert {key for key, card in found.items() if not card.is_described} == unlisted
    assert lines(found[rid("vpc", "partner")]) == ["172.20.0.0/16", str(AWAY)]
    assert lines(found[rid("pcx", ("payments", "partner"))])[0] == "DNS ? payments"


def tunnels(connection, *findings):
    return lines(cards(mapped(connection), *findings)[connection.id])


def test_tunnels_are_numbered_as_requested_and_not_as_the_xml_lists_them():
    assert tunnels(vpn("office", "vgw-1", (True, False))) == ["up #1 203.0.113.80", "down #2 198.51.100.19"]


def test_the_order_that_a_finding_took_from_the_create_request_wins():
    connection = vpn("office", "vgw-1")
    rows = [{"outside_address": "198.51.100.19"}, {"outside_address": "203.0.113.80"}]
    found = finding(check="vpn-tunnel-order", resource=connection.id, evidence={"tunnels": rows})
    assert tunnels(connection, found) == ["up #1 198.51.100.19", "up #2 203.0.113.80"]


def test_tunnels_get_no_number_when_the_order_is_not_known():
    assert tunnels(replace(vpn("office", "vgw-1"), options=(), up={})) == ["? #? 198.51.100.19", "? #? 203.0.113.80"]


OFF = peering("app", "db", (True, False))
SETTING = OFF.accepter.dns_setting
SET_OFF = Change("1", NOW, HOME, "ModifyVpcPeeringConnectionOptions", PAYMENTS, OFF.id, settings={SETTING: flag(False)})
HELD = finding(check="peering-dns", resource=OFF.id, evidence={"side": "accepter"})
UNDONE = replace(HELD, id="undone", status=Status.FIXED, evidence={"side": "accepter", "fix": {"state": "undone"}})
ASKED = Action(NOW - timedelta(minutes=2), Verb.UNDO, "arn:aws:sts::123456789012:assumed-role/Admin/dana", UNDONE.id)
SET_ON = replace(SET_OFF, event_id="0", time=NOW - timedelta(minutes=1), settings={SETTING: flag(True)})


@pytest.mark.parametrize(
    ("resources", "entries", "findings", "reason"),
    [
        ([OFF], [SET_OFF], [], f"set by {PAYMENTS} at 2026-03-04 02:15 UTC"),
        ([OFF], [SET_OFF], [UNDONE], f"the fix was undone by {PAYMENTS}"),
        ([OFF], [ASKED, SET_OFF], [UNDONE], "the fix was undone by dana (Admin) at 2026-03-04 02:13 UTC"),
        ([OFF], [replace(ASKED, by="arn:aws:iam::123456789012:user/kim")], [UNDONE], "undone by user/kim"),
        ([OFF], [ASKED, SET_ON, SET_OFF], [UNDONE], f"the fix was undone by {PAYMENTS}"),
        ([OFF], [], [UNDONE], "the fix was undone"),
        ([replace(OFF, tags={"vpcmend:dns": "Off"})], [], [], "the peering has the tag vpcmend:dns = off"),
        ([OFF, replace(vpc("db"), tags={"vpcmend:dns": "off"})], [], [], "the VPC has the tag vpcmend:dns = off"),
        ([replace(OFF, tags={"vpcmend:ignore": "peering-dns"})], [], [], "the peering has the tag vpcmend:ignore"),
        ([OFF], [Sighting(NOW, 1, {SETTING: flag(True)})], [], "no record shows who turned it off"),
        ([peering("app", "db", (True, False), AWAY)], [], [], f"for account {AWAY.account} to set"),
        ([replace(OFF, state="provisioning")], [], [], "only once the peering is active"),
        ([OFF], [], [HELD], "its finding says how to turn it on"),
        ([OFF], [], [], "no record shows that anyone chose it"),
    ],
)
def test_dns_off_has_its_reason(resources, entries, findings, reason):
    source = mapped(*resources, journals={OFF.id: Journal(entries)})
    line = lines(cards(source, *findings)[OFF.id])[1]
    assert line.startswith("DNS off") and reason in line


# Badges


def test_a_badge_counts_every_finding_that_names_the_resource_or_a_part_of_it():
    app = vpc("app")
    by_evidence = finding(resource="vpce-1", evidence={"vpc": app.id})
    by_table = finding(resource="rtb-1")
    by_text = finding(resource=OFF.id, detail=f"{app.id} has no route to it.")
    resolved = finding(resource=app.id, status=Status.RESOLVED)
    source = mapped(app, OFF, RouteTable(id="rtb-1", vpc=app.id))
    found = cards(source, by_evidence, by_table, by_text, resolved, finding(resource="rtb-2"))
    marked = {key: card.mark.findings for key, card in found.items() if card.mark.findings}
    assert marked == {app.id: [by_evidence, by_table, by_text], OFF.id: [by_text]}


@pytest.mark.parametrize("fix", [{"state": "undone"}, {"state": "confirmed", "opt_out": "a tag"}])
def test_a_fix_that_is_no_longer_in_force_outranks_one_that_is(fix):
    fixed = finding(resource=OFF.id, status=Status.FIXED, evidence={"fix": {"state": "confirmed"}})
    mark = cards(mapped(OFF), fixed, replace(UNDONE, evidence={"fix": fix}))[OFF.id].mark
    assert [state_of(one) for one in mark.own] == ["undone", "fixed"]


def test_only_the_spoke_that_is_cut_off_is_marked_as_such():
    scene = cut_off(60)
    vpcs = [card for card in cards(scene.source, *scene.findings).values() if card.kind == "vpc"]
    assert [(card.name, lines(card)[-1]) for card in vpcs if card.mark.own] == [
        ("team-40", "Stops at the transit table prod")
    ]
    assert sum(bool(card.mark.far) for card in vpcs) >= 50


# Panels


def test_spokes_are_under_their_table_and_the_healthy_ones_are_folded():
    assert outline(cut_off(60)) == [("prod", ["team-40"], ["59 VPCs"])]
    assert outline(cut_off(60, "association")) == [("No route table", ["team-40"], []), ("prod", [], ["59 VPCs"])]
    assert outline(cut_off(5)) == [("prod", ["team-3", "team-0", "team-1", "team-2", "team-4"], [])]


def test_the_spokes_of_one_table_are_folded_by_segment():
    moved = [attachment(number, "prod") for number in range(8, 20)]
    rounds = network(*hub({"prod": range(8), "dev": range(8, 20)}), *moved).declaring(segments=SEGMENTS)
    assert outline(Scene(rounds)) == [("prod", [], ["12 VPCs in dev", "8 VPCs in prod"]), ("dev", [], [])]


def test_an_outage_of_the_whole_hub_does_not_fill_the_page():
    ((_, shown, folds),) = outline(Scene(network(*hub({"prod": range(40)})).then(transit_table("prod", []))))
    assert (len(shown), folds) == (MAX_TROUBLED, ["28 more with a problem"])


def test_vpcs_that_a_finding_has_no_room_to_list_are_not_called_healthy():
    page = Scene(network(*hub({"prod": range(130)})).then(transit_table("prod", []))).page
    assert "may be affected" in page and "no open finding" not in page


def test_the_part_with_a_finding_comes_first():
    source = mapped(OFF, vpc("alone"), *hub({"prod": range(2)}))
    assert [card.name for card in panels(source, finding(resource=rid("vpc", "alone")))[0].cards] == ["alone"]
    assert panels(source)[0].head.name == "core-eu"


def test_a_peering_of_gateways_is_under_each_of_them():
    ours = Attachment(id="tgw-attach-1", gateway=GATEWAY.id, attached="tgw-2", table="tgw-rtb-1", type="peering")
    theirs = replace(ours, gateway="tgw-2", attached=GATEWAY.id, table="tgw-rtb-2")
    found = panels(mapped(GATEWAY, ours, away=(theirs,)))
    assert [lines(panel.cards[-1])[0] for panel in found] == ["to tgw-2", "to core-eu"]


pairs = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), max_size=40, unique=True)


@settings(deadline=None, max_examples=50, derandomize=True)
@given(peered=pairs, attached=pairs, sites=pairs)
def test_every_resource_has_a_card_and_one_anchor(peered, attached, sites):
    resources = [
        *(vpc(str(n)) for n in range(30)),
        *(peering(str(a), str(b)) for a, b in peered),
        *(vpn(f"{a}-{b}", ("", f"tgw-{b}", f"vgw-{b}")[a % 3]) for a, b in sites),
    ]
    attachments = (
        Attachment(id=rid("tgw-attach", (a, b)), gateway=f"tgw-{a}", attached=rid("vpc", str(b)), table="tgw-rtb-1")
        for a, b in attached
    )
    drawn = [card for panel in panels(mapped(*resources, *attachments)) for card in panel.cards]
    assert {resource.id for resource in resources} <= {card.id for card in drawn}
    assert sorted(card.id for card in drawn if card.anchor) == sorted({card.id for card in drawn})


# Paths


DEAD_ROUTE = Route(estate.ROUTED, "tgw-1", blackhole=True)


def path_of(scene):
    (path,) = drawn_paths(Directory(scene.source.state), scene.findings).values()
    return path


def marked(path):
    stations = (station for leg in path.legs for station in leg.stations)
    return [(one.id, one.is_changed, one.is_stop) for one in stations if one.is_changed or one.is_stop]


def test_a_lost_propagation_is_marked_on_the_way_that_it_breaks():
    path = path_of(cut_off(5))
    assert marked(path) == [(rid("tgw-rtb", "prod"), True, True)]
    assert path.legs[0].stop == 'The transit table "prod" has no route to 10.0.48.0/24.'
    assert [station.label for station in path.legs[0].stations] == ["team-0", "team-0", "team-0", "prod", "team-3"]
    assert 'stopped the attachment of team-3 from propagating to the transit table "prod"' in path.changes[0]
    assert path.changes[0].startswith(PAYMENTS.principal)


def test_a_lost_association_is_marked_on_the_attachment():
    assert marked(path_of(cut_off(5, "association"))) == [(rid("tgw-attach", victim(5)), True, True)]


@pytest.mark.parametrize(
    ("before", "change", "without", "hop"),
    [
        (estate.HUB, [estate.table(1)], [], "rtb-1"),
        (estate.HUB, [estate.transit_table(2), estate.table(1, DEAD_ROUTE)], ["tgw-attach-1"], "rtb-1"),
    ],
    ids=["a deleted route", "a deleted attachment"],
)
def test_what_is_gone_is_marked_where_traffic_stops_for_it(before, change, without, hop):
    assert (hop, True, True) in marked(path_of(Scene(network(*before).then(*change, without=without))))


def test_a_forbidden_path_has_each_hop_that_changed():
    assert marked(path_of(leaking())) == [(rid("tgw-rtb", name), True, False) for name in ("dev", "prod")]


@pytest.mark.parametrize(
    ("fault", "stop"),
    [(attachment(1, ""), rid("tgw-attach", 1)), (transit_table("prod", [0, 2]), rid("tgw-rtb", "prod"))],
)
def test_a_scan_with_no_history_still_shows_where_traffic_stops(fault, stop):
    path = path_of(Scene(network(*hub({"prod": range(3)}), fault).scanned()))
    assert (marked(path), path.changes) == ([(stop, False, True)], [])


def test_the_direction_that_goes_round_the_firewall_is_drawn_first_and_says_so():
    rule = {"from": "dev", "to": "prod", "unless_through": "inspection"}
    default = Route("10.0.0.0/8", rid("tgw-attach", 999))
    rounds = network(*inspected({"prod": range(3), "dev": range(3, 4)})).declaring(forbid=[rule], segments=SEGMENTS)
    scene = Scene(rounds.then(transit_table("dev", [3, 2], default), transit_table("prod", range(4), default)))
    assert [(leg.is_changed, leg.passes_firewall) for leg in path_of(scene).legs] == [(True, False), (True, True)]
    assert "Replies from team-0 to team-3: the traffic is routed all the way, and passes no firewall." in scene.page


def test_a_card_leads_to_the_path_that_centres_on_it():
    scene = cut_off(3)
    (own,) = scene.findings
    spoke = rid("vpc", victim(3))
    others = replace(own, id="other", evidence={**own.evidence, "affected": [rid("vpc", 0)]})
    card = cards(scene.source, others, own)[spoke]
    assert (card.mark.own, card.lines[-1].path) == ([others, own], own.id)


@pytest.mark.parametrize(("tool", "who"), [("console", "dana (Admin, console)"), ("terraform", "role/Admin")])
def test_a_change_names_its_author_as_the_finding_does(tool, who):
    scene = cut_off(5)
    actor = Party("arn:aws:iam::123456789012:role/Admin", tool, NOW, "dana")
    (path,) = drawn_paths(Directory(scene.source.state), [replace(scene.findings[0], actors=(actor,))]).values()
    assert path.changes[0].startswith(f"{who} stopped ")


def test_a_timeline_has_each_actors_call_once():
    here, elsewhere = (Party(f"arn:aws:iam::123456789012:role/{role}", "unknown", NOW) for role in ("web", "network"))
    found = finding(actors=(here, elsewhere))
    timeline = timeline_of(found, {found.id: [Moment(NOW, here.principal, "DeleteRoute")]})
    assert [moment.who for moment in timeline] == [elsewhere.principal, here.principal]


def test_a_path_whose_subnets_are_gone_is_not_drawn():
    assert drawn_paths(Directory(mapped().state), cut_off(5).findings) == {}


# The matrix


def matrices(scene):
    return Reach(Directory(scene.source.state), scene.source.intent, scene.findings).matrices()


def cells(matrix):
    return {
        (source.label, destination.label): cell
        for source, row in zip(matrix.zones, matrix.rows, strict=True)
        for destination, cell in zip(matrix.zones, row, strict=True)
    }


def test_the_matrix_counts_pairs_of_vpcs_and_has_the_finding():
    scene = cut_off(60)
    (cell,) = cells(*matrices(scene)).values()
    assert (cell.reached, cell.pairs, cell.findings) == (59 * 58, 60 * 59, scene.findings)


def test_the_matrix_shows_what_passes_a_firewall_and_what_breaks_a_rule():
    before = Scene(replace(leaking().rounds, steps=leaking().rounds.steps[:1]))
    was, now = (cells(matrices(scene)[0]) for scene in (before, leaking()))
    assert [(cell.reach, cell.firewall, cell.broken_rules) for cell in (was["dev", "prod"], was["dev", "dev"])] == [
        ("all", "all", []),
        ("all", "", []),
    ]
    assert (now["dev", "prod"].firewall, now["prod", "dev"].broken_rules) == ("some", [])
    assert now["dev", "prod"].broken_rules == ["forbid dev to prod, unless through inspection"]
    assert [matrix.title for matrix in matrices(leaking())] == ["By segment", "By transit gateway table"]


def test_an_expected_path_that_is_missing_breaks_its_rule():
    rounds = network(*hub({"prod": [0], "dev": [1]})).declaring(expect=[{"from": "team-1", "to": "team-0"}])
    found = cells(*matrices(Scene(rounds)))
    assert (found["dev", "prod"].reach, found["dev", "prod"].broken_rules) == ("none", ["expect team-1 to team-0"])
    assert found["dev", "dev"].reach == "self"


def test_without_a_gateway_the_matrix_is_by_vpc_and_has_the_internet():
    table = estate.table(1, ("10.2.0.0/16", "pcx-1"), ("0.0.0.0/0", "igw-1"))
    scene = Scene(network(*estate.PEERED, table, InternetGateway(id="igw-1", vpc="vpc-1")))
    reached = {pair for pair, cell in cells(*matrices(scene)).items() if cell.reach == "all"}
    assert reached == {("vpc-1", "vpc-2"), ("vpc-2", "vpc-1"), ("vpc-1", "internet"), ("internet", "vpc-1")}


def test_what_could_not_be_read_is_not_shown_as_unreachable():
    unread = [resource for resource in hub({"prod": range(2)}) if resource.id != rid("tgw-rtb", "prod")]
    assert cells(*matrices(Scene(network(*unread))))[(rid("tgw-rtb", "prod"),) * 2].reach == "unknown"


def test_a_matrix_with_too_many_rows_keeps_the_one_in_trouble_and_names_the_rest():
    tables = {f"t{number}": range(3 * number, 3 * number + 3) for number in range(30)} | {"small": [90, 91]}
    (matrix,) = matrices(Scene(network(*hub(tables)).then(transit_table("small", [90]))))
    assert len(matrix.zones) + len(matrix.left_out) == 31 and len(matrix.zones) == MAX_ZONES
    assert cells(matrix)["small", "small"].findings


def test_the_path_of_a_private_host_stops_at_the_internet_gateway():
    scene = Scene(path_lost.PRIVATE_HOST.then(path_lost.STRAIGHT_OUT))
    (path,) = drawn_paths(Directory(scene.source.state), scene.findings).values()
    assert path.stop.id == "igw-1"
