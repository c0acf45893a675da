"""Two networks could reach each other, and no longer can, though every resource still shows as available.

No call says which paths it has cut. So vpcmend compares the whole network with the state in which it last worked, once
it has been quiet for a while. `vpcmend.network.comparison` does that, and this check says how much each loss matters.
"""

from datetime import timedelta
from typing import TYPE_CHECKING

from vpcmend.model.case import Case, Check
from vpcmend.model.change import TRANSIT_TABLE_CALLS
from vpcmend.model.finding import Severity
from vpcmend.model.frozen import frozen
from vpcmend.model.intent import Expected
from vpcmend.model.routing_calls import COMPARED, GROUP_CALLS, ROUTING_CALLS
from vpcmend.model.subject import Kind
from vpcmend.model.verdict import Report, Undecided, Verdict

if TYPE_CHECKING:
    from vpcmend.checks.shared.paths import Description


@frozen
class Options:
    after: timedelta = timedelta(minutes=5)  # how long a network has to be quiet before it is compared
    expect: tuple[Expected, ...] = ()


def report(about: "Description", options: Options) -> Report:
    """Returns the finding for something that a comparison has found."""
    # These bring in the whole comparison, so they are kept out of an ordinary event's cold start.
    from vpcmend.checks.path_lost import messages, vpn_messages
    from vpcmend.checks.shared.path_evidence import not_judged
    from vpcmend.network.comparison.deviations import Reason

    match about.deviation.reason:
        case Reason.TEARDOWN | Reason.IN_DOUBT if not about.standing.breaks:
            return messages.lost(about, Severity.MEDIUM)
        case Reason.LOST | Reason.TEARDOWN | Reason.IN_DOUBT:
            return messages.lost(about, Severity.HIGH)
        case Reason.UNMET:
            rule = next(rule for rule in options.expect if str(rule) == about.deviation.rule)
            return messages.unmet(about, rule, Severity.HIGH)
        case Reason.NO_VPN:
            return vpn_messages.deleted(about, with_routes=Severity.HIGH, otherwise=Severity.MEDIUM)
        case Reason.NO_TABLE:
            return messages.stranded(about, Severity.HIGH)
        case Reason.NO_WAY_BACK:
            return messages.stranded(about, Severity.MEDIUM)
        case Reason.UNMATCHED:
            return not_judged(about, Severity.MEDIUM)
    return not_judged(about, Severity.INFO)


@Check(
    name="path-lost",
    summary="Two networks that could reach each other no longer can, though both are still attached or peered.",
    risk="Traffic is dropped, while the call that did it reported success and every resource shows as available.",
    aws_docs="https://docs.aws.amazon.com/vpc/latest/tgw/tgw-route-tables.html",
    listens={
        Kind.ROUTE_TABLE: ("CreateRoute", "ReplaceRoute", "DeleteRoute", "DeleteRouteTable"),
        Kind.ATTACHMENT: (
            "AssociateTransitGatewayRouteTable", "DisassociateTransitGatewayRouteTable",
            "DeleteTransitGatewayVpcAttachment", "DeleteTransitGatewayPeeringAttachment",
        ),
        Kind.TRANSIT_TABLE: TRANSIT_TABLE_CALLS,
        Kind.ACCOUNT: (),
        Kind.ROUTING: ROUTING_CALLS,
    },
    also_watches=lambda options: GROUP_CALLS if any(rule.protocol for rule in options.expect) else (),
    reads=COMPARED,
    lookback=lambda options: options.after,
    options=Options,
    reports_comparison=report,
)  # fmt: skip
def check(case: Case[Options]) -> Verdict:
    # One subject shows too little of the network, so its findings change only by a comparison.
    if case.is_live:
        yield Undecided()
        return
    from vpcmend.checks.path_lost import messages, records  # kept out of the cold start

    for edit, last in records.harmful_removals(case, settled_for=case.options.after):
        yield messages.in_records(edit, last, Severity.HIGH)
