"""Undoing a fix, and pausing or resuming all fixes."""

from collections.abc import Mapping, Sequence

from vpcmend.engine.reconcile.remediate.guards import EVERY_ACCOUNT
from vpcmend.engine.store.finding_record import FindingRecord
from vpcmend.model.errors import VpcmendError
from vpcmend.model.finding import Status
from vpcmend.model.fix import Stage
from vpcmend.model.journal import Verb
from vpcmend.model.text import listed, quoted
from vpcmend_cli.output.console import say
from vpcmend_cli.output.settings import setting_name, setting_value
from vpcmend_cli.sources.deployment.client import DeploymentClient
from vpcmend_cli.sources.deployment.names import findings_for, resources_for


def undo(client: DeploymentClient, ids: Sequence[str], reason: str) -> None:
    """Undo each fix that the ids name. If one fails, the others go on, and the command fails at the end."""
    stored = client.findings()
    records = {record.id: record for wanted in ids for record in _fixes_for(client, wanted, stored)}
    failures = []
    for record in records.values():
        try:
            _undo_one(client, record, reason)
        except VpcmendError as error:
            failures.append(f"{record.id}: {error}" if len(records) > 1 else str(error))
    if failures:
        raise VpcmendError("; ".join(failures))


def _fixes_for(client: DeploymentClient, wanted: str, stored: Sequence[FindingRecord]) -> list[FindingRecord]:
    """The fixed finding with that id, or the fixes in force on the resource with that id or Name."""
    records = findings_for(client, wanted, stored)
    if records[0].id == wanted:
        if records[0].reported.status is not Status.FIXED:
            raise VpcmendError(f"{wanted} is {records[0].reported.status}, not fixed")
        return records
    # An undo is for good, so a finding that only mentions the resource is left alone.
    meant = resources_for(client, wanted, stored)
    on_it = [record for record in records if record.reported.resource in meant]
    fixed = [record for record in on_it if record.fix and record.fix.in_force]
    resources = sorted({record.reported.resource for record in fixed})
    if not fixed:
        raise VpcmendError(f"no fix is in force on {quoted(wanted)}: `vpcmend findings --fixes-in-force` lists them")
    if len(resources) > 1:
        raise VpcmendError(f"several resources have the Name {quoted(wanted)}, so give an id: {listed(resources)}")
    return fixed


def _undo_one(client: DeploymentClient, record: FindingRecord, reason: str) -> None:
    fix = client.act(record, Verb.UNDO, reason).fix
    if not fix or not fix.undo:
        raise VpcmendError("nothing was undone: the finding's check is off, or its account has left the scope")
    if fix.undo.stage is not Stage.CONFIRMED:
        why = fix.undo.last.note or "AWS has not confirmed it yet; see `vpcmend history`"
        raise VpcmendError(f"the fix was not undone: {why}")
    for setting, value in fix.undo.edit.new.items():
        print(f"On {fix.undo.edit.resource}, {setting_name(setting)} is {setting_value(setting, value)} again.")


def pause(client: DeploymentClient, account: str | None, reason: str) -> None:
    _print_pauses(client.set_pause(Verb.PAUSE, account, reason).by_account)


def resume(client: DeploymentClient, account: str | None, reason: str) -> None:
    paused_by = client.set_pause(Verb.RESUME, account, reason).by_account
    if account and EVERY_ACCOUNT in paused_by:
        who = paused_by[EVERY_ACCOUNT]
        raise VpcmendError(f"{account} stays paused, as all accounts are, by {who}: run `vpcmend resume`")
    _print_pauses(paused_by)
    say("The fixes that waited go ahead within two minutes.")


def _print_pauses(paused_by: Mapping[str, str]) -> None:
    for account, who in paused_by.items():
        where = "everywhere" if account == EVERY_ACCOUNT else f"in {account}"
        print(f"Fixes are paused {where}, by {who}.")
    if not paused_by:
        print("Fixes are not paused anywhere.")
