"""The cases of blocked-call."""

from dataclasses import replace

from tests.checks.builder import NETWORK, PAYMENTS, START, about, actor
from tests.checks.samples import OWNED, create_vpn, peering, requested, route, vpn
from tests.checks.table import SILENT, Row
from vpcmend.model.change import NewEndpoint
from vpcmend.model.journal import Link
from vpcmend.model.resources import Endpoint, Route, RouteTable, Vpn, VpnGateway
from vpcmend.model.settings import ON, Setting
from vpcmend.model.subject import Kind

SERVICE, ACCEPT = "com.amazonaws.us-east-1.ssm", "AcceptVpcPeeringConnection"
ROUTE = route(route(about("rtb-1"), "nat-1").wait(hours=1), "nat-2", by=PAYMENTS, error="RouteAlreadyExists")

INTERFACE = NewEndpoint("vpc-1", SERVICE, "Interface")
HOLDER = about("vpce-1").call("CreateVpcEndpoint", detail=INTERFACE)
NAME = about(f"vpc-1+{SERVICE}", Kind.VPC_SERVICE).call(
    "CreateVpcEndpoint", PAYMENTS, resource="", detail=INTERFACE, error="InvalidParameter",
    message="private-dns-enabled cannot be set because there is already a conflicting DNS domain",
).wait(minutes=10)  # fmt: skip

IN_USE = OWNED.call("DeleteCustomerGateway", error="IncorrectState").wait(minutes=10)
REVERSED = requested().call(ACCEPT, error="VpcPeeringConnectionAlreadyExists").wait(minutes=10)
PAIR = about("vpc-1+vpc-2", Kind.VPC_PAIR).record(Link(START, "pcx-2"))

S3 = "com.amazonaws.us-east-1.s3"
S3_IN_VPC = about(f"vpc-1+{S3}", Kind.VPC_SERVICE)
TABLE_1 = Setting.ENDPOINT_TABLE.key("rtb-1")
TAKEN = {
    "error": "RouteAlreadyExists",
    "message": "route table rtb-1 already has a route with destination-prefix-list-id pl-1",
}


def create_gateway(scene, resource, *tables, by=NETWORK, **fields):
    settings = {Setting.ENDPOINT_TABLE.key(table): ON for table in tables}
    detail = NewEndpoint("vpc-1", S3, "Gateway")
    return scene.call("CreateVpcEndpoint", by, settings, resource=resource, detail=detail, **fields)


def second_gateway(*tables):
    first = create_gateway(S3_IN_VPC, "vpce-1", "rtb-1").wait(minutes=3)
    return create_gateway(first, "", *tables, by=PAYMENTS, **TAKEN).wait(minutes=10)


def from_records(scene, holder):
    return scene.without(Endpoint, RouteTable).knowing(scene, holder)


FIRST_GATEWAY = create_gateway(about("vpce-1"), "vpce-1", "rtb-1")
LIVE_GATEWAY = Endpoint(id="vpce-1", vpc="vpc-1", service=S3, type="Gateway", tables=("rtb-1",))
SECOND_GATEWAY = second_gateway("rtb-1")
TABLE_ADDED = about("vpce-2").see(replace(LIVE_GATEWAY, id="vpce-2", tables=())).call(
    "ModifyVpcEndpoint", PAYMENTS, {TABLE_1: ON}, **TAKEN
).wait(minutes=10)  # fmt: skip


def private_dns_for_s3(by=PAYMENTS):
    message = (
        "To set PrivateDnsOnlyForInboundResolverEndpoint to true, the VPC vpc-1 must have a Gateway endpoint for the "
        "service."
    )
    refusal = {"resource": "", "error": "InvalidParameter", "message": message}
    return S3_IN_VPC.call("CreateVpcEndpoint", by, detail=NewEndpoint("vpc-1", S3, "Interface"), **refusal).wait(
        minutes=10
    )


VPN_GATEWAY_IN_USE = about("vgw-1").call("DeleteVpnGateway", error="IncorrectState").wait(minutes=10)

