"""What a plan or a change set does to paths, by the deployment's comparison."""

import json

import pytest

from tests.audit import hubs, networks
from tests.audit.files import UNKNOWN, Resource, arn, plan, ref, state
from tests.audit.hubs import CORE, DEV, DEV_TO_PROD, EGRESS, HUB, PROD, TRANSIT, of, on_table, planned, send, spoke
from tests.audit.templates import change, change_set, template

CUT = planned(HUB, remove=["db propagation"])
OPENED = planned(HUB, add=DEV_TO_PROD)
SEGMENTS = '[segments]\nprod = { tags = { Environment = "prod" } }\ndev = { tags = { Environment = "dev" } }\n'


def rule(kind, source, destination, more=""):
    check = "path-lost" if kind == "expect" else "path-opened"
    return f'[[checks.{check}.{kind}]]\nfrom = "{source}"\nto = "{destination}"\n{more}\n'


@pytest.fixture
def configure(save):
    return lambda *parts: save("vpcmend.toml", "".join((SEGMENTS, *parts)).encode())


def outline(result):
    return [(f["check"], f["severity"], f["evidence"]["reason"], f["evidence"]["address"]) for f in result.findings]


def headline(audit, *documents):
    """The lines under the summary's title."""
    _, label, lines, *_ = audit(*documents, format="markdown").out.split("\n\n")
    assert label == "**Reachability:**"
    return lines.splitlines()[1:-1]


# Losses


def test_a_removed_propagation(audit):
    result = audit(CUT)
    assert outline(result) == [("path-lost", "high", "lost", f"{TRANSIT}_route_table_propagation.db")]
    assert (result.status, result.only["title"]) == (1, "After this plan: db can no longer reach app")
    assert f"Put {TRANSIT}_route_table_propagation.db back in the configuration." in result.only["advice"]


def test_an_attachment_moved_to_another_table(audit):
    finding = audit(planned(HUB, replace={"db association": {"transit_gateway_route_table_id": DEV}})).only
    assert (finding["severity"], finding["evidence"]["address"]) == ("high", f"{TRANSIT}_route_table_association.db")
    assert f"so that it names {PROD} again" in finding["advice"]


def test_subnets_that_lose_their_tables_are_one_finding(audit):
    finding = audit(planned(EGRESS, remove=["app uses", "edge uses"])).only
    assert (finding["severity"], finding["title"]) == ("high", "After this plan: app can no longer reach the internet")
    assert len(finding["evidence"]["causes"]) == 2


def test_the_way_out_counts_while_its_nat_gateway_stays(audit):
    assert outline(audit(planned(EGRESS, remove=["app route"]))) == [("path-lost", "high", "lost", "aws_route.app")]
    both = planned(EGRESS, remove=["app route", "nat"])
    assert (audit(both).status, headline(audit, both)) == (0, ["Lost: app <-> the internet"])


def test_a_nat_gateway_that_goes_while_a_route_to_it_stays(audit):
    result = audit(planned(EGRESS, remove=["nat"]))
    assert (result.status, result.only["severity"]) == (1, "high")
    assert "The routes to it stay in rtb-11, and will drop their traffic." in result.only["detail"]


def test_a_blackhole_that_is_added(audit):
    finding = audit(planned(HUB, add=[hubs.static("drop", PROD, "10.2.0.0/16", None)])).only
    assert finding["severity"] == "high" and finding["steps"][0]["edit"]["address"] == f"{TRANSIT}_route.drop"


def test_a_teardown_is_medium_as_it_begins_and_passes_once_it_is_whole(audit):
    begun = planned(HUB, remove=["db association", "db propagation"])
    assert [entry[:3] for entry in outline(audit(begun))] == [("path-lost", "medium", "deliberate")]
    assert audit(planned(HUB, remove=of("db"))).above_info == []


def test_a_zone_taken_out_of_an_attachment(audit):
    network = HUB | hubs.subnet("second", 2, 2, zone="b")
    network["second route"] = send("second", "rtb-22", "10.0.0.0/8", transit_gateway_id="tgw-01")
    attachment = network["db attachment"]
    network["db attachment"] = attachment.but(values=attachment.values | {"subnet_ids": ["subnet-21", "subnet-22"]})
    finding = audit(planned(network, update={"db attachment": {"subnet_ids": ["subnet-21"]}})).only
    assert finding["severity"] == "high" and "from subnet-22" in finding["detail"]


