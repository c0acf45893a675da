"""`vpcmend findings`, `show`, `report` and `history`: reading a deployment."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from vpcmend.model.errors import VpcmendError
from vpcmend.model.text import counted
from vpcmend_cli.commands import options
from vpcmend_cli.commands.connecting import connect
from vpcmend_cli.commands.option_groups import with_option_groups
from vpcmend_cli.commands.options import DeploymentOptions, FilterOptions, OutputOptions
from vpcmend_cli.output import printing
from vpcmend_cli.output.console import say
from vpcmend_cli.output.formats import Format, View
from vpcmend_cli.output.selection import present, select
from vpcmend_cli.output.validation import validate_filters
from vpcmend_cli.sources.deployment.blind_spots import coverage_of
from vpcmend_cli.sources.deployment.history import moments_of
from vpcmend_cli.sources.deployment.names import findings_for, id_for, stored_names
from vpcmend_cli.sources.deployment.networks import deployment_network

FixesInForce = Annotated[bool, Option("--fixes-in-force", help="Only fixes that nobody has undone.")]
ReportFile = Annotated[Path, Option("--output", "-o", metavar="FILE", help="Where to write it.")]
MapRole = Annotated[str, Option("--role", metavar="NAME", help="A role to map accounts that have no inventory yet.")]
AnyId = Annotated[str, Argument(metavar="ID", help="A resource's id or Name, or a finding's or an account's id.")]


@with_option_groups
def findings(
    *, output: OutputOptions, filters: FilterOptions, in_force: FixesInForce = False, deployment: DeploymentOptions
) -> None:
    validate_filters(filters)
    view = output.view(deployed=True)
    client = connect(deployment)
    coverage = coverage_of(client)
    coverage.gaps += filters.outside(client.scope().places)
    if in_force:
        coverage.filters.append("--fixes-in-force")
        printing.show(filters.choose(client.fixes_in_force(), coverage), output.format, coverage, view=view)
    else:
        read_map = partial(deployment_network, client, "", coverage)
        present([client.store], filters, coverage, output.format, view, read_map, client.ctx.identity)


@with_option_groups
def show(
    *,
    ids: Annotated[list[str], Argument(metavar="FINDING_ID...", help="Or a resource's id or Name.")],
    format: options.FindingsFormat = Format.TABLE,
    deployment: DeploymentOptions,
) -> None:
    client = connect(deployment)
    stored = client.findings()
    chosen = {record.id: record.finding for wanted in ids for record in findings_for(client, wanted, stored)}
    printing.show(chosen.values(), format, coverage_of(client), view=View(full=True))


@with_option_groups
def report(
    *,
    output: ReportFile = Path("vpcmend-report.html"),
    filters: FilterOptions,
    role: MapRole = "",
    deployment: DeploymentOptions,
) -> None:
    validate_filters(filters)
    client = connect(deployment, role)
    coverage = coverage_of(client)
    coverage.gaps += filters.outside(client.scope().places)
    selection = select([client.store], filters, coverage, with_timelines=True, identity=client.ctx.identity)
    network = deployment_network(client, role, coverage)
    page = printing.html_page(selection.findings, coverage, network, selection.timelines)
    coverage.log()
    output.write_text(page, encoding="utf-8")
    say(f"Wrote {output}, with {counted(len(selection.findings), 'finding')}.")


@with_option_groups
def history(*, wanted: AnyId, deployment: DeploymentOptions) -> None:
    client = connect(deployment)
    moments, places = moments_of(client, id_for(client, wanted))
    if not moments:
        raise VpcmendError(f"the deployment knows nothing of {wanted}")
    printing.show_timeline(moments, stored_names(client, places))