ROWS = [
    Row(
        "an endpoint's table is taken",
        SECOND_GATEWAY.beside(LIVE_GATEWAY).knowing(FIRST_GATEWAY),
        "low",
        "--vpc-endpoint-id vpce-1 --remove-route-table-ids rtb-1",
        {"in_the_way": ["vpce-1"], "made_by": "role/network"},
    ),
    Row("that table, from records", from_records(SECOND_GATEWAY, FIRST_GATEWAY), "low", "that route goes to vpce-1"),
    Row(
        "one table of two", second_gateway("rtb-1", "rtb-2").beside(LIVE_GATEWAY), "low", 'route_table_ids = ["rtb-2"]'
    ),
    Row("a table that is added", TABLE_ADDED.beside(LIVE_GATEWAY), "low", "stop giving rtb-1 to vpce-2"),
    Row("the table is free now", SECOND_GATEWAY.beside(replace(LIVE_GATEWAY, tables=("rtb-2",))), SILENT),
    Row(
        "its holder was deleted, from records",
        from_records(SECOND_GATEWAY, FIRST_GATEWAY.wait(minutes=5).call("DeleteVpcEndpoints")),
        SILENT,
    ),
    Row(
        "its holder let it go, from records",
        from_records(SECOND_GATEWAY, FIRST_GATEWAY.wait(minutes=5).call("ModifyVpcEndpoint", settings={TABLE_1: None})),
        SILENT,
    ),
    Row("no record of its holder", SECOND_GATEWAY.without(Endpoint, RouteTable), "low", "See where that route goes"),
    Row(
        "the service is routed to a firewall",
        SECOND_GATEWAY.beside(RouteTable(id="rtb-1", routes=(Route("pl-1", "eni-1"),))),
        "low",
        evidence={"in_the_way": ["eni-1"]},
    ),
    Row("someone else's endpoint since", create_gateway(SECOND_GATEWAY, "vpce-3", "rtb-3").beside(LIVE_GATEWAY), "low"),
    Row("its own since", create_gateway(SECOND_GATEWAY, "vpce-3", "rtb-3", by=PAYMENTS).beside(LIVE_GATEWAY), SILENT),
    *(
        Row(f"no Gateway endpoint, for {tool}", private_dns_for_s3(actor("ci", tool)), "low", edit)
        for tool, edit in (
            ("terraform", "private_dns_only_for_inbound_resolver_endpoint = false"),
            ("cloudformation", '"AllResolvers"'),
            ("ansible", "to false in its DNS options"),
        )
    ),
    Row("no Gateway endpoint, from records", private_dns_for_s3().without(Endpoint), "low", "needs a Gateway endpoint"),
    Row("a Gateway endpoint now", private_dns_for_s3().beside(LIVE_GATEWAY), SILENT),
    Row("a Gateway endpoint now, from records", private_dns_for_s3().without(Endpoint).knowing(SECOND_GATEWAY), SILENT),
    Row(
        "a gateway that its VPC holds",
        VPN_GATEWAY_IN_USE.beside(VpnGateway(id="vgw-1", vpc="vpc-1")),
        "low",
        "have the owner of vpc-1 detach the gateway.",
    ),
    Row("a gateway that nothing known holds", VPN_GATEWAY_IN_USE, "low", "possible cause is Direct Connect"),
    Row("refused 9 minutes ago", ROUTE.wait(minutes=9), SILENT, again={"minutes": 1}),
    Row("refused 10 minutes ago", ROUTE.wait(minutes=10), "low", "was made by role/network"),
    Row("a route", ROUTE.wait(minutes=10), "low", evidence={"in_the_way": ["nat-1"]}),
    Row("moving it has a cost", ROUTE.wait(minutes=10), "low", "Connections through nat-1 break"),
    Row(
        "so has moving it from a NAT gateway to the internet",
        route(route(about("rtb-1"), "nat-1"), "igw-1", by=PAYMENTS, error="RouteAlreadyExists").wait(minutes=10),
        "low",
        "Hosts without a public address lose the internet",
    ),
    Row("the route has gone", ROUTE.wait(minutes=10).see(RouteTable(id="rtb-1")), SILENT),
    Row("it has worked since", route(ROUTE.wait(minutes=20), "nat-2"), SILENT),
    Row("another error", route(about("rtb-1"), "nat-1", error="Denied").wait(hours=1), SILENT),
    Row(
        "a private DNS name",
        NAME.beside(Endpoint(id="vpce-1", vpc="vpc-1", service=SERVICE, private_dns=True)).knowing(HOLDER),
        "low",
        evidence={"in_the_way": ["vpce-1"], "made_by": "role/network"},
    ),
    Row("a name that no endpoint has", NAME, "low", "possible cause is a private hosted zone"),
    Row("a gateway in use", IN_USE.beside(vpn()), "low", "still used by vpn-1"),
    Row(
        "a gateway in use, from records",
        IN_USE.record(*create_vpn(about("vpn-1")).entries).knowing(create_vpn(about("vpn-1"))).without(Vpn),
        "low",
        "still used by vpn-1",
    ),
    Row("a gateway that is free now", IN_USE, SILENT),
    Row("a peering the other way", REVERSED.beside(peering(id="pcx-2")), "low", "pcx-2 already joins"),
    Row(
        "the same, from records",
        REVERSED.but(present=None).knowing(PAIR, about("pcx-2").call(ACCEPT)),
        "low",
        "pcx-2 already joins",
    ),
    Row(
        "a blackhole is in the way",
        ROUTE.wait(minutes=10).see(RouteTable(id="rtb-1", routes=(Route("0.0.0.0/0", "nat-1", True),))),
        "low",
        "It is a blackhole",
    ),
]
