"""Sending what is in the findings' outboxes.

The unsent messages are saved with the finding before any is sent. A crash can therefore repeat one, but not lose it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from vpcmend.engine.context import Connected
from vpcmend.engine.notify.batches import Folded, post
from vpcmend.engine.notify.channels import deliver, deliver_to_programs
from vpcmend.engine.notify.incidents import update_incidents
from vpcmend.engine.notify.pace import take_turn
from vpcmend.engine.reconcile.state import ReconcileState
from vpcmend.engine.store.finding_record import CAUSE, PAGER, FindingRecord
from vpcmend.engine.store.finding_writer import FindingWriter
from vpcmend.engine.store.keys import batch_key
from vpcmend.model.finding import Status
from vpcmend.model.notice import Channel, Group, News, Notice, Outlet, SharedCause
from vpcmend.model.subject import Kind

SOONEST_RETRY, LATEST_RETRY = timedelta(seconds=10), timedelta(minutes=30)
BATCH_SENT_WITHIN = timedelta(minutes=5)
MARGIN = timedelta(seconds=15)
SENT_TOGETHER = 4  # findings. They are saved before any more are sent, so a crash can repeat no more than these.


@dataclass
class Outbox:
    """One subject's findings, as their messages go out."""

    state: ReconcileState
    writer: FindingWriter

    @property
    def waiting(self) -> list[str]:
        """The ids of the findings that have unsent messages."""
        return [key for key, record in self.state.findings.items() if record.outbox]

    def note_sent(self, key: str, channel: str) -> None:
        record = self.state.findings[key]
        unsent = {other: news for other, news in record.outbox.items() if other != channel}
        self.state = self.state.with_finding(replace(record, outbox=unsent))

    def save_later(self) -> None:
        self.writer.save_later(self.state.findings.values())


def send_notifications(ctx: Connected, outboxes: Sequence[Outbox], hops: int) -> None:
    """Save the findings and empty their outboxes. What a channel refuses is tried again after a growing pause."""
    waiting = [(outbox, key) for outbox in outboxes for key in outbox.waiting]
    first_keys = {outbox.waiting[0] for outbox in outboxes if outbox.waiting}
    writers = [outbox.writer for outbox in outboxes]
    for outbox in outboxes:
        outbox.save_later()  # with the first turn to send, or else before anything is sent

    for start in range(0, len(waiting), SENT_TOGETHER):
        if start:
            FindingWriter.flush_together(writers)
        begun, folded = [], []
        for outbox, key in waiting[start : start + SENT_TOGETHER]:
            if not ctx.has_time(MARGIN):
                outbox.state = outbox.state.requeued_at(ctx.now())
                continue
            if key in first_keys:
                outbox.state = _send_peerings_fixes(ctx, outbox.state, outbox.writer, hops)
            begun.append((outbox, key))
            folded += _send_singly(ctx, outbox, key, hops)
        FindingWriter.flush_together(writers)
        _send_to_programs(ctx, begun)
        if folded:
            post(ctx, folded, hops)
        for outbox, key in begun:
            _retry_what_is_left(ctx, outbox, key)
        for outbox in outboxes:
            outbox.save_later()


def _send_singly(ctx: Connected, outbox: Outbox, key: str, hops: int) -> list[Folded]:
    """Send a finding's news to each channel but those for programs. Returns what has to be folded for people."""
    record, writer = outbox.state.findings[key], outbox.writer
    if PAGER in record.outbox:
        writer.flush()
        record = update_incidents(ctx, record, hops)
    wanted = {channel: record.outbox[channel.value] for channel in ctx.channels if channel.value in record.outbox}
    for_people = tuple(channel for channel in wanted if channel.is_for_people)
    folds = CAUSE in record.outbox or (bool(for_people) and not _may_send_singly(ctx, record, writer))
    unsent = {}
    for channel, news in wanted.items():
        if channel.kind is Channel.PROGRAMS:
            unsent[channel.value] = news
        elif not (folds and channel.is_for_people):
            writer.flush()
            if not deliver(ctx, channel, _notice(news, record)):
                unsent[channel.value] = news
    if folds:  # This is saved before the news is posted, or after a crash later news could overtake it.
        record = replace(record, folded_at=ctx.now())
        writer.save_later([record])
    outbox.state = outbox.state.with_finding(replace(record, outbox=unsent))
    if not folds:
        return []
    news = wanted[for_people[0]] if for_people else record.outbox[CAUSE]
    return [Folded(record, news, for_people, record.cause)]


