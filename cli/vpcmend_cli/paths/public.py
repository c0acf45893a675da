"""Public addresses. A trip to an interface's has two legs: out to the internet, and in from it."""

from collections.abc import Sequence

from vpcmend.model.hosts import Interface
from vpcmend.model.subject import prefix_of
from vpcmend.network.ends import End, Part, outside
from vpcmend.network.filters import Filtered, Host
from vpcmend.network.hops import Hop, Problem, Trace
from vpcmend.network.path import Trip
from vpcmend.network.spans import ANY_PUBLIC, Span, span_of
from vpcmend.network.topology import INTERNET, Topology


def as_end(span: Span) -> End:
    return outside(str(span), span)


def is_internet(part: Part) -> bool:
    return part.location is not None and part.location.id == INTERNET


def with_public_addresses(net: Topology, trip: Trip, hosts: tuple[Host | None, Host | None]) -> Trip:
    """Returns the trip, stopped at its internet gateway if the end in AWS has no public address to use there."""
    source_host, destination_host = hosts
    if is_internet(trip.destination) and trip.forward:
        return trip._replace(forward=_on_the_way_out(net, trip.forward, source_host, trip.source))
    if is_internet(trip.source) and trip.reverse:
        return trip._replace(reverse=_on_the_way_in(trip.reverse, destination_host, trip.destination.span))
    return trip


def _on_the_way_out(net: Topology, forward: Trace, host: Host | None, source: Part) -> Trace:
    """An internet gateway carries IPv4 only for a public address: that of the last hop to translate, or the host's."""
    address = source.span
    if not forward.arrival or address.is_v6:
        return forward
    gateway = forward.hops[-1]
    translator = _last_translator(forward)
    if translator and translator.nat:
        if translator.nat.public:
            return forward
        why = f"{translator.id} is a private NAT gateway, so {gateway.id} drops its traffic."
        return forward.stops(Problem.NO_PUBLIC_ADDRESS, gateway.id, gateway.place, why)
    if translator:
        if _public_addresses_of(net, translator):
            return forward
        why = f"{translator.id} has no public address. Whether its appliance sends it out by another is not known."
        return forward.stops(Problem.OPAQUE, translator.id, translator.place, why)
    if not host:
        return _for_whole_subnet(net, forward, source)
    if str(address) in host.interface.public_addresses:
        return forward
    if host.interface.has_public_primary_address:  # A Kubernetes node does that for its pods.
        why = f"{address} has no public address. Whether {host.interface.id} sends it from its first is not known."
        return forward.stops(Problem.OPAQUE, host.interface.id, host.place, why)
    return _without_public_address(forward, host, address)


def _for_whole_subnet(net: Topology, forward: Trace, source: Part) -> Trace:
    """Returns the trace, stopped if its subnet has hosts and nothing in it has a public address."""
    subnet = source.location
    interfaces = net.find(Interface, subnet.place, "subnet", subnet.id) if subnet and subnet.is_subnet else None
    if not subnet or not interfaces or any(interface.public_addresses for interface in interfaces):
        return forward
    if not any(interface.is_host and interface.attached for interface in interfaces):
        return forward
    gateway = forward.hops[-1]
    why = f"No host in {subnet.id} has a public address, so {gateway.id} drops their traffic."
    return forward.stops(Problem.NO_PUBLIC_ADDRESS, gateway.id, gateway.place, why)


def _on_the_way_in(reverse: Trace, host: Host | None, address: Span) -> Trace:
    if not reverse.arrival:
        return reverse
    gateway = reverse.hops[-1]
    if prefix_of(gateway.id) == "eigw":
        why = f"{gateway.id} is egress-only, and lets no connection in."
        return reverse.stops(Problem.NO_PUBLIC_ADDRESS, gateway.id, gateway.place, why)
    if not host or address.is_v6 or str(address) in host.interface.public_addresses:
        return reverse
    return _without_public_address(reverse, host, address)


def _without_public_address(outward: Trace, host: Host, address: Span) -> Trace:
    gateway = outward.hops[-1]
    why = f"{host.interface.id} has no public address for {address}, so {gateway.id} drops its traffic."
    return outward.stops(Problem.NO_PUBLIC_ADDRESS, gateway.id, gateway.place, why)


