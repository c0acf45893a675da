"""Write what this release stores, for later releases to open: `python -m tests.formats.capture`.

Run it once for a new format, and never again for one that has been released.
"""

import json
from datetime import timedelta
from pathlib import Path

from tests.engine.test_taking_back import accepted, both, unseen_until_fixed
from tests.helpers import OTHER, REVERSED, ask, found, new_vpn, one, peer, take_over
from vpcmend.engine.operations import register_drill, set_pause
from vpcmend.engine.owners import replace_stack
from vpcmend.engine.policy import JobKind
from vpcmend.engine.store.items import Job, Lookup, Question, Walk, WalkStep
from vpcmend.engine.store.keys import WALK, backlog_key
from vpcmend.model.drill import Drill
from vpcmend.model.journal import Verb
from vpcmend.model.owners import Owner
from vpcmend.model.ports import LookupKey
from vpcmend.model.table import FORMAT
from vpcmend_sandbox import Sandbox
from vpcmend_sandbox.hub import Hub


def keep_busy(box):
    """Leave an archive, a trouble, a missed call, a batch with its notes, a backlog and an unfinished walk."""
    person = box.person("busy")
    gateway, vpc = person.customer_gateway("198.51.100.1"), person.vpc()
    for number in range(90):
        person.tag(gateway, {"Build": str(number)})
        person.tag(gateway, {"Phase": ("blue", "green")[number % 2]})  # a fight, whose archived calls are counted
        box.clock.sleep(1)
    nat = person.nat_gateway(person.subnet(vpc))
    for number in (2, 3):
        person.route(person.route_table(vpc, person.subnet(vpc, f"10.0.{number}.0/24")), "0.0.0.0/0", NatGatewayId=nat)
    box.cloud.lose = lambda record: record["eventName"] == "DeleteNatGateway"
    person.ec2.delete_nat_gateway(NatGatewayId=nat)
    failure = box.cloud.fail("ec2:DescribeVpcEndpoints", "SomethingNew")
    box.skip(hours=1)
    box.run(minutes=40)
    failure.clear()
    # These two take tens of thousands of records or hundreds of units to bring about.
    now, home = box.clock.now(), box.runtime.home
    unread = (Lookup(LookupKey.EVENT_NAME, "CreateTags", now - timedelta(days=2), now - timedelta(days=1)),)
    backlog = Job(
        id="backlog", place=home, kind=JobKind.BACKLOG, started=now, since=unread[0].since,
        deadline=now + timedelta(days=90), unread=unread, due=now + timedelta(hours=1),
    )  # fmt: skip
    walk = Walk(config="0" * 16, steps=(WalkStep(next(iter(Question)), "ou-root-00000001"),))
    box.store.table.put([box.store.item(backlog_key(home), backlog), box.store.item(WALK, walk)])


def have_a_fix_taken_back(box):
    person, peering = accepted(box)
    unseen_until_fixed(box, peering, lambda: person.set_dns(peering, "accepter", False))
    box.skip(minutes=61)
    assert both(person, peering) == (True, False)


def delete_a_vpn(box):
    owner = box.person("office")
    vpc, gateway = owner.vpc("10.77.0.0/16"), owner.vpn_gateway()
    owner.ec2.attach_vpn_gateway(VpcId=vpc, VpnGatewayId=gateway)
    vpn = owner.vpn(owner.customer_gateway("198.51.100.77"), gateway)
    owner.route(owner.route_table(vpc, owner.subnet(vpc, "10.77.1.0/24")), "192.168.0.0/16", GatewayId=gateway)
    box.run(minutes=12)
    owner.ec2.delete_vpn_connection(VpnConnectionId=vpn)
    box.run(minutes=7)
    assert one(box, "path-lost", reason="no-vpn")


def capture(box):
    box.cloud.client("secretsmanager").create_secret(Name="pager", SecretString="a" * 32)
    box.cloud.pagerduty.keys.add("a" * 32)
    notify = {"routes": [{"emails": ["team@example.com"], "pagerduty": {"secret": "pager"}}]}
    hub = Hub(box.person("transit"), first_spoke=201)
    web, _ = hub.spoke("web"), hub.spoke("data")
    box.deploy({"notify": notify, "checks": {"path-lost": {"expect": [{"from": "web", "to": "data"}]}}})
    hub.owner.ec2.delete_transit_gateway_vpc_attachment(TransitGatewayAttachmentId=web.attachment)
    box.run(minutes=8)
    assert one(box, "path-lost").evidence["rules"]
    delete_a_vpn(box)
    have_a_fix_taken_back(box)
    keep_busy(box)
    owner, second, gateway = take_over(box)
    second.ec2.delete_tags(Resources=[gateway], Tags=[{"Key": "Owner", "Value": "network"}])
    new_vpn(box, owner, REVERSED, device=gateway)
    vpc = owner.vpc()
    owner.endpoint(vpc)
    owner.route(owner.route_table(vpc), "0.0.0.0/0", GatewayId=owner.internet_gateway(vpc))
    peering = peer(owner, box.person(account=OTHER))
    stranger = box.person(account=OTHER)
    owner.request_peering(vpc, stranger.vpc("10.78.0.0/16"), stranger)  # It is polled.
    box.send("not json")
    box.run(seconds=10)
    ask(box, "undo", next(f for f in found(box, "peering-dns", "fixed") if f.resource == peering))
    ask(box, "mute", one(box, "ownership-tags"), reason="known")
    drilled = box.runtime.home.subject(owner.customer_gateway("198.51.100.2"))
    register_drill(box.runtime, drilled, "on-call", Drill("0" * 12, "ownership-takeover"))
    set_pause(box.runtime, Verb.PAUSE, "on-call", "123456789012")
    box.drain()
    state = {
        box.runtime.home.subject(gateway): [Owner(gateway, "network", "aws_customer_gateway.hq", lineage="0" * 16)]
    }
    replace_stack(box.runtime, "network", state)
    box.drain()
    box.backfill({"history_days": 1})
    messages = box.cloud.client("sqs").receive_message(QueueUrl=box.deployment.bulk_queue)["Messages"]
    return {
        "now": box.clock.now().isoformat(),
        "findings": [finding.to_json() for finding in box.findings()],
        "messages": [message["Body"] for message in messages],
        "items": box.cloud.client("dynamodb").scan(TableName=box.deployment.table)["Items"],
    }


if __name__ == "__main__":
    with Sandbox() as sandbox:
        parts = [
            f"{json.dumps(name)}: "
            + ("[\n" + ",\n".join(map(json.dumps, part)) + "\n]" if isinstance(part, list) else json.dumps(part))
            for name, part in capture(sandbox).items()
        ]
    Path(__file__).with_name(f"format-{FORMAT}.json").write_text("{\n" + ",\n".join(parts) + "\n}\n")
