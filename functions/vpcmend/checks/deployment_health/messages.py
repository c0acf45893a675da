"""The wording and the cures of `deployment-health`."""

import re
from collections.abc import Mapping
from itertools import chain
from typing import Any

from vpcmend.advice.commands import aws
from vpcmend.checks.deployment_health import facts, spoke_cures
from vpcmend.checks.deployment_health.facts import HOST_READS, PATH_READS, Refusals
from vpcmend.model.advice import Step
from vpcmend.model.case import Case, NoOptions
from vpcmend.model.errors import RefusalCause
from vpcmend.model.finding import Severity
from vpcmend.model.journal import HEARD_WITHIN, Missed, Trouble
from vpcmend.model.resources import Trail
from vpcmend.model.subject import Place
from vpcmend.model.text import and_more, command, listed, plain, stamp, when
from vpcmend.model.verdict import Ending, Report

# Each is a finding's discriminator, and the cause in its evidence.
FAILING = "failing"
NO_TRAIL = "no-trail"
NOT_FORWARDING = "not-forwarding"

_MAX_FAILURES_NAMED = 10
_THROTTLED = re.compile(r"Throttl|RequestLimitExceeded|Rate exceeded")


def calls_refused(
    case: Case[NoOptions], discriminator: str, place: Place, cause: RefusalCause, refused: Refusals
) -> Report:
    actions = sorted(refused)
    account, region = place.account, place.region
    detail = f"AWS refuses {listed(actions)}. What depends on that is neither checked nor fixed."
    match cause:
        case RefusalCause.DENIED:
            title = f"vpcmend's calls are denied in account {account}, {region}"
            steps = _allow(case, place, actions)
        case RefusalCause.NO_ROLE:
            title = f"vpcmend can't assume its role in account {account}"
            why, steps = _why_no_role(case, place)
            detail = f"That account is neither checked nor fixed, since AWS refuses {listed(actions)}. {why}"
        case RefusalCause.STS_DISABLED:
            title = f"vpcmend can't assume its role in account {account}, where STS is not active in the hub's Region"
            detail = "That account is neither checked nor fixed until vpcmend can assume the role."
            text = (
                "In a new account this usually ends by itself. Otherwise activate the STS endpoint of "
                f"{case.scope.regions[0]} there, in the IAM console under Account settings."
            )
            steps = [Step(text)]
        case RefusalCause.SUSPENDED:
            title = f"Account {account} is suspended"
            steps = [Step("Reinstate the account, or list it in exclude_accounts under [scope] and deploy again.")]
        case RefusalCause.REGION_DISABLED:
            title = f"{region} is not enabled in account {account}"
            text = f"Remove the Region from regions under [scope], or enable it, as account {account}:"
            steps = [Step(text, command("aws", "account", "enable-region", "--region-name", region), account=account)]
    return Report(
        discriminator=discriminator,
        severity=Severity.HIGH,
        title=title,
        detail=detail,
        steps=steps,
        evidence={"cause": cause.value, "actions": actions, "where": str(place)},
        as_of=max(refused.values()),
    )


def _why_no_role(case: Case[NoOptions], place: Place) -> tuple[str, list[Step]]:
    """Returns the cause and its cure. AWS's error is the same for a missing role as for one that distrusts the hub."""
    account, role = place.account, case.config.scope.spoke_role
    if place == case.place and facts.has_had_its_spoke(case):
        text = f"See whom it trusts, which must include account {case.scope.accounts[0]}:"
        get_role = ("get-role", "--role-name", role, "--query", "Role.AssumeRolePolicyDocument")
        why = f"Its spoke has worked before, so the role {role} was deleted or changed since, or a policy denies it."
        redeploy = Step("If the role is gone, delete what is left of the spoke's stack, and deploy the spoke again.")
        return why, [aws(text, place, *get_role, service="iam"), redeploy]
    if spoke_cures.is_left_to_the_stack_set(case, account):
        why = "No event has come from there, so the StackSet has probably not deployed its spoke."
        return why, [spoke_cures.ask_the_stack_set(case, account)]
    why = "No event has come from there. It is listed in scope.accounts, so its spoke has to be deployed by hand."
    return why, spoke_cures.deploy_by_hand(case, account)


