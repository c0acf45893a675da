"""Who did what, and when."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum, auto

from vpcmend.model.finding import Finding, Party, Status
from vpcmend.notices.wording import party


class Phase(IntEnum):
    """A record has only whole seconds. Within one second, this is the order of cause and effect."""

    CALL = auto()
    SEEN = auto()
    OPENED = auto()
    ASKED = auto()
    INTENDED = auto()
    OWN_CALL = auto()
    SETTLED = auto()  # what came of vpcmend's own call
    CHANGED = auto()  # the finding


@dataclass(frozen=True)
class Moment:
    time: datetime
    who: str
    what: str
    phase: Phase = field(default=Phase.CALL, compare=False)


def in_order(moments: Iterable[Moment]) -> list[Moment]:
    return sorted(moments, key=lambda moment: (moment.time.replace(microsecond=0), moment.phase))


def timeline_of(finding: Finding, timelines: Mapping[str, Sequence[Moment]]) -> list[Moment]:
    """The finding's timeline, oldest first. Without a journal to read, it is what the finding itself records."""
    moments = timelines.get(finding.id)
    if not moments:
        return in_order(_recorded_in(finding))
    # A call that cut or opened a path can be in another resource's journal than the finding's.
    elsewhere = [_call_of(actor) for actor in finding.actors if not _has_call_of(actor, moments)]
    return in_order([*elsewhere, *moments])


def _has_call_of(actor: Party, moments: Iterable[Moment]) -> bool:
    role_name = actor.principal.rpartition("/")[2]
    return any(moment.time == actor.time and role_name in moment.who for moment in moments)


def _call_of(actor: Party) -> Moment:
    return Moment(actor.time, party(actor), "made a call")


def _recorded_in(finding: Finding) -> list[Moment]:
    moments = [_call_of(actor) for actor in finding.actors]
    moments.append(Moment(finding.first_seen, "vpcmend", "first saw this"))
    if finding.status is not Status.OPEN:
        moments.append(Moment(finding.last_changed, "vpcmend", f"marked it {finding.status}"))
    return moments
