"""Who did what, and when."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from vpcmend.model.finding import Finding, Status
from vpcmend.notices.wording import party


@dataclass(frozen=True)
class Moment:
    time: datetime
    who: str
    what: str


def timeline_of(finding: Finding, timelines: Mapping[str, Sequence[Moment]]) -> list[Moment]:
    """Oldest first. Without a journal to read, it is what the finding itself knows."""
    return sorted(timelines.get(finding.id) or _own(finding), key=lambda moment: moment.time)


def _own(finding: Finding) -> list[Moment]:
    moments = [Moment(who.time, party(who), "made a call") for who in finding.actors]
    moments.append(Moment(finding.first_seen, "vpcmend", "first saw this"))
    if finding.status is not Status.OPEN:
        moments.append(Moment(finding.last_changed, "vpcmend", f"marked it {finding.status}"))
    return moments
