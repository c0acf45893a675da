"""Pre-shared keys go nowhere."""

import json

import pytest

from tests.helpers import RANGES, REVERSED, later, lose_events, new_vpn, one, own_calls
from vpcmend.engine.store.networks import names_in

KEY = "Planted.Key_0123456789"


@pytest.mark.parametrize(
    ("shape", "masked", "storage"),
    [
        ("array", False, "Standard"),
        ("wrapped", False, "Standard"),
        ("items", True, "Standard"),
        ("set", False, "SecretsManager"),
    ],
)
def test_a_planted_key_is_in_no_log_item_message_or_output(world, vpcmend, tmp_path, shape, masked, storage):
    switches = world.cloud.switches
    switches.tunnel_request_shape, switches.keys_masked, switches.secrets_manager_keys_in_xml = (
        shape,
        masked,
        shape == "set",
    )
    world.deploy({"notify": {"security_hub": True, "event_bus": "default"}})
    world.expected_errors += ["can't be understood", "recipientAccountId"]
    person = world.person("network", "old terraform")
    world.cloud.next_outside_addresses(*REVERSED)
    vpn = person.ec2.create_vpn_connection(
        Type="ipsec.1",
        CustomerGatewayId=person.customer_gateway(),
        VpnGatewayId=person.vpn_gateway(),
        Options={"TunnelOptions": [tunnel | {"PreSharedKey": KEY} for tunnel in RANGES]},
        PreSharedKeyStorage=storage,
    )["VpnConnection"]["VpnConnectionId"]
    create = world.cloud.records[-1]
    assert (KEY in json.dumps(create)) != masked
    assert KEY in str(person.ec2.describe_vpn_connections())
    refused = create | {
        "eventID": "refused",
        "eventName": "ModifyVpnTunnelOptions",
        "errorCode": "Client.InvalidParameterValue",
    }
    refused |= {"errorMessage": f"Value ({KEY}) is invalid", "requestParameters": {"vpnConnectionId": vpn}}
    broken = [refused, create | {"responseElements": {}}, create | {"recipientAccountId": "999999999999"}]
    for record in broken:
        world.send(json.dumps({"account": person.account, "region": person.region, "detail": record}))
    assert one(world, "vpn-tunnel-order").severity == "high"
    for _ in range(6):
        world.skip(minutes=13)

    (tmp_path / "records.json").write_text(json.dumps([*world.cloud.records, *broken]))
    commands = [
        ["findings", "--format", "json"], ["findings", "--format", "html"], ["history", vpn], ["tunnels", vpn],
        ["scan", "--history-days", "1", "--format", "html"], ["replay", "records.json"], ["redrive", "--dry-run"],
        ["backfill"],
    ]  # fmt: skip
    outcomes = [vpcmend(*command) for command in commands]
    assert all(outcome.out for outcome in outcomes)
    table = world.cloud.client("dynamodb").scan(TableName=world.deployment.table)["Items"]
    for where in (outcomes, table, world.logs.getvalue(), [call.params for call in own_calls(world)]):
        assert KEY not in str(where)


def test_with_keys_kept_out_of_the_xml_the_map_is_still_true(box):
    box.cloud.switches.secrets_manager_keys_in_xml = False
    person = box.person()
    box.cloud.next_outside_addresses(*REVERSED)
    ends = {"CustomerGatewayId": person.customer_gateway(), "VpnGatewayId": person.vpn_gateway()}
    person.ec2.create_vpn_connection(
        Type="ipsec.1", Options={"TunnelOptions": RANGES}, PreSharedKeyStorage="SecretsManager", **ends
    )
    assert one(box, "vpn-tunnel-order").evidence["tunnels"][0]["outside_address"] == REVERSED[0]


def table_of(box):
    return json.dumps(box.cloud.client("dynamodb").scan(TableName=box.deployment.table)["Items"])


def keyed_vpn(box, person, key=KEY, **more):
    return new_vpn(box, person, REVERSED, [RANGES[0] | {"PreSharedKey": key}, RANGES[1]], **more)


@pytest.mark.parametrize("tags", [{"Name": f"hq, key {KEY}"}, {"note": f"x{KEY}x"}, {KEY: "tunnel 1"}], ids=str)
@pytest.mark.parametrize("when", ["in the create", "afterwards", "in a lost event"])
def test_a_key_in_one_of_its_tags_is_never_written_anywhere(box, vpcmend, tmp_path, tags, when):
    box.cloud.switches.keys_masked = True
    person = box.person("network", "old terraform")
    vpn = keyed_vpn(box, person, tags=tags if when == "in the create" else None)
    box.skip(minutes=2)
    if when == "in a lost event":
        lose_events(box, "CreateTags")
    person.tag(vpn, tags)
    box.skip(minutes=61)
    commands = [["history", vpn], ["findings", "--format", "json"], ["scan", "--history-days", "1", "--format", "html"]]
    outcomes = [vpcmend(*command) for command in (*commands, ["report"])]
    assert "[pre-shared key]" in outcomes[0].out
    report = (tmp_path / "vpcmend-report.html").read_text()
    for where in (outcomes, report, box.logs.getvalue(), [call.params for call in own_calls(box)]):
        assert KEY not in str(where)


