"""The wording and the cures of `change-fight`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from vpcmend.advice import tool_of
from vpcmend.advice.commands import resolve
from vpcmend.advice.tool import Argument
from vpcmend.checks.change_fight.facts import Fight, Options, counted_as
from vpcmend.checks.shared.cures import declaration_of
from vpcmend.checks.shared.ownership import TAKEOVER
from vpcmend.model.advice import Step, either
from vpcmend.model.case import Case
from vpcmend.model.change import Change, short_principal
from vpcmend.model.finding import Severity
from vpcmend.model.resources import Attachment, Endpoint, Peering, RouteTable, TransitTable, Vpn
from vpcmend.model.settings import ASSOCIATION, Setting, parse_key
from vpcmend.model.subject import Kind, prefix_of
from vpcmend.model.text import listed, listed_briefly, quoted, when, worded_duration
from vpcmend.model.verdict import OtherFinding, Report


class SettingWording(NamedTuple):
    severity: Severity
    noun: str  # what to call the setting, with {} for its name, up to the resource that has it
    terraform_cause: str  # one way in which two stacks come to share it


# For each kind of setting that a call can write.
SETTINGS: dict[str, SettingWording] = {
    Setting.ROUTE: SettingWording(
        Severity.HIGH, "The route to {} in", "inline route blocks mixed with separate route resources"
    ),
    Setting.PROPAGATION: SettingWording(
        Severity.HIGH, "Route propagation from {} to", "propagating_vgws mixed with a propagation resource"
    ),
    ASSOCIATION: SettingWording(Severity.HIGH, "The route table of", "an attachment that is associated in two places"),
    Setting.VPN_END: SettingWording(Severity.HIGH, "The {} gateway of", "one VPN in two stacks"),
    Setting.TUNNEL_RANGE: SettingWording(Severity.HIGH, "The inside range at {} of", "one VPN in two stacks"),
    Setting.TUNNEL_OPTION: SettingWording(Severity.HIGH, "A tunnel option of", "one VPN in two stacks"),
    Setting.ENDPOINT_TABLE: SettingWording(
        Severity.MEDIUM, "The association of {} with", "route_table_ids mixed with association resources"
    ),
    Setting.SUBNET: SettingWording(Severity.MEDIUM, "The use of {} by", "subnet_ids mixed with association resources"),
    Setting.ENDPOINT_GROUP: SettingWording(
        Severity.MEDIUM, "The use of {} by", "security_group_ids mixed with association resources"
    ),
    Setting.OPTION: SettingWording(
        Severity.MEDIUM, "The option {} of", "an option that is also set by a resource of its own"
    ),
    Setting.DNS: SettingWording(
        Severity.MEDIUM, "DNS resolution on the {} side of", "peering options declared in two places"
    ),
    Setting.TAG: SettingWording(
        Severity.MEDIUM, "The tag {} of", "automatic tagging that conflicts with a stack that lacks ignore_tags"
    ),
}
# The arguments that hold a whole list, and so remove whatever another writer has added to it.
_LIST_ARGUMENTS: dict[str, Argument] = {
    Setting.ROUTE: Argument("Routes", "route"),
    Setting.PROPAGATION: Argument("VPNGatewayRoutePropagation", "propagating_vgws"),
    Setting.ENDPOINT_TABLE: Argument("RouteTableIds", "route_table_ids"),
    Setting.SUBNET: Argument("SubnetIds", "subnet_ids"),
    Setting.ENDPOINT_GROUP: Argument("SecurityGroupIds", "security_group_ids"),
}
_MAX_CURES = 3
_MAX_VALUES_SHOWN = 12


def tunnel_options_report(case: Case[Options], fights: Sequence[Fight]) -> Report:
    """Reports the fights over a VPN's tunnel options as one."""
    latest = max(fights, key=lambda fight: (fight.put_backs[-1].time, fight.setting))
    report = fight_report(case, latest, discriminator=Setting.TUNNEL_OPTION.value)
    detail = f"The option is {parse_key(latest.setting)[1]}. {report.detail} AWS takes the tunnel down for each change."
    if others := sorted(parse_key(fight.setting)[1] for fight in fights if fight is not latest):
        detail += f" The same happens to {listed_briefly(others)}."
    return replace(report, detail=detail)


