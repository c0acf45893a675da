"""The commands that give a routing entry another value."""

from vpcmend.advice.commands import Variable, aws, lookup, route, with_retry
from vpcmend.model.advice import Step
from vpcmend.model.resources import Attachment, RouteTable, VpcAttachment
from vpcmend.model.routing import parameter_for
from vpcmend.model.settings import ASSOCIATION, DROP, Setting
from vpcmend.model.subject import Place, prefix_of
from vpcmend.network.entries import RoutingEntry
from vpcmend.network.topology import Topology, home_of, hub_of

KEEP_IT = Step("If a stack manages that, make the same change there, or its next run will undo this.")
LIST_VERSION = Variable("version")


def set_routing_entry(net: Topology, entry: RoutingEntry, value: str | None) -> list[Step]:
    """Returns the commands that give a routing entry a value in place of the one that it has. None removes it."""
    present = net.value(entry)
    match prefix_of(entry.holder):
        case "rtb" | "tgw-rtb" if entry.kind is Setting.ROUTE:
            return [set_route(entry, value, present)]
        case "rtb":
            return [_set_vpn_propagation(entry, bool(value))]
        case "tgw-rtb":
            return [set_propagation(entry.place, entry.holder, entry.name, bool(value))]
        case "tgw-attach" if entry.setting == ASSOCIATION:
            attachment = net.get(Attachment, entry.place, entry.holder)
            hub = hub_of(attachment, entry.place) if attachment else entry.place  # only the gateway's owner may do it
            return associate_attachment(hub, entry.holder, value, present)
        case "tgw-attach":
            return [_modify_attachment(net, entry, bool(value))]
        case "pl":
            return _modify_prefix_list(entry, bool(value))
        case "vpn":
            call = f"{'create' if value else 'delete'}-vpn-connection-route"
            text = f"Have {entry.holder} {'carry' if value else 'stop carrying'} {entry.name}:"
            ids = ("--vpn-connection-id", entry.holder, "--destination-cidr-block", entry.name)
            return [aws(text, entry.place, call, *ids)]
    return [_associate_table(net, entry, value, present)]


def set_route(entry: RoutingEntry, target: str | None, present: str | None) -> Step:
    """Returns the command that creates, replaces or deletes a route in a VPC's or a transit gateway's table."""
    table, destination = entry.holder, entry.name
    if target:
        verb = "replace" if present else "create"
        text = f"Send {destination} to {target} in {table}:"
    else:
        verb = "delete"
        text = f"Delete the route to {destination} in {table}:"
    if prefix_of(table) == "tgw-rtb":
        return aws(text, entry.place, *_transit_route_words(verb, table, destination, target))
    if prefix_of(destination) == "pl" and prefix_of(target or present or "") == "vpce":  # a Gateway endpoint's
        option = "--add-route-table-ids" if target else "--remove-route-table-ids"
        return aws(
            text, entry.place, "modify-vpc-endpoint", "--vpc-endpoint-id", target or present or "", option, table
        )
    if target == "local":
        option = "--destination-ipv6-cidr-block" if ":" in destination else "--destination-cidr-block"
        return aws(text, entry.place, "replace-route", "--route-table-id", table, option, destination, "--local-target")
    if target and ":core-network/" in target:
        return route(text, entry.place, verb, table, destination, "CoreNetworkArn", target)
    parameter = parameter_for(target) if target else None
    return route(text, entry.place, verb, table, destination, parameter.api if parameter else "", target or "")


def _transit_route_words(verb: str, table: str, destination: str, target: str | None) -> list[str]:
    if prefix_of(destination) == "pl":
        verb = "modify" if verb == "replace" else verb
        call = f"{verb}-transit-gateway-prefix-list-reference"
        destination_option = "--prefix-list-id"
    else:
        call = f"{verb}-transit-gateway-route"
        destination_option = "--destination-cidr-block"
    words = [call, "--transit-gateway-route-table-id", table, destination_option, destination]
    if target == DROP:
        words.append("--blackhole")
    elif target:
        words += ["--transit-gateway-attachment-id", target]
    return words


def set_propagation(hub: Place, table: str, attachment: str, is_on: bool) -> Step:
    if is_on:
        text = f"Have {attachment} propagate to {table}:"
        return _on_table(text, hub, "enable-transit-gateway-route-table-propagation", table, attachment)
    text = f"Stop {attachment} from propagating to {table}:"
    return _on_table(text, hub, "disable-transit-gateway-route-table-propagation", table, attachment)


