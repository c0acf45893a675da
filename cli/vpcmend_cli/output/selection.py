"""Choosing among the findings in stores, and printing them."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from vpcmend.engine.identity import DeploymentIdentity
from vpcmend.engine.store.repository import Store
from vpcmend.model.finding import Finding
from vpcmend_cli.output.coverage import Coverage
from vpcmend_cli.output.filters import Filters
from vpcmend_cli.output.formats import Format, View
from vpcmend_cli.output.history import timelines
from vpcmend_cli.output.printing import show
from vpcmend_cli.output.report.source import MapSource
from vpcmend_cli.output.timeline import Moment


class Selection(NamedTuple):
    findings: list[Finding]
    timelines: dict[str, list[Moment]]  # by finding id
    causes: dict[str, str]  # by finding id


def select(
    stores: Iterable[Store],
    filters: Filters,
    coverage: Coverage,
    with_timelines: bool,
    identity: DeploymentIdentity | None = None,
) -> Selection:
    """The stores' findings that pass the filters. What the filters hide is added to `coverage`."""
    by_store = [(store, store.findings()) for store in stores]
    all_records = [record for _, records in by_store for record in records]
    chosen = filters.choose([record.finding for record in all_records], coverage)
    chosen_ids = {finding.id for finding in chosen}
    moments: dict[str, list[Moment]] = {}
    if with_timelines:
        for store, records in by_store:
            moments |= timelines(store, (record for record in records if record.id in chosen_ids), identity)
    causes = {record.id: f"{record.cause.title}, in {record.subject.place}" for record in all_records if record.cause}
    return Selection(chosen, moments, causes)


def present(
    stores: Iterable[Store],
    filters: Filters,
    coverage: Coverage,
    format: Format,
    view: View,
    read_map: Callable[[], MapSource] | None = None,
    identity: DeploymentIdentity | None = None,
) -> list[Finding]:
    """Print the findings that pass the filters, and return them. `read_map` is called only for the HTML report."""
    findings, moments, causes = select(
        stores, filters, coverage, with_timelines=format is Format.HTML, identity=identity
    )
    network = read_map() if read_map and format is Format.HTML else None
    show(findings, format, coverage, network=network, timelines=moments, view=view, causes=causes)
    return findings
