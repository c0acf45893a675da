"""What the report's map says about a network, and where it puts it."""

from dataclasses import replace
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.output.samples import AWAY, HOME, finding, peering, rid, small_network, vpc, vpn
from vpcmend.model.finding import Status
from vpcmend.model.network import Network
from vpcmend_cli.output.graph import graph_of
from vpcmend_cli.output.layout import COLUMN, HEIGHT, lay_out


def lines(card):
    return [f"{line.flag} {line.text}".strip() for line in card.lines]


@pytest.mark.parametrize("order", [1, -1])
def test_a_peering_seen_from_both_ends_is_one_card_with_each_owners_word_on_dns(order):
    here = Network(HOME, vpcs=(vpc("app"),), peerings=(peering("app", "db", (True, True), AWAY, tags={}),))
    there = Network(AWAY, vpcs=(vpc("db"),), peerings=(peering("app", "db", (None, False), AWAY),))
    graph = graph_of([here, there][::order], [])
    card = graph.cards[rid("pcx", ("app", "db"))]
    assert (len(graph.cards), len(graph.links)) == (3, 2)
    assert (card.name, lines(card)) == ("app-to-db", ["DNS on app", "DNS off db"])
    assert all(card.described for card in graph.cards.values())


def test_what_is_known_only_by_id_still_gets_a_card():
    cards = graph_of([small_network()], []).cards
    assert {key for key, card in cards.items() if not card.described} == {rid("vpc", "partner"), rid("tgw", "hub")}
    assert lines(cards[rid("vpc", "partner")]) == ["172.20.0.0/16", str(AWAY)]
    assert lines(cards[rid("pcx", ("payments", "partner"))])[0] == "DNS ? payments"


def tunnels(connection, *findings):
    return lines(graph_of([Network(HOME, vpns=(connection,))], findings).cards[connection.id])


def test_tunnels_are_numbered_as_requested_and_not_as_the_xml_lists_them():
    assert tunnels(vpn("office", "vgw-1", (True, False))) == ["up #1 203.0.113.80", "down #2 198.51.100.19"]


def test_the_order_that_a_finding_took_from_the_create_request_wins():
    connection = vpn("office", "vgw-1")
    rows = [{"outside_address": "198.51.100.19"}, {"outside_address": "203.0.113.80"}]
    found = finding(check="vpn-tunnel-order", resource=connection.id, evidence={"tunnels": rows})
    assert tunnels(connection, found) == ["up #1 198.51.100.19", "up #2 203.0.113.80"]


def test_tunnels_get_no_number_when_the_order_is_not_known():
    assert tunnels(replace(vpn("office", "vgw-1"), options=(), up={})) == ["? #? 198.51.100.19", "? #? 203.0.113.80"]


def test_a_deleted_resource_is_drawn_only_while_it_has_an_open_finding():
    gone = peering("a", "b", state="deleted")
    assert graph_of([Network(HOME, peerings=(gone,))], []).cards == {}
    assert gone.id in graph_of([Network(HOME, peerings=(gone,))], [finding(resource=gone.id)]).cards


def test_a_route_tables_finding_marks_its_vpc_and_a_resolved_one_marks_nothing():
    blackhole = finding(resource="rtb-1", evidence={"vpc": rid("vpc", "ci")})
    cards = graph_of([small_network()], [blackhole, finding(status=Status.RESOLVED), finding(resource="rtb-2")]).cards
    assert {key: card.findings for key, card in cards.items() if card.findings} == {rid("vpc", "ci"): [blackhole]}


def test_the_part_with_a_finding_comes_first():
    networks = [small_network(), Network(AWAY, vpcs=(vpc("alone"),))]
    first = lay_out(graph_of(networks, [finding(resource=rid("vpc", "alone"))]))[0]
    assert [placed.card.name for placed in first.cards] == ["alone"]


pairs = st.lists(st.tuples(st.integers(0, 15), st.integers(0, 15)), max_size=40, unique=True)


@settings(deadline=None, max_examples=150, derandomize=True)
@given(peered=pairs, attached=pairs, sites=pairs)
def test_any_network_is_drawn_whole_with_no_card_on_another(peered, attached, sites):
    network = Network(
        HOME,
        vpcs=tuple(vpc(str(n)) for n in range(12)),
        peerings=tuple(peering(str(a), str(b)) for a, b in peered),
        attachments=tuple((f"tgw-{a}", rid("vpc", str(b))) for a, b in attached),
        vpns=tuple(replace(vpn(f"{a}-{b}", f"tgw-{b}"), customer_gateway=f"cgw-{a}") for a, b in sites),
    )
    graph = graph_of([network], [])
    drawings = lay_out(graph)
    assert sorted(placed.card.id for drawing in drawings for placed in drawing.cards) == sorted(graph.cards)
    wires = [wire for drawing in drawings for wire in drawing.wires]
    assert {frozenset((w.left.card.id, w.right.card.id)) for w in wires} == set(map(frozenset, graph.links))
    assert all(wire.right.x - wire.left.x == COLUMN for wire in wires)
    for drawing in drawings:
        assert all(a.x != b.x or abs(a.y - b.y) > HEIGHT for a, b in combinations(drawing.cards, 2))
