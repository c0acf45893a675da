"""Each kind of end: public addresses, the internet, interfaces that are not hosts, and whole VPCs."""

from dataclasses import replace

import pytest

from tests.checks.builder import OTHER_ACCOUNT
from tests.checks.estates import way_out
from tests.paths.estate import HUB, PEERED, ROUTED, Estate, subnet, table, vpc
from tests.paths.test_filters import ALL_IN, ALL_OUT, HTTPS, OPEN, acl, group, host
from tests.paths.test_forwarding import (
    ANYWHERE,
    PUBLIC,
    S3,
    appliance,
    behind,
    endpoint,
    gateway_table,
    inspected,
    own_table,
    two_zones,
)
from tests.paths.test_routing import A6, B6, NAT, STATIC_VPN, A, B, outcome
from vpcmend.model.hosts import Interface, Reservation, Role
from vpcmend.model.resources import InternetGateway, PrefixList, SharedRouteTable
from vpcmend_cli.output.coverage import Coverage
from vpcmend_cli.paths import output

PUBLIC_A, PUBLIC_B, PUBLIC_NAT = "192.0.2.1", "192.0.2.2", "192.0.2.9"
HOST_A = replace(host(1), public_addresses={A: PUBLIC_A}, instance="i-1")
HOST_B = replace(host(2), public_addresses={B: PUBLIC_B}, instance="i-2")
ONLINE = (*vpc(1, (ANYWHERE, "igw-1")), *vpc(2, (ANYWHERE, "igw-2")), HOST_A, HOST_B, group(2, ALL_IN, ALL_OUT))
THROUGH_NAT = (*ONLINE, *NAT, replace(NAT[-1], public_addresses=(PUBLIC_NAT,)), acl(12, ALL_IN, ALL_OUT))
STOPPED = Reservation(id="r-1", names={"i-2": ""}, stopped=("i-2",))
PODS = replace(HOST_B, prefixes=("10.2.1.16/28",))
TO_S3 = (*vpc(1, ("pl-1", "vpce-1")), PrefixList(id="pl-1", cidrs=("52.216.0.0/15",)))
GUARDED = (*behind(endpoint(1), (ANYWHERE, "igw-1")), gateway_table("igw-1", ("10.1.1.0/24", "vpce-f")), HOST_A)


def only_from(peer):
    return group(2, replace(HTTPS, peer=peer))


def as_a(role):
    return *PEERED, replace(host(2), role=role)