def _allow(case: Case[NoOptions], place: Place, actions: list[str]) -> list[Step]:
    if place.account == case.scope.accounts[0]:  # The hub's policy is deployed together with the code.
        steps = [Step(f"vpcmend's role was deployed with {listed(actions)}. If someone took that out, put it back.")]
    else:
        role = case.config.scope.spoke_role
        allow = Step(f"Allow {listed(actions)} for the role {role} there, by updating its spoke.")
        steps = [allow, *spoke_cures.update(case, place.account)]
    return [*steps, _find_the_denying_policy(case, place)]


def _find_the_denying_policy(case: Case[NoOptions], place: Place) -> Step:
    return Step(
        "If the role allows it already, a service control policy or a permissions boundary denies it. If AWS says "
        f"which, that is in the log group {_log_group(case)} of account {case.scope.accounts[0]}, on a line with "
        f'{place} and "was refused".'
    )


def _log_group(case: Case[NoOptions]) -> str:
    return f"/aws/lambda/{case.config.deployment.name}-queue"


def spoke_out_of_date(case: Case[NoOptions], discriminator: str, place: Place, refused: Refusals) -> Report:
    actions = sorted(refused)
    effects = []
    if PATH_READS.intersection(actions):
        effects.append("`path-lost` misses most lost paths")
    if HOST_READS.intersection(actions):
        effects.append("`peering-dns` holds its fixes")
    return Report(
        discriminator=discriminator,
        severity=Severity.MEDIUM,
        title=f"The spoke template in account {place.account} is out of date",
        detail=f"AWS refuses {listed(actions)}, which an older template doesn't allow. Until it is updated, "
        f"{listed(effects)} there. The other checks go on as before.",
        steps=[*spoke_cures.update(case, place.account), _find_the_denying_policy(case, place)],
        evidence={"cause": RefusalCause.DENIED.value, "actions": actions, "where": str(place), "spoke": "out-of-date"},
        as_of=max(refused.values()),
    )


def keeps_failing(case: Case[NoOptions], failing: list[Trouble]) -> Report:
    place = case.place
    named = failing[:_MAX_FAILURES_NAMED]
    lines = ["This work fails, so what depends on it is checked late or not at all. Everything else goes on."]
    for trouble in named:
        lines.append(f"{plain(_capitalized(trouble.work))}: {plain(trouble.error)}")
    if left_out := len(failing) - len(named):
        lines.append(f"{_capitalized(and_more(left_out))}.")
    return Report(
        discriminator=FAILING,
        severity=Severity.HIGH,
        title=f"Some of vpcmend's work keeps failing in account {place.account}, {place.region}",
        detail="\n".join(lines),
        steps=[
            Step("vpcmend goes on trying, at least once an hour, and this ends when that works."),
            *_steps_for_failures(case, failing),
        ],
        evidence={
            "cause": FAILING,
            "count": len(failing),
            "errors": {trouble.work: trouble.error for trouble in named},
        },
        as_of=max(trouble.time for trouble in failing),
    )


def _steps_for_failures(case: Case[NoOptions], failing: list[Trouble]) -> list[Step]:
    throttled = [trouble for trouble in failing if _THROTTLED.search(trouble.error)]
    steps = []
    if throttled:
        steps.append(
            Step(f"AWS is throttling calls in account {case.place.account}. Slow down whatever else makes them.")
        )
    if len(throttled) < len(failing):
        log_group = _log_group(case)
        steps.append(Step(f"The errors in full are in the log group {log_group}, in account {case.scope.accounts[0]}."))
    return steps


def _capitalized(text: str) -> str:
    """Returns the text with a capital first letter. Unlike `str.capitalize`, it leaves the rest as it is."""
    return text[:1].upper() + text[1:]