def _last_translator(trace: Trace) -> Hop | None:
    return next((hop for hop in reversed(trace.hops) if hop.nat or hop.translates), None)


def _public_addresses_of(net: Topology, translator: Hop) -> Sequence[str]:
    if translator.nat:
        return translator.nat.public_addresses
    interface = net.get(Interface, translator.place, translator.id)
    return list(interface.public_addresses.values()) if interface else []


def senders(net: Topology, outward: Trip, host: Host | None) -> list[Span]:
    """Returns each address that the internet may see as a trip's source. It is any address if that is not known."""
    assert outward.forward
    if outward.source.span.is_v6:
        return [outward.source.span]
    addresses: Sequence[str] = ()
    if translator := _last_translator(outward.forward):
        addresses = _public_addresses_of(net, translator)
    elif host and (own := host.interface.public_addresses.get(str(outward.source.span))):
        addresses = [own]
    return [span_of(address) for address in addresses] or [ANY_PUBLIC[0]]


def entering_from_internet(trip: Trip) -> Trip:
    """Returns a trip from the internet, stopped if its replies leave AWS some other way."""
    reverse = trip.reverse
    if not reverse or not reverse.arrival or is_internet(trip.source):
        return trip
    table = next(hop for hop in reverse.hops if hop.routing_entry)
    why = f"{table.id} sends replies to {reverse.arrival.network}, not back through an internet gateway."
    return trip._replace(forward=None, reverse=reverse.stops(Problem.ELSEWHERE, table.id, table.place, why))


def stop_short_of_internet(trace: Trace) -> Trace:
    """Returns the trace, stopped if it is meant for the internet at large and ends somewhere else, such as a VPN."""
    return _stop_unless_at_internet(trace) if trace.span in ANY_PUBLIC else trace


def _stop_unless_at_internet(trace: Trace) -> Trace:
    arrival = trace.arrival
    if not arrival or arrival.id == INTERNET:
        return trace
    why = f"Traffic to {trace.span} is routed to {arrival.network}. Whether that leads on to the internet is not known."
    return trace.stops(Problem.OPAQUE, arrival.id, arrival.place, why)


def leaving_elsewhere(outward: Filtered, destination: Part) -> Filtered:
    """Returns a first leg that doesn't get to the internet as a whole trip."""
    trip = outward.trip
    forward = _stop_unless_at_internet(trip.forward) if trip.forward else None
    return outward._replace(trip=trip._replace(destination=destination, forward=forward))


def from_unknown_address(inward: Filtered) -> Filtered:
    """Returns a second leg whose source address is not known. A rule that denies most addresses may allow that one."""

    def doubted(trace: Trace) -> Trace:
        stop = trace.stop
        if not stop or stop.problem not in (Problem.NETWORK_ACL, Problem.SECURITY_GROUP):
            return trace
        why = f"{stop.why} The source's public address is not known, so give one instance or interface as the source."
        return trace.stops(Problem.OPAQUE, stop.at, stop.place, why)

    return Filtered(inward.trip.map(doubted))


def joined(outward: Filtered, inward: Filtered) -> Filtered:
    first, second = outward.trip, inward.trip
    forward = _in_turn(first.forward, second.forward)
    reverse = _in_turn(second.reverse, first.reverse)
    trip = Trip(first.source, second.destination, forward, reverse)
    legs = (outward, inward) if trip.failing is forward else (inward, outward)
    stop = trip.failing.stop if trip.failing else None
    denials = (denial for leg, denial in legs if leg.failing and leg.failing.stop == stop)
    return Filtered(trip, next(denials, None))


def _in_turn(first: Trace | None, second: Trace | None) -> Trace | None:
    """Returns one direction over both legs. A certain stop on the second counts for more than a doubt on the first."""
    if not first or not second:
        return first or second
    if first.is_blocked or (first.stop and not second.is_blocked):
        return first
    crossing = Hop(INTERNET, first.hops[-1].place, f"to {first.span}")
    return second._replace(hops=(*first.hops, crossing, *second.hops))
