"""The wording of the findings, their cures, and why they end."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from vpcmend.advice import tool_of
from vpcmend.advice.commands import Variable, aws, lookup, with_retry
from vpcmend.advice.tool import Argument, Declared
from vpcmend.checks.shared.cures import aws_said
from vpcmend.checks.transit_association import facts
from vpcmend.model.advice import Step, either
from vpcmend.model.case import Case
from vpcmend.model.change import Change, short_principal
from vpcmend.model.finding import Severity
from vpcmend.model.resources import Attachment, Resource, TransitTable
from vpcmend.model.verdict import Ending, Report

TABLE = Variable("TABLE")
INTERRUPTION_WARNING = Step(
    "Moving the attachment interrupts its traffic. If another stack associates it, stop that first."
)


def already_associated(case: Case[Any], failures: list[Change], with_default: bool) -> Report:
    other_table = "the default table" if with_default else "another table"
    steps = _move_attachment(case, failures[-1])
    return _report(case, failures, f"it was already associated with {other_table}", steps)


def readiness_not_known(case: Case[Any], failures: list[Change]) -> Report:
    steps = [Step("Wait until both are available. vpcmend could not read them."), _try_again(case, failures[-1])]
    return _report(case, failures, "the attachment or the table was not ready", steps)


def ready_since(case: Case[Any], failures: list[Change]) -> Report:
    reason = "the attachment or the table was not ready. Both are available now"
    return _report(case, failures, reason, _move_attachment(case, failures[-1]))


def still_not_ready(case: Case[Any], failures: list[Change], resource: Resource) -> Report:
    steps = [Step(f"Wait until {resource.id} is available."), _try_again(case, failures[-1], retry=True)]
    return _report(case, failures, f"{resource.id} was not ready. It is {resource.state} now", steps)


def awaiting_acceptance(case: Case[Any], failures: list[Change]) -> Report:
    accept = ("accept-transit-gateway-vpc-attachment", "--transit-gateway-attachment-id", case.subject.key)
    attachment = case.resource(Attachment)
    if attachment and attachment.type == "peering":
        first = Step("If the attachment is wanted, have the owner of the other transit gateway accept it.")
    else:
        first = aws("If you know who made the attachment, and it is wanted, accept it:", case.place, *accept)
    steps = [first, _try_again(case, failures[-1], retry=True)]
    return _report(case, failures, "the attachment has not been accepted", steps)


def no_such_table(case: Case[Any], failures: list[Change], attachment: Attachment) -> Report:
    reason = f"this account and Region have no {failures[-1].associated_table}"
    return _report(case, failures, reason, _use_another_table(case, failures[-1], attachment))


def table_of_another_gateway(
    case: Case[Any], failures: list[Change], attachment: Attachment, table: TransitTable
) -> Report:
    reason = f"the table belongs to {table.gateway}, and the attachment to {attachment.gateway}"
    return _report(case, failures, reason, _use_another_table(case, failures[-1], attachment))


def not_the_gateways_owner(case: Case[Any], failures: list[Change], attachment: Attachment) -> Report:
    latest = failures[-1]
    owner = attachment.gateway_owner
    steps = [Step(f"Take the association out of {tool_of(latest.actor).source}, and ask account {owner} for it.")]
    if attachment.table:
        leave = _table_command(case, "That account takes it off its table:", "disassociate", attachment.table)
        steps += [INTERRUPTION_WARNING, replace(leave, account=owner)]
    associate = _table_command(case, "That account associates it:", "associate", latest.associated_table or "")
    steps.append(replace(with_retry(associate), account=owner))
    reason = f"only account {owner}, which owns {attachment.gateway}, can use its route tables"
    return _report(case, failures, reason, steps)


def _use_another_table(case: Case[Any], failure: Change, attachment: Attachment) -> list[Step]:
    tool = tool_of(failure.actor)
    listing = (
        "describe-transit-gateway-route-tables",
        "--filters",
        f"Name=transit-gateway-id,Values={attachment.gateway}",
    )
    query = "TransitGatewayRouteTables[].[TransitGatewayRouteTableId,Tags]"
    return [
        aws(f"See the tables of {attachment.gateway}:", case.place, *listing, "--query", query),
        Step(f"In {tool.source}, replace {failure.associated_table} with the one that was meant."),
        tool.run_again(),
    ]


def other_error(case: Case[Any], failures: list[Change]) -> Report:
    latest = failures[-1]
    if latest.error in ("UnauthorizedOperation", "AccessDenied"):
        cure = Step(f"Allow ec2:{latest.call} for {short_principal(latest.actor.principal)}.")
    else:
        cure = Step("Remove that cause.")
    return _report(case, failures, aws_said(latest), [cure, _try_again(case, latest)])


def ending(case: Case[Any], evidence: Mapping[str, Any]) -> Ending | None:
    if case.gone:
        return None
    if success := facts.last_success(case):
        return Ending(f"It was associated with {success.associated_table} by {success.byline}.")
    table = facts.table_in_force(case)
    if table == evidence["asked_for"]:
        return Ending(f"It is associated with {table} now.")
    return None


def _report(case: Case[Any], failures: list[Change], reason: str, steps: Sequence[Step]) -> Report:
    latest = failures[-1]
    wanted = latest.associated_table or ""
    table = facts.table_in_force(case)
    evidence = {"asked_for": wanted, "in_force": table or None, "error": latest.error}
    effect = _effect_on_traffic(table)
    if attachment := case.resource(Attachment):
        evidence["gateway"] = attachment.gateway
        if attachment.attached:
            effect += f" It is the attachment of {attachment.attached}."
    return Report(
        severity=Severity.MEDIUM,
        title=f"{case.subject.key} is not associated with {wanted}",
        detail=f"{effect} A call by {latest.byline} failed because {reason}.",
        steps=steps,
        calls=failures,
        evidence=evidence,
        as_of=latest.time,
        ends_when_quiet=True,
    )


def _effect_on_traffic(table: str | None) -> str:
    if table is None:
        return "The attachment's table in force is not known."
    if table == facts.NO_TABLE:
        return "The attachment has no table, so its traffic is dropped."
    return f"The attachment's traffic follows {table} instead."


def _try_again(case: Case[Any], failure: Change, retry: bool = False) -> Step:
    """Returns the step that repeats the call. It leaves the table in force alone, or the attachment could have none."""
    associate = _table_command(case, "", "associate", failure.associated_table or "")
    return tool_of(failure.actor).run_again(with_retry(associate) if retry else associate)


def _move_attachment(case: Case[Any], failure: Change) -> Sequence[Step]:
    """Returns the cures that take the attachment from the table in force to the one that the call named."""
    table = facts.table_in_force(case)
    if table == facts.NO_TABLE:  # the table that was in the way has been disassociated since
        return [_try_again(case, failure)]

    tool = tool_of(failure.actor)
    by_hand = [INTERRUPTION_WARNING]
    if table is None:
        by_hand.append(_look_up_table(case))
    by_hand.append(_table_command(case, "Take it off that table:", "disassociate", table or TABLE))
    associate = _table_command(case, "Associate it as soon as AWS allows:", "associate", failure.associated_table or "")
    by_hand.append(tool.run_again(with_retry(associate)))
    if not failure.actor.uses_terraform_provider:
        return by_hand

    association = Declared(type="aws_ec2_transit_gateway_route_table_association", what=case.subject.key)
    edit = tool.set(association, Argument("", "replace_existing_association"), True)
    same_warning = Step("Move it by hand, with the same interruption.")
    return either([INTERRUPTION_WARNING, edit, tool.run_again()], [same_warning, *by_hand[1:]])


def _look_up_table(case: Case[Any]) -> Step:
    describe = ("describe-transit-gateway-attachments", "--transit-gateway-attachment-ids", case.subject.key)
    query = "TransitGatewayAttachments[0].Association.TransitGatewayRouteTableId"
    return lookup("Find the table in force:", TABLE, case.place, *describe, query=query)


def _table_command(case: Case[Any], text: str, verb: str, table: str) -> Step:
    """Returns the command that will `associate` or `disassociate` the attachment and the table."""
    ids = ("--transit-gateway-attachment-id", case.subject.key, "--transit-gateway-route-table-id", table)
    return aws(text, case.place, f"{verb}-transit-gateway-route-table", *ids)