# The resources, the two ends, and what becomes of HTTPS between them.
CASES = {
    "a public address": (ONLINE, A, PUBLIC_B, "reachable"),
    "its group sees the sender's public address": ((*ONLINE, only_from(PUBLIC_A)), A, PUBLIC_B, "reachable"),
    "and not its private one": ((*ONLINE, only_from(A)), A, PUBLIC_B, "blocked forward security-group sg-2"),
    "nor its group": ((*ONLINE, only_from("sg-1")), A, PUBLIC_B, "blocked forward security-group sg-2"),
    "or else the NAT gateway's": ((*THROUGH_NAT, only_from(PUBLIC_NAT)), A, PUBLIC_B, "reachable"),
    "which replies must reach on any port": (
        (*THROUGH_NAT, acl(2, ALL_IN, replace(ALL_OUT, protocol="6", ports=(32768, 65535)))),
        A,
        PUBLIC_B,
        "blocked reverse network-acl acl-2",
    ),
    "a subnet's public address is not known": ((*ONLINE, only_from(PUBLIC_A)), "subnet-1", PUBLIC_B, "unknown"),
    "a peering doesn't carry it": ((*ONLINE, *PEERED), A, PUBLIC_B, "blocked forward no-route rtb-1"),
    "its subnet is private": ((*ONLINE, table(2)), A, PUBLIC_B, "blocked reverse no-route rtb-2"),
    "the sender has none": ((*ONLINE, host(1)), A, PUBLIC_B, "blocked forward no-public-address"),
    "it is routed to a VPN": (
        (*ONLINE, *STATIC_VPN, table(1, (ANYWHERE, "vgw-1")), replace(STATIC_VPN[-1], static=False)),
        A,
        PUBLIC_B,
        "unknown forward opaque vpn-1",
    ),
    "its replies are": (
        (*ONLINE, *STATIC_VPN, table(1, (ANYWHERE, "vgw-1")), replace(STATIC_VPN[-1], static=False)),
        PUBLIC,
        PUBLIC_A,
        "blocked",
    ),
    "from outside": (ONLINE, PUBLIC, PUBLIC_B, "reachable"),
    "from a private address outside": (ONLINE, "192.168.1.1", PUBLIC_B, "unknown"),
    "as the source": ((*ONLINE, *PEERED), PUBLIC_A, B, "reachable"),
    "to the internet": (ONLINE, A, "internet", "reachable"),
    "by a default route to a VPN": (
        (*STATIC_VPN, table(1, (ANYWHERE, "vgw-1")), replace(STATIC_VPN[-1], static=False)),
        A,
        "internet",
        "unknown forward opaque vpn-1",
    ),
    "from it": (ONLINE, "internet", B, "reachable"),
    "by its range": ((*ONLINE, only_from("10.0.0.0/8")), ANYWHERE, B, "blocked forward security-group sg-2"),
    "a rule for private ranges doesn't stop it": (
        (*ONLINE, acl(2, replace(HTTPS, allows=False), ALL_IN, ALL_OUT)),
        "internet",
        B,
        "reachable",
    ),
    "a delegated prefix": ((*PEERED, PODS), A, "10.2.1.20", "reachable"),
    "has its interface's groups": ((*PEERED, PODS, group(2)), A, "10.2.1.20", "blocked forward security-group"),
    "and no public address": ((*ONLINE, PODS), "internet", "10.2.1.20", "blocked reverse no-public-address"),
    "though its host may translate": ((*ONLINE, PODS), "10.2.1.20", "internet", "unknown forward opaque eni-2"),
    "no interface holds it": (PEERED, A, "10.2.1.77", "unknown forward no-interface subnet-2"),
    "nor the source": (PEERED, "10.1.1.77", B, "unknown forward no-interface subnet-1"),
    "a break on the way is still certain": ((*PEERED, table(1)), A, "10.2.1.77", "blocked forward no-route"),
    "a stopped instance": ((*PEERED, HOST_B, STOPPED), A, B, "blocked forward instance-stopped i-2"),
    "sends nothing either": ((*ONLINE, STOPPED), B, "internet", "blocked forward instance-stopped i-2"),
    "a host reaches itself": ((*vpc(1), group(1), acl(1)), A, A, "reachable"),
    "and its other interfaces": (
        (*vpc(1), HOST_A, replace(HOST_A, id="eni-9", addresses=("10.1.1.6",)), group(1)),
        A,
        "10.1.1.6",
        "reachable",
    ),
    "but its public address is outside": (ONLINE, A, PUBLIC_A, "blocked forward security-group sg-1"),
    "a NAT gateway": (as_a(Role.NAT_GATEWAY), A, B, "blocked forward not-a-host eni-2"),
    "a load balancer": (as_a(Role.NETWORK_BALANCER), A, B, "unknown forward opaque eni-2"),
    "its group counts": ((*as_a(Role.BALANCER), group(2)), A, B, "blocked forward security-group sg-2"),
    "an interface endpoint": (as_a(Role.ENDPOINT), A, B, "unknown forward opaque eni-2"),
    "a Gateway endpoint": (TO_S3, A, S3, "reachable"),
    "its replies meet the ACL": ((*TO_S3, acl(1, ALL_OUT)), A, S3, "blocked reverse network-acl acl-1"),
    "it lets nothing in": (TO_S3, S3, A, "blocked reverse goes-elsewhere vpce-1"),
    "another account's groups": (
        (*PEERED, replace(host(2), groups=(), owner=OTHER_ACCOUNT.account)),
        A,
        B,
        "unknown forward unreadable eni-2",
    ),
}


