"""Someone overwrote or removed a tag that was another party's."""

import json
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count

from vpcmend.checks._advice import aws
from vpcmend.checks._ownership import CALLS, MINUTE, Takeover, resolved_at, takeovers
from vpcmend.model.case import Case, Check
from vpcmend.model.change import Change
from vpcmend.model.finding import Severity
from vpcmend.model.fix import Edit
from vpcmend.model.journal import Sighting
from vpcmend.model.resources import tag_setting, tags_in
from vpcmend.model.text import counted, quoted
from vpcmend.model.verdict import Consent, LookAgain, Proposal, Report, Verdict, Wording


@dataclass(frozen=True)
class Options:
    owner_keys: tuple[str, ...] = ("Owner", "ManagedBy")


@dataclass(frozen=True)
class Tag:
    value: str | None
    time: datetime
    set_by: Change | None  # None where only a sighting shows it


@dataclass(frozen=True)
class Loss:
    key: str
    old: Tag
    new: str | None
    call: Change
    takeover: Takeover | None
    mended: bool = False
    superseded: bool = False  # no call by the second party accounts for the present value


def judge(case: Case[Options]) -> Verdict:
    taken = takeovers(case)
    if taken and case.now < taken[-1].create.time + MINUTE:
        yield LookAgain(taken[-1].create.time + MINUTE)  # only Describe shows whether its tags took effect
    losses = _losses(case, taken)
    yield from (_report(case, loss.key, [loss]) for loss in losses if not loss.takeover)

    # A fix is made once, so tags that are lost after it make a finding of their own.
    left = [loss for loss in losses if loss.takeover]
    for number in count():
        if not left:
            return
        discriminator = f"takeover {number}"
        fix = case.fix(discriminator)
        these = [loss for loss in left if not fix or tag_setting(loss.key) in fix.write.edit.new]
        if these:
            yield _report(case, discriminator, these)
        left = [loss for loss in left if loss not in these and not loss.mended]


def _losses(case: Case[Options], taken: list[Takeover]) -> list[Loss]:
    """Play the journal forward, keeping each tag's value and who set it."""
    tags: dict[str, Tag] = {}
    losses: dict[str, Loss] = {}
    for entry in case.journal.entries:
        for key, new in _writes(case, entry, tags).items():
            old, loss = tags.get(key), losses.get(key)
            if old and old.value == new.value:
                continue
            tags[key] = new
            if loss and not loss.mended:
                mended = new.value == loss.old.value or _by_the_wronged(loss, new.set_by)
                theirs = loss.takeover and new.set_by and loss.takeover.made(new.set_by)
                losses[key] = (
                    replace(loss, mended=True) if mended else replace(loss, new=new.value, superseded=not theirs)
                )
            elif old and old.value is not None and new.set_by and (loss := _loss(case, taken, key, old, new)):
                losses[key] = loss
    return [losses[key] for key in sorted(losses)]


def _writes(case: Case[Options], entry: object, tags: dict[str, Tag]) -> dict[str, Tag]:
    if isinstance(entry, Sighting):
        # Just after a write, Describe may still show the value before it.
        seen = tags_in(entry.states).items()
        return {k: Tag(v, entry.time, None) for k, v in seen if k not in tags or entry.time - tags[k].time > MINUTE}
    if not isinstance(entry, Change) or entry.resource != case.subject.key:
        return {}
    effect = tags_in(entry.effect({tag_setting(key): tag.value for key, tag in tags.items()}))
    if entry in case.journal.creates(entry.resource):
        # AWS doesn't say whether the tags in a repeated create replace those that exist.
        effect = {k: v for k, v in effect.items() if k not in tags or _seen_after(case, entry, k, v)}
    return {key: Tag(value, entry.time, entry) for key, value in effect.items()}


def _seen_after(case: Case[Options], call: Change, key: str, value: str | None) -> bool:
    """Describe showed the value next, and no later call accounts for it."""
    setting = tag_setting(key)
    for time, seen in case.journal.seen(setting):
        if time >= call.time and seen == value:
            later = [c for c in case.journal.calls("CreateTags") if c.ok and call.time < c.time <= time]
            return not any(c.settings.get(setting) == value for c in later)
        if time > call.time + MINUTE:
            break
    return False