@pytest.mark.parametrize("setting", ["association", "propagation"])
def test_an_attachment_that_leaves_the_default_table(audit, setting):
    tables = {f"{name}_default_route_table_id": PROD for name in ("association", "propagation")}
    network = {name: HUB[name] for name in HUB if not name.endswith(("association", "propagation", "prod table"))}
    network["gateway"] = Resource(f"{TRANSIT}.hub", arn("tgw-01") | tables)
    for name in ("app attachment", "db attachment"):
        network[name] = network[name].but(values=network[name].values | dict.fromkeys(hubs.NO_DEFAULTS, True))
    off = {"db attachment": {f"transit_gateway_default_route_table_{setting}": False}}
    assert outline(audit(planned(network, update=off))) == [
        ("path-lost", "high", "lost", f"{TRANSIT}_vpc_attachment.db")
    ]


def test_another_main_table(audit):
    network = {name: resource for name, resource in EGRESS.items() if name != "app uses"}
    main = {"id": "rtbassoc-01", "vpc_id": "vpc-01", "route_table_id": "rtb-11", "original_route_table_id": "rtb-10"}
    network["main"] = Resource("aws_main_route_table_association.app", main)
    assert outline(audit(planned(network, remove=["main"]))) == [("path-lost", "high", "lost", network["main"].label)]


def test_a_route_across_a_peering_of_transit_gateways(audit):
    far, link = "tgw-rtb-0f", "tgw-attach-0f"
    ends = {"transit_gateway_id": "tgw-01", "peer_transit_gateway_id": "tgw-02"}
    network = HUB | spoke("far", 5, far, gateway="tgw-02")
    network |= {
        "far transit table": hubs.transit_table("far", far, "tgw-02"),
        "peering": Resource(f"{TRANSIT}_peering_attachment.link", {"id": link} | ends),
        "here": on_table("association", "here", link, PROD),
        "there": on_table("association", "there", link, far),
        "out": hubs.static("out", PROD, "10.5.0.0/16", link),
        "back": hubs.static("back", far, "10.1.0.0/16", link),
    }
    finding = audit(planned(network, remove=["back"])).only
    assert (finding["severity"], finding["title"]) == ("high", "After this plan: app can no longer reach far")


def test_ranges_that_no_file_shows_hide_no_loss(audit):
    unseen = {"office": on_table("propagation", "office", "tgw-attach-09", PROD)}
    unseen["list"] = Resource("aws_route.list", {"route_table_id": "rtb-11", "destination_prefix_list_id": "pl-01"})
    assert audit(planned(HUB | unseen, remove=["db propagation"])).only["severity"] == "high"


def test_an_entry_taken_out_of_a_prefix_list(audit):
    entries = [{"cidr": "10.2.0.0/16"}, {"cidr": "10.3.0.0/16"}]
    by_list = {"route_table_id": "rtb-11", "destination_prefix_list_id": "pl-01", "transit_gateway_id": "tgw-01"}
    network = HUB | {"app route": Resource("aws_route.app", by_list)}
    network["list"] = Resource("aws_ec2_managed_prefix_list.spokes", {"id": "pl-01", "entry": entries})
    result = audit(planned(network, update={"list": {"entry": entries[1:]}}))
    assert outline(result) == [("path-lost", "high", "lost", network["list"].label)]


@pytest.mark.parametrize("static", [True, False])
def test_the_propagation_of_a_vpn(audit, static):
    office = {"id": "vpn-01", "vpn_gateway_id": "vgw-01", "static_routes_only": static, "tags": {"Name": "office"}}
    learns = {"route_table_id": "rtb-11", "vpn_gateway_id": "vgw-01"}
    network = hubs.vpc("app", 1) | {
        "gateway": Resource("aws_vpn_gateway.door", {"id": "vgw-01", "vpc_id": "vpc-01"}),
        "vpn": Resource("aws_vpn_connection.office", office),
        "learns": Resource("aws_vpn_gateway_route_propagation.app", learns),
    }
    if static:
        values = {"vpn_connection_id": "vpn-01", "destination_cidr_block": "192.168.0.0/24"}
        network["range"] = Resource("aws_vpn_connection_route.office", values)
    for removed in network.keys() & {"learns", "range"}:
        finding = audit(planned(network, remove=[removed])).only
        assert finding["evidence"]["address"] == network[removed].label
        assert (finding["severity"], finding["title"]) == (
            "high",
            'After this plan: app can no longer reach the VPN "office"',
        )


