"""vpcmend is blind somewhere."""

from collections import defaultdict
from datetime import datetime, timedelta

from vpcmend.model.case import Case, Check, NoOptions
from vpcmend.model.errors import Cause
from vpcmend.model.finding import Severity
from vpcmend.model.journal import Access
from vpcmend.model.resources import Trail
from vpcmend.model.subject import Kind
from vpcmend.model.text import listed
from vpcmend.model.verdict import Report, Verdict

# A call that is still needed is tried at least once an hour, so an older refusal says nothing.
REFUSAL_HOLDS = timedelta(hours=2, minutes=30)
WHOLE_ACCOUNT = (Cause.NO_ROLE, Cause.SUSPENDED)


def judge(case: Case[NoOptions]) -> Verdict:
    refusals = _refusals(case)
    for cause in Cause:  # said outright, since silence resolves nothing while the trails can't be read
        if cause not in refusals and (was := case.earlier(cause)):
            yield Report(
                discriminator=cause,
                severity=was.severity,
                title=was.title,
                detail=was.detail,
                advice=was.advice,
                evidence=was.evidence,
                over=True,
            )
    for cause, actions in refusals.items():
        if cause not in WHOLE_ACCOUNT or case.place.region == case.scope.regions[0]:
            title, advice = _wording(case, cause, listed(sorted(actions)))
            yield Report(
                discriminator=cause,
                severity=Severity.HIGH,
                title=title,
                detail=f"AWS refuses {listed(sorted(actions))}. What depends on that is neither checked nor fixed.",
                advice=advice,
                evidence={"cause": cause.value, "actions": sorted(actions)},
                as_of=max(actions.values()),
            )

    trails = case.find(Trail)
    if trails is not None and not any(trail.logging and trail.logs_writes for trail in trails):
        stopped = next((trail for trail in trails if trail.logs_writes), None)
        yield Report(
            discriminator="no-trail",
            severity=Severity.HIGH,
            title=f"No trail logs management writes in account {case.place.account}, {case.place.region}",
            detail="Without one EventBridge gets no events, so vpcmend learns of changes only from its hourly sweep.",
            advice=f"Start the trail, in its home Region:\n    aws cloudtrail start-logging --name {stopped.id}"
            if stopped
            else "Have an organization trail or one of the account's own log write management events there. In "
            "vpcmend's own account, set create_trail = true under [deployment] and deploy again.",
            evidence={"cause": "no-trail", "trails": [trail.id for trail in trails]},
        )


def _refusals(case: Case[NoOptions]) -> dict[Cause, dict[str, datetime]]:
    """For each cause, the actions that were last refused for it, and when."""
    latest: dict[str, tuple[Cause, datetime]] = {}
    for access in case.journal.of(Access):
        for action in access.allowed:
            latest.pop(action, None)
        latest |= {action: (cause, access.time) for action, cause in access.refused.items()}
    refusals: dict[Cause, dict[str, datetime]] = defaultdict(dict)
    for action, (cause, time) in latest.items():
        if case.now - time < REFUSAL_HOLDS:
            suspended = case.place.account in case.scope.suspended
            refusals[Cause.SUSPENDED if suspended else cause][action] = time
    return refusals


def _wording(case: Case[NoOptions], cause: Cause, actions: str) -> tuple[str, str]:
    account, region = case.place.account, case.place.region
    return {
        Cause.DENIED: (
            f"vpcmend's calls are denied in account {account}, {region}",
            f"Allow {actions} for vpcmend's role there. If its own policy does, look for a service control policy "
            "or a permissions boundary that denies it.",
        ),
        Cause.NO_ROLE: (
            f"vpcmend can't assume its role in account {account}",
            f"Deploy the spoke template there, and check that the role {case.config.scope.spoke_role} trusts the "
            "hub. StackSets leave out the management account, which needs the plain template.",
        ),
        Cause.SUSPENDED: (
            f"Account {account} is suspended",
            "Reinstate the account, or list it in exclude_accounts under [scope] and deploy again.",
        ),
        Cause.REGION_DISABLED: (
            f"{region} is not enabled in account {account}",
            "Enable the Region, or remove it from regions under [scope]:\n"
            f"    aws account enable-region --account-id {account} --region-name {region}",
        ),
    }[cause]


CHECK = Check(
    name="deployment-health",
    judge=judge,
    listens={Kind.ACCOUNT: ()},
    reads=(Trail,),
    lookback=lambda _: REFUSAL_HOLDS,
    needs_live_state=True,
)
