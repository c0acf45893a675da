"""The cases of path-lost."""

from dataclasses import replace

from tests.checks.builder import HERE, NETWORK, OTHER_ACCOUNT, PAYMENTS, ROBOT, about, actor
from tests.checks.estates import (
    ANYWHERE,
    INSPECTED,
    SEGMENTED,
    SEGMENTS,
    THREE,
    WITH_NAT,
    own_table,
    way_out,
)
from tests.checks.rounds import network
from tests.checks.table import SILENT, Row
from tests.paths.estate import HUB, PEERED, ROUTED, attachment, peering, spoke, subnet, table, transit_table, vpc
from vpcmend.model.hosts import Interface, NetworkAcl, Rule, SecurityGroup
from vpcmend.model.resources import InternetGateway, NatGateway, PrefixList, Route, VpcAttachment, Vpn, VpnGateway
from vpcmend.model.settings import ASSOCIATION
from vpcmend.model.verdict import Undecided

TO_ONE, TO_TWO, OFFICE = "10.1.0.0/16", "10.2.0.0/16", "192.168.0.0/16"
ONE_TO_TWO = {"from": "vpc-1", "to": "vpc-2"}
BOTH_WAYS = [ONE_TO_TWO, {"from": "vpc-2", "to": "vpc-1"}]
DEAD_ROUTE = Route(ROUTED, "tgw-1", blackhole=True)

hub, three, peered, with_nat = network(*HUB), network(*THREE), network(*PEERED), network(*WITH_NAT)
UNROUTED = hub.then(table(1))
DETACHED = hub.then(table(1, DEAD_ROUTE), transit_table(2), without=["tgw-attach-1"])
OUT_OF_ITS_TABLES = (attachment(1, table=""), transit_table(2, 3))
SUCCESSOR = (
    replace(attachment(1, table=""), id="tgw-attach-a"),
    VpcAttachment(id="tgw-attach-a", subnets=("subnet-1",)),
)


def vpn(number=1, gateway="vgw-1", **fields):
    return Vpn(
        id=f"vpn-{number}", gateway=gateway, customer_gateway="cgw-1", **{"static": True, "routes": (OFFICE,)} | fields
    )


def vpn_attachment(number):
    return attachment(number, attached=f"vpn-{number}", type="vpn")


def learning(*routes, propagating=("tgw-attach-8",)):
    """The hub's table, with routes that VPNs advertise."""
    base = transit_table(1, 2)
    learned = (Route(cidr, target, propagated=True) for cidr, target in routes)
    return replace(base, routes=(*base.routes, *learned), propagating=(*base.propagating, *propagating))


TO_OFFICE = network(*vpc(1, (OFFICE, "vgw-1")), VpnGateway(id="vgw-1", vpc="vpc-1"), vpn())
NO_VPN = TO_OFFICE.then(without=["vpn-1"])
FLOOR, BRANCH = "192.168.1.0/24", "10.200.0.0/16"
TWO_SITES = network(
    *vpc(1, (OFFICE, "vgw-1")),
    VpnGateway(id="vgw-1", vpc="vpc-1"),
    vpn(routes=(FLOOR,)),
    vpn(2, routes=("192.168.2.0/24",)),
)
BY_BGP = network(
    *vpc(1),
    replace(table(1, Route(OFFICE, "vgw-1", propagated=True)), propagating=("vgw-1",)),
    VpnGateway(id="vgw-1", vpc="vpc-1"),
    vpn(static=False, routes=()),
)
TWO_VPNS = network(
    *HUB,
    table(1, (ROUTED, "tgw-1"), (OFFICE, "tgw-1")),
    *(part for number in (8, 9) for part in (vpn(number, "tgw-1", static=False, routes=()), vpn_attachment(number))),
    learning((OFFICE, "tgw-attach-8")),
)
DIRECT_CONNECT = attachment(8, attached="dx", type="direct-connect-gateway")
TWO_ZONES = network(*HUB, subnet(1, 2, "az2"), VpcAttachment(id="tgw-attach-1", subnets=("subnet-1", "subnet-12")))
OWN_TABLE = network(*HUB, table(1), subnet(1, 2), own_table(1, 2, (ROUTED, "tgw-1")))
LISTED = network(*HUB, table(1, ("pl-1", "tgw-1")), PrefixList(id="pl-1", cidrs=(TO_TWO,)))
EGRESS = network(
    *spoke(1, (ANYWHERE, "tgw-1")),
    *spoke(2, (ANYWHERE, "nat-2"), (ROUTED, "tgw-1")),
    *way_out(2, (ROUTED, "tgw-1")),
    transit_table(1, 2, static=[(ANYWHERE, "tgw-attach-2")]),
)
DEFAULT = [(ANYWHERE, "tgw-attach-8")]
ATTACHED_AND_PEERED = network(*HUB, *PEERED)
HALF_MOVED = (table(1, (ROUTED, "tgw-1")), table(2))
BAD_NAT = (NatGateway(id="nat-2", vpc="vpc-1", subnet="subnet-1", address="10.1.1.5"), table(1, (ANYWHERE, "nat-2")))
ELASTIC = {"10.1.1.4": "34.0.0.4"}
NO_DATABASE = Rule(outbound=False, protocol="6", ports=(5432, 5432), peer=ROUTED, allows=False, number=50)
PARTNER = "52.10.0.0/24"
MANY = network(*(part for number in range(1, 61) for part in spoke(number)), transit_table(*range(1, 61)))


