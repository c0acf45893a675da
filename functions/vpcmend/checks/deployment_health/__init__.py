"""When vpcmend can't see an account or a Region, nothing fails loudly: the findings just stop.

EventBridge gets a call's event only while a trail logs management writes there, and only if a rule forwards it. And
vpcmend's own calls may be refused, or its work may keep failing.
"""

from vpcmend.checks.deployment_health import facts, messages
from vpcmend.checks.deployment_health.facts import FAILURE_COUNTS_FOR, NEWER_READS, PATH_READS, Refusals
from vpcmend.model.case import Case, Check, NoOptions
from vpcmend.model.errors import RefusalCause
from vpcmend.model.resources import Trail
from vpcmend.model.subject import Kind, Place
from vpcmend.model.verdict import Over, Verdict

_ACCOUNT_WIDE_CAUSES = (RefusalCause.NO_ROLE, RefusalCause.SUSPENDED, RefusalCause.STS_DISABLED)


@Check(
    name="deployment-health",
    summary="vpcmend can't see an account or a Region: no trail logs there, no events arrive, or its calls fail.",
    risk="Faults there are found late or not at all, and fixes are not made. An empty list of findings no "
    "longer means that all is well.",
    aws_docs="https://docs.aws.amazon.com/eventbridge/latest/userguide/eb-service-event-cloudtrail.html",
    listens={Kind.ACCOUNT: ()},
    reads=(Trail,),
    lookback=lambda _: FAILURE_COUNTS_FOR,
    needs_live_state=True,
    ending=messages.ending,
)
def check(case: Case[NoOptions]) -> Verdict:
    refusals = facts.refusals(case)
    for (place, cause), refused in refusals.items():
        yield from _judge_refusals(case, place, cause, refused)

    if failing := facts.failing_work(case):
        yield messages.keeps_failing(case, failing)
    else:
        yield Over(messages.FAILING)

    trails = case.find(Trail)  # None if they can't be read, which proves nothing
    lacks_trail = trails is not None and not any(trail.logs_writes and trail.logging for trail in trails)
    if lacks_trail:
        yield messages.no_trail(case.place, trails or [])

    # A spoke that can't read paths doesn't forward the calls that change them either.
    has_old_spoke = any(action in PATH_READS for action in refusals[case.place, RefusalCause.DENIED])
    missed_by_rule = facts.missed_calls_by_rule(case)
    if not missed_by_rule:
        yield Over(messages.NOT_FORWARDING)
    elif not lacks_trail and not has_old_spoke:  # Either of those has a finding that says why events are missing.
        yield messages.not_forwarding(case, missed_by_rule)


def _judge_refusals(case: Case[NoOptions], place: Place, cause: RefusalCause, refused: Refusals) -> Verdict:
    """Judges vpcmend's own calls in one place that AWS refuses for one cause."""
    discriminator = cause if place == case.place else f"{cause} {place}"
    if not refused:
        yield Over(discriminator)
        return

    is_spoke = place.account != case.scope.accounts[0]
    spoke_is_out_of_date = is_spoke and cause is RefusalCause.DENIED and refused.keys() <= NEWER_READS
    affects_whole_account = spoke_is_out_of_date or cause in _ACCOUNT_WIDE_CAUSES
    if affects_whole_account and place != Place(case.place.account, case.scope.regions[0]):
        return  # One finding is enough, and the account's first Region has it.

    if spoke_is_out_of_date:
        yield messages.spoke_out_of_date(case, discriminator, place, refused)
    else:
        yield messages.calls_refused(case, discriminator, place, cause, refused)
