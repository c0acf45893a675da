"""The commands that make a deleted VPN again."""

from collections.abc import Iterable

from vpcmend.advice.commands import Variable, aws, lookup, with_retry
from vpcmend.model.advice import Step
from vpcmend.model.resources import Vpn
from vpcmend.model.settings import Setting
from vpcmend.model.subject import Place, prefix_of
from vpcmend.network.comparison.differences import Difference

LOAD_THE_ROUTER = Step("New tunnels have new addresses and keys, so load their configuration onto the router.")
NEW_ID = Variable("vpn")


def vpn_again(place: Place, vpn: Vpn, found: Iterable[Difference]) -> list[Step]:
    """Returns the steps that make the VPN, with the static routes that `found` shows it to have lost."""
    is_on_a_transit_gateway = prefix_of(vpn.gateway) == "tgw"
    words = ["create-vpn-connection", "--type", "ipsec.1", "--customer-gateway-id", vpn.customer_gateway]
    words += ["--transit-gateway-id" if is_on_a_transit_gateway else "--vpn-gateway-id", vpn.gateway]
    if vpn.static:
        words += ["--options", "StaticRoutesOnly=true"]
    text = f"Make {vpn.id} again. Run these steps in one shell, since ${NEW_ID} holds its new id:"
    steps = [lookup(text, NEW_ID, place, *words, query="VpnConnection.VpnConnectionId")]
    if is_on_a_transit_gateway:  # Its static routes are in the gateway's tables, and AWS refuses one on the VPN.
        return steps
    entries = (difference.entry for difference in found)
    ranges = [entry.name for entry in entries if entry.holder == vpn.id and entry.kind is Setting.ROUTE]
    for cidr in ranges:
        words = ["create-vpn-connection-route", "--vpn-connection-id", NEW_ID, "--destination-cidr-block", cidr]
        steps.append(with_retry(aws(f"Give it the route to {cidr}:", place, *words)))
    if vpn.static and not ranges:
        steps.append(Step("Its static routes had been deleted earlier. Give it one for each range of the site."))
    return steps