def fight_report(case: Case[Options], fight: Fight, discriminator: str = "") -> Report:
    kind, _ = parse_key(fight.setting)
    writers = [short_principal(writer) for writer in fight.writers]
    if len(writers) == 1:
        sentences = [f"The only writer is {writers[0]}. It undoes its own changes."]
    else:
        harm = "" if kind is Setting.TAG else ", and the other one's network is wrong until it runs again"
        sentences = [f"Of its writers, {_what_each_does(fight)}. Whichever ran last wins{harm}."]
    if round(fight.share_missing, 2):
        sentences.append(f"Lately the setting was missing {fight.share_missing:.0%} of the time.")
    if cause := _possible_cause(case, fight):
        sentences.append(cause)
    return _report(
        case,
        fight,
        discriminator=discriminator or fight.setting,
        severity=_wording_of(fight.setting).severity,
        title=f"{_name_setting(case, fight.setting)} keeps being changed back",
        explanation=" ".join(sentences),
        cures=_cures(case, fight),
        explained_by=OtherFinding(TAKEOVER) if kind is Setting.TAG else None,
    )


def _what_each_does(fight: Fight) -> str:
    """Says what each writer last did to the setting."""
    last = {turn.call.actor.principal: turn.value for turn in fight.turns if turn.call}
    clauses = []
    for writer, value in sorted(last.items()):
        deed = "removes it" if value is None else f"sets it to {_shown(fight, value)}"
        clauses.append(f"{short_principal(writer)} {deed}")
    return listed(clauses)


def _shown(fight: Fight, value: str | None) -> str:
    is_resource = parse_key(fight.setting)[0] is not Setting.TAG and prefix_of(value or "")
    return value if value and is_resource else quoted(value)


def rewritten_on_every_run(case: Case[Options], fight: Fight) -> Report:
    kind, name = parse_key(fight.setting)
    return _report(
        case,
        fight,
        discriminator=fight.setting,
        severity=Severity.LOW,
        title=f"{_name_setting(case, fight.setting)} is removed and added again on every run",
        explanation=f"{short_principal(fight.writers[0])} does both, within seconds. That is no fight: its tool sees a "
        "permanent difference between what it declares and what AWS reports. The setting is missing for those seconds.",
        cures=[[Step("Read the tool's plan to see which argument differs, and write it as AWS reports it.")]],
        explained_by=OtherFinding("route-target", name) if kind is Setting.ROUTE else None,
    )


def _report(
    case: Case[Options],
    fight: Fight,
    *,
    discriminator: str,
    severity: Severity,
    title: str,
    explanation: str,
    cures: Sequence[Sequence[Step]],
    explained_by: OtherFinding | None,
) -> Report:
    last = fight.put_backs[-1]
    value = last.settings[fight.setting]
    window = case.options.window
    times = len(fight.put_backs) + case.count_archived(counted_as(fight.setting, value), since=last.time - window)
    end_finding = resolve(
        case.finding_id(discriminator), "Then end this finding. It opens again if the setting is put back again:"
    )
    return Report(
        discriminator=discriminator,
        severity=severity,
        title=title,
        detail=f"{_whom_it_affects(case)}The setting was put back to {_shown(fight, value)} {times:,} times in "
        f"{worded_duration(window)}, last at {when(last.time)}. {explanation}",
        steps=either(*([*cure, end_finding] for cure in cures)),
        calls=fight.calls,
        evidence={
            "setting": fight.setting,
            "times": times,
            "writers": fight.writers,
            "values": [turn.value for turn in fight.turns[-_MAX_VALUES_SHOWN:]],
        },
        as_of=last.time,
        ends_when_quiet=True,
        explained_by=explained_by,
    )


def _whom_it_affects(case: Case[Options]) -> str:
    """Returns a sentence that names the networks, or "" without live state. The finding doesn't depend on it."""
    match case.present:
        case RouteTable(vpc=vpc):
            whom = f"the subnets of {vpc} that use this table"
        case TransitTable(gateway=gateway):
            whom = f"the attachments of {gateway} that use this table"
        case Vpn(customer_gateway=site, gateway=gateway):
            whom = f"the link between {site} and {gateway}"
        case Attachment(attached=network) | Endpoint(vpc=network):
            whom = network
        case Peering(within=vpcs):
            whom = listed(vpcs)
        case _:
            return ""
    return f"This affects {whom}. "


def _removes(call: Change, fight: Fight) -> bool:
    return call.settings.get(fight.setting) is None


def _wording_of(setting: str) -> SettingWording:
    kind, name = parse_key(setting)
    return SETTINGS[kind or name]  # A key with no prefix, such as ASSOCIATION, is looked up by its name.


