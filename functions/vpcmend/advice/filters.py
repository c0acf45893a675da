"""Commands that let denied traffic through a network ACL or a security group."""

from dataclasses import replace

from vpcmend.advice.commands import aws
from vpcmend.model.advice import Step
from vpcmend.model.hosts import EVERY_PORT, NetworkAcl, Rule, SecurityGroup
from vpcmend.network.filters import CATCH_ALL, Denial, Traffic
from vpcmend.network.hops import Problem, Stop
from vpcmend.network.topology import Topology


def allow(net: Topology, stop: Stop, denial: Denial) -> list[Step]:
    """Returns the steps that let the traffic through, or none if a network ACL has no free rule number for them."""
    if stop.problem is Problem.NETWORK_ACL:
        return _allow_in_acl(net, stop, denial)
    return [_allow_in_group(stop, denial, cidr) for cidr in denial.peer.cidrs()]


def with_allowing_rules(net: Topology, stop: Stop, denial: Denial) -> NetworkAcl | SecurityGroup | None:
    """Returns the network ACL or the security group as the steps of `allow` would leave it, if there are any."""
    traffic = denial.traffic
    rules = [
        Rule(outbound=denial.outbound, protocol=traffic.number, ports=traffic.ports, peer=cidr)
        for cidr in denial.peer.cidrs()
    ]
    if stop.problem is Problem.SECURITY_GROUP:
        group = net.get(SecurityGroup, stop.place, stop.at)
        return replace(group, rules=(*group.rules, *rules)) if group else None
    acl = net.get(NetworkAcl, stop.place, stop.at)
    numbers = _free_rule_numbers(acl, denial)
    if not acl or len(numbers) < len(rules):
        return None
    numbered = [replace(rule, number=number) for rule, number in zip(rules, numbers, strict=False)]
    return replace(acl, rules=tuple(sorted((*acl.rules, *numbered), key=lambda rule: rule.number)))


def _allow_in_acl(net: Topology, stop: Stop, denial: Denial) -> list[Step]:
    cidrs = denial.peer.cidrs()
    numbers = _free_rule_numbers(net.get(NetworkAcl, stop.place, stop.at), denial)
    if len(numbers) < len(cidrs):
        return []
    direction = "--egress" if denial.outbound else "--ingress"
    cidr_option = "--ipv6-cidr-block" if denial.peer.is_v6 else "--cidr-block"
    steps = []
    for cidr, number in zip(cidrs, numbers, strict=False):
        words = ["create-network-acl-entry", "--network-acl-id", stop.at, direction, "--rule-number", str(number)]
        words += ["--rule-action", "allow", "--protocol", denial.traffic.number, cidr_option, cidr]
        words += _acl_port_options(denial.traffic)
        steps.append(aws(f"Allow {_traffic_in_words(denial, cidr)} in {stop.at}:", stop.place, *words))
    return steps


def _traffic_in_words(denial: Denial, cidr: str) -> str:
    return f"{denial.traffic} {'to' if denial.outbound else 'from'} {cidr}"


def _free_rule_numbers(acl: NetworkAcl | None, denial: Denial) -> list[int]:
    """Returns the unused numbers below that of the rule that denies the traffic, highest first."""
    rules = acl.rules if acl else ()
    used = {rule.number for rule in rules if rule.outbound == denial.outbound}
    if denial.before < CATCH_ALL:
        highest = denial.before - 1
    else:  # Rules are usually numbered in steps of 100.
        last_rule = max(used - {CATCH_ALL, CATCH_ALL + 1}, default=0)
        highest = min(last_rule + 100, CATCH_ALL - 1)
    return [number for number in range(highest, 0, -1) if number not in used]


def _acl_port_options(traffic: Traffic) -> list[str]:
    if traffic.has_ports:
        first, last = traffic.ports
        return ["--port-range", f"From={first},To={last}"]
    if traffic.protocol.startswith("icmp"):
        return ["--icmp-type-code", f"Type={_icmp_type(traffic)},Code=-1"]
    return []


def _icmp_type(traffic: Traffic) -> int:
    """Returns the type as EC2 takes it, where -1 means every type."""
    return -1 if traffic.ports == EVERY_PORT else traffic.ports[0]


def _allow_in_group(stop: Stop, denial: Denial, cidr: str) -> Step:
    traffic = denial.traffic
    first, last = traffic.ports
    if not traffic.has_ports:  # For ICMP, these two are its type and its code.
        first, last = _icmp_type(traffic), -1
    ranges = f"Ipv6Ranges=[{{CidrIpv6={cidr}}}]" if denial.peer.is_v6 else f"IpRanges=[{{CidrIp={cidr}}}]"
    return aws(
        f"Allow {_traffic_in_words(denial, cidr)} in {stop.at}. That holds for every interface in the group:",
        stop.place,
        f"authorize-security-group-{'egress' if denial.outbound else 'ingress'}",
        "--group-id",
        stop.at,
        "--ip-permissions",
        f"IpProtocol={traffic.protocol},FromPort={first},ToPort={last},{ranges}",
    )
