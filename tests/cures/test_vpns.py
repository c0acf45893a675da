"""The advice about VPNs and their gateways, carried out with the AWS CLI."""

import pytest

from tests.cures.desk import cures
from tests.helpers import IN_ORDER, REVERSED, new_vpn, one

ORDER = "vpn-tunnel-order"
NOT_IN_USE = {"checks": {"vpn-tunnels-down": {"mode": "off"}}}


def router(box, vpn, *words):
    """The tunnels come up once the router has been configured."""
    return dict.fromkeys(words, lambda: box.cloud.set_tunnels(vpn, True, True))


def configure_from_the_map(box, cure, vpn):
    (described,) = box.person().ec2.describe_vpn_connections(VpnConnectionIds=[vpn])["VpnConnections"]
    (step,) = one(box, ORDER).steps
    for tunnel in described["Options"]["TunnelOptions"]:
        assert (
            tunnel["TunnelInsideCidr"]
            in step.code.partition(f"outside {tunnel['OutsideIpAddress']}")[2].split("tunnel")[0]
        )
    cure.follow(by_hand=router(box, vpn, "Configure the router"))


@cures(f"{ORDER}: the telemetry list tunnel 2 first", f"{ORDER}: No tunnel has been seen up")
def test_tunnels_that_a_script_read(box, cure):
    vpn = new_vpn(box, box.person(), REVERSED)
    box.skip(hours=25)
    configure_from_the_map(box, cure, vpn)


@cures(f"{ORDER}: Release 3.38.0 and later")
def test_tunnels_that_an_old_provider_read(box, cure):
    box.cloud.set_tunnels(vpn := new_vpn(box, box.person("ci", "old terraform"), REVERSED), True, False)
    box.skip(hours=25)
    configure_from_the_map(box, cure, vpn)


@cures(f"{ORDER}: That provider copes")
def test_tunnels_that_a_new_provider_read(box, cure):
    configure_from_the_map(box, cure, new_vpn(box, box.person("ci", "terraform"), REVERSED))


@cures(f"{ORDER}: only by a requested range or key")
def test_tunnels_with_no_range_for_the_first(box, cure):
    vpn = new_vpn(box, box.person("ci", "terraform"), REVERSED, [{}, {"TunnelInsideCidr": "169.254.11.0/30"}])
    configure_from_the_map(box, cure, vpn)


@cures(f"{ORDER}: no requested inside range")
def test_tunnels_with_no_ranges(box, cure):
    configure_from_the_map(box, cure, new_vpn(box, box.person(), REVERSED, ()))


@cures(f"{ORDER}: TunnelOptions is not in the requested order")
def test_tunnel_options_in_the_other_order(box, cure):
    box.cloud.switches.tunnel_options = "sorted"
    configure_from_the_map(box, cure, new_vpn(box, box.person(), REVERSED))


@cures("vpn-inside-cidr: use the same inside range")
def test_two_vpns_with_the_same_ranges(world, cure):
    person = world.deploy(NOT_IN_USE).person("network", "cli")
    for outside in (IN_ORDER, ("34.0.0.2", "52.0.0.2")):
        new_vpn(world, person, outside)
        world.skip(minutes=2)
    cure.follow()


@cures("vpn-tunnels-down: has never been seen up")
def test_a_vpn_that_never_came_up(box, cure):
    vpn = new_vpn(box, box.person())
    box.skip(minutes=10)
    cure.follow(after=lambda: box.cloud.set_tunnels(vpn, True, True))


@cures("vpn-tunnels-down: Both tunnels of", "vpn-tunnels-down: will stop the traffic", options=2)
def test_vpns_that_lost_tunnels(box, cure):
    person = box.person()
    vpns = [new_vpn(box, person, device=person.customer_gateway(f"198.51.100.{n}")) for n in (1, 2)]
    for still_up in ((True, True), (True, False)):
        for vpn, first in zip(vpns, still_up, strict=True):
            box.cloud.set_tunnels(vpn, first, all(still_up))
        box.skip(hours=1)
    box.skip(hours=1)
    cure.follow(after=lambda: [box.cloud.set_tunnels(vpn, True, True) for vpn in vpns])
    described = person.ec2.describe_vpn_connections()["VpnConnections"]
    actions = [tunnel.get("StartupAction") for vpn in described for tunnel in vpn["Options"]["TunnelOptions"]]
    assert actions.count("start") == (3 if cure.option == 2 else 0)


@cures("change-fight: to rewrite the same options")
def test_a_script_that_sends_the_same_tunnel_options(world, cure):
    vpn = new_vpn(world, person := world.deploy(NOT_IN_USE).person("network", "cli"))
    for _ in range(3):
        world.skip(minutes=10)
        person.ec2.modify_vpn_tunnel_options(
            VpnConnectionId=vpn, VpnTunnelOutsideIpAddress=IN_ORDER[0], TunnelOptions={"DPDTimeoutSeconds": 40}
        )
    cure.follow()


