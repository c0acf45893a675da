"""A VPN stays `available` while its tunnels are down, and no record is logged when one goes down or comes up.

A VPN works on one tunnel, so the loss of the other is easily missed. But AWS replaces tunnel endpoints for maintenance,
one at a time, and relies on the other tunnel to carry the traffic meanwhile.
"""

from datetime import timedelta

from vpcmend.checks.vpn_tunnels_down import facts, messages
from vpcmend.checks.vpn_tunnels_down.facts import MODIFY_CALLS
from vpcmend.model.case import Case, Check
from vpcmend.model.frozen import frozen
from vpcmend.model.resources import Attachment, CustomerGateway, Vpn, VpnGateway
from vpcmend.model.subject import Kind
from vpcmend.model.verdict import LookAgain, Undecided, Verdict

RECHECK = timedelta(minutes=10)


@frozen
class Options:
    both_down_after: timedelta = timedelta(minutes=10)
    one_down_after: timedelta = timedelta(hours=1)  # longer, since AWS's own maintenance takes one tunnel down


@Check(
    name="vpn-tunnels-down",
    summary="A VPN has lost one tunnel or both, or has never come up.",
    risk="With both tunnels down it carries no traffic. With one down, AWS's next maintenance of the other is "
    "an outage.",
    aws_docs="https://docs.aws.amazon.com/vpn/latest/s2svpn/endpoint-replacements.html",
    listens={Kind.VPN: ("CreateVpnConnection", *MODIFY_CALLS, "DeleteVpnConnection")},
    reads=(Attachment, CustomerGateway, VpnGateway),
    options=Options,
    needs_live_state=True,
    ending=messages.ending,
)
def check(case: Case[Options]) -> Verdict:
    vpn = case.resource(Vpn)
    if not vpn:
        return
    if not vpn.up:  # AWS shows no telemetry just now
        yield Undecided()
    elif facts.has_been_up(case, vpn):
        yield from _judge_losses(case, vpn)
    else:
        yield from _judge_never_up(case, vpn)


def _judge_losses(case: Case[Options], vpn: Vpn) -> Verdict:
    # Many routers use only one tunnel, so a tunnel that has never been up is no loss.
    lost = facts.lost_tunnels(case, vpn)
    if not lost:
        return
    yield LookAgain(case.now + RECHECK)

    if not any(vpn.up.values()):
        both_down_due = case.tunnels_up.since + case.options.both_down_after
        if case.now >= both_down_due:
            yield messages.both_down(case, vpn)
            return
        yield LookAgain(both_down_due)

    first_lost = min(lost, key=lambda tunnel: tunnel.down_since)
    one_down_due = first_lost.down_since + case.options.one_down_after
    yield LookAgain(one_down_due)
    if case.now >= one_down_due:
        yield messages.one_down(case, vpn, first_lost)


def _judge_never_up(case: Case[Options], vpn: Vpn) -> Verdict:
    if facts.is_younger_than(case, timedelta(days=1)):  # after that, the sweep is often enough
        yield LookAgain(case.now + RECHECK)
    if not facts.is_younger_than(case, case.options.both_down_after):
        yield messages.never_up(case, vpn)
