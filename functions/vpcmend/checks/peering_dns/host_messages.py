"""How a finding names the exposed hosts, and says what would stop their traffic over the peering."""

from dataclasses import replace
from typing import Any

from vpcmend.advice.routing import KEEP_IT
from vpcmend.checks.peering_dns.exposure import ExposedHost
from vpcmend.checks.peering_dns.hosts import Hosts
from vpcmend.model.advice import Step
from vpcmend.model.text import and_more, listed_briefly, quoted

MAX_NAMED = 10
MAX_OBSTACLES = 6  # of one host
MAX_STEPS = 20
ONLY_THE_PEERS_TRAFFIC = "Add each rule below only if the peer sends that traffic."


def name(host: ExposedHost) -> str:
    interface = host.interface
    tag = f" {quoted(interface.tags['Name'])}" if "Name" in interface.tags else ""
    return f"{interface.instance or interface.id}{tag} at {host.public_address}"


def lines(hosts: Hosts) -> list[str]:
    named = _hosts_to_name(hosts)
    written = [_line(hosts, host) for host in named]
    if unnamed := len(hosts.exposed) - len(named):
        written.append(f"{and_more(unnamed).capitalize()}.")
    return written


def evidence(hosts: Hosts) -> dict[str, Any]:
    return {
        "exposed_count": len(hosts.exposed),
        "exposed_hosts": [
            {
                "interface": host.interface.id,
                "instance": host.interface.instance or None,
                "public_address": host.public_address,
                "private_address": host.address,
                "blocked_by": [obstacle.why for obstacle in hosts.obstacles(host)[:MAX_OBSTACLES]],
            }
            for host in _hosts_to_name(hosts)
        ],
    }


def steps_to_unblock(hosts: Hosts) -> list[Step]:
    if not hosts.first_blocked:
        return []
    obstacles = [obstacle for host in _hosts_to_name(hosts) for obstacle in hosts.obstacles(host)]
    steps = list(dict.fromkeys(step for obstacle in obstacles for step in obstacle.steps))
    if not steps:
        return [Step(f"{obstacles[0].why} Wait until that has passed, or clear it.")]
    steps = steps[:MAX_STEPS]
    for index, step in enumerate(steps):
        if "--group-id" in step.command or "--network-acl-id" in step.command:
            steps[index] = replace(step, text=f"{ONLY_THE_PEERS_TRAFFIC} {step.text}")
            break
    return [*steps, KEEP_IT]


def _hosts_to_name(hosts: Hosts) -> list[ExposedHost]:
    """The first few, beginning with one that is blocked if there is one."""
    return sorted(hosts.exposed, key=lambda host: host is not hosts.first_blocked)[:MAX_NAMED]


def _line(hosts: Hosts, host: ExposedHost) -> str:
    admitted = (f"{connection.traffic} from {connection.admitted_from}" for connection in host.connections)
    admits = f"{name(host)} admits {listed_briefly(admitted)}."
    if obstacles := hosts.obstacles(host):
        missing = " ".join(obstacle.why for obstacle in obstacles[:MAX_OBSTACLES])
        return f"{admits} Over the peering, to {host.address}, that would be blocked. {missing}"
    if any(connection.source.location is None for connection in host.connections):
        return f"{admits} This side would let that pass over the peering, to {host.address}. The peer can't be read."
    return f"{admits} Nothing in AWS is seen to block that over the peering, to {host.address}."