def no_trail(place: Place, trails: list[Trail]) -> Report:
    """Reports that none of the trails is logging management writes."""
    stopped = next((trail for trail in trails if trail.logs_writes), None)
    if stopped:
        home = _home_of(stopped, place)
        call = ("start-logging", "--name", stopped.id)
        step = aws(f"Start the trail, as account {home.account}:", home, *call, service="cloudtrail")
    else:
        step = Step(
            "Turn on a trail that logs write management events there: the organization's, or one of the account's "
            "own. If that is vpcmend's own account, set create_trail = true under [deployment] and deploy again."
        )
    return Report(
        discriminator=NO_TRAIL,
        severity=Severity.HIGH,
        title=f"No trail logs management writes in account {place.account}, {place.region}",
        detail="Without one EventBridge gets no events, so vpcmend learns of changes only from its hourly sweep.",
        steps=[step],
        evidence={"cause": NO_TRAIL, "trails": [trail.id for trail in trails]},
    )


def _home_of(trail: Trail, seen_in: Place) -> Place:
    """Returns the account and Region in the trail's ARN, which is the only place where it can be started."""
    parts = trail.id.split(":")  # arn:PARTITION:cloudtrail:REGION:ACCOUNT:trail/NAME
    if len(parts) < 6:
        return seen_in
    return Place(account=parts[4], region=parts[3])


def not_forwarding(case: Case[NoOptions], missed_by_rule: dict[str, list[Missed]]) -> Report:
    place = case.place
    deployment = case.config.deployment.name
    is_hub = place == Place(case.scope.accounts[0], case.scope.regions[0])
    prefix = deployment if is_hub else f"{deployment}-forward"
    rule_names = [f"{prefix}-{rule}" for rule in missed_by_rule]
    newest = max(chain.from_iterable(missed_by_rule.values()), key=lambda call: call.time)
    last_heard = max((case.heard[rule] for rule in missed_by_rule if rule in case.heard), default=None)
    since = f"since {when(last_heard)}" if last_heard else "so far"

    steps = [Step("Have the rules, their targets and the queues' event sources checked:", "vpcmend doctor")]
    if not is_hub:
        if case.heard:
            text = "Events have come from there, so the spoke was deployed. See whether its rule still sends to the hub"
        else:
            text = "No event has ever come from there. Deploy the spoke there, unless this shows its rule"
        text += f". If it does, the queue {deployment}-forward-dead-letters there holds AWS's reason for each failure:"
        steps.append(aws(text, place, "list-targets-by-rule", "--rule", rule_names[0], service="events"))
    verify = command("vpcmend", "verify", "--account", place.account, "--in-region", place.region)
    steps.append(Step("Then prove that events arrive. This finding ends at the sweep after that:", verify))
    return Report(
        discriminator=NOT_FORWARDING,
        severity=Severity.HIGH,
        title=f"Events don't reach vpcmend from account {place.account}, {place.region}",
        detail=f"No event has come through {listed(rule_names)} {since}, though CloudTrail's history holds calls that "
        f"should have sent one, most recently {newest.call} at {when(newest.time)}. So vpcmend learns of changes "
        "there only from its hourly sweep, and findings and fixes are up to an hour late.",
        steps=steps,
        evidence={"cause": NOT_FORWARDING, "rules": list(missed_by_rule), "last_missed": stamp(newest.time)},
        as_of=newest.time,
    )


def ending(case: Case[NoOptions], evidence: Mapping[str, Any]) -> Ending:
    if evidence["cause"] == NO_TRAIL:
        return Ending("A trail logs management writes there now.")
    if evidence["cause"] == NOT_FORWARDING:
        if all(_has_delivered_since(case, rule, evidence["last_missed"]) for rule in evidence["rules"]):
            return Ending("Events arrive from there now.")
        return Ending("No event has arrived yet, but no recent call shows that one should have.", still_broken=True)
    return Ending("The calls work again, or vpcmend no longer needs to make them.")


def _has_delivered_since(case: Case[NoOptions], rule: str, timestamp: str) -> bool:
    return rule in case.heard and stamp(case.heard[rule] + HEARD_WITHIN) >= timestamp