def test_a_vpn_that_is_destroyed_while_a_route_leads_to_it_is_one_finding(audit):
    office = {"id": "vpn-01", "vpn_gateway_id": "vgw-01", "static_routes_only": False, "tags": {"Name": "office"}}
    route = {"route_table_id": "rtb-11", "destination_cidr_block": "192.168.0.0/16", "gateway_id": "vgw-01"}
    network = hubs.vpc("app", 1) | {
        "gateway": Resource("aws_vpn_gateway.door", {"id": "vgw-01", "vpc_id": "vpc-01"}),
        "vpn": Resource("aws_vpn_connection.office", office),
        "route": Resource("aws_route.office", route),
    }
    finding = audit(planned(network, remove=["vpn"])).only
    assert (finding["severity"], finding["evidence"]["reason"]) == ("high", "no-vpn")


def test_other_stacks_states_complete_the_network(audit):
    hub = {**CORE, "db propagation": HUB["db propagation"]}
    document = planned(hub, remove=["db propagation"])
    alone = audit(document)
    assert alone.only["severity"] == "info" and "nothing that was read holds tgw-attach-02" in alone.errors
    rest = state(*(resource for name, resource in HUB.items() if name not in hub))
    assert audit(document, rest).only["severity"] == "high"


def test_a_spoke_alone_may_lose_what_is_behind_its_route(audit):
    finding = audit(planned(of("app"), remove=["app route"])).only
    assert finding["severity"] == "high" and "app may no longer reach 10.0.0.0/8" in finding["title"]


def test_every_one_of_many_subnets_is_followed(audit):
    network = dict(CORE)
    for n in range(1, 251):
        network |= spoke(f"n{n}", n, PROD)
    assert audit(planned(network, remove=["n250 propagation"])).only["evidence"]["networks"] == 250


def test_a_sensitive_range_stays_hidden(audit):
    network = of("app") | {"app route": HUB["app route"].but(sensitive=("destination_cidr_block",))}
    for format in ("json", "markdown"):
        result = audit(planned(network, remove=["app route"]), format=format)
        assert result.status == 1 and "10." not in result.out


# No failure on a doubt


def test_a_replaced_attachment_whose_settings_follow_it_loses_nothing(audit):
    network = dict(HUB)
    follows = {"transit_gateway_attachment_id": UNKNOWN}
    for name in ("db association", "db propagation"):
        network[name] = HUB[name].written(transit_gateway_attachment_id=ref(f"{TRANSIT}_vpc_attachment.db.id"))
    changes = {"db attachment": {}, "db association": follows, "db propagation": follows}
    assert audit(planned(network, replace=changes), options=["--check", "path-lost"]).findings == []

    untraced = audit(planned(HUB, replace=changes), options=["--check", "path-lost"])
    assert untraced.only["severity"] == "info" and "--source" in untraced.only["detail"]
    assert "Not judged: a.json: the paths through" in untraced.errors


def test_a_move_to_a_table_that_no_file_holds(audit):
    result = audit(planned(EGRESS, update={"app uses": {"route_table_id": "rtb-99"}}))
    assert result.only["severity"] == "info" and "no file holds rtb-99" in result.only["detail"]


def test_a_move_away_from_a_target_that_no_file_holds(audit):
    network = EGRESS | {"app route": send("app", "rtb-11", "0.0.0.0/0", nat_gateway_id="nat-09")}
    assert audit(planned(network, update={"app route": {"nat_gateway_id": "nat-01"}})).status == 0


def test_a_table_made_anew_keeps_its_inline_routes(audit):
    network = {name: resource for name, resource in EGRESS.items() if name != "app route"}
    way_out = [{"cidr_block": "0.0.0.0/0", "nat_gateway_id": "nat-01"}]
    table = network["app table"]
    network["app table"] = table.but(values=table.values | {"route": way_out}).written(
        route=ref("aws_nat_gateway.out.id")
    )
    network["app uses"] = network["app uses"].written(route_table_id=ref("aws_route_table.app.id"))
    follows = {"app uses": {"route_table_id": UNKNOWN}}
    only_paths = ["--check", "path-lost"]
    assert audit(planned(network, update=follows, replace={"app table": {}}), options=only_paths).findings == []
    emptied = planned(network, update=follows, replace={"app table": {"route": []}})
    assert audit(emptied, options=only_paths).only["severity"] == "high"


