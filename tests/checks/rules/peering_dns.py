"""The cases of peering-dns."""

from dataclasses import replace

from tests.checks.builder import HERE, OTHER_ACCOUNT, ROBOT, about
from tests.checks.samples import accepted, peering, requested
from tests.checks.table import SILENT, Row
from vpcmend.checks.peering_dns import check
from vpcmend.checks.peering_dns.facts import MODIFY, TAG
from vpcmend.model.hosts import EVERY_PORT, NetworkAcl, PublicInterface, Role, Rule, SecurityGroup
from vpcmend.model.resources import NatGateway, PrefixList, Route, RouteTable, Subnet, Vpc, VpcDns, Vpn, VpnGateway
from vpcmend.model.scope import Scope
from vpcmend.model.settings import Setting, flag
from vpcmend.model.subject import Place
from vpcmend.model.verdict import Over, Undecided

OFF_TAG, ON_TAG, REQUIRE_ROUTES = {TAG: "off"}, {TAG: "on"}, {"require_routes": True}


def active(dns=(False, True), **fields):
    """Unless `dns` says otherwise, only the requester's option is off."""
    return accepted(dns=dns, **fields).beside(Vpc(id="vpc-1"), Vpc(id="vpc-2"))


def routed(scene, *vpcs):
    return scene.beside(
        *(RouteTable(id=f"rtb-{vpc[4:]}", vpc=vpc, routes=(Route("10.0.0.0/8", "pcx-1"),)) for vpc in vpcs)
    )


def table(vpc, destination, target, id=""):
    return RouteTable(id=id or f"rtb-{vpc[4:]}", vpc=vpc, routes=(Route(destination, target),))


def set_to(scene, on, **fields):
    return scene.call(MODIFY, settings={Setting.DNS.key("requester"): flag(on)}, **fields)


def attempt(message, scene=None):
    return set_to(scene or requested(), True, error="OperationNotPermitted", message=message)


NEW, OLD = active(), active().wait(hours=24)

# The requester has a public host. The accepter has a private subnet, behind a NAT gateway at 203.0.113.1.
HOST = PublicInterface(
    id="eni-1", vpc="vpc-1", subnet="subnet-1", addresses=("10.1.1.10",), public_addresses={"10.1.1.10": "192.0.2.10"},
    groups=("sg-1",), tags={"Name": "api"},
)  # fmt: skip
BY_NAT, TO_ITS_GATEWAY = ("0.0.0.0/0", "nat-2"), ("0.0.0.0/0", "igw-1")
THERE, BACK = ("10.1.0.0/16", "pcx-1"), ("10.2.0.0/16", "pcx-1")
CONSENT = {"allow_exposed_hosts": True}


def main_table(number, *routes):
    local = (f"10.{number}.0.0/16", "local")
    return RouteTable(
        id=f"rtb-{number}", vpc=f"vpc-{number}", main=True, routes=tuple(Route(*r) for r in (local, *routes))
    )


def admitting(*peers, protocol="6", ports=(443, 443)):
    rules = (Rule(outbound=False, protocol=protocol, ports=ports, peer=peer) for peer in peers)
    return SecurityGroup(id="sg-1", vpc="vpc-1", rules=tuple(rules))


def letting_out(*peers):
    rules = (Rule(outbound=True, protocol="6", ports=(443, 443), peer=peer) for peer in peers)
    return SecurityGroup(id="sg-2", vpc="vpc-2", rules=tuple(rules))


def acl(number, inbound_from="0.0.0.0/0"):
    rules = [
        Rule(outbound=out, protocol="-1", peer=peer, number=100)
        for out, peer in ((True, "0.0.0.0/0"), (False, inbound_from))
    ]
    return NetworkAcl(id=f"acl-{number}", vpc=f"vpc-{number}", subnets=(f"subnet-{number}",), rules=tuple(rules))


