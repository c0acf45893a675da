"""Works out from an account's journal which calls are refused, which work fails, and which events don't arrive."""

from collections import defaultdict
from datetime import datetime, timedelta

from vpcmend.model.case import Case, NoOptions
from vpcmend.model.change import rule_for
from vpcmend.model.errors import RefusalCause
from vpcmend.model.hosts import NetworkAcl, PublicInterface, SecurityGroup
from vpcmend.model.journal import HEARD_WITHIN, MISSED_IN_A_ROW, Access, Missed, Trouble
from vpcmend.model.resources import (
    EgressOnlyGateway,
    InternetGateway,
    NatGateway,
    PrefixList,
    TransitTable,
    VpcAttachment,
    VpnGateway,
)
from vpcmend.model.subject import Place

Refusals = dict[str, datetime]  # IAM actions, and when each was last refused

# A call or a piece of work that is still needed is tried at least once an hour, so an older failure says nothing.
FAILURE_COUNTS_FOR = timedelta(hours=2, minutes=30)

# What the spoke templates of earlier releases don't allow.
PATH_READS = {*TransitTable.READ, *VpcAttachment.READ, *VpnGateway.READ, *NatGateway.READ, *PrefixList.READ}
HOST_READS = {*PublicInterface.READ, *SecurityGroup.READ, *NetworkAcl.READ}
NEWER_READS = PATH_READS | HOST_READS | {*InternetGateway.READ, *EgressOnlyGateway.READ}


def refusals(case: Case[NoOptions]) -> dict[tuple[Place, RefusalCause], Refusals]:
    """Returns the actions that are still refused, by place and cause. A cause that has none is listed too."""
    last_refusals: dict[tuple[Place, str], tuple[RefusalCause, datetime]] = {}
    for access in case.journal.of(Access):
        place = access.where or case.place
        for action in access.allowed:
            last_refusals.pop((place, action), None)
        for action, cause in access.refused.items():
            last_refusals[place, action] = cause, access.time

    places = {case.place} | {place for place, _ in last_refusals}
    refused: dict[tuple[Place, RefusalCause], Refusals] = {}
    for place in sorted(places):
        for cause in RefusalCause:
            refused[place, cause] = {}
    for (place, action), (cause, time) in last_refusals.items():
        if place.account in case.scope.suspended:  # Whatever AWS's error says, this is the cause.
            cause = RefusalCause.SUSPENDED
        if case.now - time < FAILURE_COUNTS_FOR:
            refused[place, cause][action] = time
    return refused


def has_had_its_spoke(case: Case[NoOptions]) -> bool:
    """Returns whether an event has ever come from the account, or its role has lately been assumed."""
    return bool(case.heard) or any("sts:AssumeRole" in access.allowed for access in case.journal.of(Access))


def failing_work(case: Case[NoOptions]) -> list[Trouble]:
    """Returns the last failure of each piece of work, such as a sweep, that has not worked since."""
    last_by_work = {trouble.work: trouble for trouble in case.journal.of(Trouble)}
    failing = []
    for work in sorted(last_by_work):
        trouble = last_by_work[work]
        if trouble.error and case.now - trouble.time < FAILURE_COUNTS_FOR:
            failing.append(trouble)
    return failing


def missed_calls_by_rule(case: Case[NoOptions]) -> dict[str, list[Missed]]:
    """Returns each EventBridge rule that has missed several calls since it last delivered one, with those calls.

    A call is missed if the sweep finds it in CloudTrail's history, and its event never arrived.
    """
    by_rule: dict[str, list[Missed]] = defaultdict(list)
    for missed in case.journal.of(Missed):
        # A call from just before the deploy had no rule to fire, and was too new for the baseline's history.
        if case.watching_since is None or missed.time < case.watching_since:
            continue
        rule = rule_for(missed.call)
        if rule not in case.heard or missed.time > case.heard[rule] + HEARD_WITHIN:
            by_rule[rule].append(missed)
    return {rule: calls for rule, calls in sorted(by_rule.items()) if len(calls) >= MISSED_IN_A_ROW}