def _name_setting(case: Case[Options], setting: str) -> str:
    """Returns a phrase such as "The route to 0.0.0.0/0 in rtb-1"."""
    kind, name = parse_key(setting)
    if kind is Setting.TAG:
        name = quoted(name)
    return f"{_wording_of(setting).noun.format(name)} {case.subject.key}"


def _may_share_tag_with_accepter(case: Case[Options], fight: Fight) -> bool:
    """Returns whether one stack may be tagging a peering both as its requester and as its accepter."""
    kind, _ = parse_key(fight.setting)
    is_one_stack = len(fight.writers) == 1 and fight.calls[-1].actor.uses_terraform_provider
    return is_one_stack and case.subject.kind is Kind.PEERING and kind is Setting.TAG


def _possible_cause(case: Case[Options], fight: Fight) -> str:
    """Returns a cause that fits the writers' tools, or "". It is a guess: CloudTrail shows no stack's code."""
    kind, _ = parse_key(fight.setting)
    if _may_share_tag_with_accepter(case, fight):
        return (
            "Within one account and Region, a peering and its accepter share one set of tags. A possible cause is "
            "one stack that gives the two different values."
        )
    if case.subject.kind is Kind.TRANSIT_TABLE:
        if any(call.actor.iac for call in fight.calls):
            return "A possible cause is a stack that still declares what another writer has changed."
        return ""
    if any(call.actor.tool == "ansible" and _removes(call, fight) for call in fight.calls):
        return "A possible cause is Ansible, whose tasks remove what they don't list unless they are told not to."
    if len(fight.writers) == 1 and kind is Setting.TAG:
        return "A possible cause is two stacks or scripts under that role."
    if any(call.actor.uses_terraform_provider for call in fight.calls):
        return f"A possible cause is {_wording_of(fight.setting).terraform_cause}."
    return ""


def _cures(case: Case[Options], fight: Fight) -> list[list[Step]]:
    """Returns the alternative cures: edits to a writer's declarations if there are any, or else a task for a person."""
    if _may_share_tag_with_accepter(case, fight):
        _, key = parse_key(fight.setting)
        actor = fight.calls[-1].actor
        tool = tool_of(actor)
        accepter = declaration_of(case, actor, "aws_vpc_peering_connection_accepter")
        return [[tool.leave_alone(accepter, Argument("Tags", "tags", key)), tool.run_again()]]
    if cures := _cures_by_writer(case, fight):
        return cures[:_MAX_CURES]
    if len(fight.writers) == 1:
        how = f"find the two places where {short_principal(fight.writers[0])} sets it, and take it out of one"
    else:
        how = "agree which value is right, and take the setting out of the writer that has the other"
    by_hand = Step(
        f"Give the setting one owner: {how}, without letting that one's tool delete it. If a writer is failover "
        "automation, list it in failover_actors under [checks.change-fight]."
    )
    return [[by_hand]]


def _cures_by_writer(case: Case[Options], fight: Fight) -> list[list[Step]]:
    """Returns a cure for each writer whose tool can be told to leave the setting to the other."""
    kind, name = parse_key(fight.setting)
    if kind is Setting.TAG:
        argument = Argument("Tags", "tags", name)
        calls = fight.calls
    # Tools declare each route and propagation of a transit gateway's table as a resource of its own, not in a list.
    elif kind in _LIST_ARGUMENTS and case.subject.kind is not Kind.TRANSIT_TABLE:
        argument = _LIST_ARGUMENTS[kind]
        calls = [call for call in fight.calls if _removes(call, fight)]
    else:
        return []

    # Terraform's state doesn't name the role that applies it. So the cure gives a resource's Terraform address only if
    # exactly one writer uses a stack.
    writers_with_stacks = {call.actor.principal for call in fight.calls if call.actor.iac}
    if len(writers_with_stacks) != 1:
        case = replace(case, owners=())

    actors = {call.actor.principal: call.actor for call in calls}
    cures = []
    for actor in actors.values():
        if actor.iac or actor.tool == "ansible":
            edit = tool_of(actor).leave_alone(declaration_of(case, actor), argument)
            if len(fight.writers) == 1:
                aim = f"Stop {actor} from removing what another of its declarations adds."
            else:
                aim = f"Have {actor} leave it to the other writer."
            cures.append([Step(aim), edit])
    return cures
