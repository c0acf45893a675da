"""Two networks that were apart can reach each other, or a path no longer passes its firewall.

One propagation or route is enough to join two segments, and nothing fails when that happens. The comparison that
`path-lost` rests on finds these too.
"""

from datetime import timedelta
from typing import TYPE_CHECKING

from vpcmend.model.case import Case, Check
from vpcmend.model.finding import Severity
from vpcmend.model.frozen import frozen
from vpcmend.model.intent import Forbidden
from vpcmend.model.routing_calls import COMPARED, ROUTING_CALLS
from vpcmend.model.subject import Kind
from vpcmend.model.verdict import Report, Undecided, Verdict

if TYPE_CHECKING:
    from vpcmend.checks.shared.paths import Description


@frozen
class Options:
    forbid: tuple[Forbidden, ...] = ()


def report(about: "Description", options: Options) -> Report:
    """Returns the finding for something that a comparison has found."""
    # These bring in the whole comparison, so they are kept out of an ordinary event's cold start.
    from vpcmend.checks.path_opened import messages
    from vpcmend.checks.shared.path_evidence import not_judged
    from vpcmend.network.comparison.deviations import Reason

    match about.deviation.reason:
        case Reason.FORBIDDEN:
            return messages.forbidden(about, Severity.HIGH)
        case Reason.BYPASSED:
            return messages.bypassed(about, Severity.MEDIUM)
        case Reason.OPENED:
            return messages.opened(about, Severity.INFO)
        case Reason.UNMATCHED:
            return not_judged(about, Severity.MEDIUM)
    return not_judged(about, Severity.INFO)


@Check(
    name="path-opened",
    summary="Separate networks can reach each other, a path bypasses its firewall, or a forbidden path works.",
    risk="Segments that are meant to be kept apart, or to meet only through a firewall, no longer are.",
    aws_docs="https://docs.aws.amazon.com/vpc/latest/tgw/how-transit-gateways-work.html",
    listens={
        Kind.ROUTE_TABLE: (),
        Kind.ATTACHMENT: (),
        Kind.TRANSIT_TABLE: (),
        Kind.ACCOUNT: (),
        Kind.ROUTING: ROUTING_CALLS,
    },
    reads=COMPARED,
    lookback=lambda _: timedelta(0),
    options=Options,
    needs_live_state=True,
    reports_comparison=report,
)
def check(case: Case[Options]) -> Verdict:
    yield Undecided()  # One subject shows too little of the network, so its findings change only by a comparison.
