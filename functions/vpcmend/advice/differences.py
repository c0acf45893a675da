"""The words for what differs in a network, and the commands that put it back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from vpcmend.advice.commands import Variable, aws, line, lookup, with_retry
from vpcmend.advice.links import DEFAULT_ROUTE, new_nat_gateway, peer_again, public_subnet
from vpcmend.advice.routing import set_routing_entry
from vpcmend.advice.vpns import LOAD_THE_ROUTER, vpn_again
from vpcmend.model.advice import Step
from vpcmend.model.resources import Attachment, Peering, RouteTable, TransitGateway, TransitTable, Vpn
from vpcmend.model.settings import ASSOCIATION, DROP, ON, Setting
from vpcmend.model.subject import Place, prefix_of
from vpcmend.model.text import listed_briefly
from vpcmend.network.comparison.differences import Difference
from vpcmend.network.comparison.restoring import can_be_made_again, undoable, with_resources_back
from vpcmend.network.comparison.state import NetworkState
from vpcmend.network.entries import RoutingEntry
from vpcmend.network.topology import home_of, hub_of


def clause(entry: RoutingEntry, was: str | None, now: str | None) -> str:
    """Says what was done to an entry, in words that follow its author in a sentence: "deleted the route to ..."."""
    holder, name, kind = entry.holder, entry.name, prefix_of(entry.holder)
    if entry.kind is Setting.ROUTE and kind in ("pl", "vpn"):
        return f"added {name} to {holder}" if now else f"removed {name} from {holder}"
    if entry.kind is Setting.ROUTE:
        return _route_clause(holder, name, was, now)
    if entry.kind is Setting.PROPAGATION:
        return f"had {name} propagate to {holder}" if now else f"stopped {name} from propagating to {holder}"
    if entry.kind is Setting.SUBNET:
        return f"gave {holder} the subnet {name}" if now else f"took {name} out of {holder}"
    if entry.kind is Setting.OPTION:
        return f"turned {name} {'on' if now else 'off'} on {holder}"
    if entry.setting != ASSOCIATION:
        return f"deleted or detached {holder}" if kind in ("igw", "vgw", "eni") else f"deleted {holder}"
    if kind == "vpc":
        return f"made {now} the main route table of {holder}, in place of {was}"
    if not was:
        return f"associated {holder} with {now}"
    if now:
        return f"moved {holder} from {was} to {now}"
    return f"took {holder} out of {was}" + (", so that it uses the main route table" if kind == "subnet" else "")


def _route_clause(table: str, destination: str, was: str | None, now: str | None) -> str:
    the_route = f"the route to {destination} in {table}"
    old_target = was if was and prefix_of(was) else ""
    if not now:
        return f"deleted {the_route}, which led to {old_target}" if old_target else f"deleted {the_route}"
    target = "a blackhole" if now == DROP else now
    if not was:
        return f"added a route to {table} that sends {destination} to {target}"
    if old_target:
        return f"pointed {the_route} at {target}, in place of {old_target}"
    return f"pointed {the_route} at {target}"


def put_back_steps(state: NetworkState, found: Sequence[Difference]) -> list[Step]:
    """Returns the steps that undo some differences. A deleted table or attachment is made again first."""
    steps: list[Step] = []
    new_ids: dict[str, str] = {}  # for each resource that is made again, the shell's word for its new id
    for removal in sorted((difference for difference in found if difference.is_removal), key=lambda one: one.key):
        place, gone = removal.entry.place, removal.gone
        if not can_be_made_again(removal):
            steps += _bring_back(state, removal, found)
        elif isinstance(gone, Attachment):
            # Two accounts may share the work, so each command looks the id up for itself.
            new_ids[gone.id] = f'"$({_find_attachment("", place, gone).command})"'
            steps += _attach_again(place, gone, found)
        elif isinstance(gone, RouteTable | TransitTable):
            variable = Variable(f"table_{len(new_ids) + 1}")
            new_ids[gone.id] = line(variable)
            steps += _make_table_again(place, gone, variable)

    defaults = _defaults_for_new_attachments(state, found)
    found = undoable(state, found)
    net = with_resources_back(state, found).with_values(defaults).net
    known = {difference.key for difference in found}
    found += (
        Difference(entry, None, value)
        for entry, value in defaults.items()
        if (entry.holder, entry.setting) not in known
    )
    swapped_in = {_zone_of(state, difference) for difference in found if difference.was} - {None}
    modifying: set[str] = set()
    for difference in sorted(found, key=_order_of_undoing):
        entry = difference.entry
        is_made_with_it = entry.holder in new_ids and entry.kind in (Setting.SUBNET, Setting.OPTION)
        is_swapped_out = not difference.was and _zone_of(state, difference) in swapped_in
        if difference.is_removal or is_made_with_it or is_swapped_out or net.value(entry) == difference.was:
            continue
        undo = [_with_new_ids(step, new_ids) for step in set_routing_entry(net, entry, difference.was)]
        if prefix_of(entry.holder) == "tgw-attach" and entry.kind in (Setting.SUBNET, Setting.OPTION):
            if entry.holder in modifying:  # AWS refuses another change until the last has finished.
                undo = [with_retry(step) if step.command else step for step in undo]
            modifying.add(entry.holder)
        steps += undo
    return steps


def _defaults_for_new_attachments(state: NetworkState, found: Sequence[Difference]) -> dict[RoutingEntry, str | None]:
    """Returns the association and the propagation that its gateway gives each attachment that is made again."""
    values: dict[RoutingEntry, str | None] = {}
    for difference in found:
        if isinstance(gone := difference.gone, Attachment) and can_be_made_again(difference):
            hub = hub_of(gone, difference.entry.place)
            gateway = state.net.get(TransitGateway, hub, gone.gateway)
            if gateway and gateway.default_table:
                values[RoutingEntry(hub, gone.id, ASSOCIATION)] = gateway.default_table
            if gateway and gateway.default_propagation_table:
                values[RoutingEntry(hub, gateway.default_propagation_table, Setting.PROPAGATION.key(gone.id))] = ON
    return values


def give_it_the_old_entries(attachment: str, found: Sequence[Difference]) -> list[Step]:
    """Returns a step that lists what a deleted attachment had, for one whose successor's id can't be known."""
    needs = []
    for difference in found:
        entry = difference.entry
        if (entry.holder, entry.setting) == (attachment, ASSOCIATION) and difference.was:
            needs.append(f"an association with {difference.was}")
        elif entry.kind is Setting.PROPAGATION and entry.name == attachment:
            needs.append(f"a propagation to {entry.holder}")
        elif entry.kind is Setting.ROUTE and difference.was == attachment:
            needs.append(f"the route to {entry.name} in {entry.holder}")
    return [Step(f"Give the new attachment what {attachment} had: {listed_briefly(needs, 20)}.")] if needs else []


def _order_of_undoing(difference: Difference) -> tuple[bool, bool]:
    """Associations come last, so that nothing is put on a table that is not ready. Adding comes before removing."""
    return difference.entry.setting == ASSOCIATION, not difference.was


def _zone_of(state: NetworkState, difference: Difference) -> tuple[str, str] | None:
    """Returns the attachment and the zone, for a difference in an attachment's subnets. It has one in each zone."""
    entry = difference.entry
    subnet = state.subnets.get(entry.name) if entry.kind is Setting.SUBNET else None
    return (entry.holder, subnet.zone) if subnet else None


