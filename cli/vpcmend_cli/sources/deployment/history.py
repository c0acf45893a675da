"""All that a deployment knows of one resource, finding or account."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from vpcmend.blueprint.watch import RETENTION
from vpcmend.engine.store.finding_record import FindingRecord
from vpcmend.model.change import Change
from vpcmend.model.finding import Finding
from vpcmend.model.subject import Kind, Place, Subject, prefix_of
from vpcmend_cli.output.history import moment_of_call, moments_of_finding, story
from vpcmend_cli.output.timeline import Moment
from vpcmend_cli.sources.deployment.client import DeploymentClient
from vpcmend_cli.sources.stored_calls import Memberships, calls_in
from vpcmend_cli.sources.threads import THREADS

# For example, an association is filed under its attachment alone, and a subnet has no journal.
NAMED_BY_CALLS_FILED_ELSEWHERE = ("vpc", "tgw", "tgw-rtb", "tgw-attach", "rtb", "subnet", "pl", "acl", "sg")


def moments_of(client: DeploymentClient, wanted: str) -> tuple[list[Moment], set[Place]]:
    """Everything that happened to the resource, finding or account with that id, and the places where it did.

    A VPC's or a transit gateway's story includes those of its tables, attachments, peerings and endpoints.
    """
    has_parts = prefix_of(wanted) in ("vpc", "tgw")
    records = client.findings()
    subjects = _subjects_of(client, wanted, records)
    if has_parts:
        subjects |= _parts_of(client, wanted)
    moments: list[Moment] = []
    places: set[Place] = set()
    if prefix_of(wanted) in NAMED_BY_CALLS_FILED_ELSEWHERE:
        for call in _calls_about(client, wanted):
            moments.append(moment_of_call(call, client.ctx.identity))
            places.add(call.place)
    # A finding about a subnet, a prefix list or a rule is kept with its account, whose other findings don't belong.
    for record in records:
        if record.subject not in subjects and _is_about(record.reported, wanted):
            moments += moments_of_finding(record)
    ordered = sorted(subjects)
    with ThreadPoolExecutor(THREADS) as pool:
        for subject, contents in zip(ordered, pool.map(client.store.load_with_archive, ordered), strict=True):
            moments += story(contents, client.ctx.identity, name=subject.key if has_parts else "")
            if contents.entries:
                places.add(subject.place)
    return list(dict.fromkeys(moments)), places


def _is_about(finding: Finding, wanted: str) -> bool:
    return wanted in (finding.resource, finding.evidence.get("vpc"), finding.evidence.get("gateway"))


def _subjects_of(client: DeploymentClient, wanted: str, records: Iterable[FindingRecord]) -> set[Subject]:
    """The subjects under which the id can be filed, in every watched place."""
    subjects = set()
    for record in records:
        if wanted == record.id or (wanted == record.reported.resource and record.subject.kind is not Kind.ACCOUNT):
            subjects.add(record.subject)
    for place in client.scope().places:
        if wanted == place.account:
            subjects.add(place.account_subject)
        elif subject := place.subject(wanted):
            subjects.add(subject)
    return subjects


def _parts_of(client: DeploymentClient, wanted: str) -> set[Subject]:
    parts: set[Subject] = set()
    with ThreadPoolExecutor(THREADS) as pool:
        for statuses in pool.map(client.store.statuses, client.scope().places):
            parts.update(subject for subject, status in statuses.items() if wanted in status.within)
    return parts


def _calls_about(client: DeploymentClient, wanted: str) -> Iterator[Change]:
    stores = dict.fromkeys(client.scope().places, client.store)
    memberships = Memberships(stores)
    for call in calls_in(stores, client.clock.now() - RETENTION):
        if wanted in memberships.of(call):
            yield call
