"""The wording and the cure for a VPN's options that are sent again and again."""

import re
from collections.abc import Sequence

from vpcmend.advice import tool_of
from vpcmend.advice.commands import resolve
from vpcmend.advice.terraform import Terraform
from vpcmend.advice.tool import Argument
from vpcmend.checks.change_fight.facts import Options
from vpcmend.checks.change_fight.rewrites import Rewrite, options_of
from vpcmend.checks.shared.cures import declaration_of
from vpcmend.checks.shared.vpns import REWRITTEN
from vpcmend.model.advice import Step
from vpcmend.model.case import Case
from vpcmend.model.change import Actor, Change, TunnelEdit
from vpcmend.model.finding import Severity
from vpcmend.model.settings import Setting, parameter_of, parse_key
from vpcmend.model.text import listed, listed_briefly, worded_duration
from vpcmend.model.verdict import Report

_WORD = re.compile(r"Ipv[46]|[A-Z]+(?![a-z])|[A-Z][a-z]+[0-9]?")


def rewritten(case: Case[Options], rewrites: Sequence[Rewrite]) -> Report:
    last_calls = [rewrite.calls[-1] for rewrite in rewrites]
    last = last_calls[-1]
    window = case.options.window
    times = max(len(calls) + case.count_archived(request, calls[-1].time - window) for request, calls in rewrites)
    arguments = _arguments(last_calls)
    parameters = sorted({argument.api for argument in arguments})
    calls = sorted((call for rewrite in rewrites for call in rewrite.calls), key=lambda call: call.time)

    tunnels = sorted({call.detail.outside for call in last_calls if isinstance(call.detail, TunnelEdit)})
    if not all(isinstance(call.detail, TunnelEdit) for call in last_calls):
        effect = "both tunnels down at once"
    elif len(tunnels) == 1:
        effect = f"the tunnel at {tunnels[0]} down"
    else:
        effect = "each tunnel down in turn"
    detail = (
        f"The same values for {listed_briefly(parameters)} were sent {times:,} times in {worded_duration(window)}, "
        f"last by {last.byline}. That changes nothing, but AWS takes {effect}."
    )
    if last.actor.iac:
        detail += " A possible cause is a permanent difference between what the tool declares and what AWS reports."
    end_finding = resolve(case.finding_id(REWRITTEN), "Then end this finding. It opens again if that goes on:")
    return Report(
        discriminator=REWRITTEN,
        severity=Severity.MEDIUM,
        title=f"{case.subject.key} is interrupted again and again to rewrite the same options",
        detail=detail,
        steps=[*_cure(case, last.actor, arguments), end_finding],
        calls=calls,
        evidence={
            "options": parameters,
            "tunnels": tunnels,
            "times": times,
            "writers": sorted({call.actor.principal for call in calls}),
        },
        as_of=last.time,
        ends_when_quiet=True,
    )


def _arguments(calls: Sequence[Change]) -> list[Argument]:
    """Returns the arguments that the calls sent. Records don't number the tunnels, so a tunnel's are given for both."""
    arguments = set()
    for call in calls:
        for setting, value in options_of(call).items():
            kind, _ = parse_key(setting)
            if kind is Setting.OPTION:
                arguments.add(Argument(parameter_of(setting), _snake_case(parameter_of(setting))))
                continue
            if kind is Setting.TUNNEL_RANGE:
                parameters = ["InsideIpv6Cidr" if ":" in cidr else "InsideCidr" for cidr in (value or "").split()]
            else:
                parameters = [parameter_of(setting)]
            for parameter in parameters:
                arguments.update(Argument(parameter, f"tunnel{number}_{_snake_case(parameter)}") for number in (1, 2))
    return sorted(arguments, key=lambda argument: argument.terraform)


def _snake_case(parameter: str) -> str:
    """Returns Terraform's spelling of a parameter: `phase1_dh_group_numbers` for `Phase1DHGroupNumbers`."""
    return "_".join(_WORD.findall(parameter)).lower()


def _cure(case: Case[Options], actor: Actor, arguments: Sequence[Argument]) -> list[Step]:
    tool = tool_of(actor)
    if isinstance(tool, Terraform):
        names = ", ".join(argument.terraform for argument in arguments)
        why = "AWS has those values already, so ignore them until you next want to change one."
        return [tool.lifecycle(declaration_of(case, actor), f"ignore_changes = [{names}]", why=why)]
    if actor.uses_terraform_provider:
        names = listed(tool.spell(argument) for argument in arguments)
        return [Step(f"{tool.within(declaration_of(case, actor))}, have it ignore changes to {names}.")]
    parameters = listed(sorted({argument.api for argument in arguments}))
    return [Step(f"Have {tool.source} send {parameters} only when describe-vpn-connections shows other values.")]
