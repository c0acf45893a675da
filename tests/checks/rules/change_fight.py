"""The cases of change-fight."""

from tests.checks.builder import NETWORK, PAYMENTS, ROBOT, about, actor
from tests.checks.samples import IN_ORDER, RANGES, route
from tests.checks.table import SILENT, Row
from vpcmend.model.change import TunnelEdit
from vpcmend.model.resources import RouteTable, Vpn
from vpcmend.model.settings import (
    ASSOCIATION,
    CUSTOMER_END,
    INSIDE_RANGE,
    ON,
    PRIVATE_DNS,
    Setting,
    flag,
    tunnel_option,
)

ROUTE, SITE = Setting.ROUTE.key("0.0.0.0/0"), Setting.TAG.key("Site")


def rounds(number, setting=ROUTE, values=("igw-1", "nat-1"), writers=(PAYMENTS, NETWORK), on="rtb-1", error="", **gap):
    """Returns a scene in which the second value is set, and each round changes it to the first and puts it back."""
    gap = gap or {"minutes": 2}
    scene = about(on).call("Modify", NETWORK, {setting: values[1]})
    for _ in range(number):
        for value, writer in zip(values, writers, strict=True):
            scene = scene.wait(**gap).call("Modify", writer, {setting: value}, error=error)
    return scene


def older_than_the_journal(call, on, values):
    """No record shows the route being made. The first call, which changes it, shows that it was there."""
    scene = about(on)
    for _ in range(3):
        for value, writer in zip(values, (PAYMENTS, NETWORK), strict=True):
            scene = scene.wait(minutes=2).call(call, writer, {ROUTE: value})
    return scene


def in_one_second(number):
    """Returns a scene with deletes and creates in one second, whose records sort the wrong way round."""
    scene = route(about("rtb-1"), "nat-1")
    for _ in range(number):
        scene = route(scene.wait(minutes=2), "nat-1").call("DeleteRoute", settings={ROUTE: None})
    return scene


def new_value_each_time():
    scene = about("cgw-1")
    for number in range(8):
        scene = scene.wait(minutes=2).tag(ROBOT, Build=str(number))
    return scene


def one_controller(present, missing):
    """Returns a scene in which one session's route is there and then gone for so many seconds, again and again."""
    controller = actor("crossplane", "crossplane")
    scene = route(about("rtb-1"), "nat-1", by=controller)
    for _ in range(4):
        scene = scene.wait(seconds=present).call("DeleteRoute", controller, {ROUTE: None})
        scene = route(scene.wait(seconds=missing), "nat-1", by=controller)
    return scene


def applies(*values, by=NETWORK, gap=None, error="", **edit):
    """Returns a scene in which each apply gives both tunnels one value for two options."""
    scene = about("vpn-1")
    for value in values:
        scene = scene.wait(**gap or {"hours": 20})
        for address in IN_ORDER:
            settings = {tunnel_option(name, address): value for name in ("IKEVersions", "Phase1DHGroupNumbers")}
            scene = scene.call("ModifyVpnTunnelOptions", by, settings, detail=TunnelEdit(address, **edit), error=error)
    return scene


def same_range_each_time():
    scene = about("vpn-1")
    for _ in range(3):
        settings = {Setting.OPTION.key("LocalIpv4NetworkCidr"): "10.0.0.0/8"}
        scene = scene.wait(hours=1).call("ModifyVpnConnectionOptions", NETWORK, settings)
    return scene


FAILOVER = {"failover_actors": ["rob*"]}