def with_host(scene=NEW):
    return scene.beside(
        *(Subnet(id=f"subnet-{n}", vpc=f"vpc-{n}", cidrs=(f"10.{n}.1.0/24",)) for n in (1, 2)),
        *(main_table(1, TO_ITS_GATEWAY), main_table(2, BY_NAT), acl(1), acl(2), HOST, admitting("0.0.0.0/0")),
        NatGateway(id="nat-2", vpc="vpc-2", public_addresses=("203.0.113.1",)),
    )


PUBLIC = with_host()
ROUTED = PUBLIC.beside(main_table(1, TO_ITS_GATEWAY, BACK), main_table(2, BY_NAT, THERE))
AGREED = ROUTED.but(options=CONSENT)
STRANGERS = with_host(active(accepter=OTHER_ACCOUNT, dns=(False, True)))
PEERS_HOST = replace(HOST, id="eni-2", vpc="vpc-2", subnet="subnet-2", public_addresses={"10.2.1.10": "203.0.113.2"})
TO_ANOTHER_PEERING = RouteTable(
    id="rtb-2", vpc="vpc-2", main=True, routes=(Route("10.1.0.0/16", "pcx-2", blackhole=True),)
)


def exposed(name, scene, says=""):
    return Row(f"exposed: {name}", scene, "low/needed", says, {"exposed_count": 1})


def safe(name, scene):
    return Row(f"safe: {name}", scene, "low/if_new")


def blocked(name, scene, says):
    return Row(f"blocked: {name}", scene, "low", says, again={"minutes": 2})


def elsewhere(name, scene, says):
    return Row(f"elsewhere: {name}", scene, "low", says)


