"""Printing findings in the format that was asked for.

The formats that are slow to import are imported where they are used, so that each waits only for its own libraries.
"""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING

from vpcmend.model.finding import Finding, worst_first
from vpcmend.model.names import Names
from vpcmend_cli.output import exports, markdown
from vpcmend_cli.output.coverage import Coverage
from vpcmend_cli.output.formats import Format, View
from vpcmend_cli.output.timeline import Moment, in_order

if TYPE_CHECKING:
    from vpcmend_cli.output.report.source import MapSource

Timelines = Mapping[str, Sequence[Moment]]  # by finding id
NO_TIMELINES: Timelines = MappingProxyType({})
NO_CAUSES: Mapping[str, str] = MappingProxyType({})
DEFAULT_VIEW = View()


def show(
    findings: Iterable[Finding],
    format: Format,
    coverage: Coverage,
    *,
    network: "MapSource | None" = None,
    timelines: Timelines = NO_TIMELINES,
    view: View = DEFAULT_VIEW,
    causes: Mapping[str, str] = NO_CAUSES,
) -> None:
    """Print the findings, worst first. JSON, CSV and ASFF have no place for `coverage`, which standard error shows."""

    coverage.log(heads_a_table=format is Format.TABLE)
    ordered = sorted(findings, key=worst_first)
    match format:
        case Format.TABLE:
            from vpcmend_cli.output.terminal import table  # imports Rich

            write(table(ordered, coverage, view, causes))
        case Format.JSON:
            write_json([finding.to_json() for finding in ordered])
        case Format.CSV:
            write(exports.spreadsheet(ordered))
        case Format.ASFF:
            write_json(exports.security_hub(ordered))
        case Format.SARIF:
            from vpcmend_cli.output import sarif  # imports every check

            write_json(sarif.log(ordered, coverage))
        case Format.MARKDOWN:
            write(markdown.comment(ordered, coverage))
        case Format.HTML:
            write(html_page(ordered, coverage, network, timelines))


def html_page(
    findings: Iterable[Finding],
    coverage: Coverage,
    network: "MapSource | None" = None,
    timelines: Timelines = NO_TIMELINES,
) -> str:
    """The report. It is all ASCII, so it can be written in any encoding."""
    from vpcmend_cli.output.report.page import page  # imports Jinja2 and the network model

    return page(sorted(findings, key=worst_first), coverage, network, timelines)


def show_timeline(moments: Iterable[Moment], names: Names) -> None:
    from vpcmend_cli.output.terminal import timeline  # imports Rich

    write(timeline(in_order(moments), names))


def write_json(value: object) -> None:
    write(json.dumps(value, indent=2) + "\n")


def write(text: str) -> None:
    # A Name tag can hold characters that the stream's encoding lacks, as in a pipe on Windows.
    encoding = sys.stdout.encoding or "utf-8"
    sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
    sys.stdout.flush()
