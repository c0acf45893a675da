"""A finding as the table holds it. This is a stored format: see `vpcmend.model.codec`."""

from collections.abc import Iterator, Mapping
from dataclasses import field, replace
from datetime import datetime
from itertools import pairwise
from typing import Any

from vpcmend.model.advice import Step, steps_as_text
from vpcmend.model.change import short_principal
from vpcmend.model.codec import stored_as
from vpcmend.model.finding import Finding, Severity, Status
from vpcmend.model.fix import Edit, Fix, Stage
from vpcmend.model.frozen import frozen
from vpcmend.model.journal import Action, Journal, Verb
from vpcmend.model.names import legend, with_names
from vpcmend.model.notice import Hub, News, SharedCause
from vpcmend.model.subject import Subject
from vpcmend.model.text import command, when
from vpcmend.model.verdict import Ending, Held, Wording

CAUSE = "cause"  # in an outbox: the batch of the finding's cause, which must hear of every change
PAGER = "pager"  # in an outbox: the incidents that the finding has joined or left


@frozen
class StatusChange:
    """A finding as it was after a change of its status or severity."""

    time: datetime
    status: Status
    severity: Severity
    title: str


@frozen(kw_only=True)
class FindingRecord:
    """A finding, its fix and its unsent messages. They are one item, so that they are saved together."""

    subject: Subject
    reported: Finding  # in its check's words
    active: bool = True  # its check still reports it
    as_of: datetime | None = None  # the time of its newest evidence
    dated: bool = False  # False if the check gave no time, so that `as_of` is only when it was first reported
    status_reason: str = field(default="", metadata=stored_as("because"))  # why it is muted or resolved
    ending: Ending | None = None  # why its check no longer reports it

    proposed: Edit | None = None
    held: Held | None = None  # why the fix can't be made now
    once_fixed: Wording | None = None
    waiting: str = ""  # why the fix that is wanted has not been made
    fix: Fix | None = None
    undoing: bool = False  # an operator asked for an undo, which has neither worked nor been given up
    undo_failure: str = ""  # why it was given up

    # The status and severity at the last change. Comparing with them shows whether there is anything new to send.
    last_state: str = field(default="", metadata=stored_as("noted"))
    last_severity: Severity | None = field(default=None, metadata=stored_as("noted_severity"))
    announced: bool = False  # people were told that it is open
    mirrored: bool = False  # Security Hub or the event bus has a copy, which must be kept up to date
    outbox: Mapping[str, News] = field(default_factory=dict, metadata=stored_as("owed"))  # unsent, by channel
    cause: SharedCause | None = None
    folded_at: datetime | None = None  # when its news last went into a batch
    routed: tuple[str, ...] = ()  # the routes whose people were told that it is open
    # By an incident's partition: True while the finding keeps it open, and False until the finding has left it.
    incidents: Mapping[str, bool] = field(default_factory=dict)
    refreshed: datetime | None = None  # when Security Hub was last sent it with nothing changed
    # Its first and its latest, for timelines.
    status_changes: tuple[StatusChange, ...] = field(default=(), metadata=stored_as("turns"))
    drill: str = ""  # the `Drill`, if `vpcmend verify` made its resource
    reopened: datetime | None = None  # when it last came back after it had been resolved
    hub: Hub | None = None  # for the commands that `finding` adds to its check's steps

    @property
    def id(self) -> str:
        return self.reported.id

    @property
    def standing_since(self) -> datetime:
        """When the present occurrence of the finding began. Before format 3, only `status_changes` showed that."""
        pairs = pairwise(self.status_changes)
        comebacks = [later.time for earlier, later in pairs if earlier.status is Status.RESOLVED]
        return max([self.reopened or self.reported.first_seen, *comebacks])

    def mute(self, journal: Journal) -> Action | None:
        """The operator's mute of this occurrence. A mute ends with the finding, so a later outage is published."""
        action = journal.last_action(self.id, Verb.MUTE, Verb.UNMUTE)
        if not action or action.verb is not Verb.MUTE or self.reported.status is Status.RESOLVED:
            return None
        return action if action.time >= self.standing_since else None

    def with_status(self, status: Status, reason: str) -> "FindingRecord":
        return replace(self, reported=replace(self.reported, status=status), status_reason=reason)

    @property
    def fix_state(self) -> str:
        if self.fix and self.fix.undone_by:
            return "undone"
        if self.fix and self.fix.write.stage is not Stage.REFUSED:
            return self.fix.write.stage.value
        if self.waiting:
            return "waiting"
        return "available" if self.proposed and not self.held else ""

    @property
    def finding(self) -> Finding:
        """The finding as people and programs get it: its check's words, with Names and with what has become of it."""
        finding = self.reported
        evidence: dict[str, Any] = dict(finding.evidence)
        edit = self.fix.write.edit if self.fix else self.proposed
        if edit and self.fix_state:
            evidence["fix"] = {
                "state": self.fix_state,
                "where": str(edit.place),
                "old": dict(edit.old),
                "new": dict(edit.new),
            }
        if finding.status is Status.RESOLVED and self.status_reason:
            evidence["ended"] = with_names(self.status_reason, finding.names)
            if self.ending and self.ending.still_broken:
                evidence["still_broken"] = True
            if self.ending and self.ending.lapsed:
                evidence["lapsed"] = True
        words = self.once_fixed or Wording(finding.title, finding.detail)
        if self.fix and self.fix.is_taken_back:
            evidence["fix"]["opt_out"] = self.fix.opt_out
            finding = _with_wording(finding, _taken_back(self.fix, words))
        elif self.fix_state == "undone":  # it stays `fixed`, as the record that the fix was made
            nothing = Step("Nothing: that was a person's choice.")
            finding = _with_wording(finding, Wording(f"Fix undone: {finding.title}", finding.detail, steps=(nothing,)))
        elif self.undo_failure:
            evidence["fix"]["undo_failure"] = self.undo_failure
            text = "The fix is still in force. Clear the error or the pause that is named above, and take it back:"
            if self.fix and self.fix.opt_out and not self.fix.undo:  # vpcmend never tried, since it was too late.
                text = "The fix is still in force. Unless something has come to depend on it, take it back:"
            again = self._command(text, "undo", self.id)
            finding = _with_wording(finding, replace(words, steps=(again,)))
        elif finding.status is Status.FIXED and self.once_fixed:
            finding = _with_wording(finding, words)
        finding = _with_names(finding)
        notes = (with_names(note, finding.names) for note in self._notes())
        detail = "\n".join(filter(None, [finding.detail, legend(finding.names), *notes]))
        if self.drill:
            place = ("--account", finding.account, "--in-region", finding.region)
            text = "Nothing. If the drill was interrupted, remove what it made:"
            nothing = self._command(text, "verify", "--cleanup", *place)
            finding = _with_wording(finding, Wording(f"Drill: {finding.title}", "", steps=(nothing,)))
            detail = f"This is a drill by `vpcmend verify`, and nothing is wrong.\n{detail}"
            evidence["drill"] = True
        return replace(finding, detail=detail, evidence=evidence)

    def _command(self, text: str, *words: str) -> Step:
        step = Step(text, command("vpcmend", *words))
        return self.hub.locate(step) if self.hub else step

    def _notes(self) -> Iterator[str]:
        """The lines that follow the check's own detail."""
        if self.waiting and self.reported.status is Status.OPEN:
            yield f"The fix is waiting: {self.waiting}. vpcmend will try again by itself."
        if self.fix and self.fix.undone_by:
            who, comma, how = self.fix.undone_by.partition(", ")
            yield f"The fix was undone by {short_principal(who)}{comma}{how}, and won't be made again."
        elif self.undo_failure:
            yield f"Undoing the fix failed: {self.undo_failure}."
        if self.status_reason:
            yield self.status_reason


def _taken_back(fix: Fix, once_fixed: Wording) -> Wording:
    assert fix.undo
    return Wording(
        f"Fix taken back: {once_fixed.title}",
        f"Before vpcmend made this fix at {when(fix.write.intended_at)}, {fix.opt_out}. AWS showed that only "
        f"afterwards, so vpcmend took the fix back at {when(fix.undo.intended_at)}.",
        steps=(Step("Nothing: the setting is now as that person chose."),),
    )


def _with_names(finding: Finding) -> Finding:
    """Returns the finding with Names in place of the ids in its prose. Its commands keep their ids."""
    if not (names := finding.names):
        return finding
    steps = tuple(replace(step, text=with_names(step.text, names)) for step in finding.steps)
    advice = steps_as_text(steps) if steps else with_names(finding.advice, names)
    title, detail = with_names(finding.title, names), with_names(finding.detail, names)
    return replace(finding, title=title, detail=detail, advice=advice, steps=steps)


def _with_wording(finding: Finding, words: Wording) -> Finding:
    return replace(finding, title=words.title, detail=words.detail, advice=words.advice, steps=words.steps)


Findings = Mapping[str, FindingRecord]  # by finding id