HOST_ROWS = [
    exposed("no route there", PUBLIC, "rtb-2 of vpc-2 doesn't send 10.1.0.0/16 to the peering"),
    exposed("no route back", PUBLIC, "rtb-1 of vpc-1 doesn't send 10.2.0.0/16 to the peering"),
    exposed("though routed", ROUTED, 'eni-1 "api" at 192.0.2.10 admits TCP port 443 from 0.0.0.0/0. Nothing in AWS'),
    exposed(
        "to the NAT gateway alone", ROUTED.beside(admitting("203.0.113.1/32")), "allows TCP port 443 in from 10.2.1"
    ),
    exposed("by a prefix list", PUBLIC.beside(admitting("pl-1"), PrefixList(id="pl-1", cidrs=("203.0.113.0/24",)))),
    exposed("by a prefix list that AWS doesn't show", PUBLIC.beside(admitting("pl-1"))),
    exposed("by a group that AWS doesn't show", PUBLIC.beside(replace(HOST, groups=("sg-9",)))),
    exposed(
        "in a subnet that is too new to be listed",
        PUBLIC.beside(replace(HOST, subnet="subnet-9")),
        "yet. Wait until that has passed",
    ),
    exposed("to another protocol", PUBLIC.beside(admitting("0.0.0.0/0", protocol="50")), "admits protocol 50"),
    exposed(
        "behind a firewall",
        PUBLIC.beside(main_table(1, ("0.0.0.0/0", "vpce-1")), table("vpc-1", *TO_ITS_GATEWAY, id="rtb-9")),
    ),
    exposed(
        "the peer leaves by a transit gateway",
        PUBLIC.beside(main_table(2, ("0.0.0.0/0", "tgw-1")), admitting("198.51.100.0/24")),
    ),
    exposed(
        "to a public host of the peer",
        PUBLIC.beside(main_table(2, ("0.0.0.0/0", "igw-2")), PEERS_HOST, admitting("203.0.113.2/32")),
    ),
    exposed("to a public subnet that is empty just now", PUBLIC.beside(main_table(2, ("0.0.0.0/0", "igw-2")))),
    exposed(
        "to a range of AWS's, where the peer's next host could be",
        PUBLIC.beside(main_table(2, ("0.0.0.0/0", "igw-2")), admitting("3.80.0.0/12")),
        "admits TCP port 443 from 3.80.0.0/12",
    ),
    safe(
        "another office, and a public subnet in the peer",
        PUBLIC.beside(main_table(2, ("0.0.0.0/0", "igw-2")), admitting("198.51.100.0/24")),
    ),
    exposed("the peer is unmanaged", STRANGERS.beside(admitting("198.51.100.0/24"))),
    Row("exposed: an old peering", with_host(OLD), "info/needed"),
    safe("a load balancer or a NAT gateway", PUBLIC.beside(replace(HOST, role=Role.BALANCER))),
    safe("no way to an internet gateway", PUBLIC.beside(main_table(1, ("0.0.0.0/0", "nat-1")))),
    safe("a way for IPv6 alone", PUBLIC.beside(main_table(1, ("::/0", "igw-1")))),
    safe("an appliance in a VPC with no gateway", PUBLIC.beside(main_table(1, ("0.0.0.0/0", "eni-9")))),
    safe("private sources alone", STRANGERS.beside(admitting("10.0.0.0/8", "172.16.0.0/12", "sg-7", "::/0"))),
    safe("another office", PUBLIC.beside(admitting("198.51.100.0/24"))),
    safe("the peer has no way out", PUBLIC.beside(main_table(2))),
    safe("with consent, and routed", AGREED),
    safe(
        "with consent, and all traffic admitted", AGREED.beside(admitting("0.0.0.0/0", protocol="-1", ports=EVERY_PORT))
    ),
    safe("with consent, and a client that may go anywhere", AGREED.beside(letting_out("0.0.0.0/0"))),
    safe("with consent, and a client that may go to both", AGREED.beside(letting_out("192.0.2.10/32", "10.1.0.0/16"))),
    safe("with consent, and a client that names its group", AGREED.beside(letting_out("192.0.2.10/32", "sg-1"))),
    safe("with consent, and a client of someone else", AGREED.beside(letting_out("198.51.100.0/24"))),
    safe(
        "with consent, and an unmanaged peer",
        STRANGERS.beside(main_table(1, TO_ITS_GATEWAY, BACK)).but(options=CONSENT),
    ),
    blocked("no routes", PUBLIC.but(options=CONSENT), "create-route --route-table-id rtb-2"),
    blocked("a public-only group", AGREED.beside(admitting("203.0.113.1/32")), "CidrIp=10.2.1.0/24"),
    blocked(
        "a rule for a group of the peer, which the clients may lack",
        AGREED.beside(admitting("203.0.113.1/32", "sg-2"), SecurityGroup(id="sg-2", vpc="vpc-2")),
        "Only members of sg-2 would get in",
    ),
    blocked(
        "a client that may go only to the public address",
        AGREED.beside(letting_out("192.0.2.10/32")),
        "authorize-security-group-egress --group-id sg-2",
    ),
    blocked(
        "a rule for one of its own groups", AGREED.beside(admitting("203.0.113.1/32", "sg-1")), "No security group"
    ),
    blocked("a network ACL", AGREED.beside(acl(1, "203.0.113.0/24")), "acl-1, the network ACL of subnet-1, denies"),
    blocked("the peer's ACL, for replies", AGREED.beside(acl(2, "192.0.2.0/24")), "--network-acl-id acl-2 --ingress"),
    blocked("no route back to an unmanaged peer", STRANGERS.but(options=CONSENT), "rtb-1 of vpc-1 doesn't send"),
    blocked(
        "the last of many hosts",
        AGREED.beside(
            *(replace(HOST, id=f"eni-{n}a") for n in range(30)),
            replace(HOST, id="eni-ff", groups=("sg-3",)),
            replace(admitting("203.0.113.1/32"), id="sg-3"),
        ),
        "traffic to eni-ff",
    ),
    *(
        Row(f"no {kind.__name__} can be read", AGREED.without(kind), "low", kind.READ[0])
        for kind in (PublicInterface, SecurityGroup, NetworkAcl, Subnet, RouteTable)
    ),
    elsewhere("to a transit gateway", NEW.beside(table("vpc-2", "10.1.0.0/16", "tgw-1")), "not seen to lead to vpc-1"),
    elsewhere("to an appliance, within a wider range", PUBLIC.beside(main_table(2, ("10.0.0.0/8", "eni-9"))), "eni-9"),
    elsewhere(
        "by a prefix list",
        NEW.beside(table("vpc-2", "pl-1", "pcx-2"), PrefixList(id="pl-1", cidrs=("10.1.0.0/16",))),
        "another peering",
    ),
    elsewhere(
        "to a VPN, by the default route",
        PUBLIC.beside(
            main_table(2, ("0.0.0.0/0", "vgw-1")), VpnGateway(id="vgw-1", vpc="vpc-2"), Vpn(id="vpn-1", gateway="vgw-1")
        ),
        "which leads to vpn-1",
    ),
    safe("a wider route in a table that nothing uses", NEW.beside(table("vpc-2", "10.0.0.0/8", "tgw-1"))),
    safe("a route to a peering that was deleted", NEW.beside(TO_ANOTHER_PEERING)),
    elsewhere(
        "to a peering that is yet to be accepted",
        NEW.beside(TO_ANOTHER_PEERING, replace(peering(), id="pcx-2", state="pending-acceptance")),
        "another peering",
    ),
    safe("a default route to a firewall", NEW.beside(table("vpc-2", "0.0.0.0/0", "vpce-1"))),
]

