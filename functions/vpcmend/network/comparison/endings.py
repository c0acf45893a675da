"""How a way ends: which sites count as reached by its last step, and how their replies come back."""

from enum import IntEnum
from typing import NamedTuple

from vpcmend.model.subject import prefix_of
from vpcmend.network.comparison.bits import lowest, members
from vpcmend.network.comparison.graph import Edge, is_in_doubt
from vpcmend.network.comparison.reach import Reach
from vpcmend.network.hops import InSubnet, Problem, Stop, Trace
from vpcmend.network.spans import EVERYTHING, span_of
from vpcmend.network.topology import INTERNET, Topology


class Certainty(IntEnum):
    SEEN = 0  # every hop is known
    PRESUMED = 1  # as far as can be read: it may go on through an account that is not watched, or to Direct Connect
    POSSIBLE = 2  # nothing that is known blocks it


class WayBack(NamedTuple):
    """How the replies to some traffic come back. With no field set, they come straight from a subnet."""

    leaves: bool = False  # the traffic leaves the model
    node: int | None = None  # at which they come back in, or are translated; None if that is not known
    lets_in: bool = False  # a connection from outside can come in the same way
    translator: int | None = None  # the site of the NAT gateway, which sends the traffic on as its own
    needs_public_address: bool = False  # an internet gateway drops it unless its sender has one


DIRECT = WayBack()


class Ending(NamedTuple):
    edge: Edge
    destinations: int
    way_back: WayBack
    certainty: Certainty = Certainty.SEEN  # the best that a path which ends so can have


def endings(reach: Reach) -> list[Ending]:
    """Returns the steps that deliver traffic, or may. A NAT gateway ends a way too, and starts one of its own."""
    found = []
    for edge, carried in reach.edges:
        trace = edge.trace
        if trace.arrival:
            found.append(_arrival(reach, edge, carried))
        elif trace.stop:
            if is_in_doubt(trace):
                found += _in_doubt(reach, edge, carried, trace.stop)
        elif enters_nat(trace):
            found.append(Ending(edge, carried, _back_through_nat(reach, edge)))
    return [ending for ending in found if ending.destinations]


def enters_nat(step: Trace) -> bool:
    """Whether a step hands its traffic to a NAT gateway, which is then its last hop."""
    return bool(step.hops) and step.hops[-1].nat is not None


def _arrival(reach: Reach, edge: Edge, carried: int) -> Ending:
    sites, arrival = reach.sites, edge.trace.arrival
    assert arrival
    if arrival.is_subnet:
        return Ending(edge, carried & sites.of_subnet[arrival.id], DIRECT)
    beyond = sites.public if arrival.id == INTERNET else sites.outside
    return Ending(edge, carried & beyond, _back_from_outside(reach, edge))


def _in_doubt(reach: Reach, edge: Edge, carried: int, stop: Stop) -> list[Ending]:
    """Returns the endings of a step beyond which the model can't see. From there, traffic may come back to a subnet."""
    outside = reach.sites.outside
    found = [Ending(edge, carried & outside, _back_from_outside(reach, edge), Certainty.PRESUMED)]
    if stop.problem is Problem.UNREADABLE:
        found.append(Ending(edge, carried & ~outside, DIRECT, Certainty.PRESUMED))
    elif not _leads_on_premises(reach.graph.state.net, stop):
        found.append(Ending(edge, carried & ~outside, DIRECT, Certainty.POSSIBLE))
    return found


def _leads_on_premises(net: Topology, stop: Stop) -> bool:
    """Whether the traffic leaves AWS. Traffic for a VPC that falls through to such a way out is lost."""
    if prefix_of(stop.at) == "tgw-attach" and (attachment := net.attachment(stop.place, stop.at)):
        return attachment.type in ("vpn", "direct-connect-gateway")
    return prefix_of(stop.at) in ("vgw", "vpn") or stop.problem is Problem.TUNNELS_DOWN


def _back_from_outside(reach: Reach, edge: Edge) -> WayBack:
    trace, entrance = edge.trace, edge.replies_from
    is_one_way = any(hop.translates or hop.id.startswith("eigw-") for hop in trace.hops)
    if entrance is None:
        is_service = trace.arrival is not None  # behind a Gateway endpoint
        return WayBack(leaves=True, lets_in=not (is_service or is_one_way))
    is_to_internet = trace.arrival is not None and trace.arrival.id == INTERNET
    return WayBack(
        leaves=True,
        node=_beyond_entrance(reach, entrance),
        lets_in=not is_one_way,
        needs_public_address=is_to_internet and not is_one_way and not trace.span.is_v6,
    )


def _beyond_entrance(reach: Reach, entrance: int) -> int:
    """Returns the node to which an entrance hands all its traffic, or else the entrance itself.

    Hundreds of VPNs may lead into one table. Naming that table for them all keeps their sites in one set.
    """
    edges = [edge for edge, _ in reach.out_of[entrance]]
    onward = {edge.onward for edge in edges}
    if len(onward) == 1 and all(edge.trace.span in EVERYTHING for edge in edges):
        (node,) = onward
        return entrance if node is None else node
    return entrance


def _back_through_nat(reach: Reach, edge: Edge) -> WayBack:
    sites, position, nat = reach.sites, edge.trace.onward, edge.trace.hops[-1].nat
    assert isinstance(position, InSubnet) and nat
    in_subnet = sites.of_subnet[position.subnet.id]
    translator = lowest(in_subnet)
    if nat.address:
        address = span_of(nat.address)
        translator = next((site for site in members(in_subnet) if sites.all[site].span.holds(address)), translator)
    return WayBack(node=edge.onward, translator=translator)