def _make_table_again(place: Place, gone: RouteTable | TransitTable, variable: Variable) -> list[Step]:
    text = f"Make {gone.id} again. Run all these steps in one shell, since ${variable} holds its new id:"
    if isinstance(gone, RouteTable):
        words = ["create-route-table", "--vpc-id", gone.vpc]
        return [lookup(text, variable, place, *words, query="RouteTable.RouteTableId")]
    words = ["create-transit-gateway-route-table", "--transit-gateway-id", gone.gateway]
    create = lookup(text, variable, place, *words, query="TransitGatewayRouteTable.TransitGatewayRouteTableId")
    words = ["describe-transit-gateway-route-tables", "--transit-gateway-route-table-ids", variable]
    words += ["--query", "TransitGatewayRouteTables[0].State", "--output", "text"]
    state = aws("Wait until it is available:", place, *words)
    return [create, with_retry(replace(state, command=f"{state.command} | grep available"))]


def _attach_again(place: Place, gone: Attachment, found: Sequence[Difference]) -> list[Step]:
    entries = [difference.entry for difference in found if difference.entry.holder == gone.id and difference.was]
    words = ["create-transit-gateway-vpc-attachment", "--transit-gateway-id", gone.gateway, "--vpc-id", gone.attached]
    words += ["--subnet-ids", *(entry.name for entry in entries if entry.kind is Setting.SUBNET)]
    if options := [f"{entry.name}=enable" for entry in entries if entry.kind is Setting.OPTION]:
        words += ["--options", ",".join(options)]
    home, hub = home_of(gone, place), hub_of(gone, place)
    acceptance = "" if hub == home else " The gateway's owner may have to accept it."
    wait = _find_attachment(
        f"Wait until it is available.{acceptance}".removesuffix(".") + ":",
        hub,
        gone,
    )
    wait = with_retry(replace(wait, command=f"{wait.command} | grep tgw-attach"))
    return [aws(f"Attach {gone.attached} to {gone.gateway} again:", home, *words), wait]