ACCEPT, AFAR = "AcceptVpcPeeringConnection", Place(HERE.account, "eu-west-1")
TO_A_STRANGER = requested(accepter=Place("999999999999", HERE.region))
TO_AFAR = requested(accepter=AFAR).but(scope=Scope((HERE.account,), (HERE.region, AFAR.region)))
PROVISIONING = requested().see(peering("provisioning"))

WAITING_ROWS = [
    Row("pending, and the accepter is watched", requested(), SILENT, again={"minutes": 2}),
    Row("pending there for 8 minutes", requested().wait(minutes=8), SILENT, again={"minutes": 8}),
    Row("pending there for a day", requested().wait(days=1), SILENT, again={"minutes": 15}),
    Row("pending in another watched Region", TO_AFAR, SILENT, again={"minutes": 2}),
    Row("pending, and no event will say when it is accepted", TO_A_STRANGER, SILENT, again={"seconds": 15}),
    Row("pending so for 9 minutes", TO_A_STRANGER.wait(minutes=9), SILENT, again={"seconds": 15}),
    Row("pending so for 20 minutes", TO_A_STRANGER.wait(minutes=20), SILENT, again={"minutes": 3}),
    Row("accepted, but Describe is behind", requested().wait(hours=1).call(ACCEPT), SILENT, again={"seconds": 4}),
    Row("an Accept that failed", requested().call(ACCEPT, error="Denied"), SILENT, again={"minutes": 2}),
    Row(
        "accepted in the other Region, but Describe is behind here",
        TO_AFAR.knowing(about("pcx-1", place=AFAR).call(ACCEPT)),
        SILENT,
        again={"seconds": 4},
    ),
    Row("provisioning", PROVISIONING, SILENT, again={"seconds": 4}),
    Row("provisioning for 3 minutes", PROVISIONING.wait(minutes=3), SILENT, again={"seconds": 15}),
]

