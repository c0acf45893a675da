"""The cases of transit-association."""

from dataclasses import replace

from tests.checks.builder import about
from tests.checks.table import SILENT, Row
from vpcmend.checks.transit_association.facts import ASSOCIATE
from vpcmend.model.resources import Attachment, TransitGateway, TransitTable
from vpcmend.model.settings import ASSOCIATION

TAKEN_ALREADY = "Resource.AlreadyAssociated"
ASKED = {ASSOCIATION: "tgw-rtb-2"}
GATEWAY = TransitGateway(id="tgw-1", default_table="tgw-rtb-1")


WANTED = TransitTable(id="tgw-rtb-2", gateway="tgw-1")


def failed(error, table="", minutes=10, **fields):
    """Returns an attachment on `table`, some minutes after a call to associate it with tgw-rtb-2 failed."""
    attachment = Attachment(id="tgw-attach-1", gateway="tgw-1", table=table, **fields)
    scene = about(attachment.id).see(attachment).beside(GATEWAY, WANTED)
    return scene.call(ASSOCIATE, settings=ASKED, error=error).wait(minutes=minutes)


ROWS = [
    Row("9 minutes ago", failed("IncorrectState", minutes=9), SILENT, again={"minutes": 1}),
    Row("not ready", failed("IncorrectState"), "medium", "its traffic is dropped"),
    Row("whose it is", failed("IncorrectState", attached="vpc-1"), "medium", "It is the attachment of vpc-1."),
    Row("ready since", failed("IncorrectState"), "medium", "Both are available now"),
    Row("on the default table since", failed("IncorrectState", "tgw-rtb-1"), "medium", "Take it off that table"),
    Row("still pending", failed("IncorrectState", state="pending"), "medium", "It is pending now"),
    Row("the table can't be read", failed("IncorrectState").without(TransitTable), "medium", "could not read them"),
    Row("not accepted", failed("IncorrectState", state="pendingacceptance"), "medium", "has not been accepted"),
    Row("no such table", failed("InvalidRouteTableID.NotFound").but(related={}), "medium", "have no tgw-rtb-2"),
    Row(
        "another gateway's table",
        failed("InvalidParameterValue").beside(replace(WANTED, gateway="tgw-2")),
        "medium",
        "the table belongs to tgw-2",
    ),
    Row(
        "another account's gateway",
        failed("InvalidRouteTableID.NotFound", gateway_owner="222222222222"),
        "medium",
        "only account 222222222222",
    ),
    Row("on the default table", failed(TAKEN_ALREADY, "tgw-rtb-1"), "medium", "the default table"),
    Row("on another table", failed(TAKEN_ALREADY, "tgw-rtb-3"), "medium", "follows tgw-rtb-3"),
    Row("on that very table", failed(TAKEN_ALREADY, "tgw-rtb-2"), SILENT),
    Row("from records alone", failed(TAKEN_ALREADY).but(present=None), "medium", "is not known"),
    Row("denied", failed("UnauthorizedOperation"), "medium", "AWS said UnauthorizedOperation.\n"),
    Row("denied to whom", failed("UnauthorizedOperation"), "medium", f"Allow ec2:{ASSOCIATE} for role/network."),
    Row("a late success", failed("IncorrectState").call(ASSOCIATE, settings=ASKED), SILENT),
]

NO_RUNNABLE_CURE = {"can use its route tables": "The sandbox has no transit gateway that is shared between accounts."}
