import pytest

from tests.helpers import OTHER, ask, fixes, found, new_vpn, one, peer, state, take_over, told

CHECK = "ownership-tags"
FIX = {"checks": {CHECK: {"mode": "fix"}}}


@pytest.mark.parametrize("overwrites", [True, False])
def test_tags_inside_the_create_count_only_if_they_took_effect(box, overwrites):
    box.cloud.switches.repeat_create_overwrites_tags = overwrites
    take_over(box, {"Name": "payments"})
    box.skip(minutes=2)
    lost = [finding.evidence["tags"] for finding in found(box, CHECK)]
    expected = [[{"key": "Name", "old": "hq", "new": "payments"}]] if overwrites else []
    assert lost == expected


def test_overwritten_and_removed_after_the_create_and_not_fixed_by_default(box):
    _, second, gateway = take_over(box)
    second.tag(gateway, {"Name": "payments", "Added": "yes"})
    second.ec2.delete_tags(Resources=[gateway], Tags=[{"Key": "Owner"}])
    assert state(box, CHECK) == ("medium", "open")
    assert one(box, CHECK).evidence["tags"] == [
        {"key": "Name", "old": "hq", "new": "payments"},
        {"key": "Owner", "old": "network", "new": None},
    ]
    assert fixes(box) == []


def test_delete_tags_with_no_tags_removes_them_all(box):
    _, second, gateway = take_over(box)
    second.ec2.delete_tags(Resources=[gateway])
    assert [tag["key"] for tag in one(box, CHECK).evidence["tags"]] == ["Name", "Owner"]


def test_a_removal_that_names_another_value_removes_nothing(box):
    _, second, gateway = take_over(box)
    second.ec2.delete_tags(Resources=[gateway], Tags=[{"Key": "Owner", "Value": "someone"}])
    assert found(box, CHECK) == []


@pytest.mark.parametrize(
    "make", [lambda box, person: person.customer_gateway(), new_vpn, lambda box, person: peer(person)]
)
def test_an_owner_tag_changed_by_someone_else_until_its_owner_sets_it_again(box, make):
    owner = box.person("network")
    resource = make(box, owner)
    owner.tag(resource, {"Owner": "network"})
    box.skip(minutes=2)
    box.person("robot").tag(resource, {"Owner": "robot"})
    box.skip(minutes=2)
    owner.tag(resource, {"Owner": "network-team"})
    assert told(box, CHECK) == [("open", "medium"), ("resolved", "medium")]


def test_it_lapses_after_seven_quiet_days(box):
    gateway = box.person("network").customer_gateway(tags={"Owner": "network"})
    box.skip(minutes=2)
    box.person("robot").tag(gateway, {"Owner": "robot"})
    box.skip(days=6)
    assert one(box, CHECK).status == "open"
    box.skip(days=1)
    assert one(box, CHECK, lapsed=True).status == "resolved"
    box.skip(minutes=10)
    assert box.mail.take()[-1].subject.startswith("[vpcmend] Lapsed: ")


def test_the_fix_is_made_once_and_the_second_party_then_wins(world):
    owner, second, gateway = take_over(world.deploy(FIX))
    second.tag(gateway, {"Owner": "payments", "Added": "yes"})
    assert one(world, CHECK).status == "fixed"
    assert owner.tags(gateway) == {"Name": "hq", "Owner": "network", "Added": "yes"}
    world.skip(minutes=5)
    second.tag(gateway, {"Owner": "payments"})
    world.skip(hours=2)
    assert owner.tags(gateway)["Owner"] == "payments"
    assert len(fixes(world)) == 1
    assert one(world, CHECK).evidence["fix"]["state"] == "undone"


def test_a_tag_lost_after_the_fix_is_a_finding_of_its_own(world):
    owner, second, gateway = take_over(world.deploy(FIX))
    second.tag(gateway, {"Owner": "payments"})
    world.skip(seconds=5)
    second.tag(gateway, {"Name": "payments"})
    assert len(found(world, CHECK, "fixed")) == 2
    assert owner.tags(gateway) == {"Name": "hq", "Owner": "network"}


def test_undoing_the_return_of_a_removed_tag_removes_it_again(world):
    owner, second, gateway = take_over(world.deploy(FIX))
    second.ec2.delete_tags(Resources=[gateway], Tags=[{"Key": "Owner"}])
    ask(world, "undo", one(world, CHECK))
    world.skip(hours=2)
    assert owner.tags(gateway) == {"Name": "hq"}


@pytest.mark.parametrize("far", [{"account": OTHER}, {"region": "eu-west-1"}])
def test_silent_for_different_tags_on_a_peerings_two_sides(world, far):
    world.deploy({"scope": {"accounts": [OTHER], "regions": ["eu-west-1"]}})
    accepter = world.person("data", **far)
    peering = peer(world.person("network"), accepter, {"Owner": "network"})
    world.skip(minutes=2)
    accepter.tag(peering, {"Owner": "data"})
    assert found(world, CHECK) == []