def replace_a_vpn(world, cure, up, known=True):
    person = world.deploy(NOT_IN_USE).person("network", "cli")
    device, gateway = person.customer_gateway(), person.vpn_gateway()
    world.cloud.unlogged = lambda record: not known
    world.cloud.set_tunnels(old := new_vpn(world, person, device=device, gateway=gateway), up, up)
    world.cloud.unlogged = lambda record: False
    if known:
        world.skip(hours=2)
    else:
        world.cloud.hide(old, 100)
    person.ec2.delete_vpn_connection(VpnConnectionId=old)
    world.run(seconds=5)
    new = new_vpn(world, person, ("3.0.0.1", "4.0.0.1"), device=device, gateway=gateway)
    cure.follow(by_hand=router(world, new, "Give the far router's owner"))


@cures("replacement: stay down until the far router is changed")
def test_a_replaced_vpn(world, cure):
    replace_a_vpn(world, cure, up=True)


@cures("replacement: never came up")
def test_a_replaced_vpn_that_was_never_up(world, cure):
    replace_a_vpn(world, cure, up=False)


@cures("replacement: was possibly replaced")
def test_a_replaced_vpn_of_which_nothing_is_known(world, cure):
    replace_a_vpn(world, cure, up=True, known=False)


@cures("blocked-call: while it is in use", options=2)
def test_a_gateway_in_use(world, cure):
    person = world.deploy(NOT_IN_USE).person("network", "cli")
    vpn = new_vpn(world, world.person("payments"), device=(device := person.customer_gateway()))
    person.refused("delete_customer_gateway", CustomerGatewayId=device)
    world.skip(minutes=10)
    assert one(world, "blocked-call").evidence["in_the_way"] == [vpn]
    other = person.customer_gateway("198.51.100.9")
    cure.follow(
        by_hand={
            "move or retire": lambda: person.ec2.modify_vpn_connection(VpnConnectionId=vpn, CustomerGatewayId=other)
        }
    )


@cures("ownership-takeover: owner changes nothing", "ownership-takeover: tried to delete it")
def test_a_script_that_took_a_gateway_over(world, cure):
    owner, second = world.deploy(NOT_IN_USE).person("network", "terraform"), world.person("payments", "cli")
    new_vpn(world, owner, device=(gateway := owner.customer_gateway()))
    world.skip(minutes=2)
    second.customer_gateway()
    world.skip(minutes=2)
    second.refused("delete_customer_gateway", CustomerGatewayId=gateway)
    cure.follow()


@cures("ownership-takeover: has to create it again")
def test_a_gateway_that_the_second_party_deleted(box, cure):
    owner, second = box.person("network", "cli"), box.person("payments", "cli")
    gateway = owner.customer_gateway()
    box.skip(minutes=2)
    second.customer_gateway()
    second.ec2.delete_customer_gateway(CustomerGatewayId=gateway)
    advice = one(box, "ownership-takeover").advice
    assert "This is for role/network" in advice and advice.index("stop creating it") < advice.index("Repeat the")
    cure.follow(by_hand={"Repeat the original call": owner.customer_gateway})


@cures("ownership-tags: its first owner had set")
@pytest.mark.parametrize("name", ["hq", 'it\'s "$(reboot)", Key=x\n`é`'])
def test_tags_that_were_lost_in_a_takeover(box, cure, name):
    box.person("network", "terraform").customer_gateway(tags={"Name": name, "Site": name})
    box.skip(minutes=2)
    second = box.person("payments", "terraform")
    gateway = second.customer_gateway()
    for writer, value in ((second, "theirs"), (second, "again"), (box.person("robot"), "a third")):
        writer.tag(gateway, {"Name": value, "Site": "theirs"})
        box.skip(minutes=2)
    cure.follow()
    assert second.tags(gateway) == {"Name": name, "Site": name}


@cures("ownership-tags: someone else had set", options=2)
def test_an_owner_tag_that_was_changed(box, cure):
    gateway = box.person("network").customer_gateway(tags={"Owner": "network"})
    box.skip(minutes=2)
    box.person("robot").tag(gateway, {"Owner": "nobody"})
    cure.follow()
    assert box.person().tags(gateway) == {"Owner": "network" if cure.option == 1 else "nobody"}


@cures("vpn-inside-cidr: use the same inside range")
def test_two_clashes_on_one_device_get_different_ranges(world, cure):
    person = world.deploy(NOT_IN_USE).person("network", "cli")
    for number in range(4):
        ranges = [{"TunnelInsideCidr": f"169.254.{20 + number // 2}.{start}/30"} for start in (0, 4)]
        new_vpn(world, person, (f"34.0.0.{number + 1}", f"52.0.0.{number + 1}"), ranges)
        world.skip(minutes=2)
    assert len(cure.follow()) == 2