@pytest.mark.parametrize(("resources", "source", "destination", "expected"), CASES.values(), ids=CASES)
def test_https(resources, source, destination, expected):
    assert outcome(Estate(*OPEN, *resources).ask(source, destination, "tcp", 443)).startswith(expected)


@pytest.mark.parametrize(
    ("role", "ping", "routing"),
    [
        (Role.NAT_GATEWAY, "blocked", "blocked"),
        (Role.NETWORK_BALANCER, "blocked", "reachable"),
        (Role.ENDPOINT, "blocked", "reachable"),
        (Role.BALANCER, "unknown", "reachable"),
        (Role.FORWARDER, "unknown", "unknown"),
    ],
)
def test_a_ping_and_routing_alone_to_what_is_not_a_host(role, ping, routing):
    estate = Estate(*OPEN, *as_a(role), group(2, ALL_IN))
    assert (estate.ask(A, B, "icmp").verdict, estate.ask(A, B).verdict) == (ping, routing)


def test_interfaces_that_cant_be_read_leave_only_the_filters_unknown():
    estate = Estate(*PEERED, acl(1, ALL_IN, ALL_OUT), acl(2, ALL_IN, ALL_OUT))
    assert (estate.ask(A, B).verdict, estate.ask(A, B, "icmp").verdict) == ("reachable", "unknown")


def test_a_participant_cant_say_that_no_interface_holds_an_address():
    shared = replace(subnet(1), owner=OTHER_ACCOUNT.account), SharedRouteTable(**vars(table(1))), host(1)
    cause = Estate(*shared).ask(A, "10.1.1.6").to_json()["cause"]
    assert cause["problem"] == "unreadable" and OTHER_ACCOUNT.account in cause["why"]


@pytest.mark.parametrize(("gateway", "expected"), [("igw-2", "reachable"), ("eigw-2", "blocked reverse no-public")])
def test_ipv6_between_two_vpcs_can_cross_the_internet(gateway, expected):
    estate = Estate(*vpc(1, ("::/0", "eigw-1")), *vpc(2, ("::/0", gateway)))
    assert outcome(estate.ask(A6, B6)).startswith(expected)


def test_when_the_internet_is_denied_the_ranges_that_get_in_are_named():
    answer = Estate(*OPEN, *ONLINE, only_from("203.0.113.0/24")).ask("internet", B, "tcp", 443)
    assert answer.verdict == "blocked" and any("203.0.113.0/24" in note for note in answer.notes)


def text_of(answer):
    return " ".join(output.path(answer, Coverage(), {}).split())


WITH_PUBLIC_SUBNET = (*HUB, subnet(1, 2), own_table(1, 2, (ANYWHERE, "igw-1")))


@pytest.mark.parametrize("ends", [("vpc-1", "vpc-2"), ("vpc-2", "vpc-1")])
@pytest.mark.parametrize("routes", [[(ANYWHERE, "igw-1")], []], ids=["public", "isolated"])
def test_a_subnet_that_never_had_a_route_is_listed_and_left_out(ends, routes):
    answer = Estate(*HUB, subnet(1, 2), own_table(1, 2, *routes)).ask(*ends)
    parts = [(part["verdict"], part["counts"]) for part in answer.to_json()["parts"]]
    assert (answer.verdict, answer.steps, parts) == ("reachable", [], [("reachable", True), ("blocked", False)])
    assert all(words in text_of(answer) for words in ("leaves out subnet-12", ": reachable", ": not routed"))


@pytest.mark.parametrize("ends", [("vpc-1", "vpc-2"), ("vpc-2", "vpc-1")])
@pytest.mark.parametrize(
    "unrouted",
    [(subnet(1, 2, "az2"), own_table(1, 2)), (subnet(1, 2), own_table(1, 2, (ANYWHERE, "nat-1")), *way_out(1))],
    ids=["the only one of its zone", "behind a NAT gateway"],
)
def test_without_history_one_that_may_have_lost_its_route_makes_it_unknown(ends, unrouted):
    answer = Estate(*HUB, *unrouted).ask(*ends)
    assert (answer.verdict, answer.steps) == ("unknown", [])
    assert "subnet-12 can't get there" in answer.to_json()["cause"]["why"]