# Opened paths, and rules


def test_an_opened_path_is_info_unless_it_is_forbidden(audit, configure):
    address = f"{TRANSIT}_route_table_propagation."
    [(*verdict, where)] = outline(audit(OPENED))
    assert verdict == ["path-opened", "info", "opened"] and where.startswith(address)
    configure(rule("forbid", "dev", "prod"))
    [(*verdict, where)] = outline(audit(OPENED, options=["--new-only"]))
    assert verdict == ["path-opened", "high", "forbidden"] and where.startswith(address)


def test_a_rule_that_was_broken_before_is_not_new(audit, configure):
    configure(rule("forbid", "dev", "prod"))
    network = HUB | dict(enumerate(DEV_TO_PROD))
    unrelated = planned(network, add=[send("more", "rtb-11", "172.16.0.0/12", transit_gateway_id="tgw-01")])
    assert audit(unrelated).only["title"] == audit(state(*network.values())).only["title"]
    assert audit(unrelated, options=["--new-only"]).findings == []


def test_a_tag_that_puts_a_vpc_under_a_rule(audit, configure):
    configure(rule("forbid", "dev", "prod"))
    retagged = planned(HUB, update={"app vpc": {"tags": {"Name": "app", "Environment": "dev"}}})
    assert audit(retagged, options=["--new-only"]).only["severity"] == "high"


def test_two_plans_that_break_a_rule_only_together(audit, configure):
    configure(rule("forbid", "dev", "prod"))
    first, second = planned(HUB, add=DEV_TO_PROD[:1]), planned({}, add=DEV_TO_PROD[1:])
    assert audit(first).findings == []
    assert audit(first, second).only["evidence"]["reason"] == "forbidden"


def test_an_expected_path_makes_a_teardown_high(audit, configure):
    configure(rule("expect", "app", "10.2.1.10"))
    finding = audit(planned(HUB, remove=["db association", "db propagation"])).only
    assert (finding["severity"], finding["evidence"]["rules"]) == ("high", ["app to 10.2.1.10"])


def test_rules_apply_to_a_template(audit, configure):
    configure(rule("expect", "10.1.1.0/24", "10.2.1.0/24"))
    whole = audit(template(**networks.SPOKES))
    assert whole.findings == [] and "Not judged" not in whole.errors
    [finding] = audit(template(**networks.without(networks.SPOKES, "FarTells"))).above_info
    assert finding["evidence"]["reason"] == "declared" and "Spokes has no route to 10.2.1.0/24" in finding["detail"]


@pytest.mark.parametrize("kind", ["expect", "forbid"])
@pytest.mark.parametrize("end", ["billing", "10.77.0.5"])
def test_a_rule_whose_end_no_file_holds_is_not_judged(audit, configure, kind, end):
    configure(rule(kind, "app", end))
    result = audit(planned(HUB))
    assert (result.status, result.findings) == (0, []) and f"Not judged: the rule for app to {end}" in result.errors


@pytest.mark.parametrize("kind", ["expect", "forbid"])
def test_a_rule_whose_way_no_file_holds_is_not_judged(audit, configure, kind):
    configure(rule(kind, "app", "db"))
    spokes = [one for name, one in (of("app") | of("db")).items() if not name.endswith(("association", "propagation"))]
    result = audit(state(*spokes))
    assert result.findings == [] and "Not judged: the rule for app to db" in result.errors


def test_the_files_dont_settle_a_port(audit, configure):
    configure(rule("expect", "app", "db", 'protocol = "tcp"\nport = 5432'))
    assert "Not judged: the rule for app to db (tcp 5432)" in audit(planned(HUB)).errors
    assert audit(CUT).only["evidence"]["rules"] == ["app to db (tcp 5432)"]


# Firewalls

ZONES = [{"sync_states": [{"attachment": [{"endpoint_id": "vpce-0f", "subnet_id": "subnet-42"}]}]}]
FIREWALLS = {
    "aws_networkfirewall_firewall": ({"id": "arn", "firewall_status": ZONES}, {"vpc_endpoint_id": "vpce-0f"}),
    "aws_vpc_endpoint": ({"id": "vpce-0f", "subnet_ids": ["subnet-42"]}, {"vpc_endpoint_id": "vpce-0f"}),
    "aws_network_interface": ({"id": "eni-0f", "subnet_id": "subnet-42"}, {"network_interface_id": "eni-0f"}),
    "aws_instance": (
        {"id": "i-0f", "subnet_id": "subnet-42", "primary_network_interface_id": "eni-0f"},
        {"network_interface_id": "eni-0f"},
    ),
}


