"""`vpcmend changes`: reading the recent calls, and saying what the list rests on."""

from datetime import timedelta
from math import ceil

from vpcmend.blueprint.watch import RETENTION
from vpcmend.config import parse_config
from vpcmend.engine.identity import DeploymentIdentity
from vpcmend.engine.store.repository import Store
from vpcmend.model.change import Change
from vpcmend.model.errors import VpcmendError
from vpcmend.model.muting import is_actor
from vpcmend.model.names import Names, is_an_id
from vpcmend.model.resources import Vpc
from vpcmend.model.subject import Place, prefix_of
from vpcmend.model.text import command, counted, listed, listed_briefly, quoted, stamp, worded_duration
from vpcmend_cli.output.coverage import Coverage, extent
from vpcmend_cli.output.history import VPCMEND
from vpcmend_cli.paths.changes import NetworkChange, explain_calls
from vpcmend_cli.paths.reading import NetworkReader, live_reader
from vpcmend_cli.paths.records import TrailStores, choose_places, history_of
from vpcmend_cli.sources import account
from vpcmend_cli.sources.account.caller import Caller
from vpcmend_cli.sources.account.scan import HISTORY_LAG
from vpcmend_cli.sources.account.scope import ChosenScope, ScopeRequest
from vpcmend_cli.sources.account.unread import Unread
from vpcmend_cli.sources.deployment import blind_spots
from vpcmend_cli.sources.deployment.client import DeploymentClient
from vpcmend_cli.sources.deployment.names import id_for, stored_names
from vpcmend_cli.sources.stored_calls import calls_in

LEAST_HISTORY_DAYS = 30  # Only an earlier call can say what a route was before it was changed.


def recent_changes(
    request: ScopeRequest, deployment_name: str, length: timedelta, vpc: str, actor: str
) -> tuple[list[NetworkChange], Coverage, Names]:
    """The changes of the last `length`, oldest first, what they rest on, and the Names of what was read for them.

    `vpc` and `actor` filter them, unless they are empty.
    """
    caller, scope, client = choose_places(request, deployment_name)
    reader = live_reader(caller, scope, request.role)
    vpc = _vpc_id(vpc, reader, client) if vpc else ""
    now = client.clock.now() if client else account.clock.now()
    if client and all(map(client.scope().watches, scope.places)):
        stores = dict.fromkeys(scope.places, client.store)
        origin = f"the deployment {client.deployment.name}"
        deployment_coverage = blind_spots.coverage_of(client)
    else:
        stores = _read_history(caller, scope, length, request.role, reader.unread)
        origin = f"CloudTrail's history, {HISTORY_LAG}, since no deployment watches all of that"
        deployment_coverage = Coverage()

    identity = client.ctx.identity if client else DeploymentIdentity.anywhere(parse_config({}))
    calls = calls_in(stores, now - length)
    if actor:
        calls = [call for call in calls if _is_by(call, actor, identity)]
    history = history_of(reader.net, stores.get, now - RETENTION)
    changes = list(explain_calls(calls, stores, reader, history, identity))
    if vpc:
        changes = [change for change in changes if change.concerns(vpc)]

    coverage = reader.unread.coverage(scope)
    coverage.source = f"Read the {worded_duration(length)} up to {stamp(now)} in {extent(stores)}, from {origin}."
    coverage.filters += [command(flag, value) for flag, value in (("--vpc", vpc), ("--actor", actor)) if value]
    coverage.filters += deployment_coverage.filters
    coverage.gaps += deployment_coverage.gaps
    if unjudged := [change.call.call for change in changes if not change.is_judged]:
        coverage.gaps.append(
            f"what {counted(len(unjudged), 'call')} broke, since no record shows what was there before: "
            f"{listed_briefly(dict.fromkeys(unjudged))}"
        )
    if length > RETENTION:
        coverage.gaps.append(
            f"the calls before {stamp(now - RETENTION)}: records are kept for {worded_duration(RETENTION)}"
        )
    if not request.role and any(place.account != caller.place.account for place in stores):
        coverage.gaps.append("in other accounts, the broken paths that have no finding: --role NAME works them out")
    names = stored_names(client, {change.call.place for change in changes}) if client else {}
    return changes, coverage, names | reader.names()


def _is_by(call: Change, actor: str, identity: DeploymentIdentity) -> bool:
    if actor == VPCMEND and identity.made(call):
        return True
    return actor == call.actor.session_name or is_actor(call.actor.principal, [actor])


def _vpc_id(wanted: str, reader: NetworkReader, client: DeploymentClient | None) -> str:
    """Returns the id of the VPC with that id or Name. A deployment also knows the accounts that can't be read."""
    found = id_for(client, wanted) if client else wanted
    if prefix_of(found) == "vpc" and is_an_id(found):
        return found
    reader.list_everywhere(Vpc)
    vpcs = (vpc for place in reader.places for vpc in reader.net.find(Vpc, place) or ())
    ids = sorted({vpc.id for vpc in vpcs if wanted in (vpc.id, vpc.tags.get("Name"))})
    if len(ids) > 1:
        raise VpcmendError(f"several VPCs have the Name {quoted(wanted)}, so give one of their ids: {listed(ids)}")
    if not ids:
        raise VpcmendError(f"{quoted(wanted)} is not a VPC's id, nor the Name of one that could be read")
    return ids[0]


def _read_history(
    caller: Caller, scope: ChosenScope, length: timedelta, role: str, unread: Unread
) -> dict[Place, Store]:
    days = max(LEAST_HISTORY_DAYS, ceil(length / timedelta(days=1)))
    stores = TrailStores(caller, scope, days, role, unread).read(scope.places)
    if not stores:
        unread.coverage(scope).log()
        raise VpcmendError("nothing could be read: `vpcmend scan --print-policy` shows what this needs")
    return stores
