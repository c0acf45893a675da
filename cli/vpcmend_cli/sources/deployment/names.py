"""Finding the resources and the findings that an id or a Name tag stands for, from what a deployment has stored."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from vpcmend.engine.context import log
from vpcmend.engine.store import networks
from vpcmend.engine.store.finding_record import FindingRecord
from vpcmend.model.errors import VpcmendError
from vpcmend.model.finding import Finding
from vpcmend.model.names import ids_in, is_an_id
from vpcmend.model.settings import NAME_TAG
from vpcmend.model.subject import ACCOUNT_ID, Place, prefix_of
from vpcmend.model.text import listed_briefly, quoted
from vpcmend_cli.sources.deployment.client import DeploymentClient
from vpcmend_cli.sources.threads import THREADS


def id_for(client: DeploymentClient, wanted: str) -> str:
    """Returns the id of the one resource that has this Name. Any other text, such as an id, is returned as it is."""
    if is_an_id(wanted) or ACCOUNT_ID.fullmatch(wanted):
        return wanted
    found = _resources_named(client, wanted)
    # An attachment is often named for its VPC, and the VPC is then the one that is meant.
    if any(prefix_of(resource) == "vpc" for resource in found):
        found = {resource: place for resource, place in found.items() if prefix_of(resource) == "vpc"}
    if len(found) > 1:
        choices = listed_briefly((f"{resource} in {place}" for resource, place in sorted(found.items())), 10)
        raise VpcmendError(f"several resources have the Name {quoted(wanted)}, so give one of their ids: {choices}")
    return next(iter(found), wanted)


def findings_for(client: DeploymentClient, wanted: str, records: Sequence[FindingRecord]) -> list[FindingRecord]:
    """Returns the finding with that id, or else those that mention the resource with that id or Name."""
    chosen = [record for record in records if record.id == wanted]
    if not chosen:
        resources = resources_for(client, wanted, records)
        chosen = [record for record in records if resources & _mentioned_by(record.reported)]
    if not chosen:
        raise VpcmendError(
            f"there is no finding {wanted}, and none about a resource with that id or Name: "
            "`vpcmend findings` lists them"
        )
    return [client.reload(record) for record in chosen]


def resources_for(client: DeploymentClient, wanted: str, records: Sequence[FindingRecord]) -> set[str]:
    """Returns that text, which may be an id, and the ids of the resources that have it as their Name.

    A tag shows only in the account that set it, so not every finding about a resource has its Name.
    """
    if not wanted:
        return set()
    named: set[str] = set()
    for record in records:
        finding = record.reported
        named.update(resource for resource, name in finding.names.items() if name == wanted)
        if finding.name == wanted:
            named.add(finding.resource)
    if not named and not is_an_id(wanted):
        named.update(_resources_named(client, wanted))
    return {wanted, *named}


def stored_names(client: DeploymentClient, places: Iterable[Place]) -> dict[str, str]:
    """Returns the Name tags in the latest inventories of some places, by resource id."""

    def names_in(place: Place) -> dict[str, str]:
        try:
            return networks.names_in(client.store, place)
        except VpcmendError as error:  # A comparison has just replaced it.
            log.warning("%s: its resources are shown without Names: %s", place, error)
            return {}

    names: dict[str, str] = {}
    with ThreadPoolExecutor(THREADS) as pool:
        for in_one_place in pool.map(names_in, sorted(places)):
            names |= in_one_place
    return names


def _mentioned_by(finding: Finding) -> set[str]:
    return {finding.resource, *finding.names, *ids_in(finding.title), *ids_in(finding.detail)}


def _resources_named(client: DeploymentClient, name: str) -> dict[str, Place]:
    """Returns the resources with that Name, and their places. Deleted ones count only if no other has it."""
    present: dict[str, Place] = {}
    deleted: dict[str, Place] = {}
    places = list(client.scope().places)
    with ThreadPoolExecutor(THREADS) as pool:
        inventories = pool.map(lambda place: networks.names_in(client.store, place), places)
        for place, names, statuses in zip(places, inventories, pool.map(client.store.statuses, places), strict=True):
            present |= {resource: place for resource in names if names[resource] == name}
            for subject, status in statuses.items():
                if NAME_TAG in status.states and status.states[NAME_TAG].value == name:
                    (deleted if status.gone else present)[subject.key] = place
    if present or deleted:
        return present or deleted
    # A transit gateway's Name is stored only in the findings that mention it.
    return {
        resource: record.subject.place
        for record in client.findings()
        for resource, its_name in record.reported.names.items()
        if its_name == name
    }