def host(**fields):
    return Interface(id="eni-1", vpc="vpc-1", subnet="subnet-1", addresses=("10.1.1.4",), instance="i-1", **fields)


STRAIGHT_OUT = table(1, (ANYWHERE, "igw-1"))
PRIVATE_HOST = network(*WITH_NAT, host())


def behind_an_instance(cidr):
    return network(
        *vpc(1, (cidr, "eni-1")), Interface(id="eni-1", vpc="vpc-1", subnet="subnet-1", addresses=("10.1.1.4",))
    )


def with_a_default(**far_end):
    """A hub whose default route leads to something that is not watched."""
    return network(*HUB, attachment(8, **far_end), transit_table(1, 2, static=DEFAULT))


def filters(*, denied=False, admits=True):
    """A database at 10.2.2.10, and what filters its traffic."""
    anything = [Rule(outbound=outbound, protocol="-1", peer=ANYWHERE, number=100) for outbound in (True, False)]
    deny = (
        [Rule(outbound=False, protocol="6", ports=(5432, 5432), peer=TO_ONE, allows=False, number=50)] if denied else []
    )
    admitted = [Rule(outbound=False, protocol="6", ports=(5432, 5432), peer=TO_ONE)] if admits else []
    return (
        subnet(2, 2),
        NetworkAcl(id="acl-1", vpc="vpc-1", subnets=("subnet-1",), rules=tuple(anything)),
        NetworkAcl(id="acl-2", vpc="vpc-2", subnets=("subnet-2", "subnet-22"), rules=(*deny, *anything)),
        Interface(
            id="eni-2",
            vpc="vpc-2",
            subnet="subnet-22",
            addresses=("10.2.2.10",),
            groups=("sg-2",),
            instance="i-2",
            primary=True,
        ),
        SecurityGroup(id="sg-2", vpc="vpc-2", rules=tuple(admitted)),
    )


FALLS_THROUGH = with_a_default(owner=OTHER_ACCOUNT.account).then(transit_table(1, static=DEFAULT))


def database(to="10.2.2.10"):
    return network(*HUB, *filters()).declaring([{"from": "vpc-1", "to": to, "protocol": "tcp", "port": 5432}])


def acl_of(number, *first_rules):
    lax = filters()[1]
    subnets = (f"subnet-{number}", f"subnet-{number}2")
    return replace(lax, id=f"acl-{number}", vpc=f"vpc-{number}", subnets=subnets, rules=(*first_rules, *lax.rules))


def everyone_on_a_port():
    """160 VPCs, whose network ACLs allow everything."""
    numbers = range(91, 251)
    spokes = (part for number in numbers for part in (*spoke(number), acl_of(number)))
    rule = {"from": ROUTED, "to": ROUTED, "protocol": "tcp", "port": 5432}
    return network(*spokes, subnet(91, 2), transit_table(*numbers)).declaring([rule])


def route(scene, call, destination, target=None, by=NETWORK):
    return scene.wait(seconds=10).call(f"{call}Route", by, {f"route:{destination}": target})


def removed(by):
    return route(route(about("rtb-1"), "Create", TO_TWO, "pcx-1"), "Delete", TO_TWO, by=by)


def replayed(scene):
    return scene.but(watching_since=None, is_live=False).wait(minutes=5)


DISASSOCIATED = about("tgw-attach-1").call(
    "DisassociateTransitGatewayRouteTable", settings={ASSOCIATION: None}, names=("tgw-rtb-1",)
)
MOVED = DISASSOCIATED.wait(seconds=9).call("AssociateTransitGatewayRouteTable", settings={ASSOCIATION: "tgw-rtb-2"})

