"""The cases of route-target."""

from dataclasses import replace

from tests.checks.builder import HERE, OTHER_ACCOUNT, OTHER_REGION, ROBOT, about, actor
from tests.checks.samples import route
from tests.checks.table import SILENT, Row
from vpcmend.model.resources import Attachment, NatGateway, Route, RouteTable, Subnet, TransitGateway
from vpcmend.model.scope import Scope
from vpcmend.model.settings import Setting

TABLE = about("rtb-1").see(RouteTable(id="rtb-1", vpc="vpc-1"))
NOT_FOUND = "InvalidGatewayID.NotFound"


def failing(target="tgw-1", parameter="GatewayId", error=NOT_FOUND, **fields):
    return route(TABLE, target, parameter, error=error, **fields).wait(minutes=10)


def corrected(scene):
    return route(scene, "tgw-1", "TransitGatewayId")


REFUSED = failing(parameter="TransitGatewayId")
GATEWAY = TransitGateway(id="tgw-1")
ROUTED = RouteTable(id="rtb-1", routes=(Route("0.0.0.0/0", "tgw-1"),))

MISSING_NAT = failing("nat-1", "NatGatewayId", by=ROBOT)
EVERYWHERE = Scope((HERE.account, OTHER_ACCOUNT.account), (HERE.region, OTHER_REGION.region))
OTHER_NETWORK = {"error": "InvalidParameterValue", "message": "belong to different networks"}

