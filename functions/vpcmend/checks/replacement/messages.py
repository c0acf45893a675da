"""The wording and the cures of `replacement`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from vpcmend.advice import tool_of
from vpcmend.advice.commands import resolve
from vpcmend.advice.terraform import Terraform
from vpcmend.advice.tool import Argument, Declared
from vpcmend.checks.replacement.facts import (
    Differences,
    Options,
    count_replacements,
    options_were_refused,
    request_differences,
    was_accepted_by_another,
)
from vpcmend.checks.replacement.pairing import Lifetime, Replacement
from vpcmend.checks.shared.vpns import show_tunnels
from vpcmend.model.advice import Step
from vpcmend.model.case import Case
from vpcmend.model.finding import Severity
from vpcmend.model.journal import Link
from vpcmend.model.resources import Endpoint
from vpcmend.model.subject import Kind
from vpcmend.model.text import listed, plain, quoted, times, worded_duration
from vpcmend.model.verdict import Ending, Report

_MAX_IDS_SHOWN = 20


class _Diagnosis(NamedTuple):
    cause: str
    steps: list[Step]


def vpn_replaced(case: Case[Options], replacement: Replacement) -> Report:
    effect = "The tunnels stay down until the far router is changed."
    return _vpn_report(case, replacement, Severity.HIGH, "was replaced", effect)


def unused_vpn_replaced(case: Case[Options], replacement: Replacement) -> Report:
    return _vpn_report(case, replacement, Severity.INFO, "was replaced", "The old one never came up.")


def vpn_possibly_replaced(case: Case[Options], replacement: Replacement) -> Report:
    effect = (
        "No record shows which device the old one led to. If it is the same, the tunnels stay down until "
        "that is changed."
    )
    return _vpn_report(case, replacement, Severity.LOW, "was possibly replaced", effect)


def _vpn_report(case: Case[Options], replacement: Replacement, severity: Severity, verb: str, effect: str) -> Report:
    old, new = replacement.old, replacement.new
    old_addresses = old.journal.tunnel_addresses()
    new_addresses = new.journal.tunnel_addresses()
    declared_vpn = Declared(type="aws_vpn_connection", id=new.id, place=case.place)
    return Report(
        discriminator=old.id,
        severity=severity,
        title=f"{old.id} {verb} by one with new outside addresses",
        detail=f"It was deleted by {replacement.delete.byline}, and the new one, {new.id}, was created by "
        f"{replacement.create.byline}. {_compare_addresses(old_addresses, new_addresses)} {effect}",
        steps=[
            show_tunnels("The old addresses can't be had back. See which new tunnel is which:", case.place, new.id),
            Step("Give the far router's owner the new addresses, and each one's key."),
            *tool_of(replacement.create.actor).protect(declared_vpn),
            resolve(case.finding_id(old.id), "When the tunnels are up, end this finding:"),
        ],
        resource=new.id,
        calls=[replacement.delete, replacement.create],
        evidence={
            "replaced": old.id,
            "old_addresses": old_addresses,
            "new_addresses": new_addresses,
            **_name_evidence(new),
        },
        as_of=replacement.time,
        over=new.delete is not None,
        ends_when_quiet=True,
    )


def _compare_addresses(old: list[str], new: list[str]) -> str:
    if not old and not new:
        return "No record shows the outside addresses of either."
    before = listed(old) if old else "not known"
    now = listed(new) if new else "not known"
    return f"Outside addresses before: {before}. Now: {now}."


def keeps_being_replaced(case: Case[Options], endpoint_type: str, recent: list[Replacement], over: bool) -> Report:
    """Reports the recent replacements of an endpoint, or of a peering if there is no endpoint type."""
    last = recent[-1]
    vpc, _, service = case.subject.key.partition("+")
    noun = f"{endpoint_type} endpoint for {service} in {vpc}" if endpoint_type else f"peering of {vpc} and {service}"
    count = count_replacements(case, recent)
    differences = request_differences(last)
    diagnosis = _diagnose(case, last, differences)
    end_finding = resolve(case.finding_id(endpoint_type), "Then end this finding. It opens again if that goes on:")
    calls = []
    for replacement in recent:
        calls += [replacement.delete, replacement.create]
    return Report(
        discriminator=endpoint_type,
        severity=Severity.MEDIUM,
        title=f"The {noun} keeps being replaced",
        detail=f"It was replaced {times(count)} in {worded_duration(case.options.window)}, "
        f"last by {last.create.byline}, and is now {last.new.id}. {diagnosis.cause} "
        "Each replacement drops its connections and routes.",
        steps=[*diagnosis.steps, end_finding],
        resource=last.new.id,
        calls=calls,
        evidence={
            "count": count,
            "replaced": [replacement.old.id for replacement in recent[-_MAX_IDS_SHOWN:]],
            "differences": differences,
            "vpc": vpc,
            **_name_evidence(last.new),
        },
        as_of=last.time,
        over=over,
        ends_when_quiet=True,
    )


def _diagnose(case: Case[Options], replacement: Replacement, differences: Differences) -> _Diagnosis:
    """Returns the likeliest cause of a replacement, and its cure."""
    if differences:
        changes = "; ".join(
            f"{plain(name)} was {quoted(values['old'])}, then {quoted(values['new'])}"
            for name, values in differences.items()
        )
        arguments = listed(map(plain, differences))
        cure = Step(f"Declare {arguments} alike wherever this resource is declared, or have one stack alone manage it.")
        return _Diagnosis(f"The last two requests differed: {changes}.", [cure])

    tool = tool_of(replacement.create.actor)
    if isinstance(tool, Terraform):
        tainted = "Terraform marks such a peering as tainted, and replaces it in the next run."
        if options_were_refused(replacement):
            cause = "The cause is a create that fails after the peering is made, on options that AWS refuses."
            return _Diagnosis(f"{cause} {tainted}", _steps_to_untaint(case, tool, replacement.new.id))
        if was_accepted_by_another(replacement):
            cause = (
                "Someone else accepts it, so a possible cause is a create that fails after the peering is made, "
                "on options that AWS refuses until then."
            )
            return _Diagnosis(f"{cause} {tainted}", _steps_to_untaint(case, tool, replacement.new.id))

    endpoint = case.get(Endpoint, replacement.new.id) if case.subject.kind is Kind.VPC_SERVICE else None
    if endpoint and endpoint.type is None:
        declared = Declared(type="aws_vpc_endpoint", id=endpoint.id)
        cure = tool.leave_alone(declared, Argument("VpcEndpointType", "vpc_endpoint_type"))
        return _Diagnosis("AWS reports no type for it, so a tool that compares the type sees a change.", [cure])

    if replacement.old.create:
        comparison = "Nothing differed between the last two requests."
    else:
        comparison = "The earlier request is not known."
    cause = "A possible cause is an attribute that AWS reports differently from how it was given."
    cure = Step("Read the tool's plan for what forces the replacement, and set that attribute as AWS reports it.")
    return _Diagnosis(f"{comparison} {cause}", [cure])


def _steps_to_untaint(case: Case[Options], tool: Terraform, peering_id: str) -> list[Step]:
    peering = Declared(type="aws_vpc_peering_connection", id=peering_id, place=case.place)
    return [
        *tool.on_address("Keep the peering that is there", peering, "untaint"),
        tool.unset(peering, Argument("", "requester")),
        tool.also_unset(peering, Argument("", "accepter")),
        Step(
            "Move the options to a resource of their own, aws_vpc_peering_connection_options, to be applied after the "
            "acceptance. Or leave them out: where vpcmend is deployed, it turns DNS on once the peering is active."
        ),
        tool.run_again(),
    ]


def _name_evidence(resource: Lifetime) -> dict[str, str]:
    name = resource.journal.last_name()
    return {"name": name} if name else {}


def ending(case: Case[Options], evidence: Mapping[str, Any]) -> Ending | None:
    links = case.journal.of(Link)
    if not links:
        return None
    newest = links[-1].resource
    deletion = case.journal_of(newest).deletion(newest)
    return Ending(f"{deletion.resource} was deleted by {deletion.byline}.") if deletion else None