def associate_attachment(hub: Place, attachment: str, table: str | None, present: str | None) -> list[Step]:
    steps = []
    if present:
        until = "the next step is done" if table else "you associate it with another table"
        text = f"Take {attachment} out of {present}. All its traffic stops until {until}:"
        steps.append(_on_table(text, hub, "disassociate-transit-gateway-route-table", present, attachment))
    if table:
        text = f"Associate {attachment} with {table}:"
        associate = _on_table(text, hub, "associate-transit-gateway-route-table", table, attachment)
        steps.append(with_retry(associate) if present else associate)
    return steps


def _on_table(text: str, hub: Place, call: str, table: str, attachment: str) -> Step:
    ids = ("--transit-gateway-route-table-id", table, "--transit-gateway-attachment-id", attachment)
    return aws(text, hub, call, *ids)


def _set_vpn_propagation(entry: RoutingEntry, is_on: bool) -> Step:
    table, gateway = entry.holder, entry.name
    text = f"Have {gateway} propagate to {table}:"
    if not is_on:
        text = f"Stop {gateway} from propagating to {table}. That takes out any Direct Connect routes too:"
    call = f"{'enable' if is_on else 'disable'}-vgw-route-propagation"
    return aws(text, entry.place, call, "--route-table-id", table, "--gateway-id", gateway)


def _modify_attachment(net: Topology, entry: RoutingEntry, is_on: bool) -> Step:
    attachment = net.get(Attachment, entry.place, entry.holder)
    home = home_of(attachment, entry.place) if attachment else entry.place  # only the VPC's owner may do it
    call = ("modify-transit-gateway-vpc-attachment", "--transit-gateway-attachment-id", entry.holder)
    if entry.kind is Setting.OPTION:
        option = f"{entry.name}={'enable' if is_on else 'disable'}"
        return aws(f"Set {option} on {entry.holder}:", home, *call, "--options", option)
    if not is_on:
        return aws(f"Take {entry.name} out of {entry.holder}:", home, *call, "--remove-subnet-ids", entry.name)
    words = [*call, "--add-subnet-ids", entry.name]
    # An attachment has one subnet in each zone, so the one that is there now has to go in the same call.
    detail = net.get(VpcAttachment, home, entry.holder)
    zones = {subnet.id: subnet.zone for subnet in (attachment and net.subnets(home, attachment.attached)) or ()}
    for subnet in detail.subnets if detail else ():
        if subnet in zones and zones[subnet] == zones.get(entry.name):
            words += ["--remove-subnet-ids", subnet]
    return aws(f"Give {entry.holder} the subnet {entry.name}:", home, *words)


def _modify_prefix_list(entry: RoutingEntry, is_on: bool) -> list[Step]:
    prefix_list, cidr = entry.holder, entry.name
    text = f"Add {cidr} to {prefix_list}:" if is_on else f"Remove {cidr} from {prefix_list}:"
    describe = ("describe-managed-prefix-lists", "--prefix-list-ids", prefix_list)
    modify = ("modify-managed-prefix-list", "--prefix-list-id", prefix_list, "--current-version", LIST_VERSION)
    return [
        lookup(
            f"Find the version of {prefix_list}:", LIST_VERSION, entry.place, *describe, query="PrefixLists[0].Version"
        ),
        aws(text, entry.place, *modify, "--add-entries" if is_on else "--remove-entries", f"Cidr={cidr}"),
    ]


def _associate_table(net: Topology, entry: RoutingEntry, table: str | None, present: str | None) -> Step:
    """Returns the command that gives a subnet or a gateway another route table, or a VPC another main one."""
    place, user = entry.place, entry.holder
    text = f"Make {table} the main route table of {user}:" if prefix_of(user) == "vpc" else f"Have {user} use {table}:"
    if not present:
        option = "--subnet-id" if prefix_of(user) == "subnet" else "--gateway-id"
        return aws(text, place, "associate-route-table", "--route-table-id", table or "", option, user)
    in_use = net.get(RouteTable, place, present)
    association = ("--association-id", in_use.associations.get(user, "ASSOCIATION-ID") if in_use else "ASSOCIATION-ID")
    if not table:
        return aws(f"Take {user} out of {present}:", place, "disassociate-route-table", *association)
    return aws(text, place, "replace-route-table-association", *association, "--route-table-id", table)