def _find_attachment(text: str, place: Place, gone: Attachment) -> Step:
    filters = {"resource-id": gone.attached, "transit-gateway-id": gone.gateway, "state": "available"}
    words = ["describe-transit-gateway-attachments", "--filters"]
    words += (f"Name={name},Values={value}" for name, value in filters.items())
    return aws(
        text, place, *words, "--query", "TransitGatewayAttachments[0].TransitGatewayAttachmentId", "--output", "text"
    )


def _bring_back(state: NetworkState, removal: Difference, found: Sequence[Difference]) -> list[Step]:
    place, holder, gone = removal.entry.place, removal.entry.holder, removal.gone
    if isinstance(gone, Peering):
        routes, deleted = _routes_of(state, holder, found), _deleted_routes_of(state, holder, found)
        return peer_again(gone.requester, gone.accepter, routes, deleted)
    if isinstance(gone, Attachment):
        is_second_half = any(
            isinstance(other.gone, Attachment) and other.gone.gateway == gone.attached and other.gone.id < holder
            for other in found
        )
        attach = (
            [] if is_second_half else [Step(f"Attach {gone.attached} to {gone.gateway} again, in place of {holder}.")]
        )
        return [*attach, *give_it_the_old_entries(holder, found)]
    if isinstance(gone, Vpn):
        return [*vpn_again(place, gone, found), LOAD_THE_ROUTER]
    if prefix_of(holder) != "nat":
        return [Step(f"Attach {holder} again, or make another in {place.region} and point the routes at that.")]
    # A NAT gateway is never attached, and a deleted one can't be restored.
    routes = _routes_of(state, holder, found)
    tables = (state.net.get(RouteTable, place, entry.holder) for entry in routes if entry.name == DEFAULT_ROUTE)
    table = next(tables, None)  # Only a default route shows that the gateway was public.
    if table and (subnet := public_subnet(state.net, place, table)):
        return new_nat_gateway(place, holder, subnet, routes)
    return [Step(f"Make a NAT gateway in {place.region} to replace {holder}, and point the routes at the new one.")]


def _routes_of(state: NetworkState, target: str, found: Sequence[Difference]) -> list[RoutingEntry]:
    """Returns the routes that lead to a target that is gone, and those that were pointed away from it."""
    moved = {difference.entry for difference in found if difference.was == target}
    routes = []
    for place, table in state.every(RouteTable):
        for destination, present in table.targets.items():
            entry = RoutingEntry(place, table.id, Setting.ROUTE.key(destination))
            if present == target or entry in moved:
                routes.append(entry)
    return routes


def _deleted_routes_of(state: NetworkState, target: str, found: Sequence[Difference]) -> list[RoutingEntry]:
    """Returns the routes to a target that were deleted from a table that is still there."""
    deleted = (difference.entry for difference in found if difference.was == target and not difference.now)
    return [entry for entry in deleted if state.net.get(RouteTable, entry.place, entry.holder)]


def _with_new_ids(step: Step, new_ids: Mapping[str, str]) -> Step:
    """Returns the step with the new id of each resource that is made again."""
    text, command = step.text, step.command
    for old_id, new_id in new_ids.items():
        command = command.replace(f" {old_id} ", f" {new_id} ")
        text = text.replace(old_id, f"the new {'attachment' if prefix_of(old_id) == 'tgw-attach' else 'table'}")
    return replace(step, text=text, command=command)