def _send_to_programs(ctx: Connected, findings: Sequence[tuple[Outbox, str]]) -> None:
    """Programs get a message for each finding, with no limit to their speed, so these share a call for each topic."""
    for channel in ctx.channels:
        owed = [(outbox, key) for outbox, key in findings if channel.value in outbox.state.findings[key].outbox]
        if channel.kind is not Channel.PROGRAMS or not owed:
            continue
        records = [outbox.state.findings[key] for outbox, key in owed]
        notices = [_notice(record.outbox[channel.value], record) for record in records]
        for (outbox, key), is_sent in zip(owed, deliver_to_programs(ctx, channel, notices), strict=True):
            if is_sent:
                outbox.note_sent(key, channel.value)


def _retry_what_is_left(ctx: Connected, outbox: Outbox, key: str) -> None:
    record = outbox.state.findings[key]
    if record.outbox:
        behind = ctx.now() - record.reported.last_changed
        outbox.state = outbox.state.requeued_at(ctx.now() + min(max(SOONEST_RETRY, behind), LATEST_RETRY))


def _send_peerings_fixes(ctx: Connected, state: ReconcileState, writer: FindingWriter, hops: int) -> ReconcileState:
    """Tell people in one message that both sides of a peering are fixed. What is left goes the usual way."""
    fixed = [record for record in state.findings.values() if _channels_owed_its_fix(ctx, record)]
    if state.subject.kind is not Kind.PEERING or not fixed or not state.present or not ctx.has_time(MARGIN):
        return state
    places = set(state.present.places)
    is_half = len(fixed) == 1 and len(places) == 2 and all(map(ctx.scope().watches, places))
    channels = _channels_owed_its_fix(ctx, fixed[0])
    is_whole = len(fixed) == 2 and channels == _channels_owed_its_fix(ctx, fixed[1])
    if not (is_half or is_whole) or any(record.folded_at for record in fixed) or not _take_turn(ctx, writer):
        return state

    peering = state.subject.key
    cause = SharedCause(peering, f"Turned on DNS resolution on both sides of {peering}", is_one_fix=True)
    if is_half:  # The other side is another subject, whose fix is seconds away.
        post(ctx, [Folded(fixed[0], News.FIXED, channels, cause)], hops)
        fixed, told = [replace(fixed[0], folded_at=ctx.now())], {channel.value for channel in channels}
    else:
        message = Group(cause, tuple(_notice(News.FIXED, record) for record in fixed))
        told = {channel.value for channel in channels if deliver(ctx, channel, message)}
    for record in fixed:
        outbox = {channel: news for channel, news in record.outbox.items() if channel not in told}
        state = state.with_finding(replace(record, outbox=outbox))
    writer.save(state.findings[record.id] for record in fixed if not state.findings[record.id].outbox)
    return state


def _channels_owed_its_fix(ctx: Connected, record: FindingRecord) -> tuple[Outlet, ...]:
    """The channels for people that have yet to hear that one side of a peering is fixed."""
    if record.drill or "side" not in record.reported.evidence:
        return ()
    for_people = (channel for channel in ctx.channels if channel.is_for_people)
    return tuple(channel for channel in for_people if record.outbox.get(channel.value) is News.FIXED)


def _notice(news: News, record: FindingRecord) -> Notice:
    # News of an opening that was held up still says "open" if the finding has since been muted: no other would follow.
    if news in (News.OPENED, News.RAISED) and record.reported.status is Status.MUTED:
        record = record.with_status(Status.OPEN, "")
    return Notice(news, record.finding)


def _may_send_singly(ctx: Connected, record: FindingRecord, writer: FindingWriter) -> bool:
    """Whether the news can go in a message of its own. It must not overtake earlier news that waits in a batch."""
    if record.drill:  # `vpcmend verify` is waiting to see it published
        return True
    if record.cause or (record.folded_at and ctx.now() - record.folded_at < BATCH_SENT_WITHIN):
        return False
    if record.folded_at and (batch := ctx.store.value(batch_key(record.subject.place, None))) and batch.due_at:
        return False
    return _take_turn(ctx, writer)


def _take_turn(ctx: Connected, writer: FindingWriter) -> bool:
    """Take a turn to send one message, and save what is deferred in the same write."""
    if not take_turn(ctx, folded=False, along=writer.deferred):
        return False
    writer.forget_deferred()
    return True
