"""Other people's calls to turn the option on that failed, and that nobody has followed with one that worked."""

from vpcmend.checks.peering_dns import facts
from vpcmend.checks.peering_dns.facts import MODIFY, Options
from vpcmend.model.case import Case
from vpcmend.model.change import Change
from vpcmend.model.resources import Peering, Side
from vpcmend.model.verdict import LookAgain, Verdict


def judge_failed_calls(case: Case[Options], peering: Peering, side: Side) -> Verdict:
    if not (failed := _failed_since_last_set(case, side)):
        return
    as_its_owner_sees_it = facts.seen_from(case, peering, side)
    if case.fix(side.name) or not as_its_owner_sees_it or as_its_owner_sees_it.side(side.name).dns_resolution:
        return  # vpcmend has fixed it, it can't be seen, or it is on.
    report_at = failed[0].time + case.options.failed_attempt_after
    if case.now < report_at:
        yield LookAgain(report_at)
    else:
        from vpcmend.checks.peering_dns import messages  # kept out of the cold start

        yield messages.failed_attempts(peering, side, failed)


def _failed_since_last_set(case: Case[Options], side: Side) -> list[Change]:
    calls = [call for call in case.journal.calls(MODIFY) if call.dns_resolution(side) is not None]
    last_set = max((call.time for call in calls if call.ok), default=None)
    failed = [call for call in calls if not call.ok and call.dns_resolution(side)]
    return [call for call in failed if not last_set or call.time > last_set]
