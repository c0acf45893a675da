"""Choosing the findings to mute, unmute or resolve, and asking before acting on many."""

import sys
from collections.abc import Sequence

from vpcmend.engine.store.finding_record import FindingRecord
from vpcmend.model.errors import VpcmendError
from vpcmend.model.finding import Status, worst_first
from vpcmend.model.journal import Verb
from vpcmend.model.text import counted
from vpcmend_cli.output.console import confirm
from vpcmend_cli.output.filters import Filters
from vpcmend_cli.output.terminal import brief_list
from vpcmend_cli.output.validation import validate_filters
from vpcmend_cli.sources.deployment.client import DeploymentClient
from vpcmend_cli.sources.deployment.names import findings_for


def choose_findings(
    client: DeploymentClient, verb: Verb, ids: Sequence[str], filters: Filters, yes: bool
) -> list[FindingRecord]:
    """The findings that the ids or the filters name, worst first. It asks first, unless given one finding's id."""
    if bool(ids) == filters.any_given:
        raise VpcmendError("give either the ids of findings, or filters such as --check and --account")
    records = _by_id(client, verb, ids) if ids else _by_filters(client, verb, filters)
    records.sort(key=lambda record: worst_first(record.reported))
    is_one_by_its_id = len(ids) == 1 and records[0].id == ids[0]
    if not is_one_by_its_id and not yes:
        print(brief_list([record.finding for record in records]), end="", file=sys.stderr)
        confirm(f"{verb.capitalize()} {counted(len(records), 'finding')}?")
    return records


def _by_id(client: DeploymentClient, verb: Verb, ids: Sequence[str]) -> list[FindingRecord]:
    stored = client.findings()
    chosen: dict[str, FindingRecord] = {}
    for wanted in ids:
        records = findings_for(client, wanted, stored)
        usable = [record for record in records if not _obstacle(verb, record)]
        if not usable:
            raise VpcmendError(_obstacle(verb, records[0]))
        chosen |= {record.id: record for record in usable}
    return list(chosen.values())


def _by_filters(client: DeploymentClient, verb: Verb, filters: Filters) -> list[FindingRecord]:
    validate_filters(filters)
    records = [
        record for record in client.findings() if filters.matches(record.reported) and not _obstacle(verb, record)
    ]
    if not records:
        raise VpcmendError(f"those filters match no finding that there is to {verb}")
    return records


def _obstacle(verb: Verb, record: FindingRecord) -> str:
    """Why the finding can't be acted on in that way. Empty if it can."""
    status = record.reported.status
    if status not in (Status.OPEN, Status.MUTED):
        return f"{record.id} is {status}, not {'muted or open' if verb is Verb.UNMUTE else 'open or muted'}"
    # An open finding has a status reason if it has outgrown its mute, and that mute can still be ended.
    if verb is Verb.UNMUTE and status is Status.OPEN and not record.status_reason:
        return f"{record.id} is open, not muted"
    return ""
