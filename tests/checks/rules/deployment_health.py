"""The cases of deployment-health."""

from dataclasses import replace
from datetime import timedelta

from tests.checks.builder import HERE, OTHER_REGION, START, about
from tests.checks.table import SILENT, Row
from vpcmend.model.errors import RefusalCause
from vpcmend.model.journal import Access, Missed, Trouble
from vpcmend.model.resources import Trail
from vpcmend.model.scope import Scope
from vpcmend.model.subject import Kind
from vpcmend.model.verdict import Over

READ = "ec2:DescribeVpcs"
NEWER = {"ec2:DescribeNatGateways": RefusalCause.DENIED}
ACCOUNT = about(HERE.account, Kind.ACCOUNT)
LOGGED = ACCOUNT.beside(Trail(id="main", logging=True, logs_writes=True))
TWO_REGIONS = Scope((HERE.account,), (OTHER_REGION.region, HERE.region))


def refused(cause, where=None):
    return LOGGED.record(Access(START, {READ: cause}, where=where)).wait(minutes=1)


DENIED = refused(RefusalCause.DENIED)
MEMBER = LOGGED.but(scope=Scope(("999999999999", HERE.account), (HERE.region,)))
NO_ROLE = MEMBER.record(Access(START, {"sts:AssumeRole": RefusalCause.NO_ROLE})).wait(minutes=1)
BY_UNIT = {"scope": {"organization_id": "o-abcdefghij", "organizational_units": ["ou-abcd-11111111"]}}
FAILING = LOGGED.record(Trouble(START, "listing the resources", "InternalError")).wait(minutes=1)


def missing(scene, count):
    for number in range(count):
        scene = scene.record(Missed(START, "CreateRoute", str(number)))
    return scene.wait(minutes=10)


ROWS = [
    Row("two lost events", missing(LOGGED, 2), SILENT, also=Over("not-forwarding")),
    Row("three in a row", missing(LOGGED, 3), "high", "vpcmend verify"),
    Row("three, with no trail", missing(ACCOUNT, 3), "high", "create_trail"),
    Row("all is well", LOGGED, SILENT),
    Row(
        "a spoke lacks the newer reads",
        MEMBER.record(Access(START, NEWER)),
        "medium",
        "vpcmend spoke-template",
    ),
    Row("the hub's own role does", LOGGED.record(Access(START, NEWER)), "high", "role was deployed with"),
    Row("no trail", ACCOUNT, "high", "create_trail"),
    Row("a trail of reads", ACCOUNT.beside(Trail(id="main", logging=True, logs_writes=False)), "high"),
    Row(
        "a stopped trail",
        ACCOUNT.beside(Trail(id="main", logging=False, logs_writes=True)),
        "high",
        "start-logging --name main",
    ),
    Row("trails can't be read", ACCOUNT.without(Trail), SILENT),
    Row("a denied call", DENIED, "high", evidence={"cause": "denied", "actions": [READ]}),
    Row("denied on a peering's far side", refused(RefusalCause.DENIED, OTHER_REGION), "high", "eu-west-1"),
    Row("a disabled Region", refused(RefusalCause.REGION_DISABLED), "high", "enable-region"),
    Row("no role", NO_ROLE, "high", "vpcmend spoke-template --hub-account 999999999999 --hub-region us-east-1"),
    Row("no role in a unit", NO_ROLE.but(config=BY_UNIT), "high", f"--stack-instance-account {HERE.account}"),
    Row(
        "a role that has worked",
        NO_ROLE.record(Access(START - timedelta(hours=1), allowed=("sts:AssumeRole",))),
        "high",
        "aws iam get-role --role-name vpcmend-spoke",
    ),
    Row("an old spoke in a unit", MEMBER.but(config=BY_UNIT).record(Access(START, NEWER)), "medium", "make deploy"),
    Row("suspended", DENIED.but(scope=replace(DENIED.scope, suspended=(HERE.account,))), "high", "is suspended"),
    Row("no role, in a second Region", refused(RefusalCause.NO_ROLE).but(scope=TWO_REGIONS), SILENT),
    Row("allowed again", DENIED.record(Access(DENIED.now, allowed=(READ,))), SILENT, also=Over("denied")),
    Row("a call that is no longer made", DENIED.wait(hours=3), SILENT, also=Over("denied")),
    Row("STS is not active", refused(RefusalCause.STS_DISABLED), "high", "In a new account"),
    Row("work that keeps failing", FAILING, "high", "Listing the resources: InternalError"),
    Row("an error that the log explains", FAILING, "high", "/aws/lambda/vpcmend-queue"),
    Row(
        "throttled work",
        LOGGED.record(Trouble(START, "listing the resources", "RequestLimitExceeded")).wait(minutes=1),
        "high",
        "AWS is throttling calls",
    ),
    Row(
        "it works again",
        FAILING.record(Trouble(FAILING.now, "listing the resources")),
        SILENT,
        also=Over("failing"),
    ),
    Row("work that is no longer tried", FAILING.wait(hours=3), SILENT),
]

NO_RUNNABLE_CURE = {
    "work keeps failing": "vpcmend tries again by itself. The error can be any, so no step mends it.",
}
