"""Incidents that few random networks have, each checked against the tracer and for the result that a person expects."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from tests.comparison.networks import ANYWHERE, FACTORY, HUB, INTERNAL, SPOKE, Feature, build
from tests.comparison.test_properties import check_against_tracing, check_cure
from vpcmend.model.resources import Attachment, RouteTable, TransitTable, Vpn
from vpcmend.model.routing_calls import LISTED
from vpcmend.model.settings import DROP
from vpcmend.network.comparison.causes import NoRecords
from vpcmend.network.comparison.compare import compare
from vpcmend.network.comparison.deviations import Ledger
from vpcmend.network.comparison.judging import Round, judge
from vpcmend.network.comparison.state import NetworkState


def checked(old, new):
    before, after = old.state(), new.state()
    check_against_tracing(before, after)
    check_cure(before, after)
    return compare(before, after)


def ends(paths):
    """Returns each path's two subnets, with the network in place of an end that is outside."""
    names = [site.subnet.id if site.subnet else site.network for site in paths.sites.all]
    return {(names[source], names[destination]) for source, destination in paths}


@pytest.fixture
def inspected():
    """Two spokes whose traffic passes a firewall in appliance mode, and goes out by a NAT gateway in each zone."""
    net = build({Feature.FIREWALLS, Feature.APPLIANCE_MODE, Feature.CENTRAL_EGRESS}, spokes=2, seed=0)
    net.change(net.get(TransitTable, "tgw-rtb-1"), propagating=())
    for vpc in ("vpc-1", "vpc-2"):
        for table in net.every(RouteTable, vpc=vpc):
            net.route(table, ANYWHERE, "tgw-1")
    return net


def test_a_break_in_one_zone_of_appliance_mode_spares_only_the_flows_within_the_other(inspected):
    broken = inspected.copy()
    broken.route(broken.get(RouteTable, "rtb-801"), ANYWHERE, None)
    lost = ends(checked(inspected, broken).lost)
    assert {("subnet-100", "subnet-201"), ("subnet-101", "subnet-201"), ("subnet-100", "the internet")} <= lost
    assert ("subnet-100", "subnet-200") not in lost


def test_a_firewall_that_one_zone_skips_is_bypassed(inspected):
    skipping = inspected.copy()
    skipping.route(skipping.get(RouteTable, "rtb-801"), INTERNAL, "tgw-1")
    bypassed = ends(checked(inspected, skipping).bypassed)
    assert ("subnet-100", "subnet-201") in bypassed
    assert ("subnet-100", "subnet-200") not in bypassed


def test_the_way_out_is_lost_if_one_zones_nat_gateway_has_no_way_back(inspected):
    broken = inspected.copy()
    broken.route(broken.get(RouteTable, "rtb-821"), INTERNAL, None)
    assert ("subnet-100", "the internet") in ends(checked(inspected, broken).lost)


def test_no_route_cuts_a_subnet_off_from_itself(inspected):
    looping = inspected.copy()
    for table in looping.every(RouteTable, vpc="vpc-8"):
        looping.route(table, "10.8.0.0/16", looping.get(RouteTable, "rtb-800").targets[ANYWHERE])
    comparison = compare(inspected.state(), looping.state())
    check_against_tracing(inspected.state(), looping.state())
    assert not [source for source, destination in ends(comparison.lost) if source == destination]


def test_the_cure_removes_a_new_route_that_neither_the_old_nor_the_new_way_follows():
    net = build(set(), spokes=2, seed=0)
    broken = net.copy()
    broken.route(broken.get(TransitTable, "tgw-rtb-1"), "10.2.0.0/24", DROP)
    for attachment in broken.every(Attachment):
        broken.change(attachment, table="")
    assert ("subnet-100", "subnet-200") in ends(checked(net, broken).lost)


def test_the_cure_does_not_break_a_direction_that_works_by_another_way():
    net = build({Feature.CENTRAL_EGRESS}, spokes=2, seed=0)
    net.route(net.get(TransitTable, "tgw-rtb-1"), INTERNAL, None)
    broken = net.copy()
    # The subnet falls back on a main table that has the right routes, but not the one that the cure makes main again.
    broken.delete(broken.get(RouteTable, "rtb-811"))
    broken.change(broken.get(RouteTable, "rtb-8f"), main=False)
    broken.change(broken.get(RouteTable, "rtb-810"), main=True)
    broken.change(broken.get(Attachment, "tgw-attach-1"), table="")
    assert ("subnet-100", "subnet-811") in ends(checked(net, broken).lost)


def test_an_association_is_lost_although_only_the_hub_has_been_read_again():
    net = build(set(), spokes=4, seed=0)
    attachment = net.every(Attachment, owner=SPOKE.account)[0]
    before = net.state()
    listings = {place: {kind: before.net.find(kind, place) for kind in LISTED} for place in before.places}
    listings[HUB][Attachment] = [
        replace(one, table="") if one == attachment else one for one in listings[HUB][Attachment]
    ]
    after = NetworkState.of(listings)
    check_against_tracing(before, after)
    assert attachment.attached in compare(before, after).lost.by_network()


def test_a_subnet_whose_table_is_read_for_the_first_time_has_lost_nothing():
    whole = build(set(), spokes=4, seed=0).state()
    listings = {place: {kind: whole.net.find(kind, place) for kind in LISTED} for place in whole.places}
    listings[SPOKE][RouteTable] = []
    assert not compare(NetworkState.of(listings), whole).lost


def test_a_static_route_of_a_vpn_is_propagated_again_once_it_is_put_back():
    net = build({Feature.VPNS}, spokes=2, seed=0)
    for table in net.every(RouteTable, vpc="vpc-1"):
        net.route(table, FACTORY, None)
        net.propagate(table, "vgw-1")
    broken = net.copy()
    broken.change(broken.get(Vpn, "vpn-2"), routes=("192.168.3.0/24",))
    assert ("subnet-100", "elsewhere") in ends(checked(net, broken).lost)


def test_taking_out_a_static_route_reveals_the_one_of_a_vpcs_ranges_that_it_hid():
    net = build({Feature.IPV6}, spokes=2, seed=4)
    assert all(len(net.state().subnets[subnet].spans) == 2 for subnet in ("subnet-100", "subnet-200"))
    broken = net.copy()
    broken.route(broken.get(TransitTable, "tgw-rtb-1"), "10.2.0.0/16", DROP)
    assert ("subnet-100", "subnet-200") in ends(checked(net, broken).lost)


def test_the_loss_of_an_attachment_does_not_end_when_its_hub_is_first_read():
    net = build(set(), spokes=4, seed=0)
    broken = net.copy()
    broken.change(broken.every(Attachment, owner=SPOKE.account)[0], state="deleted", table="")
    before, after = (
        NetworkState.of({SPOKE: {kind: state.net.find(kind, SPOKE) for kind in LISTED}})
        for state in (net.state(), broken.state())
    )
    this = Round(now=datetime(2026, 3, 2, tzinfo=UTC), records=NoRecords())
    first = judge(before, after, Ledger(), this)
    (standing,) = judge(broken.state(), broken.state(), first.ledger(Ledger()), this).standings
    assert standing.deviation.ending == ""