def _loss(case: Case[Options], taken: list[Takeover], key: str, old: Tag, new: Tag) -> Loss | None:
    call, resolved = new.set_by, resolved_at(case)
    assert call
    for takeover in taken:
        settled = resolved and takeover.create.time <= resolved < call.time
        first_owners = not takeover.made(old.set_by) if old.set_by else old.time < takeover.create.time
        if takeover.made(call) and first_owners and not settled:
            return Loss(key, old, new.value, call, takeover)
    owner_tag = key.lower() in {owner_key.lower() for owner_key in case.options.owner_keys}
    if owner_tag and old.set_by and old.set_by.actor.principal != call.actor.principal:
        return Loss(key, old, new.value, call, None)
    return None


def _by_the_wronged(loss: Loss, call: Change | None) -> bool:
    if not call or not loss.old.set_by or (loss.takeover and loss.takeover.made(call)):
        return False
    return call.actor.principal == loss.old.set_by.actor.principal


def _report(case: Case[Options], discriminator: str, losses: list[Loss]) -> Report:
    resource = case.subject.key
    shown = [loss for loss in losses if not loss.mended] or losses
    last = max((loss.call for loss in shown), key=lambda call: call.time)
    whose = "its first owner's" if shown[0].takeover else "set by someone else"
    detail = f"Tags that were {whose} were changed by {last.byline}:" + "".join(
        f"\n{quoted(loss.key)} was {quoted(loss.old.value)}, and "
        + ("was removed." if loss.new is None else f"became {quoted(loss.new)}.")
        for loss in shown
    )
    old = json.dumps([{"Key": loss.key, "Value": loss.old.value} for loss in shown])
    return Report(
        discriminator=discriminator,
        severity=Severity.MEDIUM,
        title=f"{resource} had {counted(len(shown), 'tag')} of another owner overwritten",
        detail=f"{detail}\nWhatever finds, bills or guards it by those tags now goes wrong.",
        advice="Stop the other party from managing these tags. To put the old values back:"
        + aws(case.place, "create-tags", "--resources", resource, "--tags", old),
        calls=[*(loss.old.set_by for loss in shown if loss.old.set_by), *(loss.call for loss in shown)],
        evidence={"tags": [{"key": loss.key, "old": loss.old.value, "new": loss.new} for loss in shown]},
        as_of=last.time,
        over=all(loss.mended for loss in losses),
        lapses=True,
        fix=_restore(case, shown, detail),
    )


def _restore(case: Case[Options], losses: list[Loss], detail: str) -> Proposal | None:
    live = case.present
    sure = [
        loss
        for loss in losses
        if live
        and live.tags.get(loss.key) == loss.new
        and not loss.superseded
        and loss.takeover
        and loss.takeover.owner
        and loss.old.time < loss.takeover.create.time
        and not loss.key.startswith("aws:")
    ]
    # A new loss must not carry an old one into a fix that nobody asked for.
    sure = [loss for loss in sure if case.watching_since and loss.call.time >= case.watching_since] or sure
    if not sure:
        return None
    new = case.watching_since and sure[0].call.time >= case.watching_since
    return Proposal(
        Edit(
            case.place,
            case.subject.key,
            "CreateTags",
            old={tag_setting(loss.key): loss.new for loss in sure},
            new={tag_setting(loss.key): loss.old.value for loss in sure},
        ),
        Wording(
            f"Put back {counted(len(sure), 'overwritten tag')} on {case.subject.key}",
            f"{detail}\nvpcmend put back {', '.join(quoted(loss.key) for loss in sure)}.",
            "The second stack's next apply will overwrite them again, and vpcmend won't fight it. "
            "Follow the advice of this resource's ownership-takeover finding.",
        ),
        Consent.IF_NEW if new else Consent.NEEDED,
    )


CHECK = Check(
    name="ownership-tags",
    judge=judge,
    listens=CALLS,
    options=Options,
    fixes_with=("CreateTags", "DeleteTags"),  # DeleteTags undoes the return of a removed tag
)