def test_replay_masks_a_key_that_any_record_shows_and_a_tag_that_says_it_is_one(world, vpcmend, tmp_path):
    owner, second = world.person("network", "terraform"), world.person("payments", "terraform")
    vpn = keyed_vpn(world, owner, tags={"Owner": "network", "tunnel2-psk": "Chosen.by.AWS"})
    later(world, minutes=2)
    second.tag(vpn, {"Owner": KEY})
    (tmp_path / "records.json").write_text(json.dumps(world.cloud.records))
    page = vpcmend("replay", "records.json", "--format", "html").out
    assert "[pre-shared key]" in page and KEY not in page and "Chosen.by.AWS" not in page


@pytest.mark.parametrize("key", [KEY, "12345678"])  # The second is part of the account's id too.
def test_a_tag_that_becomes_a_key_later_is_erased_from_the_table(box, key):
    person = box.person("network", "old terraform")
    vpn = new_vpn(box, person, REVERSED, tags={"Name": f"next:{key}"})
    box.skip(minutes=2)
    assert f"next:{key}" in table_of(box)
    person.ec2.modify_vpn_tunnel_options(
        VpnConnectionId=vpn, VpnTunnelOutsideIpAddress=REVERSED[0], TunnelOptions={"PreSharedKey": key}
    )
    box.run(minutes=3)
    assert f"next:{key}" not in table_of(box)
    finding = one(box, "vpn-tunnel-order")
    assert (finding.name, finding.account, finding.status) == ("next:[pre-shared key]", person.account, "open")
    assert box.store.journal(box.runtime.home.subject(vpn)).creates(vpn)[0].place.account == person.account


def test_a_masked_tag_is_never_written_back(world):
    box = world.deploy({"checks": {"ownership-tags": {"mode": "fix"}}})
    owner, second = box.person("network", "terraform"), box.person("payments", "terraform")
    ends = {"device": owner.customer_gateway(), "gateway": owner.vpn_gateway()}
    vpn = keyed_vpn(box, owner, tags={"note": KEY, "Owner": "network"}, **ends)
    box.skip(minutes=2)
    assert keyed_vpn(box, second, **ends) == vpn
    second.tag(vpn, {"note": "ours", "Owner": "payments"})
    box.run(minutes=2)
    assert owner.tags(vpn) == {"note": "ours", "Owner": "network"}


def test_path_masks_a_key_in_the_name_that_a_gateway_shares_with_its_vpn(world, vpcmend):
    person = world.person()
    vpc, gateway = person.vpc("10.2.0.0/16"), person.vpn_gateway()
    person.ec2.attach_vpn_gateway(VpcId=vpc, VpnGatewayId=gateway)
    subnet = person.subnet(vpc, "10.2.1.0/24")
    person.route(person.route_table(vpc, subnet), "192.168.0.0/16", GatewayId=gateway)
    vpn = person.vpn(person.customer_gateway(), gateway, [{"PreSharedKey": KEY}, {}])
    person.ec2.create_tags(Resources=[vpn, gateway], Tags=[{"Key": "Name", "Value": f"office {KEY}"}])
    printed = vpcmend("path", subnet, "192.168.1.1").out
    assert KEY not in printed and '"office [pre-shared key]"' in printed


@pytest.mark.parametrize("when", ["before the VPN is made", "afterwards", "in a lost event"])
def test_a_key_in_a_tag_of_the_vpns_gateways_is_not_kept_or_shown(box, vpcmend, when):
    person, tags = box.person("network", "terraform"), {"Name": f"office {KEY}"}
    device = person.customer_gateway(tags=tags if when == "before the VPN is made" else None)
    gateway = person.vpn_gateway()
    box.skip(minutes=2)
    keyed_vpn(box, person, device=device, gateway=gateway)
    box.skip(minutes=2)
    if when == "in a lost event":
        lose_events(box, "CreateTags")
    person.tag(gateway, tags)
    if when != "before the VPN is made":
        person.tag(device, tags)
    box.skip(minutes=62)
    box.skip(minutes=10)  # for the round that the sweep asks for
    outcomes = [vpcmend("history", device), vpcmend("history", gateway), vpcmend("changes"), vpcmend("findings")]
    assert "office [pre-shared key]" in " ".join(outcomes[0].out.split())
    assert KEY not in f"{outcomes}{table_of(box)}{box.mail.take()}"
    assert names_in(box.store, box.runtime.home)[gateway] == "office [pre-shared key]"
