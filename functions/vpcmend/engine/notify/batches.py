"""Folding many findings' news into one message for people.

A batch is a partition of the table. It holds a note for each piece of news, and an item with its lease and due time.
There are three kinds:

- The findings that share a cause, such as the routes to a deleted NAT gateway. People hear of them once when they have
  stopped arriving, and once when the last has ended.
- The fixes of a peering's two sides, if those are made in different places. They are sent a few seconds later.
- An account's other findings, when they come faster than the speed limit. They are sent a few seconds later.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from vpcmend.engine.context import Connected
from vpcmend.engine.notify.channels import deliver
from vpcmend.engine.notify.pace import BURST_WINDOW, take_turn
from vpcmend.engine.schedule import is_due, send_wakeups
from vpcmend.engine.store.finding_record import FindingRecord
from vpcmend.engine.store.items import Batch, Note
from vpcmend.engine.store.keys import Key, batch_key, finding_key, note_key
from vpcmend.engine.store.lease import Lease
from vpcmend.model.finding import Status, worst_first
from vpcmend.model.notice import Group, News, Notice, Outlet, SharedCause
from vpcmend.notices.prose import clip

BURST_QUIET = timedelta(seconds=10)
CAUSE_QUIET = timedelta(seconds=70)  # over a minute, since a cause's findings can be spread over two ticks
LONGEST_HOLD = 4  # times the quiet period, for news that never stops arriving
MAX_IN_FULL = 25  # Up to this many findings of one cause are read, so that their message can give all their commands.
ENDED_MEANWHILE = "Nothing: it ended while this message was waiting to be sent."
SOONEST_RETRY, LATEST_RETRY = timedelta(minutes=1), timedelta(minutes=30)


class Folded(NamedTuple):
    """A finding's news, for the batch of a cause or, without one, of its account."""

    record: FindingRecord
    news: News
    unsent: tuple[Outlet, ...]  # the channels that have yet to hear of it
    cause: SharedCause | None


def post(ctx: Connected, news: Sequence[Folded], hops: int) -> None:
    """Hand each finding's news to its batch."""
    notes = [(batch_key(folded.record.subject.place, folded.cause), _note(ctx, folded)) for folded in news]
    ctx.store.table.put(ctx.store.item(note_key(key, note), note) for key, note in notes)
    for key, note in dict(notes).items():
        due = ctx.now() + _quiet_period(note)

        def change(batch: Batch | None, due: datetime = due) -> Batch | None:
            if batch and batch.due and batch.due <= due:
                return None
            return replace(batch or Batch(), due=due)

        if ctx.store.update(key, change):
            send_wakeups(ctx, [(key.address, due)], hops)


def _note(ctx: Connected, folded: Folded) -> Note:
    record, news, unsent, cause = folded
    finding = record.finding
    evidence = {key: finding.evidence[key] for key in ("still_broken", "lapsed") if key in finding.evidence}
    if finding.name:
        evidence["name"] = clip(finding.name, 256)
    brief = replace(
        finding, title=clip(finding.title, 300), detail="", advice="", steps=(), actors=(), evidence=evidence
    )
    return Note(ctx.now(), record.subject, news, brief, cause, tuple(channel.value for channel in unsent))


def _quiet_period(note: Note) -> timedelta:
    """How long a batch waits for more news before it is sent."""
    return CAUSE_QUIET if note.cause and not note.cause.is_one_fix else BURST_QUIET


def send_batch(ctx: Connected, key: Key[Batch], hops: int) -> None:
    seen, now = ctx.store.get(key), ctx.now()
    if not seen or not is_due(seen.value.due_at, now):
        return
    if lease := Lease.acquire(ctx.store, key, seen, Batch(), now):
        # If this raises, the batch is due when the lease ends.
        due = lease.release(Batch(due=_send(ctx, key, ctx.store.notes(key))))
        send_wakeups(ctx, [(key.address, due)], hops)