ROWS = [
    Row("nothing changes", hub.then(), SILENT),
    Row(
        "a route is deleted",
        UNROUTED,
        "high",
        "create-route --route-table-id rtb-1 --destination-cidr-block 10.0.0.0/8 --transit-gateway-id tgw-1",
        evidence={"cut_off": BOTH_WAYS, "affected": ["vpc-1"], "was": "tgw-1", "reason": "lost"},
    ),
    Row("by its own maker", hub.then(table(1), by=NETWORK), "high"),
    Row("with no record", hub.then(table(1), by=None), "high", "No record shows who"),
    Row("and stays deleted for months", UNROUTED.then().then(), "high", "--transit-gateway-id tgw-1"),
    Row("pointed at the internet", hub.then(table(1, (ROUTED, "igw-1"))), "high", "replace-route"),
    Row("in place of what", hub.then(table(1, (ROUTED, "igw-1"))), "high", "rtb-1 at igw-1, in place of tgw-1."),
    Row(
        "a narrower route to the internet",
        hub.then(table(1, (ROUTED, "tgw-1"), (TO_TWO, "igw-1"))),
        "high",
        "delete-route",
    ),
    Row("there never was a way back", network(*HUB, table(2)).then(table(1)), SILENT),
    Row(
        "no subnet uses the table",
        network(*HUB, replace(own_table(1, 2, (ROUTED, "tgw-1")), associated_ids=())).then(
            replace(own_table(1, 2), associated_ids=())
        ),
        SILENT,
    ),
    # Transit gateways
    Row(
        "no table",
        three.then(attachment(1, table="")),
        "high",
        "associate-transit-gateway-route-table",
        evidence={"affected": ["vpc-1"], "networks": 3, "pairs": 4},
    ),
    Row(
        "moved to an empty table",
        hub.then(attachment(1, table="tgw-rtb-2"), transit_table(name="tgw-rtb-2")),
        "high",
        "disassociate-transit-gateway-route-table",
    ),
    Row(
        "moved to one that has the routes",
        hub.then(attachment(1, table="tgw-rtb-2"), transit_table(2, name="tgw-rtb-2")),
        SILENT,
    ),
    Row("no propagation", three.then(transit_table(1, 3)), "high", "enable-transit", evidence={"affected": ["vpc-2"]}),
    Row("a static route in its place", hub.then(transit_table(1, static=[(TO_TWO, "tgw-attach-2")])), SILENT),
    Row(
        "a blackhole over a propagated route",
        hub.then(transit_table(1, 2, static=[(TO_TWO, "blackhole")])),
        "high",
        "delete-transit-gateway-route",
    ),
    Row("a blackhole under them", hub.then(transit_table(1, 2, static=[(ROUTED, "blackhole")])), SILENT),
    Row(
        "a table is emptied by its maker",
        MANY.then(transit_table(), by=NETWORK),
        "high",
        "and 57 more from propagating to tgw-rtb-1.\n",
        evidence={"networks": 60, "pairs": 60 * 59},
    ),
    Row(
        "two sides are cut off from each other",
        network(*(part for number in (1, 2, 3, 4) for part in spoke(number)), transit_table(1, 2, 3, 4)).then(
            attachment(2, table="tgw-rtb-2"),
            attachment(4, table="tgw-rtb-2"),
            transit_table(1, 3),
            transit_table(2, 4, name="tgw-rtb-2"),
        ),
        "high",
        "vpc-2 and vpc-4 can no longer reach vpc-1 and vpc-3",
    ),
    Row(
        "only those that lost something count",
        network(*SEGMENTED).then(transit_table()),
        "high",
        evidence={"networks": 2},
    ),
    Row(
        "a table is deleted",
        hub.then(attachment(1, table=""), attachment(2, table=""), without=["tgw-rtb-1"]),
        "high",
        "create-transit-gateway-route-table",
    ),
    Row(
        "one zone is taken out",
        TWO_ZONES.then(VpcAttachment(id="tgw-attach-1", subnets=("subnet-1",))),
        "high",
        "--add-subnet-ids subnet-12",
    ),
    Row(
        "an attachment is deleted, and routes still lead to it",
        DETACHED,
        "high",
        "create-transit-gateway-vpc-attachment",
    ),
    Row(
        "and comes back bare",
        DETACHED.then(*SUCCESSOR, table(1, (ROUTED, "tgw-1"))),
        "high",
        "--transit-gateway-attachment-id tgw-attach-a",
    ),
    Row(
        "replaced by a bare one at once",
        hub.then(*SUCCESSOR, transit_table(2), without=["tgw-attach-1"]),
        "high",
        "--transit-gateway-attachment-id tgw-attach-a",
    ),
    Row(
        "a range leaves a prefix list",
        LISTED.then(PrefixList(id="pl-1", cidrs=(OFFICE,))),
        "high",
        "--add-entries Cidr=10.2.0.0/16",
    ),
    # Subnets' tables
    Row(
        "a subnet falls back to the main table",
        OWN_TABLE.then(replace(own_table(1, 2, (ROUTED, "tgw-1")), associated_ids=())),
        "high",
        "associate-route-table --route-table-id rtb-12 --subnet-id subnet-12",
    ),
    Row("its table is deleted", OWN_TABLE.then(without=["rtb-12"]), "high", "create-route-table --vpc-id vpc-1"),
    Row("and its routes go unsaid", OWN_TABLE.then(without=["rtb-12"]), "high", "They also deleted rtb-12.\n"),
    Row(
        "another main table",
        hub.then(
            replace(table(1, (ROUTED, "tgw-1")), main=False),
            replace(table(1), id="rtb-a", associations={"vpc-1": "rtbassoc-1"}),
        ),
        "high",
        "replace-route-table-association --association-id rtbassoc-1 --route-table-id rtb-1",
    ),
    Row("a new subnet with no route", OWN_TABLE.then(subnet(1, 3)), SILENT),
    Row("a subnet is deleted", OWN_TABLE.then(without=["subnet-12", "rtb-12"]), SILENT),
    # The way out
    Row(
        "the route to a NAT gateway",
        with_nat.then(table(1)),
        "high",
        "--nat-gateway-id nat-1",
        evidence={"cut_off": [{"from": "vpc-1", "to": "the internet"}]},
    ),
    Row("the route to an internet gateway", with_nat.then(own_table(1, 9)), "high", "--gateway-id igw-1"),
    Row(
        "a private host is routed straight to the internet gateway",
        PRIVATE_HOST.then(STRAIGHT_OUT),
        "high",
        "These have none: i-1",
        evidence={"cut_off": [{"from": "vpc-1", "to": "the internet"}]},
    ),
    Row("and its NAT gateway is deleted", PRIVATE_HOST.then(STRAIGHT_OUT, without=["nat-1"]).then(), "high"),
    Row("in place of its deleted route", PRIVATE_HOST.then(table(1)).then(STRAIGHT_OUT), "high", "replace-route"),
    Row(
        "by way of the main table",
        network(*WITH_NAT, host(), STRAIGHT_OUT, replace(own_table(1, "", (ANYWHERE, "nat-1")), id="rtb-a")).then(
            replace(own_table(1, "", (ANYWHERE, "nat-1")), id="rtb-a", associated_ids=())
        ),
        "high",
        "associate-route-table --route-table-id rtb-a --subnet-id subnet-1",
    ),
    Row(
        "in place of a central way out",
        EGRESS.then(host(), InternetGateway(id="igw-1", vpc="vpc-1")).then(
            table(1, (ANYWHERE, "igw-1"), (ROUTED, "tgw-1"))
        ),
        "high",
        "--transit-gateway-id tgw-1",
    ),
    Row("while its only host is replaced", PRIVATE_HOST.then(STRAIGHT_OUT).then(without=["eni-1"]), "high"),
    Row(
        "although one range went that way before",
        network(*WITH_NAT, host(), table(1, (ANYWHERE, "nat-1"), (PARTNER, "igw-1"))).then(STRAIGHT_OUT),
        "high",
    ),
    Row("a host with a public address", PRIVATE_HOST.then(STRAIGHT_OUT, host(public_addresses=ELASTIC)), SILENT),
    Row("an empty subnet", with_nat.then(STRAIGHT_OUT), SILENT),
    Row("one that had no way out", network(*WITH_NAT, host(), table(1)).then(STRAIGHT_OUT), SILENT),
    Row("with its NAT gateway", with_nat.then(table(1), without=["nat-1"]), SILENT),
    Row("with its internet gateway", with_nat.then(own_table(1, 9), InternetGateway(id="igw-1")), SILENT),
    Row(
        "a deleted NAT gateway is route-blackhole's",
        with_nat.then(table(1, Route(ANYWHERE, "nat-1", blackhole=True)), without=["nat-1"]),
        SILENT,
    ),
    Row(
        "the replies from a central way out",
        EGRESS.then(own_table(2, 9, (ANYWHERE, "igw-2"))),
        "high",
        "create-route --route-table-id rtb-29",
    ),
    Row(
        "the way to a firewall",
        network(*INSPECTED).then(transit_table(1, 2)),
        "high",
        "create-transit-gateway-route",
        evidence={"networks": 4},
    ),
    Row(
        "the table after a firewall",
        network(*INSPECTED).then(transit_table(1, 2, name="tgw-rtb-7")),
        "high",
        evidence={"affected": ["vpc-3"], "networks": 4},
    ),
    # Beyond AWS
    Row("the route to a VPN", TO_OFFICE.then(table(1)), "high", "--gateway-id vgw-1"),
    Row("a VPN's own route", TO_OFFICE.then(vpn(routes=())), "high", "create-vpn-connection-route"),
    Row(
        "the VPN is deleted, and the route stays",
        NO_VPN,
        "high",
        "--customer-gateway-id cgw-1 --vpn-gateway-id vgw-1 --options StaticRoutesOnly=true",
        evidence={"reason": "no-vpn", "cut_off": [{"from": "vpc-1", "to": "vpn-1"}, {"from": "vpn-1", "to": "vpc-1"}]},
    ),
    Row("and stays deleted", NO_VPN.then().then(), "high", "create-vpn-connection-route"),
    Row("after its own route", TO_OFFICE.then(vpn(routes=())).then(without=["vpn-1"]), "high", "Give it one for"),
    Row("and its successor is not up", NO_VPN.then(vpn(2, static=False, up={"34.0.0.1": False})), "high"),
    Row(
        "behind a prefix list",
        TO_OFFICE.then(table(1, ("pl-1", "vgw-1")), PrefixList(id="pl-1", cidrs=(OFFICE,))).then(without=["vpn-1"]),
        "high",
    ),
    Row(
        "two at once",
        TWO_SITES.then(without=["vpn-1", "vpn-2"]),
        "high",
        "vpn-1 and vpn-2, which were deleted",
    ),
    Row("before its attachment", TWO_VPNS.then(without=["vpn-8"]), "high", "which was deleted"),
    Row("with its route", TO_OFFICE.then(table(1), without=["vpn-1"]), SILENT),
    Row("for a new one", TO_OFFICE.then(vpn(2), without=["vpn-1"]), SILENT),
    Row("for one that lacks its route", TO_OFFICE.then(vpn(2, routes=()), without=["vpn-1"]), "high"),
    Row("beside another site's", TO_OFFICE.then(vpn(2, routes=(PARTNER,))).then(without=["vpn-1"]), "high"),
    Row(
        "one of two sites behind one route",
        TWO_SITES.then(without=["vpn-1"]),
        SILENT,
    ),
    Row(
        "the only VPN that propagates",
        BY_BGP.then(replace(table(1), propagating=("vgw-1",)), without=["vpn-1"]),
        "medium",
        "disable-vgw-route-propagation",
    ),
    Row("with its gateway", BY_BGP.then(table(1), without=["vpn-1", "vgw-1"]), SILENT),
    Row("after a move to Direct Connect", BY_BGP.then(without=["vpn-1"]), SILENT),
    Row(
        "a transit gateway's VPN, to which a VPC still routes",
        TWO_VPNS.then(learning(propagating=()), without=["vpn-8", "tgw-attach-8"]),
        "high",
        "--transit-gateway-id tgw-1",
    ),
    Row(
        "whose static route is left as a blackhole",
        network(*HUB, vpn(8, "tgw-1"), vpn_attachment(8), transit_table(1, 2, static=[(BRANCH, "tgw-attach-8")])).then(
            transit_table(1, 2, static=[(BRANCH, "blackhole")]), without=["vpn-8", "tgw-attach-8"]
        ),
        "high",
        "delete-transit-gateway-route",
    ),
    Row(
        "or is deleted with it",
        network(*HUB, vpn(8, "tgw-1"), vpn_attachment(8), transit_table(1, 2, static=[(BRANCH, "tgw-attach-8")])).then(
            transit_table(1, 2), without=["vpn-8", "tgw-attach-8"]
        ),
        SILENT,
    ),
    Row("its tunnels go down", TO_OFFICE.then(vpn(up={"34.0.0.1": False})), SILENT),
    Row("BGP withdraws a route", TWO_VPNS.then(learning()), SILENT),
    Row(
        "a failover to another VPN",
        TWO_VPNS.then(learning((OFFICE, "tgw-attach-9"), propagating=["tgw-attach-9"])),
        SILENT,
    ),
    Row("a VPN stops propagating", TWO_VPNS.then(learning(propagating=())), "high", "enable-transit"),
    Row(
        "so does Direct Connect", TWO_VPNS.then(DIRECT_CONNECT).then(learning(propagating=())), "high", "enable-transit"
    ),
    Row(
        "a VPC's traffic falls through to Direct Connect",
        network(*HUB, DIRECT_CONNECT, learning((ANYWHERE, "tgw-attach-8"))).then(
            transit_table(1, static=[(ANYWHERE, "tgw-attach-8")])
        ),
        "high",
    ),
    Row(
        "a peer that can't be read",
        network(*vpc(1, (TO_TWO, "pcx-1")), peering(there=OTHER_ACCOUNT)).then(table(1), by=NETWORK),
        "high",
        "--vpc-peering-connection-id pcx-1",
    ),
    Row(
        "a wide route to a hub that can't be read",
        network(*vpc(1, (ROUTED, "tgw-1")), attachment(1, gateway_owner=OTHER_ACCOUNT.account)).then(table(1)),
        "high",
        "vpc-1 may no longer reach 10.0.0.0/8",
    ),
    Row("a Kubernetes node's route", behind_an_instance("100.96.1.0/24").then(table(1)), SILENT),
    Row("a software VPN's", behind_an_instance(OFFICE).then(table(1)), "high", "--network-interface-id eni-1"),
    # Teardowns, and other harmless work
    Row(
        "its maker takes an attachment out of its tables",
        three.then(*OUT_OF_ITS_TABLES, by=NETWORK),
        "medium",
        "enable-transit",
        evidence={"reason": "deliberate"},
    ),
    Row("someone else does", three.then(*OUT_OF_ITS_TABLES), "high"),
    Row("its maker is not known", three.then(*OUT_OF_ITS_TABLES, by=NETWORK, maker=None), "high"),
    Row(
        "and cuts off another spoke too",
        three.then(attachment(1, table=""), transit_table(3), by=NETWORK),
        "high medium",
    ),
    Row(
        "both routes off a peering, by their maker",
        peered.then(table(1), table(2), by=NETWORK),
        "medium",
        "--route-table-id rtb-2",
    ),
    Row("both, by another", peered.then(table(1), table(2)), "high"),
    Row("one, by its maker", peered.then(table(1), by=NETWORK), "high"),
    Row("a finished teardown", three.then(table(1), transit_table(2, 3), without=["tgw-attach-1"]), SILENT),
    Row("of a peering", peered.then(table(1), table(2), without=["pcx-1"]), SILENT),
    Row("a new spoke", hub.then(*spoke(3), transit_table(1, 2, 3)), SILENT),
    Row("one that has no table yet", hub.then(*spoke(3), attachment(3, table="")), SILENT),
    Row("a migration to a peering", hub.then(*PEERED), SILENT),
    Row(
        "to Cloud WAN",
        hub.then(*(table(n, (ROUTED, "arn:aws:networkmanager::1:core-network/a")) for n in (1, 2))),
        SILENT,
    ),
    Row(
        "a further range for the VPC",
        network(*vpc(1, (ANYWHERE, "vgw-1")), VpnGateway(id="vgw-1", vpc="vpc-1"), vpn(routes=(ANYWHERE,))).then(
            table(1, (ANYWHERE, "vgw-1"), ("100.64.0.0/16", "local"))
        ),
        SILENT,
    ),
    Row(
        "a ban on one public address",
        EGRESS.then(transit_table(1, 2, static=[(ANYWHERE, "tgw-attach-2"), ("45.33.32.156/32", "blackhole")])),
        SILENT,
    ),
    # What only looks like a teardown
    Row(
        "a botched move from a peering",
        ATTACHED_AND_PEERED.then(*HALF_MOVED, without=["pcx-1"]),
        "high",
        "Send 10.1.0.0/16 to the new peering in rtb-2",
    ),
    Row(
        "whose peering goes later", ATTACHED_AND_PEERED.then(*HALF_MOVED).then(without=["pcx-1"]), "high", "Peer vpc-1"
    ),
    Row("a NAT gateway's successor with no way out", with_nat.then(*BAD_NAT, without=["nat-1"]), "high"),
    Row("whose old one goes later", with_nat.then(*BAD_NAT).then(without=["nat-1"]), "high", "create-nat-gateway"),
    Row(
        "its maker takes a firewall from under everyone",
        network(*INSPECTED).then(
            attachment(7, table=""), transit_table(1, 2), transit_table(3, name="tgw-rtb-2"), by=NETWORK
        ),
        "high medium",
    ),
    Row(
        "traffic falls through to an account that is not watched",
        FALLS_THROUGH,
        "medium",
        "enable-transit",
        evidence={"reason": "in-doubt"},
    ),
    Row("and stays in doubt", FALLS_THROUGH.then(), "medium"),
    Row("and is declared", FALLS_THROUGH.declaring([ONE_TO_TWO]), "high"),
    # Cures
    Row(
        "a subnet's old table is deleted later",
        OWN_TABLE.then(replace(own_table(1, 2, (ROUTED, "tgw-1")), associated_ids=())).then(without=["rtb-12"]),
        "high",
        "create-route-table",
    ),
    Row(
        "an attachment's too",
        hub.then(
            attachment(1, table="tgw-rtb-2"), attachment(2, table="tgw-rtb-2"), transit_table(1, name="tgw-rtb-2")
        ).then(without=["tgw-rtb-1"]),
        "high",
        "create-transit-gateway-route-table",
    ),
    Row(
        "a cure that would open a forbidden path",
        three.then(attachment(3, table="tgw-rtb-2"), transit_table(3, name="tgw-rtb-2")).declaring(
            forbid=[{"from": "vpc-3", "to": "vpc-2"}]
        ),
        "high",
        "also open the forbidden path",
    ),
    # Causes
    Row(
        "two people, two findings",
        three.then(table(1), table(2), by=lambda change: PAYMENTS if change.entry.holder == "rtb-1" else ROBOT),
        "high high",
    ),
    Row(
        "many people at once, one finding",
        MANY.then(*map(table, range(1, 30)), by=lambda change: actor(change.entry.holder)),
        "high",
        evidence={"networks": 60},
    ),
    Row(
        "a second break of the same paths",
        UNROUTED.then(attachment(2, table="")),
        "high",
        "associate-transit-gateway-route-table",
    ),
    Row(
        "the first is put back, and the second stays",
        UNROUTED.then(transit_table(2)).then(table(1, (ROUTED, "tgw-1"))),
        "high",
        "enable-transit",
    ),
    Row(
        "an attachment gets its table while its subnets are not read yet",
        network(*(part for part in (*HUB, attachment(1, table="")) if not isinstance(part, VpcAttachment))).then(*HUB),
        SILENT,
    ),
    Row(
        "or is replaced while they are not",
        network(*(part for part in HUB if not isinstance(part, VpcAttachment))).then(
            *spoke(2),
            replace(attachment(1), id="tgw-attach-a"),
            SUCCESSOR[1],
            transit_table(2, static=[(TO_ONE, "tgw-attach-a")]),
            without=["tgw-attach-1"],
        ),
        SILENT,
    ),
    Row("its place can't be read again", hub.then(table(1), unreadable=(HERE,)), SILENT),
    Row("and then can be", hub.then(table(1), unreadable=(HERE,)).then(), "high"),
    # With no history
    Row(
        "scan: no table",
        network(*HUB, attachment(1, table="")).scanned(),
        "high",
        "associate-transit-gateway-route-table",
        evidence={"reason": "no-table"},
    ),
    Row(
        "scan: no way back",
        network(*HUB, transit_table(2)).scanned(),
        "medium",
        "enable-transit",
        evidence={"reason": "no-way-back"},
    ),
    Row("scan: no table, and no route to it", network(*HUB, attachment(1, table=""), table(1)).scanned(), SILENT),
    Row("scan: healthy", network(*INSPECTED).scanned(), SILENT),
    # Declared paths
    Row("declared, and works", hub.declaring([ONE_TO_TWO]), SILENT),
    Row("from all but a public subnet", network(*HUB, *way_out(1)).declaring([ONE_TO_TWO]), SILENT),
    Row("by Name, and to a range", network(*SEGMENTED).declaring([{"from": "prod-app", "to": TO_TWO}]), SILENT),
    Row("to the internet", with_nat.declaring([{"from": "subnet-1", "to": "internet"}]), SILENT),
    Row("from a VPN", TO_OFFICE.declaring([{"from": "vpn-1", "to": "vpc-1"}]), SILENT),
    Row(
        "never worked",
        network(*HUB, transit_table(1)).declaring([ONE_TO_TWO]),
        "high",
        "vpcmend path",
        evidence={"reason": "declared", "stops_at": "tgw-rtb-1"},
    ),
    Row("nor to the internet", hub.declaring([{"from": "vpc-1", "to": "internet"}]), "high"),
    Row("nor from it", with_nat.declaring([{"from": "internet", "to": "subnet-1"}]), "high"),
    Row(
        "each network of a segment",
        network(*SEGMENTED, table(2)).declaring([{"from": "prod", "to": "prod-app"}], segments=SEGMENTS),
        "high",
        evidence={"pairs": 1},
    ),
    Row(
        "a break is one finding, with its cause",
        UNROUTED.declaring([ONE_TO_TWO]),
        "high",
        "create-route",
        evidence={"reason": "declared", "rules": ["vpc-1 to vpc-2"]},
    ),
    Row("a teardown of it", peered.then(table(1), table(2), by=NETWORK).declaring([ONE_TO_TWO]), "high"),
    Row(
        "a finished one",
        peered.then(table(1), table(2), without=["pcx-1"]).declaring([ONE_TO_TWO]),
        "high",
        evidence={"reason": "declared"},
    ),
    Row(
        "some of its subnets are lost",
        TWO_ZONES.then(VpcAttachment(id="tgw-attach-1", subnets=("subnet-1",))).declaring([ONE_TO_TWO]),
        "high",
        evidence={"reason": "declared"},
    ),
    Row(
        "an end matches nothing",
        hub.declaring([{"from": "vpc-1", "to": "prod-bd"}]),
        "medium",
        "prod-bd",
        evidence={"reason": "unmatched"},
    ),
    Row(
        "its way can't be followed",
        network(*HUB, table(1, (ROUTED, "lgw-1"))).declaring([ONE_TO_TWO]),
        "info",
        "lgw-1",
        evidence={"reason": "not-judged"},
    ),
    Row("a port between 160 VPCs", everyone_on_a_port(), SILENT),
    Row("one of which denies it", everyone_on_a_port().then(acl_of(91, NO_DATABASE)), "high", "acl-91"),
    Row("both ends are outside", hub.declaring([{"from": OFFICE, "to": "internet"}]), "medium"),
    Row("the ends have two IP versions", hub.declaring([{"from": TO_ONE, "to": "2001:db8:2::/56"}]), "medium"),
    Row(
        "a range that holds the source itself",
        network(*HUB, table(1)).declaring([{"from": "vpc-1", "to": "10.0.0.0/14"}]),
        "high",
    ),
    Row(
        "a VPN's range, reached only over the internet",
        network(*WITH_NAT, VpnGateway(id="vgw-1", vpc="vpc-1"), vpn(routes=(PARTNER,))).declaring(
            [{"from": "subnet-1", "to": "vpn-1"}]
        ),
        "high",
        "goes over the internet, and not through the VPN",
    ),
    Row("its host is gone", database().then(without=["eni-2"]), "medium", evidence={"reason": "unmatched"}),
    Row(
        "closing the way in also cuts the way out",
        with_nat.then(table(1, (ANYWHERE, "igw-1")))
        .then(table(1))
        .declaring(forbid=[{"from": "internet", "to": "subnet-1"}]),
        "high",
        "open the forbidden path from the internet to subnet-1",
    ),
    Row("with a port", database(), SILENT),
    Row("to an instance", database("i-2"), SILENT),
    Row(
        "a network ACL denies it",
        database().then(*filters(denied=True)),
        "high",
        "create-network-acl-entry",
        evidence={"stops_at": "acl-2"},
    ),
    Row(
        "its group no longer admits it",
        database().then(*filters(admits=False)),
        "high",
        "authorize-security-group-ingress",
        evidence={"stops_at": "sg-2"},
    ),
    Row(
        "with no port, filters don't count",
        network(*HUB, *filters()).then(*filters(denied=True)).declaring([ONE_TO_TWO]),
        SILENT,
    ),
    # One subject alone
    Row("live, it leaves its findings alone", removed(PAYMENTS).wait(hours=1), SILENT, also=Undecided()),
    Row("records: no table", replayed(DISASSOCIATED), "high", "associate-transit-gateway-route-table"),
    Row("records: moved", replayed(MOVED), SILENT),
    Row("records: removed by another", replayed(removed(PAYMENTS)), "high"),
    Row("records: removed by its maker", replayed(removed(NETWORK)), SILENT),
    Row(
        "records: its peering went too",
        replayed(removed(PAYMENTS)).knowing(about("pcx-1").call("DeleteVpcPeeringConnection")),
        SILENT,
    ),
    Row("records: another route took over", replayed(route(removed(PAYMENTS), "Create", ROUTED, "tgw-1")), SILENT),
]

NO_RUNNABLE_CURE = {
    "[checks.path-lost]": "The cure is an edit to the configuration.",
}