ROWS = [
    Row("whose route it is", rounds(3).see(RouteTable(id="rtb-1", vpc="vpc-1")), "high", "the subnets of vpc-1"),
    Row(
        "whose VPN it is",
        rounds(3, CUSTOMER_END, ("cgw-1", "cgw-2"), on="vpn-1").see(
            Vpn(id="vpn-1", customer_gateway="cgw-2", gateway="tgw-1")
        ),
        "high",
        "This affects the link between cgw-2 and tgw-1.",
    ),
    Row("missing 58 seconds of each minute", one_controller(2, 58), "high", "missing 97% of the time"),
    Row("missing 20 seconds of each minute", one_controller(40, 20), "high", "ignoreRoutes: true"),
    Row("missing 2 seconds of each minute", one_controller(58, 2), "low", "no fight"),
    Row(
        "the same tunnel options at each apply",
        applies(*"aaa"),
        "medium",
        "ignore_changes = [tunnel1_ike_versions, tunnel1_phase1_dh_group_numbers, tunnel2_ike_versions, ",
        {"times": 3, "tunnels": list(IN_ORDER)},
    ),
    Row("the same, from Pulumi", applies(*"aaa", by=actor("ci", "pulumi")), "medium", "tunnel1IkeVersions"),
    Row("the same, from a script", applies(*"aaa", by=ROBOT), "medium", "only when describe-vpn-connections"),
    Row("the same options for the VPN", same_range_each_time(), "medium", "[local_ipv4_network_cidr]"),
    Row("the same tunnel options twice", applies(*"aa"), SILENT),
    Row("other tunnel options each time", applies(*"abcd"), SILENT),
    Row("the same, weeks apart", applies(*"aaaa", gap={"days": 4}), SILENT),
    Row("the same, retried within a run", applies(*"aaa", gap={"seconds": 10}), SILENT),
    Row("the same, refused", applies(*"aaa", error="IncorrectState"), SILENT),
    Row("the same, with a key", applies(*"aaa", keyed=True), SILENT),
    Row("the same, with no replacement", applies(*"aaa", interrupts=False), SILENT),
    Row("a tunnel restarted in the console", applies(*"aaa", by=actor("admin", "console")), SILENT),
    Row("tunnel options that go back and forth", applies(*"abababa"), "high", "The same happens to IKEVersions at"),
    Row("a route", rounds(3), "high", "role/network sets it to nat-1 and role/payments ", {"times": 3}),
    Row("a removed route", rounds(3, values=(None, "nat-1")), "high", "put back to nat-1"),
    Row("propagation", rounds(3, Setting.PROPAGATION.key("vgw-1"), (None, ON)), "high", "from vgw-1"),
    Row("an endpoint's table", rounds(3, Setting.ENDPOINT_TABLE.key("rtb-1"), (None, ON), on="vpce-1"), "medium"),
    Row("a DNS option", rounds(3, Setting.DNS.key("accepter"), (flag(False), flag(True)), on="pcx-1"), "medium"),
    Row("a tag", rounds(3, SITE, ("b", "a"), on="cgw-1"), "medium", 'The tag "Site"'),
    *(
        Row(
            f"{call}, on a route older than the journal",
            older_than_the_journal(call, on, values),
            "high",
        )
        for call, on, values in (
            ("ReplaceRoute", "rtb-1", ("igw-1", "nat-1")),
            ("ReplaceTransitGatewayRoute", "tgw-rtb-1", ("tgw-attach-1", "tgw-attach-2")),
        )
    ),
    Row("one role", rounds(3, writers=(NETWORK, NETWORK)), "high", "A possible cause is"),
    Row("one role, within a second", in_one_second(3), "low", "no fight"),
    Row("only the window is counted", rounds(9, days=1), "high", evidence={"times": 4}),
    Row("twice", rounds(2), SILENT),
    Row("twice, where that is enough", rounds(2).but(options={"times": 2}), "high"),
    Row("spread over more than a week", rounds(4, days=2), SILENT),
    Row("a series of new values", new_value_each_time(), SILENT),
    Row("calls that failed", rounds(4, error="UnauthorizedOperation"), SILENT),
    Row("failover automation", rounds(4, writers=(ROBOT, ROBOT)).but(options=FAILOVER), SILENT),
    Row("failover, put back by hand", rounds(4, writers=(ROBOT, NETWORK)).but(options=FAILOVER), SILENT),
    Row("ranges that name no tunnel", rounds(3, INSIDE_RANGE, RANGES, on="vpn-1"), SILENT),
    Row("one role, minutes apart", rounds(3, values=(None, "nat-1"), writers=(NETWORK, NETWORK)), "high"),
    Row(
        "Ansible",
        rounds(3, values=(None, "nat-1"), writers=(actor("ops", "ansible"), NETWORK)),
        "high",
        "purge_routes: false",
    ),
    Row(
        "a peering and its accepter",
        rounds(3, SITE, ("b", "a"), (NETWORK, NETWORK), on="pcx-1"),
        "medium",
        "share one set of tags",
    ),
    *(
        Row(setting, rounds(3, setting, values, on=resource), severity)
        for setting, values, resource, severity in (
            (ASSOCIATION, ("tgw-rtb-1", "tgw-rtb-2"), "tgw-attach-1", "high"),
            (CUSTOMER_END, ("cgw-1", "cgw-2"), "vpn-1", "high"),
            (Setting.TUNNEL_RANGE.key("34.0.0.1"), RANGES, "vpn-1", "high"),
            (Setting.SUBNET.key("subnet-1"), (None, ON), "vpce-1", "medium"),
            (Setting.ENDPOINT_GROUP.key("sg-1"), (None, ON), "vpce-1", "medium"),
            (PRIVATE_DNS, (flag(False), flag(True)), "vpce-1", "medium"),
        )
    ),
]

NO_RUNNABLE_CURE = {
    "The only writer is": "Two stacks under one role can't be told apart, so a person picks the owner.",
    "That is no fight": "Nothing that vpcmend sees shows which declaration is wrong. The steps say what to look for.",
}