def _send(ctx: Connected, key: Key[Batch], notes: list[Note]) -> datetime | None:
    """Send what is ready, and return when to come back. `notes` are oldest first.

    Each channel goes at its own pace, so one that fails holds up no other.
    """
    latest = {note.finding.id: note for note in notes}
    still_open = any(note.cause and note.finding.status is Status.OPEN for note in latest.values())

    def is_ready(note: Note) -> bool:
        if note.news is not News.RESOLVED:
            return True
        # A cause has not ended while any of its findings is open, so the news of the others' ending waits.
        return not still_open and latest[note.finding.id] is note and not (note.cause and _has_reopened(ctx, note))

    ready = [note for note in notes if note.unsent and is_ready(note)]
    owed = {channel: [note for note in ready if channel.value in note.unsent] for channel in ctx.channels}
    settled = {channel: _settled_at(owed[channel]) for channel in owed if owed[channel]}
    come_back = {channel: time for channel, time in settled.items() if not is_due(time, ctx.now())}

    unsent = {id(note): set(note.unsent) for note in ready}
    for opens_a_cause in (True, False):  # A channel hears that a cause has ended only after it has heard of it.
        messages = {}
        for channel in owed:
            part = [note for note in owed[channel] if _opens_a_cause(note) is opens_a_cause]
            if part and channel not in come_back:
                messages[channel] = part
        if messages and not take_turn(ctx, folded=True):
            come_back |= dict.fromkeys(messages, ctx.now() + BURST_WINDOW)
            continue
        delivered = []
        for channel, part in messages.items():
            if not deliver(ctx, channel, _message(ctx, part)):
                overdue = ctx.now() - part[-1].posted
                come_back[channel] = ctx.now() + min(max(SOONEST_RETRY, overdue), LATEST_RETRY)
                continue
            delivered += part
            for note in part:
                unsent[id(note)].remove(channel.value)
        saved = (replace(note, unsent=tuple(sorted(unsent[id(note)]))) for note in delivered)
        ctx.store.table.put(ctx.store.item(note_key(key, note), note) for note in saved)

    waiting = {note.finding.id for channel in come_back for note in owed[channel] if channel.value in unsent[id(note)]}
    done = [note for note in notes if note.finding.id not in waiting]
    # The older notes go first, since one that outlived a later note would pass for the latest.
    ctx.store.table.delete(note_key(key, note).address for note in done if latest[note.finding.id] is not note)
    if not still_open:  # until then they are needed, to tell when the cause ends
        ctx.store.table.delete(note_key(key, note).address for note in done if latest[note.finding.id] is note)
    return min(come_back.values(), default=None)


def _settled_at(notes: list[Note]) -> datetime:
    """When the news has stopped arriving, or has waited long enough."""
    quiet = _quiet_period(notes[0])
    return min(notes[-1].posted + quiet, notes[0].posted + LONGEST_HOLD * quiet)


def _opens_a_cause(note: Note) -> bool:
    return note.cause is not None and note.news is not News.RESOLVED


def _has_reopened(ctx: Connected, note: Note) -> bool:
    """Whether the finding has opened again, for another cause, while the news of its end waited for the others."""
    record = ctx.store.value(finding_key(note.subject, note.finding.id))
    return record is not None and record.reported.status is Status.OPEN


def _is_still_broken(note: Note) -> bool:
    return note.finding.status is Status.OPEN or "still_broken" in note.finding.evidence


def _message(ctx: Connected, notes: list[Note]) -> Notice | Group:
    latest = {note.finding.id: note for note in notes}
    ordered = sorted(notes, key=lambda note: (not _is_still_broken(latest[note.finding.id]), _rank(note)))
    cause = ordered[0].cause
    in_full = len(notes) if cause and len(notes) <= MAX_IN_FULL else 1
    notices = sorted((_in_full(ctx, note) for note in ordered[:in_full]), key=lambda notice: notice.is_overtaken)
    notices += (Notice(note.news, note.finding) for note in ordered[in_full:])
    return notices[0] if len(notices) == 1 else Group(cause, tuple(notices))


def _rank(note: Note) -> tuple[Any, ...]:
    """The worst comes first and, among equals, the finding whose title the subject has."""
    is_in_the_subject = note.cause is not None and note.cause.title == note.finding.title
    return not _is_still_broken(note), -note.finding.severity.rank, not is_in_the_subject, worst_first(note.finding)


def _in_full(ctx: Connected, note: Note) -> Notice:
    """A note has no detail or advice, so they are read from its finding."""
    record = ctx.store.value(finding_key(note.subject, note.finding.id))
    full = record.finding if record else note.finding
    notice = Notice(note.news, replace(full, status=note.finding.status, severity=note.finding.severity))
    if notice.is_overtaken:  # Its cure could undo whatever has ended it.
        return replace(notice, finding=replace(notice.finding, advice=ENDED_MEANWHILE, steps=()))
    return notice
