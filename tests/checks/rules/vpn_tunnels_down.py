"""The cases of vpn-tunnels-down."""

from tests.checks.builder import ROBOT, about
from tests.checks.rules.change_fight import applies
from tests.checks.samples import IN_ORDER, REVERSED, create_vpn, vpn
from tests.checks.table import SILENT, Row
from vpcmend.checks import change_fight, vpn_tunnel_order
from vpcmend.model.change import TunnelEdit
from vpcmend.model.resources import Attachment, CustomerGateway, IkeOptions, Tunnel, VpnGateway
from vpcmend.model.verdict import Undecided

CREATED = create_vpn(about("vpn-1")).beside(VpnGateway(id="vgw-1", vpc="vpc-1"))
WORKING = CREATED.see(vpn(up=(True, True))).wait(days=2)
BOTH_DOWN = WORKING.see(vpn())
ONE_DOWN = WORKING.see(vpn(up=(True, False)))
MISORDERED = CREATED.see(vpn(REVERSED)).reported(vpn_tunnel_order.check)
(ORDER_FINDING,) = MISORDERED.findings

ROUTER = CustomerGateway(id="cgw-1", address="203.0.113.10")
FIRST, SECOND = IN_ORDER


def lost(router=ROUTER, ike=None, **fields):
    """Returns a VPN whose tunnels have both been down for ten minutes, with the same IKE options."""
    options = dict.fromkeys(IN_ORDER, IkeOptions(**ike or {}))
    return WORKING.see(vpn(ike=options, **fields)).beside(router).wait(minutes=10)


def edited(scene, address, **edit):
    return scene.call("ModifyVpnTunnelOptions", ROBOT, detail=TunnelEdit(address, **edit))


BGP = tuple(
    Tunnel(address, "169.254.10.1", "169.254.10.2", aws_asn="64512", customer_asn="65000") for address in IN_ORDER
)
REWRITES = applies(*"aaa").reported(change_fight.check).findings
ATTACHED = [
    Attachment(id=f"tgw-attach-{number}", gateway=gateway, attached=attached, state=state)
    for number, (gateway, attached, state) in enumerate(
        [
            ("tgw-1", "vpc-1", "available"),
            ("tgw-1", "vpc-2", "available"),
            ("tgw-1", "vpc-3", "pendingacceptance"),
            ("tgw-1", "vpn-1", "available"),
            ("tgw-2", "vpc-4", "available"),
        ]
    )
]

ROWS = [
    Row("whom it cuts off", lost(), "high", "no traffic between vpc-1 and the site behind cgw-1."),
    Row("on a transit gateway", lost(gateway="tgw-1").beside(*ATTACHED), "high", "which serves vpc-1 and vpc-2."),
    Row("its gateway can't be read", lost().without(VpnGateway), "high", "behind cgw-1 and vgw-1."),
    Row("AWS waits for the router", lost(), "high", f"AWS never starts {FIRST} and {SECOND}"),
    Row("AWS could start them", lost(), "high", "StartupAction=start,DPDTimeoutAction=restart"),
    Row("AWS gave up", lost(ike={"startup_action": "start"}), "high", "once the router has stopped answering"),
    Row("AWS only restarts", lost(ike={"dpd_action": "restart"}), "high", "after maintenance or a change"),
    Row(
        "AWS keeps trying",
        lost(ike={"startup_action": "start", "dpd_action": "restart"}),
        "high",
        "the router is out of reach or refuses",
    ),
    Row(
        "only BGP is down",
        lost(ipsec_up=dict.fromkeys(IN_ORDER, True), xml=BGP),
        "high",
        "as AS 65000 at 169.254.10.2, peer with 169.254.10.1 in AS 64512",
    ),
    Row("still being changed", lost(state="modifying"), "high", "AWS is still applying a change"),
    Row("the router is alive", lost().beside(vpn(id="vpn-2", up=(True, False))), "high", "a tunnel up on vpn-2"),
    Row("its other VPN is down too", lost().beside(vpn(id="vpn-2")), "high", "The router has no tunnel up on vpn-2"),
    Row(
        "the only tunnel in use",
        CREATED.see(vpn(up=(True, False))).wait(days=2).see(vpn()).wait(minutes=10),
        "high",
        f"{SECOND} has never been seen up",
    ),
    Row("after a new key", edited(BOTH_DOWN, FIRST, keyed=True).wait(minutes=10), "high", "had its pre-shared key set"),
    Row(
        "after one rewrite of many",
        edited(BOTH_DOWN, FIRST).but(findings=REWRITES).wait(minutes=10),
        "high",
        f"rewritten again and again: see finding {next(iter(REWRITES))}",
    ),
    Row("both up", WORKING, SILENT),
    Row("a second tunnel that was never used", CREATED.see(vpn(up=(True, False))).wait(days=2), SILENT),
    Row("no telemetry", WORKING.see(vpn(up=())), SILENT, also=Undecided()),
    Row("just created", CREATED.see(vpn()).wait(minutes=9), SILENT, again={"minutes": 10}),
    Row("never up", CREATED.see(vpn()).wait(minutes=10), "info", "vpcmend tunnels vpn-1"),
    Row("never up, and misordered", MISORDERED.wait(hours=1), "info", f"see finding {ORDER_FINDING}"),
    Row("both down for 9 minutes", BOTH_DOWN.wait(minutes=9), SILENT, again={"minutes": 1}),
    Row("both down for 10 minutes", BOTH_DOWN.wait(minutes=10), "high", "carries no traffic"),
    Row(
        "after an edit",
        BOTH_DOWN.call("ModifyVpnTunnelOptions", ROBOT).wait(minutes=10),
        "high",
        "changed by role/robot",
    ),
    *(
        Row(f"after {call}", BOTH_DOWN.call(call, ROBOT).wait(minutes=10), "high", words)
        for call, words in (
            ("ModifyVpnConnection", "moved to another gateway"),
            ("ModifyVpnConnectionOptions", "its options were changed"),
        )
    ),
    Row("one down for 59 minutes", ONE_DOWN.wait(minutes=59), SILENT, again={"minutes": 1}),
    Row("one down for an hour", ONE_DOWN.wait(hours=1), "low", "The tunnel 52.0.0.1"),
    Row(
        "one down for an hour, and the other for 5 minutes",
        ONE_DOWN.wait(hours=1).see(vpn()).wait(minutes=5),
        "low",
        again={"minutes": 5},
    ),
]
