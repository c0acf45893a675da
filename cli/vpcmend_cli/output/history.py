"""A subject's journal and findings, as a story."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from vpcmend.engine.identity import DeploymentIdentity
from vpcmend.engine.store.finding_record import FindingRecord, StatusChange
from vpcmend.engine.store.repository import Contents, Store
from vpcmend.model.change import Change, short_principal
from vpcmend.model.finding import Status
from vpcmend.model.fix import Stage, Write
from vpcmend.model.journal import Access, Action, Entry, Journal, Link, Missed, Sighting, Trouble, Verb
from vpcmend.model.subject import Subject
from vpcmend.model.text import listed, quoted, stamp
from vpcmend_cli.output.timeline import Moment, Phase, in_order

VPCMEND = "vpcmend"
LONGEST_IN_A_REPORT = 40


def story(
    contents: Contents, identity: DeploymentIdentity | None, finding_id: str = "", name: str = ""
) -> list[Moment]:
    """What happened to a subject and its findings, oldest first.

    With `finding_id`, the other findings are left out. `name` is the resource's, for a story that joins several.
    """
    own_writes = [write for record in contents.findings.values() for _, write in _writes(record)]
    moments = []
    for entry in Journal(contents.entries).entries:
        if moment := _moment_of(entry, identity, name):
            moments.append(replace(moment, phase=_phase(entry, own_writes)))
    for record in contents.findings.values():
        if not finding_id or record.id == finding_id:
            moments += moments_of_finding(record)
    return in_order(moments)


def _writes(record: FindingRecord) -> Iterator[tuple[str, Write]]:
    """Yield the write of the finding's fix and that of its undo, each with that word."""
    if record.fix:
        yield "fix", record.fix.write
        if record.fix.undo:
            yield "undo", record.fix.undo


def _phase(entry: Entry, own_writes: Sequence[Write]) -> Phase:
    """Where an entry comes within its second. One that shows vpcmend's own edit follows the intent to make it."""

    def shows_own_edit(values: Mapping[str, str | None]) -> bool:
        return any(write.edit.new.items() <= values.items() for write in own_writes)

    match entry:
        case Action():
            return Phase.ASKED
        case Change():
            return Phase.OWN_CALL if shows_own_edit(entry.settings) else Phase.CALL
        case Sighting() if shows_own_edit(entry.states):
            return Phase.SETTLED
    return Phase.SEEN


def timelines(
    store: Store, findings: Iterable[FindingRecord], identity: DeploymentIdentity | None
) -> dict[str, list[Moment]]:
    """The latest moments of each finding's story, by its id."""
    loaded: dict[Subject, Contents] = {}
    by_finding = {}
    for record in findings:
        if record.subject not in loaded:
            loaded[record.subject] = store.load(record.subject)
        by_finding[record.id] = story(loaded[record.subject], identity, record.id)[-LONGEST_IN_A_REPORT:]
    return by_finding


def _settings(values: Mapping[str, str | None]) -> str:
    return ", ".join(
        f"{name} removed" if value is None else f"{name} = {quoted(value)}" for name, value in values.items()
    )


def author_of(call: Change, identity: DeploymentIdentity | None) -> str:
    """Who made the call, in full. The author of a fix is vpcmend, whichever of its roles made it."""
    if identity and identity.made(call):
        return f"{VPCMEND} ({short_principal(call.actor.principal)})"
    return call.caller


def moment_of_call(call: Change, identity: DeploymentIdentity | None) -> Moment:
    what = f"{call.call} {call.resource}".strip()
    if call.settings:
        what += f": {_settings(call.settings)}"
    if call.error:
        what += f" (failed: {call.error})"
    return Moment(call.time, author_of(call, identity), what)


def _moment_of_sighting(sighting: Sighting, name: str) -> Moment:
    if not sighting.serial:
        opening = f"first saw {name or 'it'}:"
    elif name:
        opening = f"saw in {name}:"
    else:
        opening = "saw"
    return Moment(sighting.time, VPCMEND, f"{opening} {_settings(sighting.states)}")


def _moment_of_action(action: Action) -> Moment:
    if action.verb is Verb.DRILL:
        return Moment(action.time, action.by, "made it for a drill")
    what = f"asked to {action.verb} {action.finding}"
    if action.until:
        what += f" until {stamp(action.until)}"
    if action.up_to:
        what += f", up to {action.up_to}"
    if action.reason:
        what += f": {action.reason}"
    return Moment(action.time, action.by, what)


def _moment_of(entry: Entry, identity: DeploymentIdentity | None, name: str) -> Moment | None:
    """The entry in words, or None for one that is of no interest to a person."""
    match entry:
        case Change():
            return moment_of_call(entry, identity)
        case Sighting():
            return _moment_of_sighting(entry, name)
        case Action():
            return _moment_of_action(entry)
        case Link():
            return Moment(entry.time, VPCMEND, f"noted that {entry.resource} was created or deleted")
        case Access() if entry.refused:
            return Moment(entry.time, VPCMEND, f"was refused {listed(sorted(entry.refused))}")
        case Missed():
            return Moment(entry.time, VPCMEND, f"got no event for a {entry.call}, and found it later in history")
        case Trouble():
            outcome = f"keeps failing: {entry.error}" if entry.error else "works again"
            return Moment(entry.time, VPCMEND, f"{entry.work} {outcome}")
    return None


def moments_of_finding(record: FindingRecord) -> Iterator[Moment]:
    """Yield the finding's opening, the steps of its fix, and each later change of its status."""
    finding = record.reported
    changes = list(record.status_changes)
    opened = f"{finding.check} finding {finding.id} opened"
    if not changes:  # Format 1 kept only the latest title.
        yield Moment(finding.first_seen, VPCMEND, opened, Phase.OPENED)
        if finding.status is not Status.OPEN:
            changes.append(StatusChange(finding.last_changed, finding.status, finding.severity, finding.title))
    elif changes[0].status is Status.OPEN:
        first = changes.pop(0)
        yield Moment(first.time, VPCMEND, f"{opened} as {first.severity}: {first.title}", Phase.OPENED)
    elif record.fix:  # It was fixed as soon as it was found.
        yield Moment(record.fix.write.steps[0].time, VPCMEND, f"{opened}: {changes[0].title}", Phase.OPENED)

    for kind, write in _writes(record):
        for step in write.steps:
            what = f"{kind} {step.stage}: {_settings(write.edit.new)}"
            if step.note:
                what += f" ({step.note})"
            yield Moment(step.time, VPCMEND, what, Phase.INTENDED if step.stage is Stage.INTENDED else Phase.SETTLED)

    for change in changes:
        if change.status is Status.OPEN:
            state = f"open as {change.severity}: {change.title}"
        elif change.status is Status.FIXED and record.fix:
            state = change.status
        else:
            state = f"{change.status}: {change.title}"
        yield Moment(change.time, VPCMEND, f"finding {finding.id} is {state}", Phase.CHANGED)
