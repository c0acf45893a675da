"""Sending messages to one channel."""

from collections.abc import Sequence

from vpcmend.blueprint.parts import Metric
from vpcmend.engine.context import Connected, log, reason
from vpcmend.model.notice import Channel, Digest, Message, News, Notice, Outlet
from vpcmend.model.ports import Publication


def deliver(ctx: Connected, channel: Outlet, message: Message) -> bool:
    """Send the message, and return whether that worked. A failure is logged and raises an alarm, not an error."""
    try:
        send(ctx, channel, message)
    except Exception as error:  # noqa: BLE001
        _report_failure(ctx, channel, error)
        return False
    return True


def deliver_to_programs(ctx: Connected, channel: Outlet, notices: Sequence[Notice]) -> list[bool]:
    """Send the notices to a topic for programs, in one call if they fit. Returns whether that worked for each."""
    if len(notices) == 1:
        return [deliver(ctx, channel, notices[0])]
    try:
        errors = ctx.outlets.publish_together(channel, [_for_programs(notice) for notice in notices])
    except Exception as error:  # noqa: BLE001 - nothing was sent, and one notice must not hold up the others
        log.warning("publishing to %s one by one: %s", channel.value, reason(error))
        return [deliver(ctx, channel, notice) for notice in notices]
    for refusal in errors.values():
        _report_failure(ctx, channel, refusal)
    return [position not in errors for position in range(len(notices))]


def _report_failure(ctx: Connected, channel: Outlet, error: Exception) -> None:
    log.error("publishing to %s failed, and will be tried again: %s", channel.value, reason(error))
    ctx.measure(Metric.PUBLISH_FAILURES, 1)


def _for_programs(message: Notice | Digest) -> Publication:
    from vpcmend.notices import mail, programs  # kept out of the cold start

    return Publication(mail.subject(message), programs.body(message), programs.attributes(message))


def send(ctx: Connected, channel: Outlet, message: Message) -> None:
    # Most events send nothing, so these are kept out of the cold start.
    from vpcmend.notices import chat, mail, programs
    from vpcmend.notices.asff import asff

    match channel.kind, message:
        case Channel.SECURITY_HUB, Notice(finding=finding):
            ctx.outlets.import_finding(
                asff(finding, account=ctx.home.account, region=ctx.home.region, updated=ctx.now())
            )
        case Channel.EVENT_BUS, Notice(news=news):
            kind = News.UPDATED if news in (News.UNDO_FAILED, News.TAKEN_BACK) else news
            ctx.outlets.put_event(ctx.config.notify.event_bus, f"Finding {kind.title()}", programs.body(message))
        case Channel.PROGRAMS, Notice() | Digest():
            ctx.outlets.publish(channel, *_for_programs(message))
        case _:
            body = {Channel.PEOPLE: mail.body, Channel.CHAT: chat.body}[channel.kind](message, ctx.hub)
            ctx.outlets.publish(channel, mail.subject(message), body, programs.attributes(message))
