"""A finding of the comparison ends only when its paths work or their ends are gone, and says which."""

from datetime import timedelta

import pytest

from tests.checks.builder import HERE, NETWORK
from tests.checks.estates import INSPECTED, SEGMENTED, TO_FIREWALL, WITH_NAT
from tests.checks.rules import path_lost as lost
from tests.checks.rules import path_opened as opened
from tests.paths.estate import HUB, PEERED, ROUTED, attachment, table, transit_table
from vpcmend.checks import CHECKS

WORK, PARTED, DELETED = "paths work again", "no longer attached or peered", "have been deleted"
WRONG_TABLE = lost.network(*SEGMENTED).then(attachment(1, table="tgw-rtb-2"), transit_table(1, 3, name="tgw-rtb-2"))
NO_NAT_ROUTE = lost.with_nat.then(table(1))


@pytest.mark.parametrize(
    ("rounds", "why"),
    [
        (lost.UNROUTED.then(*HUB), WORK),
        (lost.UNROUTED.then(*PEERED), WORK),
        (NO_NAT_ROUTE.then(*WITH_NAT), WORK),
        (WRONG_TABLE.then(attachment(1)), WORK),  # The cure closes the path that the mistake had opened.
        (lost.PRIVATE_HOST.then(lost.STRAIGHT_OUT).then(*WITH_NAT), WORK),
        (lost.PRIVATE_HOST.then(lost.STRAIGHT_OUT).then(lost.host(public_addresses=lost.ELASTIC)), WORK),
        (lost.NO_VPN.then(lost.vpn(2)), "work once its tunnels are up"),
        (lost.NO_VPN.then(table(1)), "No route leads towards vpn-1"),
        (lost.UNROUTED.then(transit_table(2), without=["tgw-attach-1"]), PARTED),
        (lost.DETACHED.then(table(1)), PARTED),
        (lost.peered.then(table(1), table(2), by=NETWORK).then(without=["pcx-1"]), PARTED),
        (NO_NAT_ROUTE.then(without=["nat-1"]), PARTED),
        (lost.UNROUTED.then(without=["subnet-1"]), DELETED),
        (lost.network(*HUB, transit_table(1)).declaring([lost.ONE_TO_TWO]).then(*HUB), "declared path works"),
        (lost.network(*HUB, attachment(1, table="")).scanned().then(*HUB), "has a route table"),
    ],
)
def test_a_loss_ends(rounds, why):
    (ending,) = rounds.endings(CHECKS["path-lost"])
    assert why in ending and not rounds.reports(CHECKS["path-lost"])
    assert rounds.ends_unrepaired(CHECKS["path-lost"]) == (why in (PARTED, "No route leads towards vpn-1"))


@pytest.mark.parametrize(
    "rounds",
    [
        lost.three.then(table(1)).then(table(1, (lost.TO_TWO, "tgw-1"))),  # Only one of two peers is back.
        lost.three.then(table(1)).then(without=["subnet-3"]),
        lost.UNROUTED.then(table(1, (ROUTED, "lgw-1"))),  # Nothing shows that it works.
        lost.UNROUTED.then(*HUB, unreadable=(HERE,)),
        lost.UNROUTED.then(table(1, (ROUTED, "tgw-1")), table(2)),
    ],
)
def test_a_loss_goes_on(rounds):
    assert rounds.endings(CHECKS["path-lost"]) == []


@pytest.mark.parametrize(
    ("rounds", "why"),
    [
        (opened.JOINED.then(*SEGMENTED), "closed"),
        (opened.BYPASSED.then(*INSPECTED), "pass a firewall again"),
        (opened.forbidding(opened.JOINED.then(*SEGMENTED), opened.DEV_TO_PROD), "No path breaks the rule"),
    ],
)
def test_an_opening_ends(rounds, why):
    (ending,) = rounds.endings(CHECKS["path-opened"])
    assert why in ending


def test_the_cure_of_a_bypass_may_take_other_paths_out_of_the_firewall_again():
    moved = lost.network(*INSPECTED).then(
        attachment(2, table="tgw-rtb-2"), transit_table(2, 3, static=TO_FIREWALL, name="tgw-rtb-2")
    )
    assert [report.severity for report in moved.reports(CHECKS["path-opened"])] == ["medium"]
    assert moved.then(*INSPECTED).reports(CHECKS["path-opened"]) == []


def test_closing_a_path_that_had_to_pass_a_firewall_and_never_did_is_no_loss():
    rule = opened.DEV_TO_PROD | {"unless_through": "prod-db"}
    rounds = lost.network(*SEGMENTED).then(transit_table(1, 2, 3), transit_table(1, 3, name="tgw-rtb-2"))
    assert opened.forbidding(rounds, rule).reports(CHECKS["path-opened"])
    assert opened.forbidding(rounds.then(*SEGMENTED), rule).verdict(CHECKS["path-lost"]) == []


def test_closing_a_forbidden_path_is_no_loss():
    assert opened.forbidding(opened.JOINED.then(*SEGMENTED), opened.DEV_TO_PROD).verdict(CHECKS["path-lost"]) == []


def test_a_path_that_has_only_just_opened_can_be_lost():
    (report,) = opened.JOINED.then(*SEGMENTED).reports(CHECKS["path-lost"])
    assert report.severity == "high"


@pytest.mark.parametrize(
    "rounds",
    [WRONG_TABLE.then(table(3)), WRONG_TABLE.then(attachment(1), wait=timedelta(days=8))],
    ids=["by another change", "long afterwards"],
)
def test_so_can_one_that_the_cause_of_a_loss_opened(rounds):
    cut_off = [pair for report in rounds.reports(CHECKS["path-lost"]) for pair in report.evidence["cut_off"]]
    assert {"from": "vpc-1", "to": "vpc-3"} in cut_off
