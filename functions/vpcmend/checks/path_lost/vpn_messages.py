"""How `path-lost` words VPNs that were deleted while routes still lead towards them."""

from dataclasses import replace

from vpcmend.advice import commands
from vpcmend.advice.differences import give_it_the_old_entries
from vpcmend.advice.routing import set_routing_entry
from vpcmend.checks.path_lost.messages import report_of
from vpcmend.checks.shared.path_evidence import evidence_of
from vpcmend.checks.shared.paths import Description
from vpcmend.model.advice import Step, either
from vpcmend.model.finding import Severity
from vpcmend.model.resources import Vpn
from vpcmend.model.settings import Setting
from vpcmend.model.subject import Place, prefix_of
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
    make_again = [step for place, vpn in vpns for step in _make_again(about, place, vpn)]
    make_again += _for_attachments(about)
    make_again.append(Step("New tunnels have new addresses and keys, so load their configuration onto the router."))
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


def _make_again(about: Description, place: Place, vpn: Vpn) -> list[Step]:
    new_id = commands.Variable("vpn")
    words = ["create-vpn-connection", "--type", "ipsec.1", "--customer-gateway-id", vpn.customer_gateway]
    words += ["--transit-gateway-id" if prefix_of(vpn.gateway) == "tgw" else "--vpn-gateway-id", vpn.gateway]
    if vpn.static:
        words += ["--options", "StaticRoutesOnly=true"]
    text = f"Make {vpn.id} again. Run these steps in one shell, since ${new_id} holds its new id:"
    steps = [commands.lookup(text, new_id, place, *words, query="VpnConnection.VpnConnectionId")]
    for entry in (difference.entry for difference in about.differences):
        if entry.holder == vpn.id and entry.kind is Setting.ROUTE:
            words = ["create-vpn-connection-route", "--vpn-connection-id", new_id]
            route = commands.aws(
                f"Give it the route to {entry.name}:", place, *words, "--destination-cidr-block", entry.name
            )
            steps.append(commands.with_retry(route))
    return steps


def _for_attachments(about: Description) -> list[Step]:
    ids = {resource for difference in about.differences for resource in ids_in(difference)}
    attachments = sorted(resource for resource in ids if prefix_of(resource) == "tgw-attach")
    return [step for attachment in attachments for step in give_it_the_old_entries(attachment, about.differences)]