@pytest.mark.parametrize("kind", FIREWALLS)
def test_a_bypassed_firewall(audit, configure, kind):
    values, target = FIREWALLS[kind]
    shortcut = on_table("propagation", "shortcut", "tgw-attach-02", PROD)
    document = planned(hubs.inspected(Resource(f"{kind}.wall", values), **target), add=[shortcut])
    assert outline(audit(document)) == [("path-opened", "medium", "bypassed", shortcut.label)]
    assert any(line.startswith("Rerouted around a firewall: ") for line in headline(audit, document))
    configure(rule("forbid", "app", "db", 'unless_through = "guard"'))
    assert ("path-opened", "high", "forbidden", shortcut.label) in outline(audit(document))


def test_appliance_mode_needs_every_zone(audit):
    values, target = FIREWALLS["aws_vpc_endpoint"]
    network = hubs.inspected(Resource("aws_vpc_endpoint.wall", values), **target) | hubs.subnet("bare", 4, 3, "b")
    network |= hubs.subnet("db", 2, zone="c")  # A flow within one zone stays there.
    wider = {"subnet_ids": ["subnet-41", "subnet-43"]}
    assert audit(planned(network, update={"guard attachment": wider})).findings == []
    result = audit(planned(network, update={"guard attachment": wider | {"appliance_mode_support": "enable"}}))
    assert outline(result) == [("path-lost", "high", "lost", f"{TRANSIT}_vpc_attachment.guard")]


# Change sets


def test_a_change_set_with_its_template(audit):
    resources = networks.SPOKES | {"Drop": networks.ec2(
        "TransitGatewayRoute", TransitGatewayRouteTableId={"Ref": "Spokes"}, DestinationCidrBlock="10.2.0.0/16"
    )}  # fmt: skip
    finding = audit(change_set(change("Add", "Drop", "TransitGatewayRoute")), template(**resources)).only
    assert (finding["severity"], finding["evidence"]["address"]) == ("high", "Drop")
    assert finding["evidence"]["cut_off"] == [{"from": "Net", "to": "Far"}, {"from": "Far", "to": "Net"}]


# Accepting a loss


def test_an_accepted_loss_covers_no_other(audit, configure, save):
    finding = audit(CUT).only
    configure(finding["steps"][-1]["code"])
    accepted = audit(CUT)
    assert (accepted.status, accepted.only["status"]) == (0, "muted")
    assert headline(audit, CUT) == ["Lost: app <-> db"]

    one_more_victim = planned(HUB | spoke("web", 4, PROD), remove=["db propagation"])
    another_cause = planned(HUB, remove=["db route"])
    baseline = ["--baseline", save("baseline.json", json.dumps([finding]).encode())]
    assert [audit(other, options=baseline).status for other in (one_more_victim, another_cause)] == [1, 1]


def test_an_unrelated_change_keeps_the_acceptance(audit):
    grown = planned(HUB | spoke("test", 4, DEV, "dev"), remove=["db propagation"])
    assert audit(plan(), grown).only["id"] == audit(CUT).only["id"]


# The summary


def test_the_summary_starts_with_the_paths(audit):
    assert headline(audit, OPENED) == ["Opened: db <-> lab"]
    peering = {"id": "pcx-01", "vpc_id": "vpc-01", "peer_vpc_id": "vpc-02"}
    network = HUB | {"peering": Resource("aws_vpc_peering_connection.direct", peering)}
    direct = send("direct", "rtb-11", "10.2.0.0/16", vpc_peering_connection_id="pcx-01")
    assert headline(audit, planned(network, add=[direct])) == ["Rerouted: app <-> db"]
    assert headline(audit, planned(HUB))[0].startswith("No path is lost, opened or rerouted")
    assert "Reachability" not in audit(state(*HUB.values()), format="markdown").out


def test_a_name_stays_text_in_the_summary(audit):
    named = HUB["db vpc"].but(values=HUB["db vpc"].values | {"tags": {"Name": "```\n# @everyone"}})
    out = audit(planned(HUB | {"db vpc": named}, remove=["db propagation"]), format="markdown").out
    assert '````text\nLost: app <-> the VPC "```' in out and "\n# @everyone" not in out
