"""Pre-shared keys go nowhere."""

import json

import pytest

from tests.helpers import RANGES, REVERSED, one, own_calls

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
