"""`backfill --fix`: showing the fixes that are held back for their age, and asking the deployment to make them."""

from collections import Counter
from collections.abc import Iterator

import typer

from vpcmend.engine.reconcile.remediate.guards import paused_by
from vpcmend.engine.store.finding_record import FindingRecord
from vpcmend.model.change import short_principal
from vpcmend.model.errors import VpcmendError
from vpcmend.model.finding import Status, worst_first
from vpcmend.model.fix import Edit
from vpcmend.model.journal import Verb
from vpcmend.model.settings import Setting
from vpcmend.model.text import counted, plain
from vpcmend_cli.backfill.run import BackfillScope
from vpcmend_cli.output.console import say
from vpcmend_cli.output.settings import setting_name, setting_value
from vpcmend_cli.sources.deployment.client import DeploymentClient


def preview_fixes(client: DeploymentClient, scope: BackfillScope) -> None:
    """Print what would be written, and why anything else is held."""
    written: list[Edit] = []
    held = 0
    for record in sorted(_standing_findings(client, scope), key=lambda record: worst_first(record.reported)):
        edit = record.held.edit if record.held else record.proposed
        if not edit:
            continue
        if why := _why_held(client, record, edit):
            held += 1
            for change in _changes(edit):
                print(plain(f"Held: {change} ({why})"))
        else:
            written.append(edit)
            for change in _changes(edit):
                print(plain(f"Would write: {change}{_exposure(record)}"))

    limits = client.ctx.config.fixes
    most_in_one_account = max(Counter(edit.place.account for edit in written).values(), default=0)
    if len(written) > limits.per_hour or most_in_one_account > limits.per_account_per_hour:
        print(
            f"Some would wait: the limits are {limits.per_hour} an hour, {limits.per_account_per_hour} in one account."
        )
    if any(Setting.DNS.among(edit.new) for edit in written):
        print("AWS refuses a DNS option if either VPC has DNS hostnames or support off. That is not checked here.")
    print(f"Fixes that would be made: {len(written):,}. Held: {held:,}. None was asked for.")


def make_fixes(client: DeploymentClient, scope: BackfillScope, yes: bool) -> None:
    """Show the fixes that can be made, ask unless `yes`, and have the deployment make them."""
    plan: list[tuple[FindingRecord, Edit]] = []
    held = 0
    for record in _standing_findings(client, scope):
        if record.proposed and record.reported.status is Status.OPEN:
            plan.append((record, record.proposed))
        elif record.held or record.proposed:
            held += 1
    if held:
        say(f"Held back: {held:,}. --dry-run says why.")
    if not plan:
        print("There is nothing to fix.")
        return

    for record, edit in plan:
        delay = f" It is held while {record.held.why}." if record.held else ""
        for change in _changes(edit):
            print(plain(f"{change}{_exposure(record)}{delay}"))
    if not yes and not _ask(f"Make {len(plan)} {'fix' if len(plan) == 1 else 'fixes'}?"):
        print("Nothing was changed.")
        return

    # By finding, and not by a run with `fix`, so that exactly what was shown is what is made.
    requested = [(record, client.request(record, Verb.FIX)) for record, _ in plan]
    for record, action in requested:
        updated = client.wait(record, action)
        outcome = f"waiting: {updated.waiting}" if updated.waiting else updated.reported.status
        print(f"{updated.id} {updated.reported.resource}: {outcome}")


def _standing_findings(client: DeploymentClient, scope: BackfillScope) -> list[FindingRecord]:
    return [
        record
        for record in client.findings()
        if record.reported.status in (Status.OPEN, Status.MUTED) and scope.includes(record.reported)
    ]


def _why_held(client: DeploymentClient, record: FindingRecord, edit: Edit) -> str:
    """Every reason for which the edit would not be made. Empty if there is none."""
    reasons = []
    if record.held:
        reasons.append(record.held.why)
    if record.reported.status is Status.MUTED:
        reasons.append(record.status_reason)
    if who := paused_by(client.ctx, edit.place.account):
        reasons.append(f"fixes were paused by {short_principal(who)}")
    else:
        reasons.append(record.waiting)
    return "; ".join(reason for reason in reasons if reason)


def _changes(edit: Edit) -> Iterator[str]:
    for setting, value in edit.new.items():
        old = setting_value(setting, edit.old[setting])
        new = setting_value(setting, value)
        yield f"{edit.place} {edit.resource}: {setting_name(setting)}, {old} -> {new}"


def _exposure(record: FindingRecord) -> str:
    """A warning about the hosts whose connections the fix would move. Empty if there are none."""
    count = record.reported.evidence.get("exposed_count")
    if not count:
        return ""
    return f". This moves the peer's connections to {counted(count, 'exposed host')}: see `vpcmend show {record.id}`."


def _ask(question: str) -> bool:
    try:
        return typer.confirm(question, err=True)
    except typer.Abort:
        raise VpcmendError("no answer, so nothing was changed: --yes fixes without asking") from None
