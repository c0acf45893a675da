"""The cases of peering-routes."""

from tests.checks.builder import OTHER_ACCOUNT, about
from tests.checks.samples import accepted, peering, requested
from tests.checks.table import SILENT, Row
from vpcmend.checks.peering_routes import check
from vpcmend.model.case import LostLinks
from vpcmend.model.resources import PrefixList, Route, RouteTable, Subnet

OURS_ONLY = accepted(accepter=OTHER_ACCOUNT)  # the other account is not managed, so only one side is judged
DUE = OURS_ONLY.wait(hours=1)

UNUSED = RouteTable(id="rtb-2", vpc="vpc-1", routes=(Route("10.2.0.0/16", "pcx-1"),))
REMOVED = (
    about("rtb-1")
    .call("CreateRoute", settings={"route:10.2.0.0/16": "pcx-1"})
    .call("DeleteRoute", settings={"route:10.2.0.0/16": None})
)


def routing(*destinations, target="pcx-1"):
    """Returns the peering after an hour, with these routes in our main table."""
    routes = tuple(Route(destination, target) for destination in destinations)
    return DUE.beside(RouteTable(id="rtb-1", vpc="vpc-1", main=True, routes=routes))


ROWS = [
    Row("pending", requested().wait(hours=3), SILENT),
    Row("active for 59 minutes", OURS_ONLY.wait(minutes=59), SILENT, again={"minutes": 1}),
    Row("no route after an hour", routing(), "low", "--destination-cidr-block 10.2.0.0/16"),
    Row(
        "of unknown age, on both sides",
        about("pcx-1").see(peering()).beside(*(RouteTable(id=f"rtb-{n}", vpc=f"vpc-{n}", main=True) for n in (1, 2))),
        "low low",
    ),
    Row("a route to another peering", routing("10.2.0.0/16", target="pcx-2"), "low"),
    Row(
        "a blackhole to a former peering",
        DUE.beside(
            RouteTable(id="rtb-1", vpc="vpc-1", main=True, routes=(Route("10.2.0.0/16", "pcx-2", blackhole=True),))
        ),
        "low",
        "replace-route --route-table-id rtb-1 --destination-cidr-block 10.2.0.0/16 --vpc-peering-connection-id pcx-1",
    ),
    Row("half of the range", routing("10.2.0.0/17"), "info", evidence={"unrouted": ["10.2.0.0/16"]}),
    Row("both halves", routing("10.2.0.0/17", "10.2.128.0/17"), SILENT),
    Row("a wider range", routing("10.0.0.0/8", "fd00::/8"), SILENT),
    Row("a prefix list that can't be read", routing("pl-1").without(PrefixList), SILENT),
    Row("a prefix list with the range", routing("pl-1").beside(PrefixList(id="pl-1", cidrs=("10.2.0.0/16",))), SILENT),
    Row(
        "a prefix list without it",
        routing("pl-1").beside(PrefixList(id="pl-1", cidrs=("10.9.0.0/16",))),
        "info",
        evidence={"unrouted": ["10.2.0.0/16"]},
    ),
    Row(
        "the only route is in a table that no subnet uses",
        routing().beside(UNUSED, Subnet(id="subnet-1", vpc="vpc-1")),
        "low",
        "create-route --route-table-id rtb-1 ",
    ),
    Row(
        "the only route is in the main table, which every subnet has left",
        routing("10.2.0.0/16").beside(
            RouteTable(id="rtb-2", vpc="vpc-1", associated_ids=("subnet-1",)), Subnet(id="subnet-1", vpc="vpc-1")
        ),
        "low",
        "create-route --route-table-id rtb-2 ",
    ),
    Row("its route was just removed", routing().knowing(REMOVED).but(lost_links=LostLinks(is_pending=True)), SILENT),
    Row("path-lost reports that", routing().but(lost_links=LostLinks(reported=frozenset([("pcx-1", "")]))), SILENT),
    Row("but not a route that never carried a path", routing().knowing(REMOVED), "low"),
    Row(
        "its route was removed, but the finding was already open",
        routing().reported(check).knowing(REMOVED),
        "low",
    ),
    Row("not even its main table is listed", DUE, SILENT),
    Row("the tables can't be read", DUE.without(RouteTable), SILENT),
]
