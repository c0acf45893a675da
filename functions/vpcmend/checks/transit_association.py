"""Associating a transit gateway route table failed, so the attachment's traffic follows another table, or none."""

from dataclasses import dataclass
from datetime import timedelta

from vpcmend.checks._advice import aws
from vpcmend.model.case import Case, Check
from vpcmend.model.finding import Severity
from vpcmend.model.resources import Attachment, TransitGateway
from vpcmend.model.subject import Kind
from vpcmend.model.verdict import LookAgain, Report, Verdict

ASSOCIATE = "AssociateTransitGatewayRouteTable"


@dataclass(frozen=True)
class Options:
    failing_after: timedelta = timedelta(minutes=10)


def judge(case: Case[Options]) -> Verdict:
    calls = case.journal.calls(ASSOCIATE)
    success = next((call for call in reversed(calls) if call.ok), None)
    failed = [call for call in calls if not call.ok and (not success or call.time > success.time)]
    if not failed:
        return
    due = failed[0].time + case.options.failing_after
    if case.now < due:
        yield LookAgain(due)
        return

    last, attachment = failed[-1], case.resource(Attachment)
    asked = last.settings["association"] or ""
    in_force = attachment.table if attachment else success.settings["association"] if success else None
    if in_force == asked:
        return

    def step(verb: str, table: str) -> str:
        ids = ("--transit-gateway-attachment-id", case.subject.key, "--transit-gateway-route-table-id", table)
        return aws(case.place, f"{verb}-transit-gateway-route-table", *ids)

    if last.error == "Resource.AlreadyAssociated":
        gateway = case.get(TransitGateway, attachment.gateway) if attachment else None
        by_default = gateway and gateway.default_table == in_force
        reason = f"it was already associated with {'the default' if by_default else 'another'} table"
        advice = "Turn off the default association for this attachment. Moving it interrupts its traffic:"
    elif last.error == "IncorrectState" or last.error.endswith("NotFound"):
        reason, advice = "the attachment or the table was not ready", "Wait until both are available, then:"
    else:
        reason, advice = f"AWS said {last.error}: {last.message}", "Remove that cause, then:"
    now_uses = {None: "The table in force is not known.", "": "It has no table, so its traffic is dropped."}
    yield Report(
        severity=Severity.MEDIUM,
        title=f"{case.subject.key} is not associated with {asked}",
        detail=f"A call by {last.byline} failed because {reason}. "
        + now_uses.get(in_force, f"Its traffic follows {in_force} instead."),
        advice=advice + (step("disassociate", in_force) if in_force else "") + step("associate", asked),
        calls=failed,
        evidence={"asked_for": asked, "in_force": in_force or None, "error": last.error}
        | ({"gateway": attachment.gateway} if attachment else {}),
        as_of=last.time,
        lapses=True,
    )


CHECK = Check(
    name="transit-association",
    judge=judge,
    listens={Kind.ATTACHMENT: (ASSOCIATE, "DeleteTransitGatewayVpcAttachment")},
    reads=(TransitGateway,),
    lookback=lambda options: options.failing_after,
    options=Options,
)
