"""Records have whole seconds, so two calls in one second can be filed in either order."""

import pytest

from tests.checks.builder import PAYMENTS, ROBOT, about
from tests.checks.rules.peering_dns import NEW, active, set_to
from tests.checks.samples import route
from vpcmend.checks import blocked_call, peering_dns, route_blackhole, route_target, transit_association
from vpcmend.model.resources import Attachment, Route, RouteTable
from vpcmend.model.settings import ASSOCIATION, Setting

ANYWHERE = "0.0.0.0/0"


@pytest.fixture(params=[1, -1], ids=["as made", "reversed"])
def at_once(request):
    def record(scene, *calls):
        for call in calls[:: request.param]:
            scene = call(scene)
        return scene

    return record


def table(*targets):
    return RouteTable(id="rtb-1", vpc="vpc-1", routes=tuple(Route(ANYWHERE, target) for target in targets))


def delete(scene):
    return scene.call("DeleteRoute", ROBOT, {Setting.ROUTE.key(ANYWHERE): None})


def ending(check, scene, **evidence):
    return check.check.ending(scene.case(check.check), evidence).why


def test_a_deleted_blackhole_names_who_deleted_it(at_once):
    scene = at_once(about("rtb-1"), lambda s: route(s, "nat-1"), delete).see(table())
    assert f"deleted by {ROBOT}" in ending(route_blackhole, scene, destination=ANYWHERE)


def test_a_route_that_is_made_again_in_the_wrong_parameter_stays_open(at_once):
    scene = at_once(about("rtb-1"), delete, lambda s: route(s, "nat-1", "GatewayId")).see(table("nat-1"))
    assert [report.over for report in scene.wait(minutes=10).reports(route_target.check)] == [False]


def test_a_route_that_is_made_again_properly_is_not_called_deleted(at_once):
    scene = at_once(about("rtb-1"), delete, lambda s: route(s, "nat-1", "NatGatewayId")).see(table("nat-1"))
    assert "in the right parameter" in ending(route_target, scene, destination=ANYWHERE, right_parameter="NatGatewayId")
    assert "pointed at nat-1 by" in ending(route_target, scene, destination=ANYWHERE)


def test_a_route_in_the_way_names_who_made_it_again(at_once):
    scene = at_once(about("rtb-1"), delete, lambda s: route(s, "nat-1")).see(table("nat-1")).wait(hours=1)
    (report,) = (
        route(scene, "nat-2", by=PAYMENTS, error="RouteAlreadyExists").wait(minutes=10).reports(blocked_call.check)
    )
    assert report.evidence["made_by"] == "role/network"


def test_an_opt_out_that_replaces_a_tag_holds_the_dns_fix(at_once):
    scene = at_once(NEW, *(lambda s, value=value: s.tag(ROBOT, **{"vpcmend:dns": value}) for value in (None, "off")))
    assert scene.reports(peering_dns.check) == []


def test_dns_that_is_on_is_not_said_to_have_been_turned_off(at_once):
    scene = at_once(active((True, True)), lambda s: set_to(s, False), lambda s: set_to(s, True))
    assert "turned on by" in ending(peering_dns, scene, side="requester")


def test_a_route_that_takes_the_place_of_its_obstacle_is_said_to_have_worked(at_once):
    scene = at_once(about("rtb-1"), delete, lambda s: route(s, "nat-2", by=PAYMENTS)).see(table("nat-2"))
    why = ending(blocked_call, scene, request=Setting.ROUTE.key(ANYWHERE), call="CreateRoute")
    assert why.startswith(f"CreateRoute has worked since, for {PAYMENTS}")


def associate(table, by=PAYMENTS, **more):
    return lambda scene: scene.call(transit_association.ASSOCIATE, by, {ASSOCIATION: table}, **more)


def disassociate(scene):
    return scene.call(transit_association.DISASSOCIATE, ROBOT, {ASSOCIATION: None})


def test_records_of_a_move_in_one_second_leave_the_table_not_known(at_once):
    scene = at_once(about("tgw-attach-1"), disassociate, associate("tgw-rtb-1")).wait(hours=1)
    scene = associate("tgw-rtb-2", error="Resource.AlreadyAssociated")(scene).wait(minutes=10)
    (report,) = scene.but(present=None).reports(transit_association.check)
    assert "The attachment's table in force is not known" in report.detail


def test_an_association_that_worked_names_the_table_in_force(at_once):
    scene = at_once(about("tgw-attach-1"), associate("tgw-rtb-1", ROBOT), disassociate, associate("tgw-rtb-2"))
    scene = scene.see(Attachment(id="tgw-attach-1", gateway="tgw-1", table="tgw-rtb-2"))
    assert f"with tgw-rtb-2 by {PAYMENTS}" in ending(transit_association, scene, asked_for="tgw-rtb-2")
