"""The cases of ownership-tags."""

from tests.checks.builder import NETWORK, PAYMENTS, ROBOT, about, actor, tags
from tests.checks.samples import CREATE_GATEWAY, OWNED, TAKEN
from tests.checks.table import SILENT, Row
from vpcmend.checks import ownership_tags, ownership_takeover
from vpcmend.model.change import TagRemoval
from vpcmend.model.resources import CustomerGateway


def showing(scene, **values):
    return scene.see(CustomerGateway(id="cgw-1", tags={"Name": "hq", "Owner": "network"} | values))


def lost(*triples):
    return {"tags": [{"key": key, "old": old, "new": new} for key, old, new in triples]}


def overwritten(scene):
    return showing(scene.tag(PAYMENTS, Name="pay"), Name="pay").wait(minutes=2)


LOST = overwritten(TAKEN)
INLINE = OWNED.call(CREATE_GATEWAY, PAYMENTS, tags(Name="pay")).wait(seconds=5)
STOLEN = OWNED.tag(ROBOT, Owner="robot").wait(minutes=2)
ONE_SECOND = (
    about("cgw-1").call(CREATE_GATEWAY, NETWORK, tags(Name="hq")).call(CREATE_GATEWAY, PAYMENTS).wait(minutes=2)
)
NO_FIRST_CREATE = showing(about("cgw-1")).wait(minutes=2).call(CREATE_GATEWAY, PAYMENTS)
ONLY_IF = TagRemoval(only_if=tags(Owner="someone"))
SECOND_SESSION = actor("network", "terraform", "two")

ROWS = [
    Row("overwritten", LOST, "medium/if_new", evidence=lost(("Name", "hq", "pay"))),
    Row("overwritten before vpcmend watched", LOST.but(watching_since=LOST.now), "medium/needed"),
    Row("removed", TAKEN.tag(PAYMENTS, Owner=None), "medium", "was removed"),
    Row("which the title says", TAKEN.tag(PAYMENTS, Owner=None), "medium", "removed 1 tag"),
    Row(
        "all removed",
        TAKEN.call("DeleteTags", PAYMENTS, detail=TagRemoval(everything=True)),
        "medium",
        evidence=lost(("Name", "hq", None), ("Owner", "network", None)),
    ),
    Row(
        "by one role's second stack",
        OWNED.call(CREATE_GATEWAY, SECOND_SESSION).wait(hours=1).tag(SECOND_SESSION, Name="pay"),
        "medium",
    ),
    Row("by a twin in one session", OWNED.call(CREATE_GATEWAY).wait(seconds=60).tag(NETWORK, Name="twin"), "medium"),
    Row("by that session, later", OWNED.call(CREATE_GATEWAY).wait(seconds=61).tag(NETWORK, Name="twin"), SILENT),
    Row("inside the create, and seen", showing(INLINE, Name="pay"), "medium/if_new"),
    Row("inside the create, to no effect", showing(INLINE), SILENT, again={"seconds": 55}),
    Row("no fix if the creates share a second", overwritten(ONE_SECOND), "medium"),
    Row("no fix with no first create", overwritten(NO_FIRST_CREATE), "medium"),
    Row(
        "no fix for a value from after the takeover",
        overwritten(TAKEN.tag(NETWORK, Name="new").wait(minutes=2)),
        "medium",
    ),
    Row("a loss after the fix", LOST.fixed(ownership_tags.check).tag(PAYMENTS, Owner="pay"), "medium/if_new medium"),
    Row(
        "overwritten again",
        showing(LOST.tag(PAYMENTS, Name="p2"), Name="p2"),
        "medium/if_new",
        evidence=lost(("Name", "hq", "p2")),
    ),
    Row("then set by a third party", showing(LOST.tag(ROBOT, Name="r"), Name="r"), "medium"),
    Row("put back", LOST.tag(ROBOT, Name="hq"), "medium/over"),
    Row("an owner tag", STOLEN, "medium", "someone else had set"),
    *(
        Row(
            f"the owner tag {key}",
            OWNED.tag(NETWORK, **{key: "a"}).wait(minutes=2).tag(ROBOT, **{key: "b"}),
            "medium",
        )
        for key in ("MANAGEDBY", "managedby")
    ),
    Row("its owner sets another", STOLEN.tag(NETWORK, Owner="core"), "medium/over"),
    Row("the owner's own edit", OWNED.tag(NETWORK, Owner="core"), SILENT),
    Row("no owner tag", OWNED.tag(ROBOT, Name="HQ"), SILENT),
    Row("a new key", TAKEN.tag(PAYMENTS, ManagedBy="pay"), SILENT),
    Row("a change with no record", showing(TAKEN, Owner="other"), SILENT),
    Row(
        "a removal that names another value",
        TAKEN.call("DeleteTags", PAYMENTS, tags(Owner=None), detail=ONLY_IF),
        SILENT,
    ),
    Row("after a resolve", overwritten(TAKEN.resolved(ownership_takeover.check).wait(minutes=1)), SILENT),
]
