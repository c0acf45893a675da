"""How `path-lost` words VPNs that were deleted while routes still lead towards them."""

from dataclasses import replace

from vpcmend.advice.differences import give_it_the_old_entries
from vpcmend.advice.routing import set_routing_entry
from vpcmend.advice.vpns import LOAD_THE_ROUTER, vpn_again
from vpcmend.checks.path_lost.messages import report_of
from vpcmend.checks.shared.path_evidence import evidence_of
from vpcmend.checks.shared.paths import Description
from vpcmend.model.advice import Step, either
from vpcmend.model.finding import Severity
from vpcmend.model.settings import Setting
from vpcmend.model.subject import prefix_of
from vpcmend.model.text import listed_briefly
from vpcmend.model.verdict import Report
from vpcmend.network.comparison.causes import ids_in
from vpcmend.network.comparison.deleted_vpns import deleted_in
from vpcmend.network.comparison.vpn_routes import VpnRoutes


def deleted(about: Description, with_routes: Severity, otherwise: Severity) -> Report:
    vpns = deleted_in(about.differences)
    left = VpnRoutes(about.comparison.after, vpns).left_behind(about.standing.paths).entries
    routes = [entry for entry in left if entry.kind is Setting.ROUTE]
    tables = listed_briefly(dict.fromkeys(entry.holder for entry in routes or left), 3)
    names = listed_briefly(dict.fromkeys(entry.name for entry in routes or left), 3)
    if routes:
        why = f"Traffic for {names} is still routed that way, in {tables}."
    else:
        why = f"No other VPN works behind {names}, though there is still a propagation to {tables}."

    centre, _ = about.parties()
    which = f"{listed_briefly((vpn.id for _, vpn in vpns), 2)}, which {'was' if len(vpns) == 1 else 'were'} deleted"
    make_again = [step for place, vpn in vpns for step in vpn_again(place, vpn, about.differences)]
    make_again += _for_attachments(about)
    make_again.append(LOAD_THE_ROUTER)
    clear_up = [step for entry in left for step in set_routing_entry(about.state.net, entry, None)]
    report = report_of(
        about,
        with_routes if routes else otherwise,
        title=f"{centre} lost the way through {which}",
        detail="\n".join([" ".join([*about.story(only_removals=True), why]), *about.pair_lines("Cut off")]),
        cure=make_again,
        evidence=evidence_of(about, "cut_off"),
    )
    return replace(report, steps=either(make_again, [Step("If it is deliberate, finish the teardown."), *clear_up]))


def _for_attachments(about: Description) -> list[Step]:
    ids = {resource for difference in about.differences for resource in ids_in(difference)}
    attachments = sorted(resource for resource in ids if prefix_of(resource) == "tgw-attach")
    return [step for attachment in attachments for step in give_it_the_old_entries(attachment, about.differences)]
