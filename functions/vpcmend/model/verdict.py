"""What a check can say."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from datetime import datetime, timedelta
from enum import Enum
from typing import Any, NamedTuple

from vpcmend.model.advice import Step, steps_as_text
from vpcmend.model.change import Change
from vpcmend.model.finding import Severity
from vpcmend.model.fix import Edit
from vpcmend.model.frozen import frozen
from vpcmend.model.notice import SharedCause
from vpcmend.model.subject import Subject


@frozen
class Wording:
    title: str
    detail: str
    advice: str = ""  # made from the steps, if there are any
    steps: tuple[Step, ...] = ()

    def __post_init__(self) -> None:
        _set_advice_from_steps(self)


def _set_advice_from_steps(words: "Wording | Report") -> None:
    if words.steps:
        object.__setattr__(words, "steps", tuple(words.steps))
        object.__setattr__(words, "advice", steps_as_text(words.steps))


class Consent(Enum):
    IF_NEW = "if new"  # unasked, provided that the evidence is newer than `watching_since`
    GIVEN = "given"  # the resource's owner asked for it with a tag
    NEEDED = "needed"  # only through `backfill --fix`


@frozen
class Proposal:
    """A fix that a check proposes, and what its finding will say once the fix is made."""

    edit: Edit
    once_fixed: Wording
    consent: Consent = Consent.IF_NEW
    needs_baseline: bool = True  # False if nothing from before vpcmend began watching can bear on it


@frozen
class Held:
    """A fix that is not to be made as things stand."""

    edit: Edit
    why: str


@frozen
class Ending:
    """Why a finding has ended."""

    why: str
    still_broken: bool = False  # what the check looks for is gone, but the harm is not
    lapsed: bool = False  # it has only gone quiet, so nobody knows whether the harm is gone


class OtherFinding(NamedTuple):
    """Names another finding on the same subject."""

    check: str
    discriminator: str = ""


@frozen(kw_only=True)
class Report:
    """A problem. An open finding that its check no longer reports is resolved."""

    discriminator: str = ""  # tells apart one check's findings on one subject
    severity: Severity
    title: str
    detail: str
    advice: str = ""  # made from the steps, if there are any
    steps: Sequence[Step] = ()
    resource: str = ""  # the subject's key if empty
    calls: Sequence[Change] = ()  # whose actors are named
    evidence: Mapping[str, Any] = field(default_factory=dict)
    names: Mapping[str, str] = field(default_factory=dict)  # Name tags by id, beyond those that the engine can find
    as_of: datetime | None = None  # the newest evidence, which alone can reopen what someone resolved
    over: bool = False  # it happened, and has ended
    ends_when_quiet: bool = False  # it rests on records alone, so it ends with its resource or after the quiet period
    fix: Proposal | None = None
    cause: SharedCause | None = None  # if other findings have the same one: people then get one message for them all
    held: Held | None = None  # why the fix can't be made now. If there is a `fix` too, consent to it is kept.
    # The check and discriminator of a finding on this subject that would be the cause of this one. This one is then
    # published only on evidence that is newer than the end of that one.
    explained_by: OtherFinding | None = None

    def __post_init__(self) -> None:
        _set_advice_from_steps(self)


@frozen
class LookAgain:
    """Asks the engine to run the check again at that time."""

    at: datetime


@frozen
class Poll:
    """Asks the engine to describe the subject regularly from that time on, and to run the check once it changes."""

    at: datetime
    every: timedelta


@frozen
class Wake:
    """Another subject's verdict may have changed with this one's."""

    subject: Subject


@frozen
class Undecided:
    """AWS shows too little just now: leave the earlier findings as they are."""


@frozen
class Over:
    """This finding has ended for certain, even if something else that the check asked is not known."""

    discriminator: str
    ending: Ending | None = None  # None leaves it to the check's `ending`


@frozen
class TakeBack:
    """This finding's fix went against a choice that a person had made before it, and that had not been seen yet."""

    discriminator: str
    opt_out: str  # who chose what, as a clause
    values: Mapping[str, str | None]  # what that person wants the fix's settings to be


Conclusion = Report | LookAgain | Poll | Wake | Undecided | Over | TakeBack
Verdict = Iterator[Conclusion]
