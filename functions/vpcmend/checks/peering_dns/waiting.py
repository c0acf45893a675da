"""How often to look at a peering that is not active yet. Becoming active logs nothing."""

from datetime import datetime, timedelta

from vpcmend.checks.peering_dns.facts import Options
from vpcmend.checks.shared.peerings import ACCEPT
from vpcmend.model.case import Case
from vpcmend.model.resources import Peering
from vpcmend.model.settings import STATE
from vpcmend.model.subject import Kind, Subject
from vpcmend.model.verdict import LookAgain, Poll, Verdict

USUALLY_ACTIVE_WITHIN = timedelta(minutes=2)  # of its acceptance
OFTEN_ACCEPTED_WITHIN = timedelta(minutes=10)  # of its request
WHILE_PROVISIONING = timedelta(seconds=4)
FIRST_PAUSE = timedelta(seconds=15)
EARLY_PAUSE = timedelta(minutes=1)
LATER_PAUSE = timedelta(minutes=3)
FIRST_LOOK_FOR_A_LOST_EVENT = timedelta(minutes=2)
LONGEST_PAUSE = timedelta(minutes=15)


def next_looks(case: Case[Options], peering: Peering) -> Verdict:
    """When to look again: soon once it is accepted, and otherwise less often the longer it waits."""
    accepted = _accepted_at(case, peering)
    since = accepted or case.state.since
    waited = case.now - since
    if accepted and waited < USUALLY_ACTIVE_WITHIN:
        yield LookAgain(case.now + WHILE_PROVISIONING)
    elif not accepted and case.scope.watches(peering.accepter.place):
        # The Accept record wakes the accepter's subject, which wakes this one. A look only covers a lost event.
        yield LookAgain(case.now + min(max(waited, FIRST_LOOK_FOR_A_LOST_EVENT), LONGEST_PAUSE))
    elif waited < OFTEN_ACCEPTED_WITHIN:
        yield Poll(case.now + FIRST_PAUSE, every=EARLY_PAUSE)
        yield LookAgain(since + OFTEN_ACCEPTED_WITHIN)
    else:
        yield Poll(case.now + LATER_PAUSE, every=LATER_PAUSE)


def _accepted_at(case: Case[Options], peering: Peering) -> datetime | None:
    """The time of the first sign that it was accepted. Describe can go on showing it as pending after that."""
    if peering.state == "provisioning":
        return case.state.since
    journals = [case.journal]
    accepter = peering.accepter.place
    if accepter != case.place and case.scope.watches(accepter):
        journals.append(case.journal_at(Subject(accepter, Kind.PEERING, peering.id)))
    times = []
    for journal in journals:
        times += [call.time for call in journal.calls(ACCEPT) if call.ok]
        times += [time for time, state in journal.seen(STATE) if state in ("provisioning", "active")]
    return min(times, default=None)