ROWS = [
    *HOST_ROWS,
    Row("newly active", NEW, "low/if_new", evidence={"side": "requester"}, again={"hours": 24}),
    Row("both sides", active((False, False)), "low/if_new low/if_new"),
    *WAITING_ROWS,
    Row("a day old", OLD, "info/needed", "only in the first 24 hours"),
    Row(
        "active before vpcmend watched", NEW.wait(minutes=1).but(watching_since=NEW.wait(minutes=1).now), "info/needed"
    ),
    Row("old, and tagged on", active(tags=ON_TAG).wait(days=9), "low/given"),
    Row("tagged off", active(tags=OFF_TAG), SILENT),
    Row("its VPC is tagged off", active(tags=ON_TAG).beside(Vpc(id="vpc-1", tags={TAG: "OFF"})), SILENT),
    Row("the other VPC is tagged off", NEW.beside(Vpc(id="vpc-2", tags=OFF_TAG)), "low/if_new"),
    Row("a tag that Describe lags behind", NEW.tag(ROBOT, **OFF_TAG), SILENT, again={"minutes": 5}),
    Row("on", active((True, True)), SILENT, also=Over("requester")),
    Row(
        "on once",
        active((True, True), tags=ON_TAG).wait(minutes=1).see(peering(dns=(False, True), tags=ON_TAG)),
        SILENT,
    ),
    Row("set to false", set_to(NEW, False), SILENT, also=Over("requester")),
    Row("a failed call is no opt-out", set_to(NEW, False, error="Denied").wait(hours=1), "low/if_new"),
    Row("the option is not shown", active((None, True)), SILENT, again={"seconds": 3}, also=Undecided()),
    Row("the VPC can't be read", NEW.without(Vpc), SILENT, also=Undecided()),
    Row(
        "an untrusted peer",
        active(accepter=OTHER_ACCOUNT, tags=ON_TAG).but(config={"trusted_accounts": []}),
        "info",
        "not in trusted_accounts",
    ),
    Row(
        "DNS hostnames are off",
        NEW.beside(VpcDns(id="vpc-2", hostnames=False, support=True)),
        "low",
        "enableDnsHostnames is off on vpc-2",
        again={"minutes": 2},
    ),
    Row(
        "DNS support is off",
        NEW.beside(VpcDns(id="vpc-1", hostnames=True, support=False)),
        "low",
        "--enable-dns-support",
    ),
    Row("one route is awaited", routed(NEW, "vpc-1").but(options=REQUIRE_ROUTES), "info", "are missing in vpc-2"),
    Row("both routes are there", routed(NEW, "vpc-1", "vpc-2").but(options=REQUIRE_ROUTES), "low/if_new"),
    Row("old, with no routes", OLD.but(options=REQUIRE_ROUTES), "info", "Then turn it on"),
    Row(
        "their side is off",
        active((True, False), accepter=OTHER_ACCOUNT),
        "info",
        "--accepter-peering-connection-options",
    ),
    Row("their side is hidden", active((True, None), accepter=OTHER_ACCOUNT), "info", "is not known"),
    Row("their side is on", active((True, True), accepter=OTHER_ACCOUNT), SILENT),
    Row("an attempt 9 minutes ago", attempt("is not active").wait(minutes=9), SILENT),
    *(
        Row(f"an attempt: {cause}", attempt(message).wait(minutes=10), "low", cause)
        for message, cause in (
            ("Peering pcx-1 is not active", "too early"),
            ("User does not have permission", "wrong account"),
            ("in a different region", "wrong Region"),
            ("not supported for cross-region peering", "ClassicLink"),
            ("Something new", "AWS said OperationNotPermitted: Something new"),
        )
    ),
    Row("an attempt, and now on", attempt("").wait(minutes=10).see(peering(dns=(True, True))), SILENT),
    Row("an attempt, and vpcmend's fix", attempt("", NEW).fixed(check).wait(minutes=10), "low/if_new"),
    Row(
        "the peer routes that range to another peering",
        NEW.beside(table("vpc-2", "10.1.0.0/24", "pcx-2")),
        "low",
        "pcx-2",
    ),
    Row(
        "only part of the range is routed",
        routed(NEW, "vpc-1").beside(table("vpc-2", "10.1.0.0/24", "pcx-1")).but(options=REQUIRE_ROUTES),
        "info",
    ),
    Row("no tag is advised on notify", OLD.but(options={"mode": "notify"}), "info/needed", "Turn it on. Run in"),
    Row(
        "routes in a table that no subnet uses",
        routed(NEW, "vpc-1", "vpc-2").beside(Subnet(id="subnet-1", vpc="vpc-1")).but(options=REQUIRE_ROUTES),
        "info",
    ),
]
