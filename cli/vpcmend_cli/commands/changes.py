"""`vpcmend changes`."""

from typing import Annotated

import typer
from typer import Option

from vpcmend.config import checked_duration
from vpcmend_cli.commands import options
from vpcmend_cli.output.formats import TableOrJson
from vpcmend_cli.output.printing import write, write_json
from vpcmend_cli.paths import output
from vpcmend_cli.paths.recent import recent_changes
from vpcmend_cli.sources.account.scope import ScopeRequest


def changes(
    since: Annotated[str, Option(metavar="LENGTH", help="How far back, such as 30m, 12h or 7d.")] = "24h",
    vpc: Annotated[
        str, Option(metavar="ID", help="Only changes to the VPC with this id or Name, or that cut it off.")
    ] = "",
    actor: Annotated[str, Option(metavar="NAME", help="Only this role, user or session.")] = "",
    region: options.Regions = None,
    all_regions: options.AllRegions = False,
    members: options.Accounts = None,
    organization: options.Organization = False,
    role: options.Role = "",
    format: options.ResultFormat = TableOrJson.TABLE,
    profile: options.Profile = None,
    name: options.Name = options.DEFAULT_NAME,
) -> None:
    length = checked_duration(since, "--since")
    request = ScopeRequest(profile, region or [], all_regions, members or [], organization, role)
    found, coverage, names = recent_changes(request, name, length, vpc, actor)

    coverage.log(heads_a_table=format is TableOrJson.TABLE)
    if format is TableOrJson.JSON:
        write_json([change.to_json() for change in found])
    else:
        write(output.changes(found, coverage, names))
    raise typer.Exit(coverage.exit_status())
