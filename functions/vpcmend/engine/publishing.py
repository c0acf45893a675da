"""Telling each channel of a change: the duty is saved first, so a crash can repeat a message but not lose it."""

from collections.abc import Collection
from dataclasses import replace
from datetime import timedelta

from vpcmend.blueprint.parts import Metric
from vpcmend.engine.dossier import Dossier
from vpcmend.engine.records import Tracked
from vpcmend.engine.runtime import Runtime, log, reason
from vpcmend.model.finding import Status
from vpcmend.model.notice import Channel, Digest, News, Notice
from vpcmend.notices import chat, mail, programs
from vpcmend.notices.asff import asff


def publish_changes(rt: Runtime, dossier: Dossier, running: Collection[str], hushed: bool, run: str = "") -> None:
    """`hushed`: only fixes go out singly, and the digest of `run` tells people the rest.

    The findings of a check that is no longer `running` end without a word, since nothing was mended.
    """
    for key, tracked in dossier.tracked.items():
        dossier.tracked[key] = incur_duty(rt, tracked, hushed or tracked.reported.check not in running)
    if hushed and run:
        rt.store.hand_to_digest(run, dossier.unsaved)
    dossier.save(rt)
    for key, tracked in dossier.tracked.items():
        for name, news in tracked.owed.items():
            if name not in rt.channels or deliver(rt, Channel(name), Notice(news, tracked.finding)):
                left = {other: owed for other, owed in dossier.tracked[key].owed.items() if other != name}
                dossier.tracked[key] = replace(tracked, owed=left)
        dossier.save(rt)
        if dossier.tracked[key].owed:
            behind = rt.now() - tracked.reported.last_changed
            dossier.again.append(rt.now() + min(max(timedelta(seconds=10), behind), timedelta(minutes=30)))


def incur_duty(rt: Runtime, tracked: Tracked, hushed: bool) -> Tracked:
    finding = tracked.reported
    noted = f"{finding.status} {finding.severity} {'undone' if tracked.fix_state == 'undone' else ''}".strip()
    worth_telling = finding.status is Status.OPEN and finding.severity.rank >= rt.config.notify.min_severity.rank
    if noted == tracked.noted and (tracked.announced or not worth_telling):
        return tracked

    news = News.UPDATED
    if finding.status is Status.FIXED and not tracked.noted.startswith(Status.FIXED):
        news = News.FIXED
    elif finding.status is Status.RESOLVED and tracked.announced:
        news = News.RESOLVED
    elif worth_telling and not tracked.announced:
        news = News.OPENED
    elif worth_telling and tracked.noted_severity and finding.severity.rank > tracked.noted_severity.rank:
        news = News.RAISED

    mirrored = tracked.mirrored or news is not News.UPDATED
    told = news is News.FIXED or (news is not News.UPDATED and not hushed)
    log.info("finding %s", noted, extra={"finding": finding.id, "check": finding.check, "resource": finding.resource})
    return replace(
        tracked,
        reported=replace(finding, last_changed=rt.now()),
        noted=noted,
        noted_severity=tracked.noted_severity if finding.status is Status.MUTED else finding.severity,
        announced=finding.status not in (Status.RESOLVED, Status.FIXED) and (tracked.announced or worth_telling),
        mirrored=mirrored,
        owed={**tracked.owed, **{c.value: news for c in rt.channels if (mirrored if c.mirrors else told)}},
    )


def deliver(rt: Runtime, channel: Channel, message: Notice | Digest) -> bool:
    """False if the channel failed. That is logged and alarmed, and holds up no other channel."""
    try:
        send(rt, channel, message)
    except Exception as error:  # noqa: BLE001
        log.error("publishing to %s failed, and will be tried again: %s", channel, reason(error))
        rt.measure(Metric.PUBLISH_FAILURES, 1)
        return False
    return True


def send(rt: Runtime, channel: Channel, message: Notice | Digest) -> None:
    assert rt.outlets
    match channel, message:
        case Channel.SECURITY_HUB, Notice(finding=finding):
            rt.outlets.import_finding(asff(finding, account=rt.home.account, region=rt.home.region))
        case Channel.EVENT_BUS, Notice(news=news):
            rt.outlets.put_event(rt.config.notify.event_bus, f"Finding {news.title()}", programs.body(message))
        case _:
            body = {Channel.PEOPLE: mail.body, Channel.PROGRAMS: programs.body, Channel.CHAT: chat.body}[channel]
            rt.outlets.publish(channel, mail.subject(message), body(message), programs.attributes(message))