def test_alone_that_subnet_is_blocked():
    assert Estate(*WITH_PUBLIC_SUBNET).ask("subnet-12", "vpc-2").verdict == "blocked"


def test_if_no_subnet_has_a_route_the_cure_is_for_a_private_one():
    public_first = (*HUB, table(1, (ANYWHERE, "igw-1")), subnet(1, 2), own_table(1, 2))
    answer = Estate(*public_first).ask("vpc-1", "vpc-2")
    assert outcome(answer) == "blocked forward no-route rtb-12"
    assert [step.command.split()[4] for step in answer.steps if step.command] == ["rtb-12"]


def test_a_subnet_that_left_its_table_behind_counts():
    left_behind = replace(own_table(1, 3, (ROUTED, "tgw-1")), associated_ids=())
    estate = Estate(*HUB, table(1), left_behind, subnet(1, 2), own_table(1, 2, (ROUTED, "tgw-1")))
    assert outcome(estate.ask("vpc-1", "vpc-2")) == "blocked forward no-route rtb-1"


@pytest.mark.parametrize(("public", "verdict"), [({}, "blocked"), ({"10.1.1.4": "34.0.0.4"}, "reachable")])
def test_a_subnet_reaches_the_internet_only_if_some_host_has_a_public_address(public, verdict):
    only_host = Interface(id="eni-1", vpc="vpc-1", subnet="subnet-1", addresses=("10.1.1.4",), public_addresses=public)
    estate = Estate(*vpc(1, (ANYWHERE, "igw-1")), InternetGateway(id="igw-1", vpc="vpc-1"), only_host)
    assert estate.ask("subnet-1", "internet").verdict == verdict


def test_towards_the_internet_every_subnet_counts():
    assert Estate(*WITH_PUBLIC_SUBNET).ask("vpc-1", "internet").verdict == "blocked"


@pytest.mark.parametrize("firewall", [appliance(3), endpoint(3)], ids=["appliance", "endpoint"])
def test_a_firewall_is_named_and_its_rules_are_not_judged(firewall):
    estate = Estate(*OPEN, *inspected(firewall), acl(3, ALL_IN, ALL_OUT), acl(32, ALL_IN, ALL_OUT))
    routed = estate.ask(A, B)
    assert f"REACHABLE {A} to {B}, by routing alone, if the rules of {firewall.id} allow it" in text_of(routed)
    assert routed.to_json()["firewalls"] == [{"id": firewall.id, "zone": "az1", "forward": True, "reverse": True}]
    assert routed.to_json()["notes"] == [f"Traffic passes the firewall {firewall.id}, whose own rules were not judged."]
    assert outcome(estate.ask(A, B, "tcp", 443)) == f"unknown forward opaque {firewall.id}"
    assert outcome(estate.ask(A, B, "tcp", 80)) == "blocked forward security-group sg-2"


def test_firewalls_in_different_zones():
    answer = Estate(*two_zones(appliance_mode=False)).ask(A, B)
    assert outcome(answer) == "unknown forward asymmetric vpce-f" and answer.to_json()["asymmetric"]
    assert "requests pass vpce-f in az1, and replies vpce-e in az2" in text_of(answer)
    assert "tgw-attach-3 --options ApplianceModeSupport=enable" in answer.steps[0].command
    assert Estate(*two_zones(appliance_mode=True)).ask(A, B).verdict == "reachable"


def test_traffic_from_the_internet_follows_the_gateways_table():
    for ends in (("internet", A), (A, "internet")):
        (firewall,) = Estate(*GUARDED).ask(*ends).to_json()["firewalls"]
        assert firewall["forward"] and firewall["reverse"]
    assert "Only the requests pass vpce-f" in text_of(Estate(*GUARDED, gateway_table("igw-1")).ask(A, "internet"))
