"""A peering's DNS options can be set only once it is active, by each side's owner, in that side's Region.

So the stack that creates a peering often can't set them, and nobody comes back to do it. This check turns each side's
option on at acceptance, but unasked only where no connection can be using the names that the option changes.
"""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from vpcmend.checks.peering_dns import attempts, facts, opt_outs, waiting
from vpcmend.checks.peering_dns.facts import MODIFY, Options
from vpcmend.checks.shared.peerings import LIFECYCLE, WAITING, own_sides
from vpcmend.model.case import Case, Check
from vpcmend.model.change import TAG_CALLS
from vpcmend.model.config import Mode
from vpcmend.model.muting import is_ignored
from vpcmend.model.resources import Peering, Side, Vpc
from vpcmend.model.subject import Kind, Subject
from vpcmend.model.verdict import Consent, Ending, LookAgain, Over, Report, Undecided, Verdict, Wake

# Security groups, hosts and VPC attributes change without a watched call, so a held fix is judged again by the clock.
RECHECK = timedelta(minutes=2)
RECHECK_WITHOUT_CONSENT = timedelta(minutes=15)


def _ending(case: Case[Options], evidence: Mapping[str, Any]) -> Ending | None:
    # The messages are kept out of the cold start, since few events need them.
    from vpcmend.checks.peering_dns import messages

    return messages.ending(case, evidence)


@Check(
    name="peering-dns",
    summary="DNS resolution is off on one side of an active peering.",
    risk="Hosts resolve the peer's public host names to public addresses, so their traffic misses the peering: "
    "it crosses the internet, or is dropped.",
    aws_docs="https://docs.aws.amazon.com/vpc/latest/peering/vpc-peering-dns.html",
    listens={Kind.PEERING: (*LIFECYCLE, MODIFY, *TAG_CALLS, "CreateRoute", "ReplaceRoute")},
    reads=facts.READS,
    options=Options,
    fixes_with=(MODIFY,),
    default_mode=Mode.FIX,
    needs_live_state=True,
    ending=_ending,
)
def check(case: Case[Options]) -> Verdict:
    peering = case.resource(Peering)
    if not peering or peering.state not in (*WAITING, "active"):
        return
    for side in peering.sides:
        yield from attempts.judge_failed_calls(case, peering, side)
        if side.place != case.place and case.scope.watches(side.place):
            yield Wake(Subject(side.place, Kind.PEERING, peering.id))

    if peering.state in WAITING:
        yield from waiting.next_looks(case, peering)
        return

    for side in own_sides(case, peering):
        yield from _judge_side(case, peering, side)
        yield from opt_outs.judge_fix(case, peering, side)
    for side in peering.sides:
        if not case.scope.manages(side.place.account) and not side.dns_resolution:
            from vpcmend.checks.peering_dns import messages

            yield messages.theirs_to_set(case, peering, side)


def _judge_side(case: Case[Options], peering: Peering, side: Side) -> Verdict:
    """Report a side whose option is off, unless a person has decided about it."""
    as_its_owner_sees_it = facts.seen_from(case, peering, side)
    option = facts.dns_option(as_its_owner_sees_it, side)
    if option or case.journal.dns_was_on(side) or facts.set_by_someone(case, side):
        yield Over(side.name)
        return
    if not case.get(Vpc, side.vpc, side.place) or not as_its_owner_sees_it or option is None:
        yield Undecided()
        if case.now < facts.new_until(case):  # The other Region's view lags behind this one's.
            is_recent = case.now - case.state.since < RECHECK
            yield LookAgain(case.now + (timedelta(seconds=3) if is_recent else RECHECK))
        return

    # The engine mutes by the ignore tag that shows here. The other account or Region has tags of its own.
    is_ignored_there = as_its_owner_sees_it is not peering and is_ignored(as_its_owner_sees_it.tags, case.check)
    if "off" in facts.tag_values(case, peering, side) or is_ignored_there:
        yield Over(side.name)
        return
    if side.place.account == case.place.account and facts.off_tag_may_lag_until(case) > case.now:
        yield LookAgain(facts.off_tag_may_lag_until(case))
        return

    report, recheck = _hold_or_fix(case, peering, side)
    yield report
    yield LookAgain(facts.new_until(case))
    if recheck and facts.is_wanted(case, peering, side):
        yield LookAgain(case.now + recheck)


def _hold_or_fix(case: Case[Options], peering: Peering, side: Side) -> tuple[Report, timedelta | None]:
    """The finding for an option that is off, and how soon to judge it again if its fix is held."""
    from vpcmend.checks.peering_dns import routes
    from vpcmend.checks.peering_dns.hosts import Hosts
    from vpcmend.checks.peering_dns.option_off import OptionOff

    hosts = Hosts(case, peering, side)
    finding = OptionOff(case, peering, side, hosts)
    if case.distrusts(peering.other(side).place.account):
        return finding.untrusted_peer(), None
    routes.tables_of(case, side)  # They are needed further on. Asked for now, they share a call with the peer's.
    if routes.diversions(hosts.network.model, peering, side):
        return finding.routed_elsewhere(), RECHECK

    is_wanted = facts.is_wanted(case, peering, side)  # The peering is new, or its owner has tagged it.
    if is_wanted and facts.attributes_off(case, peering):  # Reading them for every old peering takes too many calls.
        return finding.attributes_off(), RECHECK
    if case.options.require_routes and routes.unrouted_vpcs(case, peering):
        return finding.awaiting_routes(), RECHECK

    # A host is exposed if the peer could be connecting to it by its public name: see exposure.py.
    if hosts.missing_permissions:
        return finding.hosts_not_read(), RECHECK
    if hosts.exposed and not facts.has_consent(case, peering, side):
        return finding.exposed(), RECHECK_WITHOUT_CONSENT
    if hosts.first_blocked:  # The owner has consented, but some of those connections would fail over the peering.
        return finding.blocked_over_peering(), RECHECK

    if not is_wanted:  # Only `backfill --fix` turns it on.
        return finding.fixable(Consent.NEEDED), None
    if "on" in facts.tag_values(case, peering, side):
        return finding.fixable(Consent.GIVEN), None
    return finding.fixable(Consent.IF_NEW), None
