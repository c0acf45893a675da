"""The cases of path-opened."""

from datetime import timedelta

from tests.checks.builder import OTHER_ACCOUNT
from tests.checks.estates import ANYWHERE, INSPECTED, SEGMENTED, SEGMENTS, TO_FIREWALL, WITH_NAT
from tests.checks.rounds import network
from tests.checks.table import SILENT, Row
from tests.paths.estate import HUB, PEERED, ROUTED, attachment, peering, spoke, table, transit_table, vpc

DEV_TO_PROD = {"from": "dev", "to": "prod"}
INSPECT = DEV_TO_PROD | {"unless_through": "inspection"}

segmented, inspected = network(*SEGMENTED), network(*INSPECTED)
DEV_SEES_DB = transit_table(2, 3, name="tgw-rtb-2")
JOINED = segmented.then(transit_table(1, 2, 3), DEV_SEES_DB)
DIRECT_FROM_DEV = transit_table(2, 3, static=TO_FIREWALL, name="tgw-rtb-2")
BYPASSED = inspected.then(transit_table(1, 2, 3, static=TO_FIREWALL), DIRECT_FROM_DEV)


def forbidding(rounds, *rules):
    return rounds.declaring(forbid=rules, segments=SEGMENTS)


ROWS = [
    Row(
        "forbidden, by a route that also serves a path that can't be followed",
        network(*spoke(1), *spoke(2), *spoke(3, (ROUTED, "lgw-1")), transit_table(1, 2, 3)).declaring(
            forbid=[{"from": "vpc-1", "to": "vpc-2"}]
        ),
        "high",
        "disable-transit-gateway-route-table-propagation",
    ),
    Row(
        "forbidden from the internet, which has no route table",
        network(*vpc(1, (ANYWHERE, "igw-1"))).declaring(forbid=[{"from": "internet", "to": "subnet-1"}]),
        "high",
        "delete-route --route-table-id rtb-1 --destination-cidr-block 0.0.0.0/0",
    ),
    Row(
        "a forbidden range that is nowhere",
        network(*SEGMENTED).declaring(forbid=[{"from": "dev-app", "to": "10.20.0.0/16"}]),
        "medium",
        "10.20.0.0/16",
        evidence={"reason": "unmatched"},
    ),
    Row(
        "one that is a VPC's", network(*SEGMENTED).declaring(forbid=[{"from": "dev-app", "to": "10.2.0.0/16"}]), SILENT
    ),
    Row("nothing changes", segmented.then(), SILENT),
    Row(
        "dev is opened to prod",
        JOINED,
        "info",
        "disable-transit-gateway-route-table-propagation",
        evidence={"reason": "opened", "networks": 2},
    ),
    Row("it lapses", JOINED.then(wait=timedelta(days=8)), SILENT),
    Row("one direction is no path", segmented.then(DEV_SEES_DB), SILENT),
    Row("a new peering", network(*vpc(1), *vpc(2)).then(*PEERED), "info", "delete-route"),
    Row("a new spoke", network(*HUB).then(*spoke(3), transit_table(1, 2, 3)), SILENT),
    Row(
        "one that gets its table later",
        network(*HUB, *spoke(3), attachment(3, table="")).then(attachment(3), transit_table(1, 2, 3)),
        SILENT,
    ),
    Row("a lost path is repaired", network(*HUB).then(table(1)).then(*HUB), SILENT),
    Row("a second way between the same two", network(*HUB).then(*PEERED), SILENT),
    Row(
        "a firewall is bypassed",
        BYPASSED,
        "medium",
        "disable-transit-gateway-route-table-propagation",
        evidence={"reason": "bypassed"},
    ),
    Row("in one direction", inspected.then(DIRECT_FROM_DEV), "medium", "Its replies go by rtb-3, tgw-rtb-2 and rtb-2."),
    Row("which its title says", inspected.then(DIRECT_FROM_DEV), "medium", "with no firewall one way"),
    Row(
        "and in both",
        BYPASSED.then(transit_table(1, 2, 3, static=TO_FIREWALL, name="tgw-rtb-2")),
        "medium",
        "without passing a firewall",
    ),
    Row("and is passed again", BYPASSED.then(*INSPECTED), SILENT),
    Row("a firewall is added", JOINED.then(*INSPECTED), "info", "No change to a route"),
    Row("forbidden, and apart", forbidding(segmented, DEV_TO_PROD), SILENT),
    Row(
        "forbidden, and opened",
        forbidding(JOINED, DEV_TO_PROD),
        "high",
        "role/payments",
        evidence={"reason": "forbidden", "open": [{"from": "vpc-3", "to": "vpc-2"}]},
    ),
    Row("forbidden, and always open", forbidding(inspected, DEV_TO_PROD), "high", "vpcmend path"),
    Row("unless through a VPC", forbidding(inspected, INSPECT), SILENT),
    Row("or through a firewall", forbidding(inspected, DEV_TO_PROD | {"unless_through": "vpce-7"}), SILENT),
    Row("which is bypassed", forbidding(BYPASSED, INSPECT), "high", "disable-transit-gateway-route-table-propagation"),
    Row(
        "by the requests alone", forbidding(inspected.then(DIRECT_FROM_DEV), INSPECT), "high", "dev to prod (bypassing"
    ),
    Row(
        "a segment of accounts",
        JOINED.declaring(forbid=[{"from": "dev-app", "to": "all"}], segments={"all": {"accounts": ["111111111111"]}}),
        "high",
    ),
    Row(
        "from the internet, behind a NAT gateway",
        forbidding(network(*WITH_NAT), {"from": "internet", "to": "subnet-1"}),
        SILENT,
    ),
    Row(
        "from the internet, to a public subnet",
        forbidding(network(*WITH_NAT).then(table(1, (ANYWHERE, "igw-1"))), {"from": "internet", "to": "subnet-1"}),
        "high",
        "--nat-gateway-id nat-1",
    ),
    Row(
        "to the internet",
        forbidding(network(*WITH_NAT), {"from": "subnet-1", "to": "internet"}),
        "high",
        "delete-route --route-table-id rtb-1 --destination-cidr-block 0.0.0.0/0",
    ),
    Row(
        "to a peer that is not watched",
        forbidding(
            network(*vpc(1, ("10.2.0.0/16", "pcx-1")), peering(there=OTHER_ACCOUNT)),
            {"from": "vpc-1", "to": "10.2.0.0/16"},
        ),
        "high",
    ),
    Row(
        "perhaps through what can't be followed",
        forbidding(network(*SEGMENTED, *(table(n, (ROUTED, "lgw-1")) for n in (1, 2, 3))), DEV_TO_PROD),
        "info",
        "lgw-1",
        evidence={"reason": "not-judged"},
    ),
    Row("an end matches nothing", forbidding(segmented, {"from": "dve", "to": "prod"}), "medium", "dve"),
    Row(
        "so does the firewall",
        forbidding(inspected, DEV_TO_PROD | {"unless_through": "inspektion"}),
        "medium",
        "inspektion",
    ),
]

NO_RUNNABLE_CURE = {
    "lapses": "Nothing has to be done. Its second option has the commands that the tests of a forbidden path follow.",
    "[checks.path-opened]": "The cure is an edit to the configuration.",
    "vpcmend path": "Every hop of the path serves others too, so a person has to choose how to split them.",
}
