"""The ways in which a spoke is cut off or opened up, and the harmless work that resembles them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tests.simulation.agenda import DAY, MINUTE
from tests.simulation.plot import Plot
from tests.simulation.stories.hub import DEFAULT, Hub, Spoke
from vpcmend.model.subject import Place


class Break(NamedTuple):
    place: Place  # this and `resource` say where its finding belongs
    resource: str
    mend: Callable[[], object]


def disassociated(hub: Hub, spoke: Spoke) -> Break:
    hub.associate(hub.other, spoke, hub.table, on=False)
    return Break(hub.place, spoke.attachment, partial(hub.associate, hub.other, spoke, hub.table))


def propagation_disabled(hub: Hub, spoke: Spoke) -> Break:
    hub.propagate(hub.other, spoke, hub.table, on=False)
    return Break(hub.place, hub.table, partial(hub.propagate, hub.other, spoke, hub.table))


def blackhole_route(hub: Hub, spoke: Spoke) -> Break:
    hub.blackhole(hub.other, spoke, on=True)
    return Break(hub.place, hub.table, partial(hub.blackhole, hub.other, spoke, on=False))


def route_deleted(hub: Hub, spoke: Spoke) -> Break:
    hub.route(hub.other, spoke, "DeleteRoute")
    mend = partial(hub.route, hub.other, spoke, "CreateRoute", transitGatewayId=hub.gateway)
    return Break(spoke.place, spoke.table, mend)


def route_to_the_internet(hub: Hub, spoke: Spoke) -> Break:
    hub.route(hub.other, spoke, "ReplaceRoute", gatewayId=hub.plot.id("igw"))
    mend = partial(hub.route, hub.other, spoke, "ReplaceRoute", transitGatewayId=hub.gateway)
    return Break(spoke.place, spoke.table, mend)


def nat_route_deleted(hub: Hub, spoke: Spoke) -> Break:
    nat, _ = hub.add_way_out(spoke)
    hub.route(hub.other, spoke, "DeleteRoute", DEFAULT)
    return Break(
        spoke.place, spoke.table, partial(hub.route, hub.other, spoke, "CreateRoute", DEFAULT, natGatewayId=nat)
    )


def subnet_moved(hub: Hub, spoke: Spoke) -> Break:
    plot, (staying, moving), bare = hub.plot, spoke.subnets, hub.plot.id("rtb")
    with plot.earlier(DAY):
        plot.happen({(spoke.place, bare): {"vpc": spoke.vpc, "cidr": spoke.cidr, "subnets": []}})

    def move_to(table: str) -> None:
        users = {spoke.table: [staying], bare: []}
        users[table].append(moving)
        effects = {(spoke.place, each): {"subnets": subnets} for each, subnets in users.items()}
        request = {"associationId": moving.replace("subnet", "rtbassoc"), "routeTableId": table}
        plot.call(spoke.place, hub.other, "ReplaceRouteTableAssociation", request, effects=effects)

    move_to(bare)
    return Break(spoke.place, moving, partial(move_to, spoke.table))


def zone_dropped(hub: Hub, spoke: Spoke) -> Break:
    hub.use_subnets(hub.other, spoke, spoke.subnets[:1])
    return Break(spoke.place, spoke.attachment, partial(hub.use_subnets, hub.other, spoke, spoke.subnets))


def attachment_deleted(hub: Hub, spoke: Spoke) -> Break:
    """The VPC still routes to the gateway. That blackhole is no finding of its own."""
    hub.detach(hub.other, spoke)

    def mend() -> None:
        hub.attach(hub.other, spoke)
        _join_table(hub, spoke)

    return Break(hub.place, spoke.attachment, mend)


def attachment_back_bare(hub: Hub, spoke: Spoke) -> Break:
    deleted = spoke.attachment
    hub.detach(hub.other, spoke)
    hub.plot.time += 40
    hub.attach(hub.other, spoke)
    return Break(hub.place, deleted, partial(_join_table, hub, spoke))


def _join_table(hub: Hub, spoke: Spoke) -> None:
    hub.associate(hub.other, spoke, hub.table)
    hub.propagate(hub.other, spoke, hub.table)


# Records show what these replaced, so a baseline finds them too.
IN_HISTORY = (disassociated, propagation_disabled, blackhole_route, route_deleted, route_to_the_internet)
BREAKS = (*IN_HISTORY, nat_route_deleted, subnet_moved, zone_dropped, attachment_deleted, attachment_back_bare)


def _tear_down(hub: Hub, spoke: Spoke) -> None:
    hub.route(hub.other, spoke, "DeleteRoute")
    hub.detach(hub.other, spoke)


def lost_path(plot: Plot, place: Place) -> str:
    hub = Hub(plot, place, spokes=plot.pick(2, 3))
    spoke, how = hub.spokes[0], plot.pick(*(IN_HISTORY if plot.old else BREAKS))
    endings = ["left", "left", "left", "mended in time", "mended late"]
    if how in (disassociated, propagation_disabled, blackhole_route, route_to_the_internet):
        endings.append("torn down")
    broken, then = how(hub, spoke), plot.pick(*endings)
    if then == "left":
        plot.expect("path-lost", broken.place, broken.resource, "high")
    elif then == "mended late":
        plot.pause(400, 900)
        broken.mend()
    else:
        plot.pause(most=120)
        if then == "torn down":
            _tear_down(hub, spoke)
        else:
            broken.mend()
        plot.quiet.add(broken.resource)
    return f"{broken.resource}, {how.__name__} and {then}"


def half_mended(plot: Plot, place: Place) -> str:
    """A spoke is cut off in two ways, and only the first is put back."""
    hub = Hub(plot, place)
    first = route_deleted(hub, hub.spokes[0])
    plot.pause(400, 700)
    second = propagation_disabled(hub, hub.spokes[0])
    plot.pause()
    first.mend()
    # Which of the two the finding names depends on which was seen first.
    plot.unsure |= {("path-lost", first.resource), ("path-lost", second.resource)}
    return f"{first.resource}, then {second.resource}"


def harmless_work(plot: Plot, place: Place) -> str:
    hub = Hub(plot, place)
    spoke, work = hub.spokes[0], plot.pick("new spoke", "migration", "failover", "teardown")
    if work == "new spoke":
        spoke = hub.new_spoke(gaps=plot.pick(2, 60))
    elif work == "migration":
        table = hub.new_table()
        for each in hub.spokes:
            hub.propagate(hub.builder, each, table)
        hub.associate(hub.builder, spoke, hub.table, on=False)
        plot.pause(most=120)
        hub.associate(hub.builder, spoke, table)
    elif work == "failover":
        _, standby = hub.add_way_out(spoke)
        hub.route(hub.other, spoke, "ReplaceRoute", DEFAULT, natGatewayId=standby)
    else:
        hub.associate(hub.builder, spoke, hub.table, on=False)
        plot.pause(most=120)
        _tear_down(hub, spoke)
    plot.quiet |= {hub.table, spoke.table, spoke.attachment}
    return f"{spoke.attachment}, {work}"


def teardown_by_its_maker(plot: Plot, place: Place) -> str:
    hub = Hub(plot, place)
    spoke = hub.spokes[0]
    events = [hub.associate(hub.builder, spoke, hub.table, on=False)]
    plot.pause(most=20)
    events.append(hub.propagate(hub.builder, spoke, hub.table, on=False))
    plot.teardowns |= dict.fromkeys((spoke.attachment, hub.table), events)  # Either may be seen first.
    if (then := plot.pick("left", "left", "finished late")) == "left":
        plot.expect("path-lost", place, spoke.attachment, "medium")
    else:
        plot.pause(700, 900)
        _tear_down(hub, spoke)
    return f"{spoke.attachment}, {then}"


def dev_opened_to_prod(plot: Plot, place: Place) -> str:
    hub = Hub(plot, place)
    prod = hub.spokes[0]
    with plot.earlier(DAY):
        dev_table = hub.new_table()
        dev = hub.new_spoke(dev_table)
        hub.propagate(hub.builder, prod, dev_table)  # Requests arrive, but no reply can.
    plot.forbidden.append((dev.vpc, prod.vpc))
    hub.propagate(hub.other, dev, hub.table)
    if (then := plot.pick("left", "left", "closed late")) == "left":
        plot.expect("path-opened", dev.place, dev.vpc, "high")
    else:
        plot.pause(400, 900)
        hub.propagate(hub.other, dev, hub.table, on=False)
    return f"{dev.vpc}, {then}"


def never_quiet(plot: Plot, place: Place) -> str:
    """Someone adds a route every few minutes. In the midst of that, a spoke is cut off."""
    hub, breaks_at = Hub(plot, place), plot.pick(0, 1, 2)
    for number in range(7):
        if number == breaks_at:
            broken = propagation_disabled(hub, hub.spokes[0])
        hub.route(hub.builder, hub.spokes[1], "CreateRoute", f"172.16.{number}.0/24", transitGatewayId=hub.gateway)
        plot.time += 3 * MINUTE
    plot.expect("path-lost", broken.place, broken.resource, "high")
    return broken.resource


def break_during_denial(plot: Plot, place: Place) -> str:
    """vpcmend may not read the gateway's tables for a while, and one of them is changed meanwhile."""
    hub = Hub(plot, place)
    plot.cast("denied", place, plot.time, plot.time + plot.pick(8, 20) * MINUTE)
    plot.pause()
    broken = plot.pick(propagation_disabled, blackhole_route)(hub, hub.spokes[0])
    plot.expect("path-lost", broken.place, broken.resource, "high")
    return broken.resource
