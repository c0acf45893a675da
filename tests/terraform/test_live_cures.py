"""The deployment's advice for Terraform, carried out with OpenTofu."""

import json
from datetime import timedelta
from uuid import uuid4

import pytest

from tests.cures.desk import cures
from tests.helpers import found
from vpcmend.model.text import stamp
from vpcmend_sandbox.aws import ACCOUNT, REGION

pytestmark = pytest.mark.terraform

SOON = {"failing_after": "1s"}
CONFIG = {
    "checks": {
        **dict.fromkeys(("blocked-call", "transit-association"), SOON),
        "vpn-tunnel-order": {"mode": "off"},
        "change-fight": {"times": 2},
    }
}


@pytest.fixture
def opened(deployed, stack, cure):
    deployed.deploy(CONFIG)

    def open_one(name):
        cure.desk.stacks[name] = stack(name if "/" in name else f"cases/cures/{name}", role=name.rpartition("/")[2])
        return cure.desk.stacks[name]

    return open_one


def settled(deployed, check, count):
    for _ in range(20):
        deployed.run(seconds=1)
        if len(findings := found(deployed, check, "open")) >= count:
            break
    assert len(findings) == count, deployed.findings()
    return findings


def unchanged(stack):
    """With -detailed-exitcode, status 0 means that no change is planned."""
    stack.run("plan", "-detailed-exitcode")


@cures("ownership-takeover: owner changes nothing")
def test_a_takeover_with_no_import(deployed, opened, cure):
    deployed.person("network", "terraform").customer_gateway("198.51.100.7", BgpAsn=65010)
    app = opened("examples/takeover/app")
    app.apply()
    cure.follow(settled(deployed, "ownership-takeover", 1))
    assert app.run("state list").stdout == "data.aws_customer_gateway.shared\n"


@cures("ownership-takeover: owner changes nothing")
def test_takeovers_with_imported_addresses(deployed, opened, cure, vpcmend):
    for name in ("first", "second"):
        (stack := opened(name)).apply()
        assert vpcmend("owners", "import", stack.state).status == 0
    findings = settled(deployed, "ownership-takeover", 10)
    assert {owner["stack"] for owner in findings[0].evidence["owners"]} == {"first", "second"}
    moved = "".join(
        f'moved {{\n  from = aws_customer_gateway.counted[{n}]\n  to = aws_customer_gateway.counted["{n}"]\n}}\n'
        for n in (0, 2)
    )
    stack.edit("locals {", f"{moved}locals {{")  # The deployment doesn't know the other numbers, so this is by hand.
    cure.follow(findings)


@cures("ownership-takeover: No record shows which was first", options=2)
def test_a_gateway_in_two_states(deployed, opened, cure, vpcmend):
    deployed.cloud.unlogged = lambda record: True
    stacks = [opened(f"examples/takeover/{name}") for name in ("app", "network")]
    for stack in stacks:
        stack.apply()
    cure.desk.stacks = {stack.folder.name: stack for stack in stacks}
    deployed.cloud.unlogged = lambda record: False
    import_both = lambda: vpcmend("owners", "import", "examples/takeover")  # noqa: E731
    import_both()
    cure.follow(settled(deployed, "ownership-takeover", 1), by_hand={"imported again": import_both})


@cures("route-target: The target is not the problem")
def test_route_targets(deployed, opened, cure):
    """A route that was never made is in no state, so the reader finds its block by the range."""
    routes = opened("routes")
    routes.edit("gateway     = aws_ec2", "hub = aws_ec2")
    routes.edit("    gateway_id = aws_ec2", "    transit_gateway_id = aws_ec2")
    routes.apply(status=1)
    blocks = {"10.1.": "aws_route.root", "10.2.": "aws_route.keyed", "10.5.": "module.wrong.aws_route.this"}
    cure.follow(
        settled(deployed, "route-target", 4),
        by_hand={"10.3.0.0/16": lambda: None},  # It has the same block as 10.2.0.0/16.
        where=lambda step: next(block for start, block in blocks.items() if start in step.text),
    )
    unchanged(routes)


@cures("endpoint-type: no type was given", "transit-association: with the default table", options=2)
def test_calls_that_are_refused(deployed, opened, cure):
    stack = opened("refused")
    stack.apply(status=1)
    names = {"aws_vpc_endpoint": "typeless", "aws_ec2_transit_gateway_route_table_association": "spoke"}
    cure.follow(
        settled(deployed, "endpoint-type", 1) + settled(deployed, "transit-association", 1),
        where=lambda step: f"{step.edit.type}.{names[step.edit.type]}",
        removes=["DisassociateTransitGatewayRouteTable"],
    )
    unchanged(stack)


@cures("change-fight: keeps being changed back")
def test_a_route_and_a_tag_that_a_stack_keeps_removing(deployed, opened, cure, vpcmend):
    stack, robot = opened("mixed"), deployed.person("robot")
    stack.edit('resource "aws_route" "more" {', 'resource "aws_route" "more" {\n  count = 0')
    stack.apply()
    vpcmend("owners", "import", stack.state)
    (table,) = (t for t in robot.ec2.describe_route_tables()["RouteTables"] if t.get("Tags"))
    for turn in range(3):
        if turn:
            stack.apply()
        deployed.run(seconds=1)
        robot.route(table["RouteTableId"], "10.80.0.0/16", GatewayId=table["Routes"][-1]["GatewayId"])
        robot.tag(table["RouteTableId"], {"Team": "robot"})
    cure.follow(settled(deployed, "change-fight", 2))
    unchanged(stack)


@cures("replacement: keeps being replaced", "replacement: Someone else accepts it")
def test_a_peering_that_is_tainted_by_every_apply(deployed, opened, cure):
    stack, peer = opened("tainted"), deployed.person("peer")
    for _ in range(3):
        stack.apply(status=1)
        listed = peer.ec2.describe_vpc_peering_connections()["VpcPeeringConnections"]
        peer.accept(*(p["VpcPeeringConnectionId"] for p in listed if p["Status"]["Code"] == "pending-acceptance"))
        deployed.run(seconds=3)
    cure.follow(settled(deployed, "replacement", 1))
    unchanged(stack)


@cures("endpoint-type: AWS reports no type")
def test_an_endpoint_whose_type_is_not_shown(deployed, opened, cure):
    deployed.cloud.switches.endpoint_type_in_describe = False
    stack = opened("arguments")
    stack.apply("-target=aws_vpc_endpoint.root")
    cure.follow(settled(deployed, "endpoint-type", 1), where=lambda step: "aws_vpc_endpoint.root")
    stack.run("plan", "-detailed-exitcode", "-target=aws_vpc_endpoint.root")


@cures("change-fight: to rewrite the same options")
def test_tunnel_options_that_every_apply_rewrites(deployed, opened, cure):
    switches = deployed.cloud.switches
    switches.tunnel_options, switches.vpn_modifying = "empty", timedelta(0)  # The provider never sees what it has set.
    stack = opened("rewrites")
    stack.apply()
    stack.apply()
    # Calls within a minute count as one run, so the earlier apply is this one's record with an older time.
    (record,) = (record for record in deployed.cloud.records if record["eventName"] == "ModifyVpnTunnelOptions")
    earlier = record | {"eventID": str(uuid4()), "eventTime": stamp(deployed.clock.now() - timedelta(hours=1))}
    deployed.send(json.dumps({"account": ACCOUNT, "region": REGION, "detail": earlier}))
    cure.follow(settled(deployed, "change-fight", 1), where=lambda step: "aws_vpn_connection.office")
    unchanged(stack)