ROWS = [
    Row("a gateway that is nowhere", MISSING_NAT.but(scope=EVERYWHERE), "low", "No other watched account or Region"),
    Row(
        "a gateway in another Region",
        MISSING_NAT.but(scope=EVERYWHERE).beside(NatGateway(id="nat-1"), at=OTHER_REGION),
        "low",
        "nat-1 is in account 111111111111 in eu-west-1",
    ),
    Row(
        "a transit gateway that is not shared",
        REFUSED.but(scope=EVERYWHERE).beside(GATEWAY, at=OTHER_ACCOUNT),
        "low",
        "share it through AWS RAM",
    ),
    Row("a gateway that is there now", MISSING_NAT.beside(NatGateway(id="nat-1")), "low", "lists it as available now"),
    Row(
        "another VPC's gateway",
        failing("nat-1", "NatGatewayId", **OTHER_NETWORK).beside(NatGateway(id="nat-1", vpc="vpc-2")),
        "low",
        "nat-1 serves vpc-2, and not vpc-1",
    ),
    Row(
        "the table that an attachment would get",
        REFUSED.beside(replace(GATEWAY, default_table="tgw-rtb-1"), Subnet(id="subnet-1", vpc="vpc-1")),
        "low",
        "The attachment joins tgw-rtb-1",
    ),
    Row(
        "a NAT gateway that suits the table",
        MISSING_NAT.see(RouteTable(id="rtb-1", vpc="vpc-1", main=True)).beside(
            RouteTable(id="rtb-2", vpc="vpc-1", associated_ids=("subnet-2",)),
            NatGateway(id="nat-2", vpc="vpc-1", subnet="subnet-1"),
            NatGateway(id="nat-3", vpc="vpc-1", subnet="subnet-2", public=False),
            NatGateway(id="nat-4", vpc="vpc-1", subnet="subnet-2"),
        ),
        "low",
        "--nat-gateway-id nat-4",
    ),
    Row("this very route is there", failing(error="RouteAlreadyExists").see(ROUTED), "low", "It is this very one"),
    Row(
        "another route is there",
        failing("nat-1", error="RouteAlreadyExists").see(ROUTED),
        "low",
        "It goes to tgw-1, so even the right parameter is refused",
    ),
    *(
        Row(f"the edit for {tool}", failing(by=actor("ci", tool)), "medium", edit)
        for tool, edit in (
            ("terraform", "gateway_id -> transit_gateway_id"),
            ("cloudformation", "GatewayId -> TransitGatewayId"),
            ("pulumi", "gatewayId -> transitGatewayId"),
            ("aws-cli", "--gateway-id -> --transit-gateway-id"),
        )
    ),
    *(
        Row(
            f"{target} as GatewayId",
            failing(target),
            "medium",
            "The target is not the problem",
            {"right_parameter": right},
        )
        for target, right in (
            ("pcx-1", "VpcPeeringConnectionId"),
            ("eni-1", "NetworkInterfaceId"),
            ("eigw-1", "EgressOnlyInternetGatewayId"),
            ("vpce-1", "VpcEndpointId"),
        )
    ),
    Row("an attachment's id", failing("tgw-attach-1", "TransitGatewayId"), "medium", "No route takes"),
    Row("accepted all the same", failing(error=""), "low", "change on every run"),
    Row("corrected", corrected(failing()), "medium/over"),
    Row("refused 9 minutes ago", REFUSED.wait(minutes=-1), SILENT, again={"minutes": 1}),
    Row("refused 10 minutes ago", REFUSED, "low", "AWS finds no tgw-1"),
    Row("a missing NAT gateway", failing("nat-1", "NatGatewayId"), "low", "AWS finds no nat-1"),
    Row("a pending gateway", REFUSED.beside(replace(GATEWAY, state="pending")), "low", "still pending"),
    Row("is waited for", REFUSED.beside(replace(GATEWAY, state="pending")), "low", "Wait until both are available"),
    Row("no attachment", REFUSED.beside(GATEWAY), "low", "vpc-1 is not attached"),
    Row("nor a subnet that is known", REFUSED.beside(GATEWAY), "low", '--subnet-ids "$SUBNET"'),
    Row(
        "attached since",
        REFUSED.beside(GATEWAY, Attachment(id="tgw-attach-1", gateway="tgw-1", attached="vpc-1")),
        "low",
        "it is now",
    ),
    Row("from records alone", REFUSED.without(TransitGateway), "low", "or not there"),
    Row("made with no record", REFUSED.see(ROUTED), SILENT),
    Row("a late success", corrected(REFUSED), SILENT),
    *(Row(f"{target} fits", failing(target, error=""), SILENT) for target in ("igw-1", "vgw-1", "local")),
    Row("an instance that has gone", failing("i-1", "InstanceId"), SILENT),
    Row("an interface that has gone", failing("eni-1", "NetworkInterfaceId"), SILENT),
    Row("an error about the route", failing("igw-1", error="InvalidRoute.NotFound"), SILENT),
    Row("the route may be there", failing("nat-1", error="RouteAlreadyExists"), "low", "has a route"),
    Row(
        "deleted",
        failing("nat-1", error="").call("DeleteRoute", settings={Setting.ROUTE.key("0.0.0.0/0"): None}),
        "low/over",
    ),
    Row(
        "a NAT gateway that was deleted",
        failing("nat-1", "NatGatewayId").knowing(about("nat-1").call("DeleteNatGateway", ROBOT)),
        "low",
        "deleted by role/robot",
    ),
    Row(
        "an internet gateway that is not attached",
        failing(
            "igw-1",
            error="InvalidParameterValue",
            message="route table rtb-1 and network gateway igw-1 belong to different networks",
        ),
        "low",
        "attach-internet-gateway",
    ),
    Row(
        "an attachment that awaits acceptance",
        REFUSED.beside(
            GATEWAY,
            Attachment(
                id="tgw-attach-1",
                gateway="tgw-1",
                attached="vpc-1",
                state="pendingacceptance",
                gateway_owner="222222222222",
            ),
        ),
        "low",
        "accept-transit-gateway-vpc-attachment",
    ),
    Row(
        "the parameter was mended, and the route exists",
        route(failing("nat-1"), "nat-1", error="RouteAlreadyExists"),
        "medium/over",
    ),
]

NO_RUNNABLE_CURE = {
    "share it through AWS RAM": "The sandbox has no transit gateway that is shared between accounts.",
}
