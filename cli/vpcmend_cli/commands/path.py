"""`vpcmend path`."""

from enum import StrEnum
from typing import Annotated

import typer
from typer import Argument, Option

from vpcmend.model.errors import VpcmendError
from vpcmend.network.hops import Problem
from vpcmend.network.path import Reachability
from vpcmend_cli.commands import options
from vpcmend_cli.output.console import say
from vpcmend_cli.output.formats import TableOrJson
from vpcmend_cli.output.printing import write, write_json
from vpcmend_cli.paths import output
from vpcmend_cli.paths.tracing import PathTracer
from vpcmend_cli.sources.account.scope import ScopeRequest
from vpcmend_cli.sources.snapshot.scan import open_snapshot


class Protocol(StrEnum):
    TCP = "tcp"
    UDP = "udp"
    ICMP = "icmp"


END = "An address, a range, a Name, `internet`, or the id of a VPC, subnet, instance, interface or VPN."
HistoryDays = Annotated[
    int, Option(min=0, max=90, metavar="N", help="Look for the cause in this much CloudTrail history.")
]


def path(
    source: Annotated[str, Argument(metavar="SOURCE", help=END)],
    destination: Annotated[str, Argument(metavar="DESTINATION", help="The same.")],
    protocol: Annotated[Protocol | None, Option(help="Also judge network ACLs and security groups.")] = None,
    port: Annotated[int | None, Option(min=0, max=65535, metavar="N", help="For tcp and udp.")] = None,
    region: options.Regions = None,
    all_regions: options.AllRegions = False,
    history_days: HistoryDays = 0,
    members: options.Accounts = None,
    organization: options.Organization = False,
    role: options.Role = "",
    snapshot: options.SnapshotFolder = None,
    format: options.ResultFormat = TableOrJson.TABLE,
    profile: options.Profile = None,
    name: options.Name = options.DEFAULT_NAME,
) -> None:
    needs_port = protocol in (Protocol.TCP, Protocol.UDP)
    if needs_port != (port is not None):
        raise VpcmendError("--port goes with --protocol tcp or udp, and they need one")
    request = ScopeRequest(profile, region or [], all_regions, members or [], organization, role)
    if snapshot:
        tracer = PathTracer.of_snapshot(open_snapshot(snapshot, request, history_days))
    else:
        tracer = PathTracer.of_accounts(request, name, history_days)
    answer, coverage = tracer.trace(source, destination, protocol or "", port)

    coverage.log(heads_a_table=format is TableOrJson.TABLE)
    if format is TableOrJson.JSON:
        write_json(answer.to_json())
    else:
        write(output.path(answer, coverage, tracer.reader.names()))
    if not snapshot and not history_days and not tracer.client:
        if answer.verdict is Reachability.BLOCKED:
            say("To see who broke it, add --history-days 30.")
        elif answer.unrouted or answer.needs_history:
            say("To see whether the subnets with no route have lost one, add --history-days 30.")
    elif answer.problem is Problem.SECURITY_GROUP and not (snapshot or history_days or answer.culprits):
        say("To see who changed those security groups, add --history-days 30.")
    if answer.problem is Problem.UNREADABLE and not snapshot and not role:
        say("If the path leads to another account, --role NAME reads that too.")
    raise typer.Exit(coverage.exit_status(answer.verdict is not Reachability.REACHABLE))
